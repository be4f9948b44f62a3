//! The hooks and the system calls of each platform. On a platform without hooks, only [`Platform`] exists.

#[cfg(all(
    target_os = "linux",
    any(target_env = "gnu", target_env = "musl"),
    any(target_arch = "x86_64", target_arch = "aarch64")
))]
#[expect(unsafe_code, reason = "it binds and replaces functions of the C library")]
pub mod linux;
#[cfg(all(windows, target_env = "msvc", target_arch = "x86_64"))]
#[expect(unsafe_code, reason = "it binds and replaces functions of the system")]
pub mod windows;

/// A kind of process that has hooks of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Platform {
    /// Linux with glibc, on x86-64 or arm64.
    Glibc,
    /// Linux with musl, on x86-64 or arm64.
    Musl,
    /// Windows on x86-64, with Microsoft's toolchain.
    Windows,
    /// macOS on arm64, where only the CLR profiler has hooks.
    MacOs,
}

#[cfg(not(standalone))]
impl Platform {
    /// The platform of one of the compiler's targets. A distribution's compiler may name its own vendor.
    pub fn of(target: &str) -> Option<Self> {
        match Vec::from_iter(target.split('-'))[..] {
            ["x86_64" | "aarch64", _, "linux", "gnu"] => Some(Self::Glibc),
            ["x86_64" | "aarch64", _, "linux", "musl"] => Some(Self::Musl),
            ["x86_64", "pc", "windows", "msvc"] => Some(Self::Windows),
            ["aarch64", "apple", "darwin"] => Some(Self::MacOs),
            _ => None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Platform;

    #[test]
    fn a_target_has_hooks_only_with_a_known_processor_and_c_library() {
        assert_eq!(Platform::of("aarch64-unknown-linux-gnu"), Some(Platform::Glibc));
        assert_eq!(Platform::of("x86_64-alpine-linux-musl"), Some(Platform::Musl));
        for target in ["x86_64-unknown-linux-gnux32", "i686-unknown-linux-gnu", "x86_64-pc-windows-gnu"] {
            assert_eq!(Platform::of(target), None, "{target}");
        }
    }
}
