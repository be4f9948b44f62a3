//! Hooks for environment variables and child processes.

/// A part of `libc_hooks!`.
#[doc(hidden)]
#[macro_export]
macro_rules! process_hooks {
    ($recorder:ty) => {
        use core::ffi::c_int;

        use $crate::sys::linux::c::{self, Pointer, Text};
        use $crate::sys::linux::witness;
        use $crate::{Recorder as _, format};

        $crate::hooks! {
            fn [getenv secure_getenv](name: Text) -> Text = |real| {
                <$recorder>::quietly(|| <$recorder>::report(format::VARIABLE, [0; 2], c::bytes(name)));
                real(name)
            };
        }

        $crate::hooks! {
            around witness::starting;
            fn [posix_spawn posix_spawnp](
                child: *mut c_int, program: Text, actions: Pointer, attributes: Pointer,
                arguments: Pointer, variables: Pointer
            ) -> c_int [since POSIX_SPAWN_VERSION] = |real| {
                let spawn = || real(child, program, actions, attributes, arguments, variables);
                let error = witness::spawning::<$recorder, _>(spawn);
                report_spawn(if error == 0 && !child.is_null() { *child } else { 0 }, program);
                error
            };
            fn [execv execvp](program: Text, arguments: Pointer) -> c_int = |real| {
                report_spawn(c::getpid(), program);
                real(program, arguments)
            };
            fn [execve execvpe](program: Text, arguments: Pointer, variables: Pointer) -> c_int = |real| {
                report_spawn(c::getpid(), program);
                real(program, arguments, variables)
            };
            fn [system](command: Text) -> c_int = |real| {
                report_spawn(0, c"sh".as_ptr());
                real(command)
            };
            fn [popen](command: Text, mode: Text) -> Pointer = |real| {
                report_spawn(0, c"sh".as_ptr());
                real(command, mode)
            };
        }

        unsafe fn report_spawn(child: c_int, program: Text) {
            <$recorder>::quietly(|| {
                // SAFETY: the caller gives a C string.
                <$recorder>::report(format::SPAWN, [child as u64, 0], unsafe { c::bytes(program) });
            });
        }
    };
}
