//! The links beyond Bluetooth's own, and Classic keys in long packets.

mod by_hand;

use crate::support::{Workdir, assert_mentions, dissect, number, rows};

const EDHOC: &str = "--protocol edhoc --kem ml-kem-512 --signature ecdsa-p256";
const ALL: &str = "bt-pan,wifi,thread,zigbee,wi-sun,z-wave,lorawan,nb-iot,lte";
const ACL: &str = "--kem ml-kem-512 --set handshake.transfer=acl";

#[test]
fn edhoc_crosses_every_link_and_no_timer_fires_without_loss() {
    let line = format!("compare {EDHOC} --runs 1 --set measure=transaction");
    let reference = &rows(&format!("{line} --link ip"))[0];
    let links = rows(&format!("{line} --link {ALL}"));
    let rates = rows(&format!("{line} --link lorawan --set link.data_rate=0,1,2,DR3,4,5,6,7"));
    assert_eq!([links.len(), rates.len()], [9, 8]);
    for row in links.iter().chain(&rates) {
        assert_eq!(row["completed"], 1, "{row:#}");
        assert_eq!(row["detail"]["datagrams"], reference["detail"]["datagrams"], "{row:#}");
    }
    assert!(rates.is_sorted_by_key(|row| -number(row, "energy_mj")));
    assert!(number(&rates[0], "time_ms") > 3_600_000.0);
}

#[test]
fn a_second_handshake_doubles_the_work_and_shares_the_connection() {
    let line = "--runs 1 --set handshake.count=1,2 --set measure=transaction";
    for case in [
        format!("{EDHOC} --link nb-iot"),
        "--protocol ble-pair --kem ml-kem-512".into(),
        ACL.into(),
    ] {
        let [once, twice] = &rows(&format!("compare {case} {line}"))[..] else { panic!() };
        let ratio = |field| number(twice, field) / number(once, field);
        assert_eq!(ratio("payload_bytes"), 2.0);
        assert!((ratio("device_cycles") - 2.0).abs() < 0.01, "{case}");
        assert_eq!(once["ram_bytes"], twice["ram_bytes"]);
        assert!(ratio("packets") > 1.0 && ratio("packets") <= 2.0, "{case}");
    }
}

#[test]
fn bursts_defeat_the_retries_that_absorb_independent_loss() {
    let line = "--link thread --runs 2000 --set link.loss=10% --set link.loss_burst=0ms,100ms";
    let [alone, bursts] = &rows(&format!("compare {EDHOC} {line}"))[..] else { panic!() };
    assert!(number(bursts, "time_mean_ms") > 1.5 * number(alone, "time_mean_ms"));
}

#[test]
fn threads_retries_absorb_a_fifth_of_the_frames_being_lost() {
    let line = "compare --protocol edhoc --device host --link thread --runs 40";
    let [clear, lossy] = &rows(&format!("{line} --set link.loss=0%,20%"))[..] else { panic!() };
    assert_eq!(clear["detail"]["datagrams"], lossy["detail"]["datagrams"]);
    // A frame and its acknowledgement both arrive 64 times in 100.
    let ratio = number(lossy, "time_mean_ms") / number(clear, "time_mean_ms");
    assert!((ratio * 0.64 - 1.0).abs() < 0.06, "{ratio}");
}

#[test]
fn each_central_has_its_supervision_timeout_unless_the_interval_needs_more() {
    let dir = Workdir::new().with_file(
        "own.toml",
        "interval = '30 ms'\nmtu = 185\npdu = 27\nphy = '1m'\npackets_per_event = 4",
    );
    for (settings, timeout) in [
        ("link.central=iphone", "720 ms"),
        ("link.central=android", "5 s"),
        ("link.central=own.toml", "4 s"),
        ("link.interval=120ms", "720 ms"),
        ("link.interval=500ms", "4 s"),
        ("link.supervision_timeout=6s", "6 s"),
    ] {
        let line = format!("compare --protocol ble-sc --device host --runs 1 --set {settings}");
        assert_eq!(dir.rows(&line)[0]["settings"]["link.supervision_timeout"], timeout);
    }
}

#[test]
fn a_radio_beside_the_chip_draws_its_own_currents() {
    let line = format!("compare {EDHOC} --link lorawan --runs 1");
    let energy = |setting: &str| number(&rows(&format!("{line} {setting}"))[0], "energy_mj");
    let [usual, doubled] = ["", "--set link.transmit_current=52mA"].map(energy);
    let moments = rows(&format!("trace {EDHOC} --link lorawan"));
    let sent = moments.iter().filter(|it| it["kind"] == "packet" && it["side"] == "device");
    // Polls come on top of the frames with data.
    let least = sent.map(|it| number(it, "duration_ms")).sum::<f64>() * 0.026 * 3.0;
    assert!((least..1.3 * least).contains(&(doubled - usual)), "{usual}, {doubled}, {least}");
    assert_eq!(energy("--set device.transmit_current=52mA"), usual);
}

#[test]
fn the_manuals_own_radio_runs() {
    let manual = include_str!("../../../../../docs/reference/links.md");
    let file = manual.split("```toml").nth(1).unwrap().split("```").next().unwrap();
    let dir = Workdir::new().with_file("sub-ghz.toml", file);
    let row = &dir.rows(&format!("compare {EDHOC} --link sub-ghz.toml --runs 1"))[0];
    assert!(number(row, "transfer_ms") > number(row, "air_bytes") * 8.0 / 38.4);

    let dir = dir.with_file("bare.toml", "model = 'frames'\nframe = 64");
    assert_mentions(dir.refusal(&format!("compare {EDHOC} --link bare.toml")), &["link.bit_rate"]);
}

#[test]
fn a_setting_that_the_link_does_not_allow_gets_its_line_cause_and_fix() {
    for (link, setting, fix) in [
        ("thread", "frame = 200", "at most 127"),
        ("thread", "frame = 30", "at least 34"),
        ("lorawan", "hops = 2", "at most 1"),
        ("lorawan", "spreading_factor = 12", "link.data_rate"),
        ("lorawan", "data_rate = 'dr9'", "dr"),
        ("z-wave", "hops = 6", "at most 5"),
        ("wi-sun", "bit_rate = '1 Mbit/s'", "at most 300 kbit/s"),
        ("zigbee", "ack_timeout = '100 us'", "link.ack_delay"),
    ] {
        let text = format!("protocol = 'edhoc'\n[link]\nprofile = '{link}'\n{setting}");
        let message = Workdir::new().with_file("s.toml", text).refusal("compare s.toml");
        assert_mentions(message, &["s.toml:4", setting, fix]);
    }
}

#[test]
fn a_setting_outside_what_was_validated_gets_a_warning() {
    for (setting, is_outside) in
        [("hops=4", false), ("hops=5", true), ("bit_rate=100kbps", true), ("loss=41%", true)]
    {
        let row = &rows(&format!("compare {EDHOC} --link thread --runs 1 --set link.{setting}"))[0];
        assert_eq!(row["warnings"].to_string().contains("outside what was validated"), is_outside);
    }
}

#[test]
fn ml_kem_512_crosses_in_25_ms_by_acl_and_dm5_wins_under_bit_errors() {
    let line = "--set link.packet=dh5,dm5 --set link.bit_error_rate=0%,0.1% --runs 40";
    let all = rows(&format!("compare {ACL} {line}"));
    let time = |packet: &str, errors: &str| {
        let is_it = |row: &&serde_json::Value| {
            row["settings"]["link.packet"] == packet
                && row["settings"]["link.bit_error_rate"] == errors
        };
        number(all.iter().find(is_it).unwrap(), "detail.key_transfer_ms")
    };
    assert_eq!(all[0]["detail"]["key_packets"], serde_json::json!([3, 3]));
    assert!(time("dh5", "0%") <= 25.0 && time("dh5", "0%") < time("dm5", "0%"));
    assert!(time("dh5", "0.1%") > 3.0 * time("dm5", "0.1%"));

    let curve = &rows("compare --kem p256 --runs 1 --set handshake.transfer=acl")[0];
    assert_mentions(&curve["warnings"], &["go by lmp"]);
}

#[test]
fn pairing_in_the_host_pays_for_each_crossing() {
    let line = "--set handshake.location=host --set link.hci_latency=5ms,10ms";
    let [near, far] = &rows(&format!("compare --kem ml-kem-512 --runs 1 {line}"))[..] else {
        panic!()
    };
    // 100 PDUs and their answers each cross twice.
    let added = number(far, "detail.key_transfer_ms") - number(near, "detail.key_transfer_ms");
    assert!((added / (400.0 * 5.0) - 1.0).abs() < 0.01, "{added} ms");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn tshark_reads_the_captures() {
    for link in ["bt-pan", "thread", "lorawan"] {
        let packets = dissect(&format!("{EDHOC} --link {link}"), &["frame.protocols"]);
        assert!(packets.len() >= 4 && packets.iter().all(|it| it[0].contains("udp:coap")));
    }
    let packets = dissect(ACL, &["btl2cap.cid", "btl2cap.length", "_ws.malformed"]);
    let frames: Vec<_> = packets.iter().filter(|it| it[0] == "0x003e").map(|it| &it[1]).collect();
    assert_eq!(frames, ["335", "335", "142", "335", "335", "110"]);
    assert!(packets.iter().all(|it| it[2].is_empty()));
}
