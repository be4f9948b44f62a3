//! Stamps: what packaging rewrites in a jar at each build, such as the time. Checksums leave them out.

use ekstazi_base::{Checksum, Hasher};

const MANIFEST: &str = "META-INF/MANIFEST.MF";

/// The manifest's attributes that say who built a jar, when, with what and from which commit.
const MANIFEST_STAMPS: [&str; 22] = [
    "Ant-Version",
    "Archiver-Version",
    "Bnd-LastModified",
    "Build-Date",
    "Build-Host",
    "Build-Jdk",
    "Build-Jdk-Spec",
    "Build-Number",
    "Build-OS",
    "Build-Revision",
    "Build-Time",
    "Build-Timestamp",
    "Build-Tool",
    "Built-By",
    "Built-Date",
    "Created-By",
    "Git-Commit",
    "Implementation-Build",
    "Implementation-Build-Date",
    "Originally-Created-By",
    "SCM-Revision",
    "Tool",
];

/// The function that hashes the entry of this name without its stamps, if it is one that has any.
pub(super) fn remover(name: &str) -> Option<fn(&[u8]) -> Checksum> {
    if name == MANIFEST {
        Some(manifest)
    } else if name.starts_with("META-INF/maven/") && name.ends_with("/pom.properties") {
        Some(pom_properties)
    } else {
        None
    }
}

/// Whether an entry is a manifest with only the attributes that every jar has.
pub(super) fn is_bare_manifest(name: &str, checksum: Checksum) -> bool {
    name == MANIFEST && checksum == manifest(b"Manifest-Version: 1.0\n")
}

fn manifest(bytes: &[u8]) -> Checksum {
    let mut unfolded: Vec<Vec<u8>> = Vec::new();
    for line in lines(bytes) {
        match (line.strip_prefix(b" "), unfolded.last_mut()) {
            (Some(continuation), Some(last)) => last.extend(continuation),
            _ => unfolded.push(line.to_vec()),
        }
    }
    // Java ignores a last line that has no line break.
    let unfinished = if bytes.ends_with(b"\n") { None } else { unfolded.pop() };
    while unfolded.last().is_some_and(Vec::is_empty) {
        unfolded.pop();
    }
    let mut hasher = Hasher::new("manifest");
    hasher.part(unfinished.unwrap_or_default());
    for line in &unfolded {
        let attribute = line.split(|&byte| byte == b':').next().unwrap_or_default();
        if !MANIFEST_STAMPS.iter().any(|stamp| attribute.eq_ignore_ascii_case(stamp.as_bytes())) {
            hasher.part(line);
        }
    }
    hasher.finish()
}

/// Maven writes the time as a comment, and the properties in no fixed order.
fn pom_properties(bytes: &[u8]) -> Checksum {
    let mut properties: Vec<_> = lines(bytes).filter(|line| !line.is_empty() && !line.starts_with(b"#")).collect();
    properties.sort_unstable();
    properties.iter().fold(&mut Hasher::new("pom.properties"), Hasher::part).finish()
}

/// A lone carriage return ends a line too, so none is left inside one.
fn lines(bytes: &[u8]) -> impl Iterator<Item = &[u8]> {
    let lines = bytes.split(|&byte| byte == b'\n').map(|line| line.strip_suffix(b"\r").unwrap_or(line));
    lines.flat_map(|line| line.split(|&byte| byte == b'\r'))
}
