//! What the operator has decided about single devices.

use std::collections::{HashMap, HashSet};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use pqair_pki::{Certificate, UnixTime};

use crate::Peer;

/// The identities that are shut out or let back, and the revoked certificates. It is a copy in memory
/// of what a gateway's store says, since a handshake cannot wait for that.
#[derive(Debug, Default)]
pub struct Admissions(RwLock<Lists>);

/// What [`Admissions`] hold.
#[derive(Debug, Clone, Default)]
#[non_exhaustive]
pub struct Lists {
    /// The identities of which no certificate is accepted.
    pub shut_out: HashSet<String>,
    /// Those that are let back, each with the date on which that ends.
    pub admitted: HashMap<String, UnixTime>,
    /// The fingerprints of revoked certificates.
    pub revoked: HashSet<[u8; 32]>,
    /// By identity, the issuer's name and the serial number of those whose fingerprint is not known.
    pub revoked_serials: HashMap<String, Vec<[Vec<u8>; 2]>>,
}

impl Admissions {
    /// Replaces the lists.
    pub fn replace(&self, lists: Lists) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = lists;
    }

    /// Takes the lists that `other` has now.
    pub fn copy_from(&self, other: &Self) {
        let lists = other.lists().clone();
        self.replace(lists);
    }

    /// Whether no certificate of this identity is accepted.
    pub fn is_shut_out(&self, identity: &str) -> bool {
        self.lists().shut_out.contains(identity)
    }

    /// Whether a peer's `certificate` is revoked, even if no list says so.
    pub fn is_revoked<'a>(
        &self,
        peer: &Peer,
        certificate: impl FnOnce() -> Option<Certificate<'a>>,
    ) -> bool {
        let lists = self.lists();
        let is_among = |all: &Vec<[Vec<u8>; 2]>| {
            let own = certificate().map(|it| [it.issuer().der(), it.serial_number()]);
            own.is_some_and(|own| all.iter().any(|it| *it == own))
        };
        lists.revoked.contains(peer.fingerprint())
            || lists.revoked_serials.get(peer.identity()).is_some_and(is_among)
    }

    /// Whether any certificate is revoked, as one must be for an identity to be shut out.
    pub fn has_revoked(&self) -> bool {
        let lists = self.lists();
        !lists.revoked.is_empty() || !lists.revoked_serials.is_empty()
    }

    /// Whether this identity may now enrol with a certificate that has expired.
    pub fn is_admitted(&self, identity: &str) -> bool {
        self.lists().admitted.get(identity).is_some_and(|end| UnixTime::now() <= *end)
    }

    fn lists(&self) -> RwLockReadGuard<'_, Lists> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}
