//! The code in a program that can pass by the hooks. It matters only where no witness watches the program.

use std::collections::BTreeSet;

use object::read::elf::{Dyn, ElfFile64};
use object::{LittleEndian as LE, NameOrOrdinal, Object, elf};

use crate::arch;

/// How the names start of the shared libraries that every program may need, whose functions the hooks allow for.
const RUNTIME_LIBRARIES: [&str; 10] =
    ["libc.", "libm.", "libdl.", "libpthread.", "librt.", "libutil.", "libgcc_s.", "libunwind.", "libstd-", "ld-"];

/// Whether machine code makes a system call of its own that may reach an input. Inlining and stripping leave no symbol
/// that would show it. `function_at` gives the name of the function at an offset.
pub fn calls_the_system(code: &[u8], function_at: impl Fn(usize) -> Option<String>) -> bool {
    // If rustix's helpers are not inlined, neither are their callers, which `Effects::of` knows by name.
    let is_in_rustix = |offset| function_at(offset).is_some_and(|it| it.starts_with("rustix::backend::"));
    arch::system_calls(code).any(|(offset, reaches_inputs)| reaches_inputs.unwrap_or_else(|| !is_in_rustix(offset)))
}

/// The symbols that a program may take from a shared library other than those of the C runtime.
pub fn foreign_imports(program: &ElfFile64<LE>) -> object::Result<BTreeSet<Vec<u8>>> {
    let is_runtime = |library: &[u8]| RUNTIME_LIBRARIES.iter().any(|start| library.starts_with(start.as_bytes()));
    let (sections, bytes) = (program.elf_section_table(), program.data());
    let Some((entries, strings)) = sections.dynamic(LE, bytes)? else { return Ok(BTreeSet::new()) };
    let strings = sections.strings(LE, bytes, strings)?;
    let mut needed = entries.iter().filter(|entry| entry.d_tag(LE) == elf::DT_NEEDED);
    if needed.all(|entry| entry.string(LE, strings).is_ok_and(is_runtime)) {
        return Ok(BTreeSet::new());
    }
    // Only a symbol with a version says which library it is from.
    let mut foreign = BTreeSet::new();
    for import in program.imports()? {
        let import = import?;
        if let (false, NameOrOrdinal::Name(name)) = (is_runtime(import.library()), import.name()) {
            foreign.insert(name.to_vec());
        }
    }
    Ok(foreign)
}
