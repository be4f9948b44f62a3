//! Writes the recorder's instructions: where the probes go, and which tests run. `docs/design/dotnet.md` has the
//! formats.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use ekstazi_core::select::Admission;
use ekstazi_witness::Witness;

use super::coverlet::Points;
use crate::error::Error;
use crate::program::Program;
use crate::program::state::{Place, SharedState};

/// How the test platform treats a run that executes no test.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WithoutTests {
    #[default]
    Passes,
    /// It fails the run. The launcher turns that into a success if the log shows that ekstazi skipped tests.
    Excused,
    Fails,
}

#[derive(Clone, Default)]
pub struct Instructions<'a> {
    /// The file names of the programs that run tests.
    pub hosts: &'a [String],
    pub witness: Option<&'a Witness>,
    pub skipped: &'a [&'a str],
    /// The skipped units that run after all if the user's filter matches no other unit.
    pub run_if_named: &'a [&'a str],
    /// The units that executed no test when they were recorded.
    pub idle: &'a [&'a str],
    pub without_tests: WithoutTests,
    pub is_self_test: bool,
    /// Whether the host waits for [`write_points`].
    pub has_coverlet: bool,
    /// Whether the log gets the texts of failures.
    pub reports_failures: bool,
    /// The classes whose methods are units.
    pub split: &'a [&'a str],
    /// The units in the order in which they should start. If it is empty, the framework keeps its own order.
    pub order: &'a [&'a str],
    pub admission: Admission,
    /// The variables that load the recorder. The hooks restore the user's values before the tests start.
    pub replaced: &'a [&'a str],
}

pub fn write(
    folder: &Path,
    program: &Program,
    state: &SharedState,
    instructions: &Instructions<'_>,
) -> Result<(), Error> {
    for (name, text) in
        [("probes.txt", probes(program, state, instructions)), ("choice.txt", instructions.text(program, state))]
    {
        fs::write(folder.join(name), text).map_err(Error::file("write in", folder))?;
    }
    Ok(())
}

/// Says where coverlet's points are, and so lets the host go on.
pub fn write_points(folder: &Path, program: &Program, points: Option<&Points>) -> Result<(), Error> {
    let mut text = format!("{}\n", points.map_or(0, Points::count));
    for (module, first) in points.iter().flat_map(|points| points.starts(program)) {
        _ = writeln!(text, "{}\t{}", module.id(), program.method_count() + first);
    }
    let (draft, file) = (folder.join("points.new"), folder.join("points.txt"));
    fs::write(&draft, text).and_then(|()| fs::rename(draft, file)).map_err(Error::file("write in", folder))
}

fn probes(program: &Program, state: &SharedState, instructions: &Instructions<'_>) -> String {
    let mut text: String = instructions.hosts.iter().map(|host| format!("host\t{host}\n")).collect();
    if let Some((witness, path)) = instructions.witness.and_then(|witness| Some((witness, witness.path()?))) {
        _ = writeln!(text, "{}\t{path}", if witness.is_audit() { "audit" } else { "witness" });
    }
    if instructions.has_coverlet {
        text.push_str("coverage\tcoverlet\n");
    }
    for module in &program.modules {
        _ = writeln!(text, "module\t{}\t{}", module.id(), module.path.display());
        for type_ in module.types.clone().filter(|&type_| !program.methods_of(type_).is_empty()) {
            let methods = program.methods_of(type_);
            _ = writeln!(text, "type\t{}\t{}\t{}", methods.start, methods.end, program.types[type_].raw_name);
        }
    }
    let mut last = None;
    for (number, builder) in state.builders.iter().enumerate() {
        if last.replace(builder.method) != Some(builder.method) {
            _ = writeln!(text, "method\t{}\t{}", builder.method, program.method(builder.method).code_size);
        }
        let span =
            format!("{}-{}", if builder.began_earlier { "<" } else { "" }, if builder.continues { ">" } else { "" });
        let (verb, offsets) = match &builder.place {
            Place::Writes(offsets) => ("writes", offsets.clone()),
            Place::Call { offset, next } => ("call", vec![*offset, *next]),
        };
        let offsets: Vec<String> = offsets.iter().map(u32::to_string).collect();
        _ = writeln!(text, "{verb}\t{number}\t{span}\t{}", offsets.join("\t"));
    }
    text
}

impl Instructions<'_> {
    fn text(&self, program: &Program, state: &SharedState) -> String {
        let mut text = format!("methods\t{}\n", program.method_count());
        for builder in &state.builders {
            _ = writeln!(text, "site\t{}", builder.method);
        }
        for module in &program.modules {
            _ = writeln!(text, "module\t{}", module.id());
        }
        _ = writeln!(text, "without-tests\t{}", format!("{:?}", self.without_tests).to_lowercase());
        let flags =
            [("self-test", self.is_self_test), ("coverage", self.has_coverlet), ("failures", self.reports_failures)];
        text.extend(flags.iter().filter(|(_, is_on)| *is_on).map(|(verb, _)| format!("{verb}\n")));
        let lists = [
            ("skip", self.skipped),
            ("if-named", self.run_if_named),
            ("idle", self.idle),
            ("split", self.split),
            ("next", self.order),
        ];
        for (verb, names) in lists {
            for name in names {
                _ = writeln!(text, "{verb}\t{name}");
            }
        }
        if let Some(deadline) = &self.admission.deadline {
            _ = writeln!(text, "clock\t{}\nbudget\t{}", deadline.clock.display(), deadline.ms);
        }
        if let Some(stop) = &self.admission.stop {
            _ = writeln!(text, "stop\t{}", stop.display());
        }
        for name in self.replaced {
            _ = writeln!(
                text,
                "restore\t{name}{}",
                std::env::var(name).map_or_else(|_| String::new(), |value| format!("={value}"))
            );
        }
        text
    }
}
