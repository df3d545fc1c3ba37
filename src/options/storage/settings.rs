//! From layers of options to the configuration of each bucket.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use super::keys::{Keys, is_storage_key};
use super::stored::parse_layers;
use super::{Author, CredentialSource, Layer, azure, gcs, s3, variables_starting};
use crate::error::{Error, Result};
use crate::io::object::{Service, StoreConfig, StoreKind, StoreSettings};
use crate::options::{ByteSize, RawOptions};
use crate::runtime::{Env, HttpSettings, RetryPolicy, fingerprint, lock};

/// How the names of all the variables start that a store's configuration looks up.
const VARIABLES: [&str; 6] = ["AWS_", "AZURE_", "CLOUDSDK_", "GCE_", "GOOGLE_", "HOME"];

pub(super) struct StorageOptions {
    variables: BTreeMap<String, String>,
    layers: Vec<(Author, RawOptions)>,
    credentials: Option<Arc<dyn CredentialSource>>,
    parsed: Mutex<HashMap<(StoreKind, String), Parsed>>,
}

struct Parsed {
    credentials: Option<Arc<RawOptions>>,
    config: Arc<StoreConfig>,
}

impl StorageOptions {
    pub(super) fn new(
        layers: &[Layer<'_>],
        credentials: Option<Arc<dyn CredentialSource>>,
    ) -> Self {
        let relevant = |(author, options): &Layer<'_>| {
            let own: RawOptions = options.iter().filter(|(key, _)| is_storage_key(key)).collect();
            (!own.is_empty()).then_some((*author, own))
        };
        let layers = layers.iter().filter_map(relevant);
        Self {
            variables: variables_starting(&VARIABLES),
            layers: layers.collect(),
            credentials,
            parsed: Mutex::default(),
        }
    }
}

impl StoreSettings for StorageOptions {
    fn config(&self, env: &Env, kind: StoreKind, authority: &str) -> Result<Arc<StoreConfig>> {
        let credentials =
            self.credentials.as_ref().map(|source| source.current(env)).transpose()?;
        let (mut parsed, key) = (lock(&self.parsed), (kind, authority.to_owned()));
        let version = |credentials: &Option<Arc<_>>| credentials.as_ref().map(Arc::as_ptr);
        match parsed.get(&key) {
            Some(known) if version(&known.credentials) == version(&credentials) => {
                Ok(known.config.clone())
            }
            _ => {
                let layers = self.layers.iter().map(|(author, options)| (*author, options));
                let renewed = credentials.as_deref().map(|options| (Author::Host, options));
                let layers: Vec<_> = layers.chain(renewed).collect();
                let config = Arc::new(parse_layers(kind, authority, &layers, &|name| {
                    self.variables.get(name).cloned()
                })?);
                parsed.insert(key, Parsed { credentials, config: config.clone() });
                Ok(config)
            }
        }
    }

    fn expire(&self, refused: &Arc<StoreConfig>) {
        let parsed = lock(&self.parsed);
        let current = parsed.values().find(|known| Arc::ptr_eq(&known.config, refused));
        let credentials = current.and_then(|known| known.credentials.as_ref());
        if let Some((source, credentials)) = self.credentials.as_ref().zip(credentials) {
            source.expire(credentials);
        }
    }

    fn identity(&self) -> u64 {
        let layers: Vec<_> =
            self.layers.iter().map(|(author, options)| (author, &**options)).collect();
        fingerprint((
            layers,
            &self.variables,
            self.credentials.as_ref().map(|source| source.identity()),
        ))
    }
}

/// Looks up a variable of the process's environment.
pub(super) type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

pub(super) fn parse(keys: &Keys, authority: &str, variables: Variables) -> Result<StoreConfig> {
    let (bucket, service) = match keys.kind {
        StoreKind::S3 => (name(authority)?, Service::S3(s3::s3(keys, authority, variables)?)),
        StoreKind::Oss => (name(authority)?, Service::S3(s3::oss(keys)?)),
        StoreKind::Gcs => (name(authority)?, gcs::service(keys, variables)?),
        StoreKind::Azure => azure::container_and_service(keys, authority, variables)?,
    };
    let uses_tls = match &service {
        Service::S3(s3) => s3.base_url(bucket).starts_with("https"),
        _ => true,
    };
    let timeout = |key, seconds| -> Result<Duration> {
        match keys.value(key)? {
            Some(Duration::ZERO) => Ok(Duration::from_secs(86_400)),
            given => Ok(given.unwrap_or(Duration::from_secs(seconds))),
        }
    };
    let proxy = keys.url("proxy.host", "http")?;
    let port = keys.value::<u64>("proxy.port")?.map(|port| format!(":{port}")).unwrap_or_default();
    let part_bytes = keys.value("multipart.size")?.unwrap_or(ByteSize::mib(8));
    if !(ByteSize::mib(5)..=ByteSize::mib(1024)).contains(&part_bytes) {
        return Err(keys.refuse("multipart.size", "5 mb to 1 gb"));
    }
    Ok(StoreConfig {
        bucket: bucket.to_owned(),
        service,
        http: HttpSettings {
            connect_timeout: timeout("connection.establish.timeout", 5)?,
            read_timeout: timeout("connection.timeout", 60)?,
            request_timeout: timeout("connection.request.timeout", 300)?,
            proxy: proxy.map(|host| host + &port),
            ca_file: keys.text("ssl.ca-file").map(Into::into),
            uses_tls,
        },
        retry: RetryPolicy {
            limit: keys.value("retry.limit")?.unwrap_or(6),
            first_pause: keys.value("retry.interval")?.unwrap_or(Duration::from_millis(100)),
        },
        part_bytes: part_bytes.0 as usize,
    })
}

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
