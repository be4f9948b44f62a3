//! The checksum of what a framework can learn from an index of the project: the names of its resources, and the
//! declarations of its classes.
//!
//! An index answers any question about any class, so it covers all but what no framework acts on: private methods that
//! nothing marks, test methods, and classes that only hold tests.

use std::collections::BTreeSet;

use ekstazi_base::{Checksum, Hasher};
use ekstazi_formats::classfile::{Annotation, Class, Method, access, is_numbered};

use super::{ClassId, Program};

/// The starts of the names of annotations that only a test runner, a mocking library or a compiler acts on.
const INERT: [&str; 6] = [
    "org/junit/",
    "org/testng/",
    "org/mockito/",
    "org/jetbrains/annotations/",
    "kotlin/Metadata",
    "io/quarkus/test/junit/QuarkusTest",
];

/// JUnit's annotations that make a method a test.
pub(crate) const JUNIT_TESTS: [&str; 6] = [
    "org/junit/Test",
    "org/junit/jupiter/api/Test",
    "org/junit/jupiter/api/RepeatedTest",
    "org/junit/jupiter/api/TestFactory",
    "org/junit/jupiter/api/TestTemplate",
    "org/junit/jupiter/params/ParameterizedTest",
];
const TESTNG_TEST: &str = "org/testng/annotations/Test";

pub(super) fn checksum(program: &Program) -> Checksum {
    let mut entries = BTreeSet::new();
    for (id, class) in program.classes.iter().enumerate() {
        match class.facts.as_deref() {
            // The compiler's own classes, such as the table of a switch.
            Some(facts) if facts.access & access::SYNTHETIC != 0 && is_numbered(&class.name) => {}
            // A test that is a bean keeps the beans alive that its superclass injects.
            Some(facts) if only_holds_tests(program, facts) => entries.extend(
                (facts.superclass.iter().filter(|name| program.find(name).is_some()))
                    .flat_map(|base| facts.annotations.iter().map(move |annotation| (base, &annotation.type_name)))
                    .filter(|(_, annotation)| annotation.starts_with("io/"))
                    .map(|(base, _)| (&**base, Checksum::ABSENT)),
            ),
            _ => entries.extend([(class.stable_name.as_str(), declarations(program, id).unwrap_or(class.content))]),
        }
    }
    let mut hasher = Hasher::new("index");
    for (name, checksum) in entries {
        hasher.part(name).checksum(checksum);
    }
    program.resource_names().iter().fold(&mut hasher, Hasher::part).finish()
}

/// Whether the index covers all that the project asks of the Reflections library: with its default scanners, which
/// types have an annotation or a supertype that is named on the spot and has nothing to do with tests.
pub(crate) fn covers_reflections(program: &Program, is_test_type: &[bool]) -> bool {
    const LIBRARY: &str = "org/reflections/";
    const ENTRY: &str = "org/reflections/Reflections";
    let classes = program.classes.iter().filter_map(|class| class.facts.as_deref());
    let methods = classes.flat_map(|class| class.methods.iter().map(move |method| (class, method)));
    let mut users = methods.filter(|(_, method)| method.body_types.iter().any(|it| it.starts_with(LIBRARY))).peekable();
    let is_covered = |(class, method): (&Class, &Method)| {
        let is_test_type = |name: &str| program.find(name).is_some_and(|id| is_test_type[id]);
        let names_tests = method
            .body_types
            .iter()
            .any(|name| INERT.iter().any(|start| name.starts_with(start)) || *name != class.name && is_test_type(name));
        let takes_a_class = method.descriptor.split(')').next().is_some_and(|it| it.contains("Ljava/lang/Class;"))
            || method.field_uses.iter().any(|used| &*used.descriptor == "Ljava/lang/Class;");
        let asks_simply = method.calls.iter().filter(|call| call.owner.starts_with(LIBRARY)).all(|call| {
            match &*call.name {
                "<init>" => true,
                "getTypesAnnotatedWith" => !names_tests && !takes_a_class,
                // Tests may extend the class that asks, unless it has tests of its own.
                "getSubTypesOf" => {
                    let may_be_base = is_test_type(&class.name) && !class.methods.iter().any(is_test);
                    !names_tests && !takes_a_class && !may_be_base
                }
                _ => false,
            }
        });
        let is_default = |name: &str| name == ENTRY || name == "org/reflections/scanners/Scanner";
        asks_simply && method.body_types.iter().all(|name| !name.starts_with(LIBRARY) || is_default(name))
    };
    users.peek().is_some() && users.all(is_covered)
}

/// Whether a runner calls this method as a test.
pub(crate) fn is_test(method: &Method) -> bool {
    method.annotations.iter().any(|it| JUNIT_TESTS.contains(&&*it.type_name) || &*it.type_name == TESTNG_TEST)
}

fn declarations(program: &Program, class: ClassId) -> Option<Checksum> {
    let facts = program.classes[class].facts.as_ref().filter(|_| program.smart)?;
    // An annotation can name a private method, as a fallback for example.
    let texts = || annotations(facts).flat_map(|annotation| &annotation.values).flat_map(|(_, texts)| texts);
    let mut hasher = Hasher::new("declarations");
    hasher.checksum(program.shape(class));
    for (method, indexed) in facts.methods.iter().zip(facts.indexed_methods()?) {
        let is_generated = method.access & (access::SYNTHETIC | access::BRIDGE) == access::SYNTHETIC;
        let is_helper = method.access & access::PRIVATE != 0
            && !indexed.is_annotated
            && !method.name.starts_with('<')
            && !texts().any(|text| text.contains(&*method.name));
        let is_plain_test = is_test(method) && method.annotations.iter().all(is_inert);
        if !(is_helper || is_plain_test || is_generated && !indexed.is_annotated) {
            hasher.checksum(indexed.checksum);
        }
    }
    Some(hasher.finish())
}

/// Whether a class has tests, and neither declares nor inherits anything that makes it a part of an application.
fn only_holds_tests(program: &Program, class: &Class) -> bool {
    let takes_nothing = |method: &Method| &*method.name != "<init>" || &*method.descriptor == "()V";
    class.methods.iter().any(is_test)
        && has_only_inert_annotations(class)
        && class.methods.iter().all(takes_nothing)
        && is_passive(program, class, program.classes.len())
}

/// Whether a class and its supertypes, at most so many deep, could at most have their fields injected.
fn is_passive(program: &Program, class: &Class, depth: usize) -> bool {
    let observes = |method: &Method| method.signature_types.iter().any(|name| name.contains("/enterprise/"));
    let is_passive_base = |name: &str| {
        let base = program.find(name).and_then(|base| program.classes[base].facts.as_deref());
        name == "java/lang/Object" || depth > 0 && base.is_some_and(|base| is_passive(program, base, depth - 1))
    };
    class.annotations.iter().all(is_inert)
        && class.methods.iter().all(|method| method.annotations.iter().all(is_inert) && !observes(method))
        && class.superclass.iter().chain(&class.interfaces).all(|name| is_passive_base(name))
}

fn has_only_inert_annotations(class: &Class) -> bool {
    annotations(class).all(is_inert)
}

fn annotations(class: &Class) -> impl Iterator<Item = &Annotation> {
    let of_fields = class.fields.iter().flat_map(|field| &field.annotations);
    class.annotations.iter().chain(of_fields).chain(class.methods.iter().flat_map(|method| &method.annotations))
}

fn is_inert(annotation: &Annotation) -> bool {
    INERT.iter().any(|start| annotation.type_name.starts_with(start))
}
