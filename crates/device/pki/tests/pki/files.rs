//! Keys and certificates, in the forms that people have them.

use pqair_crypto::signature::SignatureId::*;
use pqair_pki::host::{self, Bundle, HostError, PrivateKey};
use pqair_testkit::Seeded;

use crate::support::*;

fn error_of(file: &[u8]) -> String {
    Bundle::parse(file).and_then(|bundle| bundle.private_key()).unwrap_err().to_string()
}

fn element(tag: u8, value: &[u8]) -> Vec<u8> {
    match value.len() {
        len @ ..0x80 => [&[tag, len as u8], value].concat(),
        len => [&[tag, 0x82], &(len as u16).to_be_bytes()[..], value].concat(),
    }
}

#[test]
fn text_in_any_dress_gives_the_same_contents() {
    let top = root(&ca("root"), EcdsaP256);
    let leaf = child(&top, &server(), MlDsa44);
    let pem = own(&top).to_pem() + &leaf.key().to_pem() + &own(&leaf).to_pem();
    let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(unit).collect();
    let marked = format!("\u{feff}{}", pem.replace('\n', "\r\n"));
    let der = [own(&top).der(), &leaf.key().to_der(), own(&leaf).der()].concat();
    let files: [Vec<u8>; 11] = [
        marked.clone().into(),
        utf16(&marked, u16::to_le_bytes),
        utf16(&marked, u16::to_be_bytes),
        pem.replace('\n', "\r").into(),
        pem.replace('\n', "").into(),
        pem.replace('\n', " \t\n\n    ").into(),
        format!("{{\"pem\": \"{}\"}}", pem.replace('\n', "\\n")).into(),
        [b"0 s:CN=caf\xe9\n", pem.replace("-\n-", "-\nBag Attributes\n-").as_bytes(), b"--"]
            .concat(),
        pem.repeat(2).into(),
        [&der[..], b"\r\n"].concat(),
        der,
    ];
    for (index, file) in files.iter().enumerate() {
        let bundle = Bundle::parse(file).unwrap_or_else(|error| panic!("file {index}: {error}"));
        assert_eq!(bundle.certificates().unwrap(), [own(&top), own(&leaf)], "file {index}");
        assert_eq!(bundle.private_key().unwrap().to_der(), leaf.key().to_der(), "file {index}");
        let leaves: Vec<_> = bundle.leaves().unwrap().iter().map(|leaf| leaf.der()).collect();
        assert_eq!(leaves, [leaf.certificate().der()]);
    }
    let unmarked = Bundle::parse(&utf16(&pem, u16::to_le_bytes)).err().unwrap();
    assert!(unmarked.to_string().ends_with("save it as UTF-8"), "{unmarked}");
    let bare: String = own(&top).to_pem().lines().filter(|line| !line.starts_with('-')).collect();
    assert_eq!(Bundle::parse(bare.as_bytes()).unwrap().certificates().unwrap(), [own(&top)]);
}

#[test]
fn a_leaf_cannot_hide_by_taking_its_neighbours_issuers_name() {
    let top = root(&ca("root"), Ed25519);
    let impostor = root(&server().with_subject("root").unwrap(), Ed25519);
    // With no key identifier, its name alone makes it the other's issuer.
    let impostor = edited(&impostor, &impostor, &[0x55, 0x1d, 14], &[0x55, 0x1d, 99]);
    let file = impostor.to_pem() + &own(&child(&top, &server(), Ed25519)).to_pem();
    assert_eq!(Bundle::parse(file.as_bytes()).unwrap().leaves().unwrap().len(), 2);
}

#[test]
fn every_algorithms_key_survives_its_file() {
    for algorithm in host::algorithms() {
        let key = key(algorithm.id());
        let loaded = Bundle::parse(key.to_pem().as_bytes()).unwrap().private_key().unwrap();
        assert_eq!(loaded.expose_secret(), key.expose_secret(), "{}", algorithm.name());
        assert_eq!(loaded.public_key(), key.public_key());
    }
}

#[test]
fn ml_dsa_keys_load_as_a_seed_expanded_or_both() {
    for id in [MlDsa44, MlDsa65, MlDsa87] {
        let (key, other) = (key(id), key(id));
        let der = key.to_der();
        let (head, seed, expanded) = (&der[2..18], &der[22..], key.expose_secret());
        let load = |inner: &[u8]| {
            let loaded = PrivateKey::from_der(&element(0x30, &[head, &element(4, inner)].concat()));
            loaded.map(|loaded| loaded.public_key().der().to_vec())
        };
        let both = |expanded| element(0x30, &[element(4, seed), element(4, expanded)].concat());
        let with_public = [expanded, key.public_key().bytes()].concat();
        let standard = [element(0x80, seed), element(4, expanded), both(expanded)];
        let older = [seed.to_vec(), element(4, seed), expanded.to_vec(), element(4, &with_public)];
        for inner in standard.iter().chain(&older) {
            assert_eq!(load(inner).as_deref(), Ok(key.public_key().der()));
        }

        assert_eq!(load(&both(other.expose_secret())), Err(HostError::DamagedKey));
        let [mut out_of_range, mut wrong_hash] = [expanded.to_vec(), expanded.to_vec()];
        out_of_range[200] = 0xff;
        wrong_hash[64] ^= 1;
        assert_eq!(load(&out_of_range), Err(HostError::DamagedKey));
        assert_eq!(load(&wrong_hash), Err(HostError::DamagedKey));
    }
}

#[test]
fn a_bad_file_says_what_is_wrong() {
    let top = root(&ca("root"), Ed25519);
    let (certificate, key_pem) = (own(&top).to_pem(), top.key().to_pem().to_string());
    let lines: Vec<_> = certificate.lines().collect();
    for (file, expected) in [
        (String::new(), "no certificate, key or request"),
        ("hello, world".into(), "no certificate, key or request"),
        (certificate.clone(), "no private key, only a certificate"),
        (format!("\n\n{}", &certificate[..200]), "begins on line 3 has no END line"),
        ([&lines[..2], &lines[3..]].concat().join("\n"), "cut short or damaged"),
        (certificate.replacen("MI", "M?", 1), "not valid base64"),
        (key_pem.clone() + &key(Ed25519).to_pem(), "more than one private key"),
        (key_pem.replacen("-\n", "-\nProc-Type: 4,ENCRYPTED\n", 1), "an encrypted key"),
    ] {
        assert!(error_of(file.as_bytes()).contains(expected), "{}", error_of(file.as_bytes()));
    }
    assert!(error_of(&own(&top).der()[..200]).contains("cut short"));
    let x25519 = replaced(&top.key().to_der(), &[0x2b, 0x65, 0x70], &[0x2b, 0x65, 0x6e]);
    assert!(error_of(&x25519).ends_with("X25519, OID 1.3.101.110"));
}

#[test]
fn no_damage_to_a_key_file_panics() {
    let mut dice = Seeded::new(9);
    for id in [EcdsaP256, Ed25519, Rsa2048, MlDsa44, Falcon512, SlhDsaSha2_128f] {
        let der = key(id).to_der();
        let mut refused = 0;
        for round in 0..80 {
            let mut damaged = der.to_vec();
            let at = if round < 40 { round } else { dice.below(der.len()) };
            damaged[at] ^= 1 << dice.below(8);
            refused += usize::from(Bundle::parse(&damaged).and_then(|b| b.private_key()).is_err());
        }
        assert!(refused >= 10, "{id:?}");
    }
}
