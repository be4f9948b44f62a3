//! Sorts the arguments of VSTest and of Microsoft.Testing.Platform by what they mean for selection.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;

use super::{Platform, words};

/// The options that only say how results are shown and kept. Any other is a part of the setting, as it may be a filter
/// or an input that an extension has added.
const NEUTRAL: &str = "logger resultsdirectory results-directory diag nologo framework testsessioncorrelationid \
    artifactsprocessingmode-collect server dotnet-test-pipe dotnet-test-transport no-progress no-ansi no-banner output \
    progress ansi diagnostic diagnostic-file-prefix diagnostic-output-directory diagnostic-output-fileprefix \
    diagnostic-synchronous-write diagnostic-filelogger-synchronouswrite diagnostic-verbosity show-stdout show-stderr \
    show-live-output show-flaky-tests show-slowest-tests xunit-info xunit-diagnostics long-running";

/// The formats of `--report-FORMAT` and `--report-FORMAT-filename`, which are neutral too.
const REPORTS: &str =
    "trx azdo gh ctrf html junit nunit xunit xunit-ctrf xunit-html xunit-junit xunit-nunit xunit-trx xunit-xml";

const FILTERS: [&str; 4] = ["testcasefilter", "tests", "filter", "treenode-filter"];
const SETTINGS_FILES: [&str; 3] = ["settings", "config-file", "xunit-config-filename"];
/// Microsoft.Testing.Platform takes its run settings from the file that this names, where no option names one.
const SETTINGS_VARIABLE: &str = "TESTINGPLATFORM_VSTESTBRIDGE_RUNSETTINGS_FILE";

#[derive(Debug, Default)]
pub struct Arguments {
    /// Each option in lower case and without its dashes, with its values.
    options: Vec<(String, Vec<String>)>,
    /// The text of the files of settings that they name.
    pub settings: Vec<String>,
}

impl Arguments {
    pub fn parse(platform: Platform, given: &[OsString]) -> Self {
        let mut this = Self::default();
        let mut given = words::expanded(given.iter().map(|it| exact_text::of(it).into()), Path::new("")).into_iter();
        while let Some(word) = given.next() {
            match (words::option(&word), this.options.last_mut()) {
                (Some((name, value)), _) => this.options.push((name, value.into_iter().map(Into::into).collect())),
                (None, Some((_, values))) if platform == Platform::TestingPlatform => values.push(word),
                _ if word == "--" && platform == Platform::VsTest => {
                    this.options.push(("-".into(), given.by_ref().collect()));
                }
                _ => this.options.push((String::new(), vec![word])),
            }
        }
        let named = SETTINGS_FILES.iter().flat_map(|name| this.values(name)).map(|path| exact_text::to_os(path).into());
        let files: Vec<PathBuf> = named.chain(env::var_os(SETTINGS_VARIABLE).map(Into::into)).collect();
        this.settings = files.iter().map(|path| words::text_of(path).unwrap_or_default()).collect();
        this
    }

    pub fn has(&self, name: &str) -> bool {
        self.options.iter().any(|(option, _)| option == name)
    }

    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let given = self.options.iter().filter(move |(option, _)| option == name);
        given.flat_map(|(_, values)| values).map(|value| words::unquoted(value))
    }

    /// Where `dotnet test` listens to a program of Microsoft.Testing.Platform.
    pub fn pipe(&self) -> Option<&str> {
        self.values("dotnet-test-pipe").next()
    }

    /// The options that choose among the tests.
    pub fn filter(&self) -> Vec<String> {
        self.texts(is_filter)
    }

    /// Whether some tests may be left out, by an option or by the settings.
    pub fn is_filtered(&self) -> bool {
        !self.filter().is_empty() || ["testcasefilter", "<where", "nunit.where"].iter().any(|it| self.mentions(it))
    }

    /// Whether the command line chooses among the tests. A filter in a file of run settings is the project's standing rule.
    pub fn name_tests(&self) -> bool {
        let is_filter =
            |word: &str| ["testcasefilter", "nunit.where"].iter().any(|it| word.to_lowercase().contains(it));
        !self.filter().is_empty() || self.values("-").any(is_filter)
    }

    /// Whether the platform starts the host again for the tests that failed.
    pub fn retries(&self) -> bool {
        self.mentions("retry-failed-tests")
    }

    /// The options that may change how a test behaves.
    pub fn setting(&self) -> Vec<String> {
        self.texts(|name| !is_filter(name) && !is_neutral(name))
    }

    /// Whether those options or the settings hold a word, which is given in lower case.
    pub fn mentions(&self, word: &str) -> bool {
        self.setting().iter().chain(&self.settings).any(|text| text.to_lowercase().contains(word))
    }

    pub fn results_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.values("resultsdirectory")
            .chain(self.values("results-directory"))
            .filter_map(|path| std::path::absolute(path).ok())
    }

    fn texts(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let wanted = self.options.iter().filter(|(name, _)| is_wanted(name));
        wanted.map(|(name, values)| format!("{name}\0{}", values.join("\0"))).collect()
    }
}

fn is_filter(name: &str) -> bool {
    FILTERS.contains(&name) || name.starts_with("filter-")
}

fn is_neutral(name: &str) -> bool {
    match name.strip_prefix("report-") {
        Some(rest) => REPORTS.split(' ').any(|format| format == rest.trim_end_matches("-filename")),
        None => NEUTRAL.split(' ').any(|neutral| neutral == name),
    }
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;

    fn parse(platform: Platform, line: &str) -> Arguments {
        Arguments::parse(platform, &line.split(' ').map(Into::into).collect::<Vec<_>>())
    }

    #[test]
    fn an_unknown_option_is_a_part_of_the_setting_and_a_filter_is_not() {
        let vstest = parse(Platform::VsTest, "--logger:trx --testCaseFilter:A=b /a.dll --Blame -- NUnit.Seed=1");
        assert_eq!(vstest.filter(), ["testcasefilter\0A=b"]);
        assert_eq!(vstest.setting(), ["\0/a.dll", "blame\0", "-\0NUnit.Seed=1"]);
        let platform = parse(Platform::TestingPlatform, "--filter-class A B --culture fr --dotnet-test-pipe /tmp/p");
        assert_eq!(
            (platform.filter(), platform.setting()),
            (vec!["filter-class\0A\0B".into()], vec!["culture\0fr".into()])
        );
    }

    #[test]
    fn only_a_filter_on_the_command_line_names_tests() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "<TestCaseFilter>A</TestCaseFilter>").unwrap();
        let standing = Arguments::parse(Platform::VsTest, &[format!("--settings:{}", file.path().display()).into()]);
        assert!(standing.is_filtered() && !standing.name_tests());
        assert!(parse(Platform::VsTest, "/a.dll -- NUnit.Where=cat==Slow").name_tests());
        assert!(parse(Platform::TestingPlatform, "--filter-method A.B").name_tests());
    }

    #[test]
    fn a_filter_counts_in_each_spelling_after_a_neutral_option() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "-filter-method A.B").unwrap();
        let from_file = format!("@{}", file.path().display());
        for filter in ["-filter-method A.B", "--Filter-Method=A.B", "-filter-method:A.B", &from_file] {
            let arguments = parse(Platform::TestingPlatform, &format!("--results-directory out {filter}"));
            assert_eq!((arguments.filter(), arguments.setting()), (vec!["filter-method\0A.B".into()], vec![]));
        }
    }

    #[test]
    fn an_option_that_only_starts_like_a_neutral_one_is_a_part_of_the_setting() {
        let line = "--report-trx-filename a --server-url b -output-format c --report-level d";
        let setting = parse(Platform::TestingPlatform, line).setting();
        assert_eq!(setting, ["server-url\0b", "output-format\0c", "report-level\0d"]);
    }

    #[test]
    fn a_filter_among_the_settings_counts() {
        assert!(parse(Platform::VsTest, "/a.dll -- NUnit.Where=cat==Slow").is_filtered());
        assert!(!parse(Platform::VsTest, "/a.dll --testSessionCorrelationId:1").is_filtered());
    }
}
