//! Where a bucket's endpoint, region and credentials come from. The first that has each wins:
//!
//! 1. `fs.s3a.bucket.NAME.*`, then `fs.s3a.*`, then the old `fs.s3n.*` and `fs.s3.*`;
//! 2. the `AWS_*` variables;
//! 3. the profile in `~/.aws`;
//! 4. for credentials, the role of the pod, the container or the machine.
//!
//! The result has `object_store`'s names.

use std::path::PathBuf;
use std::{env, io};

use ini::{Ini, ParseOption};
use object_store::aws::AmazonS3ConfigKey;

use crate::store::registry::Settings;

pub(super) const ENDPOINT: &str = "aws_endpoint_url_s3";
pub(super) const REGION: &str = "aws_region";
pub(super) const IS_ANONYMOUS: &str = "aws_skip_signature";
/// The one setting that is ours.
pub(super) const BLOCK_BYTES: &str = "block_bytes";

const KEYS: [&str; 3] = ["aws_access_key_id", "aws_secret_access_key", "aws_session_token"];
const ROLES: [&str; 3] = [
    "aws_web_identity_token_file",
    "aws_container_credentials_relative_uri",
    "aws_container_credentials_full_uri",
];

pub(super) fn settle(bucket: &str, properties: &Settings) -> io::Result<Settings> {
    let variables = env::vars_os().filter_map(|(name, value)| {
        Some((name.to_str()?.to_ascii_lowercase(), value.into_string().ok()?))
    });
    let variables = variables.filter(|(name, value)| name.starts_with("aws_") && !value.is_empty());
    let variables = variables.collect();
    combine(bucket, properties, &variables, &profile(&variables)?)
}

fn combine(
    bucket: &str,
    properties: &Settings,
    variables: &Settings,
    profile: &Settings,
) -> io::Result<Settings> {
    let property = |name: &str| {
        let own = properties.get(&format!("fs.s3a.bucket.{bucket}.{name}"));
        own.or(properties.get(&format!("fs.s3a.{name}"))).map(|value| value.trim().to_owned())
    };
    let find = |source: &Settings, names: &[&str]| {
        names.iter().find_map(|name| source.get(*name)).cloned()
    };
    let mut settings = variables.clone();
    settings.retain(|name, _| name.parse::<AmazonS3ConfigKey>().is_ok());
    // They are settled below. Requests always name the bucket in their path.
    let settled = ["aws_endpoint", "aws_default_region", "aws_bucket", "aws_virtual", "aws_token"];
    settings.retain(|name, _| {
        name.ends_with("_sts") || !settled.iter().chain(&KEYS).any(|start| name.starts_with(start))
    });

    let old = |name| {
        ["s3n", "s3"]
            .iter()
            .find_map(|scheme| properties.get(&format!("fs.{scheme}.{name}")).cloned())
    };
    // The three belong together, so they come from one place.
    let candidates = [
        ["access.key", "secret.key", "session.token"].map(property),
        [old("awsAccessKeyId"), old("awsSecretAccessKey"), None],
        KEYS.map(|name| variables.get(name).cloned()),
        KEYS.map(|name| profile.get(name).cloned()),
    ];
    let is_anonymous =
        property("aws.credentials.provider").is_some_and(|classes| {
            classes.ends_with("AnonymousAWSCredentialsProvider") && !classes.contains(',')
        }) || variables.get(IS_ANONYMOUS).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    let mut set = |name: &str, value: Option<String>| {
        settings.extend(value.map(|value| (name.to_owned(), value)))
    };
    set(IS_ANONYMOUS, Some(is_anonymous.to_string()));
    match candidates.into_iter().find(|[key, secret, _]| key.is_some() || secret.is_some()) {
        _ if is_anonymous => {}
        Some(keys) => KEYS.into_iter().zip(keys).for_each(|(name, value)| set(name, value)),
        None if find(variables, &ROLES).is_some() => {}
        None => ensure_machine_may_sign(variables, profile)?,
    }

    let region = property("endpoint.region")
        .or(find(variables, &[REGION, "aws_default_region"]))
        .or(find(profile, &["region"]));
    let endpoint = property("endpoint")
        .or(find(variables, &[ENDPOINT, "aws_endpoint_url", "aws_endpoint"]))
        .or(find(profile, &["endpoint_url"]));
    // Amazon's own endpoints name their region.
    let named_region = endpoint.as_ref().and_then(|endpoint| {
        let region = endpoint.split_once(".amazonaws.com")?.0.rsplit_once("s3")?.1.get(1..)?;
        Some(region.trim_start_matches("dualstack.").to_owned())
    });
    let region = region.or(named_region).unwrap_or("us-east-1".into());
    let endpoint = endpoint.unwrap_or(format!("s3.{region}.amazonaws.com"));
    let is_plain =
        property("connection.ssl.enabled").is_some_and(|value| value.eq_ignore_ascii_case("false"));
    let scheme = if endpoint.contains("://") {
        ""
    } else if is_plain {
        "http://"
    } else {
        "https://"
    };
    set(ENDPOINT, Some(format!("{scheme}{}", endpoint.trim_end_matches('/'))));
    set(REGION, Some(region));

    let encryption = |name| {
        property(&format!("encryption.{name}")).or(property(&format!(
            "server-side-encryption{}{name}",
            if name == "key" { "." } else { "-" }
        )))
    };
    let (algorithm, key_name) = match encryption("algorithm").as_deref() {
        None => (None, ""),
        Some("AES256") => (Some("AES256"), ""),
        Some("SSE-KMS") => (Some("aws:kms"), "aws_sse_kms_key_id"),
        Some(other) => {
            return Err(io::Error::other(format!(
                "the encryption {other} is not supported; there are AES256 and SSE-KMS"
            )));
        }
    };
    set("aws_server_side_encryption", algorithm.map(str::to_owned));
    set(key_name, encryption("key").filter(|_| !key_name.is_empty()));

    let size = property("block.size").unwrap_or("32M".into());
    let bytes =
        parse_size::Config::new().with_binary().parse_size(&size).ok().filter(|&bytes| bytes > 0);
    let bytes = bytes.ok_or_else(|| {
        io::Error::other(format!("fs.s3a.block.size must be a size such as 32M, not `{size}`"))
    })?;
    set(BLOCK_BYTES, Some(bytes.to_string()));
    Ok(settings)
}

/// `object_store` would ask the machine's metadata service, whatever the user has said.
fn ensure_machine_may_sign(variables: &Settings, profile: &Settings) -> io::Result<()> {
    let indirect = ["role_arn", "credential_process", "sso_session", "sso_start_url"];
    if let Some(name) = indirect.iter().find(|name| profile.contains_key(**name)) {
        return Err(io::Error::other(format!(
            "a profile with {name} is not supported; run `eval $(aws configure export-credentials --format env)` first"
        )));
    }
    if variables
        .get("aws_ec2_metadata_disabled")
        .is_some_and(|value| value.eq_ignore_ascii_case("true"))
    {
        return Err(io::Error::other(
            "there are no credentials for S3; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or fs.s3a.access.key and fs.s3a.secret.key",
        ));
    }
    Ok(())
}

/// The entries of the chosen profile. Those of the credentials file beat those of the other.
fn profile(variables: &Settings) -> io::Result<Settings> {
    let chosen = variables.get("aws_profile").or(variables.get("aws_default_profile"));
    let name = chosen.map_or("default", |name| name);
    let mut entries = Settings::new();
    for (variable, file) in
        [("aws_config_file", "config"), ("aws_shared_credentials_file", "credentials")]
    {
        let usual = || Some(env::home_dir()?.join(".aws").join(file));
        let path = variables.get(variable).map(PathBuf::from).or_else(usual);
        let Some(path) = path.filter(|path| path.is_file()) else { continue };
        let options =
            ParseOption { enabled_quote: false, enabled_escape: false, ..ParseOption::default() };
        let ini = Ini::load_from_file_opt(&path, options)
            .map_err(|error| io::Error::other(format!("{}: {error}", path.display())))?;
        let sections =
            [name.to_owned(), format!("profile {name}")].map(|title| ini.section(Some(title)));
        let own = sections.into_iter().flatten().flatten();
        entries.extend(own.map(|(name, value)| (name.to_ascii_lowercase(), value.to_owned())));
    }
    if chosen.is_some_and(|name| name != "default") && entries.is_empty() {
        return Err(io::Error::other(format!(
            "AWS_PROFILE names the profile {name}, which ~/.aws does not have"
        )));
    }
    Ok(entries)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn settled(sources: [&str; 3], names: &[&str]) -> io::Result<String> {
        let [properties, variables, profile] = sources.map(|text| {
            let pairs = text.split_whitespace().filter_map(|pair| pair.split_once('='));
            pairs.map(|(name, value)| (name.to_owned(), value.to_owned())).collect()
        });
        let settings = combine("b", &properties, &variables, &profile)?;
        Ok(names
            .iter()
            .map(|name| settings.get(*name).map_or("-", |value| value))
            .collect::<Vec<_>>()
            .join(" "))
    }

    #[test]
    fn credentials_come_whole_from_the_first_place_that_has_any() {
        let properties = "fs.s3a.access.key=all fs.s3a.bucket.b.access.key=own fs.s3a.secret.key=s";
        let variables = "aws_access_key_id=v aws_secret_access_key=w aws_session_token=x";
        let profile = "aws_access_key_id=p aws_secret_access_key=q";
        assert_eq!(settled([properties, variables, profile], &KEYS).unwrap(), "own s -");
        assert_eq!(settled(["", variables, profile], &KEYS).unwrap(), "v w x");
        assert_eq!(settled(["", "", profile], &KEYS).unwrap(), "p q -");
        assert!(settled(["", "aws_ec2_metadata_disabled=TRUE", ""], &KEYS).is_err());
        assert!(settled(["", "", "role_arn=r"], &KEYS).is_err());
    }

    #[test]
    fn endpoints_get_their_scheme_and_region() {
        for (sources, expected) in [
            (["", "", "region=r"], "https://s3.r.amazonaws.com r"),
            (
                ["fs.s3a.endpoint=s3.eu-west-1.amazonaws.com", "", ""],
                "https://s3.eu-west-1.amazonaws.com eu-west-1",
            ),
            (
                [
                    "fs.s3a.endpoint=h:1 fs.s3a.connection.ssl.enabled=false",
                    "aws_endpoint_url=x",
                    "",
                ],
                "http://h:1 us-east-1",
            ),
            (
                ["", "aws_endpoint_url=http://v/ aws_default_region=d", "endpoint_url=p"],
                "http://v d",
            ),
        ] {
            assert_eq!(settled(sources, &[ENDPOINT, REGION]).unwrap(), expected);
        }
    }

    #[test]
    fn encryption_is_never_dropped() {
        let names = ["aws_server_side_encryption", "aws_sse_kms_key_id"];
        let properties = "fs.s3a.server-side-encryption-algorithm=SSE-KMS fs.s3a.encryption.key=k";
        assert_eq!(settled([properties, "", ""], &names).unwrap(), "aws:kms k");
        assert!(settled(["fs.s3a.encryption.algorithm=CSE-KMS", "", ""], &names).is_err());
    }
}
