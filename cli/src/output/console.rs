//! Prints messages to standard error and data to standard output.

use std::fmt::Write as _;
use std::io::{self, Write};

use anstream::AutoStream;
use anstyle::{AnsiColor, Style};
use clap::ColorChoice;
use ekstazi_base::exact_text;
use ekstazi_core::config::Options;

use crate::arguments::Global;
use crate::arguments::variables;
use crate::os::exit::Failure;

pub const GOOD: Style = AnsiColor::Green.on_default().bold();
pub const NEUTRAL: Style = AnsiColor::Cyan.on_default().bold();
pub const WARNING: Style = AnsiColor::Yellow.on_default().bold();
pub const BAD: Style = AnsiColor::Red.on_default().bold();

/// The width of the column of labels.
const MARGIN: usize = 11;

/// How many rows a list shows without `-v`.
const ROWS: usize = 10;

/// A name longer than this does not widen its column.
const WIDEST_NAME: usize = 60;

/// How messages are shown.
#[derive(Clone, Copy, Debug)]
pub struct Console {
    pub color: bool,
    pub verbosity: i8,
}

impl Console {
    pub fn new(global: &Global) -> Self {
        // An invalid value is ignored here. `main` reports it, and needs a console to do so.
        let choice = global.color.or_else(|| variables::choice(variables::COLOR).ok().flatten());
        let color = match choice.unwrap_or_default() {
            ColorChoice::Auto => AutoStream::choice(&io::stderr()) != anstream::ColorChoice::Never,
            choice => choice == ColorChoice::Always,
        };
        Self { color, verbosity: i8::from(global.verbose) - i8::from(global.quiet) }
    }

    pub fn is_verbose(self) -> bool {
        self.verbosity > 0
    }

    /// Starts a block of messages.
    pub fn block(self) -> Block {
        Block { console: self, text: String::new() }
    }

    /// Shows one line of status.
    pub fn status(self, style: Style, label: &str, text: &str) {
        self.block().status(style, label, text).show();
    }

    pub fn warn(self, message: &str) {
        self.block().message(WARNING, "warning", message).show_even_if_quiet();
    }

    pub fn error(self, message: &str) {
        self.block().message(BAD, "error", message).show_even_if_quiet();
    }
}

impl From<&Options> for Console {
    fn from(options: &Options) -> Self {
        Self { color: options.color, verbosity: options.verbosity }
    }
}

/// Lines that are printed in one write, so that the output of parallel modules does not interleave. All added text is
/// made [`printable`].
pub struct Block {
    console: Console,
    text: String,
}

impl Block {
    /// Adds a line with a label in the margin.
    pub fn status(&mut self, style: Style, label: &str, text: &str) -> &mut Self {
        let style = self.style(style);
        _ = writeln!(self.text, "{style}{label:>MARGIN$}{style:#} {}", printable(text));
        self
    }

    /// Adds lines beside the margin, with a label for the first.
    pub fn paragraph(&mut self, style: Style, label: &str, lines: &[String]) -> &mut Self {
        let labels = std::iter::once((style, label)).chain(std::iter::repeat((Style::new(), "")));
        for ((style, label), line) in labels.zip(lines) {
            self.status(style, label, line);
        }
        self
    }

    /// Adds two aligned columns beside the margin, cut short unless `-v` is given.
    pub fn rows(&mut self, rows: &[(String, String)]) -> &mut Self {
        let whole = self.console.is_verbose() || rows.len() <= ROWS + 1;
        let (shown, rest) = rows.split_at(if whole { rows.len() } else { ROWS });
        let width = |(name, _): &(String, String)| printable(name).chars().count();
        let width = shown.iter().map(width).filter(|width| *width <= WIDEST_NAME).max().unwrap_or(0);
        for (name, text) in shown {
            let line = format!("{:MARGIN$} {:width$}  {}", "", printable(name), printable(text));
            _ = writeln!(self.text, "{}", line.trim_end());
        }
        if !rest.is_empty() {
            _ = writeln!(self.text, "{:MARGIN$} and {} more; -v shows all", "", rest.len());
        }
        self
    }

    /// Adds a warning or an error, which may have several lines.
    pub fn message(&mut self, style: Style, label: &str, message: &str) -> &mut Self {
        let style = self.style(style);
        let lines: Vec<String> = message.lines().map(|line| printable(&line.replace('\t', "    "))).collect();
        _ = writeln!(self.text, "{style}{label}{style:#}: {}", lines.join("\n  "));
        self
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    /// Writes the block to standard error, unless `-q` is given.
    pub fn show(&self) {
        if self.console.verbosity >= 0 {
            self.show_even_if_quiet();
        }
    }

    pub fn show_even_if_quiet(&self) {
        // If standard error is closed, there is nowhere to report that.
        _ = AutoStream::always(io::stderr()).write_all(self.text.as_bytes());
    }

    fn style(&self, style: Style) -> Style {
        if self.console.color { style } else { Style::new() }
    }
}

/// Writes data to standard output. A closed pipe, as with `| head`, is not an error.
pub fn print(data: &str) -> Result<(), Failure> {
    let mut output = io::stdout().lock();
    match output.write_all(data.as_bytes()).and_then(|()| output.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::new(format!("cannot write to standard output: {error}")))
        }
        _ => Ok(()),
    }
}

/// Writes lines of data to standard output, each made [`printable`].
pub fn print_lines(lines: &[String]) -> Result<(), Failure> {
    print(&lines.iter().map(|line| printable(line) + "\n").collect::<String>())
}

/// The lines of a table whose first column is aligned left, and the others right.
pub fn columns(rows: &[Vec<String>]) -> Vec<String> {
    let width = |column: usize| rows.iter().filter_map(|row| row.get(column)).map(|cell| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &Vec<String>| {
        let cells = row.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match column {
            0 => format!("{cell:width$}"),
            _ => format!("  {cell:>width$}"),
        });
        cells.collect::<String>().trim_end().to_owned()
    };
    rows.iter().map(line).collect()
}

/// Escapes control characters, so that a name cannot send commands to the terminal or fake a line of output. A byte
/// that is not UTF-8 is shown as `\xNN`.
pub fn printable(text: &str) -> String {
    let mut printable = String::with_capacity(text.len());
    for character in text.chars() {
        if let Some(byte) = exact_text::byte_for(character) {
            _ = write!(printable, "\\x{byte:02x}");
        } else if character.is_control() || matches!(character, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}') {
            printable.extend(character.escape_default());
        } else {
            printable.push(character);
        }
    }
    printable
}
