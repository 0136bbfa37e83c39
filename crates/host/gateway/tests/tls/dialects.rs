//! MQTT 3.1, bridges, and each field of MQTT 5's CONNECT and CONNACK.

use std::io::Read;
use std::time::Duration;

use pqair_mock::{Broker, End, Socket, bytes_of, conn_ack};
use pqair_tls::mqtt::Value::{Binary, Byte, Long, Pair, Short, Text};
use pqair_tls::mqtt::{
    ConnAck, Connect, Message, Packet, Properties, Property, PropertyId, Reason, Value, Version,
};

use crate::Gateway;

fn properties<'a>(fields: &[(u8, Value<'a>)]) -> Vec<Property<'a>> {
    fields.iter().map(|&(id, value)| Property(PropertyId(id), value)).collect()
}

fn sending(gateway: &Gateway, version: Version, bytes: &[u8]) -> End {
    let mut device = End::new(Socket::Device(Box::new(gateway.dial("client"))), version);
    device.send_bytes(bytes);
    device
}

fn connecting(gateway: &Gateway, keep_alive_secs: u16, fields: &[(u8, Value<'_>)]) -> End {
    let fields = properties(fields);
    let properties = Properties::new(&fields);
    let connect = Connect { properties, keep_alive_secs, ..Connect::new("c") };
    End::device(gateway.dial("client"), Version::V5, connect)
}

/// The properties that the device gets of a CONNACK with these.
fn assert_acknowledged(
    (device, upstream): (&mut End, &mut End),
    sent: &[(u8, Value<'_>)],
    expected: &[(u8, Value<'_>)],
) {
    let [sent, expected] = [sent, expected].map(properties);
    let ack =
        |all| Packet::ConnAck(ConnAck { properties: Properties::new(all), ..ConnAck::default() });
    upstream.send(&ack(&sent));
    assert_eq!(device.receive(), Some(ack(&expected)));
}

#[test]
fn version_3_1_is_relayed_as_3_1_1_with_its_looser_flags() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    // It promises a password that it does not have, and has a will's QoS without a will.
    let connect = b"\x10\x12\0\x06MQIsdp\x03\xc8\0\x0a\0\x01c\0\x01u";
    let mut device = sending(&gateway, Version::V311, connect);
    let mut upstream = broker.accept(Version::V311);
    let expected = Connect {
        user: Some("u"),
        keep_alive_secs: 10,
        clean_start: false,
        ..Connect::new("client:c")
    };
    assert_eq!(upstream.receive(), Some(Packet::Connect(Version::V311, expected)));
    upstream.send(&Packet::ConnAck(ConnAck { session_present: true, ..ConnAck::default() }));
    assert_eq!(device.receive(), Some(conn_ack(Reason::SUCCESS)));

    // A SUBSCRIBE that is sent again has DUP.
    device.send_bytes(b"\x8a\x06\0\x01\0\x01#\x01");
    let Some(Packet::Subscribe(request)) = upstream.receive() else { panic!("no subscription") };
    assert!(request.filters.eq([("devices/client/#", 1)]));
}

#[test]
fn a_bridge_keeps_its_mark_and_is_confined() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    for connect in [
        &b"\x10\x0d\0\x04MQTT\x84\x02\0\x0a\0\x01c"[..],
        b"\x10\x0f\0\x06MQIsdp\x83\x02\0\x0a\0\x01c",
    ] {
        let mut device = sending(&gateway, Version::V311, connect);
        let (mut upstream, mut seen) = (broker.accept(Version::V311), [0; 22]);
        let Socket::Broker(socket) = &mut upstream.socket else { unreachable!() };
        socket.read_exact(&mut seen).unwrap();
        assert_eq!(&seen, b"\x10\x14\0\x04MQTT\x84\x02\0\x0a\0\x08client:c");
        upstream.send(&conn_ack(Reason::UNSUPPORTED_VERSION));
        assert_eq!(device.verdict(), Reason::UNSUPPORTED_VERSION);
    }
}

#[test]
fn the_fields_that_confinement_does_not_touch_pass_both_ways() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |it| {
        let login = pqair_gateway::mqtt::Login::new("gateway", None);
        (it.broker, it.limits.packet_len) = (it.broker.take().map(|it| it.with_login(login)), 5000);
    });
    let method = [(0x15, Text("SCRAM-SHA-256")), (0x16, Binary(b"data")), (0x26, Pair("a", "b"))];
    let asked = [(0x11, Long(60)), (0x21, Short(3)), (0x19, Byte(1)), (0x17, Byte(0))];
    let asked = [&asked[..], &method].concat();
    let of_will = [(0x18, Long(5)), (0x01, Byte(1)), (0x02, Long(9)), (0x09, Binary(b"7"))];
    let [of_connect, of_will] = [properties(&asked), properties(&of_will)];
    let will = Message { properties: Properties::new(&of_will), ..Message::new("gone", b"") };
    let connect =
        Connect { properties: Properties::new(&of_connect), will: Some(will), ..Connect::new("c") };
    let mut device = End::device(gateway.dial("client"), Version::V5, connect);
    let mut upstream = broker.accept(Version::V5);
    let seen = upstream.connect();
    assert!(seen.properties.take(of_connect.len()).eq(of_connect.iter().copied()));
    assert!(seen.will.unwrap().properties.eq(of_will.iter().copied()) && seen.user.is_none());

    let challenge = properties(&method);
    let auth = Packet::Auth(Reason(0x18), Properties::new(&challenge));
    upstream.send(&auth);
    assert_eq!(device.receive(), Some(auth.clone()));
    device.send(&auth);
    assert_eq!(upstream.receive(), Some(auth));

    let limits = [(0x11, Long(30)), (0x21, Short(20)), (0x22, Short(10)), (0x13, Short(20))];
    let features = [0x24, 0x25, 0x28, 0x29, 0x2a].map(|id| (id, Byte(0)));
    let words = [(0x1a, Text("answers")), (0x1f, Text("welcome"))];
    let granted = [&limits[..], &features, &words, &method].concat();
    let sent = [&granted[..], &[(0x1c, Text("inner.example"))]].concat();
    let expected = [&granted[..], &[(0x27, Long(5000))]].concat();
    assert_acknowledged((&mut device, &mut upstream), &sent, &expected);
}

#[test]
fn a_device_learns_the_limit_on_silence_and_gets_no_packet_over_its_own() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |it| {
        (it.limits.idle, it.limits.packet_len) = (Duration::from_secs(90), 5000);
    });
    let mut device = connecting(&gateway, 0, &[(0x27, Long(30))]);
    let mut upstream = broker.accept(Version::V5);
    upstream.connect();
    let words = [(0x1f, Text("a reason of thirty characters."))];
    let expected = [(0x27, Long(5000)), (0x13, Short(60))];
    assert_acknowledged((&mut device, &mut upstream), &words, &expected);
    upstream.send(&Packet::Disconnect(Reason::TAKEN_OVER, Properties::new(&properties(&words))));
    assert_eq!(device.receive(), Some(Packet::Disconnect(Reason::TAKEN_OVER, Properties::NONE)));
}

#[test]
fn version_5_is_told_what_is_wrong_with_its_connect() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |it| it.limits.packet_len = 70_000);
    let whole = |connect| bytes_of(&Packet::Connect(Version::V5, connect), Version::V5);
    let (long, will) = ("c".repeat(65_535), Some(Message::new("#", b"")));
    for (bytes, reason) in [
        (b"\x10\x0e\0\x04MQTT\x05\x03\0\x0a\0\0\x01c".to_vec(), Reason::MALFORMED),
        (b"\x10\xff\xff\x7f\0\x04MQTT\x05".to_vec(), Reason::TOO_LARGE),
        (whole(Connect::new(&long)), Reason::BAD_CLIENT_ID),
        (whole(Connect { will, ..Connect::new("c") }), Reason::BAD_TOPIC),
    ] {
        assert_eq!(sending(&gateway, Version::V5, &bytes).verdict(), reason);
    }
    assert_eq!(connecting(&gateway, 60, &[(0x27, Long(0))]).verdict(), Reason::PROTOCOL_ERROR);
    assert!(broker.is_untouched());
}
