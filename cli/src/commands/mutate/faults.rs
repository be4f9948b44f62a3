//! The mutation operators: finds the small faults that can be injected into a source file.

use std::ops::Range;

use ekstazi_core::source::{Language, Sort, Token};
use serde::Serialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    Operator,
    Constant,
    /// An operator, a constant or a string in the initialiser of a field or a constant. Such code runs only once, or
    /// only in the compiler, so a selector is most likely to miss it.
    Initialiser,
}

#[derive(Clone, Debug)]
pub struct Fault {
    pub kind: Kind,
    pub range: Range<usize>,
    pub replacement: String,
}

const OPERATORS: [(&str, &str); 17] = [
    ("==", "!="),
    ("!=", "=="),
    ("<", ">="),
    (">", "<="),
    ("<=", ">"),
    (">=", "<"),
    ("&&", "||"),
    ("||", "&&"),
    ("+", "-"),
    ("-", "+"),
    ("*", "/"),
    ("/", "*"),
    ("%", "*"),
    ("+=", "-="),
    ("-=", "+="),
    ("<<", ">>"),
    (">>", "<<"),
];

/// The words after which `=` gives a field or a constant its value.
const MODIFIERS: [&str; 7] = ["static", "const", "readonly", "private", "protected", "internal", "public"];

/// The keywords after which an operator is unary, or opens a closure.
const STARTERS: [&str; 7] = ["return", "move", "in", "if", "else", "match", "case"];

pub fn find(source: &[u8], language: Language) -> Vec<Fault> {
    let mut tokens = language.tokens(source);
    tokens.retain(|token| token.sort != Sort::Aside);
    let (mut faults, mut index, mut initialiser_end) = (Vec::new(), 0, 0);
    while index < tokens.len() {
        if language == Language::Rust && tokens[index].is("#") {
            index = after_attribute(&tokens, index);
            continue;
        }
        if index >= initialiser_end {
            initialiser_end = end_of_initialiser(&tokens, index).unwrap_or(0);
        }
        if let Some((kind, replacement)) = change(source, &tokens, index, index < initialiser_end) {
            let kind = if index < initialiser_end { Kind::Initialiser } else { kind };
            faults.push(Fault { kind, range: tokens[index].range.clone(), replacement });
        }
        index += 1;
    }
    faults
}

fn change(source: &[u8], tokens: &[Token], index: usize, is_initialiser: bool) -> Option<(Kind, String)> {
    let (token, before, after) = (&tokens[index], &tokens[index.checked_sub(1)?], tokens.get(index + 1)?);
    let text = str::from_utf8(token.text).ok()?;
    let constant = |text: String| Some((Kind::Constant, text));
    match (token.sort, text) {
        (Sort::Word, "true" | "false") => constant((text == "false").to_string()),
        // Leave out a tuple index (`t.0`) and the length of an array type (`[u8; 4]`).
        (Sort::Number, _) if !(before.is(".") || (before.is(";") && after.is("]"))) => constant(next_number(text)?),
        (Sort::Text, _) if is_initialiser && !text.starts_with("\"\"\"") => {
            constant(format!("\"X{}", text.strip_prefix('"')?))
        }
        (Sort::Sign, "++") => Some((Kind::Operator, "--".to_owned())),
        (Sort::Sign, "--") => Some((Kind::Operator, "++".to_owned())),
        (Sort::Sign, _) => {
            let (_, opposite) = OPERATORS.iter().find(|(operator, _)| *operator == text)?;
            // Only a binary operator has spaces on both sides, unlike the brackets of generics, pointers and unary
            // signs.
            let is_spaced = [token.range.start - 1, token.range.end].iter().all(|at| source[*at].is_ascii_whitespace());
            let follows_value = match before.sort {
                Sort::Sign => before.is(")") || before.is("]") || before.is("?"),
                _ => !STARTERS.iter().any(|word| before.is(word)),
            };
            let joins = text.starts_with('+') && [before, after].iter().any(|it| is_string(it) || is_bound(it));
            (is_spaced && follows_value && !joins).then(|| (Kind::Operator, (*opposite).to_owned()))
        }
        _ => None,
    }
}

/// The number with its last digit changed by one, so that it keeps its type and nearly always its range.
fn next_number(text: &str) -> Option<String> {
    let (start, radix) = match text.get(..2) {
        Some("0x" | "0X") => (2, 16),
        Some("0b" | "0B" | "0o") => (2, 10),
        _ => (0, 10),
    };
    let digits = text[start..].split(|letter: char| !letter.is_digit(radix) && letter != '_').next()?;
    let last = start + digits.rfind(|letter| letter != '_')?;
    let digit = char::from_digit(text[last..].chars().next()?.to_digit(radix)? ^ 1, radix)?;
    Some(format!("{}{digit}{}", &text[..last], &text[last + 1..]))
}

/// If the declaration of a field or a constant, or a static block, starts here: where it ends.
fn end_of_initialiser(tokens: &[Token], index: usize) -> Option<usize> {
    let is_lifetime = index > 0 && tokens[index - 1].is("'");
    if is_lifetime || !MODIFIERS.iter().any(|word| tokens[index].is(word)) {
        return None;
    }
    let is = |at: usize, text: &str| tokens.get(at).is_some_and(|token| token.is(text));
    // A static block of Java, or a static constructor of C#.
    if is(index, "static") && (is(index + 1, "{") || (is(index + 2, "(") && is(index + 3, ")"))) {
        return Some(end_of(tokens, index, &["}", ";"]));
    }
    let mut at = index;
    loop {
        match tokens.get(at)?.text {
            b"=" => return Some(end_of(tokens, at, &[";"])),
            b"[" => at = end_of(tokens, at, &["]"]),
            // The accessors of a property.
            b"{" if is(at + 1, "get") => at = end_of(tokens, at, &["}"]),
            b"(" | b"{" | b"}" | b";" | b")" | b"=>" => return None,
            _ => at += 1,
        }
    }
}

/// The position after a Rust attribute. If the attribute marks test code, the position after its item.
fn after_attribute(tokens: &[Token], index: usize) -> usize {
    if !tokens.get(index + 1).is_some_and(|next| next.is("[") || next.is("!")) {
        return index + 1;
    }
    let end = end_of(tokens, index, &["]"]);
    let has = |word: &str| tokens[index..end].iter().any(|token| token.is(word));
    match has("test") && !has("not") && !has("cfg_attr") {
        true if tokens[index + 1].is("!") => tokens.len(),
        true => end_of(tokens, end, &["}", ";"]),
        false => end,
    }
}

/// The position after the first token of `ends` that is outside all brackets.
fn end_of(tokens: &[Token], start: usize, ends: &[&str]) -> usize {
    let mut depth = 0_i64;
    let is_end = |token: &Token| {
        depth +=
            i64::from(matches!(token.text, b"(" | b"[" | b"{")) - i64::from(matches!(token.text, b")" | b"]" | b"}"));
        depth < 0 || (depth == 0 && ends.iter().any(|end| token.is(end)))
    };
    tokens[start..].iter().position(is_end).map_or(tokens.len(), |length| start + length + 1)
}

fn is_string(token: &Token) -> bool {
    token.sort == Sort::Text && !token.text.starts_with(b"'")
}

/// Whether a token is a lifetime or a common trait, beside which `+` adds a bound.
fn is_bound(token: &Token) -> bool {
    ["'", "Send", "Sync", "Clone", "Copy", "Debug", "Sized"].iter().any(|word| token.is(word))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each fault as `old>new`, with a `!` before one in an initialiser.
    fn faults(source: &str, language: Language) -> String {
        let describe = |fault: Fault| {
            let mark = if fault.kind == Kind::Initialiser { "!" } else { "" };
            format!("{mark}{}>{}", &source[fault.range], fault.replacement)
        };
        find(source.as_bytes(), language).into_iter().map(describe).collect::<Vec<_>>().join("  ")
    }

    #[test]
    fn java_has_faults_only_in_its_code() {
        let source = "\u{feff}/* 1 + 2 */ class Café<T> {\r\n static final String N = \"a + b\";\r\n static { on = true; }\r\n\
            public int f(List<T> a) { // 3\r\n String s = \"\"\"\n 4 \" 5\"\"\" + a; return a.n < 0x1F ? -n : n * 2L; } }";
        assert_eq!(faults(source, Language::Java), "!\"a + b\">\"Xa + b\"  !true>false  <>>=  0x1F>0x1e  *>/  2L>3L");
    }

    #[test]
    fn c_sharp_has_faults_in_properties_and_static_constructors() {
        let source = "#if A && B\nclass C { public int P { get; set; } = 10; public int Q => 1.5f; static C() { n++; }\n\
            string S() { return @\"\\\" == $\"{7}\" && c != '\"'; } }";
        assert_eq!(faults(source, Language::CSharp), "!10>11  1.5f>0.5f  !++>--  ==>!=  &&>||  !=>==");
    }

    #[test]
    fn rust_has_none_in_tests_attributes_or_types() {
        let source = "#[repr(align(8))] struct S; const T: [u8; 1] = [255_u8];\n\
            fn f<'a, A: Read + Send>(a: &'static str) -> bool { let g = || r#\"\" 1\"#; t.0 - 1 > n }\n\
            #[cfg(test)] mod tests { fn t() { 2 } } fn h() { false }";
        assert_eq!(faults(source, Language::Rust), "!255_u8>254_u8  ->+  1>0  >><=  false>true");
    }
}
