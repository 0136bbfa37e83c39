//! The server for many devices, without I/O. It reads the system's clock only for certificates.

use std::collections::VecDeque;
use std::net::SocketAddr;
use std::sync::Arc;

use pqair_crypto::{Random, RandomError};
use pqair_edhoc::coap::{Content, RequestId, Settings};
use pqair_edhoc::edhoc::{self, ConnectionId, Method, Observer, Resources};
use pqair_edhoc::server::many::{
    Channel, Dispatcher, HalfOpen, Link, Outcome, Sender, Table, Tables,
};
use pqair_edhoc::server::{Response, Transmit, Work};
use pqair_host::Domains;
use pqair_time::{Duration, Instant};

use super::hints::Hints;
use super::receipts::{Key, Receipt, Receipts, State};
use super::resumptions::{Findings, Lookup, Recorder, Resumptions};
use super::sessions::Sessions;
use super::stored::Tenure;
use super::table::{BoundedTable, GrowingBuffer};
use super::turns::Turns;
use super::{Limits, Peer, Usage};
use crate::source::Source;

/// Names a request until it is answered, replaced by the device's next, or given up.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct Ticket {
    pub(super) id: ConnectionId,
    request: u64,
}

/// What the application should know.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub enum Event {
    /// A device at this address has proved who it is.
    Connected(SocketAddr, Arc<Peer>),
    /// A handshake with this address failed.
    HandshakeFailed(SocketAddr, edhoc::Error),
    /// A whole protected request waits for [`Gateway::respond`]. Until then the device hears
    /// nothing, and sends it again. If a device asks again for its last request that had an effect,
    /// that brings no second event.
    Request(Ticket, Arc<Peer>),
}

/// Serves many devices within its [`Limits`].
///
/// Each call writes at most one datagram to `out`, which needs [`Settings::datagram_len`] bytes.
pub struct Gateway {
    pub(super) dispatcher: Dispatcher,
    pub(super) links: BoundedTable<SocketAddr, Link<GrowingBuffer>>,
    pub(super) handshakes: BoundedTable<ConnectionId, HalfOpen<GrowingBuffer>>,
    pub(super) channels: BoundedTable<ConnectionId, Channel<GrowingBuffer>>,
    /// The channels that hold a body.
    transfers: BoundedTable<ConnectionId, ()>,
    pub(super) sessions: Sessions,
    pub(super) receipts: Receipts,
    /// The stored contexts that have expired or given way, for the listener to drain.
    pub(super) departed: Vec<(ConnectionId, Tenure)>,
    resumptions: Resumptions,
    hints: Hints,
    pub(super) settings: Settings,
    pub(super) limits: Limits,
    pub(super) domains: Domains,
    /// Handshakes are finished before new ones are begun.
    finishing: Turns,
    beginning: Turns,
    events: VecDeque<Event>,
}

pub(super) fn new_channel(settings: &Settings, limits: &Limits) -> Channel<GrowingBuffer> {
    let [body, datagram] = [limits.payload_len, settings.datagram_len()].map(GrowingBuffer::up_to);
    Channel::new(body, datagram)
}

impl Gateway {
    /// A gateway that knows no device. `random` makes the key behind Echo and identifiers.
    pub fn new(
        settings: Settings,
        limits: Limits,
        random: &mut dyn Random,
    ) -> Result<Self, RandomError> {
        let Limits { transfers: count, transfer_time: time, grace, .. } = limits;
        let link = move || Link::new(GrowingBuffer::up_to(limits.message_len));
        let half_open = move || HalfOpen::new(GrowingBuffer::up_to(limits.message_len));
        let channel = move || new_channel(&settings, &limits);
        Ok(Self {
            dispatcher: Dispatcher::new(settings, random)?.with_request_ids(),
            links: BoundedTable::new(count, time, grace, link),
            handshakes: BoundedTable::new(count, time, grace, half_open),
            channels: BoundedTable::new(
                limits.sessions,
                limits.session_idle,
                Duration::ZERO,
                channel,
            ),
            transfers: BoundedTable::new(count, time, Duration::ZERO, || ()),
            sessions: Sessions::default(),
            receipts: Receipts::default(),
            departed: Vec::new(),
            resumptions: Resumptions::default(),
            hints: Hints::default(),
            settings,
            limits,
            domains: Domains::default(),
            finishing: Turns::default(),
            beginning: Turns::default(),
            events: VecDeque::new(),
        })
    }

    /// Names each device by its trust domain, as [`Peers`](super::Peers) with these has judged it.
    #[must_use]
    pub fn with_domains(self, domains: Domains) -> Self {
        Self { domains, ..self }
    }

    /// Takes a datagram, which it may decrypt in place. This does no slow work.
    pub fn receive(
        &mut self,
        datagram: &mut [u8],
        from: SocketAddr,
        now: Instant,
        out: &mut [u8],
    ) -> Option<Transmit> {
        let outcome = self.dispatch(datagram, from, now, out);
        self.conclude(outcome, from, out)
    }

    /// The first half of [`receive`](Self::receive).
    pub(super) fn dispatch(
        &mut self,
        datagram: &mut [u8],
        from: SocketAddr,
        now: Instant,
        out: &mut [u8],
    ) -> Outcome {
        self.expire(now);
        self.links.shares.claimant = Some(Source::of(from));
        let tables = Tables::new(&mut self.links, &mut self.handshakes, &mut self.channels);
        self.dispatcher.receive(tables, datagram, from, out)
    }

    /// Whether a handshake waits for [`compute`](Self::compute).
    pub fn has_work(&self) -> bool {
        !(self.finishing.is_empty() && self.beginning.is_empty())
    }

    /// Does one slow step of one handshake.
    ///
    /// If the configuration has [`respond::PSK`](edhoc::respond::PSK), devices can resume. The
    /// gateway holds those keys itself, in place of any in the configuration.
    pub fn compute(
        &mut self,
        resources: &mut Resources<'_, '_>,
        now: Instant,
        out: &mut [u8],
    ) -> Option<Transmit> {
        self.expire(now);
        let resumptions = std::mem::take(&mut self.resumptions);
        let lookup = Lookup(&resumptions, resources.config());
        let config = resources.config().with_shared_keys(&lookup);
        let next_key = config.has_method(Method::Psk).then(Box::default);
        let mut recorder = Recorder(&resumptions, Findings { next_key, ..Findings::default() });
        let stepped = self.step(&mut resources.with_config(&config), &mut recorder, now, out);
        let findings = recorder.1;
        self.resumptions = resumptions;
        let (from, outcome) = stepped.map(|(sender, outcome)| (sender.address(), outcome))?;
        if let Some(Ok(id)) = outcome.handshake
            && let Some(peer) = self.remember(findings, now)
        {
            self.welcome(id, from, peer);
        }
        self.conclude(outcome, from, out)
    }

    /// A slow step, without [welcoming](Self::welcome) a new device or [concluding](Self::conclude).
    pub(super) fn step(
        &mut self,
        resources: &mut Resources<'_, '_>,
        observer: &mut dyn Observer,
        now: Instant,
        out: &mut [u8],
    ) -> Option<(Sender, Outcome)> {
        self.expire(now);
        let from = self.finishing.pop().or_else(|| self.beginning.pop())?;
        let sender = self.links.get(&from)?.sender()?;
        self.handshakes.shares.claimant = Some(Source::of(from));
        let config = resources.config();
        let hinted = self.hints.identities(config, &self.links, from);
        let hinted = hinted.as_deref().zip(config.trust());
        let config = hinted.map_or(*config, |(own, trust)| config.with_credentials(own, trust));
        let resources = &mut resources.with_config(&config);
        let tables = Tables::new(&mut self.links, &mut self.handshakes, &mut self.channels);
        let outcome = self.dispatcher.compute(tables, from, resources, &[], observer, out);
        self.forget_evicted();
        if let Some(Err(error)) = outcome.handshake {
            self.events.push_back(Event::HandshakeFailed(from, error));
        }
        Some((sender, outcome))
    }

    pub(super) fn welcome(&mut self, id: ConnectionId, from: SocketAddr, peer: Arc<Peer>) {
        self.add_session(id, from, peer.clone());
        self.events.push_back(Event::Connected(from, peer));
    }

    pub(super) fn add_session(&mut self, id: ConnectionId, from: SocketAddr, peer: Arc<Peer>) {
        let surplus = self.sessions.add(id, from, peer, self.limits.sessions_per_credential);
        surplus.into_iter().for_each(|id| self.channels.evict(id));
    }

    /// Undoes a handshake that has succeeded but not been welcomed, so that no copy of its last
    /// message is answered with success either.
    pub(super) fn abort(
        &mut self,
        id: ConnectionId,
        from: SocketAddr,
        error: Option<edhoc::Error>,
    ) {
        self.channels.remove(&id);
        self.links.evict(from);
        self.forget_evicted();
        self.events.extend(error.map(|error| Event::HandshakeFailed(from, error)));
    }

    /// Drops our copy of a context, and leaves the store alone.
    pub(super) fn release(&mut self, id: &ConnectionId) {
        self.channels.remove(id);
        self.remove_session(id);
    }

    fn remove_session(&mut self, id: &ConnectionId) -> Option<Tenure> {
        self.transfers.remove(id);
        let session = self.sessions.remove(id)?;
        session.receipt.and_then(|key| self.receipts.0.remove(&key));
        session.tenure
    }

    /// Gives a session a receipt from the store, unless that is in memory already.
    pub(super) fn inherit(&mut self, id: &ConnectionId, (key, receipt): (Key, Receipt)) {
        if !self.receipts.0.contains_key(&key) {
            self.set_receipt(id, key, State::Done(receipt));
        }
    }

    fn set_receipt(&mut self, id: &ConnectionId, key: Key, state: State) {
        let Some(session) = self.sessions.get_mut(id) else { return };
        session.has_new_receipt = matches!(state, State::Running { .. });
        session.receipt.replace(key).and_then(|old| self.receipts.0.remove(&old));
        self.receipts.0.insert(key, state);
    }

    /// Keeps the key that a finished handshake has left, and returns whose it was.
    fn remember(&mut self, findings: Findings, now: Instant) -> Option<Arc<Peer>> {
        let Findings { proved, resumed, identity_index, domain, next_key } = findings;
        if let Some(used) = resumed {
            return self.resumptions.advance(used, next_key?);
        }
        let (peer, credential) = proved?;
        let peer = Arc::new(self.domains.name(peer, domain));
        if let Some((identity_index, key)) = identity_index.zip(next_key) {
            let (proved, terms) = ((peer.clone(), credential), (&self.limits, now));
            self.resumptions.begin(proved, identity_index, key, terms);
        }
        Some(peer)
    }

    pub(super) fn conclude(
        &mut self,
        outcome: Outcome,
        from: SocketAddr,
        out: &mut [u8],
    ) -> Option<Transmit> {
        match outcome.work {
            Some(Work::WriteMessage2) => self.beginning.push(from),
            Some(_) => self.finishing.push(from),
            None => {}
        }
        let mut reply = outcome.reply_len.map(|len| Transmit { to: from, len });
        if let Some(id) = outcome.heard
            && let Some(session) = self.sessions.get_mut(&id)
            && self.channels.claim(id).is_some()
        {
            session.requests += 1;
            let (ticket, peer) = (Ticket { id, request: session.requests }, session.peer.clone());
            if outcome.began_transfer {
                self.transfers.remove(&id);
            }
            self.track_transfer(id);
            reply = reply.or_else(|| self.take_request(ticket, peer, out));
        }
        self.forget_evicted();
        reply
    }

    /// Hands a whole request to the application, unless that has had it.
    fn take_request(
        &mut self,
        ticket: Ticket,
        peer: Arc<Peer>,
        out: &mut [u8],
    ) -> Option<Transmit> {
        let (request, id) = self.request(ticket).zip(self.request_id(ticket))?;
        if !request.code().is_safe() {
            let key = Key::of(&peer, &id, &request);
            match self.receipts.0.get_mut(&key) {
                Some(State::Running { latest, .. }) => {
                    *latest = ticket;
                    return None;
                }
                Some(State::Done(receipt)) => {
                    let receipt = receipt.clone();
                    return self.answer(ticket, &receipt.response(), out);
                }
                None => self.set_receipt(
                    &ticket.id,
                    key,
                    State::Running { first: ticket, latest: ticket },
                ),
            }
        }
        self.events.push_back(Event::Request(ticket, peer));
        None
    }

    /// A transfer's time runs from its first block, however many follow.
    pub(super) fn track_transfer(&mut self, id: ConnectionId) {
        if !self.channels.get(&id).is_some_and(Channel::is_transferring) {
            self.transfers.remove(&id);
        } else if self.transfers.get(&id).is_none() {
            self.transfers.claim(id);
        }
    }

    fn forget_evicted(&mut self) {
        while let Some(id) = self.channels.evicted.pop() {
            let tenure = self.remove_session(&id);
            self.departed.extend(tenure.map(|tenure| (id, tenure)));
        }
        for id in self.transfers.evicted.drain(..) {
            self.channels.find(&id).into_iter().for_each(Channel::abandon_transfer);
        }
        for address in self.links.evicted.drain(..) {
            self.finishing.remove(address);
            self.beginning.remove(address);
        }
        self.handshakes.evicted.clear();
    }

    /// The next thing that the application should know. Events pile up until they are taken.
    pub fn poll_event(&mut self) -> Option<Event> {
        self.events.pop_front()
    }

    /// The request, with all its blocks, if it still waits.
    pub fn request(&self, ticket: Ticket) -> Option<Content<'_>> {
        self.sessions.get(&ticket.id).filter(|session| session.requests == ticket.request)?;
        self.channels.get(&ticket.id)?.request()
    }

    /// What the request is called through all its attempts, if it still waits.
    pub fn request_id(&self, ticket: Ticket) -> Option<RequestId> {
        self.request(ticket).and(self.channels.get(&ticket.id)?.request_id())
    }

    /// Answers the request, if it or another attempt at it still waits. Answer every one: the device
    /// may yet ask again.
    pub fn respond(
        &mut self,
        ticket: Ticket,
        response: &Response<'_>,
        out: &mut [u8],
    ) -> Option<Transmit> {
        let key = self.sessions.get(&ticket.id)?.receipt;
        let latest = key.map_or(ticket, |key| self.receipts.settle(key, ticket, response));
        self.answer(latest, response, out)
    }

    fn answer(
        &mut self,
        ticket: Ticket,
        response: &Response<'_>,
        out: &mut [u8],
    ) -> Option<Transmit> {
        self.request(ticket)?;
        let channel = self.channels.find(&ticket.id)?;
        let (len, to) = (self.dispatcher.respond(channel, response, out), channel.address());
        self.track_transfer(ticket.id);
        Some(Transmit { to: to?, len: len? })
    }

    /// When [`expire`](Self::expire) will next have something to drop.
    pub fn deadline(&self) -> Option<Instant> {
        let Self { links, handshakes, channels, transfers, .. } = self;
        let all =
            [links.deadline(), handshakes.deadline(), channels.deadline(), transfers.deadline()];
        all.into_iter().flatten().chain(self.resumptions.deadline(&self.limits)).min()
    }

    /// Drops whatever has outlived its limit.
    pub fn expire(&mut self, now: Instant) {
        self.dispatcher.set_time(now);
        self.links.advance(now);
        self.handshakes.advance(now);
        self.channels.advance(now);
        self.transfers.advance(now);
        self.resumptions.expire(&self.limits, now);
        self.forget_evicted();
    }

    /// How much of its limits it uses.
    pub fn usage(&self) -> Usage {
        Usage {
            links: self.links.len(),
            half_open: self.handshakes.len(),
            sessions: self.channels.len(),
            protected_transfers: self.transfers.len(),
            resumptions: self.resumptions.len(),
        }
    }
}
