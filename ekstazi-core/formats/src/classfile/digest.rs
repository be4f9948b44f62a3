//! The smart checksums of one class.

use ekstazi_base::Checksum;
use serde::{Deserialize, Serialize};

use super::access::{ANNOTATION, BRIDGE, NATIVE, SYNTHETIC};
use super::annotation::KOTLIN_METADATA;
use super::attribute::Kind;
use super::canonical::Canonical;
use super::code::Code;
use super::descriptor;
use super::malformed::Result;
use super::numbered_classes::is_numbered;
use super::stable_names::StableNames;
use super::structure::{ClassFile, Member};

/// The checksums of a class by itself, without what it inherits. Each of the first three covers the one before it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Digest {
    /// Flags, version, supertypes, annotations, fields, native methods and an annotation's elements.
    pub header: Checksum,
    /// Also the declarations of the methods that the source shows, and the member classes.
    pub members: Checksum,
    /// Also every method with its body.
    pub whole: Checksum,
    /// The member classes alone.
    pub member_classes: Checksum,
    /// The methods, in the order of the file.
    pub methods: Vec<MethodDigest>,
    /// The indices of `methods`, in the order of their names.
    by_name: Vec<usize>,
}

/// The checksum of a method.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct MethodDigest {
    /// Stable, and unique in the class: `on(int)`, or `on(int)$lambda$1` for its first lambda.
    pub name: String,
    /// Covers the flags, the signature, the annotations and the body.
    pub checksum: Checksum,
    /// Covers the same without the body.
    pub declaration: Checksum,
    /// Whether this is the body of a lambda or an accessor, whose real name means nothing.
    pub is_renamed: bool,
}

impl Digest {
    /// Hashes a class, with these names for what its compiler numbered.
    pub fn of(class: &ClassFile, names: &StableNames) -> Result<Self> {
        let (mut methods, by_name) = name_methods(class, names);
        let mut form = Canonical::new(class, names);
        let (mut header_methods, mut member_methods) = (Vec::new(), Vec::with_capacity(class.bytes.len() / 4));
        for &index in &by_name {
            let (method, digest) = (&class.methods[index], &mut methods[index]);
            write_declaration(&mut form, method)?;
            digest.declaration = Checksum::of(&form.bytes);
            if method.access & NATIVE != 0 || class.access & ANNOTATION != 0 || digest.name == "<clinit>()" {
                header_methods.extend_from_slice(&form.bytes);
            } else if !digest.is_renamed && (method.access & SYNTHETIC == 0 || method.access & BRIDGE != 0) {
                member_methods.extend_from_slice(&form.bytes);
            }
            for code in method.attributes.iter().filter(|attribute| attribute.kind == Kind::Code) {
                form.code(&Code::read(code, &class.pool)?)?;
            }
            digest.checksum = form.finish();
        }

        write_header(&mut form)?;
        form.part(header_methods)?;
        let header = form.finish();

        form.part(header.as_bytes())?;
        form.part(member_methods)?;
        let lists = form.bytes.len();
        write_member_lists(&mut form)?;
        let member_classes = Checksum::of(&form.bytes[lists..]);
        let members = form.finish();

        form.part(members.as_bytes())?;
        form.list(&by_name, |form, &index| form.part(methods[index].checksum.as_bytes()))?;
        Ok(Self { header, members, whole: form.finish(), member_classes, methods, by_name })
    }

    /// The method with this stable name.
    pub fn method(&self, name: &str) -> Option<&MethodDigest> {
        let found = self.by_name.binary_search_by(|&index| self.methods[index].name.as_str().cmp(name)).ok()?;
        Some(&self.methods[self.by_name[found]])
    }

    /// The indices of the methods, in an order that does not depend on the file's.
    pub fn sorted_methods(&self) -> &[usize] {
        &self.by_name
    }
}

pub(super) fn write_declaration(form: &mut Canonical, member: &Member) -> Result<()> {
    let class = form.class;
    form.number(member.access);
    form.method_name(class.name(), class.pool.text(member.name)?)?;
    form.signature(member.descriptor)?;
    form.attributes(&member.attributes, 0)
}

fn write_header(form: &mut Canonical) -> Result<()> {
    let class = form.class;
    form.part(class.version)?;
    form.number(class.access);
    form.constant(class.this)?;
    form.optional_constant(class.superclass)?;
    form.list(&class.interfaces, |form, &interface| form.constant(interface))?;
    form.list(&class.fields, write_declaration)?;
    form.attributes(&class.attributes, 0)?;
    for table in class.attributes.iter().filter(|attribute| attribute.kind == Kind::InnerClasses) {
        for row in table.inner_classes()? {
            if class.pool.class(row.class)? == class.name() {
                form.tag(1);
                form.number(row.access);
                form.optional_constant(row.outer)?;
                form.optional_constant(row.simple_name)?;
            }
        }
    }
    form.tag(0);
    Ok(())
}

/// Writes the attributes that list what a class contains.
fn write_member_lists(form: &mut Canonical) -> Result<()> {
    let (class, pool) = (form.class, &form.class.pool);
    for attribute in &class.attributes {
        let mut listed = Vec::new();
        match attribute.kind {
            Kind::InnerClasses => {
                for row in attribute.inner_classes()? {
                    if pool.optional_class(row.outer)? == Some(class.name()) {
                        listed.push((pool.class(row.class)?, row.class, row.access));
                    }
                }
            }
            Kind::NestMembers => {
                for member in attribute.indices()? {
                    listed.push((pool.class(member)?, member, 0));
                }
                listed.retain(|(name, ..)| !is_numbered(name));
            }
            Kind::ModuleMainClass => listed.push(("", attribute.index()?, 0)),
            Kind::Annotations => {
                for annotation in attribute.annotations()? {
                    if pool.text(annotation.descriptor)? == KOTLIN_METADATA {
                        form.text(attribute.name)?;
                        form.annotation(&annotation)?;
                    }
                }
            }
            _ => {}
        }
        listed.sort_unstable();
        for (_, member, access) in listed {
            form.text(attribute.name)?;
            form.constant(member)?;
            form.number(access);
        }
    }
    Ok(())
}

/// Gives each method a name of its own, and sorts their indices by it.
fn name_methods(class: &ClassFile, names: &StableNames) -> (Vec<MethodDigest>, Vec<usize>) {
    let with_result = |label: &str, method: &Member| {
        let mut label = format!("{label}:");
        let result = descriptor::parameters_and_result(class.name_and_descriptor(method).1).1;
        descriptor::push_type(&mut label, result, |class| names.class(class));
        descriptor::printable(label)
    };
    let named = class.methods.iter().map(|method| {
        let (name, descriptor) = class.name_and_descriptor(method);
        let stable = names.method(class.name(), name);
        let label = stable.map_or_else(|| descriptor::label(name, descriptor, |name| names.class(name)), str::to_owned);
        let name = if method.access & BRIDGE == 0 { label } else { with_result(&label, method) };
        MethodDigest { name, checksum: Checksum::ABSENT, declaration: Checksum::ABSENT, is_renamed: stable.is_some() }
    });
    let mut methods: Vec<_> = named.collect();
    let mut by_name: Vec<_> = (0..methods.len()).collect();
    // Names that clash get their return type added, and if that is not enough, their position in the file.
    for round in 0.. {
        by_name.sort_unstable_by(|&left, &right| methods[left].name.cmp(&methods[right].name));
        let groups = by_name.chunk_by(|&left, &right| methods[left].name == methods[right].name);
        let clashing: Vec<_> = groups.filter(|group| group.len() > 1).flatten().copied().collect();
        if clashing.is_empty() {
            break;
        }
        for index in clashing {
            let name = &mut methods[index].name;
            *name = if round == 0 { with_result(name, &class.methods[index]) } else { format!("{name}/{index}") };
        }
    }
    (methods, by_name)
}
