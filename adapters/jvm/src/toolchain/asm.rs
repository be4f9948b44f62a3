//! ASM, which the agent carries under another package so that it cannot clash with the tests' own copy.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_base::Checksum;

use super::jar::{self, Entries};
use crate::Error;

/// The release of `org.ow2.asm:asm` that the agent is built with.
pub const VERSION: &str = "9.11.1";
const CHECKSUM: &str = "d805199e7381a72e8e8c8af012344d88";

const ORIGINAL: &str = "org/objectweb/asm";
const RELOCATED: &str = "org/ekstazi/asm";

/// The agent's placeholders for the JIT compiler's annotations, which `Inline.java` explains, with their real names.
const ANNOTATIONS: [(&str, &str); 4] = [
    ("Lorg/ekstazi/agent/runtime/Inline$Always;", "Ljdk/internal/vm/annotation/ForceInline;"),
    ("Lorg/ekstazi/agent/runtime/Inline$Never;", "Ljdk/internal/vm/annotation/DontInline;"),
    ("Lorg/ekstazi/agent/runtime/Inline$AlwaysOn8;", "Ljava/lang/invoke/ForceInline;"),
    ("Lorg/ekstazi/agent/runtime/Inline$NeverOn8;", "Ljava/lang/invoke/DontInline;"),
];

/// The agent's placeholders for the types that only some releases of Java have, with their real names. Their nested types are
/// renamed with them.
const TYPES: [(&str, &str); 3] = [
    ("org/ekstazi/agent/util/Stack$JavaLangAccess", "sun/misc/JavaLangAccess"),
    ("org/ekstazi/agent/util/Stack$SharedSecrets", "sun/misc/SharedSecrets"),
    ("org/ekstazi/agent/util/StackSearch$StackWalker", "java/lang/StackWalker"),
];

/// Where a Maven repository keeps the jar.
pub fn in_repository(repository: &Path) -> PathBuf {
    repository.join(format!("org/ow2/asm/asm/{VERSION}/asm-{VERSION}.jar"))
}

/// Refuses a download that is not the pinned jar.
pub(super) fn check_published(path: &Path) -> Result<(), Error> {
    if Checksum::of(fs::read(path).map_err(Error::file("read", path))?).to_string() == CHECKSUM {
        return Ok(());
    }
    let detail = format!("it is not the published ASM {VERSION}; delete it, and it will be downloaded again");
    Err(Error::HookInput { path: path.into(), detail })
}

/// Adds ASM to the agent's classes, and renames ASM's package in all of them.
pub(super) fn bundle(mut classes: Entries, jars: &[PathBuf]) -> Result<Entries, Error> {
    for path in jars {
        classes.extend(jar::read_classes(path).map_err(Error::file("read", path))?);
    }
    let mut entries = Entries::from([("META-INF/ASM-LICENSE.txt".into(), include_bytes!("ASM-LICENSE.txt").to_vec())]);
    classes.retain(|name, _| !TYPES.iter().any(|(placeholder, _)| name.starts_with(placeholder)));
    for (name, class) in classes {
        let malformed = || Error::HookInput { path: name.clone().into(), detail: "it is not a class file".into() };
        entries.insert(name.replace(ORIGINAL, RELOCATED), relocate(&class).ok_or_else(malformed)?);
    }
    Ok(entries)
}

/// Renames ASM's package and the agent's placeholders in a class file. Rewriting the constant pool is enough: every name is
/// a text constant there, and a class file has no offsets from its start.
fn relocate(class: &[u8]) -> Option<Vec<u8>> {
    let (header, mut rest) = class.split_first_chunk::<10>()?;
    let mut moved = header.to_vec();
    let mut slots = u16::from_be_bytes([header[8], header[9]]).checked_sub(1)?;
    while slots > 0 {
        let tag = *rest.first()?;
        let length = match tag {
            1 => 3 + usize::from(u16::from_be_bytes(*rest.get(1..)?.first_chunk()?)),
            7 | 8 | 16 | 19 | 20 => 3,
            15 => 4,
            3 | 4 | 9..=12 | 17 | 18 => 5,
            5 | 6 => 9,
            _ => return None,
        };
        let (constant, after) = rest.split_at_checked(length)?;
        // Text that is not UTF-8 holds a NUL or a surrogate, so it is no name of ASM's.
        match (tag, constant.get(3..).map(str::from_utf8)) {
            (1, Some(Ok(text))) => {
                let annotation = ANNOTATIONS.iter().find(|(placeholder, _)| *placeholder == text);
                let text = annotation.map_or(text, |(_, real)| real).replace(ORIGINAL, RELOCATED);
                let text = TYPES.iter().fold(text, |text, (placeholder, real)| text.replace(placeholder, real));
                moved.push(tag);
                moved.extend(u16::try_from(text.len()).ok()?.to_be_bytes());
                moved.extend(text.bytes());
            }
            _ => moved.extend(constant),
        }
        slots = slots.checked_sub(if matches!(tag, 5 | 6) { 2 } else { 1 })?;
        rest = after;
    }
    moved.extend(rest);
    Some(moved)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn class(descriptor: &str) -> Vec<u8> {
        let long = [5, 0, 0, 0, 0, 0, 0, 0, 1];
        let text = [&[1, 0, descriptor.len() as u8], descriptor.as_bytes()].concat();
        [&[0xCA, 0xFE, 0xBA, 0xBE, 0, 0, 0, 52, 0, 4], &long[..], &text, ORIGINAL.as_bytes()].concat()
    }

    #[test]
    fn only_constants_are_relocated() {
        let original = class("(Lorg/objectweb/asm/Type;)Lorg/objectweb/asm/Label;");
        assert_eq!(relocate(&original), Some(class("(Lorg/ekstazi/asm/Type;)Lorg/ekstazi/asm/Label;")));
    }

    #[test]
    fn a_truncated_pool_is_refused() {
        let whole = class("I");
        assert!((0..whole.len() - ORIGINAL.len()).all(|length| relocate(&whole[..length]).is_none()));
    }

    #[test]
    fn another_jar_than_the_pinned_one_is_refused() {
        let jar = tempfile::NamedTempFile::new().unwrap();
        let error = check_published(jar.path()).unwrap_err();
        assert!(error.to_string().contains("not the published ASM"), "{error}");
    }
}
