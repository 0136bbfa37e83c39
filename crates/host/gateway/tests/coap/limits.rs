use std::net::SocketAddr;

use pqair_edhoc::client::{self, Error, Request};
use pqair_edhoc::coap::{Code, Message, Settings};
use pqair_edhoc::edhoc::{
    self, Config, Method, Observer, Reference, Resources, Resumption, Session, initiate, respond,
};
use pqair_edhoc::server::Response;
use pqair_gateway::coap::{Event, Gateway, Limits, Ticket, Usage};
use pqair_pki::host::SystemRandom;
use pqair_time::{Duration, Instant};

use crate::fleet::{self, Fleet};

struct Device {
    client: fleet::Device,
    config: Config<'static>,
    address: SocketAddr,
    next_key: NextKey,
}

#[derive(Default)]
struct NextKey(Resumption);

impl Observer for NextKey {
    fn keyed(&mut self, session: &Session) {
        self.0.derive_from(session).unwrap();
    }
}

impl Device {
    fn new(fleet: &Fleet, credential: usize, port: u16, payload: &[u8]) -> Self {
        let config = fleet.device_config(credential);
        let client = fleet::device(Settings::DEFAULT, &config);
        let mut device = Self {
            client,
            config,
            address: ([127, 0, 0, 1], port).into(),
            next_key: NextKey::default(),
        };
        device.ask(payload);
        device
    }

    fn ask(&mut self, payload: &[u8]) -> &mut Self {
        self.client.request(&Request::new(Code::POST, "/echo").with_payload(payload)).unwrap();
        self
    }

    fn next_datagram(&mut self, now: Instant) -> Option<Vec<u8>> {
        let (mut scratch, mut out) = (vec![0; self.config.scratch_words()], [0; 1500]);
        while self.client.pending_work().is_some() {
            let mut random = SystemRandom;
            let resources = &mut Resources::new(&self.config, &mut random, &mut scratch);
            self.client.compute_with(resources, &[], &mut self.next_key);
        }
        self.client.poll_transmit(now, &mut out).map(|len| out[..len].to_vec())
    }
}

/// A gateway on a virtual clock.
struct Bench {
    gateway: Gateway,
    config: Config<'static>,
    now: Instant,
    connected: Vec<String>,
    failures: Vec<edhoc::Error>,
    /// Requests are echoed at once, unless they are to be kept here.
    kept: Option<Vec<Ticket>>,
}

impl Bench {
    fn new(fleet: &Fleet, change: impl FnOnce(&mut Limits)) -> Self {
        let mut limits = Limits::default();
        change(&mut limits);
        let gateway = Gateway::new(Settings::DEFAULT, limits, &mut SystemRandom).unwrap();
        let (config, now) = (fleet.gateway_config(), Instant::ZERO);
        Self { gateway, config, now, connected: vec![], failures: vec![], kept: None }
    }

    fn serve(&mut self, datagram: &[u8], from: SocketAddr) -> Option<Vec<u8>> {
        let (mut scratch, mut out) = (vec![0; self.config.scratch_words()], [0; 1500]);
        let mut reply = self.gateway.receive(&mut datagram.to_vec(), from, self.now, &mut out);
        if self.gateway.has_work() {
            let mut random = SystemRandom;
            let resources = &mut Resources::new(&self.config, &mut random, &mut scratch);
            reply = self.gateway.compute(resources, self.now, &mut out);
        }
        while let Some(event) = self.gateway.poll_event() {
            match (event, &mut self.kept) {
                (Event::Connected(_, peer), _) => self.connected.push(peer.to_string()),
                (Event::HandshakeFailed(_, error), _) => self.failures.push(error),
                (Event::Request(ticket, _), Some(kept)) => kept.push(ticket),
                (Event::Request(ticket, _), None) => {
                    let payload = self.gateway.request(ticket).unwrap().payload().to_vec();
                    let response = Response::new(Code::CHANGED).with_payload(&payload);
                    reply = self.gateway.respond(ticket, &response, &mut out);
                }
                _ => unreachable!(),
            }
        }
        reply.map(|reply| out[..reply.len].to_vec())
    }

    fn step(&mut self, device: &mut Device) -> bool {
        let Some(request) = device.next_datagram(self.now) else { return false };
        if let Some(reply) = self.serve(&request, device.address) {
            device.client.receive(&reply, self.now);
        }
        true
    }

    fn finish(&mut self, device: &mut Device) -> Result<Code, Error> {
        while self.step(device) {}
        match std::iter::from_fn(|| device.client.poll_event()).last().unwrap() {
            client::Event::Failed(error) => Err(error),
            _ => Ok(device.client.response().unwrap().code()),
        }
    }

    fn join(&mut self, fleet: &Fleet, credential: usize, port: u16) -> Device {
        let mut device = Device::new(fleet, credential, port, b"hello");
        assert_eq!(self.finish(&mut device), Ok(Code::CHANGED));
        device
    }

    /// Whether the device's next request needs no new handshake.
    fn still_knows(&mut self, device: &mut Device) -> bool {
        let before = self.connected.len();
        let outcome = match self.finish(device.ask(&[1; 1500])) {
            Err(Error::OutcomeUnknown(Code::UNAUTHORIZED)) => self.finish(device.ask(&[1; 1500])),
            outcome => outcome,
        };
        assert_eq!(outcome, Ok(Code::CHANGED));
        assert_eq!(device.client.response().unwrap().payload(), [1; 1500]);
        self.connected.len() == before
    }

    fn wait(&mut self, secs: u64) -> Usage {
        self.now += Duration::from_secs(secs);
        self.gateway.expire(self.now);
        self.gateway.usage()
    }
}

/// lake-rs/lakers, report 82.
#[test]
fn interleaved_handshakes_each_prove_their_own_identity() {
    let fleet = Fleet::new(3, Reference::Value);
    let mut bench = Bench::new(&fleet, |_| ());
    let mut devices: Vec<_> =
        (0..3).map(|n| Device::new(&fleet, n, n as u16, &[n as u8])).collect();
    while devices.iter_mut().fold(false, |busy, device| bench.step(device) | busy) {}
    for (n, device) in devices.iter().enumerate() {
        assert_eq!(device.client.response().unwrap().payload(), [n as u8]);
    }
    bench.connected.sort();
    assert_eq!(bench.connected, ["CN=device-0", "CN=device-1", "CN=device-2"]);
}

#[test]
fn established_devices_work_while_half_open_handshakes_fill_the_gateway() {
    let fleet = Fleet::new(1, Reference::Thumbprint);
    let mut bench = Bench::new(&fleet, |limits| limits.transfers = 8);
    let mut established = bench.join(&fleet, 0, 1);
    // Both blocks of a message 1, which many addresses then send and never follow up.
    let mut model = Device::new(&fleet, 0, 2, b"");
    let first = model.next_datagram(bench.now).unwrap();
    model.client.receive(&bench.serve(&first, model.address).unwrap(), bench.now);
    let second = model.next_datagram(bench.now).unwrap();

    let mut busy = 0;
    for port in 100..200 {
        for block in [&first, &second] {
            let reply = bench.serve(block, ([127, 0, 0, 1], port).into()).unwrap();
            busy +=
                usize::from(Message::parse(&reply).unwrap().content.code() == Code::UNAVAILABLE);
        }
        let usage = bench.gateway.usage();
        assert!(usage.links <= 8 && usage.half_open <= 8);
        assert!(bench.still_knows(&mut established));
    }
    assert_eq!(busy, 100 - 7);

    let mut newcomer = Device::new(&fleet, 0, 3, b"");
    assert_eq!(bench.finish(&mut newcomer), Err(Error::Unprotected(Code::UNAVAILABLE)));
    bench.wait(10);
    assert_eq!(bench.finish(newcomer.ask(b"again")), Ok(Code::CHANGED));

    assert_eq!(bench.gateway.deadline(), Some(Instant::ZERO + Duration::from_secs(300)));
    assert_ne!(bench.wait(289).half_open, 0);
    let usage = bench.wait(1);
    assert_eq!((usage.links, usage.half_open, usage.sessions), (0, 0, 2));
    assert_eq!(bench.wait(24 * 3600), Usage::default());
    assert!(!bench.still_knows(&mut established));
}

#[test]
fn finished_handshakes_give_way_at_once() {
    let (fleet, foreign) = (Fleet::new(1, Reference::Thumbprint), Fleet::new(1, Reference::Value));
    let mut bench = Bench::new(&fleet, |limits| limits.transfers = 2);
    for port in 0..10 {
        // The device refuses the gateway, and says so.
        let refused = bench.finish(&mut Device::new(&foreign, 0, port, b""));
        assert_eq!(refused, Err(edhoc::Error::UnknownCredential.into()));
        bench.join(&fleet, 0, 100 + port);
    }
}

#[test]
fn messages_and_payloads_are_bounded_in_size() {
    let fleet = Fleet::new(1, Reference::Value);
    let mut bench = Bench::new(&fleet, |limits| limits.message_len = 600);
    let outcome = bench.finish(&mut Device::new(&fleet, 0, 1, b""));
    assert_eq!(outcome, Err(Error::Unprotected(Code::TOO_LARGE)));

    let mut bench = Bench::new(&fleet, |limits| limits.payload_len = 1600);
    let mut device = bench.join(&fleet, 0, 1);
    assert_eq!(bench.finish(device.ask(&[0; 1601])), Ok(Code::TOO_LARGE));
    assert!(bench.still_knows(&mut device));
}

#[test]
fn protected_reassembly_is_bounded_in_count_and_time() {
    let fleet = Fleet::new(1, Reference::Thumbprint);
    let mut bench = Bench::new(&fleet, |limits| limits.transfers = 2);
    let mut devices = [1, 2, 3].map(|port| bench.join(&fleet, 0, port));
    devices.iter_mut().for_each(|device| assert!(bench.step(device.ask(&[0; 1500]))));
    assert_eq!(bench.gateway.usage().protected_transfers, 2);
    assert_eq!(bench.finish(&mut devices[0]), Ok(Code::INCOMPLETE));
    assert_eq!(bench.finish(&mut devices[1]), Ok(Code::CHANGED));
    assert_eq!(bench.wait(300).protected_transfers, 0);
    assert_eq!(bench.finish(&mut devices[2]), Ok(Code::INCOMPLETE));
    assert!(devices.iter_mut().all(|device| bench.still_knows(device)));
}

#[test]
fn one_credential_cannot_crowd_out_another_and_the_longest_silent_gives_way() {
    let fleet = Fleet::new(3, Reference::Thumbprint);
    let mut bench = Bench::new(&fleet, |it| (it.sessions, it.sessions_per_credential) = (4, 2));
    let mut quiet = bench.join(&fleet, 0, 1);
    let mut greedy: Vec<_> = (10..20).map(|port| bench.join(&fleet, 1, port)).collect();
    assert_eq!(bench.gateway.usage().sessions, 3);
    assert!(bench.still_knows(&mut quiet));

    let _ = [2, 3].map(|port| bench.join(&fleet, 2, port));
    assert_eq!(bench.gateway.usage().sessions, 4);
    assert!(bench.still_knows(&mut quiet) && bench.still_knows(&mut greedy[9]));
    assert!(!bench.still_knows(&mut greedy[8]));
}

#[test]
fn after_a_restart_no_old_request_passes_and_the_device_comes_back() {
    let fleet = Fleet::new(1, Reference::Thumbprint);
    let mut bench = Bench::new(&fleet, |_| ());
    let mut device = bench.join(&fleet, 0, 1);
    let old = device.ask(b"open").next_datagram(bench.now).unwrap();
    device.client.receive(&bench.serve(&old, device.address).unwrap(), bench.now);

    let mut bench = Bench::new(&fleet, |_| ());
    assert!(!bench.still_knows(&mut device));
    let reply = bench.serve(&old, device.address).unwrap();
    assert_eq!(Message::parse(&reply).unwrap().content.code(), Code::UNAUTHORIZED);
}

#[test]
fn a_late_response_answers_its_own_request_or_none() {
    let fleet = Fleet::new(1, Reference::Thumbprint);
    let (mut bench, mut out) = (Bench::new(&fleet, |_| ()), [0; 1500]);
    let mut device = bench.join(&fleet, 0, 1);
    bench.kept = Some(vec![]);
    bench.step(device.ask(b"first"));
    bench.wait(3);
    assert!(bench.step(&mut device), "a retransmission");
    device.client.cancel();
    bench.step(device.ask(b"second"));

    let [first, second] = bench.kept.take().unwrap()[..] else { panic!() };
    let response = Response::new(Code::CREATED);
    assert_eq!(bench.gateway.respond(first, &response, &mut out), None);
    let reply = bench.gateway.respond(second, &response, &mut out).unwrap();
    device.client.receive(&out[..reply.len], bench.now);
    assert_eq!(bench.finish(&mut device), Ok(Code::CREATED));
    assert_eq!(bench.gateway.respond(second, &response, &mut out), None);
}

#[test]
fn a_device_of_another_ca_or_an_unknown_one_is_refused() {
    let mut fleet = Fleet::new(1, Reference::Value);
    let mut bench = Bench::new(&fleet, |_| ());
    fleet.reference = Reference::Thumbprint;
    let unlisted = Device::new(&fleet, 0, 1, b"");
    (fleet.reference, fleet.devices) = (Reference::Value, Fleet::new(1, Reference::Value).devices);
    for (mut device, code) in [(unlisted, 3), (Device::new(&fleet, 0, 2, b""), 1)] {
        assert_eq!(bench.finish(&mut device), Err(edhoc::Error::Refused(code).into()));
    }
    assert!(matches!(
        bench.failures[..],
        [edhoc::Error::UnknownCredential, edhoc::Error::Certificate(_)]
    ));
    assert_eq!(bench.gateway.usage().sessions, 0);
}

#[test]
fn each_request_has_its_own_time_after_a_move_or_an_unfinished_upload() {
    let fleet = Fleet::new(1, Reference::Thumbprint);
    for moved in [true, false] {
        let mut bench = Bench::new(&fleet, |_| ());
        let mut device = bench.join(&fleet, 0, 1);
        if moved {
            device.address.set_port(2);
            assert_eq!(bench.finish(device.ask(b"moved")), Ok(Code::CHANGED));
        } else {
            bench.step(device.ask(&[0; 1500]));
            device.client.cancel();
        }
        bench.wait(299);
        bench.step(device.ask(&[1; 1500]));
        bench.wait(2);
        assert_eq!(bench.finish(&mut device), Ok(Code::CHANGED));
    }
}

#[test]
fn one_address_holds_one_half_open_handshake() {
    let fleet = Fleet::new(1, Reference::Thumbprint);
    let mut bench = Bench::new(&fleet, |limits| limits.transfers = 4);
    for _ in 0..6 {
        let mut restarted = Device::new(&fleet, 0, 1, b"");
        assert!(bench.step(&mut restarted) && bench.step(&mut restarted));
        assert_eq!(bench.gateway.usage().half_open, 1);
    }
    bench.join(&fleet, 0, 2);
}

#[test]
fn a_get_is_not_run_again_for_a_later_block() {
    let fleet = Fleet::new(1, Reference::Thumbprint);
    let mut bench = Bench::new(&fleet, |limits| limits.transfer_time = Duration::from_secs(5));
    let (mut device, mut out) = (bench.join(&fleet, 0, 1), [0; 1500]);
    bench.kept = Some(vec![]);
    device.client.request(&Request::new(Code::GET, "/long")).unwrap();
    bench.step(&mut device);
    let response = Response::new(Code::CONTENT).with_payload(&[1; 1500]);
    let reply = bench.gateway.respond(bench.kept.take().unwrap()[0], &response, &mut out).unwrap();
    device.client.receive(&out[..reply.len], bench.now);
    bench.wait(5);
    assert_eq!(bench.finish(&mut device), Ok(Code::INCOMPLETE));
}

#[test]
fn a_slow_step_goes_with_its_transfer() {
    let fleet = Fleet::new(1, Reference::Thumbprint);
    let mut bench = Bench::new(&fleet, |_| ());
    let mut device = Device::new(&fleet, 0, 1, b"");
    bench.step(&mut device);
    let mut last = device.next_datagram(bench.now).unwrap();
    assert_eq!(bench.gateway.receive(&mut last, device.address, bench.now, &mut [0; 1500]), None);
    assert!(bench.gateway.has_work());
    bench.wait(300);
    assert!(!bench.gateway.has_work());
}

#[test]
fn a_full_handshake_can_be_resumed_within_its_limits_even_after_a_lost_answer() {
    resumes_within(|limits| limits.resumptions = 1);
    resumes_within(|limits| limits.resumptions_per_credential = 1);
}

fn resumes_within(limit: fn(&mut Limits)) {
    let fleet = Fleet::new(1, Reference::Thumbprint);
    let mut bench = Bench::new(&fleet, limit);
    bench.config = bench.config.with_methods(fleet::leak([&respond::SIGNATURES, &respond::PSK]));
    let mut port = 0;
    // Returns whether the device resumed, and its next key.
    let mut visit = |bench: &mut Bench, key: Option<&'static Resumption>| {
        port += 1;
        let mut device = Device::new(&fleet, 0, port, b"hello");
        let [own, gateway] = [fleet.devices[0], fleet.gateway].map(|it| it.chain()[0].der());
        if let Some(key) = key {
            let methods = fleet::leak([&initiate::SIGNATURES, &initiate::PSK]);
            let keys = fleet::leak([key.key(own, gateway).unwrap()]);
            device.config = device.config.with_methods(methods).with_shared_keys(keys);
        }
        assert_eq!(bench.finish(&mut device), Ok(Code::CHANGED));
        assert_eq!(bench.connected.last().unwrap(), "CN=device-0");
        (device.client.method() == Some(Method::Psk), Some(fleet::leak(device.next_key.0)))
    };
    let (_, first) = visit(&mut bench, None);
    let (resumed, _lost) = visit(&mut bench, first);
    let (resumed_again, second) = visit(&mut bench, first);
    let (moved_on, third) = visit(&mut bench, second);
    assert!(resumed && resumed_again && moved_on);
    assert!(!visit(&mut bench, first).0, "a key is forgotten once the next has been used");

    let (resumed, latest) = visit(&mut bench, third);
    assert!(!resumed && bench.gateway.usage().resumptions == 1, "the oldest gives way");
    let half = Duration::from_nanos(Limits::default().resumption_time.as_nanos() / 2);
    bench.now += half;
    let (resumed, latest) = visit(&mut bench, latest);
    bench.now += half;
    assert!(resumed && !visit(&mut bench, latest).0, "resuming does not prolong it");
}

#[test]
fn one_address_cannot_keep_another_from_shaking_hands() {
    let fleet = Fleet::new(2, Reference::Value);
    let mut bench = Bench::new(&fleet, |limits| limits.transfers = 8);
    let flood = |bench: &mut Bench, ports: std::ops::Range<u16>| {
        for port in ports {
            let mut device = Device::new(&fleet, 0, port, b"flood");
            // One host may have all of a /64.
            device.address = ([0xfd00, 0, 0, 0, 0, 0, 0, port], port).into();
            (0..2).for_each(|_| _ = bench.step(&mut device));
        }
    };
    flood(&mut bench, 0..12);
    assert_eq!((bench.gateway.usage().links, bench.gateway.usage().half_open), (8, 8));
    let mut honest = Device::new(&fleet, 1, 1, b"hello");
    (0..3).for_each(|_| assert!(bench.step(&mut honest)));
    // It is slow, and by now has the oldest handshake.
    for round in 1..3 {
        bench.now += Limits::default().grace;
        flood(&mut bench, 100 * round..100 * round + 12);
    }
    assert_eq!(bench.finish(&mut honest), Ok(Code::CHANGED));
    assert_eq!(bench.connected, ["CN=device-1"]);
}
