//! Constructs that may stand only in certain folders, or nowhere.

use regex::Regex;

use crate::repository::{self, Files, assert_none, sample};

struct Rule {
    /// What a matching line does wrong.
    complaint: &'static str,
    pattern: &'static str,
    /// The names of the folders and files in which it may stand.
    allowed_in: &'static [&'static str],
    /// Lines that break the rule.
    samples: &'static [&'static str],
}

const RULES: [Rule; 5] = [
    Rule {
        complaint: "platform code belongs in os/, sys/ or arch/",
        pattern: r#"cfg(_attr|!)?\(.*\b(unix|windows|target_(os|arch|env|family))\b|std::os::|"/proc\b|\bSYS_[a-z]|\bsyscall\(|\bR_(X86_64|AARCH64)_|\bO_[A-Z]{4,}\b"#,
        allowed_in: &["os", "sys", "arch"],
        samples: &[
            "#[cfg(not(unix))]",
            "read(\"/proc/self\")",
            "syscall(202)",
            "elf::R_X86_64_PC32",
            "flags & O_DIRECTORY",
        ],
    },
    Rule {
        complaint: "a decision must not read the text of a message",
        pattern: r"(\b(why|reason|message|warning|error)|(why|reason|error)\.to_string\(\))\.(contains|starts_with|ends_with|strip_prefix|strip_suffix)\(",
        allowed_in: &[],
        samples: &["if why.ends_with(\", which failed\") {", "error.to_string().contains(\"denied\")"],
    },
    Rule {
        complaint: "name what is imported",
        pattern: r"^\s*(pub(\(\w+\))? use .*|use (\$?crate|ekstazi_\w+)\b.*)\*.*;",
        allowed_in: &[],
        samples: &["pub use crate::store::*;", "use ekstazi_core::*;"],
    },
    Rule {
        complaint: "delete dead code, or exempt the one item",
        pattern: r"#!\[.*\b(dead_code|unused_imports)\b",
        allowed_in: &[],
        samples: &["#![cfg_attr(not(test), expect(dead_code))]"],
    },
    Rule {
        complaint: "decode text with ekstazi_base::text",
        pattern: r"(?i)u\{feff\}|\\xef\\xbb\\xbf",
        allowed_in: &[],
        samples: &["text.trim_start_matches('\\u{feff}')"],
    },
];

fn violations(rule: &Rule, sources: &Files) -> Vec<String> {
    let pattern = Regex::new(rule.pattern).unwrap();
    let mut complaints = Vec::new();
    for (path, source) in sources {
        if path.split(['/', '.']).any(|part| rule.allowed_in.contains(&part)) {
            continue;
        }
        // Unit tests stand at the end of a file.
        let lines =
            source.lines().take_while(|line| !["#[cfg(test)]", "#[cfg(all(test"].iter().any(|it| line.starts_with(it)));
        for (line, number) in lines.zip(1..) {
            if !line.trim_start().starts_with("//") && pattern.is_match(line) {
                complaints.push(format!("{path}:{number}: {}", rule.complaint));
            }
        }
    }
    complaints
}

#[test]
fn each_rule_finds_its_samples() {
    for rule in &RULES {
        for line in rule.samples {
            assert_eq!(violations(rule, &sample(&[("a/b.rs", line)])).len(), 1, "{line}");
        }
    }
    assert_none(&violations(&RULES[0], &sample(&[("a/os/b.rs", "#[cfg(unix)]")])));
}

#[test]
fn the_product_breaks_no_rule() {
    let sources = repository::product_sources();
    assert_none(&Vec::from_iter(RULES.iter().flat_map(|rule| violations(rule, &sources))));
}
