//! Matches the name given to `why` against the keys of recorded dependencies.

use std::path::{Path, PathBuf};

use ekstazi_base::{exact_text, normalised};
use ekstazi_core::config::{DeclaredInputs, Settings};
use ekstazi_core::model::{Key, Kind, VariableGroup};
use ekstazi_core::project::Project;

/// The extensions of the files whose path tells the name of the type in them.
const TYPE_FILES: [&str; 5] = ["java", "kt", "scala", "groovy", "class"];

/// The extensions of the files that are, by convention, named after their type, in any folder.
const NAMESAKE_FILES: [&str; 3] = ["cs", "fs", "vb"];

/// A name that may be a path, type, method, variable or property. Every reading is tried.
pub struct Query<'a> {
    text: &'a str,
    settings: &'a Settings,
    absolute: PathBuf,
    /// The path from the project root with `/` between its parts, or the absolute one if it is outside.
    path: String,
}

impl<'a> Query<'a> {
    /// A path in `text` is relative to `folder`.
    pub fn new(text: &'a str, folder: &Path, project: &'a Project) -> Self {
        let absolute = normalised(&folder.join(text));
        let path = absolute.strip_prefix(&project.root).unwrap_or(&absolute);
        let path = exact_text::slashed(path);
        Self { text, settings: &project.settings, absolute, path }
    }

    /// Whether the settings make every test depend on it.
    pub fn runs_everything(&self) -> bool {
        self.settings.run_everything.matches(&self.path)
    }

    /// Whether a test that depends on `key` depends on the thing asked for.
    pub fn matches(&self, key: &Key) -> bool {
        let name = key.name.as_str();
        let declared = |applies: &dyn Fn(&DeclaredInputs) -> bool| {
            let mut tables = self.settings.inputs.iter();
            tables
                .any(|table| applies(table) && (table.paths.matches(&self.path) || table.variables.matches(self.text)))
        };
        match key.kind {
            Kind::Module => self.absolute.is_file() && without_type_extension(&self.path).or(self.namesake()).is_some(),
            kind if kind.is_code() => name == self.path || self.matches_code(name) || self.matches_function(name),
            Kind::Listing if self.absolute.exists() && self.is_entry_of(name) => true,
            kind if kind.is_path() => name == self.text || self.is_at_or_above(name),
            Kind::Resource | Kind::ParsedResource | Kind::ResourcePresence | Kind::ResourceListing | Kind::Stamp => {
                let resource = name.split('#').next().unwrap_or(name);
                resource == self.text.trim_start_matches('/') || ends_with(&self.path, resource, &['/'])
            }
            Kind::Variables => self.looks_like_a_variable() && VariableGroup::parse(name).contains(self.text),
            Kind::Properties => !name.is_empty() && VariableGroup::parse(name).contains(self.text),
            Kind::Declared => declared(&|table| table.tests.matches_unit(name)),
            Kind::Outside => {
                let (name, unit) = key.without_unit();
                ends_with(name, self.text, &[':']) || declared(&|table| table.stands_for(name, unit))
            }
            Kind::Custom => ends_with(name, self.text, &[':']),
            Kind::LibraryEntry => name == self.text,
            Kind::GlobalInput | Kind::Library => {
                name == self.text || name.split([' ', ':']).any(|word| word == self.text)
            }
            _ => name == self.text,
        }
    }

    fn matches_code(&self, name: &str) -> bool {
        let (owner, _) = name.split_once('#').unwrap_or((name, ""));
        let outermost = owner.split(['$', '+', '`']).next().unwrap_or(owner);
        // Kotlin puts the functions of `Tax.kt` into a class `TaxKt`.
        let is_in_file = [outermost, outermost.trim_end_matches("Kt"), owner].iter().any(|name| {
            let place = name.replace('.', "/");
            without_type_extension(&self.path).is_some_and(|file| ends_with(file, &place, &['/']))
                || without_type_extension(self.text).is_some_and(|file| ends_with(&place, file, &['/']))
        });
        let dotted = |name: &str| name.replace(['#', '$', '+'], ".").replace(' ', "");
        let without_parameters = name.split('(').next().unwrap_or(name);
        let wanted = dotted(self.text);
        is_in_file
            || self.namesake().is_some_and(|file| ends_with(outermost, file, &['.']))
            || [name, without_parameters, owner, outermost]
                .iter()
                .any(|name| ends_with(&dotted(name), &wanted, &['.', ':']))
    }

    /// The type after which a source file such as `Tax.cs` or `Tax.Rates.cs` is named.
    fn namesake(&self) -> Option<&str> {
        let (stem, extension) = self.path.rsplit('/').next()?.rsplit_once('.')?;
        stem.split('.').next().filter(|_| NAMESAKE_FILES.contains(&extension))
    }

    /// A Rust function matches any consecutive segments of its path, or the file of its module.
    fn matches_function(&self, name: &str) -> bool {
        let module = self.path.strip_suffix(".rs").map(|file| {
            let inside = file.rsplit_once("src/").map_or(file.rsplit('/').next().unwrap_or(file), |(_, inside)| inside);
            inside.trim_end_matches("/mod").replace('/', "::")
        });
        let path = name.split(" in program ").next().unwrap_or(name);
        // `<app::Cart as core::fmt::Debug>::fmt` reads as `app::Cart::fmt`.
        let plain = match path.split_once(" as ").zip(path.rsplit_once(">::")) {
            Some(((owner, _), (_, method))) => format!("{owner}::{method}"),
            None => path.to_owned(),
        };
        let plain = format!("::{}::", plain.replace(['<', '>'], ""));
        name.contains("::") && plain.contains(&format!("::{}::", module.as_deref().unwrap_or(self.text)))
    }

    /// Whether the path asked for is `name`, or a folder above it.
    fn is_at_or_above(&self, name: &str) -> bool {
        Path::new(name.trim_start_matches("./")).starts_with(&self.path)
    }

    fn is_entry_of(&self, folder: &str) -> bool {
        Path::new(&self.path).parent() == Some(Path::new(folder.trim_start_matches("./")))
    }

    fn looks_like_a_variable(&self) -> bool {
        self.text.chars().all(|letter| letter.is_ascii_uppercase() || letter.is_ascii_digit() || letter == '_')
    }
}

/// Whether `name` is `end`, or ends with it just after one of the separators.
pub fn ends_with(name: &str, end: &str, separators: &[char]) -> bool {
    !end.is_empty() && name.strip_suffix(end).is_some_and(|start| start.is_empty() || start.ends_with(separators))
}

fn without_type_extension(path: &str) -> Option<&str> {
    path.rsplit_once('.').filter(|(_, extension)| TYPE_FILES.contains(extension)).map(|(stem, _)| stem)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_thing_is_found_by_each_of_its_names_and_by_no_other() {
        let folder = tempfile::tempdir().unwrap();
        let project = Project::open(folder.path(), None).unwrap();
        let check = |kind, name: &str, right: &[&str], wrong: &[&str]| {
            let found = |text| Query::new(text, &project.root.join("src"), &project).matches(&Key::new(kind, name));
            for text in right {
                assert!(found(text), "{text} misses {name}");
            }
            for text in wrong {
                assert!(!found(text), "{text} finds {name}");
            }
        };
        let tax = ["Tax", "app.Tax", "Tax.on", "Tax#on(int, long)", "main/java/app/Tax.java", "Tax.java"];
        check(Kind::Code, "app.Tax#on(int,long)", &tax, &["ax", "app", "Tax.off", "Tax.on(int)", "other/Tax.java"]);
        check(Kind::Shape, "app.Tax$Rate", &["Tax", "Tax.Rate", "Tax$Rate", "app/Tax.java"], &["app/Rate.java"]);
        check(Kind::Type, "app.TaxKt", &["main/kotlin/app/Tax.kt"], &["app/Tax.txt"]);
        let nested = ["Tax", "Tax.Rate.On", "Shop.Tax+Rate", "Core/Tax.cs", "Tax.Rates.cs"];
        check(Kind::Code, "Shop.Tax+Rate#On(int)", &nested, &["Rate.cs", "ax.cs", "Shop.cs"]);
        let total = ["total", "Cart::total", "shop::cart", "cart.rs", "cart/mod.rs"];
        check(Kind::Code, "<shop::cart::Cart>::total", &total, &["tota", "art::total", "art.rs"]);
        check(Kind::Code, "<app::Cart as core::fmt::Debug>::fmt in program debug/app", &["Cart::fmt"], &["debug"]);
        check(Kind::File, "data/rates.txt", &["../data/rates.txt", "../data", "data/rates.txt"], &["../dat", "data"]);
        check(Kind::Resource, "app/a.txt", &["/app/a.txt", "test/resources/app/a.txt"], &["myapp/a.txt"]);
        check(Kind::Variables, "spring", &["SPRING_PORT"], &["PORT", "springboard"]);
        check(Kind::Variables, "*_SERVICE_HOST|spring", &["DB_SERVICE_HOST", "SPRING_PORT"], &["SERVICE_HOST_2"]);
        check(Kind::Outside, "process:uname", &["uname", "process:uname"], &["name"]);
    }
}
