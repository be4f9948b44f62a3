//! Requests whose credentials go to their own address and nowhere else.

use std::sync::Arc;
use std::thread;
use std::time::Duration;

use ekstazi_core::internal::Bundle;
use ureq::http::{Method, Request, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Error, Proxy};
use url::Url;

/// The waits before the second and the third try.
const PAUSES_MS: [u64; 2] = [100, 400];

pub struct Client {
    agent: Agent,
    authorization: Option<String>,
}

impl Client {
    pub fn new(endpoint: &Url, authorization: Option<String>, timeout: Duration) -> Self {
        #[expect(deprecated, reason = "the provider that replaces it adds minutes to `cargo install`")]
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let tls =
            TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).unversioned_rustls_crypto_provider(provider);
        let config = Agent::config_builder()
            .tls_config(tls.build())
            // A proxy could read what is sent without TLS.
            .proxy(Proxy::try_from_env().filter(|_| endpoint.scheme() == "https"))
            .max_redirects(0)
            .http_status_as_error(false)
            .max_idle_connections_per_host(super::exchange::LANES)
            .timeout_global(Some(timeout))
            .user_agent(concat!("ekstazi/", env!("CARGO_PKG_VERSION")));
        Self { agent: config.build().new_agent(), authorization }
    }

    pub fn get(&self, url: &Url) -> Result<Option<Vec<u8>>, String> {
        match self.send(&Method::GET, url, &[])? {
            (StatusCode::OK, body) => Ok(Some(body)),
            (StatusCode::NOT_FOUND, _) => Ok(None),
            (status, _) => Err(refusal(status)),
        }
    }

    pub fn put(&self, url: &Url, bytes: &[u8]) -> Result<(), String> {
        let (status, _) = self.send(&Method::PUT, url, bytes)?;
        if status.is_success() { Ok(()) } else { Err(refusal(status)) }
    }

    /// A cache that knows no `DELETE` evicts by itself.
    pub fn delete(&self, url: &Url) -> Result<(), String> {
        let (status, _) = self.send(&Method::DELETE, url, &[])?;
        if status.is_success() || [404, 405, 501].contains(&status.as_u16()) { Ok(()) } else { Err(refusal(status)) }
    }

    fn send(&self, method: &Method, url: &Url, body: &[u8]) -> Result<(StatusCode, Vec<u8>), String> {
        let once = || -> Result<_, Error> {
            let mut request = Request::builder().method(method).uri(url.as_str()).header("cache-control", "no-cache");
            if let Some(value) = &self.authorization {
                request = request.header("authorization", value);
            }
            let mut response = match *method {
                Method::PUT => self.agent.run(request.body(body)?)?,
                _ => self.agent.run(request.body(())?)?,
            };
            Ok((response.status(), response.body_mut().with_config().limit(Bundle::LIMIT).read_to_vec()?))
        };
        let mut pauses = PAUSES_MS.into_iter();
        loop {
            let answer = once();
            let may_pass = match &answer {
                Ok((status, _)) => [429, 500, 502, 503, 504].contains(&status.as_u16()),
                Err(error) => matches!(error, Error::Io(_)),
            };
            match pauses.next().filter(|_| may_pass) {
                Some(ms) => thread::sleep(Duration::from_millis(ms)),
                None => return answer.map_err(describe),
            }
        }
    }
}

/// Some errors quote the address, whose query is a signature.
fn describe(error: Error) -> String {
    match error {
        Error::Io(error) => error.to_string(),
        Error::Timeout(_) => "it did not answer in time".to_owned(),
        Error::BodyExceedsLimit(_) => super::too_large(),
        Error::HostNotFound | Error::ConnectionFailed | Error::Tls(_) => error.to_string(),
        Error::Http(_) | Error::BadUri(_) => "its address or its token has a character that HTTP forbids".to_owned(),
        _ => "it does not answer in HTTP".to_owned(),
    }
}

fn refusal(status: StatusCode) -> String {
    let cure = match status.as_u16() {
        401 | 403 => "; check the credentials",
        300..=399 => "; redirects are not followed, so give the final address and region",
        _ => "",
    };
    format!("it answered {status}{cure}")
}
