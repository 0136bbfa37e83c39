//! A chain that is checked as it arrives, so that no more than two certificates are held at once.
//!
//! Each certificate must come before its issuer. Others may stand between them, and are passed over.
//! A CA's name constraints are held against the certificate below it and the policy's host, since
//! the leaf may be gone by then.

use crate::chain::{self, Path};
use crate::{Certificate, Error, MAX_PATH_LEN, MAX_SIGNATURE_CHECKS, Oid, Policy, UnixTime};

/// What is known of the path from a leaf up to the last certificate that was
/// [added](Self::add), which is its top.
#[derive(Debug, Clone, Copy)]
pub struct ChainCheck {
    /// Success once the path has reached an anchor. Until then, what is most wrong with it.
    verdict: Result<(), Error>,
    not_after: UnixTime,
    /// That end and the count below, as they were without the top.
    below_top: (UnixTime, u8),
    len: u8,
    /// The CAs that count against the next issuer's path length (RFC 5280, section 6.1.4 (l)).
    counted_cas: u8,
    signature_checks: u8,
    /// Whether a key below the top is a classical one.
    has_classical_key: bool,
    is_for_host: bool,
}

impl ChainCheck {
    /// Checks the leaf, which is then the top.
    pub fn new(
        policy: &Policy<'_>,
        leaf: &Certificate<'_>,
        scratch: &mut [u32],
    ) -> Result<Self, Error> {
        policy.check_leaf(leaf)?;
        let mut check = Self {
            verdict: Err(Error::UnknownIssuer),
            not_after: leaf.not_after(),
            below_top: (UnixTime::NEVER, 0),
            len: 1,
            counted_cas: 0,
            signature_checks: 0,
            has_classical_key: false,
            is_for_host: policy.is_for_host(leaf),
        };
        if policy.anchors.iter().any(|anchor| anchor.der() == leaf.der()) {
            chain::check_standing(policy, &Path::of(leaf), None, scratch)?;
            check.verdict = Ok(());
        } else {
            check.try_anchors(policy, leaf, scratch);
        }
        Ok(check)
    }

    /// Whether the path has reached an anchor, so that the rest of the chain can be dropped unread.
    pub const fn is_complete(&self) -> bool {
        self.verdict.is_ok()
    }

    /// Takes the chain's next certificate. Returns true if it is the top now.
    pub fn add(
        &mut self,
        policy: &Policy<'_>,
        top: &Certificate<'_>,
        next: &Certificate<'_>,
        scratch: &mut [u32],
    ) -> bool {
        if self.is_complete() {
            return false;
        }
        if self.len > 1
            && next.subject() == top.subject()
            && next.public_key().der() == top.public_key().der()
        {
            self.try_in_place_of_top(policy, next, scratch);
            return self.is_complete();
        }
        if !top.claims_issuer(next) {
            return false;
        }
        let revocation = policy.check_revocation;
        let linked = next.check_may_issue(self.counted_cas.into()).and_then(|()| {
            self.check_link(policy, top, next, scratch)?;
            policy.check_names.map_or(Ok(()), |check| check(policy, &[top], next))?;
            Ok(revocation.map_or(Ok(()), |check| check(policy, top, Some(next), scratch))?)
        });
        if let Err(cause) = linked {
            self.note(cause);
            return false;
        }
        self.len += 1;
        self.below_top = (self.not_after, self.counted_cas);
        self.has_classical_key |= policy.algorithms().is_classical(top.public_key());
        self.put_on_top(policy, next, scratch);
        true
    }

    /// Once the chain has ended: the last second in which its path is valid.
    pub fn finish(&self) -> Result<UnixTime, Error> {
        // The host comes last, so that a stranger's certificate is refused as a stranger's.
        self.verdict?;
        if self.is_for_host { Ok(self.not_after) } else { Err(Error::WrongHost) }
    }

    fn put_on_top(&mut self, policy: &Policy<'_>, top: &Certificate<'_>, scratch: &mut [u32]) {
        let (not_after, counted_cas) = self.below_top;
        self.not_after = not_after.min(top.not_after());
        self.counted_cas = counted_cas + u8::from(top.subject() != top.issuer());
        self.try_anchors(policy, top, scratch);
    }

    /// A CA that two roots have certified may be sent twice (RFC 8446, section 4.4.2). Its second
    /// certificate counts if an anchor has issued it.
    fn try_in_place_of_top(
        &mut self,
        policy: &Policy<'_>,
        twin: &Certificate<'_>,
        scratch: &mut [u32],
    ) {
        let mut other = *self;
        if twin.check_may_issue(self.below_top.1.into()).is_ok() && policy.check(twin).is_ok() {
            other.put_on_top(policy, twin, scratch);
        }
        self.signature_checks = other.signature_checks;
        if other.is_complete() {
            *self = other;
        }
    }

    fn try_anchors(&mut self, policy: &Policy<'_>, top: &Certificate<'_>, scratch: &mut [u32]) {
        self.note(chain::dead_end(top).cause());
        for anchor in policy.anchors.iter().filter(|anchor| anchor.subject() == top.issuer()) {
            let classical = Some(top).filter(|_| self.has_classical_key);
            let claimed = top.claims_issuer(anchor).then_some(()).ok_or(Error::WrongIssuer);
            let checked = claimed.and_then(|()| {
                anchor.check_anchor_may_issue(self.counted_cas.into())?;
                self.check_link(policy, top, anchor, scratch)?;
                let path = Path::of(top).with(anchor).ok_or(Error::ChainTooComplex)?;
                Ok(chain::check_standing(policy, &path, classical, scratch)?)
            });
            match checked {
                Ok(()) => {
                    (self.verdict, self.not_after) =
                        (Ok(()), self.not_after.min(anchor.not_after()));
                    return;
                }
                Err(cause) => self.note(cause),
            }
        }
    }

    fn check_link(
        &mut self,
        policy: &Policy<'_>,
        top: &Certificate<'_>,
        issuer: &Certificate<'_>,
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        policy.check(issuer)?;
        // Name constraints, with neither the leaf nor a host to hold them against.
        if let (Some(oid), None, 2..) = (issuer.extensions.unsupported, policy.host, self.len) {
            return Err(Error::UnsupportedExtension(Oid::new(oid)));
        }
        if usize::from(self.len) == MAX_PATH_LEN
            || usize::from(self.signature_checks) == MAX_SIGNATURE_CHECKS
        {
            return Err(Error::ChainTooComplex);
        }
        self.signature_checks += 1;
        chain::check_signature(policy, top, issuer, scratch)
    }

    fn note(&mut self, cause: Error) {
        if let Err(best) = self.verdict
            && chain::says_more(cause, best)
        {
            self.verdict = Err(cause);
        }
    }
}
