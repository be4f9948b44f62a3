//! Formats names, counts, times and sizes for people.

use bytesize::ByteSize;
use ekstazi_core::model::Limit;

/// A name without its package or namespace, if it has the form `some.package.Type...`.
pub fn short(name: &str) -> &str {
    let is_package = |part: &str| {
        part.starts_with(char::is_lowercase) && part.chars().all(|letter| letter.is_alphanumeric() || letter == '_')
    };
    let mut rest = name;
    while let Some((_, after)) = rest.split_once('.').filter(|(part, _)| is_package(part)) {
        rest = after;
    }
    if rest.starts_with(char::is_uppercase) { rest } else { name }
}

/// A count with a noun whose plural ends in `s`.
pub fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// The first few names of a list and the number of the others, or with `all` the whole list.
pub fn some_of(names: &[String], all: bool) -> String {
    const FEW: usize = 3;
    match names.len() {
        count if all || count <= FEW + 1 => names.join(", "),
        count => format!("{} and {} more", names[..FEW].join(", "), count - FEW),
    }
}

/// The end of a command's output, to show where it went wrong.
pub fn last_lines(output: &str) -> String {
    const SHOWN: usize = 20;
    let lines: Vec<&str> = output.lines().filter(|line| !line.trim().is_empty()).collect();
    lines[lines.len().saturating_sub(SHOWN)..].join("\n")
}

/// Why a test was deferred, as words that follow "deferred".
pub fn deferred_by(limit: Limit) -> &'static str {
    if limit == Limit::FailFast { "after the failure" } else { "by the budget" }
}

/// A length of time, given in milliseconds.
pub fn duration(ms: u64) -> String {
    let seconds = ms.saturating_add(500) / 1000;
    match ms {
        ..1000 => format!("{ms} ms"),
        1000..120_000 => format!("{seconds} s"),
        _ => format!("{} min {} s", seconds / 60, seconds % 60),
    }
}

/// A length of time in a column of seconds.
pub fn seconds(ms: u64) -> String {
    format!("{:.1}", ms as f64 / 1000.0)
}

/// A part of a whole, in per cent.
pub fn share(part: u64, whole: u64) -> String {
    format!("{:.1}%", 100.0 * part as f64 / whole.max(1) as f64)
}

/// A number of bytes.
pub fn size(bytes: u64) -> String {
    ByteSize(bytes).display().iec().to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_package_is_left_out_of_a_name() {
        assert_eq!(short("org.app.Tax#on(java.util.List)"), "Tax#on(java.util.List)");
        for name in ["Tax", "tests/tax.sh", "tax.sh", "app::tax", "docs/a.README"] {
            assert_eq!(short(name), name);
        }
    }

    #[test]
    fn a_size_takes_the_binary_unit_that_fits() {
        assert_eq!([700, 1536, 5 << 20, 3 << 30].map(size), ["700 B", "1.5 KiB", "5.0 MiB", "3.0 GiB"]);
    }

    #[test]
    fn a_duration_takes_the_unit_that_fits() {
        assert_eq!([40, 91_600, 125_000].map(duration), ["40 ms", "92 s", "2 min 5 s"]);
    }
}
