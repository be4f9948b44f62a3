//! Tells `dotnet test` that a program of Microsoft.Testing.Platform has started, so that one with no test to run need not.
//!
//! The protocol is the platform's own, so a caller that gets no answer starts the program after all.

use std::io;

use super::facts::Facts;

#[cfg(unix)]
pub fn greet(pipe: &str, facts: &Facts) -> io::Result<()> {
    use std::io::{Read, Write};

    const HANDSHAKE: u32 = 9;
    const VERSION: &str = "1.0.0";
    let process = std::process::id().to_string();
    let id = format!("{:.32}", ekstazi_core::internal::Checksum::of(format!("{process} {pipe}")).to_string());
    let assembly = facts.assembly.to_string_lossy();
    // The keys are the positions: process, architecture, framework, system, protocol, role, module and two ids.
    let properties = [&*process, "X64", &facts.framework, "Linux", VERSION, "TestHost", &assembly, &id, &id];
    let mut message = [&HANDSHAKE.to_le_bytes()[..], &(properties.len() as u16).to_le_bytes()].concat();
    for (key, value) in properties.into_iter().enumerate() {
        message.extend([&[key as u8][..], &(value.len() as u32).to_le_bytes(), value.as_bytes()].concat());
    }
    let mut socket = std::os::unix::net::UnixStream::connect(pipe)?;
    socket.set_read_timeout(Some(std::time::Duration::from_secs(30)))?;
    socket.write_all(&[&(message.len() as u32).to_le_bytes()[..], &message].concat())?;
    let (mut length, mut answer) = ([0; 4], Vec::new());
    socket.read_exact(&mut length)?;
    socket.take(u32::from_le_bytes(length).into()).read_to_end(&mut answer)?;
    let agrees = answer.starts_with(&HANDSHAKE.to_le_bytes())
        && answer.windows(VERSION.len()).any(|it| it == VERSION.as_bytes());
    if agrees { Ok(()) } else { Err(io::ErrorKind::InvalidData.into()) }
}

#[cfg(not(unix))]
pub fn greet(_: &str, _: &Facts) -> io::Result<()> {
    Err(io::ErrorKind::Unsupported.into())
}
