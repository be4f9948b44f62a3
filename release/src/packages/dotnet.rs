//! The two NuGet packages. Each holds the binaries of all platforms, so that any SDK and any lock file can use it.

use std::path::PathBuf;

use crate::error::Error;
use crate::files;
use crate::release::{Release, VERSION};
use crate::tool::Tool;

/// Gives both projects the workspace's version and licence.
const METADATA: [&str; 2] = ["Cargo.toml", "adapters/dotnet/hooks/package/metadata.props"];

/// `Ekstazi`, to which a test project refers.
pub fn package(release: &Release) -> Result<Vec<PathBuf>, Error> {
    pack("Ekstazi", "adapters/dotnet/hooks/package", "adapters/dotnet/hooks/ekstazi.targets", release)
}

/// `Ekstazi.Tool`, for `dotnet tool install`.
pub fn tool(release: &Release) -> Result<Vec<PathBuf>, Error> {
    pack("Ekstazi.Tool", "release/dotnet-tool", "release/description.md", release)
}

/// Packs the project in a folder of the checkout, which also needs one file from outside that folder.
fn pack(id: &str, folder: &str, outside: &str, release: &Release) -> Result<Vec<PathBuf>, Error> {
    let stage = files::stage(&[&[folder, outside][..], &METADATA].concat())?;
    let project = stage.path().join(folder);
    for binary in &release.binaries {
        let name = binary.platform.program("ekstazi");
        files::write(project.join("binaries").join(binary.platform.runtime).join(name), &binary.bytes)?;
    }
    let mut dotnet = Tool::find("dotnet", &project)?;
    dotnet.command.args(["pack", "--verbosity", "quiet", "--disable-build-servers", "--output", "packed"]);
    dotnet.run()?;
    // MSBuild would split the path of our own folder at a comma or a semicolon.
    let name = format!("{id}.{VERSION}.nupkg");
    let package = files::read(&project.join("packed").join(&name))?;
    Ok(vec![files::write(release.out.join("nuget").join(name), package)?])
}
