//! What the traits promise, held against each algorithm.

use pqair_crypto::signature::{KeyGenerator, Message, SignatureId, Signer, Verifier};
use pqair_crypto::{Error, Random, RandomError};
use pqair_crypto::{ecdsa_p256, ed25519, falcon, ml_dsa, rsa_2048, slh_dsa};
use pqair_testkit::Seeded;

use crate::{Keys, SCRATCH_WORDS, Streamed};

struct Broken;

impl Random for Broken {
    fn fill(&mut self, _: &mut [u8]) -> Result<(), RandomError> {
        Err(RandomError)
    }
}

impl Message for Broken {
    fn read(&mut self, sink: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        sink(b"the first page");
        Err(Error::UnreadableMessage)
    }
}

fn holds(
    generator: &dyn KeyGenerator,
    signer: &'static dyn Signer,
    verifier: &'static dyn Verifier,
) {
    let mut keys = Keys::new(generator, signer, verifier);
    let info = signer.info();
    assert_eq!(info, verifier.info());
    let message = &Seeded::new(2).bytes(300)[..];
    let context = &vec![7; info.max_context_len][..];

    let signature = keys.sign(&mut Seeded::new(3), context, &mut [message]).unwrap();
    let (head, tail) = message.split_at(100);
    let forms: [&mut dyn Message; 2] = [&mut [head, &[], tail], &mut Streamed(message)];
    for form in forms {
        assert_eq!(keys.sign(&mut Seeded::new(3), context, form).as_ref(), Ok(&signature));
        assert_eq!(keys.verify(context, form, &signature), Ok(()));
    }

    let invalid = Err(Error::InvalidSignature);
    assert_eq!(keys.verify(context, &mut [head], &signature), invalid);
    if !context.is_empty() {
        assert_eq!(keys.verify(&[], &mut [message], &signature), invalid);
    }
    for damaged in [&[], &signature[..40], &[&signature[..], &[0]].concat()] {
        assert_eq!(keys.verify(context, &mut [message], damaged), invalid);
    }
    let mut positions = Seeded::new(4);
    for _ in 0..20 {
        let mut damaged = signature.clone();
        damaged[positions.below(signature.len())] ^= 1 << positions.below(8);
        assert_eq!(keys.verify(context, &mut [message], &damaged), invalid);
    }

    let too_long = &vec![7; info.max_context_len + 1];
    assert_eq!(
        keys.sign(&mut Seeded::new(3), too_long, &mut [message]),
        Err(Error::ContextTooLong)
    );
    assert_eq!(keys.verify(too_long, &mut [message], &signature), Err(Error::ContextTooLong));
    assert_eq!(keys.sign(&mut Seeded::new(3), context, &mut Broken), Err(Error::UnreadableMessage));
    assert_eq!(keys.verify(context, &mut Broken, &signature), Err(Error::UnreadableMessage));
    if info.id != SignatureId::Ed25519 {
        assert_eq!(keys.sign(&mut Broken, context, &mut [message]), Err(RandomError.into()));
    }

    for _ in 0..20 {
        let (index, bit) = (positions.below(keys.public.len()), 1 << positions.below(8));
        keys.public[index] ^= bit;
        assert!(keys.verify(context, &mut [message], &signature).is_err());
        keys.public[index] ^= bit;
    }
    let scratch = &mut vec![0; SCRATCH_WORDS];
    let failed = generator.generate(&mut Broken, &mut keys.secret, &mut keys.public, scratch);
    assert_eq!(failed, Err(RandomError.into()));
    assert!(keys.secret.iter().all(|&byte| byte == 0));

    keys.public.pop();
    keys.secret.pop();
    assert_eq!(keys.verify(context, &mut [message], &signature), Err(Error::InvalidPublicKey));
    assert_eq!(keys.sign(&mut Seeded::new(3), context, &mut [message]), Err(Error::BufferLength));
}

macro_rules! contracts {
    ($($test:ident: $module:path => $generator:ident $signer:ident $verifier:ident;)*) => {$(
        #[test]
        fn $test() {
            use $module as algorithm;
            holds(&algorithm::$generator, &algorithm::$signer, &algorithm::$verifier);
        }
    )*};
}

contracts! {
    ecdsa: ecdsa_p256 => KEY_GENERATOR SIGNER VERIFIER;
    eddsa: ed25519 => KEY_GENERATOR SIGNER VERIFIER;
    rsa_pkcs1: rsa_2048 => KEY_GENERATOR PKCS1_SIGNER PKCS1_VERIFIER;
    rsa_pss: rsa_2048 => KEY_GENERATOR PSS_SIGNER PSS_VERIFIER;
    falcon_512: falcon::falcon_512 => KEY_GENERATOR SIGNER VERIFIER;
    falcon_1024: falcon::falcon_1024 => KEY_GENERATOR SIGNER VERIFIER;
    slh_dsa_sha2: slh_dsa::sha2_128f => KEY_GENERATOR SIGNER VERIFIER;
    slh_dsa_shake: slh_dsa::shake_128f => KEY_GENERATOR SIGNER VERIFIER;
    ml_dsa_44_small: ml_dsa::ml_dsa_44 => SMALL_KEY_GENERATOR SMALL_SIGNER SMALL_VERIFIER;
    ml_dsa_44_fast: ml_dsa::ml_dsa_44 => FAST_KEY_GENERATOR FAST_SIGNER FAST_VERIFIER;
    ml_dsa_65: ml_dsa::ml_dsa_65 => SMALL_KEY_GENERATOR FAST_SIGNER SMALL_VERIFIER;
    ml_dsa_87: ml_dsa::ml_dsa_87 => FAST_KEY_GENERATOR SMALL_SIGNER FAST_VERIFIER;
}
