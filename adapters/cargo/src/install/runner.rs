//! The lines that `ekstazi init` adds to cargo's configuration.

use std::fs;
use std::path::Path;

use ekstazi_adapter::FilePatch;
use ekstazi_base::text;
use toml::de::DeTable;

use crate::Error;
use crate::arch::COVERED_CFG;
use crate::launch::command::init_runner::FOR_DOCTESTS;

// A runner is the only setting that applies to one platform and needs no file, so it cannot break the build on a
// machine without ekstazi. It is set under a `cfg`, so that a colleague's runner under the target's name wins over it.
//
// - Only the name of a test program ends in a hash.
// - Unlike `sh`, bash keeps a variable with a dash in its name. With these options it reads no start-up file.
// - rustdoc tells merged doctests their own path only if there is no runner. Without it they all run in one process.
const RUNNER: &str = r#"# Added by `ekstazi init`: where ekstazi is installed, it skips the test programs that no change affects.
runner = ["bash", "--norc", "-pc", 'if [[ $0 =~ -[0-9a-f]{16}$ ]] && hash ekstazi 2>/dev/null; then exec ekstazi hook cargo "$0" "$@"; fi; if [[ $0 == */rust_out ]]; then export RUSTDOC_DOCTEST_BIN_PATH="$0"; fi; exec "$0" "$@"']
"#;

/// The patch that adds the runner. Fails if adding or removing the runner would damage the file.
pub fn file_patch(root: &Path) -> Result<FilePatch, Error> {
    // Cargo prefers the older name.
    let older = Some(root.join(".cargo/config")).filter(|path| path.is_file());
    let path = older.unwrap_or_else(|| root.join(".cargo/config.toml"));
    let bytes = if path.exists() { fs::read(&path).map_err(Error::file("read", &path))? } else { Vec::new() };
    let lines = format!("[target.'{COVERED_CFG}']\n{RUNNER}");
    let patch = FilePatch::lines(path.clone(), &lines).formerly(lines.replace(FOR_DOCTESTS, ""));
    let result = text::decode(&patch.added_to(Some(&bytes))?).into_owned();
    let detail = match DeTable::parse(&result).map(|document| keys_beside_runner(document.get_ref())) {
        Ok(0) => return Ok(patch),
        // `init --remove` would delete the table's header, and the other keys would fall into the table above.
        Ok(_) => "the table that ekstazi added has other keys too; give them a table of their own".to_owned(),
        // The parser's whole message would quote a line, which may hold a token.
        Err(error) => format!("it is not TOML, or cannot take another [target] table: {}", error.message()),
    };
    Err(ekstazi_base::Error::Setting { place: path.display().to_string(), detail }.into())
}

fn keys_beside_runner(document: &DeTable) -> usize {
    let table = document.get("target").and_then(|targets| targets.get_ref().get(COVERED_CFG)?.get_ref().as_table());
    table.map_or(0, |table| table.len().saturating_sub(1))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::command::init_runner::CALL;

    fn with(text: &str) -> Result<FilePatch, Error> {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join(".cargo")).unwrap();
        fs::write(root.path().join(".cargo/config.toml"), text).unwrap();
        file_patch(root.path())
    }

    fn added(text: &str) -> String {
        String::from_utf8(with(text).unwrap().added_to(Some(text.as_bytes())).unwrap()).unwrap()
    }

    fn removed(text: &str) -> String {
        String::from_utf8(with(text).unwrap().taken_from(text.as_bytes()).unwrap().unwrap()).unwrap()
    }

    #[test]
    fn the_runner_is_added_once_and_leaves_no_trace() {
        let own = "\u{feff}# mine\r\n[target.x86_64-unknown-linux-gnu]\r\nrunner = 'nice'\r\n\r\n[alias]\r\nt = 'test'";
        for old in ["", "[alias]\nt = 'test'\n", "target.wasm32-wasip1.runner = 'wasmtime'", own] {
            let new = added(old);
            assert_eq!(new.matches(CALL).count(), 1, "{new}");
            assert_eq!((added(&new), removed(&new)), (new, old.to_owned()));
        }
    }

    #[test]
    fn a_file_that_the_change_would_damage_is_refused() {
        let message = |text: &str| with(text).unwrap_err().to_string();
        assert!(message(&(added("[alias]\n") + "linker = 'cc'\n")).contains("a table of their own"));
        assert!(message("target = {}\n").contains("another [target] table"));
        assert!(message("token = 'hunter2").contains("not TOML") && !message("token = 'hunter2").contains("hunter2"));
    }
}
