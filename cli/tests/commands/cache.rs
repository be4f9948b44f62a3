//! An HTTP cache on loopback that knows only `GET`, `PUT` and `DELETE`, and overwrites without asking.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

#[derive(Default)]
pub struct State {
    pub content: BTreeMap<String, Vec<u8>>,
    /// How many bundles it has handed out.
    pub downloads: usize,
    pub authorizations: Vec<String>,
    pub redirect: Option<String>,
}

pub struct Cache {
    pub address: String,
    state: Arc<Mutex<State>>,
}

impl Cache {
    pub fn start() -> Self {
        let (listener, state) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::<Mutex<State>>::default());
        let cache = Self { address: format!("http://{}/cache", listener.local_addr().unwrap()), state: state.clone() };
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
}

fn serve(mut stream: TcpStream, state: &Mutex<State>) -> io::Result<()> {
    let mut reader = BufReader::new(stream.try_clone()?);
    loop {
        let head: Vec<String> = (&mut reader).lines().map_while(Result::ok).take_while(|it| !it.is_empty()).collect();
        let Some([method, key, _]) =
            head.first().and_then(|it| <[&str; 3]>::try_from(Vec::from_iter(it.split(' '))).ok())
        else {
            return Ok(());
        };
        let header = |name: &str| head.iter().find_map(|line| line.strip_prefix(name)?.strip_prefix(": "));
        let mut body = vec![0; header("content-length").map_or(0, |length| length.parse().unwrap())];
        reader.read_exact(&mut body)?;
        let mut state = state.lock().unwrap();
        state.authorizations.extend(header("authorization").map(String::from));
        let found = match method {
            "PUT" => (state.content.insert(key.into(), body), Some(Vec::new())).1,
            "DELETE" => state.content.remove(key).map(|_| Vec::new()),
            _ => state.content.get(key).cloned(),
        };
        state.downloads += usize::from(found.as_ref().is_some_and(|bytes| bytes.starts_with(b"EKZ")));
        let status = match (&state.redirect, &found) {
            (Some(to), _) => format!("307 Moved\r\nlocation: {to}"),
            (None, Some(_)) => "200 OK".into(),
            (None, None) => "404 Absent".into(),
        };
        let body = found.unwrap_or_default();
        stream.write_all(
            &[format!("HTTP/1.1 {status}\r\ncontent-length: {}\r\n\r\n", body.len()).into(), body].concat(),
        )?;
    }
}
