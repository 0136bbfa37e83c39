//! What only one algorithm or adapter does.

use pqair_crypto::falcon::falcon_512;
use pqair_crypto::ml_dsa::ml_dsa_44;
use pqair_crypto::signature::{KeyGenerator, Message, SeedSigner, Verifier};
use pqair_crypto::slh_dsa::sha2_128f;
use pqair_crypto::{Error, ecdsa_p256, ed25519, rsa_2048};
use pqair_testkit::Seeded;

use crate::{Keys, SCRATCH_WORDS, Streamed};

const MESSAGE: &[u8] = b"a reading of 21.5 degrees";

fn falcon() -> Keys {
    Keys::new(&falcon_512::KEY_GENERATOR, &falcon_512::SIGNER, &falcon_512::VERIFIER)
}

#[test]
fn a_seed_signs_as_its_expanded_key_does() {
    use ml_dsa_44::{SEED_LEN, SMALL_KEY_GENERATOR, SMALL_SIGNER, SMALL_VERIFIER};
    static FROM_SEED: SeedSigner = SeedSigner::new(&SMALL_KEY_GENERATOR, &SMALL_SIGNER, SEED_LEN);

    let mut keys = Keys::new(&SMALL_KEY_GENERATOR, &SMALL_SIGNER, &SMALL_VERIFIER);
    let expected = keys.sign(&mut Seeded::new(5), b"use", &mut [MESSAGE]).unwrap();
    (keys.signer, keys.secret) = (&FROM_SEED, Seeded::new(1).bytes(SEED_LEN));
    assert_eq!(keys.sign(&mut Seeded::new(5), b"use", &mut [MESSAGE]), Ok(expected));

    for len in [SEED_LEN - 1, SEED_LEN + 1] {
        keys.secret = vec![1; len];
        assert_eq!(
            keys.sign(&mut Seeded::new(5), b"", &mut [MESSAGE]),
            Err(Error::InvalidSecretKey)
        );
    }
}

#[test]
fn ed25519_refuses_a_message_that_changes_between_readings() {
    struct Changing(u8);
    impl Message for Changing {
        fn read(&mut self, sink: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
            self.0 += 1;
            sink(&[self.0]);
            Ok(())
        }
    }
    let keys = Keys::new(&ed25519::KEY_GENERATOR, &ed25519::SIGNER, &ed25519::VERIFIER);
    assert_eq!(
        keys.sign(&mut Seeded::new(1), &[], &mut Changing(0)),
        Err(Error::UnreadableMessage)
    );
}

#[test]
fn ed25519_refuses_the_key_under_which_anyone_can_sign() {
    let mut signature = [0; 64];
    signature[0] = 1;
    let identity = &signature[..32];
    let verified = ed25519::VERIFIER.verify(identity, &[], &mut [MESSAGE], &signature, &mut []);
    assert_eq!(verified, Err(Error::InvalidPublicKey));
}

#[test]
fn ecdsa_keeps_nonces_apart_when_the_generator_repeats() {
    let keys = Keys::new(&ecdsa_p256::KEY_GENERATOR, &ecdsa_p256::SIGNER, &ecdsa_p256::VERIFIER);
    let [first, second] =
        [MESSAGE, b"another"].map(|m| keys.sign(&mut Seeded::new(1), &[], &mut [m]));
    assert_ne!(first.unwrap()[..32], second.unwrap()[..32]);
}

#[test]
fn ecdsa_refuses_a_scalar_out_of_range() {
    for seed in [[0; 32], [0xff; 32]] {
        let (secret, public) = (&mut [0; 32], &mut [0; 65]);
        let expanded = ecdsa_p256::KEY_GENERATOR.expand_seed(&seed, secret, public, &mut []);
        assert_eq!(expanded, Err(Error::InvalidSecretKey));
    }
}

/// The file has a secret key that `pqair pki` 0.1.0 made, and OpenSSL's signature of the message.
#[test]
fn rsa_signs_with_a_stored_key_by_the_chinese_remainder_theorem() {
    let (secret, expected) = include_bytes!("rsa-0.1.0.bin").split_at(rsa_2048::SECRET_KEY_LEN);
    let (signer, verifier) = (&rsa_2048::PKCS1_SIGNER, &rsa_2048::PKCS1_VERIFIER);
    let mut keys = Keys { signer, verifier, secret: secret.to_vec(), public: vec![] };
    assert_eq!(keys.sign(&mut Seeded::new(1), &[], &mut [MESSAGE]).unwrap(), expected);

    // Of the two signers, only `ring` reads dP, and it checks each signature before it gives it.
    keys.secret[rsa_2048::SECRET_KEY_FIELDS[..5].iter().sum::<usize>() + 64] ^= 1;
    assert_eq!(keys.sign(&mut Seeded::new(1), &[], &mut [MESSAGE]), Err(Error::InvalidSecretKey));
}

#[test]
fn falcon_takes_whole_padding_or_none() {
    let keys = falcon();
    let padded = keys.sign(&mut Seeded::new(1), &[], &mut [MESSAGE]).unwrap();
    let unpadded_len = padded.iter().rposition(|&byte| byte != 0).unwrap() + 1;
    assert!(unpadded_len + 1 < padded.len());
    let verify = |len| keys.verify(&[], &mut [MESSAGE], &padded[..len]);
    assert_eq!(verify(unpadded_len), Ok(()));
    assert_eq!(verify(unpadded_len + 1), Err(Error::InvalidSignature));
    assert_eq!(verify(unpadded_len - 1), Err(Error::InvalidSignature));
}

#[test]
fn falcon_checks_a_secret_key_from_elsewhere() {
    let mut keys = falcon();
    let mut public = [0; falcon_512::PUBLIC_KEY_LEN];
    falcon_512::public_key_of(&keys.secret, &mut public).unwrap();
    assert_eq!(public[..], keys.public);

    // With F zero the key still decodes, but is no basis.
    keys.secret[falcon_512::SECRET_KEY_LEN - 512..].fill(0);
    assert_eq!(falcon_512::public_key_of(&keys.secret, &mut public), Err(Error::InvalidSecretKey));
}

#[test]
fn slh_dsa_needs_scratch_only_for_a_stream() {
    let keys = Keys::new(&sha2_128f::KEY_GENERATOR, &sha2_128f::SIGNER, &sha2_128f::VERIFIER);
    let signature = keys.sign(&mut Seeded::new(1), &[], &mut [MESSAGE]).unwrap();
    let verify = |message: &mut dyn Message, words| {
        sha2_128f::VERIFIER.verify(&keys.public, &[], message, &signature, &mut vec![0; words])
    };
    assert_eq!(verify(&mut [&MESSAGE[..3], &MESSAGE[3..]], 0), Ok(()));
    assert_eq!(verify(&mut Streamed(MESSAGE), 1), Err(Error::ScratchTooSmall));
    assert_eq!(verify(&mut Streamed(MESSAGE), SCRATCH_WORDS), Ok(()));
}
