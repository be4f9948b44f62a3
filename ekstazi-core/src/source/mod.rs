//! Reads Java, C# and Rust sources without compiling them, for selection by diff and for the analyses.

mod lexer;
mod outline;

pub use lexer::{Sort, Token};
pub use outline::{Declaration, Outline};

/// A language whose sources are understood.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// `.java`
    Java,
    /// `.cs`
    CSharp,
    /// `.rs`
    Rust,
}

/// The extensions of other sources that are compiled together with those.
const OTHERS: [&str; 9] = ["kt", "scala", "groovy", "aj", "fs", "vb", "razor", "cshtml", "xaml"];

impl Language {
    /// The language of the file at this path.
    pub fn of(path: &str) -> Option<Self> {
        match path.rsplit_once('.')?.1 {
            "java" => Some(Self::Java),
            "cs" => Some(Self::CSharp),
            "rs" => Some(Self::Rust),
            _ => None,
        }
    }

    /// Whether two versions of a file differ only in comments and layout. Any doubt means no.
    pub fn means_the_same(self, old: &[u8], new: &[u8]) -> bool {
        let meaning = |source| {
            let (tokens, is_sure) = lexer::split(self, source);
            // A Rust macro can see whether two punctuation marks are adjacent.
            let touches = |token: &Token, next: Option<&Token>| {
                let is_sign = |token: &Token| token.sort == Sort::Sign && !b"()[]{},;".contains(&token.text[0]);
                next.is_some_and(|next| is_sign(token) && is_sign(next) && token.range.end == next.range.start)
            };
            let meaning = tokens.iter().enumerate().map(|(at, token)| (token.text, touches(token, tokens.get(at + 1))));
            is_sure.then(|| meaning.collect::<Vec<_>>())
        };
        meaning(old).is_some_and(|old| Some(old) == meaning(new))
    }

    /// The tokens of a source, without its comments. The source may be in any ASCII-compatible encoding.
    pub fn tokens(self, source: &[u8]) -> Vec<Token<'_>> {
        lexer::split(self, source).0
    }
}

/// Whether a file is a source in any language of the supported ecosystems.
pub fn is_source(path: &str) -> bool {
    Language::of(path).is_some() || path.rsplit_once('.').is_some_and(|(_, extension)| OTHERS.contains(&extension))
}

/// The runs of letters, digits and `extra` signs in a text.
pub fn words<'a>(text: &'a [u8], extra: &'a [u8]) -> impl Iterator<Item = &'a [u8]> {
    text.split(|byte| !lexer::is_letter(*byte) && !extra.contains(byte)).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::Language::{CSharp, Java, Rust};

    #[test]
    fn comments_and_layout_mean_nothing() {
        for (language, old, new) in [
            (Java, "int a = f(1, 2); // one", "\u{feff}/** It's \"a\". */\r\nint a = f(1,2);"),
            (Java, "char c = '\"'; // one", "char c = '\"'; // two"),
            (CSharp, "var p = @\"a\\\"; // one", "/// <summary/>\nvar p = @\"a\\\";"),
            (
                CSharp,
                "#if A\nvar s = $\"{{{a:0//0}\";\n#endif\n",
                "#if A\r\nvar s = $\"{{{a:0//0}\"; // x\r\n#endif\r\n",
            ),
            (Rust, "fn f<'a>(a: &'a u8) {} // it's", "/* a /* b */ c */ fn f<'a>(a: &'a u8) {} //// line"),
        ] {
            assert!(language.means_the_same(old.as_bytes(), new.as_bytes()), "{new}");
        }
    }

    #[test]
    fn different_malformed_bytes_in_code_are_a_change() {
        assert!(!Java.means_the_same(b"s = \"caf\xe9\";", b"s = \"caf\xe8\";"));
        assert!(Java.means_the_same(b"a; // caf\xe9", b"a; // caf\xe8"));
    }

    #[test]
    fn what_only_looks_like_a_comment_counts() {
        for (language, text) in [
            (Java, "String s = \"http://X\";"),
            (Java, "String s = \"\"\"\n \\\"\"\" // X\n\"\"\";"),
            (Java, "// \\u000a int X;"),
            (Java, "/* \\u002a/ int X; /* */"),
            (Java, "// a\rint X;"),
            (Java, "/\0/\0X\0"),
            (CSharp, "var s = $\"{(a ? \"//X\" : \"\")}\";"),
            (CSharp, "var s = $@\"{f(\"\\\"\")}\n//X\";"),
            (CSharp, "var s = \"\"\"\"\n\"\"\" // X\n\"\"\"\";"),
            (CSharp, "#if false\n/*\n#endif\nint X;\n#if false\n*/\n#endif"),
            (CSharp, "// a\u{2028}int X;"),
            (CSharp, "#define X"),
            (Rust, "let s = r#\"\" // X\"#;"),
            (Rust, "let s = ('\"', \"// X\");"),
            (Rust, "/// assert!(X);\nfn f() {}"),
            (Rust, "/*! X */"),
        ] {
            let [old, new] = ["A", "B"].map(|letter| text.replace('X', letter));
            assert!(!language.means_the_same(old.as_bytes(), new.as_bytes()), "{text}");
        }
        assert!(!Java.means_the_same(b"a - -b", b"a --b") && !Java.means_the_same(b"a b", b"ab"));
    }
}
