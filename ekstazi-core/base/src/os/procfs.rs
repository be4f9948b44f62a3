//! What `/proc` says of a process.

use std::ffi::OsString;
use std::fs;

use super::string_of;
use crate::text;

pub fn all() -> Vec<u32> {
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
}

pub fn words(id: u32) -> Vec<OsString> {
    let line = read(id, "cmdline");
    let words = line.split_inclusive(|byte| *byte == 0).map(|word| word.strip_suffix(b"\0").unwrap_or(word));
    words.filter_map(|word| string_of(word.to_vec())).collect()
}

pub fn parent(id: u32) -> Option<u32> {
    process_in_field(id, "PPid:")
}

pub fn variable(id: u32, name: &str) -> Option<OsString> {
    let environment = read(id, "environ");
    let mut pairs = environment.split(|byte| *byte == 0);
    string_of(pairs.find_map(|pair| pair.strip_prefix(name.as_bytes())?.strip_prefix(b"="))?.to_vec())
}

pub fn start(id: u32) -> Option<u64> {
    // It is the twentieth field after the name, which may hold any character.
    text::decode(&read(id, "stat")).rsplit(')').next()?.split_whitespace().nth(19)?.parse().ok()
}

pub fn is_traced(id: u32) -> bool {
    process_in_field(id, "TracerPid:").is_some()
}

fn process_in_field(id: u32, field: &str) -> Option<u32> {
    let status = read(id, "status");
    text::decode(&status).lines().find_map(|line| line.strip_prefix(field)?.trim().parse().ok()).filter(|id| *id != 0)
}

fn read(id: u32, file: &str) -> Vec<u8> {
    fs::read(format!("/proc/{id}/{file}")).unwrap_or_default()
}
