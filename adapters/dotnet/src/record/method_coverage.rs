//! Lists the project's production methods and those of them that ran, so that the core can name untested changes.

use ekstazi_core::model::CurrentChecksums;
use ekstazi_core::run::MethodCoverage;
use ekstazi_formats::assembly::{Method, Name, Type};
use rayon::prelude::*;

use crate::program::{CodeChecksums, Module, Program};
use crate::record::log::Log;

/// The prefixes of the assemblies that only test code refers to, in lower case.
const TEST_LIBRARIES: [&str; 3] = ["xunit.", "nunit.", "mstest."];

const GENERATED_BY_TOOL: &str = "System.CodeDom.Compiler.GeneratedCodeAttribute";
const GENERATED_BY_COMPILER: &str = "System.Runtime.CompilerServices.CompilerGeneratedAttribute";

/// `logs` has the log of each process. It is empty if no test host started.
pub fn of(program: &Program, code: &CodeChecksums<'_>, logs: &[Log]) -> MethodCoverage {
    let types = program.modules[1..].iter().filter(|module| !is_test_code(module)).flat_map(|it| it.types.clone());
    let types = types.filter(|&id| !is_made_by_tool(program, &program.types[id]));
    let methods = types.flat_map(|id| program.methods_of(id));
    let methods: Vec<_> =
        methods.filter(|&id| is_written(&program.types[program.owner(id)], program.method(id))).collect();
    let with_checksum = |&method| {
        let key = program.key_of(method);
        code.checksum(&key).map(|checksum| (key, checksum))
    };
    let mut has_run = vec![false; program.method_count()];
    for log in logs {
        let of_contexts =
            log.contexts.iter().flat_map(|context| [&context.code, &context.ambient_code, &context.possible_code]);
        for &method in of_contexts.chain(log.built.values()).chain(log.maybe_built.values()).flatten() {
            has_run[method] = true;
        }
    }
    let executed = methods.iter().filter(|&&method| has_run[method]).map(|&method| program.key_of(method)).collect();
    MethodCoverage { methods: methods.par_iter().filter_map(with_checksum).collect(), executed }
}

fn is_test_code(module: &Module) -> bool {
    let mut names = module.assembly.references.iter().map(|name| name.to_lowercase());
    names.any(|name| TEST_LIBRARIES.iter().any(|start| name.starts_with(start)))
}

/// The attribute may also be on an enclosing type.
fn is_made_by_tool(program: &Program, type_: &Type) -> bool {
    let outer = type_.name.match_indices('+').flat_map(|(at, _)| program.named(&type_.name[..at]));
    outer.map(|&id| &program.types[id]).chain([type_]).any(|type_| has(&type_.attributes, GENERATED_BY_TOOL))
}

/// Whether a person wrote this code. That includes lambdas, iterators and `async` bodies, which the compiler moves into
/// generated methods.
fn is_written(owner: &Type, method: &Method) -> bool {
    let is_moved = method.raw_name.contains(">b__")
        || method.raw_name.contains(">g__")
        || (owner.is_generated && owner.raw_name.contains('+') && &*method.raw_name == "MoveNext");
    let is_made =
        owner.is_generated || [&owner.attributes, &method.attributes].iter().any(|it| has(it, GENERATED_BY_COMPILER));
    method.code_size > 0 && !has(&method.attributes, GENERATED_BY_TOOL) && (is_moved || !is_made)
}

fn has(attributes: &[Name], wanted: &str) -> bool {
    attributes.iter().any(|name| &**name == wanted)
}
