//! Finds the shared fixtures that contain a package's object, which may initialise itself on first use.
//!
//! A `WebApplicationFactory` runs the program's whole start-up for the first class that asks for a client. No state
//! builder shows that, so a class that receives such a fixture inherits the dependencies of the classes that received
//! it earlier.

use crate::program::{Program, TypeId};

/// The types of the fixtures of this kind that a class's constructors take.
pub fn shared_by(program: &Program, class: TypeId) -> Vec<&str> {
    let ancestors = program.with_ancestors(class);
    // `IClassFixture<T>` gives the class an instance of its own.
    let is_own = |name: &str| {
        ancestors.iter().any(|&it| {
            program.types[it].shape_types.iter().any(|named| **named == *name) && has_class_fixture(program, it)
        })
    };
    program
        .constructor_parameters(class)
        .filter(|name| contains_package_object(program, name) && !is_own(name))
        .collect()
}

fn has_class_fixture(program: &Program, type_: TypeId) -> bool {
    let type_ = &program.types[type_];
    let mut attributes = type_.attributes.iter();
    // A class in a collection may take both class and collection fixtures, and they cannot be told apart here.
    type_.interfaces.iter().any(|name| name.starts_with("Xunit.IClassFixture"))
        && !attributes.any(|name| name.starts_with("Xunit.Collection"))
}

fn contains_package_object(program: &Program, name: &str) -> bool {
    let is_foreign = |name: &str| {
        let name = name.trim_end_matches("[]");
        let is_plain =
            ["System.", "Xunit.", "!"].iter().any(|start| name.starts_with(start)) && name != "System.IServiceProvider";
        !is_plain && program.named(name).is_empty()
    };
    let mut types = program.named(name).iter().flat_map(|&id| program.with_ancestors(id)).map(|id| &program.types[id]);
    is_foreign(name)
        || types.any(|type_| {
            type_.base.iter().chain(type_.fields.iter().map(|field| &field.type_name)).any(|it| is_foreign(it))
        })
}
