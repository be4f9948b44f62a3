//! Edit one function, and only the tests that executed it run again.

/// ```
/// assert_eq!(shop::tax(50), 10);
/// ```
pub fn tax(net: u32) -> u32 {
    net / 5
}

pub fn gross(net: u32) -> u32 {
    net + tax(net)
}

pub fn shipping(grams: u32) -> u32 {
    if grams > 1000 { 9 } else { 4 }
}
