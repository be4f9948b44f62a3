//! `watch` and `completions`.

use std::io::{BufRead, BufReader, Lines};
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, ChildStderr, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::time::Duration;
use std::{fs, thread};

use crate::project::Project;

struct Watch<'a> {
    project: &'a Project,
    child: Child,
    lines: Receiver<String>,
}

impl<'a> Watch<'a> {
    fn start(project: &'a Project) -> Self {
        let mut child = project.command("watch -- sh runner.sh").stderr(Stdio::piped()).spawn().unwrap();
        let output: Lines<BufReader<ChildStderr>> = BufReader::new(child.stderr.take().unwrap()).lines();
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || output.map_while(Result::ok).try_for_each(|line| sender.send(line)));
        Self { project, child, lines }
    }

    /// Waits for the next `Watching` line, and returns the tests that ran and the output so far.
    fn settle(&self) -> (String, String) {
        let mut said = String::new();
        while !said.contains("Watching") {
            said += &self.lines.recv_timeout(Duration::from_secs(60)).unwrap_or_else(|_| panic!("stuck after {said}"));
        }
        let log = self.project.scratch.path().join("ran");
        let ran = fs::read_to_string(&log).unwrap_or_default().lines().collect::<Vec<_>>().join(" ");
        fs::write(log, "").unwrap();
        (ran, said)
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[test]
fn a_save_reruns_the_affected_tests_until_a_signal_ends_it() {
    let project = Project::new();
    project.write(".gitignore", "*.log\n");
    let mut watch = Watch::start(&project);
    assert_eq!(watch.settle().0, "Idle Mode Tax");
    for (path, text) in [("build.log", "ignored"), ("data/.rate.txt.swp", ""), ("data/rate.txt", "broken")] {
        project.write(path, text);
    }
    let (ran, said) = watch.settle();
    assert!(ran == "Tax" && said.contains("Changed data/rate.txt ") && !said.contains(" more"), "{ran}: {said}");
    project.write("ekstazi.toml", "nonsense");
    assert!(watch.settle().1.contains("error: "));
    fs::remove_file(project.root.join("ekstazi.toml")).unwrap();
    assert_eq!(watch.settle().0, "Tax");
    assert!(Command::new("sh").args(["-c", &format!("kill {}", watch.child.id())]).status().unwrap().success());
    assert_eq!(watch.child.wait().unwrap().signal(), Some(15));
    project.assert_no_temporary_folder_is_left();
}

#[test]
fn a_change_during_a_run_counts_and_a_tests_own_output_makes_no_loop() {
    let project = Project::new();
    project.write("tests/Idle", "echo more >> out.txt; mktemp log.XXXXXX; false");
    project.write("out.txt", "");
    let watch = Watch::start(&project);
    let (ran, said) = watch.settle();
    assert!(ran == "Idle Mode Tax Idle Idle" && said.contains("out.txt changed during 3 runs"), "{ran}: {said}");
    assert!(said.contains("new files such as log."), "{said}");
    project.write("data/rate.txt", "7");
    assert_eq!(watch.settle().0, "Idle Tax");
}

#[test]
fn a_command_that_cannot_start_ends_the_watch() {
    Project::new().ekstazi("watch -- no-such-tool").exits(127).says("not on PATH");
}

#[test]
fn bash_completes_commands_and_options() {
    let project = Project::new();
    let script = project.ekstazi("completions bash").exits(0).stdout.clone();
    let complete = |words: &str| {
        let ask = format!(
            "{script}\nCOMP_WORDS=({words}); COMP_CWORD=$((${{#COMP_WORDS[@]}} - 1))\n\
             _ekstazi ekstazi \"${{COMP_WORDS[COMP_CWORD]}}\" \"${{COMP_WORDS[COMP_CWORD - 1]}}\"; echo ${{COMPREPLY[@]}}"
        );
        String::from_utf8(Command::new("bash").args(["-c", &ask]).output().unwrap().stdout).unwrap()
    };
    assert_eq!((complete("ekstazi wa"), complete("ekstazi init --rem")), ("watch\n".into(), "--remove\n".into()));
    for shell in ["zsh", "fish", "powershell", "elvish"] {
        project.ekstazi(&format!("completions {shell}")).exits(0).prints("read-only");
    }
    project.ekstazi("completions cobol").exits(2).says("bash");
}
