//! The sets of categories 3 and 5, for a host. They are the crate's in every direction, and take
//! more stack than a small device has.

macro_rules! parameter_set {
    ($module:ident, $name:literal, $id:ident, $set:ident, $n:literal, $signature_len:literal) => {
        #[doc = concat!($name, ", for a host.")]
        pub mod $module {
            use crate::buffers::wiping_arrays;
            use crate::signature::object::{BuiltInKeyGenerator, BuiltInSigner, BuiltInVerifier};
            use crate::signature::{SignatureId, SignatureInfo};
            use crate::slh_dsa::{GENERATE_STACK_WORDS, SIGN_STACK_WORDS, generate, sign};

            /// Bytes of SK.seed, SK.prf and PK.seed, which begin a secret key and determine it.
            pub const SEED_LEN: usize = 3 * $n;
            /// Bytes of a public key.
            pub const PUBLIC_KEY_LEN: usize = 2 * $n;
            /// Bytes of a secret key, in the standard's encoding.
            pub const SECRET_KEY_LEN: usize = 4 * $n;
            /// Bytes of a signature.
            pub const SIGNATURE_LEN: usize = $signature_len;

            /// The algorithm and its sizes.
            pub const INFO: SignatureInfo = SignatureInfo {
                id: SignatureId::$id,
                post_quantum: true,
                public_key_len: PUBLIC_KEY_LEN,
                signature_len: SIGNATURE_LEN,
                max_context_len: 255,
            };

            /// Makes key pairs.
            pub static KEY_GENERATOR: BuiltInKeyGenerator = BuiltInKeyGenerator {
                info: INFO,
                secret_key_len: SECRET_KEY_LEN,
                scratch_words: 0,
                generate: |random, secret_key, public_key, _| {
                    wiping_arrays::<{ 8 * GENERATE_STACK_WORDS }, _>(|| {
                        generate::<::slh_dsa::$set, SEED_LEN>(random, secret_key, public_key)
                    })
                },
            };

            /// Signs.
            pub static SIGNER: BuiltInSigner = BuiltInSigner {
                info: INFO,
                secret_key_len: SECRET_KEY_LEN,
                scratch_words: 0,
                sign: |random, secret_key, context, message, signature, scratch| {
                    let sign = sign::<::slh_dsa::$set, $n>;
                    wiping_arrays::<{ 8 * SIGN_STACK_WORDS + 2 * SIGNATURE_LEN }, _>(|| {
                        sign(random, secret_key, context, message, signature, scratch)
                    })
                },
            };

            /// Verifies.
            pub static VERIFIER: BuiltInVerifier = BuiltInVerifier {
                info: INFO,
                scratch_words: 0,
                verify: crate::slh_dsa::verify_by_crate::<::slh_dsa::$set>,
            };
        }
    };
}

// Each ends with n and the length of a signature (FIPS 205, table 2).
parameter_set!(sha2_192s, "SLH-DSA-SHA2-192s", SlhDsaSha2_192s, Sha2_192s, 24, 16_224);
parameter_set!(sha2_192f, "SLH-DSA-SHA2-192f", SlhDsaSha2_192f, Sha2_192f, 24, 35_664);
parameter_set!(sha2_256s, "SLH-DSA-SHA2-256s", SlhDsaSha2_256s, Sha2_256s, 32, 29_792);
parameter_set!(sha2_256f, "SLH-DSA-SHA2-256f", SlhDsaSha2_256f, Sha2_256f, 32, 49_856);
parameter_set!(shake_192s, "SLH-DSA-SHAKE-192s", SlhDsaShake192s, Shake192s, 24, 16_224);
parameter_set!(shake_192f, "SLH-DSA-SHAKE-192f", SlhDsaShake192f, Shake192f, 24, 35_664);
parameter_set!(shake_256s, "SLH-DSA-SHAKE-256s", SlhDsaShake256s, Shake256s, 32, 29_792);
parameter_set!(shake_256f, "SLH-DSA-SHAKE-256f", SlhDsaShake256f, Shake256f, 32, 49_856);
