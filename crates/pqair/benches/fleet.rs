//! 100,000 EDHOC devices, or as many as the argument says, at a gateway with SQLite and at one with
//! `--state memory`: their memory, the rate at which readings reach Mosquitto, and a restart. It reads
//! Linux's `/proc`.

use std::collections::HashMap;
use std::hash::{BuildHasher, RandomState};
use std::net::{SocketAddr, UdpSocket};
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, thread};

use pqair_crypto::ml_kem::ml_kem_512::FAST_DECAPSULATOR;
use pqair_crypto::signature::SignatureId;
use pqair_edhoc::client::{self, Client, Event, Request, SLOT_LEN};
use pqair_edhoc::coap::{BlockSize, Code, Message, Settings};
use pqair_edhoc::edhoc::{
    Config, Credential, Identity, KeyExchange, KnownPeers, Reference, Resources, Suite, initiate,
};
use pqair_host::clock;
use pqair_mock::keys::{identity, issued};
use pqair_pki::host::{self, SystemRandom, Template};
use pqair_pki::{Purpose, UnixTime};
use pqair_storage::{MemoryStorage, Slot};
use pqair_testkit::{Daemon, free_port, memory_kib, mosquitto, output_of};

/// The gateways take turns, so that a machine that changes speed does not tilt the ratio.
const ROUNDS: usize = 3;
/// Readings under way at once.
const WINDOW: usize = 512;
const SHAKING_AT_ONCE: usize = 16;
const SUITES: &[Suite<'_>] = &[Suite::draft_1(KeyExchange::Decapsulator(&FAST_DECAPSULATOR))];

type Device = Client<Vec<u8>, Vec<u8>>;
type Flash = [u8; 2 * SLOT_LEN];

struct Gateway {
    server: Daemon,
    address: SocketAddr,
}

impl Gateway {
    fn start(home: &Path, port: u16, broker: u16, state: &str) -> Self {
        let line = format!(
            "gateway --coap 127.0.0.1:{port} --broker mqtt://127.0.0.1:{broker} --state {state} \
             --cert server.pem --key server.key --ca ca.pem --stop-after 3600"
        );
        let log = home.join(format!("{port}.log"));
        let mut server =
            Daemon::start(pqair().args(line.split_whitespace()).current_dir(home), log);
        server.await_line("listening on ");
        Self { server, address: ([127, 0, 0, 1], port).into() }
    }

    fn peak_mib(&self) -> f64 {
        memory_kib(self.server.process.0.id(), "VmHWM") / 1024.0
    }
}

fn pqair() -> Command {
    Command::new(env!("CARGO_BIN_EXE_pqair"))
}

/// For saving and restoring, which need only the cipher.
fn bare_config() -> Config<'static> {
    Config::new(SUITES, &[])
}

fn new_device(storage_len: usize, message_len: usize) -> Device {
    let mut settings = Settings::DEFAULT;
    settings.block_size = BlockSize::MAX;
    let buffer = vec![0; client::buffer_len(message_len, 8, 64)];
    Client::new(settings, vec![0; storage_len], buffer, &mut SystemRandom).unwrap()
}

/// Makes a device with its own certificate, and gives its context with each gateway.
fn join(number: usize, ca: &host::Identity, server: &[u8], sockets: &[UdpSocket; 2]) -> [Flash; 2] {
    let validity = UnixTime::from_secs(1_700_000_000)..=UnixTime::NEVER;
    let template =
        Template::leaf(&[Purpose::Client], validity).with_host(&format!("meter-{number}"));
    let device = issued(ca, &template.unwrap(), SignatureId::MlDsa44);
    let (certificate, key) = (device.certificate(), device.key());
    let [own, server] =
        [certificate.der(), server].map(|der| Credential::certificate(der).unwrap());
    let own =
        [Identity::signing(own, Reference::Value, key.algorithm().signer, key.expose_secret())];
    let (trust, methods) = (KnownPeers(&[server]), [&initiate::SIGNATURES]);
    let config = Config::new(SUITES, &methods).with_credentials(&own, &trust);
    let config = config.with_verifiers(host::verifiers());
    let (mut scratch, mut datagram) = (vec![0; config.scratch_words()], [0; 1500]);
    sockets.each_ref().map(|socket| {
        let (mut device, mut flash) = (new_device(config.ephemeral_len(), 8000), [0; _]);
        device.connect().unwrap();
        loop {
            if let Some(len) = device.poll_transmit(clock::now(), &mut datagram) {
                socket.send(&datagram[..len]).unwrap();
            } else if let Some(event) = device.poll_event() {
                break assert_eq!(event, Event::Connected);
            } else if device.pending_work().is_some() {
                device.compute(&mut Resources::new(&config, &mut SystemRandom, &mut scratch));
            } else if let Ok(len) = socket.recv(&mut datagram) {
                device.receive(&datagram[..len], clock::now());
            }
        }
        device
            .save(&mut MemoryStorage::new(&mut flash, SLOT_LEN), Slot(0), &bare_config())
            .unwrap();
        flash
    })
}

fn socket_to(gateway: &Gateway) -> UdpSocket {
    let socket = pqair_gateway::coap::bind(([127, 0, 0, 1], 0).into()).unwrap();
    socket.connect(gateway.address).and(socket.set_nonblocking(false)).unwrap();
    socket.set_read_timeout(Some(Duration::from_millis(200))).unwrap();
    socket
}

fn wake(flash: &mut Flash) -> Device {
    let (mut device, mut storage) = (new_device(0, 0), MemoryStorage::new(flash, SLOT_LEN));
    assert_eq!(device.restore(&mut storage, Slot(0), &bare_config(), clock::now()), Ok(true));
    device
}

/// Has each device send a reading, until the broker has them all. Gives the time that this took.
fn report(devices: &mut [Device], gateway: &Gateway) -> Duration {
    let (socket, began, mut datagram) = (socket_to(gateway), Instant::now(), [0; 1500]);
    let (mut idle, mut by_token) = (devices.iter_mut(), HashMap::<Vec<u8>, &mut Device>::new());
    let token =
        |datagram: &[u8]| Message::parse(datagram).unwrap().header.token.as_bytes().to_vec();
    loop {
        let mut due = Vec::new();
        for device in idle.by_ref().take(WINDOW - by_token.len()) {
            device
                .request(&Request::new(Code::POST, "/temperature").with_payload(b"21.5"))
                .unwrap();
            due.push(device);
        }
        if by_token.is_empty() && due.is_empty() {
            return began.elapsed();
        } else if due.is_empty() {
            match socket.recv(&mut datagram) {
                Ok(len) => {
                    due.extend(by_token.remove(&token(&datagram[..len])));
                    due.iter_mut().for_each(|it| it.receive(&datagram[..len], clock::now()));
                }
                Err(_) => {
                    let is_late = |_: &_, it: &mut &mut Device| it.deadline() <= Some(clock::now());
                    due.extend(by_token.extract_if(is_late).map(|(_, device)| device));
                }
            }
        }
        for device in due {
            if let Some(len) = device.poll_transmit(clock::now(), &mut datagram) {
                socket.send(&datagram[..len]).unwrap();
                assert!(by_token.insert(token(&datagram[..len]), device).is_none());
            } else {
                assert_eq!(device.poll_event(), Some(Event::Response));
                assert_eq!(device.response().unwrap().code(), Code::CHANGED);
            }
        }
    }
}

fn main() {
    let count = env::args().find_map(|it| it.parse().ok()).unwrap_or(100_000_usize);
    let directory = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let (home, [first, second]) = (directory.path(), [(); 2].map(|()| free_port()));
    output_of(pqair().args(["pki", "init"]).arg(home));
    let [ca, server] = ["ca", "server"].map(|name| identity(home, name));
    let server = server.certificate().der();
    let (_broker, broker) = mosquitto(home);
    let gateways = [(first, "state.sqlite"), (second, "memory")]
        .map(|(port, state)| Gateway::start(home, port, broker, state));

    let mut flashes = vec![[[0; _]; 2]; count];
    thread::scope(|scope| {
        for (part, chunk) in flashes.chunks_mut(count.div_ceil(SHAKING_AT_ONCE)).enumerate() {
            let (ca, sockets) = (&ca, gateways.each_ref().map(socket_to));
            scope.spawn(move || {
                for (at, flash) in chunk.iter_mut().enumerate() {
                    *flash = join(at * SHAKING_AT_ONCE + part, ca, server, &sockets);
                }
            });
        }
    });
    // Devices report in no order that the store's pages have.
    flashes.sort_by_cached_key(|it| RandomState::new().hash_one(it));
    let mut fleets =
        [0, 1].map(|at| flashes.iter_mut().map(|it| wake(&mut it[at])).collect::<Vec<_>>());
    let mut times = [Duration::ZERO; 2];
    for at in (0..2 * ROUNDS).map(|turn| turn % 2) {
        times[at] += report(&mut fleets[at], &gateways[at]);
    }
    let [stored, unstored] = times.map(|time| (ROUNDS * count) as f64 / time.as_secs_f64());
    let [peak, peak_in_memory] = gateways.each_ref().map(Gateway::peak_mib);
    println!("{count} devices with ML-DSA-44 certificates, {WINDOW} readings under way at once");
    println!("SQLite          {stored:6.0} readings a second, in at most {peak:.0} MiB");
    println!(
        "--state memory  {unstored:6.0} readings a second, in at most {peak_in_memory:.0} MiB"
    );
    println!("ratio           {:6.2}", stored / unstored);

    drop(gateways);
    let (killed, gateway) = (Instant::now(), Gateway::start(home, first, broker, "state.sqlite"));
    let (one, others) = fleets[0].split_at_mut(1);
    report(one, &gateway);
    println!("after kill -9, the first reading arrives in {:.2} s", killed.elapsed().as_secs_f64());
    let (all, peak) = (report(others, &gateway).as_secs_f64(), gateway.peak_mib());
    println!("and one of every device in {all:.1} s more, in at most {peak:.0} MiB");
    println!("the store has {} MiB", home.join("state.sqlite").metadata().unwrap().len() >> 20);
}
