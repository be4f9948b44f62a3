//! Translates assemblies into the model of the analyses: tests, fixtures, mocks, and changes to shared state.

use std::collections::BTreeSet;

use ekstazi_analysis::design::{Effect, Field, Method, Role, State, Step, Type};
use ekstazi_core::source;
use ekstazi_formats::assembly::{self, Action, Assembly, Flow, MethodRef, Name, Origin};

use crate::error::Error;
use crate::program::{Module, Program};

const ABSTRACT: u32 = 0x80;
const FRAMEWORKS: [&str; 3] = ["Xunit.", "NUnit.Framework.", "Microsoft.VisualStudio.TestTools.UnitTesting."];
const TESTS: [&str; 7] = ["Fact", "Theory", "Test", "TestCase", "TestCaseSource", "TestMethod", "DataTestMethod"];

/// The methods that make a mock of their type argument.
const MOCKERS: [(&str, &str); 5] = [
    ("Moq.Mock`1", ".ctor"),
    ("Moq.Mock", "Of"),
    ("Moq.MockRepository", "Create"),
    ("NSubstitute.Substitute", "For"),
    ("FakeItEasy.A", "Fake"),
];

/// The static methods that change the process's state: the type, the method, what it changes, and whether its first
/// argument is a key.
const SETTERS: [(&str, &str, &str, bool); 9] = [
    ("System.Environment", "SetEnvironmentVariable", "environment variable", true),
    ("System.AppContext", "SetSwitch", "switch", true),
    ("System.Environment", "set_CurrentDirectory", "current folder", false),
    ("System.IO.Directory", "SetCurrentDirectory", "current folder", false),
    ("System.Console", "SetOut", "standard output", false),
    ("System.Console", "SetError", "standard error", false),
    ("System.Console", "SetIn", "standard input", false),
    ("System.Globalization.CultureInfo", "set_DefaultThreadCurrentCulture", "default culture", false),
    ("System.Globalization.CultureInfo", "set_DefaultThreadCurrentUICulture", "default UI culture", false),
];

/// The types of each assembly. Lambdas and state machines are merged into the methods in which they were written.
pub fn types(program: &Program) -> Result<Vec<Vec<Type>>, Error> {
    let of_module = |module: &Module| {
        let flows = Assembly::flows_with_literals(&module.bytes);
        let flows = flows.map_err(|source| Error::Assembly { path: module.path.clone(), source })?;
        let reader = Reader { program, is_xunit: module.assembly.references.iter().any(|it| it.starts_with("xunit")) };
        let all = || program.types[module.types.clone()].iter().zip(&flows);
        let mut types: Vec<Type> =
            all().filter(|(it, _)| !it.is_generated).map(|(it, flows)| reader.type_of(it, flows)).collect();
        types.sort_unstable_by(|left, right| left.name.cmp(&right.name));
        for (generated, flows) in all().filter(|(type_, _)| type_.is_generated) {
            let owner = generated.raw_name.split("+<").next().unwrap_or_default();
            if let Ok(index) = types.binary_search_by(|type_| type_.name.as_str().cmp(owner)) {
                absorb(&mut types[index], reader.type_of(generated, flows));
            }
        }
        for type_ in &mut types {
            absorb_own(type_);
        }
        Ok(types)
    };
    program.modules.iter().map(of_module).collect()
}

fn absorb(owner: &mut Type, generated: Type) {
    owner.uses.extend(generated.uses);
    owner.mocks.extend(generated.mocks);
    let machine = generated.name.rsplit('+').next().unwrap_or_default();
    for method in generated.methods.into_iter().filter(|method| !method.is_constructor) {
        give_steps(owner, written_in(&method.name).or(written_in(machine)), method.steps);
    }
}

fn absorb_own(type_: &mut Type) {
    for method in type_.methods.extract_if(.., |method| method.is_generated).collect::<Vec<_>>() {
        give_steps(type_, written_in(&method.name), method.steps);
    }
}

fn give_steps(type_: &mut Type, name: Option<&str>, steps: Vec<Step>) {
    if let Some(method) = type_.methods.iter_mut().find(|method| Some(&*method.name) == name) {
        method.steps.extend(steps);
    }
}

/// The source method in the compiler's name for a lambda or a state machine: `Total` for `<Total>b__0`.
fn written_in(name: &str) -> Option<&str> {
    Some(name.strip_prefix('<')?.trim_start_matches('<').split_once('>')?.0)
}

struct Reader<'p> {
    program: &'p Program,
    is_xunit: bool,
}

impl Reader<'_> {
    fn type_of(&self, type_: &assembly::Type, flows: &[Flow]) -> Type {
        let mentions = type_.methods.iter().flat_map(|method| &method.mentions);
        let uses: BTreeSet<&Name> = type_.shape_types.iter().chain(&type_.member_types).chain(mentions).collect();
        let calls = flows.iter().flat_map(|flow| &flow.steps).filter_map(|step| match &step.action {
            Action::Call { method, .. } => Some(method),
            _ => None,
        });
        let mocking = calls.filter(|method| MOCKERS.contains(&(&method.owner, &method.name)));
        let base = type_.base.as_ref().map(|name| self.program.raw_name(name));
        let field = |it: &assembly::Field| Field {
            name: it.name.trim_start_matches('<').replace(">k__BackingField", ""),
            type_name: it.type_name.trim_end_matches("[]").to_owned(),
        };
        Type {
            name: type_.raw_name.to_string(),
            is_abstract: type_.flags & ABSTRACT != 0 || type_.raw_name.contains('`'),
            is_test_code: false,
            restores_state: false,
            interfaces: type_.interfaces.iter().map(|name| self.program.raw_name(name)).collect(),
            uses: uses.into_iter().map(|name| self.program.raw_name(name)).collect(),
            mocks: mocking.flat_map(|method| names_in(&method.instance)).collect(),
            fields: type_.fields.iter().map(field).collect(),
            methods: type_
                .methods
                .iter()
                .zip(flows)
                .map(|(method, flow)| self.method(method, flow, base.as_deref()))
                .collect(),
            base,
        }
    }

    fn method(&self, method: &assembly::Method, flow: &Flow, base: Option<&str>) -> Method {
        let steps = flow.steps.iter().flat_map(|step| [self.step(&step.action), self.change(&step.action, flow)]);
        let mut found = Method {
            name: method.raw_name.to_string(),
            signature: method.signature.to_string(),
            parameters: parameters_in(&method.signature),
            role: Role::Plain,
            is_constructor: &*method.raw_name == ".ctor",
            is_generated: method.raw_name.starts_with('<'),
            steps: steps.flatten().collect(),
        };
        let marks: Vec<&str> = method.attributes.iter().filter_map(|attribute| self.mark(attribute)).collect();
        let is_marked = |ends: [&str; 2]| marks.iter().any(|mark| ends.iter().any(|end| mark.ends_with(end)));
        found.role = match method.raw_name.rsplit('.').next().unwrap_or_default() {
            _ if marks.iter().any(|mark| TESTS.contains(mark)) => Role::Test,
            _ if is_marked(["SetUp", "Initialize"]) => Role::SetUp,
            _ if is_marked(["TearDown", "Cleanup"]) => Role::TearDown,
            "ctor" if self.is_xunit && !found.after_base(base).1.is_empty() => Role::SetUp,
            "InitializeAsync" if self.is_xunit => Role::SetUp,
            "Dispose" | "DisposeAsync" if self.is_xunit => Role::TearDown,
            "ctor" | "cctor" => Role::Initialiser,
            "Dispose" | "DisposeAsync" | "After" | "AfterTest" => Role::Closer,
            _ => Role::Plain,
        };
        found
    }

    /// The short name of the test framework's attribute that `attribute` is or derives from, such as `Fact`.
    fn mark<'a>(&'a self, attribute: &'a Name) -> Option<&'a str> {
        let base = |name: &&'a Name| self.program.types[*self.program.named(name).first()?].base.as_ref();
        let mut ancestors = std::iter::successors(Some(attribute), base).take(16);
        let name = ancestors.find(|name| FRAMEWORKS.iter().any(|start| name.starts_with(start)))?;
        name.rsplit('.').next()?.strip_suffix("Attribute")
    }

    /// A static property is treated as a field.
    fn step(&self, action: &Action) -> Option<Step> {
        Some(match action {
            Action::Load { field, .. } | Action::Store { field, .. } => Step::Field {
                owner: self.program.raw_name(&field.owner),
                name: field.name.to_string(),
                is_static: field.is_static,
            },
            Action::Call { method, arguments, is_new, .. } => match property(method, "get_")
                .or(property(method, "set_"))
            {
                Some(name) => {
                    Step::Field { owner: self.program.raw_name(&method.owner), name: name.to_owned(), is_static: true }
                }
                None => Step::Call {
                    owner: self.program.raw_name(&method.owner),
                    name: method.name.to_string(),
                    signature: method.signature.to_string(),
                    arguments: arguments.len().saturating_sub(usize::from(method.has_this && !is_new)),
                    is_static: !method.has_this,
                },
            },
            Action::StoreInto { .. } => return None,
        })
    }

    fn change(&self, action: &Action, flow: &Flow) -> Option<Step> {
        let of_field = |owner: &Name, name: &str, effect| {
            Step::Change(State::Field(self.program.raw_name(owner), name.into()), effect)
        };
        let (method, arguments) = match action {
            Action::Store { field, .. } if field.is_static && !field.name.starts_with('<') => {
                return Some(of_field(&field.owner, &field.name, Effect::MayRestore));
            }
            Action::Call { method, arguments, .. } => (method, arguments),
            _ => return None,
        };
        if let Some(&(.., thing, has_key)) = SETTERS.iter().find(|it| (it.0, it.1) == (&*method.owner, &*method.name)) {
            let key = match arguments.first().map(Vec::as_slice) {
                Some([Origin::Literal(index)]) if has_key => Some(flow.literals[*index as usize].clone()),
                _ => None,
            };
            // A value with no origin is `null`, or else a number.
            let effect = match arguments.get(usize::from(has_key))?.as_slice() {
                [] if thing != "switch" => Effect::Clears,
                [Origin::Literal(_)] => Effect::Sets,
                _ => Effect::MayRestore,
            };
            return Some(Step::Change(State::Runtime(thing, key), effect));
        } else if let Some(name) = property(method, "set_") {
            return Some(of_field(&method.owner, name, Effect::MayRestore));
        }
        let effect = Effect::on_collection(&method.name).filter(|_| method.owner.starts_with("System.Collections."))?;
        let [Origin::Step(source)] = arguments.first()?[..] else { return None };
        match &flow.steps[source as usize].action {
            Action::Load { field, .. } if field.is_static => Some(of_field(&field.owner, &field.name, effect)),
            Action::Call { method, .. } => Some(of_field(&method.owner, property(method, "get_")?, effect)),
            _ => None,
        }
    }
}

/// The name of the static property, if `method` is its `accessor` (`get_` or `set_`).
fn property<'m>(method: &'m MethodRef, accessor: &str) -> Option<&'m str> {
    method.name.strip_prefix(accessor).filter(|_| !method.has_this)
}

fn names_in(text: &str) -> impl Iterator<Item = String> {
    source::words(text.as_bytes(), b".+`").map(|name| String::from_utf8_lossy(name).into_owned())
}

/// The type of each parameter in a signature, without type arguments.
fn parameters_in(signature: &str) -> Vec<String> {
    let list = signature.split_once('(').and_then(|(_, rest)| rest.rsplit_once(')')).map_or("", |(list, _)| list);
    let mut open = 0;
    let is_between = |sign: char| {
        open += i32::from(matches!(sign, '<' | '(')) - i32::from(matches!(sign, '>' | ')'));
        sign == ',' && open == 0
    };
    list.split(is_between).filter_map(|parameter| names_in(parameter).next()).collect()
}
