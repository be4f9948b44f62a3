//! Decides which classes are split, so that each test method is a unit. In case of doubt a class stays one unit.

use std::collections::BTreeSet;

use ekstazi_formats::assembly::{Method, Name};

use super::Program;
use super::hierarchy::Hierarchy;
use super::instances::Instances;
use super::listing::{Listing, TEST_ATTRIBUTES, sets_order};

/// The namespaces of the frameworks' attributes. These make no method depend on another, unless they set an order.
const FRAMEWORKS: [&str; 3] = ["Xunit", "NUnit.Framework", "Microsoft.VisualStudio.TestTools.UnitTesting"];

/// The prefixes of the attributes that compilers add.
const COMPILER_ATTRIBUTES: [&str; 2] = ["System.", "Microsoft.FSharp."];

/// The constructor arguments that xUnit creates for each test.
const HELPERS: [&str; 3] =
    ["Xunit.Abstractions.ITestOutputHelper", "Xunit.ITestOutputHelper", "Xunit.ITestContextAccessor"];

/// Fills in the methods of each class that can be split.
pub fn split<'a>(listing: &mut Listing, program: &'a Program, hierarchy: &Hierarchy<'a>) {
    let orders = |attributes: &'a [Name]| hierarchy.with_supertypes(attributes).into_iter().any(sets_order);
    let global = hierarchy.with_supertypes(&program.modules[0].assembly.attributes);
    if global.iter().any(|name| sets_order(name) && !name.contains("Collection") && !name.contains("Class")) {
        return;
    }
    // The definition of a collection may order the methods of its classes.
    let mut others = program.types.iter().filter(|type_| !listing.classes.contains_key(&*type_.raw_name));
    let has_ordered_collection = others.any(|type_| orders(&type_.attributes));
    let is_known = |name: &Name| {
        COMPILER_ATTRIBUTES.iter().any(|start| name.starts_with(start))
            || (name.rsplit_once('.').is_some_and(|(space, _)| FRAMEWORKS.contains(&space))
                && program.named(name).is_empty())
    };
    let is_test = |method: &&'a Method| {
        let attribute_names = hierarchy.with_supertypes(&method.attributes);
        TEST_ATTRIBUTES.iter().any(|(name, _)| attribute_names.contains(name))
    };
    let instances = Instances::of(program);
    let may_change = |fixture: &str| !HELPERS.contains(&fixture) && instances.may_change(fixture);
    for (name, class) in &mut listing.classes {
        let type_ = &program.types[class.type_];
        let (family, attribute_names) = (hierarchy.family(type_), hierarchy.attributes_of(type_));
        let tests: Vec<&Method> = family.iter().flat_map(|type_| &type_.methods).filter(is_test).collect();
        let mut attributes =
            family.iter().flat_map(|type_| &type_.attributes).chain(tests.iter().flat_map(|test| &test.attributes));
        let has = |start: &str| attribute_names.iter().any(|name| name.starts_with(start));
        // If a class declares a fixture but its constructor does not take it, the tests can use it only through its
        // side effects.
        let has_hidden_fixture =
            family.iter().any(|it| it.interfaces.iter().any(|name| name.starts_with("Xunit.IClassFixture")))
                && program.constructor_parameters(class.type_).all(|name| HELPERS.contains(&name));
        let is_whole = name.contains('#')
            || tests.iter().any(|test| test.raw_name.contains(char::is_control))
            || !attributes.all(is_known)
            || attribute_names.iter().any(|name| sets_order(name))
            || (has_ordered_collection && has("Xunit.Collection"))
            || (has("Xunit.") && program.constructor_parameters(class.type_).any(may_change))
            || has_hidden_fixture
            || instances.has_changing_static(class.type_)
            || (has("NUnit.") && instances.may_carry_state(class.type_));
        if !is_whole {
            class.methods = tests.iter().map(|test| test.raw_name.clone()).collect::<BTreeSet<_>>();
        }
    }
}
