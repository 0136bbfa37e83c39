//! The builds that spend memory to save cycles, and Falcon's verifiers.

use pqair_crypto::falcon::{falcon_512, falcon_1024};
use pqair_crypto::hybrid::{p256_ml_kem_768, x25519_ml_kem_768};
use pqair_crypto::ml_dsa::{ml_dsa_44, ml_dsa_65, ml_dsa_87};
use pqair_crypto::ml_kem::{ml_kem_512, ml_kem_768, ml_kem_1024};

use crate::algorithms::{pqair_decapsulator, pqair_encapsulator, pqair_signer, pqair_verifier};

/// ML-KEM-512, in the fewest cycles. `PQAIR_ML_KEM_512_FAST` is its prefix.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_512_fast_decapsulator: pqair_decapsulator =
    pqair_decapsulator(&ml_kem_512::FAST_DECAPSULATOR);
/// ML-KEM-512, in the fewest cycles.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_512_fast_encapsulator: pqair_encapsulator =
    pqair_encapsulator(&ml_kem_512::FAST_ENCAPSULATOR);
/// ML-KEM-768, in the fewest cycles. `PQAIR_ML_KEM_768_FAST` is its prefix.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_768_fast_decapsulator: pqair_decapsulator =
    pqair_decapsulator(&ml_kem_768::FAST_DECAPSULATOR);
/// ML-KEM-768, in the fewest cycles.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_768_fast_encapsulator: pqair_encapsulator =
    pqair_encapsulator(&ml_kem_768::FAST_ENCAPSULATOR);
/// ML-KEM-1024, in the fewest cycles. `PQAIR_ML_KEM_1024_FAST` is its prefix.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_1024_fast_decapsulator: pqair_decapsulator =
    pqair_decapsulator(&ml_kem_1024::FAST_DECAPSULATOR);
/// ML-KEM-1024, in the fewest cycles.
#[unsafe(no_mangle)]
pub static pqair_ml_kem_1024_fast_encapsulator: pqair_encapsulator =
    pqair_encapsulator(&ml_kem_1024::FAST_ENCAPSULATOR);
/// P-256 with ML-KEM-768, in the fewest cycles. `PQAIR_P256_ML_KEM_768_FAST` is its prefix.
#[unsafe(no_mangle)]
pub static pqair_p256_ml_kem_768_fast_decapsulator: pqair_decapsulator =
    pqair_decapsulator(&p256_ml_kem_768::FAST_DECAPSULATOR);
/// P-256 with ML-KEM-768, in the fewest cycles.
#[unsafe(no_mangle)]
pub static pqair_p256_ml_kem_768_fast_encapsulator: pqair_encapsulator =
    pqair_encapsulator(&p256_ml_kem_768::FAST_ENCAPSULATOR);
/// X25519 with ML-KEM-768, in the fewest cycles. `PQAIR_X25519_ML_KEM_768_FAST` is its prefix.
#[unsafe(no_mangle)]
pub static pqair_x25519_ml_kem_768_fast_decapsulator: pqair_decapsulator =
    pqair_decapsulator(&x25519_ml_kem_768::FAST_DECAPSULATOR);
/// X25519 with ML-KEM-768, in the fewest cycles.
#[unsafe(no_mangle)]
pub static pqair_x25519_ml_kem_768_fast_encapsulator: pqair_encapsulator =
    pqair_encapsulator(&x25519_ml_kem_768::FAST_ENCAPSULATOR);
/// ML-DSA-44, in the fewest cycles, with a key in the encoding of FIPS 204.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_44_fast_signer: pqair_signer = pqair_signer(&ml_dsa_44::FAST_SIGNER);
/// ML-DSA-44, in the fewest cycles.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_44_fast_verifier: pqair_verifier =
    pqair_verifier(&ml_dsa_44::FAST_VERIFIER);
/// ML-DSA-65, in the fewest cycles, with a key in the encoding of FIPS 204.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_65_fast_signer: pqair_signer = pqair_signer(&ml_dsa_65::FAST_SIGNER);
/// ML-DSA-65, in the fewest cycles.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_65_fast_verifier: pqair_verifier =
    pqair_verifier(&ml_dsa_65::FAST_VERIFIER);
/// ML-DSA-87, in the fewest cycles, with a key in the encoding of FIPS 204.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_87_fast_signer: pqair_signer = pqair_signer(&ml_dsa_87::FAST_SIGNER);
/// ML-DSA-87, in the fewest cycles.
#[unsafe(no_mangle)]
pub static pqair_ml_dsa_87_fast_verifier: pqair_verifier =
    pqair_verifier(&ml_dsa_87::FAST_VERIFIER);
/// Falcon-512 of NIST's third round. It takes no scratch and no context, and `PQAIR_FALCON_STACK_BYTES`.
#[unsafe(no_mangle)]
pub static pqair_falcon_512_verifier: pqair_verifier = pqair_verifier(&falcon_512::VERIFIER);
/// Falcon-1024 of NIST's third round. It takes no scratch and no context, and `PQAIR_FALCON_STACK_BYTES`.
#[unsafe(no_mangle)]
pub static pqair_falcon_1024_verifier: pqair_verifier = pqair_verifier(&falcon_1024::VERIFIER);

constants! {
    /// Bytes of a public key.
    pub const PQAIR_ML_KEM_512_FAST_PUBLIC_KEY_LEN: usize = ml_kem_512::PUBLIC_KEY_LEN;
    /// Bytes of a secret key, which keeps its matrix.
    pub const PQAIR_ML_KEM_512_FAST_SECRET_KEY_LEN: usize = ml_kem_512::FAST_SECRET_KEY_LEN;
    /// Bytes of a ciphertext.
    pub const PQAIR_ML_KEM_512_FAST_CIPHERTEXT_LEN: usize = ml_kem_512::CIPHERTEXT_LEN;
    /// Words of scratch for either side.
    pub const PQAIR_ML_KEM_512_FAST_SCRATCH_WORDS: usize = ml_kem_512::FAST_SCRATCH_WORDS;
    /// Bytes of a public key.
    pub const PQAIR_ML_KEM_768_FAST_PUBLIC_KEY_LEN: usize = ml_kem_768::PUBLIC_KEY_LEN;
    /// Bytes of a secret key, which keeps its matrix.
    pub const PQAIR_ML_KEM_768_FAST_SECRET_KEY_LEN: usize = ml_kem_768::FAST_SECRET_KEY_LEN;
    /// Bytes of a ciphertext.
    pub const PQAIR_ML_KEM_768_FAST_CIPHERTEXT_LEN: usize = ml_kem_768::CIPHERTEXT_LEN;
    /// Words of scratch for either side.
    pub const PQAIR_ML_KEM_768_FAST_SCRATCH_WORDS: usize = ml_kem_768::FAST_SCRATCH_WORDS;
    /// Bytes of a public key.
    pub const PQAIR_ML_KEM_1024_FAST_PUBLIC_KEY_LEN: usize = ml_kem_1024::PUBLIC_KEY_LEN;
    /// Bytes of a secret key, which keeps its matrix.
    pub const PQAIR_ML_KEM_1024_FAST_SECRET_KEY_LEN: usize = ml_kem_1024::FAST_SECRET_KEY_LEN;
    /// Bytes of a ciphertext.
    pub const PQAIR_ML_KEM_1024_FAST_CIPHERTEXT_LEN: usize = ml_kem_1024::CIPHERTEXT_LEN;
    /// Words of scratch for either side.
    pub const PQAIR_ML_KEM_1024_FAST_SCRATCH_WORDS: usize = ml_kem_1024::FAST_SCRATCH_WORDS;
    /// Bytes of a public key.
    pub const PQAIR_P256_ML_KEM_768_FAST_PUBLIC_KEY_LEN: usize = p256_ml_kem_768::PUBLIC_KEY_LEN;
    /// Bytes of a secret key, which keeps its matrix.
    pub const PQAIR_P256_ML_KEM_768_FAST_SECRET_KEY_LEN: usize = p256_ml_kem_768::FAST_SECRET_KEY_LEN;
    /// Bytes of a ciphertext.
    pub const PQAIR_P256_ML_KEM_768_FAST_CIPHERTEXT_LEN: usize = p256_ml_kem_768::CIPHERTEXT_LEN;
    /// Words of scratch for either side.
    pub const PQAIR_P256_ML_KEM_768_FAST_SCRATCH_WORDS: usize = p256_ml_kem_768::FAST_SCRATCH_WORDS;
    /// Bytes of a public key.
    pub const PQAIR_X25519_ML_KEM_768_FAST_PUBLIC_KEY_LEN: usize = x25519_ml_kem_768::PUBLIC_KEY_LEN;
    /// Bytes of a secret key, which keeps its matrix.
    pub const PQAIR_X25519_ML_KEM_768_FAST_SECRET_KEY_LEN: usize = x25519_ml_kem_768::FAST_SECRET_KEY_LEN;
    /// Bytes of a ciphertext.
    pub const PQAIR_X25519_ML_KEM_768_FAST_CIPHERTEXT_LEN: usize = x25519_ml_kem_768::CIPHERTEXT_LEN;
    /// Words of scratch for either side.
    pub const PQAIR_X25519_ML_KEM_768_FAST_SCRATCH_WORDS: usize = x25519_ml_kem_768::FAST_SCRATCH_WORDS;
    /// Words of scratch for the fast signer.
    pub const PQAIR_ML_DSA_44_FAST_SIGNER_SCRATCH_WORDS: usize = ml_dsa_44::FAST_SIGNER_SCRATCH_WORDS;
    /// Words of scratch for the fast verifier, and for the expanded one.
    pub const PQAIR_ML_DSA_44_FAST_VERIFIER_SCRATCH_WORDS: usize = ml_dsa_44::FAST_VERIFIER_SCRATCH_WORDS;
    /// Words of scratch for the fast signer.
    pub const PQAIR_ML_DSA_65_FAST_SIGNER_SCRATCH_WORDS: usize = ml_dsa_65::FAST_SIGNER_SCRATCH_WORDS;
    /// Words of scratch for the fast verifier, and for the expanded one.
    pub const PQAIR_ML_DSA_65_FAST_VERIFIER_SCRATCH_WORDS: usize = ml_dsa_65::FAST_VERIFIER_SCRATCH_WORDS;
    /// Words of scratch for the fast signer.
    pub const PQAIR_ML_DSA_87_FAST_SIGNER_SCRATCH_WORDS: usize = ml_dsa_87::FAST_SIGNER_SCRATCH_WORDS;
    /// Words of scratch for the fast verifier, and for the expanded one.
    pub const PQAIR_ML_DSA_87_FAST_VERIFIER_SCRATCH_WORDS: usize = ml_dsa_87::FAST_VERIFIER_SCRATCH_WORDS;
    /// Bytes of a public key.
    pub const PQAIR_FALCON_512_PUBLIC_KEY_LEN: usize = falcon_512::PUBLIC_KEY_LEN;
    /// Bytes of a padded signature.
    pub const PQAIR_FALCON_512_SIGNATURE_LEN: usize = falcon_512::SIGNATURE_LEN;
    /// Bytes of a public key.
    pub const PQAIR_FALCON_1024_PUBLIC_KEY_LEN: usize = falcon_1024::PUBLIC_KEY_LEN;
    /// Bytes of a padded signature.
    pub const PQAIR_FALCON_1024_SIGNATURE_LEN: usize = falcon_1024::SIGNATURE_LEN;
}
