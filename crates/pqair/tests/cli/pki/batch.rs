//! `pqair pki batch`.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::process::Stdio;
use std::time::{Duration, Instant};

use pqair_pki::host::Bundle;
use pqair_testkit::Running;
use qrcodegen::{QrCode, QrCodeEcc};

use super::{initialised, openssl, text};
use crate::support::{Workdir, assert_mentions};

const BATCH: &str = "pki batch units.csv --ca ca.pem --out out";

/// Each unit's serial number, with that of its certificate.
fn manifest(dir: &Workdir, out: &str) -> Vec<[String; 2]> {
    let rows = csv::Reader::from_path(dir.path(out).join("manifest.csv")).unwrap().into_records();
    rows.map(Result::unwrap).map(|row| [row[0].into(), row[1].into()]).collect()
}

fn files(dir: &Workdir, out: &str) -> BTreeMap<String, Vec<u8>> {
    let entries = fs::read_dir(dir.path(out)).unwrap().map(|it| it.unwrap());
    let read =
        |it: fs::DirEntry| Some((it.file_name().into_string().ok()?, fs::read(it.path()).ok()?));
    entries.filter_map(read).collect()
}

#[test]
fn a_sheet_gives_the_same_units_however_it_was_saved() {
    let clean = "serial,model\n00017,a\nSN 2,b\n";
    let utf16 = "\u{feff}Model\tSerial\r\na\t00017\r\nb\tSN 2\r\n".encode_utf16();
    let sheets: [Vec<u8>; 7] = [
        clean.into(),
        "\u{feff}Model;SERIAL\r\n\r\n1,5;00017\r\n;\r\n\"b;\r\nc\";\" SN 2 \"".into(),
        "sep=;\nLot 4, June;\n;\nSerial Number;x\n=\"00017\";\nSerial Number;x\nSN 2\n".into(),
        "serial\r00017\r\rSN 2\r".into(),
        "model, serial\na, \"00017\"\nb, SN 2,,\n".into(),
        b"serial,site\n00017,K\xf6ln\nSN 2,\n".into(),
        utf16.flat_map(u16::to_le_bytes).collect(),
    ];
    let mut dir = initialised();
    for (index, sheet) in sheets.iter().enumerate() {
        dir = dir.with_file("units.csv", sheet);
        dir.run(&format!("{BATCH}{index} --subject O=Acme"));
        let names = Vec::from_iter(files(&dir, &format!("out{index}")).into_keys());
        assert_eq!(
            names,
            ["00017.key", "00017.pem", "SN 2.key", "SN 2.pem", "manifest.csv"],
            "{index}"
        );
    }
    let (path, _) =
        dir.run("pki verify out1/00017.pem --ca ca.pem --usage client --key out1/00017.key");
    assert_mentions(path, &["O=Acme, CN=00017 (ml-dsa-44"]);
    assert_eq!(dir.rows("pki show out1/00017.pem")[0]["serial"], manifest(&dir, "out1")[0][1]);
}

#[test]
fn a_bad_sheet_stops_the_batch_before_anything_is_written() {
    let long = format!("serial\n1\n{}\n", "9".repeat(65));
    let mut dir = initialised();
    for (sheet, causes) in [
        ("serial\r\na1\r\nb\r\nA1\r\n", &["line 4", "repeated from line 2"][..]),
        ("serial\n1\n../ca\n", &["line 3", "is a path"]),
        ("serial\n1\nC:\\x\n", &["is a path"]),
        ("serial\n1\n..\n", &["is a path"]),
        ("serial;x\n1;\n1,23457E+11;\n", &["rounded"]),
        ("serial\n1\n=1+1\n", &["cannot hold '='"]),
        ("serial\n1\n-2+3\n", &["begin with a letter"]),
        ("serial,x\n1,a\n,b\n", &["line 3", "no serial number"]),
        ("serial\n1\n2,5\n", &["more cells"]),
        ("serial,x\n1,\"a\n2,b\n", &["line 2", "never closed"]),
        ("serial,Serial\n1,2\n", &["two columns"]),
        ("1\n2\n", &["no column named `serial`"]),
        ("serial\n\n", &["no serial number"]),
        ("PK\x03\x04", &["workbook"]),
        (&long, &["line 3", "longer than 64"]),
    ] {
        dir = dir.with_file("units.csv", sheet);
        assert_mentions(dir.refusal(BATCH), causes);
        assert!(!dir.path("out").exists() && !dir.path("ca.issued.jsonl").exists(), "{sheet}");
    }
    let dir = dir.with_file("units.csv", "serial\n1\nca\n");
    assert_mentions(dir.refusal("pki batch units.csv --ca ca.pem --out ."), &["ca.pem exists"]);
    assert!(!dir.path("1.pem").exists());
}

#[test]
fn a_batch_that_is_killed_goes_on_and_issues_nothing_twice() {
    const UNITS: usize = 400;
    let sheet: String = (0..UNITS).map(|number| format!("u{number}\n")).collect();
    let dir = initialised().with_file("units.csv", format!("serial\n{sheet}"));
    let mut seen = BTreeMap::new();
    for awaited in ["out/u0.key", "out/u30.pem", "out/.staging/u130.key"] {
        let mut batch = Running(dir.command(BATCH).stderr(Stdio::null()).spawn().unwrap());
        let start = Instant::now();
        while !dir.path(awaited).exists() && batch.0.try_wait().unwrap().is_none() {
            assert!(start.elapsed() < Duration::from_secs(300));
            std::thread::sleep(Duration::from_millis(1));
        }
        drop(batch);
        seen = files(&dir, "out").into_iter().chain(seen).collect();
    }
    dir.run(BATCH);
    let (all, listed) = (files(&dir, "out"), manifest(&dir, "out"));
    assert!(seen.iter().all(|(name, contents)| all[name].starts_with(contents)));
    assert_eq!(
        (fs::read_dir(dir.path("out")).unwrap().count(), listed.len()),
        (2 * UNITS + 1, UNITS)
    );
    assert_eq!(text(&dir, "ca.issued.jsonl").lines().count(), UNITS);
    let recorded =
        BTreeSet::from_iter(dir.rows("pki list").iter().map(|it| it["serial"].to_string()));
    for [unit, serial] in listed {
        let [pem, key] =
            ["pem", "key"].map(|it| Bundle::parse(&all[&format!("{unit}.{it}")]).unwrap());
        let certificate = pem.leaves().unwrap()[0];
        assert!(key.any_key().unwrap().matches(certificate.public_key()));
        assert!(
            hex::encode(certificate.serial_number()) == serial
                && recorded.contains(&format!("{serial:?}"))
        );
    }
    assert_mentions(dir.run(BATCH).1, &["issued 0 units, after 400"]);
    assert_eq!(files(&dir, "out"), all);
}

#[test]
fn a_group_that_was_issued_but_not_let_out_is_finished() {
    let dir = initialised().with_file("units.csv", "serial\na\nb\n");
    dir.run(BATCH);
    let (whole, record, rows) =
        (files(&dir, "out"), text(&dir, "ca.issued.jsonl"), text(&dir, "out/manifest.csv"));
    fs::create_dir(dir.path("out/.issued")).unwrap();
    for name in ["a.pem", "b.pem", "b.key"] {
        fs::rename(dir.path("out").join(name), dir.path("out/.issued").join(name)).unwrap();
    }
    let dir = (dir.with_file("out/.issued/.record", &record))
        .with_file("out/.issued/.manifest", rows.split_once('\n').unwrap().1)
        .with_file("ca.issued.jsonl", &record[..record.len() - 20])
        .with_file("out/manifest.csv", &rows[..rows.len() - 300]);
    assert_mentions(dir.run(BATCH).1, &["issued 0 units"]);
    assert_eq!((files(&dir, "out"), text(&dir, "ca.issued.jsonl")), (whole, record));

    fs::remove_file(dir.path("out/a.pem")).unwrap();
    let dir = dir.with_file("units.csv", "serial\na\nb\nc\n");
    assert_mentions(
        dir.run(BATCH).1,
        &["issued 1 unit, after 2", "1 of the earlier units lack files"],
    );
    dir.run("pki init other");
    let other = dir.refusal("pki batch units.csv --ca other/ca.pem --out out");
    assert_mentions(other, &["b.pem exists"]);
}

#[test]
fn devices_may_bring_their_own_keys_but_only_for_their_own_names() {
    let dir = initialised().with_file("units.csv", "serial\na\nb\n");
    let batch = format!("{BATCH} --requests in");
    for (name, algorithm) in [("a", "ml-dsa-44"), ("kem", "ml-kem-512"), ("weak", "ed25519")] {
        dir.run(&format!("pki key --algorithm {algorithm} --out {name}.key"));
    }
    dir.run("pki request --key a.key --subject a --name x.example --out in/a.csr");
    assert_mentions(dir.refusal(&batch), &["line 3", "in/b.csr"]);
    for (request, cause) in [
        ("--key client.key --subject a", "\"CN=a\", which is not this device's"),
        ("--key a.key --subject b", "the same key"),
        ("--key weak.key --subject b", "weaker than the CA"),
    ] {
        dir.run(&format!("pki request {request} --out in/b.csr --force"));
        assert_mentions(dir.refusal(&batch), &["line 3", cause]);
        assert!(!dir.path("out").exists());
    }
    fs::remove_file(dir.path("in/b.csr")).unwrap();
    dir.run("pki export kem.key --part public-key --as pem --out in/b.pub");
    dir.run(&batch);
    dir.run("pki verify out/a.pem --ca ca.pem --key a.key");
    dir.run("pki verify out/b.pem --ca ca.pem --key kem.key");
    assert_eq!(dir.rows("pki show out/a.pem")[0]["names"], serde_json::json!([]));
    assert_eq!(files(&dir, "out").len(), 3);
}

#[test]
fn each_label_has_its_units_own_printed_secret() {
    let dir = initialised().with_file("units.csv", "serial\na\nb\n");
    dir.run(&format!("{BATCH} --ble-pair --algorithm ml-kem-512"));
    let secret = pqair_host::ble::read_secret(&dir.path("out/a.secret")).unwrap();
    assert_ne!(text(&dir, "out/a.secret"), text(&dir, "out/b.secret"));
    dir.run("pki export out/a.secret --as raw --out secret.bin");
    assert_eq!(fs::read(dir.path("secret.bin")).unwrap(), secret.as_bytes());

    let code = QrCode::encode_text(&secret.text().to_string(), QrCodeEcc::Medium).unwrap();
    let svg = text(&dir, "out/a.svg");
    for (x, y) in (-4..code.size() + 4).flat_map(|x| (-4..code.size() + 4).map(move |y| (x, y))) {
        assert_eq!(svg.contains(&format!("M{},{}h", x + 4, y + 4)), code.get_module(x, y));
    }
    #[cfg(unix)]
    for name in ["out/a.key", "out/a.secret", "out/a.svg", "secret.bin"] {
        let permissions = fs::metadata(dir.path(name)).unwrap().permissions();
        assert_eq!(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777, 0o600);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn openssl_makes_requests_for_a_batch_and_verifies_its_units() {
    let dir = initialised().with_file("units.csv", "serial\na\n");
    let request = "req -new -newkey ML-DSA-44 -noenc -keyout a.key -subj /CN=a -out a.csr";
    openssl(&dir, &format!("{request} -addext basicConstraints=CA:TRUE"));
    assert_mentions(dir.refusal(&format!("{BATCH} --requests .")), &["rights of a CA"]);
    openssl(&dir, request);
    dir.run(&format!("{BATCH} --requests ."));
    dir.run(&format!("{BATCH}2"));
    openssl(&dir, "verify -x509_strict -purpose sslclient -CAfile ca.pem out/a.pem out2/a.pem");
}
