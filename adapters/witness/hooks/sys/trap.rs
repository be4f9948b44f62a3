//! The handler of `SIGSYS`, which gets each system call of a watched thread.

use core::ffi::CStr;
use core::sync::atomic::Ordering::Relaxed;

use ekstazi_native::witness::{self, Aside};

use super::kernel::{self, Context, Stack, peek};
use super::signals::{self, Info};
use super::{clone, dispatch, exec, host, log, numbers as nr, paths, plant, privileges, sockets, stubs, threads};

/// The `si_code` of a trapped call.
const DISPATCHED: i32 = 2;
const X86_64: u32 = 0xC000_003E;
/// An alternate stack of this size has room for the kernel's frame and for the witness.
const SMALLEST_STACK: usize = 8192;

/// What becomes of a trapped call.
pub enum Next {
    /// The kernel makes it.
    Resume,
    /// The same, for a call that makes a child of this kind.
    Clone(clone::Kind),
    /// The witness has made it, with this result.
    Answer(isize),
    /// The witness would show in this thread, and leaves it.
    LeaveThread(Aside),
    /// The same for the whole process.
    LeaveProcess(Aside),
}

/// # Safety
/// Only the kernel calls it.
pub unsafe extern "C" fn handle(_: i32, info: &Info, context: &mut Context) {
    let next = match info.code {
        DISPATCHED if info.architecture != X86_64 => Next::LeaveProcess(Aside::OtherFormat),
        DISPATCHED if dispatch::has_new_debugger() => Next::LeaveProcess(Aside::Debugger),
        DISPATCHED => observe(info.call as usize, context),
        _ if threads::is_invitation(info) => return threads::accept(),
        _ => return signals::forward(info),
    };
    let is_host = || kernel::process() == dispatch::HOST.load(Relaxed);
    let why = match next {
        Next::Answer(result) => return context.answer(result),
        Next::Resume if stubs::resume(context).is_some() => return,
        Next::Clone(kind) if stubs::resume_cloning(context, kind.0).is_some() => return,
        Next::Resume | Next::Clone(_) => Aside::NoRoom,
        // The host's other threads run other tests.
        Next::LeaveThread(why) if is_host() => {
            dispatch::doubt(why);
            return repeat_unwatched(context);
        }
        Next::LeaveThread(why) | Next::LeaveProcess(why) => why,
    };
    dispatch::release(kernel::process(), why);
    // A filter may raise `SIGSYS` and forbid the calls that would pass it on. Dispatch of the program's own raises it too.
    if matches!(info.call as usize, nr::SECCOMP | nr::PRCTL) {
        signals::return_sigsys();
    }
    repeat_unwatched(context);
}

fn repeat_unwatched(context: &mut Context) {
    dispatch::stop_thread();
    context.instruction -= stubs::INSTRUCTION;
}

fn observe(number: usize, context: &mut Context) -> Next {
    let arguments = context.arguments();
    let [first, second, ..] = arguments;
    let answered = |result: Option<isize>| result.map_or(Next::Resume, Next::Answer);
    match number {
        nr::READ | nr::READV | nr::PREAD64 | nr::PREADV | nr::PREADV2 | nr::SPLICE | nr::COPY_FILE_RANGE => {
            paths::report_read(first);
        }
        nr::SENDFILE => paths::report_read(second),
        nr::CLOSE | nr::CLOSE_RANGE => return answered(privileges::spare_descriptor(number, arguments)),
        nr::RT_SIGACTION => return answered(signals::set_action(arguments)),
        nr::RT_SIGPROCMASK => return answered(signals::set_mask(context)),
        nr::RT_SIGRETURN => signals::before_return(context),
        nr::SIGALTSTACK if is_small_stack(first) => return Next::LeaveThread(Aside::NoRoom),
        nr::MUNMAP => return before_unmapping(first..first.wrapping_add(second), context),
        nr::CLONE | nr::CLONE3 | nr::FORK | nr::VFORK => return clone::prepare(number, context),
        nr::UNSHARE => return clone::check_namespaces(first).unwrap_or(Next::Resume),
        nr::EXECVE | nr::EXECVEAT => return exec::run(number, context),
        nr::SYMLINK | nr::SYMLINKAT => return Next::Answer(paths::link(number, arguments)),
        nr::CONNECT | nr::SENDTO | nr::SENDMSG | nr::SENDMMSG => sockets::report_peers(number, arguments),
        nr::BIND | nr::LISTEN => return Next::Answer(sockets::bind(number, arguments)),
        nr::SETUID | nr::SETGID | nr::SETFSUID | nr::SETFSGID => privileges::before_change(&arguments[..1]),
        nr::SETREUID | nr::SETREGID => privileges::before_change(&arguments[..2]),
        nr::SETRESUID | nr::SETRESGID => privileges::before_change(&arguments[..3]),
        nr::SETRLIMIT if limits_memory(first, second) => return make_room(),
        nr::PRLIMIT64 if first == 0 && limits_memory(second, arguments[2]) => return make_room(),
        nr::MLOCKALL => return make_room(),
        nr::PTRACE => return before_tracing(first, second),
        nr::PRCTL => return before_prctl(first as u32 as usize, second),
        nr::SECCOMP => return before_seccomp(arguments),
        nr::LANDLOCK_RESTRICT_SELF => return Next::LeaveThread(Aside::Sandbox),
        nr::CHROOT | nr::PIVOT_ROOT | nr::SETNS | nr::MOUNT | nr::UMOUNT2 | nr::MOVE_MOUNT => {
            return Next::LeaveThread(Aside::Sandbox);
        }
        nr::IO_URING_SETUP | nr::OPEN_BY_HANDLE_AT => dispatch::doubt(Aside::UnknownCalls),
        _ if number > nr::NEWEST => dispatch::doubt(Aside::UnknownCalls),
        _ => paths::report_call(number, arguments),
    }
    Next::Resume
}

fn is_small_stack(address: usize) -> bool {
    const DISABLE: u32 = 2;
    // SAFETY: any bits are a stack.
    unsafe { peek::<Stack>(address) }.is_some_and(|stack| stack.flags & DISABLE == 0 && stack.size < SMALLEST_STACK)
}

fn limits_memory(resource: usize, limits: usize) -> bool {
    // SAFETY: any bits are a limit.
    resource as u32 as usize == exec::ADDRESS_SPACE && unsafe { peek::<u64>(limits) }.is_some_and(|it| it != u64::MAX)
}

/// The log would count against a limit on the address space, and `mlockall` would fill all of it.
fn make_room() -> Next {
    dispatch::release(kernel::process(), Aside::NoRoom);
    if kernel::process() == dispatch::PROCESS.load(Relaxed) {
        log::shrink();
    }
    Next::Resume
}

/// A signal needs a stack. A thread of musl unmaps its own just before it ends, and no call that matters follows.
fn before_unmapping(range: core::ops::Range<usize>, context: &Context) -> Next {
    if range.contains(&context.stack_pointer) {
        dispatch::stop_thread();
    } else if context.alternate_stack.size != 0 && range.contains(&context.alternate_stack.start) {
        return Next::LeaveThread(Aside::NoRoom);
    }
    Next::Resume
}

/// A debugger would stop at each `SIGSYS` of the process that it traces.
fn before_tracing(request: usize, target: usize) -> Next {
    const TRACE_ME: usize = 0;
    const ATTACH: usize = 16;
    const SEIZE: usize = 0x4206;
    match request {
        TRACE_ME => return Next::LeaveThread(Aside::Debugger),
        ATTACH | SEIZE => dispatch::release(target as u32 as usize, Aside::Debugger),
        _ => {}
    }
    Next::Resume
}

fn before_prctl(option: usize, argument: usize) -> Next {
    const SET_SECCOMP: usize = 22;
    const SET_TSC: usize = 26;
    match option {
        // SAFETY: only the hosts use this option, and give a C string.
        witness::FIND if unsafe { CStr::from_ptr(argument as *const _) } == log::path() => {
            Next::Answer(host::execute as *const () as isize)
        }
        plant::SET_PTRACER => {
            plant::PERMITTED_TRACER.store(argument, Relaxed);
            Next::Resume
        }
        SET_SECCOMP | SET_TSC => Next::LeaveThread(Aside::Sandbox),
        dispatch::OPTION => Next::LeaveProcess(Aside::NoRoom),
        _ => Next::Resume,
    }
}

/// The program's filter may forbid the witness's own calls.
fn before_seccomp([operation, flags, filter, ..]: [usize; 6]) -> Next {
    const STRICT: u32 = 0;
    const FILTER: u32 = 1;
    const FOR_ALL_THREADS: usize = 1;
    match operation as u32 {
        // Without a filter, the call only checks for support.
        FILTER if filter == 0 => Next::Resume,
        FILTER if flags & FOR_ALL_THREADS != 0 => Next::LeaveProcess(Aside::Sandbox),
        STRICT | FILTER => Next::LeaveThread(Aside::Sandbox),
        _ => Next::Resume,
    }
}
