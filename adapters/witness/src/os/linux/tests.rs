//! Real programs do the same under the witness as without it. It either sees what they open, or says why not.

use std::fs::{self, Permissions};
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::process::Command;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use ekstazi_native::witness::Aside;
use tempfile::TempDir;

use crate::Witness;
use crate::log::Fact;
use crate::processes::Processes;

/// A process has one witness at a time.
static TURN: Mutex<()> = Mutex::new(());

/// A folder with `subject.c` as a program.
struct Subject(TempDir);

impl Subject {
    fn new(options: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        fs::set_permissions(folder.path(), Permissions::from_mode(0o777)).unwrap();
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/subject.c");
        let mut compiler = Command::new("cc");
        compiler.args([source, "-w", "-pthread", "-o", "subject"]).args(options).current_dir(folder.path());
        assert!(compiler.status().unwrap().success());
        Self(folder)
    }

    fn command(&self, mode: &str) -> Command {
        let mut command = Command::new(self.0.path().join("subject"));
        command.arg(mode).current_dir(self.0.path());
        command
    }

    /// Checks that the output is the plain one. Gives whether the raw call was seen, and why something was not.
    fn watch(&self, mode: &str) -> (bool, Option<Aside>) {
        let _turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
        let (plain, witness) = (self.command(mode).output().unwrap(), Witness::new(false));
        assert!(plain.status.success(), "{mode}: {plain:?}");
        assert_eq!(witness.watch(|| self.command(mode).output().unwrap()), plain, "{mode}");
        let entries = witness.finish().entries.unwrap();
        let raw = self.0.path().canonicalize().unwrap().join("raw.txt");
        let is_seen = entries.iter().any(|it| matches!(&it.fact, Fact::File { path, .. } if raw == *path.as_str()));
        (is_seen, Processes::of(&entries, None).gaps.first().map(|gap| gap.why))
    }
}

#[test]
fn raw_calls_are_seen_and_nothing_else_changes() {
    for options in [&[][..], &["-static"], &["-static-pie"]] {
        let subject = Subject::new(options);
        let signals = ["timer", "cancel", "masks", "small stack"];
        let processes = ["raw", "thread", "exec in a thread", "traces", "children", "lock", "another user"];
        for mode in signals.into_iter().chain(processes) {
            assert_eq!(subject.watch(mode), (true, None), "{mode} {options:?}");
        }
    }
}

#[test]
fn it_steps_aside_where_it_would_show() {
    let subject = Subject::new(&[]);
    for (mode, why) in [
        ("debugger", Aside::Debugger),
        ("attach", Aside::Debugger),
        ("sandbox", Aside::Sandbox),
        ("SIGSYS", Aside::NoRoom),
        ("little memory", Aside::NoRoom),
    ] {
        assert_eq!(subject.watch(mode).1, Some(why), "{mode}");
    }
    assert_eq!(Subject::new(&["-fsanitize=address"]).watch("thread"), (true, Some(Aside::Debugger)));
}

/// Only root can make a program that runs as another user. For anyone else the bit changes nothing.
#[test]
fn a_program_gains_its_privileges() {
    let subject = Subject::new(&[]);
    let privileged = subject.0.path().join("privileged");
    fs::hard_link(subject.0.path().join("subject"), &privileged).unwrap();
    fs::set_permissions(&privileged, Permissions::from_mode(0o4755)).unwrap();
    let is_root = privileged.metadata().unwrap().uid() == 0;
    assert_eq!(subject.watch("privileged").1, is_root.then_some(Aside::Privileged));
}

#[test]
fn a_daemon_goes_on_after_the_execution() {
    let subject = Subject::new(&[]);
    let turn = TURN.lock().unwrap_or_else(PoisonError::into_inner);
    let witness = Witness::new(false);
    assert!(witness.watch(|| subject.command("daemon").status()).unwrap().success());
    assert_eq!(Processes::of(&witness.finish().entries.unwrap(), None).children.len(), 1);
    drop(turn);
    fs::write(subject.0.path().join("go"), "").unwrap();
    let status = (0..3000).find_map(|_| {
        std::thread::sleep(Duration::from_millis(10));
        fs::read_to_string(subject.0.path().join("status")).ok()
    });
    assert!(status.unwrap().contains("SigCgt:\t0000000000000000"), "its programs have no handler for SIGSYS");
}
