//! Checksums of jars and folders, apart from the classes in them.

use std::fs;
use std::io::{Cursor, Write};

use ekstazi_base::{Checksum, Error};
use ekstazi_formats::artifact::{self, Artifact};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

fn jar_with(options: SimpleFileOptions, entries: &[(&str, &str)]) -> Vec<u8> {
    let mut writer = ZipWriter::new(Cursor::new(Vec::new()));
    for &(name, content) in entries {
        writer.start_file(name, options).unwrap();
        writer.write_all(content.as_bytes()).unwrap();
    }
    writer.finish().unwrap().into_inner()
}

fn jar(entries: &[(&str, &str)]) -> Vec<u8> {
    jar_with(SimpleFileOptions::default(), entries)
}

fn of_file(name: &str, bytes: &[u8]) -> Result<Artifact, Error> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), bytes).unwrap();
    artifact::checksum(&folder.path().join(name))
}

fn checksum(entries: &[(&str, &str)]) -> Checksum {
    of_file("app.jar", &jar(entries)).unwrap().checksum
}

/// Makes every entry's row in the table of contents declare this size.
fn declaring(mut jar: Vec<u8>, size: u32) -> Vec<u8> {
    let rows: Vec<_> = (0..jar.len()).filter(|&at| jar[at..].starts_with(b"PK\x01\x02")).collect();
    for row in rows {
        jar[row + 24..row + 28].copy_from_slice(&size.to_le_bytes());
    }
    jar
}

#[test]
fn order_times_and_compression_do_not_count() {
    let time = DateTime::from_date_and_time(2001, 2, 3, 4, 5, 6).unwrap();
    let options = SimpleFileOptions::default().compression_method(CompressionMethod::Stored).last_modified_time(time);
    let repacked = of_file("app.jar", &jar_with(options, &[("b", "2"), ("a", "1")])).unwrap();
    assert_eq!(repacked.checksum, checksum(&[("a", "1"), ("b", "2")]));
    assert_ne!(repacked.checksum, checksum(&[("a", "2"), ("b", "1")]));
    assert_ne!(repacked.checksum, checksum(&[("a", "1"), ("c", "2")]));
}

#[test]
fn a_manifest_counts_without_its_stamps() {
    let manifest = |text| checksum(&[("META-INF/MANIFEST.MF", text)]);
    let plain = manifest("Manifest-Version: 1.0\nMain-Class: app.Main\n");
    assert_eq!(manifest("Manifest-Version: 1.0\r\nBuild-Time: 12\r\n :30\r\nMain-Class: app.\r\n Main\r\n\r\n"), plain);
    assert_ne!(manifest("Manifest-Version: 1.0\nMain-Class: app.Other\n"), plain);
    assert_ne!(manifest("Manifest-Version: 1.0\nMain-Class: app.Main"), plain);
    assert_eq!(manifest("Manifest-Version: 1.0\nCreated-By: 17\n\n"), checksum(&[]));
}

#[test]
fn only_the_properties_that_maven_writes_lose_their_comments() {
    let pom = |text| checksum(&[("META-INF/maven/org.example/app/pom.properties", text)]);
    assert_eq!(pom("#Monday\nversion=1\ngroupId=a\n"), pom("#Tuesday\r\ngroupId=a\r\nversion=1\r\n"));
    assert_ne!(pom("version=1\n"), pom("version=2\n"));
    assert_ne!(checksum(&[("pom.properties", "#Monday")]), checksum(&[("pom.properties", "#Tuesday")]));
}

#[test]
fn any_other_file_is_hashed_as_bytes() {
    assert_eq!(of_file("notes.txt", b"text").unwrap().checksum, Checksum::of("text"));
}

#[test]
fn a_damaged_jar_is_named_with_the_cure() {
    let good = jar(&[("a", "some text")]);
    for length in 0..good.len() {
        let message = of_file("app.jar", &good[..length]).unwrap_err().to_string();
        assert!(message.contains("app.jar") && message.contains("build or download it again"), "{message}");
    }
}

#[test]
fn a_jar_past_the_limits_is_refused_before_it_is_inflated() {
    let refusal = |jar: Vec<u8>| of_file("app.jar", &jar).unwrap_err().to_string();
    assert!(refusal(declaring(jar(&[("a", "")]), 2 << 30)).contains("more than 1 GiB"));
    assert!(
        refusal(declaring(jar(&["a", "b", "c", "d", "e"].map(|it| (it, ""))), 1 << 30)).contains("more than 4 GiB")
    );
    assert!(refusal(declaring(jar(&[("a", &"0".repeat(1 << 20))]), 10)).contains("not a valid jar"));
}

#[cfg(unix)]
#[test]
fn links_are_followed_and_those_that_lead_nowhere_new_are_left_out() {
    use std::os::unix::fs::symlink;
    let folder = tempfile::tempdir().unwrap();
    let root = folder.path().join("classes");
    fs::create_dir(&root).unwrap();
    fs::write(folder.path().join("target"), "1").unwrap();
    for (target, name) in [("../target", "a"), ("nothing", "dangling"), (".", "loop")] {
        symlink(target, root.join(name)).unwrap();
    }
    assert_eq!(artifact::checksum(&root).unwrap().checksum, checksum(&[("a", "1")]));
}
