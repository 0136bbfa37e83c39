//! Each rule of verification, with the certificate and the cause that it blames.

use pqair_crypto::signature::SignatureId::*;
use pqair_pki::host::{self, CertificateBuf, Identity, Template};
use pqair_pki::{Certificate, Clock, Error, Host, MAX_PATH_LEN, Policy, Purpose, UnixTime};
use pqair_testkit::Seeded;

use crate::support::*;

fn with_middle_edited(from: &[u8], to: &[u8]) -> Result<usize, (String, Error)> {
    let [top, middle, leaf] = three([Ed25519; 3]);
    verify(&[own(&top)], &[own(&leaf), edited(&middle, &top, from, to)])
}

fn with_leaf_edited(from: &[u8], to: &[u8]) -> Result<usize, (String, Error)> {
    let [top, middle, leaf] = three([Ed25519; 3]);
    verify(&[own(&top)], &[edited(&leaf, &middle, from, to), own(&middle)])
}

#[test]
fn algorithms_mix_along_a_chain_in_any_order() {
    for ids in [
        [SlhDsaSha2_128f, MlDsa65, Falcon512],
        [Falcon1024, EcdsaP256, MlDsa44],
        [Rsa2048, Rsa2048Pss, Ed25519],
        [MlDsa87, SlhDsaShake128f, EcdsaP256],
    ] {
        let [top, middle, leaf] = three(ids).each_ref().map(own);
        let anchors = [top.clone()];
        let verify =
            |chain: &[_]| verify_with(|it| it.allow_classical(), Clock::Now(NOW), &anchors, chain);
        assert_eq!(verify(&[leaf.clone(), middle.clone()]), Ok(3), "{ids:?}");
        assert_eq!(verify(&[leaf.clone(), top, leaf, middle]), Ok(3), "{ids:?}");
    }
}

#[test]
fn an_intermediate_or_a_leaf_can_be_the_anchor() {
    let [_, middle, leaf] = three([Ed25519; 3]).each_ref().map(own);
    let chain = [leaf];
    assert_eq!(verify(&[middle], &chain), Ok(2));
    assert_eq!(verify(&chain, &chain), Ok(1));
}

#[test]
fn each_clock_checks_what_it_can() {
    let at = |offset: i64| UnixTime::from_secs(START.as_secs().saturating_add_signed(offset));
    let top = root(&ca("root"), Ed25519);
    let template = Template::leaf(&[], at(100)..=at(200)).with_subject("leaf").unwrap();
    let (anchors, chain) = ([own(&top)], [own(&child(&top, &template, Ed25519))]);
    let with = |clock| verify_with(|policy| policy, clock, &anchors, &chain);

    let expired = refused("leaf", Error::Expired { not_after: at(200), now: at(201) });
    let early = Error::NotYetValid { not_before: at(100), now: at(99) };
    assert_eq!(with(Clock::Now(at(99))), refused("leaf", early));
    assert_eq!(with(Clock::Now(at(100))), Ok(2));
    assert_eq!(with(Clock::Now(at(200))), Ok(2));
    assert_eq!(with(Clock::Now(at(201))), expired);
    assert_eq!(with(Clock::NoEarlierThan(at(-1000))), Ok(2));
    assert_eq!(with(Clock::NoEarlierThan(at(201))), expired);
    assert_eq!(with(Clock::Ignored), Ok(2));
    for since_1970_1980_and_2000 in [12, 315_964_800, 946_684_900] {
        let reading = UnixTime::from_secs(since_1970_1980_and_2000);
        assert_eq!(with(Clock::Now(reading)), refused("leaf", Error::ClockUnset(reading)));
    }

    let (anchors, leaf) = (views(&anchors), chain[0].view());
    let policy = Policy::new(&anchors, host::verifiers(), Clock::Ignored);
    assert_eq!(policy.verify(&leaf, &[], &mut []).unwrap().latest_start(), at(100));
}

#[test]
fn an_expired_root_is_blamed_and_its_renewal_is_found() {
    let short = Template::ca(START..=START).with_subject("root").unwrap();
    let old = root(&short, Ed25519);
    let renewed = Identity::self_signed(&ca("root"), old.key().clone(), &mut random()).unwrap();
    let chain = [own(&child(&old, &server(), Ed25519))];
    let expired = Error::Expired { not_after: START, now: NOW };
    assert_eq!(verify(&[own(&old)], &chain), refused("root", expired));
    assert_eq!(verify(&[own(&old), own(&renewed)], &chain), Ok(2));

    let issuer = Identity::new(&[own(&old), own(&renewed)], old.key().clone()).unwrap();
    assert_eq!(issuer.chain(), [own(&renewed)]);
}

#[test]
fn a_wrong_issuer_is_told_from_a_missing_one() {
    let [top, middle, leaf] = three([Ed25519; 3]).each_ref().map(own);
    let [stranger, namesake] = ["other", "root"].map(|name| [own(&root(&ca(name), Ed25519))]);
    let chain = [leaf, middle, top];
    assert_eq!(verify(&chain[2..], &chain[..1]), refused(HOST, Error::UnknownIssuer));
    assert_eq!(verify(&stranger, &chain[..2]), refused("middle", Error::UnknownIssuer));
    assert_eq!(verify(&stranger, &chain), refused("root", Error::UntrustedRoot));
    assert_eq!(verify(&[], &chain), refused("root", Error::UntrustedRoot));
    assert_eq!(verify(&namesake, &chain), refused("middle", Error::WrongIssuer));
}

#[test]
fn only_a_ca_within_its_limits_may_issue() {
    let (is_ca, usage) = ([0x30, 3, 1, 1, 0xff], [3, 2, 1, 6]);
    assert_eq!(with_middle_edited(&is_ca, &is_ca), Ok(3));
    assert_eq!(with_middle_edited(&is_ca, &[0x30, 3, 1, 1, 0]), refused("middle", Error::NotACa));
    assert_eq!(with_middle_edited(&usage, &[3, 2, 1, 2]), refused("middle", Error::MayNotIssue));

    for (limit, expected) in [(1, Ok(4)), (0, refused("upper", Error::PathLengthExceeded(0)))] {
        let top = root(&ca("root"), Ed25519);
        let upper = child(&top, &ca("upper").with_path_len(5), Ed25519);
        let lower = child(&upper, &ca("lower").with_path_len(0), Ed25519);
        let leaf = child(&lower, &server(), Ed25519);
        let upper = edited(&upper, &top, &[0xff, 2, 1, 5], &[0xff, 2, 1, limit]);
        assert_eq!(verify(&[own(&top)], &[own(&leaf), own(&lower), upper]), expected);
    }
}

#[test]
fn a_leaf_serves_only_its_purposes_and_hosts() {
    let top = root(&ca("root"), Ed25519);
    let template = server().with_host("192.0.2.1").unwrap().with_host("[2001:db8::1]").unwrap();
    let template = template.with_subject("only.in.the.subject").unwrap();
    let (anchors, chain) = ([own(&top)], [own(&child(&top, &template, Ed25519))]);
    let name = "only.in.the.subject";

    let as_client =
        verify_with(|p| p.for_purpose(Purpose::Client), Clock::Ignored, &anchors, &chain);
    assert_eq!(as_client, refused(name, Error::WrongPurpose(Purpose::Client)));
    assert_eq!(with_leaf_edited(&[3, 2, 7, 0x80], &[3, 2, 3, 8]), refused(HOST, Error::MayNotSign));

    let reach = |host: &'static str| {
        verify_with(|p| p.for_host(Host::parse(host)), Clock::Ignored, &anchors, &chain)
    };
    for host in [HOST, "GATEWAY.example.", "192.0.2.1", "2001:db8:0::1"] {
        assert_eq!(reach(host), Ok(2), "{host}");
    }
    for host in ["other.example", "192.0.2.2", name, ""] {
        assert_eq!(reach(host), refused(name, Error::WrongHost), "{host}");
    }
}

#[test]
fn unknown_algorithms_and_extensions_are_named() {
    let message = |result: Result<usize, (String, Error)>| result.unwrap_err().1.to_string();
    let ed448 = with_leaf_edited(&[6, 3, 0x2b, 0x65, 0x70], &[6, 3, 0x2b, 0x65, 0x71]);
    assert_eq!(message(ed448), "it uses an unsupported algorithm: Ed448, OID 1.3.101.113");

    let [key_id, key_usage, name_constraints, unknown] = [14, 15, 30, 99].map(|n| [0x55, 0x1d, n]);
    assert!(message(with_leaf_edited(&key_usage, &unknown)).ends_with("OID 2.5.29.99"));
    assert!(
        message(with_middle_edited(&key_id, &name_constraints))
            .ends_with("name constraints, OID 2.5.29.30")
    );
    assert_eq!(with_middle_edited(&key_id, &unknown), Ok(3));
}

#[test]
fn a_repeated_extension_is_malformed() {
    let top = root(&ca("root"), Ed25519);
    let leaf = child(&top, &server(), Ed25519);
    let twice = replaced(leaf.certificate().der(), &[0x55, 0x1d, 37], &[0x55, 0x1d, 17]);
    assert_eq!(Certificate::parse(&twice).err(), Some(Error::Malformed));
}

#[test]
fn only_listed_verifiers_count() {
    let [top, middle, leaf] = three([Falcon512, EcdsaP256, Falcon512]);
    let (anchors, others, leaf) = ([top.certificate()], [middle.certificate()], leaf.certificate());
    let falcon_only = [host::Algorithm::find(Falcon512).unwrap().verifier];
    let policy = Policy::new(&anchors, &falcon_only, Clock::Ignored);
    let rejection = policy.verify(&leaf, &others, &mut []).unwrap_err();
    assert_eq!(rejection.cause(), Error::NoVerifier(EcdsaP256));
}

#[test]
fn work_is_bounded() {
    let mut line = vec![root(&ca("root"), Ed25519)];
    for depth in 1..MAX_PATH_LEN {
        line.push(child(&line[depth - 1], &ca(&format!("ca {depth}")), Ed25519));
    }
    let verify_below = |depth: usize| {
        let mut chain = vec![own(&child(&line[depth], &server(), Ed25519))];
        chain.extend(line.iter().map(own));
        verify(&[own(&line[0])], &chain).map_err(|(_, cause)| cause)
    };
    assert_eq!(verify_below(MAX_PATH_LEN - 2), Ok(MAX_PATH_LEN));
    assert_eq!(verify_below(MAX_PATH_LEN - 1), Err(Error::ChainTooComplex));

    // Twelve CAs that all certify each other have millions of paths, and none to an anchor.
    let clique: Vec<_> = (0..12).map(|n| root(&ca(&format!("peer {n}")), Ed25519)).collect();
    let mut chain = vec![own(&child(&clique[0], &server(), Ed25519))];
    for (issuer, (n, subject)) in
        clique.iter().flat_map(|issuer| clique.iter().enumerate().map(move |pair| (issuer, pair)))
    {
        let template = ca(&format!("peer {n}"));
        chain.push(issuer.issue(&template, subject.key().public_key(), &mut random()).unwrap());
    }
    assert_eq!(verify(&[own(&line[0])], &chain), refused(HOST, Error::ChainTooComplex));
}

#[test]
fn no_damage_to_a_certificate_passes_or_panics() {
    let mut dice = Seeded::new(7);
    for id in [EcdsaP256, Rsa2048Pss, Falcon512] {
        let top = root(&ca("root"), id);
        let leaf = child(&top, &server(), EcdsaP256);
        let (anchors, der) = ([own(&top)], leaf.certificate().der());
        for at in 0..der.len() {
            assert!(Certificate::parse(&der[..at]).is_err());
            let mut damaged = der.to_vec();
            damaged[at] ^= 1 << dice.below(8);
            if let Ok(certificate) = CertificateBuf::from_der(damaged) {
                assert!(!format!("{:?}", certificate.view().subject()).contains('\n'));
                assert!(verify(&anchors, &[certificate]).is_err(), "{id:?}, byte {at}");
            }
        }
    }
}
