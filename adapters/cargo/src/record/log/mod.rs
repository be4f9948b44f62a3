//! The log in shared memory, to which the runtime in each process of an execution appends what it sees.

pub mod observer;
mod reader;
mod recording;

pub use ekstazi_native::format;
pub use reader::{Event, Log, Process, ThreadId};
pub use recording::{DOCTEST_FOLDER, Hosts, Order, Recording};
