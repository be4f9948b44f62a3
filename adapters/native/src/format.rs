//! The events that hooks report, and the layout of the Rust runtime's log.
//!
//! Both recorders get the events from [`FILE`] to [`RESOLVE`]. The profiler writes them as lines of text, so all else
//! here is only for the Rust runtime and the cargo adapter, which reads its log.
//!
//! That log is shared memory, so it survives an abort, and all processes of one execution append to it in one sequence.
//! It is made of 64-bit words: a header, then entries. An entry starts with a word whose high half is the thread's
//! number. The low half is a probe's number, or [`EVENT`] plus a kind. An event continues with a word that holds the
//! count of its numbers and the length of its text, then the numbers, then the text.

/// The file descriptor under which child processes inherit the log. Unlike a variable, it survives `env_clear`.
pub const DESCRIPTOR: i32 = 213;
/// The size of the log. Only what is written takes memory.
pub const SIZE: u64 = 1 << 32;
/// The first word of the header.
pub const MAGIC: u64 = u64::from_le_bytes(*b"EKZ\0log3");

// The offsets of the header's other words.

/// The end of the entries, counted from [`RECORDS`].
pub const CURSOR: usize = 8;
/// The last thread number that was given out.
pub const THREADS: usize = 16;
/// Whether the first thread's standard output is copied into the log.
pub const COPIES_OUTPUT: usize = 24;
/// The probe count of the program that the next three words are meant for. Any other program ignores them.
pub const OWN_PROBES: usize = 32;
/// Whether the program asks the adapter over [`SOCKET`] before it starts each test.
pub const CHECKS_ADMISSION: usize = 40;
/// The address of the harness's table of tests.
pub const TABLE: usize = 48;
/// The length of that table, or zero to keep its order. That many words end the log: each slot's former position.
pub const SLOTS: usize = 56;
/// Three words that identify the standard streams of the first process.
pub const STREAMS: usize = 64;
/// How many more processes may load the witness.
pub const WITNESS_HOSTS: usize = 88;
/// The path of the witness's file, as a C string. It is empty if there is no witness.
pub const WITNESS_PATH: usize = 96;
/// The room for that path.
pub const WITNESS_PATH_SIZE: usize = 64;
/// A C string that the path of a program must contain for the program to load the witness.
pub const WITNESS_PROGRAM: usize = WITNESS_PATH + WITNESS_PATH_SIZE;
/// The first entry.
pub const RECORDS: usize = WITNESS_PROGRAM + 256;

// The admission check, by which the adapter stops a run between two tests.

/// The file descriptor of the socket to the adapter. The first byte of a message is its kind.
pub const SOCKET: i32 = 214;
/// The length of the longest message.
pub const MESSAGE: usize = 1024;
/// To the adapter: the rest of the message is what the harness printed.
pub const PRINTED: u8 = b'p';
/// To the adapter: may the next test start? The answer is [`GO`] or [`HOLD`].
pub const ASKS: u8 = b'?';
/// To the adapter: an admitted test has ended.
pub const ENDED: u8 = b'e';
/// From the adapter: run the test.
pub const GO: u8 = b'g';
/// From the adapter: this test and all later tests wait for one more answer, [`GO`] or [`EXIT`].
pub const HOLD: u8 = b'h';
/// From the adapter: end the process.
pub const EXIT: u8 = b'x';

/// The bit that tells an event from a probe's number.
pub const EVENT: u32 = 1 << 31;

// The kinds of event. Those from `FILE` on have two numbers. In the log, the witness's position follows, and then the
// return addresses on the stack.

/// A process starts, as a new thread. Numbers: its id, its parent's id, its probe count, the time. Text: its program.
pub const PROCESS: u32 = 1;
/// A thread starts. Numbers: its parent thread and the time.
pub const THREAD: u32 = 2;
/// A thread ends. Number: the time.
pub const END: u32 = 3;
/// A process exits normally. Numbers: the start and the end of its static data, then for each word that changed its
/// address, the bits that ever differed and the bits that differ now.
pub const CHANGES: u32 = 4;
/// The first thread wrote to standard output. Text: what it wrote.
pub const OUTPUT: u32 = 5;
/// A process printed a source location to standard error, as a panic and `dbg!` do.
pub const PLACE: u32 = 6;
/// A thread uses a path. Numbers: an [`action`], and what was [`found`] there before. Text: the absolute path.
pub const FILE: u32 = 7;
/// A thread reads an environment variable. Text: its name.
pub const VARIABLE: u32 = 8;
/// A thread starts a program. Number: the child's id, or zero. Text: the program.
pub const SPAWN: u32 = 9;
/// A thread has bound a socket. Text: the socket's address.
pub const BIND: u32 = 10;
/// A thread connects or sends to a socket. Text: the peer's address.
pub const CONNECT: u32 = 11;
/// A thread looks up a host. Text: the host's name.
pub const RESOLVE: u32 = 12;
/// A thread reads the standard input of the first process. Number: whether that is `/dev/null`.
pub const INPUT: u32 = 13;
/// A thread asks whether a standard stream of the first process is a terminal. Number: the file descriptor.
pub const TERMINAL: u32 = 14;
/// A thread asks for the working folder, as the standard library does to print a backtrace.
pub const FOLDER: u32 = 15;
/// A thread starts to walk over all environment variables.
pub const WALK: u32 = 16;
/// A thread asks the description of a log message for something that may show its line. Number: the description's
/// address if the thread asks only for its name, and otherwise zero. This event has no stack.
pub const LINE: u32 = 17;
/// Code may reach an input past the hooks, where no witness sees it. Text: through what.
pub const UNSEEN: u32 = 18;

/// The variable that gives the observer on Windows the path of its log. An entry there is three 32-bit words and a text:
/// the kind, the two numbers in a half each, and the text's length. A [`PROCESS`] entry shows that the hooks are in place.
pub const OBSERVER_LOG: &str = "EKSTAZI_OBSERVER_LOG";

/// What a [`FILE`] event does with its path.
pub mod action {
    /// Checks whether it exists.
    pub const PROBE: u64 = 0;
    /// Reads its metadata.
    pub const MEASURE: u64 = 1;
    /// Reads its contents.
    pub const READ: u64 = 2;
    /// Lists the folder.
    pub const LIST: u64 = 3;
    /// Writes to it, and keeps what it held.
    pub const WRITE: u64 = 4;
    /// Overwrites all of it.
    pub const REPLACE: u64 = 5;
    /// Deletes it.
    pub const REMOVE: u64 = 6;

    /// The trace format's word for each action.
    pub const NAMES: [&str; 7] = ["probe", "measure", "read", "list", "write", "replace", "remove"];
}

/// What was at the path of a [`FILE`] event before the action.
pub mod found {
    /// Nothing.
    pub const ABSENT: u64 = 0;
    /// Anything but a folder.
    pub const FILE: u64 = 1;
    /// A folder.
    pub const FOLDER: u64 = 2;

    /// The trace format's word for each case.
    pub const NAMES: [&str; 3] = ["absent", "file", "folder"];
}
