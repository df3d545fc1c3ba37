//! One store's options, without their prefix and under one spelling each.

use std::collections::HashMap;
use std::fmt::Display;

use crate::error::{Error, Result};
use crate::io::object::StoreKind;
use crate::options::{OptionValue, RawOptions};

/// Other spellings, and the one that they count as.
const ALIASES: [(&str, &str); 11] = [
    ("accesskeyid", "access.key"),
    ("accesskeysecret", "secret.key"),
    ("securitytoken", "session.token"),
    ("endpoint.region", "region"),
    ("storage.root.url", "endpoint"),
    ("attempts.maximum", "retry.limit"),
    ("multipart.upload.size", "multipart.size"),
    ("connection.secure.enabled", "connection.ssl.enabled"),
    ("sld.enabled", "path.style.access"),
    ("server.side.encryption.algorithm", "encryption.algorithm"),
    ("server.side.encryption.key", "encryption.key"),
];

/// What decides who receives a request, or can read it on the way.
fn is_route(key: &str) -> bool {
    matches!(
        key,
        "endpoint" | "proxy.host" | "proxy.port" | "ssl.ca.file" | "assumed.role.sts.endpoint"
    ) || key.starts_with("account.oauth2.client.endpoint")
}

/// What neither is a secret nor leads to one.
fn is_setting(key: &str) -> bool {
    is_route(key)
        || matches!(key, "region" | "path.style.access")
        || matches!(key.split('.').next(), Some("connection" | "retry" | "multipart"))
}

fn prefixes(kind: StoreKind) -> &'static [&'static str] {
    match kind {
        StoreKind::S3 => &["s3.", "s3a.", "fs.s3.", "fs.s3a."],
        StoreKind::Oss => &["fs.oss."],
        StoreKind::Gcs => &["gs.", "fs.gs."],
        StoreKind::Azure => &["azure.", "fs.azure.", "fs.wasb."],
    }
}

fn without_prefix(kind: StoreKind, key: &str) -> Option<&str> {
    prefixes(kind).iter().find_map(|prefix| key.strip_prefix(prefix))
}

pub(crate) fn is_storage_key(key: &str) -> bool {
    let kinds = [StoreKind::S3, StoreKind::Oss, StoreKind::Gcs, StoreKind::Azure];
    kinds.into_iter().any(|kind| without_prefix(kind, key).is_some())
}

fn canonical(key: &str) -> String {
    let key = key.to_ascii_lowercase().replace('-', ".");
    ALIASES.iter().find(|(alias, _)| *alias == key).map_or(key, |(_, name)| (*name).into())
}

pub(super) struct Keys {
    pub(super) kind: StoreKind,
    /// As the user wrote them, for messages.
    given: RawOptions,
    spellings: HashMap<String, String>,
}

impl Keys {
    /// Within a layer, `<prefix>bucket.<bucket>.<key>` wins over the plain key.
    pub(super) fn new<'a>(
        kind: StoreKind,
        bucket: &str,
        layers: impl IntoIterator<Item = &'a RawOptions>,
    ) -> Self {
        let mut keys = Self { kind, given: RawOptions::default(), spellings: HashMap::new() };
        let own_prefix = format!("bucket.{bucket}.");
        for layer in layers {
            let plain = || layer.keys().filter_map(|key| Some((without_prefix(kind, key)?, key)));
            let own =
                plain().filter_map(|(rest, key)| Some((rest.strip_prefix(&own_prefix)?, key)));
            let spelled = |(rest, key): (&str, &String)| (canonical(rest), key.clone());
            keys.add(plain().map(spelled).collect());
            keys.add(own.map(spelled).collect());
            keys.given = keys.given.overlaid_with(layer);
        }
        keys
    }

    fn add(&mut self, spellings: HashMap<String, String>) {
        // A session token belongs to the access key beside it.
        if spellings.contains_key("access.key") {
            self.spellings.remove("session.token");
        }
        self.spellings.extend(spellings);
    }

    /// An option, as it was spelled, by which requests go another way than with the `other` keys.
    pub(super) fn other_route_than(&self, other: &Self) -> Option<&str> {
        let value = |keys: &Self, key: &str| match key {
            "endpoint" => keys.endpoint().ok().flatten(),
            "proxy.host" => keys.url(key, "http").ok().flatten(),
            _ => keys.text(key).map(str::to_owned),
        };
        let routes = self.spellings.iter().filter(|(key, _)| is_route(key));
        let differing = routes.filter(|(key, _)| value(self, key) != value(other, key));
        differing.map(|(_, spelling)| spelling.as_str()).min()
    }

    /// These credentials, with the route and the tuning of `all`.
    pub(super) fn with_settings_of(mut self, all: &Self) -> Self {
        for (key, spelling) in all.spellings.iter().filter(|(key, _)| is_setting(key)) {
            let value = all.given.text(spelling).unwrap_or_default();
            self.given.insert(spelling.clone(), value.into());
            self.spellings.insert(key.clone(), spelling.clone());
        }
        self
    }

    pub(super) fn has_ending(&self, ending: &str) -> bool {
        // As spelled, since in a host name `-` and `.` are not the same.
        self.spellings.values().any(|key| key.to_ascii_lowercase().ends_with(ending))
    }

    fn spelling(&self, key: &str) -> &str {
        self.spellings.get(&canonical(key)).map_or("", String::as_str)
    }

    /// A blank value counts as none.
    pub(super) fn text(&self, key: &str) -> Option<&str> {
        self.given.text(self.spelling(key)).map(str::trim).filter(|text| !text.is_empty())
    }

    pub(super) fn value<T: OptionValue>(&self, key: &str) -> Result<Option<T>> {
        self.given.value(self.spelling(key))
    }

    pub(super) fn choice<T: Copy>(&self, key: &str, choices: &[(&str, T)]) -> Result<Option<T>> {
        self.text(key).map_or(Ok(None), |_| self.given.choice(self.spelling(key), choices))
    }

    /// For values that travel in headers.
    pub(super) fn token(&self, key: &str) -> Result<Option<String>> {
        match self.text(key) {
            Some(text) if !text.chars().all(|c| c.is_ascii_graphic()) => {
                Err(self.refuse(key, "ASCII without spaces"))
            }
            text => Ok(text.map(Into::into)),
        }
    }

    /// Without a trailing slash. A bare host gets `default_scheme`.
    pub(super) fn url(&self, key: &str, default_scheme: &str) -> Result<Option<String>> {
        let Some(text) = self.text(key) else { return Ok(None) };
        let scheme =
            if text.contains("://") { String::new() } else { format!("{default_scheme}://") };
        match reqwest::Url::parse(&(scheme + text)) {
            Ok(url)
                if matches!(url.scheme(), "http" | "https")
                    && !url.authority().contains('@')
                    && url.query().or(url.fragment()).is_none() =>
            {
                Ok(Some(url.as_str().trim_end_matches('/').to_owned()))
            }
            // The value is not quoted, since it may have a password in it.
            _ => Err(Error::invalid_argument(format_args!(
                "option '{}' is not a host or an HTTP URL without user and query",
                self.spelling(key)
            ))),
        }
    }

    pub(super) fn endpoint(&self) -> Result<Option<String>> {
        let is_secure = self.value("connection.ssl.enabled")?.unwrap_or(true);
        self.url("endpoint", if is_secure { "https" } else { "http" })
    }

    pub(super) fn refuse(&self, key: &str, expected: impl Display) -> Error {
        self.given.refuse(self.spelling(key), expected)
    }

    pub(super) fn unsupported(&self, key: &str) -> Error {
        self.refuse(key, "a value that the built-in client supports")
            .with_code(crate::error::ErrorCode::Unsupported)
    }
}

/// Looks up a variable of the process's environment.
pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

/// It becomes part of a host name or URL, so it must not be able to lead elsewhere.
pub(super) fn name(text: &str) -> Result<&str> {
    let is_plain = text.chars().all(|c| c.is_ascii_alphanumeric() || "-._$".contains(c));
    if !is_plain || !text.contains(|c: char| c.is_ascii_alphanumeric()) {
        return Err(Error::invalid_argument(
            "the location names no bucket; credentials and endpoints belong in options",
        ));
    }
    Ok(text)
}

pub(super) fn no_credentials(advice: &str) -> Error {
    Error::permission_denied(format_args!("no credentials are configured; {advice}"))
}
