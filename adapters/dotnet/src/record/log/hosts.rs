//! The lines of a log about an application's host: its configuration, and the requests that it served.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use ekstazi_base::exact_text;

#[derive(Default)]
pub struct Configuration {
    /// For each copy of the environment, the keys and sections that were looked up, each behind the copy's prefix.
    pub lookups: BTreeMap<String, Vec<String>>,
    /// The files that the JSON parser got, each as often as it did.
    pub parsed: Vec<PathBuf>,
    /// The JSON files whose size was asked for. `None` may be any file.
    pub sized: BTreeSet<Option<PathBuf>>,
}

/// The requests of one context to servers in the same process.
#[derive(Default)]
pub struct Requests {
    /// The applications that got them.
    pub applications: BTreeSet<usize>,
    /// How many may be this context's. That includes those with no known sender that came while it was open.
    pub sent: usize,
    /// Whether one of them is surely this context's, and not that of a class which ran at the same time.
    pub is_sender: bool,
    /// How many of them went to a known endpoint, or were not found.
    pub served: usize,
    pub handlers: BTreeSet<Handler>,
}

/// The method behind an endpoint.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct Handler {
    pub owner: String,
    pub name: String,
    /// Its place among the methods of this name.
    pub overload: usize,
}

impl Configuration {
    /// `None` if the line is not about the configuration.
    pub(super) fn line(&mut self, fields: &[&str]) -> Option<()> {
        match *fields {
            ["lookup", copy, key] => self.lookups.entry(copy.to_owned()).or_default().push(key.to_owned()),
            ["parsed", path] => self.parsed.push(exact_text::to_os(path).into()),
            ["sized", path] => _ = self.sized.insert(Some(exact_text::to_os(path).into())),
            ["sized"] => _ = self.sized.insert(None),
            _ => return None,
        }
        Some(())
    }
}

impl Requests {
    /// `handler` has the fields of a `served` line after its context.
    pub(super) fn add_served(&mut self, handler: &[&str]) -> Option<()> {
        match *handler {
            [owner, name, overload] => {
                self.handlers.insert(Handler {
                    owner: owner.into(),
                    name: name.into(),
                    overload: overload.parse().ok()?,
                });
            }
            [] => {}
            _ => return None,
        }
        self.served += 1;
        Some(())
    }
}
