//! The units of an execution, which are its test classes or their methods, and the dependencies among them.

pub mod empty;
pub mod helpers;
mod test_methods;
pub mod testng;

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::model::{Granularity, unit_name};
use rayon::prelude::*;

use crate::program::ancestry::Ancestry;
use crate::program::numbering::Numbering;
use crate::program::shared_state;

/// Which of the listed classes are split into methods.
#[derive(Default)]
pub(crate) struct Units {
    /// The method units of each class that is split.
    methods: BTreeMap<String, Vec<String>>,
}

impl Units {
    pub fn new(numbering: &Numbering, classes: &[String], granularity: Granularity) -> Self {
        if granularity == Granularity::Class {
            return Self::default();
        }
        let listed: BTreeSet<&str> = classes.iter().map(String::as_str).collect();
        let static_writers = shared_state::static_writers(numbering);
        let ancestry = Ancestry::new(numbering.program);
        let split = |class: &String| {
            let names = test_methods::of(numbering, &ancestry, numbering.find_binary(class)?, &listed, &static_writers);
            let units: Vec<String> = names.iter().map(|name| unit_name::of_method(class, name)).collect();
            (!units.is_empty()).then(|| (class.clone(), units))
        };
        Self { methods: classes.par_iter().filter(|class| !class.contains('#')).filter_map(split).collect() }
    }

    /// The units of a class: its methods, or else itself.
    pub fn of<'a>(&'a self, class: &'a str) -> Vec<&'a str> {
        self.methods.get(class).map_or_else(|| vec![class], |units| units.iter().map(String::as_str).collect())
    }

    /// The class that a unit belongs to. For a class unit that is the unit itself.
    pub fn class_of<'a>(&self, unit: &'a str) -> &'a str {
        Some(unit_name::class_of(unit)).filter(|class| self.is_split(class)).unwrap_or(unit)
    }

    pub fn is_split(&self, class: &str) -> bool {
        self.methods.contains_key(class)
    }
}
