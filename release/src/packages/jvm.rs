//! The Maven and the Gradle plugin, and the artifact from which both take the binary by its classifier.

use std::path::{Path, PathBuf};

use sha2::Sha256;

use super::maven_repository::Repository;
use crate::error::Error;
use crate::release::{Release, VERSION};
use crate::tool::Tool;
use crate::{checksums, container, files};

const BINARY_ARTIFACT: &str = "ekstazi";

/// The sources that both plugins have.
const SHARED: &str = "adapters/jvm/packaged";

/// Where a plugin's project has the list that `PackagedBinary.java` reads.
const LIST: &str = "src/main/resources/org/ekstazi/packaged/binaries.properties";

pub fn maven_plugin(release: &Release) -> Result<Vec<PathBuf>, Error> {
    let (folder, artifact) = ("adapters/jvm/maven-plugin", "ekstazi-maven-plugin");
    let stage = files::stage(&[folder, SHARED, "adapters/jvm/hooks/maven-loader"])?;
    let (project, mut repository) = (stage.path().join(folder), Repository::of(release));
    let mut maven = Tool::find("mvn", &project)?;
    add_binaries(release, &mut repository, &project)?;
    maven.command.args(["--batch-mode", "--quiet", "package"]);
    maven.run()?;
    let jar = project.join(format!("target/{artifact}-{VERSION}.jar"));
    if !jar.exists() {
        return Err(Error::OtherVersion { path: Path::new(folder).join("pom.xml"), version: VERSION });
    }
    repository.add(artifact, ".jar", &files::read(&jar)?)?;
    repository.add(artifact, ".pom", &files::read(&project.join("pom.xml"))?)?;
    Ok(repository.added)
}

pub fn gradle_plugin(release: &Release) -> Result<Vec<PathBuf>, Error> {
    let (folder, artifact) = ("adapters/jvm/gradle-plugin", "ekstazi-gradle-plugin");
    let stage = files::stage(&[folder, SHARED])?;
    let (project, mut repository) = (stage.path().join(folder), Repository::of(release));
    let mut gradle = Tool::find("gradle", &project)?;
    add_binaries(release, &mut repository, &project)?;
    gradle.command.args(["--quiet", "--no-daemon", "jar"]);
    gradle.run()?;
    repository.add(artifact, ".jar", &files::read(&project.join(format!("build/libs/{artifact}.jar")))?)?;
    repository.add_pom(artifact, "jar", None)?;
    // Gradle finds a plugin by this marker, which is named after the plugin's id.
    repository.add_pom("rs.ekstazi.gradle.plugin", "pom", Some(artifact))?;
    Ok(repository.added)
}

/// Adds the binaries to the repository, and their checksums to the project of a plugin, which starts no other file.
fn add_binaries(release: &Release, repository: &mut Repository, project: &Path) -> Result<(), Error> {
    let mut list = format!("version={VERSION}\n");
    for binary in &release.binaries {
        let (classifier, bytes) = (binary.platform.classifier, &binary.bytes);
        let packed = container::gzip(bytes).map_err(Error::file("pack", classifier.as_ref()))?;
        repository.add(BINARY_ARTIFACT, &format!("-{classifier}.gz"), &packed)?;
        list +=
            &format!("{classifier}.sha256={}\n{classifier}.size={}\n", checksums::hex::<Sha256>(bytes), bytes.len());
    }
    files::write(project.join(LIST), list)?;
    repository.add_pom(BINARY_ARTIFACT, "pom", None)
}
