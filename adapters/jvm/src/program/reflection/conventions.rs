//! What an unknown library may look for in a list of methods, as its own classes show.

use std::collections::BTreeSet;

use ekstazi_formats::classfile::ClassFile;

use super::names::is_in_name;
use crate::program::Libraries;

const METHOD: &str = "java/lang/reflect/Method";
const ANNOTATION_GETTERS: [&str; 4] =
    ["getAnnotation", "getDeclaredAnnotation", "isAnnotationPresent", "getParameterAnnotations"];

/// The names and patterns in the constants of these classes of one library, separated by spaces.
///
/// It is `None` if a class cannot be read, or if none looks at the annotations of methods. Such a library does not pick
/// from a list as frameworks do, so any method may matter to it.
pub(crate) fn conventions<'c>(libraries: &Libraries, classes: impl Iterator<Item = &'c str>) -> Option<String> {
    let (mut words, mut reads_annotations) = (BTreeSet::new(), false);
    for class in classes {
        for bytes in libraries.definitions(class)? {
            let class = ClassFile::parse(&bytes).ok()?;
            let has_methods = class.texts().any(|text| text.contains(METHOD));
            let is_getter = |text: &str| ANNOTATION_GETTERS.iter().any(|getter| text.starts_with(getter));
            reads_annotations |= has_methods && class.texts().any(is_getter);
            for text in class.outline().ok()?.strings {
                // A regular expression or a concatenation has wildcards around the name.
                let word = text.trim_matches(['^', '$', '.', '*', '+', '\u{1}']);
                if word.is_empty() || !word.bytes().all(is_in_name) {
                    continue;
                }
                // Code that handles methods may compare only one end of a name.
                words.insert(match (has_methods || word != text, word.starts_with(char::is_lowercase)) {
                    (true, true) => format!("{word}*"),
                    (true, false) => format!("*{word}*"),
                    (false, _) => word.to_owned(),
                });
            }
        }
    }
    reads_annotations.then(|| Vec::from_iter(words).join(" "))
}
