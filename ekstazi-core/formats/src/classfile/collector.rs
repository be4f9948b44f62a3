//! Gathers the facts of a class from its declarations.

use std::mem;

use rustc_hash::FxHashMap;

use super::annotation::{KOTLIN_METADATA, RawAnnotation, Value};
use super::attribute::{self, Attribute, Kind};
use super::body::Body;
use super::code::Code;
use super::descriptor;
use super::facts::{Annotation, Class, Field, Method, Name};
use super::malformed::{Result, deeper};
use super::structure::{ClassFile, Member};

impl ClassFile<'_> {
    /// The facts of a class that has a [`Digest`](super::Digest), whose limits bound this work too.
    ///
    /// A reference to the wrong kind of constant ends the facts of the part that holds it. The JVM
    /// refuses such a class, so none of its code runs.
    pub fn facts(&self) -> Class {
        let texts = FxHashMap::with_capacity_and_hasher(self.pool.len() / 2, Default::default());
        Collector { class: self, texts, types: Vec::new(), list: 1 }.class()
    }
}

pub(super) struct Collector<'c> {
    pub class: &'c ClassFile<'c>,
    /// Each text so far, with the number of the last list of types that took it.
    texts: FxHashMap<&'c str, (Name, usize)>,
    /// The list of types that is being gathered.
    types: Vec<Name>,
    list: usize,
}

impl<'c> Collector<'c> {
    pub fn name(&mut self, text: &'c str) -> Name {
        self.texts.entry(text).or_insert_with(|| (text.into(), 0)).0.clone()
    }

    /// Adds a class, or the element type of an array, to the current list.
    pub fn add_class(&mut self, name: &'c str) {
        if name.starts_with('[') {
            return self.add_descriptor(name);
        }
        let (name, list) = self.texts.entry(name).or_insert_with(|| (name.into(), 0));
        if mem::replace(list, self.list) != self.list {
            self.types.push(name.clone());
        }
    }

    pub fn add_descriptor(&mut self, descriptor: &'c str) {
        descriptor::classes_in(descriptor).for_each(|name| self.add_class(name.trim_start_matches('[')));
    }

    /// Adds the types that attributes name, and gives the annotations among them.
    pub fn add_attributes(&mut self, attributes: &[Attribute], depth: usize) -> Result<Vec<Annotation>> {
        let pool = &self.class.pool;
        let mut annotations = Vec::new();
        for attribute in attributes {
            match attribute.kind {
                Kind::Signature => self.add_signature(pool.text(attribute.index()?)?),
                Kind::EnclosingMethod => self.add_class(pool.class(attribute.enclosing_method()?.0)?),
                Kind::AnnotationDefault => self.add_value(&attribute.default_value()?, &mut Vec::new())?,
                Kind::Classes => {
                    for class in attribute.indices()? {
                        self.add_class(pool.class(class)?);
                    }
                }
                Kind::Annotations => {
                    for annotation in attribute.annotations()? {
                        annotations.push(self.add_annotation(&annotation)?);
                    }
                }
                Kind::ParameterAnnotations => {
                    for annotation in attribute.parameter_annotations()?.iter().flatten() {
                        self.add_annotation(annotation)?;
                    }
                }
                Kind::TypeAnnotations => {
                    for annotated in attribute.type_annotations()? {
                        self.add_annotation(&annotated.annotation)?;
                    }
                }
                Kind::Record => {
                    for component in attribute.components(pool)? {
                        self.add_descriptor(pool.text(component.descriptor)?);
                        self.add_attributes(&component.attributes, deeper(depth)?)?;
                    }
                }
                _ => {}
            }
        }
        Ok(annotations)
    }

    /// Ends the current list of types.
    pub fn take_types(&mut self) -> Vec<Name> {
        self.list += 1;
        self.types.split_off(0)
    }

    fn class(mut self) -> Class {
        let (class, pool) = (self.class, &self.class.pool);
        let annotations = self.add_attributes(&class.attributes, 0).unwrap_or_default();
        let mut member_classes = Vec::new();
        let table = attribute::find(&class.attributes, Kind::InnerClasses).and_then(|table| table.inner_classes().ok());
        for row in table.unwrap_or_default() {
            match (pool.class(row.class), pool.class(row.outer)) {
                (Ok(inner), Ok(outer)) if outer == class.name() => member_classes.push(self.name(inner)),
                (Ok(inner), Ok(outer)) if inner == class.name() => self.add_class(outer),
                _ => {}
            }
        }
        let mut body = Body::new(pool.len());
        Class {
            header_types: self.take_types(),
            name: self.name(class.name()),
            access: class.access,
            superclass: pool.class(class.superclass).ok().map(|name| self.name(name)),
            interfaces: class.interfaces.iter().filter_map(|&index| Some(self.name(pool.class(index).ok()?))).collect(),
            fields: class.fields.iter().map(|field| self.field(field)).collect(),
            methods: class.methods.iter().map(|method| self.method(method, &mut body)).collect(),
            annotations,
            member_classes,
        }
    }

    fn field(&mut self, field: &Member) -> Field {
        let class = self.class;
        let (name, descriptor) = class.name_and_descriptor(field);
        self.add_descriptor(descriptor);
        let signature = attribute::find(&field.attributes, Kind::Signature);
        let signature = signature.and_then(|attribute| class.pool.text(attribute.index().ok()?).ok());
        Field {
            name: self.name(name),
            descriptor: self.name(descriptor),
            signature: signature.map(|signature| self.name(signature)),
            access: field.access,
            annotations: self.add_attributes(&field.attributes, 0).unwrap_or_default(),
            types: self.take_types(),
        }
    }

    fn method(&mut self, member: &Member<'c>, body: &mut Body<'c>) -> Method {
        let (name, descriptor) = self.class.name_and_descriptor(member);
        self.add_descriptor(descriptor);
        let code = attribute::find(&member.attributes, Kind::Code);
        let mut method = Method {
            name: self.name(name),
            descriptor: self.name(descriptor),
            access: member.access,
            annotations: self.add_attributes(&member.attributes, 0).unwrap_or_default(),
            signature_types: self.take_types(),
            body_types: Vec::new(),
            calls: Vec::new(),
            has_dynamic_call: false,
            field_uses: Vec::new(),
            strings: Vec::new(),
            tests_null: false,
        };
        if let Some(code) = code {
            let _ = Code::read(code, &self.class.pool).and_then(|code| body.collect(&code, self, &mut method));
            method.body_types = self.take_types();
        }
        method
    }

    fn add_signature(&mut self, signature: &'c str) {
        descriptor::visit_signature(signature, |name, place| {
            if name.len() == place.len() {
                self.add_class(&signature[place]);
            } else if !self.types.iter().any(|known| **known == **name) {
                // A member of a generic class is spelt in pieces, so the file has no text to share.
                self.types.push(name.as_ref().into());
                let list = self.list;
                self.texts.get_mut(name.as_ref()).into_iter().for_each(|known| known.1 = list);
            }
        });
    }

    fn add_annotation(&mut self, annotation: &RawAnnotation) -> Result<Annotation> {
        let pool = &self.class.pool;
        let descriptor = pool.text(annotation.descriptor)?;
        self.add_descriptor(descriptor);
        let mut values = Vec::new();
        for (element, value) in annotation.elements.iter().filter(|_| descriptor != KOTLIN_METADATA) {
            let mut strings = Vec::new();
            self.add_value(value, &mut strings)?;
            values.push((pool.text(*element)?.to_owned(), strings));
        }
        Ok(Annotation { type_name: self.name(descriptor::classes_in(descriptor).next().unwrap_or(descriptor)), values })
    }

    fn add_value(&mut self, value: &Value, strings: &mut Vec<String>) -> Result<()> {
        let pool = &self.class.pool;
        match value {
            Value::Primitive(..) => {}
            Value::String(text) => strings.push(pool.text(*text)?.to_owned()),
            Value::Enum { descriptor, .. } | Value::Class(descriptor) => self.add_descriptor(pool.text(*descriptor)?),
            Value::Annotation(nested) => {
                strings.extend(self.add_annotation(nested)?.values.into_iter().flat_map(|(_, strings)| strings));
            }
            Value::Array(values) => values.iter().try_for_each(|value| self.add_value(value, strings))?,
        }
        Ok(())
    }
}
