//! A gateway that is told to stop.

use std::net::TcpStream;
use std::time::{Duration, Instant};

use pqair_gateway::tls::{Gauges, StreamError};
use pqair_mock::{Broker, PATIENCE, beside, publish};
use pqair_testkit::wait_for;
use pqair_tls::mqtt::{Message, Packet, QoS, Reason, Version};

use crate::{Gateway, block_on};

#[test]
fn what_is_in_flight_is_answered_and_nothing_new_is_begun() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    let [mut idle, mut old, (mut device, mut upstream)] = [Version::V5, Version::V311, Version::V5]
        .map(|version| broker.pair(gateway.dial("client"), version));
    let message = |payload| publish(Message::new("t", payload).with_qos(QoS::AtLeastOnce));
    device.send(&message(b"in flight"));
    let answer = upstream.publication().answer(Reason::SUCCESS).unwrap();

    let finish = || {
        assert_eq!((idle.0.verdict(), old.0.receive()), (Reason::SHUTTING_DOWN, None));
        let address = ("127.0.0.1", gateway.port);
        wait_for("the port to close", || TcpStream::connect(address).err());
        device.send(&message(b"too late"));
        device.send(&Packet::Ping);
        assert_eq!(upstream.receive(), Some(Packet::Ping));
        upstream.send(&answer);
        assert_eq!(device.receive(), Some(answer.clone()));
        assert_eq!((device.verdict(), upstream.receive()), (Reason::SHUTTING_DOWN, None));
    };
    beside(|| block_on(gateway.server.drain()), finish);
    assert_eq!(gateway.server.gauges(), Gauges::default());
}

#[test]
fn a_broker_that_never_answers_does_not_hold_a_drain_up() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |it| it.limits.broker_time = Duration::from_secs(4));
    let (mut device, mut upstream) = broker.pair(gateway.dial("client"), Version::V5);
    device.send(&publish(Message::new("t", b"").with_qos(QoS::AtLeastOnce)));
    upstream.publication();
    block_on(gateway.server.drain());
    assert_eq!(device.verdict(), Reason::SHUTTING_DOWN);
}

#[test]
fn bare_tls_ends_in_a_way_that_cannot_pass_for_success() {
    let gateway = Gateway::start(|_| ());
    let mut stream = gateway.dial("client");
    wait_for("its admission", || (gateway.server.gauges().connections == 1).then_some(()));
    block_on(gateway.server.drain());
    let ended = stream.receive(&mut Vec::new(), Instant::now() + PATIENCE);
    assert!(matches!(ended, Err(StreamError::Closed)) && stream.is_cut_short());
}
