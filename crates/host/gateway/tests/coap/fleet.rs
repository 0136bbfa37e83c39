//! A CA, its gateway and its devices, and a load of them on loopback. The benchmark shares this.

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use pqair_crypto::ml_kem::ml_kem_512;
use pqair_crypto::signature::SignatureId::MlDsa44;
use pqair_edhoc::client::{self, Client, Event, Request};
use pqair_edhoc::coap::{Code, Content, Settings};
use pqair_edhoc::edhoc::{
    Config, Credential, Identity, KeyExchange, Reference, Resources, Suite, initiate, respond,
    room_len,
};
use pqair_gateway::coap::{Gateway, Limits, Peer, Peers, serve};
use pqair_gateway::{Application, Reply, Runtime};
use pqair_host::edhoc::{ConfigBuf, IdentityBuf};
use pqair_host::{algorithms, clock};
use pqair_mock::keys::{issued, self_signed};
use pqair_pki::host::{self, SystemRandom, Template};
use pqair_pki::{Purpose, UnixTime};
use tokio::sync::{Mutex, oneshot};

pub type Device = Client<Vec<u8>, Vec<u8>>;

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// Keys for ML-KEM-512 with ML-DSA-44.
pub struct Fleet {
    pub ca: host::Identity,
    pub gateway: &'static host::Identity,
    pub devices: Vec<&'static host::Identity>,
    /// How both ends name their certificates.
    pub reference: Reference<'static>,
}

impl Fleet {
    pub fn new(devices: usize, reference: Reference<'static>) -> Self {
        let validity = || UnixTime::from_secs(1_700_000_000)..=UnixTime::NEVER;
        let ca = self_signed(&Template::ca(validity()).with_subject("CN=ca").unwrap(), MlDsa44);
        let issue = |purpose, name: &str| {
            let template = Template::leaf(&[purpose], validity()).with_host(name).unwrap();
            leak(issued(&ca, &template, MlDsa44))
        };
        let gateway = issue(Purpose::Server, "localhost");
        let devices =
            (0..devices).map(|n| issue(Purpose::Client, &format!("device-{n}"))).collect();
        Self { ca, gateway, devices, reference }
    }

    pub fn gateway_config(&self) -> Config<'static> {
        let exchange = KeyExchange::Encapsulator(&ml_kem_512::FAST_ENCAPSULATOR);
        self.config(exchange, self.gateway, Peers::devices(self.ca.chain().to_vec()), &self.devices)
    }

    /// The same for a listener.
    pub fn responder(&self) -> ConfigBuf {
        let own = IdentityBuf::new(self.gateway, self.reference).unwrap();
        let peers = self.pinning(Peers::devices(self.ca.chain().to_vec()), &self.devices);
        let kems = algorithms::kems(&["ml-kem-512".into()]).unwrap();
        ConfigBuf::for_gateway(own, peers, &kems, &["paper".parse().unwrap()]).unwrap()
    }

    pub fn device_config(&self, device: usize) -> Config<'static> {
        let exchange = KeyExchange::Decapsulator(&ml_kem_512::FAST_DECAPSULATOR);
        let peers = Peers::gateway(self.ca.chain().to_vec(), "localhost");
        self.config(exchange, self.devices[device], peers, &[self.gateway])
    }

    fn config(
        &self,
        exchange: KeyExchange<'static>,
        own: &'static host::Identity,
        peers: Peers,
        others: &[&'static host::Identity],
    ) -> Config<'static> {
        let (signer, secret) = (own.key().algorithm().signer, own.key().expose_secret());
        let identity = Identity::signing(credential(own), self.reference, signer, secret);
        let methods = leak([&initiate::SIGNATURES, &respond::SIGNATURES]);
        Config::new(leak([Suite::paper(exchange)]), methods)
            .with_credentials(leak([identity]), leak(self.pinning(peers, others)))
            .with_verifiers(host::verifiers())
    }

    fn pinning(&self, mut peers: Peers, others: &[&'static host::Identity]) -> Peers {
        if self.reference == Reference::Thumbprint {
            assert!(others.iter().all(|other| peers.pin(&credential(other))));
        }
        peers
    }
}

fn credential(of: &host::Identity) -> Credential<'_> {
    let credential = Credential::certificate(of.chain()[0].der()).unwrap();
    credential.with_thumbprint(credential.thumbprint())
}

pub fn device(settings: Settings, config: &Config<'_>) -> Device {
    let buffer = vec![1; client::buffer_len(7500, 2000, 2000)];
    // Resumption holds both certificates.
    Client::new(
        settings,
        vec![0; config.ephemeral_len().max(room_len(8500))],
        buffer,
        &mut SystemRandom,
    )
    .unwrap()
}

struct Echo;

impl Application for Echo {
    fn request(&self, _: &Peer, request: &Content<'_>, reply: Reply) {
        reply.send(Code::CHANGED, request.payload().to_vec());
    }
}

pub fn gateway(settings: Settings) -> Arc<Mutex<Gateway>> {
    Arc::new(Gateway::new(settings, Limits::default(), &mut SystemRandom).unwrap().into())
}

/// Has `gateway` echo on `socket` for as long as `visit` takes.
pub fn serving<T>(
    socket: &UdpSocket,
    gateway: &Arc<Mutex<Gateway>>,
    responder: ConfigBuf,
    visit: impl FnOnce() -> T,
) -> T {
    let (mut runtime, socket) = (Runtime::new().unwrap(), socket.try_clone().unwrap());
    runtime.listen(serve(socket, gateway.clone(), Arc::new(responder), Arc::new(Echo)));
    let visited = thread::scope(|scope| {
        let (_stop, stopped) = oneshot::channel::<()>();
        scope.spawn(|| runtime.run_until(stopped).unwrap());
        visit()
    });
    // A worker that is still in its turn could take a datagram that is meant for the next gateway.
    drop(gateway.blocking_lock());
    visited
}

/// Has every device, all at once and each from its own socket, start afresh `rounds` times: a
/// handshake and an echo. `progress` is told each new total.
///
/// # Panics
/// If any fails, or if `patience` runs out.
pub fn load(
    fleet: &Fleet,
    gateway: SocketAddr,
    settings: Settings,
    rounds: usize,
    patience: Duration,
    mut progress: impl FnMut(usize),
) {
    let start = |config: &Config<'_>, number: usize| {
        let (mut device, reading) = (device(settings, config), number.to_be_bytes());
        device.request(&Request::new(Code::POST, "/echo").with_payload(&reading)).unwrap();
        device
    };
    let mut devices: Vec<_> = (0..fleet.devices.len())
        .map(|number| {
            let socket = UdpSocket::bind((gateway.ip(), 0)).unwrap();
            socket.connect(gateway).and(socket.set_nonblocking(true)).unwrap();
            let config = fleet.device_config(number);
            (socket, start(&config, number), config, rounds)
        })
        .collect();
    let (mut scratch, mut datagram) = (vec![0; devices[0].2.scratch_words()], [0; 1500]);
    let (began, mut completed) = (Instant::now(), 0);
    while completed < rounds * devices.len() {
        assert!(began.elapsed() < patience, "only {completed} completed");
        let mut heard = false;
        for (number, (socket, device, config, left)) in devices.iter_mut().enumerate() {
            let now = clock::now();
            if let Ok(len) = socket.recv(&mut datagram) {
                device.receive(&datagram[..len], now);
                heard = true;
            }
            while let Some(event) = device.poll_event() {
                assert!(!matches!(event, Event::Failed(_)), "device {number}: {event:?}");
                if event == Event::Response {
                    assert_eq!(device.response().unwrap().payload(), number.to_be_bytes());
                    (completed, *left) = (completed + 1, *left - 1);
                    progress(completed);
                    if *left > 0 {
                        *device = start(config, number);
                    }
                }
            }
            while device.pending_work().is_some() {
                device.compute(&mut Resources::new(config, &mut SystemRandom, &mut scratch));
            }
            while let Some(len) = device.poll_transmit(now, &mut datagram) {
                socket.send(&datagram[..len]).unwrap();
            }
        }
        if !heard {
            thread::sleep(Duration::from_millis(1));
        }
    }
}
