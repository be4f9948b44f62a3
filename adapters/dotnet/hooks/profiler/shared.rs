//! The memory that the probes read and the managed half fills in.

use std::sync::atomic::{AtomicI64, AtomicU8, AtomicUsize};

/// The most methods that a project may have. The adapter knows this limit too.
const METHODS: usize = 1 << 22;

/// `Shared` in `Native.cs` mirrors this.
#[repr(C)]
pub struct Shared {
    /// Goes up whenever the start or the end of something must be told from what went before.
    pub clock: AtomicI64,
    /// The clock at the last use of an input.
    pub last_use: AtomicI64,
    // Entry points of the managed half, which are zero until it has started.
    pub hit: AtomicUsize,
    pub enter: AtomicUsize,
    pub wrote: AtomicUsize,
    pub commit: AtomicUsize,
    pub before_call: AtomicUsize,
    pub after_call: AtomicUsize,
    pub event: AtomicUsize,
    pub bytes_of_thread: AtomicUsize,
    pub bytes_of_process: AtomicUsize,
    /// A method's probe is skipped while its byte is set.
    pub gates: [AtomicU8; METHODS],
}

pub static SHARED: Shared = Shared {
    clock: AtomicI64::new(0),
    last_use: AtomicI64::new(0),
    hit: AtomicUsize::new(0),
    enter: AtomicUsize::new(0),
    wrote: AtomicUsize::new(0),
    commit: AtomicUsize::new(0),
    before_call: AtomicUsize::new(0),
    after_call: AtomicUsize::new(0),
    event: AtomicUsize::new(0),
    bytes_of_thread: AtomicUsize::new(0),
    bytes_of_process: AtomicUsize::new(0),
    gates: [const { AtomicU8::new(0) }; METHODS],
};
