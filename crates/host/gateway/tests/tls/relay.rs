//! Acknowledgements, endings and congestion on their way through the gateway.

use std::io::Write;
use std::time::Duration;

use pqair_mock::{Broker, End, Socket, bytes_of, conn_ack, publish};
use pqair_tls::mqtt::{Ack, AckKind, Message, Packet, PacketId, Properties, QoS, Reason, Version};

use crate::Gateway;

#[test]
fn only_the_broker_acknowledges() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    for version in [Version::V311, Version::V5] {
        let (mut device, mut upstream) = broker.pair(gateway.dial("client"), version);
        let ack = |kind| {
            let (id, reason) = (PacketId::new(7).unwrap(), Reason::SUCCESS);
            Packet::Ack(Ack { kind, id, reason, properties: Properties::NONE })
        };
        device.send(&publish(Message::new("t", b"1").with_qos(QoS::ExactlyOnce)));
        upstream.accept_next();
        assert_eq!(device.receive(), Some(ack(AckKind::Received)));
        device.send(&ack(AckKind::Released));
        assert_eq!(upstream.receive(), Some(ack(AckKind::Released)));

        device.send(&publish(Message::new("t", b"2").with_qos(QoS::AtLeastOnce)));
        upstream.publication();
        drop(upstream);
        if version == Version::V5 {
            assert_eq!(device.verdict(), Reason::SHUTTING_DOWN);
        }
        assert_eq!(device.receive(), None);
    }
}

#[test]
fn the_broker_gets_a_devices_last_packets_and_a_disconnect_only_from_it() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    let disconnect = Packet::Disconnect(Reason::SUCCESS, Properties::NONE);
    for last in [Some(disconnect), None] {
        let (mut device, mut upstream) = broker.pair(gateway.dial("client"), Version::V311);
        device.send(&publish(Message::new("t", &[7; 200_000])));
        last.iter().for_each(|packet| device.send(packet));
        drop(device);
        assert_eq!(upstream.publication().message.payload, [7; 200_000]);
        assert_eq!(upstream.receive(), last);
    }
}

#[test]
fn nothing_but_a_sound_connect_reaches_the_broker() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    for (bytes, verdict) in [
        (&b"hello"[..], None),
        (b"\x30\x04\0\x01tx", None),
        (b"\x10\xff\xff\xff\x7f", None),
        (b"\x10\x0f\0\x06MQIsdp\x02\x02\0\x0a\0\x01c", Some(Reason::UNSUPPORTED_VERSION)),
        (b"\x10\x0d\0\x04MQTT\x06\x02\0\x0a\0\x01c", Some(Reason::UNSUPPORTED_VERSION)),
        (b"\x10\x0d\0\x04MQTT\x04\x03\0\x0a\0\x01c", None),
        (b"\x10\x0c\0\x04MQTT\x04\0\0\x0a\0\0", Some(Reason::BAD_CLIENT_ID)),
    ] {
        let stream = Box::new(gateway.dial("client"));
        let mut device = End::new(Socket::Device(stream), Version::V311);
        device.send_bytes(bytes);
        assert_eq!(device.receive(), verdict.map(conn_ack));
    }
    assert!(broker.is_untouched());
}

#[test]
fn a_packet_that_is_too_large_is_refused_by_its_header() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |it| it.limits.packet_len = 1000);
    let (mut device, mut upstream) = broker.pair(gateway.dial("client"), Version::V5);
    device.send_bytes(&[0x30, 0xe8, 0x07]);
    assert_eq!((device.verdict(), upstream.receive()), (Reason::TOO_LARGE, None));
}

#[test]
fn a_device_that_does_not_read_holds_up_the_broker_and_loses_nothing() {
    let broker = Broker::bind();
    let gateway = Gateway::before(&broker, |_| ());
    let (mut device, upstream) = broker.pair(gateway.dial("client"), Version::V311);
    let End { socket: Socket::Broker(mut socket), .. } = upstream else { unreachable!() };
    let packet = bytes_of(&publish(Message::new("devices/client/t", &[7; 9000])), Version::V311);
    socket.set_write_timeout(Some(Duration::from_millis(500))).unwrap();
    let mut sent = 0;
    while socket.write_all(&packet).is_ok() {
        sent += 1;
        assert!(sent * packet.len() < 100 << 20, "more than the system's buffers can hold");
    }
    for _ in 0..sent {
        assert_eq!(device.publication().message.payload.len(), 9000);
    }
}
