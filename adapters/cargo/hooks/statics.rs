//! Finds which of the program's static data really changes, since only such data can be shared state.

use core::ptr::null_mut;
use core::sync::atomic::Ordering::Relaxed;
use core::sync::atomic::{AtomicPtr, AtomicU64, AtomicUsize};

use ekstazi_native::format;

use crate::{log, sys, threads};

/// Beyond this many words, comparing after each test would cost too much, and all data counts as changed.
const MAX_WORDS: usize = 1 << 21;

static START: AtomicUsize = AtomicUsize::new(0);
static WORDS: AtomicUsize = AtomicUsize::new(0);
/// For each word, its first value and the bits that ever differed from that.
static COPY: AtomicPtr<[AtomicU64; 2]> = AtomicPtr::new(null_mut());

/// Whether an address is in this program, and not in a shared library.
pub fn is_in_program(address: usize) -> bool {
    sys::static_data().is_some_and(|(start, size)| (sys::base()..start + size).contains(&address))
}

/// Takes the copy that later comparisons use.
pub fn watch() {
    let Some((start, size)) = sys::static_data().filter(|(_, size)| size / 8 <= MAX_WORDS) else { return };
    let (start, words) = (start.next_multiple_of(8), size.saturating_sub(start.wrapping_neg() % 8).div_ceil(8));
    COPY.store(sys::map_zeros(16 * words).cast(), Relaxed);
    if !COPY.load(Relaxed).is_null() {
        START.store(start, Relaxed);
        WORDS.store(words, Relaxed);
        visit_words(|_, now, [first, _]| first.store(now, Relaxed));
    }
}

/// Notes what differs after a test, since a later test may change it back.
pub fn compare() {
    visit_words(|_, now, [first, ever]| {
        if now != first.load(Relaxed) {
            ever.fetch_or(now ^ first.load(Relaxed), Relaxed);
        }
    });
}

/// Writes the `CHANGES` event.
pub fn report() {
    let words = WORDS.load(Relaxed);
    let numbers = sys::map_zeros(8 * (2 + 3 * words)).cast::<u64>();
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
    visit_words(|index, now, [first, ever]| {
        let differing = now ^ first.load(Relaxed);
        if differing | ever.load(Relaxed) != 0 {
            push(start + 8 * index as u64);
            push(differing | ever.load(Relaxed));
            push(differing);
        }
    });
    // SAFETY: this many numbers were just written.
    log::event(threads::current().id(), format::CHANGES, unsafe { core::slice::from_raw_parts(numbers, length) }, &[]);
}

/// Calls `visit` with the index of each word, its current value and its entry in `COPY`.
fn visit_words(mut visit: impl FnMut(usize, u64, &[AtomicU64; 2])) {
    let (data, copy) = (START.load(Relaxed) as *const AtomicU64, COPY.load(Relaxed));
    for index in 0..WORDS.load(Relaxed) {
        // SAFETY: both ranges stay mapped, and an aligned load is atomic whatever other threads do.
        unsafe { visit(index, (*data.add(index)).load(Relaxed), &*copy.add(index)) };
    }
}
