//! What the witness, its hosts and its reader agree on. `docs/design/witness.md` explains the witness.
//!
//! One file in memory serves one execution. It starts with the witness's code as a flat image. From [`SHARED`] on, all
//! watched processes map it: a selector for each process id, a header, and then the log's entries.

/// The offset of the shared part in the file, and so the largest size of the image.
pub const SHARED: usize = 1 << 20;
/// The size of the shared part. Only what is written takes memory.
pub const SIZE: usize = 1 << 30;
/// The offset in the image of the function that takes a [`command`].
pub const COMMANDS: usize = 8;
/// The option of `prctl` by which a process asks for that function of a witness that is already in it. The second
/// argument is the file's path.
pub const FIND: usize = 0x454B_5A57;

// Offsets in the shared part. Before them stands a byte for each process id, which is 1 while the process is watched.

/// A word: the end of the entries, counted from [`ENTRIES`]. It is the position of the next entry.
pub const CURSOR: usize = 1 << 22;
/// A word that identifies the file itself. It is zero once the execution has ended.
pub const IDENTITY: usize = CURSOR + 8;
/// A word that identifies the command's standard input, or zero if reads of it are not wanted.
pub const STANDARD_INPUT: usize = CURSOR + 16;
/// A word that is set once a test has made a symbolic link, which may lead from its scratch files to an input.
pub const HAS_LINKS: usize = CURSOR + 24;
/// The path by which a process can open the file, as a C string.
pub const PATH: usize = CURSOR + 32;
/// The room for that path.
pub const PATH_SIZE: usize = crate::format::WITNESS_PATH_SIZE;
/// The first entry.
pub const ENTRIES: usize = PATH + PATH_SIZE;

/// The start of an entry. Its text follows, padded to whole words.
#[repr(C)]
pub struct Entry {
    /// The length of the text.
    pub length: u32,
    /// The process that wrote the entry.
    pub process: u32,
    /// An [`entry`] kind. It is written last, so it is zero if the process died meanwhile.
    pub kind: u64,
    /// The host's number for the thread, or zero in a process without a host.
    pub owner: u64,
    /// Details, whose meaning depends on the kind.
    pub numbers: [u64; 2],
}

/// The word that identifies a file.
pub const fn identity(device: u64, inode: u64) -> u64 {
    device.rotate_left(40) ^ inode
}

/// A host's function that tells about the calling thread: its owner, shifted left by 8 bits, and the [`explained`] bits.
pub type Attribution = extern "C" fn() -> u64;

/// The sorts of call that a host's own hook is reporting just now, so that the witness need not.
pub mod explained {
    /// Calls that take a path.
    pub const PATHS: u8 = 1;
    /// Calls that take a socket address.
    pub const ADDRESSES: u8 = 2;
    /// The start of a child. This one is for the other hooks, and not for the witness.
    pub const SPAWNING: u8 = 4;
}

/// What a host can ask of the witness. A command has a number and a text, and gives a negative result if it fails.
pub mod command {
    /// Makes this process a host. Number: an [`Attribution`](super::Attribution), or zero to tell threads apart by
    /// their addresses. Text: the file's path, with a zero byte at its end. It gives the process's id.
    pub const OPEN: u64 = 1;
    /// Gives a witness that was planted in this process an [`Attribution`](super::Attribution).
    pub const ATTACH: u64 = 2;
    /// Watches all threads from now on.
    pub const WATCH_ALL: u64 = 3;
    /// Watches the calling thread, which is about to start a program.
    pub const BEGIN_START: u64 = 4;
    /// Ends that. Only a [`BEGIN_START`] that succeeded needs it.
    pub const END_START: u64 = 5;
    /// Gives the position of the next entry.
    pub const POSITION: u64 = 6;
    /// Gives [`HAS_LINKS`](super::HAS_LINKS), after setting it if the number is not zero.
    pub const LINKS: u64 = 7;
    /// Writes an [`entry::EXPECTED_PATH`](super::entry::EXPECTED_PATH).
    pub const EXPECT_PATH: u64 = 8;
    /// Writes an [`entry::EXPECTED_PORT`](super::entry::EXPECTED_PORT).
    pub const EXPECT_PORT: u64 = 9;
    /// Writes an [`entry::LABEL`](super::entry::LABEL).
    pub const LABEL: u64 = 10;
}

/// The kinds of entry.
pub mod entry {
    /// The process has become a host.
    pub const HOST: u64 = 1;
    /// All threads of the host are watched from now on.
    pub const ALL_THREADS: u64 = 2;
    /// The process is new. Number: its parent.
    pub const FORKED: u64 = 3;
    /// The process is about to run a program. Text: the program's path.
    pub const EXECUTES: u64 = 4;
    /// Text: one of that program's arguments.
    pub const ARGUMENT: u64 = 5;
    /// The program could not be run, and the process goes on as it was.
    pub const NOT_EXECUTED: u64 = 6;
    /// The witness is in the new program, which has not run yet. Text: the real path of its executable.
    pub const PLANTED: u64 = 7;
    /// Something is not seen. Numbers: an [`Aside`](super::Aside), and the process that is no longer watched, or zero.
    pub const ASIDE: u64 = 8;
    /// A path is used. Numbers: the bits of [`uses`](super::uses), and what was found there. Text: the absolute path.
    pub const FILE: u64 = 9;
    /// A socket was bound. Text: its address.
    pub const BOUND: u64 = 10;
    /// A socket connects or sends. Number: whether it is for datagrams. Text: the peer's address.
    pub const PEER: u64 = 11;
    /// The process reads the command's standard input.
    pub const INPUT: u64 = 12;
    /// A hook has seen the thread's next use of a path. Number: the bits of [`uses`](super::uses). Text: the path.
    pub const EXPECTED_PATH: u64 = 13;
    /// A hook has seen the thread's next connection. Number: its port, or zero for a local socket.
    pub const EXPECTED_PORT: u64 = 14;
    /// Number: the host's label for the children that the thread starts from now on, or zero for none.
    pub const LABEL: u64 = 15;
    /// A process will not run its new program unwatched. Number: the process.
    pub const FOLLOWED: u64 = 16;
}

/// What a call does with a path. The first seven bits stand for the actions of [`crate::format::action`].
pub mod uses {
    use crate::format::action;

    /// Checks whether it exists.
    pub const PROBE: u64 = 1 << action::PROBE;
    /// Reads its metadata.
    pub const MEASURE: u64 = 1 << action::MEASURE;
    /// Reads its content.
    pub const READ: u64 = 1 << action::READ;
    /// Lists the folder.
    pub const LIST: u64 = 1 << action::LIST;
    /// Writes to it, and keeps what it held.
    pub const WRITE: u64 = 1 << action::WRITE;
    /// Overwrites all of it.
    pub const REPLACE: u64 = 1 << action::REPLACE;
    /// Deletes it.
    pub const REMOVE: u64 = 1 << action::REMOVE;
    /// Connects or sends to the socket there.
    pub const CONNECT: u64 = 1 << 7;
    /// Has bound a socket there.
    pub const BIND: u64 = 1 << 8;
    /// The path is where the thread's previous one leads.
    pub const RESOLVED: u64 = 1 << 9;
}

/// What was found at a path that the process may not look at. The other cases are in [`crate::format::found`].
pub const FORBIDDEN: u64 = 3;

/// Why the witness does not see something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aside {
    /// The kernel cannot dispatch system calls to the process.
    NoDispatch = 1,
    /// The process may not be traced, even for the moment of its start.
    NoTracing,
    /// The program gains privileges when it starts.
    Privileged,
    /// The process debugs another, or is being debugged.
    Debugger,
    /// The process restricts its own system calls, or changes what its paths mean.
    Sandbox,
    /// The process uses `io_uring`, or a call that is newer than the witness.
    UnknownCalls,
    /// The program is not for x86-64, or cannot be read.
    OtherFormat,
    /// The process has too little of something that the witness needs, or uses `SIGSYS` itself.
    NoRoom,
}

impl Aside {
    /// Every case.
    pub const ALL: [Self; 8] = [
        Self::NoDispatch,
        Self::NoTracing,
        Self::Privileged,
        Self::Debugger,
        Self::Sandbox,
        Self::UnknownCalls,
        Self::OtherFormat,
        Self::NoRoom,
    ];
}
