//! Adds keys on the curve P-521, which Go has and ring lacks.

use std::sync::Arc;

use p521::ecdsa::signature::Signer as _;
use p521::ecdsa::signature::hazmat::PrehashVerifier;
use p521::ecdsa::{self, Signature, VerifyingKey};
use p521::pkcs8::DecodePrivateKey;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::{
    AlgorithmIdentifier, InvalidSignature, PrivateKeyDer, SignatureVerificationAlgorithm, alg_id,
};
use rustls::sign::{Signer, SigningKey};
use rustls::{SignatureAlgorithm, SignatureScheme};
use sha2::{Digest, Sha256, Sha384, Sha512};

const SCHEME: SignatureScheme = SignatureScheme::ECDSA_NISTP521_SHA512;
const FIELD_BYTES: usize = 66;

/// This leaks a few words, since rustls wants static tables. It is called once.
pub(super) fn added_to(mut provider: CryptoProvider) -> CryptoProvider {
    const OWN: &[&dyn SignatureVerificationAlgorithm] =
        &[&Verification::Sha512, &Verification::Sha384, &Verification::Sha256];
    let algorithms = &mut provider.signature_verification_algorithms;
    algorithms.all = [algorithms.all, OWN].concat().leak();
    algorithms.mapping = [algorithms.mapping, &[(SCHEME, OWN)]].concat().leak();
    provider
}

/// Gives `None` for a key of any other type.
pub(super) fn signing_key(der: &PrivateKeyDer<'_>) -> Option<Arc<dyn SigningKey>> {
    let der = der.secret_der();
    let is_long_enough = |key: &p521::SecretKey| key.to_bytes()[..16].iter().any(|byte| *byte != 0);
    // The SEC1 reader would pad the key of a smaller curve.
    let from_sec1 = || p521::SecretKey::from_sec1_der(der).ok().filter(is_long_enough);
    let secret = p521::SecretKey::from_pkcs8_der(der).ok().or_else(from_sec1)?;
    Some(Arc::new(Key(ecdsa::SigningKey::from_bytes(&secret.to_bytes()).ok()?)))
}

#[derive(Clone)]
struct Key(ecdsa::SigningKey);

impl std::fmt::Debug for Key {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("a P-521 key")
    }
}

impl SigningKey for Key {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn Signer>> {
        offered.contains(&SCHEME).then(|| Box::new(self.clone()) as Box<dyn Signer>)
    }

    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::ECDSA
    }
}

impl Signer for Key {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let signature: Signature =
            self.0.try_sign(message).map_err(|error| rustls::Error::General(error.to_string()))?;
        Ok(signature.to_der().as_bytes().to_vec())
    }

    fn scheme(&self) -> SignatureScheme {
        SCHEME
    }
}

#[derive(Debug)]
enum Verification {
    Sha256,
    Sha384,
    Sha512,
}

impl SignatureVerificationAlgorithm for Verification {
    fn verify_signature(
        &self,
        public_key: &[u8],
        message: &[u8],
        signature: &[u8],
    ) -> Result<(), InvalidSignature> {
        let digest = match self {
            Verification::Sha256 => Sha256::digest(message).to_vec(),
            Verification::Sha384 => Sha384::digest(message).to_vec(),
            Verification::Sha512 => Sha512::digest(message).to_vec(),
        };
        let padded = [vec![0; FIELD_BYTES - digest.len()], digest].concat();
        let key = VerifyingKey::from_sec1_bytes(public_key).map_err(|_| InvalidSignature)?;
        let signature = Signature::from_der(signature).map_err(|_| InvalidSignature)?;
        key.verify_prehash(&padded, &signature).map_err(|_| InvalidSignature)
    }

    fn public_key_alg_id(&self) -> AlgorithmIdentifier {
        alg_id::ECDSA_P521
    }

    fn signature_alg_id(&self) -> AlgorithmIdentifier {
        match self {
            Verification::Sha256 => alg_id::ECDSA_SHA256,
            Verification::Sha384 => alg_id::ECDSA_SHA384,
            Verification::Sha512 => alg_id::ECDSA_SHA512,
        }
    }
}
