//! Reads the responses of S3 and STS.
//!
//! Of an error, only the code is shown. The rest may quote the request, with its key and token.

use quick_xml::Reader;
use quick_xml::events::Event;

use crate::remote::http::Answer;
use crate::remote::retry::RequestError;

/// Error codes that are worth a retry, whatever their HTTP status.
const TRANSIENT_CODES: [&str; 7] = [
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

    pub(super) fn to_error(&self, why: String) -> RequestError {
        if self.is_transient() || self.code().is_some_and(|code| TRANSIENT_CODES.contains(&code.as_str())) {
            RequestError::Transient(why, self.retry_after())
        } else {
            RequestError::Permanent(why)
        }
    }
}

/// Whether text looks like an error code or a region, and so is safe to print.
pub fn is_word(text: &str) -> bool {
    (1..=64).contains(&text.len()) && text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
}
