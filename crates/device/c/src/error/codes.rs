//! Each error's number, whose fault it is, and its text. A new one goes at the end.

use crate::constants::{
    PQAIR_BLAME_CALLER as CALLER, PQAIR_BLAME_PEER as PEER, PQAIR_BLAME_SYSTEM as SYSTEM,
};

macro_rules! errors {
    ($($name:ident = $value:literal, $blame:ident, $text:literal;)*) => {
        $(#[doc = $text] pub const $name: i32 = $value;)*
        #[doc(hidden)]
        pub const VALUES: &[(&str, i64, &[&str])] = &[$((stringify!($name), $value, &[concat!(" ", $text)])),*];
        /// The text of each code, from `PQAIR_OK` down. As C strings, they would share a section
        /// with the library's other strings, and every program would link them.
        pub(super) const TEXTS: &str = concat!($($text, "\0"),*);
        pub(super) const BLAMES: &[u8] = &[$($blame),*];
        const _: () = {
            let mut next = 0;
            $(assert!($value == next, "the codes count down without a gap"); next -= 1;)*
            assert!(next >= i8::MIN as i32);
        };
    };
}

errors! {
    PQAIR_OK = 0, CALLER, "success";
    PQAIR_ERROR_NULL = -1, CALLER, "a pointer or a setting that is needed is null";
    PQAIR_ERROR_BUFFER = -2, CALLER, "a buffer is too short, or a key has the wrong length";
    PQAIR_ERROR_STATE = -3, CALLER, "the state is not initialised, or was moved, or is in use";
    PQAIR_ERROR_ORDER = -4, CALLER, "the call is out of order";
    PQAIR_ERROR_BUSY = -5, CALLER, "the last request or message is still under way";
    PQAIR_ERROR_ARGUMENT = -6, CALLER, "an argument is out of range";
    PQAIR_ERROR_CONFIG = -7, CALLER, "the algorithms, the method and the credentials do not fit together";
    PQAIR_ERROR_KEY = -8, CALLER, "a key of ours is invalid or not its credential's, or a bond or a printed secret is invalid";
    PQAIR_ERROR_RANDOM = -9, SYSTEM, "the random generator failed";
    PQAIR_ERROR_HARDWARE = -10, SYSTEM, "the secure element failed";
    PQAIR_ERROR_UNREADABLE = -11, SYSTEM, "the message could not be read";
    PQAIR_ERROR_MALFORMED = -12, PEER, "the peer sent something malformed";
    PQAIR_ERROR_AUTHENTICATION = -13, PEER, "authentication failed: the peer's key or our own is wrong, or a message was altered";
    PQAIR_ERROR_SIGNATURE = -14, PEER, "the signature is invalid";
    PQAIR_ERROR_CREDENTIAL = -15, CALLER, "a certificate or claims set in the settings is invalid";
    PQAIR_ERROR_UNTRUSTED = -16, PEER, "the peer's credential is not trusted";
    PQAIR_ERROR_INCOMPATIBLE = -17, PEER, "the peer's version or parameters are not supported";
    PQAIR_ERROR_POLICY = -18, PEER, "the peer pairs only on a curve or with the debug key, which is not allowed";
    PQAIR_ERROR_REFUSED = -19, PEER, "the peer refused";
    PQAIR_ERROR_UNPROTECTED = -20, PEER, "the server answered without protection";
    PQAIR_ERROR_TIMEOUT = -21, PEER, "no answer came in time";
    PQAIR_ERROR_CANCELLED = -22, CALLER, "the user or the program gave up";
    PQAIR_ERROR_BACKING_OFF = -23, PEER, "too many attempts have failed; try again later";
    PQAIR_ERROR_PASSKEY = -24, CALLER, "that is not a passkey";
    PQAIR_ERROR_OTHER = -25, SYSTEM, "the operation failed";
    PQAIR_ERROR_OUTCOME_UNKNOWN = -26, PEER, "the outcome is unknown: the request may have run";
    PQAIR_ERROR_OVERLAP = -27, CALLER, "two buffers overlap, and one of them is written";
    PQAIR_ERROR_CLOCK = -28, CALLER, "a CA needs a unix_time in 2001 or later, or else no_clock";
    PQAIR_ERROR_EXPIRED = -29, PEER, "the server's certificate has expired since the handshake";
    PQAIR_ERROR_REVOKED = -30, PEER, "a certificate of the peer's chain is revoked";
    PQAIR_ERROR_CRL = -31, CALLER, "a revocation list cannot be read, or its CA has not signed it";
    PQAIR_ERROR_STORAGE = -32, SYSTEM, "the storage failed";
    PQAIR_ERROR_STORAGE_SIZE = -33, CALLER, "the storage has too few slots, or they are too short";
    PQAIR_ERROR_STORAGE_KIND = -34, CALLER, "a slot of the storage holds a record of another kind";
    PQAIR_ERROR_STORAGE_VERSION = -35, CALLER, "a stored record is of a newer version";
    PQAIR_ERROR_CERT_MALFORMED = -36, PEER, "the peer's certificate or claims set is malformed";
    PQAIR_ERROR_CERT_ALGORITHM = -37, PEER, "a certificate uses an algorithm that is not supported";
    PQAIR_ERROR_CERT_NO_VERIFIER = -38, PEER, "a certificate is signed with an algorithm that has no verifier here";
    PQAIR_ERROR_CERT_EXTENSION = -39, PEER, "a certificate has a critical extension that is not supported";
    PQAIR_ERROR_CERT_NOT_YET_VALID = -40, PEER, "a certificate is not valid yet";
    PQAIR_ERROR_CERT_EXPIRED = -41, PEER, "a certificate has expired";
    PQAIR_ERROR_CERT_UNKNOWN_CA = -42, PEER, "the peer's chain leads to no trusted CA";
    PQAIR_ERROR_CERT_WRONG_ISSUER = -43, PEER, "a CA has the name of a certificate's issuer, but another key";
    PQAIR_ERROR_CERT_SIGNATURE = -44, PEER, "a certificate's signature is invalid";
    PQAIR_ERROR_CERT_NOT_A_CA = -45, PEER, "a certificate's issuer is no CA";
    PQAIR_ERROR_CERT_KEY_USAGE = -46, PEER, "a certificate does not allow this use of its key";
    PQAIR_ERROR_CERT_PATH_LENGTH = -47, PEER, "a CA has more CAs below it than it allows";
    PQAIR_ERROR_CERT_PURPOSE = -48, PEER, "a certificate is not for the peer's role, as client or server";
    PQAIR_ERROR_CERT_HOST = -49, PEER, "the peer's certificate is not for that host name or address";
    PQAIR_ERROR_CERT_CLASSICAL = -50, PEER, "a certificate has a classical key, below a post-quantum CA";
    PQAIR_ERROR_CERT_TOO_COMPLEX = -51, PEER, "the peer's chain is too long, or has too many possible issuers";
    PQAIR_ERROR_UNKNOWN_CREDENTIAL = -52, PEER, "the peer named a credential that we do not hold";
    PQAIR_ERROR_UNSUITABLE_KEY = -53, PEER, "the peer's key does not fit the cipher suite";
    PQAIR_ERROR_METHOD = -54, PEER, "the peer's method of authentication is not accepted";
    PQAIR_ERROR_NO_COMMON_ALGORITHM = -55, PEER, "the two ends have no KEM or cipher suite in common";
    PQAIR_ERROR_CRITICAL_EAD = -56, PEER, "the peer sent critical authorisation data that is not understood";
    PQAIR_ERROR_DECLINED = -57, PEER, "the application declined the handshake";
    PQAIR_ERROR_NOT_TLS = -58, PEER, "the server does not speak TLS";
    PQAIR_ERROR_OUT_OF_TURN = -59, PEER, "the peer sent a message out of turn";
    PQAIR_ERROR_COMMITMENT = -60, PEER, "a wrong passkey, or a party in the middle";
    PQAIR_ERROR_DOWNGRADE = -61, PEER, "the offer of a KEM was stripped on the way";
    PQAIR_ERROR_FORGED = -62, PEER, "a protected message is not authentic";
    PQAIR_ERROR_JUST_WORKS = -63, PEER, "only Just Works is possible, and the policy does not allow that";
    PQAIR_ERROR_OOB_MISSING = -64, PEER, "out-of-band data is missing or already used";
    PQAIR_ERROR_NO_CHECK_DIGIT = -65, PEER, "the peer's numbers have no check digit; update it, or pair out of band";
    PQAIR_ERROR_NOT_PAIRABLE = -66, PEER, "the peer asks to pair, and this device is not in pairing mode";
    PQAIR_ERROR_UNKNOWN_BOND = -67, PEER, "the peer's bond is unknown";
    PQAIR_ERROR_WEAKER_THAN_BOND = -68, PEER, "a weaker pairing cannot replace a bond";
    PQAIR_ERROR_USER_REFUSED = -69, CALLER, "the user rejected the comparison";
    PQAIR_ERROR_PASSKEY_REUSED = -70, CALLER, "that passkey has been tried; start again on the other device";
    PQAIR_ERROR_TABLE_FULL = -71, CALLER, "the table of bonds is full; remove one first";
    PQAIR_ERROR_NO_ISSUER = -72, PEER, "the gateway issues no certificates to this device";
    PQAIR_ERROR_WRONG_CERTIFICATE = -73, PEER, "the new certificate is not for our key and name, or has expired";
    PQAIR_ERROR_NOT_A_SUCCESSOR = -74, PEER, "the new root is not the successor of ours";
    PQAIR_ERROR_STALE_CONNECTION = -75, CALLER, "the connection still rests on an earlier credential";
}
