//! The CLR's profiling and metadata interfaces. They are COM interfaces, whose methods are called by their slots in
//! `corprof.idl` and `cor.h`.

mod callbacks;
mod metadata;
mod runtime;

use std::slice;

pub use metadata::Metadata;
pub use runtime::Runtime;

pub type Token = u32;
pub type ModuleId = usize;

/// The address of a COM object, which the CLR keeps alive for as long as we use it.
type Object = usize;

/// Calls a method of an object by its slot. Each argument is a number or an address.
macro_rules! call {
    ($object:expr, $slot:expr $(, $argument:expr)*) => {
        call!(@returning i32; $object, $slot $(, $argument)*)
    };
    (@returning $result:ty; $object:expr, $slot:expr $(, $argument:expr)*) => {{
        let object: Object = $object;
        // SAFETY: the slot holds a method with these parameters, and each address is valid for what it does.
        let method = unsafe {
            let table = *(object as *const *const usize);
            let address = *table.add($slot);
            std::mem::transmute::<usize, extern "system" fn(Object $(, call!(@word $argument))*) -> $result>(address)
        };
        method(object $(, $argument as usize)*)
    }};
    (@word $argument:expr) => { usize };
}
use call;

#[repr(C)]
struct Guid(u32, u16, u16, [u8; 8]);

/// The most characters in a path or a name.
const MAX_NAME: usize = 4096;

// IUnknown
const QUERY_INTERFACE: usize = 0;
const RELEASE: usize = 2;

fn checked(status: i32, action: &str) -> Result<(), String> {
    if status < 0 { Err(format!("the profiler could not {action} ({status:#x})")) } else { Ok(()) }
}

/// Memory that the CLR or the managed recorder owns.
pub fn bytes(start: usize, size: u32) -> &'static [u8] {
    // SAFETY: the owner gave this range, and the profiler reads it only while the owner keeps it.
    if start == 0 { &[] } else { unsafe { slice::from_raw_parts(start as *const u8, size as usize) } }
}

/// A string as UTF-16 with a final zero.
fn wide(text: &str) -> Vec<u16> {
    text.encode_utf16().chain([0]).collect()
}

/// The UTF-16 string that ends at the first zero.
fn narrow(text: &[u16]) -> String {
    String::from_utf16_lossy(text.split(|&unit| unit == 0).next().unwrap_or_default())
}
