//! S3's errors and credentials, against a mock on loopback. The scenarios have a real server.

use super::{ALL, broken_job, job};
use crate::cache::{Cache, Reply, reply};
use crate::project::Project;

const BUCKET: &str = "s3://records/shop";

/// The variables that keep all requests on the mock, and hide the user's own profiles.
fn at(server: &Cache, project: &Project) -> String {
    format!("HOME={} AWS_ENDPOINT_URL={}", project.scratch.path().display(), server.origin)
}

fn error(status: &str, code: &str) -> Option<Reply> {
    reply(status, &format!("<Error><Code>{code}</Code><Message>hunter2</Message></Error>"))
}

/// Takes the query of the last request, which contains the key, the region and the token.
fn last_query(server: &Cache) -> String {
    std::mem::take(&mut server.state().requests).pop().unwrap().query
}

#[test]
fn a_failure_outlasts_slow_down_and_request_timeout() {
    let server = Cache::start();
    let (first, nightly, next) = (job(BUCKET), broken_job(BUCKET), broken_job(BUCKET));
    first.run(&at(&server, &first)).ran(ALL).says("Pushed");
    let mut errors = [("503 x", "SlowDown"), ("400 x", "RequestTimeout")].into_iter().cycle().take(5);
    server.fail(move |request, _| {
        let (status, code) = if request.method == "PUT" { errors.next()? } else { return None };
        error(status, code)
    });
    nightly.run(&format!("{} --all", at(&server, &nightly))).exits(1).says("Pushed");
    next.run(&at(&server, &next)).exits(1).ran("Idle");
    next.ekstazi(&format!("{} store prune", at(&server, &next))).exits(0);
    assert_eq!(server.state().content.len(), 2, "one object and its marker");
}

#[test]
fn an_unfinished_upload_causes_a_full_run() {
    let server = Cache::start();
    let (first, nightly, next) = (job(BUCKET), broken_job(BUCKET), broken_job(BUCKET));
    first.run(&at(&server, &first));
    server.fail(|request, _| if request.body.is_empty() { None } else { error("503 Slow", "SlowDown") });
    let options = format!("{} EKSTAZI_REMOTE_TIMEOUT=2s --all", at(&server, &nightly));
    nightly.run(&options).says("(SlowDown)").says("failure was not shared");
    next.run(&format!("{} --read-only", at(&server, &next))).exits(1).ran(ALL);
    server.recover();
    nightly.ekstazi(&format!("{} store push", at(&server, &nightly))).exits(0);
    next.run(&at(&server, &next)).exits(1).ran("Idle").never_mentions("warning");
}

#[test]
fn a_refusal_names_its_code_the_region_and_who_asked() {
    let (server, project) = (Cache::start(), job(BUCKET));
    let pull = |variables: &str| project.ekstazi(&format!("{} {variables} store pull", at(&server, &project)));
    server.fail(|_, _| error("403 No", "AccessDenied"));
    pull("AWS_REGION=eu-west-1").exits(1).says("(AccessDenied) for the region eu-west-1").says("was anonymous");
    pull("AWS_ACCESS_KEY_ID=hunter2").says("only one of").never_mentions("hunter2");
    pull("AWS_PROFILE=typo").says("was anonymous, since there is no profile `typo`");
    project.write("../.aws/config", "[profile sso]\nsso_session = work\n");
    pull("AWS_PROFILE=sso").says("export-credentials");
    pull("AWS_ACCESS_KEY_ID=hunter2 AWS_SECRET_ACCESS_KEY=hunter2 AWS_SESSION_TOKEN=hunter2")
        .says("come from AWS_ACCESS_KEY_ID")
        .never_mentions("hunter2");
    server.fail(|_, _| error("301 Moved\r\nx-amz-bucket-region: eu-north-1", "PermanentRedirect"));
    pull("").says("set AWS_REGION=eu-north-1");
    server.fail(|_, _| reply("400 Bad", "<Error><Code>Malformed</Code><Region>sa-east-1</Region></Error>"));
    pull("").says("the bucket is in sa-east-1");
    server.fail(|_, _| error("404 No", "NoSuchBucket"));
    pull("").exits(1).says("NoSuchBucket").says("create it");
}

#[test]
fn a_profile_gives_keys_and_a_region_unless_variables_do() {
    let (server, project) = (Cache::start(), job(BUCKET));
    project.write("../.aws/credentials", "[default]\naws_access_key_id = USUAL\naws_secret_access_key = s\n");
    project
        .write("../.aws/config", "[profile ci]\nregion = eu-west-3\naws_access_key_id = CI\naws_secret_access_key = s");
    for (variables, key, region) in [
        ("", "USUAL", "us-east-1"),
        ("AWS_PROFILE=ci", "CI", "eu-west-3"),
        ("AWS_PROFILE=ci AWS_REGION=r AWS_ACCESS_KEY_ID=GIVEN AWS_SECRET_ACCESS_KEY=s", "GIVEN", "r"),
    ] {
        project.ekstazi(&format!("{} {variables} store pull", at(&server, &project))).exits(0);
        let query = last_query(&server);
        assert!(
            query.contains(&format!("Credential={key}%2F")) && query.contains(&format!("%2F{region}%2F")),
            "{query}"
        );
    }
}

#[test]
fn our_own_variables_hide_all_of_amazons() {
    let (server, emulator, project) = (Cache::start(), Cache::start(), job(BUCKET));
    let suites = "AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_SESSION_TOKEN=test AWS_REGION=emulated";
    project.write("../.aws/config", "[default]\nregion = emulated\n");
    let ours = "EKSTAZI_AWS_ACCESS_KEY_ID=OURS EKSTAZI_AWS_SECRET_ACCESS_KEY=hunter2";
    let variables = format!("{} {suites} {ours} EKSTAZI_AWS_ENDPOINT_URL={}", at(&emulator, &project), server.origin);
    project.run(&variables).says("Pushed").never_mentions("hunter2");
    let query = last_query(&server);
    assert!(query.contains("Credential=OURS") && !query.contains("emulated") && !query.contains("Token"), "{query}");
    assert!(emulator.state().requests.is_empty());
}

#[test]
fn a_web_identity_is_exchanged_for_keys_at_sts() {
    let (server, sts, project) = (Cache::start(), Cache::start(), job(BUCKET));
    project.write("../token", "hunter2+jwt\n");
    let token = project.scratch.path().join("token").display().to_string();
    let endpoints = format!("{} AWS_ENDPOINT_URL_STS={}", at(&server, &project), sts.origin);
    let variables = format!("{endpoints} AWS_ROLE_ARN=arn:ci AWS_WEB_IDENTITY_TOKEN_FILE={token}");
    let keys =
        "<AccessKeyId>ROLE</AccessKeyId><SecretAccessKey>hunter2</SecretAccessKey><SessionToken>t</SessionToken>";
    let mut busy = [error("400 Bad", "IDPCommunicationError")].into_iter();
    sts.fail(move |_, _| busy.next().unwrap_or_else(|| reply("200 OK", &format!("<Credentials>{keys}</Credentials>"))));
    project.run(&variables).says("Pushed").never_mentions("hunter2");
    let query = last_query(&server);
    assert!(query.contains("Credential=ROLE") && query.contains("Security-Token=t&"), "{query}");
    let asked = std::mem::take(&mut sts.state().requests);
    let form = "Action=AssumeRoleWithWebIdentity&Version=2011-06-15&RoleArn=arn%3Aci&RoleSessionName=ekstazi\
        &WebIdentityToken=hunter2%2Bjwt";
    assert_eq!((asked.len(), asked[1].method.as_str(), asked[1].body.as_slice()), (2, "POST", form.as_bytes()));

    project.write("../.aws/config", format!("[default]\nrole_arn = arn:ci\nweb_identity_token_file = {token}\n"));
    sts.fail(|_, _| error("400 Bad", "InvalidIdentityToken"));
    project.ekstazi(&format!("{endpoints} store pull")).exits(1).says("InvalidIdentityToken").never_mentions("hunter2");
    assert!(server.state().requests.is_empty());
}
