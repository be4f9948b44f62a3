//! Who depends on the answers of reflection: the unit that asked, and the units that can get a kept answer.

use std::fs;
use std::path::Path;

use ekstazi_core::model::{Key, Kind, Track};
use ekstazi_core::run::KeyId;
use ekstazi_core::trace::{Input, Use};
use ekstazi_formats::classfile::Method;
use rustc_hash::{FxHashMap, FxHashSet};

use super::GraphBuilder;
use super::graph::NodeId;
use crate::program::reflection::{Helpers, Question, conventions};
use crate::program::{ClassId, LibraryId};

/// The agent's question for a list of methods that an unknown library took although no test had called it.
const LISTED_METHODS: &str = "listed methods";

/// The descriptors of Spring, JPA and EJB name a method in an attribute or an element that is spelt so.
const DESCRIPTOR_MARKS: [&[u8]; 2] = [b"-method", b"method-name"];
/// A larger input is data, and no framework's configuration.
const LARGEST_CONFIGURATION: usize = 1 << 20;
/// These are code, or are meant for a browser or a build tool. They tell no framework to call a private method.
const NO_CONFIGURATION: [&str; 8] = [".class", ".jar", ".pom", ".js", ".map", ".css", ".svg", ".html"];

/// The answers that some code may have kept for later units.
#[derive(Default)]
pub(super) struct KeptAnswers(FxHashMap<(KeyId, Keeper), FxHashSet<KeyId>>);

/// The keys by which a unit shows that it used the code that may have kept an answer. Any one is enough.
type Keeper = [KeyId; 2];

impl KeptAnswers {
    /// Adds the answers about each class that a unit depends on, if the unit also depends on their keeper.
    pub fn add_to(&self, mut keys: Vec<KeyId>) -> Vec<KeyId> {
        let known: FxHashSet<KeyId> = keys.iter().copied().collect();
        for ((class, keeper), answers) in &self.0 {
            if known.contains(class) && keeper.iter().any(|key| known.contains(key)) {
                keys.extend(answers);
            }
        }
        keys
    }
}

/// The class and the question, if this use is a question of reflection. Its note is then the keeper.
pub(super) fn question_of(used: &Use) -> Option<(&str, &str)> {
    match &used.input {
        Input::Key(key) if key.kind == Kind::Members => key.name.split_once('#'),
        _ => None,
    }
}

impl GraphBuilder<'_, '_> {
    pub(super) fn add_reflection(&mut self) {
        // At the coarser levels a unit depends on all of each class that it reflects on.
        if self.tested.track != Track::Method {
            return;
        }
        let (trace, numbering) = (self.trace, self.tested.numbering);
        let mut library_conventions = FxHashMap::default();
        let mut surprising = FxHashMap::default();
        let ran_filter = numbering.all_methods().any(|(_, probe, method)| self.ran[probe] && is_method_filter(method));
        for (id, used) in trace.uses.iter().enumerate() {
            let node = self.layout.uses + id;
            let Some((class, asked)) = question_of(used) else {
                self.add_names_in_input(node, used);
                continue;
            };
            let Some(class) = numbering.find_binary(class) else { continue };
            let library = self.loaded.get(used.note.replace('.', "/").as_str()).copied();
            let mut keys = Vec::new();
            let mut question = Question::parse(asked).unwrap_or(Question::Methods);
            if let Some(library) = library.filter(|_| asked == LISTED_METHODS)
                && let Some(named) = *library_conventions.entry(library).or_insert_with(|| self.named_by(library))
            {
                question = Question::UsableMethods;
                keys.push(named);
            }
            if question == Question::UsableMethods
                && *surprising.entry(class).or_insert_with(|| ran_filter || self.ran_helper_uncalled(class))
            {
                question = Question::Methods;
            }
            for class in if question.is_inherited() { numbering.ancestors(class) } else { vec![class] } {
                keys.push(self.results.id(question.key(&numbering.program.classes()[class].stable_name)));
            }
            self.usage.graph.nodes[node].keys.extend(&keys);
            let shape = self.shape_key(class);
            // A keeper that is neither a library nor the project, such as the JDK, may serve any user of the class.
            let keeper = match (numbering.find_binary(&used.note), library) {
                (Some(keeper), _) => [self.shape_key(keeper); 2],
                (None, Some(library)) => [numbering.program.libraries().name(library), ""]
                    .map(|name| self.results.id(Key::new(Kind::Library, name))),
                (None, None) => [shape; 2],
            };
            self.usage.kept_answers.0.entry((shape, keeper)).or_default().extend(keys);
        }
    }

    /// The key that every unit has which uses a class.
    fn shape_key(&mut self, class: ClassId) -> KeyId {
        self.results.id(Key::new(Kind::Shape, &self.tested.numbering.program.classes()[class].stable_name))
    }

    /// The key of the private methods that a library may look for, or `None` if that may be any.
    fn named_by(&mut self, library: LibraryId) -> Option<KeyId> {
        let libraries = self.tested.numbering.program.libraries();
        let classes = self.loaded.iter().filter(|(_, holder)| **holder == library).map(|(class, _)| *class);
        let conventions = conventions(libraries, classes)?;
        Some(self.results.id(Helpers::NamedBy { library: libraries.name(library), conventions: &conventions }.key()))
    }

    /// Whether a private method ran that nothing calls or names. Then some code picks methods by an unknown rule.
    fn ran_helper_uncalled(&self, class: ClassId) -> bool {
        let numbering = self.tested.numbering;
        let owner = &numbering.program.classes()[class].name;
        let is_called = |helper: &Method| {
            let calls = |caller: &Method| caller.calls.iter().any(|it| it.name == helper.name && *it.owner == **owner);
            numbering.methods(class).any(|(_, caller)| calls(caller))
                || numbering.all_methods().any(|(_, _, caller)| calls(caller))
        };
        numbering.methods(class).enumerate().any(|(index, (probe, method))| {
            self.ran[probe] && numbering.program.is_unnamed_helper(class, index) && !is_called(method)
        })
    }

    /// Makes the readers of a framework's configuration depend on the private methods that it may name.
    fn add_names_in_input(&mut self, node: NodeId, used: &Use) {
        if matches!(&used.input, Input::Key(key) if key.kind != Kind::Resource) {
            return;
        }
        let keys = self.tested.input_keys.of(used, self.trace).unwrap_or_default();
        let is_candidate = |key: &&Key| !NO_CONFIGURATION.iter().any(|ending| key.name.ends_with(ending));
        for key in keys.iter().filter(is_candidate) {
            match (key.kind, &used.input) {
                (Kind::Resource, _) => {
                    let is_by_library = used.note != "project";
                    let copies = self.tested.numbering.program.read_resources(&key.name);
                    if copies.iter().any(|content| is_text(content) && (is_by_library || is_descriptor(content))) {
                        self.add_key(node, Helpers::NamedIn { resource: &key.name }.key());
                    }
                }
                (Kind::File, Input::File(file)) if is_descriptor_file(&file.path) => {
                    self.add_key(node, Helpers::All.key());
                }
                _ => {}
            }
        }
    }
}

/// Whether a framework may call this to have the project pick from its list of methods, as it does a pointcut.
fn is_method_filter(method: &Method) -> bool {
    &*method.name == "matches" && method.descriptor.starts_with("(Ljava/lang/reflect/Method;")
}

fn is_text(content: &[u8]) -> bool {
    content.len() <= LARGEST_CONFIGURATION && !content.contains(&0)
}

fn is_descriptor(content: &[u8]) -> bool {
    DESCRIPTOR_MARKS.iter().any(|mark| content.windows(mark.len()).any(|part| part == *mark))
}

fn is_descriptor_file(path: &Path) -> bool {
    let is_small_file = |metadata: fs::Metadata| metadata.is_file() && metadata.len() <= LARGEST_CONFIGURATION as u64;
    path.extension().is_some_and(|extension| extension == "xml")
        && fs::metadata(path).is_ok_and(is_small_file)
        && fs::read(path).is_ok_and(|content| is_descriptor(&content))
}
