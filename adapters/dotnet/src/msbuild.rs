//! How paths reach MSBuild unchanged.

use std::path::Path;

use crate::Error;

/// A path as the value of a property or of a variable, in which MSBuild would read `%2F`, `;`, `*` and `$(A)`.
pub fn escaped(path: &Path) -> Result<String, Error> {
    let refuse = |why: &str| Error::Unsupported(format!("the path {} {why}; move it", path.display()));
    let text = path.to_str().ok_or_else(|| refuse("is not UTF-8, which MSBuild needs"))?;
    if cfg!(unix) && text.contains('\\') {
        return Err(refuse("holds a backslash, which MSBuild takes for a slash"));
    }
    let escape = |character: char| match character {
        '%' | '$' | '@' | '(' | ')' | '\'' | ';' | '?' | '*' => format!("%{:02X}", u32::from(character)),
        _ => character.to_string(),
    };
    Ok(text.chars().map(escape).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_special_character_is_escaped_and_no_other() {
        let path = Path::new("/é a%2Fb;$(c)@'?*");
        assert_eq!(escaped(path).unwrap(), "/é a%252Fb%3B%24%28c%29%40%27%3F%2A");
    }
}
