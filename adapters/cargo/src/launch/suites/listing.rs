//! Asks a program of the standard harness for its tests.

use std::collections::BTreeSet;

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Hasher, stamp};

use super::test_program::TestProgram;
use crate::Error;
use crate::launch::command::harness_options::HarnessOptions;
use crate::program::current::CurrentCode;
use crate::tool::output_of;

const FORMAT: Format = Format::new(*b"EKZ\0list", 1);

/// The tests that would run, and those that would be shown as ignored.
type Lists = (Vec<String>, Vec<String>);

/// The tests that the arguments pick. `None` if only the program can tell, and it is not linked.
pub fn list(program: &TestProgram, options: &HarnessOptions, code: &CurrentCode) -> Result<Option<Lists>, Error> {
    // Listing starts the program twice, so the result is cached. It depends only on the table of tests and the arguments.
    let table = code.own.as_ref().and_then(|own| own.tests);
    let source = table.map_or_else(|| format!("{:?}", stamp(&program.path)), |table| table.to_string());
    let (cache, mut identity) = (program.path.with_extension("list"), Hasher::new(&source));
    let identity = program.arguments.iter().fold(&mut identity, |all, word| all.part(word.as_encoded_bytes())).finish();
    if let Ok(Some((cached, lists))) = FORMAT.read::<(Checksum, _)>(&cache)
        && cached == identity
    {
        return Ok(Some(lists));
    }
    if !program.is_linked(code) {
        return Ok(None);
    }
    let ask = |extra: &[&str]| {
        let mut command = program.command();
        command.args(["--list", "--format=terse"]).args(options.picking_flags()).args(extra).args(&options.filters);
        output_of(&mut command).map(|text| names(&text).map(str::to_owned).collect::<BTreeSet<_>>())
    };
    let (all, ignored) = (ask(&[])?, if options.runs_ignored() { BTreeSet::new() } else { ask(&["--ignored"])? });
    let lists = (all.difference(&ignored).cloned().collect(), ignored.into_iter().collect());
    _ = FORMAT.write(&cache, &(identity, &lists));
    Ok(Some(lists))
}

/// The names in the output of `--list --format=terse`.
pub fn names(text: &str) -> impl Iterator<Item = &str> {
    text.lines().filter_map(|line| [": test", ": bench", ": benchmark"].iter().find_map(|kind| line.strip_suffix(kind)))
}
