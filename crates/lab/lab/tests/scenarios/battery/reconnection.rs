//! Uses that build on an earlier handshake, and the payload of every use.

use serde_json::Value;

use super::assert_near;
use crate::support::{Workdir, assert_mentions, number, rows};

/// Both ends have stated costs, so nothing is emulated.
const HOSTS: &str = "compare --device host --runs 1";
const SENSOR: &str = "compare --protocol edhoc --kem x25519 --signature ed25519 --link thread \
                      --runs 1 --set link.listening=polled";
const PROTOCOLS: [&str; 7] = [
    "bredr",
    "bredr --kem p192",
    "ble-sc",
    "ble-pair",
    "edhoc --signature ed25519",
    "tls --signature ed25519",
    "mqtt --signature ed25519",
];

#[test]
fn every_protocol_reconnects_in_the_emulator_in_both_roles_for_less_than_a_handshake() {
    for protocol in PROTOCOLS {
        let all = rows(&format!(
            "compare --protocol {protocol} --device nrf52840 --runs 1 \
             --set measure=transaction,reconnection --set handshake.role=initiator,responder"
        ));
        let (first, again): (Vec<_>, Vec<_>) =
            all.iter().partition(|row| row["settings"]["measure"] == "transaction");
        assert_eq!([first.len(), again.len()], [2, 2], "{protocol}");
        for (first, again) in first.into_iter().zip(again) {
            assert_eq!([&again["status"], &again["basis"]], ["ok", "emulated"], "{again:#}");
            assert_eq!(again["detail"]["authenticated"], true, "{again:#}");
            for field in ["device_cycles", "air_bytes", "energy_mj"] {
                assert!(number(again, field) < number(first, field), "{field}: {again:#}");
            }
        }
    }
    let refusal = Workdir::new().refusal("compare --protocol ble-pqke --set measure=reconnection");
    assert_mentions(refusal, &["protects no data"]);
}

#[test]
fn loss_slows_every_reconnection() {
    for protocol in PROTOCOLS {
        let [clear, lossy] = &rows(&format!(
            "compare --protocol {protocol} --device host --runs 30 --set measure=reconnection \
             --set link.loss=0%,30% --set link.page_scan_interval=0s"
        ))[..] else {
            panic!("two rows")
        };
        assert_eq!(lossy["completed"], 30, "{lossy:#}");
        assert!(number(lossy, "time_mean_ms") > 1.2 * number(clear, "time_mean_ms"), "{protocol}");
    }
}

#[test]
fn the_device_sends_its_whole_payload_in_every_protocol() {
    for protocol in PROTOCOLS {
        for role in ["initiator", "responder"] {
            for measure in ["transaction", "reconnection"] {
                let all = rows(&format!(
                    "{HOSTS} --protocol {protocol} --set measure={measure} \
                     --set handshake.role={role} --set usage.payload=0,1000,5000"
                ));
                assert!(all.iter().all(|row| row["status"] == "ok"), "{all:#?}");
                let added = number(&all[2], "air_bytes") - number(&all[1], "air_bytes");
                // A TLS server echoes the payload.
                let least = if protocol.starts_with("tls") { 8000.0 } else { 4000.0 };
                assert!((least..1.5 * least).contains(&added), "{protocol} {role}: {added}");
            }
        }
    }
    let emulated = "--runs 2 --set measure=transaction --set usage.payload=1500 --set link.loss=5%";
    for row in rows(&format!("compare --protocol ble-pair,edhoc --signature ed25519 {emulated}")) {
        assert_eq!(row["completed"], 2, "{row:#}");
    }
}

#[test]
fn a_context_that_the_gateway_has_dropped_costs_a_refusal_and_a_handshake() {
    let line = format!("{SENSOR} --set measure=reconnection --set peer.profile=host,cortex-m4");
    let datagrams = |settings: &str| {
        let [stated, emulated] = &rows(&format!("{line} {settings}"))[..] else { panic!() };
        assert_eq!(stated["detail"]["datagrams"], emulated["detail"]["datagrams"]);
        number(stated, "detail.datagrams")
    };
    assert_eq!(datagrams("--set handshake.silence=23h"), 2.0);
    // The request and its refusal, two round trips of EDHOC, and the request again.
    assert_eq!(datagrams("--set handshake.silence=24h"), 8.0);
    let rarely = "--set usage.reconnects_per_day=0.5 --set usage.handshakes_per_day=0";
    assert_eq!(datagrams(rarely), 8.0);
    assert_eq!(datagrams(&format!("{rarely} --set handshake.context_lifetime=3days")), 2.0);
    assert_eq!(datagrams(&format!("{rarely} --set handshake.role=responder")), 2.0);
}

#[test]
fn battery_life_pays_for_what_has_lapsed() {
    let battery = |line: &str, [handshakes, reconnects]: [f64; 2]| -> Value {
        let usage = format!(
            "--set usage.battery=aa --set usage.handshakes_per_day={handshakes} \
             --set usage.reconnects_per_day={reconnects}"
        );
        rows(&format!("{line} {usage}")).remove(0)["battery"].take()
    };
    let again = |line: &str, rates| number(&battery(line, rates), "reconnect_mj");
    let first = |line: &str, rates| number(&battery(line, rates), "handshake_mj");

    let [kept, lapsed] = [2.0, 0.5].map(|rate| again(SENSOR, [0.0, rate]));
    assert!(lapsed > kept + first(SENSOR, [0.0, 0.5]), "{kept}, {lapsed}");
    // A quarter of the reconnections come within a day of a handshake.
    assert_near(again(SENSOR, [0.25, 0.5]), 0.25 * kept + 0.75 * lapsed);

    // Of the seven handshakes in a week, six are resumed.
    let resuming = format!("{SENSOR} --set handshake.resume=true");
    let energy = |line| number(&rows(&format!("{line} --set measure=transaction"))[0], "energy_mj");
    let [full, resumed] = [SENSOR, &resuming].map(energy);
    assert_near(first(&resuming, [1.0, 0.0]), (full + 6.0 * resumed) / 7.0);
    assert_near(first(&resuming, [0.1, 0.0]), full);

    let tls = "compare --protocol tls --signature ed25519 --link ip --runs 1";
    assert_near(again(tls, [0.0, 0.5]), first(tls, [0.0, 0.5]));
    assert!(again(tls, [0.0, 2.0]) < 0.9 * first(tls, [0.0, 2.0]));
}

#[test]
fn a_reset_costs_a_write_to_flash_or_else_a_handshake() {
    let battery = |line: &str, settings: &str| -> [f64; 3] {
        let usage = "--set usage.battery=aa --set usage.reconnects_per_day=23";
        let battery = rows(&format!("{line} {usage} {settings}")).remove(0)["battery"].take();
        ["handshake_mj", "reconnect_mj", "resets_mj_per_day"].map(|it| number(&battery, it))
    };
    let resets = "--set usage.resets_per_day=6";
    let tls = "compare --protocol tls --signature ed25519 --link ip --runs 1";
    for (line, writes) in [(SENSOR, [1.0, 0.0, 6.0]), (tls, [1.0, 1.0, 0.0])] {
        let calm @ [first, again, none] = battery(line, "");
        assert_eq!(none, 0.0);
        let stored = battery(line, &format!("{resets} --set device.flash_write_time=1s"));
        let write = stored[0] - first;
        assert!(write > 1.0, "{write}");
        (0..3).for_each(|at| assert_near(stored[at] + 1.0, calm[at] + writes[at] * write + 1.0));

        // A quarter of the day's 24 uses come after a reset.
        let own = "--set usage.stores_state=false --set usage.extra_energy_per_reset=2mJ";
        let [_, forgetful, each_day] = battery(line, &format!("{resets} {own}"));
        assert_near(forgetful, 0.75 * again + 0.25 * first);
        assert_near(each_day, 12.0);
    }
    let bonded = "compare --protocol ble-pair --runs 1";
    assert_eq!(battery(bonded, resets), battery(bonded, ""));
}

#[test]
fn a_renewal_is_run_and_costs_more_than_its_handshake() {
    let usage = "--runs 1 --set usage.battery=aa --set usage.renewals_per_year=4";
    for keys in ["--signature ml-dsa-44", "--set handshake.auth=kem"] {
        let line = format!("compare --protocol edhoc --kem ml-kem-512 {keys} {usage}");
        let row = rows(&format!("{line} --set handshake.credential=x5chain")).remove(0);
        assert_eq!(row["status"], "ok", "{row:#}");
        let [handshake, renewal, each_day] = ["handshake_mj", "renewal_mj", "renewal_mj_per_day"]
            .map(|it| number(&row["battery"], it));
        assert!((1.2 * handshake..4.0 * handshake).contains(&renewal), "{row:#}");
        assert_near(each_day, 4.0 * renewal / 365.25);
    }
    let refusal = Workdir::new().refusal(&format!("compare --protocol ble-pair {usage}"));
    assert_mentions(refusal, &["only in edhoc"]);
}
