//! The probe numbers by which the agent and the binary refer to classes and methods, and the hierarchy of the project's
//! classes.

use ekstazi_formats::classfile::{Class, Method};

use super::{ClassId, Program};

/// The number of a probe.
pub(crate) type ProbeId = usize;

/// The event that a probe reports.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Probe {
    /// The class was looked up by name. If the class has no facts, this probe also reports that any of its methods ran.
    LookUp(ClassId),
    /// The class's members were reflected on.
    Reflection(ClassId),
    /// The method at this position in the class's facts ran.
    Method(ClassId, usize),
}

/// A program with a number for each probe.
pub(crate) struct Numbering<'a> {
    pub program: &'a Program,
    /// The first probe of each class, followed by the total number of probes.
    first: Vec<ProbeId>,
}

impl<'a> Numbering<'a> {
    const PROBES_BEFORE_METHODS: usize = 2;

    pub fn new(program: &'a Program) -> Self {
        let mut first = vec![0];
        for (id, class) in program.classes().iter().enumerate() {
            first.push(first[id] + Self::PROBES_BEFORE_METHODS + class.method_count());
        }
        Self { program, first }
    }

    pub fn len(&self) -> usize {
        self.first[self.classes()]
    }

    pub fn classes(&self) -> usize {
        self.program.classes().len()
    }

    pub fn look_up(&self, class: ClassId) -> ProbeId {
        self.first[class]
    }

    /// The probe of the method at this index of a class's facts.
    pub fn method_at(&self, class: ClassId, index: usize) -> ProbeId {
        self.first[class] + Self::PROBES_BEFORE_METHODS + index
    }

    pub fn probe(&self, id: ProbeId) -> Option<Probe> {
        let class = self.first.partition_point(|&first| first <= id) - 1;
        (class < self.classes()).then(|| match id - self.first[class] {
            0 => Probe::LookUp(class),
            1 => Probe::Reflection(class),
            offset => Probe::Method(class, offset - Self::PROBES_BEFORE_METHODS),
        })
    }

    pub fn facts(&self, class: ClassId) -> Option<&'a Class> {
        self.program.classes()[class].facts.as_deref()
    }

    /// The method that has this probe.
    pub fn method(&self, probe: ProbeId) -> Option<&'a Method> {
        let Probe::Method(class, index) = self.probe(probe)? else { return None };
        self.facts(class)?.methods.get(index)
    }

    /// A class's methods, with their probes.
    pub fn methods(&self, class: ClassId) -> impl Iterator<Item = (ProbeId, &'a Method)> + use<'a> {
        let methods = self.facts(class).map_or(&[][..], |facts| &facts.methods);
        (self.first[class] + Self::PROBES_BEFORE_METHODS..).zip(methods)
    }

    /// The probes of a class's constructors.
    pub fn constructors(&self, class: ClassId) -> impl Iterator<Item = ProbeId> + use<'a> {
        self.methods(class).filter(|(_, method)| &*method.name == "<init>").map(|(probe, _)| probe)
    }

    /// Every method of the program, with its class and its probe.
    pub fn all_methods(&self) -> impl Iterator<Item = (ClassId, ProbeId, &'a Method)> {
        (0..self.classes()).flat_map(|class| self.methods(class).map(move |(probe, method)| (class, probe, method)))
    }

    /// The class with this name as `Class.getName` spells it.
    pub fn find_binary(&self, name: &str) -> Option<ClassId> {
        self.program.find(&name.replace('.', "/"))
    }

    /// A class and all its supertypes in the project, the class first.
    pub fn ancestors(&self, class: ClassId) -> Vec<ClassId> {
        self.closure(class, |facts| facts.interfaces.iter().chain(&facts.superclass).collect())
    }

    /// The classes in which a runner looks for this class's tests: itself, its supertypes and member classes,
    /// transitively.
    pub fn family(&self, class: ClassId) -> Vec<ClassId> {
        self.closure(class, |facts| {
            facts.interfaces.iter().chain(&facts.superclass).chain(&facts.member_classes).collect()
        })
    }

    fn closure(&self, class: ClassId, next: impl Fn(&Class) -> Vec<&ekstazi_formats::classfile::Name>) -> Vec<ClassId> {
        let mut found = vec![class];
        let mut done = 0;
        while let Some(&class) = found.get(done) {
            for related in self.facts(class).map(&next).into_iter().flatten().filter_map(|name| self.program.find(name))
            {
                if !found.contains(&related) {
                    found.push(related);
                }
            }
            done += 1;
        }
        found
    }
}
