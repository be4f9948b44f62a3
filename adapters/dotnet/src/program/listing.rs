//! Finds the test classes by their attributes, without running any code. It may name too many: the host has the last word.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::model::{Granularity, unit_name};
use ekstazi_formats::assembly::{Assembly, Name, Type};

use super::lineage::Lineage;
use super::output::Output;
use super::outside::Outside;
use super::{Program, TypeId, splitting};
use crate::Error;

/// Each framework by its name in the log, with the assembly that has its hooks.
pub(super) const FRAMEWORKS: [(&str, &str); 5] = [
    ("xunit2", "xunit.execution.dotnet"),
    ("xunit3", "xunit.v3.core"),
    ("nunit", "nunit.framework"),
    ("mstest", "MSTestAdapter.PlatformServices"),
    ("mstest", "Microsoft.VisualStudio.TestPlatform.MSTestAdapter.PlatformServices"),
];

/// The adapters that run those, and nothing else. VSTest takes any assembly whose name ends so.
const ADAPTERS: [&str; 6] = [
    "xunit.runner.visualstudio.testadapter",
    "xunit.runner.visualstudio.dotnetcore.testadapter",
    "xunit.runner.visualstudio.uwp.testadapter",
    "nunit3.testadapter",
    "mstest.testadapter",
    "microsoft.visualstudio.testplatform.mstest.testadapter",
];

/// What an attribute is or derives from, with the framework whose tests it marks.
pub(super) const MARKS: [(&str, &str); 7] = [
    ("Xunit.v3.IFactAttribute", "xunit3"),
    ("Xunit.FactAttribute", "xunit2"),
    ("NUnit.Framework.Interfaces.ITestBuilder", "nunit"),
    ("NUnit.Framework.Interfaces.ISimpleTestBuilder", "nunit"),
    ("NUnit.Framework.Interfaces.IImplyFixture", "nunit"),
    ("NUnit.Framework.Interfaces.IFixtureBuilder", "nunit"),
    ("Microsoft.VisualStudio.TestTools.UnitTesting.TestMethodAttribute", "mstest"),
];

/// What makes a type act on tests that never name it.
const AROUND_TYPES: [&str; 2] = ["NUnit.Framework.SetUpFixtureAttribute", "Xunit.CollectionDefinitionAttribute"];

/// The same on a method of its own.
const AROUND_METHODS: [&str; 4] = [
    "Microsoft.VisualStudio.TestTools.UnitTesting.AssemblyInitializeAttribute",
    "Microsoft.VisualStudio.TestTools.UnitTesting.AssemblyCleanupAttribute",
    "Microsoft.VisualStudio.TestTools.UnitTesting.GlobalTestInitializeAttribute",
    "Microsoft.VisualStudio.TestTools.UnitTesting.GlobalTestCleanupAttribute",
];

const OWN_FRAMEWORK: [&str; 2] = ["Xunit.Sdk.ITestFrameworkAttribute", "Xunit.v3.ITestFrameworkAttribute"];

pub struct Listing {
    pub classes: BTreeMap<String, Class>,
    /// The types that act on all tests.
    pub around: Vec<TypeId>,
    /// Whether the user has ordered the classes in a way that ours would upset.
    pub has_own_order: bool,
    /// Whether classes may run at once with no setting that asks for it.
    pub is_parallel: bool,
    /// Whether a test of MSTest names another that must run before it.
    pub has_prerequisites: bool,
    /// Whether types from outside the output folder may add tests, so that only the host knows them all.
    pub may_lack_tests: bool,
}

pub struct Class {
    pub type_: TypeId,
    pub framework: &'static str,
    /// Whether NUnit may run a test again because it failed, and not only to repeat it.
    pub retries: bool,
    /// The test methods that are units. With none, the class is one.
    pub methods: BTreeSet<Name>,
}

impl Listing {
    pub fn of(program: &Program, output: &Output, outside: &Outside, granularity: Granularity) -> Result<Self, Error> {
        if let Some(name) = output.library_names().find(|name| is_unknown_adapter(name)) {
            return Err(Error::Unsupported(format!("its tests may come from {name}, which ekstazi does not know")));
        }
        let present: Vec<&str> =
            FRAMEWORKS.iter().filter(|(_, file)| output.library_names().any(|it| it == *file)).map(|it| it.0).collect();
        if present.is_empty() {
            return Err(Error::Unsupported("it uses none of xUnit 2 and 3, NUnit 3 to 5 and MSTest 3 and 4".into()));
        }
        let lineage = Lineage::of(program.types.iter().chain(program.libraries.types()));
        let tests = &program.modules[0];
        let global = lineage.above(&tests.assembly.attributes);
        if global.contains("Xunit.v3.ITestPipelineStartupAttribute") {
            return Err(Error::Unsupported(
                "its ITestPipelineStartup cannot be told from the runner's own start".into(),
            ));
        }
        if OWN_FRAMEWORK.iter().any(|name| global.contains(name)) {
            return Err(Error::Unsupported("it replaces xUnit's framework, so its tests cannot be listed".into()));
        }

        let runs_parallel = |name: &&str| name.contains(".Paralleliz") || name.starts_with("Xunit.");
        let mut listing = Self {
            classes: BTreeMap::new(),
            around: Vec::new(),
            has_own_order: global.iter().any(|name| sets_order(name) && name.contains("Collection")),
            is_parallel: global.iter().any(runs_parallel),
            has_prerequisites: false,
            may_lack_tests: outside.has_any(global.iter().copied(), &lineage),
        };
        for module in program.modules.iter().filter(|module| provides_fixtures(&module.assembly)) {
            listing.around.extend(module.assembly.manifest_types.iter().flat_map(|name| program.named(name)));
        }
        let mut unknown = Vec::new();
        for id in tests.types.clone() {
            let type_ = &program.types[id];
            let marks = lineage.attributes_of(type_);
            let own_marks = lineage.above(type_.methods.iter().flat_map(|method| &method.attributes));
            // A base class or a class's attribute from outside may make it a set-up for all, as well as a test class.
            let family = lineage.family(type_);
            let header = lineage.above(family.iter().flat_map(|it| it.base.iter().chain(&it.attributes)));
            let supertypes = lineage.above(&type_.interfaces).into_iter().chain(header.iter().copied());
            let is_unknown = !type_.is_generated && outside.has_any(supertypes.chain(marks.iter().copied()), &lineage);
            if (is_unknown && outside.has_any(header, &lineage))
                || AROUND_TYPES.iter().any(|it| marks.contains(it))
                || AROUND_METHODS.iter().any(|it| own_marks.contains(it))
            {
                listing.around.push(id);
            }
            let mark = MARKS.iter().find(|(name, framework)| marks.contains(name) && present.contains(framework));
            let framework = mark.map(|(_, framework)| *framework).or(is_unknown.then_some(present[0]));
            if let Some(framework) = framework.filter(|_| can_run(type_) && !marks.contains(AROUND_TYPES[0])) {
                let retries = marks.contains("NUnit.Framework.RetryAttribute");
                let class = Class { type_: id, framework, retries, methods: BTreeSet::new() };
                listing.classes.insert(type_.raw_name.to_string(), class);
                listing.has_own_order |= marks.iter().any(|name| name.contains(".DependsOn"));
                listing.is_parallel |= marks.iter().any(runs_parallel);
                listing.has_prerequisites |=
                    marks.contains("Microsoft.VisualStudio.TestTools.UnitTesting.DependsOnAttribute");
                if is_unknown {
                    unknown.push(&*type_.raw_name);
                }
            }
        }
        if granularity == Granularity::Method {
            splitting::split(&mut listing, program, &lineage);
        }
        // Their test methods cannot all be told.
        for (_, class) in listing.classes.iter_mut().filter(|(name, _)| unknown.contains(&name.as_str())) {
            class.methods.clear();
        }
        Ok(listing)
    }

    pub fn units(&self) -> Vec<String> {
        let mut units = Vec::new();
        for (name, class) in &self.classes {
            units.extend(class.methods.is_empty().then(|| name.clone()));
            units.extend(class.methods.iter().map(|method| unit_name::of_method(name, method)));
        }
        units
    }

    /// The classes whose methods are units.
    pub fn split_classes(&self) -> impl Iterator<Item = &str> {
        self.classes.iter().filter(|(_, class)| !class.methods.is_empty()).map(|(name, _)| name.as_str())
    }

    /// The class of a method that is a unit or would be one if it were listed, and any other name itself.
    pub fn class_of<'u>(&self, unit: &'u str) -> &'u str {
        let class = unit_name::class_of(unit);
        if self.classes.get(class).is_some_and(|it| !it.methods.is_empty()) { class } else { unit }
    }
}

/// Whether an attribute says which tests come before which.
pub(super) fn sets_order(attribute: &str) -> bool {
    attribute.rsplit(['.', '+']).next().is_some_and(|name| name.contains("Order") || name.starts_with("DependsOn"))
}

/// Whether MSTest takes a set-up for all tests from an assembly that the tests only refer to.
pub(super) fn provides_fixtures(assembly: &Assembly) -> bool {
    assembly.attributes.iter().any(|name| name.ends_with(".UnitTesting.AssemblyFixtureProviderAttribute"))
}

pub fn is_unknown_adapter(assembly_name: &str) -> bool {
    let name = assembly_name.to_lowercase();
    // The loggers for JUnit's, NUnit's and xUnit's formats are named so only to be found.
    name.ends_with("testadapter") && !name.ends_with(".xml.testadapter") && !ADAPTERS.contains(&&*name)
}

/// A static class is abstract and sealed.
fn can_run(type_: &Type) -> bool {
    const ABSTRACT: u32 = 0x80;
    const SEALED: u32 = 0x100;
    type_.flags & (ABSTRACT | SEALED) != ABSTRACT
}
