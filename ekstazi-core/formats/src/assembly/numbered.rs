//! Gives stable names to the types and members that the compiler numbered. Each is named after the method that uses it.
//!
//! Safety does not rest on finding the right method. Definitions and references are hashed under the same unique
//! names, so a poor choice only makes a checksum change when it need not.

use std::collections::VecDeque;

use rustc_hash::FxHashMap;

use super::body::Body;
use super::generated;
use super::malformed::{Result, deeper};
use super::metadata::Metadata;
use super::module::Module;
use super::printer::Style;
use super::schema::*;
use super::signature::{Element, Signature};
use super::type_names::Renamed;

/// The module with all its stable names.
pub(super) fn with_stable_names<'a>(metadata: &'a Metadata<'a>) -> Result<Module<'a>> {
    let plain = Module::new(metadata, Renamed::default())?;
    let kinds = kinds(metadata)?;
    if kinds.is_empty() {
        return Ok(plain);
    }
    let mut search = Search { module: &plain, kinds, renamed: Renamed::default(), counts: FxHashMap::default() };
    search.start_from_methods()?;
    search.start_from_unused()?;
    Module::new(metadata, search.renamed)
}

/// What each numbered type, field and method is.
fn kinds<'a>(metadata: &Metadata<'a>) -> Result<FxHashMap<Token, &'a str>> {
    let mut kinds = FxHashMap::default();
    for token in metadata.all(TYPE_DEF).chain(metadata.all(FIELD)).chain(metadata.all(METHOD_DEF)) {
        let kind = match table_of(token) {
            TYPE_DEF => generated::numbered_type(metadata.string(metadata.row(token)?[1])?),
            FIELD => generated::numbered_field(metadata.member(token)?.0),
            _ => generated::numbered_method(metadata.member(token)?.0, metadata.row(token)?[2]),
        };
        kinds.extend(kind.map(|kind| (token, kind)));
    }
    Ok(kinds)
}

struct Search<'a> {
    module: &'a Module<'a>,
    kinds: FxHashMap<Token, &'a str>,
    renamed: Renamed,
    /// How many members of a type have a name with this stem.
    counts: FxHashMap<(Option<Token>, String), usize>,
}

impl Search<'_> {
    /// Visits the methods by name, so that their order in the file does not decide which of them names something that
    /// they share.
    fn start_from_methods(&mut self) -> Result<()> {
        let metadata = self.module.metadata;
        let mut starts = Vec::new();
        for owner in metadata.all(TYPE_DEF).filter(|owner| !self.kinds.contains_key(owner)) {
            let mut names = Vec::new();
            for (index, method) in metadata.list(METHOD_DEF, owner)?.enumerate() {
                let used = if self.kinds.contains_key(&method) { Vec::new() } else { self.used_by(method)? };
                if !used.is_empty() {
                    if names.is_empty() {
                        names = self.module.method_names(owner)?;
                    }
                    starts.push((&self.module.types.get(owner)?.stable, names[index].clone(), owner, used));
                }
            }
        }
        starts.sort_unstable();
        starts.into_iter().try_for_each(|(_, method, owner, used)| self.claim(Some(owner), &method, used))
    }

    /// Names what no method leads to, such as a local function that is never called.
    fn start_from_unused(&mut self) -> Result<()> {
        let mut unused: Vec<_> = self.kinds.keys().copied().filter(|it| !self.renamed.contains_key(it)).collect();
        unused.sort_unstable();
        self.claim(None, "", unused)
    }

    /// Names these items after a method, and then all numbered items that they refer to.
    fn claim(&mut self, owner: Option<Token>, method: &str, used: Vec<Token>) -> Result<()> {
        let metadata = self.module.metadata;
        let mut queue = VecDeque::from(used);
        while let Some(token) = queue.pop_front() {
            let Some(kind) = self.kinds.get(&token).filter(|_| !self.renamed.contains_key(&token)) else { continue };
            let stem = match owner {
                Some(owner) if !self.lies_in(token, owner)? => {
                    format!("{}.{method}${kind}", self.module.types.get(owner)?.stable)
                }
                _ => format!("{method}${kind}"),
            };
            metadata.spend(stem.len())?;
            let count = self.counts.entry((metadata.owner(token), stem.clone())).or_default();
            *count += 1;
            self.renamed.insert(token, format!("{stem}${count}"));
            match table_of(token) {
                TYPE_DEF => {
                    for method in metadata.list(METHOD_DEF, token)? {
                        let is_numbered = self.kinds.contains_key(&method);
                        queue.extend(if is_numbered { vec![method] } else { self.used_by(method)? });
                    }
                }
                METHOD_DEF => queue.extend(self.used_by(token)?),
                _ => queue.extend(Signature::parse(metadata.member(token)?.1)?.result.definition()),
            }
        }
        Ok(())
    }

    fn lies_in(&self, mut token: Token, owner: Token) -> Result<bool> {
        let mut depth = 0;
        while let Some(outer) = self.module.metadata.owner(token).filter(|_| token != owner) {
            (token, depth) = (outer, deeper(depth)?);
        }
        Ok(token == owner)
    }

    /// The numbered things that a method's instructions name, in order.
    fn used_by(&self, method: Token) -> Result<Vec<Token>> {
        let metadata = self.module.metadata;
        let Some(body) = Body::of(metadata, method)? else { return Ok(Vec::new()) };
        let mut used = Vec::new();
        let mut note = |token| used.extend(self.kinds.contains_key(&token).then_some(token));
        for token in body.instructions()?.iter().filter_map(|instruction| instruction.token()) {
            let member = match table_of(token) {
                METHOD_SPEC => Some(self.module.generic_method(token)?),
                FIELD | METHOD_DEF | MEMBER_REF => Some(token),
                _ => None,
            };
            let named = member.map_or(Ok(token), |member| metadata.parent(member))?;
            match table_of(named) {
                TYPE_DEF => note(named),
                TYPE_SPEC => {
                    let mut printer = self.module.printer(Style::Exact);
                    printer.element(&Element::of(metadata, named)?)?.tokens.iter().copied().for_each(&mut note);
                }
                _ => continue,
            }
            member.map(|member| self.module.resolve(member)).transpose()?.into_iter().for_each(&mut note);
        }
        Ok(used)
    }
}
