//! `connect` behind a path that replaces the gateway's answers.

use std::net::{SocketAddr, UdpSocket};
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;
use std::time::Duration;

use pqair_edhoc::coap::{Code, Content, Message, Writer, option};

use super::{DEVICE, GATEWAY, Server, workdir};
use crate::support::assert_mentions;

/// Runs `client` with the URL of a relay to `gateway`. Every request arrives, but an answer that
/// `picks` chooses is replaced by an unprotected one with this code and payload.
pub fn forging<T>(
    gateway: &Server,
    picks: fn(&Content<'_>) -> bool,
    (code, payload): (Code, &[u8]),
    client: impl FnOnce(&str) -> T,
) -> T {
    let gateway: SocketAddr = gateway.url.strip_prefix("coap://").unwrap().parse().unwrap();
    let (relay, done) = (UdpSocket::bind("127.0.0.1:0").unwrap(), AtomicBool::new(false));
    relay.set_read_timeout(Some(Duration::from_millis(20))).unwrap();
    let run = || {
        let (mut buffer, mut forged, mut device) = ([0; 2048], [0; 64], None);
        while !done.load(Ordering::Relaxed) {
            let Ok((len, from)) = relay.recv_from(&mut buffer) else { continue };
            let (mut bytes, mut to) = (&buffer[..len], gateway);
            let Message { header, content } = Message::parse(bytes).unwrap();
            if from == gateway {
                to = device.unwrap();
                if picks(&content) {
                    let len = Writer::message(&mut forged, &header, code).finish(payload).unwrap();
                    bytes = &forged[..len];
                }
            } else {
                device = Some(from);
            }
            relay.send_to(bytes, to).unwrap();
        }
    };
    /// Stops the relay, also when the client's assertion fails.
    struct Stop<'a>(&'a AtomicBool);
    impl Drop for Stop<'_> {
        fn drop(&mut self) {
            self.0.store(true, Ordering::Relaxed);
        }
    }
    thread::scope(|scope| {
        let _stop = Stop(&done);
        scope.spawn(run);
        client(&format!("coap://{}", relay.local_addr().unwrap()))
    })
}

pub fn is_protected(answer: &Content<'_>) -> bool {
    answer.option(option::OSCORE).is_some()
}

#[test]
fn a_forged_answer_delivers_a_post_once_and_leaves_its_outcome_unknown() {
    let dir = workdir("ml-dsa-44", "ml-dsa-44");
    let gateway = Server::gateway(&dir, GATEWAY);
    let trust = format!("{DEVICE} --ca k/ca.pem");
    dir.run(&format!("connect {} {trust} --resume session", gateway.url));
    // The last is EDHOC's error 3, which says that the resumption key is unknown.
    let forgeries = [(Code::UNAUTHORIZED, &[][..]), (Code::BAD_REQUEST, &[3, 0xf5])];
    let flows = ["", "--sequential", "--resume session"];
    for (flags, forgery) in flows.into_iter().flat_map(|flags| forgeries.map(|it| (flags, it))) {
        let failure = forging(&gateway, is_protected, forgery, |url| {
            dir.failure(&format!("connect {url}/door {trust} --data toggle {flags}"))
        });
        assert_mentions(failure, &["the outcome is unknown", "it was not sent again"]);
    }
    assert_eq!(gateway.stop().matches("POST /door").count(), flows.len() * forgeries.len());
}

#[test]
fn an_empty_answer_to_message_5_is_no_handshake() {
    let dir = workdir("ml-kem-512", "ml-kem-512");
    let gateway = Server::gateway(&dir, GATEWAY);
    let is_last = |answer: &Content<'_>| {
        is_protected(answer) || answer.code() == Code::CHANGED && answer.payload().is_empty()
    };
    for flags in ["", "--sequential"] {
        let failure = forging(&gateway, is_last, (Code::CHANGED, &[]), |url| {
            dir.failure(&format!("connect {url} {DEVICE} --ca k/ca.pem --resume session {flags}"))
        });
        assert_mentions(failure, &["2.04 Changed, without protection"]);
        assert!(!dir.path("session").exists());
    }
}
