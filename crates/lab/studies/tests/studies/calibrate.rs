mod trace;

use std::fs;

use pqair_lab::Error;
use pqair_studies::calibrate::{Calibration, Fit, Provenance, calibrate};
use serde_json::Value;

use crate::support::{Workdir, assert_mentions, number};

/// A board that differs from its starting profile in every figure that can be fitted.
const TRUTH: [(&str, f64, &str); 7] = [
    ("clock", 48.0, "MHz"),
    ("wait_states", 3.0, ""),
    ("run_current", 9.0, "mA"),
    ("idle_current", 800.0, "uA"),
    ("transmit_current", 21.0, "mA"),
    ("receive_current", 12.0, "mA"),
    ("radio_wakeup", 450.0, "us"),
];
const START: &str = "runs = 2\n[device]\nprofile = 'stm32f303'\n";

fn on_the_true_board(line: &str) -> Vec<Value> {
    let sets = TRUTH.map(|(key, value, unit)| format!("--set device.{key}={value}{unit}"));
    Workdir::new().rows(&format!("{line} --runs 2 --device stm32f303 {}", sets.join(" ")))
}

fn operation(kem: &str) -> String {
    let rows = on_the_true_board(&format!("bench --kem {kem} --set device.build=small"));
    let time_ms = number(&rows[0], "cycles") / 48e3;
    format!("[[measurement]]\nkem = '{kem}'\noperation = 'keygen'\ntime = '{time_ms} ms'\n")
}

fn handshake(keys: &[(&str, &str)]) -> String {
    let flags: String = keys.iter().map(|(key, value)| format!(" --set {key}={value}")).collect();
    let row = &on_the_true_board(&format!("compare{flags}"))[0];
    let keys: String = keys.iter().map(|(key, value)| format!("{key} = '{value}'\n")).collect();
    let (time, energy) = (number(row, "time_mean_ms"), number(row, "energy_mj"));
    format!("[[measurement]]\n{keys}time = '{time} ms'\nenergy = '{energy} mJ'\n")
}

/// Fits a profile to the measurements in `name`, and saves it as `out`.
fn fit_to(dir: &Workdir, name: &str, out: &str) -> Result<Calibration, Error> {
    let calibration = calibrate(&dir.path(name), &dir.path(out))?;
    fs::write(dir.path(out), &calibration.profile).unwrap();
    Ok(calibration)
}

/// The fit to these measurements, and a directory that has it as `chip.toml`.
fn fit(measurements: String) -> (Calibration, Workdir) {
    let dir = Workdir::new().with_file("b.toml", measurements);
    (fit_to(&dir, "b.toml", "chip.toml").unwrap(), dir)
}

fn refusal(measurements: String) -> String {
    let dir = Workdir::new().with_file("b.toml", measurements);
    dir.message(fit_to(&dir, "b.toml", "chip.toml"))
}

fn figure<'a>(fitted: &'a Calibration, key: &str) -> &'a Fit {
    fitted.figures.iter().find(|it| it.key == key).unwrap()
}

#[track_caller]
fn assert_recovered(fitted: &Calibration, key: &str, tolerance: f64) {
    let (_, truth, unit) = TRUTH.into_iter().find(|(known, ..)| *known == key).unwrap();
    let row = figure(fitted, key);
    let value: f64 = row.value.trim_end_matches(unit).trim().parse().unwrap();
    assert_eq!(row.status, Provenance::Fitted, "{row:?}");
    assert!((value / truth - 1.0).abs() <= tolerance, "{row:?}");
}

#[test]
fn known_figures_are_recovered_from_the_labs_own_results() {
    let le = |kem, key, value| handshake(&[("protocol", "ble-pair"), ("kem", kem), (key, value)]);
    let measurements = [
        operation("ml-kem-512"),
        operation("p256"),
        le("ml-kem-512", "link.interval", "7.5ms"),
        le("ml-kem-512", "link.interval", "100ms"),
        le("ml-kem-1024", "link.pdu", "27"),
        le("p256", "link.interval", "7.5ms"),
        "[[measurement]]\nstate = 'transmit'\ncurrent = '21.8 mA'\n".into(),
        "[[measurement]]\nstate = 'receive'\ncurrent = '12.8 mA'\n".into(),
    ];
    let text = START.to_owned() + &measurements.map(|it| it + "accuracy = '0.05%'\n").concat();
    let (fitted, dir) = fit(text);
    for (key, ..) in TRUTH {
        assert_recovered(&fitted, key, 0.001);
    }
    assert!(fitted.warnings.is_empty(), "{:?}", fitted.warnings);

    assert_eq!(fitted.profile.matches("source = \"fitted on measurement").count(), TRUTH.len());
    // The profile predicts a handshake that it was not fitted on.
    let unseen = "compare --protocol bredr --kem ml-kem-768";
    let ours = &dir.rows(&format!("{unseen} --runs 2 --device chip.toml"))[0];
    for field in ["time_ms", "energy_mj"] {
        let error = number(ours, field) / number(&on_the_true_board(unseen)[0], field) - 1.0;
        assert!(error.abs() < 0.001, "{field} is off by {error}");
    }
}

#[test]
fn handshakes_alone_give_the_clock() {
    let classic = |kem| handshake(&[("protocol", "bredr"), ("kem", kem)]);
    let text = format!("{START}wait_states = 3\n{}{}", classic("p256"), classic("x25519"));
    let (fitted, _) = fit(text);
    assert_recovered(&fitted, "clock", 0.04);
    assert_eq!(figure(&fitted, "wait_states").status, Provenance::Given);
    assert_eq!(figure(&fitted, "radio_wakeup").status, Provenance::Undetermined);
}

#[test]
fn what_the_measurements_cannot_determine_is_said_and_kept() {
    let text = format!("{START}{}current = '9 mA'\n", operation("p256"));
    let (fitted, dir) = fit(text);
    assert_recovered(&fitted, "run_current", 0.0);
    assert_mentions(figure(&fitted, "clock").note.as_ref().unwrap(), &["effective"]);
    for key in ["wait_states", "idle_current", "transmit_current", "receive_current"] {
        let row = figure(&fitted, key);
        assert_eq!((row.status, Some(&row.value)), (Provenance::Undetermined, row.before.as_ref()));
    }
    assert_mentions(fitted.warnings.concat(), &["small residuals prove nothing"]);
    let row = &dir.rows("compare --kem p256 --runs 1 --device chip.toml")[0];
    assert_mentions(&row["warnings"], &["assumed", "device.idle_current"]);
}

#[test]
fn readings_that_disagree_show_in_the_residuals() {
    let run = |current| format!("[[measurement]]\nstate = 'run'\ncurrent = '{current} mA'\n");
    let (fitted, _) = fit([START, &run(9), &run(9), &run(11)].concat());
    assert_mentions(fitted.warnings.concat(), &["current of measurement 3 (run) is off by -"]);
}

#[test]
fn a_measurement_that_is_unclear_gets_its_line() {
    for (keys, line, fix) in [
        ("time = '5 ms'", 4, "say what was measured"),
        ("state = 'idle'", 4, "that you measured"),
        ("operation = 'sign'\ntime = '5 ms'", 4, "name the `signature`"),
        ("state = 'idle'\ncurent = '5 mA'", 6, "did you mean `current`"),
        ("state = 'idle'\ncurrent = 5", 6, "no unit"),
        ("kem = ['p256', 'x25519']", 5, "not a list"),
        ("device.clock = '8 MHz'", 5, "under `[device]`"),
    ] {
        let message = refusal(format!("{START}[[measurement]]\n{keys}"));
        assert_mentions(message, &[&format!("b.toml:{line}:"), fix]);
    }
}

#[test]
fn a_reading_that_spoils_the_fit_is_not_called_missing() {
    let states = [("idle", "5 uA"), ("run", "7 mA"), ("transmit", "1 uA"), ("receive", "9 mA")];
    let states =
        states.map(|(it, is)| format!("[[measurement]]\nstate = '{it}'\ncurrent = '{is}'\n"));
    let text = START.to_owned() + &states.concat();
    let (fitted, _) = fit(text);
    assert_mentions(
        figure(&fitted, "transmit_current").note.as_ref().unwrap(),
        &["readings disagree"],
    );
}

#[test]
fn a_radio_beside_the_chip_leaves_the_chips_currents_alone() {
    let keys = "protocol = 'edhoc'\nsignature = 'ecdsa-p256'\nlink.profile = 'lorawan'";
    let text = format!("{START}[[measurement]]\n{keys}\nenergy = '1 J'");
    let (fitted, dir) = fit(text);
    assert_eq!(figure(&fitted, "transmit_current").status, Provenance::Undetermined);
    assert_mentions(
        format!("{:?} {:?}", fitted.figures, fitted.warnings),
        &["a radio that is not the chip's"],
    );
    let modelled = fitted.residuals[0].modelled.unwrap();
    let line = "compare --protocol edhoc --signature ecdsa-p256 --link lorawan --runs 2";
    let row = &dir.rows(&format!("{line} --device chip.toml"))[0];
    assert!((number(row, "energy_mj") / modelled - 1.0).abs() < 1e-3);
}

#[test]
fn an_accelerator_is_kept_and_its_work_is_not_taken_for_the_cores() {
    let text = |it| format!("{START}accelerator = 'engine.toml'\n{}", operation(it));
    let dir = Workdir::new().with_file("engine.toml", "p256.keygen = '18 ms'");
    let dir = dir.with_file("fast.toml", text("p256")).with_file("b.toml", text("ml-kem-512"));
    let message = dir.message(fit_to(&dir, "fast.toml", "chip.toml"));
    assert_mentions(message, &["device.accelerator.p256.keygen"]);

    fs::create_dir(dir.path("out")).unwrap();
    for path in ["chip.toml", "out/chip.toml"] {
        fit_to(&dir, "b.toml", path).unwrap();
        dir.rows(&format!("compare --kem p256 --runs 1 --device {path}"));
    }
    assert_mentions(fs::read_to_string(dir.path("chip.toml")).unwrap(), &["= \"engine.toml\""]);
}

#[test]
fn an_impossible_fit_is_refused() {
    let state = |it, is| format!("[[measurement]]\nstate = '{it}'\ncurrent = '{is}'\n");
    let keygen = "[[measurement]]\nkem = 'p256'\noperation = 'keygen'\n";
    for (measurements, fault) in [
        (state("idle", "5 mA") + &state("run", "2 mA"), "run_current of 2 mA (from measurement 2)"),
        (state("idle", "20 mA"), "as in stm32f303, since nothing measures it"),
        (format!("{keygen}current = '9 uA'"), "below an idle_current"),
        (format!("{keygen}time = '15 us'"), "need a clock of"),
    ] {
        let message = refusal(format!("{START}{measurements}"));
        assert_mentions(message, &["the fit is impossible", fault]);
    }
}

#[test]
fn a_slip_in_a_unit_gets_a_warning() {
    let warnings = |current: &str| {
        let measured = format!("{START}[[measurement]]\nstate = 'run'\ncurrent = '{current}'\n");
        let dir = Workdir::new().with_file("m.toml", measured);
        calibrate(&dir.path("m.toml"), &dir.path("p.toml")).unwrap().warnings.join("\n")
    };
    assert_mentions(warnings("9 A"), &["run_current comes out at 9 A", "units"]);
    assert!(!warnings("9 mA").contains("units"));
}
