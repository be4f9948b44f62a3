//! How TestNG makes one test class depend on another: suite hooks, listeners, factories, and `dependsOn...`.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_base::{Checksum, Hasher};
use ekstazi_formats::classfile::{Annotation, Method, access};

use crate::program::ancestry::{Ancestry, Relative};
use crate::program::numbering::{Numbering, Probe, ProbeId};
use crate::record::TestRun;

const PACKAGE: &str = "org/testng/annotations/";
const SHARED: [&str; 6] = ["BeforeSuite", "AfterSuite", "BeforeTest", "AfterTest", "BeforeGroups", "AfterGroups"];

/// The TestNG dependencies among the listed classes.
#[derive(Default)]
pub(crate) struct TestNgDependencies {
    /// The methods with `@BeforeSuite` and similar annotations, which run for all classes.
    pub suite_hooks: BTreeSet<ProbeId>,
    /// The internal names of the library classes that supply suite hooks or listeners.
    pub shared_library_classes: BTreeSet<String>,
    /// Each class that declares a suite hook, a listener or a factory, by internal name, with the units that are or
    /// inherit from it.
    hook_declarers: BTreeMap<String, Vec<String>>,
    /// For each unit, the groups that it is in.
    groups: BTreeMap<String, Vec<String>>,
    /// For each unit, the classes that declare its methods. `dependsOnMethods` names a method by its declaring class.
    declarers: BTreeMap<String, Vec<String>>,
    /// For each unit, the patterns in its `dependsOnGroups` and in its `dependsOnMethods`.
    needs: BTreeMap<String, (Vec<String>, Vec<String>)>,
}

impl TestNgDependencies {
    pub fn new(numbering: &Numbering, test_run: &TestRun) -> Self {
        let mut testng = Self::default();
        // Without TestNG, skip this: reading the test classes' annotations would double the time of selection.
        let has_testng = test_run.classpath.iter().any(|entry| entry.name.to_lowercase().contains("testng"));
        let units = if has_testng { test_run.classes.as_slice() } else { &[] };
        let ancestry = Ancestry::new(numbering.program);
        for unit in units {
            let family = ancestry.family(&internal(unit));
            // An abstract class is listed too, but its hooks run only through a subclass.
            let is_concrete = family.first().is_some_and(|class| class.facts().access & access::ABSTRACT == 0);
            for relative in &family {
                let facts = relative.facts();
                testng.declarers.entry(unit.clone()).or_default().push(facts.name.replace('/', "."));
                if let Relative::Project(class, _) = relative {
                    let hooks = numbering.methods(*class).filter(|(_, method)| is_suite_hook(method));
                    testng.suite_hooks.extend(hooks.map(|(probe, _)| probe));
                }
                if is_concrete && runs_for_all_classes(relative) {
                    testng.hook_declarers.entry(facts.name.to_string()).or_default().push(unit.clone());
                    // The types in the class's header include the listeners that `@Listeners` names.
                    let named = facts.header_types.iter().chain([&facts.name]);
                    let foreign = named.filter(|name| numbering.program.find(name).is_none());
                    testng.shared_library_classes.extend(foreign.map(|name| name.to_string()));
                }
                let annotations =
                    facts.annotations.iter().chain(facts.methods.iter().flat_map(|method| &method.annotations));
                for (element, values) in annotations
                    .filter(|annotation| annotation.type_name.starts_with(PACKAGE))
                    .flat_map(|annotation| &annotation.values)
                {
                    let list = match element.as_str() {
                        "groups" => testng.groups.entry(unit.clone()).or_default(),
                        "dependsOnGroups" => &mut testng.needs.entry(unit.clone()).or_default().0,
                        "dependsOnMethods" => &mut testng.needs.entry(unit.clone()).or_default().1,
                        _ => continue,
                    };
                    list.extend(values.iter().cloned());
                }
            }
        }
        testng
    }

    /// Changes when a suite hook, a listener or a factory is added or removed. The code that they run is traced.
    pub fn checksum(&self, numbering: &Numbering) -> Checksum {
        let program = numbering.program;
        let mut hasher = Hasher::new("testng");
        let ancestry = Ancestry::new(program);
        for name in self.hook_declarers.keys() {
            match program.find(name) {
                Some(class) => hasher.part(&program.classes()[class].stable_name).checksum(program.shape(class)),
                None => hasher.part(name),
            };
        }
        for probe in &self.suite_hooks {
            if let Some(Probe::Method(class, index)) = numbering.probe(*probe) {
                hasher.checksum(program.method(class, &program.method_name(class, index)).unwrap_or(Checksum::ABSENT));
            }
        }
        // A class that depends on a group fails when the group's last member leaves it, or is disabled.
        let patterns = self.needs.values().flat_map(|(groups, _)| groups).collect::<BTreeSet<_>>();
        for pattern in patterns.iter() {
            hasher.part(pattern);
        }
        let is_needed = |group: &String| patterns.iter().any(|pattern| may_match(pattern, group));
        let members = self.groups.iter().filter(|(_, groups)| groups.iter().any(is_needed));
        let mut relatives: Vec<Relative> = members.flat_map(|(unit, _)| ancestry.family(&internal(unit))).collect();
        // A class that depends on another class's method fails when that method is renamed.
        let wanted = self.needs.values().flat_map(|(_, methods)| methods).collect::<BTreeSet<_>>();
        for (class, _) in wanted.into_iter().filter_map(|method| method.rsplit_once('.')) {
            relatives.extend(ancestry.ancestors(&internal(class)));
        }
        for relative in relatives {
            hasher.checksum(match relative {
                Relative::Project(class, _) => program.members(class),
                Relative::Library(class) => class.checksum,
            });
        }
        hasher.finish()
    }

    /// The skipped units that the selected units need, each with one unit that needs it.
    pub fn needed(&self, selected: &BTreeSet<&str>, units: &[String]) -> BTreeMap<String, String> {
        let mut needed: BTreeMap<String, String> = BTreeMap::new();
        let Some(&first) = selected.first() else { return needed };
        for subclasses in self.hook_declarers.values() {
            if !subclasses.iter().any(|unit| selected.contains(unit.as_str())) {
                needed.extend(subclasses.iter().take(1).map(|unit| (unit.clone(), first.to_owned())));
            }
        }
        let mut waiting: Vec<String> =
            selected.iter().map(|&unit| unit.to_owned()).chain(needed.keys().cloned()).collect();
        while let Some(unit) = waiting.pop() {
            let Some((groups, methods)) = self.needs.get(&unit) else { continue };
            let in_group = |other: &String| {
                self.groups
                    .get(other)
                    .into_iter()
                    .flatten()
                    .any(|group| groups.iter().any(|pattern| may_match(pattern, group)))
            };
            let declares_method = |other: &String| {
                let is_in_it = |(class, _): (&str, &str)| may_match(class, other) || class.is_empty();
                // A pattern for the method's own name may hold dots too.
                let starts_in_it =
                    |method: &str| method.strip_prefix(other.as_str()).is_some_and(|it| it.starts_with('.'));
                methods.iter().any(|method| starts_in_it(method) || method.rsplit_once('.').is_some_and(is_in_it))
            };
            let has_method = |other| {
                self.declarers.get(other).map_or_else(|| declares_method(other), |it| it.iter().any(declares_method))
            };
            for other in units
                .iter()
                .filter(|other| !selected.contains(other.as_str()) && (in_group(other) || has_method(*other)))
            {
                if !needed.contains_key(other) {
                    needed.insert(other.clone(), unit.clone());
                    waiting.push(other.clone());
                }
            }
        }
        needed
    }
}

/// Whether a class declares a suite hook, a listener or a factory. A class that cannot be parsed is assumed to.
fn runs_for_all_classes(class: &Relative) -> bool {
    let is_factory = |method: &Method| {
        &*method.name != "<init>" && method.annotations.iter().any(|it| is(it, &["Factory", "ObjectFactory"]))
    };
    matches!(class, Relative::Library(class) if !class.is_readable)
        || class.facts().annotations.iter().any(|annotation| is(annotation, &["Listeners"]))
        || class.facts().methods.iter().any(|method| is_suite_hook(method) || is_factory(method))
}

fn is_suite_hook(method: &Method) -> bool {
    method.annotations.iter().any(|annotation| is(annotation, &SHARED))
}

fn internal(class: &str) -> String {
    class.replace('.', "/")
}

fn is(annotation: &Annotation, names: &[&str]) -> bool {
    annotation.type_name.strip_prefix(PACKAGE).is_some_and(|name| names.contains(&name))
}

/// Whether a regular expression may match. A pattern with any operator other than `.` is assumed to match everything.
fn may_match(pattern: &str, name: &str) -> bool {
    pattern == name || pattern.contains(['*', '+', '?', '[', '(', '|', '\\', '{'])
}
