//! A Hive catalog's options, which lie over those of `hive-site.xml`, and those over Hadoop's.

use std::time::Duration;

use super::sasl::Kerberos;
use crate::catalog::recording::LockWait;
use crate::error::{Error, Result};
use crate::io::path;
use crate::options::{OptionValue, RawOptions, hadoop_user, site_file, variable};

const DEFAULT_PORT: u16 = 9083;
const JAVAS_CLIENT: &str = "org.apache.hadoop.hive.metastore.HiveMetaStoreClient";

/// Keys, the one value of each that the client can follow, and what any other asks for.
const FIXED: [(&str, &str, &str); 7] = [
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
    pub(super) kerberos: Option<Kerberos>,
    /// Who we are without Kerberos.
    plain_user: String,
    pub(super) sends_user: bool,
    pub(super) timeout: Duration,
    pub(super) connect_rounds: usize,
    pub(super) retry_wait: Duration,
    pub(super) repeats: usize,
    pub(super) pool_size: usize,
    pub(super) lock_wait: LockWait,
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
        let raw =
            given.hadoop_settings()?.overlaid_with(&site_options(given)?).overlaid_with(given);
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

        let lock_type = raw.text("lock.type").unwrap_or_default().trim();
        let table_types = [("managed", false), ("external", true)];
        Ok(Self {
            addresses: addresses(&raw)?,
            plain_user: hadoop_user(),
            kerberos: Kerberos::parse(&raw, given)?,
            sends_user: raw.value_or("hive.metastore.execute.setugi", true)?,
            timeout: if timeout.is_zero() { Duration::MAX } else { timeout },
            connect_rounds: raw.at_least("hive.metastore.connect.retries", 3, 1)?,
            retry_wait: raw.value_or("hive.metastore.client.connect.retry.delay", seconds(1))?.0,
            repeats: raw.value_or("hive.metastore.failure.retries", 1)?,
            pool_size: raw.value_or("client-pool-size", 2)?,
            lock_wait: LockWait::parse(&raw)?,
            has_own_locks: lock_type.is_empty() || lock_type.eq_ignore_ascii_case("hive"),
            warehouse: warehouse(&raw)?,
            makes_external_tables: raw.choice("table.type", &table_types)? == Some(true),
            keeps_location_in_properties: raw.value_or("location-in-properties", false)?,
            syncs_all_properties: raw.value_or("sync-all-properties", true)?,
            alter_cascades: raw.value_or("alter-table-cascade", true)?,
            skips_statistics: raw.value_or("hive.skip-update-stats", false)?,
        })
    }

    /// Who owns new tables and locks.
    pub(super) fn user(&self) -> Result<String> {
        self.kerberos.as_ref().map_or_else(|| Ok(self.plain_user.clone()), Kerberos::user)
    }
}

/// As in Java, an absolute path without a scheme lies on Hadoop's default file system.
fn warehouse(raw: &RawOptions) -> Result<Option<String>> {
    let key = raw.first_set("warehouse", &["hive.metastore.warehouse.dir"]);
    let Some(directory) = raw.text(key) else { return Ok(None) };
    match raw.default_file_system().map(path::split) {
        Some((Some(scheme), authority, _)) if directory.starts_with('/') => {
            path::normalize(&format!("{scheme}://{authority}{directory}")).map(Some)
        }
        // The metastore knows its own default.
        _ if key != "warehouse" && path::scheme(directory).is_none() => Ok(None),
        _ => path::normalize(directory).map(Some),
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
        path::host_and_port(address, DEFAULT_PORT).map(|(host, port)| format!("{host}:{port}"))
    };
    let addresses: Option<Vec<_>> = raw.list(key).into_iter().map(address).collect();
    let addresses = addresses.filter(|addresses| !addresses.is_empty());
    addresses.ok_or_else(|| raw.refuse(key, "thrift://host:port, or several with commas between"))
}

fn site_options(given: &RawOptions) -> Result<RawOptions> {
    let named = given.filled("hive-conf-dir").map(str::to_owned);
    let Some(directory) = named.or_else(|| variable("HIVE_CONF_DIR")) else {
        return Ok(RawOptions::default());
    };
    site_file(&path::join(&path::normalize(directory.trim())?, "hive-site.xml"))
}
