//! The names under which cargo and the compiler start the `ekstazi` binary in place of their usual programs.

use std::path::PathBuf;

use ekstazi_adapter::ShimCall;

use crate::Error;

#[derive(Clone, Copy)]
pub enum Shim {
    /// The `rustc-wrapper`. It is set only if the user has one, which must run after ours.
    Compiler,
    /// The `rustc-workspace-wrapper`, for the workspace's members. A version follows its name.
    MemberCompiler,
    Linker,
    /// The runner under `ekstazi run`.
    Runner,
    Rustdoc,
    /// The runner under plain `cargo test`, which `ekstazi init` sets.
    PlainRunner,
}

impl Shim {
    pub fn named(name: &str) -> Option<Self> {
        if name.starts_with(Self::MemberCompiler.name()) {
            return Some(Self::MemberCompiler);
        }
        [Self::Compiler, Self::Linker, Self::Runner, Self::Rustdoc, Self::PlainRunner]
            .into_iter()
            .find(|shim| shim.name() == name)
    }

    /// A link of this name to the binary, which is made on first use.
    pub fn path(self) -> Result<PathBuf, Error> {
        Ok(ShimCall::link(self.name())?)
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Compiler => "ekstazi-rustc",
            Self::MemberCompiler => "ekstazi-probes",
            Self::Linker => "ekstazi-linker",
            Self::Runner => "ekstazi-runner",
            Self::Rustdoc => "ekstazi-rustdoc",
            Self::PlainRunner => "ekstazi-cargo",
        }
    }
}
