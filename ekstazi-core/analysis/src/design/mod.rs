//! A model of a project's types and tests that is the same for the JVM and .NET, and the analyses that explain why many
//! tests are selected.

pub mod coupling;
mod dependence;
mod leaks;
pub mod smells;

use ekstazi_core::model::unit_name::declared_name;
use rustc_hash::FxHashMap;

/// The limit on the depth of inheritance. Only class files that form a cycle go past it.
const DEEPEST: usize = 256;

/// The compiled types of a project.
#[derive(Debug, Default)]
pub struct Design {
    types: Vec<Type>,
    by_name: FxHashMap<String, usize>,
    /// For each top-level type, the indices of itself and its nested types.
    nests: FxHashMap<String, Vec<usize>>,
}

/// A class or an interface.
#[derive(Debug, Default)]
pub struct Type {
    /// Its name as a unit would have it.
    pub name: String,
    /// Whether a runner cannot instantiate it.
    pub is_abstract: bool,
    /// Whether it is a test, or is compiled together with tests.
    pub is_test_code: bool,
    /// Whether a rule or an attribute of the test framework puts shared state back.
    pub restores_state: bool,
    /// The class that it extends.
    pub base: Option<String>,
    /// The interfaces that it implements.
    pub interfaces: Vec<String>,
    /// All types that it names.
    pub uses: Vec<String>,
    /// The types that it mocks.
    pub mocks: Vec<String>,
    /// The fields that its source declares.
    pub fields: Vec<Field>,
    /// Its methods and constructors.
    pub methods: Vec<Method>,
}

/// A field.
#[derive(Debug)]
pub struct Field {
    /// Its name.
    pub name: String,
    /// Its type, or that of its elements.
    pub type_name: String,
}

/// A method or a constructor.
#[derive(Debug)]
pub struct Method {
    /// Its name.
    pub name: String,
    /// Tells it from others of that name, and is the same in each call of it.
    pub signature: String,
    /// The types of its parameters.
    pub parameters: Vec<String>,
    /// Its role for a test runner.
    pub role: Role,
    /// Whether it is a constructor.
    pub is_constructor: bool,
    /// Whether the compiler generated it.
    pub is_generated: bool,
    /// What it does, in the order of its code.
    pub steps: Vec<Step>,
}

/// A method's role for a test runner.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// It is a test.
    Test,
    /// It runs before tests.
    SetUp,
    /// It runs after them.
    TearDown,
    /// It is a constructor or an initialiser that no framework takes for a fixture.
    Initialiser,
    /// It closes its object.
    Closer,
    /// It runs only when it is called.
    Plain,
}

/// One thing that a method does.
#[derive(Debug)]
pub enum Step {
    /// Calls a method, or makes a lambda of it.
    Call {
        /// Where the search for the method starts.
        owner: String,
        /// Its name.
        name: String,
        /// As in [`Method`].
        signature: String,
        /// How many arguments it takes, without its object.
        arguments: usize,
        /// Whether it has no object.
        is_static: bool,
    },
    /// Reads or writes a field.
    Field {
        /// Where the search for the field starts.
        owner: String,
        /// Its name.
        name: String,
        /// Whether it is static.
        is_static: bool,
    },
    /// Changes something that outlives a test.
    Change(State, Effect),
}

/// Something that all tests of a process share.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum State {
    /// State of the runtime, such as `system property`, with its key if it has one that is known.
    Runtime(&'static str, Option<String>),
    /// A static field, by its type and its name.
    Field(String, String),
}

/// What a change may be meant for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Effect {
    /// It puts a constant there, or adds to what is there.
    Sets,
    /// It may put back what was there.
    MayRestore,
    /// It takes away what is there.
    Clears,
}

impl Effect {
    /// What a method of this name does to a collection.
    pub fn on_collection(method: &str) -> Option<Self> {
        match method.to_lowercase().as_str() {
            "add" | "addall" | "addrange" | "put" | "putall" | "push" | "enqueue" | "set_item" => Some(Self::Sets),
            "clear" | "remove" | "removeall" | "removeat" | "pop" | "dequeue" => Some(Self::Clears),
            _ => None,
        }
    }
}

impl Design {
    /// Joins the types of several folders, jars or assemblies. If two types have the same name, the first counts.
    pub fn new(parts: Vec<Vec<Type>>) -> Self {
        let has_tests = |part: &Vec<Type>| part.iter().any(|type_| type_.with(Role::Test).next().is_some());
        let is_apart = !parts.iter().filter(|part| !part.is_empty()).all(has_tests);
        let mut design = Self::default();
        for part in parts {
            let is_test_code = is_apart && has_tests(&part);
            for type_ in part {
                if !design.by_name.contains_key(&type_.name) {
                    design.by_name.insert(type_.name.clone(), design.types.len());
                    design.nests.entry(declared_name(&type_.name).to_owned()).or_default().push(design.types.len());
                    design.types.push(Type { is_test_code, ..type_ });
                }
            }
        }
        // If tests and production code are compiled together, only test classes, their superclasses and their nested
        // types count as test code.
        let tests = design.types.iter().filter(|type_| !is_apart && !design.tests_of(type_).is_empty());
        let above = tests
            .flat_map(|type_| design.self_and_ancestors(type_))
            .flat_map(|it| &design.nests[declared_name(&it.name)]);
        for index in above.copied().collect::<Vec<_>>() {
            design.types[index].is_test_code = true;
        }
        design
    }

    /// All types.
    pub fn types(&self) -> &[Type] {
        &self.types
    }

    fn find(&self, name: &str) -> Option<&Type> {
        self.by_name.get(name).map(|index| &self.types[*index])
    }

    /// All types that have the same top-level type as this one.
    fn nest(&self, type_: &Type) -> impl Iterator<Item = &Type> {
        self.nests[declared_name(&type_.name)].iter().map(|index| &self.types[*index])
    }

    /// A class and its superclasses in the project.
    fn self_and_ancestors<'d>(&'d self, type_: &'d Type) -> impl Iterator<Item = &'d Type> {
        std::iter::successors(Some(type_), |type_| self.find(type_.base.as_ref()?)).take(DEEPEST)
    }

    /// The tests that a class declares or inherits, each with the class whose version counts.
    fn tests_of<'d>(&'d self, type_: &'d Type) -> Vec<(&'d Type, &'d Method)> {
        let interfaces =
            self.self_and_ancestors(type_).flat_map(|it| &it.interfaces).filter_map(|name| self.find(name));
        let all = self
            .self_and_ancestors(type_)
            .chain(interfaces)
            .flat_map(|it| it.with(Role::Test).map(move |test| (it, test)));
        let mut seen = rustc_hash::FxHashSet::default();
        let all = all.filter(|(_, test)| seen.insert((&test.name, &test.signature)));
        all.map(|(owner, test)| self.resolve(type_, &test.name, &test.signature).unwrap_or((owner, test))).collect()
    }

    /// The method that a call finds, with its class.
    fn resolve<'d>(&'d self, start: &'d Type, name: &str, signature: &str) -> Option<(&'d Type, &'d Method)> {
        let is_it = |method: &&Method| method.name == name && method.signature == signature;
        self.self_and_ancestors(start).find_map(|type_| Some((type_, type_.methods.iter().find(is_it)?)))
    }

    /// The class that declares a field.
    fn declaring_class(&self, owner: &str, name: &str) -> Option<&Type> {
        let start = self.find(owner)?;
        self.self_and_ancestors(start).find(|type_| type_.fields.iter().any(|field| field.name == name)).or(Some(start))
    }
}

impl Type {
    fn with(&self, role: Role) -> impl Iterator<Item = &Method> {
        self.methods.iter().filter(move |method| method.role == role)
    }

    fn is_outermost(&self) -> bool {
        ekstazi_core::model::unit_name::outermost(&self.name) == self.name
    }
}

impl Method {
    /// For a constructor: how many arguments it passes to the base constructor, and its steps after that call.
    pub fn after_base(&self, base: Option<&str>) -> (usize, &[Step]) {
        let up = self.steps.iter().enumerate().find_map(|(at, step)| match step {
            Step::Call { owner, name, arguments, .. } if *name == self.name && Some(&**owner) == base => {
                Some((*arguments, &self.steps[at + 1..]))
            }
            _ => None,
        });
        up.unwrap_or((0, &[]))
    }
}
