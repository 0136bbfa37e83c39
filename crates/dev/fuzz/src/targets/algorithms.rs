//! The decoders of keys, signatures and ciphertexts. The code for a device must agree with the
//! registry crates that a host uses.

use std::sync::LazyLock;

use pqair_crypto::kem::{CheckedKey, Decapsulator, Encapsulator};
use pqair_crypto::signature::{SignatureId, Verifier};
use pqair_crypto::{ed25519, falcon, hqc, hybrid, ml_dsa, ml_kem, slh_dsa};
use pqair_endpoint::SeededRandom;
use pqair_pki::PublicKey;
use pqair_pki::host::{PrivateKey, verifiers};

use super::{accepted, fields, joined};
use crate::Part;

pub const SIGNATURES: Part = Part { run: |input| _ = verify(input), seeds: signatures };
pub const KEMS: Part = Part { run: exchange, seeds: ciphertexts };
pub const SIGNED_FILES: Part = Part { run: |input| _ = check_file(input), seeds: signed_files };

const MESSAGE: &[u8] = b"firmware";

static VERIFIERS: [&dyn Verifier; 10] = [
    &ed25519::TWIN,
    &falcon::falcon_512::TWIN,
    &falcon::falcon_1024::TWIN,
    &ml_dsa::ml_dsa_44::TWINS[0].2,
    &ml_dsa::ml_dsa_65::TWINS[1].2,
    &ml_dsa::ml_dsa_87::TWINS[0].2,
    &slh_dsa::sha2_128f::TWIN,
    &slh_dsa::shake_128f::TWIN,
    &slh_dsa::sha2_128s::TWIN,
    &slh_dsa::shake_128s::TWIN,
];

fn host_verifier(id: SignatureId) -> &'static dyn Verifier {
    *verifiers().iter().find(|it| it.info().id == id).unwrap()
}

/// Gives bytes the right length, unless the top bit of `choice` is set. Otherwise few inputs would
/// get past the check of that.
fn fitted(choice: u8, bytes: &[u8], len: usize) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    bytes.resize(if choice < 0x80 { len } else { bytes.len() }, 0);
    bytes
}

fn verify(input: &[u8]) -> bool {
    let [choice, rest @ ..] = input else { return false };
    let (own, [key, signature, message]) =
        (VERIFIERS[usize::from(*choice) % VERIFIERS.len()], fields(rest));
    let key = &fitted(*choice, key, own.info().public_key_len);
    let signature = &fitted(*choice, signature, own.info().signature_len);
    let [own, host] = [own, host_verifier(own.info().id)].map(|verifier| {
        let scratch = &mut vec![0; verifier.scratch_words()];
        verifier.verify(key, &[], &mut [message], signature, scratch).is_ok()
    });
    assert_eq!(own, host);
    own
}

fn signatures() -> Vec<Vec<u8>> {
    let random = &mut SeededRandom::new(1);
    let seed = |(verifier, choice): (&&dyn Verifier, u8)| {
        let info = verifier.info();
        // These take seconds to sign, and any bytes of the right length go through all of their code.
        if info.id.name().starts_with("slh-dsa") && info.id != SignatureId::SlhDsaSha2_128f {
            let [key, signature] =
                [info.public_key_len, info.signature_len].map(|len| vec![7; len]);
            return [vec![choice], joined(&[&key, &signature, MESSAGE])].concat();
        }
        let key = PrivateKey::generate(info.id, random).unwrap();
        let signature = key.sign(MESSAGE, random).unwrap();
        let seed =
            [vec![choice], joined(&[key.public_key().bytes(), &signature, MESSAGE])].concat();
        assert!(verify(&seed), "{:?}", info.id);
        seed
    };
    VERIFIERS.iter().zip(0..).map(seed).collect()
}

/// As a firmware image is checked: under a key from a certificate, with ECDSA's numbers in DER.
fn check_file(input: &[u8]) -> Option<()> {
    let [key, signature, file] = fields(input);
    let key = accepted(PublicKey::parse(key))?;
    let verifier = host_verifier(accepted(key.algorithm())?);
    accepted(key.check_signature(verifier, file, signature, &mut vec![0; verifier.scratch_words()]))
}

fn signed_files() -> Vec<Vec<u8>> {
    let random = &mut SeededRandom::new(2);
    let rsa = include_bytes!("../../../../pqair/tests/data/first-release/rsa-2048.key");
    let rsa = pqair_pki::host::Bundle::parse(rsa).and_then(|it| it.private_key());
    let made =
        [SignatureId::EcdsaP256, SignatureId::Falcon512].map(|id| PrivateKey::generate(id, random));
    let seed = |key: PrivateKey| {
        let signature = key.sign_stream(&mut [MESSAGE], random).unwrap();
        let seed = joined(&[key.public_key().der(), &signature, MESSAGE]);
        assert!(check_file(&seed).is_some());
        seed
    };
    made.into_iter().chain([rsa]).map(Result::unwrap).map(seed).collect()
}

type Kem = (&'static dyn Decapsulator, &'static dyn Encapsulator);

macro_rules! builds {
    ($($set:path),*; $($lattice:path),*) => {[
        $({ use $set as it; [(&it::TWINS.0, &it::TWINS.1), (&it::DECAPSULATOR, &it::ENCAPSULATOR)] },)*
        $({
            use $lattice as it;
            [(&it::TWINS[0].0, &it::TWINS[0].1), (&it::SMALL_DECAPSULATOR, &it::SMALL_ENCAPSULATOR)]
        },)*
        {
            use hybrid::p256_ml_kem_512 as it;
            [(&it::SMALL_DECAPSULATOR, &it::SMALL_ENCAPSULATOR), (&it::FAST_DECAPSULATOR, &it::FAST_ENCAPSULATOR)]
        },
    ]};
}

/// Two implementations of each.
static PAIRS: [[Kem; 2]; 5] =
    builds!(hqc::hqc_1, hqc::hqc_3; ml_kem::ml_kem_512, ml_kem::ml_kem_1024);

/// Each implementation's secret and public key, from the same random bytes.
static KEYS: LazyLock<[[[Vec<u8>; 2]; 2]; 5]> = LazyLock::new(|| {
    let generate = |(kem, _): Kem| {
        let [mut secret, mut public] =
            [kem.secret_key_len(), kem.info().public_key_len].map(|len| vec![0; len]);
        let scratch = &mut vec![0; kem.scratch_words()];
        kem.generate(&mut SeededRandom::new(3), &mut secret, &mut public, scratch).unwrap();
        [secret, public]
    };
    PAIRS.map(|pair| pair.map(generate))
});

/// The ciphertext, and then the secret.
fn encapsulate(kem: &dyn Encapsulator, key: &[u8]) -> Option<(Vec<u8>, [u8; 32])> {
    let key = accepted(CheckedKey::import(kem, key))?;
    let (mut ciphertext, mut secret) = (vec![0; kem.info().ciphertext_len], [0; 32]);
    let (random, scratch) = (&mut SeededRandom::new(4), &mut vec![0; kem.scratch_words()]);
    accepted(kem.encapsulate(random, key, &mut ciphertext, &mut secret, scratch))?;
    Some((ciphertext, secret))
}

/// The input is tried as a public key, and as a ciphertext.
fn exchange(input: &[u8]) {
    let [choice, bytes @ ..] = input else { return };
    let at = usize::from(*choice) % PAIRS.len();
    let [first, second] = [0, 1].map(|build| {
        let ((opener, sender), [secret_key, public_key]) = (PAIRS[at][build], &KEYS[at][build]);
        let (mut secret, scratch) = ([0; 32], &mut vec![0; opener.scratch_words()]);
        let [key, ciphertext] = [opener.info().public_key_len, opener.info().ciphertext_len]
            .map(|len| fitted(*choice, bytes, len));
        let opened = opener.decapsulate(secret_key, public_key, &ciphertext, &mut secret, scratch);
        (encapsulate(sender, &key), opened.ok().map(|()| secret))
    });
    assert!(first == second, "{:?}", PAIRS[at][0].0.info().id);
}

fn ciphertexts() -> Vec<Vec<u8>> {
    let seeds = |at: usize| {
        let key = &KEYS[at][0][1];
        [key, &encapsulate(PAIRS[at][0].1, key).unwrap().0]
            .map(|it| [&[at as u8], &it[..]].concat())
    };
    (0..PAIRS.len()).flat_map(seeds).collect()
}
