//! Small helpers for reading and writing test reports.

use std::io;

use ekstazi_base::exact_text;
use quick_xml::events::BytesStart;
use quick_xml::{ElementWriter, XmlVersion};

/// Writes a document into memory.
pub type Writer = quick_xml::Writer<Vec<u8>>;

/// Starts an element whose attributes may hold any text.
pub fn element<'w>(writer: &'w mut Writer, name: &'w str, attributes: &[(&str, &str)]) -> ElementWriter<'w, Vec<u8>> {
    let start = writer.create_element(name);
    attributes.iter().fold(start, |element, (key, value)| element.with_attribute((*key, text(value).as_str())))
}

/// Spells out the characters that XML cannot hold, and the bytes that are not UTF-8.
pub fn text(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    for character in text.replace("\r\n", "\n").chars() {
        match (character, exact_text::byte_for(character)) {
            (_, Some(byte)) => plain += &format!("\\x{byte:02x}"),
            ('\n' | '\t', _) => plain.push(character),
            _ if character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}') => {
                plain.extend(character.escape_default())
            }
            _ => plain.push(character),
        }
    }
    plain
}

/// The value of an attribute, which is empty if the element lacks it.
pub fn attribute(element: &BytesStart, name: &str) -> io::Result<String> {
    let Some(attribute) = element.try_get_attribute(name).map_err(io::Error::other)? else { return Ok(String::new()) };
    Ok(attribute.normalized_value(XmlVersion::Implicit1_0).map_err(io::Error::other)?.into_owned())
}

/// The element with numbers added to those of these attributes that it has.
pub fn with_added(element: &BytesStart, additions: &[(&str, usize)]) -> io::Result<BytesStart<'static>> {
    let mut changed = element.to_owned();
    changed.clear_attributes();
    for attribute in element.attributes() {
        let attribute = attribute.map_err(io::Error::other)?;
        let number = str::from_utf8(&attribute.value).ok().and_then(|it| it.parse::<usize>().ok());
        match additions.iter().find(|(name, _)| name.as_bytes() == attribute.key.as_ref()).zip(number) {
            Some(((name, more), number)) => changed.push_attribute((*name, &*number.saturating_add(*more).to_string())),
            None => changed.push_attribute(attribute),
        }
    }
    Ok(changed)
}

/// The text between an element that has just started and its end, without any markup.
pub fn content(reader: &mut quick_xml::Reader<&[u8]>) -> io::Result<String> {
    use quick_xml::events::Event;
    let (mut content, mut depth) = (String::new(), 0_usize);
    loop {
        match reader.read_event().map_err(io::Error::other)? {
            Event::Text(part) => content += &ekstazi_base::text::decode(&part),
            Event::CData(part) => content += &ekstazi_base::text::decode(&part),
            Event::GeneralRef(name) => {
                let reference = format!("&{};", ekstazi_base::text::decode(&name));
                content += &quick_xml::escape::unescape(&reference).unwrap_or(reference.as_str().into());
            }
            Event::Start(_) => depth += 1,
            Event::End(_) if depth > 0 => depth -= 1,
            Event::End(_) | Event::Eof => return Ok(content),
            _ => {}
        }
    }
}
