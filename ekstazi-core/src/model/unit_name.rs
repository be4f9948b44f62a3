//! The names of units. A test method is named `CLASS#METHOD`.

/// The name of the unit that is one method of a class.
pub fn of_method(class: &str, method: &str) -> String {
    format!("{class}#{method}")
}

/// The class and the method, if the name has that form.
pub fn split(unit: &str) -> Option<(&str, &str)> {
    // In Rust, `r#` only marks a keyword as a name.
    unit.split_once('#').filter(|(class, _)| *class != "r" && !class.ends_with("::r"))
}

/// The class of a test method. Any other unit is returned unchanged.
pub fn class_of(unit: &str) -> &str {
    split(unit).map_or(unit, |(class, _)| class)
}

/// The top-level type around a nested type. Any other name is returned unchanged.
pub fn outermost(class: &str) -> &str {
    let start = class.rfind('.').filter(|_| !class.contains('<')).map_or(0, |dot| dot + 1);
    let nesting = class[start..].char_indices().skip(1).find(|(_, letter)| matches!(letter, '$' | '+'));
    nesting.map_or(class, |(at, _)| &class[..start + at])
}

/// The name of the top-level type as its source declares it, without .NET's count of type parameters.
pub fn declared_name(name: &str) -> &str {
    let outermost = outermost(name);
    outermost.split('`').next().unwrap_or(outermost)
}
