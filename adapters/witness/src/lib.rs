//! The witness: the kernel shows it what a test's native code and child processes use. `docs/design/witness.md` explains
//! how. The code that runs in those processes is in `hooks/`.
//!
//! 1. An adapter makes a [`Witness`] for an execution, and tells its hooks the witness's path.
//! 2. After the tests it takes the [`Log`].
//! 3. An [`Observation`] of that log says what each child did, and what the test process did that no hook explained.

mod expected;
mod log;
mod observation;
mod os;
mod own_files;
mod processes;
mod witness;

pub use log::Log;
pub use observation::{Observation, Seen, Sighting, Surroundings};
pub use processes::{Child, ChildId, Source};
pub use witness::{VARIABLE, Witness};
