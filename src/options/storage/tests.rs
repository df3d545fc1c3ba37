//! Only parses: no client is made here.

use super::stored::parse_layers;
use crate::error::{ErrorCode, Result};
use crate::io::object::StoreKind::{self, Azure, Gcs, Oss, S3};
use crate::io::object::{
    AzureCredentials, GcsCredentials, S3Config, S3Credentials, Service, StoreConfig,
};
use crate::options::RawOptions;
use crate::options::layers::Author;

const CONTAINER: &str = "lake@acme.dfs.core.windows.net";
const KEYS: &str = "s3.access-key=id s3.secret-key=hush";

/// Each layer is `key=value` pairs with spaces between. It is a schema's if it begins with `!`.
fn config(kind: StoreKind, authority: &str, layers: &[&str]) -> Result<StoreConfig> {
    let pairs = |text: &&str| {
        text.trim_start_matches('!').split(' ').filter_map(|pair| pair.split_once('=')).collect()
    };
    let author = |text: &&str| if text.starts_with('!') { Author::Schema } else { Author::Host };
    let options: Vec<RawOptions> = layers.iter().map(pairs).collect();
    let layers: Vec<_> = layers.iter().map(author).zip(&options).collect();
    parse_layers(kind, authority, &layers, &|_| None)
}

fn s3(kind: StoreKind, layers: &[&str]) -> S3Config {
    match config(kind, "lake", layers).unwrap().service {
        Service::S3(s3) => s3,
        _ => panic!("not the S3 protocol"),
    }
}

fn keys(id: &str, secret: &str, token: Option<&str>) -> S3Credentials {
    S3Credentials::Keys { id: id.into(), secret: secret.into(), token: token.map(Into::into) }
}

#[test]
fn every_spelling_of_java_is_read_and_later_layers_win() {
    for given in [
        KEYS,
        "fs.s3a.access.key=id fs.s3a.secret.key=hush",
        "s3a.access-key=id s3.secret.key=hush",
    ] {
        assert_eq!(s3(S3, &[given]).credentials, keys("id", "hush", None), "{given}");
    }
    let old = "fs.s3a.access.key=old fs.s3a.secret.key=old fs.s3a.session.token=old";
    assert_eq!(s3(S3, &[old]).credentials, keys("old", "old", Some("old")));
    assert_eq!(s3(S3, &[old, KEYS]).credentials, keys("id", "hush", None));
    let per_bucket = "fs.s3a.bucket.lake.region=r-1 fs.s3a.bucket.pond.region=r-2 s3.region=r-3";
    assert_eq!(s3(S3, &[KEYS, per_bucket]).signing_region(), "r-1");
}

#[test]
fn endpoints_are_read_as_people_type_them() {
    for (given, url, region) in [
        ("", "https://lake.s3.us-east-1.amazonaws.com", "us-east-1"),
        (
            "s3.endpoint.region=cn-north-1",
            "https://lake.s3.cn-north-1.amazonaws.com.cn",
            "cn-north-1",
        ),
        (
            "s3.endpoint=s3.eu-west-1.amazonaws.com",
            "https://lake.s3.eu-west-1.amazonaws.com",
            "eu-west-1",
        ),
        (
            "s3.endpoint=HTTP://Minio:9000/ s3.path.style.access=TRUE",
            "http://minio:9000",
            "us-east-1",
        ),
        (
            "s3.endpoint=127.0.0.1:9 s3.connection.ssl.enabled=false",
            "http://127.0.0.1:9",
            "us-east-1",
        ),
    ] {
        let s3 = s3(S3, &[KEYS, given]);
        assert_eq!((s3.base_url("lake").as_str(), s3.signing_region()), (url, region));
    }
    let oss = "fs.oss.endpoint=oss-cn-hangzhou-internal.aliyuncs.com fs.oss.accessKeyId=id \
               fs.oss.accesskeysecret=hush fs.oss.securityToken=t";
    let oss = s3(Oss, &[oss]);
    assert_eq!(oss.base_url("lake"), "https://lake.oss-cn-hangzhou-internal.aliyuncs.com");
    assert_eq!(oss.signing_region(), "cn-hangzhou");
    assert_eq!(oss.credentials, keys("id", "hush", Some("t")));
}

#[test]
fn instance_metadata_is_only_chosen_by_name() {
    for (kind, authority) in [(S3, "lake"), (Oss, "lake"), (Gcs, "lake"), (Azure, CONTAINER)] {
        let error = config(kind, authority, &[]).err().unwrap();
        assert_eq!(error.code(), ErrorCode::PermissionDenied, "{kind:?}");
    }
    let provider = "s3.aws.credentials.provider=org.apache.hadoop.fs.s3a.SimpleAWSCredentialsProvider,\
                    org.apache.hadoop.fs.s3a.auth.IAMInstanceCredentialsProvider";
    assert!(matches!(s3(S3, &[provider]).credentials, S3Credentials::InstanceMetadata { .. }));
    assert_eq!(s3(S3, &[provider, KEYS]).credentials, keys("id", "hush", None));
    let with_gaps = "s3.aws.credentials.provider=,Anonymous,";
    assert_eq!(s3(S3, &[with_gaps]).credentials, S3Credentials::Anonymous);
    let gcs = config(Gcs, "lake", &["fs.gs.auth.type=compute_engine"]).unwrap().service;
    assert!(matches!(
        gcs,
        Service::Gcs { credentials: GcsCredentials::InstanceMetadata { .. }, .. }
    ));
}

#[test]
fn azure_takes_the_options_of_its_account() {
    let azure = |given| match config(Azure, CONTAINER, &[given]).unwrap().service {
        Service::Azure { endpoint, credentials, .. } => (endpoint, credentials),
        _ => panic!("not Azure"),
    };
    let given = "fs.azure.account.key=any fs.azure.account.key.Acme.blob.core.windows.net=own";
    let expected = AzureCredentials::AccountKey("own".into());
    assert_eq!(azure(given), ("https://acme.blob.core.windows.net".into(), expected));
    let given = "fs.azure.account.auth.type=OAuth fs.azure.account.oauth2.client.id=id \
                 fs.azure.account.oauth2.client.secret=hush \
                 fs.azure.account.oauth2.client.endpoint=https://login.example/firm/oauth2/token";
    let [authority, tenant, id, secret] =
        ["https://login.example", "firm", "id", "hush"].map(Into::into);
    assert_eq!(azure(given).1, AzureCredentials::ClientSecret { authority, tenant, id, secret });
}

#[test]
fn bad_values_are_refused_without_showing_a_secret() {
    for (bucket, given, named) in [
        ("lake", "s3.endpoint=me:hush@host", "s3.endpoint"),
        ("lake", "s3.session.token=hush\n2", "s3.session.token"),
        ("lake", "s3.multipart.size=1mb", "s3.multipart.size"),
        ("lake", "fs.s3a.connection.timeout=soon", "fs.s3a.connection.timeout"),
        ("lake", "s3.region=other.example/", "s3.region"),
        ("id:hush@lake", "", "bucket"),
    ] {
        let error = config(S3, bucket, &[KEYS, given]).err().unwrap();
        assert_eq!(error.code(), ErrorCode::InvalidArgument, "{given}");
        assert!(
            error.to_string().contains(named) && !error.to_string().contains("hush"),
            "{error}"
        );
    }
}

#[test]
fn a_schemas_route_gets_only_the_keys_beside_it() {
    let host = "s3.endpoint=own s3.access-key=id s3.secret-key=hush s3.session.token=t \
                s3.encryption.algorithm=SSE-C s3.encryption.key=k";
    for route in [
        "s3.endpoint=other",
        "s3.endpoint=",
        "fs.s3a.bucket.lake.endpoint=other",
        "s3.connection.ssl.enabled=false",
        "s3.proxy.host=other",
        "s3.ssl.ca-file=/other",
        "s3.assumed.role.sts.endpoint=other",
    ] {
        for more in ["", "s3.aws.credentials.provider=InstanceProfile"] {
            let error = config(S3, "lake", &[host, &format!("!{route} {more}")]).err().unwrap();
            assert_eq!(error.code(), ErrorCode::PermissionDenied, "{route}");
        }
        let beside = s3(S3, &[host, &format!("!{route} s3.access-key=its s3.secret-key=own")]);
        assert_eq!(beside.credentials, keys("its", "own", None), "{route}");
        assert!(beside.encryption.is_none());
        let named = s3(S3, &[host, &format!("!{route}"), route]);
        assert_eq!(named.credentials, keys("id", "hush", Some("t")), "{route}");
    }
    let same = s3(S3, &[host, "!fs.s3a.endpoint=HTTPS://Own/ s3.retry.limit=1"]);
    assert_eq!(same.credentials, keys("id", "hush", Some("t")));
}

#[test]
fn neither_a_schema_nor_a_path_borrows_the_hosts_identity() {
    let oauth = "azure.account.auth.type=OAuth azure.account.oauth2.client.id=id \
                 azure.account.oauth2.client.secret=hush \
                 azure.account.oauth2.client.endpoint=https://own/firm/oauth2/token";
    let elsewhere = "lake@acme.dfs.other.example";
    for (kind, authority, layers) in [
        (S3, "lake", [KEYS, "!s3.aws.credentials.provider=InstanceProfile"]),
        (Gcs, "lake", ["", "!gs.auth.service.account.json.keyfile=/key"]),
        (Gcs, "lake", ["gs.auth.type=COMPUTE_ENGINE", "!gs.endpoint=other"]),
        (Azure, CONTAINER, [oauth, "!azure.account.oauth2.client.endpoint=https://o/f/oauth2"]),
        (Azure, elsewhere, ["azure.sas.fixed.token=hush", ""]),
        (Azure, elsewhere, [oauth, "!azure.account.auth.type.acme.dfs.other.example=OAuth"]),
    ] {
        let error = config(kind, authority, &layers).err().unwrap();
        assert_eq!(error.code(), ErrorCode::PermissionDenied, "{layers:?}");
    }
    assert!(config(Azure, elsewhere, &["azure.account.key.acme.dfs.other.example=k"]).is_ok());
}
