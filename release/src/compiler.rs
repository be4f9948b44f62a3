//! Builds `ekstazi` for each platform that this machine has the tools for.

use std::env;
use std::path::{Path, PathBuf};

use cargo_metadata::Message;

use crate::error::Error;
use crate::files;
use crate::platform::{self, Platform, System};
use crate::tool::Tool;

pub fn build_all() -> Result<Vec<(&'static Platform, PathBuf)>, Error> {
    let (host, mut built) = (ask_rustc(&["--print", "host-tuple"])?, Vec::new());
    for usual in &platform::ALL {
        for platform in [usual].into_iter().chain(platform::WITH_GLIBC.iter().filter(|it| it.is_like(usual))) {
            let Some(remedy) = lack(platform, &host)? else {
                built.push((platform, build(platform)?));
                break;
            };
            eprintln!("note: to build for {}, {remedy}", platform.target);
        }
    }
    if built.is_empty() { Err(Error::NoPlatform) } else { Ok(built) }
}

/// What the user must do before this machine can build for a platform.
fn lack(platform: &Platform, host: &str) -> Result<Option<String>, Error> {
    let target = platform.target;
    let linker = format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_"));
    // Apple's linker serves both processors, and Linux's both C libraries.
    let links_natively = target.replace("musl", "gnu") == host.replace("musl", "gnu")
        || (platform.system == System::MacOs && host.ends_with("-apple-darwin"));
    Ok(if !Path::new(&ask_rustc(&["--print", "target-libdir", "--target", target])?).is_dir() {
        Some(format!("run `rustup target add {target}`"))
    } else if !links_natively && env::var_os(&linker).is_none() {
        Some(format!("set {linker}"))
    } else {
        None
    })
}

fn build(platform: &Platform) -> Result<PathBuf, Error> {
    let mut cargo = rust_tool("CARGO", "cargo")?;
    cargo.command.args(["build", "--release", "--locked", "--package", "ekstazi", "--bin", "ekstazi"]);
    cargo.command.args(["--target", platform.target, "--message-format", "json-render-diagnostics"]);
    cargo.command.env("CARGO_PROFILE_RELEASE_STRIP", "symbols");
    let program = Message::parse_stream(cargo.output()?.as_slice()).find_map(|message| match message {
        Ok(Message::CompilerArtifact(artifact)) => artifact.executable,
        _ => None,
    });
    program.map(Into::into).ok_or(Error::NothingBuilt(platform.target))
}

fn ask_rustc(arguments: &[&str]) -> Result<String, Error> {
    let mut rustc = rust_tool("RUSTC", "rustc")?;
    rustc.command.args(arguments);
    Ok(String::from_utf8_lossy(&rustc.output()?).trim().to_owned())
}

fn rust_tool(variable: &str, name: &str) -> Result<Tool, Error> {
    Tool::find(env::var_os(variable).unwrap_or_else(|| name.into()), &files::in_checkout(""))
}
