//! What decides whether code that reflects on a class may have a use for one of its methods.

use std::collections::BTreeSet;

use super::annotation::KOTLIN_METADATA;
use super::attribute::Kind;
use super::descriptor;
use super::malformed::Result;
use super::structure::{ClassFile, Member};

/// The parts of a class by which a framework picks out methods. No code is read for it.
pub struct Outline<'c> {
    /// The names of the fields.
    pub fields: Vec<&'c str>,
    /// For each method in the order of the file, whether it or a parameter has an annotation or an unknown attribute.
    pub annotated: Vec<bool>,
    /// The classes that the JVM loads to list the methods: those of parameters, results and `throws` clauses.
    pub method_types: BTreeSet<&'c str>,
    /// The string constants, and the strings in annotations.
    pub strings: Vec<&'c str>,
    /// Whether Kotlin's reflection has a list of its own of the members.
    pub is_kotlin: bool,
}

impl ClassFile<'_> {
    /// Whether it is an abstract class or an interface.
    pub fn is_abstract(&self) -> bool {
        self.access & super::access::ABSTRACT != 0
    }

    /// The class's outline.
    pub fn outline(&self) -> Result<Outline<'_>> {
        let mut outline = Outline {
            fields: self.fields.iter().map(|field| self.name_and_descriptor(field).0).collect(),
            annotated: self.methods.iter().map(is_annotated).collect(),
            method_types: BTreeSet::new(),
            strings: self.strings().chain(self.annotation_strings()?.into_iter().map(|it| it.text)).collect(),
            is_kotlin: false,
        };
        for method in &self.methods {
            outline.method_types.extend(descriptor::classes_in(self.name_and_descriptor(method).1));
            for thrown in method.attributes.iter().filter(|attribute| attribute.kind == Kind::Classes) {
                for class in thrown.indices()? {
                    outline.method_types.insert(self.pool.class(class)?);
                }
            }
        }
        for attribute in self.attributes.iter().filter(|attribute| attribute.kind == Kind::Annotations) {
            for annotation in attribute.annotations()? {
                outline.is_kotlin |= self.pool.text(annotation.descriptor)? == KOTLIN_METADATA;
            }
        }
        Ok(outline)
    }
}

fn is_annotated(method: &Member) -> bool {
    let is_annotation =
        |kind| matches!(kind, Kind::Annotations | Kind::ParameterAnnotations | Kind::TypeAnnotations | Kind::Unknown);
    method.attributes.iter().any(|attribute| is_annotation(attribute.kind))
}
