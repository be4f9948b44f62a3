//! The lines in which a build tool's hook describes an execution.

use std::collections::BTreeMap;

/// Fact lines by their first field. Values may be secrets, so this type cannot be printed.
pub struct Facts(BTreeMap<String, Vec<Vec<String>>>);

impl Facts {
    /// Sorts lines by kind, and keeps their order within one.
    pub fn new(lines: Vec<Vec<String>>) -> Self {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for mut fields in lines.into_iter().filter(|fields| !fields.is_empty()) {
            kinds.entry(fields.remove(0)).or_default().push(fields);
        }
        Self(kinds)
    }

    /// The first fields of each line of a kind. One that a line lacks is empty.
    pub fn all<const N: usize>(&self, kind: &str) -> impl Iterator<Item = [&str; N]> + use<'_, N> {
        let lines = self.0.get(kind).into_iter().flatten();
        lines.map(|fields| std::array::from_fn(|index| fields.get(index).map_or("", String::as_str)))
    }

    /// The first field of the first line of a kind.
    pub fn one(&self, kind: &str) -> Option<&str> {
        self.all(kind).next().map(|[value]| value)
    }

    /// Whether there is a line of a kind.
    pub fn has(&self, kind: &str) -> bool {
        self.0.contains_key(kind)
    }

    /// The lines of a kind that gives a name and a value.
    pub fn map(&self, kind: &str) -> BTreeMap<String, String> {
        self.all(kind).map(|[name, value]| (name.to_owned(), value.to_owned())).collect()
    }
}

#[cfg(test)]
impl Facts {
    /// Reads lines whose fields are divided by `|`.
    pub fn parse(text: &str) -> Self {
        Self::new(text.lines().map(|line| line.trim().split('|').map(String::from).collect()).collect())
    }
}
