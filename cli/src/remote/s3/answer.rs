//! What S3 and STS say when they refuse a request.
//!
//! Only codes are shown. The rest of an error may quote the request, with its key and its token.

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::remote::http::Answer;
use crate::remote::retry::Trouble;

/// The codes that ask for another try, though their status may not.
const PASSING: [&str; 7] = [
    "SlowDown",
    "RequestTimeout",
    "InternalError",
    "OperationAborted",
    "IncompleteBody",
    "Throttling",
    "IDPCommunicationError",
];

impl Answer {
    /// The text of the first element of this name.
    pub(super) fn element(&self, name: &str) -> Option<String> {
        let mut reader = Reader::from_reader(self.body.as_slice());
        loop {
            match reader.read_event().ok()? {
                Event::Start(start) if start.local_name().as_ref() == name.as_bytes() => {
                    let text = reader.read_text(start.name()).ok()?;
                    return Some(quick_xml::escape::unescape(text.decode().ok()?.trim()).ok()?.into_owned());
                }
                Event::Eof => return None,
                _ => {}
            }
        }
    }

    pub(super) fn code(&self) -> Option<String> {
        self.element("Code").filter(|code| is_word(code))
    }

    /// The region that the bucket is in, where the answer names it.
    pub(super) fn region(&self) -> Option<String> {
        self.header("x-amz-bucket-region").map(Into::into).or_else(|| self.element("Region")).filter(|it| is_word(it))
    }

    /// The status and the code, as in `503 Service Unavailable (SlowDown)`.
    pub(super) fn summary(&self) -> String {
        self.code().map_or_else(|| self.status.to_string(), |code| format!("{} ({code})", self.status))
    }

    pub(super) fn trouble(&self, why: String) -> Trouble {
        if self.may_pass() || self.code().is_some_and(|code| PASSING.contains(&code.as_str())) {
            Trouble::Passing(why, self.retry_after())
        } else {
            Trouble::Lasting(why)
        }
    }
}

/// Whether text may be a code or a region.
pub fn is_word(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
