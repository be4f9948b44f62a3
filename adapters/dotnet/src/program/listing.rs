//! Finds the test classes by their attributes, without running any code. The list may have too many classes; the test
//! host decides which of them have tests.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::model::{Granularity, unit_name};
use ekstazi_formats::assembly::{Assembly, Name, Type};

use super::external_types::ExternalTypes;
use super::hierarchy::Hierarchy;
use super::output::Output;
use super::{Program, TypeId, splitting};
use crate::error::Error;

/// Each framework's name in the log, with the assembly that the profiler hooks.
pub(super) const FRAMEWORKS: [(&str, &str); 5] = [
    ("xunit2", "xunit.execution.dotnet"),
    ("xunit3", "xunit.v3.core"),
    ("nunit", "nunit.framework"),
    ("mstest", "MSTestAdapter.PlatformServices"),
    ("mstest", "Microsoft.VisualStudio.TestPlatform.MSTestAdapter.PlatformServices"),
];

/// The VSTest adapters that run only these frameworks. VSTest loads any assembly whose name ends in `TestAdapter`.
const ADAPTERS: [&str; 6] = [
    "xunit.runner.visualstudio.testadapter",
    "xunit.runner.visualstudio.dotnetcore.testadapter",
    "xunit.runner.visualstudio.uwp.testadapter",
    "nunit3.testadapter",
    "mstest.testadapter",
    "microsoft.visualstudio.testplatform.mstest.testadapter",
];

/// The base types and interfaces of the attributes that mark a test, each with its framework.
pub(super) const TEST_ATTRIBUTES: [(&str, &str); 7] = [
    ("Xunit.v3.IFactAttribute", "xunit3"),
    ("Xunit.FactAttribute", "xunit2"),
    ("NUnit.Framework.Interfaces.ITestBuilder", "nunit"),
    ("NUnit.Framework.Interfaces.ISimpleTestBuilder", "nunit"),
    ("NUnit.Framework.Interfaces.IImplyFixture", "nunit"),
    ("NUnit.Framework.Interfaces.IFixtureBuilder", "nunit"),
    ("Microsoft.VisualStudio.TestTools.UnitTesting.TestMethodAttribute", "mstest"),
];

/// The attributes that make a type a global fixture, which affects tests that never mention it.
const GLOBAL_FIXTURE_TYPES: [&str; 2] =
    ["NUnit.Framework.SetUpFixtureAttribute", "Xunit.CollectionDefinitionAttribute"];

/// The attributes that do so from one of the type's own methods.
const GLOBAL_FIXTURE_METHODS: [&str; 4] = [
    "Microsoft.VisualStudio.TestTools.UnitTesting.AssemblyInitializeAttribute",
    "Microsoft.VisualStudio.TestTools.UnitTesting.AssemblyCleanupAttribute",
    "Microsoft.VisualStudio.TestTools.UnitTesting.GlobalTestInitializeAttribute",
    "Microsoft.VisualStudio.TestTools.UnitTesting.GlobalTestCleanupAttribute",
];

const OWN_FRAMEWORK: [&str; 2] = ["Xunit.Sdk.ITestFrameworkAttribute", "Xunit.v3.ITestFrameworkAttribute"];

pub struct Listing {
    pub classes: BTreeMap<String, Class>,
    /// The types that the framework runs for all tests.
    pub global_fixtures: Vec<TypeId>,
    /// Whether the user has set an order of classes, which ours must not replace.
    pub has_own_order: bool,
    /// Whether the framework's default or an attribute lets classes run in parallel.
    pub is_parallel: bool,
    /// Whether a test of MSTest names another that must run before it.
    pub has_prerequisites: bool,
    /// Whether external types may add tests, so that only the test host knows them all.
    pub may_lack_tests: bool,
}

pub struct Class {
    pub type_: TypeId,
    pub framework: &'static str,
    /// Whether NUnit may run a test again because it failed, and not only to repeat it.
    pub retries: bool,
    /// The test methods that are units. If there are none, the whole class is one unit.
    pub methods: BTreeSet<Name>,
}

impl Listing {
    pub fn of(
        program: &Program,
        output: &Output,
        external: &ExternalTypes,
        granularity: Granularity,
    ) -> Result<Self, Error> {
        if let Some(name) = output.library_names().find(|name| is_unknown_adapter(name)) {
            return Err(Error::Unsupported(format!(
                "its tests may come from {name}, a test adapter that ekstazi does not support"
            )));
        }
        let present: Vec<&str> =
            FRAMEWORKS.iter().filter(|(_, file)| output.library_names().any(|it| it == *file)).map(|it| it.0).collect();
        if present.is_empty() {
            return Err(Error::Unsupported("it uses none of xUnit 2 and 3, NUnit 3 to 5 and MSTest 3 and 4".into()));
        }
        let hierarchy = Hierarchy::of(program.types.iter().chain(program.libraries.types()));
        let tests = &program.modules[0];
        let global = hierarchy.with_supertypes(&tests.assembly.attributes);
        if global.contains("Xunit.v3.ITestPipelineStartupAttribute") {
            return Err(Error::Unsupported(
                "the recorder cannot tell the work of its ITestPipelineStartup from the runner's own start-up".into(),
            ));
        }
        if OWN_FRAMEWORK.iter().any(|name| global.contains(name)) {
            return Err(Error::Unsupported("it replaces xUnit's framework, so its tests cannot be listed".into()));
        }

        let runs_parallel = |name: &&str| name.contains(".Paralleliz") || name.starts_with("Xunit.");
        let mut listing = Self {
            classes: BTreeMap::new(),
            global_fixtures: Vec::new(),
            has_own_order: global.iter().any(|name| sets_order(name) && name.contains("Collection")),
            is_parallel: global.iter().any(runs_parallel),
            has_prerequisites: false,
            may_lack_tests: external.has_any(global.iter().copied(), &hierarchy),
        };
        for module in program.modules.iter().filter(|module| provides_fixtures(&module.assembly)) {
            listing.global_fixtures.extend(module.assembly.manifest_types.iter().flat_map(|name| program.named(name)));
        }
        let mut unknown = Vec::new();
        for id in tests.types.clone() {
            let type_ = &program.types[id];
            let attribute_names = hierarchy.attributes_of(type_);
            let own_attribute_names =
                hierarchy.with_supertypes(type_.methods.iter().flat_map(|method| &method.attributes));
            // An external base class or class attribute may make the type a global fixture as well as a test class.
            let family = hierarchy.family(type_);
            let header = hierarchy.with_supertypes(family.iter().flat_map(|it| it.base.iter().chain(&it.attributes)));
            let supertypes = hierarchy.with_supertypes(&type_.interfaces).into_iter().chain(header.iter().copied());
            let is_unknown =
                !type_.is_generated && external.has_any(supertypes.chain(attribute_names.iter().copied()), &hierarchy);
            if (is_unknown && external.has_any(header, &hierarchy))
                || GLOBAL_FIXTURE_TYPES.iter().any(|it| attribute_names.contains(it))
                || GLOBAL_FIXTURE_METHODS.iter().any(|it| own_attribute_names.contains(it))
            {
                listing.global_fixtures.push(id);
            }
            let mark = TEST_ATTRIBUTES
                .iter()
                .find(|(name, framework)| attribute_names.contains(name) && present.contains(framework));
            let framework = mark.map(|(_, framework)| *framework).or(is_unknown.then_some(present[0]));
            if let Some(framework) =
                framework.filter(|_| can_run(type_) && !attribute_names.contains(GLOBAL_FIXTURE_TYPES[0]))
            {
                let retries = attribute_names.contains("NUnit.Framework.RetryAttribute");
                let class = Class { type_: id, framework, retries, methods: BTreeSet::new() };
                listing.classes.insert(type_.raw_name.to_string(), class);
                listing.has_own_order |= attribute_names.iter().any(|name| name.contains(".DependsOn"));
                listing.is_parallel |= attribute_names.iter().any(runs_parallel);
                listing.has_prerequisites |=
                    attribute_names.contains("Microsoft.VisualStudio.TestTools.UnitTesting.DependsOnAttribute");
                if is_unknown {
                    unknown.push(&*type_.raw_name);
                }
            }
        }
        if granularity == Granularity::Method {
            splitting::split(&mut listing, program, &hierarchy);
        }
        // A class with an external supertype or attribute may have test methods that cannot be listed.
        for (_, class) in listing.classes.iter_mut().filter(|(name, _)| unknown.contains(&name.as_str())) {
            class.methods.clear();
        }
        Ok(listing)
    }

    pub fn units(&self) -> Vec<String> {
        let mut units = Vec::new();
        for (name, class) in &self.classes {
            if class.methods.is_empty() {
                units.push(name.clone());
            }
            units.extend(class.methods.iter().map(|method| unit_name::of_method(name, method)));
        }
        units
    }

    /// The classes whose methods are units.
    pub fn split_classes(&self) -> impl Iterator<Item = &str> {
        self.classes.iter().filter(|(_, class)| !class.methods.is_empty()).map(|(name, _)| name.as_str())
    }

    /// The class of `unit` if that class is split into methods, whether or not the method is listed. Otherwise `unit`
    /// itself.
    pub fn class_of<'u>(&self, unit: &'u str) -> &'u str {
        let class = unit_name::class_of(unit);
        if self.classes.get(class).is_some_and(|it| !it.methods.is_empty()) { class } else { unit }
    }
}

/// Whether an attribute says which tests come before which.
pub(super) fn sets_order(attribute: &str) -> bool {
    attribute.rsplit(['.', '+']).next().is_some_and(|name| name.contains("Order") || name.starts_with("DependsOn"))
}

/// Whether a referenced assembly provides MSTest with a global fixture.
pub(super) fn provides_fixtures(assembly: &Assembly) -> bool {
    assembly.attributes.iter().any(|name| name.ends_with(".UnitTesting.AssemblyFixtureProviderAttribute"))
}

pub fn is_unknown_adapter(assembly_name: &str) -> bool {
    let name = assembly_name.to_lowercase();
    // The loggers for JUnit's, NUnit's and xUnit's XML are named like adapters only so that VSTest finds them.
    name.ends_with("testadapter") && !name.ends_with(".xml.testadapter") && !ADAPTERS.contains(&&*name)
}

/// A static class is abstract and sealed.
fn can_run(type_: &Type) -> bool {
    const ABSTRACT: u32 = 0x80;
    const SEALED: u32 = 0x100;
    type_.flags & (ABSTRACT | SEALED) != ABSTRACT
}
