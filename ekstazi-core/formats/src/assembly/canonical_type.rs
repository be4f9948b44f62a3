//! The checksums of a type and of its methods.

use ekstazi_base::Checksum;
use rustc_hash::FxHashSet;

use super::body::Body;
use super::canonical::Canonical;
use super::facts::{Declaration, Sort};
use super::generated::is_container;
use super::malformed::Result;
use super::part::{Digest, Part};
use super::schema::*;

const IMPORTED_TYPE: u32 = 0x1000;
const LITERAL_FIELD: u32 = 0x40;
const VIRTUAL_METHOD: u32 = 0x40;

pub(super) struct TypeDigest {
    pub shape: Digest,
    pub members: Digest,
    pub outline: Checksum,
    pub declarations: Vec<Declaration>,
    pub whole: Checksum,
    /// Like `whole`, but the order of methods and of nested types does not count.
    pub unordered: Digest,
    /// The checksum of each method, and the length of its IL.
    pub methods: Vec<(Digest, u32)>,
}

impl TypeDigest {
    pub const SKIPPED: Self = Self {
        shape: Digest::SKIPPED,
        members: Digest::SKIPPED,
        outline: Checksum::ABSENT,
        declarations: Vec::new(),
        whole: Checksum::ABSENT,
        unordered: Digest::SKIPPED,
        methods: Vec::new(),
    };
}

/// The checksums of one kind of member, in order.
#[derive(Default)]
struct Members {
    /// What belongs to the shape.
    structural: Vec<Digest>,
    /// What reflection shows of the members that the source declares.
    reflected: Vec<Digest>,
}

impl Canonical<'_> {
    pub fn type_digest(&self, token: Token) -> Result<TypeDigest> {
        let [flags, name, ..] = self.metadata.row(token)?;
        let header = self.header(token)?;
        let (fields, associations) = (self.fields(token)?, self.associations(token)?);
        let (declarations, methods) = self.methods(token)?;

        let mut shape = Part::new("shape");
        shape.add(&header).list("fields", &fields.structural).set("methods", &declarations.structural);
        if flags & IMPORTED_TYPE != 0 {
            // COM calls a method by its place in the interface.
            shape.list("slots", &declarations.structural);
        }
        let mut shape = shape.finish();
        let mut common = Part::new("members");
        self.nullability(common.add(&shape).bytes(self.nullable_context(token)?), token)?;
        let mut outline = common.finish_without_types().checksum;
        let mut listed = self.declarations(token, &fields.reflected, &associations, &declarations.reflected)?;
        let common = common.list("fields", &fields.reflected).list("associations", &associations).finish();
        let mut members = Part::new("ordered");
        members.add(&common).list("methods", &declarations.reflected);
        let mut members = self.nested_types(&mut members, token)?.finish();

        let mut unordered = Part::new("unordered");
        if is_container(self.metadata.string(name)?) {
            unordered.add(&header).set("fields", &fields.reflected).set("associations", &associations);
            shape = Part::new("container").finish();
            (members, outline, listed) = (shape.clone(), shape.checksum, Vec::new());
        } else {
            unordered.checksum(common.checksum);
        }
        unordered.set("declarations", &declarations.reflected).set("methods", methods.iter().map(|(it, _)| it));
        let unordered = unordered.finish_without_types();
        let whole = Part::new("whole").checksum(members.checksum).add(&unordered).finish().checksum;
        Ok(TypeDigest { shape, members, outline, declarations: listed, whole, unordered, methods })
    }

    /// `methods` has a digest for each method that is no lambda.
    fn declarations(
        &self,
        token: Token,
        fields: &[Digest],
        associations: &[Digest],
        methods: &[Digest],
    ) -> Result<Vec<Declaration>> {
        let metadata = self.metadata;
        let declare = |sort, name: &str, digest: &Digest| Declaration {
            sort,
            name: name.into(),
            checksum: digest.checksum,
            types: digest.types.clone(),
        };
        let mut accessors = FxHashSet::default();
        for association in self.associations_of(token)? {
            for accessor in metadata.children(METHOD_SEMANTICS, association) {
                accessors.insert(metadata.row(accessor)?[1]);
            }
        }
        let nested = self.nested_types(&mut Part::new("nested"), token)?.finish();
        let mut all = vec![declare(Sort::NestedType, "", &nested)];
        all.extend(fields.iter().map(|digest| declare(Sort::Field, "", digest)));
        all.extend(associations.iter().map(|digest| declare(Sort::Association, "", digest)));
        let mut digests = methods.iter();
        for method in metadata.list(METHOD_DEF, token)? {
            if self.module.is_lambda(method)? {
                continue;
            }
            let (name, flags) = (metadata.member(method)?.0, metadata.row(method)?[2] as u16);
            let sort = match name {
                ".ctor" | ".cctor" => Sort::Constructor,
                _ if accessors.contains(&method) => Sort::Accessor(flags),
                _ => Sort::Method(flags),
            };
            all.extend(digests.next().map(|digest| declare(sort, name, digest)));
        }
        Ok(all)
    }

    fn header(&self, token: Token) -> Result<Digest> {
        let (metadata, mut part) = (self.metadata, Part::new("header"));
        let [flags, _, _, base, ..] = metadata.row(token)?;
        part.bytes(&*self.module.types.get(token)?.stable).number(flags);
        if row_of(base) != 0 {
            self.reference(part.bytes("base"), base)?;
        }
        self.attributes(&mut part, token)?;
        self.generic_parameters(&mut part, token)?;
        for interface in metadata.children(INTERFACE_IMPL, token) {
            self.reference(part.bytes("interface"), metadata.row(interface)?[1])?;
            self.attributes(&mut part, interface)?;
        }
        for layout in metadata.children(CLASS_LAYOUT, token) {
            let [packing, size, ..] = metadata.row(layout)?;
            part.bytes("layout").number(packing).number(size);
        }
        let overrides = metadata.children(METHOD_IMPL, token).map(|row| {
            let ([_, body, declaration, ..], mut part) = (metadata.row(row)?, Part::new("override"));
            self.reference(&mut part, body)?;
            self.reference(&mut part, declaration)?;
            Ok(part.finish())
        });
        Ok(part.set("overrides", &overrides.collect::<Result<Vec<_>>>()?).finish())
    }

    fn fields(&self, token: Token) -> Result<Members> {
        let base = self.metadata.row(token)?[3];
        let is_enum = row_of(base) != 0 && &*self.module.type_name_of(base)? == "System.Enum";
        let mut members = Members::default();
        for field in self.metadata.list(FIELD, token)? {
            let digest = self.field(field)?;
            members.reflected.push(self.reflected(&digest, field)?);
            // Code holds a copy of each constant that it uses.
            if is_enum || self.metadata.row(field)?[0] & LITERAL_FIELD == 0 {
                members.structural.push(digest);
            }
        }
        Ok(members)
    }

    fn methods(&self, token: Token) -> Result<(Members, Vec<(Digest, u32)>)> {
        let (mut members, mut methods) = (Members::default(), Vec::new());
        for method in self.metadata.list(METHOD_DEF, token)? {
            let (declaration, body) = (self.declaration(method)?, Body::of(self.metadata, method)?);
            let mut part = Part::new("method");
            part.add(&declaration);
            if let Some(body) = &body {
                self.body(&mut part, body)?;
            }
            methods.push((part.finish(), body.as_ref().map_or(0, |body| body.code.len() as u32)));
            if !self.module.is_lambda(method)? {
                members.reflected.push(self.reflected(&declaration, method)?);
            }
            if body.is_none() || self.metadata.row(method)?[2] & VIRTUAL_METHOD != 0 {
                members.structural.push(declaration);
            } else if self.metadata.member(method)?.0 == ".cctor" {
                members.structural.push(Part::new("static constructor").finish());
            }
        }
        Ok((members, methods))
    }

    fn associations(&self, token: Token) -> Result<Vec<Digest>> {
        self.associations_of(token)?.into_iter().map(|association| self.association(association)).collect()
    }

    /// The tokens of a type's properties and events.
    fn associations_of(&self, token: Token) -> Result<Vec<Token>> {
        let mut tokens = Vec::new();
        for (maps, table) in [(PROPERTY_MAP, PROPERTY), (EVENT_MAP, EVENT)] {
            for map in self.metadata.children(maps, token) {
                tokens.extend(self.metadata.list(table, map)?);
            }
        }
        Ok(tokens)
    }

    fn nested_types<'p>(&self, part: &'p mut Part, token: Token) -> Result<&'p mut Part> {
        for nesting in self.metadata.children(NESTED_CLASS, token) {
            let nested = self.metadata.row(nesting)?[0];
            let name = self.module.types.get(nested)?;
            if !name.is_generated {
                self.metadata.spend(name.stable.len())?;
                part.bytes("nested").bytes(&*name.stable).number(self.metadata.row(nested)?[0]);
            }
        }
        Ok(part)
    }

    fn reflected(&self, declaration: &Digest, member: Token) -> Result<Digest> {
        let mut part = Part::new("reflected");
        self.nullability(part.checksum(declaration.checksum), member)?;
        Ok(Digest { types: declaration.types.clone(), ..part.finish() })
    }
}
