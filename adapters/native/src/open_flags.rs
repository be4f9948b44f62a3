//! What Unix's `open` does to its path.

use core::ffi::c_int;

use crate::format::action::{PROBE, READ, REPLACE, WRITE};

/// One system's values of the flags of `open`.
pub struct OpenFlags {
    /// `O_CREAT`
    pub create: c_int,
    /// `O_TRUNC`
    pub truncate: c_int,
    /// `O_EXCL`
    pub exclusive: c_int,
    /// Those with which the call gives no access to a file's content.
    pub no_content: c_int,
}

impl OpenFlags {
    /// The actions of a call with these flags.
    #[inline]
    pub fn actions(&self, flags: c_int) -> &'static [u64] {
        const READ_ONLY: c_int = 0;
        const WRITE_ONLY: c_int = 1;
        let has = |flag: c_int| flags & flag != 0;
        match flags & 3 {
            _ if has(self.no_content) => &[PROBE],
            READ_ONLY => &[READ],
            _ if has(self.exclusive) => &[PROBE, WRITE],
            _ if has(self.truncate) && has(self.create) => &[REPLACE],
            _ if has(self.truncate) => &[PROBE, REPLACE],
            WRITE_ONLY if !has(self.create) => &[PROBE, WRITE],
            WRITE_ONLY => &[WRITE],
            _ => &[READ, WRITE],
        }
    }
}
