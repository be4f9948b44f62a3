//! Sorts the arguments of VSTest and of Microsoft.Testing.Platform by what they mean for selection.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use ekstazi_base::exact_text;

use super::settings::{Format, Settings};
use super::{TestPlatform, words};

/// The options that only control how results are shown and saved. Any other option is a global input, because it may be
/// a filter or an input that an extension added.
const NEUTRAL: &str = "logger resultsdirectory results-directory diag nologo framework testsessioncorrelationid \
    artifactsprocessingmode-collect server dotnet-test-pipe dotnet-test-transport no-progress no-ansi no-banner output \
    progress ansi diagnostic diagnostic-file-prefix diagnostic-output-directory diagnostic-output-fileprefix \
    diagnostic-synchronous-write diagnostic-filelogger-synchronouswrite diagnostic-verbosity show-stdout show-stderr \
    show-live-output show-flaky-tests show-slowest-tests xunit-info xunit-diagnostics long-running";

/// The formats of `--report-FORMAT` and `--report-FORMAT-filename`, which are neutral too.
const REPORTS: &str =
    "trx azdo gh ctrf html junit nunit xunit xunit-ctrf xunit-html xunit-junit xunit-nunit xunit-trx xunit-xml";

const FILTERS: [&str; 4] = ["testcasefilter", "tests", "filter", "treenode-filter"];
/// The options that name a file of settings.
const SETTINGS_FILES: [(&str, Format); 3] =
    [("settings", Format::Xml), ("config-file", Format::Json), ("xunit-config-filename", Format::Json)];
/// Microsoft.Testing.Platform takes its run settings from the file that this names, where no option names one.
const SETTINGS_VARIABLE: &str = "TESTINGPLATFORM_VSTESTBRIDGE_RUNSETTINGS_FILE";

#[derive(Debug, Default)]
pub struct Arguments {
    /// Each option in lower case and without its dashes, with its values.
    options: Vec<(String, Vec<String>)>,
    /// The settings in the options that are global inputs, and in the files that the options name.
    pub settings: Settings,
}

impl Arguments {
    pub fn parse(platform: TestPlatform, given: &[OsString]) -> Self {
        let mut this = Self::default();
        let mut given = words::expanded(given.iter().map(|it| exact_text::of(it).into()), Path::new("")).into_iter();
        while let Some(word) = given.next() {
            match (words::option(&word), this.options.last_mut()) {
                (Some((name, value)), _) => this.options.push((name, value.into_iter().map(Into::into).collect())),
                (None, Some((_, values))) if platform == TestPlatform::TestingPlatform => values.push(word),
                _ if word == "--" && platform == TestPlatform::VsTest => {
                    this.options.push(("-".into(), given.by_ref().collect()));
                }
                _ => this.options.push((String::new(), vec![word])),
            }
        }
        this.settings = this.read_settings();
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

    /// Whether an option or the run settings may filter out some tests.
    pub fn is_filtered(&self) -> bool {
        !self.filter().is_empty() || self.settings.has_name_with("testcasefilter") || self.settings.has("where")
    }

    /// Whether the command line has a filter. A filter in a file of run settings is the project's default, and does not
    /// count.
    pub fn names_tests(&self) -> bool {
        let is_filter =
            |word: &str| ["testcasefilter", "nunit.where"].iter().any(|it| word.to_lowercase().contains(it));
        !self.filter().is_empty() || self.values("-").any(is_filter)
    }

    /// Whether the test platform starts the host again for the tests that failed.
    pub fn retries(&self) -> bool {
        self.settings.has_name_with("retry-failed-tests")
    }

    /// The options that may change how a test behaves.
    pub fn global_inputs(&self) -> Vec<String> {
        self.texts(is_global_input)
    }

    pub fn results_folders(&self) -> impl Iterator<Item = PathBuf> {
        self.values("resultsdirectory")
            .chain(self.values("results-directory"))
            .filter_map(|path| std::path::absolute(path).ok())
    }

    fn read_settings(&self) -> Settings {
        let mut settings = Settings::default();
        for (name, values) in self.options.iter().filter(|(name, _)| is_global_input(name)) {
            settings.add_option(name, values);
        }
        for (option, format) in SETTINGS_FILES {
            for path in self.values(option) {
                settings.add_file(exact_text::to_os(path).as_ref(), format);
            }
        }
        if let Some(path) = env::var_os(SETTINGS_VARIABLE) {
            settings.add_file(path.as_ref(), Format::Xml);
        }
        settings
    }

    fn texts(&self, is_wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let wanted = self.options.iter().filter(|(name, _)| is_wanted(name));
        wanted.map(|(name, values)| format!("{name}\0{}", values.join("\0"))).collect()
    }
}

fn is_global_input(name: &str) -> bool {
    !is_filter(name) && !is_neutral(name)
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

    fn parse(platform: TestPlatform, line: &str) -> Arguments {
        Arguments::parse(platform, &line.split(' ').map(Into::into).collect::<Vec<_>>())
    }

    #[test]
    fn an_unknown_option_is_a_global_input_and_a_filter_is_not() {
        let vstest = parse(TestPlatform::VsTest, "--logger:trx --testCaseFilter:A=b /a.dll --Blame -- NUnit.Seed=1");
        assert_eq!(vstest.filter(), ["testcasefilter\0A=b"]);
        assert_eq!(vstest.global_inputs(), ["\0/a.dll", "blame\0", "-\0NUnit.Seed=1"]);
        let platform =
            parse(TestPlatform::TestingPlatform, "--filter-class A B --culture fr --dotnet-test-pipe /tmp/p");
        assert_eq!(
            (platform.filter(), platform.global_inputs()),
            (vec!["filter-class\0A\0B".into()], vec!["culture\0fr".into()])
        );
    }

    #[test]
    fn only_a_filter_on_the_command_line_names_tests() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "<TestCaseFilter>A</TestCaseFilter>").unwrap();
        let standing =
            Arguments::parse(TestPlatform::VsTest, &[format!("--settings:{}", file.path().display()).into()]);
        assert!(standing.is_filtered() && !standing.names_tests());
        assert!(parse(TestPlatform::VsTest, "/a.dll -- NUnit.Where=cat==Slow").names_tests());
        assert!(parse(TestPlatform::TestingPlatform, "--filter-method A.B").names_tests());
    }

    #[test]
    fn a_filter_counts_in_each_spelling_after_a_neutral_option() {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, "-filter-method A.B").unwrap();
        let from_file = format!("@{}", file.path().display());
        for filter in ["-filter-method A.B", "--Filter-Method=A.B", "-filter-method:A.B", &from_file] {
            let arguments = parse(TestPlatform::TestingPlatform, &format!("--results-directory out {filter}"));
            assert_eq!((arguments.filter(), arguments.global_inputs()), (vec!["filter-method\0A.B".into()], vec![]));
        }
    }

    #[test]
    fn an_option_that_only_starts_like_a_neutral_one_is_a_global_input() {
        let line = "--report-trx-filename a --server-url b -output-format c --report-level d";
        let inputs = parse(TestPlatform::TestingPlatform, line).global_inputs();
        assert_eq!(inputs, ["server-url\0b", "output-format\0c", "report-level\0d"]);
    }

    #[test]
    fn a_filter_among_the_settings_counts() {
        assert!(parse(TestPlatform::VsTest, "/a.dll -- NUnit.Where=cat==Slow").is_filtered());
        assert!(!parse(TestPlatform::VsTest, "/a.dll --testSessionCorrelationId:1").is_filtered());
    }
}
