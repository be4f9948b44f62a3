//! The witness's own system calls, and the kernel's structures.

use core::arch::asm;
use core::ffi::CStr;

use ekstazi_native::sys::linux::arch::{PAGE_SIZE, Stat};
use ekstazi_native::witness;

use super::numbers::{CLOSE, FSTAT, GETPID, MMAP, MUNMAP, NEWFSTATAT, OPENAT, RT_SIGPROCMASK};

pub const WORKING_FOLDER: usize = -100_isize as usize;
pub const CLOSE_ON_EXEC: usize = 0o2_000_000;
pub const READ_WRITE: usize = 3;
pub const PRIVATE: usize = 2;

pub const EBADF: isize = -9;
pub const EACCES: isize = -13;
pub const EFAULT: isize = -14;

/// Makes a system call with up to six arguments. A negative result is an error's number.
macro_rules! call {
    ($number:expr $(, $argument:expr)* $(,)?) => {
        $crate::sys::kernel::call_with($number, &[$($argument as usize),*])
    };
}
pub(super) use call;

/// # Safety
/// The arguments keep the contract of the call.
#[inline(always)]
pub unsafe fn call_with(number: usize, arguments: &[usize]) -> isize {
    let (at, mut result) = (|position: usize| arguments.get(position).copied().unwrap_or(0), number as isize);
    // SAFETY: the caller keeps the contract of the call.
    unsafe {
        asm!(
            "syscall",
            inout("rax") result, in("rdi") at(0), in("rsi") at(1), in("rdx") at(2), in("r10") at(3), in("r8") at(4),
            in("r9") at(5), out("rcx") _, out("r11") _, options(nostack),
        );
    }
    result
}

/// A `ucontext_t`: the state of the code that a signal interrupted.
#[repr(C)]
pub struct Context {
    _flags_and_link: [usize; 2],
    pub alternate_stack: Stack,
    registers: [usize; 15],
    pub stack_pointer: usize,
    pub instruction: usize,
    _rest: [usize; 15],
    pub blocked: u64,
}

const _: () = assert!(core::mem::offset_of!(Context, blocked) == 296);

impl Context {
    /// The arguments of the system call that it was making.
    pub fn arguments(&self) -> [usize; 6] {
        [8, 9, 12, 2, 0, 1].map(|register| self.registers[register])
    }

    /// Makes that call end with this result, without the kernel.
    pub fn answer(&mut self, result: isize) {
        self.registers[13] = result as usize;
    }
}

/// A `stack_t`.
#[repr(C)]
pub struct Stack {
    pub start: usize,
    pub flags: u32,
    pub size: usize,
}

pub fn process() -> usize {
    // SAFETY: the call has no arguments.
    unsafe { call!(GETPID) as usize }
}

/// The value at an address that the program gave to a call, unless the call would fail with `EFAULT`.
///
/// # Safety
/// Any bits are a valid `T`, which is at least a word long and no longer than a page.
pub unsafe fn peek<T>(address: usize) -> Option<T> {
    // The kernel reads a set of signals before it sees that the operation is invalid.
    // SAFETY: the call changes nothing.
    let is_readable = |at: usize| at != 0 && unsafe { call!(RT_SIGPROCMASK, usize::MAX, at, 0, 8) } != EFAULT;
    let last = address.checked_add(size_of::<T>() - 8)?;
    // SAFETY: both ends can be read.
    (is_readable(address) && (last == address || is_readable(last)))
        .then(|| unsafe { (address as *const T).read_unaligned() })
}

/// What is at a path, following links. The kernel checks the path's address.
pub fn status(folder: usize, path: usize) -> Result<Stat, isize> {
    let mut status = Stat::default();
    // SAFETY: the call fills in a `stat`.
    match unsafe { call!(NEWFSTATAT, folder, path, &raw mut status, 0) } {
        0 => Ok(status),
        error => Err(error),
    }
}

/// The word that identifies what a descriptor leads to, or zero if it is not open.
pub fn identity(descriptor: usize) -> u64 {
    let mut status = Stat::default();
    // SAFETY: the call fills in a `stat`.
    unsafe { call!(FSTAT, descriptor, &raw mut status) };
    witness::identity(status.device, status.inode)
}

/// A file descriptor of the witness's own.
pub struct File(pub usize);

impl File {
    pub fn open(path: &CStr, flags: usize) -> Option<Self> {
        Self::open_at(WORKING_FOLDER, path.as_ptr() as usize, flags)
    }

    /// The kernel checks the path's address.
    pub fn open_at(folder: usize, path: usize, flags: usize) -> Option<Self> {
        // SAFETY: the call only reads the path.
        usize::try_from(unsafe { call!(OPENAT, folder, path, flags | CLOSE_ON_EXEC) }).ok().map(Self)
    }

    /// Fills the start of a buffer by `read` or a call like it.
    pub fn fill<'b>(&self, number: usize, buffer: &'b mut [u8]) -> &'b mut [u8] {
        // SAFETY: the call writes no more than the buffer holds.
        let length = unsafe { call!(number, self.0, buffer.as_mut_ptr(), buffer.len()) };
        buffer.get_mut(..length as usize).unwrap_or_default()
    }
}

impl Drop for File {
    fn drop(&mut self) {
        // SAFETY: the descriptor is ours.
        unsafe { call!(CLOSE, self.0) };
    }
}

/// Fresh memory, for what does not fit on the stack.
pub struct Pages {
    pub start: usize,
    pub size: usize,
}

impl Pages {
    pub fn new(count: usize) -> Option<Self> {
        const ANONYMOUS: usize = 0x20;
        let size = count * PAGE_SIZE;
        // SAFETY: a new mapping touches no memory that is in use.
        let start = unsafe { call!(MMAP, 0, size, READ_WRITE, PRIVATE | ANONYMOUS, usize::MAX, 0) };
        usize::try_from(start).ok().map(|start| Self { start, size })
    }

    pub fn bytes(&mut self) -> &mut [u8] {
        // SAFETY: the mapping is ours.
        unsafe { core::slice::from_raw_parts_mut(self.start as *mut u8, self.size) }
    }
}

impl Drop for Pages {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { call!(MUNMAP, self.start, self.size) };
    }
}
