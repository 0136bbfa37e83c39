//! The sets of categories 3 and 5, for a host. They are the crate's in every direction, and take
//! more stack than a small device has.

macro_rules! parameter_set {
    ($module:ident, $name:literal, $id:ident, $set:ident, $n:literal, $signature_len:literal) => {
        #[doc = concat!($name, ", for a host.")]
        pub mod $module {
            sizes_and_signer!(
                $id,
                $set,
                $n,
                $signature_len,
                8 * crate::slh_dsa::GENERATE_STACK_WORDS,
                8 * crate::slh_dsa::SIGN_STACK_WORDS + 2 * SIGNATURE_LEN
            );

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
