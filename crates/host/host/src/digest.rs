use pqair_crypto::hash::{SHA256_LEN, sha256};

/// The SHA-256 of something public, by which it is named or looked up.
pub fn digest(bytes: &[u8]) -> [u8; SHA256_LEN] {
    let mut digest = [0; SHA256_LEN];
    sha256(&[bytes], &mut digest);
    digest
}
