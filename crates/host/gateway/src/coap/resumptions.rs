//! The keys with which devices may resume at a gateway that has no store, bounded in count and time.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use pqair_edhoc::edhoc::{
    self, Config, Observer, Received, Resumption, Session, SharedKey, SharedKeys,
};
use pqair_pki::{Certificate, UnixTime};
use pqair_time::Instant;

use super::{Limits, Peer};

/// The keys that go back to one full handshake.
struct KeyChain {
    peer: Arc<Peer>,
    /// Ours in that handshake, by its place in the configuration.
    identity_index: usize,
    began: Instant,
    not_after: UnixTime,
    /// The newest, and the one that it came from: the device may have missed the answer.
    keys: [Option<Box<Resumption>>; 2],
}

/// Which key of which chain.
#[derive(Debug, Clone, Copy)]
pub(super) struct KeyIndex(u64, usize);

#[derive(Default)]
pub(super) struct Resumptions {
    /// Oldest first.
    chains: BTreeMap<u64, KeyChain>,
    serial: u64,
    by_kid: HashMap<Vec<u8>, Vec<KeyIndex>>,
    /// Each credential once, by its fingerprint, with its chains.
    credentials: HashMap<[u8; 32], (Vec<u8>, BTreeSet<u64>)>,
}

impl Resumptions {
    pub(super) fn len(&self) -> usize {
        self.chains.len()
    }

    /// Takes the key that a full handshake has left.
    pub(super) fn begin(
        &mut self,
        (peer, credential): (Arc<Peer>, Vec<u8>),
        identity_index: usize,
        key: Box<Resumption>,
        (limits, now): (&Limits, Instant),
    ) {
        // Not every `Trust` reads the dates of its certificates.
        let own = Certificate::parse(&credential).map_or(UnixTime::NEVER, |it| it.not_after());
        let not_after = own.min(key.not_after());
        self.serial += 1;
        let known = self.credentials.entry(*peer.fingerprint());
        let (_, chains) = known.or_insert((credential, BTreeSet::new()));
        chains.insert(self.serial);
        let surplus = chains.first().copied();
        let surplus = surplus.filter(|_| chains.len() > limits.resumptions_per_credential);
        self.put(
            self.serial,
            KeyChain { peer, identity_index, began: now, not_after, keys: [Some(key), None] },
        );
        surplus.into_iter().for_each(|serial| self.end(serial));
        self.expire(limits, now);
    }

    /// The key that the dispatcher was given as this candidate.
    pub(super) fn place(&self, kid: &[u8], index: usize) -> Option<KeyIndex> {
        self.by_kid.get(kid)?.get(index).copied()
    }

    /// Takes the key that a resumption with `used` has left, and returns whose it is.
    pub(super) fn advance(&mut self, used: KeyIndex, next: Box<Resumption>) -> Option<Arc<Peer>> {
        let KeyIndex(serial, index) = used;
        let mut chain = self.take(serial)?;
        chain.keys = [Some(next), chain.keys[index].take()];
        let peer = chain.peer.clone();
        self.put(serial, chain);
        Some(peer)
    }

    pub(super) fn expire(&mut self, limits: &Limits, now: Instant) {
        while let Some((&serial, oldest)) = self.chains.first_key_value()
            && (self.len() > limits.resumptions || now - oldest.began >= limits.resumption_time)
        {
            self.end(serial);
        }
    }

    fn end(&mut self, serial: u64) {
        let Some(KeyChain { peer, .. }) = self.take(serial) else { return };
        match self.credentials.get_mut(peer.fingerprint()) {
            Some((_, chains)) if chains.len() > 1 => _ = chains.remove(&serial),
            _ => _ = self.credentials.remove(peer.fingerprint()),
        }
    }

    pub(super) fn deadline(&self, limits: &Limits) -> Option<Instant> {
        Some(self.chains.first_key_value()?.1.began + limits.resumption_time)
    }

    fn put(&mut self, serial: u64, chain: KeyChain) {
        for (index, key) in chain.keys.iter().flatten().enumerate() {
            self.by_kid.entry(key.kid().to_vec()).or_default().push(KeyIndex(serial, index));
        }
        self.chains.insert(serial, chain);
    }

    fn take(&mut self, serial: u64) -> Option<KeyChain> {
        let chain = self.chains.remove(&serial)?;
        for key in chain.keys.iter().flatten() {
            let Some(places) = self.by_kid.get_mut(key.kid()) else { continue };
            places.retain(|place| place.0 != serial);
            if places.is_empty() {
                self.by_kid.remove(key.kid());
            }
        }
        Some(chain)
    }

    /// Whether the certificates behind this key have run out since its full handshake.
    pub(super) fn has_lapsed(&self, KeyIndex(serial, _): KeyIndex) -> bool {
        self.chains.get(&serial).is_none_or(|chain| UnixTime::now() > chain.not_after)
    }
}

/// The keys as a responder with this configuration looks them up.
pub(super) struct Lookup<'a>(pub &'a Resumptions, pub &'a Config<'a>);

impl SharedKeys for Lookup<'_> {
    fn candidate(&self, kid: &[u8], index: usize) -> Option<SharedKey<'_>> {
        let Self(store, config) = self;
        let KeyIndex(serial, index) = store.place(kid, index)?;
        let chain = store.chains.get(&serial)?;
        let (device, _) = store.credentials.get(chain.peer.fingerprint())?;
        let own = config.identities().get(chain.identity_index)?.credential().bytes();
        chain.keys[index].as_ref()?.key(device, own).ok()
    }
}

/// What one step of a handshake has shown.
#[derive(Default)]
pub(super) struct Findings {
    pub proved: Option<(Peer, Vec<u8>)>,
    pub resumed: Option<KeyIndex>,
    pub identity_index: Option<usize>,
    pub domain: u8,
    pub next_key: Option<Box<Resumption>>,
}

pub(super) struct Recorder<'a>(pub &'a Resumptions, pub Findings);

impl Observer for Recorder<'_> {
    fn received(&mut self, _: u8, message: &Received<'_>) -> Result<(), edhoc::Error> {
        let Self(resumptions, findings) = self;
        if let Some((kid, index)) = message.shared_key {
            let place = resumptions.place(kid, index).filter(|it| !resumptions.has_lapsed(*it));
            findings.resumed = Some(place.ok_or(edhoc::Error::UnknownCredential)?);
        } else if let Some(credential) = &message.credential {
            findings.proved = Some((Peer::of(credential), credential.bytes().to_vec()));
        }
        Ok(())
    }

    fn keyed(&mut self, session: &Session) {
        (self.1.identity_index, self.1.domain) = (session.identity_index(), session.domain());
        self.1.next_key.take_if(|key| key.derive_from(session).is_err());
    }
}
