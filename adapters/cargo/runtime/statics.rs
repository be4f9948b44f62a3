//! Finds which of the program's writable data really changes, since only that can pass from test to test.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use crate::{format, log, sys, threads};

/// Beyond this many words, comparing after each test would cost too much, and all data counts as changed.
const MOST_WORDS: usize = 1 << 21;

static START: AtomicUsize = AtomicUsize::new(0);
static WORDS: AtomicUsize = AtomicUsize::new(0);
/// For each word, its first value and the bits that ever differed from that.
static COPY: AtomicPtr<[AtomicU64; 2]> = AtomicPtr::new(null_mut());

#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: usize,
    address: usize,
    _physical: [usize; 2],
    size: usize,
    _alignment: usize,
}

/// Whether an address is in this program, and not in a shared library.
pub fn is_own(address: usize) -> bool {
    data().is_some_and(|(start, size)| (sys::base()..start + size).contains(&address))
}

/// Remembers the data as it is now.
pub fn watch() {
    let Some((start, size)) = data().filter(|(_, size)| size / 8 <= MOST_WORDS) else { return };
    let (start, words) = (start.next_multiple_of(8), size.saturating_sub(start.wrapping_neg() % 8).div_ceil(8));
    COPY.store(sys::map(16 * words, -1).cast(), Relaxed);
    if !COPY.load(Relaxed).is_null() {
        START.store(start, Relaxed);
        WORDS.store(words, Relaxed);
        each(|_, now, [first, _]| first.store(now, Relaxed));
    }
}

/// Notes what differs now, which may be undone before the process ends.
pub fn compare() {
    each(|_, now, [first, ever]| {
        if now != first.load(Relaxed) {
            ever.fetch_or(now ^ first.load(Relaxed), Relaxed);
        }
    });
}

pub fn report() {
    let words = WORDS.load(Relaxed);
    let numbers = sys::map(8 * (2 + 3 * words), -1).cast::<u64>();
    if words == 0 || numbers.is_null() {
        return;
    }
    let mut length = 0;
    // SAFETY: there is room for the bounds and for three numbers a word.
    let mut push = |number| unsafe {
        numbers.add(length).write(number);
        length += 1;
    };
    let start = (START.load(Relaxed) - sys::base()) as u64;
    push(start);
    push(start + 8 * words as u64);
    each(|index, now, [first, ever]| {
        let differing = now ^ first.load(Relaxed);
        if differing | ever.load(Relaxed) != 0 {
            [start + 8 * index as u64, differing | ever.load(Relaxed), differing].into_iter().for_each(&mut push);
        }
    });
    // SAFETY: so many numbers were just written.
    log::event(threads::current().id(), format::CHANGES, unsafe { core::slice::from_raw_parts(numbers, length) }, &[]);
}

fn each(mut visit: impl FnMut(usize, u64, &[AtomicU64; 2])) {
    let (data, copy) = (START.load(Relaxed) as *const AtomicU64, COPY.load(Relaxed));
    for index in 0..WORDS.load(Relaxed) {
        // SAFETY: both ranges stay mapped, and an aligned load is whole whatever other threads do.
        unsafe { visit(index, (*data.add(index)).load(Relaxed), &*copy.add(index)) };
    }
}

/// The start and the size of the last writable segment, where linkers put `.data` and `.bss`.
fn data() -> Option<(usize, usize)> {
    let header = sys::base() as *const u8;
    // SAFETY: the ELF header and the table of segments that it names are loaded with the program.
    let segments: &[Segment] = unsafe {
        let (table, count) = (header.add(32).cast::<usize>().read(), header.add(56).cast::<u16>().read());
        core::slice::from_raw_parts(header.add(table).cast(), count.into())
    };
    let loaded = || segments.iter().filter(|segment| segment.kind == 1);
    let first = loaded().find(|segment| segment.offset == 0)?;
    let data = loaded().rfind(|segment| segment.flags & 2 != 0)?;
    Some((sys::base() + data.address - first.address, data.size))
}
