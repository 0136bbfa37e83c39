//! A device in C that keeps its context and takes commands, against real gateways.

use pqair_gateway::Runtime;
use pqair_gateway::commands::{Commands, Limits};
use pqair_gateway::store::{Location, Store};
use pqair_mock::DeadPort;
use pqair_testkit::output_of;

use crate::misuse::program;
use crate::{directory, export_keys, gateway, pqair};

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
        let own = "--cert keys/server.pem --key keys/server.key --ca keys/ca.pem";
        gateway(&directory, &format!("--coap 127.0.0.1:0 {own} --state store {flags}"))
    };
    let (first, port) = start("");
    let (_second, other_port) = start(&format!("--broker mqtt://{}", broker.address()));
    assert_eq!(output_of(program("fleet", &directory).args([&port, &other_port])), "passed\n");
    assert_eq!(first.log().matches("POST /door").count(), 1);
}
