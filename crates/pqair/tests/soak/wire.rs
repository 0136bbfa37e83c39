//! The network between one device and the balancer. It records every datagram, loses some, moves
//! the device to another port as a NAT would, and sends old requests to the gateways again.

use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::sync::atomic::{AtomicU16, Ordering::SeqCst};
use std::thread::Scope;
use std::time::{Duration, Instant};

use pqair_edhoc::coap::{Message, option};
use pqair_testkit::Seeded;

use crate::Run;
use crate::cluster::{Addresses, GATEWAYS};
use crate::history::{Event, Sender};

/// One datagram in this many is lost, each way.
const LOSS: usize = 30;
/// The device has a new port, and so perhaps another gateway, after about this many requests.
const MOVE: usize = 15;
/// One request in this many is followed by a replay. Counts keep pace with a busy machine.
const REPLAY: usize = 2;
/// How often a quiet socket looks for the end of the run.
const POLL: Duration = Duration::from_millis(200);
/// How long a port that the device has left is still read: longer than any pause of a gateway.
const LINGER: Duration = Duration::from_secs(15);

fn socket() -> Arc<UdpSocket> {
    let socket = UdpSocket::bind("127.0.0.1:0").unwrap();
    socket.set_read_timeout(Some(POLL)).unwrap();
    socket.into()
}

fn port(socket: &UdpSocket) -> u16 {
    socket.local_addr().unwrap().port()
}

#[derive(Clone)]
struct Tap<'a> {
    run: &'a Run,
    device: usize,
    /// The socket that the device sends to, and the port that it last sent from.
    front: Arc<UdpSocket>,
    device_port: Arc<AtomicU16>,
}

/// Gives the address that the device is to take for its gateway's.
pub fn tap<'a>(
    scope: &'a Scope<'a, '_>,
    run: &'a Run,
    device: usize,
    servers: Addresses,
    mut random: Seeded,
) -> SocketAddr {
    let tap = Tap { run, device, front: socket(), device_port: Arc::default() };
    let address = tap.front.local_addr().unwrap();
    scope.spawn(move || {
        let mut current =
            tap.open(scope, servers.balancer, Some(Seeded::new(random.word().into())));
        let replayers = servers.gateways.map(|gateway| tap.open(scope, gateway, None));
        let (mut requests, mut buffer) = (Vec::new(), [0; 2048]);
        while run.goes_on() {
            let Ok((len, from)) = tap.front.recv_from(&mut buffer) else { continue };
            tap.device_port.store(from.port(), SeqCst);
            let (datagram, content) =
                (&buffer[..len], Message::parse(&buffer[..len]).unwrap().content);
            let is_request =
                content.option(option::OSCORE).is_some() && content.option(option::EDHOC).is_none();
            // A move ends a handshake, and that has many datagrams.
            if random.below(if is_request { MOVE } else { 20 * MOVE }) == 0 {
                current =
                    tap.open(scope, servers.balancer, Some(Seeded::new(random.word().into())));
            }
            tap.record(&current, Sender::Device, datagram);
            if random.below(LOSS) > 0 {
                let _ = current.send(datagram);
            }
            requests.extend(is_request.then(|| datagram.to_vec()));
            if is_request && random.below(REPLAY) == 0 {
                // The latest are those that a store may not know of yet.
                let reach = [4, 40, requests.len()][random.below(3)].min(requests.len());
                let request = &requests[requests.len() - 1 - random.below(reach)];
                let replayer = &replayers[random.below(GATEWAYS)];
                tap.record(replayer, Sender::Replayer, request);
                let _ = replayer.send(request);
            }
        }
    });
    address
}

impl<'a> Tap<'a> {
    fn record(&self, socket: &UdpSocket, sender: Sender, bytes: &[u8]) {
        let (device, flow, bytes) = (self.device, port(socket), bytes.to_vec());
        self.run.history.add(Event::Datagram { device, flow, sender, bytes });
    }

    /// A socket towards `server`. What comes back is recorded, and with `losses` goes on to the device.
    fn open(
        &self,
        scope: &'a Scope<'a, '_>,
        server: SocketAddr,
        mut losses: Option<Seeded>,
    ) -> Arc<UdpSocket> {
        let (socket, tap) = (socket(), self.clone());
        socket.connect(server).unwrap();
        let reader = socket.clone();
        scope.spawn(move || {
            let (mut last_held, mut buffer) = (Instant::now(), [0; 2048]);
            while tap.run.goes_on() && last_held.elapsed() < LINGER {
                if let Ok(len) = reader.recv(&mut buffer) {
                    tap.record(&reader, Sender::Gateway, &buffer[..len]);
                    if losses.as_mut().is_some_and(|it| it.below(LOSS) > 0) {
                        let device = ("127.0.0.1", tap.device_port.load(SeqCst));
                        let _ = tap.front.send_to(&buffer[..len], device);
                    }
                }
                if Arc::strong_count(&reader) > 1 {
                    last_held = Instant::now();
                }
            }
        });
        socket
    }
}
