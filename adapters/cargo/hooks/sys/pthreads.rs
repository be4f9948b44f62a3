//! Sees each thread start and end.

use core::ffi::c_int;
use core::ptr::null_mut;
use core::sync::atomic::AtomicU32;
use core::sync::atomic::Ordering::Relaxed;

use ekstazi_native::hooks;
use ekstazi_native::sys::linux::c::{Pointer, free};

use crate::log;
use crate::threads::{self, NewThread};

/// The key of a thread-specific value, whose destructor tells of the thread's end.
static END_KEY: AtomicU32 = AtomicU32::new(0);

unsafe extern "C" {
    fn malloc(size: usize) -> Pointer;
    fn pthread_key_create(key: *mut u32, destructor: extern "C" fn(Pointer)) -> c_int;
    fn pthread_setspecific(key: u32, value: Pointer) -> c_int;
}

type Routine = unsafe extern "C" fn(Pointer) -> Pointer;

/// What the hook passes to [`begin`].
struct Start {
    routine: Routine,
    argument: Pointer,
    thread: NewThread,
}

/// Makes each thread that starts from now on call [`threads::end`].
pub fn watch_thread_ends() {
    extern "C" fn end(_: Pointer) {
        threads::end();
    }
    // SAFETY: the key is written before a second thread can read it.
    unsafe { pthread_key_create(END_KEY.as_ptr(), end) };
}

hooks! {
    fn [pthread_create](handle: Pointer, attributes: Pointer, routine: Routine, argument: Pointer) -> c_int = |real| {
        let start: *mut Start = if log::is_open() { malloc(size_of::<Start>()).cast() } else { null_mut() };
        if start.is_null() {
            return real(handle, attributes, routine, argument);
        }
        start.write(Start { routine, argument, thread: NewThread::announce() });
        let error = real(handle, attributes, begin, start.cast());
        if error != 0 {
            free(start.cast());
        }
        error
    };
}

unsafe extern "C" fn begin(start: Pointer) -> Pointer {
    // SAFETY: the hook above wrote this block for this thread alone.
    unsafe {
        let Start { routine, argument, thread } = start.cast::<Start>().read();
        // The program's own `free` may have probes, which must count for the new thread.
        thread.adopt();
        free(start);
        // Any value but null makes the C library call the key's destructor.
        pthread_setspecific(END_KEY.load(Relaxed), start);
        thread.wait_if_held();
        routine(argument)
    }
}
