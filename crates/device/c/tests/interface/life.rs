//! A device's credentials from the factory to its retirement, in C, against the real gateway.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use pqair_pki::UnixTime;
use pqair_storage::{Kind, MemoryStorage, SingleRecord, Slot};
use pqair_testkit::{assert_mentions, mosquitto, output_of};

use crate::misuse::program;
use crate::mqtt::watch;
use crate::qemu::memory;
use crate::{cmake, directory, export_keys, gateway, pqair};

/// As `flash.h` has it.
const SLOT_LEN: usize = 4096;
const FLASH_LEN: usize = pqair_enrol::SLOTS as usize * SLOT_LEN;
const DELIVERED: &str = "the gateway has the reading\n";

fn run(directory: &Path, line: &str) -> String {
    output_of(&mut pqair(directory, line))
}

/// `renewing.c` on its board, whose flash is a file.
struct Sensor {
    program: PathBuf,
    flash: PathBuf,
}

impl Sensor {
    /// It has the credential `NAME.pem`, and trusts `keys/ca.pem`.
    fn build(directory: &Path, name: &str, port: &str, options: &str) -> Self {
        let build = directory.join(format!("sensor-{}", options.replace(';', "-")));
        fs::create_dir_all(build.join("keys")).unwrap();
        for (from, to) in [(name, "client.pem"), (name, "client.key"), ("keys/ca", "ca.pem")] {
            let from = directory.join(from).with_extension(Path::new(to).extension().unwrap());
            fs::copy(from, build.join("keys").join(to)).unwrap();
        }
        export_keys(&build, "keys/ca.pem");
        let settings =
            [("KEYS", build.to_str().unwrap()), ("GATEWAY_PORT", port), ("RENEWING", options)];
        let settings = settings.map(|(name, value)| format!("-D{name}={value}"));
        let program = cmake("examples/c/qemu", &build, "renewing-sensor", &settings);
        let sensor = Self { program, flash: build.join("flash") };
        sensor.erase();
        sensor
    }

    fn erase(&self) {
        File::create(&self.flash).unwrap().set_len(16 << 20).unwrap();
    }

    /// Runs it from a reset. Its power fails at that step of its flash, unless that is 0.
    fn boot(&self, step: u32) -> String {
        let mut flash = File::options().write(true).open(&self.flash).unwrap();
        flash.seek(SeekFrom::Start(FLASH_LEN as u64)).unwrap();
        flash.write_all(&step.to_le_bytes()).unwrap();
        let line = "300 qemu-system-arm -machine mps2-an386,memory-backend=flash -nic user \
                    -nographic -semihosting -object";
        let memory = "memory-backend-file,id=flash,size=16M,share=on,mem-path=flash";
        let mut qemu = Command::new("timeout");
        qemu.current_dir(self.flash.parent().unwrap()).args(line.split_whitespace());
        let run = qemu.args([memory, "-kernel"]).arg(&self.program).output().unwrap();
        String::from_utf8([run.stdout, run.stderr].concat()).unwrap()
    }

    /// What each slot holds whole.
    fn records(&self) -> Vec<Option<Vec<u8>>> {
        let mut bytes = vec![0; FLASH_LEN];
        File::open(&self.flash).unwrap().read_exact(&mut bytes).unwrap();
        let flash = &mut MemoryStorage::new(bytes, SLOT_LEN);
        let record = |slot| {
            let kind = if slot < 4 { Kind::CREDENTIAL } else { Kind::TRUST_ANCHORS };
            let found = SingleRecord::new(kind, Slot(slot)).find(flash).unwrap();
            found.map(|it| it.in_place(flash).to_vec())
        };
        (0..pqair_enrol::SLOTS).map(record).collect()
    }

    /// Boots it until it gets a reading through, with its power failing a step later each time. The
    /// count begins again whenever its records are as they have never been. Returns how often it failed.
    fn limp(&self) -> usize {
        let (mut seen, mut step, mut failures) = (HashSet::new(), 0, Vec::new());
        loop {
            let shape: Vec<_> = self.records().iter().map(Option::is_some).collect();
            step = if seen.insert(shape) { 1 } else { step + 1 };
            let printed = self.boot(step);
            let Some((_, place)) = printed.split_once("power fails ") else {
                assert!(printed.contains(DELIVERED) && !printed.contains("error"), "{printed}");
                assert_eq!(BTreeSet::from_iter(&failures).len(), 3, "{failures:?}");
                return failures.len();
            };
            failures.push(place.to_owned());
        }
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_sensor_lives_its_whole_life_and_loses_power_at_each_step() {
    let directory = &directory("life");
    run(directory, "pki init factory --ca ecdsa-p256");
    run(directory, "pki init keys --ca ecdsa-p256 --server ml-kem-512");
    fs::write(directory.join("units.csv"), "serial\n0041\n0042\n").unwrap();
    run(directory, "pki batch units.csv --ca factory/ca.pem --algorithm ml-kem-512 --out units");

    let (_broker, broker) = mosquitto(directory);
    let next_message = watch(broker);
    let start = |port: &str, flags: &str| {
        let common = format!(
            "--coap 127.0.0.1:{port} --block-size 512 --broker mqtt://127.0.0.1:{broker} \
             --state store.sqlite --factory-ca factory/ca.pem"
        );
        gateway(directory, &format!("{common} {flags}"))
    };
    let has_reported = || assert_eq!(next_message(), "devices/0042/temperature 21.5 deg\n");
    let issued = |ca: &str| {
        run(directory, &format!("pki list --ca {ca} --state store.sqlite"))
            .matches("CN=0042")
            .count()
    };
    let old = "--cert keys/server.pem --key keys/server.key --ca keys/ca.pem";

    // With a quarter of an hour to live, the first certificate is due at the next check-in.
    let (mut gateway, port) = start("0", &format!("{old} --issuer keys/ca.pem --issue-days 0.01"));
    let port = &port;
    let sensor = Sensor::build(directory, "units/0042", port, "");
    let enrolling = sensor.limp();
    gateway.await_line("CN=0042: enrolled with ml-kem-512");
    has_reported();
    let (first, before) = (sensor.records(), issued("keys/ca.pem"));

    drop(gateway);
    let (mut gateway, _) = start(port, &format!("{old} --issuer keys/ca.pem"));
    let renewing = sensor.limp();
    gateway.await_line("CN=0042: renewed with ml-kem-512");
    has_reported();
    let second = sensor.records();
    assert!(first != second && issued("keys/ca.pem") == before + 1);
    let printed = sensor.boot(1);
    has_reported();
    let date = printed.lines().find_map(|line| line.strip_prefix("date ")?.parse::<u64>().ok());
    assert!(
        sensor.records() == second && UnixTime::now().as_secs() - date.unwrap() < 600,
        "{printed}"
    );

    drop(gateway);
    run(directory, "pki roll --ca keys/ca.pem --algorithm ml-dsa-44 --out new.pem");
    run(
        directory,
        "pki issue --ca new.pem --algorithm ml-kem-512 --usage server --name localhost --out gw.pem",
    );
    let new = "--cert gw.pem --key gw.key --issuer new.pem";
    let (gateway, _) = start(port, &format!("{old} {new}"));
    let moving = sensor.limp();
    has_reported();
    assert_eq!(issued("new.pem"), 1);
    run(directory, "pki export new.pem --as der --out new.der");
    let roots: Vec<_> = sensor.records().drain(4..).flatten().collect();
    assert_eq!(roots, [fs::read(directory.join("new.der")).unwrap()]);

    drop(gateway);
    let (gateway, _) = start(port, new);
    assert_mentions(sensor.boot(0), &[DELIVERED]);
    has_reported();

    drop(gateway);
    run(directory, "pki revoke 0042 --ca new.pem --crl new.crl --state store.sqlite");
    let (mut gateway, _) = start(port, &format!("{old} {new} --crl new.crl"));
    assert!(!sensor.boot(0).contains(DELIVERED));
    gateway.await_line("it has been revoked");
    sensor.erase();
    assert!(!sensor.boot(0).contains(DELIVERED));
    gateway.await_line("0042 is shut out");

    run(directory, "pki admit 0042 --state store.sqlite");
    assert_mentions(sensor.boot(0), &[DELIVERED]);
    has_reported();
    println!(
        "power failed {enrolling} times in enrolment, {renewing} in renewal, {moving} in the move"
    );
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_check_in_takes_at_most_4_kib_more_ram_than_the_handshake() {
    for (algorithm, options) in [("ml-kem-512", ""), ("ml-dsa-44", "SIGNS")] {
        let directory = &directory(&format!("renewal-{algorithm}"));
        run(directory, &format!("pki init keys --server {algorithm} --client {algorithm}"));
        run(directory, "pki roll --ca keys/ca.pem --out new.pem");
        run(
            directory,
            &format!(
                "pki issue --ca new.pem --algorithm {algorithm} --usage server --name localhost --out gw.pem"
            ),
        );
        let (_gateway, port) = gateway(
            directory,
            "--coap 127.0.0.1:0 --block-size 512 --cert keys/server.pem --key keys/server.key \
             --cert gw.pem --key gw.key --ca keys/ca.pem --issuer new.pem",
        );
        let [handshake, renewal] =
            [format!("{options};HANDSHAKE_ONLY"), options.into()].map(|options| {
                let sensor = Sensor::build(directory, "keys/client", &port, &options);
                let printed = sensor.boot(0);
                let handshakes = if options.contains("HANDSHAKE_ONLY") { 1 } else { 3 };
                assert!(
                    printed.contains(DELIVERED)
                        && printed.matches("connected").count() == handshakes,
                    "{printed}"
                );
                memory(&sensor.program, &printed)
            });
        println!(
            "{algorithm}: flash and RAM are {handshake:?} for the handshake, {renewal:?} with renewal"
        );
        assert!(renewal[1] - handshake[1] <= 4096.0);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_check_in_over_mqtt_survives_misuse() {
    let directory = &directory("enrolment");
    run(directory, "pki init keys");
    run(directory, "pki init gateway");
    export_keys(directory, "gateway/ca.pem");
    let (_gateway, port) = gateway(
        directory,
        "--tls 127.0.0.1:0 --cert gateway/server.pem --key gateway/server.key \
         --issuer gateway/ca.pem --factory-ca keys/ca.pem",
    );
    let topics = output_of(program("enrolment", directory).arg(&port));
    let expected = ["status", "sen", "status", "status", "sren", "status"];
    assert_eq!(topics, expected.map(|name| format!("$est/{name}\n")).concat());
    run(directory, "pki issue --ca keys/ca.pem --request meter-2.csr --out meter-2.pem");
    assert_mentions(run(directory, "pki show meter-2.pem"), &["CN=meter-2", "ecdsa-p256"]);
}
