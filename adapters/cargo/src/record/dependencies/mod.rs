//! From the log of one execution to the keys that each test in it depends on.
//!
//! [`Usage`] does this for a program with probes. Doctests, programs without probes and those that only the witness
//! sees are each one unit, and have a module of their own.

mod children;
pub mod doctests;
mod events;
pub mod foreign;
mod inputs;
mod keys;
mod nameable;
pub mod observed;
mod shared_state;
mod threads;
pub mod unprobed;
mod usage;
mod walks;
mod witnessed;

pub use keys::Keys;
pub use usage::Usage;
