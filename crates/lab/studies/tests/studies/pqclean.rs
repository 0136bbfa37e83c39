//! Other people's code, which `cargo xtask algorithms` builds, inside pqair's handshakes.

use pqair_testkit::in_checkout;
use serde_json::Value;

use crate::support::{Workdir, assert_mentions, number};

/// A directory with the ELF files and their definitions.
fn dir() -> Workdir {
    let built = in_checkout("target/algorithms");
    let dir = Workdir::new();
    for file in std::fs::read_dir(built).expect("`cargo xtask algorithms` builds them").flatten() {
        if file.path().is_file() {
            std::fs::copy(file.path(), dir.path(&file.file_name().to_string_lossy())).unwrap();
        }
    }
    dir
}

fn rows(command: &str, options: &str) -> Vec<Value> {
    dir().rows(&format!("{command} algorithms.toml --device cortex-m4 --runs 1 {options}"))
}

#[track_caller]
fn assert_emulated(row: &Value) {
    assert_eq!([&row["status"], &row["basis"]], ["ok", "emulated"], "{row:#}");
    assert_eq!(row["completed"], 1);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn pqcleans_ml_kem_and_ml_dsa_send_our_sizes_in_their_own_cycles() {
    let [ours, theirs] = ["", "pqclean-"].map(|whose| {
        let suite =
            format!("--protocol edhoc --kem {whose}ml-kem-512 --signature {whose}ml-dsa-44");
        rows("compare", &suite).remove(0)
    });
    assert_emulated(&theirs);
    assert_eq!(theirs["detail"]["message_bytes"], ours["detail"]["message_bytes"]);
    assert_ne!(theirs["device_cycles"], ours["device_cycles"]);

    // pqm4 gives PQClean's C 595,793 cycles for a key, with an assembly Keccak that this lacks.
    let keygen = &rows("bench", "--kem pqclean-ml-kem-512")[0];
    assert!((595_793.0..1_200_000.0).contains(&number(keygen, "cycles")), "{keygen:#}");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_third_rounds_kems_complete_handshakes() {
    let kems = "--kem ntru-hps-2048-509,lightsaber,sntrup653,bike-l1 --signature ecdsa-p256";
    let rows = rows("compare", &format!("--protocol edhoc {kems}"));
    assert_eq!(rows.len(), 4);
    for (row, key_bytes) in rows.iter().zip([699.0, 672.0, 994.0, 1541.0]) {
        assert_emulated(row);
        let message_1 = row["detail"]["message_bytes"][0].as_f64().unwrap();
        assert!((key_bytes..key_bytes + 12.0).contains(&message_1), "{row:#}");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn haetae_hawk_and_sike_complete_handshakes_and_the_broken_are_flagged() {
    let ml_kem = "--protocol edhoc --kem ml-kem-512 --signature";
    for (suite, key, status) in [
        (format!("{ml_kem} haetae-2"), "signature", "selected"),
        (format!("{ml_kem} hawk-512"), "signature", "broken"),
        ("--protocol tls --kem sike-p434 --signature ecdsa-p256".into(), "kem", "broken"),
    ] {
        let row = &rows("compare", &suite)[0];
        assert_emulated(row);
        assert_eq!(row[format!("{key}_status")], status);
        if status == "broken" {
            assert_mentions(&row["warnings"], &["is broken"]);
            assert_eq!(row["security_level"], 0);
        }
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_costs_that_reproduce_has_on_record_are_those_of_the_code() {
    let record = include_str!("../../data/portable.toml");
    let dir = dir().with_file("record.toml", record);
    let commands = record.lines().filter_map(|line| line.strip_prefix("source = \"pqair "));
    let mut checked = 0;
    for command in commands.map(|it| it.trim_end_matches('"')) {
        let recorded = dir.rows(&command.replace("algorithms.toml", "record.toml"));
        let measured = dir.rows(command);
        for (recorded, measured) in recorded.iter().zip(&measured) {
            assert_eq!(measured["basis"], "emulated");
            // Another release of the compiler moves them a little.
            for field in ["cycles", "ram_bytes"] {
                let ratio = number(recorded, field) / number(measured, field);
                assert!((0.95..1.05).contains(&ratio), "{field}: {recorded:#} {measured:#}");
            }
            checked += 1;
        }
    }
    assert_eq!(checked, 10);
}
