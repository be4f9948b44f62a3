//! What running a method or touching a type depends on, as its bytecode shows.

use ekstazi_core::model::{Key, Kind};
use ekstazi_formats::classfile::{Class, Method, Name, access};

use super::Builder;
use super::graph::NodeId;
use crate::numbering::{Probe, ProbeId};
use crate::program::ClassId;
use crate::state::is_library;

impl Builder<'_, '_> {
    /// Adds the edges and the keys of every class, of every method that ran, and of every state.
    pub(super) fn add_code(&mut self) {
        let numbering = self.subject.numbering;
        let mut reflected = vec![false; numbering.classes()];
        for class in (0..numbering.classes())
            .filter(|&class| self.subject.is_test_type[class] || self.ran[numbering.look_up(class) + 1])
        {
            numbering.lineage(class).into_iter().for_each(|class| reflected[class] = true);
        }
        for (class, &is_reflected) in reflected.iter().enumerate() {
            let (touch, initialise, look_up) =
                (self.layout.touch(class), self.layout.initialise(class), numbering.look_up(class));
            self.usage.graph.link(look_up, [touch, initialise]);
            self.usage.graph.link(look_up + 1, [touch, initialise]);
            let name = &numbering.program.classes()[class].stable_name;
            self.add_key(touch, Key::new(if is_reflected { Kind::Members } else { Kind::Shape }, name));
            self.add_packages(class);
            match numbering.facts(class) {
                Some(facts) => self.add_class(class, facts, is_reflected),
                // Nothing says what its methods name, so whoever may have run one depends on all code.
                None => {
                    if self.usage.windows.of(look_up).next().is_some() {
                        self.usage
                            .graph
                            .link(touch, self.usage.windows.of(look_up).map(|window| self.layout.context(window)));
                        self.add_key(touch, Key::new(Kind::Module, ""));
                    }
                }
            }
        }
    }

    /// The JDK reads a package's annotations once, and asks no loader that we watch. TestNG also reads those of the
    /// packages around a test's.
    fn add_packages(&mut self, class: ClassId) {
        let program = self.subject.numbering.program;
        let (name, touch) = (&program.classes()[class].name, self.layout.touch(class));
        let most = if self.subject.is_test_type[class] { usize::MAX } else { 1 };
        for (end, _) in name.rmatch_indices('/').take(most) {
            let info = format!("{}/package-info", &name[..end]);
            match program.find(&info) {
                Some(info) => self.usage.graph.link(touch, [self.layout.touch(info)]),
                None => self.add_key(touch, Key::new(Kind::Shape, info.replace('/', "."))),
            }
        }
    }

    fn add_class(&mut self, class: ClassId, facts: &Class, is_reflected: bool) {
        let numbering = self.subject.numbering;
        let (touch, initialise) = (self.layout.touch(class), self.layout.initialise(class));
        let supertypes = || facts.superclass.iter().chain(&facts.interfaces);
        self.add_types(touch, supertypes().chain(facts.annotations.iter().map(|annotation| &annotation.type_name)));
        let inherited: Vec<NodeId> = supertypes()
            .filter_map(|name| numbering.program.find(name))
            .map(|base| self.layout.initialise(base))
            .collect();
        self.usage.graph.link(initialise, inherited);
        if is_reflected {
            // Serialisers and containers remember what they learnt, so a later test may not ask again.
            let in_members = facts
                .fields
                .iter()
                .flat_map(|field| &field.types)
                .chain(facts.methods.iter().flat_map(|method| &method.signature_types));
            self.add_types(touch, in_members.chain(&facts.header_types));
        }
        // The JDK keeps an enum's constants, and reflection can read a static field, with no instruction to show it.
        if is_reflected || facts.access & access::ENUM != 0 {
            self.usage.graph.link(touch, [initialise]);
        }
        for (index, (probe, method)) in
            numbering.methods(class).enumerate().filter(|(_, (probe, _))| self.ran[*probe]).collect::<Vec<_>>()
        {
            self.add_method(class, index, probe, method);
            if &*method.name == "<clinit>" {
                let windows = self.usage.windows.of(probe).map(|window| self.layout.context(window));
                self.usage.graph.link(initialise, windows.chain([probe]));
            }
        }
    }

    fn add_method(&mut self, class: ClassId, index: usize, probe: ProbeId, method: &Method) {
        let (numbering, layout) = (self.subject.numbering, self.layout);
        self.add_key(probe, numbering.program.method_key(class, index));
        self.add_types(probe, method.body_types.iter().chain(&method.signature_types));
        let static_owners = method
            .field_uses
            .iter()
            .filter(|used| used.is_static)
            .filter_map(|used| numbering.program.find(&used.owner));
        let states = self.subject.holders.seen_by.get(&probe).into_iter().flatten().map(|&state| layout.state(state));
        let next = static_owners
            .chain([class])
            .map(|owner| layout.initialise(owner))
            .chain([layout.touch(class)])
            .chain(states);
        self.usage.graph.link(probe, next);
    }

    /// A method that could not be probed counts as run wherever its class is touched.
    pub(super) fn add_unprobed(&mut self, probe: ProbeId) {
        let Some(Probe::Method(class, _)) = self.subject.numbering.probe(probe) else {
            self.add_key(self.layout.all, Key::new(Kind::Module, ""));
            return self.usage.graph.link(self.layout.all, [self.layout.everything]);
        };
        self.usage.graph.link(self.layout.touch(class), [probe]);
        if self.subject.holders.windows.contains(&probe) {
            self.usage.graph.link(probe, [self.layout.everything]);
        }
    }

    fn add_types<'n>(&mut self, node: NodeId, names: impl Iterator<Item = &'n Name>) {
        let (program, layout) = (self.subject.numbering.program, self.layout);
        let next = &mut self.usage.graph.nodes[node].next;
        for name in names {
            let class = program.find(name);
            next.extend(
                class.map(|class| layout.touch(class)).or_else(|| is_library(name).then_some(layout.libraries)),
            );
            next.extend(self.loaded.get(&**name).map(|library| layout.library(*library)));
        }
        next.sort_unstable();
        next.dedup();
    }
}
