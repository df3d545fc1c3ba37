//! From layers of options to the configuration of each bucket.

use std::collections::{BTreeMap, HashMap};
use std::sync::{Arc, Mutex};

use super::keys::is_storage_key;
use super::renewable::CredentialSource;
use super::stored::parse_layers;
use crate::error::Result;
use crate::io::object::{StoreConfig, StoreKind, StoreSettings};
use crate::options::RawOptions;
use crate::options::layers::{Author, Layer, variables_starting};
use crate::runtime::{Env, fingerprint, lock};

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
