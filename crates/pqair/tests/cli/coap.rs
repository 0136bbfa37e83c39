//! `pqair gateway --coap` and `pqair connect coap://`, on loopback.

mod drafts;
mod once;
pub mod peers;
mod state;

use std::io::{BufRead, BufReader, Read};
use std::net::UdpSocket;
use std::process::{ChildStdout, Command, Stdio};

use pqair_testkit::Running;

use crate::support::{Workdir, assert_mentions};

const GATEWAY: &str = "--cert k/server.pem --key k/server.key --ca k/ca.pem";
const DEVICE: &str = "--cert k/client.pem --key k/client.key";

/// A server that stops by itself, or when this is dropped.
struct Server {
    process: Running,
    log: BufReader<ChildStdout>,
    url: String,
}

impl Server {
    fn start(mut command: Command) -> Self {
        let mut process = Running(command.stdout(Stdio::piped()).spawn().unwrap());
        let (mut log, mut line) = (BufReader::new(process.0.stdout.take().unwrap()), String::new());
        log.read_line(&mut line).unwrap();
        let url = line.trim().strip_prefix("listening on ").expect("it starts").to_owned();
        Self { process, log, url }
    }

    fn gateway(dir: &Workdir, flags: &str) -> Self {
        Self::gateway_at(dir, "127.0.0.1:0", flags)
    }

    fn gateway_at(dir: &Workdir, address: &str, flags: &str) -> Self {
        Self::start(dir.command(&format!("gateway --coap {address} --stop-after 120 {flags}")))
    }

    fn stop(mut self) -> String {
        let mut log = String::new();
        self.process.0.kill().and(self.log.read_to_string(&mut log)).unwrap();
        log
    }
}

fn workdir(server: &str, client: &str) -> Workdir {
    let dir = Workdir::new();
    dir.run(&format!("pki init k --ca ml-dsa-44 --server {server} --client {client}"));
    dir
}

#[test]
fn with_only_a_ca_a_device_connects_over_ipv4_and_ipv6() {
    let dir = workdir("ml-dsa-44", "ml-dsa-44");
    for address in ["127.0.0.1:0", "[::1]:0"] {
        let gateway = Server::gateway_at(&dir, address, GATEWAY);
        let connect = |rest: &str| format!("connect {}{rest} {DEVICE} --ca k/ca.pem", gateway.url);
        let (printed, _) = dir.run(&connect(" --data hello"));
        assert_mentions(
            printed,
            &["CN=localhost", "-24", "ml-kem-512", "ml-dsa-44", "reply     hello"],
        );
        assert!(!dir.run(&connect("")).0.contains("reply"));
        let long = "x".repeat(5000);
        let (printed, _) =
            dir.run(&connect(&format!("/echo --sequential --block-size 64 --data {long}")));
        assert_mentions(printed, &[&long]);
        dir.run(&connect("/room%201/heat?unit=C --data 21\u{1b}[2J"));
        assert_mentions(dir.failure(&connect("/missing")), &["4.04 Not Found"]);
        assert_mentions(
            gateway.stop(),
            &[
                "CN=client: connected from",
                "CN=client: POST /echo (5 bytes) hello\n",
                "POST /room 1/heat?unit=C (6 bytes) 21\\u{1b}[2J\n",
            ],
        );
    }
}

#[test]
fn every_key_exchange_works_and_the_suite_is_negotiated() {
    let dir = workdir("falcon-512", "ml-dsa-44");
    let kems = "p256,x25519,ml-kem-512,ml-kem-768,ml-kem-1024,p256-ml-kem-512,p256-ml-kem-768,x25519-ml-kem-768";
    let gateway = Server::gateway(&dir, &format!("{GATEWAY} --kem {kems}"));
    let connect =
        |url: &str, flags: &str| format!("connect {url} {DEVICE} --ca k/ca.pem --data x {flags}");
    for kem in kems.split(',') {
        let (printed, _) = dir.run(&connect(&gateway.url, &format!("--kem {kem}")));
        assert_mentions(
            printed,
            &["suite     -21", &format!("kem       {kem}\n"), "falcon-512 (server)"],
        );
    }
    let failure = dir.failure(&connect(&gateway.url, "--suite draft-1"));
    assert_mentions(failure, &["no cipher suite in common"]);

    let strict = Server::gateway(&dir, &format!("{GATEWAY} --kem ml-kem-768 --suite paper=-22"));
    let (printed, _) = dir.run(&connect(&strict.url, "--kem ml-kem-768 --suite paper=-22"));
    assert_mentions(printed, &["suite     -22"]);
    assert_mentions(dir.failure(&connect(&strict.url, "--kem p256 --suite paper=-22")), &["--kem"]);
}

#[test]
fn credentials_go_by_reference_once_each_end_holds_the_other() {
    let dir = workdir("ml-dsa-44", "ml-dsa-44");
    std::fs::create_dir(dir.path("peers")).unwrap();
    std::fs::copy(dir.path("k/client.pem"), dir.path("peers/kid-0a.pem")).unwrap();
    let flags = "--cert k/server.pem --key k/server.key --peers peers --credential x5t";
    let gateway = Server::gateway(&dir, flags);
    let connect =
        format!("connect {} --cert peers/kid-0a.pem --key k/client.key --data x", gateway.url);
    for form in ["x5t", "kid", "x5chain"] {
        dir.run(&format!("{connect} --pin k/server.pem --credential {form}"));
    }
    assert_mentions(dir.failure(&format!("{connect} --ca k/ca.pem")), &["unknown", "--pin"]);
    assert_mentions(dir.failure(&format!("{connect} --pin k/client.pem")), &["unknown"]);
}

#[test]
fn an_impostor_or_a_stranger_fails_with_its_cause() {
    let dir = workdir("ml-dsa-44", "ml-dsa-44");
    dir.run("pki init other --ca ml-dsa-44 --server ml-dsa-44 --client ml-dsa-44");
    let gateway = Server::gateway(&dir, GATEWAY);
    for (flags, cause) in [
        (&*format!("{DEVICE} --ca other/ca.pem"), "neither a trusted CA"),
        (&format!("{DEVICE} --ca k/ca.pem --name gateway.example"), "not for that host"),
        (&format!("{DEVICE} --ca k/ca.pem --credential x5t"), "our credential is unknown"),
        ("--cert other/client.pem --key other/client.key --ca k/ca.pem", "credential refused"),
        ("--cert k/server.pem --key k/server.key --ca k/ca.pem", "credential refused"),
    ] {
        assert_mentions(
            dir.failure(&format!("connect {} --data x {flags}", gateway.url)),
            &[cause],
        );
    }
    assert_eq!(gateway.stop(), "");

    let device = Server::gateway(&dir, &format!("{DEVICE} --ca k/ca.pem"));
    let failure = dir.failure(&format!("connect {} {DEVICE} --ca k/ca.pem", device.url));
    assert_mentions(failure, &["CN=client", "use as a server"]);
}

#[test]
fn a_silent_server_and_a_taken_port_fail() {
    let (dir, silent) = (workdir("ed25519", "ed25519"), UdpSocket::bind("127.0.0.1:0").unwrap());
    let address = silent.local_addr().unwrap();
    let connect = format!("connect coap://{address} {DEVICE} --ca k/ca.pem --max-retransmit 0");
    assert_mentions(dir.failure(&connect), &["did not answer"]);
    let gateway = format!("gateway --coap {address} {GATEWAY} --stop-after 1");
    assert_mentions(dir.failure(&gateway), &["cannot listen"]);
}

#[test]
fn bad_input_is_refused_before_anything_is_sent() {
    let (dir, ours) = (workdir("ed25519", "ed25519"), UdpSocket::bind("127.0.0.1:0").unwrap());
    let url = format!("coap://{}", ours.local_addr().unwrap());
    let connect = format!("connect {url} {DEVICE} --ca k/ca.pem");
    let gateway = "gateway --stop-after 1 --coap 127.0.0.1:0";
    for (line, cause) in [
        (format!("connect {url} --ca k/ca.pem"), "--cert and --key"),
        (format!("connect {url} {DEVICE}"), "--ca or --pin"),
        (
            format!("connect {url} --cert k/client.pem --key k/server.key --ca k/ca.pem"),
            "k/client.pem",
        ),
        (format!("connect {url}/%zz {DEVICE} --ca k/ca.pem"), "`%`"),
        (format!("connect coap://127.0.0.1:99999 {DEVICE} --ca k/ca.pem"), "port"),
        (format!("connect coap://[::1 {DEVICE} --ca k/ca.pem"), "`]`"),
        (format!("{connect} --kem p192"), "none of the suites"),
        (format!("{connect} --suite draft-1"), "none of the suites"),
        (format!("{connect} --credential kid"), "no kid"),
        (format!("{connect} --block-size 100"), "power of two"),
        (format!("{connect} --seed 1"), "--seed"),
        (format!("{gateway} {GATEWAY} --seed 1"), "--seed"),
        (format!("{gateway} {GATEWAY} --peers nowhere"), "nowhere"),
        (format!("{gateway} --cert k/server.pem --key k/server.key"), "no device would be trusted"),
        (format!("gateway --stop-after 1 --coap 127.0.0.1:x {GATEWAY}"), "127.0.0.1:5683"),
    ] {
        assert_mentions(dir.refusal(&line), &[cause]);
    }
    ours.set_nonblocking(true).unwrap();
    assert!(ours.recv(&mut [0; 1]).is_err());
}
