//! The tests that `--tests` names.

use crate::facts::Facts;

/// The classes that a task is asked for.
pub struct Named {
    /// Any other class is left to Gradle, which may find a method in it that a wildcard matches.
    pub classes: Vec<String>,
    /// Whether a pattern names only a part of a class, or nothing.
    pub is_partial: bool,
}

impl Named {
    pub fn of(facts: &Facts) -> Self {
        // Gradle hands neither of these to a runner.
        let is_anonymous = |name: &str| name.rsplit_once('$').is_some_and(|(_, last)| last.parse::<u32>().is_ok());
        let scanned =
            facts.all("class").map(|[name]| name).filter(|name| !is_anonymous(name) && *name != "module-info");
        let mut classes: Vec<String> = scanned.map(String::from).collect();
        let (mut patterns, mut is_partial) = (Vec::new(), false);
        for [pattern] in facts.all("named") {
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

/// A pattern that starts with a capital is for the simple name, and `*` is its only special character.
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
        let named = Named::of(&Facts::parse(&text));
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
