//! The binary's side of the hook protocol, for a test runner that has no built-in adapter.
//! `docs/reference/hook-protocol.md` describes it.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_base::{Checksum, Error, exact_text};
use ekstazi_core::diff::Layout;
use ekstazi_core::inputs::TestEnvironment;
use ekstazi_core::model::{Key, Kind, Mode, Scope};
use ekstazi_core::run::{Execution, MethodCoverage, Preparation, Run, Suite, TestResults};
use ekstazi_core::trace::Trace;

use crate::HookConnection;
use crate::generic_origins::KeyedTrace;

/// The adapter's name in a hook's greeting.
pub const NAME: &str = "generic";

/// The version of the rules by which a trace becomes a record.
const RECORDER: u32 = 1;

/// Answers a hook that lists its own units and checksums its own code.
pub fn serve(connection: &mut HookConnection<'_>, run: &Run) -> Result<(), Error> {
    let request = Request::parse(connection.read_until("select")?)?;
    let scope = request.scope.ok_or_else(|| Error::Protocol("it named no scope".to_owned()))?;
    let mut preparation = Preparation::new(run, scope, &request.environment);
    for (name, value) in &request.global_inputs {
        preparation.inputs.add_global_text(name, value);
    }
    let checksums: BTreeMap<&Key, Checksum> = request.code.iter().map(|(key, checksum)| (key, *checksum)).collect();
    let code = |key: &Key| (key.kind == Kind::Code).then(|| checksums.get(key).copied().unwrap_or(Checksum::ABSENT));

    let suite = Suite { noun: "tests".to_owned(), units: request.units, recorder: RECORDER, workers: 1 };
    let execution = preparation.choose(suite, &code, Layout::unknown)?.announce();
    for unit in execution.units().iter().filter(|unit| !unit.selected || run.options.mode == Mode::DryRun) {
        connection.send(["skip", &unit.name])?;
    }
    connection.send(["traces", &exact_text::of(execution.folder())])?;
    connection.send(["go"])?;
    let mut results = TestResults::default();
    dispatch_units(connection, &execution, run, &mut results)?;

    let code_ids: Vec<usize> = request.code.iter().map(|(key, _)| results.id(key.clone())).collect();
    let traces = Trace::read_all(execution.folder())?;
    if traces.iter().all(|trace| trace.unrecordable.is_none()) {
        let numbers = traces.iter().flat_map(|trace| &trace.contexts).flat_map(|context| &context.code);
        let executed = numbers.filter_map(|number| Some(request.code.get(*number)?.0.clone())).collect();
        results.add_coverage(MethodCoverage { methods: request.code.clone(), executed });
    }
    for trace in traces {
        let uses: Vec<_> =
            trace.uses.iter().map(|used| results.ids_of(&used.input, &trace, execution.inputs())).collect();
        let keyed = KeyedTrace::new(&trace, &code_ids, &uses);
        results.add_readers(trace.readers.iter().cloned());
        for (name, unit) in trace.units.iter().filter(|(_, unit)| unit.executed || unit.failed || unit.deferred) {
            results.add_origins(name, keyed.origins(unit));
            results.add_from_trace(name, unit, &trace, || {
                let mut keys = Vec::new();
                for context in trace.closure([unit.context, Trace::OUTSIDE_UNITS]) {
                    for number in &context.code {
                        keys.push(
                            *code_ids
                                .get(*number)
                                .ok_or(format!("its trace names code {number}, which was not listed"))?,
                        );
                    }
                    for id in &context.uses {
                        keys.extend(uses[*id].as_ref()?);
                    }
                }
                Ok(keys)
            });
        }
    }
    execution.finish(results, "no trace names it", &code);
    connection.send(["done"])
}

/// Names the next unit each time that the hook asks for one, until it says `finish`.
fn dispatch_units(
    connection: &mut HookConnection<'_>,
    execution: &Execution<'_>,
    run: &Run,
    results: &mut TestResults,
) -> Result<(), Error> {
    let listed = || execution.units().iter().filter(|unit| unit.selected).map(|unit| unit.name.as_str()).collect();
    let order = if run.options.mode == Mode::DryRun { Vec::new() } else { execution.order().unwrap_or_else(listed) };
    let mut waiting = order.into_iter();
    loop {
        match connection.read("finish")?[0].as_str() {
            "finish" => return Ok(()),
            "failed" => execution.admission().fail(),
            "next" => {
                if !execution.admission().admits() {
                    for unit in waiting.by_ref() {
                        results.defer(unit);
                    }
                }
                match waiting.next() {
                    Some(unit) => connection.send(["run", unit])?,
                    None => connection.send(["end"])?,
                }
            }
            _ => {}
        }
    }
}

#[derive(Default)]
struct Request {
    scope: Option<Scope>,
    units: Vec<String>,
    code: Vec<(Key, Checksum)>,
    global_inputs: BTreeMap<String, String>,
    environment: TestEnvironment,
}

impl Request {
    fn parse(lines: Vec<Vec<String>>) -> Result<Self, Error> {
        let mut request = Self::default();
        let mut values = BTreeMap::new();
        for line in &lines {
            // Only one of the two values would be kept, and a change to the other would be missed.
            if let [verb, name, value] = line.as_slice()
                && values.insert((verb, name), value).is_some_and(|earlier| earlier != value)
            {
                return Err(Error::Protocol(format!("it gave two values for {verb} {name}")));
            }
            match *line.iter().map(String::as_str).collect::<Vec<_>>() {
                ["scope", ecosystem, module, execution] => {
                    request.scope = Some(Scope::new(ecosystem, module, execution))
                }
                ["unit", name] => request.units.push(name.to_owned()),
                ["code", name, version] => request.code.push((Key::new(Kind::Code, name), Checksum::of(version))),
                ["setting", name, value] => _ = request.global_inputs.insert(name.to_owned(), value.to_owned()),
                ["variable", name, value] => {
                    _ = request.environment.variables.insert(name.to_owned(), value.to_owned())
                }
                ["property", name, value] => {
                    _ = request.environment.properties.insert(name.to_owned(), value.to_owned())
                }
                ["exempt", path] => request.environment.exempt.push(exact_text::to_os(path).into()),
                // The rest of the line may be a secret.
                _ => {
                    return Err(Error::Protocol(format!(
                        "a `{:.20}` line is unknown or has the wrong fields",
                        line[0]
                    )));
                }
            }
        }
        let mut seen = BTreeSet::new();
        request.units.retain(|unit| seen.insert(unit.clone()));
        Ok(request)
    }
}
