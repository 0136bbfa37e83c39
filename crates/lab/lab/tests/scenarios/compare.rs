use serde_json::{Value, json};

use crate::support::{Workdir, algorithms, assert_mentions, dissect, number, rows};

#[test]
fn the_main_job_gives_a_row_for_each_kem() {
    let line =
        "compare --protocol bredr --kem p256,ml-kem-512,ml-kem-768,ml-kem-1024 --device stm32f303";
    let rows = rows(line);
    assert_eq!(rows.len(), 4);
    for row in &rows {
        assert_eq!([&row["status"], &row["basis"]], ["ok", "emulated"]);
        assert_eq!(row["completed"], row["runs"]);
        assert_eq!(row["detail"]["authenticated"], true);
        assert!(number(row, "ram_bytes") > number(row, "stack_bytes"));
        let compute_ms = number(row, "device_cycles") / 36_864.0;
        assert!((compute_ms - number(row, "device_compute_ms")).abs() < 0.01);
    }
    for field in ["time_ms", "packets", "payload_bytes", "air_bytes", "energy_mj", "ram_bytes"] {
        assert!(rows.is_sorted_by(|a, b| number(a, field) < number(b, field)), "{field}");
    }
}

#[test]
fn keys_take_the_packets_and_the_time_that_their_sizes_give() {
    let expected = [(4, 4, 10.0), (5, 5, 12.5), (51, 49, 125.0), (75, 69, 180.0), (99, 99, 247.5)];
    for role in ["initiator", "responder"] {
        let kems = "p192,p256,ml-kem-512,ml-kem-768,ml-kem-1024";
        let rows = rows(&format!("compare --kem {kems} --runs 1 --set handshake.role={role}"));
        assert_eq!(rows.len(), expected.len());
        for (row, (first, second, time)) in rows.iter().zip(expected) {
            assert_eq!(row["detail"]["key_packets"], json!([first, second]));
            assert_eq!(number(row, "detail.key_transfer_ms"), time, "{}", row["name"]);
        }
    }
}

#[test]
fn key_transfer_counts_missed_slots_and_leaves_computation_out() {
    let rows = rows(
        "compare --kem ml-kem-512 --runs 1 --set device.clock=64MHz,1MHz --set link.reply_slots=0,1,2",
    );
    let transfers: Vec<_> = rows.iter().map(|row| number(row, "detail.key_transfer_ms")).collect();
    assert_eq!(transfers, [125.0, 250.0, 375.0, 125.0, 250.0, 375.0]);
    assert!(number(&rows[3], "time_ms") > 5.0 * number(&rows[0], "time_ms"));
}

#[test]
fn every_kem_pairs_by_every_method_in_both_roles() {
    let kems: Vec<_> = algorithms().into_iter().filter(|row| row["kind"] == "kem").collect();
    let names: Vec<_> = kems.iter().map(|row| row["name"].as_str().unwrap()).collect();
    let rows = rows(&format!(
        "compare --kem {} --runs 1 --set handshake.role=initiator,responder \
         --set handshake.association=just-works,numeric,passkey,oob",
        names.join(",")
    ));
    assert_eq!(rows.len(), 8 * names.len());
    for row in rows {
        let just_works = row["settings"]["handshake.association"] == "just-works";
        assert_eq!(row["completed"], 1, "{row:#}");
        assert_eq!(row["detail"]["authenticated"], !just_works);
        assert_eq!(row["warnings"].to_string().contains("unauthenticated"), just_works);
    }
}

#[test]
fn each_measure_goes_further_than_the_one_before() {
    let rows =
        rows("compare --kem p256 --runs 20 --set measure=key-exchange,handshake,transaction");
    for field in ["time_ms", "packets", "energy_mj"] {
        assert!(rows.is_sorted_by(|a, b| number(a, field) < number(b, field)), "{field}");
    }
    assert_eq!(rows[1]["payload_bytes"], rows[2]["payload_bytes"]);
}

#[test]
fn work_done_ahead_saves_time_and_no_cycles() {
    let rows = rows("compare --kem ml-kem-512 --runs 1 --set handshake.precompute=false,true");
    assert!(number(&rows[0], "time_ms") - number(&rows[1], "time_ms") > 7.0);
    assert!(
        (number(&rows[0], "device_cycles") / number(&rows[1], "device_cycles") - 1.0).abs() < 0.01
    );
}

#[test]
fn loss_costs_time_packets_and_energy_and_widens_the_tail() {
    let rows = rows("compare --kem ml-kem-512 --runs 100 --set link.loss=0%,5%,30%");
    for field in ["time_ms", "time_p99_ms", "packets", "energy_mj", "detail.key_transfer_ms"] {
        assert!(rows.is_sorted_by(|a, b| number(a, field) < number(b, field)), "{field}");
    }
    assert!(number(&rows[2], "time_p99_ms") > number(&rows[2], "time_ms"));
    assert_eq!(rows[2]["detail"]["key_packets"], json!([51, 49]));
}

#[test]
fn timeouts_give_failed_rows_that_say_which() {
    let dead = &rows("compare --kem p256 --runs 2 --set link.loss=100%")[0];
    let slow = &rows("compare --kem p256 --runs 1 --peer stm32f303 --set peer.clock=5kHz")[0];
    for row in [dead, slow] {
        assert_eq!(
            [&row["status"], &row["completed"], &row["time_ms"]],
            [&json!("failed"), &json!(0), &Value::Null]
        );
    }
    assert_mentions(&dead["warnings"], &["2 of 2 runs failed", "supervision timeout"]);
    assert_mentions(&slow["warnings"], &["the device gave up", "time"]);
}

#[test]
fn a_case_that_is_too_large_says_by_how_much() {
    let needed = number(&rows("compare --kem ml-kem-768 --runs 1")[0], "ram_bytes");
    let line = format!("compare --kem ml-kem-768 --runs 1 --set device.ram={needed}B");
    let rows = rows(&format!("{line} --set device.reserved_ram=0B,100B"));
    assert_eq!([&rows[0]["status"], &rows[1]["status"]], ["ok", "does-not-fit"]);
    assert_mentions(&rows[1]["warnings"], &["RAM is short by 100 bytes"]);
}

#[test]
fn a_row_does_not_depend_on_its_neighbours() {
    let alone = rows("compare --kem ml-kem-512 --runs 20 --set link.loss=20%");
    let among = rows("compare --kem p256,ml-kem-512 --runs 20 --set link.loss=50%,20%");
    for field in ["time_mean_ms", "device_cycles", "energy_mj"] {
        assert_eq!(alone[0][field], among[3][field]);
    }
}

#[test]
fn a_key_that_does_not_apply_is_null_and_multiplies_nothing() {
    let rows =
        rows("compare --kem p256 --runs 1 --signature ml-dsa-44,falcon-512 --set link.rtt=1ms,2ms");
    assert_eq!(rows.len(), 1);
    assert_eq!(rows[0]["signature"], Value::Null);
    assert_eq!(rows[0]["settings"].get("link.rtt"), Some(&Value::Null));
}

#[test]
fn a_profile_of_the_users_own_is_found_beside_the_scenario() {
    let chip = "clock = '48 MHz'\nram = '64 KiB'\nflash = '512 KiB'\nwait_states = 0\n\
                flash_width = '4 B'\ncache = '0 B'";
    let dir = Workdir::new()
        .with_file("chip.toml", chip)
        .with_file("s.toml", "runs = 1\ndevice = ['chip.toml', 'cortex-m4']");
    let rows = dir.rows("compare s.toml");
    assert_eq!(rows[0]["energy_mj"], Value::Null);
    let slowdown = number(&rows[1], "device_compute_ms") / number(&rows[0], "device_compute_ms");
    assert!((slowdown - 2.0).abs() < 0.01);
}

#[test]
fn stated_costs_stand_in_for_the_emulator() {
    let line = "compare --kem p256 --runs 1 --set device.pricing=stated --set device.costs.p256.keygen=100ms";
    assert_mentions(Workdir::new().refusal(line), &["costs.p256.decaps"]);
    let row = &rows(&format!("{line} --set device.costs.p256.decaps=3686400"))[0];
    assert_eq!([&row["basis"], &row["ram_bytes"]], [&json!("published"), &Value::Null]);
    assert_eq!(number(row, "device_compute_ms"), 200.0);
}

#[test]
fn the_parts_of_the_time_add_up_to_it() {
    for row in rows("compare --protocol bredr,ble-pair --runs 5 --set link.loss=10%") {
        let parts = row["time_split"].as_object().unwrap().values().map(|it| it.as_f64().unwrap());
        assert!(parts.clone().all(|part| part > 0.0), "{row:#}");
        assert!((parts.sum::<f64>() - number(&row, "time_mean_ms")).abs() < 1e-4);
    }
}

#[test]
fn too_many_runs_are_refused_with_their_number() {
    let line = "compare --kem p256 --runs 1000000 --seed 1,2,3,4,5,6,7,8,9,10,11";
    assert_mentions(Workdir::new().refusal(line), &["11000000 runs", "limit is 10000000"]);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn tshark_reads_a_classic_pairing_as_lmp() {
    for (kem, payloads, commitments) in [("p256", 8, 40), ("ml-kem-512", 98, 40)] {
        let case = format!("--kem {kem} --set handshake.association=passkey");
        let moments = rows(&format!("trace {case}"));
        let packets = dissect(&case, &["frame.protocols", "btlmp.opcode.opcode", "_ws.expert"]);
        assert_eq!(packets.len(), moments.iter().filter(|it| it["kind"] == "packet").count());
        for packet in &packets {
            assert_eq!([&packet[0], &packet[2]], ["bluetooth:btbredr_rf:btlmp", ""]);
        }
        let count = |opcode: &str| packets.iter().filter(|packet| packet[1] == opcode).count();
        assert_eq!(
            [count("61"), count("62"), count("63"), count("65")],
            [2, payloads, commitments, 2]
        );
    }
}

#[test]
fn a_setting_that_takes_no_time_changes_no_run() {
    let times = |set: &str| {
        let line = "compare --protocol ble-pair --device nrf52840 --set link.loss=20% --runs 20";
        let row = &rows(&format!("{line} --set {set}"))[0];
        ["time_ms", "time_mean_ms", "time_p99_ms"].map(|it| number(row, it))
    };
    let usual = times("seed=1");
    for set in
        ["device.reserved_flash=801KiB", "device.run_current=3.31mA", "link.sleep_current=1uA"]
    {
        assert_eq!(times(set), usual, "{set}");
    }
    assert_ne!(times("seed=2"), usual);
}
