use pqair_crypto::Secret;
use pqair_crypto::kem::KemId;

use crate::bytes::join;
use crate::error::ensure;
use crate::hash::{mac, short_digest};
use crate::kem::code_point;
use crate::{Error, Method, Outcome, Role};

/// Bytes of a stored [`Bond`].
pub const BOND_LEN: usize = 44;

const VERSION: u8 = 1;
const SECRET_AT: usize = 4;
const CHECKSUM_AT: usize = 36;

/// Bits of the third byte.
const POST_QUANTUM: u8 = 1;
const HELD_BY_PERIPHERAL: u8 = 2;

/// By the number that a bond stores.
const METHODS: [Method; 5] = [
    Method::JustWorks,
    Method::NumericComparison,
    Method::Passkey,
    Method::OutOfBand,
    Method::PrintedSecret,
];

/// What two ends keep of a pairing, to reconnect without a KEM. It is a secret.
///
/// It serves only in the role in which it was made. Otherwise a device that has both roles could be
/// connected to itself, and take that for its peer.
#[derive(Debug, PartialEq, Eq)]
pub struct Bond {
    bytes: Secret<BOND_LEN>,
    outcome: Outcome,
}

impl Bond {
    /// No bond: it is [revoked](Self::is_revoked), and serves nobody.
    pub const NONE: Self = Self {
        bytes: Secret::zeroed(),
        outcome: Outcome { kem: KemId::P192, post_quantum: false, method: Method::JustWorks },
    };

    pub(super) fn new(role: Role, outcome: Outcome, secret: &[u8; 32]) -> Self {
        let method = METHODS.iter().position(|method| *method == outcome.method).unwrap_or(0);
        let kem = code_point(outcome.kem).unwrap_or(0);
        let mut bond = Self { bytes: Secret::zeroed(), outcome };
        let holder = if role == Role::Responder { HELD_BY_PERIPHERAL } else { 0 };
        let header = [VERSION, kem, u8::from(outcome.post_quantum) | holder, method as u8];
        join(bond.bytes.expose_mut(), &[&header, secret]);
        let checksum = bond.checksum();
        join(&mut bond.bytes.expose_mut()[CHECKSUM_AT..], &[&checksum]);
        bond
    }

    /// Reads what [`as_bytes`](Self::as_bytes) gave, and refuses it if it is damaged.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self, Error> {
        let bytes: &[u8; BOND_LEN] = bytes.try_into().map_err(|_| Error::InvalidBond)?;
        let [version, kem, flags, method, ..] = *bytes;
        let outcome = Outcome {
            kem: KemId::from_bluetooth_code(kem).ok_or(Error::InvalidBond)?,
            post_quantum: flags & POST_QUANTUM != 0,
            method: *METHODS.get(usize::from(method)).ok_or(Error::InvalidBond)?,
        };
        let bond = Self { bytes: Secret::copy_of(bytes), outcome };
        ensure(version == VERSION && bytes.ends_with(&bond.checksum()), Error::InvalidBond)?;
        Ok(bond)
    }

    /// Reads stored bonds that lie end to end. A damaged one comes out [revoked](Self::is_revoked),
    /// so that it serves nobody, and the others keep their places and go on serving.
    pub fn read_all(stored: &[u8]) -> impl Iterator<Item = Self> {
        stored.chunks(BOND_LEN).map(|bytes| Self::from_bytes(bytes).unwrap_or(Self::NONE))
    }

    /// The bytes to store, where only this device or user can read them.
    pub fn as_bytes(&self) -> &[u8; BOND_LEN] {
        self.bytes.expose()
    }

    /// A name that is the same at both ends. It is no secret, but it is never sent. A renewal
    /// changes it.
    pub fn id(&self) -> [u8; 8] {
        short_digest(b"pqair bond id", self.secret())
    }

    /// Whether it is the central's, which initiates, or the peripheral's.
    pub fn role(&self) -> Role {
        if self.as_bytes()[2] & HELD_BY_PERIPHERAL == 0 { Role::Initiator } else { Role::Responder }
    }

    pub(super) fn serves(&self, role: Role) -> bool {
        !self.is_revoked() && self.role() == role
    }

    /// How the bond came about.
    pub const fn outcome(&self) -> Outcome {
        self.outcome
    }

    /// Wipes the bond, which then matches no peer. Delete the stored bytes too.
    pub fn revoke(&mut self) {
        self.bytes.wipe();
    }

    /// Whether [`revoke`](Self::revoke) was called, or [`read_all`](Self::read_all) found it damaged.
    pub fn is_revoked(&self) -> bool {
        self.as_bytes()[0] != VERSION
    }

    /// Takes the place of this bond, unless `newer` is weaker in its KEM or its method. To go down
    /// on purpose, revoke this one first.
    pub fn replace_with(&mut self, newer: &Self) -> Result<(), Error> {
        ensure(!newer.is_revoked(), Error::InvalidBond)?;
        if !self.is_revoked() {
            ensure_no_weaker(newer.outcome, self.outcome)?;
        }
        *self.bytes.expose_mut() = *newer.as_bytes();
        self.outcome = newer.outcome;
        Ok(())
    }

    /// The bond that follows this one, and from which this one cannot be found.
    pub(super) fn next(&self) -> Self {
        let mut secret = Secret::zeroed();
        mac(self.secret(), &[b"next"], secret.expose_mut());
        Self::new(self.role(), self.outcome, secret.expose())
    }

    pub(super) fn secret(&self) -> &[u8] {
        &self.as_bytes()[SECRET_AT..CHECKSUM_AT]
    }

    fn checksum(&self) -> [u8; 8] {
        short_digest(b"pqair bond", &self.as_bytes()[..CHECKSUM_AT])
    }
}

/// A pairing may lose nothing: not a security category, a hybrid's curve, nor trust in the peer.
/// Nothing is known of a private KEM, so it is as strong only as itself.
pub(super) fn ensure_no_weaker(new: Outcome, old: Outcome) -> Result<(), Error> {
    let trust = |outcome: Outcome| match outcome.method {
        Method::JustWorks => 0,
        Method::PrintedSecret => 1,
        _ => 2,
    };
    let kem_holds = match (strength(new.kem), strength(old.kem)) {
        _ if !old.post_quantum && new.post_quantum => true,
        (Some(_), _) if old.kem == KemId::P192 => true,
        (Some(new), Some(old)) => new.category >= old.category && (new.has_curve || !old.has_curve),
        _ => new.kem == old.kem,
    };
    ensure(kem_holds && trust(new) >= trust(old), Error::WeakerThanBond)
}

struct Strength {
    /// NIST's post-quantum security category, or 0.
    category: u8,
    has_curve: bool,
}

fn strength(kem: KemId) -> Option<Strength> {
    let category = kem.category().filter(|_| kem != KemId::P192)?;
    Some(Strength { category, has_curve: category == 0 || kem.parts().is_some() })
}
