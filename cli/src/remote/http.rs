//! An HTTP client that sends credentials only to their own address: no redirects, and no proxy without TLS.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use ekstazi_core::store::Bundle;
use ureq::http::{HeaderMap, Method, Request, Response, StatusCode};
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, AsSendBody, Body, Error, Proxy};
use url::Url;

use super::retry::{RequestError, TimeLimit};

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

    /// Sends the request once. `tries` is the number of earlier tries. The body of a `POST` is a form.
    pub fn send(
        &self,
        method: &Method,
        url: &Url,
        body: &[u8],
        limit: TimeLimit,
        tries: u32,
    ) -> Result<Answer, RequestError> {
        let mut request = Request::builder().method(method).uri(url.as_str()).header("cache-control", "no-cache");
        if let Some(value) = &self.authorization {
            request = request.header("authorization", value);
        }
        if method == Method::POST {
            request = request.header("content-type", "application/x-www-form-urlencoded");
        }
        // The first try gets a third of the time, in case its connection hangs. Later tries get all the rest, in case
        // the server is slow.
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

    fn run(
        &self,
        request: Request<impl AsSendBody>,
        limit: TimeLimit,
        wait: Duration,
    ) -> Result<Response<Body>, Error> {
        let request = self.agent.configure_request(request).timeout_global(Some(limit.left()));
        self.agent.run(request.timeout_connect(Some(wait)).timeout_recv_response(Some(wait)).build())
    }
}

impl Answer {
    /// Whether the server is busy or broken for the moment.
    pub fn is_transient(&self) -> bool {
        matches!(self.status.as_u16(), 408 | 425 | 429 | 500 | 502..=504 | 506..=599)
    }

    /// Whether a `DELETE` can count as done. A cache that does not support `DELETE` evicts by itself.
    pub fn is_removed(&self) -> bool {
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

/// Classifies an error. Some errors quote the URL, whose query contains a signature, so their text is replaced.
fn describe(error: Error) -> RequestError {
    use ErrorKind::{BrokenPipe, ConnectionAborted, ConnectionReset, Interrupted, TimedOut, UnexpectedEof};
    match error {
        Error::Io(error) => match error.kind() {
            BrokenPipe | ConnectionAborted | ConnectionReset | Interrupted | TimedOut | UnexpectedEof => {
                RequestError::Transient(error.to_string(), None)
            }
            // This is how TLS refuses a certificate.
            ErrorKind::InvalidData => error.to_string().into(),
            _ => RequestError::Unreachable(error.to_string()),
        },
        Error::Timeout(_) | Error::BodyStalled => {
            RequestError::Transient("the server did not answer in time".to_owned(), None)
        }
        Error::HostNotFound | Error::ConnectionFailed => RequestError::Unreachable(error.to_string()),
        Error::ConnectProxyFailed(_) => {
            RequestError::Unreachable("the proxy could not connect to the server".to_owned())
        }
        Error::BodyExceedsLimit(_) => super::too_large().into(),
        Error::Tls(_) => error.to_string().into(),
        Error::Http(_) | Error::BadUri(_) => {
            "the address or the token has a character that HTTP forbids".to_owned().into()
        }
        _ => "the server does not answer in HTTP".to_owned().into(),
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
