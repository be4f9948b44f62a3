//! The native method by which the Java agent gives commands.

use core::ffi::c_void;
use core::mem::{MaybeUninit, transmute};

use ekstazi_native::sys::linux::c::PATH_MAX;

type Environment = *const *const *const c_void;
type Object = *const c_void;

// Positions in JNI's table of functions.
const GET_ARRAY_LENGTH: usize = 171;
const GET_BYTE_ARRAY_REGION: usize = 200;

/// `static native long execute(int command, long number, byte[] text)`.
#[unsafe(export_name = "Java_org_ekstazi_agent_runtime_Witness_execute")]
unsafe extern "C" fn execute(environment: Environment, _: Object, command: i32, number: u64, text: Object) -> i64 {
    let (mut buffer, mut length) = (MaybeUninit::<[u8; PATH_MAX]>::uninit(), 0);
    let start = buffer.as_mut_ptr().cast::<u8>();
    // SAFETY: the JVM gives its table and a byte array, of which no more is copied than the buffer holds.
    unsafe {
        if !text.is_null() {
            let function = |position: usize| (*environment).add(position).read();
            let length_of: extern "C" fn(Environment, Object) -> i32 = transmute(function(GET_ARRAY_LENGTH));
            let copy: extern "C" fn(Environment, Object, i32, i32, *mut u8) =
                transmute(function(GET_BYTE_ARRAY_REGION));
            length = length_of(environment, text).min(PATH_MAX as i32);
            copy(environment, text, 0, length, start);
        }
        super::host::execute(command as u64, number, start, length as usize)
    }
}
