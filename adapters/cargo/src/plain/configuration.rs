//! The runner that `ekstazi init` puts into `.cargo/config.toml`.

use std::fs;
use std::path::Path;

use cargo_config2::PathAndArgs;
use ekstazi_core::Addition;
use toml::de::DeTable;

use crate::toolchain::COVERED_HOST;
use crate::{CommandLine, Error, Toolchain};

/// How every release's runner calls the binary.
const CALL: &str = "exec ekstazi hook cargo ";

// A runner is the one setting that holds for one platform only and needs no file, so that no other machine can miss a
// program. Only the name of a test program ends in a hash. Unlike `sh`, bash keeps a variable with a dash in its name.
const RUNNER: &str = r#"# Added by `ekstazi init`: where ekstazi is installed, it skips the test programs that no change affects.
runner = ["bash", "-pc", 'if [[ $0 =~ -[0-9a-f]{16}$ ]] && hash ekstazi 2>/dev/null; then exec ekstazi hook cargo "$0" "$@"; fi; exec "$0" "$@"']
"#;

/// Whether a runner is the one that `init` sets.
pub fn is_ours(runner: &PathAndArgs) -> bool {
    runner.args.iter().any(|word| word.to_string_lossy().contains(CALL))
}

pub fn addition(root: &Path) -> Result<Addition, Error> {
    // Cargo prefers the older name.
    let older = Some(root.join(".cargo/config")).filter(|path| path.is_file());
    let path = older.unwrap_or_else(|| root.join(".cargo/config.toml"));
    let text = if path.exists() { fs::read_to_string(&path).map_err(Error::file("read", &path))? } else { "".into() };
    let refuse = |detail: String| ekstazi_core::Error::Setting { place: path.display().to_string(), detail };
    // The parser's own message would quote a line, which may hold a token.
    let document = DeTable::parse(&text).map_err(|error| refuse(format!("it is not TOML: {}", error.message())))?;
    let targets = document.get_ref().get("target").and_then(|targets| targets.get_ref().as_table());
    let header = format!("[target.{COVERED_HOST}] # for ekstazi");
    let own_table = Addition::lines(path.clone(), format!("{header}\n{RUNNER}"));
    let addition = match targets.and_then(|targets| targets.get_key_value(COVERED_HOST)) {
        None => own_table,
        Some((_, table)) if text.contains(&header) && table.get_ref().as_table().is_some_and(|it| it.len() == 1) => {
            own_table
        }
        Some((name, _)) => {
            let next_line = text[name.span().end..].find('\n').map_or(text.len(), |end| name.span().end + end + 1);
            Addition::lines(path.clone(), RUNNER).at(next_line)
        }
    };
    let result = addition.added_to(Some(text.as_bytes()))?;
    let is_set = DeTable::parse(&String::from_utf8_lossy(&result)).is_ok_and(|document| {
        let table = document.get_ref().get("target").and_then(|targets| targets.get_ref().get(COVERED_HOST));
        table.is_some_and(|table| table.get_ref().get("runner").is_some())
    });
    match is_set {
        true => Ok(addition),
        false => Err(refuse(format!(
            "it must leave `runner` to ekstazi, under the header [target.{COVERED_HOST}]; or use `ekstazi run`"
        ))
        .into()),
    }
}

/// Builds the hooks, and makes sure that our runner takes the place of no other. It gives what the user must know.
pub fn prepare(root: &Path) -> Result<Vec<String>, Error> {
    let toolchain = Toolchain::of(&CommandLine::usual(root))?;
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

    const TABLE: &str = "[target.x86_64-unknown-linux-gnu]";

    fn with(text: &str) -> Result<Addition, Error> {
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
    fn the_runner_joins_a_table_that_is_there_and_leaves_no_trace() {
        let own = format!("\u{feff}# mine\r\n{TABLE} # fast\r\nlinker = 'cc'\r\n\r\n[alias]\r\nt = 'test'");
        for old in ["", "[alias]\nt = 'test'", TABLE, &format!("{TABLE}\n"), &own] {
            let new = added(old);
            assert_eq!((new.matches(TABLE).count(), new.matches(CALL).count()), (1, 1), "{new}");
            assert_eq!((added(&new), removed(&new)), (new, old.to_owned()));
        }
    }

    #[test]
    fn a_key_that_the_user_added_to_our_table_stays_in_it() {
        let new = added("[alias]\n") + "linker = 'cc'\n";
        assert_eq!(removed(&new), format!("[alias]\n{TABLE} # for ekstazi\nlinker = 'cc'\n"));
    }

    #[test]
    fn a_file_that_cannot_take_the_runner_is_refused() {
        for text in [&format!("{TABLE}\nrunner = 'sudo'\n"), "target.x86_64-unknown-linux-gnu.linker = 'cc'\n"] {
            assert!(with(text).unwrap_err().to_string().contains("`ekstazi run`"), "{text}");
        }
        let message = with("token = 'hunter2").unwrap_err().to_string();
        assert!(message.contains("not TOML") && !message.contains("hunter2"), "{message}");
    }
}
