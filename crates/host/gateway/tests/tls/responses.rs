//! Answers to a back end whose response topic lies outside the device's own.

use std::time::Duration;

use pqair_mock::{Broker, End, publish};
use pqair_tls::mqtt::{
    Ack, Message, Packet, Properties, Property, PropertyId, QoS, Reason, Value, Version,
};

use crate::Gateway;

/// Asks device `a` for an answer under `topic`, and gives the response topic that it sees.
fn ask((device, upstream): &mut (End, End), topic: &str) -> String {
    let properties = [Property(PropertyId::RESPONSE_TOPIC, Value::Text(topic))];
    let properties = Properties::new(&properties);
    upstream.send(&publish(Message { properties, ..Message::new("devices/a/ask", b"") }));
    let seen = device.publication().message.properties.next();
    let Some(Property(PropertyId::RESPONSE_TOPIC, Value::Text(alias))) = seen else { panic!() };
    alias.to_owned()
}

fn answer(device: &mut End, topic: &str, number: Option<u16>) {
    let alias = number.map(|it| Property(PropertyId::TOPIC_ALIAS, Value::Short(it)));
    let message = Message::new(topic, b"42").with_qos(QoS::AtLeastOnce);
    device.send(&publish(Message { properties: Properties::new(alias.as_slice()), ..message }));
}

#[track_caller]
fn assert_refused((device, upstream): &mut (End, End), topic: &str, number: Option<u16>) {
    answer(device, topic, number);
    let refusal = device.receive();
    assert!(matches!(refusal, Some(Packet::Ack(Ack { reason: Reason::NOT_AUTHORIZED, .. }))));
    device.send(&Packet::Ping);
    assert_eq!(upstream.receive(), Some(Packet::Ping));
}

#[test]
fn an_alias_lets_one_answer_out_from_its_own_identity_on_any_connection() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    let [mut asked, mut again, mut other] =
        ["a", "a", "b"].map(|name| broker.pair(gateway.dial(name), Version::V5));
    let alias = ask(&mut asked, "backend/answers");
    assert!(!alias.contains("backend"));
    assert_refused(&mut other, &alias, None);
    answer(&mut again.0, &alias, None);
    assert_eq!(again.1.publication().message.topic, "backend/answers");
    assert_refused(&mut asked, &alias, None);

    answer(&mut asked.0, "backend/answers", None);
    assert_eq!(asked.1.publication().message.topic, "devices/a/backend/answers");
}

#[test]
fn a_topic_alias_does_not_keep_the_way_out_open() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    let mut pair = broker.pair(gateway.dial("a"), Version::V5);
    let alias = ask(&mut pair, "backend/answers");
    answer(&mut pair.0, &alias, Some(1));
    let expected = Message::new("backend/answers", b"42").with_qos(QoS::AtLeastOnce);
    assert_eq!(pair.1.publication().message, expected);
    assert_refused(&mut pair, "", Some(1));
    for (own, moved) in [("t", "devices/a/t"), ("", "")] {
        answer(&mut pair.0, own, Some(1));
        assert_eq!(pair.1.publication().message.topic, moved);
    }
}

#[test]
fn an_answer_is_not_retained_outside_the_devices_topics() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    let mut pair = broker.pair(gateway.dial("a"), Version::V5);
    for (topic, is_retained) in [(&*ask(&mut pair, "backend/answers"), false), ("own", true)] {
        pair.0.send(&publish(Message { retain: true, ..Message::new(topic, b"") }));
        assert_eq!(pair.1.publication().message.retain, is_retained);
    }
}

#[test]
fn an_alias_expires_and_the_oldest_of_too_many_is_forgotten() {
    let broker = Broker::bind();
    let hasty = Gateway::before(&broker, |it| it.limits.response_time = Duration::ZERO);
    let mut pair = broker.pair(hasty.dial("a"), Version::V5);
    let alias = ask(&mut pair, "backend/answers");
    assert_refused(&mut pair, &alias, None);

    let gateway = Gateway::before(&broker, |_| ());
    let mut pair = broker.pair(gateway.dial("a"), Version::V5);
    let aliases: Vec<_> = (0..257).map(|it| ask(&mut pair, &format!("backend/{it}"))).collect();
    assert_refused(&mut pair, &aliases[0], None);
    answer(&mut pair.0, &aliases[1], None);
    assert_eq!(pair.1.publication().message.topic, "backend/1");
}
