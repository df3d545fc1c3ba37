//! Whoever can write a schema must not be able to choose where the host's credentials go, or
//! which of the machine's identities is used.

use super::azure;
use super::config::parse;
use super::keys::{Keys, Variables};
use crate::error::{Error, ErrorCode, Result};
use crate::io::object::{StoreConfig, StoreKind};
use crate::options::layers::{Author, Layer};

/// Parses the layers, of which later ones win.
pub(super) fn parse_layers(
    kind: StoreKind,
    authority: &str,
    layers: &[Layer<'_>],
    variables: Variables,
) -> Result<StoreConfig> {
    let all = Keys::new(kind, authority, layers.iter().map(|(_, options)| *options));
    if layers.iter().all(|(author, _)| *author == Author::Host) {
        return parse(&all, authority, variables);
    }
    let by = |wanted| layers.iter().filter(move |(author, _)| *author == wanted).map(|it| it.1);
    let hosts = Keys::new(kind, authority, by(Author::Host));

    let confined = |cause: &str| {
        let stored = Keys::new(kind, authority, by(Author::Schema)).with_settings_of(&all);
        match parse(&stored, authority, &|_| None) {
            Ok(config) if config.service.machine_identity().is_none() => Ok(config),
            Err(error) if error.code() != ErrorCode::PermissionDenied => Err(error),
            _ => Err(Error::permission_denied(format_args!(
                "the table has {cause}, which gets only keys that its schema stores; \
             to use your own credentials there, name it when loading the table"
            ))),
        }
    };
    if let Some(key) = all.other_route_than(&hosts) {
        return confined(&format!("the option '{key}'"));
    }
    if kind == StoreKind::Azure && !azure::is_named(&hosts, authority)? {
        return confined("a location outside Azure's clouds");
    }
    let config = parse(&all, authority, variables)?;
    let identity = config.service.machine_identity();
    let of_host = || parse(&hosts, authority, variables).ok()?.service.machine_identity();
    if identity.is_some() && identity != of_host() {
        return Err(Error::permission_denied(
            "the table's schema chooses a source of credentials on this machine; \
             to allow that, give the same options when loading the table",
        ));
    }
    Ok(config)
}
