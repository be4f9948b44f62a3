//! The layout of the log, which the runtime writes and the adapter reads.
//!
//! The log is shared memory, so it survives an abort, and all processes of one execution append to it in one order.
//! A record starts with a word whose high half is the thread. Its low half is the number of a probe, or [`EVENT`] with
//! a kind. An event goes on with a word that holds the count of its numbers and the length of its text, and then those.

/// Children inherit the log under this descriptor, which outlasts `env_clear`.
pub const DESCRIPTOR: i32 = 213;
/// The size of the log. Only what is written takes memory.
pub const SIZE: u64 = 1 << 32;
/// The first word.
pub const MAGIC: u64 = u64::from_le_bytes(*b"EKZ\0log2");

/// Where the end of the records stands, counted from [`RECORDS`].
pub const CURSOR: usize = 8;
/// Where the number of the last thread stands.
pub const THREADS: usize = 16;
/// Where a word says whether the first thread's standard output is copied.
pub const COPIES_OUTPUT: usize = 24;
/// Where the count of probes stands that the first process must have to heed the next three words.
pub const OWN_PROBES: usize = 32;
/// Where a word says whether it asks at [`SOCKET`] before each test.
pub const IS_GATED: usize = 40;
/// Where the address of the harness's table stands.
pub const TABLE: usize = 48;
/// Where the count of its slots stands, or zero. That many words end the log, and give each slot's former position.
pub const SLOTS: usize = 56;
/// Where three words identify the standard streams of the first process.
pub const STREAMS: usize = 64;
/// Where the records start.
pub const RECORDS: usize = 88;

/// The descriptor of the socket. The first byte of a message is its kind.
pub const SOCKET: i32 = 214;
/// The length of the longest message.
pub const MESSAGE: usize = 1024;
/// The rest is what the harness printed.
pub const PRINTED: u8 = b'p';
/// The harness starts a test. The answer is [`GO`] or [`HOLD`], and after that [`GO`] or [`EXIT`] once for all.
pub const ASKS: u8 = b'?';
/// An admitted test has ended.
pub const ENDED: u8 = b'e';
/// The test runs.
pub const GO: u8 = b'g';
/// It waits, as do all later ones.
pub const HOLD: u8 = b'h';
/// The process ends.
pub const EXIT: u8 = b'x';

/// Marks an event.
pub const EVENT: u32 = 1 << 31;

// The kinds of event. Those from `FILE` on have two numbers, and then the return addresses on the stack.

/// A process starts, as a new thread. Numbers: its id, its parent's, its count of probes and the time. Text: its program.
pub const PROCESS: u32 = 1;
/// A thread starts. Numbers: its parent and the time.
pub const THREAD: u32 = 2;
/// A thread ends. Number: the time.
pub const END: u32 = 3;
/// A process ends in order. Numbers: the start and the end of the watched data, then for each word that changed its
/// address, the bits that ever differed and those that differ now.
pub const CHANGES: u32 = 4;
/// Text: what the first thread wrote to standard output.
pub const OUTPUT: u32 = 5;
/// A process has printed a place in its source to standard error, as a panic and `dbg!` do.
pub const PLACE: u32 = 6;
/// Numbers: the action and what was found, by their places in the trace format's lists. Text: the absolute path.
pub const FILE: u32 = 7;
/// Text: the variable's name.
pub const VARIABLE: u32 = 8;
/// Number: the child's id, or zero. Text: the program.
pub const SPAWN: u32 = 9;
/// Text: the socket address that this process now has.
pub const BIND: u32 = 10;
/// Text: the socket address that it talks to.
pub const CONNECT: u32 = 11;
/// Text: a host name that it looks up.
pub const RESOLVE: u32 = 12;
/// It reads the standard input of the first process. Number: whether that is `/dev/null`.
pub const INPUT: u32 = 13;
/// It asks whether a standard stream of the first process is a terminal. Number: the descriptor.
pub const TERMINAL: u32 = 14;
/// It asks for its working folder, as the standard library does to print a backtrace.
pub const FOLDER: u32 = 15;
