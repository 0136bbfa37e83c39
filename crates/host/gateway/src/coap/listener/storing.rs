//! The listener's dealings with the store.

use std::sync::Arc;
use std::time::{Duration, Instant};

use pqair_edhoc::coap::Code;
use pqair_edhoc::edhoc::ConnectionId;
use pqair_edhoc::server::Transmit;
use pqair_edhoc::server::many::{Arrival, Need, Outcome, Sender, Table};
use pqair_host::{Peer, clock};

use super::{Listener, Message};
use crate::coap::stored::{self, Clearance, Grant, Question, Stored, Unstored};
use crate::coap::{Gateway, refusals};
use crate::metrics::{self, HANDSHAKES, Protocol};
use crate::source::Source;
use crate::store::StoreError;

/// Places for datagrams that wait for the store. A source may take as many places as it leaves free.
const MOST_PARKED: usize = 8192;
/// What a datagram may have besides the longest request.
const HEADER_ALLOWANCE: usize = 256;
/// How often the store hears of a context that is in use.
const TOUCH_PERIOD: pqair_time::Duration = pqair_time::Duration::from_secs(3600);
pub(super) const FIRST_PRUNING: Duration = Duration::from_secs(120);
const PRUNING_PERIOD: Duration = Duration::from_secs(3600);

/// The store's word on a context, and the request or else the notification that waits for it.
pub(in crate::coap) struct Cleared {
    id: ConnectionId,
    /// The owner that our copy had when we asked.
    asked_as: Option<i64>,
    takeovers: Option<u64>,
    request: Option<(Arc<[u8]>, Sender)>,
    clearance: Result<Clearance, StoreError>,
}

/// The end of a handshake, held back until it is stored.
pub(in crate::coap) struct Held {
    id: ConnectionId,
    peer: Arc<Peer>,
    is_resumed: bool,
    outcome: Outcome,
    reply: Vec<u8>,
    sender: Sender,
    takeovers: Option<u64>,
}

impl Listener {
    /// Says whether a datagram can go on now. Otherwise it waits for the store, or is refused.
    pub(super) fn passes_at_once(
        &mut self,
        gateway: &mut Gateway,
        arrival: &Arrival,
        datagram: &[u8],
    ) -> bool {
        let Some(keeper) = &self.keeper else { return true };
        let (sender, from) = (arrival.sender, arrival.sender.address());
        if let Err(error) = keeper.store.health() {
            self.refuse(sender, &error);
            return false;
        }
        let (Need::Context(id) | Need::Check(id) | Need::CheckUnverified(id)) = arrival.need else {
            return true;
        };
        // Its handshake is still being stored.
        if gateway.channels.get(&id).is_some() && gateway.sessions.get(&id).is_none() {
            return false;
        }
        let mut question = Question { id, held: held(gateway, &id), request: None };
        let confirmed = gateway.sessions.get(&id).and_then(|it| it.takeovers);
        if keeper
            .current(&question)
            .and(confirmed)
            .is_some_and(|it| Some(it) == self.takeovers_of_others())
        {
            return true;
        }
        let ((by_source, all), source) = (&mut self.parked, Source::of(from));
        if by_source.get(&source).unwrap_or(&0) + *all >= MOST_PARKED {
            refusals::report("store_busy", from, None, "too many requests wait for the store");
            return false;
        }
        if datagram.len() > gateway.limits.payload_len + HEADER_ALLOWANCE {
            let len = sender.refuse(Code::TOO_LARGE, &mut self.out);
            self.flush(gateway, len.map(|len| Transmit { to: from, len }), None);
            return false;
        }
        let datagram: Arc<[u8]> = datagram.into();
        // Each copy would take the context over again, from the one before it.
        if !self.parked_datagrams.insert(datagram.clone()) {
            return false;
        }
        *by_source.entry(source).or_default() += places(&datagram);
        *all += places(&datagram);
        question.request = Some((datagram.clone(), from));
        self.ask_store(question, Some((datagram, sender)));
        false
    }

    /// Has the store clear a notification.
    pub(super) fn clear_notification(&mut self, gateway: &Gateway, id: ConnectionId) {
        self.ask_store(Question { id, held: held(gateway, &id), request: None }, None);
    }

    pub(super) fn takeovers_of_others(&self) -> Option<u64> {
        self.takeovers.as_ref()?.of_others()
    }

    fn ask_store(&mut self, question: Question, request: Option<(Arc<[u8]>, Sender)>) {
        let Some(keeper) = self.keeper.clone() else { return };
        let (id, asked_as) = (question.id, question.held.map(|(tenure, _)| tenure.owner));
        let (outbox, takeovers) = (self.outbox.clone(), self.takeovers_of_others());
        self.in_flight += 1;
        tokio::spawn(async move {
            let clearance = keeper.clear(question).await;
            let _ = outbox.send(Message::Cleared(
                Cleared { id, asked_as, takeovers, request, clearance }.into(),
            ));
        });
    }

    pub(super) fn cleared(&mut self, gateway: &mut Gateway, cleared: Cleared) {
        let Cleared { id, asked_as, takeovers, request, mut clearance } = cleared;
        let sender = request.as_ref().map(|(_, sender)| *sender);
        let from = sender.map(|it| it.address());
        if let Some((datagram, sender)) = &request {
            let ((by_source, all), source) = (&mut self.parked, Source::of(sender.address()));
            self.parked_datagrams.remove(datagram);
            *all -= places(datagram);
            let own = by_source.remove(&source).unwrap_or(0) - places(datagram);
            by_source.extend((own > 0).then_some((source, own)));
        }
        if let (Ok(Clearance::Taken(..)), Some(count)) = (&clearance, &mut self.takeovers)
            && let Err(error) = count.add()
        {
            self.release(gateway, &id);
            clearance = Err(StoreError::Unavailable(error.to_string()));
        }
        let clearance = match (clearance, sender) {
            (Ok(clearance), _) => clearance,
            (Err(error), Some(sender)) => return self.refuse(sender, &error),
            (Err(_), None) => return self.postpone(id),
        };
        // What the store has said of one copy tells nothing about a later one.
        let is_same_copy = held(gateway, &id).map(|(tenure, _)| tenure.owner) == asked_as;
        match clearance {
            Clearance::Taken(grant, mut channel) => {
                // The session stays, since the application may still owe it an answer.
                self.observers.remove(&id);
                let Some((place, from)) = gateway.channels.claim(id).zip(from) else { return };
                // A move would leave the keys behind in the box.
                std::mem::swap(place, &mut channel);
                if gateway.sessions.get(&id).is_none() {
                    gateway.add_session(id, from, grant.peer.clone());
                }
                take_grant(gateway, &id, grant);
            }
            _ if !is_same_copy => return self.postpone(id),
            Clearance::Held => {}
            Clearance::Renewed(grant) => take_grant(gateway, &id, grant),
            Clearance::Lost => self.release(gateway, &id),
            Clearance::TooSoon => {
                let why = "its context has changed hands too often just now";
                self.turn_away(sender, Code::UNAVAILABLE, "store_busy", why);
                return self.postpone(id);
            }
            Clearance::Unproved => {
                let why = "it is forged, or a replay";
                return self.turn_away(sender, Code::UNAUTHORIZED, "forged_or_replayed", why);
            }
            Clearance::Untrusted(identity, why) => {
                self.release(gateway, &id);
                let words = format_args!("{identity} is no longer trusted: {why}");
                metrics::refusal(Protocol::Coap, "no_longer_trusted", from, Some(&identity), words);
                return self.send_status(sender, Code::UNAUTHORIZED);
            }
        }
        gateway.sessions.get_mut(&id).into_iter().for_each(|it| it.takeovers = takeovers);
        match request {
            Some((datagram, sender)) => {
                self.deliver(gateway, &mut datagram.to_vec(), sender.address())
            }
            None => self.ask_for_notification(&id),
        }
    }

    fn release(&mut self, gateway: &mut Gateway, id: &ConnectionId) {
        self.observers.remove(id);
        gateway.release(id);
    }

    fn refuse(&mut self, sender: Sender, error: &StoreError) {
        self.turn_away(Some(sender), Code::UNAVAILABLE, "store_unavailable", &error.to_string());
    }

    fn turn_away(&mut self, sender: Option<Sender>, code: Code, cause: &'static str, why: &str) {
        sender.inspect(|it| refusals::report(cause, it.address(), None, why));
        self.send_status(sender, code);
    }

    fn send_status(&mut self, sender: Option<Sender>, code: Code) {
        let Some(sender) = sender else { return };
        let len = sender.refuse(code, &mut self.out);
        self.send(len.map(|len| Transmit { to: sender.address(), len }));
    }

    /// Holds the outcome of a handshake back until the store has its context.
    pub(super) fn hold(
        &mut self,
        sender: Sender,
        outcome: Outcome,
        Unstored { id, peer, is_resumed, stored }: Unstored,
        takeovers: Option<u64>,
    ) {
        let reply = self.out[..outcome.reply_len.unwrap_or(0)].to_vec();
        let held = Box::new(Held { id, peer, is_resumed, outcome, reply, sender, takeovers });
        let outbox = self.outbox.clone();
        self.in_flight += 1;
        self.held_back.insert(sender.address());
        tokio::spawn(async move { drop(outbox.send(Message::Stored(held, stored.await))) });
    }

    pub(super) fn stored(
        &mut self,
        gateway: &mut Gateway,
        Held { id, peer, is_resumed, outcome, reply, sender, takeovers }: Held,
        stored: Result<Option<Stored>, StoreError>,
    ) {
        let from = sender.address();
        self.held_back.remove(&from);
        let taken = || StoreError::Unavailable("another device's context has the same ID".into());
        let Stored { tenure, inherited } = match stored.and_then(|it| it.ok_or_else(taken)) {
            Ok(stored) => stored,
            Err(error) => {
                gateway.abort(id, from, None);
                return self.refuse(sender, &error);
            }
        };
        if gateway.channels.get(&id).is_none() {
            return gateway.departed.push((id, tenure));
        }
        HANDSHAKES.count([Protocol::Coap.name(), if is_resumed { "resumed" } else { "full" }]);
        gateway.welcome(id, from, peer);
        gateway
            .sessions
            .get_mut(&id)
            .into_iter()
            .for_each(|it| (it.tenure, it.takeovers) = (Some(tenure), takeovers));
        inherited.into_iter().for_each(|receipt| gateway.inherit(&id, receipt));
        self.out[..reply.len()].copy_from_slice(&reply);
        self.conclude(gateway, outcome, from, None);
    }

    /// After an answer: has the store keep its receipt, without waiting for that.
    pub(super) fn touch(&self, gateway: &mut Gateway, id: &ConnectionId) {
        let Gateway { sessions, channels, receipts, limits, .. } = gateway;
        let (Some(keeper), Some(session), Some(channel)) =
            (&self.keeper, sessions.get_mut(id), channels.get(id))
        else {
            return;
        };
        let (Some(tenure), now) = (&mut session.tenure, clock::now()) else { return };
        let receipt = session.receipt.and_then(|key| Some((key, receipts.done(key)?)));
        let is_news = receipt.is_some()
            && std::mem::take(&mut session.has_new_receipt)
            && keeper.store.is_durable();
        let period =
            TOUCH_PERIOD.min(pqair_time::Duration::from_nanos(limits.session_idle.as_nanos() / 8));
        let prolongs = now - tenure.touched >= period;
        if prolongs {
            tenure.touched = now;
        }
        if is_news || prolongs {
            let receipt = receipt.map(|(key, receipt)| receipt.encode(key));
            let (id, highest, idle) = (*id, channel.highest_received(), limits.session_idle);
            keeper.store.defer(move |tx| {
                stored::note_answer(tx, &id, highest, receipt.as_deref())?;
                if prolongs { stored::prolong(tx, &id, idle) } else { Ok(()) }
            });
        }
    }

    /// Deletes the contexts that have expired or given way.
    pub(super) fn forget_departed(&mut self, gateway: &mut Gateway) {
        for (id, tenure) in gateway.departed.drain(..) {
            self.observers.remove(&id);
            if let Some(keeper) = &self.keeper {
                keeper.store.defer(move |tx| stored::forget(tx, &id, tenure.owner));
            }
        }
    }

    pub(super) fn prune(&mut self, gateway: &Gateway) {
        if let Some(keeper) = self.keeper.as_ref().filter(|_| Instant::now() >= self.next_pruning) {
            let limits = gateway.limits;
            keeper.store.defer(move |tx| stored::prune(tx, &limits));
            self.next_pruning = Instant::now() + PRUNING_PERIOD;
        }
    }
}

/// A place holds 2 KiB.
fn places(datagram: &[u8]) -> usize {
    datagram.len().div_ceil(2048)
}

fn held(gateway: &Gateway, id: &ConnectionId) -> Option<(stored::Tenure, u64)> {
    Some((gateway.sessions.get(id)?.tenure?, gateway.channels.get(id)?.numbers_left()))
}

fn take_grant(gateway: &mut Gateway, id: &ConnectionId, grant: Grant) {
    let (Some(session), Some(channel)) = (gateway.sessions.get_mut(id), gateway.channels.find(id))
    else {
        return;
    };
    channel.reserve(grant.numbers);
    channel.expire_at(grant.ends);
    (session.tenure, session.peer) = (Some(grant.tenure), grant.peer);
    if session.receipt.is_none_or(|key| !gateway.receipts.is_running(key)) {
        grant.receipt.into_iter().for_each(|receipt| gateway.inherit(id, receipt));
    }
}
