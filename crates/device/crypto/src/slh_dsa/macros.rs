/// All of a parameter set but its verifier. The last two arguments are the words of stack to wipe.
macro_rules! sizes_and_signer {
    ($id:ident, $set:ident, $n:expr, $signature_len:expr, $generate_words:expr, $sign_words:expr) => {
        use crate::buffers::wiping_arrays;
        use crate::signature::object::{BuiltInKeyGenerator, BuiltInSigner, BuiltInVerifier};
        use crate::signature::{SignatureId, SignatureInfo};
        use crate::slh_dsa::{generate, sign};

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
                wiping_arrays::<{ $generate_words }, _>(|| {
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
                let sign = sign::<::slh_dsa::$set, { $n }>;
                wiping_arrays::<{ $sign_words }, _>(|| {
                    sign(random, secret_key, context, message, signature, scratch)
                })
            },
        };
    };
}
