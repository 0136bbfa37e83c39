//! MQTT's packets: their codec, a device's client, and the gateway's relay.

use std::hint::black_box;

use pqair_gateway::Peer;
use pqair_gateway::mqtt::{Broker, Relay};
use pqair_gateway::tls::Remote;
use pqair_testkit::unhex;
use pqair_time::Instant;
use pqair_tls::mqtt::{Client, Connect, Message, Packet, QoS, Version, packet_len};

use super::accepted;
use crate::Part;

pub const PACKETS: Part = Part { run, seeds };

const MAX_PACKET_LEN: usize = 4096;

fn run(input: &[u8]) {
    for version in [Version::V311, Version::V5] {
        packets(input).for_each(|packet| write_back(packet, version));
        hear_as_client(input, version);
    }
    relay(input);
}

fn packets(mut input: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || input.split_off(..packet_len(input).ok()??))
}

fn write_back(bytes: &[u8], version: Version) {
    let Some(packet) = accepted(Packet::parse(bytes, version)) else { return };
    let version = if let Packet::Connect(own, _) = packet { own } else { version };
    let mut out = vec![0; bytes.len() + 16];
    if let Some(len) = accepted(packet.write(version, &mut out)) {
        assert_eq!(Packet::parse(&out[..len], version), Ok(packet));
    }
}

fn hear_as_client(mut input: &[u8], version: Version) {
    let (mut client, now, out) = (Client::new(version, [0; 256]), Instant::ZERO, &mut [0; 64]);
    client.connect(&Connect::new("lock"), now, out).unwrap();
    while let Some(Some(event)) = accepted(client.receive(&mut input, now)) {
        black_box(format!("{event:?}"));
        accepted(client.publish(&Message::new("a", b"1").with_qos(QoS::AtLeastOnce), now, out));
        accepted(client.subscribe("b/#", QoS::AtLeastOnce, now, out));
    }
}

/// Whatever the device says, the broker hears only of its own topics.
fn relay(input: &[u8]) {
    // Nothing connects to it.
    let broker = Broker::new(Remote::new("localhost", 1883));
    let peer = Peer::new(b"claims", Some(b"7"), None);
    let (mut all, mut to_broker, mut to_device) = (packets(input), Vec::new(), Vec::new());
    let Some(first) = all.next() else { return };
    // The relay reads MQTT 3.1 and a bridge's level as 3.1.1.
    let is_5 = matches!(Packet::parse(first, Version::V5), Ok(Packet::Connect(Version::V5, _)));
    let version = if is_5 { Version::V5 } else { Version::V311 };
    let opened = Relay::open(first, &broker, Some(&peer), MAX_PACKET_LEN, &mut to_broker);
    let Some(mut relay) = accepted(opened) else { return };
    for packet in all {
        accepted(relay.downward(packet, &mut to_device, &mut to_broker));
        accepted(relay.upward(packet, &mut to_broker, &mut to_device));
    }
    let home = broker.home(&peer) + "/";
    for packet in packets(&to_broker).flat_map(|it| Packet::parse(it, version)) {
        match packet {
            Packet::Connect(_, connect) => {
                assert!(connect.client_id.starts_with(peer.identity()));
                assert!(connect.will.is_none_or(|will| will.topic.starts_with(&home)));
            }
            // An empty topic stands for an alias, which the device gave to one of its own.
            Packet::Publish(it) => {
                assert!(it.message.topic.is_empty() || it.message.topic.starts_with(&home))
            }
            Packet::Subscribe(request) => request.filters.for_each(|(filter, _)| {
                let shared = filter.strip_prefix("$share/").and_then(|it| it.split_once('/'));
                assert!(shared.map_or(filter, |(_, filter)| filter).starts_with(&home));
            }),
            _ => {}
        }
    }
}

fn seeds() -> Vec<Vec<u8>> {
    [
        "100d 00044d515454 0402003c 000161 20020000 3206000174000178 82080001 0003612f23 01 e000",
        "1018 00044d515454 0506003c 0322000a 000161 00 000177 000178 2003000000 \
         320e000174000107 08000172 230001 78 8210000100 000a2473686172652f672f23 01",
        "100f 00064d5149736470 83c2003c 000161 20020100 8a080001 0003612f23 01",
        "20020000 40020001 9003000201 30040001 7478 d000",
        "2006000003 13001e 400400010000 9004000200 01 b004000300 00 e00100",
    ]
    .map(unhex)
    .into()
}
