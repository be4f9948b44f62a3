//! The test methods of a class, as its class files show them. The agent checks again that each can stand alone.

use std::collections::BTreeSet;

use ekstazi_formats::classfile::{Annotation, Class, Method, access};

use crate::ancestry::{Ancestry, Relative};
use crate::numbering::Numbering;
use crate::program::ClassId;

const TESTS: [&str; 6] = [
    "org/junit/Test",
    "org/junit/jupiter/api/Test",
    "org/junit/jupiter/api/RepeatedTest",
    "org/junit/jupiter/api/TestFactory",
    "org/junit/jupiter/api/TestTemplate",
    "org/junit/jupiter/params/ParameterizedTest",
];
const NESTED: [&str; 1] = ["org/junit/jupiter/api/Nested"];
/// What runs whichever methods do.
const FOR_THE_CLASS: [&str; 4] = [
    "org/junit/BeforeClass",
    "org/junit/AfterClass",
    "org/junit/jupiter/api/BeforeAll",
    "org/junit/jupiter/api/AfterAll",
];
const AFTER_THE_CLASS: [&str; 2] = ["org/junit/AfterClass", "org/junit/jupiter/api/AfterAll"];

/// With one of these, a class's methods may share an instance, or rely on their order.
const TIES: [&str; 6] = [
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

/// The names of a class's test methods, such as `total` or `Inner.total`. Overloads are one. There are none if the class
/// must run as a whole. `listed` has the classes that the runner is given, and `changers` who may change each class's
/// static fields.
pub(crate) fn of(
    numbering: &Numbering,
    ancestry: &Ancestry,
    class: ClassId,
    listed: &BTreeSet<&str>,
    changers: &[Vec<&Method>],
) -> BTreeSet<String> {
    let mut search = Search { numbering, ancestry, listed, changers, around: Vec::new(), names: BTreeSet::new() };
    let is_concrete = numbering.facts(class).is_some_and(|facts| facts.access & access::ABSTRACT == 0);
    let is_top = is_concrete && search.lineage(class).is_some_and(|all| !search.has_class_with(&all, &NESTED));
    if is_top && search.add(class, "").is_some() { search.names } else { BTreeSet::new() }
}

struct Search<'a, 'p> {
    numbering: &'a Numbering<'a>,
    ancestry: &'a Ancestry<'p>,
    listed: &'a BTreeSet<&'a str>,
    changers: &'a [Vec<&'a Method>],
    /// The classes that the search is inside of.
    around: Vec<ClassId>,
    names: BTreeSet<String>,
}

impl<'a> Search<'a, '_> {
    /// Adds the methods of a class and of those nested in it, or gives `None` if any cannot stand alone.
    fn add(&mut self, class: ClassId, prefix: &str) -> Option<()> {
        let lineage = self.lineage(class).filter(|_| !self.around.contains(&class))?;
        let has_own_runner = |facts: &&Class| {
            self.has(&facts.annotations, &RUN_WITH)
                && !facts.header_types.iter().any(|name| PLAIN_RUNNERS.contains(&&**name))
        };
        let methods = lineage.iter().flat_map(|facts| &facts.methods);
        let tests: Vec<&Method> = methods.filter(|method| self.has(&method.annotations, &TESTS)).collect();
        // Through a static field one method may prepare the next, or a tear-down count them all.
        let mut changers = self.numbering.lineage(class).into_iter().flat_map(|class| &self.changers[class]);
        let name = &lineage.first()?.name;
        if self.ancestry.is_annotated(name, |annotation| TIES.contains(&annotation))
            || self.ancestry.lineage(name).iter().any(is_library_with_tear_down)
            || lineage.iter().any(has_own_runner)
            || changers.any(|method| !self.has(&method.annotations, &FOR_THE_CLASS))
        {
            return None;
        }
        self.names.extend(tests.iter().map(|method| format!("{prefix}{}", method.name)));
        self.around.push(class);
        for name in lineage.iter().flat_map(|facts| &facts.member_classes) {
            let Some(member) = self.numbering.program.find(name) else { continue };
            if self.has_class_with(&self.lineage(member)?, &NESTED) {
                // A nested class that is listed too runs inside this one, whichever of the two is skipped.
                if self.listed.contains(&*name.replace('/', ".")) {
                    return None;
                }
                self.add(member, &format!("{prefix}{}.", name.rsplit('$').next()?))?;
            }
        }
        self.around.pop();
        Some(())
    }

    fn lineage(&self, class: ClassId) -> Option<Vec<&'a Class>> {
        self.numbering.lineage(class).into_iter().map(|class| self.numbering.facts(class)).collect()
    }

    fn has_class_with(&self, classes: &[&Class], wanted: &[&str]) -> bool {
        classes.iter().any(|facts| self.has(&facts.annotations, wanted))
    }

    /// Whether one of the annotations is wanted, or is one of the project's that stands for a wanted one.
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

/// A library's static fields are not analysed, so its tear-down may count what all the methods did.
fn is_library_with_tear_down(class: &Relative) -> bool {
    let mut annotations = class.facts().methods.iter().flat_map(|method| &method.annotations);
    matches!(class, Relative::Library(_)) && annotations.any(|it| AFTER_THE_CLASS.contains(&&*it.type_name))
}
