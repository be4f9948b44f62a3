//! What the witness adds to a test that starts `git` fifty times. Plain and watched runs alternate.

use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use ekstazi_witness::Witness;

const STARTS: usize = 50;
const ROUNDS: usize = 9;

fn main() {
    let folder = tempfile::tempdir().expect("a temporary folder");
    let git = |arguments: &[&str]| {
        let mut command = Command::new("git");
        command.args(["-c", "user.name=test", "-c", "user.email=test@example.com"]).args(arguments);
        assert!(command.current_dir(&folder).stdout(Stdio::null()).status().expect("git on PATH").success());
    };
    git(&["init", "--quiet"]);
    for arguments in [&["commit", "--allow-empty", "--message=test"][..], &["rev-parse", "HEAD"]] {
        let time = || {
            let start = Instant::now();
            (0..STARTS).for_each(|_| git(arguments));
            start.elapsed()
        };
        let (plain, watched) = (0..ROUNDS).map(|_| (time(), Witness::new(false).watch(time))).unzip();
        let [plain, watched] = [plain, watched].map(median);
        let ratio = watched.div_duration_f64(plain);
        println!("git {}: {plain:.0?} plain, {watched:.0?} watched, {ratio:.2} times", arguments[0]);
    }
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort_unstable();
    times[times.len() / 2]
}
