//! Diffie-Hellman on P-192, P-256 and Curve25519.
//!
//! `generate` draws the secret key from the generator as it is stored: on the NIST curves the
//! big-endian scalar, drawn again while it is out of range.

mod compact;
mod curve25519;
mod nist;
#[cfg(any(cortex_m4, not(tuned)))]
mod portable;
#[cfg(tuned)]
pub(crate) mod tuned;

use crate::kem::{KemId, KemInfo};

pub use compact::P256CompactExchange;
pub use curve25519::X25519Exchange;
#[cfg(nist)]
pub(crate) use nist::Curve;
pub use nist::{P192Exchange, P256Exchange};

/// NIST P-192, for old Bluetooth peers only.
pub static P192: P192Exchange = P192Exchange { info: p192::INFO };
/// NIST P-256.
pub static P256: P256Exchange = P256Exchange { info: p256::INFO };
/// NIST P-256 with only the X coordinate as the public key, as EDHOC sends it.
pub static P256_COMPACT: P256CompactExchange = P256CompactExchange;
/// X25519 (RFC 7748). A peer's key that gives the all-zero secret is refused.
pub static X25519: X25519Exchange = X25519Exchange { info: x25519::INFO };

macro_rules! curve_sizes {
    ($module:ident, $id:ident, field: $field:literal, coordinates: $coordinates:literal) => {
        #[doc = concat!("The sizes of [`", stringify!($id), "`].")]
        pub mod $module {
            use super::{KemId, KemInfo};

            /// Bytes of a public key.
            pub const PUBLIC_KEY_LEN: usize = $coordinates * SHARED_SECRET_LEN;
            /// Bytes of a secret key.
            pub const SECRET_KEY_LEN: usize = $field;
            /// Bytes of the shared secret.
            pub const SHARED_SECRET_LEN: usize = $field;
            /// The algorithm and its sizes.
            pub const INFO: KemInfo = KemInfo {
                id: KemId::$id,
                post_quantum: false,
                public_key_len: PUBLIC_KEY_LEN,
                ciphertext_len: PUBLIC_KEY_LEN,
                shared_secret_len: SHARED_SECRET_LEN,
            };
        }
    };
}

curve_sizes!(p192, P192, field: 24, coordinates: 2);
curve_sizes!(p256, P256, field: 32, coordinates: 2);
curve_sizes!(x25519, X25519, field: 32, coordinates: 1);
