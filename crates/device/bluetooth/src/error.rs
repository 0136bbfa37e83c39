use pqair_crypto::{Blame, RandomError};

/// Why a pairing failed, or a call was refused.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A message has the wrong length, or a field holds a value that is not allowed.
    #[error("the peer sent a malformed message")]
    Malformed,
    /// A message came twice, or out of turn.
    #[error("the peer sent a message out of turn")]
    OutOfTurn,
    /// The peer's public key has the X coordinate of our own.
    #[error("the peer sent our own public key back")]
    ReflectedKey,
    /// The peer uses the specification's debug key, whose secret half is published.
    #[error("the peer uses the debug key")]
    DebugKey,
    /// A nonce or key is not the one that was committed to: a wrong passkey, or interference.
    #[error("the peer's commitment does not match: a wrong passkey, or a party in the middle")]
    CommitmentMismatch,
    /// The two ends do not hold the same key.
    #[error("the peer does not hold the same key")]
    KeyMismatch,
    /// Both ends can use a KEM, yet were led to pair without one.
    #[error("the offer of a KEM was stripped on the way")]
    Downgrade,
    /// The two offers have no algorithm in common.
    #[error("the peer offers none of our algorithms")]
    NoCommonKem,
    /// The peer knows only the standard's curves, which were not allowed.
    #[error("the peer is classical, and the policy does not allow that")]
    ClassicalRefused,
    /// The two ends' capabilities leave only Just Works, which the policy does not allow.
    #[error("only Just Works is possible, and the policy does not allow that")]
    JustWorksRefused,
    /// One end counts on out-of-band data that the other does not have.
    #[error("out-of-band data is missing or already used")]
    OobMissing,
    /// The peer asks for a version, or for parameters, that this end does not take.
    #[error("the peer's version or parameters are not supported")]
    Unsupported,
    /// The peer's Classic pairing with a KEM has numbers of six digits, among which a party in the
    /// middle could pass off a comparison number as a passkey.
    #[error("the peer's numbers have no check digit; update it, or pair out of band")]
    NoCheckDigit,
    /// The peer asks to pair, and this end only reconnects.
    #[error("the peer asks to pair, and this device is not in pairing mode")]
    NotPairable,
    /// The peer tries to reconnect with a bond that was revoked, or never made.
    #[error("the peer's bond is unknown")]
    UnknownBond,
    /// The pairing would be weaker than the bond that it is to replace.
    #[error("a weaker pairing cannot replace a bond")]
    WeakerThanBond,
    /// Earlier attempts failed, and the wait after them is not over.
    #[error("too many attempts have failed; try again later")]
    BackingOff,
    /// A protected message was changed, replayed or reflected.
    #[error("a protected message is not authentic")]
    Forged,
    /// The peer gave up, with this error code of the protocol's.
    #[error("the peer refused, with error code {0:#04x}")]
    PeerRefused(u8),
    /// The peer, or a user, took too long.
    #[error("no answer came in time")]
    Timeout,
    /// Our user said that the numbers differ.
    #[error("the user rejected the comparison")]
    UserRefused,
    /// The caller gave up.
    #[error("the pairing was cancelled")]
    Cancelled,
    /// What was typed cannot be a passkey. The pairing goes on, and the user may try again.
    #[error("that is not a passkey")]
    InvalidPasskey,
    /// This passkey was typed in an earlier attempt, which may have given it away.
    #[error("that passkey has been tried; start again on the other device")]
    PasskeyReused,
    /// The list of algorithms is empty, too long, or names one that the protocol cannot carry.
    #[error("the list of algorithms is empty, too long or not for this protocol")]
    InvalidAlgorithms,
    /// The two ends were given the same address.
    #[error("the peer has our own address")]
    SameAddress,
    /// Stored bytes are damaged, revoked, the other end's or of a later version.
    #[error("the bond is damaged, revoked, the other end's or of a later version")]
    InvalidBond,
    /// A link key is all zeros or all ones, as blank flash is, so anyone could prove to hold it.
    #[error("the link key is blank")]
    BlankLinkKey,
    /// The stored bytes of a [`Backoff`](crate::Backoff) are damaged or of a later version.
    #[error("the record of failed pairings is damaged or of a later version")]
    InvalidBackoff,
    /// Text that should hold a printed secret does not.
    #[error("that is not a printed secret")]
    InvalidPrintedSecret,
    /// The message is longer than the channel carries.
    #[error("the message is too long")]
    MessageTooLong,
    /// The last message has not reached the peer yet. Try again when it has.
    #[error("the last message is still under way")]
    Busy,
    /// A buffer is shorter than its size function says.
    #[error("the buffer is too small")]
    BufferTooSmall,
    /// The call makes no sense at this point. Nothing has changed.
    #[error("the call is out of order")]
    CallOutOfOrder,
    /// Each place of the [`BondTable`](crate::ble_pair::BondTable) has a bond.
    #[error("the table of bonds is full; remove one first")]
    TableFull,
    /// The table of bonds has no such place.
    #[error("the table of bonds has no such place")]
    NoSuchPlace,
    /// The table of bonds could not be read or written.
    #[error(transparent)]
    Storage(#[from] pqair_storage::Error),
    /// An algorithm refused its input, or the generator failed.
    #[error(transparent)]
    Crypto(#[from] pqair_crypto::Error),
}

impl Error {
    /// Whose fault this is.
    pub const fn blame(self) -> Blame {
        match self {
            Self::Crypto(error) => error.blame(),
            Self::Storage(pqair_storage::Error::Failed) => Blame::System,
            Self::Storage(_)
            | Self::TableFull
            | Self::NoSuchPlace
            | Self::UserRefused
            | Self::Cancelled
            | Self::InvalidPasskey
            | Self::PasskeyReused
            | Self::InvalidAlgorithms
            | Self::SameAddress
            | Self::InvalidBond
            | Self::BlankLinkKey
            | Self::InvalidBackoff
            | Self::InvalidPrintedSecret
            | Self::MessageTooLong
            | Self::Busy
            | Self::BufferTooSmall
            | Self::CallOutOfOrder => Blame::Caller,
            _ => Blame::Peer,
        }
    }

    /// Whether the peer failed to prove something, which each protocol reports with one code.
    pub(crate) const fn is_failed_proof(self) -> bool {
        use pqair_crypto::Error::{InvalidCiphertext, InvalidPublicKey};
        matches!(
            self,
            Self::ReflectedKey
                | Self::DebugKey
                | Self::CommitmentMismatch
                | Self::KeyMismatch
                | Self::Downgrade
                | Self::Forged
                | Self::Crypto(InvalidPublicKey | InvalidCiphertext)
        )
    }
}

impl From<RandomError> for Error {
    fn from(error: RandomError) -> Self {
        Self::Crypto(error.into())
    }
}

/// `Ok` if `condition` holds.
pub(crate) const fn ensure(condition: bool, otherwise: Error) -> Result<(), Error> {
    if condition { Ok(()) } else { Err(otherwise) }
}
