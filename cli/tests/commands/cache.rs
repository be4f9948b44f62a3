//! An HTTP cache on loopback that knows only `GET`, `PUT` and `DELETE`, and overwrites without asking.
//! It also lists its keys as S3 does, and checks no signature.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

pub type Content = BTreeMap<String, Vec<u8>>;

/// Returns a reply that overrides the cache's, or `None` to let the cache answer.
type Fault = Box<dyn FnMut(&Request, &mut Content) -> Option<Reply> + Send>;

#[derive(Default)]
pub struct State {
    pub content: Content,
    /// How many bundles it has handed out.
    pub downloads: usize,
    pub authorizations: Vec<String>,
    pub requests: Vec<Request>,
    pub fault: Option<Fault>,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub query: String,
    pub body: Vec<u8>,
}

/// The status with any further headers, and the body. An empty status closes the connection without an answer.
#[derive(Clone)]
pub struct Reply(pub String, pub Vec<u8>);

pub fn reply(status: &str, body: &str) -> Option<Reply> {
    Some(Reply(status.into(), body.into()))
}

pub struct Cache {
    /// Its scheme, host and port.
    pub origin: String,
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Cache {
    pub fn start() -> Self {
        let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<State>>::default());
        let origin = format!("http://{}", listener.local_addr().unwrap());
        let cache = Self { address: format!("{origin}/cache"), origin, state: state.clone() };
        thread::spawn(move || {
            for (stream, state) in listener.incoming().flatten().zip(std::iter::repeat(state)) {
                thread::spawn(move || serve(stream, &state));
            }
        });
        cache
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub fn fail(&self, fault: impl FnMut(&Request, &mut Content) -> Option<Reply> + Send + 'static) {
        self.state().fault = Some(Box::new(fault));
    }

    pub fn recover(&self) {
        self.state().fault = None;
    }
}

/// The reply of a cache that works correctly.
pub fn answer(Request { method, path, query, body }: &Request, content: &mut Content) -> Reply {
    let parameter = |wanted| url::form_urlencoded::parse(query.as_bytes()).find(|(name, _)| name == wanted);
    let found = match (method.as_str(), parameter("prefix")) {
        ("PUT", _) => (content.insert(path.clone(), body.clone()), Some(Vec::new())).1,
        ("DELETE", _) => content.remove(path).map(|_| Vec::new()),
        (_, Some((_, prefix))) => {
            let keys = content.keys().filter_map(|key| key.strip_prefix(path)).filter(|key| key.starts_with(&*prefix));
            let keys: String = keys.map(|key| format!("<Contents><Key>{key}</Key></Contents>")).collect();
            let namespace = "http://s3.amazonaws.com/doc/2006-03-01/";
            Some(format!("<ListBucketResult xmlns='{namespace}'>{keys}</ListBucketResult>").into())
        }
        _ => content.get(path).cloned(),
    };
    found.map_or_else(|| Reply("404 Absent".into(), Vec::new()), |body| Reply("200 OK".into(), body))
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let Some([method, target, _]) =
            head.first().and_then(|it| <[&str; 3]>::try_from(Vec::from_iter(it.split(' '))).ok())
        else {
            return Ok(());
        };
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let request = Request { method: method.into(), path: path.into(), query: query.into(), body };

        let state = &mut *state.lock().unwrap();
        state.authorizations.extend(header("authorization").map(String::from));
        let faulty = state.fault.as_mut().and_then(|fault| fault(&request, &mut state.content));
        let Reply(status, body) = faulty.unwrap_or_else(|| answer(&request, &mut state.content));
        state.requests.push(request);
        if status.is_empty() {
            return Ok(());
        }
        state.downloads += usize::from(body.starts_with(b"EKZ"));
        stream.write_all(
            &[format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n", body.len()).into(), body].concat(),
        )?;
    }
}
