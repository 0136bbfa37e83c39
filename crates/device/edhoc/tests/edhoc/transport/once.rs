//! No answer that anyone could send makes a request run twice, or finishes a handshake.

use pqair_edhoc::client::{Error, Event, Request};
use pqair_edhoc::coap::{Code, Message, option};
use pqair_edhoc::edhoc::{self, Method};

use super::methods::{about_to_resume, by_kem};
use super::net::*;

const LOST: [Code; 3] = [Code::UNAUTHORIZED, Code::BAD_REQUEST, Code::INCOMPLETE];
/// EDHOC's error 3, with which a server says that it does not know a key.
const UNKNOWN_KEY: &[u8] = &[3, 0xf5];

/// Lets everything reach the server, and puts an unprotected answer in place of each protected one.
fn forging(code: Code, payload: &[u8]) -> impl FnMut(Way, &[u8]) -> Vec<Vec<u8>> {
    move |way, bytes| match way == Way::Down && content(bytes).option(option::OSCORE).is_some() {
        true => vec![datagram(Message::parse(bytes).unwrap().header, code, |_| (), payload)],
        false => faithful(way, bytes),
    }
}

/// Clients whose next request comes with a full handshake, after one, or with a resumption.
fn clients(combined: bool) -> [Net; 4] {
    let both = [settings(512, |it| it.combined = combined); 2];
    let [first, by_kem, mut later] =
        [classical(), by_kem(), classical()].map(|configs| Net::with(configs, both, 1));
    later.assert_echoes(b"earlier");
    [first, by_kem, later, about_to_resume(combined)].map(|net| Net { delivered: vec![], ..net })
}

#[test]
fn a_forged_status_never_repeats_a_request_that_has_an_effect() {
    let others = [Code::UNAVAILABLE, Code::CHANGED];
    for (n, code) in LOST.into_iter().chain(others).enumerate() {
        for mut net in [true, false].into_iter().flat_map(clients) {
            let method = [Code::POST, Code::PUT, Code::DELETE][n % 3];
            net.client.request(&Request::new(method, "/door").with_payload(b"toggle")).unwrap();
            assert_eq!(net.finish(&mut forging(code, &[])), Err(Error::OutcomeUnknown(code)));
            assert!(net.client.is_outcome_unknown());
            assert_eq!(net.delivered, [b"toggle"], "{method} and {code}");
            net.assert_echoes(b"next");
            assert!(!net.client.is_outcome_unknown());
        }
    }
}

#[test]
fn a_forged_refusal_never_repeats_one_either() {
    for mut net in clients(true) {
        net.echo_over(b"toggle", &mut forging(Code::BAD_REQUEST, UNKNOWN_KEY)).unwrap_err();
        assert!(net.client.is_outcome_unknown());
        assert_eq!(net.delivered, [b"toggle"]);
    }
}

#[test]
fn the_context_is_renewed_before_the_outcome_is_reported() {
    let mut net = Net::new(classical());
    net.assert_echoes(b"before");
    net.restart_server();
    net.start(b"lost");
    let unknown = Event::Failed(Error::OutcomeUnknown(Code::UNAUTHORIZED));
    assert_eq!(net.run(&mut faithful), [Event::Connected, unknown]);
    net.start(b"after");
    assert_eq!(net.run(&mut faithful), [Event::Response]);
    assert_eq!((net.handshakes, net.delivered.len()), (2, 2));
}

#[test]
fn a_safe_request_is_repeated_by_itself() {
    for method in [Code::GET, Code::FETCH] {
        let mut net = Net::new(classical());
        net.assert_echoes(b"before");
        net.restart_server();
        net.client.request(&Request::new(method, "/state")).unwrap();
        assert_eq!(net.run(&mut faithful), [Event::Connected, Event::Response]);
    }
    // Even so, it does not travel with a resumption, but with the full handshake after its refusal.
    let mut net = about_to_resume(true);
    net.configs[1] = net.configs[1].with_shared_keys(&[]);
    net.sent.clear();
    net.client.request(&Request::new(Code::GET, "/state")).unwrap();
    net.finish(&mut faithful).unwrap();
    let combined = net.sent(Way::Up).filter(|it| content(it).option(option::EDHOC).is_some());
    assert_eq!((combined.count(), net.client.method()), (1, Some(Method::Kem)));
}

#[test]
fn a_lost_later_block_of_the_response_does_not_repeat_the_request() {
    let (mut net, mut forge) = (Net::new(classical()), forging(Code::UNAUTHORIZED, &[]));
    net.client.request(&Request::new(Code::POST, "/long")).unwrap();
    (0..2).for_each(|_| assert!(net.step(&mut faithful)));
    assert_eq!(net.finish(&mut forge), Err(Error::OutcomeUnknown(Code::UNAUTHORIZED)));
    assert_eq!(net.delivered.len(), 1);
}

#[test]
fn any_failure_says_whether_the_request_had_left() {
    let mut net = Net::new(classical());
    assert_eq!(net.echo_over(b"early", &mut |_, _| vec![]), Err(Error::TimedOut));
    assert!(!net.client.is_outcome_unknown());
    net.assert_echoes(b"between");
    for (method, is_unknown) in [(Code::POST, true), (Code::GET, false)] {
        net.client.request(&Request::new(method, "/echo")).unwrap();
        assert_eq!(net.finish(&mut |_, _| vec![]), Err(Error::TimedOut));
        assert_eq!(net.client.is_outcome_unknown(), is_unknown);
    }
}

/// Answers the client's last EDHOC message, and all that is protected, in the server's place.
fn swallow_the_end(net: &mut Net, messages_before: usize) -> Vec<Event> {
    (0..messages_before).for_each(|_| assert!(net.step(&mut faithful)));
    while let Some(request) = net.next_datagram() {
        net.client.receive(&forged_answer(&request, Code::CHANGED, |_| ()), net.now);
    }
    net.run(&mut faithful)
}

#[test]
fn an_empty_answer_finishes_no_handshake() {
    for (configs, messages_before) in [(classical(), 1), (by_kem(), 2)] {
        for (combined, has_request) in [(true, false), (false, false), (false, true)] {
            let mut net = Net::with(configs, [settings(1024, |it| it.combined = combined); 2], 1);
            let request = Request::new(Code::GET, "/state");
            if has_request { net.client.request(&request) } else { net.client.connect() }.unwrap();
            let events = swallow_the_end(&mut net, messages_before);
            assert_eq!(events, [Event::Failed(Error::Unprotected(Code::CHANGED))]);
            assert_eq!(net.handshakes, 0);
        }
    }
}

#[test]
fn without_message_4_a_protected_answer_confirms_and_the_application_sees_no_request() {
    for (configs, combined, round_trips) in
        [(classical(), true, 3), (by_kem(), true, 3), (by_kem(), false, 4)]
    {
        let both = settings(1024, |it| (it.combined, it.message_4) = (combined, false));
        let mut net = Net::with(configs, [both; 2], 1);
        net.client.connect().unwrap();
        assert_eq!(net.run(&mut faithful), [Event::Connected]);
        assert!(content(net.sent(Way::Down).next_back().unwrap()).option(option::OSCORE).is_some());
        assert_eq!((net.sent(Way::Up).count(), net.delivered.len()), (round_trips, 0));
        assert!(net.client.response().is_none());
    }
    let mut net = Net::new(by_kem());
    net.seen[1].declines = Some(5);
    net.client.connect().unwrap();
    assert_eq!(net.run(&mut faithful), [Event::Failed(edhoc::Error::Refused(1).into())]);
}

#[test]
fn a_client_that_does_not_ask_for_proof_is_connected_by_its_first_response() {
    let both = settings(512, |it| (it.confirm, it.message_4) = (false, false));
    let mut net = Net::with(classical(), [both; 2], 1);
    net.client.connect().unwrap();
    assert_eq!(net.run(&mut faithful), [Event::Unconfirmed]);
    net.start(b"first");
    assert_eq!(net.run(&mut faithful), [Event::Connected, Event::Response]);
    assert_eq!(net.handshakes, 1);
}
