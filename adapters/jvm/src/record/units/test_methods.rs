//! Finds the test methods of a class in its class files. At run time the agent checks again that each can run alone.

use std::collections::BTreeSet;

use ekstazi_formats::classfile::{Annotation, Class, Method, access};

use crate::program::ancestry::{Ancestry, Relative};
use crate::program::numbering::Numbering;
use crate::program::{ClassId, JUNIT_TESTS};

const NESTED: [&str; 1] = ["org/junit/jupiter/api/Nested"];
/// Class-level set-up and tear-down, which run whichever methods are selected.
const CLASS_FIXTURES: [&str; 4] = [
    "org/junit/BeforeClass",
    "org/junit/AfterClass",
    "org/junit/jupiter/api/BeforeAll",
    "org/junit/jupiter/api/AfterAll",
];
const CLASS_TEAR_DOWNS: [&str; 2] = ["org/junit/AfterClass", "org/junit/jupiter/api/AfterAll"];

/// With one of these annotations, a class's methods may share an instance or rely on their order.
const ORDER_DEPENDENT: [&str; 6] = [
    "org/junit/FixMethodOrder",
    "org/junit/runner/OrderWith",
    "org/junit/jupiter/api/TestInstance",
    "org/junit/jupiter/api/TestMethodOrder",
    "org/junit/jupiter/api/TestClassOrder",
    "org/junit/jupiter/params/ParameterizedClass",
];

const RUN_WITH: [&str; 1] = ["org/junit/runner/RunWith"];
const PLAIN_RUNNERS: [&str; 3] =
    ["org/junit/runners/JUnit4", "org/junit/runners/BlockJUnit4ClassRunner", "org/junit/runners/Parameterized"];

/// The names of a class's test methods, such as `total` or `Inner.total`. Overloads share a name. The set is empty if
/// the class must run as a whole.
///
/// `listed` has the classes that the runner is given. `static_writers` has, for each class, the methods that may change
/// its static fields.
pub(crate) fn of(
    numbering: &Numbering,
    ancestry: &Ancestry,
    class: ClassId,
    listed: &BTreeSet<&str>,
    static_writers: &[Vec<&Method>],
) -> BTreeSet<String> {
    let mut search =
        Search { numbering, ancestry, listed, static_writers, enclosing: Vec::new(), names: BTreeSet::new() };
    let is_concrete = numbering.facts(class).is_some_and(|facts| facts.access & access::ABSTRACT == 0);
    let is_top = is_concrete && search.ancestors(class).is_some_and(|all| !search.has_class_with(&all, &NESTED));
    if is_top && search.add(class, "").is_some() { search.names } else { BTreeSet::new() }
}

struct Search<'a, 'p> {
    numbering: &'a Numbering<'a>,
    ancestry: &'a Ancestry<'p>,
    listed: &'a BTreeSet<&'a str>,
    static_writers: &'a [Vec<&'a Method>],
    /// The enclosing classes of the class being searched.
    enclosing: Vec<ClassId>,
    names: BTreeSet<String>,
}

impl<'a> Search<'a, '_> {
    /// Adds the test methods of a class and of its nested classes, or gives `None` if any of them cannot run alone.
    fn add(&mut self, class: ClassId, prefix: &str) -> Option<()> {
        let ancestors = self.ancestors(class).filter(|_| !self.enclosing.contains(&class))?;
        let has_own_runner = |facts: &&Class| {
            self.has(&facts.annotations, &RUN_WITH)
                && !facts.header_types.iter().any(|name| PLAIN_RUNNERS.contains(&&**name))
        };
        let methods = ancestors.iter().flat_map(|facts| &facts.methods);
        let tests: Vec<&Method> = methods.filter(|method| self.has(&method.annotations, &JUNIT_TESTS)).collect();
        // Through a static field, one test method may prepare data for the next, or a tear-down may check that all ran.
        let mut static_writers =
            self.numbering.ancestors(class).into_iter().flat_map(|class| &self.static_writers[class]);
        let name = &ancestors.first()?.name;
        if self.ancestry.is_annotated(name, |annotation| ORDER_DEPENDENT.contains(&annotation))
            || self.ancestry.ancestors(name).iter().any(is_library_with_tear_down)
            || ancestors.iter().any(has_own_runner)
            || static_writers.any(|method| !self.has(&method.annotations, &CLASS_FIXTURES))
        {
            return None;
        }
        self.names.extend(tests.iter().map(|method| format!("{prefix}{}", method.name)));
        self.enclosing.push(class);
        for name in ancestors.iter().flat_map(|facts| &facts.member_classes) {
            let Some(member) = self.numbering.program.find(name) else { continue };
            if self.has_class_with(&self.ancestors(member)?, &NESTED) {
                // A nested class that the build also lists runs twice: by itself and inside this class. Skipping either
                // does not stop the other.
                if self.listed.contains(&*name.replace('/', ".")) {
                    return None;
                }
                self.add(member, &format!("{prefix}{}.", name.rsplit('$').next()?))?;
            }
        }
        self.enclosing.pop();
        Some(())
    }

    fn ancestors(&self, class: ClassId) -> Option<Vec<&'a Class>> {
        self.numbering.ancestors(class).into_iter().map(|class| self.numbering.facts(class)).collect()
    }

    fn has_class_with(&self, classes: &[&Class], wanted: &[&str]) -> bool {
        classes.iter().any(|facts| self.has(&facts.annotations, wanted))
    }

    /// Whether one of the annotations is wanted, directly or through the project's composed annotations.
    fn has(&self, annotations: &[Annotation], wanted: &[&str]) -> bool {
        let (mut waiting, mut seen): (Vec<&Annotation>, _) = (annotations.iter().collect(), Vec::new());
        while let Some(annotation) = waiting.pop() {
            if wanted.contains(&&*annotation.type_name) {
                return true;
            }
            if let Some(own) = self.numbering.program.find(&annotation.type_name).filter(|own| !seen.contains(own)) {
                seen.push(own);
                waiting.extend(self.numbering.facts(own).into_iter().flat_map(|facts| &facts.annotations));
            }
        }
        false
    }
}

/// A library's static fields are not analysed, so its class-level tear-down may rely on every method having run.
fn is_library_with_tear_down(class: &Relative) -> bool {
    let mut annotations = class.facts().methods.iter().flat_map(|method| &method.annotations);
    matches!(class, Relative::Library(_)) && annotations.any(|it| CLASS_TEAR_DOWNS.contains(&&*it.type_name))
}
