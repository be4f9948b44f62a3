//! Hooks for a program that may contain its C library, so that no loader chooses between two functions of one name.
//!
//! The link needs `--wrap=NAME` for each `__wrap_NAME`, and `--gc-sections`, which drops the hooks of functions that
//! this C library lacks.

/// One hook, to which the linker leads the calls of the C library's function.
#[cfg(wrapped)]
#[doc(hidden)]
#[macro_export]
macro_rules! hook {
    ($name:ident ($($parameter:ident: $type:ty),*) $result:ty, $options:tt, $real:ident, $body:expr) => {
        #[unsafe(export_name = concat!("__wrap_", stringify!($name)))]
        unsafe extern "C" fn $name($($parameter: $type),*) -> $result {
            unsafe extern "C" {
                #[link_name = concat!("__real_", stringify!($name))]
                fn wrapped($($parameter: $type),*) -> $result;
            }
            let $real = wrapped;
            // SAFETY: the caller keeps the contract of the real function.
            unsafe { $body }
        }
    };
}
