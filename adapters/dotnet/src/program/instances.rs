//! Decides whether one test method can pass state to the next through something that they share: NUnit's single
//! instance of the class, an xUnit fixture, or the class's static fields.

use ekstazi_formats::assembly::{Action, Assembly, Field, Flow, Name, Origin, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{MethodId, Program, TypeId};

const STATIC: u16 = 0x10;
const READ_ONLY: u16 = 0x20;
const LITERAL: u16 = 0x40;
const VIRTUAL: u16 = 0x40;
const INTERFACE: u32 = 0x20;

/// The attributes of the methods that run before or after all tests of a class.
const ONE_TIME_METHODS: [&str; 4] = [
    "NUnit.Framework.OneTimeSetUpAttribute",
    "NUnit.Framework.OneTimeTearDownAttribute",
    "Microsoft.VisualStudio.TestTools.UnitTesting.ClassInitializeAttribute",
    "Microsoft.VisualStudio.TestTools.UnitTesting.ClassCleanupAttribute",
];

const LIFETIME: [&str; 2] = ["InitializeAsync(", "DisposeAsync("];

/// The types of `System` whose values never change.
const VALUES: [&str; 21] = [
    "Boolean",
    "Byte",
    "Char",
    "DateOnly",
    "DateTime",
    "DateTimeOffset",
    "Decimal",
    "Double",
    "Guid",
    "Int16",
    "Int32",
    "Int64",
    "SByte",
    "Single",
    "String",
    "TimeSpan",
    "Type",
    "UInt16",
    "UInt32",
    "UInt64",
    "Uri",
];

/// How many levels of fields are searched for something mutable.
const DEPTH: usize = 4;

/// The name of a field's declaring type, and the field's own name.
type FieldName = (Name, Name);

pub struct Instances<'a> {
    program: &'a Program,
    /// The data flow of each method of the test assembly. It is empty if the assembly's code cannot be read.
    flows: Vec<Flow>,
    writers: FxHashMap<FieldName, Vec<MethodId>>,
    /// The methods that write a field or read it.
    users: FxHashMap<FieldName, Vec<MethodId>>,
    /// The types that have a subclass.
    bases: FxHashSet<&'a str>,
}

impl<'a> Instances<'a> {
    pub fn of(program: &'a Program) -> Self {
        let flows: Vec<Flow> = Assembly::flows(&program.modules[0].bytes).into_iter().flatten().flatten().collect();
        let (mut writers, mut users) = (FxHashMap::<_, Vec<_>>::default(), FxHashMap::<_, Vec<_>>::default());
        for (method, flow) in flows.iter().enumerate() {
            let user = program.method(method);
            for (step, field) in flow.steps.iter().filter_map(|step| Some((step, field_of(step)?))) {
                // An automatic property's accessor is ignored, since its callers count as the users. A virtual accessor
                // is not: they may call it through a base type.
                if user.flags & VIRTUAL != 0 || backing_field(&user.raw_name).is_none_or(|own| own != field.1) {
                    if is_store(step) || matches!(step.action, Action::Load { by_address: true, .. }) {
                        writers.entry(field.clone()).or_default().push(method);
                    }
                    users.entry(field).or_default().push(method);
                }
            }
        }
        let bases = program.types.iter().filter_map(|type_| type_.base.as_deref()).collect();
        Self { program, flows, writers, users, bases }
    }

    /// Whether an instance of the class may carry state between tests. It cannot if each field is constant, or is
    /// assigned before each test.
    pub fn may_carry_state(&self, class: TypeId) -> bool {
        let ancestors = self.program.with_ancestors(class);
        let methods = || ancestors.iter().flat_map(|&type_| self.program.methods_of(type_));
        let is_overridden = |method: MethodId| {
            let name = &self.program.method(method).raw_name;
            methods().any(|other| other != method && self.program.method(other).raw_name == *name)
        };
        let set_ups: Vec<MethodId> = methods().filter(|&it| self.is(it, "SetUp") && !is_overridden(it)).collect();
        ancestors.iter().any(|&owner| {
            self.has_foreign_base(owner)
                || self.fields(owner).any(|field| {
                    let name = (self.program.types[owner].name.clone(), field.name.clone());
                    !(set_ups.iter().any(|&method| self.renews(method, &name)) || self.is_constant(owner, field, DEPTH))
                })
        })
    }

    /// Whether a test may assign a static field of the class, or change the object in such a field.
    pub fn has_changing_static(&self, class: TypeId) -> bool {
        self.program.with_ancestors(class).into_iter().any(|owner| {
            let type_ = &self.program.types[owner];
            let runs_once = |&method: &MethodId| {
                let it = self.program.method(method);
                (self.program.owner(method) == owner && &*it.raw_name == ".cctor")
                    || it.attributes.iter().any(|name| ONE_TIME_METHODS.contains(&&**name))
            };
            let is_known = !self.flows.is_empty() && self.program.modules[0].types.contains(&owner);
            type_.fields.iter().filter(|field| field.flags & (STATIC | LITERAL) == STATIC).any(|field| {
                let is_fixed = self.is_immutable(&field.type_name, DEPTH);
                let changers = if is_fixed { &self.writers } else { &self.users };
                let mut changers = changers.get(&(type_.name.clone(), field.name.clone())).into_iter().flatten();
                !((is_fixed && field.flags & READ_ONLY != 0) || (is_known && changers.all(runs_once)))
            })
        })
    }

    /// Whether anything reachable from an object of this type may change after its set-up.
    pub fn may_change(&self, type_name: &str) -> bool {
        !self.is_immutable(type_name, DEPTH)
    }

    fn is_constant(&self, owner: TypeId, field: &Field, depth: usize) -> bool {
        let type_ = &self.program.types[owner];
        // xUnit calls these once on a fixture. An `async` one has its body in a type that is named after it.
        let is_lifetime = |name: &str| LIFETIME.iter().any(|it| name.starts_with(it));
        let has_lifetime = type_.interfaces.iter().any(|name| &**name == "Xunit.IAsyncLifetime");
        let runs_once = |&method: &MethodId| {
            let (writer, name) = (self.program.owner(method), &self.program.method(method).name);
            let nested = self.program.types[writer].name.strip_prefix(&*type_.name).and_then(|it| it.strip_prefix('+'));
            (writer == owner && &*self.program.method(method).raw_name == ".ctor")
                || (has_lifetime && nested.or((writer == owner).then_some(name)).is_some_and(is_lifetime))
                || self.is(method, "OneTimeSetUp")
        };
        let knows_writers = !self.flows.is_empty() && self.program.modules[0].types.contains(&owner);
        let mut writers = self.writers.get(&(type_.name.clone(), field.name.clone())).into_iter().flatten();
        (field.flags & READ_ONLY != 0 || (knows_writers && writers.all(runs_once)))
            && self.is_immutable(&field.type_name, depth)
    }

    /// Whether a method always assigns the field before it reads it. The only branches allowed are those that the
    /// compiler adds.
    fn renews(&self, method: MethodId, name: &FieldName) -> bool {
        let Some(flow) = self.flows.get(method) else { return false };
        let is_compilers = |origin: &Origin| match *origin {
            Origin::Step(index) => {
                matches!(&flow.steps[index as usize].action, Action::Load { field, .. } if field.owner.contains("+<>"))
            }
            _ => false,
        };
        let first = flow.steps.iter().find(|step| field_of(step).as_ref() == Some(name));
        flow.tested.iter().all(is_compilers) && first.is_some_and(is_store)
    }

    fn is_immutable(&self, name: &str, depth: usize) -> bool {
        let &[id] = self.program.named(name) else {
            return name.strip_prefix("System.").is_some_and(|name| VALUES.contains(&name));
        };
        let type_ = &self.program.types[id];
        let is_fixed = |&it: &TypeId| {
            !self.has_foreign_base(it) && self.fields(it).all(|field| self.is_constant(it, field, depth - 1))
        };
        // The object may be of any type that derives from this one.
        let is_exact = type_.flags & INTERFACE == 0 && !self.bases.contains(name);
        type_.base.as_deref() == Some("System.Enum")
            || (depth > 0 && is_exact && self.program.with_ancestors(id).iter().all(is_fixed))
    }

    fn has_foreign_base(&self, type_: TypeId) -> bool {
        let is_foreign =
            |base: &str| !matches!(base, "System.Object" | "System.ValueType") && self.program.named(base).is_empty();
        self.program.types[type_].base.as_deref().is_some_and(is_foreign)
    }

    fn fields(&self, type_: TypeId) -> impl Iterator<Item = &'a Field> {
        self.program.types[type_].fields.iter().filter(|field| field.flags & STATIC == 0)
    }

    fn is(&self, method: MethodId, attribute: &str) -> bool {
        let mut names = self.program.method(method).attributes.iter();
        names.any(|name| {
            name.strip_prefix("NUnit.Framework.").and_then(|it| it.strip_suffix("Attribute")) == Some(attribute)
        })
    }
}

/// The field that a step reads or writes, by itself or through an automatic property.
fn field_of(step: &Step) -> Option<FieldName> {
    match &step.action {
        Action::Load { field, .. } | Action::Store { field, .. } => Some((field.owner.clone(), field.name.clone())),
        Action::Call { method, .. } => Some((method.owner.clone(), backing_field(&method.name)?)),
        Action::StoreInto { .. } => None,
    }
}

fn is_store(step: &Step) -> bool {
    match &step.action {
        Action::Call { method, .. } => method.name.starts_with("set_"),
        other => matches!(other, Action::Store { .. }),
    }
}

fn backing_field(accessor: &str) -> Option<Name> {
    let property = accessor.strip_prefix("set_").or_else(|| accessor.strip_prefix("get_"))?;
    Some(format!("<{property}>k__BackingField").into())
}
