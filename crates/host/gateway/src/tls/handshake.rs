//! One connection's task: its handshake, its admission, and then its session.

use std::future::poll_fn;
use std::net::SocketAddr;
use std::sync::Arc;

use pqair_host::Peer;
use pqair_tls::rustls::CommonState;
use pqair_tls::{Hello, HelloReader, MAX_RECORD_LEN, Negotiated, ServerConfig};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::Settings;
use super::admission::Place;
use super::server::{Current, Shared};
use super::session::Session;
use crate::application::Device;
use crate::fault::Fault;
use crate::metrics::{HANDSHAKES, Protocol};
use crate::transport::{Transport, poll_chunk};

/// A connection whose handshake is over, and whom it is with or why it has failed.
type Shaken = (Transport<ServerConfig>, Result<(Option<Peer>, Negotiated), Fault>);

impl Shared {
    pub(super) async fn connection(
        self: Arc<Self>,
        socket: TcpStream,
        address: SocketAddr,
        Place { mut permit, turns, .. }: Place,
    ) {
        let (mut device, signals) = (Device { address, peer: None }, permit.signals.clone());
        let (mut session, admitted) = {
            let current = self.current();
            // Boxed, so that a connection does not keep the memory of its handshake.
            let handshake = Box::pin(timeout(
                current.settings.limits.handshake_time,
                self.handshake(socket, current.clone(), turns),
            ));
            let shaken = tokio::select! {
                shaken = handshake => shaken.unwrap_or(Err(Fault::Slow)),
                () = signals.evicted.notified() => Err(match self.admission.is_draining() {
                    true => Fault::ShuttingDown,
                    false => Fault::Crowded,
                }),
            };
            let (transport, admitted) = match shaken {
                Ok((mut transport, Ok((peer, negotiated)))) => {
                    (device.peer, transport.valid_until) = (peer, negotiated.valid_until);
                    self.report_connected(&current.settings, &device, &negotiated);
                    (transport, Some(permit.admit(device.peer.as_ref())))
                }
                Ok((transport, Err(fault))) => {
                    self.report(&device, &fault);
                    (transport, None)
                }
                Err(fault) => return self.report(&device, &fault),
            };
            (Session::new(&self, &current, &signals, device, transport), admitted)
        };
        let is_pending = !matches!(admitted, Some(Ok(())));
        let rest = async {
            match admitted {
                Some(Ok(())) => session.run().await,
                Some(Err(fault)) => Box::pin(session.refuse(fault)).await,
                None => {}
            }
            Box::pin(session.close()).await;
        };
        tokio::select! {
            biased;
            () = rest => {}
            () = signals.evicted.notified(), if is_pending => {}
        }
    }

    async fn handshake(
        &self,
        mut socket: TcpStream,
        current: Arc<Current>,
        turns: Arc<Semaphore>,
    ) -> Result<Shaken, Fault> {
        let (hello, bytes) = read_hello(&mut socket).await;
        let (mut config, mut sessions) = (current.settings.tls.clone(), None);
        if let (Some(tickets), capacity @ 1..) = (&self.tickets, config.session_capacity()) {
            let own = sessions.insert(tickets.for_handshake(hello.ticket, capacity).await);
            config = config.with_sessions(own.clone());
        }
        let mut tls = pqair_tls::Server::for_requests(config, hello.requests, Vec::new())?;
        tls.receive_all(&{ bytes });
        let accept = move |tls: &CommonState, negotiated| {
            let identified = identify(&current.settings, tls, negotiated)?;
            sessions.iter().for_each(|it| it.keep(identified.1.resumed));
            Ok(identified)
        };
        Ok(Transport::new(socket, Some(tls)).handshake(&self.workers, &turns, accept).await)
    }

    fn report_connected(&self, settings: &Settings, device: &Device, negotiated: &Negotiated) {
        let (kind, resumed) =
            if negotiated.resumed { ("resumed", ", resumed") } else { ("full", "") };
        HANDSHAKES.count([Protocol::Tls.name(), kind]);
        let confining = settings.broker.as_ref().filter(|broker| broker.confines);
        let home = confining.zip(device.peer.as_ref()).map(|(broker, peer)| broker.home(peer));
        let home = home.map_or(String::new(), |home| format!(", confined to {home}/"));
        let details = format!(" with {}{resumed}{home}", negotiated.group_name());
        device.report_connected(&*self.application, Some(negotiated), &details);
    }
}

/// What the hello says, and all the bytes that were read for it.
async fn read_hello(socket: &mut TcpStream) -> (Hello, Vec<u8>) {
    let (mut reader, mut bytes) = (HelloReader::default(), Vec::new());
    // A longer hello is no small device's. After a failure, the handshake's own read fails too.
    while bytes.len() <= MAX_RECORD_LEN
        && let Ok(1..) = poll_fn(|cx| poll_chunk(socket, cx, |chunk| bytes.extend(chunk))).await
    {
        if let Some(hello) = reader.read(&bytes) {
            return (hello, bytes);
        }
    }
    (Hello::default(), bytes)
}

/// Whom a finished handshake is with. A ticket may date from other trust, so its chain is judged
/// again. rustls has no alert for a failure here, but with no new ticket the device's next
/// handshake is a full one, which tells it why.
fn identify(
    settings: &Settings,
    tls: &CommonState,
    mut negotiated: Negotiated,
) -> Result<(Option<Peer>, Negotiated), Fault> {
    if !negotiated.resumed {
        return Ok((settings.identify(tls, negotiated.peer_signature)?, negotiated));
    }
    let (chain, peer) = (tls.peer_certificates().unwrap_or_default(), negotiated.peer_signature);
    let (peer, valid_until) = settings.identify_again(chain, peer)?;
    negotiated.valid_until = valid_until;
    Ok((peer, negotiated))
}
