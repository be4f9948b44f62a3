//! Runs the release command on stand-ins for the binaries. The `released-*` scenarios install the real packages.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::Read;
use std::path::Path;
use std::process::{Command, Output};

use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use sha2::{Digest, Sha256};
use tempfile::TempDir;

const VERSION: &str = env!("CARGO_PKG_VERSION");

/// Each target, and the platform of its wheel.
const TARGETS: [(&str, &str); 5] = [
    ("x86_64-unknown-linux-musl", "manylinux_2_28_x86_64.musllinux_1_2_x86_64"),
    ("aarch64-unknown-linux-musl", "manylinux_2_28_aarch64.musllinux_1_2_aarch64"),
    ("x86_64-pc-windows-msvc", "win_amd64"),
    ("aarch64-apple-darwin", "macosx_11_0_arm64"),
    ("x86_64-apple-darwin", "macosx_10_12_x86_64"),
];

/// Each file's mode and content, by its name.
type Entries = BTreeMap<String, (u32, Vec<u8>)>;

/// The header of a program for a target.
fn stand_in(target: &str) -> Vec<u8> {
    let parts: &[(usize, &[u8])] = match target {
        "x86_64-unknown-linux-musl" => &[(0, b"\x7fELF\x02\x01\x01"), (18, b"\x3e")],
        "aarch64-unknown-linux-musl" | "aarch64-unknown-linux-gnu" => &[(0, b"\x7fELF\x02\x01\x01"), (18, b"\xb7")],
        "x86_64-pc-windows-msvc" => &[(0, b"MZ"), (60, b"\x40"), (64, b"PE\0\0\x64\x86")],
        "aarch64-apple-darwin" => &[(0, b"\xcf\xfa\xed\xfe\x0c\0\0\x01")],
        _ => &[(0, b"\xcf\xfa\xed\xfe\x07\0\0\x01")],
    };
    let mut bytes = vec![0; 128];
    for (offset, part) in parts {
        bytes[*offset..][..part.len()].copy_from_slice(part);
    }
    bytes
}

/// A folder with a stand-in for each target, in a file of that name.
fn stand_ins() -> TempDir {
    let folder = tempfile::Builder::new().prefix("l'été à ").tempdir().unwrap();
    for (target, _) in TARGETS {
        fs::write(folder.path().join(target), stand_in(target)).unwrap();
    }
    folder
}

fn release(folder: &Path, words: &str) -> Output {
    let mut command = Command::new(env!("CARGO_BIN_EXE_ekstazi-release"));
    command.current_dir(folder).env("PATH", "").args(words.split_whitespace()).output().unwrap()
}

/// Makes one kind of package for all targets, in `out`.
fn complete(kind: &str) -> TempDir {
    let folder = stand_ins();
    let binaries = TARGETS.map(|(target, _)| format!("--binary {target}={target}")).join(" ");
    let output = release(folder.path(), &format!("--complete --out out --only {kind} {binaries}"));
    assert!(output.status.success() && output.stderr.is_empty(), "{output:?}");
    folder
}

fn entries(path: &Path) -> Entries {
    let content = |reader: &mut dyn Read| {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).map(|_| bytes).unwrap()
    };
    let (file, mut entries) = (File::open(path).unwrap(), Entries::new());
    if path.extension().is_some_and(|it| it == "gz") {
        for mut entry in tar::Archive::new(flate2::read::GzDecoder::new(file)).entries().unwrap().map(Result::unwrap) {
            let (name, mode) = (entry.path().unwrap().display().to_string(), entry.header().mode().unwrap());
            entries.insert(name, (mode, content(&mut entry)));
        }
    } else {
        let mut zip = zip::ZipArchive::new(file).unwrap();
        for index in 0..zip.len() {
            let mut entry = zip.by_index(index).unwrap();
            let (name, mode) = (String::from_utf8_lossy(entry.name_raw()).into(), entry.unix_mode().unwrap() & 0o777);
            entries.insert(name, (mode, content(&mut entry)));
        }
    }
    entries
}

fn extension(target: &str) -> &'static str {
    if target.contains("windows") { ".exe" } else { "" }
}

#[test]
fn each_archive_is_where_binstall_looks_and_has_its_checksum_listed() {
    let manifest: toml::Table = include_str!("../../cli/Cargo.toml").parse().unwrap();
    let (binstall, folder) = (&manifest["package"]["metadata"]["binstall"], complete("archives"));
    let archives = folder.path().join("out/archives");
    let sums = fs::read_to_string(archives.join("SHA256SUMS")).unwrap();
    for (target, _) in TARGETS {
        let filled = |key: &str| {
            let template = binstall["overrides"].get(target).and_then(|it| it.get(key)).unwrap_or(&binstall[key]);
            let values =
                [("name", "ekstazi"), ("version", VERSION), ("target", target), ("binary-ext", extension(target))];
            let fill = |text: String, (name, value): (&str, &str)| text.replace(&format!("{{ {name} }}"), value);
            values.into_iter().fold(template.as_str().unwrap().to_owned(), fill)
        };
        let name = filled("pkg-url").rsplit('/').next().unwrap().to_owned();
        let found = entries(&archives.join(&name));
        for program in ["ekstazi", "cargo-ekstazi"] {
            assert_eq!(found[&filled("bin-dir").replace("{ bin }", program)], (0o755, stand_in(target)), "{name}");
        }
        let digest = Sha256::digest(fs::read(archives.join(&name)).unwrap());
        let digest: String = digest.iter().map(|byte| format!("{byte:02x}")).collect();
        assert!(sums.lines().any(|line| line == format!("{digest}  {name}")), "{sums}");
    }
}

#[test]
fn the_same_binaries_give_the_same_archives() {
    let sums = || fs::read(complete("archives").path().join("out/archives/SHA256SUMS")).unwrap();
    assert_eq!(sums(), sums());
}

#[test]
fn each_wheel_has_the_binary_as_a_script_and_records_every_file() {
    let folder = complete("wheels");
    for (target, platform) in TARGETS {
        let mut found = entries(&folder.path().join(format!("out/wheels/ekstazi-{VERSION}-py3-none-{platform}.whl")));
        let script = format!("ekstazi-{VERSION}.data/scripts/ekstazi{}", extension(target));
        assert_eq!(found[&script], (0o755, stand_in(target)));
        let record =
            String::from_utf8(found.remove(&format!("ekstazi-{VERSION}.dist-info/RECORD")).unwrap().1).unwrap();
        for (name, (_, content)) in found {
            let line =
                format!("{name},sha256={},{}", BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&content)), content.len());
            assert!(record.lines().any(|it| it == line), "{line} is not in\n{record}");
        }
    }
}

#[test]
fn bad_input_is_named_and_nothing_is_made() {
    let folder = stand_ins();
    fs::write(folder.path().join("empty"), "").unwrap();
    let mac = "--binary x86_64-apple-darwin=x86_64-apple-darwin";
    for (words, complaint) in [
        ("--binary sparc=empty".to_owned(), "the targets are x86_64-unknown-linux-musl, "),
        ("--binary empty".to_owned(), "write the target, `=` and the path"),
        ("--binary x86_64-apple-darwin=absent".to_owned(), "cannot read absent"),
        ("--binary x86_64-pc-windows-msvc=empty".to_owned(), "empty is not a program for x86_64-pc-windows-msvc"),
        ("--binary aarch64-apple-darwin=x86_64-apple-darwin".to_owned(), "is not a program for aarch64-apple-darwin"),
        (format!("{mac} {mac}"), "there are two binaries for x86_64-apple-darwin"),
        (format!("{mac} --complete"), "there is no binary for x86_64-unknown-linux-musl, "),
        (format!("{mac} --only maven-plugin"), "`mvn` is not on PATH"),
        (format!("{mac} --out ."), ". is not empty"),
    ] {
        let output = release(folder.path(), &words);
        let said = String::from_utf8_lossy(&output.stderr);
        assert!(!output.status.success() && said.contains(complaint), "{words}: {said}");
        assert!(!folder.path().join("target").exists(), "{words}");
    }
}

/// Shell scripts stand in for rustc and cargo, since a release build takes minutes.
#[cfg(unix)]
#[test]
fn without_binaries_it_builds_for_the_targets_that_have_a_library_and_a_linker() {
    use std::os::unix::fs::PermissionsExt;

    let folder = stand_ins();
    fs::write(folder.path().join("aarch64-unknown-linux-gnu"), stand_in("aarch64-unknown-linux-gnu")).unwrap();
    let rustc =
        r#"case "$*" in *host-tuple) echo x86_64-unknown-linux-gnu ;; *darwin) echo /absent ;; *) echo / ;; esac"#;
    let cargo = r#"while [ "$1" != --target ]; do shift; done
        printf '{"reason":"compiler-artifact","package_id":"ekstazi","manifest_path":"Cargo.toml","features":[],'
        printf '"target":{"name":"ekstazi","kind":["bin"],"src_path":"main.rs"},"filenames":[],"fresh":true,'
        printf '"profile":{"opt_level":"3","debug_assertions":false,"overflow_checks":false,"test":false},'
        printf '"executable":"%s/%s"}\n' "${0%/*}" "$2""#;
    let mut command = Command::new(env!("CARGO_BIN_EXE_ekstazi-release"));
    command.current_dir(&folder).env_clear().env("CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER", "cc");
    for (variable, script) in [("RUSTC", rustc), ("CARGO", cargo)] {
        // A child writes it, since a file that this process has open for writing may be inherited and cannot start.
        let path = folder.path().join(variable);
        let mut writer = Command::new("sh");
        assert!(
            writer
                .args(["-c", r#"printf '#!/bin/sh\n%s\n' "$1" > "$0""#])
                .arg(&path)
                .arg(script)
                .status()
                .unwrap()
                .success()
        );
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        command.env(variable, path);
    }
    let output = command.args(["--only", "wheels"]).output().unwrap();
    let (made, said) = (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
    let platforms: Vec<_> = made.lines().filter_map(|line| line.rsplit('-').next()).collect();
    assert_eq!(platforms, ["manylinux_2_28_aarch64.whl", "manylinux_2_28_x86_64.musllinux_1_2_x86_64.whl"], "{said}");
    assert!(said.contains("the binary for aarch64-unknown-linux-gnu needs glibc 2.28"), "{said}");
    assert!(said.contains("set CARGO_TARGET_X86_64_PC_WINDOWS_MSVC_LINKER"), "{said}");
    assert!(said.contains("run `rustup target add aarch64-apple-darwin`"), "{said}");
}
