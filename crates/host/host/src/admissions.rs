//! What the operator has decided about single devices.

use std::collections::{HashMap, HashSet};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use pqair_pki::UnixTime;

/// The identities that are shut out or let back, and the revoked certificates. It is a copy in memory
/// of what a gateway's store says, since a handshake cannot wait for that.
#[derive(Debug, Default)]
pub struct Admissions(RwLock<Lists>);

#[derive(Debug, Default)]
struct Lists {
    shut_out: HashSet<String>,
    admitted: HashMap<String, UnixTime>,
    revoked: HashSet<[u8; 32]>,
}

impl Admissions {
    /// Replaces the lists. Each of `admitted` has the date on which its admission ends, and `revoked`
    /// has fingerprints.
    pub fn replace(
        &self,
        shut_out: HashSet<String>,
        admitted: HashMap<String, UnixTime>,
        revoked: HashSet<[u8; 32]>,
    ) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) =
            Lists { shut_out, admitted, revoked };
    }

    /// Whether no certificate of this identity is accepted.
    pub fn is_shut_out(&self, identity: &str) -> bool {
        self.lists().shut_out.contains(identity)
    }

    /// Whether the certificate with this fingerprint is revoked, even if no list says so.
    pub fn is_revoked(&self, fingerprint: &[u8; 32]) -> bool {
        self.lists().revoked.contains(fingerprint)
    }

    /// Whether any certificate is revoked, as one must be for an identity to be shut out.
    pub fn has_revoked(&self) -> bool {
        !self.lists().revoked.is_empty()
    }

    /// Whether this identity may now enrol with a certificate that has expired.
    pub fn is_admitted(&self, identity: &str) -> bool {
        self.lists().admitted.get(identity).is_some_and(|end| UnixTime::now() <= *end)
    }

    fn lists(&self) -> RwLockReadGuard<'_, Lists> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}
