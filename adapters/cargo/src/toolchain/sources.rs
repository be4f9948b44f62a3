//! The runtime's source code, which the adapter embeds for the user's compiler to build.

use std::fs;
use std::path::Path;

use crate::error::Error;

macro_rules! sources {
    ($($path:literal)*) => { &[$(($path, include_str!(concat!("../../hooks/", $path)))),*] };
}

/// The path and the text of each file.
pub const RUNTIME: &[(&str, &str)] = sources! {
    "lib.rs" "lines.rs" "log.rs" "process.rs" "schedule.rs" "statics.rs" "streams.rs" "stub.rs" "threads.rs"
    "witness.rs"
    "sys/mod.rs" "sys/elf.rs" "sys/hooks.rs" "sys/linux.rs" "sys/pthreads.rs" "sys/stack.rs"
    "sys/aarch64.rs" "sys/x86_64.rs"
};

/// The options for `rustc` that all builds of these files share.
pub const RUNTIME_OPTIONS: [&str; 5] = [
    "--edition=2021",
    "--crate-name=ekstazi_runtime",
    "--cfg=standalone",
    "--cap-lints=allow",
    "--extern=ekstazi_native",
];

pub fn write(sources: &[(&str, &str)], folder: &Path) -> Result<(), Error> {
    for (name, text) in sources {
        let path = folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(folder)).map_err(Error::file("create", folder))?;
        fs::write(&path, text).map_err(Error::file("write", &path))?;
    }
    Ok(())
}
