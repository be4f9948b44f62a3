//! This crate as text, for adapters that compile it with `rustc` directly.

macro_rules! sources {
    ($($path:literal)*) => { &[$(($path, include_str!($path))),*] };
}

/// The path and the text of each file. The root is `lib.rs`.
pub const SOURCES: &[(&str, &str)] = sources! {
    "lib.rs" "format.rs" "open_flags.rs" "recorder.rs" "system_calls.rs" "witness.rs" "sys/mod.rs"
    "sys/linux/mod.rs" "sys/linux/c.rs" "sys/linux/interpose.rs" "sys/linux/paths.rs" "sys/linux/witness.rs"
    "sys/linux/aarch64.rs" "sys/linux/x86_64.rs" "sys/linux/flags.rs" "sys/linux/wrap.rs"
    "sys/linux/hooks/mod.rs" "sys/linux/hooks/files.rs" "sys/linux/hooks/processes.rs" "sys/linux/hooks/sockets.rs"
    "sys/windows/mod.rs" "sys/windows/api.rs" "sys/windows/files.rs" "sys/windows/libraries.rs" "sys/windows/paths.rs"
    "sys/windows/processes.rs" "sys/windows/redirect.rs" "sys/windows/registry.rs" "sys/windows/sockets.rs"
};

/// The options with which `rustc` turns [`SOURCES`] into `libekstazi_native.rlib`.
pub const RUSTC_OPTIONS: [&str; 5] =
    ["--edition=2021", "--crate-type=rlib", "--crate-name=ekstazi_native", "--cfg=standalone", "--cap-lints=allow"];
