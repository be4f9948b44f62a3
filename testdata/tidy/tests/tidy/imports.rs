//! Which module of a crate uses which. A name is followed through re-exports to the file that defines it.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use syn::{Item, Type, UseTree, Visibility};

use crate::repository::{Files, items};

/// A path from the crate's root, such as `["store", "merge"]`. That of the root is empty.
pub type Module = Vec<String>;

#[derive(Default)]
struct Contents {
    /// The path that each name in a `use` stands for.
    imports: BTreeMap<String, Vec<String>>,
    /// The paths that its own code uses.
    uses: Vec<Vec<String>>,
    /// The types to which it adds inherent methods.
    extends: Vec<String>,
}

/// The modules of one crate.
pub struct Crate(BTreeMap<Module, Contents>);

impl Crate {
    /// Reads the sources in a folder such as `cli/src`. Programs beside the library are left out.
    pub fn read(files: &Files, folder: &str) -> Self {
        let mut modules = BTreeMap::new();
        for (path, source) in files {
            let Some(path) = path.strip_prefix(&format!("{folder}/")) else { continue };
            if path != "main.rs" && !path.starts_with("bin/") {
                let parts = path.trim_end_matches(".rs").split('/').filter(|part| !["lib", "mod"].contains(part));
                modules.insert(parts.map(String::from).collect(), contents(source));
            }
        }
        assert!(!modules.is_empty(), "{folder} has no sources");
        Self(modules)
    }

    /// The names of the modules directly below the root.
    pub fn top_modules(&self) -> BTreeSet<&str> {
        self.0.keys().filter_map(|module| module.first().map(String::as_str)).collect()
    }

    /// Each pair of a module and another that it uses.
    pub fn uses(&self) -> BTreeSet<(Module, Module)> {
        self.pairs(|contents| contents.uses.clone())
    }

    /// Each pair of a module and another, to one of whose types it adds methods.
    pub fn extensions(&self) -> BTreeSet<(Module, Module)> {
        self.pairs(|contents| contents.extends.iter().filter_map(|name| contents.imports.get(name)).cloned().collect())
    }

    fn pairs(&self, paths: impl Fn(&Contents) -> Vec<Vec<String>>) -> BTreeSet<(Module, Module)> {
        let mut pairs = BTreeSet::new();
        for (module, contents) in &self.0 {
            let others = paths(contents).into_iter().filter_map(|path| self.resolve(module, &path));
            pairs.extend(others.filter(|other| other != module).map(|other| (module.clone(), other)));
        }
        pairs
    }

    /// The module that defines what a path names, unless another crate does.
    fn resolve(&self, from: &Module, path: &[String]) -> Option<Module> {
        let mut module = from.clone();
        for (position, name) in path.iter().enumerate() {
            let child = [&module[..], std::slice::from_ref(name)].concat();
            match name.as_str() {
                "crate" => module.clear(),
                "super" => _ = module.pop(),
                "self" => {}
                _ if self.0.contains_key(&child) => module = child,
                _ => {
                    return match self.0.get(&module)?.imports.get(name).filter(|target| target[0] != *name) {
                        Some(target) => self.resolve(&module, &[target, &path[position + 1..]].concat()),
                        None => (position > 0).then_some(module),
                    };
                }
            }
        }
        Some(module)
    }
}

fn contents(source: &str) -> Contents {
    let mut contents = Contents::default();
    let (mut words, mut reexports) = (BTreeSet::new(), Vec::new());
    for item in items(source) {
        if let Item::Use(item) = &item {
            for (name, path) in flatten(&item.tree, &[]) {
                match item.vis {
                    Visibility::Inherited => contents.uses.push(path.clone()),
                    _ => reexports.push(name.clone()),
                }
                contents.imports.insert(name, path);
            }
            continue;
        }
        if let Item::Impl(block) = &item
            && let (None, Type::Path(name)) = (&block.trait_, &*block.self_ty)
        {
            contents.extends.push(name.path.segments[0].ident.to_string());
        }
        for path in paths_in(item.to_token_stream()) {
            words.insert(path[0].clone());
            if path.len() > 1 {
                contents.uses.push(path);
            }
        }
    }
    // A re-export is a use only if the module's own code names it too.
    let used = reexports.iter().filter(|name| words.contains(*name));
    contents.uses.extend(used.map(|name| contents.imports[name].clone()));
    contents
}

/// Each name that a `use` brings in, with its path.
fn flatten(tree: &UseTree, start: &[String]) -> Vec<(String, Vec<String>)> {
    let with = |name: &syn::Ident| [start, &[name.to_string()]].concat();
    match tree {
        UseTree::Path(path) => flatten(&path.tree, &with(&path.ident)),
        UseTree::Group(group) => group.items.iter().flat_map(|tree| flatten(tree, start)).collect(),
        UseTree::Name(name) if name.ident == "self" => vec![(start[start.len() - 1].clone(), start.to_vec())],
        UseTree::Name(name) => vec![(name.ident.to_string(), with(&name.ident))],
        UseTree::Rename(rename) => vec![(rename.rename.to_string(), with(&rename.ident))],
        UseTree::Glob(_) => vec![("*".to_owned(), start.to_vec())],
    }
}

/// Every run of names with `::` between them. Tokens are searched, and not the syntax tree, so that macros count.
fn paths_in(tokens: TokenStream) -> Vec<Vec<String>> {
    let (mut paths, mut inner) = (Vec::<Vec<String>>::new(), Vec::new());
    // The number of colons since the last name, unless something else came between.
    let mut colons = None;
    for token in tokens {
        colons = match token {
            TokenTree::Ident(name) => {
                match paths.last_mut().filter(|_| colons == Some(2)) {
                    Some(path) => path.push(name.to_string()),
                    None => paths.push(vec![name.to_string()]),
                }
                Some(0)
            }
            TokenTree::Punct(sign) if sign.as_char() == ':' => colons.map(|count| count + 1),
            TokenTree::Group(group) => {
                inner.extend(paths_in(group.stream()));
                None
            }
            _ => None,
        };
    }
    paths.extend(inner);
    paths
}
