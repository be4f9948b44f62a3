//! The text format of scenarios and bases.

use std::fs;
use std::path::Path;

/// A scenario: the base that it starts from, and its own steps.
pub struct Scenario {
    pub base: String,
    /// The matrix also runs the scenario on the bases whose names start with one of these comma-separated prefixes.
    pub base_prefix: String,
    /// The toolchains that it needs in place of, or beside, those of its base.
    pub needs: Vec<String>,
    pub steps: Vec<Step>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Step {
    File { path: String, text: String },
    Append { path: String, text: String },
    Edit { path: String, old: String, new: String },
    Template { path: String, text: String },
    Test { name: String, body: String },
    Marks(Vec<String>),
    Forget(Vec<String>),
    Command(Vec<String>),
    Options(Vec<String>),
    Env(Vec<(String, String)>),
    Shell(String),
    Inspect(String),
    Serve(Vec<String>),
    Move(Option<String>),
    OwnCache,
    Commit,
    Clone,
    S3,
    Shards(usize, Run),
    Plain(bool),
    Uninstall,
    Interrupt,
    Run(Run),
    Order(Vec<String>),
    Says(String),
    NeverSays(String),
}

impl Step {
    /// Whether the step may change what the Rust compiler reads.
    pub fn may_change_code(&self) -> bool {
        match self {
            Self::File { path, .. } | Self::Append { path, .. } | Self::Edit { path, .. } => {
                Path::new(path).extension().is_some_and(|it| it == "rs" || it == "toml")
            }
            _ => matches!(self, Self::Test { .. } | Self::Shell(_)),
        }
    }
}

/// One run of the build command, and what must come of it.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Run {
    pub arguments: Vec<String>,
    pub fails: bool,
    /// The tests that must run. `*` stands for all.
    pub runs: Vec<String>,
    /// The tests that are free to run. `*` stands for all.
    pub may: Vec<String>,
    /// The tests that must run too on a platform without the witness.
    pub unfollowed: Vec<String>,
    /// The tests that must run too on Windows.
    pub on_windows: Vec<String>,
}

/// Reads a scenario. `bases` is the folder that `include` looks in.
pub fn read_scenario(path: &Path, bases: &Path) -> Result<Scenario, String> {
    read(path, |text| parse_scenario(text, bases))
}

/// Reads the steps of a base, with those of the bases that it includes.
pub fn read_base(name: &str, bases: &Path) -> Result<Vec<Step>, String> {
    read(&bases.join(format!("{name}.txt")), |text| steps(sections(text)?, bases))
}

pub fn parse_scenario(text: &str, bases: &Path) -> Result<Scenario, String> {
    let mut sections = sections(text)?.into_iter();
    let head = sections.next().map(|section| section.words).unwrap_or_default();
    let (base, base_prefix) = match borrowed(&head)[..] {
        ["base", base] => (base, ""),
        ["base", base, "only"] => (base, base),
        ["base", base, limit] if limit.starts_with("only=") => (base, &limit["only=".len()..]),
        _ => return Err("the first step must be `base NAME [only | only=PREFIX]`".into()),
    };
    let (needs, rest): (Vec<_>, Vec<_>) =
        sections.partition(|section| section.words.first().is_some_and(|verb| verb == "needs"));
    Ok(Scenario {
        base: base.into(),
        base_prefix: base_prefix.into(),
        needs: needs.into_iter().flat_map(|section| section.words.into_iter().skip(1)).collect(),
        steps: steps(rest, bases)?,
    })
}

struct Section {
    line: usize,
    words: Vec<String>,
    text: String,
}

fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T, String> {
    let text = fs::read_to_string(path).map_err(|error| error.to_string());
    text.and_then(|text| parse(&text)).map_err(|error| format!("{}: {error}", path.display()))
}

fn sections(text: &str) -> Result<Vec<Section>, String> {
    let mut sections = Vec::new();
    for (line, content) in (1..).zip(text.lines()) {
        if let Some(head) = content.strip_prefix("--- ") {
            let words = words(head).map_err(|error| format!("line {line}: {error}"))?;
            sections.push(Section { line, words, text: String::new() });
        } else if let Some(section) = sections.last_mut() {
            section.text.extend([content, "\n"]);
        }
    }
    Ok(sections)
}

fn steps(sections: Vec<Section>, bases: &Path) -> Result<Vec<Step>, String> {
    let mut steps = Vec::new();
    for Section { line, words, text } in sections {
        match borrowed(&words)[..] {
            ["include", name] => steps.extend(read_base(name, bases)?),
            ref words => steps.push(step(words, text).map_err(|error| format!("line {line}: {error}"))?),
        }
    }
    Ok(steps)
}

fn step(words: &[&str], text: String) -> Result<Step, String> {
    Ok(match *words {
        ["file", path] => Step::File { path: path.into(), text },
        ["append", path] => Step::Append { path: path.into(), text },
        ["edit", path] => {
            let (old, new) = text.split_once("\n=>\n").ok_or("an edit needs a line `=>`")?;
            Step::Edit { path: path.into(), old: old.into(), new: new.strip_suffix('\n').unwrap_or(new).into() }
        }
        ["template", path] => Step::Template { path: path.into(), text },
        ["test", name] => Step::Test { name: name.into(), body: text.trim_end_matches('\n').into() },
        ["marks", ref names @ ..] => Step::Marks(owned(names)),
        ["forget", ref names @ ..] => Step::Forget(owned(names)),
        ["command", _, ..] => Step::Command(owned(&words[1..])),
        ["options", ref options @ ..] => Step::Options(owned(options)),
        ["env", ref pairs @ ..] => Step::Env(pairs.iter().map(|pair| assignment(pair)).collect::<Result<_, _>>()?),
        ["sh"] => Step::Shell(text),
        ["inspect"] => Step::Inspect(text),
        ["serve", ref replies @ ..] => Step::Serve(owned(replies)),
        ["own-cache"] => Step::OwnCache,
        ["commit"] => Step::Commit,
        ["clone"] => Step::Clone,
        ["s3"] => Step::S3,
        ["shards", count, ref expected @ ..] => {
            Step::Shards(count.parse().map_err(|_| format!("`{count}` is not a number"))?, run(expected, &text)?)
        }
        ["plain"] => Step::Plain(true),
        ["wrapped"] => Step::Plain(false),
        ["uninstall"] => Step::Uninstall,
        ["interrupt"] => Step::Interrupt,
        ["move"] => Step::Move(None),
        ["move", name] => Step::Move(Some(name.into())),
        ["run", ref expected @ ..] => Step::Run(run(expected, &text)?),
        ["order", _, _, ..] => Step::Order(owned(&words[1..])),
        ["says", _, ..] => Step::Says(words[1..].join(" ")),
        ["never-says", _, ..] => Step::NeverSays(words[1..].join(" ")),
        _ => return Err(format!("`{}` is not a step; docs/design/testing.md lists them", words.join(" "))),
    })
}

fn run(expected: &[&str], text: &str) -> Result<Run, String> {
    let names = |list: &str| list.split(',').filter(|name| !name.is_empty()).map(String::from).collect();
    let mut run = Run { arguments: words(text)?, ..Run::default() };
    for expectation in expected {
        match expectation.split_once('=') {
            None if *expectation == "fails" => run.fails = true,
            Some(("runs", list)) => run.runs = names(list),
            Some(("may", list)) => run.may = names(list),
            Some(("on-windows", list)) => run.on_windows = names(list),
            Some(("unfollowed", list)) => run.unfollowed = names(list),
            _ => return Err(format!("`{expectation}` is no expectation; docs/design/testing.md lists them")),
        }
    }
    Ok(run)
}

fn assignment(pair: &str) -> Result<(String, String), String> {
    let (name, value) = pair.split_once('=').ok_or_else(|| format!("`{pair}` is not NAME=VALUE"))?;
    Ok((name.into(), value.into()))
}

fn words(text: &str) -> Result<Vec<String>, String> {
    shlex::split(text).ok_or_else(|| format!("a quote is not closed in `{text}`"))
}

fn borrowed(words: &[String]) -> Vec<&str> {
    words.iter().map(String::as_str).collect()
}

fn owned(words: &[&str]) -> Vec<String> {
    words.iter().map(|&word| word.into()).collect()
}
