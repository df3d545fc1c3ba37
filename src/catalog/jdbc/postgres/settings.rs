//! The URL and properties of PostgreSQL's JDBC driver.

use std::time::Duration;

use tokio_postgres::Config;
use tokio_postgres::config::{ChannelBinding, SslMode, TargetSessionAttrs};

use crate::catalog::jdbc::url::decoded;
use crate::error::{Error, Result};
use crate::io::path;
use crate::options::RawOptions;
use crate::runtime::{Checks, process_user};

const DEFAULT_PORT: u16 = 5432;
/// These decide who may connect or listen, so passing over them would be unsafe.
const REFUSED: [&str; 8] = [
    "sslcert",
    "sslkey",
    "sslfactory",
    "sslhostnameverifier",
    "socketfactory",
    "requireauth",
    "authenticationpluginclassname",
    "service",
];

/// It holds the password, so it cannot be printed.
pub(super) struct Settings {
    pub(super) config: Config,
    pub(super) checks: Checks,
    /// Without it, the system's certificates are trusted.
    pub(super) root_file: Option<String>,
    /// Whether TLS is demanded although the properties say nothing about it.
    pub(super) has_default_tls: bool,
    pub(super) connect_timeout: Duration,
    pub(super) reply_timeout: Duration,
}

impl Settings {
    /// `place` is `//host:port,host:port/database`, or only the database.
    pub(super) fn parse(place: &str, properties: &RawOptions) -> Result<Self> {
        let refused = REFUSED.into_iter().find(|key| properties.filled(key).is_some());
        let needs_gss = properties.filled("gssencmode").is_some_and(|it| it.contains("require"));
        if let Some(key) = refused.or(needs_gss.then_some("gssEncMode")) {
            return Err(Error::unsupported(format_args!("PostgreSQL's property '{key}'")));
        }
        let (addresses, database) = match place.strip_prefix("//") {
            Some(rest) => rest.split_once('/').unwrap_or((rest, "")),
            None => ("localhost", place),
        };
        let mut config = Config::new();
        let mut is_local = true;
        let mut hosts = 0;
        for address in addresses.split(',') {
            let (host, port) = path::host_and_port(address.trim(), DEFAULT_PORT).ok_or_else(|| {
                Error::invalid_argument(
                    "option 'uri' is not jdbc:postgresql://host:port/database; the user and the \
                     password belong in 'jdbc.user' and 'jdbc.password'",
                )
            })?;
            let host = host.trim_matches(['[', ']']);
            is_local &= path::is_loopback(host);
            config.host(host).port(port);
            hosts += 1;
        }
        let user = properties.filled(properties.first_set("user", &["username"]));
        config.user(user.map_or_else(process_user, str::to_owned));
        if let Some(password) = properties.text("password") {
            config.password(password);
        }
        let database = decoded(&format!("name={}", database.trim_matches('/')));
        if let Some(name) = database.values().find(|name| !name.is_empty()) {
            config.dbname(name);
        }
        config.application_name(properties.filled("applicationname").unwrap_or("libpaimon"));
        apply_session_settings(&mut config, properties)?;

        let seconds = |key, default| -> Result<Duration> {
            let given: u64 = properties.value_or(key, default)?;
            Ok(Duration::from_secs(if given == 0 { 86_400 } else { given.min(86_400) }))
        };
        let connect_timeout = seconds("connecttimeout", 10)?;
        let root_file =
            properties.filled("sslrootcert").map(str::to_owned).or_else(usual_root_file);
        let root_file = root_file.filter(|file| file != "system");
        let stated = stated_tls(properties, root_file.is_some())?;
        let by_default = if is_local { UNCHECKED } else { VERIFIED };
        let (mode, checks) = stated.unwrap_or(by_default);
        config.ssl_mode(mode).connect_timeout(connect_timeout);
        Ok(Self {
            config,
            checks,
            root_file,
            has_default_tls: stated.is_none() && !is_local,
            // The client's own timeout covers only the handshake of TCP.
            connect_timeout: connect_timeout * (hosts + 1),
            reply_timeout: seconds("sockettimeout", 600)?,
        })
    }
}

const UNCHECKED: (SslMode, Checks) = (SslMode::Prefer, Checks::Nothing);
const VERIFIED: (SslMode, Checks) = (SslMode::Require, Checks::IssuerAndName);

fn stated_tls(properties: &RawOptions, has_roots: bool) -> Result<Option<(SslMode, Checks)>> {
    let of_require = if has_roots { Checks::Issuer } else { Checks::Nothing };
    let modes = [
        ("disable", (SslMode::Disable, Checks::Nothing)),
        ("allow", UNCHECKED),
        ("prefer", UNCHECKED),
        ("require", (SslMode::Require, of_require)),
        ("verify-ca", (SslMode::Require, Checks::Issuer)),
        ("verify-full", VERIFIED),
    ];
    if let Some(stated) = properties.choice("sslmode", &modes)? {
        return Ok(Some(stated));
    }
    // `?ssl` without a value counts as true.
    Ok(match properties.choice("ssl", &[("true", true), ("", true), ("false", false)])? {
        Some(true) => Some(VERIFIED),
        Some(false) => Some(UNCHECKED),
        None => properties.filled("sslrootcert").map(|_| VERIFIED),
    })
}

fn usual_root_file() -> Option<String> {
    let file = path::join(&std::env::var("HOME").ok()?, ".postgresql/root.crt");
    std::path::Path::new(&file).exists().then_some(file)
}

fn apply_session_settings(config: &mut Config, properties: &RawOptions) -> Result<()> {
    let schemas = properties.filled("currentschema").map(|schemas| {
        // The server splits its options at white space.
        let escaped =
            |c: char| (c.is_whitespace() || c == '\\').then_some('\\').into_iter().chain([c]);
        format!("-c search_path={}", String::from_iter(schemas.chars().flat_map(escaped)))
    });
    let options =
        Vec::from_iter(properties.filled("options").into_iter().chain(schemas.as_deref()));
    if !options.is_empty() {
        config.options(options.join(" "));
    }
    let bindings = [
        ("disable", ChannelBinding::Disable),
        ("prefer", ChannelBinding::Prefer),
        ("require", ChannelBinding::Require),
    ];
    if let Some(binding) = properties.choice("channelbinding", &bindings)? {
        config.channel_binding(binding);
    }
    let kinds = [
        ("any", TargetSessionAttrs::Any),
        ("primary", TargetSessionAttrs::ReadWrite),
        ("master", TargetSessionAttrs::ReadWrite),
        ("secondary", TargetSessionAttrs::ReadOnly),
    ];
    if let Some(kind) = properties.choice("targetservertype", &kinds)? {
        config.target_session_attrs(kind);
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_is_trusted_without_a_certificate() {
        let tls = |place, query| {
            let settings = Settings::parse(place, &decoded(query)).unwrap();
            (settings.config.get_ssl_mode(), settings.checks)
        };
        for local in ["db", "//LocalHost/db", "//127.0.0.1:1,[::1]:2/db"] {
            assert_eq!(tls(local, ""), UNCHECKED);
            assert_eq!(tls(local, "ssl"), VERIFIED);
        }
        for remote in ["//db.invalid/db", "//localhost,db.invalid/", "//localhost.invalid"] {
            assert_eq!(tls(remote, ""), VERIFIED);
            assert_eq!(tls(remote, "sslmode=Prefer"), UNCHECKED);
        }
    }
}
