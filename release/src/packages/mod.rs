//! One module for each kind of package.

mod archives;
mod dotnet;
mod jvm;
mod maven_repository;
mod wheels;

use std::path::PathBuf;

use clap::ValueEnum;

use crate::error::Error;
use crate::release::Release;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Kind {
    /// An archive for each platform, and their checksums
    Archives,
    /// A wheel for each platform
    Wheels,
    /// The package `Ekstazi.Tool`; needs dotnet
    DotnetTool,
    /// The package `Ekstazi`; needs dotnet
    Nuget,
    /// The Maven plugin, and the binaries that it resolves; needs mvn
    MavenPlugin,
    /// The Gradle plugin, and the binaries that it resolves; needs gradle
    GradlePlugin,
}

impl Kind {
    /// Makes the packages, and returns their files.
    pub fn make(self, release: &Release) -> Result<Vec<PathBuf>, Error> {
        match self {
            Self::Archives => archives::make(release),
            Self::Wheels => wheels::make(release),
            Self::DotnetTool => dotnet::tool(release),
            Self::Nuget => dotnet::package(release),
            Self::MavenPlugin => jvm::maven_plugin(release),
            Self::GradlePlugin => jvm::gradle_plugin(release),
        }
    }
}
