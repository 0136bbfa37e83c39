//! A device in C that keeps its context and takes commands, against real gateways.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use pqair_gateway::Runtime;
use pqair_gateway::commands::{Commands, Limits};
use pqair_gateway::store::{Location, Store};
use pqair_mock::DeadPort;
use pqair_testkit::{Running, output_of};

use crate::misuse::program;
use crate::{directory, export_keys, pqair};

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_device_survives_resets_asks_again_and_takes_its_commands() {
    let (directory, broker) = (directory("fleet"), DeadPort::bind());
    output_of(&mut pqair(&directory, "pki init keys"));
    export_keys(&directory, "keys/ca.pem");
    let store = Store::open(&Location::File(directory.join("store")), None).unwrap();
    let commands = Commands::new(store, Limits::default());
    for payload in [b"1", b"2", b"3"] {
        let pushed =
            Runtime::new().unwrap().block_on(commands.push("client", "commands/door", payload));
        assert_eq!(pushed, Ok(true));
    }
    let start = |flags: &str| {
        let line = format!(
            "gateway --coap 127.0.0.1:0 --cert keys/server.pem --key keys/server.key --ca keys/ca.pem \
             --state store --stop-after 900{flags}"
        );
        let mut gateway = Running(pqair(&directory, &line).stdout(Stdio::piped()).spawn().unwrap());
        let mut log = BufReader::new(gateway.0.stdout.take().unwrap()).lines().map(Result::unwrap);
        let port = log.next().unwrap().rsplit(':').next().unwrap().to_owned();
        (gateway, log, port)
    };
    let (first, log, port) = start("");
    let second = start(&format!(" --broker mqtt://{}", broker.address()));
    assert_eq!(output_of(program("fleet", &directory).args([&port, &second.2])), "passed\n");
    drop(first);
    assert_eq!(log.filter(|line| line.contains("POST /door")).count(), 1);
}
