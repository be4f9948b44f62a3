//! Requests whose credentials go to their own address and nowhere else.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ekstazi_core::store::Bundle;
use ureq::http::{HeaderMap, Method, Request, Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, AsSendBody, Body, Error, Proxy};
use url::Url;

use super::retry::{Limit, Trouble};

pub struct Client {
    agent: Agent,
    authorization: Option<String>,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
}

impl Client {
    pub fn new(endpoint: &Url, authorization: Option<String>) -> Self {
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
            .max_idle_connections_per_host(super::WORKERS)
            .user_agent(concat!("ekstazi/", env!("CARGO_PKG_VERSION")));
        Self { agent: config.build().new_agent(), authorization }
    }

    pub fn is_anonymous(&self) -> bool {
        self.authorization.is_none()
    }

    /// Makes one try, after `tries` earlier ones. The body of a `POST` is a form.
    pub fn send(&self, method: &Method, url: &Url, body: &[u8], limit: Limit, tries: u32) -> Result<Answer, Trouble> {
        let mut request = Request::builder().method(method).uri(url.as_str()).header("cache-control", "no-cache");
        if let Some(value) = &self.authorization {
            request = request.header("authorization", value);
        }
        if method == Method::POST {
            request = request.header("content-type", "application/x-www-form-urlencoded");
        }
        // A connection that hangs must leave time for another, and a slow server must still get most of the time.
        let wait = if tries == 0 { limit.left() / 3 } else { limit.left() };
        let exchange = || -> Result<Answer, Error> {
            let response = match *method {
                Method::PUT | Method::POST => self.run(request.body(body)?, limit, wait)?,
                _ => self.run(request.body(())?, limit, wait)?,
            };
            let (head, mut body) = response.into_parts();
            let body = body.with_config().limit(Bundle::LIMIT).read_to_vec()?;
            Ok(Answer { status: head.status, headers: head.headers, body })
        };
        exchange().map_err(describe)
    }

    fn run(&self, request: Request<impl AsSendBody>, limit: Limit, wait: Duration) -> Result<Response<Body>, Error> {
        let request = self.agent.configure_request(request).timeout_global(Some(limit.left()));
        self.agent.run(request.timeout_connect(Some(wait)).timeout_recv_response(Some(wait)).build())
    }
}

impl Answer {
    /// Whether the server is busy or broken for the moment.
    pub fn may_pass(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 425 | 429 | 500 | 502..=504 | 506..=599)
    }

    /// Whether a `DELETE` needs no more. A cache that knows no `DELETE` evicts by itself.
    pub fn settles_removal(&self) -> bool {
        self.status.is_success() || [404, 405, 501].contains(&self.status.as_u16())
    }

    /// The pause that `Retry-After` asks for, in seconds or as a date.
    pub fn retry_after(&self) -> Option<Duration> {
        let text = self.header("retry-after")?.trim();
        if let Ok(seconds) = text.parse() {
            return Some(Duration::from_secs(seconds));
        }
        let servers_time = self.header("date").and_then(|date| httpdate::parse_http_date(date).ok());
        httpdate::parse_http_date(text).ok()?.duration_since(servers_time.unwrap_or_else(SystemTime::now)).ok()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }
}

/// Some errors quote the address, whose query is a signature.
fn describe(error: Error) -> Trouble {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, Interrupted, TimedOut, UnexpectedEof};
    match error {
        Error::Io(error) => match error.kind() {
            BrokenPipe | ConnectionAborted | ConnectionReset | Interrupted | TimedOut | UnexpectedEof => {
                Trouble::Passing(error.to_string(), None)
            }
            // This is how TLS refuses a certificate.
            ErrorKind::InvalidData => error.to_string().into(),
            _ => Trouble::Unreachable(error.to_string()),
        },
        Error::Timeout(_) | Error::BodyStalled => Trouble::Passing("it did not answer in time".to_owned(), None),
        Error::HostNotFound | Error::ConnectionFailed => Trouble::Unreachable(error.to_string()),
        Error::ConnectProxyFailed(_) => Trouble::Unreachable("the proxy did not connect to it".to_owned()),
        Error::BodyExceedsLimit(_) => super::too_large().into(),
        Error::Tls(_) => error.to_string().into(),
        Error::Http(_) | Error::BadUri(_) => {
            "its address or its token has a character that HTTP forbids".to_owned().into()
        }
        _ => "it does not answer in HTTP".to_owned().into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn retry_after_is_seconds_or_a_date_by_the_servers_clock() {
        let pause = |value: &str| {
            let mut headers = HeaderMap::new();
            headers.insert("date", "Sun, 06 Nov 1994 08:49:30 GMT".parse().unwrap());
            headers.insert("retry-after", value.parse().unwrap());
            Answer { status: StatusCode::TOO_MANY_REQUESTS, headers, body: Vec::new() }.retry_after()
        };
        assert_eq!(pause("3"), Some(Duration::from_secs(3)));
        assert_eq!(pause("Sun, 06 Nov 1994 08:49:37 GMT"), Some(Duration::from_secs(7)));
        assert_eq!(pause("soon"), None);
    }
}
