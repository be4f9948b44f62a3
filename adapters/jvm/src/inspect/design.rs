//! Turns class files into the model that the analyses read: tests, fixtures, mocks, and changes of shared state.

use std::path::Path;

use ekstazi_analysis::design::{Effect, Field, Method, Role, State, Step, Type};
use ekstazi_base::{Error, FileCache};
use ekstazi_formats::artifact;
use ekstazi_formats::classfile::{self, Action, Annotation, Class, ClassFile, Value, access};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

const FRAMEWORKS: [&str; 3] = ["org/junit/", "org/testng/annotations/", "net/jqwik/api/"];
const TESTS: [&str; 7] =
    ["Test", "RepeatedTest", "TestFactory", "TestTemplate", "ParameterizedTest", "Theory", "Property"];
const MOCKS: [&str; 7] = ["Mock", "MockBean", "MockitoBean", "MockK", "RelaxedMockK", "Mocked", "Injectable"];

/// Substrings of the names of the JUnit rules and extensions that restore global state after a test.
const RESTORERS: [&str; 5] = ["Restore", "SystemProperty", "SystemStub", "DefaultLocale", "DefaultTimeZone"];

/// The JDK's static methods that change global state: class, method, and what it changes.
const SETTERS: [(&str, &str, &str); 12] = [
    ("java/lang/System", "setProperty", PROPERTY),
    ("java/lang/System", "clearProperty", PROPERTY),
    ("java/lang/System", "setProperties", PROPERTY),
    ("java/lang/System", "setOut", "standard output"),
    ("java/lang/System", "setErr", "standard error"),
    ("java/lang/System", "setIn", "standard input"),
    ("java/lang/System", "setSecurityManager", "security manager"),
    ("java/lang/Thread", "setDefaultUncaughtExceptionHandler", "default handler of exceptions"),
    ("java/util/Locale", "setDefault", "default locale"),
    ("java/util/TimeZone", "setDefault", "default time zone"),
    ("java/net/Authenticator", "setDefault", "default authenticator"),
    ("java/net/ProxySelector", "setDefault", "default proxy selector"),
];
const PROPERTY: &str = "system property";

/// The classes of each folder or jar. A class that cannot be parsed is left out.
pub fn types(paths: &[impl AsRef<Path> + Sync]) -> Result<Vec<Vec<Type>>, Error> {
    let files = FileCache::default();
    let roots: Vec<_> = paths.par_iter().map(|it| artifact::entries(it.as_ref(), &files)).collect::<Result<_, _>>()?;
    let parse = |entry| ClassFile::parse(artifact::Entry::class_bytes(entry)?).ok().map(|file| (file.facts(), file));
    let roots: Vec<Vec<(Class, ClassFile)>> =
        roots.iter().map(|it| it.par_iter().filter_map(parse).collect()).collect();
    let known = Known(roots.iter().flatten().map(|(class, _)| (&*class.name, class)).collect());
    Ok(roots.iter().map(|root| root.par_iter().map(|(class, file)| known.type_of(class, file)).collect()).collect())
}

struct Known<'c>(FxHashMap<&'c str, &'c Class>);

impl Known<'_> {
    fn type_of(&self, class: &Class, file: &ClassFile) -> Type {
        let (actions, mut uses) = (file.actions(), Vec::new());
        file.visit_named_classes(|name| uses.push(dotted(name)));
        uses.sort_unstable();
        uses.dedup();
        let is_mock =
            |field: &&classfile::Field| field.annotations.iter().any(|it| MOCKS.contains(&simple(&it.type_name)));
        let marked = class.fields.iter().filter(is_mock).map(|field| classfile::type_of(&field.descriptor));
        let mocking = actions.iter().flatten().filter(|action| action.name.to_lowercase().contains("mock"));
        let made = mocking.flat_map(|action| &action.operands).filter_map(|operand| match operand {
            Value::Class(name) => Some(dotted(name)),
            _ => None,
        });
        let fields = class.fields.iter().filter(|field| field.access & access::SYNTHETIC == 0);
        let is_restorer = |name: &String| {
            !self.0.contains_key(&*name.replace('.', "/")) && RESTORERS.iter().any(|part| name.contains(part))
        };
        Type {
            name: dotted(&class.name),
            is_abstract: class.access & access::ABSTRACT != 0,
            is_test_code: false,
            restores_state: uses.iter().any(is_restorer),
            base: class.superclass.as_deref().map(dotted),
            interfaces: class.interfaces.iter().map(|name| dotted(name)).collect(),
            mocks: marked.chain(made).collect(),
            fields: fields
                .map(|it| Field { name: it.name.to_string(), type_name: classfile::type_of(&it.descriptor) })
                .collect(),
            methods: class
                .methods
                .iter()
                .zip(&actions)
                .map(|(method, actions)| self.method(class, method, actions))
                .collect(),
            uses,
        }
    }

    fn method(&self, class: &Class, method: &classfile::Method, actions: &[Action]) -> Method {
        let is_generated = method.access & access::SYNTHETIC != 0;
        Method {
            name: method.name.to_string(),
            signature: method.descriptor.to_string(),
            parameters: classfile::parameters_of(&method.descriptor),
            role: if is_generated { Role::Plain } else { self.role(class, method) },
            is_constructor: &*method.name == "<init>",
            is_generated,
            steps: actions.iter().flat_map(|action| [Some(step(action)), self.change(action)]).flatten().collect(),
        }
    }

    fn role(&self, class: &Class, method: &classfile::Method) -> Role {
        let marks = self.marks(&method.annotations, 0);
        let is_open =
            method.access & (access::PUBLIC | access::STATIC) == access::PUBLIC && method.descriptor.ends_with(")V");
        let mut ancestors =
            std::iter::successors(Some(class), |it| self.0.get(it.superclass.as_deref()?).copied()).take(64);
        let is_old = ancestors.any(|class| class.superclass.as_deref() == Some("junit/framework/TestCase"));
        let has_all_marked = class.annotations.iter().any(|it| &*it.type_name == "org/testng/annotations/Test");
        match &*method.name {
            _ if marks.iter().any(|mark| TESTS.contains(mark)) => Role::Test,
            _ if marks.iter().any(|mark| mark.starts_with("Before")) => Role::SetUp,
            _ if marks.iter().any(|mark| mark.starts_with("After")) => Role::TearDown,
            "<init>" | "<clinit>" => Role::Initialiser,
            "setUp" if is_old => Role::SetUp,
            "tearDown" if is_old => Role::TearDown,
            name if is_open && ((is_old && name.starts_with("test")) || (has_all_marked && marks.is_empty())) => {
                Role::Test
            }
            "close" | "after" | "afterEach" | "afterAll" | "afterTestExecution" | "finished" | "evaluate" => {
                Role::Closer
            }
            _ => Role::Plain,
        }
    }

    /// The simple names of the test frameworks' annotations, including those behind the project's composed annotations.
    fn marks<'a>(&'a self, annotations: &'a [Annotation], depth: usize) -> Vec<&'a str> {
        let of = |annotation: &'a Annotation| match self.0.get(&*annotation.type_name) {
            _ if FRAMEWORKS.iter().any(|it| annotation.type_name.starts_with(it)) => {
                vec![simple(&annotation.type_name)]
            }
            Some(own) if depth < 3 => self.marks(&own.annotations, depth + 1),
            _ => Vec::new(),
        };
        annotations.iter().flat_map(of).collect()
    }

    fn change(&self, action: &Action) -> Option<Step> {
        if let Some((_, name, thing)) = SETTERS.iter().find(|it| (it.0, it.1) == (action.owner, action.name)) {
            let key = match action.operands.first() {
                Some(Value::Text(key)) if *thing == PROPERTY => Some((*key).to_owned()),
                _ => None,
            };
            let effect = match action.operands.last() {
                _ if *name == "clearProperty" => Effect::Clears,
                Some(Value::Null) => Effect::Clears,
                Some(Value::Text(_)) => Effect::Sets,
                Some(Value::Static(owner, _)) if !self.0.contains_key(owner) => Effect::Sets,
                _ => Effect::MayRestore,
            };
            return Some(Step::Change(State::Runtime(thing, key), effect));
        }
        let (owner, name, effect) = match action.operands.first() {
            _ if (action.owner, action.name) == ("java/util/Properties", "remove") => {
                let key =
                    if let Some(Value::Text(key)) = action.operands.get(1) { Some((*key).to_owned()) } else { None };
                return Some(Step::Change(State::Runtime(PROPERTY, key), Effect::Clears));
            }
            Some(Value::Null) if action.is_write && action.is_static => (action.owner, action.name, Effect::Clears),
            _ if action.is_write && action.is_static => (action.owner, action.name, Effect::MayRestore),
            Some(Value::Static(owner, name)) if !action.is_static && action.owner.starts_with("java/util/") => {
                (*owner, *name, Effect::on_collection(action.name)?)
            }
            _ => return None,
        };
        Some(Step::Change(State::Field(dotted(owner), name.to_owned()), effect))
    }
}

fn step(action: &Action) -> Step {
    let (owner, name, is_static) = (dotted(action.owner), action.name.to_owned(), action.is_static);
    if !action.is_call() {
        return Step::Field { owner, name, is_static };
    }
    let arguments = classfile::parameters_of(action.descriptor).len();
    Step::Call { owner, name, signature: action.descriptor.to_owned(), arguments, is_static }
}

fn dotted(name: &str) -> String {
    name.replace('/', ".")
}

fn simple(name: &str) -> &str {
    name.rsplit('/').next().unwrap_or(name)
}
