//! A library's source in three parts: the bodies of its functions, its documentation, and all the rest.
//!
//! Doctests are compiled only when they run, so their code cannot be compared as machine code is. Whatever might matter
//! to a doctest that does not link a function stays in the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use ekstazi_base::envelope::Format;
use ekstazi_base::{Checksum, Hasher, normalised, text};
use ekstazi_core::model::{Key, Kind};
use proc_macro2::{TokenStream, TokenTree};
use quote::ToTokens;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use syn::ext::IdentExt;
use syn::punctuated::Punctuated;
use syn::{Attribute, Block, Fields, Ident, ImplItem, Item, Meta, Signature, Token, TraitItem};

const FORMAT: Format = Format::new(*b"EKZ\0outl", 1);

const DECLARATIONS: &str = "the declarations";
const ALL_BODIES: &str = "the body of some function";
const EXACT: &str = "the source";
const ALL_DOCS: &str = "the documentation";

const COMPILE_FAIL: &str = "compile_fail";

/// The attributes that neither move an item's body or documentation elsewhere, nor hide its symbol.
const PLAIN: &str = "doc cfg must_use allow warn deny forbid expect deprecated track_caller cold non_exhaustive repr \
                     macro_export macro_use default rustfmt clippy";
const PLAIN_DERIVES: &str = "Clone Copy Debug Default Eq Hash Ord PartialEq PartialOrd";

/// What makes a body matter beyond its callers, as its tokens are printed.
const REACHES_OUT: [&str; 7] =
    ["impl ", "# [doc", "const {", "macro_export", "no_mangle", "export_name", "link_section"];

/// The macros that declare nothing. Any other may expand to an `impl` or a constructor, even inside a body.
const PLAIN_MACROS: &str = "assert assert_eq assert_ne debug_assert debug_assert_eq debug_assert_ne cfg concat dbg eprint \
                            eprintln format format_args matches panic print println stringify todo unimplemented \
                            unreachable vec write writeln trace debug info warn error anyhow bail ensure";

/// What lets code see where it stands in its file.
const SEES_LINES: [&str; 7] =
    ["line ! (", "column ! (", "Location :: caller", ". location ()", "panic :: Location", "Backtrace", "set_hook"];

/// What lets a doctest see lines, or compile a source file again.
const READS_SOURCE: [&str; 7] =
    ["Location::caller", "Backtrace", "set_hook", "include!", "include_str!", "include_bytes!", "#[path"];

/// The checksums of a library's parts.
pub struct Outline {
    /// The files that these parts cover, normalised.
    files: BTreeSet<PathBuf>,
    /// Of the bytes of those files.
    pub exact: Checksum,
    parts: BTreeMap<String, Part>,
    /// How many items have been seen that may have documentation.
    documented: usize,
    /// What the doctests may do that are in no part of their own.
    has_other_compile_fail: bool,
    reads_source: bool,
}

/// All the texts that have one key. Functions and items of the same name share theirs.
#[derive(Default, Serialize, Deserialize)]
struct Part(Vec<String>);

impl Outline {
    /// `sources` are the files that the compiler read, the root first. Those that are no modules are left out.
    ///
    /// The folder `cache` keeps the parts of each file, since parsing is slow.
    pub fn of(sources: &[PathBuf], cache: &Path) -> Option<Self> {
        let is_rust = |path: &&PathBuf| path.extension().is_some_and(|it| it == "rs");
        let texts: Vec<_> =
            sources.iter().filter(is_rust).map(|it| Some((it, text::read(it).ok()?))).collect::<Option<_>>()?;
        let (root, mentions) = (sources.first()?, |words: &str| texts.iter().any(|(_, text)| text.contains(words)));
        let is_module = |path: &Path| {
            let name = path.file_name().unwrap_or_default().display();
            let is_declared =
                path.starts_with(root.with_file_name("")) && mentions(&format!("mod {}", module_of(path)));
            (path == root || is_declared) && !mentions(&format!("{name}\""))
        };
        let modules = Vec::from_iter(texts.iter().filter(|(path, _)| is_module(path)));
        let parsed: Vec<_> =
            modules.par_iter().map(|(path, text)| Self::cached(path, *path == root, text, cache)).collect();
        let (mut this, mut exact) = (Self::empty(), Hasher::new("sources"));
        for ((path, text), parts) in modules.into_iter().zip(parsed) {
            let Some(parts) = parts else { continue };
            parts.into_iter().for_each(|(name, part)| this.parts.entry(name).or_default().0.extend(part.0));
            this.files.insert(normalised(path));
            exact.part(text);
        }
        this.exact = exact.finish();
        // rustdoc may not read these, as under `#[cfg(not(doc))]`.
        for path in Vec::from_iter(sources.iter().filter(|path| !this.covers(path))) {
            this.add(DECLARATIONS, Checksum::of(std::fs::read(path).ok()?).to_string());
        }
        if this.has([DECLARATIONS, ALL_BODIES], &SEES_LINES) || this.has([ALL_DOCS], &READS_SOURCE) {
            this.add(DECLARATIONS, this.exact.to_string());
        }
        this.has_other_compile_fail = this.has([DECLARATIONS], &[COMPILE_FAIL]);
        // The objects of such a C library are in no file but the library's own.
        (!this.has([DECLARATIONS], &["kind = \"static\""])).then_some(this)
    }

    /// Takes note of the texts of other files that may have doctests.
    pub fn with_other_docs(mut self, texts: impl Iterator<Item = String>) -> Self {
        for text in texts {
            self.has_other_compile_fail |= text.contains(COMPILE_FAIL);
            self.reads_source |= READS_SOURCE.iter().any(|words| text.contains(words));
        }
        self
    }

    /// Whether the parts cover this file.
    pub fn covers(&self, file: &Path) -> bool {
        self.files.contains(&normalised(file))
    }

    /// The current checksum of one of the keys below.
    pub fn checksum(&self, key: &Key) -> Checksum {
        if key.name == EXACT {
            return self.exact;
        }
        let texts = self.parts.get(&key.name).map(|part| part.0.iter());
        texts
            .map_or(Checksum::ABSENT, |texts| texts.fold(&mut Hasher::new("part"), |all, text| all.part(text)).finish())
    }

    /// Of all that decides which doctests there are.
    pub fn without_bodies(&self) -> [Checksum; 2] {
        [DECLARATIONS, ALL_DOCS].map(|name| self.checksum(&Key::new(Kind::Code, name)))
    }

    /// The keys of the doctests of one item. Unless `knows_links`, or if those do not suffice, they cover all bodies.
    pub fn keys(&self, file: &Path, item: &str, knows_links: bool) -> Vec<Key> {
        let last = item.rsplit("::").next().unwrap_or(item);
        let name = last.trim_start_matches("r#").split('<').next().unwrap_or(last);
        let docs = [docs_of(name), docs_in(&file.file_name().unwrap_or_default().to_string_lossy())];
        // Such a doctest has no program, and may fail only when the compiler instantiates some body.
        let may_fail_late = self.has_other_compile_fail || self.has(docs.iter().map(String::as_str), &[COMPILE_FAIL]);
        let shared = [(DECLARATIONS, true), (EXACT, self.reads_source), (ALL_BODIES, may_fail_late || !knows_links)];
        let shared = shared.into_iter().filter(|(_, counts)| *counts).map(|(name, _)| name.to_owned());
        docs.into_iter().chain(shared).map(|name| Key::new(Kind::Code, name)).collect()
    }

    /// The key for a word in a symbol that a doctest links, if some function has that name.
    pub fn body(&self, word: &str) -> Option<Key> {
        Some(body_of(word)).filter(|name| self.parts.contains_key(name)).map(|name| Key::new(Kind::Code, name))
    }

    fn empty() -> Self {
        let (files, parts) = Default::default();
        Self {
            files,
            exact: Checksum::ABSENT,
            parts,
            documented: 0,
            has_other_compile_fail: false,
            reads_source: false,
        }
    }

    /// The parts of one file, unless it cannot be parsed.
    fn cached(path: &Path, is_root: bool, text: &str, cache: &Path) -> Option<BTreeMap<String, Part>> {
        let saved = cache.join(Checksum::of(path.as_os_str().as_encoded_bytes()).to_string());
        // The rules may differ in another release.
        let identity = Hasher::new(env!("CARGO_PKG_VERSION")).part(text).part([u8::from(is_root)]).finish();
        if let Ok(Some((_, parts))) =
            FORMAT.read::<(Checksum, _)>(&saved).map(|found| found.filter(|it| it.0 == identity))
        {
            return Some(parts);
        }
        let (mut file, mut this) = (syn::parse_file(text).ok()?, Self::empty());
        let module = if is_root { String::new() } else { module_of(path) };
        this.take_docs(&mut file.attrs, &docs_of(&module));
        this.take_from(&mut file.items, &path.file_name().unwrap_or_default().to_string_lossy());
        this.add(DECLARATIONS, format!("{module} {}", file.to_token_stream()));
        _ = std::fs::create_dir_all(cache).map(|()| FORMAT.write(&saved, &(identity, &this.parts)));
        Some(this.parts)
    }

    fn has<'a>(&self, parts: impl IntoIterator<Item = &'a str>, words: &[&str]) -> bool {
        let mut texts = parts.into_iter().filter_map(|name| self.parts.get(name)).flat_map(|part| &part.0);
        texts.any(|text| words.iter().any(|word| text.contains(word)))
    }

    fn add(&mut self, part: &str, text: String) {
        if !text.is_empty() {
            self.parts.entry(part.to_owned()).or_default().0.push(text);
        }
    }

    /// Takes the documentation and the bodies out of these items.
    fn take_from(&mut self, items: &mut Vec<Item>, file: &str) {
        items.retain(|item| !is_for_tests(item));
        for item in items {
            match item {
                Item::Fn(it) => self.take_function(&mut it.attrs, &it.sig, Some(&mut it.block)),
                Item::Const(it) => _ = self.take_named(&mut it.attrs, &it.ident),
                Item::Static(it) => _ = self.take_named(&mut it.attrs, &it.ident),
                Item::Type(it) => _ = self.take_named(&mut it.attrs, &it.ident),
                Item::Macro(it) => _ = it.ident.as_ref().map(|name| self.take_named(&mut it.attrs, name)),
                Item::Struct(it) => {
                    _ = self.take_named(&mut it.attrs, &it.ident).then(|| self.take_fields(&mut it.fields))
                }
                Item::Enum(it) if is_plain(&it.attrs) => {
                    self.take_named(&mut it.attrs, &it.ident);
                    for variant in &mut it.variants {
                        self.take_named(&mut variant.attrs, &variant.ident)
                            .then(|| self.take_fields(&mut variant.fields));
                    }
                }
                Item::Mod(it) if is_plain(&it.attrs) => {
                    self.take_named(&mut it.attrs, &it.ident);
                    it.content.iter_mut().for_each(|(_, items)| self.take_from(items, file));
                }
                Item::Impl(it) if is_plain(&it.attrs) => {
                    self.take_docs(&mut it.attrs, &docs_in(file));
                    for member in &mut it.items {
                        if let ImplItem::Fn(it) = member {
                            self.take_function(&mut it.attrs, &it.sig, Some(&mut it.block));
                        }
                    }
                }
                Item::Trait(it) if is_plain(&it.attrs) => {
                    self.take_named(&mut it.attrs, &it.ident);
                    for member in &mut it.items {
                        if let TraitItem::Fn(it) = member {
                            self.take_function(&mut it.attrs, &it.sig, it.default.as_mut());
                        }
                    }
                }
                _ => {}
            }
        }
    }

    fn take_fields(&mut self, fields: &mut Fields) {
        for field in fields {
            field.ident.as_ref().map(|name| self.take_named(&mut field.attrs, name));
        }
    }

    /// A `const fn` runs in the compiler, and the body behind an opaque type decides whether that is `Send`.
    fn take_function(&mut self, attributes: &mut Vec<Attribute>, signature: &Signature, body: Option<&mut Block>) {
        let is_opaque =
            signature.asyncness.is_some() || signature.output.to_token_stream().to_string().contains("impl ");
        let is_plain = self.take_named(attributes, &signature.ident) && signature.constness.is_none() && !is_opaque;
        let Some(body) = body.filter(|_| is_plain) else { return };
        let (name, text) = (signature.ident.unraw().to_string(), body.to_token_stream().to_string());
        if !REACHES_OUT.iter().any(|words| text.contains(words)) {
            self.add_macro_calls(body.to_token_stream());
            self.add(ALL_BODIES, text.clone());
            self.add(&body_of(&name), text);
            body.stmts.clear();
        }
    }

    fn add_macro_calls(&mut self, tokens: TokenStream) {
        let tokens = Vec::from_iter(tokens);
        for (at, token) in tokens.iter().enumerate() {
            let TokenTree::Group(group) = token else { continue };
            // A keyword before `!(` does not parse as a name.
            if let [.., TokenTree::Ident(name), TokenTree::Punct(mark)] = &tokens[..at]
                && mark.as_char() == '!'
                && syn::parse2::<Ident>(name.to_token_stream()).is_ok()
                && !PLAIN_MACROS.split_whitespace().any(|plain| name == plain)
            {
                self.add(DECLARATIONS, format!("{name}!{group}"));
            }
            self.add_macro_calls(group.stream());
        }
    }

    /// Gives whether the item's attributes are plain. Otherwise a macro may do anything with its parts.
    fn take_named(&mut self, attributes: &mut Vec<Attribute>, name: &Ident) -> bool {
        is_plain(attributes).then(|| self.take_docs(attributes, &docs_of(&name.unraw().to_string()))).is_some()
    }

    /// Prose alone does not count, unless other text may be joined to it.
    fn take_docs(&mut self, attributes: &mut Vec<Attribute>, part: &str) {
        self.documented += 1;
        let line = |attribute: &Attribute| match &attribute.meta {
            Meta::NameValue(syn::MetaNameValue { path, value: syn::Expr::Lit(value), .. }) if path.is_ident("doc") => {
                if let syn::Lit::Str(text) = &value.lit {
                    Some(text.value() + "\n")
                } else {
                    None
                }
            }
            _ => None,
        };
        let docs: String = attributes.iter().filter_map(line).collect();
        // The order among other fragments of documentation matters.
        if attributes.iter().any(|it| line(it).is_none() && it.to_token_stream().to_string().contains("doc =")) {
            return;
        }
        attributes.retain(|it| line(it).is_none());
        let docs =
            if ["```", "~~~", "    ", "\t"].iter().any(|mark| docs.contains(mark)) { docs } else { String::new() };
        self.add(ALL_DOCS, if docs.is_empty() { String::new() } else { format!("{} {part}\n{docs}", self.documented) });
        self.add(part, docs);
    }
}

fn is_for_tests(item: &Item) -> bool {
    let attributes = match item {
        Item::Mod(it) => &it.attrs,
        Item::Fn(it) => &it.attrs,
        Item::Impl(it) => &it.attrs,
        Item::Use(it) => &it.attrs,
        _ => return false,
    };
    attributes.iter().any(|it| it.path().is_ident("cfg") && it.parse_args::<Ident>().is_ok_and(|name| name == "test"))
}

fn is_plain(attributes: &[Attribute]) -> bool {
    attributes.iter().all(|attribute| is_plain_meta(&attribute.meta))
}

fn is_plain_meta(meta: &Meta) -> bool {
    let first = meta.path().segments.first().map(|it| it.ident.to_string()).unwrap_or_default();
    let inner =
        || meta.require_list().and_then(|it| it.parse_args_with(Punctuated::<Meta, Token![,]>::parse_terminated));
    match &*first {
        "inline" => !meta.to_token_stream().to_string().contains("always"),
        "cfg_attr" => inner().is_ok_and(|all| all.iter().skip(1).all(is_plain_meta)),
        "derive" => {
            inner().is_ok_and(|all| all.iter().all(|it| PLAIN_DERIVES.split(' ').any(|name| it.path().is_ident(name))))
        }
        _ => PLAIN.split_whitespace().any(|name| name == first),
    }
}

fn module_of(file: &Path) -> String {
    let named = if file.ends_with("mod.rs") { file.parent().unwrap_or(file) } else { file };
    named.file_stem().unwrap_or_default().display().to_string()
}

fn body_of(function: &str) -> String {
    format!("fn {function}")
}

fn docs_of(item: &str) -> String {
    format!("the documentation of {}", if item.is_empty() { "the crate" } else { item })
}

fn docs_in(file: &str) -> String {
    format!("the documentation in {file}")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Whether an edit reruns the doctest of `shown`, which links only that function.
    fn reruns(other: &str, from: &str, to: &str) -> bool {
        let folder = tempfile::tempdir().unwrap();
        let (file, source) =
            (folder.path().join("lib.rs"), format!("/// ```\n/// shown();\n/// ```\npub fn shown() {{ 1; }}\n{other}"));
        let [before, after] = [source.clone(), source.replace(from, to)].map(|text| {
            std::fs::write(&file, text).unwrap();
            Outline::of(std::slice::from_ref(&file), &folder.path().join("cache")).unwrap()
        });
        assert_ne!(before.exact, after.exact);
        let mut keys = before.keys(&file, "shown", true).into_iter().chain(before.body("shown"));
        keys.any(|key| before.checksum(&key) != after.checksum(&key))
    }

    #[test]
    fn a_doctest_depends_on_its_text_on_what_it_links_and_on_all_declarations() {
        assert!(
            reruns("", "1;", "2;")
                && reruns("", "shown();", "shown(); 7;")
                && reruns("fn other(a: u8) {}", "u8", "u16")
        );
        assert!(!reruns("", "pub fn", "// A comment.\npub fn"));
        for other in [
            "fn f() { 7; }",
            "fn f() { if !(7 > 1) { panic!(\"7\") } }",
            "impl A { #[inline] fn f() { 7; } }",
            "/// ```7\nstruct A;",
            "#[cfg(test)] mod tests { fn f7() {} }",
        ] {
            assert!(!reruns(other, "7", "8"), "{other}");
        }
    }

    #[test]
    fn a_body_that_can_matter_without_its_symbol_counts_as_a_declaration() {
        for other in [
            "const fn f() -> u8 { 7 }",
            "async fn f() { 7; }",
            "fn f() -> impl Sized { 7 }",
            "#[inline(always)] fn f() { 7; }",
            "#[cfg_attr(unix, traced)] fn f() { 7; }",
            "fn f() { if true { plugins::submit!(7); } }",
            "#[service] impl A { fn f() { 7; } }",
            "fn f() { impl A { const N: u8 = 7; } }",
            "fn f<T>() { const { assert!(size_of::<T>() < 7) } }",
            "macro_rules! m { () => { fn f() { 7; } } }",
            "fn f() { 7; } fn g() -> u32 { line!() }",
            "#[derive(Parser)] struct A { /** Up to 7. */ a: u8 }",
        ] {
            assert!(reruns(other, "7", "8"), "{other}");
        }
    }
}
