//! Recognises values that are clearly not secrets, which get unkeyed checksums. Taking a harmless value for a secret
//! only makes tests run again on a machine with another secret key.
//!
//! In each value, this machine's folders have already been replaced by NUL and an alias such as `${root}`.

use std::path::Path;

use super::names::{self, Purpose};
use super::options;

#[rustfmt::skip]
const COMMON_WORDS: &[&str] = &[
    "", "true", "false", "yes", "no", "on", "off", "enabled", "disabled", "none", "null", "all", "auto", "always",
    "never", "default", "debug", "release", "trace", "info", "warn", "error", "verbose", "full", "short", "ci", "dev",
    "development", "local", "localhost", "test", "testing", "staging", "prod", "production", "utc", "utf-8",
    "all-unnamed",
];

pub fn is_harmless(name: &str, value: &str) -> bool {
    !names::is_secret(name)
        && !value.to_lowercase().contains("password")
        && (is_simple(name, value) || (names::holds_options(name) && options::are_harmless(value)))
}

/// Whether a single value, not a list of options, is harmless. The caller has checked that `name` is not that of a
/// secret.
pub fn is_simple(name: &str, value: &str) -> bool {
    let value = value.trim();
    let fits_purpose = match names::purpose(name) {
        Purpose::Unknown => false,
        Purpose::Choice => is_words(value) && value.matches(':').count() <= 1,
        Purpose::Description => is_plain(value),
    };
    fits_purpose || is_common(value) || is_version(value) || is_place(value)
}

/// The common words and small numbers, which are harmless under any name that is not that of a secret.
pub fn common_values() -> impl Iterator<Item = String> {
    COMMON_WORDS.iter().map(|word| (*word).to_owned()).chain((-1..1000).map(|number| number.to_string()))
}

fn is_common(value: &str) -> bool {
    COMMON_WORDS.contains(&value.to_lowercase().as_str()) || value.parse::<i16>().is_ok_and(|_| value.len() <= 3)
}

fn is_version(value: &str) -> bool {
    let numbers = value.split('-').next().unwrap_or_default();
    numbers.contains('.') && numbers.split('.').all(|part| part.parse::<u16>().is_ok()) && is_words(value)
}

/// A path in a known folder, or an address that has no more than a host and a port.
fn is_place(value: &str) -> bool {
    if let Some(rest) = value.strip_prefix("http://").or_else(|| value.strip_prefix("https://")) {
        let rest = rest.trim_end_matches('/');
        let (host, port) = rest.split_once(':').unwrap_or((rest, "0"));
        return port.parse::<u16>().is_ok() && !host.contains('/') && is_words(host);
    }
    let top = Path::new(value).ancestors().filter(|folder| folder.parent().is_some()).last();
    let is_known = value.starts_with("\0${") || value.starts_with("\0~");
    is_plain(value)
        && !value.contains([' ', '\n'])
        && (is_known || top.is_some_and(|it| it.is_absolute() && it.is_dir()))
}

/// Whether the value has only words and quantities, such as `en_US.UTF-8`, `x86_64` or `30s`, and no random mix of
/// letters and digits.
pub fn is_words(value: &str) -> bool {
    let is_word = |word: &str| {
        let (letters, digits) = (|it: char| it.is_ascii_alphabetic(), |it: char| it.is_ascii_digit());
        let (unit, suffix) = (word.trim_start_matches(digits), word.trim_start_matches(letters));
        suffix.is_empty()
            || (unit.len() <= 2 && unit.chars().all(letters) && word.len() <= 10)
            || (suffix.len() <= 2 && suffix.chars().all(digits) && word.len() - suffix.len() <= 5)
    };
    !value.to_lowercase().contains("secret") && value.split(|it| "-_.:,/+*!&|() \n".contains(it)).all(is_word)
}

/// Text without an assignment, a login or a query.
pub fn is_plain(value: &str) -> bool {
    // The hash of a package may end with the padding of Base64.
    let mut words =
        value.split_whitespace().map(|it| if it.starts_with("sha512-") { it.trim_end_matches('=') } else { it });
    !(words.any(|word| word.contains(['=', '@', '"'])) || (value.contains("://") && value.contains(['?', ';', '#'])))
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn what_may_be_a_secret_is_not_harmless() {
        #[rustfmt::skip]
        let secrets = [
            ("DB", "Server=db;Uid=app;Pwd=x"), ("MODE", "Server=db;Uid=app;Pwd=x"), ("DB_PATH", "app:pw@tcp(db)/app"),
            ("DB_PW", "test"), ("GH_PAT", "1"), ("db.password", ""), ("DOOR", "4711"), ("X", "swordfish"),
            ("MODE", "hunter2"), ("DB", "pg://me:x@host/db"), ("HOOK", "https://hooks.example/T0/abc"),
            ("BLOB_PATH", "https://host/a?sig"), ("API", "http://me:x"), ("X", "/9j4AAQSkZJRg/abc"), ("X", "--abc"),
            ("DB_OPTIONS", "YWJjZGU="), ("DB_ARGS", "-pswordfish"), ("the arguments", "-p\nswordfish"),
            ("the arguments", "--db-pw\n1"), ("the arguments", "--exact\n--db=swordfish"), ("the runner", "login\nx"),
            ("JVM options", "-Xmx1g\n-javaagent:\0~/a.jar=user=me,code=x"), ("JAVA_OPTS", "-Ddb.pw=true1"),
            ("sun.java.command", "Main -p x"), ("the test platform's arguments", "-\0Db.Login=x"),
            ("the runtime's options", r#"{"configProperties":{"Db":"x"}}"#), ("setting db", "x"),
            ("the run settings", r#"<P><Parameter name="db" value="x"/></P>"#), ("the run settings", "<DB_PW>1</DB_PW>"),
            ("the run settings", "<A><!-- Pwd=x --></A>"), ("MYSQL_ROOT", "hunter2"), ("GH_PACKAGES", "ghp_x9"),
            ("DB_HOST", "db:5432:app:swordfish"),
        ];
        for (name, value) in secrets {
            assert!(!is_harmless(name, value), "{name} {value:?}");
        }
    }

    #[test]
    fn what_surrounds_an_ordinary_build_is_harmless() {
        #[rustfmt::skip]
        let ordinary = [
            ("CI", "true"), ("X", "5"), ("MODE", "other"), ("LOG_LEVEL", "fine"), ("PWD", "\0${root}/a"),
            ("variable LANG", "en_US.UTF-8"), ("TZ", "Europe/Berlin"), ("PATH", "/usr/bin:\0~/bin"), ("X", "/usr/lib"),
            ("DB_PORT", "5432"), ("API", "http://localhost:8080"), ("line.separator", "\n"), ("X", "4.0.0-rc-5"),
            ("property java.vm.name", "OpenJDK 64-Bit Server VM"), ("parameter junitArtifactName", "junit:junit"),
            ("the list of packages", "xunit 2.9.3 sha512-a+/b==\nMoq \n"), ("ignore-paths", "docs/**\n*.md"),
            ("the arguments", "--include-ignored\n--skip\ntax::slow_2\n--test-threads=1\n-q"),
            ("JVM options", "-ea\n-Xmx512m\n-XX:MaxMetaspaceSize=1g\n--add-opens\njava.base/java.lang=ALL-UNNAMED"),
            ("JVM options", "-javaagent:\0${maven.repo.local}/a-0.8.jar=destfile=\0${root}/j.exec,excludes=a.*,b.*"),
            ("parameter properties.configurationParameters", "junit.jupiter.execution.parallel.mode.default = same"),
            ("the test platform's arguments", "\0\0${root}/T.dll\ntestadapterpath\0\0~/a\0\0~/b\nblame\0"),
            ("the runtime's options", r#"{"tfm":"net10.0","framework":{"name":"A.App"},"c":{"A.Token":false}}"#),
            ("the run settings", "<?xml version=\"1.0\"?>\n<R><!-- Fast. --><MaxCpuCount>0</MaxCpuCount></R>"),
            ("parameter forkedProcessTimeoutInSeconds", "1800"), ("the run settings", "<TestSessionTimeout>60000"),
            ("JVM options", "-noverify\n-verbose:gc\n--illegal-access=permit"),
            ("the run settings", r#"<P><Parameter name="mode" value="fast" /></P>"#),
        ];
        for (name, value) in ordinary {
            assert!(is_harmless(name, value), "{name} {value:?}");
        }
    }
}
