//! The steps that are the same in the conversation with every build tool. No failure in them stops the build.

use ekstazi_core::internal::{AdapterError, Conversation, Error, Mode, Run};

use crate::facts::Facts;
use crate::{Ending, Session};

/// What was chosen for the execution at `place`. After a failure it is nothing, so that every test runs.
pub fn chosen_or_nothing<T: Default>(choice: Result<T, AdapterError>, place: &str, run: &Run) -> T {
    choice.unwrap_or_else(|error| {
        let outcome = if run.options.mode == Mode::Plan { "would run" } else { "runs" };
        run.warn(format!("{place} {outcome} every test and records none: {error}"));
        T::default()
    })
}

/// Gives the orders, waits for the tests, and returns the facts from after them.
pub fn carry_out(
    conversation: &mut Conversation<'_>,
    orders: impl IntoIterator<Item = impl IntoIterator<Item = String>>,
) -> Result<Facts, Error> {
    for order in orders {
        conversation.send(order)?;
    }
    conversation.send(["go"])?;
    Ok(Facts::new(conversation.read_until("finish")?))
}

/// Records the execution at `place`.
pub fn record(session: Session<'_>, ending: &Ending, place: &str, run: &Run) {
    if let Err(error) = session.finish(ending) {
        run.warn(format!("{place} was not recorded: {error}"));
    }
}
