//! Makes the standard harness start its tests in our order. It walks its table, which the runtime can rearrange.

use std::ffi::OsString;

use rustc_hash::FxHashMap;

use super::Program;
use super::listing::{self, Options};
use crate::code::Structure;
use crate::log::{Order, Recording};
use crate::tool::output_of;

/// The order for the runtime, with the words that pick `wanted` under it. Fails with the reason why there is none.
///
/// A harness may sort the table again, or search it as if it were sorted and so lose tests. Therefore an order is used
/// only with words under which the harness lists exactly what is wanted, in that order.
pub fn find(
    program: &Program,
    structure: &Structure,
    options: &Options,
    wanted: &[&str],
    pickings: impl IntoIterator<Item = Vec<OsString>>,
) -> Result<(Order, Vec<OsString>), &'static str> {
    let table = structure.table.as_ref().ok_or("its table of tests was not found")?;
    let ranks: FxHashMap<&str, usize> = wanted.iter().copied().zip(0..).collect();
    let rank = |slot: &usize| table.texts[*slot].iter().filter_map(|text| ranks.get(text.as_str())).min();
    let mut slots: Vec<usize> = (0..table.texts.len()).collect();
    slots.sort_by_cached_key(rank);
    let order = Order { table: table.address, slots };
    let is_listed = |picking: &Vec<OsString>| {
        let mut command = program.command();
        command.args(["--list", "--format=terse"]).args(options.picking_flags()).args(picking);
        let list = Recording::attach(&mut command, false).and_then(|mut recording| {
            recording.direct(structure, Some(&order))?;
            output_of(&mut command)
        });
        list.is_ok_and(|list| listing::names(&list).eq(wanted.iter().copied()))
    };
    let picking = pickings.into_iter().find(is_listed).ok_or("its harness does not follow its table of tests")?;
    Ok((order, picking))
}
