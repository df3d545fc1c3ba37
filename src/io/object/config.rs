//! How to reach one bucket. These types hold secrets, so none of them can be printed.

use std::sync::Arc;

use super::ProfileFiles;
use crate::error::Result;
use crate::runtime::{Env, HttpSettings, RetryPolicy, fingerprint};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum StoreKind {
    S3,
    Oss,
    Gcs,
    Azure,
}

impl StoreKind {
    /// `None` also for a store that was left out of the build.
    pub(super) fn of_scheme(scheme: &str) -> Option<Self> {
        match scheme.to_ascii_lowercase().as_str() {
            "s3" | "s3a" | "s3n" if cfg!(feature = "s3") => Some(Self::S3),
            "oss" if cfg!(feature = "oss") => Some(Self::Oss),
            "gs" if cfg!(feature = "gcs") => Some(Self::Gcs),
            "abfs" | "abfss" | "wasb" | "wasbs" if cfg!(feature = "azure") => Some(Self::Azure),
            _ => None,
        }
    }
}

/// Turns options into configurations, in the layer above.
pub(crate) trait StoreSettings: Send + Sync {
    /// Asked before each request, so that renewed credentials reach files that are open.
    fn config(&self, env: &Env, kind: StoreKind, authority: &str) -> Result<Arc<StoreConfig>>;

    /// The store has refused the credentials of this configuration, so renew them if that can be.
    fn expire(&self, refused: &Arc<StoreConfig>);

    /// See [`crate::io::FileSystem::identity`].
    fn identity(&self) -> u64;
}

#[derive(Clone, Hash)]
pub(crate) struct StoreConfig {
    /// Azure calls it a container.
    pub(crate) bucket: String,
    pub(crate) service: Service,
    pub(crate) http: HttpSettings,
    pub(crate) retry: RetryPolicy,
    pub(crate) part_bytes: usize,
}

#[derive(Clone, Hash)]
pub(crate) enum Service {
    S3(S3Config),
    Gcs { endpoint: String, credentials: GcsCredentials },
    Azure { endpoint: String, account: String, credentials: AzureCredentials },
}

/// Also for OSS, which speaks the same protocol.
#[derive(Clone, Hash)]
pub(crate) struct S3Config {
    /// Without one it is Amazon's, for the region.
    pub(crate) endpoint: Option<String>,
    /// Without one, the store's answer to a first guess tells it.
    pub(crate) region: Option<String>,
    /// That first guess.
    pub(crate) local_region: Option<String>,
    pub(crate) path_style: bool,
    pub(crate) credentials: S3Credentials,
    pub(crate) bulk_delete: bool,
    pub(crate) requester_pays: bool,
    pub(crate) encryption: Option<S3Encryption>,
    /// Sent with requests that make objects.
    pub(crate) write_headers: Vec<(&'static str, String)>,
    /// The header that makes a put conditional, where `If-None-Match` does not.
    pub(crate) no_overwrite_header: Option<&'static str>,
}

#[derive(Clone, Hash, PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub(crate) enum S3Credentials {
    Keys {
        id: String,
        secret: String,
        token: Option<String>,
    },
    Anonymous,
    /// One that has keys of its own.
    Profile {
        files: ProfileFiles,
        name: String,
    },
    WebIdentity {
        token_file: String,
        role: Role,
    },
    AssumedRole {
        source: Box<S3Credentials>,
        role: Role,
    },
    /// ECS, or EKS Pod Identity. The token proves who asks, and its file wins.
    Container {
        url: String,
        token: Option<String>,
        token_file: Option<String>,
    },
    InstanceMetadata {
        url: String,
    },
}

impl S3Credentials {
    pub(super) fn is_fixed(&self) -> bool {
        matches!(self, Self::Keys { .. } | Self::Anonymous)
    }
}

#[derive(Clone, Hash, PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub(crate) struct Role {
    pub(crate) arn: String,
    /// Further parameters of the request, such as the session's name.
    pub(crate) parameters: Vec<(&'static str, String)>,
    pub(crate) sts_endpoint: String,
    pub(crate) sts_region: String,
}

#[derive(Clone, Hash)]
pub(crate) struct S3Encryption {
    /// As the protocol spells it.
    pub(crate) algorithm: &'static str,
    pub(crate) key: Option<String>,
}

#[derive(Clone, Hash, PartialEq)]
#[cfg_attr(test, derive(Debug))]
pub(crate) enum GcsCredentials {
    AccessToken(String),
    /// Of a service account or a user.
    KeyFile(String),
    Anonymous,
    InstanceMetadata {
        url: String,
    },
}

#[derive(Clone, Hash)]
#[cfg_attr(test, derive(Debug, PartialEq))]
pub(crate) enum AzureCredentials {
    AccountKey(String),
    SasToken(String),
    ClientSecret { authority: String, tenant: String, id: String, secret: String },
    WorkloadIdentity { tenant: String, id: String, token_file: String },
    InstanceMetadata { id: Option<String> },
}

impl StoreConfig {
    /// The endpoint and bucket, which are the same whatever the credentials.
    pub(super) fn address(&self) -> (String, String) {
        let endpoint = match &self.service {
            Service::S3(s3) => s3.base_url(&self.bucket),
            Service::Gcs { endpoint, .. } | Service::Azure { endpoint, .. } => endpoint.clone(),
        };
        (endpoint, self.bucket.clone())
    }
}

impl Service {
    /// Whether its client asks one by itself.
    pub(super) fn asks_metadata_service(&self) -> bool {
        matches!(self, Self::Azure { credentials: AzureCredentials::InstanceMetadata { .. }, .. })
    }

    /// A digest of where the credentials come from, if that is this machine's files or identity.
    pub(crate) fn machine_identity(&self) -> Option<u64> {
        use {AzureCredentials as Azure, GcsCredentials as Gcs};
        match self {
            Self::S3(s3) if s3.credentials.is_fixed() => None,
            Self::S3(s3) => Some(fingerprint(&s3.credentials)),
            Self::Gcs { credentials, .. } => match credentials {
                Gcs::AccessToken(_) | Gcs::Anonymous => None,
                other => Some(fingerprint(other)),
            },
            Self::Azure { credentials, .. } => match credentials {
                Azure::AccountKey(_) | Azure::SasToken(_) | Azure::ClientSecret { .. } => None,
                other => Some(fingerprint(other)),
            },
        }
    }
}

impl S3Config {
    pub(crate) fn signing_region(&self) -> &str {
        self.region.as_deref().or(self.local_region.as_deref()).unwrap_or("us-east-1")
    }

    /// With path-style access, the bucket is still to be appended.
    pub(crate) fn base_url(&self, bucket: &str) -> String {
        let amazon = || amazon_endpoint("s3", self.signing_region());
        let endpoint = self.endpoint.clone().unwrap_or_else(amazon);
        match self.path_style {
            true => endpoint,
            false => endpoint.replacen("://", &format!("://{bucket}."), 1),
        }
    }
}

pub(crate) fn amazon_endpoint(service: &str, region: &str) -> String {
    let country = if region.starts_with("cn-") { ".cn" } else { "" };
    format!("https://{service}.{region}.amazonaws.com{country}")
}
