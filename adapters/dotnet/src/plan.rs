//! Writes what the hooks in a test host read: where probes go, and what runs. `docs/reference/hook-protocol.md` has the formats.

use std::fmt::Write;
use std::fs;
use std::path::Path;

use ekstazi_core::select::Admission;

use crate::Error;
use crate::program::Program;
use crate::state::{Place, State};

/// What the test platform makes of a run in which no test is executed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum WithoutTests {
    #[default]
    Passes,
    /// It fails, and the launcher passes it if the log shows that tests were spared.
    Excused,
    Fails,
}

#[derive(Default)]
pub struct Choice<'a> {
    /// The file names of the programs that run tests.
    pub hosts: &'a [String],
    pub skipped: &'a [&'a str],
    /// The skipped units that run where the filter matches no other unit.
    pub run_if_named: &'a [&'a str],
    /// The units that executed no test when they were recorded.
    pub idle: &'a [&'a str],
    pub without_tests: WithoutTests,
    pub is_self_test: bool,
    /// The classes whose methods are units.
    pub split: &'a [&'a str],
    /// The units in the order in which they should start, or none.
    pub order: &'a [&'a str],
    pub gate: Admission,
    /// The variables that we set, which the tests must find as the user had them.
    pub replaced: &'a [&'a str],
}

pub fn write(folder: &Path, program: &Program, state: &State, choice: &Choice<'_>) -> Result<(), Error> {
    for (name, text) in [("probes.txt", probes(program, state, choice)), ("choice.txt", choice.text(program, state))] {
        fs::write(folder.join(name), text).map_err(Error::file("write in", folder))?;
    }
    Ok(())
}

fn probes(program: &Program, state: &State, choice: &Choice<'_>) -> String {
    let mut text: String = choice.hosts.iter().map(|host| format!("host\t{host}\n")).collect();
    for module in &program.modules {
        _ = writeln!(text, "module\t{}\t{}", module.id(), module.path.display());
        for type_ in module.types.clone().filter(|&type_| !program.methods_of(type_).is_empty()) {
            let methods = program.methods_of(type_);
            _ = writeln!(text, "type\t{}\t{}\t{}", methods.start, methods.end, program.types[type_].raw_name);
        }
    }
    let mut last = None;
    for (number, site) in state.sites.iter().enumerate() {
        if last.replace(site.method) != Some(site.method) {
            _ = writeln!(text, "method\t{}\t{}", site.method, program.method(site.method).code_size);
        }
        let span = format!("{}-{}", if site.began_earlier { "<" } else { "" }, if site.goes_on { ">" } else { "" });
        let (verb, offsets) = match &site.place {
            Place::Writes(offsets) => ("writes", offsets.clone()),
            Place::Call { offset, next } => ("call", vec![*offset, *next]),
        };
        let offsets: Vec<String> = offsets.iter().map(u32::to_string).collect();
        _ = writeln!(text, "{verb}\t{number}\t{span}\t{}", offsets.join("\t"));
    }
    text
}

impl Choice<'_> {
    fn text(&self, program: &Program, state: &State) -> String {
        let mut text = format!("methods\t{}\nsites\t{}\n", program.method_count(), state.sites.len());
        program.modules.iter().for_each(|module| _ = writeln!(text, "module\t{}", module.id()));
        _ = writeln!(text, "without-tests\t{}", format!("{:?}", self.without_tests).to_lowercase());
        if self.is_self_test {
            text.push_str("self-test\n");
        }
        let lists = [
            ("skip", self.skipped),
            ("if-named", self.run_if_named),
            ("idle", self.idle),
            ("split", self.split),
            ("next", self.order),
        ];
        for (verb, names) in lists {
            names.iter().for_each(|name| _ = writeln!(text, "{verb}\t{name}"));
        }
        if let Some(deadline) = &self.gate.deadline {
            _ = writeln!(text, "clock\t{}\nbudget\t{}", deadline.clock.display(), deadline.ms);
        }
        if let Some(stop) = &self.gate.stop {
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
