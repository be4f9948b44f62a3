//! Tells a folder from a URL, and refuses what looks like a mistyped URL.
//!
//! An address may hold a password, so no error repeats any part of it.

use std::net::Ipv4Addr;
use std::path::{Path, PathBuf};

use ekstazi_base::expand_home;
use url::Url;

const FORMS: &str = "write s3://BUCKET/PREFIX, https://HOST/PATH, a folder, or off";

/// Top-level domains that a folder's name is unlikely to end with.
const DOMAINS: [&str; 9] = ["com", "org", "net", "io", "dev", "cloud", "internal", "corp", "svc"];

#[derive(Debug, PartialEq)]
pub enum Address {
    Folder(PathBuf),
    S3(Url),
    Http(Url),
}

impl Address {
    /// Resolves a relative folder from `start`. An error is a phrase that follows "the remote", and says what to do.
    pub fn parse(text: &str, start: &Path) -> Result<Self, String> {
        if text.contains("://") || text.starts_with("file:/") {
            return Self::of_url(text).map_err(|why| format!("{why}; {FORMS}"));
        }
        if looks_like_url(text) || (starts_with_host(text) && !start.join(text).is_dir()) {
            return Err(format!("looks like a mistyped address; {FORMS}; if it is a folder, start it with ./"));
        }
        Ok(Self::Folder(start.join(expand_home(text).map_err(|why| format!("is not a valid folder: {why}"))?)))
    }

    fn of_url(text: &str) -> Result<Self, String> {
        let url = Url::parse(text).map_err(|error| format!("is not a valid URL ({error})"))?;
        if url.query().is_some() || url.fragment().is_some() {
            return Err("contains `?` or `#`; in a password, write them as %3F and %23".into());
        }
        // A slash in a password ends the host early, and leaves the rest of the login in the path.
        let has_stray_login = url.path().replace("/@", if url.port().is_some() { "@" } else { "/" }).contains('@');
        let has_login = !url.username().is_empty() || url.password().is_some();
        match url.scheme() {
            "file" if !looks_like_url(url.path()) => {
                Ok(Self::Folder(url.to_file_path().map_err(|()| "is a file: URL without an absolute path")?))
            }
            "file" => Err("is a file: URL that contains a login".into()),
            "s3" if url.host_str().is_none_or(str::is_empty) || has_login || url.port().is_some() => {
                Err("must name a bucket, with no login and no port".into())
            }
            "s3" if looks_like_url(url.path()) => Err("has a login or another address in its prefix".into()),
            "s3" => Ok(Self::S3(url)),
            "http" | "https" if has_stray_login => {
                Err("has an `@` in its path; write `/` in a password as %2F, and `@` in a path as %40".into())
            }
            "http" | "https" if url.path().starts_with("//") && url.host_str().is_some_and(is_scheme) => {
                Err("has two schemes".into())
            }
            "http" | "https" => Ok(Self::Http(url)),
            _ => Err("has an unknown scheme".into()),
        }
    }
}

fn is_scheme(word: &str) -> bool {
    ["http", "https", "s3"].contains(&word.to_lowercase().as_str())
}

/// Whether text without `://` still has a scheme, a port or a login.
fn looks_like_url(text: &str) -> bool {
    let has_drive = matches!(text.as_bytes(), [letter, b':', b'/' | b'\\', ..] if letter.is_ascii_alphabetic());
    if has_drive || ["./", "../", ".\\", "..\\", "~"].iter().any(|start| text.starts_with(start)) {
        return false;
    }
    let has_login = |text: &str| text.split_once(':').is_some_and(|(_, rest)| rest.contains('@'));
    let rest = text.trim_start_matches(['/', '\\']);
    let (first, after) = rest.split_once(['/', '\\']).unwrap_or((rest, ""));
    match text.len() - rest.len() {
        0 => {
            first.contains([':', '@'])
                || has_login(text)
                || after.starts_with(['/', '\\'])
                || (is_scheme(first.trim_end_matches(';')) && (first.ends_with(';') || first.len() > 2))
        }
        1 => has_login(first) || (first.ends_with(':') && has_login(after)),
        _ => first.contains('@') || (first.contains(':') && has_login(rest)),
    }
}

fn starts_with_host(text: &str) -> bool {
    let first = text.split('/').next().unwrap_or_default();
    let has_domain = first.rsplit_once('.').is_some_and(|(name, end)| !name.is_empty() && DOMAINS.contains(&end));
    has_domain || first == "localhost" || first.parse::<Ipv4Addr>().is_ok()
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;

    #[test]
    fn a_mistyped_address_is_refused_and_not_repeated() {
        #[rustfmt::skip]
        let mistakes = [
            "http:/ci:hunter2@host", "https:ci:hunter2@host", "https//ci:hunter2@host", "https/hunter2@host",
            "https;//hunter2@host", "htps//hunter2@host", "https:\\\\ci:hunter2@host", "ci:hunter2@host/cache",
            "hunter2@host", "//ci:hunter2@host", "//ci:hun/ter2@host", "://ci:hunter2@host", " http:/ci:hunter2@host",
            "'https://ci:hunter2@host'", "HTTP:/host", "s3:/bucket", "s3:bucket", "s3//bucket", "host:8080/cache",
            "cache.example.com/shop", "10.0.0.1/shop", "https://ci:12/hunter2@host", "https://ci:/hunter2@host",
            "https://ci:hun/ter2@host", "https://ci:hunter2#@host", "https://host/?token=hunter2", "https://ci:hunter2",
            "https://https://ci:hunter2@host", "https://https://host", "s3://:hunter2@bucket", "s3://id:1/hunter2@b",
            "s3://https://ci:hunter2@host", "s3:///prefix", "file:///ci:hunter2@host", "ftp://ci:hunter2@host",
        ];
        for text in mistakes {
            let error = Address::parse(text, Path::new("/app")).expect_err(text);
            assert!(error.contains(FORMS) && !error.contains("ter2"), "{text}: {error}");
        }
    }

    #[test]
    fn an_unusual_folder_or_path_is_taken() {
        for text in ["records", "../a b/é", "/jenkins/job@2/records", "./http:", "s3/records", "/gvfs/smb:user=a@b"] {
            assert_eq!(Address::parse(text, Path::new("/app")), Ok(Address::Folder(Path::new("/app").join(text))));
        }
        assert_eq!(Address::parse("file:///mnt/a%20b", Path::new("/app")), Ok(Address::Folder("/mnt/a b".into())));
        for text in ["https://ci:p%2Fw@host/@team/app", "s3://bucket/job@2", "http://[::1]:80/"] {
            assert!(matches!(Address::parse(text, Path::new("/app")), Ok(Address::Http(_) | Address::S3(_))), "{text}");
        }
    }
}
