//! The shape of a class: its header, and the declarations that decide which method a call on it reaches.
//!
//! A method that only one type of a hierarchy declares cannot redirect an existing call, so it is not part of the
//! shape.

use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use ekstazi_base::{Checksum, Hasher};
use ekstazi_formats::classfile::ClassFile;
use rustc_hash::{FxHashMap, FxHashSet};

use super::summary::{MethodKey, method_key};
use super::{ClassId, Program, ProjectClass};

/// Remembers shapes, and the types that were read for them.
pub(super) struct Hierarchy {
    shapes: Vec<OnceLock<Checksum>>,
    project_types: Vec<OnceLock<Option<Arc<Type>>>>,
    outside_types: Mutex<FxHashMap<String, Option<Arc<Type>>>>,
}

#[derive(Default)]
struct Type {
    supertypes: Vec<String>,
    /// The [`method_key`] of each method.
    methods: FxHashSet<MethodKey>,
}

/// A class and all its supertypes.
#[derive(Default)]
struct Closure {
    types: Vec<Arc<Type>>,
    project_classes: Vec<ClassId>,
    /// Whether some supertype could not be read, and so may declare anything.
    has_gap: bool,
}

impl Hierarchy {
    pub fn new(classes: usize) -> Self {
        Self {
            shapes: vec![OnceLock::new(); classes],
            project_types: vec![OnceLock::new(); classes],
            outside_types: Mutex::default(),
        }
    }

    pub fn shape(&self, program: &Program, class: ClassId, header: Checksum) -> Checksum {
        *self.shapes[class].get_or_init(|| {
            let closure = self.closure(program, class);
            let mut hasher = Hasher::new("shape");
            hasher.checksum(header);
            for &id in &closure.project_classes {
                closure.add_contested_methods(&program.classes[id], &mut hasher);
            }
            hasher.finish()
        })
    }

    fn closure(&self, program: &Program, class: ClassId) -> Closure {
        let mut closure = Closure::default();
        let mut pending = vec![program.classes[class].name.clone()];
        let mut seen = FxHashSet::default();
        while let Some(name) = pending.pop() {
            if seen.contains(&name) {
                continue;
            }
            let found = match program.find(&name) {
                Some(id) => {
                    closure.project_classes.push(id);
                    closure.has_gap |= program.libraries.shadows(id);
                    self.project_types[id].get_or_init(|| Type::of_project(&program.classes[id]).map(Arc::new)).clone()
                }
                None => self.outside_type(program, &name),
            };
            closure.has_gap |= found.is_none();
            pending.extend(found.iter().flat_map(|found| found.supertypes.iter().cloned()));
            closure.types.extend(found);
            seen.insert(name);
        }
        closure
    }

    fn outside_type(&self, program: &Program, name: &str) -> Option<Arc<Type>> {
        let mut types = self.outside_types.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = types.get(name) {
            return known.clone();
        }
        // Class loaders ask the JDK first.
        let definitions = program.jdk.class(name).map(|it| vec![it]).or_else(|| program.libraries.definitions(name));
        let found = definitions.and_then(|definitions| Type::of_files(&definitions)).map(Arc::new);
        types.insert(name.to_owned(), found.clone());
        found
    }
}

impl Closure {
    fn add_contested_methods(&self, class: &ProjectClass, hasher: &mut Hasher) {
        let Some(summary) = &class.summary else {
            hasher.part(&class.stable_name).checksum(class.content);
            return;
        };
        for (key, declaration) in &summary.inheritable {
            if self.has_gap || self.types.iter().filter(|it| it.methods.contains(key)).nth(1).is_some() {
                hasher.part(&class.stable_name).checksum(*declaration);
            }
        }
    }
}

impl Type {
    fn of_project(class: &ProjectClass) -> Option<Self> {
        let summary = class.summary.as_ref()?;
        Some(Self {
            supertypes: summary.supertypes.clone(),
            methods: summary.inheritable.iter().map(|it| it.0).collect(),
        })
    }

    /// Merges the definitions that a multi-release jar has for one class.
    fn of_files(definitions: &[Vec<u8>]) -> Option<Self> {
        let mut united = Self::default();
        for bytes in definitions {
            let class = ClassFile::parse(bytes).ok()?;
            let declarations = class.declarations().ok()?;
            united.supertypes.extend(declarations.supertypes.into_iter().map(str::to_owned));
            united
                .methods
                .extend(declarations.methods.into_iter().map(|(name, descriptor, _)| method_key(name, descriptor)));
        }
        Some(united)
    }
}
