//! The framing of the hook protocol, which `docs/reference/hook-protocol.md` describes.

use std::borrow::Cow;
use std::io::{BufRead, BufWriter, Write};

use ekstazi_base::{Error, exact_text, lines};

const GREETING: &str = "ekstazi-hook";
const VERSION: &str = "1";

/// The connection between a hook and the binary during one execution of tests. Each message is a line of fields.
pub struct HookConnection<'a> {
    input: Box<dyn BufRead + 'a>,
    output: BufWriter<Box<dyn Write + 'a>>,
}

impl<'a> HookConnection<'a> {
    /// A connection over these two streams.
    pub fn new(input: impl BufRead + 'a, output: impl Write + 'a) -> Self {
        Self { input: Box::new(input), output: BufWriter::new(Box::new(output)) }
    }

    /// Reads the hook's first line, and returns the name of the adapter that the hook asks for.
    pub fn greeting(&mut self) -> Result<String, Error> {
        match self.read(GREETING)?.as_slice() {
            [greeting, version, adapter] if greeting == GREETING && version == VERSION => Ok(adapter.clone()),
            _ => Err(Error::Protocol(format!(
                "the first line must be {GREETING}, {VERSION} and an adapter's name, with tabs between"
            ))),
        }
    }

    /// Flushes the output, then reads lines up to the line `last`, which is not returned.
    pub fn read_until(&mut self, last: &str) -> Result<Vec<Vec<String>>, Error> {
        let mut lines = Vec::new();
        loop {
            match self.read(last)? {
                line if line == [last] => return Ok(lines),
                line => lines.push(line),
            }
        }
    }

    /// Buffers a line. It is sent at the latest before the next read, or when the connection is dropped.
    pub fn send<T: AsRef<str>>(&mut self, fields: impl IntoIterator<Item = T>) -> Result<(), Error> {
        self.output.write_all(&exact_text::to_bytes(&lines::join(fields))).map_err(broken)
    }

    /// Flushes the output, then reads one line. If the input has ended, the error says that `awaited` was expected.
    pub fn read(&mut self, awaited: &str) -> Result<Vec<String>, Error> {
        self.output.flush().map_err(broken)?;
        let mut line = Vec::new();
        if self.input.read_until(b'\n', &mut line).map_err(broken)? == 0 {
            return Err(Error::Protocol(format!("its input ended before `{awaited}`")));
        }
        Ok(lines::split(exact_text::of_bytes(&line).trim_end_matches(['\r', '\n']))
            .into_iter()
            .map(Cow::into_owned)
            .collect())
    }
}

fn broken(error: std::io::Error) -> Error {
    Error::Protocol(error.to_string())
}
