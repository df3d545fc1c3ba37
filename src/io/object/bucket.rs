//! The clients of one bucket.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use object_store::list::PaginatedListStore;
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt, PutMode, RetryConfig};

use super::config::{Service, StoreConfig};
use super::issuers;
use super::transport::{Outcome, Transport};
use crate::error::{Error, Result};
use crate::runtime::{Env, fingerprint};

pub(super) trait Client: ObjectStore + PaginatedListStore + MultipartStore {}

impl<T: ObjectStore + PaginatedListStore + MultipartStore> Client for T {}

pub(super) struct Bucket {
    /// No other has it, though it has the same configuration.
    pub(super) id: u64,
    pub(super) config: StoreConfig,
    pub(super) client: Arc<dyn Client>,
    /// For requests that make objects.
    pub(super) writer: Arc<dyn Client>,
    /// Its plain puts fail if the key is taken. For stores without a conditional put.
    creator: Option<Arc<dyn Client>>,
    /// Takes over once the store has named the bucket's region.
    relocated: OnceLock<Arc<Bucket>>,
}

impl Bucket {
    /// Makes no request, except for credentials.
    pub(super) fn get(env: &Env, config: &StoreConfig) -> Result<Arc<Self>> {
        let issued = issuers::with_issued(env, config)?;
        let config = issued.as_ref().unwrap_or(config);
        let bucket = env.network()?.shared(config, || Self::new(env, config.clone()))?;
        Ok(bucket.relocated.get().unwrap_or(&bucket).clone())
    }

    /// False if the region was not a guess.
    pub(super) fn relocate(&self, env: &Env, region: &str) -> Result<bool> {
        let mut config = self.config.clone();
        match &mut config.service {
            Service::S3(s3) if s3.region.is_none() && s3.signing_region() != region => {
                s3.region = Some(region.into());
            }
            _ => return Ok(false),
        }
        let moved = Self::get(env, &config)?;
        self.relocated.get_or_init(|| moved);
        Ok(true)
    }

    /// One conditional put.
    pub(super) async fn create(&self, key: &Path, content: &Bytes) -> Outcome<()> {
        let payload = content.clone().into();
        match &self.creator {
            Some(creator) => creator.put(key, payload).await?,
            None => self.writer.put_opts(key, payload, PutMode::Create.into()).await?,
        };
        Ok(())
    }

    fn new(env: &Env, config: StoreConfig) -> Result<Self> {
        let network = env.network()?;
        let http = network.http_client(&config.http)?;
        let for_credentials = if config.service.asks_metadata_service() {
            network.http_client(&config.http.direct())?
        } else {
            http.clone()
        };
        let transport = Transport::new(&config.address().0, http, for_credentials)?;
        let connect =
            |headers: &[(&'static str, String)]| connect(&config, transport.clone(), headers);
        let client = connect(&[])?;
        let (mut writer, mut creator) = (client.clone(), None);
        if let Service::S3(s3) = &config.service {
            if !s3.write_headers.is_empty() {
                writer = connect(&s3.write_headers)?;
            }
            if let Some(name) = s3.no_overwrite_header {
                creator =
                    Some(connect(&[&s3.write_headers[..], &[(name, "true".into())]].concat())?);
            }
        }
        let id = fingerprint(uuid::Uuid::new_v4());
        Ok(Self { id, config, client, writer, creator, relocated: OnceLock::new() })
    }
}

fn connect(
    config: &StoreConfig,
    transport: Transport,
    headers: &[(&'static str, String)],
) -> Result<Arc<dyn Client>> {
    // Repeats are ours: they must heed the scope, and know when a put may have landed.
    let once = RetryConfig { max_retries: 0, ..RetryConfig::default() };
    // The builders' own messages may quote a key.
    let unusable = |_| Error::invalid_argument("a key or key file is unreadable or malformed");
    Ok(match &config.service {
        #[cfg(any(feature = "s3", feature = "oss"))]
        Service::S3(s3) => {
            let endpoint = s3.base_url(&config.bucket);
            let builder = s3_builder(s3, headers)?
                .with_http_connector(transport)
                .with_endpoint(endpoint)
                .with_bucket_name(&config.bucket);
            Arc::new(builder.with_retry(once).build().map_err(unusable)?)
        }
        #[cfg(feature = "gcs")]
        Service::Gcs { endpoint, credentials } => {
            let builder = gcs_builder(credentials)?
                .with_http_connector(transport)
                .with_base_url(endpoint)
                .with_bucket_name(&config.bucket);
            Arc::new(builder.with_retry(once).build().map_err(unusable)?)
        }
        #[cfg(feature = "azure")]
        Service::Azure { endpoint, account, credentials } => {
            let builder = azure_builder(credentials)
                .with_http_connector(transport)
                .with_endpoint(endpoint.clone())
                .with_account(account)
                .with_container_name(&config.bucket);
            Arc::new(builder.with_retry(once).build().map_err(unusable)?)
        }
        #[allow(unreachable_patterns, reason = "reachable without some features")]
        _ => return Err(Error::unsupported("this build has no client for the store")),
    })
}

fn not_issued() -> Error {
    Error::internal("a client was made before its credentials were issued")
}

/// A builder that is told of no credentials asks the instance-metadata service. So only Azure's
/// `InstanceMetadata` leaves them out.
#[cfg(any(feature = "s3", feature = "oss"))]
fn s3_builder(
    s3: &super::S3Config,
    headers: &[(&'static str, String)],
) -> Result<object_store::aws::AmazonS3Builder> {
    use super::S3Credentials::*;
    use object_store::aws::AmazonS3Builder;

    let mut defaults = reqwest::header::HeaderMap::new();
    for (name, value) in headers {
        defaults.insert(*name, value.parse().map_err(Error::invalid_argument)?);
    }
    let mut builder = AmazonS3Builder::new()
        .with_client_options(object_store::ClientOptions::new().with_default_headers(defaults))
        .with_region(s3.signing_region())
        .with_virtual_hosted_style_request(!s3.path_style)
        .with_disable_bulk_delete(!s3.bulk_delete)
        .with_request_payer(s3.requester_pays);
    if let Some(encryption) = &s3.encryption {
        let key_option = match encryption.algorithm {
            "sse-c" => "aws_sse_customer_key_base64",
            _ => "aws_sse_kms_key_id",
        };
        let algorithm = ("aws_server_side_encryption", encryption.algorithm);
        for (key, value) in encryption.key.iter().map(|key| (key_option, &**key)).chain([algorithm])
        {
            builder = builder.with_config(key.parse().map_err(Error::internal)?, value);
        }
    }
    Ok(match &s3.credentials {
        Keys { id, secret, token } => token.iter().fold(
            builder.with_access_key_id(id).with_secret_access_key(secret),
            AmazonS3Builder::with_token,
        ),
        Anonymous => {
            builder.with_skip_signature(true).with_access_key_id("").with_secret_access_key("")
        }
        _ => return Err(not_issued()),
    })
}

#[cfg(feature = "gcs")]
fn gcs_builder(
    credentials: &super::GcsCredentials,
) -> Result<object_store::gcp::GoogleCloudStorageBuilder> {
    use super::GcsCredentials::*;

    let builder = object_store::gcp::GoogleCloudStorageBuilder::new();
    Ok(match credentials {
        AccessToken(token) => builder.with_bearer_token(token),
        KeyFile(path) => builder.with_application_credentials(path),
        Anonymous => builder.with_skip_signature(true).with_bearer_token(""),
        InstanceMetadata { .. } => return Err(not_issued()),
    })
}

#[cfg(feature = "azure")]
fn azure_builder(
    credentials: &super::AzureCredentials,
) -> object_store::azure::MicrosoftAzureBuilder {
    use super::AzureCredentials::*;
    use object_store::azure::{AzureConfigKey, MicrosoftAzureBuilder};

    let builder = MicrosoftAzureBuilder::new();
    match credentials {
        AccountKey(key) => builder.with_access_key(key),
        SasToken(token) => builder.with_config(AzureConfigKey::SasKey, token),
        ClientSecret { authority, tenant, id, secret } => builder
            .with_authority_host(authority)
            .with_client_secret_authorization(id, secret, tenant),
        WorkloadIdentity { tenant, id, token_file } => {
            builder.with_tenant_id(tenant).with_client_id(id).with_federated_token_file(token_file)
        }
        InstanceMetadata { id } => id.iter().fold(builder, MicrosoftAzureBuilder::with_client_id),
    }
}
