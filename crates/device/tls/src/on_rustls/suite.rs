//! The cipher suites. A configuration has both of AES-GCM unless it is given others. It prefers
//! [`AES_256_GCM_SHA384`] if its key is of category 3 or 5, or a client if all its groups are.
//!
//! With `std`, a server also accepts ChaCha20-Poly1305 and AES-CCM, which some devices have alone.

mod hashes;
#[cfg(feature = "std")]
mod host_ciphers;
mod records;

use alloc::vec;
use alloc::vec::Vec;

use hashes::{Sha256, Sha384};
#[cfg(feature = "std")]
use host_ciphers::{AES_128_CCM, AES_128_CCM_8, AES_128_GCM, AES_256_GCM, CHACHA20_POLY1305};
#[cfg(not(feature = "std"))]
use pqair_crypto::aead::{Aes128Gcm as AES_128_GCM, Aes256Gcm as AES_256_GCM};
use records::Records;
use rustls::crypto::CipherSuiteCommon;
use rustls::crypto::tls13::HkdfUsingHmac;
use rustls::{CipherSuite, Tls13CipherSuite};

/// A cipher suite.
pub type Suite = &'static Tls13CipherSuite;

/// rustls changes a key after `$records` records: see RFC 8446, section 5.5, and for AES-CCM,
/// RFC 9147, section 4.5.3.
macro_rules! suite {
    ($code:ident, $cipher:ident, $hash:ident, $records:expr) => {
        &Tls13CipherSuite {
            common: CipherSuiteCommon {
                suite: CipherSuite::$code,
                hash_provider: &$hash,
                confidentiality_limit: $records,
            },
            hkdf_provider: &HkdfUsingHmac(&$hash),
            aead_alg: &Records(&$cipher),
            quic: None,
        }
    };
}

/// The suite that every implementation has.
pub static AES_128_GCM_SHA256: Suite =
    suite!(TLS13_AES_128_GCM_SHA256, AES_128_GCM, Sha256, 1 << 24);

/// The suite to match ML-KEM-768 and ML-KEM-1024 in strength.
pub static AES_256_GCM_SHA384: Suite =
    suite!(TLS13_AES_256_GCM_SHA384, AES_256_GCM, Sha384, 1 << 24);

/// The suite of devices without AES.
#[cfg(feature = "std")]
pub static CHACHA20_POLY1305_SHA256: Suite =
    suite!(TLS13_CHACHA20_POLY1305_SHA256, CHACHA20_POLY1305, Sha256, u64::MAX);

/// The suite of devices that use their radio's AES-CCM.
#[cfg(feature = "std")]
pub static AES_128_CCM_SHA256: Suite =
    suite!(TLS13_AES_128_CCM_SHA256, AES_128_CCM, Sha256, 1 << 23);

/// The same with a tag of 8 bytes. A forger gets one try, since a bad tag ends the connection.
#[cfg(feature = "std")]
pub static AES_128_CCM_8_SHA256: Suite =
    suite!(TLS13_AES_128_CCM_8_SHA256, AES_128_CCM_8, Sha256, 1 << 23);

/// The suites of an end, in its order: those that it was `given`, or else the default. If its key
/// `is_strong`, AES-256 comes first.
pub(crate) fn ordered(given: Option<&[Suite]>, is_strong: bool) -> Vec<Suite> {
    match given {
        Some(given) => given.to_vec(),
        None if is_strong => vec![AES_256_GCM_SHA384, AES_128_GCM_SHA256],
        None => vec![AES_128_GCM_SHA256, AES_256_GCM_SHA384],
    }
}

/// The same for a server.
pub(crate) fn accepted(given: Option<&[Suite]>, is_strong: bool) -> Vec<Suite> {
    #[cfg(feature = "std")]
    if given.is_none() {
        let others = vec![CHACHA20_POLY1305_SHA256, AES_128_CCM_SHA256, AES_128_CCM_8_SHA256];
        return [ordered(None, is_strong), others].concat();
    }
    ordered(given, is_strong)
}
