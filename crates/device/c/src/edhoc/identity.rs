//! This end's credential and key, as each method takes them.

use pqair_crypto::kem::KemInfo;
use pqair_crypto::signature::SignatureInfo;
use pqair_edhoc::edhoc::{Credential, Error, Identity, Reference};

use super::End;
use crate::constants::{PQAIR_REFERENCE_KID, PQAIR_REFERENCE_THUMBPRINT, PQAIR_REFERENCE_VALUE};
use crate::error::{
    Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_BUFFER, PQAIR_ERROR_CONFIG, PQAIR_ERROR_NULL,
};
use crate::secure_element::HeldKey;

/// The code that only the method by signature, or only that by KEM, needs.
pub(super) struct IdentityCode {
    pub read_claims: fn(&'static [u8]) -> Result<Credential<'static>, Error>,
    make: for<'a> fn(End, &Own<'_>, &'a mut Option<Held>) -> Outcome<Identity<'a>>,
}

pub(super) static SIGNING: IdentityCode =
    IdentityCode { read_claims: Credential::ccs, make: signing };
pub(super) static KEM: IdentityCode = IdentityCode { read_claims: Credential::kem_ccs, make: kem };

/// A secure element's key, which an identity borrows.
pub(super) enum Held {
    Signer(HeldKey<'static, SignatureInfo>),
    Kem(HeldKey<'static, KemInfo>),
}

struct Own<'a> {
    credential: &'a Credential<'static>,
    reference: Reference<'static>,
    key: &'static [u8],
}

impl Own<'_> {
    fn check(&self, is_of_the_algorithm: bool, key_len: usize) -> Outcome<()> {
        match (is_of_the_algorithm, self.key.len() == key_len) {
            (false, _) => Err(PQAIR_ERROR_CONFIG),
            (_, false) => Err(PQAIR_ERROR_BUFFER),
            _ => Ok(()),
        }
    }
}

impl End {
    #[inline(never)]
    pub(super) fn identity<'a>(
        self,
        code: &IdentityCode,
        held: &'a mut Option<Held>,
    ) -> Outcome<Identity<'a>> {
        let given = self.0;
        let credential = given.read(given.credential, given.kid);
        let credential = credential.as_ref().map_err(|code| *code)?;
        let reference = match given.reference {
            PQAIR_REFERENCE_THUMBPRINT => Reference::Thumbprint,
            PQAIR_REFERENCE_KID if credential.kid().is_none() => return Err(PQAIR_ERROR_CONFIG),
            PQAIR_REFERENCE_KID => Reference::Kid,
            PQAIR_REFERENCE_VALUE => Reference::Value,
            _ => return Err(PQAIR_ERROR_ARGUMENT),
        };
        (code.make)(self, &Own { credential, reference, key: given.secret_key.get()? }, held)
    }
}

fn signing<'a>(
    End(given, _): End,
    own: &Own<'_>,
    held: &'a mut Option<Held>,
) -> Outcome<Identity<'a>> {
    let verifier = given.verifier.ok_or(PQAIR_ERROR_NULL)?.0;
    *held = given.secure_element.map(|element| Held::Signer(HeldKey(element, verifier.info())));
    let signer = match &*held {
        Some(Held::Signer(held)) => held.0.can_sign().then_some(held as _),
        _ => given.signer.map(|it| it.0),
    };
    let signer = signer.ok_or(PQAIR_ERROR_NULL)?;
    let fits = own.credential.signature_algorithm() == Some(signer.info().id);
    own.check(fits, signer.secret_key_len())?;
    Ok(Identity::signing(*own.credential, own.reference, signer, own.key))
}

fn kem<'a>(End(given, _): End, own: &Own<'_>, held: &'a mut Option<Held>) -> Outcome<Identity<'a>> {
    let encapsulator = given.encapsulator.ok_or(PQAIR_ERROR_NULL)?.0;
    let info = encapsulator.info();
    *held = given.secure_element.map(|element| Held::Kem(HeldKey(element, info)));
    let opener = match &*held {
        Some(Held::Kem(held)) => held.0.can_decapsulate().then_some(held as _),
        _ => given.decapsulator.map(|it| it.0),
    };
    let opener = opener.ok_or(PQAIR_ERROR_NULL)?;
    let is_one_kem = given.decapsulator.is_none_or(|it| it.0.info().id == info.id);
    let fits = is_one_kem && own.credential.kem().is_some_and(|it| it.0 == info.id);
    own.check(fits, opener.secret_key_len())?;
    Ok(Identity::kem(*own.credential, own.reference, (opener, encapsulator), own.key))
}
