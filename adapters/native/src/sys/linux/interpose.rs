//! Defines a function that takes the place of one in the C library, and finds the real one.

use core::ffi::CStr;

use super::c::{self, Pointer, Text};

/// Defines and exports hooks. All names in the brackets share the signature and the body, which calls the real function
/// by the name between the bars.
///
/// A function whose oldest version behaves differently names its current version in [`arch`] with `[since NAME]`.
/// A function that some releases of the C library lack names a substitute with `[or FUNCTION]`.
/// With `--cfg wrapped` the linker puts the hooks in place, and neither option has an effect.
/// After a first line `around FUNCTION;`, each body is passed to that function as a closure.
#[macro_export]
macro_rules! hooks {
    (around $around:expr; $(
        fn [$($name:ident)+] $parameters:tt -> $result:ty $([$($option:tt)+])? = |$real:ident| $body:expr;
    )*) => {
        $($crate::hooks!(@each [$($name)+] $parameters $result, [$($($option)+)?], $real, $around(|| $body));)*
    };
    ($(
        fn [$($name:ident)+] $parameters:tt -> $result:ty $([$($option:tt)+])? = |$real:ident| $body:expr;
    )*) => {
        $($crate::hooks!(@each [$($name)+] $parameters $result, [$($($option)+)?], $real, $body);)*
    };
    (@each [$($name:ident)+] $parameters:tt $result:ty, $options:tt, $real:ident, $body:expr) => {
        $($crate::hook!($name $parameters $result, $options, $real, $body);)+
    };
}

/// One hook, which the loader finds before the C library's function.
#[cfg(not(wrapped))]
#[doc(hidden)]
#[macro_export]
macro_rules! hook {
    (
        $name:ident ($($parameter:ident: $type:ty),*) $result:ty,
        [$(since $version:ident)? $(or $substitute:path)?], $real:ident, $body:expr
    ) => {
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            use core::sync::atomic::{AtomicPtr, Ordering::Relaxed};
            use $crate::sys::linux as linux;
            type Real = unsafe extern "C" fn($($type),*) -> $result;
            static NEXT: AtomicPtr<core::ffi::c_void> = AtomicPtr::new(core::ptr::null_mut());
            // SAFETY: the next definition of this name has this signature, and the caller keeps its contract.
            unsafe {
                if NEXT.load(Relaxed).is_null() {
                    let name = concat!(stringify!($name), "\0").as_ptr().cast();
                    let next = linux::interpose::next_definition(name, None $(.or(Some(linux::arch::$version)))?);
                    $(let next = if next.is_null() { $substitute as Real as linux::c::Pointer } else { next };)?
                    NEXT.store(next, Relaxed);
                }
                let Some($real) = core::mem::transmute::<linux::c::Pointer, Option<Real>>(NEXT.load(Relaxed)) else {
                    *linux::c::__errno_location() = linux::flags::ENOSYS;
                    return -1_isize as $result;
                };
                $body
            }
        }
    };
}

/// The definition of a function that the program would call without our hook, or null.
///
/// Before glibc 2.36, `dlsym` gives a function's oldest version here, and not the `current` one. Asking for the current
/// version straight away would bypass other preloaded libraries, whose functions have no version.
///
/// # Safety
/// `name` is a C string.
#[inline]
pub unsafe fn next_definition(name: Text, current: Option<&CStr>) -> Pointer {
    const RTLD_NEXT: Pointer = usize::MAX as Pointer;
    // SAFETY: the caller gives a C string.
    unsafe {
        let found = c::dlsym(RTLD_NEXT, name);
        match current {
            #[cfg(target_env = "gnu")]
            Some(version) if found == c::dlvsym(RTLD_NEXT, name, super::arch::FIRST_SYMBOL_VERSION.as_ptr()) => {
                c::dlvsym(RTLD_NEXT, name, version.as_ptr())
            }
            _ => found,
        }
    }
}
