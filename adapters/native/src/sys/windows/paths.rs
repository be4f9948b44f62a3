//! Turns the kernel's names and handles into paths, and notes what was there before a call.

use super::api::{self, ObjectAttributes, UnicodeString, Word};
use crate::Recorder;
use crate::format::action::{LIST, MEASURE, PROBE, READ, REMOVE, REPLACE, WRITE};
use crate::format::{FILE, found};

const PIPES: &str = r"\\.\pipe\";

/// The path that a call names, unless it is a device.
///
/// # Safety
/// `attributes` is null or valid.
pub unsafe fn of_attributes(attributes: *const ObjectAttributes) -> Option<String> {
    // SAFETY: the caller gives valid attributes.
    let attributes = unsafe { attributes.as_ref() }?;
    // SAFETY: as above.
    below(attributes.folder, &unsafe { UnicodeString::text(attributes.name) })
}

/// The path for a name that is relative to an open folder, or to the kernel's root for zero.
pub fn below(folder: Word, name: &str) -> Option<String> {
    match folder {
        0 => of_kernel_name(name),
        _ if name.is_empty() => of_handle(folder),
        _ => Some(format!(r"{}\{name}", of_handle(folder)?.trim_end_matches('\\'))),
    }
}

/// The path of an open file or folder. One that cannot be found comes back as a relative path, which makes its test
/// unrecordable.
pub fn of_handle(file: Word) -> Option<String> {
    // This keeps a short name such as `RUNNER~1`, so that it equals the path of the call that opened the file.
    const AS_OPENED: u32 = 8;
    final_path(file, AS_OPENED)
}

/// The same, with every link followed.
pub fn of_target(file: Word) -> Option<String> {
    final_path(file, 0)
}

fn final_path(file: Word, flags: u32) -> Option<String> {
    const DISK: u32 = 1;
    // SAFETY: the call is told the buffer's room, and checks the handle.
    let name = || api::filled(|start, room| unsafe { api::GetFinalPathNameByHandleW(file, start, room, flags) });
    let path = || of_kernel_name(&name()?.replacen(r"\\?\", r"\??\", 1));
    (api::GetFileType(file) == DISK).then(|| path().unwrap_or_else(|| "?".into()))
}

fn of_kernel_name(name: &str) -> Option<String> {
    let after =
        |start: &str| name.get(..start.len()).filter(|it| it.eq_ignore_ascii_case(start)).map(|_| &name[start.len()..]);
    if let Some(pipe) = after(r"\??\pipe\").or(after(r"\Device\NamedPipe\")) {
        // A pipe without a name leads to a child or to another thread.
        let has_name =
            !pipe.is_empty() && !pipe.starts_with("Win32Pipes.") && !pipe.starts_with("__rust_anonymous_pipe");
        return has_name.then(|| format!("{PIPES}{pipe}"));
    }
    if let Some(share) = after(r"\??\UNC\") {
        return Some(format!(r"\\{share}"));
    }
    match after(r"\??\") {
        Some(path) if path.get(1..3) == Some(r":\") => Some(path.into()),
        Some(path) => path.contains('\\').then(|| format!(r"\\?\{path}")),
        None => after(r"\Device\HarddiskVolume").or(after(r"\Device\Mup")).map(|_| name.to_string()),
    }
}

/// Reports what is about to be done with a path. `actions` gets what is there now.
pub fn report<R: Recorder>(path: &str, actions: impl FnOnce(u64) -> &'static [u64]) {
    let path = Some(path.trim_end_matches('\\')).filter(|it| !it.ends_with(':')).unwrap_or(path);
    let found = found_at(path);
    let actions = actions(found);
    // Creating a file fails if its folder is missing.
    if let (found::ABSENT, [.., WRITE | REPLACE], Some(parent)) = (found, actions, std::path::Path::new(path).parent())
    {
        let parent = parent.to_string_lossy();
        R::report(FILE, [PROBE, found_at(&parent)], parent.as_bytes());
    }
    for action in actions {
        R::report(FILE, [*action, found], path.as_bytes());
    }
}

/// What `NtCreateFile` does to its path with these arguments, if this is what it finds there.
pub fn actions_of_open(access: u32, disposition: u32, options: u32, found: u64) -> &'static [u64] {
    // The generic rights and `MAXIMUM_ALLOWED`, and then those for a file's data.
    const READS: u32 = 0xB200_0000 | 0x21;
    const WRITES: u32 = 0x5000_0000 | 0x06;
    const DELETES: u32 = 0x1_0000;
    const SUPERSEDE: u32 = 0;
    const CREATE: u32 = 2;
    const OPEN_IF: u32 = 3;
    const OVERWRITE: u32 = 4;
    const OVERWRITE_IF: u32 = 5;
    const DIRECTORY_FILE: u32 = 1;
    let (reads, writes) = (access & READS != 0, access & WRITES != 0);
    match disposition {
        SUPERSEDE | OVERWRITE_IF => &[REPLACE],
        OVERWRITE => &[PROBE, REPLACE],
        CREATE => &[PROBE, WRITE],
        // A folder is listed by a later call.
        _ if found == found::FOLDER => &[PROBE],
        OPEN_IF if options & DIRECTORY_FILE != 0 => &[PROBE, WRITE],
        _ if options & DIRECTORY_FILE != 0 => &[PROBE],
        OPEN_IF if reads && (writes || found == found::ABSENT) => &[READ, WRITE],
        OPEN_IF if writes => &[WRITE],
        _ if reads && writes => &[READ, WRITE],
        _ if writes => &[PROBE, WRITE],
        _ if reads => &[READ],
        _ if access & DELETES != 0 => &[PROBE],
        _ => &[MEASURE],
    }
}

/// Reports a search of an open folder. A pattern without a wildcard asks for one file's attributes.
pub fn report_search<R: Recorder>(folder: Word, pattern: &str) {
    let is_one_name = !pattern.is_empty() && !pattern.contains(['*', '?', '<', '>', '"']);
    if let Some(path) = below(folder, if is_one_name { pattern } else { "" }) {
        report::<R>(&path, |_| if is_one_name { &[MEASURE] } else { &[LIST] });
    }
}

/// Reports that an open file is removed.
pub fn report_removal<R: Recorder>(file: Word) {
    if let Some(path) = of_handle(file) {
        report::<R>(&path, |_| &[REMOVE]);
    }
}

fn found_at(path: &str) -> u64 {
    const DIRECTORY: u32 = 0x10;
    // To look at a pipe would connect to it.
    if path.starts_with(PIPES) {
        return found::FILE;
    }
    let long = match path.strip_prefix(r"\\") {
        Some(rest) if rest.starts_with('?') => path.into(),
        Some(share) => format!(r"\\?\UNC\{share}"),
        None => format!(r"\\?\{path}"),
    };
    // SAFETY: the path ends with a zero.
    match unsafe { api::GetFileAttributesW(api::wide(&long).as_ptr()) } {
        u32::MAX => found::ABSENT,
        attributes if attributes & DIRECTORY != 0 => found::FOLDER,
        _ => found::FILE,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_kernels_names_become_paths_and_devices_are_left_out() {
        let path = |name| of_kernel_name(name).unwrap_or_else(|| "a device".into());
        assert_eq!(path(r"\??\c:\é b"), r"c:\é b");
        assert_eq!(path(r"\??\unc\host\share\a"), r"\\host\share\a");
        assert_eq!(path(r"\??\pipe\docker_engine"), r"\\.\pipe\docker_engine");
        assert_eq!(path(r"\Device\HarddiskVolume3\a"), r"\Device\HarddiskVolume3\a");
        assert_eq!([r"\??\NUL", r"\??\C:", r"\Device\Afd\Endpoint", r"\Device\NamedPipe\"].map(path), ["a device"; 4]);
    }

    #[test]
    fn an_open_that_can_see_old_content_is_a_read() {
        let (read, write, open, open_if) = (0x8000_0000, 0x4000_0000, 1, 3);
        assert_eq!(actions_of_open(read, open, 0, found::FILE), [READ]);
        assert_eq!(actions_of_open(read | write, open_if, 0, found::FILE), [READ, WRITE]);
        assert_eq!(actions_of_open(write, open_if, 0, found::FILE), [WRITE]);
        assert_eq!(actions_of_open(0, open, 0, found::FILE), [MEASURE]);
        assert_eq!(actions_of_open(read, open, 0, found::FOLDER), [PROBE]);
    }
}
