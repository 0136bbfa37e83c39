//! ML-DSA (FIPS 204), in its pure and hedged form.
//!
//! Key generation draws the 32-byte seed, and signing draws 32 bytes. Secret keys have the
//! standard's encoding; a [`SeedSigner`](crate::signature::SeedSigner) signs from the seed.
//!
//! The `EXPANDED` objects read keys that were [expanded](crate::expanded) once.
//!
//! While a signer runs, the signature's buffer holds secrets. It is wiped if signing fails.

mod encoding;
mod halves;
mod keygen;
mod keys;
#[cfg(not(target_os = "none"))]
mod libcrux;
mod matrix;
mod packing;
mod params;
#[doc(hidden)]
pub mod ring;
mod rounding;
mod sample;
mod sign;
mod verify;

#[doc(hidden)]
pub use sign::Rejections;

/// The function behind an object in our own code. `$layout` tells it how much to keep in the scratch.
macro_rules! own {
    (generate, $layout:expr) => {
        |random, secret_key, public_key, scratch| {
            keygen::generate(&PARAMS, random, secret_key, public_key, scratch)
        }
    };
    (sign, $layout:expr) => {
        |random, secret_key, context, message, signature, scratch| {
            sign::sign(&PARAMS, $layout, random, secret_key, (context, message), signature, scratch)
        }
    };
    (verify, $layout:expr) => {
        |public_key, context, message, signature, scratch| {
            let (message, words) = ((context, message), $layout.words());
            if words == Halves.words() {
                return verify::verify_in_halves(&PARAMS, public_key, message, signature, scratch);
            }
            let scratch = scratch.get_mut(..words).unwrap_or_default();
            verify::verify(&PARAMS, public_key, message, signature, scratch)
        }
    };
}

/// The function for this target. A host's object asks for the same scratch as a device's.
#[cfg(target_os = "none")]
macro_rules! native {
    ($method:ident, $layout:expr) => {
        own!($method, $layout)
    };
}
#[cfg(not(target_os = "none"))]
macro_rules! native {
    ($method:ident, $layout:expr) => {
        libcrux::$method
    };
}

macro_rules! generator {
    ($code:ident, $layout:expr) => {
        BuiltInKeyGenerator {
            info: INFO,
            secret_key_len: SECRET_KEY_LEN,
            scratch_words: $layout.words(),
            generate: $code!(generate, $layout),
        }
    };
}

macro_rules! signer {
    ($code:ident, $layout:expr, $key_len:expr) => {
        BuiltInSigner {
            info: INFO,
            secret_key_len: $key_len,
            scratch_words: $layout.words(),
            sign: $code!(sign, $layout),
        }
    };
}

macro_rules! verifier {
    ($code:ident, $layout:expr, $key_len:expr) => {
        BuiltInVerifier {
            info: INFO,
            scratch_words: $layout.words(),
            verify: |public_key, context, message, signature, scratch| {
                let verify: Verify = $code!(verify, $layout);
                if public_key.len() != $key_len {
                    return Err(Error::InvalidPublicKey);
                }
                verify(public_key, context, message, signature, scratch)
            },
        }
    };
}

macro_rules! parameter_set {
    ($(#[$doc:meta])* $module:ident, $id:ident, small_rows: $small_rows:literal, $params:expr) => {
        $(#[$doc])*
        pub mod $module {
            #[cfg(not(target_os = "none"))]
            use super::libcrux::$module as libcrux;
            use super::halves::Halves;
            use super::matrix::ScratchLayout;
            use super::params::{Params, Ranges};
            use super::ring::Stored;
            use super::sign::SigningLayout;
            use super::{keygen, keys, sign, verify};
            use crate::Error;
            use crate::expanded::KeyExpander;
            use crate::signature::object::{
                BuiltInKeyGenerator, BuiltInSigner, BuiltInVerifier, Verify,
            };
            use crate::signature::{SignatureId, SignatureInfo};

            const PARAMS: Params = $params;
            const SMALL: ScratchLayout = ScratchLayout { rows: 1 };
            const FAST: ScratchLayout = ScratchLayout { rows: PARAMS.k };
            const SMALL_SIGNING: SigningLayout = SigningLayout::streaming($small_rows);
            const FAST_SIGNING: SigningLayout = SigningLayout::expanding(&PARAMS);
            const EXPANDED_SIGNING: SigningLayout = SigningLayout::streaming(PARAMS.k);

            /// Bytes of the seed that stands for a key pair.
            pub const SEED_LEN: usize = 32;
            /// Bytes of a public key.
            pub const PUBLIC_KEY_LEN: usize = PARAMS.public_key_len();
            /// Bytes of an encoded secret key.
            pub const SECRET_KEY_LEN: usize = PARAMS.secret_key_len();
            /// Bytes of a public key from [`PUBLIC_KEY_EXPANDER`].
            pub const EXPANDED_PUBLIC_KEY_LEN: usize =
                PUBLIC_KEY_LEN + 64 + PARAMS.public_expansion() * size_of::<Stored>();
            /// Bytes of a secret key from [`SECRET_KEY_EXPANDER`].
            pub const EXPANDED_SECRET_KEY_LEN: usize =
                SECRET_KEY_LEN + PARAMS.secret_expansion() * size_of::<Stored>();
            /// Bytes of a signature.
            pub const SIGNATURE_LEN: usize = PARAMS.signature_len();
            /// The algorithm and its sizes.
            pub const INFO: SignatureInfo = SignatureInfo {
                id: SignatureId::$id,
                post_quantum: true,
                public_key_len: PUBLIC_KEY_LEN,
                signature_len: SIGNATURE_LEN,
                max_context_len: 255,
            };

            /// Words of scratch for [`SMALL_KEY_GENERATOR`].
            pub const SMALL_KEY_GENERATOR_SCRATCH_WORDS: usize = SMALL.words();
            /// Words of scratch for [`FAST_KEY_GENERATOR`].
            pub const FAST_KEY_GENERATOR_SCRATCH_WORDS: usize = FAST.words();
            /// Words of scratch for [`SMALL_SIGNER`].
            pub const SMALL_SIGNER_SCRATCH_WORDS: usize = SMALL_SIGNING.words();
            /// Words of scratch for [`FAST_SIGNER`].
            pub const FAST_SIGNER_SCRATCH_WORDS: usize = FAST_SIGNING.words();
            /// Words of scratch for [`EXPANDED_SIGNER`].
            pub const EXPANDED_SIGNER_SCRATCH_WORDS: usize = EXPANDED_SIGNING.words();
            /// Words of scratch for [`SMALL_VERIFIER`].
            pub const SMALL_VERIFIER_SCRATCH_WORDS: usize = Halves.words();
            /// Words of scratch for [`FAST_VERIFIER`].
            pub const FAST_VERIFIER_SCRATCH_WORDS: usize = FAST.words();
            /// Words of scratch for [`EXPANDED_VERIFIER`].
            pub const EXPANDED_VERIFIER_SCRATCH_WORDS: usize = FAST.words();

            /// Makes key pairs in the least memory.
            pub static SMALL_KEY_GENERATOR: BuiltInKeyGenerator = generator!(native, SMALL);
            /// Makes key pairs in the least time.
            pub static FAST_KEY_GENERATOR: BuiltInKeyGenerator = generator!(native, FAST);
            /// Signs in the least memory.
            pub static SMALL_SIGNER: BuiltInSigner = signer!(native, SMALL_SIGNING, SECRET_KEY_LEN);
            /// Signs with an encoded key in the least time.
            pub static FAST_SIGNER: BuiltInSigner = signer!(native, FAST_SIGNING, SECRET_KEY_LEN);
            /// Signs with a key from [`SECRET_KEY_EXPANDER`].
            pub static EXPANDED_SIGNER: BuiltInSigner =
                signer!(native, EXPANDED_SIGNING, EXPANDED_SECRET_KEY_LEN);
            /// Verifies in the least memory.
            pub static SMALL_VERIFIER: BuiltInVerifier = verifier!(native, Halves, PUBLIC_KEY_LEN);
            /// Verifies with an encoded key in the least time.
            pub static FAST_VERIFIER: BuiltInVerifier = verifier!(native, FAST, PUBLIC_KEY_LEN);
            /// Verifies with a key from [`PUBLIC_KEY_EXPANDER`] in place of the public key. A
            /// [`PinnedVerifier`](crate::expanded::PinnedVerifier) joins the two.
            pub static EXPANDED_VERIFIER: BuiltInVerifier =
                verifier!(native, FAST, EXPANDED_PUBLIC_KEY_LEN);

            /// Expands an encoded secret key. The result is as secret as the key.
            pub static SECRET_KEY_EXPANDER: KeyExpander = KeyExpander {
                key_len: SECRET_KEY_LEN,
                expanded_len: EXPANDED_SECRET_KEY_LEN,
                expand: |key, sink| keys::expand_secret_key(&PARAMS, key, sink),
            };
            /// Expands a public key.
            pub static PUBLIC_KEY_EXPANDER: KeyExpander = KeyExpander {
                key_len: PUBLIC_KEY_LEN,
                expanded_len: EXPANDED_PUBLIC_KEY_LEN,
                expand: |key, sink| keys::expand_public_key(&PARAMS, key, sink),
            };

            /// For pqair's tests: our own code, even on a host. Small, fast, then expanded.
            #[doc(hidden)]
            pub static TWINS: [(BuiltInKeyGenerator, BuiltInSigner, BuiltInVerifier); 3] = [
                (
                    generator!(own, SMALL),
                    signer!(own, SMALL_SIGNING, SECRET_KEY_LEN),
                    verifier!(own, Halves, PUBLIC_KEY_LEN),
                ),
                (
                    generator!(own, FAST),
                    signer!(own, FAST_SIGNING, SECRET_KEY_LEN),
                    verifier!(own, FAST, PUBLIC_KEY_LEN),
                ),
                (
                    generator!(own, FAST),
                    signer!(own, EXPANDED_SIGNING, EXPANDED_SECRET_KEY_LEN),
                    verifier!(own, FAST, EXPANDED_PUBLIC_KEY_LEN),
                ),
            ];

            /// For pqair's tests: why the attempts at a signature were rejected.
            #[doc(hidden)]
            pub fn rejections(
                random: &mut dyn crate::Random,
                secret_key: &[u8],
                message: &[u8],
            ) -> Result<super::Rejections, Error> {
                let (out, scratch) = (&mut [0; SIGNATURE_LEN], &mut [0; FAST_SIGNER_SCRATCH_WORDS]);
                let message = (&[][..], &mut [message] as _);
                sign::attempts(&PARAMS, FAST_SIGNING, random, secret_key, message, out, scratch)
            }
        }
    };
}

parameter_set! {
    /// ML-DSA-44, in security category 2.
    ml_dsa_44, MlDsa44, small_rows: 4,
    Params { k: 4, l: 4, eta: 2, tau: 39, omega: 80, lambda: 128, ranges: Ranges::Narrow }
}
parameter_set! {
    /// ML-DSA-65, in security category 3.
    ml_dsa_65, MlDsa65, small_rows: 3,
    Params { k: 6, l: 5, eta: 4, tau: 49, omega: 55, lambda: 192, ranges: Ranges::Wide }
}
parameter_set! {
    /// ML-DSA-87, in security category 5.
    ml_dsa_87, MlDsa87, small_rows: 4,
    Params { k: 8, l: 7, eta: 2, tau: 60, omega: 75, lambda: 256, ranges: Ranges::Wide }
}
