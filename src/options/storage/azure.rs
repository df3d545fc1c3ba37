//! The options of Azure Blob Storage and Data Lake Storage.

use super::keys::{Keys, Variables, name, no_credentials};
use crate::error::{Error, Result};
use crate::io::object::{AzureCredentials, Service};

const CLOUDS: [&str; 4] =
    ["core.windows.net", "core.chinacloudapi.cn", "core.usgovcloudapi.net", "fabric.microsoft.com"];

/// The authority is `<container>@<account>.<blob or dfs>.<cloud>`.
pub(super) fn container_and_service<'a>(
    keys: &Keys,
    authority: &'a str,
    variables: Variables,
) -> Result<(&'a str, Service)> {
    let parts = || {
        let (container, host) = authority.split_once('@')?;
        let (account, rest) = name(host).ok()?.split_once('.')?;
        Some((name(container).ok()?, account, rest.split_once('.')?.1))
    };
    let (container, account, cloud) = parts().ok_or_else(|| {
        Error::invalid_argument("expected abfs://<container>@<account>.dfs.core.windows.net/<path>")
    })?;
    if !is_named(keys, authority)? {
        return Err(no_credentials(&format!(
            "outside Azure's clouds, set 'fs.azure.endpoint' or options that end in '.{account}.dfs.{cloud}'"
        )));
    }
    let account_keys = AccountKeys { keys, account, cloud };
    let service = Service::Azure {
        endpoint: keys.endpoint()?.unwrap_or_else(|| format!("https://{account}.blob.{cloud}")),
        account: account.to_owned(),
        credentials: account_keys.credentials(container, variables)?,
    };
    Ok((container, service))
}

/// Whether more than the path, which may come from a schema or a manifest, vouches for its host.
pub(super) fn is_named(keys: &Keys, authority: &str) -> Result<bool> {
    let host = authority.rsplit('@').next().unwrap_or_default().to_ascii_lowercase();
    let mut labels = host.splitn(3, '.');
    let account = labels.next().unwrap_or_default();
    let cloud = labels.nth(1).unwrap_or_default();
    let has_own_keys = |api| keys.has_ending(&format!(".{account}.{api}.{cloud}"));
    Ok(CLOUDS.contains(&cloud)
        || keys.endpoint()?.is_some()
        || ["dfs", "blob"].into_iter().any(has_own_keys))
}

/// Hadoop lets each key end in the account's host name.
struct AccountKeys<'a> {
    keys: &'a Keys,
    account: &'a str,
    cloud: &'a str,
}

impl AccountKeys<'_> {
    fn key(&self, plain: &str) -> String {
        let own =
            ["dfs", "blob"].map(|api| format!("{plain}.{}.{api}.{}", self.account, self.cloud));
        own.into_iter().find(|key| self.keys.text(key).is_some()).unwrap_or_else(|| plain.into())
    }

    fn text(&self, plain: &str) -> Option<String> {
        self.keys.text(&self.key(plain)).map(Into::into)
    }

    fn credentials(&self, container: &str, variables: Variables) -> Result<AzureCredentials> {
        let account_key = || self.text("account.key").map(AzureCredentials::AccountKey);
        let sas = || {
            let token =
                self.text("sas.fixed.token").or_else(|| self.text(&format!("sas.{container}")));
            token.map(AzureCredentials::SasToken)
        };
        let found = match self.text("account.auth.type").map(|kind| kind.to_lowercase()).as_deref()
        {
            None | Some("sharedkey") => account_key().or_else(sas),
            Some("sas") => sas(),
            Some("oauth") => self.oauth(variables)?,
            Some(_) => return Err(self.keys.unsupported(&self.key("account.auth.type"))),
        };
        found.ok_or_else(|| {
            no_credentials("set 'fs.azure.account.key', a SAS token or all options of OAuth")
        })
    }

    fn oauth(&self, variables: Variables) -> Result<Option<AzureCredentials>> {
        const PROVIDER: &str = "account.oauth.provider.type";
        let id = self.text("account.oauth2.client.id");
        let client_secret = || {
            // The endpoint is `<authority>/<tenant>/oauth2/...`.
            let endpoint = self.text("account.oauth2.client.endpoint")?;
            let (authority, tenant) = endpoint.split_once("/oauth2")?.0.rsplit_once('/')?;
            Some(AzureCredentials::ClientSecret {
                authority: authority.into(),
                tenant: tenant.into(),
                id: id.clone()?,
                secret: self.text("account.oauth2.client.secret")?,
            })
        };
        let workload_identity = || {
            let token_file = self.text("account.oauth2.token.file");
            Some(AzureCredentials::WorkloadIdentity {
                tenant: self.text("account.oauth2.msi.tenant")?,
                id: id.clone()?,
                token_file: token_file.or_else(|| variables("AZURE_FEDERATED_TOKEN_FILE"))?,
            })
        };
        match self.text(PROVIDER).unwrap_or_default().rsplit('.').next().unwrap_or_default() {
            "" | "ClientCredsTokenProvider" => Ok(client_secret()),
            "WorkloadIdentityTokenProvider" => Ok(workload_identity()),
            "MsiTokenProvider" => Ok(Some(AzureCredentials::InstanceMetadata { id })),
            _ => Err(self.keys.unsupported(&self.key(PROVIDER))),
        }
    }
}
