//! The files that the command keeps or is given: a resumption key, a CA's record, a batch's sheet
//! and manifest, and credentials.

use std::fs;
use std::hint::black_box;
use std::sync::LazyLock;

use pqair_host::ble::{BondFile, read_secret};
use pqair_host::coap::ResumptionFile;
use pqair_host::edhoc::{CredentialBuf, IdentityBuf};
use pqair_host::mqtt::Login;
use pqair_host::pki::{Batch, Issued, Issuer, KeySource, Record, Summary, Tally};
use pqair_host::tls::read_pinned_keys;
use pqair_host::trust::CaFile;
use pqair_pki::{Purpose, UnixTime};
use pqair_testkit::unhex;

use super::fleet::{DEVICE, DEVICE_CONFIG, FLEET, server_trust};
use super::{NOW, accepted, fields, file, flash, joined, path, with_checksum};
use crate::Part;

pub const RESUMPTION: Part = Part { run: |input| _ = resume(input), seeds: resumption_files };
pub const CA_RECORD: Part = Part { run: |input| drop(read_record(input)), seeds: records };
pub const BATCH: Part = Part { run: |input| _ = run_batch(input), seeds: batches };
pub const CREDENTIALS: Part = Part { run: read_credentials, seeds: credentials };

fn resume(input: &[u8]) -> bool {
    let path = file("resume.json", input);
    accepted(ResumptionFile::open(&path, &DEVICE_CONFIG.identity, &server_trust())).is_some()
}

fn resumption_files() -> Vec<Vec<u8>> {
    let (secret, server) = ("07".repeat(32), hex::encode(FLEET[1].chain()[0].der()));
    let seed = format!(
        r#"{{"format": "pqair EDHOC resumption key", "version": 1, "trust": "00", "expires": 9,
        "hash_algorithm": -16, "kid": "0102", "secret": "{secret}", "server_kid": "0a",
        "server_credential": "{server}"}}"#
    );
    assert!(resume(seed.as_bytes()));
    vec![seed.into()]
}

fn read_record(input: &[u8]) -> Vec<Issued> {
    let (ca, path) = (path("issuer.pem"), file("record.jsonl", input));
    let mut all = Record::of(FLEET[0].certificate(), &ca, Some(&path)).read().unwrap();
    let revocations: Vec<_> = all.iter().filter_map(Issued::revocation).collect();
    let random = &mut pqair_endpoint::SeededRandom::new(1);
    if let Some(list) =
        accepted(FLEET[0].extend_crl(None, &revocations, NOW..=UnixTime::NEVER, random))
    {
        Issued::apply(&mut all, list.revocations());
    }
    black_box(all.iter().map(|it| it.status(NOW, 30)).collect::<Vec<_>>());
    all
}

fn records() -> Vec<Vec<u8>> {
    let (ca, path) = (path("issuer.pem"), file("record.jsonl", ""));
    Record::of(FLEET[0].certificate(), &ca, Some(&path)).add(&FLEET[2].certificate()).unwrap();
    let issued = fs::read_to_string(path).unwrap();
    let revoked = r#""revoked_at":"2027-01-02T03:04:05Z","reason":"key-compromise""#;
    let seed = issued.clone() + &issued.replace(r#""revoked_at":null,"reason":null"#, revoked);
    assert!(read_record(seed.as_bytes())[0].revoked_at.is_some());
    vec![seed.into()]
}

/// The input has the sheet and the manifest. One unit is done, and no other has handed in a request,
/// so nothing is ever issued.
fn run_batch(input: &[u8]) -> Option<Tally> {
    static ISSUER: LazyLock<Issuer> = LazyLock::new(|| {
        fs::create_dir(path("units")).unwrap();
        file(&format!("units/{DEVICE}.pem"), FLEET[2].chain()[0].to_pem());
        let ca = file("issuer.pem", FLEET[0].chain()[0].to_pem() + &FLEET[0].key().to_pem());
        Issuer::read(&ca, None).unwrap()
    });
    let (issuer, [sheet, manifest]) = (&*ISSUER, fields(input));
    let [ca, directory] = ["issuer.pem", "units"].map(path);
    file("units/manifest.csv", manifest);
    let batch = Batch {
        issuer,
        record: &Record::of(FLEET[0].certificate(), &ca, None),
        keys: KeySource::Requests(&directory, None),
        subject: "O=Acme",
        purposes: &[Purpose::Client],
        validity: NOW..=UnixTime::NEVER,
        printed_secrets: false,
        directory: &directory,
    };
    accepted(batch.run(&file("sheet.csv", sheet), &|_, _| ()))
        .inspect(|it| assert_eq!(it.issued, 0))
}

fn batches() -> Vec<Vec<u8>> {
    let manifest = "serial,certificate_serial,key_algorithm,not_before,not_after,key_sha256,\
        certificate_sha256\nmeter,01,ed25519,a,b,c,d\n\"x\",1\n";
    let wide = "\u{feff}Serial No.\tnote\r\nmeter\t\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    let sheets = [b"Lot 7\nnote;Serial\n\"a\nb\";=\"meter\"\n;\n".to_vec(), wide.collect()];
    let done = sheets.map(|sheet| joined(&[&sheet, manifest.as_bytes()]));
    assert!(done.iter().all(|seed| run_batch(seed).is_some_and(|it| it.earlier == 1)));
    done.into_iter().chain([joined(&[b"serial,x\nA-1,\n\"b 2\",1\n1.2E+11\na-1\n"])]).collect()
}

/// The input has a file of any kind, and the key for it.
fn read_credentials(input: &[u8]) {
    let [public, secret] = fields(input);
    let (path, key) = (file("kid-0a.cbor", public), file("own.key", secret));
    // An encrypted key would ask at the terminal.
    pqair_host::keys::stop_prompting();
    for credential in accepted(CredentialBuf::read_all(&path)).iter().flatten() {
        assert_eq!(credential.view().kid(), Some(&[10][..]));
    }
    accepted(IdentityBuf::read(&path, &key, None));
    black_box(
        accepted(Summary::read_all(&path))
            .map(|all| Vec::from_iter(all.iter().map(Summary::fields))),
    );
    accepted(CaFile::read(&path));
    accepted(read_pinned_keys(&path));
    accepted(read_secret(&path));
    accepted(BondFile::read(&path));
    accepted(Login::read(Some("user"), None, Some(&path)));
}

fn credentials() -> Vec<Vec<u8>> {
    let (certificate, key) = (FLEET[2].chain()[0].der(), FLEET[2].key());
    let [public, secret] = [key.public_key().bytes(), &key.expose_secret()[..32]].map(hex::encode);
    let claims = unhex(&format!("a10e a2 026161 08 a1 01 a4 0101 02410a 2006 215820{public}"));
    vec![
        joined(&[certificate, &key.to_der()]),
        joined(&[&claims, &unhex(&format!("a3 0101 2006 235820{secret}"))]),
        joined(&[format!("\u{feff}PQAIR1:{public}\r\n").as_bytes()]),
        joined(&[&with_checksum("pqair bond", &flash::bond(false, 1))]),
    ]
}
