//! Groups of variables or properties, which the keys of [`Kind::Variables`] and [`Kind::Properties`] name.
//!
//! [`Kind::Variables`]: super::Kind::Variables
//! [`Kind::Properties`]: super::Kind::Properties

/// The variables whose names have a given start or end.
///
/// `spring` is a prefix, `*_HOST` is a suffix, and `a|b` is the union of two groups. The empty name means all
/// variables. Only letters and digits count, in any case, since frameworks read `SPRING_PORT` as `spring.port`.
#[derive(Debug)]
pub struct VariableGroup(Vec<Affix>);

#[derive(Debug)]
enum Affix {
    Prefix(String),
    Suffix(String),
}

impl VariableGroup {
    /// Reads the name of a key.
    pub fn parse(name: &str) -> Self {
        let affix = |part: &str| if part.starts_with('*') { Affix::Suffix } else { Affix::Prefix }(letters(part));
        Self(name.split('|').map(affix).collect())
    }

    /// Whether a variable or a property of this name is in the group.
    pub fn contains(&self, variable: &str) -> bool {
        let variable = letters(variable);
        self.0.iter().any(|affix| match affix {
            Affix::Prefix(prefix) => variable.starts_with(prefix),
            Affix::Suffix(suffix) => variable.ends_with(suffix),
        })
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
