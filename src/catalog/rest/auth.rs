//! How requests prove who sends them.

use super::dlf_keys::KeySource;
use super::dlf_signature::Signer;
use super::request::Request;
use crate::error::{Error, Result};
use crate::options::RawOptions;
use crate::runtime::Env;

pub(super) enum Auth {
    None,
    Bearer(String),
    Dlf(Signer, Box<KeySource>),
}

impl Auth {
    pub(super) fn new(options: &RawOptions, uri: &str) -> Result<Self> {
        const PROVIDER: &str = "token.provider";
        let provider = options.text(PROVIDER).map(|name| name.trim().to_ascii_lowercase());
        match (provider.as_deref(), options.text("token").map(str::trim)) {
            (Some("dlf"), _) => {
                Ok(Self::Dlf(Signer::new(options, uri)?, Box::new(KeySource::new(options)?)))
            }
            (Some("bear"), None | Some("")) => {
                Err(Error::invalid_argument("'token.provider'='bear' needs the option 'token'"))
            }
            (None, None | Some("")) => Ok(Self::None),
            (None | Some("bear"), Some(token)) => Ok(Self::Bearer(token.to_owned())),
            (Some(other), _) => Err(Error::invalid_argument(format_args!(
                "option '{PROVIDER}' is '{other}'; expected 'bear' (so spelled) or 'dlf'"
            ))),
        }
    }

    pub(super) fn headers(
        &self,
        env: &Env,
        request: &Request<'_>,
    ) -> Result<Vec<(&'static str, String)>> {
        Ok(match self {
            Self::None => Vec::new(),
            Self::Bearer(token) => vec![("authorization", format!("Bearer {token}"))],
            Self::Dlf(signer, keys) => signer.sign(request, &*keys.current(env)?),
        })
    }

    /// The one that requests carry, if any.
    pub(super) fn secret(&self) -> Option<String> {
        match self {
            Self::None => None,
            Self::Bearer(token) => Some(token.clone()),
            Self::Dlf(_, keys) => keys.last().and_then(|keys| keys.security_token.clone()),
        }
    }
}
