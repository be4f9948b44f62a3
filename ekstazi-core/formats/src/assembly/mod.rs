//! .NET assemblies: checksums of what they mean, and facts for the analysis of dependencies.
//!
//! An assembly is read in layers. `metadata` finds the rows and heaps, `module` and `numbered` give types and members
//! their stable names, and the `canonical` modules hash them. `simulation` follows values through the same bodies.

mod attribute;
mod body;
mod canonical;
mod canonical_attribute;
mod canonical_body;
mod canonical_member;
mod canonical_type;
mod collector;
mod coverlet;
mod facts;
mod flow;
mod frame;
mod generated;
mod image;
mod lines;
mod malformed;
mod manifest;
mod metadata;
mod module;
mod nullability;
mod numbered;
mod opcode;
mod operands;
mod part;
mod printer;
mod reader;
mod root;
mod schema;
mod signature;
mod simulation;
mod source_position;
mod tables;
mod type_names;
mod type_string;

use canonical::Canonical;
use metadata::Metadata;
use module::Module;
use operands::Operands;
use schema::{METHOD_DEF, TYPE_DEF};
use type_names::Renamed;

pub use coverlet::CoverletPoints;
pub use facts::{Assembly, Declaration, Field, Method, Name, Reading, Sort, Type};
pub use flow::{Action, FieldRef, Flow, MethodRef, Origin, Pointer, Step};
pub use lines::source_positions;
pub use malformed::Malformed;

impl Assembly {
    /// Reads an assembly's declarations and hashes them.
    pub fn read(bytes: &[u8], reading: Reading) -> Result<Self, Malformed> {
        let metadata = Metadata::parse(bytes)?;
        if reading.skip_bodies {
            return collector::assembly(&Module::new(&metadata, Renamed::default())?, None);
        }
        let module = with_bodies(&metadata)?;
        collector::assembly(&module, Some(&Canonical::new(&module, reading.root)))
    }

    /// The simple names of the assemblies that one refers to, without reading its types.
    pub fn references_in(bytes: &[u8]) -> Result<Vec<Name>, Malformed> {
        collector::references(&Metadata::parse(bytes)?)
    }

    /// The data flow of each method of each type, in the order of `types` and `methods`.
    pub fn flows(bytes: &[u8]) -> Result<Vec<Vec<Flow>>, Malformed> {
        Self::follow(bytes, false)
    }

    /// The same, where strings have origins too, and generic methods their type arguments.
    pub fn flows_with_literals(bytes: &[u8]) -> Result<Vec<Vec<Flow>>, Malformed> {
        Self::follow(bytes, true)
    }

    fn follow(bytes: &[u8], keeps_literals: bool) -> Result<Vec<Vec<Flow>>, Malformed> {
        let metadata = Metadata::parse(bytes)?;
        let module = with_bodies(&metadata)?;
        let mut operands = Operands::new(&module, keeps_literals);
        let of_type = |owner| metadata.list(METHOD_DEF, owner)?.map(|it| simulation::flow(&mut operands, it)).collect();
        metadata.all(TYPE_DEF).map(of_type).collect()
    }
}

fn with_bodies<'a>(metadata: &'a Metadata<'a>) -> Result<Module<'a>, Malformed> {
    if metadata.image.is_mixed { Err(Malformed::Native) } else { numbered::with_stable_names(metadata) }
}
