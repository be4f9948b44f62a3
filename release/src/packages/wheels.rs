//! Wheels. Each holds the binary as a script and no Python code, so an installer puts the binary itself on `PATH`.

use std::path::PathBuf;

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};

use crate::binary::Binary;
use crate::container::{self, Entry};
use crate::error::Error;
use crate::files;
use crate::platform::{OLDEST_GLIBC, Processor, System};
use crate::release::{LICENCE, LICENCE_FILES, Release, SUMMARY, VERSION};

const DESCRIPTION: &str = include_str!("../../description.md");

pub fn make(release: &Release) -> Result<Vec<PathBuf>, Error> {
    if VERSION.contains(['-', '+']) {
        return Err(Error::WheelVersion(VERSION));
    }
    release.binaries.iter().map(|binary| wheel(binary, release)).collect()
}

fn wheel(binary: &Binary, release: &Release) -> Result<PathBuf, Error> {
    let (tag, info) = (format!("py3-none-{}", platform_tag(binary)), format!("ekstazi-{VERSION}.dist-info"));
    let metadata = metadata();
    let tags = Vec::from_iter(platform_tag(binary).split('.').map(|it| format!("Tag: py3-none-{it}\n"))).concat();
    let wheel = format!("Wheel-Version: 1.0\nGenerator: ekstazi-release\nRoot-Is-Purelib: false\n{tags}");
    let mut entries = vec![
        Entry::program(format!("ekstazi-{VERSION}.data/scripts/{}", binary.platform.program("ekstazi")), &binary.bytes),
        Entry::text(format!("{info}/METADATA"), metadata.as_bytes()),
        Entry::text(format!("{info}/WHEEL"), wheel.as_bytes()),
    ];
    entries.extend(LICENCE_FILES.map(|(name, text)| Entry::text(format!("{info}/licenses/{name}"), text)));
    let record = entries.iter().map(record_line).collect::<String>() + &format!("{info}/RECORD,,\n");
    entries.push(Entry::text(format!("{info}/RECORD"), record.as_bytes()));
    let path = release.out.join("wheels").join(format!("ekstazi-{VERSION}-{tag}.whl"));
    let content = container::zip(&entries).map_err(Error::file("pack", &path))?;
    files::write(path, content)
}

/// The versions of macOS are the oldest that Rust builds for.
fn platform_tag(binary: &Binary) -> String {
    let linux = |processor: &str| match binary.glibc {
        Some(minor) => format!("manylinux_2_{minor}_{processor}"),
        None => format!("manylinux_2_{OLDEST_GLIBC}_{processor}.musllinux_1_2_{processor}"),
    };
    match (binary.platform.system, binary.platform.processor) {
        (System::Linux, Processor::X64) => linux("x86_64"),
        (System::Linux, Processor::Arm64) => linux("aarch64"),
        (System::Windows, Processor::X64) => "win_amd64".to_owned(),
        (System::Windows, Processor::Arm64) => "win_arm64".to_owned(),
        (System::MacOs, Processor::X64) => "macosx_10_12_x86_64".to_owned(),
        (System::MacOs, Processor::Arm64) => "macosx_11_0_arm64".to_owned(),
    }
}

fn metadata() -> String {
    let licence_files = LICENCE_FILES.map(|(name, _)| format!("License-File: {name}\n")).concat();
    format!(
        "Metadata-Version: 2.4\nName: ekstazi\nVersion: {VERSION}\nSummary: {SUMMARY}\nLicense-Expression: {LICENCE}\n\
         {licence_files}Description-Content-Type: text/markdown\n\n{DESCRIPTION}"
    )
}

fn record_line(entry: &Entry<'_>) -> String {
    let digest = BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(entry.content));
    format!("{},sha256={digest},{}\n", entry.name, entry.content.len())
}
