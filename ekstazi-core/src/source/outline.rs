//! What a Java or C# file declares. Compiled code does not say which file a type came from, nor which constants were
//! inlined into it.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Language, Sort, Token};

/// The types that a Java constant can have.
const CONSTANT_TYPES: [&str; 9] = ["boolean", "byte", "char", "short", "int", "long", "float", "double", "String"];

/// The declarations of one file.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Outline {
    /// The types that are not nested in another.
    pub types: Vec<Declaration>,
    /// The names that another file can use with no trace of this one in its compiled code: constants, enums that are
    /// cast to numbers, annotations that only the compiler reads, and extension methods, whose removal rebinds a call.
    pub inlined: BTreeSet<String>,
    /// Whether the file may affect its whole package or assembly, or could not be understood.
    pub is_global: bool,
}

/// A type in a source.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Declaration {
    /// The name with its package or namespace, and without type parameters.
    pub name: String,
    /// Where it starts, from 1.
    pub line: usize,
}

/// What a pair of braces holds.
enum Block {
    Namespace(String),
    Type,
    Code,
}

impl Outline {
    /// Reads a source. A Rust file has an empty outline.
    pub fn of(language: Language, source: &[u8]) -> Self {
        let mut tokens = if language == Language::Rust { Vec::new() } else { language.tokens(source) };
        tokens.retain(|token| token.sort != Sort::Aside);
        let mut reader = Reader { language, source, outline: Self::default(), blocks: Vec::new(), counted: (0, 1) };
        let (mut start, mut brackets, mut hidden) = (0, 0_usize, 0_usize);
        for (at, token) in tokens.iter().enumerate() {
            // Skip blocks of code. If the block was part of a value, such as an initialiser, the declaration continues
            // after it.
            if hidden > 0 {
                hidden = hidden + usize::from(token.is("{")) - usize::from(token.is("}"));
                let goes_on = tokens.get(at + 1).is_some_and(|next| next.is(",") || next.is(";"));
                start = if hidden == 0 && !goes_on { at + 1 } else { start };
                continue;
            }
            match token.text {
                b"(" | b"[" => brackets += 1,
                b")" | b"]" => brackets = brackets.saturating_sub(1),
                b"{" | b";" if brackets == 0 => match (reader.statement(&tokens[start..at]), token.is("{")) {
                    (Block::Code, true) => hidden = 1,
                    (block, true) | (block @ Block::Namespace(_), false) => {
                        reader.blocks.push(block);
                        start = at + 1;
                    }
                    (_, false) => start = at + 1,
                },
                b"}" if brackets == 0 => {
                    reader.outline.is_global |= reader.blocks.pop().is_none();
                    start = at + 1;
                }
                _ => {}
            }
        }
        // Branches of `#if` may each open a brace, and then what follows is not understood.
        let is_open = hidden > 0 || brackets > 0 || reader.blocks.iter().any(|block| matches!(block, Block::Type));
        reader.outline.is_global |= is_open || start < tokens.len();
        reader.outline
    }
}

struct Reader<'a> {
    language: Language,
    source: &'a [u8],
    outline: Outline,
    blocks: Vec<Block>,
    /// The offset up to which lines have been counted, and its line number.
    counted: (usize, usize),
}

impl Reader<'_> {
    /// Reads the tokens before a brace or a semicolon, and returns the kind of block that a brace would open.
    fn statement(&mut self, all: &[Token]) -> Block {
        let tokens = outside_brackets(all);
        let head = &tokens[..tokens.iter().position(|it| it.is("=") || it.is("=>")).unwrap_or(tokens.len())];
        let has = |word: &str| head.iter().any(|token| token.is(word));
        let is_top = !matches!(self.blocks.last(), Some(Block::Type));
        let is_java = self.language == Language::Java;
        let aims_at_all = |it: &[Token]| (it[0].is("assembly") || it[0].is("module")) && it[1].is(":");
        self.outline.is_global |= is_top && all.windows(2).any(aims_at_all);

        if let Some(at) = head.iter().position(|it| is_top && it.is(if is_java { "package" } else { "namespace" })) {
            self.outline.is_global |= at > 0;
            return Block::Namespace(head[at + 1..].iter().filter(|it| !it.is("@")).map(|it| text(it)).collect());
        } else if let Some((keyword, name)) = declared_type(head, is_java) {
            let is_annotation = head.windows(2).any(|pair| pair[0].is("@") && pair[1].is("interface"));
            if is_annotation || (keyword.is("enum") && !is_java) {
                self.outline.inlined.insert(text(name));
            }
            if is_top {
                self.declare(name);
            }
            return Block::Type;
        } else if is_top {
            let first = head.first().map_or(&b"using"[..], |token| token.text);
            self.outline.is_global |= !matches!(first, b"import" | b"using" | b"extern") || all.len() > tokens.len();
            return Block::Code;
        }
        let is_constant = if is_java { CONSTANT_TYPES.into_iter().any(has) && !has("(") } else { has("const") };
        if is_constant && (!has("private") || has("protected")) {
            self.outline.inlined.extend(tokens.windows(2).filter(|pair| pair[1].is("=")).map(|pair| text(pair[0])));
        }
        if !is_java && has("static") && all.windows(2).any(|pair| pair[0].is("(") && pair[1].is("this")) {
            let head = head.split(|token| token.is("where")).next().unwrap_or(head);
            let names = head.windows(2).filter(|it| it[0].sort == Sort::Word && (it[1].is("(") || it[1].is("<")));
            self.outline.inlined.extend(names.map(|pair| text(pair[0])).next_back());
        }
        Block::Code
    }

    fn declare(&mut self, name: &Token) {
        let lines = self.source[self.counted.0..name.range.start].iter().filter(|byte| **byte == b'\n').count();
        self.counted = (name.range.start, self.counted.1 + lines);
        let around = self.blocks.iter().filter_map(|block| match block {
            Block::Namespace(name) => Some(format!("{name}.")),
            _ => None,
        });
        self.outline.types.push(Declaration { name: around.chain([text(name)]).collect(), line: self.counted.1 });
    }
}

/// The keyword and the name, if the tokens start a type.
fn declared_type<'t, 'a>(head: &[&'t Token<'a>], is_java: bool) -> Option<(&'t Token<'a>, &'t Token<'a>)> {
    let is_keyword = |token: &Token| match token.text {
        b"class" | b"interface" | b"enum" | b"record" => true,
        b"struct" | b"delegate" => !is_java,
        _ => false,
    };
    // A constraint such as `where T : class` follows a colon.
    let at = head.iter().take_while(|token| !token.is(":")).position(|token| is_keyword(token))?;
    let mut rest = head[at + 1..].iter().copied();
    if !head[at].is("delegate") {
        let name = rest.find(|token| !is_keyword(token) && !token.is("@")).filter(|it| it.sort == Sort::Word)?;
        return Some((head[at], name));
    }
    // A delegate's name is the last word before its type parameters and its parameters.
    let mut open = 0;
    let is_name = |token: &&Token| {
        open += token.text.iter().map(|sign| i32::from(*sign == b'>') - i32::from(*sign == b'<')).sum::<i32>();
        open == 0 && token.sort == Sort::Word
    };
    let end = head.iter().rposition(|token| token.is("("))?;
    Some((head[at], head[..end].iter().copied().rev().find(is_name)?))
}

/// Leaves out what brackets hold, and the parentheses of a Java annotation too.
fn outside_brackets<'t, 'a>(tokens: &'t [Token<'a>]) -> Vec<&'t Token<'a>> {
    let (mut outside, mut open): (Vec<&Token>, usize) = (Vec::new(), 0);
    for token in tokens {
        let mut before = outside.rchunks(2).map(|pair| pair[0]);
        let mut is_of_annotation = || before.find(|sign| !sign.is(".")).is_some_and(|sign| sign.is("@"));
        if open == 0 && !token.is("[") && !(token.is("(") && is_of_annotation()) {
            outside.push(token);
        }
        open += usize::from(token.is("(") || token.is("["));
        open = open.saturating_sub(usize::from(token.is(")") || token.is("]")));
    }
    outside
}

fn text(token: &Token) -> String {
    String::from_utf8_lossy(token.text).into_owned()
}

#[cfg(test)]
mod tests {
    use super::Language::{CSharp, Java};
    use super::*;

    fn outline(language: Language, source: &str) -> String {
        let Outline { types, inlined, is_global } = Outline::of(language, source.as_bytes());
        let types = types.into_iter().map(|it| format!("{}:{}", it.name, it.line));
        types.chain(inlined).chain(is_global.then(|| "global".to_owned())).collect::<Vec<_>>().join(" ")
    }

    #[test]
    fn java_types_and_constants_are_found() {
        let source = "package a.b; import static c.D.*;
            @With({X.class}) public class Tax<T> { @a.Old(since = \"1\") static final int RATE = 1, LOW = f(2);
                private static final int OWN = 3; static final Object ANY = new Object() { int z = 1; };
                int on(int x) { int local = 2; class Local {} return x; }
                interface Names { String FIRST = \"{\"; } enum Kind { A { }, B; static final long LAST = 1; } }
            record Pair(int a) {} @interface Mark { int size() default 1; }";
        assert_eq!(outline(Java, source), "a.b.Tax:2 a.b.Pair:6 a.b.Mark:6 FIRST LAST LOW Mark RATE");
        assert_eq!(outline(Java, "@Nullable package a;"), "global");
        assert_eq!(outline(Java, "module a { exports a; }"), "global");
    }

    #[test]
    fn c_sharp_types_and_constants_are_found() {
        let source = "using X = Y; namespace A { namespace B.C {
            [Mark(1)] public static partial class Tax { public const int Rate = 1; private const int Own = 2;
                public int P { get; } = 3; void M<T>() where T : class { const int local = 1; }
                public static List<T> Twice<T>(this T x) where T : I<T> => [x, x]; enum Kind { One } }
            record struct Pair(int A); delegate List<int> Maker<T>(T x); } class Last {} }";
        assert_eq!(outline(CSharp, source), "A.B.C.Tax:2 A.B.C.Pair:5 A.B.C.Maker:5 A.Last:5 Kind Rate Twice");
        assert_eq!(outline(CSharp, "namespace A;\r\n#if X\r\nclass B {}\r\n#endif"), "A.B:3");
        for source in ["global using A;", "[assembly: A]", "Run();", "using (var a = B()) { }"] {
            assert_eq!(outline(CSharp, source), "global", "{source}");
        }
    }
}
