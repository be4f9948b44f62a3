//! Builds `ekstazi` for each platform that this machine has the tools for.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use cargo_metadata::Message;

use crate::error::Error;
use crate::files;
use crate::platform::{self, Platform, System};
use crate::tool::Tool;

pub fn build_all(sysroots: &[(&Platform, PathBuf)]) -> Result<Vec<(&'static Platform, PathBuf)>, Error> {
    let (host, mut built) = (ask_rustc(&["--print", "host-tuple"])?, Vec::new());
    for platform in &platform::ALL {
        let sysroot = sysroots.iter().find_map(|(owner, folder)| (*owner == platform).then_some(folder.as_path()));
        match lack(platform, &host)? {
            Some(remedy) => eprintln!("note: to build for {}, {remedy}", platform.target),
            None => built.push((platform, build(platform, sysroot)?)),
        }
    }
    if built.is_empty() { Err(Error::NoPlatform) } else { Ok(built) }
}

/// What the user must do before this machine can build for a platform.
fn lack(platform: &Platform, host: &str) -> Result<Option<String>, Error> {
    let target = platform.target;
    let linker = format!("CARGO_TARGET_{}_LINKER", target.to_uppercase().replace('-', "_"));
    // Apple's linker serves both processors.
    let links_natively = target == host || (platform.system == System::MacOs && host.ends_with("-apple-darwin"));
    Ok(if !Path::new(&ask_rustc(&["--print", "target-libdir", "--target", target])?).is_dir() {
        Some(format!("run `rustup target add {target}`"))
    } else if !links_natively && env::var_os(&linker).is_none() {
        Some(format!("set {linker}"))
    } else {
        None
    })
}

fn build(platform: &Platform, sysroot: Option<&Path>) -> Result<PathBuf, Error> {
    let mut cargo = rust_tool("CARGO", "cargo")?;
    cargo.command.args(["rustc", "--release", "--locked", "--package", "ekstazi", "--bin", "ekstazi"]);
    cargo.command.args(["--target", platform.target, "--message-format", "json-render-diagnostics"]);
    cargo.command.arg("--").args(sysroot.map(link_options).transpose()?.unwrap_or_default());
    cargo.command.env("CARGO_PROFILE_RELEASE_STRIP", "symbols");
    let program = Message::parse_stream(cargo.output()?.as_slice()).find_map(|message| match message {
        Ok(Message::CompilerArtifact(artifact)) => artifact.executable,
        _ => None,
    });
    program.map(Into::into).ok_or(Error::NothingBuilt(platform.target))
}

/// Only the last link needs these, since it is what gives each symbol its version.
fn link_options(sysroot: &Path) -> Result<Vec<OsString>, Error> {
    let root = sysroot.read_dir().and_then(|_| std::path::absolute(sysroot)).map_err(Error::file("open", sysroot))?;
    let option = |start: &str, folder: &str| [start.as_ref(), root.join(folder).as_os_str()].into_iter().collect();
    Ok(vec![
        option("-Clink-arg=--sysroot=", ""),
        option("-Clink-arg=-B", "usr/lib64"),
        option("-Clink-arg=-L", "usr/lib64"),
        option("-Clink-arg=-L", "lib64"),
        // This machine's libgcc_s needs this machine's glibc, but the program will load that of its own machine.
        "-Clink-arg=-Wl,--allow-shlib-undefined".into(),
    ])
}

fn ask_rustc(arguments: &[&str]) -> Result<String, Error> {
    let mut rustc = rust_tool("RUSTC", "rustc")?;
    rustc.command.args(arguments);
    Ok(String::from_utf8_lossy(&rustc.output()?).trim().to_owned())
}

fn rust_tool(variable: &str, name: &str) -> Result<Tool, Error> {
    Tool::find(env::var_os(variable).unwrap_or_else(|| name.into()), &files::in_checkout(""))
}
