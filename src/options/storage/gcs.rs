//! The options of Google Cloud Storage.

use super::keys::{Keys, Variables, no_credentials};
use crate::error::Result;
use crate::io::object::{GcsCredentials, Service};

pub(super) fn service(keys: &Keys, variables: Variables) -> Result<Service> {
    let key_file = || keys.text("auth.service.account.json.keyfile").map(str::to_owned);
    let default_file = || variables("GOOGLE_APPLICATION_CREDENTIALS");
    let of_gcloud = || {
        let in_home = || Some(format!("{}/.config/gcloud", variables("HOME")?));
        let directory = variables("CLOUDSDK_CONFIG").or_else(in_home)?;
        let file = format!("{directory}/application_default_credentials.json");
        std::path::Path::new(&file).exists().then_some(file)
    };
    let instance = || {
        let host = variables("GCE_METADATA_HOST");
        let url = format!("http://{}", host.as_deref().unwrap_or("metadata.google.internal"));
        GcsCredentials::InstanceMetadata { url }
    };
    let credentials = match keys.token("auth.access-token")? {
        Some(token) => Some(GcsCredentials::AccessToken(token)),
        None => match keys.text("auth.type").map(str::to_ascii_uppercase).as_deref() {
            None => key_file().or_else(default_file).map(GcsCredentials::KeyFile),
            Some("SERVICE_ACCOUNT_JSON_KEYFILE") => key_file().map(GcsCredentials::KeyFile),
            Some("APPLICATION_DEFAULT") => Some(
                default_file().or_else(of_gcloud).map_or_else(instance, GcsCredentials::KeyFile),
            ),
            Some("UNAUTHENTICATED") => Some(GcsCredentials::Anonymous),
            Some("COMPUTE_ENGINE") => Some(instance()),
            Some(_) => return Err(keys.unsupported("auth.type")),
        },
    };
    let advice = "set 'fs.gs.auth.service.account.json.keyfile' or 'fs.gs.auth.type'";
    Ok(Service::Gcs {
        endpoint: keys.endpoint()?.unwrap_or_else(|| "https://storage.googleapis.com".into()),
        credentials: credentials.ok_or_else(|| no_credentials(advice))?,
    })
}
