//! Gateways that share a store, and a device whose every datagram the test can see and steer.

mod commands;
mod contexts;

use std::collections::HashMap;
use std::net::{Ipv4Addr, SocketAddr, UdpSocket};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};

use pqair_edhoc::client::{self, Event, Observation, Request, SLOT_LEN};
use pqair_edhoc::coap::{Code, Content, Message, Settings, option};
use pqair_edhoc::command;
use pqair_edhoc::edhoc::{Config, Reference, Resources};
use pqair_gateway::coap::{self, Control, Gateway, Peer, Server, bind};
use pqair_gateway::commands::{Commands, Limits};
use pqair_gateway::store::{Location, StateKey, Store};
use pqair_gateway::{Application, Reply, Runtime};
use pqair_host::clock;
use pqair_mock::PATIENCE;
use pqair_pki::host::SystemRandom;
use pqair_storage::Slot;
use pqair_testkit::Flash;
use tokio::sync::oneshot;

use crate::fleet::{self, Fleet};

/// What all gateways have handed on: each request's ID and payload.
#[derive(Default)]
struct BackEnd {
    taken: Mutex<Vec<(String, Vec<u8>)>>,
    /// The replies to requests for `/slow`.
    held: Mutex<Vec<Reply>>,
}

impl Application for BackEnd {
    fn request(&self, _: &Peer, request: &Content<'_>, reply: Reply) {
        let id = reply.request_id().unwrap().to_string();
        let is_first = {
            let mut taken = self.taken.lock().unwrap();
            let is_first = taken.iter().all(|it| it.0 != id);
            taken.push((id, request.payload().to_vec()));
            is_first
        };
        match request.path_is("/slow") && is_first {
            true => self.held.lock().unwrap().push(reply),
            false => reply.send(Code::CHANGED, request.payload().to_vec()),
        }
    }
}

struct Site {
    fleet: Fleet,
    folder: tempfile::TempDir,
    back_end: Arc<BackEnd>,
    limits: coap::Limits,
}

impl Site {
    fn new() -> Self {
        let (fleet, folder) = (Fleet::new(1, Reference::Value), tempfile::tempdir().unwrap());
        Self { fleet, folder, back_end: Arc::default(), limits: coap::Limits::default() }
    }

    fn file(&self) -> PathBuf {
        self.folder.path().join("state")
    }

    fn gateway(&self) -> Running {
        self.gateway_on(&self.file())
    }

    fn gateway_on(&self, file: &Path) -> Running {
        let store = Store::open(&Location::File(file.into()), StateKey::new(&[7; 32])).unwrap();
        let mut limits = Limits::default();
        limits.per_device = 3;
        let commands = Commands::new(store.clone(), limits);
        let socket = bind((Ipv4Addr::LOCALHOST, 0).into()).unwrap();
        let (address, responder) = (socket.local_addr().unwrap(), Arc::new(self.fleet.responder()));
        let application = commands.in_front_of(self.back_end.clone());
        let gateway = Gateway::new(Settings::DEFAULT, self.limits, &mut SystemRandom).unwrap();
        let server = Server::new(socket, Arc::new(gateway.into()), responder, application);
        let server = server.with_store(store.clone()).with_commands(&commands);
        let (control, mut runtime) = (server.control(), Runtime::new().unwrap());
        runtime.listen(server.run());
        runtime.listen(commands.clone().watch());
        let (stop, stopped) = oneshot::channel::<()>();
        let thread = thread::spawn(|| runtime.run_until(stopped).unwrap());
        Running { address, control, commands, store, end: Some((stop, thread)) }
    }

    /// One that has sent its first reading to `gateway`.
    fn device(&self, gateway: &Running) -> Device {
        let (socket, config) =
            (UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap(), self.fleet.device_config(0));
        let mut device = Device {
            client: fleet::device(Settings::DEFAULT, &config),
            observation: Observation::new(command::FETCH),
            flash: Flash::new(2, SLOT_LEN),
            socket,
            config,
            gateway: gateway.address,
            wire: Vec::new(),
        };
        assert_eq!(device.post("/t", b"first"), Ok(Code::CHANGED));
        device
    }

    fn taken(&self) -> Vec<(String, Vec<u8>)> {
        self.back_end.taken.lock().unwrap().clone()
    }
}

/// Dropping it stops the gateway without warning.
struct Running {
    address: SocketAddr,
    control: Control,
    commands: Commands,
    store: Store,
    end: Option<(oneshot::Sender<()>, JoinHandle<()>)>,
}

impl Drop for Running {
    fn drop(&mut self) {
        let (stop, thread) = self.end.take().unwrap();
        drop(stop);
        thread.join().unwrap();
    }
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    Runtime::new().unwrap().block_on(work)
}

struct Device {
    client: fleet::Device,
    observation: Observation<'static>,
    flash: Flash,
    socket: UdpSocket,
    config: Config<'static>,
    gateway: SocketAddr,
    /// Every datagram, in either direction.
    wire: Vec<Vec<u8>>,
}

impl Device {
    fn reset(&mut self) {
        self.client = fleet::device(Settings::DEFAULT, &self.config);
        assert_eq!(
            self.client.restore(&mut self.flash, Slot(0), &self.config, clock::now()),
            Ok(true)
        );
        self.socket = UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap();
    }

    /// The client's clock stands still, so it never retransmits by itself.
    fn next_datagram(&mut self) -> Option<Vec<u8>> {
        let (mut scratch, mut out) = (vec![0; self.config.scratch_words()], [0; 1500]);
        while self.client.pending_work().is_some() {
            self.client.compute(&mut Resources::new(&self.config, &mut SystemRandom, &mut scratch));
        }
        self.client
            .poll_transmit(pqair_time::Instant::ZERO, &mut out)
            .map(|len| out[..len].to_vec())
    }

    fn send(&mut self, datagram: &[u8]) {
        self.socket.send_to(datagram, self.gateway).unwrap();
        self.wire.push(datagram.to_vec());
    }

    fn receive(&mut self) -> Vec<u8> {
        let mut datagram = [0; 1500];
        self.socket.set_read_timeout(Some(PATIENCE)).unwrap();
        let len = self.socket.recv(&mut datagram).unwrap();
        self.wire.push(datagram[..len].to_vec());
        datagram[..len].to_vec()
    }

    fn hear(&mut self) {
        let mut datagram = self.receive();
        self.client.receive_observing(
            &mut self.observation,
            &mut datagram,
            pqair_time::Instant::ZERO,
        );
    }

    /// Runs until there is a response or a notification.
    fn finish(&mut self) -> Result<Code, client::Error> {
        loop {
            while let Some(datagram) = self.next_datagram() {
                self.send(&datagram);
            }
            let event = self.client.poll_event();
            self.client.save(&mut self.flash, Slot(0), &self.config).unwrap();
            match event {
                None => self.hear(),
                Some(Event::Connected) => {}
                Some(Event::Failed(error)) => return Err(error),
                Some(_) => return Ok(self.client.response().unwrap().code()),
            }
        }
    }

    fn ask(&mut self, request: &Request<'_>) -> Result<Code, client::Error> {
        self.client.request(request).unwrap();
        self.finish()
    }

    fn post(&mut self, path: &str, payload: &[u8]) -> Result<Code, client::Error> {
        self.ask(&Request::new(Code::POST, path).with_payload(payload))
    }

    /// Sends a request's one datagram, and gives it.
    fn begin(&mut self, request: &Request<'_>) -> Vec<u8> {
        self.client.request(request).unwrap();
        let datagram = self.next_datagram().unwrap();
        self.send(&datagram);
        datagram
    }

    /// The bytes that a reading takes, both ways.
    fn cost_of_a_reading(&mut self) -> usize {
        let before = self.wire.len();
        assert_eq!(self.post("/temperature", b"21.5"), Ok(Code::CHANGED));
        self.wire[before..].iter().map(Vec::len).sum()
    }

    /// A response without a Partial IV has the nonce of the request with its token.
    fn assert_no_nonce_came_twice(&self) {
        let (mut requests, mut sealed) = (HashMap::new(), HashMap::new());
        for Message { header, content } in self.wire.iter().map(|it| Message::parse(it).unwrap()) {
            let token = header.token.as_bytes().to_vec();
            let Some(own) = content.option(option::OSCORE) else { continue };
            if content.code().is_request() {
                requests.insert(token, own);
            } else {
                let request = requests[&token];
                let kid = &request[1 + usize::from(request[0] & 7)..];
                let nonce = (kid, if own.is_empty() { request } else { own });
                assert_eq!(*sealed.entry(nonce).or_insert(content.payload()), content.payload());
            }
        }
        assert!(sealed.len() > 1);
    }
}
