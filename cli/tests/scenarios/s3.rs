//! A real S3 server on loopback, which runs for one scenario.

use std::fs::{self, File};
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{io, thread};

use crate::environment::Environment;

const KEY: &str = "scenario";
const SECRET: &str = "not-for-any-log";
const TIME_LIMIT: Duration = Duration::from_secs(120);

pub struct Server(Child);

impl Server {
    /// Starts SeaweedFS, and makes its bucket the remote of later commands.
    pub fn start(folder: &Path, environment: &mut Environment) -> io::Result<Self> {
        fs::create_dir(folder)?;
        let identity = format!(
            r#"{{"name": "ci", "actions": ["Admin"], "credentials": [{{"accessKey": "{KEY}", "secretKey": "{SECRET}"}}]}}"#
        );
        fs::write(folder.join("s3.json"), format!(r#"{{"identities": [{identity}]}}"#))?;
        let mut command = Command::new("weed");
        environment.apply_to(&mut command);
        command.args(["server", "-dir=.", "-ip=127.0.0.1", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"]);
        command.args([
            "-master.telemetry=false",
            "-master.volumeSizeLimitMB=8",
            "-volume.max=32",
            "-volume.minFreeSpace=0",
        ]);
        command.args(["-filer.localSocket=filer.sock", "-s3.localSocket=s3.sock"]);
        let options =
            ["s3", "master", "volume", "filer"].map(|part| [format!("-{part}.port"), format!("-{part}.port.grpc")]);
        let free: Vec<_> = (0..8).map(|_| TcpListener::bind((Ipv4Addr::LOCALHOST, 0))).collect::<Result<_, _>>()?;
        let ports: Vec<u16> = free.into_iter().map(|it| Ok(it.local_addr()?.port())).collect::<io::Result<_>>()?;
        command.args(options.iter().flatten().zip(&ports).map(|(option, port)| format!("{option}={port}")));
        let log = File::create(folder.join("log"))?;
        let server =
            Self(command.current_dir(folder).stdin(Stdio::null()).stdout(log.try_clone()?).stderr(log).spawn()?);

        let endpoint = format!("http://127.0.0.1:{}", ports[0]);
        let (start, credentials) = (Instant::now(), rusty_s3::Credentials::new(KEY, SECRET));
        while let Err(error) = prepare(&endpoint, &credentials) {
            if start.elapsed() > TIME_LIMIT {
                return Err(io::Error::other(format!("{error}\n{}", fs::read_to_string(folder.join("log"))?)));
            }
            thread::sleep(Duration::from_millis(300));
        }
        environment.set("AWS_ENDPOINT_URL_S3", endpoint);
        environment.set("AWS_ACCESS_KEY_ID", KEY);
        environment.set("AWS_SECRET_ACCESS_KEY", SECRET);
        environment.set("AWS_SESSION_TOKEN", "");
        environment.set("EKSTAZI_REMOTE", "s3://records/café app");
        Ok(server)
    }
}

/// The server answers before its volumes do, so it is ready only once it has stored something.
fn prepare(endpoint: &str, credentials: &rusty_s3::Credentials) -> Result<(), Box<dyn std::error::Error>> {
    use rusty_s3::S3Action;
    let bucket = rusty_s3::Bucket::new(endpoint.parse()?, rusty_s3::UrlStyle::Path, "records", "us-east-1")?;
    let agent = ureq::Agent::config_builder().proxy(None).timeout_global(Some(TIME_LIMIT / 4)).build().new_agent();
    _ = agent.put(bucket.create_bucket(credentials).sign(TIME_LIMIT).as_str()).send_empty();
    agent.put(bucket.put_object(Some(credentials), "ready").sign(TIME_LIMIT).as_str()).send("yes")?;
    Ok(())
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}
