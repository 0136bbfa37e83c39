//! A [`Gateway`] on a UDP socket.

use std::io::{self, ErrorKind};
use std::net::{SocketAddr, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use pqair_edhoc::edhoc::Config;
use pqair_host::Domains;
use pqair_host::edhoc::ConfigBuf;
use socket2::{Domain, Socket, Type};
use tokio::io::Interest;
use tokio::sync::mpsc::{self, UnboundedReceiver, UnboundedSender};
use tokio::sync::{Mutex, oneshot};
use tokio::task::{spawn_blocking, yield_now};
use tokio::time::{MissedTickBehavior, interval};

use super::Gateway;
use super::listener::{Listener, Message};
use super::udp::Udp;
use crate::application::Application;
use crate::commands::Commands;
use crate::store::Store;

/// How often an idle gateway drops what has expired, and looks for notifications to send again.
const TICK: Duration = Duration::from_millis(250);
/// Holds a block from each of a few thousand devices. The system may grant less.
const RECEIVE_BUFFER_LEN: usize = 4 << 20;

/// Whatever has a gateway's EDHOC configuration, which cannot itself go from thread to thread.
pub trait Responder: Send + Sync {
    /// Lends the configuration to one slow step. If that refuses a certificate, it may say why.
    fn with_config(&self, step: &mut dyn FnMut(&Config<'_>)) -> Option<String>;
}

impl Responder for ConfigBuf {
    fn with_config(&self, step: &mut dyn FnMut(&Config<'_>)) -> Option<String> {
        self.with_config(|config, peers| {
            step(config);
            peers.take_refusal()
        })
    }
}

/// A socket for [`serve`]. One on `[::]` takes IPv4 too.
pub fn bind(address: SocketAddr) -> io::Result<UdpSocket> {
    let socket = Socket::new(Domain::for_address(address), Type::DGRAM, None)?;
    // Neither option is worth failing for on a system that lacks it.
    if address.is_ipv6() {
        let _ = socket.set_only_v6(false);
    }
    let _ = socket.set_recv_buffer_size(RECEIVE_BUFFER_LEN);
    socket.bind(&address.into())?;
    // Datagrams that come before `serve` must tell which address they were sent to as well.
    Ok(Udp::new(socket.into())?.socket)
}

/// Serves until it is dropped, or the socket breaks. Others may lock `gateway` for a moment, to
/// read its [usage](Gateway::usage).
///
/// A worker that is in a slow step when this is dropped ends its turn, and reads the socket until
/// then. It holds `gateway`, so lock that before you use the socket for anything else.
pub async fn serve(
    socket: UdpSocket,
    gateway: Arc<Mutex<Gateway>>,
    responder: Arc<dyn Responder>,
    application: Arc<dyn Application>,
) -> io::Result<()> {
    Server::new(socket, gateway, responder, application).run().await
}

/// What [`serve`] runs, for a program that wants a store, or a [`Control`].
#[must_use]
pub struct Server {
    socket: UdpSocket,
    gateway: Arc<Mutex<Gateway>>,
    responder: Arc<dyn Responder>,
    application: Arc<dyn Application>,
    store: Option<Store>,
    messages: (UnboundedSender<Message>, UnboundedReceiver<Message>),
}

impl Server {
    /// One that keeps all its state in `gateway`.
    pub fn new(
        socket: UdpSocket,
        gateway: Arc<Mutex<Gateway>>,
        responder: Arc<dyn Responder>,
        application: Arc<dyn Application>,
    ) -> Self {
        let messages = mpsc::unbounded_channel();
        Self { socket, gateway, responder, application, store: None, messages }
    }

    /// Keeps contexts and resumption keys in a store, which other servers may share. Whatever comes
    /// from there is held against the responder's trust.
    pub fn with_store(self, store: Store) -> Self {
        Self { store: Some(store), ..self }
    }

    /// Notifies the devices that observe their commands. That needs a store, and an application
    /// that has the commands [in front of it](Commands::in_front_of).
    pub fn with_commands(self, commands: &Commands) -> Self {
        let messages = self.messages.0.clone();
        commands
            .on_change(move |identity| messages.send(Message::Changed(identity.into())).is_ok());
        self
    }

    /// The way to reach it once it runs.
    pub fn control(&self) -> Control {
        Control { messages: self.messages.0.clone(), store: self.store.clone() }
    }

    /// Serves until it is dropped, or the socket breaks.
    pub async fn run(self) -> io::Result<()> {
        let Self { socket, gateway, responder, application, store, messages } = self;
        let udp = Udp::new(socket)?;
        let (mut watched, mut tick) = (udp.socket.try_clone()?, interval(TICK));
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let locked = gateway.lock().await;
        let mut listener = Listener::new(udp, &locked, responder, application, store, messages);
        drop(locked);
        loop {
            let mut locked = gateway.clone().lock_owned().await;
            listener.keep_time(&mut locked);
            if locked.has_work() {
                let work = move || listener.work(&mut locked).map(|()| listener);
                listener = spawn_blocking(work).await??;
                continue;
            }
            drop(locked);
            // The runtime watches the socket only now, or each datagram for the worker would wake it.
            let socket = tokio::net::UdpSocket::from_std(watched)?;
            loop {
                let (mut message, mut is_due) = (None, false);
                tokio::select! {
                    ready = socket.readable() => ready?,
                    next = listener.inbox.recv() => message = next,
                    _ = tick.tick() => is_due = true,
                }
                let mut gateway = gateway.lock().await;
                if is_due {
                    listener.keep_time(&mut gateway);
                }
                listener.take_messages(&mut gateway, message);
                match socket.try_io(Interest::READABLE, || listener.receive(&mut gateway)) {
                    Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                    _ if gateway.has_work() => break,
                    Err(_) => {}
                    Ok(()) => yield_now().await,
                }
            }
            watched = socket.into_std()?;
        }
    }
}

/// Steers a running [`Server`].
#[derive(Clone)]
pub struct Control {
    messages: UnboundedSender<Message>,
    store: Option<Store>,
}

impl Control {
    /// Goes on with other credentials and trust. With a store, each device is judged again before
    /// its next request or notification, and keeps its context if it is still welcome. Without one,
    /// the change holds only for new handshakes.
    pub fn reload(&self, responder: Arc<dyn Responder>, domains: Domains) {
        // Sending fails only if the server has stopped.
        let _ = self.messages.send(Message::Reload(responder, domains));
    }

    /// Takes no more handshakes or requests, and is ready when those under way have their answers.
    /// A device that is ignored meanwhile asks again, and reaches the next gateway.
    pub fn drain(&self) -> impl Future<Output = ()> + use<> {
        let ((done, drained), store) = (oneshot::channel(), self.store.clone());
        let _ = self.messages.send(Message::Drain(done));
        async move {
            let _ = drained.await;
            if let Some(store) = store {
                // A store that fails has said so already.
                let _ = store.flush().await;
            }
        }
    }
}
