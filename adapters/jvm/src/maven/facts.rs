//! The lines in which the extension describes an execution.

use std::collections::BTreeMap;
use std::path::PathBuf;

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

    /// The elements of one of the mojo's parameters.
    pub fn parameters<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        self.all("parameter").filter(move |[found, _]| *found == name).map(|[_, value]| value)
    }

    /// One of the mojo's parameters, unless it is unset or blank.
    pub fn parameter<'a>(&'a self, name: &'a str) -> Option<&'a str> {
        self.parameters(name).find(|value| !value.trim().is_empty())
    }

    /// One of the mojo's parameters that is a path.
    pub fn path(&self, name: &str) -> Option<PathBuf> {
        self.parameter(name).map(PathBuf::from)
    }

    /// The plugin's name, its version, and the execution's id.
    pub fn execution(&self) -> [&str; 3] {
        self.all("execution").next().unwrap_or([""; 3])
    }
}

#[cfg(test)]
impl Facts {
    /// Reads lines whose fields are divided by `|`.
    pub fn parse(text: &str) -> Self {
        Self::new(text.lines().map(|line| line.trim().split('|').map(String::from).collect()).collect())
    }
}
