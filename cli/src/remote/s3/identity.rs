//! Finds the credentials for S3. It starts no program and contacts no host other than STS.

use std::fs;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use ekstazi_base::expand_home;
use rusty_s3::Credentials;
use ureq::http::Method;
use url::{Url, form_urlencoded};

use super::profile::Profile;
use super::variables::Variables;
use crate::remote::http::Client;
use crate::remote::retry::TimeLimit;

/// A role's credentials last an hour, and a build may take longer between its pull and its push.
const RENEWAL: Duration = Duration::from_secs(10 * 60);

/// The settings of a profile whose credentials only Amazon's own tools can get.
const UNSUPPORTED: [&str; 4] = ["role_arn", "credential_process", "sso_session", "sso_start_url"];

pub enum Identity {
    /// No credentials. The text says why, and what to do.
    Anonymous(String),
    /// Fixed keys. The text says where they come from.
    Keys(Credentials, String),
    Web(Box<WebIdentity>),
}

/// A role that STS gives in return for the token of a CI job or a pod.
pub struct WebIdentity {
    role: String,
    session: String,
    token_file: String,
    sts: Result<Url, String>,
    granted: Mutex<Option<(Credentials, Instant)>>,
}

impl Identity {
    /// Looks for keys in variables, then for a web identity in variables, and then in the profile.
    pub fn find(variables: Variables, profile: &Profile, sts: Result<Url, String>) -> Self {
        let keys = |[id, secret, token]: [Option<String>; 3]| match token {
            Some(token) => Some(Credentials::new_with_token(id?, secret?, token)),
            None => Some(Credentials::new(id?, secret?)),
        };
        let web = |[role, token_file, session]: [Option<String>; 3]| {
            let (session, sts, granted) = (session.unwrap_or("ekstazi".into()), sts.clone(), Mutex::default());
            Some(Self::Web(Box::new(WebIdentity { role: role?, token_file: token_file?, session, sts, granted })))
        };
        let key_names = ["ACCESS_KEY_ID", "SECRET_ACCESS_KEY", "SESSION_TOKEN"];
        let [id, secret, _] = key_names.map(|name| variables.name(name));
        let (given, name) = (key_names.map(|name| variables.get(name)), &profile.name);
        if given[0].is_some() != given[1].is_some() {
            return Self::Anonymous(format!("only one of {id} and {secret} is set; set both"));
        }
        if let Some(keys) = keys(given) {
            return Self::Keys(keys, id);
        }
        let web_names = ["ROLE_ARN", "WEB_IDENTITY_TOKEN_FILE", "ROLE_SESSION_NAME"];
        let in_profile = || web(web_names.map(|name| profile.get(&name.to_lowercase())));
        if let Some(identity) = web(web_names.map(|name| variables.get(name))).or_else(in_profile) {
            return identity;
        }
        let keys = keys(key_names.map(|name| profile.get(&format!("aws_{}", name.to_lowercase()))));
        match (keys, UNSUPPORTED.iter().find(|key| profile.get(key).is_some())) {
            (Some(keys), _) if profile.get("role_arn").is_none() => Self::Keys(keys, format!("the profile `{name}`")),
            (_, Some(key)) => Self::Anonymous(format!(
                "the profile `{name}` uses {key}, which ekstazi does not support; \
                 `aws configure export-credentials --format env` prints keys to use instead"
            )),
            _ if name != "default" && !profile.exists() => {
                Self::Anonymous(format!("there is no profile `{name}`; correct {}", variables.name("PROFILE")))
            }
            _ => Self::Anonymous(format!(
                "no credentials were found; set {id} and {secret}, a profile or a web identity"
            )),
        }
    }

    pub fn credentials(&self, limit: TimeLimit) -> Result<Option<Credentials>, String> {
        match self {
            Self::Anonymous(_) => Ok(None),
            Self::Keys(keys, _) => Ok(Some(keys.clone())),
            Self::Web(web) => web.credentials(limit).map(Some),
        }
    }

    /// What to do if S3 denies access.
    pub fn advice(&self) -> String {
        match self {
            Self::Anonymous(why) => format!("the request was anonymous, since {why}"),
            Self::Keys(_, source) => format!("check the credentials, which come from {source}"),
            Self::Web(_) => "check the credentials, which come from the role of the web identity".to_owned(),
        }
    }
}

impl WebIdentity {
    fn credentials(&self, limit: TimeLimit) -> Result<Credentials, String> {
        let mut granted = self.granted.lock().unwrap_or_else(PoisonError::into_inner);
        match &*granted {
            Some((credentials, time)) if time.elapsed() < RENEWAL => Ok(credentials.clone()),
            _ => Ok(granted.insert((self.assume_role(limit)?, Instant::now())).0.clone()),
        }
    }

    fn assume_role(&self, limit: TimeLimit) -> Result<Credentials, String> {
        let sts = self.sts.as_ref()?;
        // The path is not shown, since it may be the token itself by mistake.
        let token = fs::read_to_string(expand_home(&self.token_file)?)
            .map_err(|error| format!("the token file of the web identity cannot be read: {error}"))?;
        let form = form_urlencoded::Serializer::new(String::new())
            .extend_pairs([("Action", "AssumeRoleWithWebIdentity"), ("Version", "2011-06-15")])
            .extend_pairs([("RoleArn", &self.role), ("RoleSessionName", &self.session)])
            .append_pair("WebIdentityToken", token.trim())
            .finish();
        let client = Client::new(sts, None);
        let answer = limit.retry(|tries| match client.send(&Method::POST, sts, form.as_bytes(), limit, tries)? {
            answer if answer.status.is_success() => Ok(answer),
            answer => Err(answer.to_error(format!("the server answered {}", answer.summary()))),
        });
        let answer = answer.map_err(|why| format!("STS gave no credentials for the web identity: {why}"))?;
        match ["AccessKeyId", "SecretAccessKey", "SessionToken"].map(|name| answer.element(name)) {
            [Some(id), Some(secret), Some(token)] => Ok(Credentials::new_with_token(id, secret, token)),
            _ => Err("the response from STS contains no credentials".to_owned()),
        }
    }
}
