//! Authentication by KEM. The draft has no trace, so one is worked out here from its formulas.

use pqair_crypto::aead::{Aead, Aes128Ccm8};
use pqair_crypto::kdf::{HkdfSha256, Kdf};
use pqair_crypto::kem::{CheckedKey, Decapsulator, Encapsulator, KemId};
use pqair_crypto::ml_kem::ml_kem_512::{SMALL_DECAPSULATOR, SMALL_ENCAPSULATOR};
use pqair_crypto::signature::SignatureId;
use pqair_edhoc::edhoc::*;
use pqair_pki::host::{self, KemAlgorithm, KemKey, PrivateKey, Template};
use pqair_pki::{Clock, Policy, Purpose};
use pqair_testkit::unhex;

use super::support::*;

fn key(id: KemId, seed: u64) -> KemKey {
    KemKey::generate(KemAlgorithm::find(id).unwrap(), &mut Tape::seeded(seed)).unwrap()
}

/// An ML-KEM-512 key, and its claims set with this `kid`.
pub fn claims(kid: u8) -> (KemKey, Vec<u8>) {
    let key = key(KemId::MlKem512, 100 + u64::from(kid));
    let rest = [unhex("03 3a00010000 20"), bytes(key.public_key().bytes())].concat();
    (key, [unhex("a1 08 a1 01 a4 0107 0241"), vec![kid], rest].concat())
}

pub fn identity<'a>(
    key: &'a KemKey,
    credential: Credential<'a>,
    by: Reference<'a>,
) -> Identity<'a> {
    let kem = key.algorithm();
    Identity::kem(credential, by, (kem.decapsulator, kem.encapsulator), key.expose_secret())
}

fn by_kid<T>(suites: [Suite<'_>; 2], test: impl FnOnce([Config<'_>; 2]) -> T) -> T {
    let owners = [1, 2].map(claims);
    let identities = owners
        .each_ref()
        .map(|(key, claims)| identity(key, Credential::ccs(claims).unwrap(), Reference::Kid));
    acquainted([&suites[..1], &suites[1..]], identities, Method::Kem, test)
}

fn bytes(content: &[u8]) -> Vec<u8> {
    let mut out = vec![0; content.len() + 3];
    let unused = minicbor::Encoder::new(&mut out[..]).bytes(content).unwrap().writer().len();
    out.truncate(out.len() - unused);
    out
}

fn hash(pieces: &[&[u8]]) -> Vec<u8> {
    let mut digest = vec![0; 32];
    HkdfSha256.hash(pieces, &mut digest).map(|()| digest).unwrap()
}

fn extract(salt: &[u8], secret: &[u8]) -> Vec<u8> {
    let mut key = vec![0; 32];
    HkdfSha256.extract(salt, secret, &mut key).map(|()| key).unwrap()
}

fn kdf(key: &[u8], label: u8, context: &[u8], len: u8) -> Vec<u8> {
    let (mut out, len) = (vec![0; len.into()], if len < 24 { vec![len] } else { vec![0x18, len] });
    HkdfSha256.expand(key, &[&[label], &bytes(context), &len], &mut out).map(|()| out).unwrap()
}

fn sealed(prk: &[u8], label: u8, transcript: &[u8], plaintext: &[u8]) -> Vec<u8> {
    let (key, nonce) = (kdf(prk, label, transcript, 16), kdf(prk, label + 1, transcript, 13));
    let associated = [b"\x83\x68Encrypt0\x40".to_vec(), bytes(transcript)].concat();
    let (mut text, mut tag) = (plaintext.to_vec(), vec![0; 8]);
    Aes128Ccm8.seal(&key, &nonce, &associated, &mut text, &mut tag).unwrap();
    [text, tag].concat()
}

/// The ciphertext and the secret.
fn encapsulate(random: &mut Tape, key: &[u8]) -> (Vec<u8>, Vec<u8>) {
    let (mut ciphertext, mut secret) = (vec![0; 768], vec![0; 32]);
    let (key, scratch) = (CheckedKey::previously_imported(key), &mut [0; 4096]);
    SMALL_ENCAPSULATOR.encapsulate(random, key, &mut ciphertext, &mut secret, scratch).unwrap();
    (ciphertext, secret)
}

#[test]
fn the_five_messages_and_the_keys_are_those_of_the_drafts_formulas() {
    let [(key_i, cred_i), (key_r, cred_r)] = [1, 2].map(claims);
    let [mut random_i, mut random_r] = Script::default().random;
    let (mut secret, mut pk_eph) = (vec![0; SMALL_DECAPSULATOR.secret_key_len()], vec![0; 800]);
    SMALL_DECAPSULATOR.generate(&mut random_i, &mut secret, &mut pk_eph, &mut [0; 4096]).unwrap();
    // C_I and the initiator's `kid` are 1, the responder's are 2, and EAD_x is the label 10 + x.
    let message_1 = [vec![5, 0x34], bytes(&pk_eph), vec![1, 11]].concat();

    let (ct_eph, ss_eph) = encapsulate(&mut random_r, &pk_eph);
    let th_2 = hash(&[&bytes(&hash(&[&message_1])), &bytes(&ct_eph)]);
    let (prk_2e, plaintext_2) = (extract(&th_2, &ss_eph), [2, 2, 12]);
    let ciphertext_2 = kdf(&prk_2e, 0, &th_2, 3).into_iter().zip(plaintext_2).map(|(a, b)| a ^ b);
    let message_2 = bytes(&[ct_eph, ciphertext_2.collect()].concat());

    let (ct_r, ss_r) = encapsulate(&mut random_i, key_r.public_key().bytes());
    let th_3 = hash(&[&bytes(&th_2), &plaintext_2, &cred_r, &bytes(&ct_r)]);
    let (prk_3e2m, plaintext_3) = (extract(&kdf(&prk_2e, 1, &th_3, 32), &ss_r), [1, 1, 13]);
    let message_3 = bytes(&[ct_r, sealed(&prk_3e2m, 3, &th_3, &plaintext_3)].concat());

    let (ct_i, ss_i) = encapsulate(&mut random_r, key_i.public_key().bytes());
    let th_4 = hash(&[&bytes(&th_3), &plaintext_3, &cred_i, &bytes(&ct_i)]);
    let context_2 = [unhex("02 a1044102"), bytes(&th_4), cred_r.clone(), vec![14]].concat();
    let plaintext_4 = [bytes(&kdf(&prk_3e2m, 2, &context_2, 8)), vec![14]].concat();
    let prk_4e3m = extract(&kdf(&prk_3e2m, 5, &th_4, 32), &ss_i);
    let message_4 = bytes(&[ct_i, sealed(&prk_4e3m, 8, &th_4, &plaintext_4)].concat());

    let th_5 = hash(&[&bytes(&th_4), &plaintext_4]);
    let context_3 = [unhex("01 a1044101"), bytes(&th_5), cred_i.clone(), vec![15]].concat();
    let plaintext_5 = [bytes(&kdf(&prk_4e3m, 6, &context_3, 8)), vec![15]].concat();
    let message_5 = bytes(&sealed(&prk_4e3m, 11, &th_5, &plaintext_5));
    let exporter = kdf(&kdf(&prk_4e3m, 7, &th_5, 32), 10, &[], 32);

    let items = [11, 12, 13, 14, 15].map(|label| [Ead::optional(label, None)]);
    let script = Script { ead: items.each_ref().map(|it| &it[..]), ..Script::default() };
    let outcome = by_kid(ML_KEM_512.map(Suite::paper), |configs| script.run(&configs)).unwrap();
    assert_eq!(outcome.messages, [message_1, message_2, message_3, message_4, message_5]);
    assert_eq!(exported(&outcome.sessions[0], 0, 16), kdf(&exporter, 0, &[], 16));
    assert_eq!(outcome.proved, [(4, cred_r), (5, cred_i)]);
    assert_eq!(outcome.ead, [11, 12, 13, 14, 15].map(|label| [(label, None)]));
}

#[test]
fn it_works_in_the_drafts_suites_and_any_damage_ends_it() {
    for suite in [Suite::paper, Suite::draft_1, Suite::draft_2] {
        by_kid(ML_KEM_512.map(suite), |configs| {
            for (message, number) in succeeds(configs).messages.iter().zip(1..) {
                let len = message.len();
                assert!(len <= max_message_len(ML_KEM_512[0].info(), 0, 0));
                for at in [0, 3, len / 2, len - 9, len - 2, len - 1] {
                    let channel = &|passing, message: &mut Vec<u8>| {
                        if passing == number {
                            message[at] ^= 1;
                        }
                    };
                    let (_, error) =
                        Script { channel, ..Script::default() }.run(&configs).unwrap_err();
                    assert_eq!(
                        error.blame(),
                        pqair_crypto::Blame::Peer,
                        "{number} at {at}: {error}"
                    );
                }
                let channel = &|passing, it: &mut Vec<u8>| {
                    it.truncate(if passing == number { len / 2 } else { ROOM })
                };
                let cut = Script { channel, ..Script::default() }.run(&configs);
                assert_eq!(cut.unwrap_err(), (number, Error::Malformed));
            }
        });
    }
}

#[test]
fn a_credential_is_of_no_use_without_its_secret_key() {
    let (owners, thief) = ([1, 2].map(claims), claims(3).0);
    let suites = ML_KEM_512.map(|exchange| [Suite::paper(exchange)]);
    // The false responder cannot read who is calling.
    for (end, number) in [(0, 4), (1, 3)] {
        let identities = [0, 1].map(|it| {
            let key = if it == end { &thief } else { &owners[it].0 };
            identity(key, Credential::ccs(&owners[it].1).unwrap(), Reference::Kid)
        });
        let failure = acquainted([&suites[0], &suites[1]], identities, Method::Kem, fails);
        assert_eq!(failure, (number, Error::AuthenticationFailed));
    }
}

#[test]
fn a_stranger_is_refused_before_it_learns_our_name() {
    by_kid(ML_KEM_512.map(Suite::paper), |configs| {
        for (end, number) in [(0, 2), (1, 3)] {
            let mut configs = configs;
            configs[end] =
                configs[end].with_credentials(configs[end].identities(), &KnownPeers(&[]));
            assert_eq!(fails(configs), (number, Error::UnknownCredential));
        }
    });
}

#[test]
fn certificates_are_checked_and_kept_in_the_room() {
    let random = &mut Tape::seeded(9);
    let ca_key = PrivateKey::generate(SignatureId::Ed25519, random).unwrap();
    let ca = Template::ca(ALWAYS).with_subject("CN=ca").unwrap();
    let ca = host::Identity::self_signed(&ca, ca_key, random).unwrap();
    let keys = [(KemId::MlKem512, 11), (KemId::MlKem512, 12), (KemId::MlKem768, 13)];
    let keys = keys.map(|(id, seed)| key(id, seed));
    let template = Template::leaf(&[Purpose::Client], ALWAYS).with_subject("CN=end").unwrap();
    let leaves = keys.each_ref().map(|key| ca.issue(&template, key.public_key(), random).unwrap());
    let (anchors, issuers) = ([ca.certificate()], [ca.certificate().der()]);
    let policy = Policy::new(&anchors, host::verifiers(), Clock::Ignored);
    let (policy, of_server) =
        (policy.for_purpose(Purpose::Client), policy.for_purpose(Purpose::Server));
    let credentials = leaves.each_ref().map(|leaf| Credential::certificate(leaf.der()).unwrap());
    let own =
        [0, 1].map(|end| [identity(&keys[end], credentials[end], Reference::Chain(&issuers))]);
    let suites = ML_KEM_512.map(|exchange| [Suite::paper(exchange)]);
    let [device, gateway] = [0, 1].map(|end| {
        Config::new(&suites[end], both(Method::Kem)).with_credentials(&own[end], &policy)
    });

    let held = 2 * (leaves[0].der().len() + issuers[0].len());
    let run =
        |room| Script::default().resume(&mut Initiator::new(vec![0; room]), &[device, gateway]);
    let proved = run(room_len(held)).unwrap().proved;
    assert_eq!(proved, [(4, leaves[1].der().to_vec()), (5, leaves[0].der().to_vec())]);
    assert_eq!(run(held).unwrap_err(), (3, Error::BufferTooSmall));

    let wrong_purpose = pqair_pki::Error::WrongPurpose(Purpose::Server).into();
    assert_eq!(fails([device.with_credentials(&own[0], &of_server), gateway]), (2, wrong_purpose));
    let other_kem = [credentials[2].with_kid(&[7])];
    let named = [identity(&keys[1], credentials[1].with_kid(&[7]), Reference::Kid)];
    let trust = KnownPeers(&other_kem);
    let configs =
        [device.with_credentials(&own[0], &trust), gateway.with_credentials(&named, &policy)];
    assert_eq!(fails(configs), (2, Error::UnsuitableKey));
}

#[test]
fn storage_too_short_for_a_pinned_peer_is_the_callers_fault() {
    let ((own_key, own), (peer_key, peer)) = (claims(1), claims(2));
    // A claim of 1,000 bytes more, so that it outgrows the ephemeral keys whose place it takes.
    let peer = [unhex("a2 02"), bytes(&[7; 1000]), peer[1..].to_vec()].concat();
    let identities = [(&own_key, &own), (&peer_key, &peer)]
        .map(|(key, claims)| identity(key, Credential::ccs(claims).unwrap(), Reference::Kid));
    let suites = ML_KEM_512.map(|exchange| [Suite::paper(exchange)]);
    acquainted([&suites[0], &suites[1]], identities, Method::Kem, |configs| {
        let run = |len| Script::default().resume(&mut Initiator::new(vec![0; len]), &configs);
        run(room_len(peer.len())).unwrap();
        let (number, error) = run(configs[0].ephemeral_len()).unwrap_err();
        assert_eq!(
            (number, error, error.blame()),
            (2, Error::TooLong, pqair_crypto::Blame::Caller)
        );
        let told = error_message(error, &configs[0]);
        assert_eq!(ErrorMessage::parse(&told), Ok(ErrorMessage::Unspecified("credential refused")));
    });
}
