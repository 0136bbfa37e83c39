//! Tickets in a store that several gateways share.

use std::io::{Read, Write};
use std::net::TcpStream;

use pqair_gateway::store::{Location, Store, Transaction};
use pqair_pki::UnixTime;
use pqair_tls::rustls::{ClientConnection, HandshakeKind, StreamOwned};
use pqair_tls::{Client, ClientConfig, MAX_RECORD_LEN};

use crate::reload::revoke;
use crate::{Gateway, client, device, visit};

struct Fleet {
    gateways: [Gateway; 2],
    stores: [Store; 2],
    _folder: tempfile::TempDir,
}

impl Fleet {
    fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let location = Location::File(folder.path().join("store"));
        let stores = [(); 2].map(|()| Store::open(&location, None).unwrap());
        let first = Gateway::start(|it| it.store = Some(stores[0].clone()));
        let second = Gateway::under(first.ca.clone(), |it| it.store = Some(stores[1].clone()));
        Self { gateways: [first, second], stores, _folder: folder }
    }

    fn device(&self) -> ClientConfig {
        let ca = &self.gateways[0].ca;
        client(ca, &device(ca, "client", UnixTime::NEVER))
    }

    fn visit(&self, gateway: usize, device: &ClientConfig) -> Option<bool> {
        // A `Remote` resumes only its own sessions, and has one port.
        let tls =
            ClientConnection::new(device.to_rustls().unwrap(), "localhost".try_into().unwrap());
        let socket = TcpStream::connect(("127.0.0.1", self.gateways[gateway].port)).unwrap();
        let mut stream = StreamOwned::new(tls.unwrap(), socket);
        let echoed = stream.write_all(b"x").and_then(|()| stream.read_exact(&mut [0]));
        self.stores[gateway].flush().wait().unwrap();
        echoed.ok().map(|()| stream.conn.handshake_kind() == Some(HandshakeKind::Resumed))
    }

    fn run(&self, sql: &'static str) -> i64 {
        let row = self.stores[0].write(move |tx: &mut Transaction<'_>| tx.query_opt(sql, &[]));
        row.wait().unwrap().map_or(0, |row| row.int(0))
    }
}

#[test]
fn a_ticket_serves_at_either_gateway_and_only_once() {
    let fleet = Fleet::start();
    let device = fleet.device();
    assert_eq!([0, 1, 1, 0].map(|at| fleet.visit(at, &device).unwrap()), [false, true, true, true]);
    assert_eq!(fleet.run("SELECT COUNT(*) FROM pqair_tickets"), 1);

    let hello = Client::new(&device, "localhost", vec![0; MAX_RECORD_LEN]).unwrap();
    let is_resumed = |at: usize| {
        let mut socket = TcpStream::connect(("127.0.0.1", fleet.gateways[at].port)).unwrap();
        socket.write_all(hello.outgoing()).and(socket.shutdown(std::net::Shutdown::Write)).unwrap();
        // Only a full handshake has a certificate.
        socket.read_to_end(&mut Vec::new()).unwrap() < 3000
    };
    assert_eq!([is_resumed(0), is_resumed(0)], [true, false]);
    fleet.stores[0].flush().wait().unwrap();
    assert!(!is_resumed(1));
}

#[test]
fn a_ticket_serves_at_its_own_gateway_while_the_store_cannot_write() {
    let fleet = Fleet::start();
    let (release, released) = std::sync::mpsc::channel::<()>();
    let stalled = fleet.stores[0].read(move |_: &mut Transaction<'_>| Ok(released.recv()));
    let remote = fleet.gateways[0].remote_with(fleet.device());
    assert_eq!([(); 3].map(|()| visit(&remote).unwrap()), [false, true, true]);
    drop((release, stalled));
    assert_eq!(fleet.run("SELECT COUNT(*) FROM pqair_tickets"), 1);
}

#[test]
fn a_stored_ticket_ends_with_its_day_and_with_the_trust_in_its_device() {
    let fleet = Fleet::start();
    let ca = &fleet.gateways[0].ca;
    let own = device(ca, "client", UnixTime::NEVER);
    let device = client(ca, &own);
    assert_eq!(fleet.visit(0, &device), Some(false));
    fleet.run("UPDATE pqair_tickets SET issued_millis = issued_millis - 86402000");
    assert_eq!(fleet.visit(0, &device), Some(false));
    fleet.gateways[1].reload(|it| revoke(it, ca, &own));
    assert_eq!(fleet.visit(1, &device), None);
    assert_eq!(fleet.run("SELECT COUNT(*) FROM pqair_tickets"), 0);
}

#[test]
fn resuming_does_not_put_off_the_next_full_handshake() {
    let fleet = Fleet::start();
    let device = fleet.device();
    let visits = [0, 1, 0, 1].map(|at| {
        let is_resumed = fleet.visit(at, &device).unwrap();
        fleet.run("UPDATE pqair_tickets SET proved_millis = proved_millis - 4 * 86400000");
        is_resumed
    });
    assert_eq!(visits, [false, true, false, true]);
}

#[test]
fn the_oldest_tickets_make_room() {
    let fleet = Fleet::start();
    let devices: Vec<_> = (0..20).map(|_| fleet.device()).collect();
    assert!(devices.iter().all(|device| fleet.visit(0, device) == Some(false)));
    assert!(fleet.run("SELECT COUNT(*) FROM pqair_tickets") <= 16);
    assert_eq!([19, 0].map(|it| fleet.visit(1, &devices[it])), [Some(true), Some(false)]);
}
