//! Tells `ekstazi.targets` what to start in place of a test platform.
//!
//! Projects commit that file, so this question and the form of its answer hold for every later release.

use std::env;
use std::io::{self, Write};
use std::process::ExitStatus;

use base64::prelude::{BASE64_STANDARD, Engine};
use ekstazi_core::internal::{AdapterError, StandIn};

use super::callers::{Caller, Callers};
use super::facts::Facts;
use crate::Hooks;

/// Plays `ekstazi hook msbuild FACTS`. With no answer, the build goes on as if ekstazi were not there.
pub fn give(call: &StandIn<'_>) -> Result<ExitStatus, AdapterError> {
    let facts = Facts::read(call.arguments)?;
    if call.is_off {
        return Ok(ExitStatus::default());
    }
    match answer(&facts, &call.arguments[0].to_string_lossy()) {
        Ok(answer) => writeln!(io::stdout(), "{answer}")?,
        // The targets show our error as a message, which most loggers hide.
        Err(error) => match Callers::find().dotnet_test().and_then(Caller::console) {
            Some(mut console) => writeln!(console, "warning: {error}; every test of {} runs", facts.project.display())?,
            None => return Err(error),
        },
    }
    Ok(ExitStatus::default())
}

/// VSTest's console and a further path of an adapter, then the testing platform's program and its first arguments.
fn answer(facts: &Facts, encoded_facts: &str) -> Result<String, AdapterError> {
    let (shim, binary) = (Hooks::of(&facts.installation())?.managed(), env::current_exe()?);
    let (Some(shim), Some(binary)) = (shim.to_str(), binary.to_str()) else {
        return Err("the path of ekstazi or of its cache is not UTF-8, which MSBuild needs; move it".into());
    };
    let for_shim = format!("ekstazi,{},{encoded_facts}", BASE64_STANDARD.encode(binary));
    let parts = [shim, &for_shim, binary, &format!("hook testing-platform {encoded_facts}")];
    Ok(format!("ekstazi-answer,{}", parts.map(|part| BASE64_STANDARD.encode(part)).join(",")))
}
