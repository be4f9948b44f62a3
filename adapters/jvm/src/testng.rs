//! What TestNG lets one class mean for another: set-up for the whole suite, factories, and declared dependencies.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_base::{Checksum, Hasher};
use ekstazi_formats::classfile::{Annotation, Method, access};

use crate::TestRun;
use crate::ancestry::{Ancestry, Relative};
use crate::numbering::{Numbering, Probe, ProbeId};

const PACKAGE: &str = "org/testng/annotations/";
const SHARED: [&str; 6] = ["BeforeSuite", "AfterSuite", "BeforeTest", "AfterTest", "BeforeGroups", "AfterGroups"];

/// The ties among the listed classes.
#[derive(Default)]
pub(crate) struct Ties {
    /// The methods that run for the sake of all classes.
    pub shared_methods: BTreeSet<ProbeId>,
    /// The classes of libraries that work for all classes, by their internal names: as suite hooks, or as listeners.
    pub shared_library_classes: BTreeSet<String>,
    /// Each class that declares something for all, by its internal name, with the units through which it takes part.
    servants: BTreeMap<String, Vec<String>>,
    /// For each unit, the groups that it is in.
    groups: BTreeMap<String, Vec<String>>,
    /// For each unit, the classes that declare its methods, by which `dependsOnMethods` knows those.
    declarers: BTreeMap<String, Vec<String>>,
    /// For each unit, the patterns of the groups and of the methods that it depends on.
    needs: BTreeMap<String, (Vec<String>, Vec<String>)>,
}

impl Ties {
    pub fn new(numbering: &Numbering, test_run: &TestRun) -> Self {
        let mut ties = Self::default();
        // Reading the test classes' annotations would double the time of choosing for everyone else.
        let has_testng = test_run.classpath.iter().any(|entry| entry.name.to_lowercase().contains("testng"));
        let units = if has_testng { test_run.classes.as_slice() } else { &[] };
        let ancestry = Ancestry::new(numbering.program);
        for unit in units {
            let family = ancestry.family(&internal(unit));
            // An abstract class is listed too, but takes part only through a subclass.
            let is_concrete = family.first().is_some_and(|class| class.facts().access & access::ABSTRACT == 0);
            for relative in &family {
                let facts = relative.facts();
                ties.declarers.entry(unit.clone()).or_default().push(facts.name.replace('/', "."));
                if let Relative::Project(class, _) = relative {
                    let hooks = numbering.methods(*class).filter(|(_, method)| is_suite_hook(method));
                    ties.shared_methods.extend(hooks.map(|(probe, _)| probe));
                }
                if is_concrete && serves_all(relative) {
                    ties.servants.entry(facts.name.to_string()).or_default().push(unit.clone());
                    // The types in the header include the listeners that it names.
                    let named = facts.header_types.iter().chain([&facts.name]);
                    let foreign = named.filter(|name| numbering.program.find(name).is_none());
                    ties.shared_library_classes.extend(foreign.map(|name| name.to_string()));
                }
                let annotations =
                    facts.annotations.iter().chain(facts.methods.iter().flat_map(|method| &method.annotations));
                for (element, values) in annotations
                    .filter(|annotation| annotation.type_name.starts_with(PACKAGE))
                    .flat_map(|annotation| &annotation.values)
                {
                    let list = match element.as_str() {
                        "groups" => ties.groups.entry(unit.clone()).or_default(),
                        "dependsOnGroups" => &mut ties.needs.entry(unit.clone()).or_default().0,
                        "dependsOnMethods" => &mut ties.needs.entry(unit.clone()).or_default().1,
                        _ => continue,
                    };
                    list.extend(values.iter().cloned());
                }
            }
        }
        ties
    }

    /// Changes when something that serves all classes appears or goes. What it runs is traced.
    pub fn checksum(&self, numbering: &Numbering) -> Checksum {
        let program = numbering.program;
        let mut hasher = Hasher::new("testng");
        let ancestry = Ancestry::new(program);
        for name in self.servants.keys() {
            match program.find(name) {
                Some(class) => hasher.part(&program.classes()[class].stable_name).checksum(program.shape(class)),
                None => hasher.part(name),
            };
        }
        for probe in &self.shared_methods {
            if let Some(Probe::Method(class, index)) = numbering.probe(*probe) {
                hasher.checksum(program.method(class, &program.method_name(class, index)).unwrap_or(Checksum::ABSENT));
            }
        }
        // A class that depends on a group fails when the group's last member leaves it, or is disabled.
        let patterns = self.needs.values().flat_map(|(groups, _)| groups).collect::<BTreeSet<_>>();
        patterns.iter().for_each(|pattern| _ = hasher.part(pattern));
        let is_needed = |group: &String| patterns.iter().any(|pattern| may_match(pattern, group));
        let members = self.groups.iter().filter(|(_, groups)| groups.iter().any(is_needed));
        let mut relatives: Vec<Relative> = members.flat_map(|(unit, _)| ancestry.family(&internal(unit))).collect();
        // So does one that depends on another class's method, when that is renamed.
        let wanted = self.needs.values().flat_map(|(_, methods)| methods).collect::<BTreeSet<_>>();
        for (class, _) in wanted.into_iter().filter_map(|method| method.rsplit_once('.')) {
            relatives.extend(ancestry.lineage(&internal(class)));
        }
        for relative in relatives {
            hasher.checksum(match relative {
                Relative::Project(class, _) => program.members(class),
                Relative::Library(class) => class.checksum,
            });
        }
        hasher.finish()
    }

    /// The skipped units without which the selected ones cannot run, each with a unit that needs it.
    pub fn needed(&self, selected: &BTreeSet<&str>, units: &[String]) -> BTreeMap<String, String> {
        let mut needed: BTreeMap<String, String> = BTreeMap::new();
        let Some(&first) = selected.first() else { return needed };
        for heirs in self.servants.values() {
            if !heirs.iter().any(|unit| selected.contains(unit.as_str())) {
                needed.extend(heirs.iter().take(1).map(|unit| (unit.clone(), first.to_owned())));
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

/// Whether a class declares something that takes part in the runs of other classes. One that cannot be read may.
fn serves_all(class: &Relative) -> bool {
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

/// Whether a regular expression may match. One with any operator but the dot is taken to match all.
fn may_match(pattern: &str, name: &str) -> bool {
    pattern == name || pattern.contains(['*', '+', '?', '[', '(', '|', '\\', '{'])
}
