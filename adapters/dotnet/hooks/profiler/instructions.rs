//! Reads `probes.txt`, in which the adapter says what gets a probe. `docs/design/dotnet.md` has the format.

use std::collections::HashMap;
use std::ops::Range;

#[derive(Default)]
pub struct Instructions {
    /// The file names of the programs that run tests.
    pub hosts: Vec<String>,
    /// The path of the witness's file.
    pub witness: Option<String>,
    /// Whether the witness watches all threads from the start.
    pub is_audit: bool,
    /// Whether coverlet measures the tests.
    pub has_coverlet: bool,
    pub modules: Vec<Module>,
    /// By method number.
    pub builders: HashMap<u32, StateBuilder>,
}

/// An assembly of the project.
pub struct Module {
    pub path: String,
    /// The MVID's bytes in hexadecimal.
    pub id: String,
    /// The numbers of each type's methods, by the type's full name.
    pub types: HashMap<String, Range<u32>>,
}

/// A method that may fill shared state.
#[derive(Default)]
pub struct StateBuilder {
    /// The offsets are valid only for a body of this size. A coverage tool may have rewritten the body.
    pub code_size: usize,
    pub writes: Option<Writes>,
    pub calls: Vec<Call>,
}

/// The method's own IL instructions that store into shared state.
pub struct Writes {
    pub label: Label,
    pub offsets: Vec<usize>,
}

/// A call during which a library may fill shared state.
pub struct Call {
    pub label: Label,
    pub offsets: Range<usize>,
}

/// Identifies `Writes` or a `Call` in the log, and says how long its work lasts.
#[derive(Clone, Copy)]
pub struct Label {
    pub number: u32,
    /// Whether the work began before this invocation of the method, as in a resumed state machine.
    pub began_earlier: bool,
    /// Whether the work continues after the return, as a task's work does.
    pub continues: bool,
}

impl Instructions {
    pub fn parse(text: &str) -> Option<Self> {
        let (mut instructions, mut method) = (Self::default(), 0);
        for line in text.lines() {
            let (verb, rest) = line.split_once('\t')?;
            // A name comes last, so that it needs no escapes.
            let mut fields = rest.splitn(if verb == "module" { 2 } else { 3 }, '\t');
            let mut number = || fields.next()?.parse::<u32>().ok();
            match verb {
                "host" => instructions.hosts.push(rest.to_owned()),
                "witness" | "audit" => {
                    (instructions.witness, instructions.is_audit) = (Some(rest.to_owned()), verb == "audit")
                }
                "coverage" => instructions.has_coverlet = true,
                "module" => {
                    let (id, path) = (fields.next()?.to_owned(), fields.next()?.to_owned());
                    instructions.modules.push(Module { path, id, types: HashMap::new() });
                }
                "type" => {
                    let methods = number()?..number()?;
                    instructions.modules.last_mut()?.types.insert(fields.next()?.to_owned(), methods);
                }
                "method" => {
                    method = number()?;
                    instructions
                        .builders
                        .insert(method, StateBuilder { code_size: number()? as usize, ..StateBuilder::default() });
                }
                "writes" | "call" => {
                    let (number, span) = (number()?, fields.next()?);
                    let label = Label { number, began_earlier: span.starts_with('<'), continues: span.ends_with('>') };
                    let offsets: Vec<usize> =
                        fields.next()?.split('\t').map(|it| it.parse().ok()).collect::<Option<_>>()?;
                    let builder = instructions.builders.get_mut(&method)?;
                    match (verb, &*offsets) {
                        ("call", &[start, end]) => builder.calls.push(Call { label, offsets: start..end }),
                        _ => builder.writes = Some(Writes { label, offsets }),
                    }
                }
                _ => return None,
            }
        }
        Some(instructions)
    }
}
