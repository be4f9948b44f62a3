//! The memory that the probes read and the managed recorder fills in.

use std::sync::atomic::{AtomicI64, AtomicU8, AtomicUsize};

/// The most methods that a project may have. The adapter knows this limit too.
const MAX_METHODS: usize = 1 << 22;

/// `Shared` in `Native.cs` mirrors this.
#[repr(C)]
pub struct Shared {
    /// A logical clock. It ticks wherever earlier events must be told from later ones, as when a builder call starts.
    pub clock: AtomicI64,
    /// The clock at the last use of an input.
    pub last_use: AtomicI64,
    // The entry points of the managed recorder. They are zero until it has started.
    pub hit: AtomicUsize,
    pub enter: AtomicUsize,
    pub point: AtomicUsize,
    pub wrote: AtomicUsize,
    pub commit: AtomicUsize,
    pub before_call: AtomicUsize,
    pub after_call: AtomicUsize,
    pub event: AtomicUsize,
    pub bytes_of_thread: AtomicUsize,
    pub bytes_of_process: AtomicUsize,
    /// A method's probe is skipped while its byte is set.
    pub skip_flags: [AtomicU8; MAX_METHODS],
}

pub static SHARED: Shared = Shared {
    clock: AtomicI64::new(0),
    last_use: AtomicI64::new(0),
    hit: AtomicUsize::new(0),
    enter: AtomicUsize::new(0),
    point: AtomicUsize::new(0),
    wrote: AtomicUsize::new(0),
    commit: AtomicUsize::new(0),
    before_call: AtomicUsize::new(0),
    after_call: AtomicUsize::new(0),
    event: AtomicUsize::new(0),
    bytes_of_thread: AtomicUsize::new(0),
    bytes_of_process: AtomicUsize::new(0),
    skip_flags: [const { AtomicU8::new(0) }; MAX_METHODS],
};
