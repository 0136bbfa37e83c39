//! The gateway on a machine as it comes: its log, its limit on open files, and its addresses.

use std::io::{BufRead, BufReader, PipeReader, Read};
use std::net::{TcpStream, UdpSocket};
use std::process::Command;

use pqair_testkit::Running;
use pqair_tls::mqtt::{Connect, Reason, Version};

use super::support::{Broker, DEVICE, Gateway, PATIENCE, Process, SERVER, beside, workdir};
use crate::support::{Workdir, assert_mentions};

/// A gateway whose log is read no further than its banner.
struct Unread {
    _child: Running,
    log: Option<BufReader<PipeReader>>,
    coap: String,
    tls: String,
}

impl Unread {
    fn start(dir: &Workdir) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        let listeners = "--coap 127.0.0.1:0 --tls 127.0.0.1:0";
        let line = format!("gateway {listeners} --log-rate 0 --stop-after 300 {SERVER}");
        let child = dir.command(&line).stdout(writer.try_clone().unwrap()).stderr(writer).spawn();
        let mut log = BufReader::new(reader);
        let mut urls = log
            .by_ref()
            .lines()
            .filter_map(|it| Some(it.ok()?.strip_prefix("listening on ")?.to_owned()));
        let [coap, tls] = [(); 2].map(|()| urls.next().unwrap());
        Self { _child: Running(child.unwrap()), log: Some(log), coap, tls }
    }
}

#[test]
fn an_unread_log_holds_up_neither_listener_and_what_it_cannot_take_is_refused() {
    let dir = workdir("");
    let mut gateway = Unread::start(&dir);
    for _ in 0..1500 {
        TcpStream::connect(&gateway.tls["tls://".len()..]).unwrap();
    }
    let send = |url, data| dir.run(&format!("connect {url} {DEVICE} --data {data} --wait 60"));
    assert_mentions(send(&gateway.coap, "hello").0, &["reply     hello"]);
    // Over TLS the echo is the receipt, so there is none for what the log cannot take.
    let (printed, notes) = send(&gateway.tls, "refused");
    assert_mentions(printed + &notes, &["CN=localhost", "without a reply"]);
    let post = |data| format!("connect {}/heat {DEVICE} --data {data}", gateway.coap);
    assert_mentions(dir.failure(&post("refused")), &["5.03"]);

    let mut lines = gateway.log.take().unwrap().lines().map(Result::unwrap);
    let mut read_until = |part: &str| {
        let found = lines
            .by_ref()
            .inspect(|it| assert!(!it.contains("refused")))
            .any(|it| it.contains(part));
        assert!(found, "{part}");
    };
    read_until("lines are left out");
    dir.run(&post("taken"));
    read_until("POST /heat (5 bytes) taken");
    assert_mentions(send(&gateway.tls, "hello").0, &["reply     hello"]);
}

#[test]
fn with_no_broker_a_message_is_acknowledged_only_once_it_is_logged_whole() {
    let dir = workdir("");
    let mut gateway = Unread::start(&dir);
    let (long, mut log) = ("x".repeat(5000) + "end", gateway.log.take().unwrap().lines());
    let post = format!("connect {}/heat?unit=C&room=2 {DEVICE} --data {long}", gateway.coap);
    dir.run(&post);
    let whole = format!("CN=client: POST /heat?unit=C&room=2 (5003 bytes) {long}");
    assert_eq!(log.nth(1).unwrap().unwrap().split_once(' ').unwrap().1, whole);
    dir.run(&format!("connect {} {DEVICE} --data {long}", gateway.tls));
    assert!(log.nth(1).unwrap().unwrap().ends_with(&long));
    drop(log);
    assert_mentions(dir.failure(&post), &["5.03"]);
}

#[test]
fn with_a_broker_payloads_are_logged_only_on_request() {
    let dir = workdir("");
    for (flag, is_logged) in [("", false), ("--log-payloads", true)] {
        let broker = Broker::bind();
        let mut gateway = Gateway::before(&dir, &broker, flag);
        let line = format!("connect coap://{}/door?pin=zqzq {DEVICE} --data sesame", gateway.coap);
        beside(|| dir.run(&line), || broker.welcome(Version::V5).accept_next());
        gateway.process.expect("published under");
        assert_eq!(["sesame", "zqzq"].map(|it| gateway.process.log.contains(it)), [is_logged; 2]);
    }
    let dead = super::support::DeadPort::bind();
    let broker = format!("--broker u:secret@{}", dead.address());
    let refusal = dir.refusal(&format!("gateway --tls 127.0.0.1:0 {SERVER} {broker}"));
    assert!(refusal.contains("mqtts://") && !refusal.contains("secret"), "{refusal}");
}

/// A gateway before `broker`, after `ulimit` with these flags.
fn limited(dir: &Workdir, broker: &Broker, limit: &str) -> Gateway {
    let line = format!(
        "gateway --coap 127.0.0.1:0 --tls 127.0.0.1:0 --stop-after 300 {SERVER} --broker mqtt://{} --broker-timeout 60 --max-commands 0",
        broker.address()
    );
    let mut shell = Command::new("sh");
    shell.current_dir(dir.path("")).arg("-c").arg(format!("ulimit {limit} && exec \"$0\" {line}"));
    shell.arg(env!("CARGO_BIN_EXE_pqair")).env("XDG_STATE_HOME", dir.path("state"));
    Gateway::of(Process::start(shell))
}

#[test]
fn a_soft_limit_on_open_files_is_raised() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let gateway = limited(&dir, &broker, "-Sn 64");
    let pairs: Vec<_> =
        (0..60).map(|_| gateway.pair(&dir, "client", &broker, Version::V5)).collect();
    assert_eq!(pairs.len(), 60);
}

#[test]
fn at_a_hard_limit_a_device_is_told_so_and_edhoc_goes_on() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let mut gateway = limited(&dir, &broker, "-n 128");
    assert_mentions(&gateway.process.log, &["only 16 TLS devices", "ulimit -n"]);
    let _held: Vec<_> =
        (0..16).map(|_| gateway.pair(&dir, "client", &broker, Version::V5)).collect();
    let mut surplus = gateway.device(&dir, "client", Version::V5, Connect::new("c"));
    assert_eq!(surplus.verdict(), Reason::BUSY);
    assert_mentions(gateway.process.expect("failed: "), &["16 devices", "ulimit -n"]);

    let _flood: Vec<_> = (0..150).map(|_| TcpStream::connect(gateway.tls).unwrap()).collect();
    let line = format!("connect coap://{}/heat {DEVICE} --data 21", gateway.coap);
    beside(|| dir.run(&line), || broker.welcome(Version::V5).accept_next());
}

#[test]
#[cfg(target_os = "linux")]
fn on_a_wildcard_address_coap_is_answered_from_the_address_that_was_asked() {
    let dir = workdir("");
    for wildcard in ["0.0.0.0", "[::]"] {
        let line = format!("gateway --coap {wildcard}:0 --stop-after 300 {SERVER}");
        let mut gateway = Process::start(dir.command(&line));
        let port = gateway.expect(&format!("{wildcard}:"));
        let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
        socket.set_read_timeout(Some(PATIENCE)).unwrap();
        for host in ["127.0.0.2", "127.0.0.3"] {
            let (address, ping) = (format!("{host}:{port}"), [0x40, 0, 0, 1]);
            socket.send_to(&ping, &address).unwrap();
            assert_eq!(socket.recv_from(&mut [0; 64]).unwrap().1.to_string(), address);
            dir.run(&format!(
                "connect coap://{address} {DEVICE} --name localhost --data x --max-retransmit 2"
            ));
        }
    }
}
