//! What EDHOC devices send, on its way to the broker.

use std::net::SocketAddr;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pqair_tls::mqtt::{Message, Packet, QoS, Reason, Request, Value, Version};

use super::support::{Broker, DEVICE, Gateway, Process, SERVER, beside, conn_ack, issue, workdir};
use crate::support::assert_mentions;

/// But for its QoS, and its ID as the one property.
fn assert_is(message: &Message<'_>, expected: Message<'_>) {
    let properties = message.properties.clone();
    assert!(matches!(
        properties.clone().map(|it| it.1).collect::<Vec<_>>()[..],
        [Value::Pair("id", _)]
    ));
    assert_eq!(*message, Message { properties, ..expected.with_qos(QoS::AtLeastOnce) });
}

#[test]
fn a_request_is_answered_only_once_the_broker_has_it_under_the_proved_identity() {
    let (dir, broker) = (workdir(""), Broker::bind());
    issue(&dir, "odd", "a/#", "");
    let gateway = Gateway::before(&dir, &broker, "");
    let odd = "--cert k/odd.pem --key k/odd.key --ca k/ca.pem";
    let line = format!("connect coap://{}/room%201/+ {odd} --data 21", gateway.coap);
    let (answered, mut upstream) = (AtomicBool::new(false), None);
    let send = || {
        dir.run(&line);
        answered.store(true, Ordering::Relaxed);
    };
    beside(send, || {
        let upstream = upstream.insert(broker.welcome(Version::V5));
        let publish = upstream.publication();
        let expected = Message::new("devices/a%2F%23/room%201/%2B", b"21");
        assert_is(&publish.message, expected);
        let answer = publish.answer(Reason::NO_SUBSCRIBERS).unwrap();
        // Long enough for the device to send its request again.
        std::thread::sleep(Duration::from_millis(3200));
        assert!(!answered.load(Ordering::Relaxed));
        upstream.send(&answer);
    });

    let line = format!("connect coap://{} {DEVICE} --data x", gateway.coap);
    let refuse = || {
        let upstream = upstream.as_mut().unwrap();
        let publish = upstream.publication();
        assert_eq!(publish.message.topic, "devices/client/echo");
        let answer = publish.answer(Reason::NOT_AUTHORIZED).unwrap();
        upstream.send(&answer);
    };
    assert_mentions(beside(|| dir.failure(&line), refuse), &["4.03"]);
}

#[test]
fn an_old_broker_and_a_restarted_one_are_served_and_a_lost_message_is_no_success() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let mut gateway = Gateway::before(&dir, &broker, "");
    let line = format!("connect coap://{} {DEVICE} --data hello", gateway.coap);
    let old_broker = || {
        let mut first = broker.accept(Version::V311);
        first.connect();
        first.send(&conn_ack(Reason::UNSUPPORTED_VERSION));
        broker.welcome(Version::V311)
    };
    for _ in 0..2 {
        let (printed, _) = beside(|| dir.run(&line), || old_broker().accept_next());
        assert_mentions(printed, &["2.04", "reply     hello"]);
        gateway.process.expect("the broker lacks MQTT 5");
    }
    let hang_up = || assert_eq!(old_broker().publication().message.payload, b"hello");
    let failure = beside(|| dir.failure(&line), hang_up);
    assert_mentions(failure, &["5.03"]);
}

#[test]
fn a_device_keeps_its_identity_by_signature_by_kem_and_when_it_resumes_by_psk() {
    for (key, proof) in [("ml-dsa-44", "ml-dsa-44 (device)"), ("ml-kem-512", "by KEM")] {
        let (dir, broker) = (workdir(&format!("--server {key} --client {key}")), Broker::bind());
        let flags =
            format!("--broker mqtt://{} --broker-timeout 60 --max-commands 0", broker.address());
        let line = format!("gateway --coap 127.0.0.1:0 --stop-after 300 {SERVER} {flags}");
        let mut gateway = Process::start(dir.command(&line));
        let address = gateway.expect("://");
        let line = format!("connect coap://{address}/heat {DEVICE} --data 21 --resume session");
        let mut upstream = None;
        for proof in [proof, "psk (device): resumed", "psk (device): resumed"] {
            let take = || {
                let upstream = upstream.get_or_insert_with(|| broker.welcome(Version::V5));
                let publish = upstream.publication();
                let expected = Message::new("devices/client/heat", b"21");
                assert_is(&publish.message, expected);
                let answer = publish.answer(Reason::SUCCESS).unwrap();
                upstream.send(&answer);
            };
            assert_mentions(beside(|| dir.run(&line), take).0, &[proof, "2.04"]);
        }
        let deep = format!("connect coap://{address}{} {DEVICE} --data x", "/a".repeat(33));
        assert_mentions(dir.failure(&deep), &["4.00"]);
    }
}

#[test]
fn a_query_travels_as_properties_or_the_request_is_refused() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let gateway = Gateway::before(&dir, &broker, "");
    let line =
        |to: SocketAddr, query| format!("connect coap://{to}/heat?{query} {DEVICE} --data 21");
    let take = || {
        let mut upstream = broker.welcome(Version::V5);
        let publish = upstream.publication();
        let values: Vec<_> = publish.message.properties.clone().map(|it| it.1).collect();
        assert_eq!(values[..2], [Value::Pair("query", "unit=C"), Value::Pair("query", "room 2")]);
        let answer = publish.answer(Reason::SUCCESS).unwrap();
        upstream.send(&answer);
    };
    beside(|| dir.run(&line(gateway.coap, "unit=C&room%202")), take);
    assert_mentions(dir.failure(&line(gateway.coap, "a%0Ab")), &["4.00"]);

    let old = Gateway::before(&dir, &broker, "--broker-mqtt-version 3.1.1");
    let mut upstream = None;
    let refused = beside(
        || dir.failure(&line(old.coap, "unit=C")),
        || upstream = Some(broker.welcome(Version::V311)),
    );
    assert_mentions(refused, &["4.02"]);
}

#[test]
fn a_broker_that_forgets_the_subscription_to_commands_is_reported() {
    let (dir, broker) = (workdir(""), Broker::bind());
    let flags = format!("{SERVER} --broker mqtt://{} --broker-timeout 60", broker.address());
    let subscribe_and_forget = || {
        let mut session = broker.welcome(Version::V5);
        let Some(Packet::Subscribe(Request { id, .. })) = session.receive() else { panic!() };
        let [high, low] = id.get().to_be_bytes();
        session.send_bytes(&[0x90, 4, high, low, 0, 1]);
    };
    let mut gateway = beside(|| Gateway::start(&dir, &flags), subscribe_and_forget);
    assert!(!gateway.process.log.contains("lost"));
    subscribe_and_forget();
    gateway.process.expect("the broker has lost the gateway's session");
}
