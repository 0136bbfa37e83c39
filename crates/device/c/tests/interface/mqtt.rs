//! TLS and MQTT from C, on the host and on QEMU, through the real gateway to Mosquitto.

use std::fs;
use std::path::{Path, PathBuf};

use pqair_mock::keys::identity;
use pqair_pki::UnixTime;
use pqair_pki::host::SystemRandom;
use pqair_testkit::{Daemon, mosquitto, output_of, tool};

use crate::misuse::program;
use crate::qemu::{emulate, memory};
use crate::{cmake, directory, gateway, pqair};

pub fn tls_gateway(directory: &Path, broker: Option<u16>) -> (Daemon, String) {
    let own = "--cert keys/server.pem --key keys/server.key --ca keys/ca.pem";
    let broker = broker.map(|port| format!("--broker mqtt://127.0.0.1:{port}")).unwrap_or_default();
    gateway(directory, &format!("--tls 127.0.0.1:0 {own} {broker}"))
}

/// Subscribes to every topic, and leaves. The broker keeps the session's messages, and each call of
/// the result gives the next.
pub fn watch(broker: u16) -> impl Fn() -> String {
    let subscribe = move |flags: &str| {
        let line = format!("-h 127.0.0.1 -p {broker} -i watcher -c -q 1 -v -t # -W 60 {flags}");
        output_of(tool("mosquitto_sub").args(line.split(' ')))
    };
    subscribe("-E");
    move || subscribe("-C 1")
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn tls_and_mqtt_survive_misuse() {
    let directory = directory("mqtt");
    output_of(&mut pqair(&directory, "pki init keys"));
    let [ca, server, client] = ["ca", "server", "client"].map(|name| {
        let identity = identity(&directory.join("keys"), name);
        fs::write(directory.join(format!("{name}.der")), identity.certificate().der()).unwrap();
        identity
    });
    fs::write(directory.join("client.secret"), client.key().expose_secret()).unwrap();
    let revoked = [server.certificate().serial_number()];
    let list =
        ca.issue_crl(&revoked, UnixTime::now()..=UnixTime::now(), &mut SystemRandom).unwrap();
    fs::write(directory.join("revoked.crl"), list.view().der()).unwrap();

    let (_broker, port) = mosquitto(&directory);
    let gateways = [Some(port), None].map(|broker| tls_gateway(&directory, broker));
    let ports = gateways.iter().map(|(_, port)| port);
    assert_eq!(output_of(program("mqtt", &directory).args(ports)), "passed\n");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_sensor_publishes_through_the_gateway_to_mosquitto() {
    let build = |directory: &Path| {
        let keys = [format!("-DKEYS={}", directory.display())];
        cmake("examples/c/qemu", &directory.join("device"), "mqtt-sensor", &keys)
    };
    let (sensor, printed) = publish("mqtt-sensor", build, "");
    assert!(printed.contains("the broker has the reading\n"), "{printed}");
    let [flash, ram] = memory(&sensor, &printed);
    assert!(flash <= 112.0 * 1024.0 && ram <= 22.0 * 1024.0, "{flash} and {ram}");
}

/// Runs the sensor that `build` makes from a directory of keys, until its reading is at the broker.
/// Returns the program and what it printed.
pub fn publish(
    name: &str,
    build: impl FnOnce(&Path) -> PathBuf,
    qemu_flags: &str,
) -> (PathBuf, String) {
    let directory = directory(name);
    output_of(&mut pqair(&directory, "pki init keys"));
    crate::export_keys(&directory, "keys/ca.pem");
    let sensor = build(&directory);

    let (_broker, port) = mosquitto(&directory);
    let next_message = watch(port);
    let (_gateway, port) = tls_gateway(&directory, Some(port));
    let board =
        format!("qemu-system-arm -machine mps2-an386 {qemu_flags} -serial tcp:127.0.0.1:{port}");
    let printed = emulate(&board, &sensor);
    assert_eq!(next_message(), "devices/client/temperature 21.5 deg\n");
    (sensor, printed)
}
