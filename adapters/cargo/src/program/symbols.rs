//! What a symbol's name tells: its readable form, its crate, and the effects of well-known library functions.

use std::ops::BitOr;
use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

/// What a function may do, itself or through code that has no probe.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Effects(u8);

impl Effects {
    /// It reads the source location of a panic or a call.
    pub const READS_LINES: Self = Self(1);
    /// It uses the C library's list of all variables, which no hook sees.
    pub const READS_ALL_VARIABLES: Self = Self(2);
    /// It reaches files, programs or sockets past the hooks. That matters only where the witness is missing.
    pub const BYPASSES_HOOKS: Self = Self(4);
    /// It uses a cell that is filled once.
    pub const FILLS_ONCE: Self = Self(8);
    /// It takes a lock.
    pub const LOCKS: Self = Self(16);
    /// It uses the standard input, whose buffer another test may have filled.
    pub const READS_INPUT: Self = Self(32);
    /// It has the standard library walk over all variables. The log shows whether that happened.
    pub const WALKS_VARIABLES: Self = Self(64);

    /// Whether any effect in `any` is among these.
    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// Those that are left to allow for in a process, given whether the witness watched it.
    pub fn unless_watched(self, was_watched: bool) -> Self {
        if was_watched { self.without(Self::BYPASSES_HOOKS) } else { self }
    }

    /// The effects of the function or the variable with this readable name.
    pub fn of(name: &str) -> Self {
        // Generic arguments name types that the function need not touch.
        let path = name.split("::<").next().unwrap_or(name);
        let (owner, last) = path.rsplit_once("::").unwrap_or(("", path));
        let owner = owner.trim_start_matches('<');
        let owner = owner.split_once('<').map_or(owner, |(head, _)| head);
        let is_of = |types: &[&str]| types.iter().any(|it| owner.contains(it));
        match last {
            "set_hook" | "update_hook" if owner.starts_with("std::") => Self::READS_LINES,
            "line" | "column" | "file" | "file_as_c_str" | "fmt" | "eq" | "cmp" | "partial_cmp" | "hash"
                if is_of(&["core::panic::location::Location", "PanicInfo", "PanicHookInfo"]) =>
            {
                Self::READS_LINES
            }
            "vars" | "vars_os" if owner == "std::env" => Self::WALKS_VARIABLES,
            "stdin" if owner == "std::io::stdio" => Self::READS_INPUT,
            "environ" | "__environ" if owner.is_empty() => Self::READS_ALL_VARIABLES,
            "open" | "openat" | "openat2" | "stat" | "statat" | "statx" | "lstat" | "access" | "accessat"
            | "readlink" | "readlinkat" | "connect" | "sendto" | "execve" | "io_uring_setup"
                if (owner.starts_with("rustix::backend") && owner.ends_with("syscalls")) || is_of(&["io_uring::"]) =>
            {
                Self::BYPASSES_HOOKS
            }
            _ if owner.is_empty() && is_unhooked(last) => Self::BYPASSES_HOOKS,
            "drop" | "new" | "default" => Self::default(),
            _ if is_of(&["::Once", "::Lazy"]) => Self::FILLS_ONCE,
            _ if is_of(&["::Mutex", "::RwLock", "::DashMap", "::ArcSwap"]) => Self::LOCKS,
            _ => Self::default(),
        }
    }
}

impl BitOr for Effects {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

/// A symbol as people write it, without the hashes that change with versions and folders.
pub fn readable(symbol: &[u8]) -> String {
    format!("{:#}", rustc_demangle::demangle(&String::from_utf8_lossy(symbol)))
}

/// A quick test of whether a symbol can have effects, which avoids the slow demangling of most.
pub fn may_have_effects(symbol: &[u8]) -> bool {
    const HINTS: [&str; 15] = [
        "_hook", "Location", "Panic", "vars", "environ", "syscalls", "io_uring", "Once", "Lazy", "Mutex", "RwLock",
        "DashMap", "ArcSwap", "3env", "5stdin",
    ];
    static FINDER: LazyLock<AhoCorasick> = LazyLock::new(|| finder(&HINTS));
    FINDER.is_match(symbol) || (!is_mangled(symbol) && str::from_utf8(symbol).is_ok_and(is_unhooked))
}

/// Finds any of these parts in a symbol.
pub fn finder(parts: &[&str]) -> AhoCorasick {
    AhoCorasick::new(parts).expect("a few short parts are within the limits")
}

/// Whether a function of the C library reaches files, programs or servers by calls inside that library, which no hook sees.
fn is_unhooked(symbol: &str) -> bool {
    const NAMES: &str = "glob scandir scandirat freopen ftw nftw fts_open wordexp execl execlp execle fexecve execveat \
        pidfd_spawn pidfd_spawnp dlopen dlmopen truncate renameat2 symlinkat euidaccess statvfs pathconf getxattr \
        lgetxattr listxattr llistxattr inotify_add_watch setmntent shm_open sem_open mq_open sendmmsg getaddrinfo_a \
        gethostbyname gethostbyname_r gethostbyname2 gethostbyaddr getnameinfo res_query res_search";
    static FUNCTIONS: LazyLock<FxHashSet<&str>> = LazyLock::new(|| NAMES.split(' ').collect());
    FUNCTIONS.contains(symbol.split('@').next().unwrap_or(symbol).trim_end_matches("64"))
}

/// Whether a function is one of the standard library's that tell only whether a path exists, and as what.
pub fn asks_for_kind(function: &str) -> bool {
    let name = function.replace(['<', '>'], "");
    let (owner, function) = name.rsplit_once("::").unwrap_or_default();
    (owner == "std::path::Path" || owner.starts_with("std::sys::fs"))
        && ["exists", "try_exists", "is_file", "is_dir", "is_symlink"].contains(&function)
}

/// Whether a symbol is one of the functions that the macros of the `log` crate call.
pub fn is_logging(symbol: &[u8]) -> bool {
    symbol.starts_with(b"_ZN3log13__private_api")
        || (defining_crate(symbol) == Some(b"log") && readable(symbol).starts_with("log::__private_api::"))
}

/// Whether a symbol is the entry point of the standard harness, `test::test_main_static`.
pub fn starts_harness(symbol: &str) -> bool {
    symbol.contains("4test16test_main_static")
}

/// Whether a function is the standard library's code for starting a process, into which no user's code is inlined.
pub fn starts_processes(function: &str) -> bool {
    ["std::sys::process::", "std::process::Command"].iter().any(|it| function.trim_start_matches('<').starts_with(it))
}

pub fn is_mangled(symbol: &[u8]) -> bool {
    symbol.starts_with(b"_R") || symbol.starts_with(b"_Z")
}

/// Whether rustc chose a symbol's name, so that no other library can mean it.
pub fn is_rusts(symbol: &[u8]) -> bool {
    // In the legacy scheme a hash comes last. Link-time optimisation appends a number.
    let has_hash = |name: &[u8]| name.last_chunk::<20>().is_some_and(|end| end.starts_with(b"17h") && end[19] == b'E');
    let is_legacy = || symbol.starts_with(b"_ZN") && symbol.rsplit(|byte| *byte == b'.').any(has_hash);
    symbol.starts_with(b"_R") || symbol.starts_with(b"anon.") || is_legacy()
}

/// The crate that defines a symbol of the `v0` scheme. Returns `None` for a trait's provided method.
pub fn defining_crate(symbol: &[u8]) -> Option<&[u8]> {
    fn past_disambiguator(rest: &[u8]) -> Option<&[u8]> {
        if rest.starts_with(b"s") { rest.splitn(2, |byte| *byte == b'_').nth(1) } else { Some(rest) }
    }
    let mut rest = symbol.strip_prefix(b"_R")?;
    loop {
        rest = match rest {
            [b'I', rest @ ..] | [b'N', _, rest @ ..] => rest,
            [b'M' | b'X', rest @ ..] => past_disambiguator(rest)?,
            [b'C', rest @ ..] => break crate_name(past_disambiguator(rest)?),
            _ => return None,
        };
    }
}

fn crate_name(text: &[u8]) -> Option<&[u8]> {
    let (digits, rest) = text.split_at(text.iter().position(|byte| !byte.is_ascii_digit())?);
    rest.strip_prefix(b"_").unwrap_or(rest).get(..str::from_utf8(digits).ok()?.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_generic_function_belongs_to_the_crate_that_defines_it() {
        for (symbol, expected) in [
            ("_RNvNtCs1234_3app4idle3one", Some("app")),
            ("_RNvMs0_Cs1234_3appNtB5_4Cart5total", Some("app")),
            ("_RINvNtCs99_4core3ptr13drop_in_placeNtCs1234_3app4CartEBH_", Some("core")),
            ("_RNvYNtCs1234_3app4TileNtB4_5Shape5sidesB4_", None),
            ("_ZN3app3one17h0123456789abcdefE", None),
        ] {
            assert_eq!(defining_crate(symbol.as_bytes()), expected.map(str::as_bytes), "{symbol}");
        }
    }

    #[test]
    fn a_name_of_c_or_cpp_is_not_rusts() {
        for (symbol, expected) in [
            ("_RNvNtCs1234_3app4idle3one", true),
            ("_ZN3app3one17h0123456789abcdefE", true),
            ("_ZN40_$LT$app..A$u20$as$u20$app..B$GT$3one17h0123456789abcdefE.llvm.42", true),
            ("_ZNSt6vectorIiSaIiEE9push_backERKi", false),
            ("malloc", false),
        ] {
            assert_eq!(is_rusts(symbol.as_bytes()), expected, "{symbol}");
        }
    }

    #[test]
    fn effects_come_from_the_function_and_not_from_its_arguments() {
        for (name, effects) in [
            ("<core::panic::location::Location>::line", Effects::READS_LINES),
            ("core::panic::location::Location::line", Effects::READS_LINES),
            ("<core::panic::location::Location as core::fmt::Display>::fmt", Effects::READS_LINES),
            ("<core::panic::location::Location>::caller", Effects::default()),
            ("std::env::vars_os", Effects::WALKS_VARIABLES),
            ("rustix::backend::fs::syscalls::openat", Effects::BYPASSES_HOOKS),
            ("rustix::backend::fs::syscalls::rename", Effects::default()),
            ("<std::sync::once_lock::OnceLock<u32>>::get_or_init::<app::f::{closure#0}>", Effects::FILLS_ONCE),
            ("<std::sync::poison::mutex::Mutex<alloc::vec::Vec<u8>>>::lock", Effects::LOCKS),
            ("core::mem::drop::<std::sync::poison::mutex::Mutex<u8>>", Effects::default()),
            ("<app::Text>::line", Effects::default()),
        ] {
            assert_eq!(Effects::of(name), effects, "{name}");
        }
    }
}
