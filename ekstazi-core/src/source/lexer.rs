//! Splits a source into tokens, and knows when it may have split it wrongly.

use std::ops::Range;

use super::Language::{self, CSharp, Java, Rust};

/// The deepest nesting of interpolated strings that is followed.
const DEEPEST: usize = 32;

#[rustfmt::skip]
const OPERATORS: [&str; 27] = [
    ">>>=", "<<=", ">>=", ">>>", "..=", "<<", ">>", "->", "=>", "++", "--", "&&", "||", "::", "..", "+=", "-=", "*=",
    "/=", "%=", "&=", "|=", "^=", "<=", ">=", "==", "!=",
];

/// Java expands these Unicode escapes before it looks for comments and strings.
const JAVA_ESCAPES: [&[u8]; 7] = [b"u000a", b"u000d", b"u0022", b"u0027", b"u002a", b"u002f", b"u005c"];

/// These end a line in C#.
const LINE_ENDS: [&str; 3] = ["\u{85}", "\u{2028}", "\u{2029}"];

/// What a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    /// A line for C#'s preprocessor, or a Rust doc comment, which may hold a test and which macros read.
    Aside,
    /// A string or a character.
    Text,
    /// A number with its suffix.
    Number,
    /// A name or a keyword.
    Word,
    /// An operator, a bracket or a separator.
    Sign,
}

/// A piece of a source.
#[derive(Clone, Debug)]
pub struct Token<'a> {
    /// What it is.
    pub sort: Sort,
    /// Its bytes.
    pub text: &'a [u8],
    /// Where they are.
    pub range: Range<usize>,
}

impl Token<'_> {
    /// Whether it has this text.
    pub fn is(&self, text: &str) -> bool {
        self.text == text.as_bytes()
    }
}

pub(super) fn is_letter(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || byte == b'_' || byte >= 0x80
}

/// The tokens, and whether it is certain that a compiler sees the same comments.
pub(super) fn split(language: Language, source: &[u8]) -> (Vec<Token<'_>>, bool) {
    let is_sure = !source.contains(&0)
        && match language {
            Java => {
                !source.windows(5).any(|it| it[0] == b'u' && JAVA_ESCAPES.iter().any(|e| e.eq_ignore_ascii_case(it)))
            }
            CSharp => source.is_ascii() || !LINE_ENDS.iter().any(|end| find(source, end.as_bytes()).is_some()),
            Rust => true,
        };
    // The source is not decoded, because that would make all malformed bytes equal.
    let at = ekstazi_base::text::bom_length(source);
    let mut lexer = Lexer { language, source, at, is_sure };
    let tokens = std::iter::from_fn(|| lexer.token(0)).collect();
    (tokens, lexer.is_sure)
}

struct Lexer<'a> {
    language: Language,
    source: &'a [u8],
    at: usize,
    is_sure: bool,
}

impl<'a> Lexer<'a> {
    fn token(&mut self, depth: usize) -> Option<Token<'a>> {
        loop {
            self.skip(|byte| byte.is_ascii_whitespace());
            let start = self.at;
            let sort = self.piece(*self.source.get(start)?, depth);
            self.at = self.at.min(self.source.len());
            let text = &self.source[start..self.at];
            // Between `#if` and `#endif` a quote or a comment need not be closed, so what looks like one may hide a
            // directive.
            let hides_directive = || text.split(|byte| *byte == b'\n').skip(1).any(is_conditional);
            self.is_sure &= self.language != CSharp || !hides_directive();
            if let Some(sort) = sort {
                return Some(Token { sort, text, range: start..self.at });
            }
        }
    }

    /// Skips one token and returns its sort, or skips a comment and returns `None`.
    fn piece(&mut self, first: u8, depth: usize) -> Option<Sort> {
        let (language, rest) = (self.language, self.rest());
        let is_doc = language == Rust
            && (matches!(rest, [b'/', b'/' | b'*', b'!', ..])
                || matches!(rest, [b'/', mark, again, next, ..] if mark == again && next != mark && *next != b'/'));
        if rest.starts_with(b"//") || (language == CSharp && first == b'#') {
            self.skip(|byte| byte != b'\n' && (byte != b'\r' || language == Rust));
            return (is_doc || first == b'#').then_some(Sort::Aside);
        } else if rest.starts_with(b"/*") {
            self.block_comment();
            return is_doc.then_some(Sort::Aside);
        } else if self.literal(depth) {
            return Some(Sort::Text);
        }
        let is_of_word = |byte| is_letter(byte) || (byte == b'$' && language == Java);
        if is_of_word(first) {
            self.skip(is_of_word);
            if first.is_ascii_digit() && matches!(self.rest(), [b'.', b'0'..=b'9', ..]) {
                self.at += 1;
                self.skip(is_of_word);
            }
            return Some(if first.is_ascii_digit() { Sort::Number } else { Sort::Word });
        }
        let is_simple = b"(){};,".contains(&first);
        let operator = OPERATORS.iter().take_while(|_| !is_simple).find(|it| rest.starts_with(it.as_bytes()));
        self.at += operator.map_or(1, |operator| operator.len());
        Some(Sort::Sign)
    }

    fn block_comment(&mut self) {
        self.at += 2;
        let mut open = 1;
        while open > 0 {
            let (step, change) = match self.rest() {
                [] => return self.is_sure = false,
                [b'*', b'/', ..] => (2, -1),
                [b'/', b'*', ..] if self.language == Rust => (2, 1),
                _ => (1, 0),
            };
            (self.at, open) = (self.at + step, open + change);
        }
    }

    /// Skips a string or character literal, if one starts here.
    fn literal(&mut self, depth: usize) -> bool {
        let rest = self.rest();
        let run =
            |from: usize, of: &[u8], most| rest[from..].iter().take(most).take_while(|it| of.contains(it)).count();
        let prefix = match (self.language, rest) {
            (CSharp, _) => run(0, b"$@", 64),
            (Rust, [b'r', ..]) => 1 + run(1, b"#", 255),
            (Rust, [b'b' | b'c', b'r', ..]) => 2 + run(2, b"#", 255),
            _ => 0,
        };
        let (marks, quotes) = (&rest[..prefix], run(prefix, b"\"", 255));
        match (self.language, rest) {
            // A lifetime has no closing quote after its first letter.
            (Rust, [b'\'', letter, next, ..]) if *letter != b'\\' && *next != b'\'' && letter.is_ascii() => {
                return false;
            }
            (Rust, [b'\'', 0x80..=0xff, ..])
                if rest[2..].iter().find(|it| !(0x80..0xc0).contains(*it)) != Some(&b'\'') =>
            {
                return false;
            }
            (_, [b'\'', ..]) => self.quoted(1, b"'", Escapes::Backslash, None),
            _ if quotes == 0 => return false,
            (Java, _) if quotes >= 3 => self.quoted(3, b"\"\"\"", Escapes::Backslash, None),
            (Rust, _) if prefix > 0 => {
                let end: Vec<u8> = b"\"".iter().chain(marks.iter().filter(|mark| **mark == b'#')).copied().collect();
                self.quoted(prefix + 1, &end, Escapes::None, None);
            }
            (CSharp, _) if quotes >= 3 && !marks.contains(&b'@') => {
                self.quoted(prefix + quotes, &rest[prefix..prefix + quotes], Escapes::None, None);
            }
            _ => {
                let escapes = if marks.contains(&b'@') { Escapes::Doubling } else { Escapes::Backslash };
                self.quoted(prefix + 1, b"\"", escapes, marks.contains(&b'$').then_some(depth + 1));
            }
        }
        true
    }

    /// Skips a quoted literal. For an interpolated string, `holes` is the nesting depth of the code between its braces.
    fn quoted(&mut self, opening: usize, end: &[u8], escapes: Escapes, holes: Option<usize>) {
        self.at += opening;
        let is_one_line = self.language != Rust && end.len() == 1 && escapes == Escapes::Backslash;
        loop {
            self.at += match (self.rest(), holes) {
                ([], _) => return self.is_sure = false,
                ([b'\n', ..], _) if is_one_line => return self.is_sure = false,
                ([b'\\', ..], _) if escapes == Escapes::Backslash => 2,
                ([b'"', b'"', ..], _) if escapes == Escapes::Doubling => 2,
                ([b'{', b'{', ..], Some(_)) => 2,
                ([b'{', ..], Some(depth)) => self.hole(depth),
                (rest, _) if rest.starts_with(end) => return self.at += end.len(),
                _ => 1,
            };
        }
    }

    /// Skips the code between the braces of an interpolated string, up to its format or its end. Returns how many more
    /// bytes to skip.
    fn hole(&mut self, depth: usize) -> usize {
        self.is_sure &= depth < DEEPEST;
        self.at += 1;
        let mut open = 0;
        while depth < DEEPEST
            && let Some(token) = self.token(depth)
        {
            match token.text {
                b":" | b"}" if open == 0 => break,
                b"(" | b"[" | b"{" => open += 1,
                b")" | b"]" | b"}" => open -= 1,
                _ => {}
            }
        }
        0
    }

    fn rest(&self) -> &'a [u8] {
        self.source.get(self.at..).unwrap_or_default()
    }

    fn skip(&mut self, wanted: impl Fn(u8) -> bool) {
        self.at += self.rest().iter().take_while(|byte| wanted(**byte)).count();
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Escapes {
    None,
    Backslash,
    Doubling,
}

fn is_conditional(line: &[u8]) -> bool {
    let word = line.trim_ascii_start().strip_prefix(b"#").map(<[u8]>::trim_ascii_start);
    word.is_some_and(|word| ["el", "endif"].iter().any(|start| word.starts_with(start.as_bytes())))
}

fn find(text: &[u8], part: &[u8]) -> Option<usize> {
    text.windows(part.len()).position(|window| window == part)
}

#[cfg(test)]
mod tests {
    proptest::proptest! {
        #![proptest_config(proptest::test_runner::Config {
            rng_seed: proptest::test_runner::RngSeed::Fixed(1),
            cases: 2000,
            ..Default::default()
        })]

        #[test]
        fn any_text_is_split_into_tokens_in_order(text in "[/*\"'\\\\$@#{}:rb\né ]{0,24}") {
            for language in [super::Java, super::CSharp, super::Rust] {
                let tokens = language.tokens(text.as_bytes());
                assert!(tokens.iter().all(|token| !token.text.is_empty()));
                assert!(tokens.windows(2).all(|pair| pair[0].range.end <= pair[1].range.start));
            }
        }
    }
}
