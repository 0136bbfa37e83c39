//! The device's verifiers against the crates that a host runs, whose verdicts they must repeat.

use curve25519_dalek::constants::EIGHT_TORSION;
use curve25519_dalek::{EdwardsPoint, Scalar};
use pqair_crypto::falcon::{falcon_512, falcon_1024};
use pqair_crypto::signature::{KeyGenerator, Signer, Verifier};
use pqair_crypto::slh_dsa::{sha2_128f, sha2_128s, shake_128f, shake_128s};
use pqair_crypto::{Error, ed25519};
use pqair_testkit::Seeded;
use sha2::{Digest, Sha512};

use crate::{Keys, Streamed};

/// Ours gets a stream and no scratch.
#[track_caller]
fn verdict(
    [ours, oracle]: [&dyn Verifier; 2],
    [key, context, message, signature]: [&[u8]; 4],
) -> Result<(), Error> {
    let verdict = ours.verify(key, context, &mut Streamed(message), signature, &mut []);
    assert_eq!(verdict, oracle.verify(key, context, &mut [message], signature, &mut []));
    verdict
}

fn damage(bytes: &mut Vec<u8>, random: &mut Seeded) {
    let len = bytes.len();
    // Headers and padding lie at the ends.
    let at = [0, len - 1 - random.below(len.min(24)), random.below(len)][random.below(6).min(2)];
    match random.below(8) {
        0 => bytes.truncate(at),
        1 => bytes.push(random.below(2) as u8),
        2 => bytes[at..len.min(at + 4)].fill(0xff),
        3 => bytes[at..len.min(at + 4)].fill(0),
        _ => bytes[at] ^= 1 << random.below(8),
    }
}

fn agree(
    (generator, signer): (&dyn KeyGenerator, &'static dyn Signer),
    verifiers: [&'static dyn Verifier; 2],
    [signatures, damages]: [u64; 2],
) {
    let (mut keys, mut random) = (Keys::new(generator, signer, verifiers[1]), Seeded::new(1));
    for run in 0..signatures {
        if run % 8 == 7 {
            let (secret, public) = (&mut keys.secret, &mut keys.public);
            generator.generate(&mut Seeded::new(run), secret, public, &mut []).unwrap();
        }
        let lens = [random.below(signer.info().max_context_len + 1), 1 + run as usize];
        let [context, message] = lens.map(|len| random.bytes(len));
        let signature = keys.sign(&mut Seeded::new(run), &context, &mut [&message[..]]).unwrap();
        let genuine = [keys.public.clone(), context, message, signature];
        assert_eq!(verdict(verifiers, genuine.each_ref().map(Vec::as_slice)), Ok(()));
        for _ in 0..damages {
            let mut inputs = genuine.clone();
            damage(&mut inputs[[0, 2, 3, 3][random.below(4)]], &mut random);
            let _ = verdict(verifiers, inputs.each_ref().map(Vec::as_slice));
        }
    }
}

macro_rules! agree {
    ($set:ident, $counts:expr) => {
        agree((&$set::KEY_GENERATOR, &$set::SIGNER), [&$set::TWIN, &$set::VERIFIER], $counts)
    };
}

#[test]
fn falcon() {
    agree!(falcon_512, [40, 60]);
    agree!(falcon_1024, [10, 60]);
}

#[test]
fn slh_dsa_with_sha2() {
    agree!(sha2_128f, [3, 12]);
    agree!(sha2_128s, [1, 24]);
}

#[test]
fn slh_dsa_with_shake() {
    agree!(shake_128f, [2, 12]);
    agree!(shake_128s, [1, 24]);
}

const ED25519: [&dyn Verifier; 2] = [&ed25519::TWIN, &ed25519::VERIFIER];

#[test]
fn ed25519() {
    agree!(ed25519, [150, 6]);
}

/// Verifiers are known to differ on these (Chalkias, Garillot and Nikolaenko, ePrint 2020/1244).
#[test]
fn ed25519_with_small_order_parts_and_scalars_that_are_not_reduced() {
    let (mut random, mut accepted) = (Seeded::new(2), 0);
    for (in_key, in_r) in EIGHT_TORSION.iter().flat_map(|a| EIGHT_TORSION.map(|r| (a, r))) {
        for zero_nonce in [false, true] {
            let [a, r] = [(); 2].map(|()| random.bytes(32).try_into().unwrap());
            let [a, r] =
                [a, if zero_nonce { [0; 32] } else { r }].map(Scalar::from_bytes_mod_order);
            let key = (EdwardsPoint::mul_base(&a) + in_key).compress().0;
            let commitment = (EdwardsPoint::mul_base(&r) + in_r).compress().0;
            let k =
                Scalar::from_bytes_mod_order_wide(&Sha512::digest([commitment, key].concat()).0);
            let mut signature = [commitment, (r + k * a).to_bytes()].concat();
            accepted += usize::from(verdict(ED25519, [&key, &[], &[], &signature]).is_ok());

            // Adds L - 1, and one.
            let mut carry = 1;
            for (byte, addend) in signature[32..].iter_mut().zip((-Scalar::ONE).to_bytes()) {
                carry += u16::from(*byte) + u16::from(addend);
                (*byte, carry) = (carry as u8, carry >> 8);
            }
            let refused = verdict(ED25519, [&key, &[], &[], &signature]);
            assert_eq!(refused, Err(Error::InvalidSignature));
        }
    }
    assert!((8..40).contains(&accepted), "about an eighth hold without the cofactor: {accepted}");
}

#[test]
fn ed25519_with_keys_of_small_order_or_not_reduced() {
    for key in EIGHT_TORSION.map(|point| point.compress().0) {
        assert_eq!(verdict(ED25519, [&key, &[], &[], &[0; 64]]), Err(Error::InvalidPublicKey));
    }
    // The least and the greatest y, with either sign.
    for (low, sign) in (0..32).flat_map(|low| [(low, 0), (low, 0x80)]) {
        let [mut least, mut greatest] = [[0; 32], [0xff; 32]];
        (least[0], least[31], greatest[0], greatest[31]) = (low, sign, !low, 0x7f | sign);
        for key in [least, greatest] {
            assert!(verdict(ED25519, [&key, &[], &[], &[0; 64]]).is_err());
        }
    }
}
