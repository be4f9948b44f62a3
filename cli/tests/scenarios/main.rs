//! Plays the scenarios in `testdata/scenarios` against the `ekstazi` binary, one test a scenario.
//!
//! `docs/design/testing.md` describes the format and the switches.

mod emulation;
mod environment;
mod expectations;
mod interruption;
mod matrix;
mod play;
mod process;
mod s3;
mod script;
mod self_checks;
#[cfg(unix)]
#[path = "../signals/mod.rs"]
mod signals;

use std::env;
use std::path::Path;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

use crate::environment::Environment;
use crate::matrix::Case;
use crate::play::Player;

fn main() -> ExitCode {
    let arguments = Arguments::from_args();
    let scenarios = Path::new(env!("CARGO_MANIFEST_DIR")).join("../testdata/scenarios");
    let platform = env::var("EKSTAZI_TEST_PLATFORM").ok();
    match matrix::cases(&scenarios, is_on("EKSTAZI_TEST_MATRIX"), platform.as_deref()) {
        Ok(cases) => {
            let trials = self_checks::trials(&scenarios).into_iter().chain(cases.into_iter().map(trial)).collect();
            libtest_mimic::run(&arguments, trials).exit_code()
        }
        Err(error) => {
            eprintln!("error: {error}");
            ExitCode::FAILURE
        }
    }
}

fn trial(case: Case) -> Trial {
    ekstazi_toolchains::trial(case.name, Environment::with_toolchains(&case.toolchains), move |mut environment| {
        let words = [&environment.binary()?, "run"];
        let selector = (!is_on("EKSTAZI_TEST_PLAIN")).then_some(&words[..]);
        let mut play = Player::new(selector, environment)?;
        play.is_one_unit = case.is_one_unit;
        if is_on("EKSTAZI_TEST_KEEP") {
            eprintln!("keeping {}", play.keep().display());
        }
        Ok(play.perform(&case.steps)?)
    })
}

fn is_on(switch: &str) -> bool {
    env::var_os(switch).is_some_and(|value| value == "1")
}
