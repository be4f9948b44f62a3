//! The reverse call graph of the project's methods.

use ekstazi_formats::classfile::{Method, access};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::ClassId;
use crate::program::numbering::{Numbering, Probe, ProbeId};

/// The calls in the project's code, by the name and the descriptor of what they call.
pub(super) struct Callers<'a> {
    numbering: &'a Numbering<'a>,
    ancestor_lists: &'a [Vec<ClassId>],
    calls: FxHashMap<(&'a str, &'a str), Vec<CallSite<'a>>>,
}

struct CallSite<'a> {
    owner: ClassId,
    probe: ProbeId,
    method: &'a Method,
}

impl<'a> Callers<'a> {
    pub fn new(numbering: &'a Numbering<'a>, ancestor_lists: &'a [Vec<ClassId>]) -> Self {
        let mut calls: FxHashMap<_, Vec<_>> = FxHashMap::default();
        for (_, probe, method) in numbering.all_methods() {
            for call in &method.calls {
                if let Some(owner) = numbering.program.find(&call.owner) {
                    calls.entry((&*call.name, &*call.descriptor)).or_default().push(CallSite { owner, probe, method });
                }
            }
        }
        Self { numbering, ancestor_lists, calls }
    }

    /// The callers of `start`, and in turn those of each caller for which `forwards(caller, callee)` holds.
    pub fn climb(
        &self,
        mut start: Vec<(ProbeId, &'a Method)>,
        forwards: impl Fn(&Method, &Method) -> bool,
    ) -> FxHashMap<ProbeId, &'a Method> {
        let (mut found, mut followed) = (FxHashMap::default(), FxHashSet::default());
        while let Some((probe, callee)) = start.pop() {
            if followed.insert(probe) {
                let callers = self.of(probe, callee);
                start.extend(callers.iter().filter(|(_, caller)| forwards(caller, callee)));
                found.extend(callers);
            }
        }
        found
    }

    /// The methods with a call that may reach this method, also through a subclass or a supertype.
    fn of(&self, probe: ProbeId, method: &'a Method) -> Vec<(ProbeId, &'a Method)> {
        let Some(Probe::Method(class, _)) = self.numbering.probe(probe) else { return Vec::new() };
        let constructs = &*method.name == "<init>";
        let is_virtual = method.access & (access::STATIC | access::PRIVATE) == 0;
        let arrives = |owner: ClassId| {
            owner == class
                || (!constructs
                    && (self.ancestor_lists[owner].contains(&class)
                        || (is_virtual && self.ancestor_lists[class].contains(&owner))))
        };
        let sites = self.calls.get(&(&*method.name, &*method.descriptor)).into_iter().flatten();
        sites.filter(|site| arrives(site.owner)).map(|site| (site.probe, site.method)).collect()
    }
}
