//! From the host's options to the cluster that a path names.

use super::hadoop::{hadoop_user, variable};
use super::layers::{is_hadoop_key, variables_starting};
use super::{Author, Layer, RawOptions};
use crate::error::{Error, Result, ResultExt};
use crate::io::{Caller, Cluster, Hdfs, Login, path};
use crate::runtime::fingerprint;

const DEFAULT_PORT: u16 = 8020;
const ADDRESS: &str = "dfs.namenode.rpc-address";

/// What a schema stores does not count. Nothing is parsed before a cluster is first used.
pub(super) fn hdfs(layers: &[Layer<'_>]) -> Hdfs {
    let of_host = layers.iter().filter(|(author, _)| *author == Author::Host);
    let pairs = of_host.flat_map(|(_, options)| options.iter());
    let mut options: RawOptions =
        pairs.filter(|(key, _)| is_hadoop_key(key) || *key == "warehouse").collect();
    let warehouse = options.remove("warehouse").unwrap_or_default();
    let identity = fingerprint((&*options, variables_starting(&["HADOOP_", "KRB5"])));
    Hdfs::new(identity, move |authority| cluster(&options, &warehouse, authority))
}

fn cluster(options: &RawOptions, warehouse: &str, authority: &str) -> Result<Cluster> {
    let mut settings = options.hadoop_settings()?;
    let default = settings.default_file_system().and_then(authority_in);
    let authority = if authority.is_empty() { default.unwrap_or_default() } else { authority };
    let address = address_of(&settings, authority)?;
    let name_nodes = format!("dfs.ha.namenodes.{address}");
    let is_name_service = settings.contains_key(&name_nodes);

    let methods = [("simple", false), ("kerberos", true)];
    let uses_kerberos = settings.choice("hadoop.security.authentication", &methods)? == Some(true);
    let caller = if uses_kerberos {
        let listed = settings.iter().filter(|(key, _)| key.starts_with(ADDRESS));
        let mut named = listed.map(|(_, it)| &**it).chain(default).chain(authority_in(warehouse));
        let is_same = |other| address_of(&settings, other).is_ok_and(|it| it == address);
        if !is_name_service && !named.any(is_same) {
            return Err(Error::permission_denied(
                "Kerberos tickets go only to a NameNode that Hadoop's settings or 'warehouse' \
                 name; to allow this one, set 'hadoop.dfs.namenode.rpc-address.<any name>' to it",
            ));
        }
        kerberos_caller(options.kerberos_login()?)?
    } else {
        Caller::User(hadoop_user())
    };

    // The client takes these two literally.
    let method = if uses_kerberos { "kerberos" } else { "simple" };
    settings.insert("hadoop.security.authentication".into(), method.into());
    if is_name_service {
        let ids = settings.list(&name_nodes).join(",");
        settings.insert(name_nodes, ids);
    } else {
        // It would try a single NameNode for minutes, where we repeat requests ourselves.
        settings.insert("dfs.client.failover.max.attempts".into(), 0.to_string());
    }
    Ok(Cluster { address, settings: (*settings).clone(), caller })
}

fn kerberos_caller(login: Login) -> Result<Caller> {
    match variable("HADOOP_TOKEN_FILE_LOCATION") {
        Some(file) if login.principal.is_none() => {
            let tokens = std::fs::read(&file).map_err(Error::permission_denied);
            Ok(Caller::Tokens(fingerprint(tokens.context(|| format!("the token file {file}"))?)))
        }
        _ => Ok(Caller::Kerberos {
            // Whoever runs `kinit` later does not become this caller.
            login: Login { principal: Some(login.present_principal()?), ..login },
            acting_as: variable("HADOOP_PROXY_USER"),
        }),
    }
}

fn authority_in(location: &str) -> Option<&str> {
    let (scheme, authority, _) = path::split(location.trim());
    scheme?.eq_ignore_ascii_case("hdfs").then_some(authority)
}

/// A name service with several NameNodes, or else `host:port`.
fn address_of(settings: &RawOptions, authority: &str) -> Result<String> {
    if settings.contains_key(&format!("dfs.ha.namenodes.{authority}")) {
        return Ok(authority.into());
    }
    let authority = settings.text(&format!("{ADDRESS}.{authority}")).unwrap_or(authority);
    let (host, port) = path::host_and_port(authority, DEFAULT_PORT).ok_or_else(|| {
        Error::invalid_argument(
            "the location names no NameNode; write hdfs://host:port/path, or set 'fs.defaultFS' \
             in Hadoop's settings",
        )
    })?;
    Ok(format!("{}:{port}", host.to_ascii_lowercase()))
}
