//! Tells `ekstazi.targets` what to start in place of a test platform.
//!
//! Projects commit that file, so this question and the form of its answer hold for every later release.

use std::env;
use std::io::{self, Write};
use std::process::ExitStatus;

use base64::prelude::{BASE64_STANDARD, Engine};
use ekstazi_adapter::{AdapterError, ShimCall};

use super::bypassed;
use super::callers::{Caller, Callers};
use super::facts::Facts;
use crate::{Hooks, msbuild};

/// Plays `ekstazi hook msbuild FACTS`. With no answer, the build goes on as if ekstazi were not there.
pub fn give(call: &ShimCall<'_>) -> Result<ExitStatus, AdapterError> {
    let facts = Facts::read(call.arguments)?;
    if call.is_off {
        return Ok(ExitStatus::default());
    }
    match answer(&facts, &call.arguments[0].to_string_lossy()) {
        Ok(answer) => {
            bypassed::note(&call.arguments[0]);
            writeln!(io::stdout(), "{answer}")?;
        }
        // The targets show our error as a message, which most loggers hide.
        Err(error) => match Callers::find().dotnet_test().and_then(Caller::console) {
            Some(mut console) => {
                bypassed::mark_explained();
                writeln!(console, "warning: {error}; every test of {} runs", facts.project.display())?;
            }
            None => return Err(error),
        },
    }
    Ok(ExitStatus::default())
}

/// VSTest's console and a further path of an adapter, then the testing platform's program and its first arguments.
fn answer(facts: &Facts, encoded_facts: &str) -> Result<String, AdapterError> {
    let (shim, binary) = (Hooks::of(&facts.installation())?.managed(), env::current_exe()?);
    let for_shim = format!("ekstazi,{},{encoded_facts}", BASE64_STANDARD.encode(binary.as_os_str().as_encoded_bytes()));
    // MSBuild takes what it decodes for text that is still escaped.
    let (shim, binary) = (msbuild::escaped(&shim)?, msbuild::escaped(&binary)?);
    let parts = [&shim, &for_shim, &binary, &format!("hook testing-platform {encoded_facts}")];
    Ok(format!("ekstazi-answer,{}", parts.map(|part| BASE64_STANDARD.encode(part)).join(",")))
}
