//! A remote in a plain HTTP cache, which can neither list its keys nor write on a condition.
//!
//! The names of the objects stand in numbered slots. Lamport's splitter gives a slot to one writer at most, with
//! nothing but reads and writes. A slot that all its writers lost stays closed and empty.

use std::collections::BTreeSet;
use std::ops::Range;
use std::thread;
use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use ekstazi_core::internal::{Checksum, ObjectName};
use percent_encoding::percent_decode_str;
use rayon::prelude::*;
use url::Url;

use super::Backend;
use super::exchange::LANES;
use super::http::Client;
use crate::variables;

/// Holds the number of the first slot that counts.
const FIRST: &str = "first";

/// Stands for an entry that cannot be read, whose object may be of any time.
const UNKNOWN: &str = "18446744073709551615-00000000000000000000000000000000.dat";

pub struct Cache {
    base: Url,
    client: Client,
}

impl Cache {
    pub fn new(address: &Url, timeout: Duration) -> Self {
        let token =
            variables::text(variables::REMOTE_TOKEN).map(|it| format!("Bearer {}", it.to_string_lossy().trim()));
        let login = format!("{}:{}", address.username(), address.password().unwrap_or_default());
        let basic = || format!("Basic {}", BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login))));
        let mut base = address.clone();
        _ = (base.set_username(""), base.set_password(None));
        Self { base, client: Client::new(address, token.or((login != ":").then(basic)), timeout) }
    }

    /// Build caches take only flat keys of hexadecimal digits.
    fn url(&self, key: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("{}/{}", self.base.path().trim_end_matches('/'), Checksum::of(key)));
        url
    }

    fn read(&self, key: &str) -> Result<Option<String>, String> {
        Ok(self.client.get(&self.url(key))?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    fn write(&self, key: &str, text: &str) -> Result<(), String> {
        self.client.put(&self.url(key), text.as_bytes())
    }

    fn first(&self) -> Result<u64, String> {
        let number = self.read(FIRST)?.map_or(Ok(0), |text| text.parse::<u32>());
        number.map(u64::from).map_err(|_| "it holds something else than records; empty it, or use another path".into())
    }

    /// The names from a slot on, and the slot after the last that holds one.
    fn scan(&self, from: u64) -> Result<(BTreeSet<ObjectName>, u64), String> {
        let (mut names, mut end) = (BTreeSet::new(), from);
        for start in (from..).step_by(LANES) {
            let slots = start..start + LANES as u64;
            let entries = self.entries(slots.clone())?;
            let Some((last, _)) = entries.last() else {
                match self.read(&format!("closed {}", slots.end - 1))? {
                    Some(_) => continue,
                    None => break,
                }
            };
            end = last + 1;
            if entries.iter().filter(|(_, name)| name.as_str() == UNKNOWN).count() == LANES {
                return Err("it holds something else than records; empty it, or use another path".into());
            }
            names.extend(entries.into_iter().map(|(_, name)| name));
        }
        Ok((names, end))
    }

    fn entries(&self, slots: Range<u64>) -> Result<Vec<(u64, ObjectName)>, String> {
        let read = |slot| self.read(&format!("entry {slot}")).map(|text| text.map(|text| (slot, text)));
        let texts: Vec<_> = slots.into_par_iter().map(read).collect::<Result<_, _>>()?;
        let parse =
            |(slot, text): (u64, String)| Some((slot, ObjectName::parse(&text).or(ObjectName::parse(UNKNOWN))?));
        Ok(texts.into_iter().flatten().filter_map(parse).collect())
    }

    /// Enters a name in the first slot from `slot` on that this writer wins.
    fn append(&self, name: &ObjectName, mut slot: u64) -> Result<(), String> {
        let own = fastrand::u128(..).to_string();
        let mut losses = 0;
        loop {
            let [claim, closed, entry] = ["claim", "closed", "entry"].map(|part| format!("{part} {slot}"));
            // The first look only spares a winner the loss of its claim.
            if self.read(&closed)?.is_none() {
                self.write(&claim, &own)?;
                if self.read(&closed)?.is_none() {
                    self.write(&closed, "closed")?;
                    if self.read(&claim)?.as_ref() == Some(&own) {
                        self.write(&entry, name.as_str())?;
                        // A prune may have moved the start past a slot that was still empty.
                        match self.first()? {
                            first if first > slot => slot = first - 1,
                            _ => return Ok(()),
                        }
                    }
                }
                losses += 1;
                thread::sleep(Duration::from_millis(fastrand::u64(..10 << losses.min(6))));
            }
            slot += 1;
        }
    }
}

impl Backend for Cache {
    fn list(&self) -> Result<BTreeSet<ObjectName>, String> {
        loop {
            let first = self.first()?;
            let (names, _) = self.scan(first)?;
            if self.first()? == first {
                return Ok(names);
            }
        }
    }

    fn get(&self, name: &ObjectName) -> Result<Option<Vec<u8>>, String> {
        self.client.get(&self.url(name.as_str()))
    }

    fn put(&self, name: &ObjectName, bytes: &[u8]) -> Result<(), String> {
        self.client.put(&self.url(name.as_str()), bytes)?;
        self.append(name, self.scan(self.first()?)?.1)
    }

    /// Enters the other names anew, and moves the start past the old slots.
    fn remove(&self, names: &BTreeSet<ObjectName>) -> Result<(), String> {
        let first = self.first()?;
        let (listed, end) = self.scan(first)?;
        listed.difference(names).try_for_each(|name| self.append(name, end))?;
        self.write(FIRST, &end.to_string())?;
        let late = self.entries(first..end)?.into_iter().filter(|(_, name)| !listed.contains(name));
        late.into_iter().try_for_each(|(_, name)| self.append(&name, end))?;
        let slots = (first..end).flat_map(|slot| ["claim", "closed", "entry"].map(|part| format!("{part} {slot}")));
        let keys: Vec<String> = slots.chain(names.iter().map(|name| name.as_str().to_owned())).collect();
        keys.par_iter().try_for_each(|key| self.client.delete(&self.url(key)))
    }
}
