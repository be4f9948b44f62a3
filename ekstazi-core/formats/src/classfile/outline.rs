//! What decides whether code that reflects on a class may have a use for one of its methods.

use std::collections::BTreeSet;

use super::annotation::{KOTLIN_METADATA, RawAnnotation, Value};
use super::attribute::{Attribute, Kind};
use super::descriptor;
use super::malformed::Result;
use super::pool::Constant;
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
            strings: Vec::new(),
            is_kotlin: false,
        };
        for index in 1..self.pool.len() {
            if let Constant::String(text) = *self.pool.get(index as u16) {
                outline.strings.push(self.pool.text(text)?);
            }
        }
        for method in &self.methods {
            outline.method_types.extend(descriptor::classes_in(self.name_and_descriptor(method).1));
            for thrown in method.attributes.iter().filter(|attribute| attribute.kind == Kind::Classes) {
                for class in thrown.indices()? {
                    outline.method_types.insert(self.pool.class(class)?);
                }
            }
        }
        let of_members = self.fields.iter().chain(&self.methods).flat_map(|member| &member.attributes);
        for attribute in self.attributes.iter().chain(of_members) {
            for value in values(attribute)? {
                self.add_strings(&value, &mut outline)?;
            }
        }
        Ok(outline)
    }

    fn add_strings<'c>(&'c self, value: &Value, outline: &mut Outline<'c>) -> Result<()> {
        match value {
            Value::String(text) => outline.strings.push(self.pool.text(*text)?),
            Value::Annotation(it) if self.pool.text(it.descriptor)? == KOTLIN_METADATA => outline.is_kotlin = true,
            Value::Annotation(it) => it.elements.iter().try_for_each(|(_, value)| self.add_strings(value, outline))?,
            Value::Array(values) => values.iter().try_for_each(|value| self.add_strings(value, outline))?,
            Value::Primitive(..) | Value::Enum { .. } | Value::Class(_) => {}
        }
        Ok(())
    }
}

fn is_annotated(method: &Member) -> bool {
    let is_annotation =
        |kind| matches!(kind, Kind::Annotations | Kind::ParameterAnnotations | Kind::TypeAnnotations | Kind::Unknown);
    method.attributes.iter().any(|attribute| is_annotation(attribute.kind))
}

/// The annotations in an attribute, or the default of an annotation's element.
fn values(attribute: &Attribute) -> Result<Vec<Value>> {
    let annotations: Vec<RawAnnotation> = match attribute.kind {
        Kind::AnnotationDefault => return Ok(vec![attribute.default_value()?]),
        Kind::Annotations => attribute.annotations()?,
        Kind::ParameterAnnotations => attribute.parameter_annotations()?.into_iter().flatten().collect(),
        _ => Vec::new(),
    };
    Ok(annotations.into_iter().map(Value::Annotation).collect())
}
