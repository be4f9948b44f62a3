//! Gathers the facts and the checksums of an assembly.

use ekstazi_base::Checksum;

use super::canonical::Canonical;
use super::canonical_type::TypeDigest;
use super::facts::{Assembly, Field, Method, Name, Type};
use super::malformed::Result;
use super::manifest::{FILE_VERSION, INFORMATIONAL_VERSION, Manifest};
use super::metadata::Metadata;
use super::module::Module;
use super::part::Digest;
use super::printer::Style;
use super::schema::*;
use super::signature::Signature;

/// Without a `canonical`, no checksum is computed.
pub(super) fn assembly(module: &Module, canonical: Option<&Canonical>) -> Result<Assembly> {
    let metadata = module.metadata;
    let (mut types, mut unordered) = (Vec::new(), Vec::new());
    for token in metadata.all(TYPE_DEF) {
        let digest = canonical.map(|canonical| canonical.type_digest(token)).transpose()?;
        unordered.extend(digest.as_ref().map(|digest| digest.unordered.clone()));
        types.push(definition(module, token, digest.unwrap_or(TypeDigest::SKIPPED))?);
    }
    let manifest = canonical.map_or(Ok(Manifest::SKIPPED), Canonical::manifest)?;
    let [_, module_name, mvid, ..] = metadata.row(token(MODULE, 1))?;
    let name = metadata.all(ASSEMBLY).next().map_or(Ok(module_name), |row| metadata.row(row).map(|row| row[5]))?;
    let value_of = |attribute| {
        module.attribute_value(token(ASSEMBLY, 1), attribute).map(|value| value.unwrap_or_default().to_vec())
    };
    Ok(Assembly {
        name: metadata.string(name)?.into(),
        mvid: metadata.guid(mvid)?,
        references: references(metadata)?,
        attributes: module.attribute_types(token(ASSEMBLY, 1))?,
        types,
        manifest: manifest.checksum,
        stamps: manifest.stamps,
        version_numbers: manifest.numbers,
        informational_version: value_of(INFORMATIONAL_VERSION)?,
        file_version: value_of(FILE_VERSION)?,
        whole: canonical.map_or(Checksum::ABSENT, |_| manifest.whole(&unordered)),
        resources: manifest.resources,
        manifest_types: manifest.types,
    })
}

pub(super) fn references(metadata: &Metadata) -> Result<Vec<Name>> {
    metadata.all(ASSEMBLY_REF).map(|row| Ok(metadata.string(metadata.row(row)?[4])?.into())).collect()
}

fn definition(module: &Module, token: Token, digest: TypeDigest) -> Result<Type> {
    let (metadata, name) = (module.metadata, module.types.get(token)?);
    let [flags, _, _, base, ..] = metadata.row(token)?;
    let interfaces = metadata.children(INTERFACE_IMPL, token).map(|row| module.type_name_of(metadata.row(row)?[1]));
    let mut digests = digest.methods.into_iter();
    let methods = metadata.list(METHOD_DEF, token)?.zip(module.method_names(token)?).map(|(method, name)| {
        let (digest, code_size) = digests.next().unwrap_or((Digest::SKIPPED, 0));
        let (raw_name, signature) = metadata.member(method)?;
        Ok(Method {
            raw_name: raw_name.into(),
            name,
            signature: module.printer(Style::Canonical).signature(&Signature::parse(signature)?)?.name(),
            flags: metadata.row(method)?[2] as u16,
            attributes: module.attribute_types(method)?,
            code_size,
            checksum: digest.checksum,
            mentions: digest.types,
        })
    });
    Ok(Type {
        raw_name: name.raw.clone(),
        name: name.stable.clone(),
        flags,
        base: (row_of(base) != 0).then(|| module.type_name_of(base)).transpose()?,
        interfaces: interfaces.collect::<Result<_>>()?,
        attributes: module.attribute_types(token)?,
        is_generated: name.is_generated,
        fields: metadata.list(FIELD, token)?.map(|token| field(module, token)).collect::<Result<_>>()?,
        methods: methods.collect::<Result<_>>()?,
        shape: digest.shape.checksum,
        members: digest.members.checksum,
        outline: digest.outline,
        declarations: digest.declarations,
        whole: digest.whole,
        shape_types: digest.shape.types,
        member_types: digest.members.types,
    })
}

fn field(module: &Module, token: Token) -> Result<Field> {
    let [flags, _, signature, ..] = module.metadata.row(token)?;
    Ok(Field {
        name: module.member_name(token)?.into(),
        flags: flags as u16,
        type_name: module.type_name(&Signature::parse(module.metadata.blob(signature)?)?.result)?,
        attributes: module.attribute_types(token)?,
    })
}
