//! Slow, idle and greedy clients.

use std::io::{Read, Write};
use std::net::{TcpStream, UdpSocket};
use std::thread;
use std::time::{Duration, Instant};

use pqair_host::tls::StreamError;
use pqair_tls::mqtt::{Connect, Packet, Reason, Version};

use super::support::{Broker, DEVICE, Gateway, PATIENCE, SERVER, issue, workdir};

fn is_closed(mut socket: &TcpStream) -> bool {
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    let reset = |error: std::io::Error| error.kind() == std::io::ErrorKind::ConnectionReset;
    socket.read(&mut [0]).map_or_else(reset, |len| len == 0)
}

#[test]
fn a_handshake_that_is_silent_or_trickles_times_out() {
    let dir = workdir("");
    let mut gateway = Gateway::start(&dir, &format!("{SERVER} --handshake-timeout 1"));
    let [silent, mut slow] = [(); 2].map(|()| TcpStream::connect(gateway.tls).unwrap());
    // The head of a long ClientHello, and then its body a byte at a time.
    slow.write_all(&[22, 3, 1, 0x10, 0, 1, 0, 0x0f, 0xfc]).unwrap();
    let began = Instant::now();
    while slow.write_all(&[0]).is_ok() {
        assert!(began.elapsed() < PATIENCE);
        thread::sleep(Duration::from_millis(50));
    }
    assert!(is_closed(&silent));
    for _ in 0..2 {
        gateway.process.expect("timed out before it had connected");
    }
}

#[test]
fn a_device_that_is_idle_times_out() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let echo = Gateway::start(&dir, &format!("{SERVER} --idle-timeout 1"));
    let relay = Gateway::before(&dir, &broker, "--idle-timeout 1 --handshake-timeout 4");
    let unspoken = [&echo, &relay].map(|gateway| gateway.dial(&dir, "client"));
    let connected = [60, 0, 1].map(|keep_alive_secs| {
        let connect = Connect { keep_alive_secs, ..Connect::new("c") };
        let mut device = relay.device(&dir, "client", Version::V5, connect);
        let upstream = broker.welcome(Version::V5);
        assert_eq!(device.verdict(), Reason::SUCCESS);
        // Part of a packet is no sign of life.
        device.send_bytes(&[0xc0]);
        (device, upstream)
    });
    let [(mut patient, mut its_broker), idle @ ..] = connected;
    for (mut device, mut upstream) in idle {
        assert_eq!(device.verdict(), Reason::KEEP_ALIVE_TIMEOUT);
        assert_eq!((device.receive(), upstream.receive()), (None, None));
    }
    for mut stream in unspoken {
        let ended = stream.receive(&mut Vec::new(), Instant::now() + PATIENCE);
        assert!(matches!(ended, Err(StreamError::Closed)), "{ended:?}");
    }
    patient.send_bytes(&[0]);
    assert_eq!(its_broker.receive(), Some(Packet::Ping));
}

#[test]
fn stalled_handshakes_give_way_and_hold_up_no_connected_device() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let mut gateway = Gateway::before(&dir, &broker, "--max-handshakes 2 --handshake-timeout 200");
    let (mut device, mut upstream) = gateway.pair(&dir, "client", &broker, Version::V311);
    let stalled = [(); 2].map(|()| TcpStream::connect(gateway.tls).unwrap());
    device.send(&Packet::Ping);
    assert_eq!(upstream.receive(), Some(Packet::Ping));
    dir.run(&format!("connect tls://{} {DEVICE} --wait 60", gateway.tls));
    gateway.process.expect("gave way");
    assert!(is_closed(&stalled[0]));
}

#[test]
fn connections_are_bounded_in_all_and_for_each_identity() {
    let (dir, broker) = (workdir(""), Broker::bind());
    issue(&dir, "other", "other", "");
    issue(&dir, "third", "third", "");
    let gateway = Gateway::before(&dir, &broker, "--max-connections 2 --max-per-identity 1");
    let verdict = |name| gateway.device(&dir, name, Version::V5, Connect::new("c")).verdict();
    let first = gateway.pair(&dir, "client", &broker, Version::V5);
    assert_eq!(verdict("client"), Reason::BUSY);
    let _second = gateway.pair(&dir, "other", &broker, Version::V5);
    assert_eq!(verdict("third"), Reason::BUSY);
    assert!(broker.is_untouched());

    drop(first);
    // The next handshake takes longer than it takes the gateway to see both ends go.
    gateway.dial(&dir, "third").finish(&mut Vec::new()).unwrap();
    gateway.dial(&dir, "third").finish(&mut Vec::new()).unwrap();
    gateway.pair(&dir, "client", &broker, Version::V5);
}

#[test]
fn the_time_for_a_transfer_over_coap_can_be_set() {
    let dir = workdir("");
    let gateways =
        [3600, 1].map(|secs| Gateway::start(&dir, &format!("{SERVER} --transfer-timeout {secs}")));
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(PATIENCE)).unwrap();
    // The code that answers 16 bytes of a message 1, with more to come.
    let send_block = |gateway: &Gateway, number: u8| {
        let path = b"\xbb.well-known\x05edhoc\xd1\x03";
        let request = [&[0x40, 2, 0, number][..], path, &[number << 4 | 8, 0xff], &[0xf5; 16]];
        socket.send_to(&request.concat(), gateway.coap).unwrap();
        let mut answer = [0; 256];
        socket.recv(&mut answer).unwrap();
        format!("{}.{:02}", answer[1] >> 5, answer[1] & 31)
    };
    assert_eq!(gateways.each_ref().map(|it| send_block(it, 0)), ["2.31", "2.31"]);
    thread::sleep(Duration::from_secs(2));
    assert_eq!(gateways.each_ref().map(|it| send_block(it, 1)), ["2.31", "4.08"]);
}
