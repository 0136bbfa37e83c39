//! Whose each context is, so that one credential cannot crowd out the others.

use std::collections::{HashMap, VecDeque};
use std::net::SocketAddr;
use std::sync::Arc;

use pqair_edhoc::edhoc::ConnectionId;

use super::Peer;
use super::receipts::Key;
use super::stored::Tenure;

/// A device that starts again and again from one address keeps this many contexts.
const PER_ADDRESS: usize = 2;

#[derive(Debug)]
pub(super) struct Session {
    pub peer: Arc<Peer>,
    /// Counts authentic requests, so that a late response cannot answer a later one.
    pub requests: u64,
    /// Its entry among the receipts.
    pub receipt: Option<Key>,
    /// Whether the store has yet to be given that.
    pub has_new_receipt: bool,
    /// Whether it has ever had an observation.
    pub has_observed: bool,
    /// Present if the context is in a store.
    pub tenure: Option<Tenure>,
    /// The [others' takeovers](crate::store::Takeovers) from before the store last confirmed that.
    pub takeovers: Option<u64>,
}

#[derive(Debug, Default)]
pub(super) struct Sessions {
    by_id: HashMap<ConnectionId, Session>,
    /// Oldest first, with the address of each handshake.
    by_credential: HashMap<[u8; 32], VecDeque<(ConnectionId, SocketAddr)>>,
}

impl Sessions {
    pub(super) fn get(&self, id: &ConnectionId) -> Option<&Session> {
        self.by_id.get(id)
    }

    pub(super) fn get_mut(&mut self, id: &ConnectionId) -> Option<&mut Session> {
        self.by_id.get_mut(id)
    }

    /// Returns the session that must give way, if the credential now has more than its share.
    pub(super) fn add(
        &mut self,
        id: ConnectionId,
        address: SocketAddr,
        peer: Arc<Peer>,
        share: usize,
    ) -> Option<ConnectionId> {
        let own = self.by_credential.entry(*peer.fingerprint()).or_default();
        let same_address = own.iter().rev().filter(|(_, other)| *other == address).map(|it| it.0);
        // aiocoap runs EDHOC anew for each request, while it observes under an older context.
        let observes = |id: &ConnectionId| self.by_id.get(id).is_some_and(|it| it.has_observed);
        let spared = same_address.clone().find(observes);
        let surplus = same_address.filter(|id| Some(*id) != spared).nth(PER_ADDRESS - 1);
        let surplus = surplus.or(own.front().map(|(id, _)| *id).filter(|_| own.len() >= share));
        // Most credentials have one context, and there may be very many of them.
        own.reserve_exact(usize::from(own.is_empty()));
        own.push_back((id, address));
        let (requests, receipt, has_new_receipt, has_observed, tenure, takeovers) =
            Default::default();
        self.by_id.insert(
            id,
            Session { peer, requests, receipt, has_new_receipt, has_observed, tenure, takeovers },
        );
        surplus
    }

    pub(super) fn remove(&mut self, id: &ConnectionId) -> Option<Session> {
        let session = self.by_id.remove(id)?;
        let own = self.by_credential.get_mut(session.peer.fingerprint())?;
        own.retain(|(other, _)| other != id);
        if own.is_empty() {
            self.by_credential.remove(session.peer.fingerprint());
        }
        Some(session)
    }
}
