//! The platforms of a release, and what each kind of package calls them.

/// The oldest glibc that the hooks support is 2 dot this.
pub const OLDEST_GLIBC: u32 = 28;

#[derive(Debug, PartialEq, Eq)]
pub struct Platform {
    /// Rust's name.
    pub target: &'static str,
    pub system: System,
    pub processor: Processor,
    /// .NET's runtime identifier.
    pub runtime: &'static str,
    /// Maven's classifier, as protoc spells it.
    pub classifier: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum System {
    Linux,
    Windows,
    MacOs,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Processor {
    X64,
    Arm64,
}

/// The binaries for Linux are static, so each runs with any C library.
pub static ALL: [Platform; 5] = [
    Platform::new("x86_64-unknown-linux-musl", System::Linux, Processor::X64, "linux-x64", "linux-x86_64"),
    Platform::new("aarch64-unknown-linux-musl", System::Linux, Processor::Arm64, "linux-arm64", "linux-aarch_64"),
    Platform::new("x86_64-pc-windows-msvc", System::Windows, Processor::X64, "win-x64", "windows-x86_64"),
    Platform::new("aarch64-apple-darwin", System::MacOs, Processor::Arm64, "osx-arm64", "osx-aarch_64"),
    Platform::new("x86_64-apple-darwin", System::MacOs, Processor::X64, "osx-x64", "osx-x86_64"),
];

/// What takes the place of a static binary on a machine that cannot build one.
pub static WITH_GLIBC: [Platform; 2] = [
    Platform { target: "x86_64-unknown-linux-gnu", ..ALL[0] },
    Platform { target: "aarch64-unknown-linux-gnu", ..ALL[1] },
];

impl Platform {
    const fn new(
        target: &'static str,
        system: System,
        processor: Processor,
        runtime: &'static str,
        classifier: &'static str,
    ) -> Self {
        Self { target, system, processor, runtime, classifier }
    }

    /// Whether a package has room for only one of the two.
    pub fn is_like(&self, other: &Self) -> bool {
        self.runtime == other.runtime
    }

    /// The name of a program's file.
    pub fn program(&self, name: &str) -> String {
        if self.system == System::Windows { format!("{name}.exe") } else { name.to_owned() }
    }
}
