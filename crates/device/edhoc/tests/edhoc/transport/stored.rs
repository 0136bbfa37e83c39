//! A client that keeps its context in flash, and asks again with an ID.

use std::collections::HashMap;

use pqair_edhoc::client::{Error, Request, SLOT_LEN};
use pqair_edhoc::coap::{Code, RequestId, option};
use pqair_edhoc::command::{Command, CommandId};
use pqair_edhoc::oscore;
use pqair_storage::Slot;
use pqair_testkit::Flash;

use super::methods::by_kem;
use super::net::*;

const SLOT: Slot = Slot(0);

fn flash() -> Flash {
    Flash::new(2, SLOT_LEN)
}

fn reset(net: &mut Net, flash: &mut Flash) -> Result<bool, pqair_storage::Error> {
    net.restart_client();
    net.client.restore(flash, SLOT, &net.configs[0], net.now)
}

fn save(net: &mut Net, flash: &mut Flash) -> Result<(), pqair_storage::Error> {
    net.client.save(flash, SLOT, &net.configs[0])
}

/// The server's IDs come round after 16 handshakes, so this must see fewer than that.
fn assert_no_nonce_came_twice(net: &Net) {
    let mut seen = HashMap::new();
    for request in net.sent(Way::Up).map(|datagram| content(datagram)) {
        let is_whole = request.option(option::BLOCK1).is_none();
        if let Some(nonce) = request.option(option::OSCORE).filter(|_| is_whole) {
            assert_eq!(*seen.entry(nonce).or_insert(request.payload()), request.payload());
        }
    }
    assert!(seen.len() > 1);
}

#[test]
fn after_a_reset_a_reading_needs_no_handshake_and_one_write() {
    let (mut net, mut flash) = (Net::new(post_quantum()), flash());
    assert_eq!(reset(&mut net, &mut flash), Ok(false));
    net.assert_echoes(b"first");
    save(&mut net, &mut flash).unwrap();
    let (sent, erases) = (net.sent.len(), flash.erases);
    assert_eq!(reset(&mut net, &mut flash), Ok(true));
    for _ in 0..2000 {
        net.assert_echoes(b"21.5");
        save(&mut net, &mut flash).unwrap();
    }
    assert_eq!((net.handshakes, net.sent.len() - sent, flash.erases - erases), (1, 4000, 2));
    assert_no_nonce_came_twice(&net);
}

/// Cuts the power at each byte of what `write` changes in the flash, after `prepare`.
fn cut_at_every_byte(
    prepare: impl Fn(&mut Net, &mut Flash),
    write: impl Fn(&mut Net, &mut Flash) -> bool,
) {
    let (mut net, mut flash) = (Net::new(by_kem()), flash());
    net.assert_echoes(b"first");
    save(&mut net, &mut flash).unwrap();
    let mut before = 0;
    for bytes in 0_usize.. {
        let reading = |step: u8| [&bytes.to_le_bytes()[..], &[step]].concat();
        prepare(&mut net, &mut flash);
        flash.cut_power_after(bytes);
        let has_survived = write(&mut net, &mut flash);
        // A device that goes on after an error of its flash must be as safe as one that dies.
        if bytes % 32 == 0 || has_survived {
            net.assert_echoes_at_last(&reading(0));
        }
        flash.restore_power();
        reset(&mut net, &mut flash).unwrap();
        net.assert_echoes_at_last(&reading(1));
        save(&mut net, &mut flash).unwrap();
        assert_no_nonce_came_twice(&net);
        if has_survived {
            return assert!(bytes >= 2 * SLOT_LEN, "{bytes}");
        }
        net.sent.drain(..before);
        before = net.sent.len();
    }
}

#[test]
fn power_may_fail_at_every_byte_of_the_write_after_a_reset() {
    cut_at_every_byte(
        |net, _| net.assert_echoes(b"before"),
        |net, flash| reset(net, flash).is_ok(),
    );
}

#[test]
fn power_may_fail_at_every_byte_of_the_write_of_a_new_context() {
    let renew = |net: &mut Net, _: &mut Flash| {
        net.client.connect().unwrap();
        net.run(&mut faithful);
        net.assert_echoes(b"before");
    };
    cut_at_every_byte(renew, |net, flash| save(net, flash).is_ok());
}

#[test]
fn a_context_that_is_not_saved_again_stops_at_its_reserve() {
    let (mut net, mut flash) = (Net::new(classical()), flash());
    net.assert_echoes(b"first");
    save(&mut net, &mut flash).unwrap();
    (0..4096).for_each(|_| net.assert_echoes(b"x"));
    assert_eq!(net.echo_over(b"y", &mut faithful), Err(Error::Oscore(oscore::Error::Exhausted)));
    assert_eq!(reset(&mut net, &mut flash), Ok(true));
    net.assert_echoes(b"z");
    assert_eq!(net.handshakes, 1);
    assert_no_nonce_came_twice(&net);
}

#[test]
fn a_context_is_dropped_with_its_credential_or_on_request() {
    let (mut net, mut flash) = (Net::new(classical()), flash());
    net.assert_echoes(b"first");
    save(&mut net, &mut flash).unwrap();
    let (mut copy, own) = (flash.clone(), net.configs[0]);
    net.client.forget(&mut copy, SLOT).unwrap();
    assert_eq!(reset(&mut net, &mut copy), Ok(false));

    net.configs[0] = net.configs[1];
    assert_eq!(reset(&mut net, &mut flash), Ok(false));
    net.configs[0] = own;
    assert_eq!(reset(&mut net, &mut flash), Ok(false));
}

#[test]
fn a_server_that_keeps_no_receipts_refuses_a_request_that_is_asked_again() {
    let mut net = Net::new(classical());
    net.assert_echoes(b"first");
    let no_answers = &mut |way, it: &[u8]| if way == Way::Up { vec![it.to_vec()] } else { vec![] };
    assert_eq!(net.echo_over(b"open", no_answers), Err(Error::TimedOut));
    let id = net.client.request_id().unwrap();
    assert_eq!(Some(id), RequestId::new(&[1, 1]));
    net.client
        .request(&Request::new(Code::POST, "/echo").with_payload(b"open").with_id(&id))
        .unwrap();
    net.run(&mut faithful);
    assert_eq!(net.client.response().unwrap().code(), Code::BAD_OPTION);
    assert_eq!(net.client.request_id(), Some(id));
    assert_eq!(net.delivered, [&b"first"[..], b"open"]);
}

#[test]
fn a_command_is_an_array_of_its_id_topic_and_payload() {
    let id = CommandId::new(b"00063f5a1b2c3d4e").unwrap();
    let (command, mut out) = (Command { id, topic: "commands/door", payload: b"open" }, [0; 64]);
    let len = command.write(&mut out).unwrap();
    assert_eq!(out[..len], *b"\x83\x7000063f5a1b2c3d4e\x6dcommands/door\x44open");
    assert_eq!(Command::parse(&out[..len]), Ok(Some(command)));
    assert_eq!(Command::parse(&[]), Ok(None));
    assert!((1..len).chain([len + 1]).all(|cut| Command::parse(&out[..cut]).is_err()));
    assert_eq!(CommandId::new(b"00063f5a1b2c3d&e"), None);
}
