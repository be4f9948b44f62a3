//! A crate's doctests are one unit, since compiling them is most of their time and the older editions do not name them.
//!
//! They depend on every file that rustdoc, the compiler, the linker and the doctests themselves read.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use ekstazi_adapter::ShimCall;
use ekstazi_core::run::{Run, Suite};

use super::listing::Options;
use super::today::Code;
use super::whole::Unit;
use super::{NOT_FOR_TESTS, RECORDER, named, scope, setting, unobserved, with_run};
use crate::arrangement::Arrangement;
use crate::compilation::Compilation;
use crate::stand_ins::{Arguments, status_of};
use crate::usage::{check_doctests_reported, tools_keys};
use crate::{Error, layout, shared_libraries};

/// Stands in for rustdoc.
pub fn run(call: &ShimCall<'_>) -> Result<ExitStatus, Error> {
    let Ok(arrangement) = Arrangement::current() else {
        return status_of(Command::new("rustdoc").args(call.arguments));
    };
    let mut arguments = Arguments::expand(call.arguments, str::to_owned);
    let target = arguments.values("--target").pop();
    // Cargo hands on our runner, where the doctests need the user's own or none.
    for (tool, word) in [("--test-runtool", "--test-runtool-arg"), ("--runtool", "--runtool-arg")] {
        if !arguments.values(tool).is_empty() {
            arguments.remove(tool);
            let options = [tool].into_iter().chain(std::iter::repeat(word));
            arguments.words.extend(
                options.zip(arrangement.runner(target.as_deref())).map(|(it, value)| format!("{it}={value}").into()),
            );
        }
    }
    if arrangement.has_probes {
        use_kept_libraries(&mut arguments);
    }
    let command = || {
        let mut command = arrangement.users_command(&arrangement.rustdoc);
        arguments.add_to(&mut command, &arrangement.folder).map(|()| command)
    };
    let plain = || status_of(&mut command()?);
    if !arguments.has("--test") || arguments.values("--test-args").iter().any(|it| NOT_FOR_TESTS.contains(&it.as_str()))
    {
        return plain();
    }
    with_run((call.join)().map(Some), plain, |run| select(run, &arrangement, &arguments, target.as_deref(), command()?))
}

/// Gives rustdoc the shared libraries as this build made them.
fn use_kept_libraries(arguments: &mut Arguments) {
    for word in &mut arguments.words {
        let Some((name, library)) = word.to_str().and_then(|word| word.split_once('=')) else { continue };
        let kept = shared_libraries::kept(library.as_ref());
        if library.ends_with(".rlib") && kept.is_file() {
            *word = format!("{name}={}", kept.display()).into();
        }
    }
    let searched =
        arguments.values("-L").into_iter().filter_map(|it| Some(PathBuf::from(it.strip_prefix("dependency=")?)));
    for folder in searched.map(|folder| folder.join(shared_libraries::KEPT)).filter(|folder| folder.is_dir()) {
        arguments.words.push(format!("-Ldependency={}", folder.display()).into());
    }
}

fn select(
    run: &Run,
    arrangement: &Arrangement,
    arguments: &Arguments,
    target: Option<&str>,
    mut command: Command,
) -> Result<ExitStatus, Error> {
    let libraries = arguments.values("--extern");
    let libraries: Vec<PathBuf> = libraries.iter().filter_map(|named| Some(named.split_once('=')?.1.into())).collect();
    let feature = |setting: String| Some(setting.strip_prefix("feature=")?.trim_matches('"').to_owned());
    let features: Vec<String> = arguments.values("--cfg").into_iter().filter_map(feature).collect();
    let scope =
        scope("doctests", libraries.first().map_or(Path::new(""), PathBuf::as_path), &features, None, arrangement);
    let is_for_output = |word: &&OsString| word.to_string_lossy().starts_with("--diagnostic-width");
    let options: Vec<OsString> = arguments.words.iter().filter(|word| !is_for_output(word)).cloned().collect();
    let preparation = setting::prepare(run, scope, arrangement, target, &options);

    let preload = match arrangement.obstacle_for(target) {
        Some(cause) => Err(cause),
        None => arrangement.preload().ok_or("the paths of the cache and of TMPDIR both hold a space or a colon".into()),
    };
    command.envs(preload.iter().map(|libraries| ("LD_PRELOAD", libraries)));
    let code = Code::new(&arrangement.target);
    let suite = Suite { noun: "doctest sets".into(), units: vec!["doctests".into()], recorder: RECORDER, workers: 1 };
    let notes = || {
        libraries.iter().map(|library| Compilation::place_for_library(&shared_libraries::original(library))).collect()
    };
    let mut choice = preparation.choose(suite, &code, |_, depth| layout::of(arrangement, notes(), depth))?;
    // rustdoc splits each of these at spaces.
    let given = arguments.values("--test-args");
    let given: Vec<OsString> = given.iter().flat_map(|words| words.split_whitespace()).map(Into::into).collect();
    named::select_whole(&mut choice, &Options::parse(&given).names);
    let unit = Unit { run, obstacle: preload.err().as_deref().map(unobserved), has_summary: true };
    unit.execute(choice, command, &code, |log, execution, findings| {
        check_doctests_reported(log, arrangement.runner(target).first()).map_err(unobserved)?;
        tools_keys(log, execution.inputs(), &run.project.root, arrangement, findings)
    })
}
