//! Finds the test patterns that match no test. An execution lists only its own tests, so the others come from the
//! store.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::config::{LoosePattern, NamePatterns, Settings};

/// The test patterns in the settings that match no known test.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Unmatched {
    /// The patterns that match no test as they are written.
    pub inexact: BTreeSet<String>,
    /// The patterns in `inexact` that match no test loosely either.
    pub unknown: BTreeSet<String>,
}

impl Unmatched {
    /// Compares the settings with lists of tests. A further list is fetched only while a pattern has no match.
    pub fn among(settings: &Settings, mut lists: impl Iterator<Item = Vec<String>>) -> Self {
        let texts = settings.test_patterns().into_iter().flat_map(|(_, patterns)| patterns.texts());
        let compile = |text: &String| Some((text.clone(), NamePatterns::new(vec![text.clone()]).ok()?));
        let mut inexact: Vec<(String, NamePatterns)> = texts.filter_map(compile).collect();
        let mut unknown: BTreeSet<String> = inexact.iter().map(|(text, _)| text.clone()).collect();
        while !inexact.is_empty()
            && let Some(tests) = lists.next()
        {
            inexact.retain(|(_, pattern)| !tests.iter().any(|test| pattern.matches_unit(test)));
            unknown.retain(|text| {
                inexact.iter().any(|(other, _)| other == text) && {
                    let loose = LoosePattern::new(text);
                    !tests.iter().any(|test| loose.matches(test))
                }
            });
        }
        Self { inexact: inexact.into_iter().map(|(text, _)| text).collect(), unknown }
    }
}
