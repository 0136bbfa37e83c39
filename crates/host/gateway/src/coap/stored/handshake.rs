//! Slow steps whose outcome goes into the store before the device hears of it.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use pqair_crypto::Secret;
use pqair_edhoc::edhoc::{
    self, Claim, Config, ConnectionId, Credential, CredentialId, Method, Observer, Received,
    Resources, Resumption, Session, Trust,
};
use pqair_edhoc::server::many::{Outcome, Sender, Table};
use pqair_host::{Peer, clock};
use pqair_pki::{Clock, UnixTime};

use super::contexts::{self, NewContext, RESERVE, Tenure};
use super::provenance::{self, Provenance};
use super::resumptions::{self, Candidate, Key, Lookup};
use super::{Keeper, Trusted};
use crate::coap::receipts::{self, Receipt};
use crate::coap::{Gateway, Limits};
use crate::store::{Pending, Store};

/// A handshake that has succeeded, and waits for the store.
pub(in crate::coap) struct Unstored {
    pub id: ConnectionId,
    pub peer: Arc<Peer>,
    pub is_resumed: bool,
    /// Nothing if the store had a context with that ID already.
    pub stored: Pending<Option<Stored>>,
}

pub(in crate::coap) struct Stored {
    pub tenure: Tenure,
    pub inherited: Option<(receipts::Key, Receipt)>,
}

#[derive(Default)]
pub(in crate::coap) struct Handshakes {
    /// By KEM, a chain comes a step before its proof. The key is the digest of the leaf.
    issuers: HashMap<[u8; 32], Vec<u8>>,
}

impl Handshakes {
    /// Does one slow step. If it ends a handshake, the outcome must wait for the store.
    pub(in crate::coap) fn step(
        &mut self,
        gateway: &mut Gateway,
        Keeper { store, trusted, .. }: &Keeper,
        resources: &mut Resources<'_, '_>,
        out: &mut [u8],
    ) -> Option<(Sender, Outcome, Option<Unstored>)> {
        let plain = resources.config();
        let (lookup, witness) = (Lookup::new(store, plain), plain.trust().map(Witness::of));
        let resumes = gateway.limits.resumptions > 0;
        let config = plain.with_shared_keys(if resumes { &lookup } else { &[] });
        let config = witness.as_ref().map_or(config, |it| config.with_trust(it));
        let mut recorder = Recorder::new(&lookup, plain, trusted);
        let resources = &mut resources.with_config(&config);
        let (from, outcome) = gateway.step(resources, &mut recorder, clock::now(), out)?;
        if let Some((leaf, issuers)) = witness.as_ref().and_then(|it| it.chain.get().cloned()) {
            if self.issuers.len() >= 2 * gateway.limits.transfers {
                self.issuers.clear();
            }
            self.issuers.insert(leaf, issuers);
        }
        let Some(Ok(id)) = outcome.handshake else { return Some((from, outcome, None)) };
        match recorder.conclude(&mut self.issuers) {
            Ok(ended) => Some((from, outcome, ended.store(gateway, id, store, trusted.generation))),
            Err(error) => {
                gateway.abort(id, from.address(), Some(error));
                None
            }
        }
    }
}

/// A trust that takes note of the chain that it accepts.
struct Witness<'a> {
    trust: &'a dyn Trust,
    chain: OnceLock<([u8; 32], Vec<u8>)>,
}

impl<'a> Witness<'a> {
    fn of(trust: &'a dyn Trust) -> Self {
        Self { trust, chain: OnceLock::new() }
    }
}

impl Trust for Witness<'_> {
    fn credential<'a>(
        &'a self,
        claim: &Claim<'a>,
        scratch: &mut [u32],
    ) -> Result<Credential<'a>, edhoc::Error> {
        let credential = self.trust.credential(claim, scratch)?;
        if let CredentialId::Chain(chain) = &claim.id
            && chain.clone().count() > 1
        {
            let issuers = provenance::join(chain.clone().skip(1));
            // A step judges one claim.
            let _ = self.chain.set((pqair_host::digest(credential.bytes()), issuers));
        }
        Ok(credential)
    }

    fn scratch_words(&self) -> usize {
        self.trust.scratch_words()
    }

    fn clock(&self) -> Option<Clock> {
        self.trust.clock()
    }
}

/// What one step has shown.
struct Recorder<'a> {
    lookup: &'a Lookup<'a>,
    config: &'a Config<'a>,
    trusted: &'a Trusted,
    proved: Option<(Peer, Vec<u8>)>,
    resumed: Option<(Candidate, Peer, UnixTime)>,
    keyed: Option<Keyed>,
}

struct Keyed {
    method: Method,
    suite: String,
    domain: u8,
    not_after: UnixTime,
    thumbprint: Option<[u8; 8]>,
    next_key: Option<Key>,
}

/// A handshake that has succeeded.
struct Ended {
    peer: Peer,
    provenance: Provenance,
    not_after: UnixTime,
    keyed: Keyed,
    used: Option<Candidate>,
}

impl<'a> Recorder<'a> {
    fn new(lookup: &'a Lookup<'a>, config: &'a Config<'a>, trusted: &'a Trusted) -> Self {
        Self { lookup, config, trusted, proved: None, resumed: None, keyed: None }
    }

    fn conclude(self, issuers: &mut HashMap<[u8; 32], Vec<u8>>) -> Result<Ended, edhoc::Error> {
        let Self { config, trusted, .. } = self;
        let keyed = self.keyed.ok_or(edhoc::Error::UnknownCredential)?;
        let (suite, mut not_after) = (keyed.suite.clone(), keyed.not_after);
        if let Some((used, peer, end)) = self.resumed {
            let provenance = Provenance { suite, ..used.provenance.clone() };
            not_after = not_after.min(end);
            return Ok(Ended { peer, provenance, not_after, keyed, used: Some(used) });
        }
        let (peer, credential) = self.proved.ok_or(edhoc::Error::UnknownCredential)?;
        let mut peer = trusted.domains.name(peer, keyed.domain);
        let mut provenance = Provenance {
            identity: peer.identity().into(),
            issuers: issuers.get(peer.fingerprint()).cloned().unwrap_or_default(),
            credential,
            signs: matches!(keyed.method, Method::Signatures | Method::InitiatorSigns),
            suite,
        };
        // Its credential was judged a step ago, perhaps before a reload.
        if keyed.method == Method::Kem && trusted.generation > 0 {
            let judged = provenance.judge(config, &trusted.domains);
            (peer, not_after) = judged.or(Err(edhoc::Error::UntrustedCredential))?;
            provenance.identity = peer.identity().into();
        }
        Ok(Ended { peer, provenance, not_after, keyed, used: None })
    }
}

impl Observer for Recorder<'_> {
    fn received(&mut self, _: u8, message: &Received<'_>) -> Result<(), edhoc::Error> {
        if let Some((_, index)) = message.shared_key {
            // The device then runs a full handshake, and learns the cause from that.
            let used = self.lookup.get(index).ok_or(edhoc::Error::UnknownCredential)?;
            let judged = used.provenance.judge(self.config, &self.trusted.domains);
            let (peer, not_after) = judged.or(Err(edhoc::Error::UnknownCredential))?;
            self.resumed = Some((used.clone(), peer, not_after));
        } else if let Some(credential) = &message.credential {
            self.proved = Some((Peer::of(credential), credential.bytes().to_vec()));
        }
        Ok(())
    }

    fn keyed(&mut self, session: &Session) {
        let (config, mut next) = (self.config, Resumption::new());
        let resumes = config.has_method(Method::Psk) && next.derive_from(session).is_ok();
        let own = session.identity_index().and_then(|at| config.identities().get(at));
        let suite = config.suites().get(session.suite_index());
        self.keyed = Some(Keyed {
            method: session.method(),
            suite: suite.map(provenance::name_of).unwrap_or_default(),
            domain: session.domain(),
            not_after: session.not_after(),
            thumbprint: own.map(|it| it.credential().thumbprint()),
            next_key: resumes.then(|| Key::of(&next)),
        });
    }
}

impl Ended {
    fn store(
        self,
        gateway: &mut Gateway,
        id: ConnectionId,
        store: &Store,
        generation: u32,
    ) -> Option<Unstored> {
        let Self { peer, provenance, not_after, keyed, used } = self;
        let Limits { session_idle: idle, resumptions, resumption_time, .. } = gateway.limits;
        let per_credential = gateway.limits.resumptions_per_credential;
        let (channel, mut keys) = (gateway.channels.find(&id)?, Box::new(Secret::zeroed()));
        channel.export(&mut keys);
        channel.reserve(0..RESERVE);
        channel.expire_at(super::clearance::instant_of(not_after));
        let (mut context, is_resumed) =
            (NewContext { id, keys, owner: 0, not_after, idle }, used.is_some());
        let next_key = keyed.next_key.filter(|_| resumptions > 0);
        let stored = store.write(move |tx| {
            context.owner = contexts::random_number()?;
            let digests = provenance.store(tx)?;
            let inherited = contexts::last_receipt(tx, &provenance.identity)?;
            if !context.insert(tx, &provenance, &digests)? {
                return Ok(None);
            }
            match (&next_key, &used, keyed.thumbprint) {
                (Some(next), Some(used), _) => resumptions::advance(tx, used, next)?,
                (Some(key), None, Some(own)) => {
                    let (key, expires) = ((key.clone(), own), contexts::after(resumption_time));
                    resumptions::make_room(tx, &digests[0], per_credential)?;
                    resumptions::begin(tx, (&provenance, &digests), &key, not_after, expires)?;
                }
                _ => {}
            }
            let (owner, epoch, touched) = (context.owner, tx.epoch()?, clock::now());
            Ok(Some(Stored { tenure: Tenure { owner, epoch, generation, touched }, inherited }))
        });
        Some(Unstored { id, peer: Arc::new(peer), is_resumed, stored })
    }
}
