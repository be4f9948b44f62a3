//! Parses the arguments of the standard test harness.

use std::ffi::{OsStr, OsString};
use std::{env, thread};

use serde::{Deserialize, Serialize};

/// The options of the harness that take a value.
const WITH_VALUE: [&str; 7] = ["--skip", "--logfile", "--test-threads", "--color", "--format", "-Z", "--shuffle-seed"];
/// The options that cannot change a test's result: they pick tests, or only shape the output.
const WITHOUT_EFFECT: [&str; 10] = [
    "--ignored",
    "--include-ignored",
    "--color",
    "--format",
    "--logfile",
    "--quiet",
    "-q",
    "--show-output",
    "--nocapture",
    "--no-capture",
];

/// With these options a test program runs no test, or runs its benchmarks.
const NOT_FOR_TESTS: [&str; 4] = ["--list", "--help", "-h", "--bench"];

/// Whether a test program runs tests with these arguments.
pub fn runs_tests(arguments: &[impl AsRef<OsStr>]) -> bool {
    !arguments.iter().any(|word| NOT_FOR_TESTS.iter().any(|option| word.as_ref() == *option))
}

/// The words of a command that pick tests by a part of their names.
#[derive(Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct NameFilters {
    pub wanted: Vec<String>,
    pub skipped: Vec<String>,
}

/// The arguments of the harness, sorted by what they do.
#[derive(Debug, Default, PartialEq)]
pub struct HarnessOptions {
    /// The words that pick tests by name.
    pub filters: Vec<OsString>,
    /// The names in `filters`.
    pub names: NameFilters,
    /// All other words.
    pub rest: Vec<OsString>,
    /// The words of `rest` that can change a test's result.
    pub effective: Vec<OsString>,
}

impl HarnessOptions {
    pub fn parse(arguments: &[OsString]) -> Self {
        let (mut options, mut words) = (Self::default(), arguments.iter());
        while let Some(word) = words.next() {
            let text = word.to_string_lossy();
            let name = text.split('=').next().unwrap_or_default();
            let group: Vec<&OsString> = match &*text {
                "--" => [word].into_iter().chain(&mut words).collect(),
                text if WITH_VALUE.contains(&text) => [word].into_iter().chain(words.next()).collect(),
                _ => vec![word],
            };
            let texts = group.iter().map(|word| word.to_string_lossy().into_owned());
            match name {
                "--" => options.names.wanted.extend(texts.skip(1)),
                "--skip" => {
                    options.names.skipped.extend(texts.skip(1).chain(text.strip_prefix("--skip=").map(Into::into)))
                }
                _ if !text.starts_with('-') => options.names.wanted.extend(texts),
                _ => {}
            }
            let group = group.into_iter().cloned();
            if !text.starts_with('-') || matches!(name, "--" | "--skip" | "--exact") {
                options.filters.extend(group);
            } else {
                options.effective.extend(group.clone().filter(|_| !WITHOUT_EFFECT.contains(&name)));
                options.rest.extend(group);
            }
        }
        options
    }

    pub fn chooses_format(&self) -> bool {
        self.rest.iter().any(|word| ["--format", "--logfile"].iter().any(|it| word.to_string_lossy().starts_with(it)))
    }

    /// Whether an option sets the look of the output. Only the harness itself can then print it, and reject a bad
    /// value.
    pub fn chooses_output(&self) -> bool {
        self.chooses_format() || self.rest.iter().any(|word| word.to_string_lossy().starts_with("--color"))
    }

    pub fn is_quiet(&self) -> bool {
        self.has("-q") || self.has("--quiet")
    }

    /// Whether the user has chosen an order.
    pub fn shuffles(&self) -> bool {
        self.rest.iter().any(|word| word.to_string_lossy().starts_with("--shuffle"))
            || ["RUST_TEST_SHUFFLE", "RUST_TEST_SHUFFLE_SEED"].iter().any(|name| env::var_os(name).is_some())
    }

    /// How many tests the harness runs at once.
    pub fn threads(&self) -> usize {
        let words: Vec<_> = self.rest.iter().map(|word| word.to_string_lossy()).collect();
        let mut words = words.iter().flat_map(|word| word.split('=')).skip_while(|word| *word != "--test-threads");
        let given = words.nth(1).map(str::to_owned).or_else(|| env::var("RUST_TEST_THREADS").ok());
        given
            .and_then(|count| count.parse().ok())
            .or_else(|| thread::available_parallelism().ok())
            .map_or(1, usize::from)
    }

    /// The flags that pick tests by other means than their names.
    pub fn picking_flags(&self) -> impl Iterator<Item = &str> {
        ["--ignored", "--exclude-should-panic"].into_iter().filter(|flag| self.has(flag))
    }

    /// Whether the ignored tests run too.
    pub fn runs_ignored(&self) -> bool {
        self.has("--ignored") || self.has("--include-ignored")
    }

    fn has(&self, flag: &str) -> bool {
        self.rest.iter().any(|word| word == flag)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_with_its_option() {
        let words = |text: &str| text.split(' ').map(OsString::from).collect::<Vec<_>>();
        let options =
            HarnessOptions::parse(&words("a --skip b --test-threads 1 --color=never --exact --format terse -- -c"));
        let rest = words("--test-threads 1 --color=never --format terse");
        assert_eq!(
            options,
            HarnessOptions {
                filters: words("a --skip b --exact -- -c"),
                names: NameFilters { wanted: vec!["a".into(), "-c".into()], skipped: vec!["b".into()] },
                rest,
                effective: words("--test-threads 1")
            }
        );
    }
}
