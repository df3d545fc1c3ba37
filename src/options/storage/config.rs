//! From one store's options to the configuration of a bucket.

use std::time::Duration;

use super::keys::{Keys, Variables, name};
use super::{azure, gcs, s3};
use crate::error::Result;
use crate::io::object::{Service, StoreConfig, StoreKind};
use crate::options::ByteSize;
use crate::runtime::{HttpSettings, RetryPolicy};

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
