//! The code that an execution's traces refer to, and which of it runs only for test discovery.

use ekstazi_core::model::Track;
use ekstazi_formats::classfile::{Method, access};
use rustc_hash::FxHashSet;

use super::InputKeys;
use crate::program::ClassId;
use crate::program::ancestry::{self, Ancestry};
use crate::program::numbering::{Numbering, Probe, ProbeId};
use crate::program::shared_state::SharedStates;
use crate::record::units::Units;
use crate::record::units::testng::TestNgDependencies;

/// Name prefixes of the supertypes of a runner's extensions and listeners.
const PLUG_INS: [&str; 3] =
    ["org/junit/platform/", "org/junit/jupiter/api/extension/", "org/junit/runner/notification/RunListener"];

/// What is needed to interpret the traces of one execution.
pub(crate) struct TestedCode<'a> {
    pub numbering: &'a Numbering<'a>,
    pub ancestry: Ancestry<'a>,
    pub shared_states: &'a SharedStates,
    pub testng: &'a TestNgDependencies,
    pub units: &'a Units,
    pub input_keys: InputKeys<'a>,
    /// For each class, whether it is a listed test class, or a supertype or member class of one.
    pub is_test_type: Vec<bool>,
    pub track: Track,
}

impl<'a> TestedCode<'a> {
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
        let ancestors = self.ancestry.ancestors(&self.numbering.program.classes()[class].name);
        let mut supertypes = ancestors.iter().flat_map(|relative| ancestry::supertypes(relative.facts()));
        supertypes.any(|name| PLUG_INS.iter().any(|start| name.starts_with(start)))
    }

    /// Whether a runner hits this probe between tests only to discover and instantiate the test classes, or the JVM
    /// only to finalise an object.
    pub(super) fn is_discovery(&self, probe: ProbeId) -> bool {
        match self.numbering.probe(probe) {
            Some(Probe::LookUp(class)) => self.numbering.facts(class).is_some(),
            Some(Probe::Method(..)) => self.method(probe).is_some_and(|(class, method)| {
                // Reading an annotation initialises the enums in its values.
                let is_enum = self.numbering.facts(class).is_some_and(|facts| facts.access & access::ENUM != 0);
                let is_test = || self.is_test_type[class] && !self.is_plugged_in(class);
                &*method.name == "finalize"
                    || (is_enum && &*method.name == "values")
                    || (method.name.starts_with('<') && (is_enum || is_test()))
            }),
            Some(Probe::Reflection(_)) | None => true,
        }
    }

    /// The constructors of a class that ran between tests.
    pub(super) fn constructors_among(
        &self,
        class: ClassId,
        outside_units: &'a [ProbeId],
    ) -> impl Iterator<Item = ProbeId> + use<'a> {
        self.numbering.constructors(class).filter(|probe| outside_units.binary_search(probe).is_ok())
    }

    /// The constructors that the project's own code called between tests, as a data provider does for its rows.
    pub(super) fn constructors_called(&self, outside_units: &'a [ProbeId]) -> FxHashSet<ProbeId> {
        let mut waiting: Vec<ProbeId> =
            outside_units.iter().copied().filter(|&probe| !self.is_discovery(probe)).collect();
        let mut called = FxHashSet::default();
        while let Some(probe) = waiting.pop() {
            let calls = self.method(probe).into_iter().flat_map(|(_, method)| &method.calls);
            let made =
                calls.filter(|call| &*call.name == "<init>").filter_map(|it| self.numbering.program.find(&it.owner));
            waiting.extend(
                made.flat_map(|class| self.constructors_among(class, outside_units)).filter(|it| called.insert(*it)),
            );
        }
        called
    }
}
