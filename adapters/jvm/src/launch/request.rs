//! The request in which a build tool's hook describes an execution. `docs/design/jvm.md` lists its kinds of line.

use std::collections::BTreeMap;

/// A request's lines, by their kind (the first field). Values may be secrets, so this type cannot be printed.
pub struct Request(BTreeMap<String, Vec<Vec<String>>>);

impl Request {
    /// Groups lines by kind. Lines of one kind keep their order.
    pub fn new(lines: Vec<Vec<String>>) -> Self {
        let mut kinds = BTreeMap::<_, Vec<_>>::new();
        for mut fields in lines.into_iter().filter(|fields| !fields.is_empty()) {
            kinds.entry(fields.remove(0)).or_default().push(fields);
        }
        Self(kinds)
    }

    /// The first `N` values of each line of a kind. A missing value is empty.
    pub fn all<const N: usize>(&self, kind: &str) -> impl Iterator<Item = [&str; N]> + use<'_, N> {
        let lines = self.0.get(kind).into_iter().flatten();
        lines.map(|fields| std::array::from_fn(|index| fields.get(index).map_or("", String::as_str)))
    }

    /// The first value of the first line of a kind.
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
impl Request {
    /// Reads lines whose fields are divided by `|`.
    pub fn parse(text: &str) -> Self {
        Self::new(text.lines().map(|line| line.trim().split('|').map(String::from).collect()).collect())
    }
}
