//! Windows on x86-64.
//!
//! Windows preloads nothing, so [`install`] redirects the import tables of the loaded libraries. Every use of a file and
//! every start of a program passes from the system's own libraries to `ntdll`, and is seen there. The other hooks take
//! only the calls of code that is not the system's.
//!
//! Only ekstazi's own build compiles this module, so it may use `std`.

#![expect(clippy::macro_metavars_in_unsafe, reason = "a hook's body is that of an unsafe function")]

pub mod api;
mod files;
pub mod libraries;
mod paths;
mod processes;
mod redirect;
mod registry;
mod sockets;

use std::path::Path;

pub use redirect::Hook;
pub use sockets::peer_of;

use crate::Recorder;

/// What a recorder learns about native code. These are called only inside [`Recorder::quietly`].
pub trait Importer: Recorder {
    /// A library that is not the system's has an import, from the library of this name.
    fn imports(library: &str, function: &str);

    /// Such a library is loaded from this path.
    fn has_loaded(library: &Path);

    /// Such a library has looked up a function, in the library at this path.
    fn looks_up(library: &Path, function: &str);
}

/// Puts the shared hooks and the recorder's own into this process, and says whether all are in place.
pub fn install<R: Importer>(own: Vec<Hook>) -> bool {
    let tables = [
        files::hooks::<R>(),
        processes::hooks::<R>(),
        sockets::hooks::<R>(),
        registry::hooks::<R>(),
        libraries::hooks::<R>(),
        own,
    ];
    redirect::start(tables.into_iter().flatten().collect());
    let mut is_whole = false;
    R::quietly(|| is_whole = redirect::apply::<R>());
    is_whole
}
