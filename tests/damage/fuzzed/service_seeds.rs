//! Replies and settings, for the features that are on. Their names and keys are made up.

use super::Seeds;
use crate::fuzz::services::Form;

const LISTING: &str = "<ListBucketResult><Contents><Key>a/b&amp;&#xe9;&#65;</Key></Contents>\
    <Contents><Key>a//b</Key></Contents><CommonPrefixes><Prefix>a/c/</Prefix></CommonPrefixes>\
    <Blob><Name>a/d</Name><ResourceType>directory</ResourceType></Blob>\
    <BlobPrefix><Name>a/../</Name></BlobPrefix></ListBucketResult>";
const FAILURES: &str = "<Error><Code>NoSuchKey</Code></Error><Error><Code>SlowDown</Code></Error>\
    \r\nHTTP/1.1 403 Forbidden\r\nx-ms-error-code: Denied\r\n";
const CREDENTIALS: [&str; 3] = [
    r#"{"AccessKeyId":"id","SecretAccessKey":"hush","Token":"t","Expiration":"2030-01-02T03:04:05Z"}"#,
    "<AccessKeyId>id</AccessKeyId><SecretAccessKey>hush</SecretAccessKey>\
     <SessionToken>t</SessionToken><Expiration>2030-01-02T03:04:05.6+01:00</Expiration>",
    r#"{"access_token":"t","expires_in":3599}"#,
];
const PROFILES: &str = "\u{feff}[default]\naws_access_key_id = id # mine\ns3 =\n  region = r\n\
    ; old\n[profile other]\nrole_arn=arn\t; theirs\nsource_profile = default\n";
const SITE: [(&str, &str); 10] = [
    ("host", "<![CDATA[localhost]]>"),
    ("hive.metastore.uris", "thrift://${host}:1,[::1]:2"),
    ("fs.defaultFS", "hdfs://${host}"),
    ("hive.metastore.warehouse.dir", "/a&amp;b"),
    ("hive.metastore.client.socket.timeout", "30s"),
    ("hive.metastore.connect.retries", "2"),
    ("hive.metastore.sasl.enabled", "true"),
    ("hive.metastore.kerberos.principal", "hive/_HOST@EXAMPLE"),
    ("hadoop.rpc.protection", "privacy,integrity"),
    ("lock-acquire-timeout", "8 min"),
];
const JDBC_URLS: [&str; 3] = [
    "jdbc:postgresql://localhost:1,[::1]/d%C3%A9?user=u&password=p&sslmode=verify-ca\
     &connectTimeout=5&socketTimeout=0&currentSchema=a+b&targetServerType=primary",
    "jdbc:sqlite:/catalog#1.db",
    "jdbc:sqlite:file:catalog.db?busy_timeout=5s",
];

pub(super) fn add_all(seeds: &mut Seeds) {
    let mut add = |form: Form, content: &[u8]| seeds.add("services", &[form as usize], content);
    if cfg!(feature = "hive") {
        let reply = table_reply();
        add(Form::HiveReply, &reply);
        add(Form::SaslReply, &[&[2], &sized(b"token")[..], &sized(&reply)].concat());
        let property = |(name, value)| {
            format!("<property><name>{name}</name><!-- c --><value>{value}</value></property>")
        };
        add(Form::SiteFile, SITE.map(property).concat().as_bytes());
    }
    if cfg!(feature = "object-stores") {
        [LISTING, FAILURES].iter().for_each(|body| add(Form::StoreReply, body.as_bytes()));
        CREDENTIALS.iter().for_each(|body| add(Form::CredentialReply, body.as_bytes()));
        add(Form::Profiles, PROFILES.as_bytes());
    }
    if cfg!(feature = "jdbc") {
        JDBC_URLS.iter().for_each(|url| add(Form::JdbcUrl, url.as_bytes()));
    }
}

fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// In Thrift's binary protocol, where a field is its type, its id and its value.
fn table_reply() -> Vec<u8> {
    let text = |id, text: &str| [&[11, 0, id], &sized(text.as_bytes())[..]].concat();
    let child = |id, fields: &[Vec<u8>]| [&[12, 0, id], &fields.concat()[..], &[0]].concat();
    let created = vec![8, 0, 4, 0, 0, 0, 9];
    let keys = [&[15, 0, 8, 12, 0, 0, 0, 1], &text(1, "p")[..], &[0]].concat();
    let pair = [sized(b"paimon_location"), sized(b"file:/t")].concat();
    let properties = [&[13, 0, 9, 11, 11, 0, 0, 0, 1], &pair[..]].concat();
    let storage = child(7, &[text(2, "/t"), text(3, "Input")]);
    let table = [text(1, "t"), created, storage, keys, properties, text(12, "EXTERNAL_TABLE")];
    [&[0x80, 1, 0, 2], &sized(b"get")[..], &[0; 4], &child(0, &table), &[0]].concat()
}
