//! What services answer, and the settings that lead to them. No catalog connects before its first
//! call, and none is called.

use std::sync::Arc;

use super::memory::{Memory, new_env};
use super::scratch::Scratch;
use super::{choose, text};
use crate::catalog::open_catalog;
use crate::error::{Error, Result};
use crate::table::Storage;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Form {
    HiveReply,
    SaslReply,
    StoreReply,
    CredentialReply,
    Profiles,
    SiteFile,
    JdbcUrl,
}

const FORMS: [Form; 7] = [
    Form::HiveReply,
    Form::SaslReply,
    Form::StoreReply,
    Form::CredentialReply,
    Form::Profiles,
    Form::SiteFile,
    Form::JdbcUrl,
];

pub(super) fn run(mut input: &[u8]) -> Result<()> {
    match choose(&mut input, &FORMS) {
        #[cfg(feature = "hive")]
        Form::HiveReply => crate::catalog::fuzzed::reply(input),
        #[cfg(feature = "hive")]
        Form::SaslReply => crate::catalog::fuzzed::sasl_reply(input),
        #[cfg(feature = "object-stores")]
        Form::StoreReply => crate::io::object::fuzzed::store_reply(text(input)?),
        #[cfg(feature = "object-stores")]
        Form::CredentialReply => crate::io::object::fuzzed::credential_reply(text(input)?),
        #[cfg(feature = "object-stores")]
        Form::Profiles => profiles(input),
        Form::SiteFile => site_file(input),
        Form::JdbcUrl => catalog(&[("metastore", "jdbc"), ("uri", text(input)?), WAREHOUSE]),
        #[allow(unreachable_patterns, reason = "only with all features")]
        _ => Err(Error::unsupported("a parser that this build lacks")),
    }
}

const WAREHOUSE: (&str, &str) = ("warehouse", "/warehouse");

fn catalog(options: &[(&str, &str)]) -> Result<()> {
    let storage = Storage::from(&new_env()).with_file_system(Arc::new(Memory::default()));
    open_catalog(storage, options.iter().copied().collect()).map(drop)
}

/// As one of Hadoop's, whose variables are replaced.
fn site_file(xml: &[u8]) -> Result<()> {
    let scratch = Scratch::new()?;
    scratch.put("core-site.xml", xml)?;
    scratch.put("hive-site.xml", b"")?;
    let directory = &scratch.0.to_string_lossy();
    catalog(&[
        ("metastore", "hive"),
        ("hadoop-conf-loader", "option"),
        ("hadoop-conf-dir", directory),
        ("hive-conf-dir", directory),
    ])
}

#[cfg(feature = "object-stores")]
fn profiles(content: &[u8]) -> Result<()> {
    let scratch = Scratch::new()?;
    let file = Some(scratch.put("profiles", content)?);
    let files = crate::io::object::ProfileFiles { config: file.clone(), credentials: file };
    for name in ["default", "other"] {
        let profile = files.read(name)?.unwrap_or_default();
        assert!(profile.values().all(|value| !value.trim().is_empty()));
    }
    Ok(())
}
