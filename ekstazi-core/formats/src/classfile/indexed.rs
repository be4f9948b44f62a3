//! What an index of declarations, such as Jandex, holds of each method.

use ekstazi_base::Checksum;

use super::attribute::Kind;
use super::canonical::Canonical;
use super::digest::write_declaration;
use super::malformed::Result;
use super::stable_names::StableNames;
use super::structure::ClassFile;

/// A method without its body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct IndexedMethod {
    /// Covers the flags, the name, the signature and the annotations.
    pub checksum: Checksum,
    /// Whether it, a parameter or a type in its signature has an annotation.
    pub is_annotated: bool,
}

impl ClassFile<'_> {
    /// The methods, in the order of the file. Numbered classes keep their real names.
    pub fn indexed_methods(&self) -> Result<Vec<IndexedMethod>> {
        let names = StableNames::default();
        let mut form = Canonical::new(self, &names);
        let mut methods = Vec::new();
        for method in &self.methods {
            write_declaration(&mut form, method)?;
            let mut kinds = method.attributes.iter().map(|attribute| attribute.kind);
            let is_annotated = kinds
                .any(|kind| matches!(kind, Kind::Annotations | Kind::ParameterAnnotations | Kind::TypeAnnotations));
            methods.push(IndexedMethod { checksum: form.finish(), is_annotated });
        }
        Ok(methods)
    }
}
