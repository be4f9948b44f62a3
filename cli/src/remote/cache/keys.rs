//! Reads and writes the keys of an HTTP cache, bypassing proxies that cache responses.

use std::sync::OnceLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use ekstazi_base::{Checksum, Hasher};
use percent_encoding::percent_decode_str;
use ureq::http::{Method, StatusCode};
use url::Url;

use super::action_result;
use crate::arguments::variables;
use crate::remote::http::{Answer, Client};
use crate::remote::retry::{RequestError, TimeLimit};

/// The folder of a Bazel cache in which a key need not be the hash of its value.
const ACTION_CACHE: &str = "/ac";

pub struct Keys {
    /// The address without its login. The path has no trailing slash, unless it is just `/`.
    base: Url,
    client: Client,
    layout: OnceLock<Layout>,
    /// Set once a `GET` with a query has succeeded, which shows that the server ignores queries.
    takes_queries: OnceLock<()>,
}

#[derive(Clone, Copy, PartialEq)]
enum Layout {
    /// 32 hexadecimal digits, directly below the address.
    Flat,
    /// 64 digits below `/ac/`, and each value in an `ActionResult`.
    Bazel,
}

impl Keys {
    pub fn new(address: &Url) -> Self {
        let token =
            variables::text(variables::REMOTE_TOKEN).map(|it| format!("Bearer {}", it.to_string_lossy().trim()));
        let login = format!("{}:{}", address.username(), address.password().unwrap_or_default());
        let basic = || format!("Basic {}", BASE64_STANDARD.encode(Vec::from_iter(percent_decode_str(&login))));
        let mut base = address.clone();
        _ = (base.set_username(""), base.set_password(None));
        base.set_path(address.path().trim_end_matches('/'));
        let client = Client::new(address, token.or((login != ":").then(basic)));
        Self { base, client, layout: OnceLock::new(), takes_queries: OnceLock::new() }
    }

    pub fn read(&self, key: &str, limit: TimeLimit) -> Result<Option<Vec<u8>>, String> {
        let layout = self.layout(limit)?;
        let url = self.url(key, layout);
        let answer = match layout {
            Layout::Flat => self.get_fresh(&url, limit)?,
            Layout::Bazel => self.send(&Method::GET, &url, &[], limit)?,
        };
        match (answer.status, layout) {
            (StatusCode::OK, Layout::Flat) => Ok(Some(answer.body)),
            // A value that cannot be unwrapped is returned as empty, which the caller treats as damaged.
            (StatusCode::OK, Layout::Bazel) => Ok(Some(action_result::unwrap(&answer.body).unwrap_or_default().into())),
            (StatusCode::NOT_FOUND, _) => Ok(None),
            _ => Err(self.refusal(&answer)),
        }
    }

    pub fn text(&self, key: &str, limit: TimeLimit) -> Result<Option<String>, String> {
        Ok(self.read(key, limit)?.map(|bytes| String::from_utf8_lossy(&bytes).into_owned()))
    }

    pub fn write(&self, key: &str, value: impl AsRef<[u8]>, limit: TimeLimit) -> Result<(), String> {
        let layout = self.layout(limit)?;
        let wrapped = (layout == Layout::Bazel).then(|| action_result::wrap(value.as_ref()));
        let answer =
            self.send(&Method::PUT, &self.url(key, layout), wrapped.as_deref().unwrap_or(value.as_ref()), limit)?;
        if answer.status.is_success() { Ok(()) } else { Err(self.refusal(&answer)) }
    }

    pub fn delete(&self, key: &str, limit: TimeLimit) -> Result<(), String> {
        let answer = self.send(&Method::DELETE, &self.url(key, self.layout(limit)?), &[], limit)?;
        if answer.is_removed() { Ok(()) } else { Err(self.refusal(&answer)) }
    }

    /// Detects the layout. The server is a Bazel cache if it rejects a flat key, or if its address ends with `/ac` and
    /// it has no records under flat keys.
    fn layout(&self, limit: TimeLimit) -> Result<Layout, String> {
        if let Some(layout) = self.layout.get() {
            return Ok(*layout);
        }
        let status = |key: &str| self.send(&Method::GET, &self.url(key, Layout::Flat), &[], limit).map(|it| it.status);
        let is_bazel = match status(super::FIRST)? {
            StatusCode::BAD_REQUEST => true,
            StatusCode::NOT_FOUND if self.base.path().ends_with(ACTION_CACHE) => {
                !status(super::INDEXED)?.is_success() && !status("entry 0")?.is_success()
            }
            _ => false,
        };
        Ok(*self.layout.get_or_init(|| if is_bazel { Layout::Bazel } else { Layout::Flat }))
    }

    fn url(&self, key: &str, layout: Layout) -> Url {
        let (mut url, path) = (self.base.clone(), self.base.path().trim_end_matches('/'));
        match layout {
            Layout::Flat => url.set_path(&format!("{path}/{}", Checksum::of(key))),
            Layout::Bazel => {
                // bazel-remote ignores the path before `/ac/`, so that path must be a part of the key.
                let path = path.strip_suffix(ACTION_CACHE).unwrap_or(path);
                let place = Hasher::new("key").part(path).part(key).finish();
                url.set_path(&format!("{path}{ACTION_CACHE}/{place}{}", Checksum::of(key)));
            }
        }
        url
    }

    /// A `GET` that bypasses caches. nginx and most proxies ignore `Cache-Control` in a request, so this adds a random
    /// query. Some servers treat the query as part of the key, so a miss is retried without it until one such request
    /// has succeeded.
    fn get_fresh(&self, url: &Url, limit: TimeLimit) -> Result<Answer, String> {
        let plain = || self.send(&Method::GET, url, &[], limit);
        let fresh = || {
            let mut url = url.clone();
            url.set_query(Some(&format!("fresh={:016x}", fastrand::u64(..))));
            self.send(&Method::GET, &url, &[], limit)
        };
        if self.takes_queries.get().is_some() {
            return fresh();
        }
        let answer = fresh()?;
        if answer.status == StatusCode::OK {
            _ = self.takes_queries.set(());
            return Ok(answer);
        }
        plain()
    }

    fn send(&self, method: &Method, url: &Url, body: &[u8], limit: TimeLimit) -> Result<Answer, String> {
        limit.retry(|tries| match self.client.send(method, url, body, limit, tries)? {
            answer if answer.is_transient() => {
                Err(RequestError::Transient(self.refusal(&answer), answer.retry_after()))
            }
            answer => Ok(answer),
        })
    }

    fn refusal(&self, answer: &Answer) -> String {
        let advice = match answer.status.as_u16() {
            401 | 403 if self.client.is_anonymous() => {
                format!("; the request was anonymous, so set {} or put a login in the address", variables::REMOTE_TOKEN)
            }
            401 | 403 => "; check the credentials".to_owned(),
            300..=399 => "; redirects are not followed, so give the final address".to_owned(),
            _ => String::new(),
        };
        format!("the server answered {}{advice}", answer.status)
    }
}
