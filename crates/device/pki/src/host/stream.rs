//! Signing a message that need not fit in memory.

use ml_dsa::{ExpandedSigningKey, MlDsaParams};
use pqair_crypto::signature::Message;
use pqair_crypto::signature::SignatureId::*;
use pqair_crypto::{Error, Random};
use sha2::digest::Update;

use super::{HostError, PrivateKey};

impl PrivateKey {
    /// Whether [`sign_stream`](Self::sign_stream) reads a message piece by piece. Otherwise the
    /// message should be one slice, such as a mapped file.
    pub fn streams(&self) -> bool {
        match self.algorithm().id() {
            MlDsa44 | MlDsa65 | MlDsa87 | EcdsaP256 => true,
            Ed25519 => !self.is_in_token(),
            _ => false,
        }
    }

    /// Signs with an empty context, and gives the signature in the form that
    /// [`PublicKey::check_signature`](crate::PublicKey::check_signature) and OpenSSL take.
    pub fn sign_stream(
        &self,
        message: &mut dyn Message,
        random: &mut dyn Random,
    ) -> Result<Vec<u8>, HostError> {
        let (signer, secret) = (self.algorithm().signer, self.expose_secret());
        let signature = match (signer.info().id, self.is_in_token()) {
            (MlDsa44, false) => sign_ml_dsa::<ml_dsa::MlDsa44>(secret, message)?,
            (MlDsa65, false) => sign_ml_dsa::<ml_dsa::MlDsa65>(secret, message)?,
            (MlDsa87, false) => sign_ml_dsa::<ml_dsa::MlDsa87>(secret, message)?,
            _ => {
                let mut signature = vec![0; signer.info().signature_len];
                let scratch = &mut vec![0; signer.scratch_words()];
                signer.sign(random, secret, &[], message, &mut signature, scratch)?;
                signature
            }
        };
        Ok(self.as_in_certificates(signature))
    }
}

/// A host's usual signer copies the whole message. This one hashes it to µ first, and signs that
/// deterministically (FIPS 204, sections 3.4 and 6.2).
fn sign_ml_dsa<P: MlDsaParams>(secret: &[u8], message: &mut dyn Message) -> Result<Vec<u8>, Error> {
    #[allow(deprecated, reason = "every key was derived from a seed, or checked, when it was read")]
    let key =
        ExpandedSigningKey::<P>::from_expanded(secret.try_into().or(Err(Error::BufferLength))?);
    let mu = key.verifying_key().compute_mu(
        |hash| message.read(&mut |piece| hash.update(piece)).map_err(|_| ml_dsa::Error::new()),
        &[],
    );
    Ok(key.sign_mu_deterministic(&mu.or(Err(Error::UnreadableMessage))?).encode().to_vec())
}
