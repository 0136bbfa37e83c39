//! EDHOC without signatures, resumption and expanded keys, in the emulator.

use pqair_lab::image;
use serde_json::json;

use crate::support::{Workdir, assert_mentions, number, rows};

const KIB: f64 = 1024.0;
const M4: &str = "compare --protocol edhoc --device cortex-m4";

#[test]
fn the_initiator_by_kem_meets_its_four_targets_at_once() {
    let row = &rows(&format!("{M4} --set handshake.auth=kem --set handshake.credential=kid"))[0];
    assert_eq!(
        [&row["kem"], &row["basis"], &row["signature"]],
        [&json!("ml-kem-512"), &json!("emulated"), &json!(null)]
    );
    let limits = [
        ("device_cycles", 2.2e6),
        ("ram_bytes", 8.0 * KIB),
        ("flash_bytes", 40.0 * KIB),
        ("payload_bytes", 3400.0),
    ];
    for (figure, limit) in limits {
        assert!(number(row, figure) <= limit, "{figure} in {row:#}");
    }
    assert_eq!(row["detail"]["message_bytes"], json!([806, 773, 781, 788, 18]));
    assert_mentions(&row["warnings"], &["draft"]);
}

#[test]
fn the_code_for_kem_reaches_that_of_no_other_method() {
    let image = image::CORTEX_M4.image();
    let size = |methods: &[&str]| {
        let address =
            |name| image.symbol(&format!("pqair_edhoc::edhoc::method::{name}")).unwrap().address;
        image.footprint(&methods.iter().map(address).collect::<Vec<_>>()).flash
    };
    for other in ["initiate::SIGNATURES", "initiate::STATIC_DH", "initiate::PSK", "respond::KEM"] {
        assert!(size(&["initiate::KEM", other]).0 > size(&["initiate::KEM"]).0 + 300, "{other}");
    }
}

#[test]
fn resumption_meets_its_targets() {
    for flags in ["--set handshake.auth=psk", "--set handshake.resume=true"] {
        let rows = rows(&format!("{M4} --kem ml-kem-512,p256 --runs 1 {flags}"));
        for (row, limit) in rows.iter().zip([1700.0, 110.0]) {
            assert!(number(row, "payload_bytes") <= limit, "{row:#}");
            assert_eq!(row["detail"]["message_bytes"].as_array().unwrap().len(), 4);
        }
        assert_eq!(rows.len(), 2);
    }
}

#[test]
fn expanded_keys_meet_their_target_and_are_counted_as_flash() {
    let [fast, expanded] = &rows(&format!("{M4} --set device.build=fast,expanded"))[..] else {
        panic!("two rows")
    };
    assert!(number(expanded, "device_cycles") <= 8e6, "{expanded:#}");
    assert!(number(expanded, "flash_bytes") > number(fast, "flash_bytes") + 40_000.0);
}

#[test]
fn the_drafts_methods_complete_in_both_roles_and_over_a_lossy_link() {
    let dir = Workdir::new().with_file(
        "all.toml",
        r#"protocol = "edhoc"
        runs = 4
        measure = "transaction"
        link.loss = "5%"
        device.profile = "cortex-m4"
        handshake.role = ["initiator", "responder"]
        case = [
          { device.build = "expanded", handshake = { auth = "kem", credential = "kid", precompute = true } },
          { device.build = "expanded", handshake = { auth = "kem", credential = "x5chain", suite = "draft" } },
          { kem = "x25519-ml-kem-768", device.build = "fast", handshake = { auth = "kem", credential = "kid" } },
          { handshake = { auth = "kem", credential = "x5chain", chain = "with-root", resume = true } },
          { kem = "p256", handshake = { auth = "psk", precompute = true } },
        ]"#,
    );
    let rows = dir.rows("compare all.toml");
    assert_eq!(rows.len(), 10);
    rows.iter().for_each(|row| {
        assert_eq!([&row["status"], &row["completed"]], [&json!("ok"), &json!(4)], "{row:#}")
    });

    let hosts = "compare --protocol edhoc --device host --set handshake.auth=kem";
    assert_mentions(dir.refusal(&format!("{hosts} --kem p256")), &["static-dh"]);
    assert_mentions(dir.refusal(&format!("{hosts} --kem p256-ml-kem-512")), &["credential = kid"]);
}

#[test]
fn a_key_made_ahead_of_time_shortens_every_method() {
    for flags in [
        "--set handshake.auth=kem --set handshake.credential=kid",
        "--set handshake.auth=psk",
        "--set handshake.auth=psk --kem p256 --set handshake.role=responder",
    ] {
        let rows =
            rows(&format!("{M4} --link ip --runs 1 {flags} --set handshake.precompute=false,true"));
        assert!(number(&rows[1], "time_ms") < number(&rows[0], "time_ms") - 5.0, "{rows:#?}");
    }
}
