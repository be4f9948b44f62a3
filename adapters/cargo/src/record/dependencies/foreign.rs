//! The dependencies of a test program that has no runtime in it, such as a static one. To the witness it is a foreign
//! program like any other.

use std::path::Path;

use ekstazi_core::inputs::Inputs;
use ekstazi_core::run::{KeyId, Run, TestResults};

use super::events::{keys_of_all, trace};
use super::witnessed::observe;
use crate::record::log::Log;

/// The keys of all that the program and its children used, or `None` if the witness did not follow it.
pub fn keys(
    log: &Log,
    program: &Path,
    run: &Run,
    inputs: &Inputs,
    results: &mut TestResults,
) -> Result<Option<Vec<KeyId>>, String> {
    let observation = observe(log, &[program.to_owned()], |_| false, (run, inputs), results);
    if observation.children.is_empty() {
        return Ok(None);
    }
    keys_of_all(&trace(log, &observation, std::iter::empty(), |_| (), |_| false), inputs, results).map(Some)
}
