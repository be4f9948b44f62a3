//! Who may get a plug-in: a class that extends a library's type, and of which that library made an instance.

use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{Input, Use};
use ekstazi_formats::classfile::Name;
use rustc_hash::{FxHashMap, FxHashSet};

use super::GraphBuilder;
use super::graph::NodeId;
use crate::program::ClassId;

impl GraphBuilder<'_, '_> {
    /// A library or the JDK finds a plug-in for all its users: through a file that names it, or by a convention for names
    /// if no code does. Otherwise only those who name it get it.
    pub(super) fn add_finders(&mut self, made: &FxHashSet<ClassId>) {
        let (layout, plug_ins) = (self.layout, &self.tested.shared_states.plug_ins);
        let made: FxHashMap<ClassId, &Name> = made.iter().filter_map(|it| Some((*it, plug_ins.get(it)?))).collect();
        if made.is_empty() {
            return;
        }
        let mut namers = self.namers(&made);
        let texts = if namers.is_empty() { Vec::new() } else { self.texts_read_by_libraries() };
        for (class, base) in made {
            let name = self.tested.numbering.program.classes()[class].name.replace('/', ".");
            let library = || vec![self.loaded.get(&**base).map_or(layout.all, |&it| layout.library(it))];
            let namers = namers.remove(&class).filter(|_| !texts.iter().any(|text| text.contains(&name)));
            for finder in namers.unwrap_or_else(library) {
                self.usage.graph.link(finder, [layout.touch(class)]);
            }
        }
    }

    fn texts_read_by_libraries(&self) -> Vec<String> {
        let texts = |used: &Use| match &used.input {
            Input::Key(key) if key.name.ends_with(".class") => Vec::new(),
            Input::Key(key) => self.texts_of(used, key),
            Input::File(file) if file.path.extension().is_some_and(|it| it == "class") => Vec::new(),
            Input::File(_) => self.texts_of(used, &Key::new(Kind::File, "")),
        };
        self.trace.uses.iter().filter(|used| used.note != "project").flat_map(texts).collect()
    }

    /// Has an entry for each of these plug-ins that another class names, in an annotation or as a literal. It lists the
    /// methods that have the name as a string, since the others depend on the class already.
    fn namers(&self, plug_ins: &FxHashMap<ClassId, &Name>) -> FxHashMap<ClassId, Vec<NodeId>> {
        let (numbering, mut namers) = (self.tested.numbering, FxHashMap::<_, Vec<_>>::default());
        for (class, facts) in (0..numbering.classes()).filter_map(|class| Some((class, numbering.facts(class)?))) {
            let mut add = |name: &str, node: Option<NodeId>| {
                let named = numbering.program.find(name).filter(|_| !facts.name.starts_with(name));
                if let Some(named) = named.filter(|it| plug_ins.contains_key(it)) {
                    namers.entry(named).or_default().extend(node);
                }
            };
            facts.header_types.iter().filter(|_| !facts.annotations.is_empty()).for_each(|name| add(name, None));
            for field in facts.fields.iter().filter(|field| !field.annotations.is_empty()) {
                field.types.iter().filter(|it| !field.descriptor.contains(&***it)).for_each(|name| add(name, None));
            }
            for (probe, method) in numbering.methods(class) {
                let annotated = method.signature_types.iter().filter(|_| !method.annotations.is_empty());
                annotated.filter(|it| !method.descriptor.contains(&***it)).for_each(|name| add(name, None));
                if self.ran[probe] {
                    let is_literal = |name: &&Name| !method.calls.iter().any(|call| call.owner == **name);
                    method.body_types.iter().filter(is_literal).for_each(|name| add(name, None));
                    method.strings.iter().for_each(|text| add(&text.replace('.', "/"), Some(probe)));
                }
            }
        }
        namers
    }
}
