//! The texts that a class's author wrote, and the methods that it calls, for which no code is read.

use super::annotation::{KOTLIN_METADATA, RawAnnotation, Value};
use super::attribute::Kind;
use super::malformed::Result;
use super::pool::Constant;
use super::structure::ClassFile;

/// A string in an annotation.
pub struct AnnotationString<'c> {
    /// The descriptor of the annotation's type, or the name of the class itself for the default of an element.
    pub annotation: &'c str,
    /// The name of the element.
    pub element: &'c str,
    /// The string.
    pub text: &'c str,
}

impl ClassFile<'_> {
    /// Its string constants, and the recipes of its concatenations.
    pub fn strings(&self) -> impl Iterator<Item = &str> {
        (1..self.pool.len()).filter_map(|index| match self.pool.get(index as u16) {
            Constant::String(text) => self.pool.text(*text).ok(),
            _ => None,
        })
    }

    /// The owner, the name and the descriptor of each field and method that it refers to.
    pub fn referenced_members(&self) -> impl Iterator<Item = (&str, &str, &str)> {
        let indices = (1..self.pool.len()).map(|index| index as u16);
        let members = indices.filter(|&index| matches!(self.pool.get(index), Constant::Member { .. }));
        members.filter_map(|index| self.pool.reference(index).ok()).map(|it| (it.owner, it.name, it.descriptor))
    }

    /// The strings in the annotations of the class, its members and their parameters.
    pub fn annotation_strings(&self) -> Result<Vec<AnnotationString<'_>>> {
        let mut strings = Vec::new();
        let members = self.fields.iter().chain(&self.methods).map(|member| (member.name, &member.attributes));
        for (name, attributes) in members.chain([(0, &self.attributes)]) {
            for attribute in attributes {
                let annotations = match attribute.kind {
                    Kind::Annotations => attribute.annotations()?,
                    Kind::ParameterAnnotations => attribute.parameter_annotations()?.into_iter().flatten().collect(),
                    Kind::AnnotationDefault => {
                        self.add_value(self.name(), name, &attribute.default_value()?, &mut strings)?;
                        continue;
                    }
                    _ => continue,
                };
                annotations.iter().try_for_each(|annotation| self.add_annotation(annotation, &mut strings))?;
            }
        }
        Ok(strings)
    }

    fn add_annotation<'c>(&'c self, annotation: &RawAnnotation, strings: &mut Vec<AnnotationString<'c>>) -> Result<()> {
        let descriptor = self.pool.text(annotation.descriptor)?;
        let mut elements = annotation.elements.iter().filter(|_| descriptor != KOTLIN_METADATA);
        elements.try_for_each(|(element, value)| self.add_value(descriptor, *element, value, strings))
    }

    fn add_value<'c>(
        &'c self,
        annotation: &'c str,
        element: u16,
        value: &Value,
        strings: &mut Vec<AnnotationString<'c>>,
    ) -> Result<()> {
        match value {
            Value::String(text) => {
                let (element, text) = (self.pool.text(element)?, self.pool.text(*text)?);
                strings.push(AnnotationString { annotation, element, text });
                Ok(())
            }
            Value::Annotation(inner) => self.add_annotation(inner, strings),
            Value::Array(values) => values.iter().try_for_each(|it| self.add_value(annotation, element, it, strings)),
            _ => Ok(()),
        }
    }
}
