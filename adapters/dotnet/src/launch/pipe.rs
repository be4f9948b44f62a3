//! Reports to `dotnet test` in place of a Microsoft.Testing.Platform program whose tests were all skipped.
//!
//! `dotnet test` fails a program that sends no handshake. From SDK 11 on it also fails a run in which no test passed,
//! whatever the exit codes are. So such a project reports one passed result, whose name says that nothing was selected.
//! The protocol is internal to the platform, so if the exchange fails, the caller starts the program after all.

use std::io::{self, Read, Write};
use std::time::Duration;
use std::{env, process};

use ekstazi_base::Checksum;

use super::request::Request;
use crate::os;

/// All connections of one program must give the same id, which the program takes from this variable.
pub const EXECUTION_VARIABLE: &str = "TESTINGPLATFORM_DOTNETTEST_EXECUTIONID";

const VERSION: &str = "1.0.0";
const RESULT_NAME: &str = "ekstazi selected no test to run here";

// The kinds of message.
const RESULTS: u32 = 6;
const SESSION: u32 = 8;
const HANDSHAKE: u32 = 9;

pub fn execution_id() -> String {
    env::var(EXECUTION_VARIABLE).ok().filter(|id| !id.is_empty()).unwrap_or_else(|| new_id("execution"))
}

/// `runtime` is the runtime's version, if a test host has run.
pub fn report_all_skipped(pipe: &str, request: &Request, runtime: Option<&str>) -> io::Result<()> {
    talk(&mut os::connect_to_pipe(pipe, Duration::from_secs(30))?, request, runtime)
}

fn talk(socket: &mut (impl Read + Write), request: &Request, runtime: Option<&str>) -> io::Result<()> {
    let (execution, instance) = (execution_id(), new_id("instance"));
    let framework = runtime.map_or_else(|| request.framework.clone(), |version| format!(".NET {version}"));
    let properties: [(u8, &str); 11] = [
        (0, &process::id().to_string()),
        (1, os::PROCESSOR),
        (2, &framework),
        (3, os::NAME),
        (4, VERSION),
        (5, "TestHost"),
        (6, &request.assembly.to_string_lossy()),
        (7, &execution),
        (8, &instance),
        (10, "run"),
        // The number of the attempt, without which a second connection counts as a retry.
        (13, "1"),
    ];
    let mut handshake = (properties.len() as u16).to_le_bytes().to_vec();
    for (key, value) in properties {
        handshake.extend([&[key][..], &sized(value.as_bytes())].concat());
    }
    let answer = ask(socket, HANDSHAKE, &handshake)?;
    if !answer.starts_with(&HANDSHAKE.to_le_bytes())
        || !answer.windows(VERSION.len()).any(|it| it == VERSION.as_bytes())
    {
        return Err(io::ErrorKind::InvalidData.into());
    }

    const START: u8 = 0;
    const END: u8 = 1;
    const PASSED: u8 = 1;
    let (execution, instance) = (execution.as_bytes(), instance.as_bytes());
    let session = |event: u8| fields(&[(1, &[event]), (2, instance), (3, execution)]);
    // The fields are the test's id, name, state, duration and session.
    let result = fields(&[(1, instance), (2, RESULT_NAME.as_bytes()), (3, &[PASSED]), (4, &[0; 8]), (8, instance)]);
    let list = [&1_u32.to_le_bytes()[..], &result].concat();
    ask(socket, SESSION, &session(START))?;
    ask(socket, RESULTS, &fields(&[(1, execution), (2, instance), (3, &list)]))?;
    ask(socket, SESSION, &session(END)).map(drop)
}

/// Sends a message, and gives the answer.
fn ask(socket: &mut (impl Read + Write), kind: u32, body: &[u8]) -> io::Result<Vec<u8>> {
    socket.write_all(&sized(&[&kind.to_le_bytes()[..], body].concat()))?;
    let (mut length, mut answer) = ([0; 4], Vec::new());
    socket.read_exact(&mut length)?;
    socket.take(u32::from_le_bytes(length).into()).read_to_end(&mut answer)?;
    Ok(answer)
}

fn fields(fields: &[(u16, &[u8])]) -> Vec<u8> {
    let mut bytes = (fields.len() as u16).to_le_bytes().to_vec();
    for (id, value) in fields {
        bytes.extend([&id.to_le_bytes()[..], &sized(value)].concat());
    }
    bytes
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_le_bytes()[..], bytes].concat()
}

/// An id that is the same for each call in this process, and differs between the programs of a run.
fn new_id(purpose: &str) -> String {
    let command_line = Vec::from_iter(env::args_os());
    format!("{:.32}", Checksum::of(format!("{purpose} {} {command_line:?}", process::id())).to_string())
}
