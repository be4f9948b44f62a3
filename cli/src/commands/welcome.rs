//! `ekstazi` with no command.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_adapter::{Adapter, FilePatch};

use crate::arguments::errors;
use crate::os::exit::{Exit, Failure};
use crate::output::console::print_lines;
use crate::output::phrases::counted;
use crate::project::root;
use crate::session::context::Context;

/// A command to type, and what it does.
type Step = (String, String);

/// Says which builds are here, and what to type next. It starts no build and changes no file.
pub fn execute(context: &Context) -> Result<Exit, Failure> {
    let mut builds = root::builds_around_or_below(&context.folder);
    if builds.is_empty() {
        return Ok(errors::show_usage());
    }
    // The nearest build comes first.
    builds.sort_by_key(|(_, root)| context.folder.strip_prefix(root).map_or(0, |below| below.components().count()));
    let mut lines = Vec::new();
    for (adapter, root) in &builds {
        let Some(command) = usual_command(*adapter, root) else { continue };
        let (tests, is_set_up) = (known_tests(root, context)?, is_set_up(*adapter, root));
        lines.push(format!("Found a {} project in {}.", adapter.name(), root.display()));
        lines.push(match tests {
            0 => "Nothing is recorded yet, so the first run runs every test.".to_owned(),
            count => format!("Its store knows {} from the last run.", counted(count, "test")),
        });
        if is_set_up {
            lines.push(format!("`ekstazi init` has set it up, so plain `{command}` selects too."));
        }
        let ekstazi = if *root == context.folder { "ekstazi".to_owned() } else { moved_to(root, &context.folder) };
        let step = |words: &str, effect: &str| (format!("{ekstazi} {words}"), effect.to_owned());
        let steps = [
            Some(step(&format!("run -- {command}"), "run the tests that a change can affect")),
            (tests > 0).then(|| step(&format!("select -- {command}"), "show which would run, and why")),
            (tests > 0).then(|| step("status", "show the last run")),
            (!is_set_up).then(|| step("init", &format!("make plain `{command}` select too"))),
            Some(step("doctor", "check the tools and the settings")),
        ];
        lines.push(String::new());
        lines.extend(aligned(&Vec::from_iter(steps.into_iter().flatten())));
        lines.push(String::new());
    }
    lines.push("`ekstazi --help` lists all commands.".to_owned());
    print_lines(&lines)?;
    Ok(Exit::SUCCESS)
}

/// The command as the user would type it in the build's root.
fn usual_command(adapter: &dyn Adapter, root: &Path) -> Option<String> {
    let words = adapter.usual_command(root).unwrap_or_default();
    let inside = |word: &Path| word.strip_prefix(root).map_or_else(|_| word.into(), |name| Path::new(".").join(name));
    let words: Vec<PathBuf> = words.iter().map(|word| inside(word.as_ref())).collect();
    (!words.is_empty()).then(|| words.iter().map(|word| quoted(word)).collect::<Vec<_>>().join(" "))
}

fn known_tests(root: &Path, context: &Context) -> Result<usize, Failure> {
    // A store that cannot be read skips nothing, and `status` says why.
    let reports = context.project_of(root)?.store.reports().unwrap_or_default();
    Ok(reports.iter().map(|report| report.tests().count()).sum())
}

fn is_set_up(adapter: &dyn Adapter, root: &Path) -> bool {
    let is_applied = |patch: &FilePatch| {
        fs::read(&patch.path).is_ok_and(|now| patch.taken_from(&now).is_ok_and(|without| without != Some(now)))
    };
    adapter.file_patches(root).is_ok_and(|patches| !patches.is_empty() && patches.iter().all(is_applied))
}

/// The start of a command that works in `root` when it is typed in `folder`.
fn moved_to(root: &Path, folder: &Path) -> String {
    let upward = folder.strip_prefix(root).map(|below| below.components().map(|_| "..").collect::<PathBuf>());
    format!("ekstazi -C {}", quoted(root.strip_prefix(folder).or(upward.as_deref()).unwrap_or(root)))
}

/// Double quotes keep a word together in the shells of all platforms.
fn quoted(word: &Path) -> String {
    let text = word.to_string_lossy();
    let is_plain = text.chars().all(|character| character.is_alphanumeric() || "./\\_-:".contains(character));
    if is_plain { text.into() } else { format!("\"{text}\"") }
}

fn aligned(steps: &[Step]) -> Vec<String> {
    let width = steps.iter().map(|(command, _)| command.chars().count()).max().unwrap_or(0);
    steps.iter().map(|(command, effect)| format!("  {command:width$}  # {effect}")).collect()
}
