//! The publisher, with Mosquitto behind a proxy that delays every byte.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::path::Path;
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

use pqair_gateway::Peer;
use pqair_gateway::mqtt::{Broker, Publisher};
use pqair_host::tls::Remote;
use pqair_mock::PATIENCE;
use pqair_testkit::mosquitto;

const ROUND_TRIP: Duration = Duration::from_millis(300);
/// Each sends its next message when the last is acknowledged.
const DEVICES: u16 = 1000;
const WARM_UP: Duration = Duration::from_secs(2);
const MEASURED: Duration = Duration::from_secs(6);

fn carry(mut from: TcpStream, mut to: TcpStream) {
    let (sender, chunks) = mpsc::channel();
    to.set_nodelay(true).unwrap();
    thread::spawn(move || {
        let mut chunk = [0; 16 << 10];
        while let Ok(len @ 1..) = from.read(&mut chunk) {
            let _ = sender.send((Instant::now() + ROUND_TRIP / 2, chunk[..len].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, chunk) in chunks {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            let _ = to.write_all(&chunk);
        }
        to.shutdown(Shutdown::Write)
    });
}

fn far_from(port: u16) -> u16 {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let own = listener.local_addr().unwrap().port();
    thread::spawn(move || {
        for near in listener.incoming().map(Result::unwrap) {
            let far = TcpStream::connect(("127.0.0.1", port)).unwrap();
            carry(near.try_clone().unwrap(), far.try_clone().unwrap());
            carry(far, near);
        }
    });
    own
}

fn rate(broker: Broker) -> f64 {
    let (publisher, (sender, answers)) =
        (Publisher::start(broker, PATIENCE).unwrap(), mpsc::channel());
    let send = |device: u16| {
        let (peer, sender) = (Peer::new(b"", Some(&device.to_be_bytes()), None), sender.clone());
        publisher.publish(&peer, [&b"heat"[..]].into_iter(), b"21.5", move |outcome| {
            drop(sender.send(outcome.map(|_| device)));
        });
    };
    (0..DEVICES).for_each(send);
    let began = Instant::now();
    let times = answers.iter().map(|device| send(device.unwrap())).map(|()| began.elapsed());
    let counted = times.take_while(|it| *it < WARM_UP + MEASURED).filter(|it| *it >= WARM_UP);
    counted.count() as f64 / MEASURED.as_secs_f64()
}

pub fn run(home: &Path) {
    let (_mosquitto, port) = mosquitto(home);
    let broker = Broker::new(Remote::new("127.0.0.1", far_from(port)));
    let [one, usual] = [broker.clone().with_connections(1), broker].map(rate);
    println!(
        "Messages a second to Mosquitto, {ROUND_TRIP:?} away: {usual:.0}, and {one:.0} over one connection"
    );
}
