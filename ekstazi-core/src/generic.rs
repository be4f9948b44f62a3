//! The binary's side of the protocol for an adapter that is not built in. `docs/formats.md` describes it.

use std::collections::{BTreeMap, BTreeSet};

use crate::internal::{
    Checksum, Conversation, Error, Execution, Findings, Inputs, Key, Kind, Mode, Run, Scope, Suite, Surroundings,
    Survey, exact_text,
};
use crate::trace::Trace;

/// The adapter's name in a hook's greeting.
pub const NAME: &str = "generic";

/// The version of the rules by which a trace becomes a record.
const RECORDER: u32 = 1;

/// Answers a hook that lists its own units and checksums its own code.
pub fn serve(conversation: &mut Conversation<'_>, run: &Run) -> Result<(), Error> {
    let request = Request::parse(conversation.read_until("select")?)?;
    let scope = request.scope.ok_or_else(|| Error::Protocol("it named no scope".to_owned()))?;
    let mut inputs = Inputs::new(run, &scope, &request.surroundings);
    request.setting.iter().for_each(|(name, value)| inputs.set_text(name, value));
    let checksums: BTreeMap<&Key, Checksum> = request.code.iter().map(|(key, checksum)| (key, *checksum)).collect();
    let code = |key: &Key| (key.kind == Kind::Code).then(|| checksums.get(key).copied().unwrap_or(Checksum::ABSENT));

    let suite = Suite { scope, noun: "tests".to_owned(), units: request.units, recorder: RECORDER, lanes: 1 };
    let mut execution = Execution::choose(run, suite, inputs, &code)?;
    execution.announce();
    for unit in execution.units().iter().filter(|unit| !unit.selected || run.options.mode == Mode::Plan) {
        conversation.send(["skip", &unit.name])?;
    }
    conversation.send(["traces", &exact_text::of(execution.folder())])?;
    conversation.send(["go"])?;
    let mut findings = Findings::default();
    hand_out(conversation, &execution, run, &mut findings)?;

    let code_ids: Vec<usize> = request.code.iter().map(|(key, _)| findings.id(key.clone())).collect();
    let traces = Trace::read_all(execution.folder())?;
    if traces.iter().all(|trace| trace.doubt.is_none()) {
        let numbers = traces.iter().flat_map(|trace| &trace.contexts).flat_map(|context| &context.code);
        let executed = numbers.filter_map(|number| Some(request.code.get(*number)?.0.clone())).collect();
        findings.survey(Survey { methods: request.code.clone(), executed });
    }
    for trace in traces {
        let uses: Vec<_> =
            trace.uses.iter().map(|used| findings.ids_of(&used.input, &trace, execution.inputs())).collect();
        for (name, unit) in trace.units.iter().filter(|(_, unit)| unit.executed || unit.failed || unit.left) {
            findings.judge(name, unit, &trace, || {
                let mut keys = Vec::new();
                for context in trace.closure([unit.context, Trace::AROUND]) {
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
    execution.finish(findings, "no trace names it", &code);
    conversation.send(["done"])
}

/// Names the next unit each time that the hook asks for one, until it says `finish`.
fn hand_out(
    conversation: &mut Conversation<'_>,
    execution: &Execution<'_>,
    run: &Run,
    findings: &mut Findings,
) -> Result<(), Error> {
    let listed = || execution.units().iter().filter(|unit| unit.selected).map(|unit| unit.name.as_str()).collect();
    let order = if run.options.mode == Mode::Plan { Vec::new() } else { execution.order().unwrap_or_else(listed) };
    let mut waiting = order.into_iter();
    loop {
        match conversation.read("finish")?[0].as_str() {
            "finish" => return Ok(()),
            "failed" => execution.gate().fail(),
            "next" => {
                if !execution.gate().admits() {
                    waiting.by_ref().for_each(|unit| findings.leave(unit));
                }
                match waiting.next() {
                    Some(unit) => conversation.send(["run", unit])?,
                    None => conversation.send(["end"])?,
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
    setting: BTreeMap<String, String>,
    surroundings: Surroundings,
}

impl Request {
    fn parse(lines: Vec<Vec<String>>) -> Result<Self, Error> {
        let mut request = Self::default();
        let mut values = BTreeMap::new();
        for line in &lines {
            // Only one of two values would count, and a change to the other would go unseen.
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
                ["setting", name, value] => _ = request.setting.insert(name.to_owned(), value.to_owned()),
                ["variable", name, value] => {
                    _ = request.surroundings.variables.insert(name.to_owned(), value.to_owned())
                }
                ["property", name, value] => {
                    _ = request.surroundings.properties.insert(name.to_owned(), value.to_owned())
                }
                ["exempt", path] => request.surroundings.exempt.push(exact_text::to_os(path).into()),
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
