//! The runner that `ekstazi init` puts into `.cargo/config.toml`.

use std::fs;
use std::path::Path;

use cargo_config2::PathAndArgs;
use ekstazi_adapter::FilePatch;
use toml::de::DeTable;

use crate::toolchain::COVERED_HOST;
use crate::{CommandLine, Error, Toolchain, unread};

/// How every release's runner calls the binary.
pub const CALL: &str = "exec ekstazi hook cargo ";

/// A runner for the target's own name wins over one for a `cfg`, so a colleague's stays in force. Miri sets its own.
const TARGET: &str = r#"cfg(all(target_arch = "x86_64", target_os = "linux", target_env = "gnu", not(miri)))"#;

// A runner is the one setting that holds for one platform only and needs no file, so that no other machine can miss a
// program. Only the name of a test program ends in a hash. Unlike `sh`, bash keeps a variable with a dash in its name,
// and with these options it reads no file. rustdoc gives its merged doctests their own path only where there is no
// runner, and without it they all run in one process.
const RUNNER: &str = r#"# Added by `ekstazi init`: where ekstazi is installed, it skips the test programs that no change affects.
runner = ["bash", "--norc", "-pc", 'if [[ $0 =~ -[0-9a-f]{16}$ ]] && hash ekstazi 2>/dev/null; then exec ekstazi hook cargo "$0" "$@"; fi; if [[ $0 == */rust_out ]]; then export RUSTDOC_DOCTEST_BIN_PATH="$0"; fi; exec "$0" "$@"']
"#;

/// The part of the runner that release 0.1.0 did not write.
const FOR_DOCTESTS: &str = r#"if [[ $0 == */rust_out ]]; then export RUSTDOC_DOCTEST_BIN_PATH="$0"; fi; "#;

/// Whether a runner is the one that `init` sets.
pub fn is_ours(runner: &PathAndArgs) -> bool {
    runner.args.iter().any(|word| word.to_string_lossy().contains(CALL))
}

/// What the user must know if the project has our runner in a form that changes how doctests run.
pub fn outdated_runner(toolchain: &Toolchain) -> Option<&'static str> {
    let runner = toolchain.config.runner(COVERED_HOST).ok()?.filter(is_ours)?;
    let is_current = runner.args.iter().any(|word| word.to_string_lossy().contains(FOR_DOCTESTS));
    (!is_current).then_some(
        "the runner in .cargo/config.toml makes doctests of edition 2024 share one process; \
         run `ekstazi init` again, and commit the change",
    )
}

pub fn addition(root: &Path) -> Result<FilePatch, Error> {
    // Cargo prefers the older name.
    let older = Some(root.join(".cargo/config")).filter(|path| path.is_file());
    let path = older.unwrap_or_else(|| root.join(".cargo/config.toml"));
    let text = if path.exists() { fs::read_to_string(&path).map_err(Error::file("read", &path))? } else { "".into() };
    let lines = format!("[target.'{TARGET}']\n{RUNNER}");
    let addition = FilePatch::lines(path.clone(), &lines).formerly(lines.replace(FOR_DOCTESTS, ""));
    let result = String::from_utf8_lossy(&addition.added_to(Some(text.as_bytes()))?).into_owned();
    let detail = match DeTable::parse(&result).map(|document| keys_beside_runner(document.get_ref())) {
        Ok(0) => return Ok(addition),
        // Without our header they would belong to the table before.
        Ok(_) => "the table that ekstazi added has other keys too; give them a table of their own".to_owned(),
        // The parser's whole message would quote a line, which may hold a token.
        Err(error) => format!("it is not TOML, or cannot take another [target] table: {}", error.message()),
    };
    Err(ekstazi_base::Error::Setting { place: path.display().to_string(), detail }.into())
}

fn keys_beside_runner(document: &DeTable) -> usize {
    let table = document.get("target").and_then(|targets| targets.get_ref().get(TARGET)?.get_ref().as_table());
    table.map_or(0, |table| table.len().saturating_sub(1))
}

/// Builds the hooks, and makes sure that our runner takes the place of no other. It gives what the user must know.
pub fn prepare(root: &Path) -> Result<Vec<String>, Error> {
    let line = CommandLine::usual(root);
    let toolchain = Toolchain::of(&line)?;
    unread::check(&line, &toolchain)?;
    if let Some(runner) = toolchain.config.runner(COVERED_HOST)?.filter(|runner| !is_ours(runner)) {
        let runner = runner.path.display();
        return Err(Error::Unsupported(format!("cargo takes one runner, and has `{runner}`; use `ekstazi run`")));
    }
    Ok(toolchain
        .hooks(false)
        .err()
        .map(|error| format!("{error}\non this machine every test runs"))
        .into_iter()
        .collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn with(text: &str) -> Result<FilePatch, Error> {
        let root = tempfile::tempdir().unwrap();
        fs::create_dir(root.path().join(".cargo")).unwrap();
        fs::write(root.path().join(".cargo/config.toml"), text).unwrap();
        addition(root.path())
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
