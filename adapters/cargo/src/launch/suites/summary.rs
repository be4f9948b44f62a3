//! The summary that the standard harness prints at the end of its run.

use std::collections::BTreeSet;
use std::process::ExitStatus;

use anstyle::AnsiColor;
use ekstazi_core::model::CaseStatus;

use crate::os;

#[derive(Debug, PartialEq)]
pub struct Summary {
    pub passed: usize,
    pub failures: BTreeSet<String>,
}

impl Summary {
    /// Parses the end of the output. Returns `None` unless the count of failures matches their list.
    pub fn parse(output: &[u8]) -> Option<Self> {
        let text = String::from_utf8_lossy(output);
        let (before, result) = text.rsplit_once("\ntest result: ")?;
        let count = |word: &str| result.split_once(word)?.0.rsplit(' ').next()?.parse::<usize>().ok();
        let (passed, failed) = (count(" passed;")?, count(" failed;")?);
        // A failed test's own output comes before this list, and may look like anything.
        let names = before.rsplit_once("\nfailures:\n").filter(|_| failed > 0).map_or("", |(_, names)| names);
        let failures: BTreeSet<String> =
            names.lines().filter_map(|line| line.strip_prefix("    ")).map(Into::into).collect();
        (failures.len() == failed).then_some(Self { passed, failures })
    }
}

/// What the harness shows of a failed test: its panic's message, and all its output.
pub fn failure_of(test: &str, output: &[u8]) -> Option<CaseStatus> {
    let text = String::from_utf8_lossy(output);
    let (_, rest) = text.split_once(&format!("\n---- {test} stdout ----\n"))?;
    let details = rest.rsplit_once("\nfailures:\n").map_or(rest, |it| it.0);
    let end = details
        .match_indices("\n---- ")
        .find(|(at, _)| details[at + 1..].lines().next().is_some_and(|it| it.ends_with(" stdout ----")));
    let details = details[..end.map_or(details.len(), |it| it.0)].trim();
    let after_panic = details.lines().skip_while(|line| !line.contains(" panicked at ")).nth(1);
    let message = after_panic.or(details.lines().next_back())?;
    Some(CaseStatus::Failed { message: message.to_owned(), details: details.to_owned() })
}

/// Prints the harness's summary of a successful run, for a program that was not started or was stopped early.
pub fn show(passed: usize, skipped: usize) -> ExitStatus {
    let (green, start) = (AnsiColor::Green.on_default(), if passed == 0 { "\nrunning 0 tests\n" } else { "" });
    let time = if passed == 0 { "; finished in 0.00s" } else { "" };
    anstream::println!(
        "{start}\ntest result: {green}ok{green:#}. {passed} passed; 0 failed; 0 ignored; 0 measured; \
         {skipped} filtered out{time}\n"
    );
    ExitStatus::default()
}

/// The harness's status after a failure.
pub fn failure() -> ExitStatus {
    os::exit_status(101)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_failure_has_its_own_output_alone() {
        let a = "hello\n\nthread 'a' panicked at src/lib.rs:1:1:\nno tax";
        let text = format!(
            "\nfailures:\n\n---- a stdout ----\n{a}\n\n---- b stdout ----\nError: 7\n\nfailures:\n    a\n    b\n"
        );
        let failed = |message: &str, details: &str| {
            Some(CaseStatus::Failed { message: message.into(), details: details.into() })
        };
        assert_eq!(failure_of("a", text.as_bytes()), failed("no tax", a));
        assert_eq!(failure_of("b", text.as_bytes()), failed("Error: 7", "Error: 7"));
    }

    #[test]
    fn only_the_last_list_and_the_last_result_count() {
        let own = "---- b stdout ----\n\nfailures:\n    a\n\ntest result: ok. 9 passed; 0 failed; 0 ignored\n";
        let text = format!(
            "\nfailures:\n\n{own}\nfailures:\n    m::b\n\ntest result: \x1b[31mFAILED\x1b(B\x1b[m. 2 passed; 1 failed; 0 ignored\n"
        );
        assert_eq!(Summary::parse(text.as_bytes()), Some(Summary { passed: 2, failures: ["m::b".into()].into() }));
        assert_eq!(Summary::parse(text.replace("1 failed", "2 failed").as_bytes()), None);
        assert_eq!(Summary::parse(b"\nrunning 2 tests\ntest a ... ok\n"), None);
    }
}
