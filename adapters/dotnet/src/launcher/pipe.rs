//! Tells `dotnet test` of the tests that a program of Microsoft.Testing.Platform was spared.
//!
//! `dotnet test` fails a program that never greets it. From SDK 11 on it also fails a run in which no test passed,
//! whatever the programs' exit codes are. So a project whose tests were all spared reports one passed result that says so.
//! The protocol is the platform's own, so a caller that gets no answer starts the program after all.

use std::io::{self, Read, Write};
use std::{env, process};

use ekstazi_base::Checksum;

use super::facts::Facts;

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

/// `runtime` is the version that the host has named, if one has run.
#[cfg(unix)]
pub fn report_spared(pipe: &str, facts: &Facts, runtime: Option<&str>) -> io::Result<()> {
    let mut socket = std::os::unix::net::UnixStream::connect(pipe)?;
    socket.set_read_timeout(Some(std::time::Duration::from_secs(30)))?;
    talk(&mut socket, facts, runtime)
}

#[cfg(not(unix))]
pub fn report_spared(_: &str, facts: &Facts, runtime: Option<&str>) -> io::Result<()> {
    talk(&mut io::empty(), facts, runtime)
}

fn talk(socket: &mut (impl Read + Write), facts: &Facts, runtime: Option<&str>) -> io::Result<()> {
    let (execution, instance) = (execution_id(), new_id("instance"));
    let framework = runtime.map_or_else(|| facts.framework.clone(), |version| format!(".NET {version}"));
    let properties: [(u8, &str); 11] = [
        (0, &process::id().to_string()),
        (1, "X64"),
        (2, &framework),
        (3, "Linux"),
        (4, VERSION),
        (5, "TestHost"),
        (6, &facts.assembly.to_string_lossy()),
        (7, &execution),
        (8, &instance),
        (10, "run"),
        // The number of the attempt, without which a second connection counts as a retry.
        (13, "1"),
    ];
    let mut greeting = (properties.len() as u16).to_le_bytes().to_vec();
    for (key, value) in properties {
        greeting.extend([&[key][..], &sized(value.as_bytes())].concat());
    }
    let answer = ask(socket, HANDSHAKE, &greeting)?;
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
    // These are its id, its name, its state, its duration and its session.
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

/// It is the same for each call in this process, and differs between the programs of a run.
fn new_id(purpose: &str) -> String {
    let command_line = Vec::from_iter(env::args_os());
    format!("{:.32}", Checksum::of(format!("{purpose} {} {command_line:?}", process::id())).to_string())
}
