//! aiocoap and libcoap at the other end.

use std::fs;
use std::process::Command;

use pqair_crypto::ml_kem::ml_kem_512;
use pqair_edhoc::edhoc::*;
use pqair_mock::keys::identity;
use pqair_pki::host::{SystemRandom, verifiers};
use pqair_testkit::{output_of, python, tool};

use super::{DEVICE, GATEWAY, Server, workdir};
use crate::support::{Workdir, assert_mentions};

/// Around the boundaries of 1,024-byte blocks, inside OSCORE and with its overhead.
const SIZES: [usize; 7] = [5, 1000, 1023, 1024, 1025, 2048, 3000];

pub fn aiocoap(dir: &Workdir, arguments: &[&str]) -> Command {
    let mut command = python();
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/tests/cli/coap/aiocoap_peer.py"));
    command.args(arguments).current_dir(dir.path(""));
    command
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn aiocoap_is_a_client_with_and_without_the_combined_request() {
    let dir = Workdir::new();
    output_of(&mut aiocoap(&dir, &["keys"]));
    let gateway = Server::gateway(&dir, "--cert server.ccs --key server.key --peers . --kem p256");
    let sizes = SIZES.map(|size| size.to_string()).join(",");
    for (flow, combined) in [("combined", 1), ("sequential", 0)] {
        let printed = output_of(&mut aiocoap(&dir, &["request", &gateway.url, flow, &sizes]));
        assert_eq!(printed, format!("7 protected echoes, {combined} combined\n"));
    }
    assert_eq!(gateway.stop().matches("kid 01: POST /echo").count(), 2 * SIZES.len());
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn aiocoap_is_a_server_with_and_without_the_combined_request() {
    let dir = Workdir::new();
    output_of(&mut aiocoap(&dir, &["keys"]));
    let server = Server::start(aiocoap(&dir, &["serve"]));
    let connect = |rest: &str| {
        let flags = "--cert client.ccs --key client.key --pin server.ccs";
        dir.run(&format!("connect {}{rest} {flags}", server.url)).0
    };
    for flow in ["", "--sequential"] {
        for data in SIZES.map(|size| "x".repeat(size)) {
            let printed = connect(&format!("/echo --data {data} {flow}"));
            assert_mentions(
                printed,
                &["suite     2\n", "static-dh", &format!("reply     {data}\n")],
            );
        }
    }
    assert_mentions(connect("/slow --data later"), &["reply     later"]);
    let log = server.stop();
    let lines: Vec<_> = log.lines().collect();
    assert_eq!(
        lines.iter().filter(|line| line.starts_with("protected")).count(),
        2 * SIZES.len() + 1
    );
    assert_eq!(lines[..2], ["combined", "protected 5"]);
    assert_eq!(lines.iter().filter(|line| **line == "combined").count(), 2);
}

/// aiocoap's own EDHOC takes no blocks, so it reassembles them for our gateway.
#[test]
#[ignore = "run by cargo xtask interop"]
fn aiocoap_serves_the_later_blocks_of_a_post_quantum_handshake() {
    // Message 2 then needs two blocks, and no Echo, which aiocoap does not send back.
    let dir = workdir("falcon-512", "ml-dsa-44");
    let gateway = Server::gateway(&dir, &format!("{GATEWAY} --credential x5t"));
    let front = Server::start(aiocoap(&dir, &["front", &gateway.url]));
    for size in [256, 1024] {
        let line = format!("connect {} {DEVICE} --pin k/server.pem --block-size {size}", front.url);
        assert_mentions(dir.run(&line).0, &["CN=localhost", "falcon-512"]);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn libcoap_posts_message_1_in_blocks_and_fetches_message_2() {
    let dir = workdir("ml-dsa-44", "ml-dsa-44");
    let gateway = Server::gateway(&dir, GATEWAY);
    let ends = ["server", "client"].map(|name| identity(&dir.path("k"), name));
    let [server, client] =
        ends.each_ref().map(|it| Credential::certificate(it.chain()[0].der()).unwrap());
    let key = ends[1].key();
    let own =
        [Identity::signing(client, Reference::Value, key.algorithm().signer, key.expose_secret())];
    let suites = [Suite::draft_1(KeyExchange::Decapsulator(&ml_kem_512::FAST_DECAPSULATOR))];
    let trust = KnownPeers(&[server]);
    let methods = [&initiate::SIGNATURES];
    let config =
        Config::new(&suites, &methods).with_credentials(&own, &trust).with_verifiers(verifiers());
    let (mut random, mut scratch) = (SystemRandom, vec![0; config.scratch_words()]);
    let resources = &mut Resources::new(&config, &mut random, &mut scratch);

    for block_size in ["64", "256", "512"] {
        let (mut initiator, mut first) =
            (Initiator::new(vec![0; config.ephemeral_len()]), [0xf5; 900]);
        let id = ConnectionId::new(&[1]).unwrap();
        let len = initiator.write_message_1(resources, id, &[], &mut first[1..]).unwrap();
        fs::write(dir.path("1.bin"), &first[..1 + len]).unwrap();
        let mut libcoap = tool("coap-client-notls");
        libcoap.args(["-a", "127.0.0.1", "-B", "30", "-m", "post", "-t", "65", "-b", block_size]);
        libcoap.args(["-f", "1.bin", "-o", "2.bin", &format!("{}/.well-known/edhoc", gateway.url)]);
        output_of(libcoap.current_dir(dir.path("")));
        let mut second = fs::read(dir.path("2.bin")).unwrap();
        assert!(second.len() > 7000, "{} bytes in blocks of {block_size}", second.len());
        let proved = initiator.read_message_2(resources, &mut second).unwrap();
        assert_eq!(proved.credential.unwrap().bytes(), server.bytes());
    }
}
