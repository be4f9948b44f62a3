//! Splits Java, C# or Rust into the pieces that a mutant may replace. A wrong split costs only a useless mutant.

use std::ops::Range;
use std::sync::LazyLock;

use regex_automata::meta::Regex;
use regex_automata::util::syntax;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    Java,
    CSharp,
    Rust,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sort {
    Comment,
    /// A string or a character.
    Text,
    Number,
    Word,
    Sign,
}

#[derive(Clone, Debug)]
pub struct Token<'a> {
    pub sort: Sort,
    pub text: &'a [u8],
    pub range: Range<usize>,
}

const SORTS: [Sort; 5] = [Sort::Comment, Sort::Text, Sort::Number, Sort::Word, Sort::Sign];

impl Language {
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "java" => Some(Self::Java),
            "cs" => Some(Self::CSharp),
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }

    /// All tokens but the comments. The source may be in any encoding that ASCII is a part of.
    pub fn tokens(self, source: &[u8]) -> Vec<Token<'_>> {
        static JAVA: LazyLock<Regex> = LazyLock::new(|| lexer("", r#""""(?:\\.|[^\\])*?""""#));
        static C_SHARP: LazyLock<Regex> =
            LazyLock::new(|| lexer(r"|#[^\n]*", r#"\$*""".*?"""|\$?@\$?"(?:""|[^"])*"|\$"(?:\\.|[^"\\])*""#));
        static RUST: LazyLock<Regex> =
            LazyLock::new(|| lexer("", r####"b?r(?:###".*?"###|##".*?"##|#".*?"#|"[^"]*")"####));
        let lexer: &Regex = match self {
            Self::Java => &JAVA,
            Self::CSharp => &C_SHARP,
            Self::Rust => &RUST,
        };
        let token = |it: regex_automata::Match| Token {
            sort: SORTS[it.pattern().as_usize()],
            text: &source[it.range()],
            range: it.range(),
        };
        lexer.find_iter(source).map(token).filter(|token| token.sort != Sort::Comment).collect()
    }
}

fn lexer(comments: &str, texts: &str) -> Regex {
    let patterns = [
        &format!(r"//[^\n]*|/\*.*?\*/{comments}"),
        &format!(r#"{texts}|"(?:\\.|[^"\\])*"|'(?:\\.[^'\n]*|[^'\\]|[\x80-\xff]+)'"#),
        r"\d\w*(?:\.\d\w*)?",
        r"[\w$\x80-\xff]+",
        r"<<=?|>>>?=?|[-=]>|\+\+|--|&&|\|\||::|\.\.=?|[-+*/%&|^<>=!]=|\S",
    ];
    let syntax = syntax::Config::new().unicode(false).utf8(false).dot_matches_new_line(true);
    Regex::builder().syntax(syntax).build_many(&patterns).expect("the patterns are valid")
}
