//! A gateway with many connections.

use std::net::SocketAddr;
use std::path::Path;
use std::thread;
use std::time::Instant;

use pqair_crypto::signature::SignatureId;
use pqair_host::tls::Stream;
use pqair_mock::keys::{identity, issued};
use pqair_mock::{End, PATIENCE, publish};
use pqair_pki::host::Template;
use pqair_pki::{Purpose, UnixTime};
use pqair_testkit::mosquitto;
use pqair_tls::mqtt::{Connect, Message, Packet, QoS, Reason, Version};
use socket2::{Domain, Socket, Type};

use crate::Server;

const DEVICES: usize = 9000;
const AT_ONCE: usize = 8;
/// More than the gateway has places for.
const HALF_OPEN: usize = 2300;

/// Each device has a certificate of its own, connects to Mosquitto, publishes, and stays.
pub fn memory(home: &Path) {
    let (ca, (_broker, port)) = (identity(home, "ca"), mosquitto(home));
    let flags = format!("--broker mqtt://127.0.0.1:{port} --max-connections {DEVICES}");
    let gateway = Server::gateway(home, &flags);
    let connect = |number| {
        let template =
            Template::leaf(&[Purpose::Client], UnixTime::now()..=ca.certificate().not_after());
        let template = template.with_subject(&format!("device-{number}")).unwrap();
        let remote = gateway.remote(home, &issued(&ca, &template, SignatureId::MlDsa44));
        let connect = Connect { keep_alive_secs: 3000, ..Connect::new("c") };
        let mut device =
            End::device(Stream::open(&remote, PATIENCE).unwrap(), Version::V5, connect);
        assert_eq!(device.verdict(), Reason::SUCCESS);
        device.send(&publish(Message::new("heat", b"21.5").with_qos(QoS::AtLeastOnce)));
        assert!(matches!(device.receive(), Some(Packet::Ack(_))));
        device
    };
    let before = gateway.resident_kib();
    let mut devices: Vec<_> = thread::scope(|scope| {
        let share =
            |first| move || (first..DEVICES).step_by(AT_ONCE).map(connect).collect::<Vec<_>>();
        let shares: Vec<_> = (0..AT_ONCE).map(|first| scope.spawn(share(first))).collect();
        shares.into_iter().flat_map(|it| it.join().unwrap()).collect()
    });
    for device in &mut devices {
        device.send(&Packet::Ping);
        assert_eq!(device.receive(), Some(Packet::Pong));
    }
    let (after, count) = (gateway.resident_kib(), devices.len() as f64);
    println!(
        "{count} devices, {} tickets stored: the gateway has grown from {:.1} to {:.1} MiB resident, \
         {:.1} KiB each",
        gateway.stored_tickets(home),
        before / 1024.0,
        after / 1024.0,
        (after - before) / count,
    );
}

/// One address of loopback holds handshakes open, and a device comes from another.
pub fn flood(home: &Path) {
    let gateway = Server::gateway(home, "");
    let remote = gateway.remote(home, &identity(home, "client"));
    let slowest = || {
        let time = |_| {
            let began = Instant::now();
            Stream::open(&remote, PATIENCE).unwrap().finish(&mut Vec::new()).unwrap();
            began.elapsed()
        };
        (0..20).map(time).max().unwrap()
    };
    let stall = |_| {
        let socket = Socket::new(Domain::IPV4, Type::STREAM, None).unwrap();
        socket.bind(&SocketAddr::from(([127, 0, 0, 2], 0)).into()).unwrap();
        socket.connect(&SocketAddr::from(([127, 0, 0, 1], gateway.port)).into()).unwrap();
        socket
    };
    let (quiet, _held) = (slowest(), (0..HALF_OPEN).map(stall).collect::<Vec<_>>());
    println!(
        "The slowest of 20 handshakes: {:.1?} beside {HALF_OPEN} half-open ones, and {quiet:.1?} alone",
        slowest()
    );
}
