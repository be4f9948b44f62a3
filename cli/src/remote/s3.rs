//! A remote in S3-compatible storage. Credentials come only from variables, so no other host is ever asked for them.

use std::collections::BTreeSet;
use std::time::Duration;

use ekstazi_core::internal::ObjectName;
use rayon::prelude::*;
use rusty_s3::actions::{ListObjectsV2, ListObjectsV2Response};
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use url::Url;

use super::Backend;
use super::http::Client;
use crate::variables;

/// How long a signature holds. It allows for a clock that is behind.
const VALIDITY: Duration = Duration::from_secs(15 * 60);

pub struct S3 {
    bucket: Bucket,
    /// It is empty, or ends with a slash.
    prefix: String,
    credentials: Option<Credentials>,
    client: Client,
}

impl S3 {
    pub fn new(address: &Url, timeout: Duration) -> Result<Self, String> {
        let first = |names: &[&str]| names.iter().find_map(|name| Some(variables::text(name)?.display().to_string()));
        let name =
            address.host_str().filter(|_| address.username().is_empty()).ok_or("needs a bucket, and no login")?;
        let region = first(&["AWS_REGION", "AWS_DEFAULT_REGION"]).unwrap_or("us-east-1".into());
        if !region.bytes().all(|letter| letter.is_ascii_alphanumeric() || b"-_".contains(&letter)) {
            return Err("has an AWS_REGION that is no region".into());
        }
        let (endpoint, style) = match first(&["AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL"]) {
            Some(endpoint) => (format!("{}/", endpoint.trim_end_matches('/')), UrlStyle::Path),
            // Amazon's certificate covers no name with a dot in it.
            None if name.contains('.') => (format!("https://s3.{region}.amazonaws.com"), UrlStyle::Path),
            None => (format!("https://s3.{region}.amazonaws.com"), UrlStyle::VirtualHost),
        };
        let endpoint = Url::parse(&endpoint).map_err(|error| format!("has a wrong AWS_ENDPOINT_URL ({error})"))?;
        let client = Client::new(&endpoint, None, timeout);
        let bucket = Bucket::new(endpoint, style, name.to_owned(), region);
        let bucket = bucket.map_err(|error| format!("has a wrong bucket or AWS_ENDPOINT_URL ({error})"))?;
        let keys = first(&["AWS_ACCESS_KEY_ID"]).zip(first(&["AWS_SECRET_ACCESS_KEY"]));
        let credentials = keys.map(|(key, secret)| match first(&["AWS_SESSION_TOKEN"]) {
            Some(token) => Credentials::new_with_token(key, secret, token),
            None => Credentials::new(key, secret),
        });
        let path = percent_encoding::percent_decode_str(address.path()).decode_utf8_lossy();
        let prefix = path.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();
        Ok(Self { bucket, prefix, credentials, client })
    }

    fn key(&self, name: &ObjectName) -> String {
        format!("{}{}", self.prefix, name.as_str())
    }
}

impl Backend for S3 {
    fn list(&self) -> Result<BTreeSet<ObjectName>, String> {
        let mut request = self.bucket.list_objects_v2(self.credentials.as_ref());
        request.with_prefix(self.prefix.as_str());
        request.with_delimiter("/");
        let mut names = BTreeSet::new();
        loop {
            let page = self.client.get(&request.sign(VALIDITY))?.ok_or("there is no such bucket; create it")?;
            let page = parse_list(&page).ok_or("its list of objects is malformed")?;
            names.extend(page.contents.iter().filter_map(|object| ObjectName::parse(object.key.rsplit('/').next()?)));
            match page.next_continuation_token.filter(|token| !token.is_empty()) {
                Some(token) => request.with_continuation_token(token),
                None => return Ok(names),
            }
        }
    }

    fn get(&self, name: &ObjectName) -> Result<Option<Vec<u8>>, String> {
        self.client.get(&self.bucket.get_object(self.credentials.as_ref(), &self.key(name)).sign(VALIDITY))
    }

    fn put(&self, name: &ObjectName, bytes: &[u8]) -> Result<(), String> {
        self.client.put(&self.bucket.put_object(self.credentials.as_ref(), &self.key(name)).sign(VALIDITY), bytes)
    }

    fn remove(&self, names: &BTreeSet<ObjectName>) -> Result<(), String> {
        let signed = |name| self.bucket.delete_object(self.credentials.as_ref(), &self.key(name)).sign(VALIDITY);
        names.par_iter().try_for_each(|name| self.client.delete(&signed(name)))
    }
}

/// Google's storage answers in the namespace that S3 had at first.
fn parse_list(page: &[u8]) -> Option<ListObjectsV2Response> {
    let namespaces = ("http://doc.s3.amazonaws.com/2006-03-01", "http://s3.amazonaws.com/doc/2006-03-01/");
    ListObjectsV2::parse_response(&String::from_utf8_lossy(page).replacen(namespaces.0, namespaces.1, 1)).ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_list_in_the_older_namespace_is_read() {
        let page = "<?xml version='1.0' encoding='UTF-8'?><ListBucketResult xmlns='http://doc.s3.amazonaws.com/2006-03-01'>\
            <Name>b</Name><Prefix></Prefix><KeyCount>1</KeyCount><MaxKeys>1000</MaxKeys><IsTruncated>false</IsTruncated>\
            <Contents><Key>a.dat</Key><Generation>1</Generation><MetaGeneration>1</MetaGeneration>\
            <LastModified>2026-01-01T00:00:00.000Z</LastModified><ETag>\"0\"</ETag><Size>1</Size></Contents></ListBucketResult>";
        assert_eq!(super::parse_list(page.as_bytes()).unwrap().contents[0].key, "a.dat");
    }
}
