//! Imports go only downwards: between crates, between a crate's folders, and between the cargo adapter's files.

use std::collections::BTreeSet;
use std::hash::RandomState;

use petgraph::algo::tarjan_scc;
use petgraph::graphmap::DiGraphMap;

use crate::imports::{Crate, Module};
use crate::repository::{self, Files, assert_none, sample};

/// Each crate's folder, with the crates of ours that it may depend on. No adapter may depend on another.
const CRATES: [(&str, &[&str]); 10] = [
    ("ekstazi-core/base", &[]),
    ("ekstazi-core/formats", &["base"]),
    ("ekstazi-core", &["base", "formats"]),
    ("ekstazi-core/analysis", &["base", "core"]),
    ("adapters/api", &["base", "core", "analysis"]),
    ("adapters/native", &[]),
    ("adapters/witness", &["base", "core", "adapter", "native"]),
    ("adapters/jvm", &["base", "formats", "core", "analysis", "adapter", "witness"]),
    ("adapters/dotnet", &["base", "formats", "core", "analysis", "adapter", "native", "witness"]),
    ("adapters/cargo", &["base", "core", "adapter", "native", "witness"]),
];

/// The layers of a crate, from the bottom up.
const LAYERS: [(&str, &str); 5] = [
    ("ekstazi-core/src", "source model config secrets store project trace inputs diff select run api"),
    ("adapters/jvm/src", "os error toolchain program inspect record build_tool install launch"),
    ("adapters/dotnet/src", "os error toolchain program record inspect install launch"),
    ("adapters/cargo/src", "os arch error tool toolchain program record launch install inspect fuzzing"),
    ("cli/src", "os arguments output git remote project session analysis trial commands"),
];

fn upward_imports(code: &Crate, layers: &str) -> Vec<String> {
    let layers: Vec<&str> = layers.split(' ').collect();
    let unlisted = code.top_modules().into_iter().filter(|module| !layers.contains(module));
    let mut complaints: Vec<String> = unlisted.map(|module| format!("{module} is not one of the layers")).collect();
    // The crate's root is above them all.
    let height =
        |module: &Module| module.first().map_or(Some(layers.len()), |top| layers.iter().position(|it| it == top));
    for (user, used) in code.uses().into_iter().filter(|(user, used)| height(user) < height(used)) {
        complaints.push(format!("{} uses {}, which is above it", name(&user), name(&used)));
    }
    // A lower layer could call such a method without any import.
    for (extender, owner) in code.extensions().into_iter().filter(|(one, other)| one.first() != other.first()) {
        complaints.push(format!("{} adds methods to a type of {}", name(&extender), name(&owner)));
    }
    complaints
}

/// The cycles between modules, with those deeper than `depth` counted as a part of their ancestor.
fn cycles(code: &Crate, depth: usize) -> Vec<String> {
    let cut = |module: &Module| name(&module[..module.len().min(depth)]);
    let edges: BTreeSet<(String, String)> = code.uses().iter().map(|(user, used)| (cut(user), cut(used))).collect();
    let graph: DiGraphMap<&str, (), RandomState> =
        edges.iter().map(|(user, used)| (user.as_str(), used.as_str())).collect();
    let mut complaints = Vec::new();
    for members in tarjan_scc(&graph).into_iter().filter(|members| members.len() > 1) {
        let is_inside = |(user, used): &&(String, String)| {
            user != used && members.contains(&user.as_str()) && members.contains(&used.as_str())
        };
        let edges: Vec<String> =
            edges.iter().filter(is_inside).map(|(user, used)| format!("{user} -> {used}")).collect();
        complaints.push(format!("a cycle: {}", edges.join(", ")));
    }
    complaints
}

fn forbidden_dependencies(manifests: &Files, folder: &str, allowed: &[&str]) -> Vec<String> {
    let manifest: toml::Table = manifests[&format!("{folder}/Cargo.toml")].parse().unwrap();
    let tables = ["dependencies", "build-dependencies"].iter().filter_map(|name| manifest.get(*name)?.as_table());
    let ours = tables.flat_map(|table| table.keys()).filter_map(|name| name.strip_prefix("ekstazi-"));
    ours.filter(|name| !allowed.contains(name)).map(|name| format!("{folder} depends on ekstazi-{name}")).collect()
}

fn name(module: &[String]) -> String {
    if module.is_empty() { "the root".to_owned() } else { module.join("::") }
}

#[test]
fn a_use_is_seen_through_re_exports_and_inside_macros() {
    let files = sample(&[
        ("src/lib.rs", "mod low; mod high; pub use high::Top;"),
        ("src/low/mod.rs", "mod inner; pub use inner::Bottom;"),
        ("src/low/inner.rs", "pub struct Bottom; fn show() { println!(\"{}\", crate::Top::NAME); }"),
        ("src/high.rs", "use crate::low::Bottom; pub struct Top; impl Bottom {}"),
    ]);
    let code = Crate::read(&files, "src");
    let expected = ["low::inner uses high, which is above it", "high adds methods to a type of low::inner"];
    assert_eq!(upward_imports(&code, "low high"), expected);
    assert_eq!(upward_imports(&code, "low")[0], "high is not one of the layers");
    assert_eq!(cycles(&code, 1), ["a cycle: high -> low, low -> high"]);
    assert_eq!(cycles(&code, usize::MAX), ["a cycle: high -> low::inner, low::inner -> high"]);
    let manifests = sample(&[("a/Cargo.toml", "[dependencies]\nekstazi-core = '1'\nekstazi-jvm = '1'")]);
    assert_eq!(forbidden_dependencies(&manifests, "a", &["core"]), ["a depends on ekstazi-jvm"]);
}

#[test]
fn a_crate_depends_only_on_those_below_it() {
    let manifests = repository::files(&["Cargo.toml"]);
    assert_none(&CRATES.map(|(folder, allowed)| forbidden_dependencies(&manifests, folder, allowed)).concat());
}

#[test]
fn a_layer_uses_only_those_below_it() {
    let sources = repository::product_sources();
    assert_none(&LAYERS.map(|(folder, layers)| upward_imports(&Crate::read(&sources, folder), layers)).concat());
}

#[test]
fn no_crate_has_a_cycle_between_its_folders() {
    let sources = repository::product_sources();
    let mut complaints = Vec::new();
    for folder in sources.keys().filter_map(|path| path.strip_suffix("/lib.rs")).filter(|it| it.ends_with("/src")) {
        complaints.extend(cycles(&Crate::read(&sources, folder), 1).iter().map(|cycle| format!("{folder}: {cycle}")));
    }
    assert_none(&complaints);
}

#[test]
fn the_cargo_adapter_has_no_cycle_between_its_files() {
    assert_none(&cycles(&Crate::read(&repository::product_sources(), "adapters/cargo/src"), usize::MAX));
}

#[test]
fn only_licences_are_symbolic_links() {
    // A checkout on Windows turns a link into a file that holds the target's path.
    let is_link = |path: &String| repository::root().join(path).is_symlink() && !path.contains("/LICENSE-");
    assert_none(&Vec::from_iter(repository::paths().into_iter().filter(is_link)));
}
