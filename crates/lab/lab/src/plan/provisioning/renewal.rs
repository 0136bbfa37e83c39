//! What a gateway would answer to a device that renews.

use pqair_crypto::kem::CheckedKey;
use pqair_crypto::signature::SignatureId::{Private, Rsa2048, Rsa2048Pss};
use pqair_endpoint::edhoc::renewal::KEY_SEED;
use pqair_endpoint::{SeededRandom, TODAY};
use pqair_enrol::Status;
use pqair_pki::{Certificate, certs_only};

use super::keys::Keys;
use super::{Credentials, Issuer, Outcome, Provisioning, thumbprint};

impl Provisioning {
    /// Adds the answers for a renewal, unless the initiator has nothing that a device could renew.
    pub fn add_renewal(&mut self) -> Result<(), &'static str> {
        match self.credentials {
            _ if matches!(self.credentials.issuer(), Issuer::Itself) => {
                return Err("only a certificate from a CA is renewed");
            }
            Credentials::Certificates { signs: false, .. } => {
                return Err("a key for Diffie-Hellman cannot prove itself in a request");
            }
            Credentials::Certificates { keys, .. }
                if matches!(keys[self.initiator].info().id, Rsa2048 | Rsa2048Pss | Private(_)) =>
            {
                return Err("a device makes no request for such a key");
            }
            _ => self.renews = true,
        }
        Ok(())
    }

    /// As [`Parts::renewal`](pqair_endpoint::Parts::renewal) has them.
    pub(super) fn renewal_answers(&self, held: &Keys) -> Outcome<Vec<u8>> {
        let random = &mut SeededRandom::new(KEY_SEED);
        let (_, new) = self.credential(self.initiator, self.ca()?.as_ref(), random)?;
        let mut answers = Vec::new();
        for (certificate, must_renew) in [(&held.credential, true), (&new, false)] {
            let thumbprint = thumbprint(certificate)[..].try_into()?;
            let (date, replaced_roots) = (TODAY, &[]);
            let status = Status {
                date,
                issues: true,
                must_renew,
                only_enrols: false,
                thumbprint,
                replaced_roots,
            };
            answers.extend(status.bytes());
        }
        if let Credentials::KemCertificates { algorithm, .. } = self.credentials {
            let kem = algorithm.encapsulator;
            let key = CheckedKey::import(kem, Certificate::parse(&new)?.public_key().bytes())?;
            let (mut ciphertext, scratch) =
                (vec![0; kem.info().ciphertext_len], &mut vec![0; kem.scratch_words()]);
            kem.encapsulate(random, key, &mut ciphertext, &mut [0; 32], scratch)?;
            answers.extend(ciphertext);
        }
        answers.extend(certs_only::write(&[&new]));
        Ok(answers)
    }
}
