//! TLS: all that a device's client reads, its stored ticket, and the hello as a gateway reads it.

use pqair_tls::HelloReader;

use super::with_checksum;
use crate::Part;
use crate::tls::{HANDSHAKE, hash, message, record, server_hello, session, session_with, vector};

pub const CLIENT: Part = Part { run, seeds };
pub const TICKET: Part = Part { run: resume, seeds: || vec![stored_ticket()] };
pub const HELLO: Part = Part { run: read_hello, seeds: hellos };

/// The first byte says where the input goes, and the second sizes records and the buffer.
fn run(input: &[u8]) {
    let &[place, size, ref input @ ..] = input else { return };
    session(1200 + 16 * usize::from(size), |session| {
        session.record_len = 1024 - 4 * usize::from(size);
        if place & 4 != 0 {
            session.retry(&[(51, &[2, 0]), (44, b"\0\x02ok")]);
        }
        if session.failure().is_some() {
            return;
        }
        let honest = session.honest_flight();
        match place & 3 {
            0 => session.deliver(input),
            1 => session.play(&[input.to_vec(), honest[1..].concat()]),
            2 => session.play(&[honest[0].clone(), input.to_vec()]),
            _ => session.play(&honest),
        }
        let mut records = if place & 3 == 3 { input } else { &[] };
        while let Some(&[kind, len]) = records.split_off(..2) {
            session.send(kind, records.split_off(..records.len().min(len.into())).unwrap());
            let _ = session.client.write(&[len; 300][..len.into()]);
        }
        // Only the honest messages have the signature, and a Finished may have come with them.
        let is_honest = [false, input == honest[0], input.starts_with(&honest[1..].concat()), true];
        assert!(!session.is_connected() || is_honest[usize::from(place & 3)]);
        assert!(session.data.is_empty() || session.is_connected());
        std::hint::black_box(session.failure().map(|error| error.to_string()));
    });
}

fn seeds() -> Vec<Vec<u8>> {
    let ticket = new_ticket();
    let later = [
        &[HANDSHAKE, ticket.len() as u8],
        &ticket[..],
        b"\x17\x02hi\x16\x05\x18\0\0\x01\x01\x15\x02\x01\0",
    ];
    let retry = server_hello(&hash(b"HelloRetryRequest"), &[(43, &[3, 4]), (44, b"\0\x02ok")]);
    let of_place = |retries: u8| {
        let honest = session(4000, |session| {
            if retries != 0 {
                session.retry(&[(51, &[2, 0]), (44, b"\0\x02ok")]);
            }
            session.honest_flight()
        });
        let plain = [record(HANDSHAKE, &retry), record(20, &[1]), record(HANDSHAKE, &honest[0])];
        let inputs = [plain.concat(), honest[0].clone(), honest[1..].concat(), later.concat()];
        inputs
            .into_iter()
            .zip(0..)
            .map(move |(input, place)| [vec![retries | place, 150], input].concat())
    };
    [0, 4].into_iter().flat_map(of_place).collect()
}

fn new_ticket() -> Vec<u8> {
    message(4, &[&[0, 0, 1, 0, 1, 2, 3, 4, 1, 0], &vector(2, &[9; 32]), &[0, 0]])
}

/// Without its checksum.
fn stored_ticket() -> Vec<u8> {
    session(4000, |session| {
        session.connect();
        session.send(HANDSHAKE, &new_ticket());
        session.client.ticket().split_last_chunk::<8>().unwrap().0.to_vec()
    })
}

fn resume(input: &[u8]) {
    session_with(&mut with_checksum("pqair ticket", input), 4000, |session| {
        assert!(!session.is_connected());
    });
}

/// How the stream is cut makes no difference.
fn read_hello(input: &[u8]) {
    let mut reader = HelloReader::default();
    let in_pieces = (0..=input.len()).find_map(|len| reader.read(&input[..len]));
    assert_eq!(in_pieces, HelloReader::default().read(input));
}

fn hellos() -> Vec<Vec<u8>> {
    let mut ticket = with_checksum("pqair ticket", &stored_ticket());
    let hello = session_with(&mut ticket, 4000, |session| session.heard[0].1.clone());
    let whole = record(HANDSHAKE, &hello);
    assert_eq!(HelloReader::default().read(&whole).unwrap().ticket, Some([9; 32]));
    vec![whole, hello.chunks(100).flat_map(|piece| record(HANDSHAKE, piece)).collect()]
}
