//! The fixtures that classes share and that hold a package's object, which may start its work only when first asked.
//!
//! A `WebApplicationFactory` runs the whole start-up of the program for the first class that wants a client. No site
//! shows that, so a class that is given such a fixture inherits those that had it before.

use crate::program::{Program, TypeId};

/// The names of such types among the parameters of a class's constructors.
pub fn shared_by(program: &Program, class: TypeId) -> Vec<&str> {
    let lineage = program.lineage(class);
    // `IClassFixture<T>` gives the class one of its own.
    let is_own = |name: &str| {
        lineage.iter().any(|&it| {
            program.types[it].shape_types.iter().any(|named| **named == *name) && has_class_fixture(program, it)
        })
    };
    program.given_to(class).filter(|name| holds_package(program, name) && !is_own(name)).collect()
}

fn has_class_fixture(program: &Program, type_: TypeId) -> bool {
    let type_ = &program.types[type_];
    let mut attributes = type_.attributes.iter();
    // A class in a collection may have both kinds, and its fields name the types of both.
    type_.interfaces.iter().any(|name| name.starts_with("Xunit.IClassFixture"))
        && !attributes.any(|name| name.starts_with("Xunit.Collection"))
}

fn holds_package(program: &Program, name: &str) -> bool {
    let is_foreign = |name: &str| {
        let name = name.trim_end_matches("[]");
        let is_plain =
            ["System.", "Xunit.", "!"].iter().any(|start| name.starts_with(start)) && name != "System.IServiceProvider";
        !is_plain && program.named(name).is_empty()
    };
    let mut types = program.named(name).iter().flat_map(|&id| program.lineage(id)).map(|id| &program.types[id]);
    is_foreign(name)
        || types.any(|type_| {
            type_.base.iter().chain(type_.fields.iter().map(|field| &field.type_name)).any(|it| is_foreign(it))
        })
}
