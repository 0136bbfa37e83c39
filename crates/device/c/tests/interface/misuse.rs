//! The programs in `tests/programs`, which make every mistake on their way through each protocol.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use pqair_crypto::kem::Decapsulator;
use pqair_crypto::ml_dsa::ml_dsa_65;
use pqair_crypto::ml_kem::ml_kem_512;
use pqair_crypto::signature::{SignatureId, Signer};
use pqair_edhoc::coap::Settings;
use pqair_edhoc::{client, edhoc, server};
use pqair_mock::keys;
use pqair_pki::host::{AnyKey, SystemRandom};
use pqair_testkit::{Seeded, in_checkout, output_of, unhex};

use crate::{directory, package, pqair};

pub fn program(name: &str, directory: &Path) -> Command {
    let (source, program) =
        (in_checkout(&format!("crates/device/c/tests/programs/{name}.c")), directory.join(name));
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Wextra", "-Werror", "-I"]).arg(package().join("include")).arg(source);
    cc.arg(package().join("lib/host/libpqair.a")).args(["-lpthread", "-ldl", "-lm", "-o"]);
    output_of(cc.arg(&program));
    let mut command = Command::new(program);
    command.current_dir(directory);
    command
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn both_pairings_survive_misuse() {
    assert_eq!(output_of(&mut program("pairing", &directory("pairing"))), "passed\n");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_table_of_bonds_and_out_of_band_data_survive_misuse_and_a_loss_of_power() {
    assert_eq!(output_of(&mut program("bonds", &directory("bonds"))), "passed\n");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_record_survives_misuse_and_a_loss_of_power() {
    assert_eq!(output_of(&mut program("storage", &directory("storage"))), "passed\n");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn an_update_is_verified_in_pieces() {
    let (directory, update) = (directory("verify"), Seeded::new(1).bytes(50_000));
    let key = keys::key(SignatureId::MlDsa65);
    let (signer, mut signature) = (&ml_dsa_65::SMALL_SIGNER, [0; ml_dsa_65::SIGNATURE_LEN]);
    let (secret, scratch) = (key.expose_secret(), &mut vec![0; signer.scratch_words()]);
    signer
        .sign(&mut SystemRandom, secret, b"update", &mut [&update[..]], &mut signature, scratch)
        .unwrap();
    for (name, bytes) in
        [("key", key.public_key().bytes()), ("update", &update), ("signature", &signature)]
    {
        fs::write(directory.join(name), bytes).unwrap();
    }
    assert_eq!(output_of(&mut program("verify", &directory)), "passed\n");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn what_pki_sign_has_signed_is_verified() {
    let (directory, update) = (directory("signed"), Seeded::new(1).bytes(100_000));
    let verifier = program("signed", &directory);
    for algorithm in
        ["ml-dsa-44", "ml-dsa-65", "ml-dsa-87", "falcon-512", "falcon-1024", "ecdsa-p256"]
    {
        fs::write(directory.join("update"), &update).unwrap();
        for line in [
            &format!("key --algorithm {algorithm} --out updates.key"),
            "export updates.key --part public-key --as raw --out key",
            "sign update --key updates.key --out signature",
        ] {
            output_of(&mut pqair(&directory, &format!("pki {line} --force")));
        }
        let mut verify = Command::new(verifier.get_program());
        verify.current_dir(&directory).arg(algorithm);
        assert_eq!(output_of(&mut verify), "genuine\n", "{algorithm}");
        fs::write(directory.join("update"), &update[1..]).unwrap();
        assert_eq!(output_of(&mut verify), "forged\n", "{algorithm}");
    }
}

/// Runs `edhoc.c`, and plays its secure element.
fn edhoc(method: &str, algorithm: &str) {
    let directory = directory(&format!("edhoc-{method}"));
    let line = format!("pki init keys --ca ml-dsa-44 --server {algorithm} --client {algorithm}");
    output_of(&mut pqair(&directory, &line));
    let read = |name: &str| keys::read(&directory.join("keys").join(name));
    for name in ["ca", "client", "server"] {
        let bundle = read(&format!("{name}.pem"));
        fs::write(directory.join(format!("{name}.der")), bundle.certificates().unwrap()[0].der())
            .unwrap();
    }
    let secret = match read("server.key").any_key().unwrap() {
        AnyKey::Signing(key) => key.to_der().last_chunk::<32>().unwrap().to_vec(),
        key => key.expose_secret().to_vec(),
    };
    fs::write(directory.join("server.secret"), secret).unwrap();

    let mut command = program("edhoc", &directory);
    let mut child =
        command.arg(method).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let (mut bus, key) = (child.stdin.take().unwrap(), read("client.key").any_key().unwrap());
    let (mut message, mut commands) = (Vec::new(), Vec::new());
    for line in BufReader::new(child.stdout.take().unwrap()).lines().map(Result::unwrap) {
        let (command, data) = line.split_once(' ').unwrap_or((&line, ""));
        match (command, &key) {
            ("begin", _) => message.clear(),
            ("update", _) => message.extend(unhex(data)),
            ("finish", AnyKey::Signing(key)) => {
                bus.write_all(&key.sign(&message, &mut SystemRandom).unwrap()).unwrap();
            }
            ("open", key) => {
                let (kem, mut shared) = (&ml_kem_512::SMALL_DECAPSULATOR, [0; 32]);
                let (secret, public) = (key.expose_secret(), key.public_key().bytes());
                let scratch = &mut vec![0; kem.scratch_words()];
                kem.decapsulate(secret, public, &unhex(data), &mut shared, scratch).unwrap();
                bus.write_all(&shared).unwrap();
            }
            _ => {}
        }
        commands.push(command.to_owned());
    }
    assert!(child.wait().unwrap().success());
    assert!(matches!(&commands[..], [_, .., last] if last == "passed"), "{commands:?}");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn edhoc_by_signature_survives_misuse_with_its_key_in_a_secure_element() {
    edhoc("signature", "ml-dsa-44");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn edhoc_by_kem_survives_misuse_with_its_key_in_a_secure_element() {
    edhoc("kem", "ml-kem-512");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_macros_give_the_sizes_that_rust_does() {
    let (kem, settings) = (&ml_kem_512::INFO, Settings::DEFAULT);
    let sizes = [
        ("MESSAGE_LEN(PQAIR_ML_KEM_512, 0, 7)", edhoc::max_message_len(kem, 0, 7)),
        ("MESSAGE_LEN(PQAIR_ML_KEM_512, 2420, 7)", edhoc::max_message_len(kem, 2420, 7)),
        ("DATAGRAM_LEN(512)", settings.datagram_len()),
        ("BOND_TABLE_SLOTS(5)", pqair_bluetooth::ble_pair::BondTable::slots(5).into()),
        ("SLOT_LEN(52)", pqair_storage::Record::slot_len(52)),
        ("SLOT_LEN(53)", pqair_storage::Record::slot_len(53)),
        ("ENROLMENT_SLOT_LEN(51)", pqair_enrol::slot_len(51)),
        ("ROOM_LEN(7)", edhoc::room_len(7)),
        ("CLIENT_BUFFER_LEN(900, 7, 5000)", client::buffer_len(900, 7, 5000)),
        ("CLIENT_BUFFER_LEN(900, 5000, 7)", client::buffer_len(900, 5000, 7)),
        (
            "SERVER_MESSAGE_LEN(PQAIR_ML_KEM_512, 900, 512)",
            server::message_buffer_len(&settings, 900, kem.public_key_len),
        ),
    ];
    let lines = sizes.map(|(call, len)| format!("_Static_assert(PQAIR_{call} == {len}, \"\");\n"));
    let source = directory("sizes").join("sizes.c");
    fs::write(&source, format!("#include <pqair.h>\n{}", lines.concat())).unwrap();
    output_of(
        Command::new("cc").args(["-fsyntax-only", "-I"]).arg(package().join("include")).arg(source),
    );
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_checks_name_the_callers_mistakes_and_a_refusal_has_its_reason() {
    let directory = directory("faults");
    for (keys, algorithm) in [("kem", "ml-kem-512"), ("signing", "ml-dsa-44")] {
        let line = format!("pki init {keys} --server {algorithm} --client {algorithm}");
        output_of(&mut pqair(&directory, &line));
        for file in ["ca.pem", "client.pem", "client.key", "server.pem", "server.key"] {
            let line = format!("pki export {keys}/{file} --as raw --out {keys}/{file}.raw");
            output_of(&mut pqair(&directory, &line));
        }
    }
    assert_eq!(output_of(&mut program("faults", &directory)), "passed\n");
}
