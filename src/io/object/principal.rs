//! Whom a store takes us for, as far as a configuration tells.

use std::hash::{Hash, Hasher};

use super::config::{AzureCredentials, GcsCredentials, Service, StoreConfig};
use crate::io::Principal;
use crate::runtime::{Env, fingerprint};

impl StoreConfig {
    /// See [`crate::io::FileSystem::hash_principal`]. The endpoint and the secrets are part of it,
    /// so that knowing the id of another's key, or serving the same path, gains nothing.
    pub(super) fn hash_principal(&self, env: &Env, mut state: &mut dyn Hasher) {
        if self.holds_its_credentials() {
            ("configured", self).hash(&mut state);
        } else {
            Principal::Transient(fingerprint(self)).hash_into(env, state);
        }
    }

    /// Otherwise they come from a file or a service, which may give another process other ones.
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
