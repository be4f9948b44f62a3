//! Reads the assemblies of one test project, and works out all that is known before a test runs: the test classes, the
//! checksums of the code, the libraries and the state builders.

mod checksums;
pub mod external_types;
pub mod frameworks;
pub mod graph;
mod hierarchy;
mod instances;
pub mod libraries;
pub mod listing;
pub mod output;
pub mod questions;
pub mod settings_files;
mod splitting;
pub mod state;
pub mod translations;
pub mod versions;

use std::fs;
use std::ops::Range;
use std::path::{Path, PathBuf};

use ekstazi_core::model::{Key, Kind};
use ekstazi_formats::assembly::{Assembly, CoverletPoints, Method, Name, Reading, Type};
use rayon::prelude::*;
use rustc_hash::FxHashMap;

use self::libraries::Libraries;
use self::output::Output;
use crate::error::Error;

pub use checksums::{CodeChecksums, idle_key, is_idle_key, partly_idle_key};

pub type TypeId = usize;
pub type MethodId = usize;

/// The size of the profiler's table of skip flags, which has one entry for each method.
const MOST_METHODS: usize = 1 << 22;

/// The project's own assemblies that one test project runs, with an id for each type and each method.
pub struct Program {
    /// The test assembly comes first.
    pub modules: Vec<Module>,
    pub types: Vec<Type>,
    pub libraries: Libraries,
    /// The id of each type's first method, followed by the number of methods.
    first_methods: Vec<MethodId>,
    owners: Vec<TypeId>,
    /// Keys name a type without its assembly, so several types may have one name.
    by_name: FxHashMap<Name, Vec<TypeId>>,
}

pub struct Module {
    pub path: PathBuf,
    /// The file as the compiler wrote it. That is `path`, unless coverlet has instrumented that one and kept a copy.
    pub built: PathBuf,
    pub bytes: Vec<u8>,
    /// Its types have moved to [`Program::types`].
    pub assembly: Assembly,
    pub types: Range<TypeId>,
}

impl Module {
    fn read(path: &Path, root: &Path) -> Result<Self, Error> {
        let bytes = fs::read(path).map_err(Error::file("read", path))?;
        let assembly = Assembly::read(&bytes, Reading { root: root.to_str(), skip_bodies: false });
        let assembly = assembly.map_err(|source| Error::Assembly { path: path.into(), source })?;
        Ok(Self { path: path.into(), built: path.into(), bytes, types: 0..assembly.types.len(), assembly })
    }

    /// The original in place of an assembly that coverlet has instrumented, whose code differs in each build.
    fn or_original(self, root: &Path) -> Self {
        let copy = self.tracker(&self.assembly.types).map(|name| std::env::temp_dir().join(format!("{name}.dll")));
        match copy.and_then(|copy| Self::read(&copy, root).ok()).filter(|it| it.assembly.mvid == self.assembly.mvid) {
            Some(original) => Self { path: self.path, ..original },
            None => self,
        }
    }

    /// The end of the name of coverlet's tracker, if that is among the module's part of these types.
    pub fn tracker<'a>(&self, types: &'a [Type]) -> Option<&'a str> {
        types[self.types.clone()].iter().find_map(|type_| type_.raw_name.strip_prefix(CoverletPoints::TRACKER))
    }

    /// The MVID's bytes in hexadecimal.
    pub fn id(&self) -> String {
        format!("{:032x}", u128::from_be_bytes(self.assembly.mvid))
    }
}

impl Program {
    /// `root` is the project's folder, which the compiler may have written into the code.
    pub fn read(paths: &[PathBuf], root: &Path) -> Result<Self, Error> {
        let read = |path: &PathBuf| Module::read(path, root).map(|module| module.or_original(root));
        let mut modules: Vec<Module> = paths.par_iter().map(read).collect::<Result<_, _>>()?;
        let (mut types, mut first_methods, mut by_name) = (Vec::new(), vec![0], FxHashMap::<Name, Vec<_>>::default());
        for module in &mut modules {
            module.types = types.len()..types.len() + module.assembly.types.len();
            types.append(&mut module.assembly.types);
        }
        for (id, type_) in types.iter().enumerate() {
            first_methods.push(first_methods[id] + type_.methods.len());
            by_name.entry(type_.name.clone()).or_default().push(id);
            if type_.raw_name != type_.name {
                by_name.entry(format!("\0{}", type_.raw_name).into()).or_default().push(id);
            }
        }
        let owners =
            types.iter().enumerate().flat_map(|(id, type_)| std::iter::repeat_n(id, type_.methods.len())).collect();
        let program = Self { modules, types, libraries: Libraries::default(), first_methods, owners, by_name };
        if program.method_count() > MOST_METHODS {
            return Err(Error::Unsupported(format!("the project has more than {MOST_METHODS} methods")));
        }
        Ok(program)
    }

    /// Reads the libraries in the output folder. `frameworks` are the folders of the shared frameworks.
    pub fn with_libraries(self, output: &Output, frameworks: &[PathBuf]) -> Result<Self, Error> {
        Ok(Self { libraries: Libraries::of(&self.modules, output, frameworks)?, ..self })
    }

    pub fn named(&self, name: &str) -> &[TypeId] {
        self.by_name.get(name).map_or(&[], Vec::as_slice)
    }

    /// The types with this name at run time. Unlike a stable name, it may contain a number that the compiler chose.
    pub fn raw_named(&self, name: &str) -> impl Iterator<Item = TypeId> + use<'_> {
        self.named(name).iter().chain(self.named(&format!("\0{name}"))).copied()
    }

    /// The run-time name of the type with this stable name.
    pub fn raw_name(&self, name: &Name) -> String {
        self.named(name).first().map_or(name, |id| &self.types[*id].raw_name).to_string()
    }

    pub fn method_count(&self) -> usize {
        self.first_methods[self.types.len()]
    }

    pub fn methods_of(&self, type_: TypeId) -> Range<MethodId> {
        self.first_methods[type_]..self.first_methods[type_ + 1]
    }

    pub fn owner(&self, method: MethodId) -> TypeId {
        self.owners[method]
    }

    pub fn method(&self, method: MethodId) -> &Method {
        let owner = self.owner(method);
        &self.types[owner].methods[method - self.first_methods[owner]]
    }

    /// The key of a method's code.
    pub fn key_of(&self, method: MethodId) -> Key {
        Key::new(Kind::Code, format!("{}#{}", self.types[self.owner(method)].name, self.method(method).name))
    }

    /// The base types and interfaces that are the project's own.
    pub fn supertypes(&self, type_: TypeId) -> impl Iterator<Item = TypeId> {
        let type_ = &self.types[type_];
        type_.base.iter().chain(&type_.interfaces).flat_map(|name| self.named(name)).copied()
    }

    /// A type and all its direct and indirect supertypes in the project.
    pub fn with_ancestors(&self, type_: TypeId) -> Vec<TypeId> {
        let (mut all, mut waiting) = (Vec::new(), vec![type_]);
        while let Some(next) = waiting.pop() {
            if !all.contains(&next) {
                all.push(next);
                waiting.extend(self.supertypes(next));
            }
        }
        all
    }

    /// The types of the parameters of a class's constructors.
    pub fn constructor_parameters(&self, class: TypeId) -> impl Iterator<Item = &str> {
        let constructors = self.types[class].methods.iter().filter(|method| &*method.raw_name == ".ctor");
        constructors.flat_map(|it| it.mentions.iter().map(|name| &**name).filter(|name| it.signature.contains(name)))
    }

    pub fn is_value_type(&self, type_: TypeId) -> bool {
        matches!(self.types[type_].base.as_deref(), Some("System.ValueType" | "System.Enum"))
    }
}
