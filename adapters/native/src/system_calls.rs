//! Which of Linux's system calls can reach an input: those that take a path or a socket address, and `io_uring_setup`.

/// By its number on x86-64.
#[inline]
pub const fn reaches_inputs_on_x86_64(number: u64) -> bool {
    let is_older =
        matches!(number, 2 | 4 | 6 | 21 | 42 | 44 | 46 | 59 | 76 | 80 | 82..=90 | 137 | 191 | 192 | 194 | 195);
    is_older || matches!(number, 254 | 257..=269 | 307 | 316 | 322 | 332) || is_shared(number)
}

/// By its number on arm64.
#[inline]
pub const fn reaches_inputs_on_arm64(number: u64) -> bool {
    let takes_path =
        matches!(number, 8 | 9 | 11 | 12 | 27 | 33..=38 | 43 | 45 | 48 | 49 | 53 | 54 | 56 | 78 | 79 | 276 | 291);
    takes_path || matches!(number, 203 | 206 | 211 | 221 | 269 | 281) || is_shared(number)
}

/// Newer calls have one number on all processors.
#[inline]
const fn is_shared(number: u64) -> bool {
    matches!(number, 425 | 437 | 439 | 452)
}
