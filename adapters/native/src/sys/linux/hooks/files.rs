//! Hooks for the functions that take a path.

/// A part of `libc_hooks!`.
#[doc(hidden)]
#[macro_export]
macro_rules! file_hooks {
    ($recorder:ty) => {
        use core::ffi::{c_int, c_uint};

        use $crate::format::action::{LIST, MEASURE, PROBE, READ, REMOVE, REPLACE, WRITE};
        use $crate::sys::linux::c::{AT_FDCWD, Pointer, Text};
        use $crate::sys::linux::{arch, paths, witness};

        $crate::hooks! {
            around witness::with_paths_explained::<$recorder, _>;
            fn [open open64 __open_2 __open64_2](path: Text, flags: c_int, mode: c_uint) -> c_int = |real| {
                report(paths::actions_of_open(flags), AT_FDCWD, path);
                real(path, flags, mode)
            };
            fn [openat openat64 __openat_2 __openat64_2](folder: c_int, path: Text, flags: c_int, mode: c_uint) -> c_int
            = |real| {
                report(paths::actions_of_open(flags), folder, path);
                real(folder, path, flags, mode)
            };
            fn [creat creat64](path: Text, mode: c_uint) -> c_int = |real| {
                report(&[REPLACE], AT_FDCWD, path);
                real(path, mode)
            };
            fn [fopen fopen64](path: Text, mode: Text) -> Pointer = |real| {
                report(paths::actions_of_fopen(mode), AT_FDCWD, path);
                real(path, mode)
            };
            fn [opendir](path: Text) -> Pointer = |real| {
                report(&[LIST], AT_FDCWD, path);
                real(path)
            };
            fn [fdopendir](folder: c_int) -> Pointer = |real| {
                report(&[LIST], folder, c".".as_ptr());
                real(folder)
            };
            // The folder was reported when it was opened.
            fn [readdir readdir64](folder: Pointer) -> Pointer = |real| real(folder);
            fn [stat stat64](path: Text, result: Pointer) -> c_int [or old_stat] = |real| {
                report(&[MEASURE], AT_FDCWD, path);
                real(path, result)
            };
            fn [lstat lstat64](path: Text, result: Pointer) -> c_int [or old_lstat] = |real| {
                report(&[MEASURE], AT_FDCWD, path);
                real(path, result)
            };
            fn [fstatat fstatat64](folder: c_int, path: Text, result: Pointer, flags: c_int) -> c_int [or old_fstatat]
            = |real| {
                report(&[MEASURE], folder, path);
                real(folder, path, result, flags)
            };
            fn [__xstat __xstat64 __lxstat __lxstat64](version: c_int, path: Text, result: Pointer) -> c_int = |real| {
                report(&[MEASURE], AT_FDCWD, path);
                real(version, path, result)
            };
            fn [__fxstatat __fxstatat64](
                version: c_int, folder: c_int, path: Text, result: Pointer, flags: c_int
            ) -> c_int = |real| {
                report(&[MEASURE], folder, path);
                real(version, folder, path, result, flags)
            };
            fn [statx](folder: c_int, path: Text, flags: c_int, mask: c_uint, result: Pointer) -> c_int = |real| {
                report(&[MEASURE], folder, path);
                real(folder, path, flags, mask, result)
            };
            fn [access eaccess](path: Text, mode: c_int) -> c_int = |real| {
                report(&[PROBE], AT_FDCWD, path);
                real(path, mode)
            };
            fn [faccessat](folder: c_int, path: Text, mode: c_int, flags: c_int) -> c_int = |real| {
                report(&[PROBE], folder, path);
                real(folder, path, mode, flags)
            };
            fn [readlink](path: Text, result: Pointer, size: usize) -> isize = |real| {
                report(&[PROBE], AT_FDCWD, path);
                real(path, result, size)
            };
            fn [realpath](path: Text, result: Pointer) -> Pointer [since REALPATH_VERSION] = |real| {
                report(&[PROBE], AT_FDCWD, path);
                real(path, result)
            };
            fn [chdir chmod chown lchown statfs statfs64](path: Text, second: usize, third: usize) -> c_int = |real| {
                report(&[PROBE], AT_FDCWD, path);
                real(path, second, third)
            };
            fn [utimensat](folder: c_int, path: Text, times: Pointer, flags: c_int) -> c_int = |real| {
                report(&[PROBE], folder, path);
                real(folder, path, times, flags)
            };
            fn [mkdir](path: Text, mode: c_uint) -> c_int = |real| {
                report(&[PROBE, WRITE], AT_FDCWD, path);
                real(path, mode)
            };
            fn [mkdirat](folder: c_int, path: Text, mode: c_uint) -> c_int = |real| {
                report(&[PROBE, WRITE], folder, path);
                real(folder, path, mode)
            };
            fn [unlink rmdir](path: Text) -> c_int = |real| {
                report(&[PROBE, REMOVE], AT_FDCWD, path);
                real(path)
            };
            fn [unlinkat](folder: c_int, path: Text, flags: c_int) -> c_int = |real| {
                report(&[REMOVE], folder, path);
                real(folder, path, flags)
            };
            fn [rename](from: Text, to: Text) -> c_int = |real| {
                report(&[READ, REMOVE], AT_FDCWD, from);
                report(&[REPLACE], AT_FDCWD, to);
                real(from, to)
            };
            fn [renameat](from_folder: c_int, from: Text, to_folder: c_int, to: Text) -> c_int = |real| {
                report(&[READ, REMOVE], from_folder, from);
                report(&[REPLACE], to_folder, to);
                real(from_folder, from, to_folder, to)
            };
            fn [linkat](from_folder: c_int, from: Text, to_folder: c_int, to: Text, flags: c_int) -> c_int = |real| {
                report(&[READ], from_folder, from);
                report(&[PROBE, WRITE], to_folder, to);
                real(from_folder, from, to_folder, to, flags)
            };
            fn [link](from: Text, to: Text) -> c_int = |real| {
                report(&[READ], AT_FDCWD, from);
                report(&[PROBE, WRITE], AT_FDCWD, to);
                real(from, to)
            };
            // These fill in the template with the name that they chose.
            fn [mkstemp mkstemp64 mkstemps mkstemps64](template: Text, suffix: c_int) -> c_int = |real| {
                let file = real(template, suffix);
                if file >= 0 {
                    paths::report_created::<$recorder>(template);
                }
                file
            };
            fn [mkdtemp](template: Text) -> Text = |real| {
                let folder = real(template);
                paths::report_created::<$recorder>(folder);
                folder
            };
            fn [symlink](target: Text, path: Text) -> c_int = |real| {
                paths::start_resolving_symlinks();
                report(&[PROBE, WRITE], AT_FDCWD, path);
                real(target, path)
            };
        }

        unsafe fn report(actions: &[u64], folder: c_int, path: Text) {
            // SAFETY: the caller gives a C string.
            unsafe { paths::report::<$recorder>(actions, folder, path) }
        }

        // Before glibc 2.33, `stat`, `lstat` and `fstatat` are not dynamic symbols. Each program carries its own
        // wrappers around `__xstat` and the like. Our hooks replace those wrappers, so they must do the same job.

        unsafe extern "C" fn old_stat(path: Text, result: Pointer) -> c_int {
            // SAFETY: the caller keeps the contract of `stat`.
            unsafe { __xstat64(arch::STAT_VERSION, path, result) }
        }

        unsafe extern "C" fn old_lstat(path: Text, result: Pointer) -> c_int {
            // SAFETY: the caller keeps the contract of `lstat`.
            unsafe { __lxstat64(arch::STAT_VERSION, path, result) }
        }

        unsafe extern "C" fn old_fstatat(folder: c_int, path: Text, result: Pointer, flags: c_int) -> c_int {
            // SAFETY: the caller keeps the contract of `fstatat`.
            unsafe { __fxstatat64(arch::STAT_VERSION, folder, path, result, flags) }
        }
    };
}
