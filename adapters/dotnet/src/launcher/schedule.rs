//! What the host is told of order and limits, and where the user's settings stand against that.

use std::num::NonZero;
use std::thread;

use ekstazi_core::run::Execution;
use ekstazi_core::select::Admission;
use rustc_hash::FxHashMap;

use super::Project;
use super::arguments::Arguments;
use crate::program::output::Output;

/// MSTest's settings for an order of its own, in lower case.
const ORDER_SETTINGS: [&str; 2] = ["ordertestsbynameinclass", "randomizetestorder"];

/// Whether the run settings or `testconfig.json` name an order.
pub fn is_order_set(arguments: &Arguments, output: &Output) -> bool {
    ORDER_SETTINGS.iter().any(|word| arguments.mentions(word) || output.configures(word))
}

impl Project<'_> {
    /// How many units may run at once. Too many do no harm, since the clock ends the run.
    pub(super) fn workers(&self) -> usize {
        let is_set =
            ["parallel", "workers"].iter().any(|it| self.request.arguments.mentions(it) || self.output.configures(it));
        if is_set || self.listing.is_parallel { thread::available_parallelism().map_or(1, NonZero::get) } else { 1 }
    }

    /// The units in order, or none. A class's methods stay together, at the place of the first.
    pub(super) fn order<'e>(&self, execution: &'e Execution<'_>) -> Vec<&'e str> {
        let is_users = self.listing.has_own_order || is_order_set(self.request.arguments, &self.output);
        let mut order = execution.order().filter(|_| !is_users).unwrap_or_default();
        let mut places = FxHashMap::default();
        for (place, unit) in order.iter().enumerate() {
            places.entry(self.listing.class_of(unit)).or_insert(place);
        }
        order.sort_by_cached_key(|unit| places[self.listing.class_of(unit)]);
        order
    }

    /// The platform's retry is a new host for the failed tests, which would pass if the gate kept them out.
    pub(super) fn gate(&self, execution: &Execution<'_>) -> Admission {
        if self.request.arguments.retries() { Admission::default() } else { execution.admission().clone() }
    }
}
