//! The devices that observe a resource (RFC 7641), and their notifications under way.

use std::collections::{HashMap, HashSet};
use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::sync::Arc;

use pqair_edhoc::coap::{Code, Content, Kind, Message, Settings, Writer, option};
use pqair_edhoc::edhoc::ConnectionId;
use pqair_edhoc::server::many::Registration;
use pqair_time::{Duration, Instant};

use super::{Peer, Ticket};
use crate::application::Answer;

pub(super) struct Observer {
    pub registration: Registration,
    /// The GET, which the application answers anew for each notification.
    pub request: Vec<u8>,
    pub peer: Arc<Peer>,
    /// The registration's ticket.
    pub ticket: Ticket,
    /// Whether an answer of the application's is awaited.
    pub is_asking: bool,
    /// Whether the resource may have changed since that was asked for.
    pub is_stale: bool,
    /// Of the payload that the device has last been sent.
    last: u64,
    count: u32,
    unacknowledged: Option<(SocketAddr, u16)>,
}

struct Confirmable {
    id: ConnectionId,
    datagram: Vec<u8>,
    deadline: Instant,
    timeout: Duration,
    retransmissions: u8,
}

/// A context has at most one.
#[derive(Default)]
pub(super) struct Observers {
    by_id: HashMap<ConnectionId, Observer>,
    by_identity: HashMap<String, HashSet<ConnectionId>>,
    /// By address and message ID.
    unacknowledged: HashMap<(SocketAddr, u16), Confirmable>,
    hasher: RandomState,
}

impl Observers {
    pub(super) fn len(&self) -> usize {
        self.by_id.len()
    }

    pub(super) fn get_mut(&mut self, id: &ConnectionId) -> Option<&mut Observer> {
        self.by_id.get_mut(id)
    }

    pub(super) fn of(&self, identity: &str) -> Vec<ConnectionId> {
        self.by_identity.get(identity).into_iter().flatten().copied().collect()
    }

    /// Takes a registration, until the application's answer [decides](Self::answered) on it.
    pub(super) fn register(
        &mut self,
        ticket: Ticket,
        peer: &Arc<Peer>,
        registration: Registration,
        get: &Content<'_>,
    ) {
        self.remove(&ticket.id);
        if registration.is_cancellation() {
            return;
        }
        let kept = get.options().filter(|it| matches!(it.0, option::URI_PATH | option::URI_QUERY));
        let mut request = vec![0; 1 + kept.clone().map(|it| it.1.len() + 4).sum::<usize>()];
        let mut writer = Writer::content(&mut request, Code::GET);
        kept.for_each(|(number, value)| _ = writer.option(number, value));
        let len = writer.finish(&[]).unwrap_or(0);
        request.truncate(len);
        self.by_identity.entry(peer.identity().into()).or_default().insert(ticket.id);
        let (peer, (is_stale, last, count, unacknowledged)) = (peer.clone(), Default::default());
        let is_asking = true;
        self.by_id.insert(
            ticket.id,
            Observer {
                registration,
                request,
                peer,
                ticket,
                is_asking,
                is_stale,
                last,
                count,
                unacknowledged,
            },
        );
    }

    /// Takes the answer to any request. Says whether it has accepted a registration.
    pub(super) fn answered(&mut self, ticket: Ticket, answer: &Answer) -> bool {
        let Some(observer) = self.by_id.get_mut(&ticket.id).filter(|it| it.ticket == ticket) else {
            return false;
        };
        (observer.is_asking, observer.last) = (false, self.hasher.hash_one(&answer.payload));
        if !answer.is_observable {
            self.remove(&ticket.id);
        }
        answer.is_observable
    }

    /// The message ID and the count for a notification with this answer, unless it says nothing new.
    /// An empty payload is not worth waking a radio for.
    pub(super) fn next(&self, id: &ConnectionId, answer: &Answer) -> Option<(u16, u32)> {
        let observer = self.by_id.get(id)?;
        let is_new =
            !answer.payload.is_empty() && self.hasher.hash_one(&answer.payload) != observer.last;
        let (start, count) =
            (self.hasher.hash_one(observer.ticket), observer.count.wrapping_add(1));
        (is_new || !answer.is_observable)
            .then_some(((start as u16).wrapping_add(count as u16), count))
    }

    /// Keeps a notification until it is acknowledged. It replaces any that is not (section 4.5.2).
    pub(super) fn sent(
        &mut self,
        id: ConnectionId,
        answer: &Answer,
        (to, datagram): (SocketAddr, &[u8]),
        settings: &Settings,
        now: Instant,
    ) {
        let (Some(observer), Ok(message)) = (self.by_id.get_mut(&id), Message::parse(datagram))
        else {
            return;
        };
        observer.last = self.hasher.hash_one(&answer.payload);
        observer.count = observer.count.wrapping_add(1);
        let (key, timeout) = ((to, message.header.id), settings.ack_timeout);
        observer.unacknowledged.replace(key).and_then(|old| self.unacknowledged.remove(&old));
        let (datagram, deadline) = (datagram.to_vec(), now + timeout);
        self.unacknowledged
            .insert(key, Confirmable { id, datagram, deadline, timeout, retransmissions: 0 });
    }

    /// Takes a datagram that is no request. A Reset ends the observation (section 4.5).
    pub(super) fn receive(&mut self, datagram: &[u8], from: SocketAddr) {
        let Ok(Message { header, .. }) = Message::parse(datagram) else { return };
        if matches!(header.kind, Kind::Acknowledgement | Kind::Reset)
            && let Some(Confirmable { id, .. }) = self.unacknowledged.remove(&(from, header.id))
            && header.kind == Kind::Reset
        {
            self.remove(&id);
        }
    }

    /// Sends again what is due, and drops the observers who never acknowledge.
    pub(super) fn retransmit(
        &mut self,
        settings: &Settings,
        now: Instant,
        mut send: impl FnMut(&[u8], SocketAddr),
    ) {
        let mut silent = Vec::new();
        for ((to, _), it) in self.unacknowledged.iter_mut().filter(|it| it.1.deadline <= now) {
            if it.retransmissions == settings.max_retransmit {
                silent.push(it.id);
            } else {
                (it.retransmissions, it.timeout) = (it.retransmissions + 1, it.timeout * 2);
                it.deadline = now + it.timeout;
                send(&it.datagram, *to);
            }
        }
        silent.iter().for_each(|id| self.remove(id));
    }

    pub(super) fn remove(&mut self, id: &ConnectionId) {
        let Some(Observer { peer, unacknowledged, .. }) = self.by_id.remove(id) else { return };
        unacknowledged.and_then(|key| self.unacknowledged.remove(&key));
        let own = self.by_identity.get_mut(peer.identity());
        if own.is_some_and(|own| own.remove(id) && own.is_empty()) {
            self.by_identity.remove(peer.identity());
        }
    }
}
