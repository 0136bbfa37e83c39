//! Requests that get no certificate, and requests and answers as OpenSSL sees them.

use std::fs;

use pqair_crypto::signature::SignatureId::{EcdsaP256, Ed25519, Falcon512, MlDsa44, MlDsa65};
use pqair_enrol::Operation::{Challenge, Enrol};
use pqair_gateway::enrolment::Refusal;
use pqair_host::pki::RequestFault;
use pqair_mock::keys::key;
use pqair_pki::host::{KemAlgorithm, KemKey, SystemRandom};
use pqair_pki::request::{self, Proof, Subject};
use pqair_pki::{Certificate, Error, Purpose, UnixTime};
use pqair_testkit::{assert_mentions, output_of, tool_in};

use crate::world::{World, leaf, request};

#[test]
fn a_device_gets_only_its_own_name_and_no_weaker_key() {
    let mut world = World::new();
    let held = leaf(&world.factory, "meter", MlDsa65, UnixTime::NEVER);
    let refusal = |name, id| world.renew_by(held.der(), &request(name, &key(id))).unwrap_err();
    assert_eq!(refusal("lock", MlDsa65), RequestFault::OtherName("CN=lock".into()).into());
    for weaker in [MlDsa44, Falcon512, EcdsaP256] {
        assert!(matches!(refusal("meter", weaker), Refusal::Request(RequestFault::WeakerKey(..))));
    }
    let mut forged = request("meter", &key(MlDsa65));
    let in_signature = forged.len() - 1000;
    forged[in_signature] ^= 1;
    assert_eq!(world.renew_by(held.der(), &forged), Err(Refusal::BadRequest(Error::BadSignature)));
    assert_eq!(world.renew_by(held.der(), b""), Err(Refusal::BadRequest(Error::Malformed)));

    let new = world.renew_by(held.der(), &request("meter", &key(MlDsa65))).unwrap();
    let new = Certificate::parse(&new).unwrap();
    assert!(new.allows(Purpose::Client) && !new.allows(Purpose::Server) && !new.is_ca());

    world.roll(MlDsa44);
    assert_eq!(world.renew(world.factory_certificate("lock").der()), Err(Refusal::ClassicalKey));
}

#[test]
fn a_device_whose_identity_is_its_key_cannot_renew() {
    let world = World::new();
    let (held, key) = (leaf(&world.factory, "O=Acme", Ed25519, UnixTime::NEVER), key(Ed25519));
    let (subject, out) = (Subject::Name(held.view().subject()), &mut [0; 300]);
    let proof = Proof::Signature(key.algorithm().signer, key.expose_secret());
    let at =
        request::write(subject, key.public_key().bytes(), proof, &mut SystemRandom, out, &mut []);
    assert_eq!(world.renew_by(held.der(), &out[at.unwrap()]), Err(Refusal::NoName));
}

#[test]
fn a_kem_key_is_certified_only_for_the_one_who_opens_its_challenge() {
    let world = World::new();
    let certificates = ["meter", "meter"].map(|name| world.factory_certificate(name));
    let [holder, other] = certificates.map(|it| world.connect(it.der()).unwrap());
    let key = KemKey::generate(&KemAlgorithm::all()[0], &mut SystemRandom).unwrap();
    let (kem, public_key) = (key.algorithm().decapsulator, key.public_key());
    let request = |secret: &[u8]| {
        let (subject, out) = (Subject::CommonName("meter"), &mut [0; 1000]);
        let proof = Proof::SharedSecret(kem.info().id, secret);
        let at =
            request::write(subject, public_key.bytes(), proof, &mut SystemRandom, out, &mut []);
        out[at.unwrap()].to_vec()
    };
    let ciphertext = world.ask(&holder, Challenge, public_key.der()).unwrap();
    let (mut secret, scratch) = ([0; 32], &mut vec![0; kem.scratch_words()]);
    assert_eq!(world.ask(&holder, Enrol, &request(&secret)), Err(Refusal::NoProof));
    kem.decapsulate(key.expose_secret(), public_key.bytes(), &ciphertext, &mut secret, scratch)
        .unwrap();
    assert_eq!(world.ask(&other, Enrol, &request(&secret)), Err(Refusal::NoProof));
    world.ask(&holder, Enrol, &request(&secret)).unwrap();
}

#[test]
fn each_identity_has_its_own_limit_which_a_restart_does_not_lift() {
    let mut world = World::new();
    let (held, repeated) = (world.factory_certificate("meter"), request("meter", &key(Ed25519)));
    let first = world.renew_by(held.der(), &repeated).unwrap();
    (1..10).for_each(|_| drop(world.renew(held.der()).unwrap()));
    world.restart();
    assert_eq!(world.renew(held.der()), Err(Refusal::TooMany(10)));
    assert_eq!(world.renew_by(held.der(), &repeated), Ok(first));
    world.renew(world.factory_certificate("lock").der()).unwrap();
}

#[test]
fn a_request_that_does_not_fit_its_buffer_is_an_error() {
    let key = key(EcdsaP256);
    let proof = Proof::Signature(key.algorithm().signer, key.expose_secret());
    let fits = |len| {
        let (subject, out) = (Subject::CommonName("meter"), &mut vec![0; len]);
        request::write(subject, key.public_key().bytes(), proof, &mut SystemRandom, out, &mut [])
            .is_ok()
    };
    assert!((0..200).all(|len| !fits(len)) && fits(18 + 65 + 64 + request::OVERHEAD));
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn openssl_verifies_a_devices_request_reads_the_answer_and_gets_no_ca() {
    let world = World::new();
    let (path, held) = (world.folder.path(), world.factory_certificate("meter"));
    let openssl = |line: &str| output_of(&mut tool_in(path, "openssl", line));
    for id in [EcdsaP256, Ed25519, MlDsa44] {
        let request = request("meter", &key(id));
        let answer = world.ask(&world.connect(held.der()).unwrap(), Enrol, &request).unwrap();
        fs::write(path.join("request.der"), request).unwrap();
        fs::write(path.join("answer.der"), answer).unwrap();
        assert_mentions(
            openssl("req -inform DER -in request.der -verify -noout -subject"),
            &["verify OK", "CN=meter"],
        );
        openssl("pkcs7 -inform DER -in answer.der -print_certs -out new.pem");
        openssl("verify -x509_strict -purpose sslclient -CAfile root-0.pem new.pem");
    }
    let ask = |more: &str| {
        openssl(&format!(
            "req -new -newkey ml-dsa-44 -noenc -keyout k -subj /CN=meter -outform DER -out r{more}"
        ));
        world.renew_by(held.der(), &fs::read(path.join("r")).unwrap())
    };
    ask("").unwrap();
    assert_eq!(ask(" -addext basicConstraints=CA:TRUE"), Err(RequestFault::CaRights.into()));
    assert_eq!(
        ask(" -addext subjectAltName=DNS:gw"),
        Err(RequestFault::OtherName("gw".into()).into())
    );
}
