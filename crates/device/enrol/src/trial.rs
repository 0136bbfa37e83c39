//! When a new credential or root takes the place of the old.

use pqair_crypto::signature::Verifier;
use pqair_pki::{CaId, Certificate};
use pqair_storage::MappedStorage;

use crate::enrolment::{CREDENTIAL, ROOT, parse};
use crate::keystore::{Age, Part};
use crate::{Enrolment, Error};

impl Enrolment<'_> {
    /// The gateway has answered, so what the connection rests on has worked. A certificate that no
    /// root has signed itself waits for its [path](crate::Operation::Path).
    pub(crate) fn end_trials(
        &mut self,
        storage: &mut dyn MappedStorage,
        verifiers: &[&dyn Verifier],
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        if self.age(CREDENTIAL) == Age::New
            && (self.keystore.get(Part::Root, Age::Kept).is_none()
                || self.check_new_certificate(storage, [], verifiers, scratch).is_ok())
        {
            self.drop_old_credential(storage)?;
        }
        if self.age(ROOT) == Age::New {
            self.keystore.remove(storage, Part::Root, Age::Kept)?;
        } else if self.on_trial() & ROOT != 0 && !self.check_in.is_root_replaced {
            // The operator has withdrawn it.
            self.keystore.remove(storage, Part::Root, Age::New)?;
            self.set_aside &= !ROOT;
        }
        Ok(())
    }

    pub(crate) fn drop_old_credential(
        &mut self,
        storage: &mut dyn MappedStorage,
    ) -> Result<(), Error> {
        // The certificate then has no key, and so does not count.
        self.keystore.remove(storage, Part::Key, Age::Kept)
    }

    /// The new certificate's issuer, and the newest root.
    pub(crate) fn ends_of_path(&self, storage: &dyn MappedStorage) -> Result<[[u8; 4]; 2], Error> {
        let read = |part, age| parse(self.keystore.read(storage, part, age));
        let newest = if self.on_trial() & ROOT != 0 { Age::New } else { Age::Kept };
        let issuer = CaId::of_issuer(&read(Part::Certificate, Age::New)?);
        Ok([issuer.0, CaId::of(&read(Part::Root, newest)?).0])
    }

    /// Checks that each of `cas` has signed the one before, from the new certificate up to a root.
    ///
    /// That shows that a CA made the certificate, and not just the holder of the gateway's key. Dates
    /// and constraints are the gateway's to judge, and the device may have no verifier for its own key.
    #[inline(never)]
    pub(crate) fn check_new_certificate<'a>(
        &self,
        storage: &'a dyn MappedStorage,
        cas: impl IntoIterator<Item = &'a [u8]>,
        verifiers: &[&dyn Verifier],
        scratch: &mut [u32],
    ) -> Result<(), pqair_pki::Error> {
        let mut top = Certificate::parse(self.keystore.read(storage, Part::Certificate, Age::New))?;
        for der in cas {
            let ca = Certificate::parse(der)?;
            if !ca.is_ca() {
                return Err(pqair_pki::Error::NotACa);
            }
            top.check_signature(ca.public_key(), verifiers, scratch)?;
            top = ca;
        }
        let mut verdict = Err(pqair_pki::Error::UnknownIssuer);
        for age in [Age::Kept, Age::New] {
            if verdict.is_err()
                && let Ok(root) = Certificate::parse(self.keystore.read(storage, Part::Root, age))
                && top.claims_issuer(&root)
            {
                verdict = top.check_signature(root.public_key(), verifiers, scratch);
            }
        }
        verdict
    }
}
