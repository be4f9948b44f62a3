//! Archives. `cargo binstall` and the GitHub Action rely on their names and their layout.

use std::path::PathBuf;

use sha2::Sha256;

use crate::container::{self, Entry};
use crate::error::Error;
use crate::platform::System;
use crate::release::{LICENCE_FILES, Release, VERSION};
use crate::{checksums, files};

/// The binary acts by the name that it is started under. Both are copies, since not every unpacker makes links.
const PROGRAMS: [&str; 2] = ["ekstazi", "cargo-ekstazi"];

pub fn make(release: &Release) -> Result<Vec<PathBuf>, Error> {
    let (folder, mut made, mut sums) = (release.out.join("archives"), Vec::new(), String::new());
    for binary in &release.binaries {
        let (platform, stem) = (binary.platform, format!("ekstazi-{VERSION}-{}", binary.platform.target));
        let programs = PROGRAMS.map(|name| Entry::program(format!("{stem}/{}", platform.program(name)), &binary.bytes));
        let licences = LICENCE_FILES.map(|(name, text)| Entry::text(format!("{stem}/{name}"), text));
        let entries: Vec<_> = programs.into_iter().chain(licences).collect();
        let (name, archive) = match platform.system {
            System::Windows => (format!("{stem}.zip"), container::zip(&entries)),
            System::Linux | System::MacOs => (format!("{stem}.tar.gz"), container::tar_gz(&entries)),
        };
        let archive = archive.map_err(Error::file("pack", name.as_ref()))?;
        sums += &format!("{}  {name}\n", checksums::hex::<Sha256>(&archive));
        made.push(files::write(folder.join(name), archive)?);
    }
    made.push(files::write(folder.join("SHA256SUMS"), sums)?);
    Ok(made)
}
