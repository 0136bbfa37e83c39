//! TLS and MQTT from C, on the host and on QEMU, through the real gateway to Mosquitto.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpStream;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use pqair_pki::UnixTime;
use pqair_pki::host::{Bundle, Identity, SystemRandom};
use pqair_testkit::{Running, free_port, output_of, tool, wait_for};

use crate::misuse::program;
use crate::qemu::memory;
use crate::{cmake, directory, pqair};

/// Gives what follows `part` on the first line that has it. The rest is read and dropped.
fn after(output: impl Read + Send + 'static, part: &str) -> String {
    let mut lines = BufReader::new(output).lines().map_while(Result::ok);
    let found = lines.find_map(|line| Some(line.split_once(part)?.1.to_owned()));
    std::thread::spawn(move || lines.count());
    found.unwrap_or_else(|| panic!("`{part}` did not come"))
}

pub fn mosquitto() -> (Running, u16) {
    let (mut command, port) = (tool("mosquitto"), free_port());
    command.args(["-p", &port.to_string()]).stderr(Stdio::null());
    let broker = Running(command.spawn().unwrap());
    wait_for("the broker", || TcpStream::connect(("127.0.0.1", port)).ok());
    (broker, port)
}

pub fn gateway(directory: &Path, broker: Option<u16>) -> (Running, String) {
    let mut command = pqair(
        directory,
        "gateway --tls 127.0.0.1:0 --cert keys/server.pem --key keys/server.key --ca keys/ca.pem --stop-after 900",
    );
    command.args(broker.map(|port| format!("--broker=mqtt://127.0.0.1:{port}")));
    let mut gateway = Running(command.stdout(Stdio::piped()).spawn().unwrap());
    let port = after(gateway.0.stdout.take().unwrap(), "://127.0.0.1:");
    (gateway, port)
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn tls_and_mqtt_survive_misuse() {
    let directory = directory("mqtt");
    output_of(&mut pqair(&directory, "pki init keys"));
    let read = |name| Bundle::parse(&fs::read(directory.join("keys").join(name)).unwrap()).unwrap();
    let [ca, server, client] = ["ca", "server", "client"].map(|name| {
        let (own, key) = (read(format!("{name}.pem")), read(format!("{name}.key")));
        let identity =
            Identity::new(own.certificates().unwrap(), key.private_key().unwrap()).unwrap();
        fs::write(directory.join(format!("{name}.der")), identity.certificate().der()).unwrap();
        identity
    });
    fs::write(directory.join("client.secret"), client.key().expose_secret()).unwrap();
    let revoked = [server.certificate().serial_number()];
    let list =
        ca.issue_crl(&revoked, UnixTime::now()..=UnixTime::now(), &mut SystemRandom).unwrap();
    fs::write(directory.join("revoked.crl"), list.view().der()).unwrap();

    let (_broker, port) = mosquitto();
    let gateways = [Some(port), None].map(|broker| gateway(&directory, broker));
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

    // The broker keeps the messages of a session that has subscribed and left.
    let (_broker, port) = mosquitto();
    let subscribe = |flags: &str| {
        let line = format!("-h 127.0.0.1 -p {port} -i watcher -c -q 1 -v -t # -W 60 {flags}");
        output_of(tool("mosquitto_sub").args(line.split(' ')))
    };
    subscribe("-E");
    let (_gateway, port) = gateway(&directory, Some(port));
    let qemu = format!(
        "120 qemu-system-arm -machine mps2-an386 -nographic -semihosting {qemu_flags} -serial tcp:127.0.0.1:{port} -kernel"
    );
    let run = Command::new("timeout").args(qemu.split_whitespace()).arg(&sensor).output().unwrap();
    let printed = String::from_utf8([run.stdout, run.stderr].concat()).unwrap();
    assert!(run.status.success(), "{printed}");
    assert_eq!(subscribe("-C 1"), "devices/client/temperature 21.5 deg\n");
    (sensor, printed)
}
