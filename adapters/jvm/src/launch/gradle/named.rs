//! The tests that `--tests` names.

use crate::launch::request::Request;

/// The classes that a task is asked for.
pub struct Named {
    /// The classes that the patterns match by name. Other classes are never skipped, since a wildcard may match one of
    /// their methods.
    pub classes: Vec<String>,
    /// Whether a pattern names only a part of a class, or nothing.
    pub is_partial: bool,
}

impl Named {
    pub fn of(request: &Request) -> Self {
        // Gradle hands neither anonymous classes nor `module-info` to a runner.
        let is_anonymous = |name: &str| name.rsplit_once('$').is_some_and(|(_, last)| last.parse::<u32>().is_ok());
        let scanned =
            request.all("class").map(|[name]| name).filter(|name| !is_anonymous(name) && *name != "module-info");
        let mut classes: Vec<String> = scanned.map(String::from).collect();
        let (mut patterns, mut is_partial) = (Vec::new(), false);
        for [pattern] in request.all("named") {
            patterns.push(pattern);
            if pattern.contains('$') || !classes.iter().any(|class| matches(pattern, class)) {
                is_partial = true;
                patterns.extend(pattern.match_indices(['.', '$']).map(|(end, _)| &pattern[..end]));
            }
        }
        classes.retain(|class| patterns.is_empty() || patterns.iter().any(|pattern| matches(pattern, class)));
        Self { classes, is_partial }
    }
}

/// As in Gradle, a pattern that starts with a capital letter matches the simple name, and `*` is the only wildcard.
fn matches(pattern: &str, class: &str) -> bool {
    let name = if pattern.starts_with(char::is_uppercase) { class.rsplit('.').next().unwrap_or(class) } else { class };
    let mut parts = pattern.split('*');
    let Some(rest) = parts.next().and_then(|first| name.strip_prefix(first)) else { return false };
    let Some(last) = parts.next_back() else { return rest.is_empty() };
    parts.try_fold(rest, |rest, part| Some(rest.split_once(part)?.1)).is_some_and(|rest| rest.ends_with(last))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn named(patterns: &[&str]) -> (String, bool) {
        let classes = ["a.BillTest", "a.BillTest$1", "a.BillTest$In", "a.b.TaxTest", "module-info"];
        let lines = classes.iter().map(|name| format!("class|{name}\n"));
        let text: String = lines.chain(patterns.iter().map(|pattern| format!("named|{pattern}\n"))).collect();
        let named = Named::of(&Request::parse(&text));
        (named.classes.join(" "), named.is_partial)
    }

    #[test]
    fn patterns_name_whole_classes_as_in_gradle() {
        assert_eq!(named(&[]), ("a.BillTest a.BillTest$In a.b.TaxTest".into(), false));
        assert_eq!(named(&["BillTest"]), ("a.BillTest".into(), false));
        assert_eq!(named(&["a.b.*"]), ("a.b.TaxTest".into(), false));
        assert_eq!(named(&["*ill*Test", "T*t"]), ("a.BillTest a.b.TaxTest".into(), false));
    }

    #[test]
    fn any_other_pattern_makes_the_run_partial() {
        assert_eq!(named(&["a.BillTest.total[1.5]"]), ("a.BillTest".into(), true));
        assert_eq!(named(&["BillTest$In"]), ("a.BillTest a.BillTest$In".into(), true));
        assert_eq!(named(&["TaxTest*Test"]), (String::new(), true));
    }
}
