//! The answers to the questions of scans: which of the project's files have a name of some form, and which of its
//! classes have some annotation or supertype.

use std::collections::BTreeSet;

use ekstazi_base::{Checksum, Hasher};

use super::ancestry::{Ancestry, Relative, annotation_types, supertypes};
use super::{ClassId, Program};

const ANY_DEPTH: &str = "**/*";
const CLASS: &str = ".class";
/// The mark that every `package-info` has.
const PACKAGES: &str = "package-info";

/// What a scan asks. It is the name of a listing's key: `app/**/*.xml`, or `app/**/*.class with a.B, c.*`.
#[derive(Clone)]
pub(crate) struct Scan<'n> {
    /// Empty, or ending with a slash.
    folder: &'n str,
    /// How a name must end, in lower case.
    ending: String,
    /// The internal names of annotations and supertypes, of which a class needs one. A name that ends with `*` stands
    /// for all that start so. Without marks, the scan takes up whatever has such a name.
    marks: Vec<String>,
}

impl<'n> Scan<'n> {
    /// The question that a listing's name asks, unless it is the name of one folder.
    pub fn parse(name: &'n str) -> Option<Self> {
        let (folder, rest) = name.split_once(ANY_DEPTH)?;
        let (ending, marks) = rest.split_once(" with ").unwrap_or((rest, ""));
        let marks = marks.split(", ").filter(|mark| !mark.is_empty()).map(|mark| mark.replace('.', "/"));
        Some(Self { folder, ending: ending.to_lowercase(), marks: marks.collect() })
    }

    pub fn has_marks(&self) -> bool {
        !self.marks.is_empty()
    }

    /// The same scan, if it takes up every class that it meets.
    pub fn without_marks(&self) -> Self {
        Self { marks: Vec::new(), ..self.clone() }
    }

    /// The name of the key of [`Self::without_marks`].
    pub fn pattern(&self) -> String {
        [self.folder, ANY_DEPTH, &self.ending].concat()
    }

    /// The checksum of the names that the scan finds, and of which entries of the classpath have them.
    pub fn checksum(&self, program: &Program) -> Checksum {
        let classes = self.classes(program, &Ancestry::new(program)).into_iter().map(|class| &program.classes()[class]);
        let classes = classes.map(|class| (&class.stable_name, program.providers(&[&class.name, CLASS].concat())));
        let resources = program.resource_names().iter().filter(|name| self.matches(name));
        let found: BTreeSet<_> = classes.chain(resources.map(|name| (name, program.providers(name)))).collect();
        let mut hasher = Hasher::new("scan");
        for (name, providers) in found {
            hasher.part(name).checksum(providers);
        }
        hasher.finish()
    }

    /// The classes that the scan may take up, and those of the project that it may consult to decide on them: their
    /// supertypes, annotations and enclosing classes, transitively.
    pub fn classes_seen(&self, program: &Program, ancestry: &Ancestry) -> BTreeSet<ClassId> {
        let (mut waiting, mut seen) = (self.classes(program, ancestry), BTreeSet::new());
        while let Some(class) = waiting.pop() {
            if seen.insert(class) {
                let class = &program.classes()[class];
                let related = class.facts.iter().flat_map(|facts| supertypes(facts).chain(annotation_types(facts)));
                let enclosing = class.name.match_indices('$').map(|(end, _)| &class.name[..end]);
                waiting.extend(related.map(|name| &**name).chain(enclosing).filter_map(|name| program.find(name)));
            }
        }
        seen
    }

    fn classes(&self, program: &Program, ancestry: &Ancestry) -> Vec<ClassId> {
        let classes = program.classes().iter().enumerate();
        let met = classes.filter(|(_, class)| self.matches(&[&class.name, CLASS].concat()));
        met.filter(|(_, class)| !self.has_marks() || self.may_be_marked(&class.name, program, ancestry))
            .map(|(id, _)| id)
            .collect()
    }

    /// A pattern can match a folder too, and a file below that folder shows that it is there.
    fn matches(&self, name: &str) -> bool {
        let below = name.strip_prefix(self.folder);
        below.is_some_and(|below| below.to_lowercase().split('/').any(|part| part.ends_with(&self.ending)))
    }

    /// Whether a mark is the class itself, or can be reached from it through supertypes and annotations. A class that
    /// cannot be read may lead to any mark.
    fn may_be_marked(&self, class: &str, program: &Program, ancestry: &Ancestry) -> bool {
        let is_mark = |name: &str| {
            program.find(name).is_some_and(|class| program.classes()[class].facts.is_none())
                || self.marks.iter().any(|mark| match mark.strip_suffix('*') {
                    Some(start) => name.starts_with(start),
                    None => name == mark || mark == PACKAGES && name.ends_with(PACKAGES),
                })
        };
        is_mark(class)
            || ancestry.with_annotations(class).iter().any(|relative| {
                matches!(relative, Relative::Library(class) if !class.is_readable)
                    || supertypes(relative.facts()).chain(annotation_types(relative.facts())).any(|name| is_mark(name))
            })
    }
}
