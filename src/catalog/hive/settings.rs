//! A Hive catalog's options, which lie over those of `hive-site.xml`.

use std::time::Duration;

use crate::error::{Error, Result, ResultExt};
use crate::io::path;
use crate::options::{OptionValue, RawOptions};

const DEFAULT_PORT: u16 = 9083;
const JAVAS_CLIENT: &str = "org.apache.hadoop.hive.metastore.HiveMetaStoreClient";

/// Keys, the one value of each that the client can follow, and what any other asks for.
const FIXED: [(&str, &str, &str); 10] = [
    ("hive.metastore.sasl.enabled", "false", "Kerberos"),
    ("security.kerberos.login.principal", "", "Kerberos"),
    ("security.kerberos.login.keytab", "", "Kerberos"),
    ("hive.metastore.use.SSL", "false", "TLS"),
    ("hive.metastore.client.auth.mode", "nosasl", "authentication"),
    ("hive.metastore.thrift.framed.transport.enabled", "false", "the framed transport"),
    ("hive.metastore.thrift.compact.protocol.enabled", "false", "the compact protocol"),
    ("hive.metastore.client.transport.mode", "binary", "HTTP"),
    ("metastore.catalog.default", "hive", "another of its catalogs"),
    ("metastore.client.class", JAVAS_CLIENT, "a Java class as its client"),
];

pub(super) struct Settings {
    /// Each is `host:port`, and there is at least one.
    pub(super) addresses: Vec<String>,
    pub(super) user: String,
    pub(super) sends_user: bool,
    pub(super) timeout: Duration,
    pub(super) connect_rounds: usize,
    pub(super) retry_wait: Duration,
    pub(super) repeats: usize,
    pub(super) pool_size: usize,
    pub(super) lock_timeout: Duration,
    pub(super) longest_lock_pause: Duration,
    pub(super) has_own_locks: bool,
    pub(super) warehouse: Option<String>,
    pub(super) makes_external_tables: bool,
    pub(super) keeps_location_in_properties: bool,
    pub(super) syncs_all_properties: bool,
    pub(super) alter_cascades: bool,
    pub(super) skips_statistics: bool,
}

/// A duration as Hive writes it, where a bare number counts seconds.
pub(super) struct HiveTime(pub(super) Duration);

impl OptionValue for HiveTime {
    const EXPECTED: &'static str = Duration::EXPECTED;

    fn parse(text: &str) -> Option<Self> {
        text.parse().map(Duration::from_secs).ok().or_else(|| Duration::parse(text)).map(Self)
    }
}

impl Settings {
    pub(super) fn parse(given: &RawOptions) -> Result<Self> {
        let raw = site_options(given)?.overlaid_with(given);
        for (key, allowed, feature) in FIXED {
            let value = raw.text(key).unwrap_or_default().trim();
            if !value.is_empty() && !value.eq_ignore_ascii_case(allowed) {
                return Err(Error::unsupported(format_args!(
                    "a Hive metastore with {feature}, which option '{key}' asks for"
                )));
            }
        }
        let seconds = |count| HiveTime(Duration::from_secs(count));
        let timeout = raw.value_or("hive.metastore.client.socket.timeout", seconds(600))?.0;
        let of_site = raw.text("hive.metastore.warehouse.dir");
        // Without a scheme it lies on Hadoop's default file system, which the server knows.
        let of_site = of_site.filter(|directory| path::scheme(directory).is_some());
        let lock_type = raw.text("lock.type").unwrap_or_default().trim();
        let table_types = [("managed", false), ("external", true)];
        Ok(Self {
            addresses: addresses(&raw)?,
            user: user_name(),
            sends_user: raw.value_or("hive.metastore.execute.setugi", true)?,
            timeout: if timeout.is_zero() { Duration::MAX } else { timeout },
            connect_rounds: raw.at_least("hive.metastore.connect.retries", 3, 1)?,
            retry_wait: raw.value_or("hive.metastore.client.connect.retry.delay", seconds(1))?.0,
            repeats: raw.value_or("hive.metastore.failure.retries", 1)?,
            pool_size: raw.value_or("client-pool-size", 2)?,
            lock_timeout: raw.value_or("lock-acquire-timeout", Duration::from_secs(480))?,
            longest_lock_pause: raw.value_or("lock-check-max-sleep", Duration::from_secs(8))?,
            has_own_locks: lock_type.is_empty() || lock_type.eq_ignore_ascii_case("hive"),
            warehouse: raw.text("warehouse").or(of_site).map(path::normalize).transpose()?,
            makes_external_tables: raw.choice("table.type", &table_types)? == Some(true),
            keeps_location_in_properties: raw.value_or("location-in-properties", false)?,
            syncs_all_properties: raw.value_or("sync-all-properties", true)?,
            alter_cascades: raw.value_or("alter-table-cascade", true)?,
            skips_statistics: raw.value_or("hive.skip-update-stats", false)?,
        })
    }
}

fn addresses(raw: &RawOptions) -> Result<Vec<String>> {
    let key = raw.first_set("uri", &["hive.metastore.uris", "metastore.thrift.uris"]);
    let address = |uri: String| {
        let address = match path::split(&uri) {
            (Some(scheme), host, "" | "/") if scheme.eq_ignore_ascii_case("thrift") => host,
            (None, _, rest) => rest.trim_end_matches('/'),
            _ => return None,
        };
        let (host, port) = match address.rsplit_once(':').filter(|_| !address.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok()?),
            None => (address, DEFAULT_PORT),
        };
        (!host.is_empty() && !host.contains(['/', '@'])).then(|| format!("{host}:{port}"))
    };
    let addresses: Option<Vec<_>> = raw.list(key).into_iter().map(address).collect();
    let addresses = addresses.filter(|addresses| !addresses.is_empty());
    addresses.ok_or_else(|| raw.refuse(key, "thrift://host:port, or several with commas between"))
}

fn site_options(given: &RawOptions) -> Result<RawOptions> {
    let named = given.text("hive-conf-dir").map(str::to_owned);
    let directory = named.or_else(|| std::env::var("HIVE_CONF_DIR").ok());
    let Some(directory) = directory.filter(|directory| !directory.trim().is_empty()) else {
        return Ok(RawOptions::default());
    };
    let file = path::join(&path::normalize(directory.trim())?, "hive-site.xml");
    let xml = std::fs::read(&file).map_err(Error::invalid_argument);
    Ok(properties_in(&String::from_utf8_lossy(&xml.context(|| path::printable(&file))?)))
}

/// The names and values of Hadoop's `<property>` elements.
fn properties_in(xml: &str) -> RawOptions {
    let mut pieces = xml.split("<!--");
    let start = pieces.next().unwrap_or_default();
    let after_comments = pieces.filter_map(|piece| Some(piece.split_once("-->")?.1));
    let xml: String = [start].into_iter().chain(after_comments).collect();
    let content = |property: &str, tag: &str| {
        let (_, rest) = property.split_once(&format!("<{tag}>"))?;
        let text = rest.split_once(&format!("</{tag}>"))?.0.trim();
        let verbatim = text.strip_prefix("<![CDATA[").and_then(|text| text.strip_suffix("]]>"));
        let entities =
            [("&lt;", "<"), ("&gt;", ">"), ("&quot;", "\""), ("&apos;", "'"), ("&amp;", "&")];
        let unescape = |text: String, (entity, plain): &(&str, &str)| text.replace(entity, plain);
        Some(verbatim.map_or_else(|| entities.iter().fold(text.to_owned(), unescape), Into::into))
    };
    let properties = xml.split("</property>");
    properties.filter_map(|it| content(it, "name").zip(content(it, "value"))).collect()
}

/// As Hadoop chooses it without Kerberos.
fn user_name() -> String {
    let named = std::env::var("HADOOP_USER_NAME").ok().filter(|name| !name.is_empty());
    named.unwrap_or_else(|| {
        let mut strings = vec![0; 16 << 10];
        let mut found = std::ptr::null_mut();
        // SAFETY: a zeroed entry is valid, and the buffer has the stated length. An entry that was
        // found has its name as a terminated string in that buffer.
        unsafe {
            let mut entry: libc::passwd = std::mem::zeroed();
            let id = libc::geteuid();
            libc::getpwuid_r(id, &mut entry, strings.as_mut_ptr(), strings.len(), &mut found);
            if found.is_null() {
                return id.to_string();
            }
            std::ffi::CStr::from_ptr(entry.pw_name).to_string_lossy().into_owned()
        }
    })
}
