//! The value of `--shard`.

use std::collections::BTreeMap;
use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// The most shards that there may be.
const MOST: usize = 10_000;

/// One of several runs that share the tests.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Shard {
    /// Which one this is, from 1.
    pub number: usize,
    /// How many there are.
    pub count: usize,
    /// The shard that the shard plan (`--plan`) gives to each outermost class or Rust test, by the hash of its name.
    pub(crate) planned: BTreeMap<u64, usize>,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.split_once('/').map(|(number, count)| (number.parse(), count.parse())) {
            Some((Ok(number), Ok(count))) if (1..=count).contains(&number) && count <= MOST => {
                Ok(Self { number, count, planned: BTreeMap::new() })
            }
            _ => Err(format!("write I/N, such as 1/4, with I from 1 to N and N at most {MOST}")),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.number, self.count)
    }
}
