//! A folder in the layout of a Maven repository.

use std::path::PathBuf;

use md5::Md5;
use sha1::Sha1;

use crate::error::Error;
use crate::release::{LICENCE, Release, SUMMARY, VERSION};
use crate::{checksums, files};

const GROUP: &str = "rs.ekstazi";

pub struct Repository {
    folder: PathBuf,
    /// The artifacts that were added, without their checksums.
    pub added: Vec<PathBuf>,
}

impl Repository {
    pub fn of(release: &Release) -> Self {
        Self { folder: release.out.join("maven"), added: Vec::new() }
    }

    /// Adds the file of an artifact whose name has this ending, such as `.jar` or `-CLASSIFIER.gz`.
    pub fn add(&mut self, artifact: &str, ending: &str, content: &[u8]) -> Result<(), Error> {
        let folder = self.folder.join(GROUP.replace('.', "/")).join(artifact).join(VERSION);
        let name = format!("{artifact}-{VERSION}{ending}");
        files::write(folder.join(format!("{name}.md5")), checksums::hex::<Md5>(content))?;
        files::write(folder.join(format!("{name}.sha1")), checksums::hex::<Sha1>(content))?;
        self.added.push(files::write(folder.join(name), content)?);
        Ok(())
    }

    /// Adds a POM, which may depend on one other artifact of ours.
    pub fn add_pom(&mut self, artifact: &str, packaging: &str, dependency: Option<&str>) -> Result<(), Error> {
        let coordinates =
            |id: &str| format!("<groupId>{GROUP}</groupId><artifactId>{id}</artifactId><version>{VERSION}</version>");
        let dependency = dependency.map(|id| format!("<dependency>{}</dependency>", coordinates(id)));
        let licences: String =
            LICENCE.split(" OR ").map(|it| format!("<license><name>{it}</name></license>")).collect();
        let pom = format!(
            r#"<?xml version="1.0" encoding="UTF-8"?>
<project xmlns="http://maven.apache.org/POM/4.0.0">
  <modelVersion>4.0.0</modelVersion>
  {}
  <packaging>{packaging}</packaging>
  <name>{artifact}</name>
  <description>{SUMMARY}</description>
  <licenses>{licences}</licenses>
  <dependencies>{}</dependencies>
</project>
"#,
            coordinates(artifact),
            dependency.unwrap_or_default()
        );
        self.add(artifact, ".pom", pom.as_bytes())
    }
}
