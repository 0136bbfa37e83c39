//! The search for a path from a leaf to an anchor: depth first, in a loop, within fixed bounds.
//!
//! Signatures are checked only once a path is complete, and from the anchor down, so that no time
//! goes to a key that nobody vouches for.

use core::fmt;

use crate::{Certificate, Error, Name, Policy, UnixTime};

/// The most certificates in a path, with the leaf and the anchor.
pub const MAX_PATH_LEN: usize = 8;
/// The most signatures that one verification checks, over all the paths that it tries.
pub const MAX_SIGNATURE_CHECKS: usize = 12;
/// The most times that the search extends a path by a certificate that is no anchor.
const MAX_STEPS: usize = 32;

/// Proof that a certificate was verified, with the path that was found.
#[derive(Debug, Clone, Copy)]
pub struct Verified<'a>(Path<'a>);

impl<'a> Verified<'a> {
    /// The certificate that was verified.
    pub const fn leaf(&self) -> &'a Certificate<'a> {
        self.0.certificates[0]
    }

    /// The leaf, its issuers in turn, and last the anchor. A pinned leaf stands alone.
    pub fn path(&self) -> &[&'a Certificate<'a>] {
        self.0.as_slice()
    }

    /// The latest start of validity along the path. Unless a CA dates certificates ahead, that
    /// moment has passed, so a device without a clock can store it for [`Clock::NoEarlierThan`].
    ///
    /// [`Clock::NoEarlierThan`]: crate::Clock::NoEarlierThan
    pub fn latest_start(&self) -> UnixTime {
        let starts = self.path().iter().map(|certificate| certificate.not_before());
        starts.fold(self.leaf().not_before(), UnixTime::max)
    }

    /// The last second in which the whole path is valid. Whatever rests on it should end then.
    pub fn not_after(&self) -> UnixTime {
        let ends = self.path().iter().map(|certificate| certificate.not_after());
        ends.fold(UnixTime::NEVER, UnixTime::min)
    }
}

/// Why a chain was refused, and at which certificate.
#[derive(Debug, Clone, Copy)]
pub struct Rejection<'a> {
    certificate: &'a Certificate<'a>,
    cause: Error,
}

impl<'a> Rejection<'a> {
    pub(crate) const fn new(certificate: &'a Certificate<'a>, cause: Error) -> Self {
        Self { certificate, cause }
    }

    /// The certificate at fault.
    pub const fn certificate(&self) -> &'a Certificate<'a> {
        self.certificate
    }

    /// What is wrong with it.
    pub const fn cause(&self) -> Error {
        self.cause
    }
}

/// Whether one dead end says more than the `best` so far.
pub(crate) fn says_more(cause: Error, best: Error) -> bool {
    let rank = |cause| match cause {
        Error::UnknownIssuer | Error::UntrustedRoot => 0,
        Error::WrongIssuer => 1,
        _ => 2,
    };
    rank(cause) > rank(best) || rank(best) == 0
}

impl fmt::Display for Rejection<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "certificate {:?}", self.certificate.subject())?;
        use Error::{BadSignature, Revoked, UnknownIssuer, WrongIssuer};
        if matches!(self.cause, UnknownIssuer | WrongIssuer | BadSignature | Revoked) {
            write!(f, ", issued by {:?}", self.certificate.issuer())?;
        }
        write!(f, ": {}", self.cause)
    }
}

impl core::error::Error for Rejection<'_> {}

impl From<Rejection<'_>> for Error {
    fn from(rejection: Rejection<'_>) -> Self {
        rejection.cause
    }
}

/// Certificates from the leaf up.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Path<'a> {
    certificates: [&'a Certificate<'a>; MAX_PATH_LEN],
    len: usize,
}

impl<'a> Path<'a> {
    pub fn of(lowest: &'a Certificate<'a>) -> Self {
        Self { certificates: [lowest; MAX_PATH_LEN], len: 1 }
    }

    fn as_slice(&self) -> &[&'a Certificate<'a>] {
        self.certificates.get(..self.len).unwrap_or_default()
    }

    pub fn with(mut self, issuer: &'a Certificate<'a>) -> Option<Self> {
        *self.certificates.get_mut(self.len)? = issuer;
        self.len += 1;
        Some(self)
    }

    fn holds(&self, subject: Name<'_>, key: &[u8]) -> bool {
        self.as_slice().iter().any(|on| on.subject() == subject && on.public_key().bytes() == key)
    }

    /// The CAs that count against the next issuer's path length (RFC 5280, section 6.1.4 (l)).
    fn counted_cas(&self) -> usize {
        self.as_slice().iter().skip(1).filter(|ca| ca.subject() != ca.issuer()).count()
    }
}

pub(crate) fn search<'a>(
    policy: &Policy<'a>,
    leaf: &'a Certificate<'a>,
    others: &'a [Certificate<'a>],
    scratch: &mut [u32],
) -> Result<Verified<'a>, Rejection<'a>> {
    let mut path = Path::of(leaf);
    if policy.anchors.iter().any(|anchor| anchor.der() == leaf.der()) {
        return check_standing(policy, &path, None, scratch).map(|()| Verified(path));
    }
    let too_complex = Rejection::new(leaf, Error::ChainTooComplex);
    // For each certificate of the path, how many candidates for its issuer have been looked at.
    let mut tried = [0_usize; MAX_PATH_LEN];
    let (mut steps, mut checks_left) = (0, MAX_SIGNATURE_CHECKS);
    let mut best = dead_end(leaf);

    while let Some((&top, tried)) = path.as_slice().iter().zip(&mut tried).next_back() {
        let is_anchor = *tried < policy.anchors.len();
        let Some(issuer) = policy.anchors.iter().chain(others).nth(*tried) else {
            *tried = 0;
            path.len -= 1;
            continue;
        };
        *tried += 1;
        if issuer.subject() != top.issuer()
            || (!is_anchor && path.holds(issuer.subject(), issuer.public_key().bytes()))
        {
            continue;
        }
        let failure = match extend(policy, path, top, issuer, is_anchor) {
            Err(failure) => failure,
            Ok(whole) if is_anchor => {
                let signed = check_signatures(policy, &whole, &mut checks_left, scratch);
                match signed.and_then(|()| check_standing(policy, &whole, None, scratch)) {
                    Ok(()) => return Ok(Verified(whole)),
                    Err(failure) if failure.cause == Error::ChainTooComplex => return Err(failure),
                    Err(failure) => failure,
                }
            }
            Ok(_) if steps == MAX_STEPS => return Err(too_complex),
            Ok(longer) => {
                (path, steps) = (longer, steps + 1);
                dead_end(issuer)
            }
        };
        if says_more(failure.cause, best.cause) {
            best = failure;
        }
    }
    Err(best)
}

/// What is wrong with a certificate if no issuer turns up for it.
pub(crate) fn dead_end<'a>(certificate: &'a Certificate<'a>) -> Rejection<'a> {
    let is_root = certificate.claims_issuer(certificate);
    Rejection::new(certificate, if is_root { Error::UntrustedRoot } else { Error::UnknownIssuer })
}

/// Puts `issuer` above `top`, if all but the signature allows it.
fn extend<'a>(
    policy: &Policy<'a>,
    path: Path<'a>,
    top: &'a Certificate<'a>,
    issuer: &'a Certificate<'a>,
    is_anchor: bool,
) -> Result<Path<'a>, Rejection<'a>> {
    if !top.claims_issuer(issuer) {
        return Err(Rejection::new(top, Error::WrongIssuer));
    }
    let below = path.counted_cas();
    let may_issue = if is_anchor {
        issuer.check_anchor_may_issue(below)
    } else {
        issuer.check_may_issue(below)
    };
    may_issue.and_then(|()| policy.check(issuer)).map_err(|cause| Rejection::new(issuer, cause))?;
    path.with(issuer).ok_or(Rejection::new(top, Error::ChainTooComplex))
}

fn check_signatures<'a>(
    policy: &Policy<'a>,
    path: &Path<'a>,
    checks_left: &mut usize,
    scratch: &mut [u32],
) -> Result<(), Rejection<'a>> {
    for &[subject, issuer] in path.as_slice().array_windows().rev() {
        let reject = |cause| Rejection::new(subject, cause);
        *checks_left = checks_left.checked_sub(1).ok_or(reject(Error::ChainTooComplex))?;
        check_signature(policy, subject, issuer, scratch).map_err(reject)?;
    }
    Ok(())
}

pub(crate) fn check_signature(
    policy: &Policy<'_>,
    subject: &Certificate<'_>,
    issuer: &Certificate<'_>,
    scratch: &mut [u32],
) -> Result<(), Error> {
    match policy.algorithms().verify(issuer.public_key(), &subject.signed, scratch) {
        // A root names no key, so only its signature tells it from a namesake.
        Err(Error::BadSignature) if subject.claims_issuer(subject) => Err(Error::WrongIssuer),
        verdict => verdict,
    }
}

/// Refuses a whole path that has a revoked certificate, a name that a CA may not vouch for, or a
/// classical key below a post-quantum anchor. An anchor that another anchor issued is below that one
/// too, so that trusting a root together with its intermediates spares them no check. If a key below
/// the path is classical, `classical` stands for it.
#[inline(never)]
pub(crate) fn check_standing<'a>(
    policy: &Policy<'a>,
    path: &Path<'a>,
    classical: Option<&'a Certificate<'a>>,
    scratch: &mut [u32],
) -> Result<(), Rejection<'a>> {
    let (mut subject, mut classical) =
        (path.certificates[0], classical.filter(|_| !policy.allows_classical));
    for above in 1..2 * MAX_PATH_LEN {
        let is_root = subject.claims_issuer(subject);
        let anchor = || policy.anchors.iter().find(|it| !is_root && subject.claims_issuer(it));
        let issuer = path.as_slice().get(above).copied().or_else(anchor);
        if let Some(check) = policy.check_revocation {
            check(policy, subject, issuer, scratch)?;
        }
        let Some(issuer) = issuer else { break };
        if let Some(check) = policy.check_names {
            check(policy, path.as_slice().get(..above).unwrap_or(path.as_slice()), issuer)?;
        }
        if !policy.allows_classical && policy.algorithms().is_classical(subject.public_key()) {
            classical = Some(subject);
        }
        if let Some(weak) = classical
            && above + 1 >= path.len
            && !policy.algorithms().is_classical(issuer.public_key())
        {
            return Err(Rejection::new(weak, Error::ClassicalKey));
        }
        subject = issuer;
    }
    Ok(())
}
