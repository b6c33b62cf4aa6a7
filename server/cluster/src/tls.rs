//! Sets TLS up from a kubeconfig's certificates. It accepts what Go accepts, where rustls by itself
//! is stricter about a certificate's form.

mod p521;
mod verifier;

use std::sync::{Arc, LazyLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use rustls::ClientConfig;
use rustls::client::danger::ServerCertVerifier;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::{CertifiedKey, SingleCertAndKey};
use serde_json::Value;
use tower::BoxError;

use self::verifier::Verifier;
use crate::rest_config::KubeconfigFields;

/// Returns the algorithms that all of kubetf's connections use.
pub fn crypto_provider() -> Arc<CryptoProvider> {
    static PROVIDER: LazyLock<Arc<CryptoProvider>> = LazyLock::new(|| {
        #[expect(deprecated, reason = "its successor takes minutes to build")]
        let provider = rustls::crypto::ring::default_provider();
        Arc::new(p521::added_to(provider))
    });
    PROVIDER.clone()
}

/// It reads files, so it may block.
pub(crate) fn client_config(
    cluster: &KubeconfigFields,
    user: &KubeconfigFields,
) -> Result<ClientConfig, BoxError> {
    let provider = crypto_provider();
    let is_insecure = cluster.get("insecure-skip-tls-verify") == Some(&Value::Bool(true));
    let verifier: Arc<dyn ServerCertVerifier> = match pem(cluster, "certificate-authority")? {
        _ if is_insecure => Arc::new(Verifier::insecure()),
        Some(authorities) => Arc::new(Verifier::trusting(certificates(&authorities)?)?),
        None => Arc::new(rustls_platform_verifier::Verifier::new(provider.clone())?),
    };
    let builder = ClientConfig::builder_with_provider(provider.clone())
        .with_safe_default_protocol_versions()?
        .dangerous()
        .with_custom_certificate_verifier(verifier);

    let (chain, key) = match (pem(user, "client-certificate")?, pem(user, "client-key")?) {
        (None, _) => return Ok(builder.with_no_client_auth()),
        (Some(_), None) => return Err("the client certificate has no key".into()),
        (Some(chain), Some(key)) => (certificates(&chain)?, key),
    };
    let key = PrivateKeyDer::from_pem_slice(&key).map_err(|_| "the client key is not in PEM")?;
    let key = match p521::signing_key(&key) {
        Some(key) => key,
        None => provider.key_provider.load_private_key(key)?,
    };
    // The usual way would parse the certificate, and refuse one of version 1 such as MicroK8s makes.
    let identity = SingleCertAndKey::from(CertifiedKey::new(chain, key));
    Ok(builder.with_client_cert_resolver(Arc::new(identity)))
}

/// Reads the field `NAME-data`, or else the file that the field `NAME` names.
fn pem(fields: &KubeconfigFields, name: &str) -> Result<Option<Vec<u8>>, BoxError> {
    if let Some(data) = fields.get(&format!("{name}-data")).and_then(Value::as_str) {
        let data: String = data.split_whitespace().collect();
        let bytes =
            BASE64_STANDARD.decode(data).map_err(|_| format!("`{name}-data` is not base64"));
        return Ok(Some(bytes?));
    }
    let Some(path) = fields.get(name).and_then(Value::as_str) else { return Ok(None) };
    Ok(Some(std::fs::read(path).map_err(|error| format!("{path} cannot be read: {error}"))?))
}

fn certificates(pem: &[u8]) -> Result<Vec<CertificateDer<'static>>, BoxError> {
    let certificates: Vec<_> = CertificateDer::pem_slice_iter(pem).flatten().collect();
    if certificates.is_empty() {
        Err("there is no certificate in PEM".into())
    } else {
        Ok(certificates)
    }
}
