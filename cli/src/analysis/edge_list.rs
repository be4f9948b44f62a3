//! The CSV file that `analyze order --graph` reads.

use std::fs;
use std::path::Path;

use ekstazi_analysis::integration::{Coupling, Problem};
use ekstazi_base::Error;

use crate::os::exit::Failure;

const LARGEST: u64 = 64 << 20;
const COLUMNS: [&str; 4] = ["from", "to", "attributes", "methods"];

pub fn read(path: &Path) -> Result<Problem, Failure> {
    let wrong = |why: String| Failure::usage(format!("{}: {why}", path.display()));
    if fs::metadata(path).is_ok_and(|file| file.len() > LARGEST) {
        return Err(wrong(format!("it is larger than {} MiB, which is the limit", LARGEST >> 20)));
    }
    let text = fs::read_to_string(path).map_err(|error| match error.kind() {
        std::io::ErrorKind::InvalidData => wrong("it is not UTF-8; save it as CSV in UTF-8".into()),
        _ => Failure::usage(Error::file("read", path)(error)),
    })?;
    parse(&text).map_err(wrong)
}

fn parse(text: &str) -> Result<Problem, String> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).flexible(true).from_reader(text.as_bytes());
    let titles = reader.headers().map_err(|error| error.to_string())?.clone();
    let column = |name: &str| titles.iter().position(|title| title.eq_ignore_ascii_case(name));
    let ([Some(from), Some(to), Some(attributes), Some(methods)], inherits) = (COLUMNS.map(column), column("inherits"))
    else {
        return Err(format!("the first line must name the columns {}, with commas between them", COLUMNS.join(",")));
    };
    let (mut classes, mut edges) = (Vec::new(), Vec::new());
    for row in reader.records() {
        let row = row.map_err(|error| error.to_string())?;
        let (line, cell) = (row.position().map_or(0, csv::Position::line), |at: usize| row.get(at).unwrap_or_default());
        let count = |at: usize| {
            cell(at)
                .parse()
                .map_err(|_| format!("line {line}: {} is `{:.40}`; write a whole number", &titles[at], cell(at)))
        };
        if row.iter().skip(titles.len()).any(|cell| !cell.is_empty()) {
            return Err(format!("line {line} has more cells than the header; put quotes around a name with a comma"));
        } else if [to, attributes, methods].map(cell) == [""; 3] {
            if !cell(from).is_empty() {
                classes.push(cell(from).to_owned());
            }
        } else if cell(from).is_empty() || cell(to).is_empty() {
            return Err(format!("line {line} lacks the name of a class"));
        } else {
            let is_superclass = match inherits.map_or("", cell).to_lowercase().as_str() {
                "1" | "true" | "yes" => true,
                "" | "0" | "false" | "no" => false,
                other => return Err(format!("line {line}: inherits is `{other:.40}`; write 1 or 0")),
            };
            let coupling = Coupling { attributes: count(attributes)?, methods: count(methods)?, is_superclass };
            edges.push((cell(from).to_owned(), cell(to).to_owned(), coupling));
        }
    }
    Ok(Problem::new(classes.iter().map(String::as_str), edges.iter().map(|(from, to, it)| (&**from, &**to, *it))))
}
