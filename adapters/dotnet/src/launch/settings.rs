//! The test platform's settings, from run settings (XML), from `testconfig.json` and the like, and from options.
//!
//! Selection needs to know only which settings are present, so their names are kept without their nesting. Comments and
//! values are never taken for names.

use std::collections::BTreeSet;
use std::error::Error;
use std::path::{Path, PathBuf};
use std::{fs, io};

use ekstazi_adapter::xml;
use ekstazi_base::{exact_text, text};
use quick_xml::events::Event;
use quick_xml::{Reader, XmlVersion};
use serde_json::Value;

#[derive(Clone, Copy)]
pub enum Format {
    Xml,
    Json,
}

/// All names are in lower case, and must be asked for in lower case.
#[derive(Debug, Default)]
pub struct Settings {
    /// The names of the elements, attributes, keys and options.
    names: BTreeSet<String>,
    /// The `friendlyName` of each data collector and each logger in the run settings.
    collectors: BTreeSet<String>,
    results_folder: Option<PathBuf>,
    /// The exact bytes of each file.
    files: Vec<String>,
    unreadable: Option<String>,
}

impl Settings {
    /// A missing file counts as an empty one: the test platform either ignores it or fails.
    pub fn add_file(&mut self, path: &Path, format: Format) {
        let parsed = match fs::read(path) {
            Ok(bytes) => {
                self.files.push(exact_text::of_bytes(&bytes).into_owned());
                let parsed = self.parse(&text::decode(&bytes), format);
                self.results_folder = self.results_folder.take().map(|folder| path.with_file_name(folder));
                parsed
            }
            Err(error) => {
                self.files.push(String::new());
                if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error.into()) }
            }
        };
        if let Err(error) = parsed {
            let why = format!("cannot read the settings in {} ({error}); repair the file to select", path.display());
            self.unreadable.get_or_insert(why);
        }
    }

    /// A value may contain settings of its own, as in `-- NUnit.Where=cat==Slow` or `--collect "Name;Threshold=80"`.
    pub fn add_option(&mut self, name: &str, values: &[String]) {
        self.add_name(name);
        for part in values.iter().flat_map(|value| value.split(';')) {
            if let Some((name, _)) = part.split_once(['=', ':']) {
                self.add_name(name);
            }
        }
    }

    pub fn has(&self, name: &str) -> bool {
        self.names.contains(name)
    }

    /// Whether a setting's name contains `part`, as `coverlet-threshold` and `thresholdtype` contain `threshold`.
    pub fn has_name_with(&self, part: &str) -> bool {
        self.names.iter().any(|name| name.contains(part))
    }

    pub fn has_collector(&self, friendly_name: &str) -> bool {
        self.collectors.contains(friendly_name)
    }

    /// The run settings' `ResultsDirectory`.
    pub fn results_folder(&self) -> Option<PathBuf> {
        self.results_folder.clone()
    }

    /// Text that changes with any byte of the files.
    pub fn content_of_files(&self) -> String {
        self.files.join("\n")
    }

    /// Why a file could not be parsed. It may then contain any setting.
    pub fn unreadable(&self) -> Option<&str> {
        self.unreadable.as_deref()
    }

    fn parse(&mut self, text: &str, format: Format) -> Result<(), Box<dyn Error>> {
        match format {
            Format::Xml => self.add_xml(text)?,
            Format::Json => self.add_json(&serde_json::from_str(&strict_json(text))?),
        }
        Ok(())
    }

    /// Options write nested names with dots, and JSON keys may write them with colons.
    fn add_name(&mut self, name: &str) {
        self.names.extend(name.split(['.', ':']).map(|part| part.trim().to_lowercase()));
    }

    fn add_xml(&mut self, text: &str) -> Result<(), Box<dyn Error>> {
        let (mut reader, mut open_elements) = (Reader::from_str(text), 0);
        loop {
            let tag = match reader.read_event()? {
                Event::Start(tag) if tag.name().as_ref() == b"ResultsDirectory" => {
                    self.results_folder = Some(xml::content(&mut reader)?.trim().replace('\\', "/").into());
                    tag
                }
                Event::Start(tag) => {
                    open_elements += 1;
                    tag
                }
                Event::Empty(tag) => tag,
                Event::End(_) => {
                    open_elements -= 1;
                    continue;
                }
                Event::Eof if open_elements == 0 => return Ok(()),
                Event::Eof => return Err("an element is not closed".into()),
                _ => continue,
            };
            self.add_name(str::from_utf8(tag.name().as_ref())?);
            for attribute in tag.attributes() {
                let attribute = attribute?;
                self.add_name(str::from_utf8(attribute.key.as_ref())?);
                if attribute.key.as_ref().eq_ignore_ascii_case(b"friendlyName") {
                    self.collectors.insert(attribute.normalized_value(XmlVersion::Implicit1_0)?.to_lowercase());
                }
            }
        }
    }

    fn add_json(&mut self, value: &Value) {
        for (key, member) in value.as_object().into_iter().flatten() {
            self.add_name(key);
            self.add_json(member);
        }
        for item in value.as_array().into_iter().flatten() {
            self.add_json(item);
        }
    }
}

/// Removes the comments and trailing commas, which .NET's JSON readers allow and `serde_json` does not.
fn strict_json(text: &str) -> String {
    let (mut strict, mut rest) = (String::new(), text);
    let (mut is_in_string, mut is_escaped) = (false, false);
    while let Some(character) = rest.chars().next() {
        if is_in_string {
            is_in_string = is_escaped || character != '"';
            is_escaped = !is_escaped && character == '\\';
        } else if rest.starts_with("//") {
            rest = rest.trim_start_matches(|it| it != '\n' && it != '\r');
            continue;
        } else if let Some((_, after)) = rest.strip_prefix("/*").and_then(|comment| comment.split_once("*/")) {
            rest = after;
            continue;
        } else if matches!(character, '}' | ']') && strict.trim_end().ends_with(',') {
            strict.truncate(strict.trim_end().len() - 1);
        } else {
            is_in_string = character == '"';
        }
        strict.push(character);
        rest = &rest[character.len_utf8()..];
    }
    strict
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: impl AsRef<[u8]>, format: Format) -> Settings {
        let file = tempfile::NamedTempFile::new().unwrap();
        fs::write(&file, bytes).unwrap();
        let mut settings = Settings::default();
        settings.add_file(file.path(), format);
        settings
    }

    fn utf16(text: &str) -> Vec<u8> {
        text.encode_utf16().flat_map(u16::to_le_bytes).collect()
    }

    #[test]
    fn only_elements_and_attributes_of_xml_are_settings() {
        let xml = "<RunSettings>\r\n<!-- <Threshold>80</Threshold> --><NUnit><Where>é threshold</Where></NUnit>\
                   <DataCollector friendlyName = 'Code Coverage' /></RunSettings>";
        let marked = format!("\u{feff}{xml}");
        for bytes in [xml.as_bytes(), marked.as_bytes(), &utf16(&marked)] {
            let settings = read(bytes, Format::Xml);
            assert!(settings.has("where") && settings.has_collector("code coverage"));
            assert_eq!((settings.has_name_with("threshold"), settings.unreadable()), (false, None));
        }
    }

    #[test]
    fn json_may_have_comments_and_trailing_commas() {
        let json = r#"{ // "commandLineOptions": {}
            "url": "http://é/*\",]\\", /* "threshold": 1, */ "mstest:execution": [{ "Chains": [1,], }, /**/ ],
        }"#;
        let settings = read(json, Format::Json);
        assert_eq!(settings.unreadable(), None);
        assert_eq!(Vec::from_iter(settings.names), ["chains", "execution", "mstest", "url"]);
    }

    #[test]
    fn a_file_that_cannot_be_parsed_is_reported() {
        for xml in [&b"<RunSettings>"[..], b"<a></b>", b"</a>", b"<a><!-- </a>", b"<a b></a>", &utf16("<a></a>")] {
            assert!(read(xml, Format::Xml).unreadable().is_some(), "{xml:?}");
        }
        for json in ["", "{", "{} /*", r#"{ "a": "b }"#] {
            assert!(read(json, Format::Json).unreadable().is_some(), "{json}");
        }
    }

    #[test]
    fn every_byte_of_a_file_counts() {
        let content = |bytes: &[u8]| read(bytes, Format::Xml).content_of_files();
        assert_eq!(content("<a>é</a>\r\n".as_bytes()), "<a>é</a>\r\n");
        assert_ne!(content(b"<a>\xe9</a>"), content(b"<a>\xe8</a>"));
    }

    #[test]
    fn a_path_among_the_options_is_no_setting() {
        let mut settings = Settings::default();
        settings.add_option("", &["/src/Threshold.Tests/A.dll".into()]);
        assert!(!settings.has_name_with("threshold"));
        settings.add_option("collect", &["XPlat Code Coverage;Threshold=80".into()]);
        assert!(settings.has("threshold"));
    }
}
