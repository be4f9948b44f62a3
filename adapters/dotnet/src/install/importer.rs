//! Finds the place for our `<Import>` line in a `Directory.Build.targets`.

use std::fs;
use std::path::{Path, PathBuf};

use ekstazi_adapter::FilePatch;
use quick_xml::Reader;
use quick_xml::events::Event;

use crate::error::Error;
use crate::toolchain::Hooks;

const NAME: &str = "Directory.Build.targets";

/// The text before our line in a file that `init` creates. Neither may ever change, because `init --remove` finds both
/// by their text.
const NEW_FILE: &str = r#"<Project>
  <!-- Made by `ekstazi init`. MSBuild reads only the nearest file of this name, so this one imports the next above. -->
  <PropertyGroup>
    <_TargetsAbove>$([MSBuild]::GetPathOfFileAbove('Directory.Build.targets', '$(MSBuildThisFileDirectory)../'))</_TargetsAbove>
  </PropertyGroup>
  <Import Project="$(_TargetsAbove)" Condition="'$(_TargetsAbove)' != '' and '$(_TargetsAbove)' != '$(MSBuildThisFileFullPath)'" />
"#;

pub struct Importer {
    path: PathBuf,
    /// The file's content with `?` for each non-ASCII byte, so that offsets into it are byte offsets in any encoding.
    /// `None` if there is no file.
    text: Option<String>,
    /// The relative path from this file to `ekstazi.targets`.
    targets: String,
}

/// The parts of the XML that decide where our line goes.
#[derive(Default)]
struct Outline {
    /// The offset of `</Project>`, or of the slash in `<Project/>`.
    end: usize,
    first_child: Option<usize>,
    /// The attributes of each import.
    imports: Vec<String>,
}

impl Importer {
    /// Reads the file in `folder`, which is `top` or a folder below it.
    pub fn of(folder: &Path, top: &Path) -> Result<Self, Error> {
        let path = folder.join(NAME);
        let names = fs::read_dir(folder).map_err(Error::file("list", folder))?.flatten().map(|it| it.file_name());
        let text = match names.filter(|name| name.eq_ignore_ascii_case(NAME)).max_by_key(|name| name == NAME) {
            None => None,
            Some(name) if name == NAME => Some(fs::read(&path).map_err(Error::file("read", &path))?),
            Some(name) => {
                let path = folder.join(name);
                return Err(Error::Unsupported(format!(
                    "MSBuild ignores {} where file names are case-sensitive; rename it to {NAME}",
                    path.display()
                )));
            }
        };
        let text = text.map(|bytes| bytes.iter().map(|&it| if it.is_ascii() { it.into() } else { '?' }).collect());
        let depth = folder.components().count() - top.components().count();
        Ok(Self { path, text, targets: "../".repeat(depth) + Hooks::TARGETS })
    }

    /// Whether this file needs our line because it imports no `Directory.Build.targets` above it. This is also true
    /// once it has the line, so that `init --remove` finds it.
    pub fn hides_those_above(&self) -> bool {
        let imports_above = |outline: Outline| outline.imports.iter().any(|import| import.contains(NAME));
        self.text.as_ref().is_some_and(|text| text.contains(Hooks::TARGETS) || !outline(text).is_ok_and(imports_above))
    }

    /// `None` if the file already imports the `ekstazi.targets` of another build.
    pub fn patch(&self) -> Result<Option<FilePatch>, Error> {
        let Self { path, text, targets } = self;
        let line =
            format!(r#"<Import Project="{targets}" Condition="Exists('{targets}') and '$(EkstaziImported)' == ''" />"#);
        let indented =
            |indent: &str| FilePatch::lines(path.clone(), format!("{indent}{line}\n")).framed(NEW_FILE, "</Project>\n");
        let opening = format!(">\n  <!-- `ekstazi init` opened this empty element. -->\n  {line}\n</Project");
        let opened = FilePatch::lines(path.clone(), &opening).instead_of("/");
        let text = match text {
            Some(text) if text.replace('\r', "").contains(&opening) => return Ok(Some(opened)),
            // Zero bytes mean UTF-16. `FilePatch` refuses such a file, and tells the user what to do.
            Some(text) if !text.contains('\0') => text,
            _ => return Ok(Some(indented("  "))),
        };
        if let Some(start) = text.find(&line) {
            return Ok(Some(indented(blanks_before(text, start))));
        }
        let outline = outline(text).map_err(|detail| Error::Xml { path: path.clone(), detail })?;
        let is_anothers =
            |import: &String| import.contains(Hooks::TARGETS) && !import.contains(&format!("\"{targets}"));
        if outline.imports.iter().any(is_anothers) {
            Ok(None)
        } else if text[outline.end..].starts_with('/') {
            Ok(Some(opened.at(outline.end)))
        } else {
            let indent = outline.first_child.map_or("  ", |start| blanks_before(text, start));
            Ok(Some(indented(indent).at(outline.end - blanks_before(text, outline.end).len())))
        }
    }
}

fn blanks_before(text: &str, offset: usize) -> &str {
    &text[text[..offset].trim_end_matches([' ', '\t']).len()..offset]
}

fn outline(text: &str) -> Result<Outline, String> {
    let (mut reader, mut outline, mut depth) = (Reader::from_str(text), Outline::default(), 0);
    loop {
        let start = reader.buffer_position() as usize;
        let event = reader.read_event().map_err(|error| error.to_string())?;
        match &event {
            Event::Start(tag) | Event::Empty(tag) if depth == 0 && tag.name().as_ref() != b"Project" => {
                return Err("its root element is not <Project>".into());
            }
            Event::Empty(_) if depth == 0 => {
                return Ok(Outline { end: reader.buffer_position() as usize - 2, ..outline });
            }
            Event::Start(tag) | Event::Empty(tag) => {
                if depth == 1 {
                    outline.first_child.get_or_insert(start);
                }
                if tag.name().as_ref() == b"Import" {
                    outline.imports.push(String::from_utf8_lossy(tag.attributes_raw()).into_owned());
                }
                depth += usize::from(matches!(event, Event::Start(_)));
            }
            Event::End(_) if depth == 1 => return Ok(Outline { end: start, ..outline }),
            Event::End(_) => depth -= 1,
            Event::Eof => return Err("it has no whole <Project> element".into()),
            _ => {}
        }
    }
}
