//! A profile in the `config` and `credentials` files that Amazon's tools share.

use std::collections::BTreeMap;
use std::path::PathBuf;

use ekstazi_base::{expand_home, text};

use super::variables::Variables;

type Section = BTreeMap<String, String>;

pub struct Profile {
    pub name: String,
    /// A nested key, as in a `services` section, is stored as `outer.inner`.
    settings: Section,
}

impl Profile {
    /// The profile that the variables name. It is empty where no file has it.
    pub fn read(variables: Variables) -> Self {
        let named = variables.get("PROFILE").or_else(|| variables.get("DEFAULT_PROFILE"));
        let has_identity = ["ACCESS_KEY_ID", "WEB_IDENTITY_TOKEN_FILE"].iter().any(|it| variables.get(it).is_some());
        // With credentials in variables, ignore the default profile: its endpoint may be an emulator's.
        if named.is_none() && has_identity {
            return Self { name: "default".into(), settings: Section::new() };
        }
        let name = named.unwrap_or("default".into());
        let read = |variable: &str, usual: &str| {
            let path: PathBuf = expand_home(variables.get(variable).as_deref().unwrap_or(usual)).ok()?;
            text::read(path).ok()
        };
        let config = read("CONFIG_FILE", "~/.aws/config").unwrap_or_default();
        let credentials = read("SHARED_CREDENTIALS_FILE", "~/.aws/credentials").unwrap_or_default();
        Self::parse(name, &config, &credentials)
    }

    pub fn get(&self, key: &str) -> Option<String> {
        self.settings.get(key).filter(|value| !value.is_empty()).cloned()
    }

    pub fn exists(&self) -> bool {
        !self.settings.is_empty()
    }

    fn parse(name: String, config: &str, credentials: &str) -> Self {
        let mut settings = if name == "default" { section(config, &["default"]) } else { Section::new() };
        settings.extend(section(config, &["profile", &name]));
        settings.extend(section(credentials, &[&name]));
        if let Some(services) = settings.get("services").cloned() {
            settings.extend(section(config, &["services", &services]));
        }
        Self { name, settings }
    }
}

/// The settings of all sections whose title has these words.
fn section(text: &str, title: &[&str]) -> Section {
    let words = |text: &str| text.replace('"', "").split_whitespace().map(str::to_owned).collect::<Vec<_>>();
    let (mut settings, mut is_inside, mut outer) = (Section::new(), false, None::<String>);
    for line in text.lines() {
        let end = [" #", " ;", "\t#", "\t;"].iter().filter_map(|comment| line.find(comment)).min();
        let content = line[..end.unwrap_or(line.len())].trim();
        if let Some((found, _)) = content.strip_prefix('[').and_then(|rest| rest.split_once(']')) {
            (is_inside, outer) = (words(found) == words(&title.join(" ")), None);
        } else if let Some((key, value)) = content.split_once('=').filter(|_| is_inside) {
            let (key, value) = (key.trim().to_lowercase(), value.trim().to_owned());
            match &outer {
                Some(outer) if line.starts_with([' ', '\t']) => settings.insert(format!("{outer}.{key}"), value),
                _ if content.starts_with(['#', ';']) => None,
                _ => {
                    outer = value.is_empty().then(|| key.clone());
                    settings.insert(key, value)
                }
            };
        }
    }
    settings
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_is_joined_from_both_files() {
        let config = "\u{feff}[default]\r\nregion = a\r\n[ profile  ci ] ; ours\r\nregion=b # near\r\ns3 =\r\n  region = c\r\n\
            aws_access_key_id = old\r\n# output = json\r\nservices = own\r\n[services own]\r\ns3 =\r\n  endpoint_url = e\r\n";
        let config = &text::decode(config.as_bytes());
        let credentials = "[ci]\nAWS_ACCESS_KEY_ID = id\naws_session_token = t#o=\n[other]\nregion = d\n";
        let profile = Profile::parse("ci".into(), config, credentials);
        let values = ["region", "aws_access_key_id", "aws_session_token", "s3.endpoint_url", "output"];
        assert_eq!(values.map(|key| profile.get(key).unwrap_or_default()), ["b", "id", "t#o=", "e", ""]);
        assert_eq!(Profile::parse("default".into(), config, credentials).get("region").unwrap(), "a");
        assert!(!Profile::parse("absent".into(), config, credentials).exists());
    }
}
