//! The lines that `ekstazi init` adds to cargo's configuration.

use std::fs;
use std::path::Path;

use ekstazi_adapter::FilePatch;
use ekstazi_base::text;
use toml::de::DeTable;

use crate::Error;
use crate::launch::command::init_runner::{FOR_DOCTESTS, WINDOWS_SCRIPT};
use crate::os::conditions::{FIRST_LINUX, LINUX, WINDOWS};

// A runner is the only setting that applies to one platform and needs no file, so it cannot break the build on a
// machine without ekstazi. It is set under a `cfg`, so that a colleague's runner under the target's name wins over it.
//
// - Only the name of a test program ends in a hash.
// - Unlike `sh`, bash keeps a variable with a dash in its name. With these options it reads no start-up file.
// - rustdoc tells merged doctests their own path only if there is no runner. Without it they all run in one process.
const RUNNER: &str = r#"# Added by `ekstazi init`: where ekstazi is installed, it skips the test programs that no change affects.
runner = ["bash", "--norc", "-pc", 'if [[ $0 =~ -[0-9a-f]{16}$ ]] && hash ekstazi 2>/dev/null; then exec ekstazi hook cargo "$0" "$@"; fi; if [[ $0 == */rust_out ]]; then export RUSTDOC_DOCTEST_BIN_PATH="$0"; fi; exec "$0" "$@"']
"#;

// Windows has no shell to which cargo could pass arguments as they are, but it does quote them for a batch file. This one
// has no label, so it works with either kind of line end. The failed `goto` leaves the batch file before the program
// starts, so that Ctrl-C asks no question. npm's batch files end in the same way.
const SCRIPT: &str = r#"@rem This file is ekstazi's. Where ekstazi is on PATH, it skips the test programs that no change affects.
@setlocal DisableDelayedExpansion & set "name=%~n1" & set "selector=" & set "doctest="
@for %%f in (ekstazi.exe) do @if not "%%~$PATH:f"=="" if "%name:~-17,1%"=="-" set "selector="%%~$PATH:f" hook cargo"
@if "%name%"=="rust_out" set "doctest=%~1"
@endlocal & set "RUSTDOC_DOCTEST_BIN_PATH=%doctest%" & goto #_undefined_# 2>nul || ver >nul & %selector% %*
"#;

/// The patches that add the runner. Fails if adding or removing the runner would damage the file.
///
/// Windows gets a runner only once `is_on_windows`, since that takes a second file.
pub fn file_patches(root: &Path, is_on_windows: bool) -> Result<Vec<FilePatch>, Error> {
    // Cargo prefers the older name.
    let older = Some(root.join(".cargo/config")).filter(|path| path.is_file());
    let path = older.unwrap_or_else(|| root.join(".cargo/config.toml"));
    let bytes = if path.exists() { fs::read(&path).map_err(Error::file("read", &path))? } else { Vec::new() };
    let has_windows = is_on_windows || text::decode(&bytes).contains(WINDOWS_SCRIPT);
    let [linux, first] = [LINUX, FIRST_LINUX].map(|platform| format!("[target.'{platform}']\n{RUNNER}"));
    let windows = format!("[target.'{WINDOWS}']\nrunner = [\"{WINDOWS_SCRIPT}\"]\n");
    let patch = match has_windows {
        true => FilePatch::lines(path.clone(), linux.clone() + &windows).formerly(linux),
        false => FilePatch::lines(path.clone(), linux),
    };
    let patch = patch.formerly(first.replace(FOR_DOCTESTS, "")).formerly(first);
    let script = has_windows.then(|| FilePatch::file(root.join(WINDOWS_SCRIPT), SCRIPT));
    let result = text::decode(&patch.added_to(Some(&bytes))?).into_owned();
    let detail = match DeTable::parse(&result).map(|document| has_keys_beside_runner(document.get_ref())) {
        Ok(false) => return Ok(script.into_iter().chain([patch]).collect()),
        // `init --remove` would delete the table's header, and the other keys would fall into the table above.
        Ok(true) => "the table that ekstazi added has other keys too; give them a table of their own".to_owned(),
        // The parser's whole message would quote a line, which may hold a token.
        Err(error) => format!("it is not TOML, or cannot take another [target] table: {}", error.message()),
    };
    Err(ekstazi_base::Error::Setting { place: path.display().to_string(), detail }.into())
}

fn has_keys_beside_runner(document: &DeTable) -> bool {
    let table_of = |platform| document.get("target")?.get_ref().get(platform)?.get_ref().as_table();
    [LINUX, WINDOWS].into_iter().filter_map(table_of).any(|table| table.len() > 1)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::launch::command::init_runner::CALL;

    fn with(text: &str) -> Result<FilePatch, Error> {
        on(false, text)
    }

    fn on(windows: bool, text: &str) -> Result<FilePatch, Error> {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join(".cargo")).unwrap();
        fs::write(root.path().join(".cargo/config.toml"), text).unwrap();
        Ok(file_patches(root.path(), windows)?.pop().unwrap())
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
    fn windows_gets_a_runner_from_an_init_there_and_keeps_it() {
        let first = format!("[alias]\n[target.'{FIRST_LINUX}']\n{}", RUNNER.replace(FOR_DOCTESTS, ""));
        assert_eq!(added(&first), added("[alias]\n"));
        for old in [first.clone(), added(&first)] {
            let new = String::from_utf8(on(true, &old).unwrap().added_to(Some(old.as_bytes())).unwrap()).unwrap();
            assert_eq!([&old, &new].map(|it| it.matches(WINDOWS_SCRIPT).count()), [0, 1]);
            assert_eq!((added(&new), removed(&new)), (new, "[alias]\n".to_owned()));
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
