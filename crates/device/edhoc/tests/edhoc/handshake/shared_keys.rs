//! Authentication by a shared key, and resumption.

use pqair_crypto::signature::SignatureId::MlDsa44;
use pqair_edhoc::edhoc::*;

use super::support::*;

const DEVICE: &[u8] = b"\xa1\x02\x61i";
const GATEWAY: &[u8] = b"\xa1\x02\x61r";

fn key(kid: &'static [u8], secret: &'static [u8; 16]) -> SharedKey<'static> {
    SharedKey::new(kid, secret, DEVICE, GATEWAY).unwrap()
}

pub fn sharing<'a>(suite: &'a [Suite<'a>], keys: &'a dyn SharedKeys) -> Config<'a> {
    Config::new(suite, both(Method::Psk)).with_shared_keys(keys)
}

#[test]
fn each_session_leaves_the_key_of_the_next() {
    for suite in [Suite::paper, Suite::draft_1] {
        let suites = ML_KEM_512.map(suite);
        let first = with_signatures(suites, MlDsa44, succeeds);
        let [(_, responder), (_, initiator)] = &first.proved[..] else { panic!("two proofs") };
        let (mut sessions, mut secrets) = (first.sessions, std::collections::BTreeSet::new());
        for _ in 0..3 {
            let mut next = [Resumption::new(), Resumption::new()];
            next.iter_mut().zip(&sessions).for_each(|(key, it)| key.derive_from(it).unwrap());
            assert!(secrets.insert(next[0].expose_secret().to_vec()));
            let keys = next.each_ref().map(|it| [it.key(initiator, responder).unwrap()]);
            let outcome = succeeds([0, 1].map(|end| sharing(&suites[end..=end], &keys[end])));
            assert_eq!(outcome.proved, [(3, initiator.clone())]);
            assert!(outcome.messages.concat().len() <= 1700);
            sessions = outcome.sessions;
        }
    }
}

#[test]
fn one_key_never_gives_one_session_twice() {
    let keys = [key(b"k", &[1; 16])];
    let exports = [[1, 2], [1, 3], [3, 2]].map(|seeds| {
        let script = Script { random: seeds.map(Tape::seeded), ..Script::default() };
        let outcome = script.run(&[sharing(&[Suite::SUITE_2], &keys); 2]).unwrap();
        exported(&outcome.sessions[0], 0, 16)
    });
    assert!(exports[0] != exports[1] && exports[0] != exports[2]);
}

#[test]
fn every_key_of_a_name_is_tried_and_both_credentials_are_bound() {
    let (ours, items) = ([key(b"ab", &[1; 16])], [Ead::optional(9, Some(b"kept"))]);
    let run = |theirs: &dyn SharedKeys| {
        let configs = [sharing(&[Suite::SUITE_0], &ours), sharing(&[Suite::SUITE_0], theirs)];
        Script { ead: [&items; 5], ..Script::default() }.run(&configs).map(|outcome| outcome.ead)
    };
    let found = run(&[key(b"ab", &[2; 16]), key(b"cd", &[3; 16]), ours[0]]);
    assert_eq!(found.unwrap(), [(); 4].map(|()| [(9, Some(b"kept".to_vec()))]));
    assert_eq!(run(&[key(b"cd", &[1; 16])]), Err((3, Error::UnknownCredential)));
    assert_eq!(run(&[ours[0].with_hash_algorithm(-43)]), Err((3, Error::UnknownCredential)));
    let reflected = SharedKey::new(b"ab", &[1; 16], GATEWAY, DEVICE).unwrap();
    for wrong in [key(b"ab", &[2; 16]), reflected] {
        assert_eq!(run(&[wrong]), Err((3, Error::AuthenticationFailed)));
    }
}

#[test]
fn a_weak_key_is_refused_and_any_damage_ends_the_handshake() {
    for (secret, peer) in [(&[1; 15][..], GATEWAY), (&[1; 16], DEVICE)] {
        assert_eq!(
            SharedKey::new(b"k", secret, DEVICE, peer).unwrap_err(),
            Error::InvalidSharedKey
        );
    }
    assert!(Resumption::new().key(DEVICE, GATEWAY).is_err());

    let keys = [key(b"ab", &[1; 16])];
    let configs = [sharing(&[Suite::SUITE_0], &keys); 2];
    for (message, number) in succeeds(configs).messages.iter().zip(1..) {
        for at in 0..message.len() {
            let channel = &|passing, message: &mut Vec<u8>| {
                if passing == number {
                    message[at] ^= 1;
                }
            };
            let (_, error) = Script { channel, ..Script::default() }.run(&configs).unwrap_err();
            assert_eq!(error.blame(), pqair_crypto::Blame::Peer, "{number} at {at}: {error}");
        }
    }
}

#[test]
fn a_key_made_ahead_of_time_serves_once() {
    let keys = [key(b"ab", &[1; 16])];
    let config = sharing(&[Suite::SUITE_0], &keys);
    let (mut initiator, mut responder) = (Initiator::new([0; 200]), Responder::new([0; 200]));
    let mut random = Tape(Tape::seeded(1).0[..64].to_vec());
    let resources = &mut Resources::new(&config, &mut random, &mut []);
    initiator.prepare(resources).and(responder.prepare(resources)).unwrap();

    // The generator has run out, so no other key can be made.
    let (mut first, mut second) = ([0; 64], [0; 64]);
    let len = initiator.write_message_1(resources, id(&[1]), &[], &mut first).unwrap();
    let offer = Offer::parse(&config, &first[..len]).unwrap();
    responder.write_message_2(resources, &offer, id(&[2]), &[], &mut second).unwrap();
    responder.reset();
    assert!(responder.write_message_2(resources, &offer, id(&[2]), &[], &mut second).is_err());
    initiator.reset();
    assert!(initiator.write_message_1(resources, id(&[1]), &[], &mut second).is_err());
}

#[test]
fn the_settings_can_be_a_static() {
    struct FromTheFactory;
    impl SharedKeys for FromTheFactory {
        fn preferred(&self) -> Option<SharedKey<'_>> {
            Some(key(b"k", &[7; 16]))
        }
    }
    static SUITES: [Suite; 2] = [Suite::paper(ML_KEM_512[0]), Suite::paper(ML_KEM_512[1])];
    static DEVICE_CONFIG: Config =
        Config::new(SUITES.split_at(1).0, &[&initiate::PSK]).with_shared_keys(&FromTheFactory);
    let keys = [key(b"k", &[7; 16])];
    let outcome = succeeds([DEVICE_CONFIG, sharing(&SUITES[1..], &keys)]);
    assert_eq!(outcome.proved, [(3, DEVICE.to_vec())]);
}
