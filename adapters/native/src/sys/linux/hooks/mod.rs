//! The hooks that both recorders have. They are macros, so that only a recorder exports them.

mod files;
mod processes;
mod sockets;

/// Defines the hooks for files, variables, child processes and sockets. They report to a [`Recorder`](crate::Recorder).
#[macro_export]
macro_rules! libc_hooks {
    ($recorder:ty) => {
        // Each block keeps its imports and helper functions to itself.
        const _: () = {
            $crate::file_hooks!($recorder);
        };
        const _: () = {
            $crate::process_hooks!($recorder);
        };
        const _: () = {
            $crate::socket_hooks!($recorder);
        };
    };
}
