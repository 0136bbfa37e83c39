//! A device's CoAP client, with a stored context and a server that has its keys.

use std::hint::black_box;

use pqair_edhoc::client::{Client, Event, Observation, Request};
use pqair_edhoc::coap::{Code, Header, Kind, Settings, option};
use pqair_edhoc::command::{self, Command, CommandId};
use pqair_edhoc::oscore::OptionValue;
use pqair_endpoint::SeededRandom;
use pqair_storage::Slot;
use pqair_time::Instant;

use super::fleet::{DEVICE_CONFIG, contexts, envelope, plaintext, protected, unsealed};
use super::{accepted, flash, joined, pieces};
use crate::Part;

pub const ANSWERS: Part =
    Part { run: |input| drop(converse(&record(), input)), seeds: checked_seeds };
pub const CONTEXT: Part =
    Part { run: |input| drop(converse(input, &seeds()[0])), seeds: || vec![record()] };

const IDS: [&[u8]; 2] = [&[1], &[2]];

/// The first number that is not reserved, our credential's thumbprint, and the context.
fn record() -> Vec<u8> {
    let thumbprint = DEVICE_CONFIG.identity.credential().thumbprint();
    [&5_u64.to_le_bytes(), &thumbprint, &contexts(IDS[0], IDS[1]).1[..]].concat()
}

/// The first byte chooses between observing the commands and sending a long reading. Each piece that
/// follows is the plaintext of a response, or of a notification if no request waits.
fn converse(record: &[u8], input: &[u8]) -> Option<Vec<Event>> {
    let (choice, answers) = input.split_first()?;
    let flash = &mut flash::holding(2, &joined(&[record]), |_| pqair_storage::Kind::OSCORE_CONTEXT);
    let (now, random) = (Instant::ZERO, &mut SeededRandom::new(1));
    let mut client = Client::new(Settings::DEFAULT, [], vec![0; 3000], random).unwrap();
    let restored =
        DEVICE_CONFIG.with_config(|config, _| client.restore(flash, Slot(0), config, now));
    accepted(restored).filter(|is_restored| *is_restored)?;
    let mut observation = Observation::new(command::FETCH);
    match choice & 1 {
        0 => client.observe(&mut observation).unwrap(),
        _ => client.request(&Request::new(Code::POST, "/t").with_payload(&[1; 700])).unwrap(),
    }

    let (mut server, mut out) = (contexts(IDS[0], IDS[1]).0, [0; 1500]);
    let (mut events, mut first) = (Vec::new(), None);
    for (answer, id) in pieces(answers).zip(0..) {
        let mut waiting = None;
        while let Some(len) = client.poll_transmit(now, &mut out) {
            if let Some((header, value, at)) = envelope(&out[..len]) {
                let (reply, _) = accepted(server.open_request(&value, &mut out[at]))?;
                first.get_or_insert((header.token, reply.exchange()));
                waiting = Some((header, reply));
            }
        }
        let mut sealed = unsealed(answer);
        let (header, value) = if let Some((header, reply)) = waiting {
            server.seal_response(reply, &mut sealed, answer.len()).unwrap();
            (Header { kind: Kind::Acknowledgement, ..header }, OptionValue::EMPTY)
        } else {
            let (token, exchange) = first?;
            let (value, _) =
                server.seal_further_response(&exchange, &mut sealed, answer.len()).unwrap();
            (Header { kind: Kind::Confirmable, id, token }, value)
        };
        client.receive_observing(
            &mut observation,
            &mut protected(&header, Code::CHANGED, &value, &sealed),
            now,
        );
        events.extend(std::iter::from_fn(|| client.poll_event()));
        black_box(client.response().map(|it| (it.commands_wait(), Command::parse(it.payload()))));
    }
    Some(events)
}

fn seeds() -> Vec<Vec<u8>> {
    use option::{BLOCK1, BLOCK2, COMMANDS_WAIT, ECHO, ETAG, OBSERVE};
    let (id, mut command) = (CommandId::new(&[b'0'; 16]).unwrap(), [0; 64]);
    let len = Command { id, topic: "commands/door", payload: b"open" }.write(&mut command).unwrap();
    let (start, rest) = command[..len].split_at(32);
    let observing = joined(&[
        &plaintext(Code::CONTENT, &[(OBSERVE, &[])], &command[..len]),
        &plaintext(Code::CONTENT, &[(ETAG, b"e"), (OBSERVE, &[]), (BLOCK2, &[0x09])], start),
        &plaintext(Code::CONTENT, &[(ETAG, b"e"), (BLOCK2, &[0x11])], rest),
    ]);
    let sending = joined(&[
        &plaintext(Code::UNAUTHORIZED, &[(ECHO, b"fresh")], &[]),
        &plaintext(Code::CONTINUE, &[(BLOCK1, &[0x0d])], &[]),
        &plaintext(Code::CHANGED, &[(BLOCK1, &[0x15]), (COMMANDS_WAIT, &[])], b"ok"),
    ]);
    vec![[vec![0], observing].concat(), [vec![1], sending].concat()]
}

fn checked_seeds() -> Vec<Vec<u8>> {
    let events = Vec::from_iter(seeds().iter().flat_map(|seed| converse(&record(), seed).unwrap()));
    assert_eq!(events, [Event::Response, Event::Notification, Event::Response]);
    seeds()
}
