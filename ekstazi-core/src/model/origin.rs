//! How a unit came to depend on something that it did not use itself.

use std::fmt;

use serde::{Deserialize, Serialize};

/// Where an inherited key came from. Origins only explain records, and never decide anything. The store holds the
/// variants' positions, so a new one goes at the end.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Origin {
    /// The code that filled the state field of this name.
    StateField(String),
    /// A call of this state builder, made by another test.
    StateBuilder(String),
    /// The static initialiser of this type.
    Initialiser(String),
    /// A set-up or a fixture that tests share, by its name.
    Fixture(String),
    /// An application context or another object that a library caches, with a number that tells it from the others.
    Context(usize),
    /// Shared state, by the name that the hook gave it.
    State(String),
    /// Something that a library read or ran once, and may have kept.
    Library,
    /// Work that was done while no test was running.
    OutsideTests,
    /// This other unit, whose file, server or object the unit used.
    OtherTest(String),
    /// The unit itself or this other one, which ran at the same time.
    ParallelTest(String),
    /// Code without a probe, which may have run.
    Unprobed,
    /// Shared state that the adapter cannot name.
    Unnamed,
}

/// Prints as a phrase that describes the keys, as in "inherited through the state field Tax.rates".
impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::StateField(name) => write!(f, "inherited through the state field {name}"),
            Self::StateBuilder(name) => write!(f, "inherited through the state that {name} builds"),
            Self::Initialiser(name) => write!(f, "inherited through the static initialiser of {name}"),
            Self::Fixture(name) => write!(f, "inherited through the fixture {name}"),
            Self::Context(number) => write!(f, "inherited through the start of cached context {number}"),
            Self::State(name) => write!(f, "inherited through the shared state {name}"),
            Self::Library => write!(f, "inherited through what a library may have kept"),
            Self::OutsideTests => write!(f, "inherited from work outside any test"),
            Self::OtherTest(name) => write!(f, "inherited from {name}, whose output it used"),
            Self::ParallelTest(name) => write!(f, "used by it or by {name}, which ran at the same time"),
            Self::Unprobed => write!(f, "assumed, since code without a probe may have run"),
            Self::Unnamed => write!(f, "inherited through shared state"),
        }
    }
}
