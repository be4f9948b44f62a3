//! Tells `ekstazi.targets` what to start in place of a test platform.
//!
//! Projects commit that file, so every later release must accept the same request and answer in the same form.

use std::env;
use std::io::{self, Write};
use std::process::ExitStatus;

use base64::prelude::{BASE64_STANDARD, Engine};
use ekstazi_adapter::{AdapterError, ShimCall};

use super::bypassed;
use super::callers::{Caller, Callers};
use super::request::Request;
use crate::toolchain::{Hooks, msbuild};

/// Implements `ekstazi hook msbuild REQUEST`. If it prints no answer, the build goes on without ekstazi.
pub fn give(call: &ShimCall<'_>) -> Result<ExitStatus, AdapterError> {
    let request = Request::read(call.arguments)?;
    if call.is_off {
        return Ok(ExitStatus::default());
    }
    match answer(&request, &call.arguments[0].to_string_lossy()) {
        Ok(answer) => {
            bypassed::note(&call.arguments[0]);
            writeln!(io::stdout(), "{answer}")?;
        }
        // The targets would show the error as an MSBuild message, which most loggers hide. So write to the console of
        // `dotnet test`.
        Err(error) => match Callers::find().dotnet_test().and_then(Caller::console) {
            Some(mut console) => {
                bypassed::mark_explained();
                writeln!(console, "warning: {error}; every test of {} runs", request.project.display())?;
            }
            None => return Err(error),
        },
    }
    Ok(ExitStatus::default())
}

/// The answer has four parts. For VSTest: the shim that replaces its console, and a made-up adapter path that carries
/// the shim's arguments. For Microsoft.Testing.Platform: the program to start, and its first arguments.
fn answer(request: &Request, encoded_request: &str) -> Result<String, AdapterError> {
    let (shim, binary) = (Hooks::of(&request.installation())?.managed(), env::current_exe()?);
    let for_shim =
        format!("ekstazi,{},{encoded_request}", BASE64_STANDARD.encode(binary.as_os_str().as_encoded_bytes()));
    // MSBuild unescapes the text that it decodes from Base64.
    let (shim, binary) = (msbuild::escaped(&shim)?, msbuild::escaped(&binary)?);
    let parts = [&shim, &for_shim, &binary, &format!("hook testing-platform {encoded_request}")];
    Ok(format!("ekstazi-answer,{}", parts.map(|part| BASE64_STANDARD.encode(part)).join(",")))
}
