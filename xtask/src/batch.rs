//! `cargo xtask batch`: the rate and memory of `pqair pki batch`, beside a loop over `openssl`.
//! It reads Linux's `/proc`.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use crate::{Outcome, cargo, root, run, temporary_directory, tools, write};

const UNITS: u32 = 100_000;
const OPENSSL_UNITS: u32 = 500;
/// One process for each unit, which is the fewest that OpenSSL needs for a key and a certificate.
const OPENSSL_LOOP: &str = r#"mkdir loop && for serial in $(seq "$1"); do
  "$0" req -x509 -quiet -newkey ML-DSA-44 -noenc -subj "/CN=$serial" -days 3650 -CA ca.pem -CAkey ca.key \
    -addext basicConstraints=critical,CA:FALSE -addext keyUsage=critical,digitalSignature \
    -addext extendedKeyUsage=clientAuth -keyout "loop/$serial.key" -out "loop/$serial.pem" 2>>log || exit
done"#;

/// Units for each second.
struct Rates {
    by_clock: f64,
    by_processor: f64,
}

/// Measures a release build, or else the program that `$PQAIR` names.
pub fn print() -> Outcome {
    tools::install()?;
    let pqair = match env::var_os("PQAIR") {
        Some(program) => PathBuf::from(program),
        None => {
            run(cargo().args(["build", "--release", "--locked", "--bin", "pqair"]))?;
            env::var_os("CARGO_TARGET_DIR")
                .map_or(root().join("target"), PathBuf::from)
                .join("release/pqair")
        }
    };
    let directory = temporary_directory()?;
    let home = directory.path();
    run(Command::new(&pqair).args(["pki", "init"]).arg(home))?;

    println!(
        "| Program | Units | Each second | Each processor second | Peak memory |\n|---|--:|--:|--:|--:|"
    );
    let batch = |units: u32| {
        let rows: String = (0..units).map(|number| format!("SN{number:08}\n")).collect();
        write(&home.join("units.csv"), &format!("serial\n{rows}"))?;
        let mut command = Command::new(&pqair);
        command.args(["pki", "batch", "units.csv", "--ca", "ca.pem", "--out", &units.to_string()]);
        measure("`pqair pki batch`", units, command.current_dir(home), true)
    };
    batch(UNITS / 10)?;
    let ours = batch(UNITS)?;
    let mut shell = Command::new("sh");
    shell.args(["-c", OPENSSL_LOOP]).arg(tools::directory().join("conda/bin/openssl"));
    shell.arg(OPENSSL_UNITS.to_string()).current_dir(home);
    let theirs = measure("A loop over `openssl`", OPENSSL_UNITS, &mut shell, false)?;
    println!(
        "\nThe batch is {:.1} times as fast by the clock, and {:.1} times by processor time.",
        ours.by_clock / theirs.by_clock,
        ours.by_processor / theirs.by_processor
    );
    Ok(())
}

/// Runs a command that issues so many units, and prints its row.
fn measure(name: &str, units: u32, command: &mut Command, has_peak: bool) -> Result<Rates, String> {
    let (start, before) = (Instant::now(), children_secs()?);
    let mut child = command.spawn().map_err(|error| format!("cannot run {command:?}: {error}"))?;
    let mut peak_kib = 0.0;
    let status = loop {
        peak_kib = peak_kib_of(child.id()).unwrap_or(peak_kib);
        match child.try_wait().map_err(|error| error.to_string())? {
            Some(status) => break status,
            None => thread::sleep(Duration::from_millis(20)),
        }
    };
    if !status.success() {
        return Err(format!("{command:?} ended with {status}"));
    }
    let by_clock = f64::from(units) / start.elapsed().as_secs_f64();
    let by_processor = f64::from(units) / (children_secs()? - before);
    let peak = if has_peak { format!("{:.1} MiB", peak_kib / 1024.0) } else { String::new() };
    println!("| {name} | {units} | {by_clock:.0} | {by_processor:.0} | {peak} |");
    Ok(Rates { by_clock, by_processor })
}

fn peak_kib_of(process: u32) -> Option<f64> {
    let status =
        fs::read_to_string(Path::new("/proc").join(process.to_string()).join("status")).ok()?;
    status.split_once("VmHWM:")?.1.split_whitespace().next()?.parse().ok()
}

/// The user and system time of the children that have ended: `cutime` and `cstime` in proc(5).
fn children_secs() -> Result<f64, String> {
    const TICKS_EACH_SECOND: f64 = 100.0;
    let stat =
        fs::read_to_string("/proc/self/stat").map_err(|it| format!("this needs /proc: {it}"))?;
    let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
    Ok(fields.skip(13).take(2).flat_map(str::parse::<f64>).sum::<f64>() / TICKS_EACH_SECOND)
}
