mod reconnection;

use serde_json::Value;

use crate::support::{Workdir, assert_mentions, number, rows};

const PAIRING: &str = "compare --protocol ble-pair --runs 2";

fn assert_near(ours: f64, expected: f64) {
    assert!((ours / expected - 1.0).abs() < 1e-4, "{ours} is not {expected}");
}

#[test]
fn an_idle_device_lasts_its_charge_over_its_sleep_current() {
    let row = &rows(&format!(
        "{PAIRING} --set usage.battery=1/2AA --set usage.handshakes_per_day=0 \
         --set device.sleep_current=2.5uA"
    ))[0];
    assert_near(number(row, "battery_days"), 0.7 * 1.2 / 2.5e-6 / 24.0);
    assert_mentions(&row["warnings"], &["shelf life"]);
}

#[test]
fn a_users_own_battery_pays_for_each_handshake_and_the_products_energy() {
    let dir = Workdir::new().with_file("cell.toml", "voltage = '3 V'\ncapacity = '100 mAh'");
    let row = &dir.rows(&format!(
        "{PAIRING} --set usage.battery=cell.toml --set measure=transaction \
         --set usage.handshakes_per_day=24 --set usage.extra_energy_per_use=5mJ"
    ))[0];
    let daily_mj = 24.0 * (number(row, "energy_mj") + 5.0) + 3.0 * 3.16e-3 * 86_400.0;
    assert_near(number(row, "battery_days"), 3.0 * 100.0 * 3600.0 / daily_mj);
}

#[test]
fn every_kind_of_use_shortens_the_life_and_changes_no_run() {
    let uses = [
        "usage.handshakes_per_day=0.5,100",
        "usage.reconnects_per_day=0,100",
        "usage.payload=8,2000",
        "usage.advertising_interval=2s,100ms",
        "usage.cells=2,1",
    ];
    for protocol in ["bredr", "ble-sc", "ble-pair", "edhoc"] {
        let plain =
            format!("compare --protocol {protocol} --kem p256 --signature ed25519 --runs 1");
        for set in uses {
            let rows = rows(&format!("{plain} --set usage.battery=cr2032 --set {set}"));
            let [less, more] = [0, 1].map(|it| number(&rows[it], "battery_days"));
            assert!(less > more, "{protocol} {set}: {less} {more}");
            assert_eq!(rows[0]["time_ms"], rows[1]["time_ms"]);
        }
    }
}

#[test]
fn failed_attempts_drain_the_battery_too() {
    let rows = rows(
        "compare --protocol edhoc --kem x25519 --signature ed25519 --link ip --runs 40 \
         --set link.loss=20%,100% --set handshake.max_retransmit=0 --set usage.battery=aa \
         --set measure=transaction",
    );
    assert!(number(&rows[0], "battery.handshake_mj") > 1.2 * number(&rows[0], "energy_mj"));
    assert_eq!(rows[0]["battery"]["cells"], 2);
    assert_eq!(rows[1]["battery_days"], Value::Null);
}

#[test]
fn a_current_beyond_the_cell_is_warned_of() {
    let rows = rows("compare --kem p256 --runs 1 --set usage.battery=cr2032,aa");
    assert_mentions(&rows[0]["warnings"], &["peak current", "15 mA of a cr2032"]);
    assert!(!rows[1]["warnings"].to_string().contains("peak current"));
}

#[test]
fn a_receiver_that_is_always_on_empties_a_coin_cell_in_little_over_a_day() {
    let line = "compare --protocol edhoc --signature ecdsa-p256 --link thread --runs 1 \
                --set usage.battery=cr2032 --set link.listening=always,polled";
    let [always, polled] = &rows(line)[..] else { panic!() };
    let days = 0.8 * 225.0 / 6.26 / 24.0;
    assert!((number(always, "battery_days") / days - 1.0).abs() < 0.002, "{always:#}");
    assert!(number(polled, "battery_days") > 1000.0 * days);
}

#[test]
fn a_use_costs_the_same_whatever_is_measured() {
    let line = "compare --protocol edhoc --signature ecdsa-p256 --link lorawan --runs 2 \
                --set usage.battery=aa --set usage.reconnects_per_day=4 \
                --set measure=key-exchange,handshake,transaction,reconnection";
    let all = rows(line);
    for row in &all {
        assert_near(number(row, "battery.handshake_mj"), number(&all[2], "energy_mj"));
        assert_near(number(row, "battery.reconnect_mj"), number(&all[3], "energy_mj"));
    }
}

#[test]
fn a_day_beyond_the_duty_cycle_misses_any_budget() {
    let line = "compare --protocol edhoc --signature ecdsa-p256 --link lorawan --runs 1 \
                --set usage.battery=aa --set usage.handshakes_per_day";
    let [few, many] = &rows(&format!("{line}=10,500"))[..] else { panic!() };
    assert_eq!([&few["status"], &many["status"]], ["ok", "does-not-fit"]);
    let missed = Workdir::new().misses(&format!("{line}=500 --set budget.ram=1MiB"));
    assert_mentions(missed, &["link.duty_cycle allows 864 s"]);
}

#[test]
fn what_decides_a_life_unasked_is_named() {
    let base = "compare --kem ml-kem-512 --set device.profile=nrf52840 --runs 1 --set usage.battery=cr2032";
    let (thread, reports) = ("--protocol edhoc --link thread", "--set usage.reconnects_per_day");
    for (flags, warning, cure) in [
        (thread.into(), "link.listening = polled", "link.listening=always"),
        (
            format!("{thread} {reports}=1 --set usage.handshakes_per_day=0.1"),
            "after handshake.context_lifetime",
            "handshake.context_lifetime=2d",
        ),
        (
            format!("{thread} --set device.clock=16MHz"),
            "the profile's for 64 MHz",
            "device.run_current=1mA",
        ),
        ("--protocol bredr".into(), "no radio for Bluetooth Classic", "device.profile=stm32f303"),
    ] {
        let warnings =
            |more: &str| rows(&format!("{base} {flags} {more}"))[0]["warnings"].to_string();
        assert_mentions(warnings(""), &[warning]);
        assert!(!warnings(&format!("--set {cure}")).contains(warning), "{cure}");
    }
}
