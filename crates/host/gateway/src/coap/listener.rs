//! All that goes with a [`Gateway`] on a socket: to a worker for its slow steps, and back.

mod notifying;
mod storing;

use std::collections::{HashMap, HashSet};
use std::io::{self, ErrorKind};
use std::net::SocketAddr;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pqair_edhoc::edhoc::{ConnectionId, Resources};
use pqair_edhoc::server::Transmit;
use pqair_edhoc::server::many::{Dispatcher, Need, Outcome};
use pqair_host::coap::MAX_DATAGRAM_LEN;
use pqair_host::{Domains, clock};
use pqair_pki::host::SystemRandom;
use tokio::sync::mpsc::{UnboundedReceiver, UnboundedSender};
use tokio::sync::oneshot;

use self::storing::{Cleared, Held};
use super::gateway::new_channel;
use super::observers::Observers;
use super::stored::{Handshakes, Keeper, Stored, Trusted};
use super::udp::{Received, Udp};
use super::{Event, Gateway, Responder, Ticket, refusals};
use crate::application::{Answer, Application, Device, Reply};
use crate::fault::Fault;
use crate::metrics::{self, HELD, Protocol, Share};
use crate::runtime::Workers;
use crate::source::Source;
use crate::store::{Store, StoreError, Takeovers};

/// How long a worker keeps the gateway to itself while handshakes wait.
const WORKER_TURN: Duration = Duration::from_millis(50);
/// Datagrams that are read between two slow steps, so that neither kind of work starves the other.
const BATCH: usize = 256;
/// While draining, how long to wait for the next datagram of a handshake or a transfer.
const LINGER: Duration = Duration::from_secs(1);
const GAUGES: [&str; 5] =
    ["contexts", "half_open", "unprotected_transfers", "protected_transfers", "observers"];

/// What comes to the listener from other tasks and threads.
pub(super) enum Message {
    Answer(Ticket, Answer),
    /// The application's answer for the observer that registered with this ticket.
    Notification(Ticket, Answer),
    /// The resources of this identity have changed.
    Changed(String),
    Cleared(Box<Cleared>),
    Stored(Box<Held>, Result<Option<Stored>, StoreError>),
    Reload(Arc<dyn Responder>, Domains),
    Drain(oneshot::Sender<()>),
}

pub(super) struct Listener {
    udp: Udp,
    datagram: Vec<u8>,
    out: Vec<u8>,
    scratch: Vec<u32>,
    outbox: UnboundedSender<Message>,
    pub inbox: UnboundedReceiver<Message>,
    trusted: Arc<Trusted>,
    application: Arc<dyn Application>,
    /// Present if there is a store.
    keeper: Option<Keeper>,
    takeovers: Option<Takeovers>,
    handshakes: Handshakes,
    /// The addresses whose handshake waits for the store.
    held_back: HashSet<SocketAddr>,
    /// How many datagrams of each source wait for the store, and how many in all.
    parked: (HashMap<Source, usize>, usize),
    parked_datagrams: HashSet<Arc<[u8]>>,
    next_pruning: Instant,
    observers: Observers,
    /// The observers that were in a transfer when their notification was ready.
    postponed: HashSet<ConnectionId>,
    /// Answers that are awaited from the application or the store.
    in_flight: usize,
    last_heard: Instant,
    /// Those who wait for the end, once it is draining.
    draining: Option<Vec<oneshot::Sender<()>>>,
    gauges: [Share; GAUGES.len()],
}

impl Listener {
    pub(super) fn new(
        udp: Udp,
        gateway: &Gateway,
        responder: Arc<dyn Responder>,
        application: Arc<dyn Application>,
        store: Option<Store>,
        (outbox, inbox): (UnboundedSender<Message>, UnboundedReceiver<Message>),
    ) -> Self {
        let trusted =
            Arc::new(Trusted { responder, domains: gateway.domains.clone(), generation: 0 });
        let Gateway { settings, limits, .. } = *gateway;
        let takeovers = store.as_ref().and_then(Store::takeovers);
        let keeper = store.map(|store| Keeper {
            store,
            trusted: trusted.clone(),
            workers: Workers::new(2),
            new_channel: Arc::new(move || new_channel(&settings, &limits)),
        });
        Self {
            udp,
            datagram: vec![0; MAX_DATAGRAM_LEN],
            out: vec![0; MAX_DATAGRAM_LEN],
            scratch: Vec::new(),
            outbox,
            inbox,
            trusted,
            application,
            keeper,
            takeovers,
            handshakes: Handshakes::default(),
            held_back: HashSet::new(),
            parked: Default::default(),
            parked_datagrams: HashSet::new(),
            next_pruning: Instant::now() + storing::FIRST_PRUNING,
            observers: Observers::default(),
            postponed: HashSet::new(),
            in_flight: 0,
            last_heard: Instant::now(),
            draining: None,
            gauges: GAUGES.map(|name| HELD.share([name])),
        }
    }

    /// Takes a batch of datagrams. It fails with `WouldBlock` if there were no more.
    pub(super) fn receive(&mut self, gateway: &mut Gateway) -> io::Result<()> {
        use ErrorKind::{ConnectionRefused, ConnectionReset, Interrupted};
        let mut buffer = std::mem::take(&mut self.datagram);
        let received = (0..BATCH).try_for_each(|_| {
            let Received { from, len, stride } = match self.udp.receive(&mut buffer) {
                // That is word that an earlier reply did not arrive.
                Err(it)
                    if matches!(it.kind(), ConnectionRefused | ConnectionReset | Interrupted) =>
                {
                    return Ok(());
                }
                received => received?,
            };
            for datagram in buffer[..len].chunks_mut(stride.max(1)) {
                self.admit(gateway, datagram, from);
            }
            Ok(())
        });
        self.datagram = buffer;
        self.take_messages(gateway, None);
        received
    }

    fn admit(&mut self, gateway: &mut Gateway, datagram: &mut [u8], from: SocketAddr) {
        if self.keeper.is_some() || self.draining.is_some() {
            match Dispatcher::inspect(&mut gateway.channels, datagram, from, &mut self.out) {
                None => self.observers.receive(datagram, from),
                Some(arrival) if arrival.begins && self.draining.is_some() => return,
                // A copy of its last message would be answered at once.
                Some(it)
                    if it.need == Need::Nothing && !it.begins && self.held_back.contains(&from) =>
                {
                    return;
                }
                Some(arrival) => {
                    self.last_heard = Instant::now();
                    let needs_store = arrival.begins || arrival.need != Need::Nothing;
                    if needs_store && !self.passes_at_once(gateway, &arrival, datagram) {
                        return;
                    }
                }
            }
        }
        self.deliver(gateway, datagram, from);
    }

    /// Gives the gateway a datagram that needs nothing more from the store.
    fn deliver(&mut self, gateway: &mut Gateway, datagram: &mut [u8], from: SocketAddr) {
        let outcome = gateway.dispatch(datagram, from, clock::now(), &mut self.out);
        self.conclude(gateway, outcome, from, None);
    }

    fn conclude(
        &mut self,
        gateway: &mut Gateway,
        outcome: Outcome,
        from: SocketAddr,
        refusal: Option<String>,
    ) {
        if let Some(id) = outcome.heard {
            let peer = gateway.sessions.get(&id).map(|it| &*it.peer);
            if let Some(status) = gateway.channels.get(&id).and_then(|it| it.refusal()) {
                let (cause, why) = refusals::explain(status);
                refusals::report(cause, from, peer, why);
            }
            self.follow_registration(gateway, &id);
        }
        let reply = gateway.conclude(outcome, from, &mut self.out);
        self.flush(gateway, reply, refusal);
    }

    /// Does slow steps. No one else can use the gateway meanwhile, so it reads between them too.
    pub(super) fn work(&mut self, gateway: &mut Gateway) -> io::Result<()> {
        let began = Instant::now();
        while gateway.has_work() && began.elapsed() < WORKER_TURN {
            let takeovers = self.takeovers_of_others();
            let (mut reply, mut stepped, mut random) = (None, None, SystemRandom);
            let refusal = self.trusted.responder.with_config(&mut |config| {
                self.scratch.resize(config.scratch_words(), 0);
                let resources = &mut Resources::new(config, &mut random, &mut self.scratch);
                match &self.keeper {
                    Some(keeper) => {
                        stepped = self.handshakes.step(gateway, keeper, resources, &mut self.out)
                    }
                    None => reply = gateway.compute(resources, clock::now(), &mut self.out),
                }
            });
            match stepped {
                Some((from, outcome, Some(unstored))) => {
                    self.hold(from, outcome, unstored, takeovers)
                }
                Some((from, outcome, None)) => {
                    self.conclude(gateway, outcome, from.address(), refusal)
                }
                None => self.flush(gateway, reply, refusal),
            }
            match self.receive(gateway) {
                Err(error) if error.kind() != ErrorKind::WouldBlock => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    /// Sends `reply`, and reports the events.
    fn flush(&mut self, gateway: &mut Gateway, reply: Option<Transmit>, mut why: Option<String>) {
        if let Some(Transmit { to, len }) = reply {
            refusals::report_reply(&self.out[..len], to);
        }
        self.send(reply);
        while let Some(event) = gateway.poll_event() {
            match event {
                Event::Connected(address, peer) => {
                    let device = Device { address, peer: Some(Arc::unwrap_or_clone(peer)) };
                    device.report_connected(&*self.application, None, "");
                }
                Event::HandshakeFailed(address, error) => {
                    let fault = Fault::Edhoc(error, why.take());
                    Device { address, peer: None }.report_fault(&*self.application, &fault);
                }
                Event::Request(ticket, peer) => {
                    let Some(request) = gateway.request(ticket) else { continue };
                    let registration =
                        gateway.channels.get(&ticket.id).and_then(|it| it.registration());
                    if let Some(registration) = registration.filter(|_| self.keeper.is_some()) {
                        self.observers.register(ticket, &peer, registration, &request);
                    }
                    let reply = self.reply(ticket, Message::Answer);
                    self.application.request(
                        &peer,
                        &request,
                        reply.named(gateway.request_id(ticket)),
                    );
                }
            }
        }
    }

    fn reply(&mut self, ticket: Ticket, message: fn(Ticket, Answer) -> Message) -> Reply {
        let outbox = self.outbox.clone();
        self.in_flight += 1;
        // Sending fails only if the gateway has stopped.
        Reply::over_coap(move |answer| drop(outbox.send(message(ticket, answer))))
    }

    /// Acts on `first`, and on all other messages that wait.
    pub(super) fn take_messages(&mut self, gateway: &mut Gateway, mut first: Option<Message>) {
        while let Some(message) = first.take().or_else(|| self.inbox.try_recv().ok()) {
            if !matches!(message, Message::Changed(_) | Message::Reload(..) | Message::Drain(_)) {
                self.in_flight -= 1;
            }
            match message {
                Message::Answer(ticket, answer) => {
                    let reply = gateway.respond(ticket, &answer.response(), &mut self.out);
                    self.send(reply);
                    self.touch(gateway, &ticket.id);
                    if self.observers.answered(ticket, &answer)
                        && let Some(session) = gateway.sessions.get_mut(&ticket.id)
                    {
                        session.has_observed = true;
                        self.refresh(gateway, ticket.id);
                    }
                }
                Message::Notification(ticket, answer) => self.notify(gateway, ticket, &answer),
                Message::Changed(identity) => self.changed(gateway, &identity),
                Message::Cleared(cleared) => self.cleared(gateway, *cleared),
                Message::Stored(held, stored) => self.stored(gateway, *held, stored),
                Message::Reload(responder, domains) => {
                    let generation = self.trusted.generation + 1;
                    gateway.domains = domains.clone();
                    self.trusted = Arc::new(Trusted { responder, domains, generation });
                    self.keeper.iter_mut().for_each(|it| it.trusted = self.trusted.clone());
                }
                Message::Drain(done) => self.draining.get_or_insert_default().push(done),
            }
        }
        self.forget_departed(gateway);
        if let Some(waiting) = self.draining.as_mut().filter(|_| self.in_flight == 0) {
            let usage = gateway.usage();
            let may_go_on = usage.links + usage.protected_transfers > 0;
            if !gateway.has_work() && (!may_go_on || self.last_heard.elapsed() > LINGER) {
                waiting.drain(..).for_each(|done| _ = done.send(()));
            }
        }
    }

    /// Does what is due by the clock.
    pub(super) fn keep_time(&mut self, gateway: &mut Gateway) {
        gateway.expire(clock::now());
        let Self { observers, udp, .. } = self;
        observers
            .retransmit(&gateway.settings, clock::now(), |bytes, to| drop(udp.send(bytes, to)));
        for id in std::mem::take(&mut self.postponed) {
            self.refresh(gateway, id);
        }
        self.prune(gateway);
        let displaced = gateway.links.displaced.max(gateway.handshakes.displaced);
        (gateway.links.displaced, gateway.handshakes.displaced) = (0, 0);
        for _ in 0..displaced {
            let words = "a handshake gave way to a newer one; see --max-handshakes";
            metrics::refusal(Protocol::Coap, "crowded", None, None, words);
        }
        let (usage, observers) = (gateway.usage(), self.observers.len());
        let held =
            [usage.sessions, usage.half_open, usage.links, usage.protected_transfers, observers];
        self.gauges.iter_mut().zip(held).for_each(|(gauge, count)| gauge.set(count));
    }

    fn send(&self, reply: Option<Transmit>) {
        if let Some(Transmit { to, len }) = reply {
            // A reply that cannot be sent is one that was lost: the device asks again.
            let _ = self.udp.send(&self.out[..len], to);
        }
    }
}
