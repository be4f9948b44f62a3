//! Kills, full disks and damaged files. After each, the exit status is right and the store still opens.

use std::fs::{self, File};
use std::os::unix::process::CommandExt;
use std::process::{Command, Stdio};
use std::thread;
use std::time::Duration;

use ekstazi_base::envelope::Format;

use crate::process::send;
use crate::project::Project;

/// Checks that the store opens, that the first passes are still valid, and that a failure is reported.
#[track_caller]
fn assert_store_works(project: &Project) {
    project.ekstazi("status").exits(0);
    project.run("").exits(0).never_mentions("warning").never_mentions("no record");
    project.run("MODE=broken --read-only").exits(1).ran("Mode");
}

#[test]
fn a_kill_at_any_moment_loses_no_earlier_pass_and_hides_no_failure() {
    let (project, mut random) = (Project::recorded(), fastrand::Rng::with_seed(1));
    for round in 0..30 {
        let mut command = project.command(&format!("MODE={round} run -- sh runner.sh"));
        let child = command.process_group(0).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        thread::sleep(Duration::from_millis(random.u64(..150)));
        let id = child.id().cast_signed();
        // A terminal and a CI system signal the whole group.
        let (target, signal) = [(-id, libc::SIGKILL), (-id, libc::SIGINT), (id, libc::SIGTERM)][round % 3];
        send(target, signal);
        // Every process of the run holds these pipes, so they end only when none is left.
        child.wait_with_output().unwrap();
        assert_store_works(&project);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn the_command_does_not_outlive_a_kill() {
    use std::io::Read;
    let project = Project::new();
    let mut command = project.command("-q run -- sh -c 'echo; for i in $(seq 300); do sleep 0.1; done; echo alive'");
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut output = child.stdout.take().unwrap();
    output.read_exact(&mut [0]).unwrap();
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(std::io::read_to_string(output).unwrap(), "");
}

#[expect(unsafe_code, reason = "the standard library cannot limit a child")]
pub fn status_under(mut command: Command, limit: impl Fn() + Send + Sync + 'static) -> Option<i32> {
    // SAFETY: each limit makes only calls that may be made between `fork` and `exec`.
    unsafe {
        command.pre_exec(move || {
            limit();
            Ok(())
        })
    };
    command.output().unwrap().status.code()
}

/// Makes a write beyond this size fail in the calling process, as on a full disk.
#[expect(unsafe_code, reason = "the standard library cannot limit a child")]
pub fn limit_file_size(size: u64) {
    // SAFETY: neither call keeps a pointer.
    unsafe {
        libc::signal(libc::SIGXFSZ, libc::SIG_IGN);
        libc::setrlimit(libc::RLIMIT_FSIZE, &libc::rlimit { rlim_cur: size, rlim_max: size });
    }
}

#[test]
fn a_disk_that_fills_up_at_any_size_changes_no_exit_status() {
    let project = Project::recorded();
    for size in [0, 20, 60, 200, 450, 600, 900, 1500] {
        let fill = move || limit_file_size(size);
        for (mode, status) in [("broken".to_owned(), 1), (size.to_string(), 0)] {
            let command = project.command(&format!("MODE={mode} run -- sh runner.sh"));
            assert_eq!(status_under(command, fill), Some(status), "at {size} bytes");
        }
        assert_store_works(&project);
    }
}

#[test]
fn a_flipped_bit_in_any_file_of_the_store_hides_no_failure() {
    let (project, mut random) = (Project::recorded(), fastrand::Rng::with_seed(1));
    let files = project.store().into_iter().filter(|(path, bytes)| !bytes.is_empty() && !path.ends_with(".gitignore"));
    for (path, _) in files {
        // The ninth byte is the format version. A flipped bit there must not be mistaken for a newer format.
        for at in [8, usize::MAX] {
            let mut bytes = fs::read(&path).unwrap();
            let at = if at < bytes.len() { at } else { random.usize(..bytes.len()) };
            bytes[at] ^= 1 << random.u8(1..8);
            fs::write(&path, bytes).unwrap();
            project.run("MODE=broken").exits(1);
            assert_store_works(&project);
        }
    }
}

#[test]
fn no_file_of_a_newer_format_is_overwritten() {
    let project = Project::recorded();
    for (path, bytes) in project.store().into_iter().filter(|(_, bytes)| bytes.starts_with(b"EKZ")) {
        Format::new(bytes[..8].try_into().unwrap(), 999).write(&path, &"later").unwrap();
        let newer = fs::read(&path).unwrap();
        project.write("data/rate.txt", path.to_str().unwrap());
        project.run("MODE=broken").exits(1);
        assert_eq!(fs::read(&path).unwrap(), newer, "{}", path.display());
        fs::write(path, bytes).unwrap();
    }
}

#[test]
fn an_edit_counts_though_it_keeps_size_and_time_or_comes_during_the_run() {
    let project = Project::new();
    let path = project.root.join("data/rate.txt");
    let write = |text| {
        project.write("data/rate.txt", text);
        File::options().write(true).open(&path).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        thread::sleep(Duration::from_millis(50));
    };
    write("intact");
    project.run("").exits(0);
    write("broken");
    project.run("").exits(1).ran("Tax");
    write("intact");
    project.write("tests/Writer", "[ -z \"${EDIT:-}\" ] || { sleep 0.05; printf broken > data/rate.txt; }");
    project.run("EDIT=1 --no-order").exits(0).ran("Tax Writer");
    project.run("").exits(1).ran("Tax");
}

#[test]
fn a_root_behind_a_symbolic_link_has_the_same_records() {
    let project = Project::recorded();
    let link = project.scratch.path().join("lién");
    std::os::unix::fs::symlink(&project.root, &link).unwrap();
    let run = format!("-C {} run -- sh runner.sh", link.display());
    project.ekstazi(&run).exits(0).ran("");
    project.write("data/rate.txt", "21");
    let mut in_link = project.command("run -- sh runner.sh");
    assert!(in_link.current_dir(&link).env("PWD", &link).output().unwrap().status.success());
    project.write("data/rate.txt", "broken");
    project.ekstazi(&run).exits(1).ran("Tax");
}

#[test]
fn the_next_run_removes_the_folder_of_a_killed_one_and_not_that_of_a_live_one() {
    let project = Project::new();
    let folders = || fs::read_dir(project.scratch.path().join("tmp")).unwrap().count();
    let mut command = project.command("-q run -- sh -c 'echo; read line'");
    let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    std::io::Read::read_exact(child.stdout.as_mut().unwrap(), &mut [0]).unwrap();
    project.run("").exits(0);
    child.kill().unwrap();
    child.wait().unwrap();
    assert_eq!(folders(), 1);
    project.run("").exits(0);
    project.assert_no_temporary_folder_is_left();
}
