//! Makes the standard harness start its tests in ekstazi's order. The runtime rearranges the harness's table of tests.

use std::ffi::OsString;

use rustc_hash::FxHashMap;

use super::listing;
use super::test_program::TestProgram;
use crate::launch::command::harness_options::HarnessOptions;
use crate::program::code_map::Structure;
use crate::record::log::{Order, Recording};
use crate::tool::output_of;

/// Returns the order for the runtime, and the first of the `candidates` that picks `wanted` under that order. Each
/// candidate is a list of filter arguments. Fails with the reason why the order cannot be set.
///
/// A harness may sort the table again, or search it as if it were sorted and so lose tests. So a candidate is used only
/// if the harness then lists exactly `wanted`, in that order.
pub fn find(
    program: &TestProgram,
    structure: &Structure,
    options: &HarnessOptions,
    wanted: &[&str],
    candidates: impl IntoIterator<Item = Vec<OsString>>,
) -> Result<(Order, Vec<OsString>), &'static str> {
    let table = structure.table.as_ref().ok_or("its table of tests was not found")?;
    let ranks: FxHashMap<&str, usize> = wanted.iter().copied().zip(0..).collect();
    let rank = |slot: &usize| table.texts[*slot].iter().filter_map(|text| ranks.get(text.as_str())).min();
    let mut slots: Vec<usize> = (0..table.texts.len()).collect();
    slots.sort_by_cached_key(rank);
    let order = Order { table: table.address, slots };
    let is_listed = |filters: &Vec<OsString>| {
        let mut command = program.command();
        command.args(["--list", "--format=terse"]).args(options.picking_flags()).args(filters);
        let list = Recording::attach(&mut command, false).and_then(|mut recording| {
            recording.instruct(structure, Some(&order))?;
            output_of(&mut command)
        });
        list.is_ok_and(|list| listing::names(&list).eq(wanted.iter().copied()))
    };
    let filters =
        candidates.into_iter().find(is_listed).ok_or("its harness does not keep the order of its table of tests")?;
    Ok((order, filters))
}
