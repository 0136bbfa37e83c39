//! `pqair pki export` and `pqair pki sign`: what firmware takes.

use std::fs;

use ihex::Record;
use pqair_crypto::ml_dsa::ml_dsa_44;
use pqair_crypto::signature::{Signer, Verifier};
use pqair_pki::host::{Bundle, SystemRandom};

use super::{initialised, openssl, text};
use crate::support::{Workdir, assert_mentions};

fn exported(dir: &Workdir, line: &str) -> Vec<u8> {
    dir.run(&format!("pki export {line} --out exported --force"));
    fs::read(dir.path("exported")).unwrap()
}

#[test]
fn every_form_holds_the_bytes_that_a_device_takes() {
    let dir = initialised();
    let file = Bundle::parse(text(&dir, "client.pem").as_bytes()).unwrap();
    assert_eq!(exported(&dir, "client.pem --as der"), file.leaves().unwrap()[0].der());

    let secret = exported(&dir, "client.key --as raw");
    let public = exported(&dir, "client.pem --part public-key --as raw");
    let (signature, scratch) = (&mut [0; ml_dsa_44::SIGNATURE_LEN], &mut vec![0; 1 << 16]);
    ml_dsa_44::SMALL_SIGNER
        .sign(&mut SystemRandom, &secret, &[], &mut [&b"x"[..]], signature, scratch)
        .unwrap();
    ml_dsa_44::SMALL_VERIFIER.verify(&public, &[], &mut [&b"x"[..]], signature, scratch).unwrap();

    let (source, _) = dir.run("pki export client.key --as c");
    assert_mentions(&source, &["static const uint8_t client_key[2560] = {"]);
    let numbers = source.split("0x").skip(1).map(|it| u8::from_str_radix(&it[..2], 16).unwrap());
    assert_eq!(Vec::from_iter(numbers), secret);

    let (mut page, mut bytes) = (0, Vec::new());
    for record in
        ihex::Reader::new(&dir.run("pki export client.key --as hex --address 0x800fff5").0)
    {
        match record.unwrap() {
            Record::ExtendedLinearAddress(high) => page = usize::from(high) << 16,
            Record::Data { offset, value } => {
                assert_eq!(page + usize::from(offset), 0x0800_fff5 + bytes.len());
                assert!(usize::from(offset) + value.len() <= 1 << 16);
                bytes.extend(value);
            }
            other => assert_eq!(other, Record::EndOfFile),
        }
    }
    assert_eq!(bytes, secret);

    let mixed = ["ca.pem", "client.key", "client.pem"].map(|it| text(&dir, it)).concat();
    let dir = dir.with_file("mixed.pem", mixed);
    let [leaf, ca] = ["client", "ca"].map(|it| exported(&dir, &format!("{it}.pem --as der")));
    assert_eq!(exported(&dir, "mixed.pem --part leaf --as der"), leaf);
    assert_eq!(exported(&dir, "mixed.pem --part certificates --as der"), [leaf, ca].concat());
    for (line, cause) in [
        ("mixed.pem --as c", "--part"),
        ("ca.pem --as c --symbol 1;x", "a name in C"),
        ("ca.pem --as hex --address 0xffffff00", "last address"),
        ("ca.pem --as hex --address 08000000", "0xfe000"),
        ("ca.key --as der --encrypt", "only --as pem"),
        ("ca.key --as raw --out ca.key --force", "would overwrite"),
    ] {
        assert_mentions(dir.refusal(&format!("pki export {line}")), &[cause]);
    }
}

/// Longer than the pieces in which a file is read, and no multiple of them.
fn update() -> Vec<u8> {
    (0..150_001_u32).map(|it| (it % 251) as u8).collect()
}

#[test]
fn a_devices_verifier_accepts_a_signed_file() {
    let dir = initialised().with_file("update", update()).with_file("empty", "");
    let public = exported(&dir, "client.key --part public-key --as raw");
    let (_, _, verifier) = &ml_dsa_44::TWINS[0];
    let scratch = &mut vec![0; verifier.scratch_words()];
    for (name, contents) in [("update", update()), ("empty", Vec::new())] {
        dir.run(&format!("pki sign {name} --key client.key --out {name}.sig"));
        let signature = fs::read(dir.path(&format!("{name}.sig"))).unwrap();
        assert_eq!(
            verifier.verify(&public, &[], &mut [&contents[..]], &signature, scratch),
            Ok(())
        );
        assert!(
            verifier.verify(&public, &[], &mut [&contents[..], b"!"], &signature, scratch).is_err()
        );
    }
    assert_mentions(
        dir.refusal("pki sign update --key ca.key -o update --force"),
        &["would overwrite"],
    );
    assert_mentions(dir.refusal("pki sign absent --key ca.key -o x"), &["cannot read absent"]);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn openssl_verifies_our_signed_files_and_requests() {
    let dir = Workdir::new().with_file("update", update());
    for algorithm in [
        "ml-dsa-44",
        "ml-dsa-65",
        "ml-dsa-87",
        "slh-dsa-sha2-128f",
        "ecdsa-p256",
        "ed25519",
        "rsa-2048",
    ] {
        dir.run(&format!("pki key --algorithm {algorithm} --out key --force"));
        dir.run("pki export key --part public-key --as pem --out public --force");
        dir.run("pki sign update --key key --out signature --force");
        openssl(&dir, "pkeyutl -verify -rawin -pubin -inkey public -in update -sigfile signature");
        dir.run(
            "pki request --key key --subject O=Acme,CN=x --name x.example --out request --force",
        );
        assert_mentions(
            openssl(&dir, "req -in request -verify -text"),
            &["verify OK", "DNS:x.example"],
        );
    }
}
