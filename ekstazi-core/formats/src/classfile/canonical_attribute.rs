//! The canonical form of attributes and annotations.

use super::annotation::{KOTLIN_METADATA, RawAnnotation, Value};
use super::attribute::{Attribute, Kind};
use super::canonical::Canonical;
use super::malformed::{Result, deeper};
use super::pool::Reference;
use super::reader::Reader;

/// Kotlin's copy of the SourceDebugExtension attribute.
const KOTLIN_SOURCE_MAP: &str = "Lkotlin/jvm/internal/SourceDebugExtension;";
const COROUTINE_METADATA: &str = "Lkotlin/coroutines/jvm/internal/DebugMetadata;";
/// The elements that hold a coroutine's class, source file, line numbers and local variables.
const COROUTINE_DEBUG_ELEMENTS: [&str; 7] = ["c", "f", "l", "nl", "i", "n", "s"];

impl Canonical<'_> {
    /// Writes what these attributes declare. Code, and lists of members, are left to the caller.
    pub fn attributes(&mut self, attributes: &[Attribute], depth: usize) -> Result<()> {
        for attribute in attributes {
            match attribute.kind {
                Kind::Ignored | Kind::Code | Kind::BootstrapMethods => {}
                Kind::InnerClasses | Kind::NestMembers | Kind::ModuleMainClass => {}
                // Each annotation is written separately, so that a list whose annotations are all left out equals no
                // list.
                Kind::Annotations => {
                    for annotation in attribute.annotations()? {
                        if ![KOTLIN_METADATA, KOTLIN_SOURCE_MAP].contains(&self.class.pool.text(annotation.descriptor)?)
                        {
                            self.text(attribute.name)?;
                            self.annotation(&annotation)?;
                        }
                    }
                }
                _ => {
                    self.text(attribute.name)?;
                    self.content(attribute, depth)?;
                }
            }
        }
        self.part("")
    }

    pub fn annotation(&mut self, annotation: &RawAnnotation) -> Result<()> {
        let pool = &self.class.pool;
        let describes_coroutine = pool.text(annotation.descriptor)? == COROUTINE_METADATA;
        self.signature(annotation.descriptor)?;
        for (name, value) in &annotation.elements {
            if !(describes_coroutine && COROUTINE_DEBUG_ELEMENTS.contains(&pool.text(*name)?)) {
                self.tag(1);
                self.text(*name)?;
                self.value(value)?;
            }
        }
        self.tag(0);
        Ok(())
    }

    fn content(&mut self, attribute: &Attribute, depth: usize) -> Result<()> {
        let pool = &self.class.pool;
        match attribute.kind {
            Kind::Marker => self.part(attribute.bytes),
            Kind::Constant => self.constant(attribute.index()?),
            Kind::Signature => self.signature(attribute.index()?),
            Kind::Classes => self.list(&attribute.indices()?, |form, &class| form.constant(class)),
            Kind::AnnotationDefault => self.value(&attribute.default_value()?),
            Kind::ParameterAnnotations => {
                self.list(&attribute.parameter_annotations()?, |form, list| form.list(list, Self::annotation))
            }
            Kind::TypeAnnotations => self.list(&attribute.type_annotations()?, |form, annotated| {
                form.tag(annotated.target);
                // Some compilers give offsets that are not those of an instruction.
                form.list(&annotated.offsets, |form, &offset| {
                    form.number(form.ordinal(offset).unwrap_or(u16::MAX));
                    Ok(())
                })?;
                form.part(&annotated.position)?;
                form.part(annotated.path)?;
                form.annotation(&annotated.annotation)
            }),
            Kind::EnclosingMethod => {
                let (class, method) = attribute.enclosing_method()?;
                let (name, descriptor) = if method == 0 { ("", "") } else { pool.name_and_type(method)? };
                self.reference(Reference { owner: pool.class(class)?, name, descriptor })
            }
            Kind::MethodParameters => attribute.read(|reader| {
                let count = reader.u8()?;
                self.tag(count);
                (0..count).try_for_each(|_| self.flagged_constant(reader))
            }),
            Kind::Record => self.list(&attribute.components(pool)?, |form, component| {
                form.text(component.name)?;
                form.signature(component.descriptor)?;
                form.attributes(&component.attributes, deeper(depth)?)
            }),
            Kind::Module => attribute.read(|reader| self.module(reader)),
            // An attribute that is not known may hold indices into any of the file's tables.
            _ => self.whole_file(),
        }
    }

    fn value(&mut self, value: &Value) -> Result<()> {
        match value {
            Value::Primitive(tag, index) => {
                self.tag(*tag);
                self.constant(*index)
            }
            Value::String(text) => {
                self.tag(b's');
                self.text(*text)
            }
            Value::Enum { descriptor, name } => {
                self.tag(b'e');
                self.signature(*descriptor)?;
                self.text(*name)
            }
            Value::Class(descriptor) => {
                self.tag(b'c');
                self.signature(*descriptor)
            }
            Value::Annotation(annotation) => {
                self.tag(b'@');
                self.annotation(annotation)
            }
            Value::Array(values) => {
                self.tag(b'[');
                self.list(values, Self::value)
            }
        }
    }

    /// Writes a module's declaration without its version and those of the modules it requires.
    fn module(&mut self, reader: &mut Reader) -> Result<()> {
        let versioned = |form: &mut Self, reader: &mut Reader| {
            form.flagged_constant(reader)?;
            reader.u16().map(drop)
        };
        let constant = |form: &mut Self, reader: &mut Reader| form.constant(reader.u16()?);
        let qualified = |form: &mut Self, reader: &mut Reader| {
            form.flagged_constant(reader)?;
            form.table(reader, constant)
        };
        versioned(self, reader)?;
        // The tables are requires, exports, opens, uses and provides.
        self.table(reader, versioned)?;
        self.table(reader, qualified)?;
        self.table(reader, qualified)?;
        self.table(reader, constant)?;
        self.table(reader, |form, reader| {
            constant(form, reader)?;
            form.table(reader, constant)
        })
    }

    fn table(&mut self, reader: &mut Reader, row: impl Fn(&mut Self, &mut Reader) -> Result<()>) -> Result<()> {
        let count = reader.u16()?;
        self.number(count);
        (0..count).try_for_each(|_| row(self, reader))
    }

    fn flagged_constant(&mut self, reader: &mut Reader) -> Result<()> {
        self.optional_constant(reader.u16()?)?;
        self.number(reader.u16()?);
        Ok(())
    }
}
