//! Records from a remote. The CRC and the name are made to match first, as anyone who can write to the remote could do.
#![no_main]

use ekstazi_base::Checksum;
use ekstazi_core::store::{Bounds, Bundle, ObjectName, SyncState};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut bytes = bytes[..bytes.len().saturating_sub(4)].to_vec();
    bytes.extend(crc32c::crc32c(&bytes).to_le_bytes());
    let name = ObjectName::parse(&format!("1-{}.dat", Checksum::of(&bytes))).expect("it has the form of a name");
    let Ok(bundle) = Bundle::decode(&name, &bytes) else { return };
    let mut joined = SyncState::default().unsent(Bundle::join([bundle.clone(), bundle]));
    joined.prune(Bounds { size: 300, not_before: 5 }).expect("what was read can be written");
    let (name, bytes) = joined.encode().expect("what was read can be written");
    Bundle::decode(&name, &bytes).expect("what was written can be read");
});
