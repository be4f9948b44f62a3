//! Deletes the old failure reports of skipped classes. A full run would have overwritten them.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use ekstazi_core::model::unit_name::{class_of, outermost};

use super::reports;
use crate::Error;
use crate::launch::request::Request;
use crate::record::Ending;

/// Deletes those reports before an execution starts, and returns the errors. Reports of passes stay.
pub fn remove<'a>(request: &'a Request, skipped: impl Iterator<Item = &'a str>, is_shard: bool) -> Vec<Error> {
    let Some(folder) = request.path("reportsDirectory") else { return Vec::new() };
    let classes: BTreeSet<_> = skipped.map(|unit| outermost(class_of(unit))).collect();
    if classes.is_empty() {
        return Vec::new();
    }
    let is_own_folder = request.path("projectBuildDirectory").is_some_and(|build| folder.starts_with(build));
    let execution =
        Execution { request, classes, is_whole: is_own_folder && !is_shard && request.parameter("test").is_none() };
    // TestNG writes a second set of reports into that folder.
    let files = [reports::files_in(&folder), reports::files_in(&folder.join("junitreports"))].concat();
    let old = files.iter().filter(|file| execution.is_from_earlier_build(file));
    let stale = old.flat_map(|file| execution.stale_with(file)).filter(|file| file.is_file());
    stale.filter_map(|file| fs::remove_file(&file).map_err(Error::file("remove the old report", &file)).err()).collect()
}

struct Execution<'a> {
    request: &'a Request,
    /// The outermost classes of the tests that it skips.
    classes: BTreeSet<&'a str>,
    /// Whether it covers all the module's tests (no shard, no filter), and no other module writes to its reports
    /// folder.
    is_whole: bool,
}

impl Execution<'_> {
    /// The file and the test output that belongs to it, if it is a stale report.
    fn stale_with(&self, file: &Path) -> Vec<PathBuf> {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let xml_stem = name.strip_prefix("TEST-").and_then(|name| name.strip_suffix(".xml"));
        let text_stem = name.strip_suffix(".txt").filter(|stem| !stem.ends_with("-output"));
        let mut ending = Ending::default();
        let stem = match (xml_stem, text_stem) {
            // A report that a crash has cut off counts as far as it can be read.
            (Some(stem), _) => {
                _ = reports::read(file, &mut ending);
                Some(stem).filter(|_| !ending.failed.is_empty())
            }
            (_, Some(stem)) => Some(stem).filter(|_| contains_any(file, &["<<< FAILURE!", "<<< ERROR!"])),
            _ if self.is_whole && name == "testng-results.xml" && reports::has_testng_failure(file) => {
                return vec![file.into()];
            }
            _ => None,
        };
        match stem.filter(|stem| self.would_replace(file, stem, &ending)) {
            Some(stem) => vec![file.into(), file.with_file_name(format!("{stem}-output.txt"))],
            None => Vec::new(),
        }
    }

    /// Whether a full run would overwrite this report. Other executions may write into the same folder.
    fn would_replace(&self, file: &Path, stem: &str, ending: &Ending) -> bool {
        let is_testng_own = file.parent().is_some_and(|folder| folder.ends_with("junitreports"));
        let name = match self.request.parameter("reportNameSuffix").filter(|_| !is_testng_own) {
            Some(suffix) => stem.strip_suffix(&format!("-{suffix}")),
            None => Some(stem).filter(|stem| !stem.contains('-')),
        };
        let Some(name) = name else { return false };
        // With a suffix, the name of a case's class ends in it, in parentheses.
        let is_listed = |class: &str| self.classes.contains(outermost(class.split('(').next().unwrap_or(class)));
        if is_listed(name) || !ending.failed.is_empty() && ending.failed.iter().all(|case| is_listed(&case.class)) {
            return true;
        }
        // Any other report is named after a suite, a suite's member, a feature or a display name, or belongs to another
        // execution.
        self.is_whole && (!self.class_file(name).is_file() || self.is_in_skipped_suite(name))
    }

    fn is_in_skipped_suite(&self, member: &str) -> bool {
        let marks = ["org/junit/runners/Suite", "org/junit/platform/suite/", "junit/framework/TestSuite"];
        let member = member.replace('.', "/");
        let mut files = self.classes.iter().map(|class| self.class_file(class));
        files.any(|file| contains_any(&file, &marks) && contains_any(&file, &[&member]))
    }

    fn class_file(&self, class: &str) -> PathBuf {
        self.request.path("testClassesDirectory").unwrap_or_default().join(class.replace('.', "/") + ".class")
    }

    fn is_from_earlier_build(&self, file: &Path) -> bool {
        let start = self.request.one("started").and_then(|ms| ms.parse().ok()).unwrap_or(0);
        let written = file.metadata().and_then(|file| file.modified());
        written.is_ok_and(|written| written < UNIX_EPOCH + Duration::from_millis(start))
    }
}

fn contains_any(file: &Path, marks: &[&str]) -> bool {
    let bytes = fs::read(file).unwrap_or_default();
    marks.iter().any(|mark| bytes.windows(mark.len()).any(|part| part == mark.as_bytes()))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A build that starts long after the reports were written.
    const LATER: &str = "started|99999999999999";

    /// Whether a report of a failure in `class` is removed before an execution of `a.Own`.
    fn is_removed(name: &str, class: &str, lines: &str) -> bool {
        let top = tempfile::tempdir().unwrap();
        let (file, path) = (top.path().join(name), top.path().display());
        fs::create_dir_all(file.parent().unwrap()).unwrap();
        let case = format!("<testcase classname='{class}' status=\"FAIL\"><failure/></testcase>");
        fs::write(&file, format!("<testsuite>{case}<![CDATA[<<< FAILURE!]]></testsuite>")).unwrap();
        fs::write(top.path().join("Other.class"), "").unwrap();
        fs::write(top.path().join("All.class"), "Lorg/junit/platform/suite/api/Suite;LOther;").unwrap();
        let common = "class|a.Own\nparameter|projectBuildDirectory|TOP\nparameter|testClassesDirectory|TOP\nparameter|reportsDirectory|TOP";
        let request = Request::parse(&format!("{lines}\n{common}\n{LATER}").replace("TOP", &path.to_string()));
        assert!(remove(&request, request.all("class").map(|[class]| class), false).is_empty());
        !file.exists()
    }

    #[test]
    fn every_report_that_a_full_run_would_replace_goes() {
        for (name, class, lines) in [
            ("TEST-a.Own.xml", "a.Own", ""),
            ("a.Own.txt", "", ""),
            ("TEST-a.Own$In.xml", "a.Own$In", ""),
            ("TEST-a.Own-jdk8.xml", "a.Own(jdk8)", "parameter|reportNameSuffix|jdk8"),
            ("TEST-TestSuite.xml", "a.Own", "parameter|test|Own"),
            ("junitreports/TEST-a.Own.xml", "a.Own", "parameter|reportNameSuffix|jdk8"),
            ("testng-results.xml", "a.Own", ""),
            ("fork-2/TEST-a.Own.xml", "a.Own", "parameter|reportsDirectory|TOP/fork-${surefire.forkNumber}"),
            ("TEST-A display name.xml", "A display name", LATER),
            ("TEST-Other.xml", "Other", &format!("{LATER}\nclass|All")),
        ] {
            assert!(is_removed(name, class, lines), "{name}");
        }
    }

    #[test]
    fn a_report_that_a_full_run_would_leave_stays() {
        for (name, class, lines) in [
            ("TEST-Other.xml", "Other", LATER),
            ("TEST-a.Own-jdk8.xml", "a.Own(jdk8)", LATER),
            ("TEST-a.Own.xml", "a.Own", "parameter|reportNameSuffix|jdk8"),
            ("TEST-a.Own.xml", "a.Own", "started|1"),
            ("TEST-b.Theirs.xml", "b.Theirs", "parameter|projectBuildDirectory|/module/target"),
            ("TEST-Written in this build.xml", "A feature", "started|1"),
            ("TEST-A feature.xml", "A feature", &format!("{LATER}\nparameter|test|Own")),
            ("saved/TEST-a.Own.xml", "a.Own", "parameter|reportsDirectory|TOP/fork-${surefire.forkNumber}"),
        ] {
            assert!(!is_removed(name, class, lines), "{name}");
        }
    }
}
