//! The program as the traces of one execution are read against it, and which of its code is only the runner's search.

use ekstazi_core::model::Track;
use ekstazi_formats::classfile::{Method, access};
use rustc_hash::FxHashSet;

use super::InputKeys;
use crate::ancestry::{self, Ancestry};
use crate::numbering::{Numbering, Probe, ProbeId};
use crate::program::ClassId;
use crate::state::Holders;
use crate::testng::Ties;
use crate::units::Units;

/// How the names of the types start that a runner's extensions and listeners have.
const PLUG_INS: [&str; 3] =
    ["org/junit/platform/", "org/junit/jupiter/api/extension/", "org/junit/runner/notification/RunListener"];

/// What all traces of one execution are read against.
pub(crate) struct Subject<'a> {
    pub numbering: &'a Numbering<'a>,
    pub ancestry: Ancestry<'a>,
    pub holders: &'a Holders,
    pub ties: &'a Ties,
    pub units: &'a Units,
    pub input_keys: InputKeys<'a>,
    /// For each class, whether it is in the family of a listed one.
    pub is_test_type: Vec<bool>,
    pub track: Track,
}

impl<'a> Subject<'a> {
    pub(super) fn method(&self, probe: ProbeId) -> Option<(ClassId, &'a Method)> {
        let Probe::Method(class, index) = self.numbering.probe(probe)? else { return None };
        Some((class, self.numbering.facts(class)?.methods.get(index)?))
    }

    /// Whether a class has an annotation of the JUnit Platform's suites, of its own or through another.
    pub(super) fn is_suite(&self, class: ClassId) -> bool {
        let name = &self.numbering.program.classes()[class].name;
        self.ancestry.is_annotated(name, |annotation| annotation.starts_with("org/junit/platform/suite/"))
    }

    /// Whether a class is an extension or a listener, which a build may list among the tests.
    fn is_plugged_in(&self, class: ClassId) -> bool {
        let lineage = self.ancestry.lineage(&self.numbering.program.classes()[class].name);
        let mut supertypes = lineage.iter().flat_map(|relative| ancestry::supertypes(relative.facts()));
        supertypes.any(|name| PLUG_INS.iter().any(|start| name.starts_with(start)))
    }

    /// Whether a runner does this between tests only to find and to make the test classes.
    pub(super) fn is_discovery(&self, probe: ProbeId) -> bool {
        match self.numbering.probe(probe) {
            Some(Probe::LookUp(class)) => self.numbering.facts(class).is_some(),
            Some(Probe::Method(..)) => self.method(probe).is_some_and(|(class, method)| {
                // Reading an annotation initialises the enums in its values.
                let is_enum = self.numbering.facts(class).is_some_and(|facts| facts.access & access::ENUM != 0);
                let is_test = || self.is_test_type[class] && !self.is_plugged_in(class);
                (is_enum && &*method.name == "values") || (method.name.starts_with('<') && (is_enum || is_test()))
            }),
            Some(Probe::Reflection(_)) | None => true,
        }
    }

    /// The constructors of a class, of those that ran between tests.
    pub(super) fn constructors_among(
        &self,
        class: ClassId,
        around: &'a [ProbeId],
    ) -> impl Iterator<Item = ProbeId> + use<'a> {
        self.numbering.constructors(class).filter(|probe| around.binary_search(probe).is_ok())
    }

    /// The constructors that the project's own code called between tests, as a provider does for its rows.
    pub(super) fn constructors_called(&self, around: &'a [ProbeId]) -> FxHashSet<ProbeId> {
        let mut waiting: Vec<ProbeId> = around.iter().copied().filter(|&probe| !self.is_discovery(probe)).collect();
        let mut called = FxHashSet::default();
        while let Some(probe) = waiting.pop() {
            let calls = self.method(probe).into_iter().flat_map(|(_, method)| &method.calls);
            let made =
                calls.filter(|call| &*call.name == "<init>").filter_map(|it| self.numbering.program.find(&it.owner));
            waiting
                .extend(made.flat_map(|class| self.constructors_among(class, around)).filter(|it| called.insert(*it)));
        }
        called
    }
}
