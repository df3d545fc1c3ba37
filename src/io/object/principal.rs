//! Whom a store takes us for, as far as a configuration tells.

use std::hash::{Hash, Hasher};

use super::bucket::Bucket;
use super::config::{AzureCredentials, GcsCredentials, Service, StoreConfig};
use super::issuers;
use crate::error::Result;
use crate::io::Principal;
use crate::runtime::Env;

impl StoreConfig {
    /// See [`crate::io::FileSystem::hash_principal`]. The endpoint and the secrets are part of it,
    /// so that knowing the id of another's key, or serving the same path, gains nothing.
    ///
    /// A profile, a token file or a role's source may come to stand for somebody else. So what
    /// counts is the keys that it has issued, or the client that has read it.
    pub(super) fn hash_principal(&self, env: &Env, mut state: &mut dyn Hasher) -> Result<()> {
        let issued = issuers::with_issued(env, self)?;
        let config = issued.as_ref().unwrap_or(self);
        if config.holds_its_credentials() {
            ("configured", config).hash(&mut state);
        } else {
            Principal::Transient(Bucket::get(env, config)?.id).hash_into(env, state);
        }
        Ok(())
    }

    /// Otherwise its client gets them from a file or a service.
    fn holds_its_credentials(&self) -> bool {
        match &self.service {
            Service::S3(s3) => s3.credentials.is_fixed(),
            Service::Gcs { credentials, .. } => {
                matches!(credentials, GcsCredentials::AccessToken(_) | GcsCredentials::Anonymous)
            }
            Service::Azure { credentials, .. } => matches!(
                credentials,
                AzureCredentials::AccountKey(_)
                    | AzureCredentials::SasToken(_)
                    | AzureCredentials::ClientSecret { .. }
            ),
        }
    }
}
