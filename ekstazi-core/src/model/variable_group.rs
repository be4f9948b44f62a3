//! Groups of variables or properties, which the keys of [`Kind::Variables`] and [`Kind::Properties`] name.
//!
//! [`Kind::Variables`]: super::Kind::Variables
//! [`Kind::Properties`]: super::Kind::Properties

use ekstazi_base::{Checksum, Hasher};

use super::clue_filter::{self, ClueFilter};

/// The variables whose names have a given start or end, or those that some code and files can name.
///
/// `spring` is a prefix, `*_HOST` is a suffix, and `a|b` is the union of two groups. The empty name means all
/// variables. Only letters and digits count, in any case, since frameworks read `SPRING_PORT` as `spring.port`. A
/// name that starts with `nameable:` holds hashed clues to variables, and means all variables if it cannot be read.
#[derive(Debug)]
pub struct VariableGroup(Vec<Rule>);

#[derive(Debug)]
enum Rule {
    Prefix(String),
    Suffix(String),
    Nameable(ClueFilter),
}

impl VariableGroup {
    /// The start of the name of the group that a file names, before the file's own name. Only the file tells its
    /// members, so [`Self::parse`] finds none.
    pub const NAMED_IN: &str = "named-in:";

    /// Reads the name of a key.
    pub fn parse(name: &str) -> Self {
        if name.starts_with(Self::NAMED_IN) {
            return Self(Vec::new());
        }
        if Self::is_nameable(name) {
            return Self(vec![ClueFilter::parse(name).map_or(Rule::Prefix(String::new()), Rule::Nameable)]);
        }
        let affix = |part: &str| if part.starts_with('*') { Rule::Suffix } else { Rule::Prefix }(letters(part));
        Self(name.split('|').map(affix).collect())
    }

    /// Whether a variable or a property of this name is in the group.
    pub fn contains(&self, variable: &str) -> bool {
        self.0.iter().any(|rule| match rule {
            Rule::Prefix(prefix) => letters(variable).starts_with(prefix),
            Rule::Suffix(suffix) => letters(variable).ends_with(suffix),
            Rule::Nameable(clues) => clues.leads_to(variable),
        })
    }

    /// Whether this name of a key holds clues, which mean nothing to a reader.
    pub fn is_nameable(name: &str) -> bool {
        name.starts_with(clue_filter::PREFIX)
    }

    /// The checksum of a group of which no member is set.
    pub(crate) fn empty() -> Checksum {
        Hasher::new("values").finish()
    }
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace(|letter: char| !letter.is_alphanumeric(), "")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_group_is_named_by_its_start_or_by_its_end() {
        let is_in = |name, group| VariableGroup::parse(group).contains(name);
        assert!(is_in("SHOP_SIZE", "shop") && is_in("DB_SERVICE_HOST", "*_SERVICE_HOST") && is_in("ANY", ""));
        assert!(is_in("jakarta.x", "hibernate|jakarta") && !is_in("git.dirty", "hibernate|jakarta"));
        assert!(!is_in("MY_SHOP", "shop") && !is_in("SERVICE_HOST_2", "*_SERVICE_HOST"));
    }
}
