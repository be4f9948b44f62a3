//! Keeps secrets out of the names of cases, which may show a test's arguments.

use super::{harmless, names};

/// A runner may cut a long argument short, so this many of a value's characters are enough to find it.
const START: usize = 12;
/// A shorter value is looked for only if its name is that of a secret. It would be found in ordinary words.
const SHORTEST: usize = 6;

/// The start of each value around the tests that may be a secret.
#[derive(Default)]
pub(crate) struct SecretValues(Vec<String>);

impl SecretValues {
    /// Takes variables and properties.
    pub fn among<'a>(values: impl Iterator<Item = (&'a String, &'a String)>) -> Self {
        let suspects = values.filter(|(name, value)| {
            (value.len() >= SHORTEST || names::is_secret(name))
                && !value.is_empty()
                && !harmless::is_harmless(name, value)
        });
        // A test may show only the password of a connection string or a URL.
        let with_parts = |(_, value): (_, &'a String)| {
            let parts = value.split([';', '=', ':', '@', '&']).filter(|part| part.len() >= SHORTEST);
            parts.chain([value.as_str()])
        };
        Self(suspects.flat_map(with_parts).map(|value| value.chars().take(START).collect()).collect())
    }

    /// The name under which a case may be stored. If it may show a secret, only its method's name and its `number` stay.
    /// `is_method` is given if the test has read a file of secrets. Any text that is no method's name may then be one.
    pub fn case_name(&self, name: &str, number: usize, is_method: Option<&dyn Fn(&str) -> bool>) -> String {
        let end = name.find(|it: char| !it.is_alphanumeric() && !"_.+$".contains(it)).unwrap_or(name.len());
        let (method, rest) = name.split_at(end);
        let shows_one = |text: &str| self.0.iter().any(|value| text.contains(value));
        let is_harmless = !shows_one(method) && is_method.is_none_or(|is_method| is_method(method));
        if is_harmless && !shows_one(name) && (is_method.is_none() || matches!(rest, "" | "()")) {
            return name.to_owned();
        }
        format!("{}[{number}]", if is_harmless && rest.starts_with(['(', '[']) { method } else { "case" })
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;

    #[test]
    fn a_name_that_may_show_a_secret_keeps_only_its_method() {
        let values = [
            ("API_TOKEN", "tok-4f9a8b7c6d5e4f3a"),
            ("PIN_CODE_PASSWORD", "x7!"),
            ("LANG", "C.UTF-8"),
            ("DB", "Server=db;Password=hunter2x"),
        ];
        let values = BTreeMap::from(values.map(|(name, value)| (name.to_owned(), value.to_owned())));
        let secrets = SecretValues::among(values.iter());
        for (name, knows_any, stored) in [
            ("adds two items (C.UTF-8)", false, "adds two items (C.UTF-8)"),
            ("Shop.LogsIn(key: \"tok-4f9a8b7c6d\"···)", false, "Shop.LogsIn[3]"),
            ("logs in with x7!", false, "case[3]"),
            ("logsIn[hunter2]", true, "logsIn[3]"),
            ("logsIn()", true, "logsIn()"),
            ("ghp_abc123", true, "case[3]"),
            ("logsIn(pw: \"hunter2x\")", false, "logsIn[3]"),
        ] {
            assert_eq!(secrets.case_name(name, 3, knows_any.then_some(&|name| name == "logsIn")), stored);
        }
    }
}
