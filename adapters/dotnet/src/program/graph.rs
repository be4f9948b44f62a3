//! The static graph of a program's types, and what a test project is built from, for choosing by a diff.

use std::collections::BTreeSet;
use std::path::Path;

use ekstazi_core::diff::graph::{Graph, Node};
use ekstazi_core::diff::{Layout, Tool};
use ekstazi_formats::assembly::{Action, Assembly, Flow, MethodRef, Name};
use rayon::prelude::*;

use crate::program::{Program, TypeId};

pub const TOOL: Tool = Tool {
    build_files: &[".csproj", ".fsproj", ".vbproj"],
    output_folders: &["bin", "obj", "artifacts", "TestResults", ".vs"],
    generator_words: &["IIncrementalGenerator", "ISourceGenerator", "BaseModuleWeaver", "ITaskItem", "IBuildEngine"],
    has_hidden_parts: true,
    may_be_data: None,
};

/// The methods of `Assembly` that can return types which the caller's code does not mention.
const LISTINGS: [&str; 6] =
    ["GetTypes", "GetType", "GetExportedTypes", "get_DefinedTypes", "get_ExportedTypes", "CreateInstance"];

/// `global_fixtures` are the types that the test framework runs for all tests.
pub fn layout(program: &Program, global_fixtures: &[TypeId], project: &Path) -> Layout {
    let mut graph = of(program);
    for &type_ in global_fixtures {
        graph.nodes[type_].affects_all_tests = true;
    }
    // No parts are listed here: the core finds the referenced projects' folders in the project file.
    let (parts, least_modules) = (Some(Vec::new()), program.modules.len());
    Layout { tool: TOOL, home: project.to_owned(), parts, least_modules, graph: Some(graph), ..Layout::default() }
}

/// A node for each type, in the program's order.
pub fn of(program: &Program) -> Graph {
    let raw = |name: &Name| program.raw_name(name);
    let global: BTreeSet<&Name> = program.modules.iter().flat_map(|module| &module.assembly.manifest_types).collect();
    let nodes = program.modules.par_iter().flat_map_iter(|module| {
        let flows = Assembly::flows(&module.bytes).ok();
        let global = &global;
        program.types[module.types.clone()].iter().enumerate().map(move |(index, type_)| {
            let mentions = type_.methods.iter().flat_map(|method| &method.mentions);
            let used = type_.shape_types.iter().chain(&type_.member_types).chain(mentions);
            let used: BTreeSet<&Name> = used.filter(|name| **name != type_.name).collect();
            Node {
                name: type_.raw_name.to_string(),
                supertypes: type_.base.iter().chain(&type_.interfaces).map(raw).collect(),
                uses: used.into_iter().map(raw).collect(),
                reaches_all: flows.as_ref().is_none_or(|flows| flows[index].iter().any(|it| scans(it, program))),
                // The first type holds the module's initialisers.
                affects_all_tests: index == 0 || global.contains(&type_.name),
            }
        })
    });
    Graph { nodes: nodes.collect() }
}

/// Whether a method looks up types by name, or asks a library to scan an assembly.
fn scans(flow: &Flow, program: &Program) -> bool {
    let finds_types = |MethodRef { owner, name, signature, has_this, .. }: &MethodRef| match &**owner {
        "System.Reflection.Assembly" => LISTINGS.contains(&&**name),
        "System.Type" => &**name == "GetType" && !has_this,
        _ if ["System.ComponentModel.Composition.", "System.Composition."].iter().any(|it| owner.starts_with(it)) => {
            true
        }
        _ if owner.starts_with("Microsoft.EntityFrameworkCore.") && name.starts_with("Migrate") => true,
        _ if owner.starts_with("System.") || !program.named(owner).is_empty() => false,
        _ => {
            name.contains("Assembl")
                || signature.contains("System.Reflection.Assembly")
                || owner.starts_with("Microsoft.AspNetCore.Mvc.Testing.")
                || owner.starts_with("Microsoft.AspNetCore.TestHost.")
                || owner.starts_with("Reqnroll.")
                || owner.starts_with("TechTalk.SpecFlow.")
        }
    };
    flow.steps.iter().any(|step| matches!(&step.action, Action::Call { method, .. } if finds_types(method)))
}
