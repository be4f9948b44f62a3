//! The tests that a program of the standard harness lists.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::{env, fs, thread};

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Hasher};

use super::Program;
use super::named::Filters;
use crate::Error;
use crate::tool::output_of;

const FORMAT: Format = Format { magic: *b"EKZ\0list", version: 1 };

/// The options of the harness that take a value.
const WITH_VALUE: [&str; 7] = ["--skip", "--logfile", "--test-threads", "--color", "--format", "-Z", "--shuffle-seed"];
/// Those that pick tests, or only shape the output.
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

/// The arguments of the harness, sorted by what they do.
#[derive(Debug, Default, PartialEq)]
pub struct Options {
    /// The words that pick tests by name.
    pub filters: Vec<OsString>,
    /// What they say.
    pub names: Filters,
    /// All other words.
    pub rest: Vec<OsString>,
    /// Those of the others that can change a result.
    pub effective: Vec<OsString>,
}

impl Options {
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

    /// Whether the harness must be asked how the output looks, and whether it takes the option's value.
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

    fn has(&self, flag: &str) -> bool {
        self.rest.iter().any(|word| word == flag)
    }
}

/// The tests that the arguments pick: those that would run, and those that would be shown as ignored.
pub fn list(program: &Program, options: &Options) -> Result<(Vec<String>, Vec<String>), Error> {
    // The harness's list depends on nothing else, and asking takes two starts of the program.
    let (cache, file) = (program.path.with_extension("list"), fs::metadata(&program.path).ok());
    let mut identity = Hasher::new(&format!("{:?}", file.map(|file| (file.len(), file.modified().ok()))));
    let identity = program.arguments.iter().fold(&mut identity, |all, word| all.part(word.as_encoded_bytes())).finish();
    if let Ok(Some((cached, lists))) = FORMAT.read::<(Checksum, _)>(&cache)
        && cached == identity
    {
        return Ok(lists);
    }
    let ask = |extra: &[&str]| {
        let mut command = program.command();
        command.args(["--list", "--format=terse"]).args(options.picking_flags()).args(extra).args(&options.filters);
        output_of(&mut command).map(|text| names(&text).map(str::to_owned).collect::<BTreeSet<_>>())
    };
    let runs_ignored = options.has("--ignored") || options.has("--include-ignored");
    let (all, ignored) = (ask(&[])?, if runs_ignored { BTreeSet::new() } else { ask(&["--ignored"])? });
    let lists = (all.difference(&ignored).cloned().collect(), ignored.into_iter().collect());
    _ = FORMAT.write(&cache, &(identity, &lists));
    Ok(lists)
}

/// The names in a terse list.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| [": test", ": bench", ": benchmark"].iter().find_map(|kind| line.strip_suffix(kind)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_goes_with_its_option() {
        let words = |text: &str| text.split(' ').map(OsString::from).collect::<Vec<_>>();
        let options = Options::parse(&words("a --skip b --test-threads 1 --color=never --exact --format terse -- -c"));
        let rest = words("--test-threads 1 --color=never --format terse");
        assert_eq!(
            options,
            Options {
                filters: words("a --skip b --exact -- -c"),
                names: Filters { wanted: vec!["a".into(), "-c".into()], skipped: vec!["b".into()] },
                rest,
                effective: words("--test-threads 1")
            }
        );
    }
}
