//! A remote in S3-compatible storage.

mod answer;
mod identity;
mod profile;
mod variables;

use std::collections::BTreeSet;
use std::time::Duration;

use ekstazi_core::store::ObjectName;
use rayon::prelude::*;
use rusty_s3::actions::{ListObjectsV2, ListObjectsV2Response};
use rusty_s3::{Bucket, Credentials, S3Action, UrlStyle};
use ureq::http::{Method, StatusCode};
use url::Url;

use super::Backend;
use super::http::{Answer, Client};
use super::object::{Object, marker_of, named_by};
use super::retry::{RequestError, TimeLimit};
use identity::Identity;
use profile::Profile;
use variables::Variables;

/// How long a signature is valid. It allows for a clock that is behind.
const VALIDITY: Duration = Duration::from_secs(15 * 60);

pub struct S3 {
    bucket: Bucket,
    /// The prefix of every key. It is empty, or ends with a slash.
    prefix: String,
    identity: Identity,
    variables: Variables,
    client: Client,
}

impl S3 {
    pub fn new(address: &Url) -> Result<Self, String> {
        let variables = Variables::of_this_process();
        let profile = Profile::read(variables);
        let region = variables.get("REGION").or_else(|| variables.get("DEFAULT_REGION"));
        let region = region.or_else(|| profile.get("region")).unwrap_or("us-east-1".into());
        if !answer::is_word(&region) {
            return Err(format!("has an invalid region; set {} to one like eu-west-1", variables.name("REGION")));
        }
        let own_endpoint = |service: &str| {
            (variables.get(&format!("ENDPOINT_URL_{}", service.to_uppercase())))
                .or_else(|| variables.get("ENDPOINT_URL"))
                .or_else(|| profile.get(&format!("{service}.endpoint_url")))
                .or_else(|| profile.get("endpoint_url"))
        };
        let wrong = |why: String| format!("has an invalid bucket or {} ({why})", variables.name("ENDPOINT_URL"));
        let endpoint = |service: &str| {
            let domain = if region.starts_with("cn-") { "amazonaws.com.cn" } else { "amazonaws.com" };
            let text = own_endpoint(service).unwrap_or_else(|| format!("https://{service}.{region}.{domain}"));
            Url::parse(&format!("{}/", text.trim_end_matches('/'))).map_err(|error| wrong(error.to_string()))
        };
        let identity = Identity::find(variables, &profile, endpoint("sts").map_err(|why| format!("STS {why}")));
        let (name, endpoint) = (address.host_str().unwrap_or_default().to_owned(), endpoint("s3")?);
        // Amazon's wildcard certificate does not cover a bucket name with a dot, so such a name goes in the path.
        let is_in_path = own_endpoint("s3").is_some() || name.contains('.');
        let style = if is_in_path { UrlStyle::Path } else { UrlStyle::VirtualHost };
        let client = Client::new(&endpoint, None);
        let bucket = Bucket::new(endpoint, style, name, region).map_err(|error| wrong(error.to_string()))?;
        let path = percent_encoding::percent_decode_str(address.path()).decode_utf8_lossy();
        let prefix = path.split('/').filter(|part| !part.is_empty()).map(|part| format!("{part}/")).collect();
        Ok(Self { bucket, prefix, identity, variables, client })
    }

    /// Lists the objects whose names have this prefix.
    fn list_from(&self, start: &str, limit: TimeLimit) -> Result<BTreeSet<ObjectName>, String> {
        let (mut names, mut token) = (BTreeSet::new(), None::<String>);
        loop {
            let sign = |keys: Option<&Credentials>| {
                let mut request = self.bucket.list_objects_v2(keys);
                request.with_prefix(self.key(start));
                request.with_delimiter("/");
                if let Some(token) = &token {
                    request.with_continuation_token(token.clone());
                }
                request.sign(VALIDITY)
            };
            let page = self.send(Method::GET, sign, &[], |answer| answer.status == StatusCode::OK, limit)?;
            let page = parse_list(&page.body).ok_or("the server's list of objects is malformed")?;
            names.extend(page.contents.iter().filter_map(|object| named_by(object.key.rsplit('/').next()?)));
            token = page.next_continuation_token.filter(|token| !token.is_empty());
            if token.is_none() {
                return Ok(names);
            }
        }
    }

    fn write(&self, file: &str, bytes: &[u8], limit: TimeLimit) -> Result<(), String> {
        let sign = |keys: Option<&Credentials>| self.bucket.put_object(keys, &self.key(file)).sign(VALIDITY);
        self.send(Method::PUT, sign, bytes, |answer| answer.status.is_success(), limit).map(drop)
    }

    fn delete(&self, file: &str, limit: TimeLimit) -> Result<(), String> {
        let sign = |keys: Option<&Credentials>| self.bucket.delete_object(keys, &self.key(file)).sign(VALIDITY);
        self.send(Method::DELETE, sign, &[], Answer::is_removed, limit).map(drop)
    }

    /// Signs each try again, since the time limit may be longer than a signature is valid.
    fn send(
        &self,
        method: Method,
        sign: impl Fn(Option<&Credentials>) -> Url,
        body: &[u8],
        is_wanted: impl Fn(&Answer) -> bool,
        limit: TimeLimit,
    ) -> Result<Answer, String> {
        limit.retry(|tries| {
            let url = sign(self.identity.credentials(limit)?.as_ref());
            let answer = self.client.send(&method, &url, body, limit, tries)?;
            if is_wanted(&answer) { Ok(answer) } else { Err(answer.to_error(self.refusal(&answer))) }
        })
    }

    fn refusal(&self, answer: &Answer) -> String {
        let (asked, code) = (self.bucket.region(), answer.code().unwrap_or_default());
        let advice = match (answer.region().filter(|region| region != asked), answer.status.as_u16()) {
            (Some(region), _) => {
                format!("; the bucket is in {region}, so set {}={region}", self.variables.name("REGION"))
            }
            (_, 300..=399) => "; redirects are not followed, so give the final address and region".to_owned(),
            (_, 404) => "; there is no such bucket, so create it".to_owned(),
            _ if code == "RequestTimeTooSkewed" => "; set this machine's clock".to_owned(),
            _ => String::new(),
        };
        let is_denied = matches!(answer.status.as_u16(), 401 | 403) || code.ends_with("Token");
        let identity = if is_denied { format!("; {}", self.identity.advice()) } else { String::new() };
        format!("the server answered {} for the region {asked}{advice}{identity}", answer.summary())
    }

    fn key(&self, file: &str) -> String {
        format!("{}{file}", self.prefix)
    }
}

impl Backend for S3 {
    fn list(&self, limit: TimeLimit) -> Result<BTreeSet<ObjectName>, String> {
        self.list_from("", limit)
    }

    fn get(&self, name: &ObjectName, limit: TimeLimit) -> Result<Option<Vec<u8>>, String> {
        let sign = |keys: Option<&Credentials>| self.bucket.get_object(keys, &self.key(name.as_str())).sign(VALIDITY);
        let is_wanted = |answer: &Answer| [StatusCode::OK, StatusCode::NOT_FOUND].contains(&answer.status);
        let answer = self.send(Method::GET, sign, &[], is_wanted, limit)?;
        Ok((answer.status == StatusCode::OK).then_some(answer.body))
    }

    fn put(&self, object: &Object, limit: TimeLimit) -> Result<(), String> {
        let Object { name, bytes, has_failure } = object;
        if *has_failure {
            self.write(&marker_of(name), &[], limit)?;
        }
        limit.write_and_read_back(bytes, || self.write(name.as_str(), bytes, limit), || self.get(name, limit))?;
        // Some services list a new object only after a while.
        limit.retry(|_| match self.list_from(name.as_str(), limit)?.contains(name) {
            true => Ok(()),
            false => Err(RequestError::Transient("the server does not list what was written to it".to_owned(), None)),
        })
    }

    fn remove(&self, names: &BTreeSet<ObjectName>, limit: TimeLimit) -> Result<(), String> {
        names.par_iter().try_for_each(|name| {
            self.delete(&marker_of(name), limit)?;
            self.delete(name.as_str(), limit)
        })
    }
}

/// Parses a listing. Google Cloud Storage uses S3's original XML namespace.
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
