//! The dependencies of running a method or of using a type, as the bytecode shows them.

use ekstazi_core::model::{Key, Kind};
use ekstazi_formats::classfile::{Class, Method, Name, access};

use super::GraphBuilder;
use super::graph::NodeId;
use crate::program::ClassId;
use crate::program::numbering::{Probe, ProbeId};
use crate::program::reflection::Question;
use crate::program::shared_state::is_library;

impl GraphBuilder<'_, '_> {
    /// Adds the edges and the keys of every class, and of every method that ran.
    pub(super) fn add_code(&mut self) {
        let numbering = self.tested.numbering;
        let mut reflected = vec![false; numbering.classes()];
        for class in (0..numbering.classes())
            .filter(|&class| self.tested.is_test_type[class] || self.ran[numbering.look_up(class) + 1])
        {
            for class in numbering.ancestors(class) {
                reflected[class] = true;
            }
        }
        for (class, &is_reflected) in reflected.iter().enumerate() {
            let (touch, initialise, look_up) =
                (self.layout.touch(class), self.layout.initialise(class), numbering.look_up(class));
            self.usage.graph.link(look_up, [touch, initialise]);
            self.usage.graph.link(look_up + 1, [touch, initialise]);
            let name = &numbering.program.classes()[class].stable_name;
            self.add_key(touch, Key::new(Kind::Shape, name));
            // A runner has looked at its test classes before any test. Kotlin's reflection asks no question of the JDK.
            if self.tested.is_test_type[class] || (is_reflected && numbering.program.is_kotlin(class)) {
                self.add_key(touch, Question::UsableMembers.key(name));
            }
            self.add_packages(class);
            match numbering.facts(class) {
                Some(facts) => self.add_class(class, facts, is_reflected),
                // The class could not be analysed, so a unit that may have run one of its methods depends on all code.
                None => {
                    if self.usage.builder_calls.of(look_up).next().is_some() {
                        self.usage
                            .graph
                            .link(touch, self.usage.builder_calls.of(look_up).map(|call| self.layout.context(call)));
                        self.add_key(touch, Key::new(Kind::Module, ""));
                    }
                }
            }
        }
    }

    /// Makes a class depend on its `package-info`, which the JDK reads once and through no class loader that the agent
    /// watches. For a test class TestNG also reads those of the parent packages.
    fn add_packages(&mut self, class: ClassId) {
        let program = self.tested.numbering.program;
        let (name, touch) = (&program.classes()[class].name, self.layout.touch(class));
        let most = if self.tested.is_test_type[class] { usize::MAX } else { 1 };
        for (end, _) in name.rmatch_indices('/').take(most) {
            let info = format!("{}/package-info", &name[..end]);
            match program.find(&info) {
                Some(info) => self.usage.graph.link(touch, [self.layout.touch(info)]),
                None => self.add_key(touch, Key::new(Kind::Shape, info.replace('/', "."))),
            }
        }
    }

    fn add_class(&mut self, class: ClassId, facts: &Class, is_reflected: bool) {
        let numbering = self.tested.numbering;
        let (touch, initialise) = (self.layout.touch(class), self.layout.initialise(class));
        let supertypes = || facts.superclass.iter().chain(&facts.interfaces);
        self.add_types(touch, supertypes().chain(facts.annotations.iter().map(|annotation| &annotation.type_name)));
        let inherited: Vec<NodeId> = supertypes()
            .filter_map(|name| numbering.program.find(name))
            .map(|base| self.layout.initialise(base))
            .collect();
        self.usage.graph.link(initialise, inherited);
        if is_reflected {
            // Serialisers and containers cache what they found by reflection, so a later test may use it without
            // reflecting.
            let in_members = facts
                .fields
                .iter()
                .flat_map(|field| &field.types)
                .chain(facts.methods.iter().flat_map(|method| &method.signature_types));
            self.add_types(touch, in_members.chain(&facts.header_types));
        }
        // A library reads an annotation's own annotations once, and finds the classes that they name.
        if facts.access & access::ANNOTATION != 0 {
            self.add_types(touch, facts.header_types.iter());
        }
        // The JDK caches an enum's constants, and reflection can read a static field. Neither shows in the bytecode.
        // Nor does a call of a native method, which has no probe.
        let has_native_method = facts.methods.iter().any(|method| method.access & access::NATIVE != 0);
        if is_reflected || has_native_method || facts.access & access::ENUM != 0 {
            self.usage.graph.link(touch, [initialise]);
        }
        for (index, (probe, method)) in
            numbering.methods(class).enumerate().filter(|(_, (probe, _))| self.ran[*probe]).collect::<Vec<_>>()
        {
            self.add_method(class, index, probe, method);
            // Reflection gives methods in no fixed order, so a library may take a bridge in one run and not in the next.
            let is_bridge = |other: &Method| other.access & access::BRIDGE != 0 && other.name == method.name;
            for (bridge, _) in facts.methods.iter().enumerate().filter(|(_, other)| is_reflected && is_bridge(other)) {
                self.add_key(probe, numbering.program.method_key(class, bridge));
            }
            // The JDK calls it once, for `valueOf` and for sets and maps of the enum.
            if facts.access & access::ENUM != 0 && &*method.name == "values" {
                self.usage.graph.link(touch, [probe]);
            }
            if &*method.name == "finalize" && &*method.descriptor == "()V" && method.access & access::STATIC == 0 {
                self.add_finaliser(class, probe);
            }
            if &*method.name == "<clinit>" {
                let builder_calls = self.usage.builder_calls.of(probe).map(|call| self.layout.context(call));
                self.usage.graph.link(initialise, builder_calls.chain([probe]));
            }
        }
    }

    /// The garbage collector runs a finaliser beside whatever test it likes. That counts only for a unit that uses the class
    /// in some other way. Running a constructor is too narrow a test, since a library can make an object without one.
    fn add_finaliser(&mut self, class: ClassId, probe: ProbeId) {
        let (layout, by_name) = (self.layout, self.tested.numbering.look_up(class));
        let needs = [layout.touch(class), by_name, by_name + 1];
        for node in self.usage.builder_calls.of(probe).map(|call| layout.context(call)).chain([probe]) {
            self.usage.graph.nodes[node].needs.extend(&needs);
        }
    }

    fn add_method(&mut self, class: ClassId, index: usize, probe: ProbeId, method: &Method) {
        let (numbering, layout) = (self.tested.numbering, self.layout);
        self.add_key(probe, numbering.program.method_key(class, index));
        self.add_types(probe, method.body_types.iter().chain(&method.signature_types));
        let static_owners = method
            .field_uses
            .iter()
            .filter(|used| used.is_static)
            .filter_map(|used| numbering.program.find(&used.owner));
        let states =
            self.tested.shared_states.seen_by.get(&probe).into_iter().flatten().map(|&state| layout.state(state));
        let next = static_owners
            .chain([class])
            .map(|owner| layout.initialise(owner))
            .chain([layout.touch(class)])
            .chain(states);
        self.usage.graph.link(probe, next);
    }

    /// A method that could not be probed counts as executed by every unit that uses its class.
    pub(super) fn add_unprobed(&mut self, probe: ProbeId) {
        let Some(Probe::Method(class, _)) = self.tested.numbering.probe(probe) else {
            self.add_key(self.layout.all, Key::new(Kind::Module, ""));
            return self.usage.graph.link(self.layout.all, [self.layout.everything]);
        };
        self.usage.graph.link(self.layout.touch(class), [probe]);
        if self.tested.shared_states.exit_probed.contains(&probe) {
            self.usage.graph.link(probe, [self.layout.everything]);
        }
    }

    fn add_types<'n>(&mut self, node: NodeId, names: impl Iterator<Item = &'n Name>) {
        let (program, layout) = (self.tested.numbering.program, self.layout);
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
