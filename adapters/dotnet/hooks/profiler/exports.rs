//! The functions that the managed recorder calls. `Native.cs` binds them by name.

use std::cell::Cell;
use std::ptr;

use crate::clr::{self, Token};
use crate::shared::{SHARED, Shared};
use crate::{log, modules};

#[unsafe(no_mangle)]
extern "C" fn ekstazi_shared() -> &'static Shared {
    &SHARED
}

#[unsafe(no_mangle)]
extern "C" fn ekstazi_log(start: usize, size: u32) {
    log::line(clr::bytes(start, size));
}

/// Sets the context of the lines that this thread writes.
#[unsafe(no_mangle)]
extern "C" fn ekstazi_set_scope(context: i32) {
    log::CONTEXT.set(context);
}

/// Adds to the count of the bytes that the recorder has allocated on this thread, and gives the new count.
#[unsafe(no_mangle)]
extern "C" fn ekstazi_add_hidden_bytes(bytes: i64) -> i64 {
    thread_local!(static HIDDEN: Cell<i64> = const { Cell::new(0) });
    HIDDEN.set(HIDDEN.get() + bytes);
    HIDDEN.get()
}

/// The original body of a rewritten method, or null. `id` is the MVID of its module.
#[unsafe(no_mangle)]
extern "C" fn ekstazi_original_body(id: &[u8; 16], method: Token, size: &mut u32) -> *const u8 {
    let body = modules::original_body(&format!("{:032x}", u128::from_be_bytes(*id)), method);
    *size = body.map_or(0, |body| body.len() as u32);
    body.map_or(ptr::null(), <[u8]>::as_ptr)
}
