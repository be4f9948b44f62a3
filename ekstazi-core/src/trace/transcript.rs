//! Makes a trace for an adapter whose hook writes a log of another form.

use super::Trace;
use super::reader::{self, HEADER};
use crate::internal::lines;

/// Lines in the trace format, each on behalf of a state, so that the reader tells inputs from scratch files.
#[derive(Debug)]
pub struct Transcript(String);

impl Default for Transcript {
    fn default() -> Self {
        Self(format!("{HEADER}\n"))
    }
}

impl Transcript {
    /// Adds whole lines for the state of this name.
    pub fn add(&mut self, state: &str, facts: &str) {
        self.0 += &lines::join(["within", state]);
        self.0 += facts;
    }

    /// Reads them as the trace of a process that ended in order.
    pub fn into_trace(self) -> Trace {
        reader::read(&(self.0 + "exit\n"))
    }
}
