//! Appends to the log in shared memory. `ekstazi_native::witness` has its layout.

use core::ffi::CStr;
use core::mem::transmute;
use core::sync::atomic::Ordering::{Relaxed, Release};
use core::sync::atomic::{AtomicU8, AtomicU64, AtomicUsize};

use ekstazi_native::sys::linux::arch::PAGE_SIZE;
use ekstazi_native::witness::{self, Attribution, Entry};

use super::kernel::{self, File, READ_WRITE, WORKING_FOLDER, call};
use super::numbers::{MADVISE, MMAP, MUNMAP};

/// The address of the shared part, or zero.
static SHARED: AtomicUsize = AtomicUsize::new(0);
/// How much of it is mapped.
static MAPPED: AtomicUsize = AtomicUsize::new(0);
/// The host's [`Attribution`], or zero.
pub static ATTRIBUTION: AtomicUsize = AtomicUsize::new(0);

/// Maps the shared part of the execution's file, and says whether the execution is still going on.
pub fn map(descriptor: usize) -> bool {
    const NOT_IN_CORE_DUMPS: usize = 16;
    const SHARED_WITHOUT_RESERVE: usize = 0x4001;
    // SAFETY: a new mapping touches no memory that is in use.
    let start =
        unsafe { call!(MMAP, 0, witness::SIZE, READ_WRITE, SHARED_WITHOUT_RESERVE, descriptor, witness::SHARED) };
    SHARED.store(start.max(0) as usize, Relaxed);
    MAPPED.store(witness::SIZE, Relaxed);
    // SAFETY: the call only marks the mapping.
    unsafe { call!(MADVISE, start, witness::SIZE, NOT_IN_CORE_DUMPS) };
    is_open()
}

/// Gives up the room for entries, in a process that is no longer watched.
pub fn shrink() {
    let kept = witness::ENTRIES.next_multiple_of(PAGE_SIZE);
    MAPPED.store(0, Relaxed);
    // SAFETY: nothing is appended any more.
    unsafe { call!(MUNMAP, SHARED.load(Relaxed) + kept, witness::SIZE - kept) };
}

pub fn is_open() -> bool {
    SHARED.load(Relaxed) != 0 && word(witness::IDENTITY).load(Relaxed) != 0
}

/// A word of the mapped header.
pub fn word(offset: usize) -> &'static AtomicU64 {
    // SAFETY: the log stays mapped, and the offset is one of its aligned words.
    unsafe { AtomicU64::from_ptr((SHARED.load(Relaxed) + offset) as *mut u64) }
}

/// The byte that tells the kernel whether to hand over the calls of a process. Any process can clear it.
pub fn selector(process: usize) -> &'static AtomicU8 {
    // SAFETY: the log stays mapped, and has a byte for each id below its header.
    unsafe { AtomicU8::from_ptr((SHARED.load(Relaxed) + process % witness::CURSOR) as *mut u8) }
}

/// The path of the execution's file.
pub fn path() -> &'static CStr {
    // SAFETY: the header has a C string there.
    unsafe { CStr::from_ptr((SHARED.load(Relaxed) + witness::PATH) as *const _) }
}

/// Opens the execution's file again. Once ekstazi has died, its path may lead to another file.
pub fn reopen() -> Option<File> {
    const BOTH_WAYS: usize = 2;
    let found = kernel::status(WORKING_FOLDER, path().as_ptr() as usize).ok()?;
    is_own(witness::identity(found.device, found.inode)).then(|| File::open(path(), BOTH_WAYS))?
}

/// Whether a file with this identity is the execution's.
pub fn is_own(identity: u64) -> bool {
    identity != 0 && identity == word(witness::IDENTITY).load(Relaxed)
}

/// Whether a hook of the host is reporting the calling thread's calls of this sort.
pub fn is_explained(sort: u8) -> bool {
    attribution() as u8 & sort != 0
}

/// Appends an entry whose text is made of these parts. If the log is full, its cursor shows the reader the loss.
pub fn append(kind: u64, numbers: [u64; 2], parts: &[&[u8]]) {
    append_for(attribution() >> 8, kind, numbers, parts);
}

/// The same, without asking the host for the owner.
#[inline(never)]
pub fn append_for(owner: u64, kind: u64, numbers: [u64; 2], parts: &[&[u8]]) {
    let length: usize = parts.iter().map(|part| part.len()).sum();
    let size = size_of::<Entry>() + length.next_multiple_of(8);
    let at = witness::ENTRIES + word(witness::CURSOR).fetch_add(size as u64, Relaxed) as usize;
    if at + size > MAPPED.load(Relaxed) || !is_open() {
        return;
    }
    let entry = (SHARED.load(Relaxed) + at) as *mut Entry;
    let process = kernel::process() as u32;
    // SAFETY: this much was reserved, for this thread alone.
    unsafe {
        entry.write(Entry { length: length as u32, process, kind: 0, owner, numbers });
        let mut text = entry.add(1).cast::<u8>();
        for part in parts {
            text.copy_from_nonoverlapping(part.as_ptr(), part.len());
            text = text.add(part.len());
        }
        AtomicU64::from_ptr(&raw mut (*entry).kind).store(kind, Release);
    }
}

fn attribution() -> u64 {
    // SAFETY: a host gave this function, or nobody did.
    unsafe { transmute::<usize, Option<Attribution>>(ATTRIBUTION.load(Relaxed)) }.map_or(0, |ask| ask())
}
