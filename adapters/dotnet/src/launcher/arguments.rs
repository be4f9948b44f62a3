//! Sorts the arguments of VSTest and of Microsoft.Testing.Platform by what they mean for selection.

use std::ffi::OsString;
use std::path::PathBuf;
use std::{env, fs};

use super::Platform;

/// The starts of the options that only say how results are shown and kept. Any other is a part of the setting.
const NEUTRAL: [&str; 21] = [
    "logger",
    "resultsdirectory",
    "results-directory",
    "diag",
    "nologo",
    "artifactsprocessingmode",
    "testsessioncorrelationid",
    "framework",
    "server",
    "dotnet-test-pipe",
    "report-",
    "no-progress",
    "no-ansi",
    "no-banner",
    "output",
    "show-",
    "progress",
    "ansi",
    "xunit-info",
    "xunit-diagnostics",
    "long-running",
];

const FILTERS: [&str; 4] = ["testcasefilter", "tests", "filter", "treenode-filter"];
const SETTINGS_FILES: [&str; 3] = ["settings", "config-file", "xunit-config-filename"];
/// Microsoft.Testing.Platform takes its run settings from the file that this names, where no option names one.
const SETTINGS_VARIABLE: &str = "TESTINGPLATFORM_VSTESTBRIDGE_RUNSETTINGS_FILE";

#[derive(Debug, Default)]
pub struct Arguments {
    /// Each option in lower case and without its dashes, with its values.
    options: Vec<(String, Vec<String>)>,
    /// The text of the files of settings that they name, and of the response files.
    pub settings: Vec<String>,
}

impl Arguments {
    pub fn parse(platform: Platform, words: &[OsString]) -> Self {
        let mut this = Self::default();
        let mut words = words.iter().map(|word| word.to_string_lossy());
        while let Some(word) = words.next() {
            match word.strip_prefix("--") {
                Some("") => this.options.push(("-".into(), words.by_ref().map(Into::into).collect())),
                Some(option) => {
                    let (name, value) =
                        option.split_once([':', '=']).map_or((option, None), |(name, value)| (name, Some(value)));
                    this.options.push((name.to_lowercase(), value.into_iter().map(Into::into).collect()));
                }
                None => {
                    this.settings.extend(word.strip_prefix('@').map(text_of));
                    match this.options.last_mut() {
                        Some((_, values)) if platform == Platform::TestingPlatform => values.push(word.into()),
                        _ => this.options.push((String::new(), vec![word.into()])),
                    }
                }
            }
        }
        let files: Vec<String> = SETTINGS_FILES.iter().flat_map(|name| this.values(name)).map(text_of).collect();
        this.settings.extend(files.into_iter().chain(env::var(SETTINGS_VARIABLE).map(|path| text_of(&path))));
        this
    }

    pub fn has(&self, name: &str) -> bool {
        self.options.iter().any(|(option, _)| option == name)
    }

    pub fn values<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.options.iter().filter(move |(option, _)| option == name).flat_map(|(_, values)| values).map(String::as_str)
    }

    /// The options that choose among the tests.
    pub fn filter(&self) -> Vec<String> {
        self.texts(is_filter)
    }

    /// Whether some tests may be left out, by an option or by the settings.
    pub fn is_filtered(&self) -> bool {
        !self.filter().is_empty()
            || ["testcasefilter", "<where>", "nunit.where", "--filter"].iter().any(|it| self.mentions(it))
    }

    /// Whether the command line chooses among the tests. A filter in a file of run settings is the project's standing rule.
    pub fn name_tests(&self) -> bool {
        let is_filter =
            |word: &str| ["testcasefilter", "nunit.where"].iter().any(|it| word.to_lowercase().contains(it));
        !self.filter().is_empty() || self.values("-").any(is_filter) || self.mentions("--filter")
    }

    /// Whether the platform starts the host again for the tests that failed.
    pub fn retries(&self) -> bool {
        self.mentions("retry-failed-tests")
    }

    /// The options that may change how a test behaves.
    pub fn setting(&self) -> Vec<String> {
        self.texts(|name| !is_filter(name) && !NEUTRAL.iter().any(|start| name.starts_with(start)))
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

/// Without the zeros of UTF-16, which Windows' editors write, a word can still be found in it.
fn text_of(path: &str) -> String {
    String::from_utf8_lossy(&fs::read(path).unwrap_or_default()).replace('\0', "")
}

#[cfg(test)]
mod tests {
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
    fn a_filter_among_the_settings_counts() {
        assert!(parse(Platform::VsTest, "/a.dll -- NUnit.Where=cat==Slow").is_filtered());
        assert!(!parse(Platform::VsTest, "/a.dll --testSessionCorrelationId:1").is_filtered());
    }
}
