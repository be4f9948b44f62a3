//! What ekstazi's own adapters and command line use. None of it is promised to anyone else.

pub use crate::adapter::{Adapter, AdapterError, Finding, Launch};
pub use crate::addition::Addition;
pub use crate::budget::{Budget, Spending};
pub use crate::checksum::{Checksum, Hasher};
pub use crate::conversation::Conversation;
pub use crate::environment::own_variables;
pub use crate::error::Error;
pub use crate::execution::{Execution, Suite, Survey, Suspended, now};
pub use crate::file_cache::FileCache;
pub use crate::findings::{Findings, KeyId};
pub use crate::folder::paths_in;
pub use crate::gate::{Deadline, Gate};
pub use crate::home::expand_home;
pub use crate::inputs::{Inputs, Surroundings};
pub use crate::key::{Key, Kind, Today};
pub use crate::lineage::Process;
pub use crate::options::{Distrust, Granularity, Mode, Options, Track};
pub use crate::patterns::{NamePatterns, PathPatterns, Reading};
#[cfg(feature = "internal")]
pub use crate::platform::Platform;
pub use crate::project::{Project, user_cache};
pub use crate::reason::Reason;
pub use crate::report::{Limit, Outcome, ScopeReport, UnitReport};
pub use crate::run::{Observer, Run};
pub use crate::scope::Scope;
pub use crate::selector::Selector;
pub use crate::settings::{CoverageGate, DeclaredInputs, Settings};
pub use crate::shard::Shard;
pub use crate::stand_in::StandIn;
pub use crate::store::{
    Bounds, Bundle, Dependency, Entry, HISTORY, Ledger, MEMORY, ObjectName, Passes, Records, Setback, Store, not_before,
};
pub use crate::temporary_folder::TemporaryFolder;

/// Each module keeps its place in the source, and is public only here.
macro_rules! modules {
    ($($name:ident)*) => {$(
        #[doc = concat!("The public items of `", stringify!($name), "`.")]
        pub mod $name {
            pub use crate::$name::*;
        }
    )*};
}

modules! { exact_text file_lock graph hook_cache lines order redaction sealed settings_check since source trace unit_name }
#[cfg(feature = "internal")]
modules! { archive artifact assembly classfile design generic integration }
