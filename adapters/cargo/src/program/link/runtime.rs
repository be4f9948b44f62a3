//! The functions of the C library that the runtime's object takes the place of.

use std::path::Path;

use object::{Object, ObjectSymbol};

use crate::Error;
use crate::program::executable::mapped;
use crate::program::symbols;

pub struct Runtime {
    /// Those that it defines under their own names. The linker silently prefers them to an archive's.
    pub replaced: Vec<String>,
    /// Those that the linker has to be told to wrap.
    pub wrapped: Vec<String>,
}

impl Runtime {
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = mapped(path)?;
        let object = object::File::parse(&*bytes).map_err(Error::object(path))?;
        let defined = object.symbols().filter(|symbol| symbol.is_definition() && symbol.is_global());
        let names = defined.filter_map(|symbol| symbol.name().ok()).filter(|name| !name.starts_with("__sanitizer"));
        let mut this = Self { replaced: Vec::new(), wrapped: Vec::new() };
        for name in names.filter(|name| !symbols::is_mangled(name.as_bytes())) {
            match name.strip_prefix("__wrap_") {
                Some(function) => this.wrapped.push(function.to_owned()),
                None => this.replaced.push(name.to_owned()),
            }
        }
        Ok(this)
    }
}
