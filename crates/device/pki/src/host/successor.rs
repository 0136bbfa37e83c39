//! A root's change of key (RFC 4210, section 4.4).

use std::ops::RangeInclusive;

use pqair_crypto::Random;

use super::{CertificateBuf, HostError, Identity, PrivateKey, Template};
use crate::{Error, UnixTime};

impl Identity {
    /// A root with this one's name and constraints and a new key, and the link to it: a certificate
    /// for the new key that this root signs, and that ends no later than this root.
    pub fn successor(
        &self,
        key: PrivateKey,
        validity: RangeInclusive<UnixTime>,
        random: &mut dyn Random,
    ) -> Result<(Self, CertificateBuf), HostError> {
        let old = self.certificate();
        let what = format!("the certificate {:?}", old.subject());
        let refuse = |why| Err(HostError::BadTemplate(format!("{what} {why}")));
        if old.check_anchor_may_issue(0).is_err() || !old.claims_issuer(&old) {
            return refuse("is no root CA, so it has no successor");
        }
        if key.matches(old.public_key()) {
            return refuse("already has that key, and a successor needs a new one");
        }
        if old.public_key().category().is_some() && key.public_key().category().is_none() {
            return refuse("is post-quantum, so devices would refuse a classical successor");
        }
        let (start, end) = (*validity.start(), *validity.end());
        if start > old.not_after() {
            let expired = Error::Expired { not_after: old.not_after(), now: start };
            return Err(HostError::about(what)(expired));
        }
        let like_old =
            |validity| Template::ca(validity).with_names_in(&old).with_constraints_of(&old);
        let link = like_old(start..=end.min(old.not_after()));
        let link = link.sign(key.public_key(), Some(&old), self.key(), random)?;
        Ok((Self::self_signed(&like_old(validity), key, random)?, link))
    }
}
