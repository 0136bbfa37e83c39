//! A device's [`Client`] on a UDP socket.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr, UdpSocket};
use std::time::Duration;

use pqair_edhoc::client::{self, Client, Event, Observation, Observing, Request};
use pqair_edhoc::coap::{Code, Content, RequestId, Settings};
use pqair_edhoc::command;
use pqair_edhoc::edhoc::{
    self, Config, Ead, ErrorMessage, Method, Observer, Received, Resources, Resumption, Session,
    SharedKeys, Suite,
};
use pqair_pki::host::SystemRandom;
use pqair_pki::{CaId, UnixTime};
use pqair_storage::{Slot, Storage};
use pqair_time::{Instant, Io, StateMachine, drive_until};

use super::commands::Subscription;
use super::{MAX_DATAGRAM_LEN, Resumable};
use crate::clock;
use crate::peer::Peer;

/// Bounds EDHOC's messages, a request and a response.
const MAX_BODY_LEN: usize = 1 << 20;
/// Bounds the two credentials together, where a method keeps them.
const MAX_CREDENTIALS_LEN: usize = 64 << 10;

/// Why a [`Connection`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ConnectionError {
    /// The socket failed, or nothing listens at the address.
    #[error(transparent)]
    Socket(#[from] io::Error),
    /// The server sent an EDHOC error message, which says this. Nothing authenticates it.
    #[error("the server refused the handshake: {0}")]
    Refused(String),
    /// The gateway answered a request about commands with this status.
    #[error("the server answered {0}")]
    Status(Code),
    /// The exchange failed for another reason.
    #[error(transparent)]
    Client(#[from] client::Error),
}

/// UDP payloads, both ways together, with retransmissions.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// How many.
    pub datagrams: usize,
    /// Their bytes.
    pub bytes: usize,
}

/// A client that blocks until each handshake or request has ended.
pub struct Connection<'c> {
    udp: Udp,
    pub(super) client: Client<Vec<u8>, Vec<u8>>,
    pub(super) observation: Observation<'static>,
    pub(super) subscription: Subscription,
    config: &'c Config<'c>,
    /// What the next handshake may resume with.
    resumable: Resumable,
    recorder: Recorder<'c>,
    roots: Vec<CaId>,
}

struct Udp {
    socket: UdpSocket,
    traffic: Traffic,
    /// When to stop waiting, if the client has no deadline of its own.
    until: Option<Instant>,
}

impl Udp {
    fn count(&mut self, len: usize) {
        self.traffic.datagrams += 1;
        self.traffic.bytes += len;
    }
}

impl Io for Udp {
    type Error = io::Error;

    fn now(&self) -> Instant {
        clock::now()
    }

    fn send(&mut self, (): (), datagram: &[u8]) -> io::Result<()> {
        self.socket.send(datagram).map(|len| self.count(len))
    }

    fn receive(
        &mut self,
        out: &mut [u8],
        deadline: Option<Instant>,
    ) -> io::Result<Option<((), usize)>> {
        let deadline = deadline.or(self.until);
        self.socket
            .set_read_timeout(deadline.map(|it| clock::until(it).max(Duration::from_nanos(1))))?;
        match self.socket.recv(out).inspect(|len| self.count(*len)) {
            Err(error) if clock::is_timeout(&error) => Ok(None),
            received => Ok(Some(((), received?))),
        }
    }
}

/// What the latest handshake has shown, though it may not have ended yet.
struct Recorder<'c> {
    config: &'c Config<'c>,
    server: Option<Peer>,
    resumable: Resumable,
    /// The key that this run's handshakes resume with. One run may hold several, with other servers.
    offered: Resumable,
}

impl Observer for Recorder<'_> {
    fn received(&mut self, _: u8, message: &Received<'_>) -> Result<(), edhoc::Error> {
        if let Some(credential) = &message.credential {
            self.server = Some(Peer::of(credential));
            self.resumable.server_credential = credential.bytes().to_vec();
            self.resumable.server_kid = credential.kid().map(Vec::from);
        }
        Ok(())
    }

    fn keyed(&mut self, session: &Session) {
        if session.method() == Method::Psk {
            self.resumable = self.offered.clone();
        }
        if let Some(own) = session.identity_index().and_then(|at| self.config.identities().get(at))
        {
            self.resumable.own_credential = own.credential().bytes().to_vec();
        }
        let mut key = Resumption::new();
        // A key that could not be derived is empty, and is never offered.
        let _ = key.derive_from(session);
        self.resumable.set_key(&key);
    }
}

impl<'c> Connection<'c> {
    /// Opens a socket towards `address`, and sends nothing yet.
    pub fn open(
        address: SocketAddr,
        settings: Settings,
        config: &'c Config<'c>,
    ) -> Result<Self, ConnectionError> {
        let local = match address.ip() {
            ip if ip.is_loopback() && ip.is_ipv4() => Ipv4Addr::LOCALHOST.into(),
            ip if ip.is_loopback() => ip,
            ip if ip.is_ipv4() => Ipv4Addr::UNSPECIFIED.into(),
            _ => Ipv6Addr::UNSPECIFIED.into(),
        };
        let socket = UdpSocket::bind(SocketAddr::new(local, 0))?;
        socket.connect(address)?;
        let buffer = vec![0; client::buffer_len(MAX_BODY_LEN, MAX_BODY_LEN, MAX_BODY_LEN)];
        let storage = vec![0; config.ephemeral_len().max(edhoc::room_len(MAX_CREDENTIALS_LEN))];
        let client = Client::new(settings, storage, buffer, &mut SystemRandom)?;
        let [resumable, next, offered] = Default::default();
        let recorder = Recorder { config, server: None, resumable: next, offered };
        Ok(Self {
            udp: Udp { socket, traffic: Traffic::default(), until: None },
            client,
            observation: Observation::new(command::FETCH),
            subscription: Subscription::default(),
            config,
            resumable,
            recorder,
            roots: Vec::new(),
        })
    }

    /// Names our roots in each message 1, for a gateway that has certificates under several.
    pub fn hint_roots(&mut self, roots: Vec<CaId>) {
        self.roots = roots;
    }

    /// Tries this key first, if the configuration has [`initiate::PSK`](edhoc::initiate::PSK) and
    /// the key has not expired. The server's credential is not checked again.
    pub fn resume_with(&mut self, key: Resumable) {
        self.resumable = key;
    }

    /// Takes up a context from before a restart. See [`Client::restore`].
    pub fn restore(
        &mut self,
        storage: &mut dyn Storage,
        slot: Slot,
    ) -> Result<bool, pqair_storage::Error> {
        self.client.restore(storage, slot, self.config, clock::now())
    }

    /// Keeps the context for a restart. Call it whenever a request has ended. See [`Client::save`].
    pub fn save(
        &mut self,
        storage: &mut dyn Storage,
        slot: Slot,
    ) -> Result<(), pqair_storage::Error> {
        self.client.save(storage, slot, self.config)
    }

    /// The key for the next connection: the one given, until a handshake has replaced it.
    pub fn resumable(&self) -> Option<&Resumable> {
        Some(&self.resumable).filter(|key| key.preferred().is_some())
    }

    /// How the ends authenticated in the last handshake that came as far as its keys.
    pub fn method(&self) -> Option<Method> {
        self.client.method()
    }

    /// Runs a handshake by itself.
    pub fn connect(&mut self) -> Result<(), ConnectionError> {
        self.client.connect()?;
        self.run()
    }

    /// Sends a protected request, after a handshake if one is needed, and returns its response.
    /// After an error, [ask](Self::is_outcome_unknown) before you send it again.
    pub fn request(&mut self, request: &Request<'_>) -> Result<Content<'_>, ConnectionError> {
        self.client.request(request)?;
        match self.run() {
            // The server may have a new certificate by now.
            Err(ConnectionError::Client(client::Error::Expired)) if !self.is_outcome_unknown() => {
                self.client.request(request)?;
                self.run()
            }
            outcome => outcome,
        }?;
        Ok(self.client.response().ok_or(client::Error::BadResponse)?)
    }

    /// Whether the last request may have run, though it has no response. See
    /// [`Client::is_outcome_unknown`].
    pub fn is_outcome_unknown(&self) -> bool {
        self.client.is_outcome_unknown()
    }

    /// With which to send the last request again. See [`Client::request_id`].
    pub fn request_id(&self) -> Option<RequestId> {
        self.client.request_id()
    }

    /// Who the server last proved to be.
    pub fn server(&self) -> Option<&Peer> {
        self.recorder.server.as_ref()
    }

    /// The suite of the last handshake.
    pub fn suite(&self) -> Option<&'c Suite<'c>> {
        self.config.suites().get(self.client.suite_index()?)
    }

    /// What has been sent and received so far.
    pub fn traffic(&self) -> Traffic {
        self.udp.traffic
    }

    pub(super) fn run(&mut self) -> Result<(), ConnectionError> {
        self.run_until(None).map(drop)
    }

    pub(super) fn wait_for_notification(
        &mut self,
        patience: Duration,
    ) -> Result<Option<Event>, ConnectionError> {
        self.run_until(Some(clock::now() + clock::span(patience)))
    }

    fn run_until(&mut self, until: Option<Instant>) -> Result<Option<Event>, ConnectionError> {
        (self.recorder.offered, self.udp.until) = (self.resumable.clone(), until);
        match self.exchange().inspect_err(|_| self.client.cancel())? {
            Some(Event::Failed(error)) => Err(self.explain(error)),
            last => Ok(last),
        }
    }

    /// Runs the client until it has nothing under way and nothing to wait for, and gives its last event.
    fn exchange(&mut self) -> io::Result<Option<Event>> {
        let (mut random, mut scratch) = (SystemRandom, vec![0; self.config.scratch_words()]);
        let key = self.resumable().filter(|key| UnixTime::now() <= key.not_after).cloned();
        let config = key.as_ref().map_or(*self.config, |key| self.config.with_shared_keys(key));
        let (mut datagram, mut last) = (vec![0; MAX_DATAGRAM_LEN], None);
        loop {
            let Self { client, observation, udp, recorder, roots, .. } = self;
            let hints: Vec<_> = roots.iter().map(Ead::root_hint).collect();
            let resources =
                &mut Resources::new(&config, &mut random, &mut scratch).with_observer(recorder);
            let until = udp.until.filter(|_| last.is_none());
            let is_done = |it: &Observing<'_, '_, _, _>| {
                it.deadline().is_none() && until.is_none_or(|end| clock::now() >= end)
            };
            match drive_until(
                &mut client.observing(observation).with_ead_1(&hints),
                resources,
                udp,
                &mut datagram,
                is_done,
            )? {
                None => return Ok(last),
                event => last = event,
            }
            if last == Some(Event::Connected) {
                self.keep_key();
            }
        }
    }

    /// Keeps a confirmed handshake's key before a later one can overwrite it.
    fn keep_key(&mut self) {
        self.resumable = self.recorder.resumable.clone();
        if self.method() == Some(Method::Psk) {
            // A key from the configuration names no server that we know of.
            let peer = |key: &Resumable| {
                Peer::new(&key.server_credential, key.server_kid.as_deref(), None)
            };
            self.recorder.server = self.resumable().map(peer);
        }
    }

    fn explain(&self, error: client::Error) -> ConnectionError {
        let client::Error::Edhoc(edhoc::Error::Refused(_)) = error else { return error.into() };
        ConnectionError::Refused(match self.client.refusal() {
            Some(ErrorMessage::Unspecified(text)) => text.escape_debug().to_string(),
            Some(ErrorMessage::UnknownCredential) => "our credential is unknown to it".into(),
            _ => return error.into(),
        })
    }
}
