//! Programs that plain cargo built. They have no probes and no code map, so each counts as a whole.

mod checksums;
mod effects;

pub use checksums::UnprobedPrograms;
pub use effects::effects_of;
