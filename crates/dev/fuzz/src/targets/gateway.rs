//! A gateway on loopback: what a device with keys can say to it, what its store can hold, and the
//! requests for its metrics.

mod rig;

use std::io::{Read, Write};
use std::net::{Shutdown, TcpStream};
use std::time::Duration;

use pqair_edhoc::coap::{Code, Settings, option};
use pqair_edhoc::edhoc::Method;
use pqair_endpoint::SeededRandom;
use pqair_enrol::Operation;
use pqair_gateway::enrolment::records;
use pqair_gateway::store::Parameter;
use pqair_host::coap::Connection;
use pqair_mock::PATIENCE;
use pqair_pki::request::{self, Proof, Subject};

use self::rig::{RIG, Rig};
use super::fleet::{DEVICE, DEVICE_CONFIG, FLEET, plaintext};
use super::{accepted, joined, pieces};
use crate::Part;

pub const REQUESTS: Part = Part { run: ask, seeds: requests };
pub const ROWS: Part = Part { run: damage_row, seeds: cells };
pub const METRICS: Part = Part { run: |input| drop(scrape(input)), seeds: scrapes };

/// A gateway ignores some requests. An answer that comes later than this only goes unread.
const MOMENT: Duration = Duration::from_millis(100);

/// Each piece is the plaintext of a request.
fn ask(input: &[u8]) {
    RIG.ask(RIG.reset(), pieces(input).take(6), MOMENT);
}

fn request(code: Code, path: &str, more: &[(u16, &[u8])], payload: &[u8]) -> Vec<u8> {
    let path = path.split('/').skip(1).map(|segment| (option::URI_PATH, segment.as_bytes()));
    plaintext(code, &Vec::from_iter(path.chain(more.iter().copied())), payload)
}

fn reading() -> Vec<u8> {
    use option::{CONTENT_FORMAT, REQUEST_ID, URI_QUERY};
    request(
        Code::POST,
        "/t/1",
        &[(CONTENT_FORMAT, &[50]), (URI_QUERY, b"a=b"), (REQUEST_ID, b"id")],
        b"21",
    )
}

fn check_in(operation: Operation, body: &[u8]) -> Vec<u8> {
    request(operation.method(), operation.path(), &[], body)
}

fn renewal() -> Vec<u8> {
    let (key, out) = (FLEET[2].key(), &mut [0; 512]);
    let proof = Proof::Signature(key.algorithm().signer, key.expose_secret());
    let (subject, public_key) = (Subject::CommonName(DEVICE), key.public_key().bytes());
    let at = request::write(subject, public_key, proof, &mut SeededRandom::new(1), out, &mut []);
    check_in(Operation::Renew, &out[at.unwrap()])
}

fn requests() -> Vec<Vec<u8>> {
    use option::{BLOCK1, BLOCK2, OBSERVE, URI_PATH, URI_QUERY};
    let observe = plaintext(Code::GET, &[(OBSERVE, &[]), (URI_PATH, b"commands")], &[]);
    let block = |value, payload| request(Code::PUT, "/t", &[(BLOCK1, &[value])], payload);
    let seeds = [
        joined(&[&reading(), &reading()]),
        joined(&[&block(0x08, &[1; 16]), &block(0x10, &[2])]),
        joined(&[&observe, &request(Code::DELETE, "/commands", &[(URI_QUERY, &[b'0'; 16])], &[])]),
        joined(&[
            &request(Code::GET, "/commands", &[(BLOCK2, &[])], &[]),
            &request(Code::DELETE, "/commands/over/9", &[], &[]),
        ]),
        joined(&[
            &check_in(Operation::Status, &[]),
            &check_in(Operation::CaCertificates, &[]),
            &renewal(),
        ]),
    ];
    for seed in &seeds {
        let codes = RIG.ask(RIG.reset(), pieces(seed), PATIENCE);
        assert!(
            codes.len() == pieces(seed).count() && codes.iter().all(|it| it.is_success()),
            "{codes:?}"
        );
    }
    seeds.into()
}

macro_rules! updates {
    ($($table:ident: $($column:ident)*;)*) => {
        &[$($(concat!("UPDATE OR REPLACE pqair_", stringify!($table), " SET ", stringify!($column), " = $1"),)*)*]
    };
}

const UPDATES: &[&str] = updates! {
    contexts: keys identity signs suite created not_after idle_until owner reserved highest;
    receipts: receipt answered highest;
    credentials: bytes;
    resumptions: secret identity signs suite thumbprint began not_after expires kid earlier_kid earlier_secret;
    commands: status expires topic correlation payload len;
    certificates: identity trust_domain issuer serial key_hash not_after issued is_used revoked reason shuts_out der;
};

/// The first byte chooses a column, and the second whether the rest is a number, text or bytes.
fn damage_row(input: &[u8]) {
    let [column, kind, bytes @ ..] = input else { return };
    let value: Box<dyn Parameter + Send> = match (kind % 3, bytes.first_chunk()) {
        (0, Some(number)) => Box::new(i64::from_be_bytes(*number)),
        (1, _) => Box::new(String::from_utf8_lossy(bytes).into_owned()),
        _ => Box::new(bytes.to_vec()),
    };
    let (Rig { store, .. }, id) = (&*RIG, RIG.reset());
    let update = UPDATES[usize::from(*column) % UPDATES.len()];
    store.write(move |tx| tx.execute(update, &[&*value])).wait().unwrap();

    if update.contains("resumptions") {
        resume();
    } else {
        let fetch = request(Code::GET, "/commands", &[], &[]);
        let all = [reading(), fetch, check_in(Operation::Status, &[]), renewal()];
        RIG.ask(id, all.iter().map(Vec::as_slice), MOMENT);
        accepted(records::list(store, &FLEET[0].certificate()));
        accepted(records::of_device(store, DEVICE));
    }
}

fn resume() -> Option<Method> {
    DEVICE_CONFIG.with_config(|config, _| {
        let mut connection = Connection::open(RIG.coap, Settings::DEFAULT, config).unwrap();
        connection.resume_with(RIG.resumable.clone());
        accepted(connection.connect()).and(connection.method())
    })
}

fn cells() -> Vec<Vec<u8>> {
    RIG.reset();
    assert_eq!(resume(), Some(Method::Psk));
    let seed = |(update, column): (&&str, u8)| {
        let rest = match update.split(' ').nth(5).unwrap() {
            "keys" => [vec![2], super::fleet::contexts(&[1], &[2]).1].concat(),
            "bytes" | "der" => [&[2], FLEET[2].chain()[0].der()].concat(),
            "receipt" | "secret" | "payload" | "serial" => vec![2; 37],
            "identity" | "suite" | "topic" | "reason" => b"\x010 x25519".into(),
            // These two enter the arithmetic of reservations, which must not overflow.
            "created" | "reserved" => [&[0], &i64::MIN.to_be_bytes()[..]].concat(),
            _ => vec![0, 0, 0, 0, 0, 0, 0, 0, 1],
        };
        [vec![column], rest].concat()
    };
    UPDATES.iter().zip(0..).map(seed).collect()
}

/// Gives the response, which is none or a whole one.
fn scrape(input: &[u8]) -> String {
    let (mut socket, mut response) = (TcpStream::connect(RIG.metrics).unwrap(), String::new());
    let sent = socket.write_all(input).and_then(|()| socket.shutdown(Shutdown::Write));
    if sent.and_then(|()| socket.read_to_string(&mut response)).is_ok_and(|len| len > 0) {
        assert!(response.starts_with("HTTP/1.1 ") && response.contains("\r\n\r\n"));
    }
    response
}

fn scrapes() -> Vec<Vec<u8>> {
    let seeds =
        ["GET /metrics?a HTTP/1.1\r\nHost: a\r\n\r\n", "HEAD /healthz HTTP/1.0\n\n"].map(Vec::from);
    assert!(seeds.iter().all(|seed| scrape(seed).starts_with("HTTP/1.1 200")));
    seeds.into()
}
