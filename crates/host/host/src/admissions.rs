//! What the operator has decided about single devices.

use std::collections::{HashMap, HashSet};
use std::sync::{PoisonError, RwLock, RwLockReadGuard};

use pqair_pki::UnixTime;

/// The identities that are shut out, and those that have been let back. It is a copy in memory of
/// what a gateway's store says, since a handshake cannot wait for that.
#[derive(Debug, Default)]
pub struct Admissions(RwLock<Lists>);

#[derive(Debug, Default)]
struct Lists {
    shut_out: HashSet<String>,
    admitted: HashMap<String, UnixTime>,
}

impl Admissions {
    /// Replaces both lists. Each of `admitted` has the date on which its admission ends.
    pub fn replace(&self, shut_out: HashSet<String>, admitted: HashMap<String, UnixTime>) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = Lists { shut_out, admitted };
    }

    /// Whether no certificate of this identity is accepted.
    pub fn is_shut_out(&self, identity: &str) -> bool {
        self.lists().shut_out.contains(identity)
    }

    /// Whether any identity is shut out.
    pub fn has_shut_out(&self) -> bool {
        !self.lists().shut_out.is_empty()
    }

    /// Whether this identity may now enrol with a certificate that has expired.
    pub fn is_admitted(&self, identity: &str) -> bool {
        self.lists().admitted.get(identity).is_some_and(|end| UnixTime::now() <= *end)
    }

    fn lists(&self) -> RwLockReadGuard<'_, Lists> {
        self.0.read().unwrap_or_else(PoisonError::into_inner)
    }
}
