//! Which servers TLS trusts.

use std::sync::Arc;

use rustls::client::WebPkiServerVerifier;
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::crypto::{CryptoProvider, WebPkiSupportedAlgorithms};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore};

use crate::error::{Error, Result};

/// What is checked of a server's certificate.
#[derive(Clone, Copy, Debug, Hash, PartialEq, Eq)]
#[cfg_attr(not(feature = "jdbc"), allow(dead_code, reason = "only PostgreSQL has a choice"))]
pub(crate) enum Checks {
    Nothing,
    Issuer,
    IssuerAndName,
}

/// Trusts the certificates of the file, or else the system's.
pub(crate) fn tls_config(pem_file: Option<&str>, checks: Checks) -> Result<ClientConfig> {
    let provider =
        CryptoProvider::get_default().ok_or_else(|| Error::internal("TLS is not set up"))?;
    let algorithms = provider.signature_verification_algorithms;
    let mut verifier = Verifier { named: Vec::new(), chains: None, checks, algorithms };
    match pem_file {
        _ if checks == Checks::Nothing => {}
        Some(file) => {
            let unusable = || Error::invalid_argument(format_args!("no certificates in '{file}'"));
            let named = CertificateDer::pem_file_iter(file).and_then(Iterator::collect);
            verifier.named = named.map_err(|_| unusable())?;
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(verifier.named.iter().cloned());
            let chains =
                WebPkiServerVerifier::builder_with_provider(roots.into(), provider.clone());
            verifier.chains = Some(chains.build().map_err(|_| unusable())?);
        }
        None => {
            let of_system = rustls_platform_verifier::Verifier::new(provider.clone());
            verifier.chains = Some(Arc::new(of_system.map_err(Error::io)?));
        }
    }
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()
        .map_err(Error::internal)?;
    Ok(builder
        .dangerous()
        .with_custom_certificate_verifier(Arc::new(verifier))
        .with_no_client_auth())
}

/// Takes what the named certificates have signed, and also those themselves. `openssl req -x509`
/// marks its result as an authority's, which the usual check does not let a server present.
#[derive(Debug)]
struct Verifier {
    named: Vec<CertificateDer<'static>>,
    /// `None` only if nothing is checked.
    chains: Option<Arc<dyn ServerCertVerifier>>,
    checks: Checks,
    algorithms: WebPkiSupportedAlgorithms,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        presented: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(chains) = &self.chains else { return Ok(ServerCertVerified::assertion()) };
        let outcome = match chains.verify_server_cert(presented, intermediates, name, ocsp, now) {
            // The dates are checked before the role, and have errors of their own.
            Err(rustls::Error::InvalidCertificate(CertificateError::Other(_)))
                if self.named.iter().any(|named| named[..] == presented[..]) =>
            {
                rustls::client::verify_server_name(&ParsedCertificate::try_from(presented)?, name)
            }
            outcome => outcome.map(drop),
        };
        match outcome {
            // The name is checked last.
            Err(rustls::Error::InvalidCertificate(
                CertificateError::NotValidForName | CertificateError::NotValidForNameContext { .. },
            )) if self.checks == Checks::Issuer => {}
            outcome => outcome?,
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        rustls::crypto::verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<rustls::SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}
