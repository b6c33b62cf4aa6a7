//! Verifies a server's certificate against a kubeconfig's authorities.
//!
//! Go also accepts a certificate that is itself among the authorities, and one that is marked as an
//! authority, as `openssl req -x509` marks all. webpki accepts neither, so those two are checked
//! here. Mirrors `Certificate.Verify` in Go's `crypto/x509`.

use std::sync::Arc;

use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{WebPkiServerVerifier, verify_server_name};
use rustls::pki_types::{CertificateDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{DigitallySignedStruct, Error, RootCertStore, SignatureScheme};
use tower::BoxError;
use x509_cert::der::oid::db::rfc5280::{ANY_EXTENDED_KEY_USAGE, ID_KP_SERVER_AUTH};
use x509_cert::der::{Decode, Encode};
use x509_cert::ext::pkix::{BasicConstraints, ExtendedKeyUsage, KeyUsage, NameConstraints};
use x509_cert::{Certificate, Version};

use super::crypto_provider;

#[derive(Debug)]
pub(super) struct Verifier {
    /// This is `None` under `insecure-skip-tls-verify`.
    webpki: Option<Arc<WebPkiServerVerifier>>,
    authorities: Vec<Certificate>,
}

impl Verifier {
    pub fn insecure() -> Verifier {
        Verifier { webpki: None, authorities: Vec::new() }
    }

    pub fn trusting(mut certificates: Vec<CertificateDer<'static>>) -> Result<Verifier, BoxError> {
        // Go refuses an authority that has expired, and webpki does not look.
        certificates.retain(|der| {
            Certificate::from_der(der).ok().is_none_or(|own| is_current(&own, UnixTime::now()))
        });
        if certificates.is_empty() {
            return Err("the certificate authority has expired, or is not valid yet".into());
        }
        let authorities =
            certificates.iter().filter_map(|der| Certificate::from_der(der).ok()).collect();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates);
        let webpki = WebPkiServerVerifier::builder_with_provider(roots.into(), crypto_provider());
        Ok(Verifier { webpki: Some(webpki.build()?), authorities })
    }

    /// Whether the certificate is an authority, or is issued by one with nothing in between.
    fn trusts_directly(&self, der: &CertificateDer<'_>, now: UnixTime) -> bool {
        let Ok(certificate) = Certificate::from_der(der) else { return false };
        is_current(&certificate, now)
            && is_for_servers(&certificate)
            && self.authorities.iter().any(|authority| {
                *authority == certificate
                    || may_issue(authority) && has_signed(authority, &certificate) == Some(true)
            })
    }
}

fn is_current(certificate: &Certificate, now: UnixTime) -> bool {
    let validity = certificate.tbs_certificate.validity;
    let [start, end] =
        [validity.not_before, validity.not_after].map(|time| time.to_unix_duration().as_secs());
    (start..=end).contains(&now.as_secs())
}

fn is_for_servers(certificate: &Certificate) -> bool {
    certificate.tbs_certificate.get::<ExtendedKeyUsage>().is_ok_and(|usage| {
        usage.is_none_or(|(_, ExtendedKeyUsage(purposes))| {
            purposes.contains(&ID_KP_SERVER_AUTH) || purposes.contains(&ANY_EXTENDED_KEY_USAGE)
        })
    })
}

/// An authority with name constraints is left to webpki, which checks them.
fn may_issue(authority: &Certificate) -> bool {
    let fields = &authority.tbs_certificate;
    let is_authority = fields.version == Version::V1
        || matches!(fields.get::<BasicConstraints>(), Ok(Some((_, constraints))) if constraints.ca);
    let usage = fields.get::<KeyUsage>();
    is_authority
        && usage.is_ok_and(|usage| usage.is_none_or(|(_, usage)| usage.key_cert_sign()))
        && is_for_servers(authority)
        && matches!(fields.get::<NameConstraints>(), Ok(None))
}

fn has_signed(authority: &Certificate, certificate: &Certificate) -> Option<bool> {
    if authority.tbs_certificate.subject != certificate.tbs_certificate.issuer {
        return Some(false);
    }
    let key = &authority.tbs_certificate.subject_public_key_info;
    let key_type = key.algorithm.to_der().ok()?;
    let signature_type = certificate.signature_algorithm.to_der().ok()?;
    let message = certificate.tbs_certificate.to_der().ok()?;
    let (key, signature) = (key.subject_public_key.as_bytes()?, certificate.signature.as_bytes()?);
    Some(crypto_provider().signature_verification_algorithms.all.iter().any(|algorithm| {
        key_type.ends_with(&algorithm.public_key_alg_id())
            && signature_type.ends_with(&algorithm.signature_alg_id())
            && algorithm.verify_signature(key, &message, signature).is_ok()
    }))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        let Some(webpki) = &self.webpki else { return Ok(ServerCertVerified::assertion()) };
        let verified =
            webpki.verify_server_cert(certificate, intermediates, name, ocsp_response, now);
        if verified.is_ok() || !self.trusts_directly(certificate, now) {
            return verified;
        }
        verify_server_name(&ParsedCertificate::try_from(certificate)?, name)?;
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(webpki) = &self.webpki else { return Ok(HandshakeSignatureValid::assertion()) };
        webpki.verify_tls12_signature(message, certificate, signature)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        let Some(webpki) = &self.webpki else { return Ok(HandshakeSignatureValid::assertion()) };
        webpki.verify_tls13_signature(message, certificate, signature)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        crypto_provider().signature_verification_algorithms.supported_schemes()
    }
}
