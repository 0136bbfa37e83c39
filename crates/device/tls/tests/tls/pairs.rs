//! Handshakes that succeed.

use pqair_crypto::kem::KemId::{self, *};
use pqair_crypto::signature::SignatureId::*;
use pqair_pki::UnixTime;
use pqair_tls::rustls::CipherSuite;
use pqair_tls::suite::AES_256_GCM_SHA384;
use pqair_tls::{Error, host};

use crate::support::{Pair, Pki, credentials, read_all};

#[test]
fn every_group_is_negotiated_and_carries_data() {
    let pki = Pki::of(MlDsa44);
    let all: Vec<KemId> = host::client_groups().iter().map(|it| it.info().id).collect();
    for &group in &all {
        let mut pair = Pair::connected(&pki.client(&[group]), &pki.server(&all));
        let negotiated = pair.client.negotiated().unwrap();
        assert_eq!((negotiated.group, negotiated.resumed), (group, false));
        assert_eq!(negotiated.post_quantum, !matches!(group, P256 | X25519));
        assert_eq!(negotiated.group_name(), group.name());
        assert_eq!(pair.server.negotiated(), Some(negotiated));

        pair.client.write(b"up").unwrap();
        pair.server.write(b"down").unwrap();
        assert_eq!(pair.run(), [Ok(()), Ok(())]);
        assert_eq!(read_all(&mut pair.server), b"up");
        assert_eq!(read_all(&mut pair.client), b"down");
    }
}

/// SLH-DSA-128f signs with more than a record holds, which broke oqs-provider (its issue 121).
#[test]
fn every_signature_serves_both_ends() {
    let quick = [
        EcdsaP256,
        Ed25519,
        Rsa2048,
        Rsa2048Pss,
        MlDsa44,
        MlDsa65,
        MlDsa87,
        Falcon512,
        Falcon1024,
        SlhDsaSha2_128f,
        SlhDsaShake128f,
    ];
    for id in quick {
        let pki = Pki::of(id);
        let pair = Pair::connected(&pki.client(&[MlKem512]), &pki.server(&[MlKem512]));
        let signed_with = Some(if id == Rsa2048 { Rsa2048Pss } else { id });
        assert_eq!(pair.client.negotiated().unwrap().peer_signature, signed_with);
        assert_eq!(pair.server.negotiated().unwrap().peer_signature, signed_with);
    }
}

#[test]
fn the_ca_the_server_and_the_device_may_each_have_their_own_algorithm() {
    let pki = Pki::mixed([Falcon512, MlDsa44, EcdsaP256], UnixTime::NEVER);
    let pair = Pair::connected(&pki.client(&[MlKem512]), &pki.server(&[MlKem512]));
    assert_eq!(pair.client.negotiated().unwrap().peer_signature, Some(MlDsa44));
    assert_eq!(pair.server.negotiated().unwrap().peer_signature, Some(EcdsaP256));
    let device = pair.server.peer_certificate().unwrap();
    assert_eq!(device.subject().common_name(), Some("device-1"));
    let root = pki.ca.certificate().der().len();
    assert!(pair.wire[0].len() < 1100 + device.der().len() + root / 2, "the root is not sent");
}

#[test]
fn a_server_need_not_ask_for_a_certificate() {
    let pki = Pki::of(MlDsa44);
    let server = host::server(&host::server_groups(), credentials(&pki.server));
    let pair = Pair::connected(&host::client(&host::client_groups(), pki.trust()), &server);
    assert_eq!(pair.client.negotiated().unwrap().group, X25519MlKem768);
    assert_eq!(pair.server.negotiated().unwrap().peer_signature, None);
    assert!(pair.server.peer_certificate().is_none());
}

#[test]
fn the_stronger_suite_can_be_required() {
    let pki = Pki::of(MlDsa87);
    let server = pki.server(&[MlKem1024]).with_suites(&[AES_256_GCM_SHA384]);
    let pair = Pair::connected(&pki.client(&[MlKem1024]), &server);
    let suite = pair.client.negotiated().unwrap().cipher_suite;
    assert_eq!(suite, CipherSuite::TLS13_AES_256_GCM_SHA384);
}

#[test]
fn long_data_arrives_whole_and_then_the_end() {
    let pki = Pki::of(Ed25519);
    let (client, server) = (pki.client(&[X25519]), pki.server(&[X25519]));
    assert_eq!(Pair::new(&client, &server).client.write(b"early"), Err(Error::NotOpen));

    let mut pair = Pair::connected(&client, &server);
    let data = pqair_testkit::Seeded::new(1).bytes(50_000);
    pair.client.write(&data).unwrap();
    pair.client.close().unwrap();
    assert_eq!(pair.client.write(b"late"), Err(Error::NotOpen));
    assert_eq!(pair.run_in_pieces(999), [Ok(()), Ok(())]);
    assert!(!pair.server.peer_closed(), "not before the data is read");
    assert_eq!(read_all(&mut pair.server), data);
    assert!(pair.server.peer_closed());

    pair.server.write(b"bye").unwrap();
    pair.server.close().unwrap();
    assert_eq!(pair.run(), [Ok(()), Ok(())]);
    assert_eq!(read_all(&mut pair.client), b"bye");
    assert!(pair.client.peer_closed());
}
