//! Reads `probes.txt`, in which the adapter says what gets a probe. `docs/reference/hook-protocol.md` has the format.

use std::collections::HashMap;
use std::ops::Range;

#[derive(Default)]
pub struct Plan {
    /// The file names of the programs that run tests.
    pub hosts: Vec<String>,
    pub modules: Vec<Module>,
    /// By the method's number.
    pub watched: HashMap<u32, Watched>,
}

/// An assembly of the project.
pub struct Module {
    pub path: String,
    /// The MVID's bytes in hexadecimal.
    pub id: String,
    /// The numbers of each type's methods, by the type's full name.
    pub types: HashMap<String, Range<u32>>,
}

/// A method that may build state.
#[derive(Default)]
pub struct Watched {
    /// The offsets hold only for a body of this size. A coverage tool may have rewritten it.
    pub code_size: usize,
    pub writes: Option<Writes>,
    pub calls: Vec<Call>,
}

/// The instructions of a method that store into state.
pub struct Writes {
    pub site: Site,
    pub offsets: Vec<usize>,
}

/// A call during which a library may fill state.
pub struct Call {
    pub site: Site,
    pub offsets: Range<usize>,
}

#[derive(Clone, Copy)]
pub struct Site {
    pub number: u32,
    /// Whether the work began before this activation, as in a resumed state machine.
    pub began_earlier: bool,
    /// Whether the work goes on after it, as that of a task does.
    pub goes_on: bool,
}

impl Plan {
    pub fn parse(text: &str) -> Option<Self> {
        let (mut plan, mut method) = (Self::default(), 0);
        for line in text.lines() {
            let (verb, rest) = line.split_once('\t')?;
            // A name comes last, so that it needs no escapes.
            let mut fields = rest.splitn(if verb == "module" { 2 } else { 3 }, '\t');
            let mut number = || fields.next()?.parse::<u32>().ok();
            match verb {
                "host" => plan.hosts.push(rest.to_owned()),
                "module" => {
                    let (id, path) = (fields.next()?.to_owned(), fields.next()?.to_owned());
                    plan.modules.push(Module { path, id, types: HashMap::new() });
                }
                "type" => {
                    let methods = number()?..number()?;
                    plan.modules.last_mut()?.types.insert(fields.next()?.to_owned(), methods);
                }
                "method" => {
                    method = number()?;
                    plan.watched.insert(method, Watched { code_size: number()? as usize, ..Watched::default() });
                }
                "writes" | "call" => {
                    let (number, span) = (number()?, fields.next()?);
                    let site = Site { number, began_earlier: span.starts_with('<'), goes_on: span.ends_with('>') };
                    let offsets: Vec<usize> =
                        fields.next()?.split('\t').map(|it| it.parse().ok()).collect::<Option<_>>()?;
                    let watched = plan.watched.get_mut(&method)?;
                    match (verb, &*offsets) {
                        ("call", &[start, end]) => watched.calls.push(Call { site, offsets: start..end }),
                        _ => watched.writes = Some(Writes { site, offsets }),
                    }
                }
                _ => return None,
            }
        }
        Some(plan)
    }
}
