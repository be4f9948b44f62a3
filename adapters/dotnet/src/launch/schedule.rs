//! The order and the limits that the test host gets, and the user's settings that override them.

use std::num::NonZero;
use std::thread;

use ekstazi_core::run::Execution;
use ekstazi_core::select::Admission;
use rustc_hash::FxHashMap;

use super::arguments::Arguments;
use super::project::Project;
use super::settings::Settings;

/// MSTest's settings for an order of its own, in lower case.
const ORDER_SETTINGS: [&str; 2] = ["ordertestsbynameinclass", "randomizetestorder"];

/// Whether the run settings or `testconfig.json` name an order.
pub fn is_order_set(arguments: &Arguments, test_config: &Settings) -> bool {
    ORDER_SETTINGS.iter().any(|word| arguments.settings.has_name_with(word) || test_config.has_name_with(word))
}

impl Project<'_> {
    /// How many units may run at once, for the budget's estimate. Too high a number does no harm, since the deadline
    /// still ends the run.
    pub(super) fn workers(&self) -> usize {
        let is_set =
            ["parallel", "workers"].iter().any(|it| self.all_settings().any(|settings| settings.has_name_with(it)));
        if is_set || self.listing.is_parallel { thread::available_parallelism().map_or(1, NonZero::get) } else { 1 }
    }

    /// The units in order, or an empty list to keep the framework's order. A class's methods stay together, at the
    /// place of the first.
    pub(super) fn order<'e>(&self, execution: &'e Execution<'_>) -> Vec<&'e str> {
        let is_users = self.listing.has_own_order || is_order_set(self.invocation.arguments, &self.test_config);
        let mut order = execution.order().filter(|_| !is_users).unwrap_or_default();
        let mut places = FxHashMap::default();
        for (place, unit) in order.iter().enumerate() {
            places.entry(self.listing.class_of(unit)).or_insert(place);
        }
        order.sort_by_cached_key(|unit| places[self.listing.class_of(unit)]);
        order
    }

    /// No limit applies under `--retry-failed-tests`. The retry is a new host for the failed tests, and it would pass
    /// if they were deferred.
    pub(super) fn admission(&self, execution: &Execution<'_>) -> Admission {
        if self.invocation.arguments.retries() { Admission::default() } else { execution.admission().clone() }
    }
}
