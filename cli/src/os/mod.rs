//! Processes, signals and exit statuses. All of this crate's platform-specific code is here.

pub mod exit;
pub mod process;
#[cfg(unix)]
mod unix;
pub mod watchdog;
#[cfg(not(unix))]
mod windows;

/// musl's own allocator takes one lock for all threads.
#[cfg(target_env = "musl")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;
