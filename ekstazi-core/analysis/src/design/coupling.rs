//! What each test class is coupled to: production classes, and other tests.

use std::collections::BTreeSet;

use ekstazi_core::model::unit_name::declared_name;
use serde::Serialize;

use super::{Design, Step, Type};

/// The coupling of one test class, including its nested classes.
#[derive(Debug, Serialize)]
pub struct TestCoupling {
    /// The class.
    pub test: String,
    /// The production classes that it names and does not mock.
    pub classes: Vec<String>,
    /// The production classes that it mocks.
    pub mocked: Vec<String>,
    /// The mean package distance over all pairs of `classes`, if there is a pair.
    pub package_distance: Option<f64>,
    /// How many superclasses it has in the project.
    pub inheritance_depth: usize,
    /// The other tests that it depends on.
    pub tests: BTreeSet<TestDependency>,
}

/// A dependence on another test class.
#[derive(Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct TestDependency {
    /// That class.
    pub test: String,
    /// How it comes about.
    pub cause: Cause,
}

/// How one test class depends on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    /// It extends it.
    Inheritance,
    /// It uses a static method of it, or a class nested in it.
    Helper,
    /// It uses a static field of it.
    Field,
    /// It makes or uses an object of it.
    Instance,
}

/// The test classes, the most coupled first. `path_of` gives the source file of a top-level class.
pub fn of(design: &Design, path_of: &dyn Fn(&str) -> Option<String>) -> Vec<TestCoupling> {
    let holds_tests = |type_: &&Type| design.nest(type_).any(|inner| !design.tests_of(inner).is_empty());
    let tests: Vec<&Type> =
        design.types.iter().filter(|it| it.is_test_code && it.is_outermost()).filter(holds_tests).collect();
    let names: BTreeSet<&str> = tests.iter().map(|test| declared_name(&test.name)).collect();
    let describe = |test: &&Type| {
        let of_product = |list: fn(&Type) -> &Vec<String>| -> BTreeSet<&str> {
            let named = design.nest(test).flat_map(list).filter_map(|name| design.find(name));
            named.filter(|it| !it.is_test_code && !it.name.starts_with('<')).map(|it| declared_name(&it.name)).collect()
        };
        let mocked = of_product(|type_| &type_.mocks);
        let classes = &of_product(|type_| &type_.uses) - &mocked;
        let sources: Option<Vec<String>> = classes.iter().map(|class| path_of(class)).collect();
        let paths = sources.unwrap_or_else(|| classes.iter().map(|class| class.replace('.', "/")).collect());
        TestCoupling {
            test: test.name.clone(),
            classes: classes.into_iter().map(Into::into).collect(),
            mocked: mocked.into_iter().map(Into::into).collect(),
            package_distance: package_distance(&paths),
            inheritance_depth: design.self_and_ancestors(test).count() - 1,
            tests: test_dependencies(design, test, &names),
        }
    };
    let mut all: Vec<TestCoupling> = tests.iter().map(describe).collect();
    all.sort_by(|left, right| (right.classes.len(), &left.test).cmp(&(left.classes.len(), &right.test)));
    all
}

fn test_dependencies(design: &Design, test: &Type, tests: &BTreeSet<&str>) -> BTreeSet<TestDependency> {
    let mut found: Vec<(&Type, Cause)> = Vec::new();
    for type_ in design.nest(test) {
        found.extend(design.self_and_ancestors(type_).skip(1).take(1).map(|base| (base, Cause::Inheritance)));
        found.extend(type_.interfaces.iter().filter_map(|name| Some((design.find(name)?, Cause::Inheritance))));
        for step in type_.methods.iter().flat_map(|method| &method.steps) {
            found.extend(match step {
                Step::Field { owner, name, is_static } => design
                    .declaring_class(owner, name)
                    .map(|it| (it, if *is_static { Cause::Field } else { Cause::Instance })),
                Step::Call { owner, name, signature, is_static, .. } => design.find(owner).map(|start| {
                    let owner = design.resolve(start, name, signature).map_or(start, |(owner, _)| owner);
                    (owner, if *is_static { Cause::Helper } else { Cause::Instance })
                }),
                Step::Change(..) => None,
            });
        }
    }
    // Using an inherited member adds no dependency. A class nested in a test is a helper, unless it has tests itself.
    let inherited: BTreeSet<&str> =
        design.nest(test).flat_map(|it| design.self_and_ancestors(it)).map(|it| &*it.name).collect();
    let test_dependencies = found.into_iter().filter_map(|(other, cause)| {
        let name = declared_name(&other.name);
        let is_helper = !other.is_outermost() && design.tests_of(other).is_empty();
        let is_dependency = tests.contains(name) && (cause == Cause::Inheritance || !inherited.contains(&*other.name));
        let dependency = TestDependency { test: name.to_owned(), cause: if is_helper { Cause::Helper } else { cause } };
        (is_dependency && name != declared_name(&test.name)).then_some(dependency)
    });
    test_dependencies.collect()
}

/// In a tree of depth N whose leaves are these files, two whose last common folder is at depth M are N - M - 1 apart.
fn package_distance(paths: &[String]) -> Option<f64> {
    let folders: Vec<Vec<&str>> = paths.iter().map(|path| Vec::from_iter(path.split('/'))).collect();
    let folders: Vec<&[&str]> = folders.iter().map(|parts| &parts[..parts.len() - 1]).collect();
    let deepest = folders.iter().map(|folder| folder.len()).max()?;
    let pairs = || folders.iter().enumerate().flat_map(|(at, one)| folders[..at].iter().map(move |other| (one, other)));
    let distances = pairs().map(|(one, other)| deepest - one.iter().zip(*other).take_while(|(a, b)| a == b).count());
    (folders.len() > 1).then(|| distances.sum::<usize>() as f64 / pairs().count() as f64)
}

#[cfg(test)]
mod tests {
    #[test]
    fn pairs_at_eight_eight_and_one_have_the_mean_of_the_paper() {
        let paths = ["r/a/b/c/d/e/f/g/x/A.java", "r/a/b/c/d/e/f/g/y/B.java", "r/z/C.java"].map(String::from);
        assert_eq!(super::package_distance(&paths), Some(17.0 / 3.0));
        assert_eq!(super::package_distance(&paths[..1]), None);
    }
}
