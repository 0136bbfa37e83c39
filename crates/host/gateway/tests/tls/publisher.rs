//! The publisher, against a broker that is played packet by packet.

use std::collections::HashMap;
use std::sync::mpsc::{self, Receiver};

use pqair_gateway::Peer;
use pqair_gateway::mqtt::{self, PublishError, Publisher};
use pqair_gateway::tls::Remote;
use pqair_mock::{Broker, DeadPort, End, PATIENCE, beside, conn_ack};
use pqair_testkit::wait_for;
use pqair_tls::mqtt::{ConnAck, Packet, Properties, Property, PropertyId, Reason, Value, Version};

use crate::block_on;

type Outcome = Receiver<Result<(), PublishError>>;

fn described(address: std::net::SocketAddr) -> mqtt::Broker {
    mqtt::Broker::new(Remote::new("127.0.0.1", address.port()))
}

fn start(broker: &Broker, connections: usize) -> Publisher {
    Publisher::start(described(broker.address()).with_connections(connections), PATIENCE).unwrap()
}

fn send(publisher: &Publisher, device: u8, name: &str) -> Outcome {
    let ((done, outcome), path) = (mpsc::channel(), [name.as_bytes()].into_iter());
    let peer = Peer::new(b"credential", Some(&[device]), None);
    publisher.publish(&peer, path, b"", move |it| drop(done.send(it.map(drop))));
    outcome
}

fn is_lost(outcome: Outcome) -> bool {
    matches!(outcome.recv().unwrap(), Err(PublishError::Unavailable(_)))
}

/// Accepts a connection that may have this many messages under way.
fn welcome(broker: &Broker, window: u16) -> End {
    let (mut end, most) =
        (broker.accept(Version::V5), [Property(PropertyId::RECEIVE_MAXIMUM, Value::Short(window))]);
    end.connect();
    end.send(&Packet::ConnAck(ConnAck {
        properties: Properties::new(&most),
        ..ConnAck::default()
    }));
    end
}

/// The topics of the next messages, and the answers that they wait for.
fn hold(end: &mut End, count: usize) -> Vec<(String, Packet<'static>)> {
    let next = |_| {
        let publish = end.publication();
        (publish.message.topic.to_owned(), publish.answer(Reason::SUCCESS).unwrap())
    };
    (0..count).map(next).collect()
}

#[test]
fn after_a_hang_up_no_message_is_sent_twice_and_none_in_an_older_version() {
    let broker = Broker::bind();
    let publisher = start(&broker, 1);
    let unsent = send(&publisher, 1, "unsent");
    broker.accept(Version::V5).connect();
    assert!(is_lost(unsent));

    let under_way = [send(&publisher, 1, "fatal"), send(&publisher, 2, "behind")];
    hold(&mut broker.welcome(Version::V5), 2);
    assert_eq!(under_way.map(is_lost), [true; 2]);

    // Their messages now travel alone, so the one at fault takes no other with it.
    let next = [(1, "fatal again"), (2, "alone"), (3, "a"), (4, "b")];
    let next = next.map(|(device, name)| send(&publisher, device, name));
    assert!(broker.welcome(Version::V5).publication().message.topic.ends_with("again"));
    let mut upstream = broker.welcome(Version::V5);
    upstream.accept_next();
    hold(&mut upstream, 2).iter().for_each(|(_, answer)| upstream.send(answer));
    assert_eq!(next.map(is_lost), [true, false, false, false]);
    assert!(broker.is_untouched());
}

#[test]
fn a_backlog_opens_more_connections_each_within_the_brokers_limit() {
    let broker = Broker::bind();
    let publisher = start(&broker, 4);
    let outcomes: Vec<_> = (0..81).map(|device| send(&publisher, device, "t")).collect();
    let mut ends = [(); 4].map(|()| welcome(&broker, 20));
    let held = ends.each_mut().map(|end| hold(end, 20));
    let is_full = |it: &mqtt::Gauges| (it.connections, it.in_flight, it.waiting) == (4, 80, 1);
    wait_for("full windows", || Some(publisher.gauges()).filter(is_full));

    ends[2].send(&held[2][0].1);
    ends[2].accept_next();
    for (at, (end, held)) in ends.iter_mut().zip(&held).enumerate() {
        held[usize::from(at == 2)..].iter().for_each(|(_, answer)| end.send(answer));
    }
    assert!(outcomes.iter().all(|it| it.recv().unwrap().is_ok()) && broker.is_untouched());
}

#[test]
fn an_identity_keeps_to_one_connection_while_it_has_messages_under_way() {
    let broker = Broker::bind();
    let publisher = start(&broker, 16);
    let all = [1, 2].into_iter().flat_map(|device| (0..6).map(move |number| (device, number)));
    let outcomes: Vec<_> =
        all.map(|(it, number)| send(&publisher, it, &number.to_string())).collect();
    let (mut ends, mut seen) = ([(); 2].map(|()| welcome(&broker, 3)), HashMap::new());
    let mut held = ends.each_mut().map(|end| hold(end, 3));
    for (at, (end, held)) in ends.iter_mut().zip(&mut held).enumerate() {
        for number in 0..6 {
            let (home, last) = held[number].0.rsplit_once('/').unwrap();
            assert_eq!(
                (*seen.entry(home.to_owned()).or_insert(at), last),
                (at, &*number.to_string())
            );
            end.send(&held[number].1);
            held.extend(hold(end, usize::from(number < 3)));
        }
    }
    assert!(outcomes.iter().all(|it| it.recv().unwrap().is_ok()) && broker.is_untouched());
}

#[test]
fn a_refused_further_connection_fails_no_message() {
    let broker = Broker::bind();
    let publisher = start(&broker, 2);
    let outcomes = [1, 2].map(|device| send(&publisher, device, "t"));
    let (mut first, mut second) = (welcome(&broker, 1), broker.accept(Version::V5));
    second.connect();
    second.send(&conn_ack(Reason::BUSY));
    assert_eq!(second.receive(), None);
    (0..2).for_each(|_| first.accept_next());
    assert_eq!(outcomes.map(is_lost), [false; 2]);
}

#[test]
fn a_reload_and_a_drain_finish_what_is_under_way() {
    let [old, new] = [(); 2].map(|()| Broker::bind());
    let publisher = start(&old, 16);
    let before = send(&publisher, 1, "before");
    let mut first = old.welcome(Version::V5);
    let held = hold(&mut first, 1);
    publisher.reload(described(new.address()));
    let after = send(&publisher, 1, "after");
    let mut second = new.welcome(Version::V5);
    let finish = || {
        first.send(&held[0].1);
        second.accept_next();
        assert_eq!([first, second].map(|mut end| end.verdict()), [Reason::SUCCESS; 2]);
    };
    beside(|| block_on(publisher.drain()), finish);
    assert_eq!([before, after, send(&publisher, 1, "late")].map(is_lost), [false, false, true]);
}

#[test]
fn a_check_pings_the_broker() {
    let (broker, dead) = (Broker::bind(), DeadPort::bind());
    let (publisher, mut end) = (start(&broker, 1), None);
    let pong = || end.insert(broker.welcome(Version::V5)).accept_next();
    assert_eq!(beside(|| block_on(publisher.check()), pong), Ok(()));
    publisher.reload(described(dead.address()));
    assert!(matches!(block_on(publisher.check()), Err(PublishError::Unavailable(_))));
}
