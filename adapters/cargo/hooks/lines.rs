//! Reports that a thread asks for the line of a log message. The linker shim leads the functions that tell it here.

use ekstazi_native::format;

use crate::{log, sys, threads};

/// `description` is the first argument of the function that was called.
pub extern "C" fn report(description: usize, is_for_name: bool) {
    let address = if is_for_name { description.wrapping_sub(sys::base()) as u64 } else { 0 };
    if log::is_open() && threads::current().is_new_description(address) {
        log::event(threads::current().id(), format::LINE, &[address, 0, 0], &[]);
    }
}
