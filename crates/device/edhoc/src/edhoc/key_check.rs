//! Whether a secret key is its credential's. No handshake can tell: the peer refuses our proof, or by
//! KEM its next message does not open, just as an impostor's would not.

use pqair_crypto::kem::{CheckedKey, Decapsulator, Encapsulator};
use pqair_crypto::signature::Signer;
use pqair_crypto::{Error as CryptoError, same_secrets};
use zeroize::Zeroize;

use super::identity::Prover;
use super::schedule::Key;
use super::{Error, Fault, Identity, Resources};
use crate::cbor::split;

/// Nothing that EDHOC, TLS or X.509 signs begins like this.
const TRIAL_MESSAGE: &[u8] = b"pqair tries a key against its credential";

impl Identity<'_> {
    /// Tries the secret key against the credential, and fails with
    /// [`InvalidSecretKey`](CryptoError::InvalidSecretKey) if they are no pair. It is slow, so call
    /// it when the keys are new. `buffer` must hold a [message](super::max_message_len), and is wiped.
    ///
    /// It returns `false` if the settings have nothing that takes our public key: no verifier of its
    /// algorithm, no suite on its curve, or only an object that is pinned to the peer's key.
    pub fn check_key(
        &self,
        resources: &mut Resources<'_, '_>,
        buffer: &mut [u8],
    ) -> Result<bool, Error> {
        let tried = match self.prover {
            Prover::Signature(signer) => self.try_signing(signer, resources, buffer),
            Prover::Kem(opener, sealer) => self.try_kem((opener, sealer), resources, buffer),
            Prover::StaticDh => self.try_agreeing(resources, buffer),
            Prover::Withheld => Ok(false),
        };
        buffer.zeroize();
        match tried {
            Err(Fault::Crypto(CryptoError::InvalidPublicKey)) => Ok(false),
            Err(Fault::Crypto(CryptoError::InvalidSignature)) => {
                Err(CryptoError::InvalidSecretKey.into())
            }
            tried => Ok(tried?),
        }
    }

    fn try_signing(
        &self,
        signer: &dyn Signer,
        Resources { config, random, scratch, .. }: &mut Resources<'_, '_>,
        buffer: &mut [u8],
    ) -> Result<bool, Fault> {
        let info = signer.info();
        if self.credential.signature_algorithm() != Some(info.id) {
            return Err(Fault::NoUsableSuite);
        }
        require(self.secret_key.len() == signer.secret_key_len())?;
        let Some(verifier) = config.verifiers.iter().find(|it| it.info().id == info.id) else {
            return Ok(false);
        };
        let (signature, mut point) = (split(buffer, info.signature_len)?.0, [0; _]);
        signer.sign(*random, self.secret_key, &[], &mut [TRIAL_MESSAGE], signature, scratch)?;
        let key = self.credential.verifying_key(&mut point);
        verifier.verify(key, &[], &mut [TRIAL_MESSAGE], signature, scratch)?;
        Ok(true)
    }

    fn try_kem(
        &self,
        (opener, sealer): (&dyn Decapsulator, &dyn Encapsulator),
        Resources { random, scratch, .. }: &mut Resources<'_, '_>,
        buffer: &mut [u8],
    ) -> Result<bool, Fault> {
        let info = opener.info();
        let key = self.credential.kem().filter(|it| it.0 == info.id && it.0 == sealer.info().id);
        let (_, key) = key.ok_or(Fault::NoUsableSuite)?;
        require(self.secret_key.len() == opener.secret_key_len())?;
        let ciphertext = split(buffer, info.ciphertext_len)?.0;
        let [sent, opened] = &mut [(); 2].map(|()| Key::zeroed(info.shared_secret_len));
        let checked = CheckedKey::import(sealer, key)?;
        sealer.encapsulate(*random, checked, ciphertext, sent.get_mut(), scratch)?;
        opener.decapsulate(self.secret_key, key, ciphertext, opened.get_mut(), scratch)?;
        require(same_secrets(sent.get(), opened.get())).map(|()| true)
    }

    fn try_agreeing(
        &self,
        Resources { config, random, .. }: &mut Resources<'_, '_>,
        buffer: &mut [u8],
    ) -> Result<bool, Fault> {
        let mut curves = config.suites.iter().filter_map(|suite| suite.exchange.curve());
        let found = curves.find_map(|it| Some((it, self.credential.static_key(it.info().id)?)));
        let Some((curve, key)) = found else { return Ok(false) };
        require(self.secret_key.len() == curve.secret_key_len())?;
        let (secret_key, rest) = split(buffer, curve.secret_key_len())?;
        let public_key = split(rest, curve.info().public_key_len)?.0;
        let [theirs, ours] = &mut [(); 2].map(|()| Key::zeroed(curve.info().shared_secret_len));
        curve.generate(*random, secret_key, public_key)?;
        curve.agree(secret_key, key, theirs.get_mut())?;
        curve.agree(self.secret_key, public_key, ours.get_mut())?;
        require(same_secrets(theirs.get(), ours.get())).map(|()| true)
    }
}

fn require(is_the_key: bool) -> Result<(), Fault> {
    if is_the_key { Ok(()) } else { Err(CryptoError::InvalidSecretKey.into()) }
}
