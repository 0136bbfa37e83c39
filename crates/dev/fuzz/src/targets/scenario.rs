//! Scenarios, measurements, earlier results, the values of flags, and traces of current.

use std::fs;

use pqair_lab::settings::Measurements;
use pqair_lab::{Cases, Earlier, Row, Scenario};
use pqair_studies::calibrate::{self, PowerTrace, TraceOptions};
use pqair_testkit::in_checkout;

use super::{accepted, file};
use crate::Part;

pub const SCENARIOS: Part = Part { run, seeds };
pub const POWER_TRACES: Part = Part { run: |input| drop(read_trace(input)), seeds: traces };

fn run(input: &[u8]) {
    // A scenario can name other files, and none outside this directory is to be opened.
    if input.iter().any(|byte| b"/\\".contains(byte)) {
        return;
    }
    let path = file("input.toml", input);
    accepted(Earlier::<Row>::load(&path));
    accepted(Measurements::load(&path));
    let mut scenario = accepted(Scenario::load(&path));
    if let Some((key, values)) = str::from_utf8(input).ok().and_then(|it| it.split_once('=')) {
        accepted(scenario.get_or_insert_default().set(key, values));
    }
    scenario.map(|scenario| accepted(Cases::of(&scenario)));
}

fn seeds() -> Vec<Vec<u8>> {
    let examples = in_checkout("examples/scenarios");
    let files = fs::read_dir(examples).unwrap().map(|it| fs::read_to_string(it?.path()));
    let written = [
        calibrate::TEMPLATE,
        "link.interval=30ms,0.05 s",
        "\u{feff}Protocol = 'BLE pair'\r\n[link]\r\nloss = ['0,5%', 1]\r\nmtu = 23",
        "kem = 'k'\n[algorithms.k]\nkind = 'kem'\npublic_key_bytes = 800\nsecret_key_bytes = 9\n\
         ciphertext_bytes = 768\nsource = 'a paper'\ncycles.keygen = 1\nstack_bytes.encaps = 2",
        "protocol = 'edhoc'\nlink.profile = ['lorawan', 'thread']\nlink.loss = '5%'\nlink.hops = 2",
        r#"{"schema": 1, "rows": [{"name": "a", "status": "ok", "settings": {}}]}"#,
    ];
    let all = files.map(Result::unwrap).chain(written.map(String::from));
    let without_remarks = |text: String| {
        let lines = text.lines().map(|line| line.split('#').next().unwrap_or_default());
        lines.collect::<Vec<_>>().join("\n").replace(['/', '\\'], " ").into()
    };
    all.map(without_remarks).collect()
}

fn read_trace(input: &[u8]) -> Option<String> {
    let trace = PowerTrace::load(&file("Main current - 1.csv", input), TraceOptions::default());
    accepted(trace).map(|it| it.measurements())
}

fn traces() -> Vec<Vec<u8>> {
    let export = |header: &str, row: fn(u32, u32) -> String| {
        let rows = (0..60).map(|at| row(at, if at / 10 == 2 { 5000 } else { 3 }));
        Vec::from_iter([header.into()].into_iter().chain(rows)).join("\r\n").into_bytes()
    };
    let seeds = [
        export("Timestamp(ms),Current(uA)", |at, current| format!("{at},{current}.5")),
        export("time (s);current [mA];voltage_v", |at, current| {
            format!("0,{at:03};{current},1;3,0")
        }),
        export("\"Timestamp\",\"Value\"", |at, current| {
            format!("2027-01-01T00:00:00.{at:03}Z,{current}e-6")
        }),
    ];
    assert!(read_trace(&seeds[0]).is_some());
    seeds.into()
}
