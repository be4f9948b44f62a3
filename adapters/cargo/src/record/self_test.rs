//! Checks on a small crate that a compiler's output has the form that the probes and the checksums assume.
//!
//! Much of that form is private to the compiler, and a wrong assumption would silently skip tests.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use ekstazi_base::json;

use super::log::{Recording, format};
use crate::Error;
use crate::program::code_map::{Checksums, Structure};
use crate::program::compilation::Compilation;
use crate::program::probes;
use crate::tool::output_of;
use crate::toolchain::{Hooks, Toolchain};

const SAMPLE: &str = r#"
fn kept(items: &[u32]) -> u32 { items[0] }
fn edited() -> u32 { 1 }
#[test] fn first() {
    assert_eq!(kept(&[1]), 1);
    assert!(std::env::var("SAMPLE_VARIABLE").is_err() && std::fs::read("/sample/read").is_err());
    assert!(std::fs::metadata("/sample/measured").is_err() && std::fs::read_dir("/sample/listed").is_err());
    assert!(!std::process::Command::new("/sample/started").status().is_ok_and(|it| it.success()));
    assert!(std::fs::canonicalize("/").unwrap().is_dir());
    unsafe extern "C" { fn stat(path: *const std::ffi::c_char, result: *mut [u64; 18]) -> i32; }
    assert_eq!(unsafe { stat(c"/".as_ptr(), &mut [0; 18]) }, 0);
    assert_eq!(std::io::read_to_string(std::io::stdin()).unwrap(), "");
}
#[test] fn second() { assert_eq!(std::thread::spawn(edited).join().unwrap(), 1); }
#[test] fn third() { assert!(std::env::vars_os().count() > 0); }
"#;

/// Builds and runs the sample in `scratch`. A failed check is an [`Error::SelfTest`].
pub fn run(toolchain: &Toolchain, hooks: &Hooks, scratch: &Path) -> Result<(), Error> {
    let check = |is_ok: bool, failure: &str| if is_ok { Ok(()) } else { Err(Error::SelfTest(failure.to_owned())) };
    let missing = || Error::SelfTest("the linked program got no checksums".into());
    let program = compile(toolchain, hooks, scratch, SAMPLE)?;
    let (before, structure) = Checksums::read(&program).zip(Structure::read(&program)).ok_or_else(missing)?;

    let mut command = Command::new(&program);
    let recording = Recording::attach(&mut command, true)?;
    output_of(command.stdin(Stdio::null()))?;
    let log = recording.log()?;
    let texts: BTreeSet<&[u8]> = log.events.iter().map(|event| event.text.as_slice()).collect();
    for name in ["SAMPLE_VARIABLE", "/sample/read", "/sample/measured", "/sample/listed", "/sample/started"] {
        check(texts.contains(name.as_bytes()), &format!("no hook saw the use of {name}"))?;
    }
    check(log.events.iter().any(|it| it.kind == format::INPUT), "no hook saw the use of the standard input")?;
    let walks = log.events.iter().filter(|it| it.kind == format::WALK);
    check(walks.count() == 1, "the hooks did not see exactly one walk over the environment")?;
    check(String::from_utf8_lossy(&log.output).contains("3 passed"), "no hook saw the harness's summary")?;
    check(
        log.events.iter().any(|it| it.kind == format::FILE && !it.stack.is_empty()),
        "no file event has a call stack",
    )?;
    let thread_of = |name: &str| {
        let is_it = |probe: &u32| {
            let function = structure.probes.get(*probe as usize - 1).copied().flatten();
            function.is_some_and(|function| structure.functions[function as usize].name == name)
        };
        log.threads.iter().find(|(_, thread)| thread.probes.iter().any(is_it)).map(|(id, it)| (*id, it.parent))
    };
    let [first, kept, second, edited] =
        ["first", "kept", "second", "edited"].map(|it| thread_of(&format!("sample::{it}")));
    let is_child = edited.zip(second).is_some_and(|((_, parent), (id, _))| parent == Some(id));
    check(first.is_some() && first == kept && first != second && is_child, "the probes do not tell tests apart")?;

    let moved =
        SAMPLE.replace("\n", "\n\n  ").replace("{ 1 }", "{ 2 }").replace("fn third", "#[should_panic] fn third");
    let after = Checksums::read(&compile(toolchain, hooks, scratch, &moved)?).ok_or_else(missing)?;
    let changed = before.parts().filter(|(name, sums)| after.part(name).is_none_or(|now| now.code != sums.code));
    let changed: BTreeSet<&str> = changed.map(|(name, _)| name).collect();
    let attributes = Checksums::attributes_of("third");
    check(
        changed == BTreeSet::from(["sample::edited", &attributes]),
        &format!("editing one function and one attribute changed the checksums of {changed:?}"),
    )
}

fn compile(toolchain: &Toolchain, hooks: &Hooks, scratch: &Path, text: &str) -> Result<PathBuf, Error> {
    let (source, program) = (scratch.join("sample.rs"), scratch.join("sample"));
    fs::write(&source, text).map_err(Error::file("write", &source))?;
    let note = Compilation::path_for_program(&program);
    json::write(&note, &Compilation { name: "sample".into(), has_probes: true, ..Compilation::default() })?;
    let mut rustc = toolchain.rustc();
    rustc
        .args(["--edition=2021", "--test", "--target", &toolchain.target])
        .arg(&source)
        .arg("-o")
        .arg(&program)
        .args(probes::OPTIONS);
    let linker = toolchain.config.linker(toolchain.target.as_str())?;
    probes::link_through_shim(&mut rustc, hooks, &toolchain.sysroot, &note, linker.as_deref());
    output_of(&mut rustc).map(|_| program)
}
