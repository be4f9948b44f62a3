//! Which units run, in what order, on which shard, and how many of them fit a budget.

mod admission;
mod audit;
pub(crate) mod budget;
mod changed_groups;
pub(crate) mod coverage;
pub(crate) mod last_passes;
pub mod order;
mod selector;
pub mod shards;

pub use admission::{Admission, Deadline};
pub use audit::Held;
pub use selector::Selector;
