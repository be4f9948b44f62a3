//! Which classes can have each test method selected by itself. Any doubt leaves the class one unit.

use std::collections::BTreeSet;

use ekstazi_formats::assembly::{Method, Name};

use super::Program;
use super::instance::Instances;
use super::lineage::Lineage;
use super::listing::{Listing, MARKS, sets_order};

/// The namespaces of the attributes that tie no method to another, unless they set an order.
const FRAMEWORKS: [&str; 3] = ["Xunit", "NUnit.Framework", "Microsoft.VisualStudio.TestTools.UnitTesting"];

/// The starts of the names of those that compilers add.
const PLATFORM: [&str; 2] = ["System.", "Microsoft.FSharp."];

/// What xUnit gives a constructor anew for each test.
const HELPERS: [&str; 3] =
    ["Xunit.Abstractions.ITestOutputHelper", "Xunit.ITestOutputHelper", "Xunit.ITestContextAccessor"];

/// Gives each such class its methods.
pub fn split<'a>(listing: &mut Listing, program: &'a Program, lineage: &Lineage<'a>) {
    let orders = |attributes: &'a [Name]| lineage.above(attributes).into_iter().any(sets_order);
    let global = lineage.above(&program.modules[0].assembly.attributes);
    if global.iter().any(|name| sets_order(name) && !name.contains("Collection") && !name.contains("Class")) {
        return;
    }
    // The definition of a collection may order the methods of its classes.
    let mut others = program.types.iter().filter(|type_| !listing.classes.contains_key(&*type_.raw_name));
    let has_ordered_collection = others.any(|type_| orders(&type_.attributes));
    let is_known = |name: &Name| {
        PLATFORM.iter().any(|start| name.starts_with(start))
            || (name.rsplit_once('.').is_some_and(|(space, _)| FRAMEWORKS.contains(&space))
                && program.named(name).is_empty())
    };
    let is_test = |method: &&'a Method| {
        let marks = lineage.above(&method.attributes);
        MARKS.iter().any(|(name, _)| marks.contains(name))
    };
    let instances = Instances::of(program);
    let may_change = |fixture: &str| !HELPERS.contains(&fixture) && instances.may_change(fixture);
    for (name, class) in &mut listing.classes {
        let type_ = &program.types[class.type_];
        let (family, marks) = (lineage.family(type_), lineage.attributes_of(type_));
        let tests: Vec<&Method> = family.iter().flat_map(|type_| &type_.methods).filter(is_test).collect();
        let mut attributes =
            family.iter().flat_map(|type_| &type_.attributes).chain(tests.iter().flat_map(|test| &test.attributes));
        let has = |start: &str| marks.iter().any(|name| name.starts_with(start));
        // Tests can reach a fixture that their class does not take only through what it has left somewhere.
        let has_hidden_fixture =
            family.iter().any(|it| it.interfaces.iter().any(|name| name.starts_with("Xunit.IClassFixture")))
                && program.given_to(class.type_).all(|name| HELPERS.contains(&name));
        let is_whole = name.contains('#')
            || tests.iter().any(|test| test.raw_name.contains(char::is_control))
            || !attributes.all(is_known)
            || marks.iter().any(|name| sets_order(name))
            || (has_ordered_collection && has("Xunit.Collection"))
            || (has("Xunit.") && program.given_to(class.type_).any(may_change))
            || has_hidden_fixture
            || instances.has_changing_static(class.type_)
            || (has("NUnit.") && instances.may_carry_state(class.type_));
        if !is_whole {
            class.methods = tests.iter().map(|test| test.raw_name.clone()).collect::<BTreeSet<_>>();
        }
    }
}
