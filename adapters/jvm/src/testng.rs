//! What TestNG lets one class mean for another: set-up for the whole suite, factories, and declared dependencies.

use std::collections::{BTreeMap, BTreeSet};

use ekstazi_core::internal::classfile::{Annotation, access};
use ekstazi_core::internal::{Checksum, Hasher};

use crate::TestRun;
use crate::numbering::{Numbering, Probe, ProbeId};
use crate::program::ClassId;

const PACKAGE: &str = "org/testng/annotations/";
const SHARED: [&str; 6] = ["BeforeSuite", "AfterSuite", "BeforeTest", "AfterTest", "BeforeGroups", "AfterGroups"];

/// The ties among the listed classes.
#[derive(Default)]
pub(crate) struct Ties {
    /// The methods that run for the sake of all classes.
    pub shared_methods: BTreeSet<ProbeId>,
    /// Each class that declares something for all, with the units through which it takes part.
    servants: BTreeMap<ClassId, Vec<String>>,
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
        for (unit, class) in units.iter().filter_map(|unit| Some((unit, numbering.find_binary(unit)?))) {
            let is_concrete = numbering.facts(class).is_some_and(|facts| facts.access & access::ABSTRACT == 0);
            for (class, facts) in
                numbering.family(class).into_iter().filter_map(|class| Some((class, numbering.facts(class)?)))
            {
                ties.declarers.entry(unit.clone()).or_default().push(facts.name.replace('/', "."));
                let mut serves_all = facts.annotations.iter().any(|annotation| is(annotation, &["Listeners"]));
                for (probe, method) in numbering.methods(class) {
                    if method.annotations.iter().any(|annotation| is(annotation, &SHARED)) {
                        ties.shared_methods.insert(probe);
                        serves_all = true;
                    }
                    serves_all |= &*method.name != "<init>"
                        && method.annotations.iter().any(|annotation| is(annotation, &["Factory", "ObjectFactory"]));
                }
                // An abstract class is listed too, but takes part only through a subclass.
                if serves_all && is_concrete {
                    ties.servants.entry(class).or_default().push(unit.clone());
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
        for &class in self.servants.keys() {
            hasher.part(&program.classes()[class].stable_name).checksum(program.shape(class));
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
        for class in members.filter_map(|(unit, _)| numbering.find_binary(unit)) {
            numbering.family(class).into_iter().for_each(|class| _ = hasher.checksum(program.members(class)));
        }
        // So does one that depends on another class's method, when that is renamed.
        let wanted = self.needs.values().flat_map(|(_, methods)| methods).collect::<BTreeSet<_>>();
        for class in wanted.into_iter().filter_map(|method| numbering.find_binary(method.rsplit_once('.')?.0)) {
            numbering.lineage(class).into_iter().for_each(|class| _ = hasher.checksum(program.members(class)));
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

fn is(annotation: &Annotation, names: &[&str]) -> bool {
    annotation.type_name.strip_prefix(PACKAGE).is_some_and(|name| names.contains(&name))
}

/// Whether a regular expression may match. One with any operator but the dot is taken to match all.
fn may_match(pattern: &str, name: &str) -> bool {
    pattern == name || pattern.contains(['*', '+', '?', '[', '(', '|', '\\', '{'])
}
