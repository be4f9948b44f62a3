//! Escapes paths for MSBuild.

use std::path::Path;

use crate::error::Error;
use crate::os;

/// Escapes a path for the value of a property or variable, where MSBuild would interpret `%2F`, `;`, `*` and `$(A)`.
pub fn escaped(path: &Path) -> Result<String, Error> {
    let refuse = |why: &str| Error::Unsupported(format!("the path {} {why}; move it", path.display()));
    let text = path.to_str().ok_or_else(|| refuse("is not UTF-8, which MSBuild needs"))?;
    if os::ALLOWS_BACKSLASH_IN_NAMES && text.contains('\\') {
        return Err(refuse("contains a backslash, which MSBuild reads as a slash"));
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
