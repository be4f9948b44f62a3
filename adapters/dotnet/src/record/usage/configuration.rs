//! Narrows what Microsoft.Extensions.Configuration read to what can matter: the variables that were looked up in its
//! copy of the environment, and the meaning of the JSON files that only its parser read.

use std::path::Path;

use ekstazi_core::inputs::Inputs;
use ekstazi_core::model::{Key, Kind};
use ekstazi_core::trace::{Access, FileAction};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::program::settings_files;
use crate::record::log::{Log, Operation};

const CONNECTION_STRINGS: &str = "CONNECTIONSTRINGS";

/// The provider files a variable with one of these prefixes under `ConnectionStrings`.
const CONNECTION_VARIABLES: &str = "APIHUBCONNSTR|CUSTOMCONNSTR|DOCDBCONNSTR|EVENTHUBCONNSTR|MYSQLCONNSTR|\
    NOTIFICATIONHUBCONNSTR|POSTGRESQLCONNSTR|REDISCACHECONNSTR|SERVICEBUSCONNSTR|SQLAZURECONNSTR|SQLCONNSTR";

/// Whoever depends on a copy depends on every look-up in it, by anyone, since the host keeps the answers.
pub fn variables_in(copy: &str, log: &Log) -> Vec<Key> {
    let mut keys = Vec::new();
    for looked_up in log.configuration.lookups.get(copy).into_iter().flatten() {
        // The provider ignores case by rules of its own, which agree with ours for ASCII. Only the top section is kept,
        // since a key below it may be a secret, as in `ApiKeys:KEY`.
        let start = looked_up.chars().take_while(|it| it.is_ascii() && *it != ':');
        let name: String = start.map(|it| if it.is_alphanumeric() { it.to_ascii_uppercase() } else { '_' }).collect();
        let letters = name.replace('_', "");
        if letters.starts_with(CONNECTION_STRINGS) || CONNECTION_STRINGS.starts_with(&letters) {
            keys.push(Key::new(Kind::Variables, CONNECTION_VARIABLES));
        }
        keys.push(Key::new(Kind::Variables, name));
    }
    keys
}

/// The files that were opened exactly as often as the parser got one, and whose size nobody asked for.
pub fn parsed_only(log: &Log) -> FxHashSet<&Path> {
    let mut unexplained: FxHashMap<&Path, isize> = FxHashMap::default();
    for path in log.configuration.parsed.iter().filter(|path| path.extension().is_some_and(|it| it == "json")) {
        *unexplained.entry(path).or_default() -= 1;
    }
    for used in &log.uses {
        let Operation::File { action, path, .. } = &used.operation else { continue };
        match action {
            FileAction::Look(Access::Read) => _ = unexplained.entry(path).and_modify(|count| *count += 1),
            FileAction::Look(_) => {}
            _ => _ = unexplained.remove(path.as_path()),
        }
    }
    unexplained.into_iter().filter(|(path, count)| *count == 0 && !is_sized(path, log)).map(|(path, _)| path).collect()
}

/// Whether managed code may have asked for a file's size. Names are compared, since the same file may have been reached
/// by another path.
pub fn is_sized(path: &Path, log: &Log) -> bool {
    log.configuration.sized.iter().any(|it| it.as_ref().is_none_or(|it| it.file_name() == path.file_name()))
}

/// The key that replaces one of such a file. A file of secrets or outside the project keeps its keys.
pub fn by_meaning(key: Key, inputs: &Inputs) -> Key {
    match key.kind {
        _ if !inputs.is_plain_project_file(&key.name) => key,
        Kind::File => Key::new(Kind::Custom, format!("{}{}", settings_files::KEY_PREFIX, key.name)),
        Kind::Size => Key::new(Kind::Presence, key.name),
        _ => key,
    }
}
