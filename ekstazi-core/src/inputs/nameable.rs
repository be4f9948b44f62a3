//! The variables that code and files can name. They are all that can matter once a library has walked the environment.

use std::collections::BTreeMap;

use ekstazi_base::text;
use rustc_hash::FxHashSet;

use crate::model::{Clue, ClueFilter, Spelling, shortened};
use crate::secrets::names::{is_secret, is_secret_file};

/// With more clues than this, a key would be too large, and would lead to most variables anyway.
const MOST_CLUES: usize = 100_000;
/// A larger file holds data. Only its placeholders and its names in capitals are clues.
const LARGEST_PROSE: usize = 1 << 20;

/// Whose text it is, which says how likely a word in it is meant for the environment.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Author {
    /// The project.
    Project,
    /// The part of a library that walks the environment.
    Walker,
    /// Any other part of a library.
    Library,
}

/// Collects clues to variables and properties, and makes a [group](crate::model::VariableGroup) of them. The group also
/// has the variables that are not set yet.
#[derive(Debug, Default)]
pub struct NameableVariables(FxHashSet<Clue>);

impl NameableVariables {
    /// Adds a string constant. A character below U+0003 stands for a part that is computed.
    pub fn add_literal(&mut self, literal: &str, author: Author) {
        let is_sentence = literal.contains([' ', '\n', '/']);
        for token in Token::all(literal) {
            if is_sentence && author == Author::Project {
                self.add_from_text(&token);
            } else if token.is_placeholder() {
                self.add_placeholder(&token);
            } else if !is_sentence {
                self.add_from_name(&token, author);
            }
        }
    }

    /// Adds a text to which a library may append the rest of a name. It leads to no job variable.
    pub fn add_prefix(&mut self, prefix: &str) {
        self.add(Clue::Start, &Spelling::of(prefix));
    }

    /// Adds the name of a field or a method, to which a library may bind a variable of the same name.
    pub fn add_member(&mut self, name: &str) {
        let mut spelling = Spelling::of(name);
        if spelling.0.len() > 1 && ["get", "set", "is"].contains(&spelling.0[0].as_str()) {
            spelling.0.remove(0);
        }
        self.add(Clue::Start, &spelling);
        if spelling.0.len() > 1 {
            self.add_for_job(Clue::JobName, &spelling);
        }
    }

    /// Adds a file, with the name that its key has. The value of a setting that is named like a secret is left out.
    pub fn add_file(&mut self, name: &str, content: &[u8], author: Author) {
        let content = text::decode(content);
        if content.chars().take(4096).any(|letter| letter == '\0') {
            return;
        }
        let holds_secrets = is_secret_file(name);
        let is_prose = author == Author::Project && !holds_secrets && content.len() <= LARGEST_PROSE;
        for line in content.lines() {
            let mut hides = false;
            for token in Token::all(line).filter(|token| !(holds_secrets && token.may_be_secret())) {
                let is_secret_value = (hides && !token.text.contains('.')) || token.after.starts_with('@');
                if token.is_placeholder() {
                    self.add_placeholder(&token);
                } else if token.is_key() {
                    self.add_key(&token, author);
                }
                if (token.is_in_capitals() && token.text.contains('_')) || (is_prose && !is_secret_value) {
                    self.add_from_text(&token);
                }
                hides = is_prose && (hides || is_secret(token.text)) && !token.ends_value();
            }
        }
    }

    /// Adds a program's arguments, which may be a script. What follows the name of a secret is left out.
    pub fn add_arguments(&mut self, arguments: &[impl AsRef<str>]) {
        let mut hides = false;
        for token in arguments.iter().flat_map(|argument| Token::all(argument.as_ref())) {
            let is_expanded = token.is_placeholder() || token.before.ends_with('$');
            let is_quoted = ["('", "(\"", "['", "[\""].iter().any(|opening| token.before.ends_with(opening));
            let is_name = (is_quoted || token.is_in_capitals()) && !token.before.ends_with(['=', ':']);
            if is_expanded || (is_name && !hides) {
                self.add_placeholder(&token);
            }
            hides = !is_expanded && is_secret(token.text);
        }
    }

    /// Whether there is no clue at all.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Adds what the values of the nameable variables and properties name in turn, as `${DB_HOST}` does.
    pub fn add_values(&mut self, tables: &[&BTreeMap<String, String>]) {
        let mut waiting: Vec<(&String, &String)> = tables.iter().copied().flatten().collect();
        loop {
            let named: Vec<_> = waiting.extract_if(.., |(name, _)| self.contains(name)).collect();
            if named.is_empty() {
                return;
            }
            for (name, value) in named {
                for token in Token::all(value) {
                    let is_name = token.text == value && token.is_in_capitals();
                    let is_set = || tables.iter().any(|table| table.contains_key(value));
                    if token.is_placeholder() || (is_name && (!is_secret(name) || is_set())) {
                        self.add_placeholder(&token);
                    }
                }
            }
        }
    }

    /// Adds all the clues of another.
    pub fn extend(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// Moves the clues to job variables, such as `BUILD_NUMBER`, into a set of their own, if there are any.
    pub fn take_job_variables(&mut self) -> Option<Self> {
        Some(Self(self.0.extract_if(Clue::is_for_job).collect())).filter(|taken| !taken.0.is_empty())
    }

    /// Whether some clue leads to the variable or the property of this name.
    pub fn contains(&self, name: &str) -> bool {
        Clue::leading_to(name).iter().any(|clue| self.0.contains(clue))
    }

    /// The name for a key of the kind `Variables` or `Properties`.
    pub fn group(&self) -> String {
        if self.0.len() > MOST_CLUES { String::new() } else { ClueFilter::of(self.0.iter()).name() }
    }

    /// Adds a token of a constant that may be a name as a whole.
    fn add_from_name(&mut self, token: &Token, author: Author) {
        let spelling = Spelling::of(token.text);
        let (has_words, is_open) = (spelling.0.len() > 1, token.is_open());
        self.add(if has_words || is_open || author != Author::Library { Clue::Start } else { Clue::Name }, &spelling);
        let is_end = (token.text.starts_with(['_', '.']) && token.before.ends_with(is_computed))
            || (author == Author::Walker && token.text.starts_with('_'));
        if author != Author::Library
            && (is_end || (token.is_in_capitals() && (!has_words || token.text.starts_with('_'))))
        {
            self.0.extend(spelling.0.last().map(|word| Clue::Word(shortened(word))));
        }
        let (is_job_name, is_job_start) = match author {
            // `CI` is a variable of its own, for which many projects ask.
            Author::Project => (true, is_open || has_words || !spelling.is_job_variable()),
            Author::Walker => (has_words || token.is_in_capitals(), is_open && token.is_in_capitals()),
            Author::Library => ((has_words && token.is_in_capitals()) || token.text == "CI", false),
        };
        if is_job_name {
            self.add_for_job(if is_job_start { Clue::JobStart } else { Clue::JobName }, &spelling);
        }
    }

    /// Adds the key of a setting. One at the top of the project's file may be named like a job variable, as `job` is.
    fn add_key(&mut self, token: &Token, author: Author) {
        let spelling = Spelling::of(token.text);
        self.add(Clue::Start, &spelling);
        let rest = token.after.trim_matches([' ', '"']);
        let is_section = rest == ":" || rest.trim_start_matches([':', '=', ' ']).starts_with(['{', ']']);
        if author == Author::Project && ["", "["].contains(&token.before) && (is_section || spelling.0.len() > 1) {
            self.add_for_job(if is_section { Clue::JobStart } else { Clue::JobName }, &spelling);
        }
    }

    /// Adds a token of one of the project's files or sentences.
    fn add_from_text(&mut self, token: &Token) {
        if token.is_placeholder() || token.is_in_capitals() {
            return self.add_placeholder(token);
        }
        let spelling = Spelling::of(token.text);
        self.add(if spelling.0.len() == 1 && token.is_in_sentence() { Clue::Name } else { Clue::Start }, &spelling);
    }

    /// Adds a token that plainly names a variable.
    fn add_placeholder(&mut self, token: &Token) {
        for name in [Some(token.text), token.text.strip_prefix("env.")].into_iter().flatten() {
            let spelling = Spelling::of(name);
            self.add(Clue::Start, &spelling);
            let is_open = token.text.ends_with('_') || token.after.starts_with("${");
            self.add_for_job(if is_open { Clue::JobStart } else { Clue::JobName }, &spelling);
        }
    }

    fn add(&mut self, clue: fn(String) -> Clue, spelling: &Spelling) {
        if !spelling.0.is_empty() {
            self.0.insert(clue(shortened(&spelling.letters())));
        }
    }

    fn add_for_job(&mut self, clue: fn(String) -> Clue, spelling: &Spelling) {
        if !spelling.0.is_empty() && spelling.may_start_job_variable() {
            self.0.insert(clue(spelling.letters()));
        }
    }
}

/// A run of the characters that names have, with the text around it.
struct Token<'a> {
    before: &'a str,
    text: &'a str,
    after: &'a str,
}

impl<'a> Token<'a> {
    /// Those that have a letter, and do not start with a digit.
    fn all(line: &'a str) -> impl Iterator<Item = Self> {
        let mut end = 0;
        let tokens = std::iter::from_fn(move || {
            let start = end + line[end..].find(is_in_name)?;
            end = line[start..].find(|letter| !is_in_name(letter)).map_or(line.len(), |length| start + length);
            Some(Self { before: &line[..start], text: &line[start..end], after: &line[end..] })
        });
        tokens.filter(|token| token.text.contains(char::is_alphabetic) && !token.text.starts_with(char::is_numeric))
    }

    /// Whether it stands as in `${name}`, `${?name}`, `${env:name}`, `#{name}`, `$(name)` or `{{ name }}`.
    fn is_placeholder(&self) -> bool {
        let without_source = |source| self.before.strip_suffix(source);
        let before = ["env:", "sys:"].into_iter().find_map(without_source).unwrap_or(self.before);
        ["${", "#{", "$(", "{{"].iter().any(|opening| before.trim_end_matches([' ', '?']).ends_with(opening))
    }

    /// Whether it starts a line of a file of settings.
    fn is_key(&self) -> bool {
        self.before.chars().all(|letter| " \t\"%[".contains(letter))
            && self.after.trim_start_matches([' ', '"']).starts_with(['=', ':', '{', ']'])
    }

    /// Whether, in a file of secrets, it is the value of a setting that is named like one, or a line of Base64.
    fn may_be_secret(&self) -> bool {
        let is_value = self.before.split_once(['=', ':']).is_some_and(|(key, _)| is_secret(key));
        let is_encoded = !self.is_in_capitals() && self.after.trim_matches('=').is_empty();
        (is_value || is_encoded) && !self.is_placeholder()
    }

    fn is_in_capitals(&self) -> bool {
        self.text.contains(char::is_uppercase) && !self.text.contains(char::is_lowercase)
    }

    /// Whether more of a name is to follow, as in `shop.`, `SHOP_`, or a pattern.
    fn is_open(&self) -> bool {
        self.text.ends_with(['_', '.', '-'])
            || self.after.starts_with(|next| is_computed(next) || "%\\*[".contains(next))
    }

    fn is_in_sentence(&self) -> bool {
        self.before.strip_suffix(' ').is_some_and(|before| before.ends_with(char::is_alphabetic))
            || self.after.strip_prefix(' ').is_some_and(|after| after.starts_with(char::is_alphabetic))
    }

    /// Whether the next token belongs to another entry of a line of JSON or XML.
    fn ends_value(&self) -> bool {
        self.after.starts_with("\",") || self.after.starts_with("</")
    }
}

fn is_in_name(letter: char) -> bool {
    letter.is_alphanumeric() || matches!(letter, '_' | '.' | '-')
}

fn is_computed(letter: char) -> bool {
    letter < '\u{3}'
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::model::VariableGroup;

    /// Checks the clues, and also the group that a later run reads from their key.
    fn check(add: impl Fn(&mut NameableVariables), named: &[&str], unnamed: &[&str]) {
        let mut nameable = NameableVariables::default();
        add(&mut nameable);
        let group = VariableGroup::parse(&nameable.group());
        for (names, expected) in [(named, true), (unnamed, false)] {
            for name in names {
                assert_eq!((nameable.contains(name), group.contains(name)), (expected, expected), "{name}");
            }
        }
    }

    #[test]
    fn a_constant_names_a_variable_in_any_spelling() {
        let library = |text: &'static str| move |it: &mut NameableVariables| it.add_literal(text, Author::Library);
        check(library("db.url"), &["DB_URL", "dbUrl", "DB_URL_2", "env.DB_URL", "_TEST_DB_URL"], &["DB", "DB_USER"]);
        check(library("liquibase.shouldRun"), &["LIQUIBASE_SHOULDRUN", "LIQUIBASE_SHOULD_RUN"], &["_", "SHLVL"]);
        check(library("db.\u{1}"), &["DB_ANY"], &["DBUS_ADDRESS"]);
        check(library("^ACME_[A-Z]+$"), &["ACME_SIZE"], &["OTHER_SIZE"]);
        check(library("debug"), &["DEBUG"], &["DEBUG_PORT"]);
        check(library("cannot read db.url or ${db.user}"), &["DB_USER"], &["DB_URL"]);
        check(|it| it.add_literal("\u{1}_PROXY", Author::Walker), &["FTP_PROXY"], &["FTP_HOST"]);
        check(|it| it.add_literal("_proxy", Author::Walker), &["no_proxy"], &["FTP_HOST"]);
        check(|it| it.add_file("a.xml", b"<variable name='DB_URL'/>", Author::Library), &["DB_URL"], &["NAME"]);
    }

    #[test]
    fn only_a_plain_mention_names_a_job_variable() {
        check(|it| it.add_literal("build.number", Author::Library), &[], &["BUILD_NUMBER", "build.number"]);
        check(|it| it.add_literal("BUILD_NUMBER", Author::Library), &["BUILD_NUMBER"], &["BUILD_ID"]);
        check(|it| it.add_literal("build.number", Author::Walker), &["BUILD_NUMBER"], &["BUILD_ID"]);
        check(|it| it.add_literal("github", Author::Project), &["GITHUB_SHA"], &["GIT_COMMIT"]);
        check(|it| it.add_literal("CI", Author::Project), &["CI"], &["CI_JOB_ID"]);
        check(|it| it.add_literal("CI", Author::Library), &["CI"], &["CI_JOB_ID"]);
        let settings = b"job { timeout = 30 }\ninfo:\n  git:\n    mode: full";
        check(|it| it.add_file("a.conf", settings, Author::Project), &["job.timeout"], &["GIT_COMMIT"]);
        check(|it| it.add_member("getBuildNumber"), &["BUILD_NUMBER"], &["BUILD_ID"]);
    }

    #[test]
    fn a_file_names_its_keys_and_placeholders_but_not_its_secrets() {
        let content = b"shop:\n  id: ${env:ci.job.id}\n  password: swordfish\n  source: TAX_RATE\n# The build number.";
        let named = ["SHOP_SIZE", "CI_JOB_ID", "TAX_RATE"];
        check(|it| it.add_file("a.yml", content, Author::Project), &named, &["SWORDFISH", "BUILD_NUMBER"]);
        check(|it| it.add_file("secret.txt", b"swordfish", Author::Project), &[], &["SWORDFISH"]);
        let secrets = b"DB_PASSWORD=MY_DOG_REX\nSOURCE=TAX_RATE\nc3dvcmRmaXNoMQ==";
        check(|it| it.add_file(".env", secrets, Author::Project), &["TAX_RATE"], &["MY_DOG_REX", "c3dvcmRmaXNoMQ"]);
    }

    #[test]
    fn arguments_name_variables_but_not_their_secrets() {
        let arguments =
            ["sh", "-c", "echo $rate; printenv BUILD_NUMBER", "os.environ['tax']", "--password", "HUNTER_2"];
        check(|it| it.add_arguments(&arguments), &["rate", "BUILD_NUMBER", "tax"], &["ECHO", "BUILD_ID", "HUNTER_2"]);
    }

    #[test]
    fn the_value_of_a_nameable_variable_names_others() {
        let values = [
            ("SHOP_URL", "${DB_URL}"),
            ("DB_URL", "${SERVER}/a"),
            ("PROMPT", "${HOSTNAME}"),
            ("SHOP_PASSWORD", "HUNTER_2"),
        ];
        let values = values.map(|(name, value)| (name.to_owned(), value.to_owned())).into();
        let add = |it: &mut NameableVariables| {
            it.add_prefix("shop");
            it.add_values(&[&values]);
        };
        check(add, &["DB_URL", "SERVER"], &["HOSTNAME", "HUNTER_2"]);
    }

    #[test]
    fn a_group_that_cannot_be_read_has_all_variables() {
        assert!(VariableGroup::parse("nameable:0:AAAA").contains("SHLVL"));
    }
}
