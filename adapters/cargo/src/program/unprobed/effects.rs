//! What the machine code of a linked program may do where no hook sees it.

use std::path::Path;

use object::read::elf::ElfFile64;
use object::{
    LittleEndian as LE, Object, ObjectKind, ObjectSection, ObjectSymbol, ObjectSymbolTable, RelocationTarget,
};

use crate::Error;
use crate::arch;
use crate::program::executable::inspect;
use crate::program::native_code;
use crate::program::symbols::{Effects, may_have_effects, readable, starts_processes};

/// The effects of all code in the program.
pub fn effects_of(program: &Path) -> Result<Effects, Error> {
    inspect(program, |file| {
        // The standard library imports weakly what it can do without, and uses that only for its unstable features.
        let needed = file.symbols().filter(|symbol| !(symbol.is_weak() && symbol.is_undefined()));
        let named = needed.filter(|symbol| symbol.name_bytes().is_ok_and(may_have_effects));
        let named: Vec<_> = named.map(|it| (readable(it.name_bytes().unwrap_or_default()), it)).collect();
        let mut effects = named.iter().fold(Effects::default(), |all, (name, _)| all | Effects::of(name));
        if has_native_code(file).unwrap_or(true) {
            effects = effects | Effects::BYPASSES_HOOKS;
        }
        // The standard library iterates over the environment to start a process, so every test program has these
        // functions. They count only if other code refers to them.
        let listers =
            named.iter().filter(|(name, it)| lists_variables(name) && it.is_definition()).map(|(_, it)| it.address());
        let is_known = file.kind() == ObjectKind::Dynamic && !named.is_empty();
        let has_other_user = |functions: Vec<u64>| {
            let users = users(file, functions).filter(|_| is_known);
            users.is_none_or(|users| users.iter().any(|user| !lists_variables(user) && !starts_processes(user)))
        };
        effects = effects.without(Effects::READS_ALL_VARIABLES | Effects::WALKS_VARIABLES);
        if !has_other_user(listers.collect()) {
            effects
        } else if has_other_user(Vec::new()) {
            effects | Effects::READS_ALL_VARIABLES
        } else {
            effects | Effects::WALKS_VARIABLES
        }
    })
}

fn has_native_code(file: &ElfFile64<LE>) -> Option<bool> {
    let code = file.section_by_name(".text")?;
    let function_at = |offset: usize| function_at(file, code.address() + offset as u64);
    let has_foreign_imports = !native_code::foreign_imports(file).ok()?.is_empty();
    Some(has_foreign_imports || native_code::calls_the_system(code.data().ok()?, function_at))
}

fn lists_variables(function: &str) -> bool {
    Effects::of(function).has(Effects::READS_ALL_VARIABLES | Effects::WALKS_VARIABLES)
        || (function.starts_with("std::sys::") && function.ends_with("::env"))
}

/// The functions that refer to one of these addresses or to the C library's `environ`. Returns `None` if data refers to
/// one too, since its users are then unknown.
fn users(file: &ElfFile64<LE>, mut targets: Vec<u64>) -> Option<Vec<String>> {
    let (table, imports) = (file.section_by_name(".got")?, file.dynamic_symbol_table()?);
    let words = table.data().ok()?.as_chunks::<8>().0.iter().zip((table.address()..).step_by(8));
    let mut slots: Vec<u64> =
        words.filter(|(word, _)| targets.contains(&u64::from_le_bytes(**word))).map(|(_, slot)| slot).collect();
    for (slot, relocation) in file.dynamic_relocations()? {
        let is_target = match relocation.target() {
            RelocationTarget::Symbol(index) => imports.symbol_by_index(index).ok()?.name().ok()?.ends_with("environ"),
            _ => targets.contains(&relocation.addend().cast_unsigned()),
        };
        if is_target {
            slots.push(slot);
        }
    }
    if !slots.iter().all(|slot| (table.address()..table.address() + table.size()).contains(slot)) {
        return None;
    }
    targets.extend(slots);
    let code = file.section_by_name(".text")?;
    let references = arch::relative_references(code.data().ok()?, code.address());
    references.filter(|(_, target)| targets.contains(target)).map(|(at, _)| function_at(file, at)).collect()
}

fn function_at(file: &ElfFile64<LE>, address: u64) -> Option<String> {
    let function = file.symbols().find(|it| address.checked_sub(it.address()).is_some_and(|offset| offset < it.size()));
    Some(readable(function?.name_bytes().ok()?))
}
