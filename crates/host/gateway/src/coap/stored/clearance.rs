//! Asking the store whether this gateway may use a context, and taking it over if need be.

use std::net::SocketAddr;
use std::ops::Range;
use std::sync::Arc;

use pqair_edhoc::edhoc::ConnectionId;
use pqair_edhoc::server::many::Channel;
use pqair_host::{Peer, clock};
use pqair_pki::UnixTime;
use pqair_time::{Duration, Instant};

use super::Trusted;
use super::contexts::{self, Loaded, RESERVE, Reservation, Tenure};
use crate::coap::receipts::{Key, Receipt};
use crate::coap::table::GrowingBuffer;
use crate::runtime::Workers;
use crate::store::{Store, StoreError};

/// How long the last owner is given to publish a request that it has opened, and to store the receipt.
const HANDOVER: std::time::Duration = std::time::Duration::from_millis(200);

pub(in crate::coap) struct Question {
    pub id: ConnectionId,
    /// Our claim, if the context is in memory, and how many sequence numbers are left to it.
    pub held: Option<(Tenure, u64)>,
    /// A request that entitles us to take the context over, if it is authentic.
    pub request: Option<(Arc<[u8]>, SocketAddr)>,
}

/// What the store and today's trust say of a context.
pub(in crate::coap) enum Clearance {
    /// Our claim holds.
    Held,
    /// It holds, and has new numbers and a new verdict.
    Renewed(Grant),
    /// We own the context now, in this copy.
    Taken(Grant, Box<Channel<GrowingBuffer>>),
    /// It is not in the store, or another gateway has it.
    Lost,
    /// It is there, and the request is no new one of its device's.
    Unproved,
    /// It has changed hands too often just now.
    TooSoon,
    /// This device is no longer welcome, for this reason.
    Untrusted(String, String),
}

pub(in crate::coap) struct Grant {
    pub tenure: Tenure,
    pub numbers: Range<u64>,
    pub peer: Arc<Peer>,
    pub ends: Instant,
    pub receipt: Option<(Key, Receipt)>,
}

/// When a context ends whose last second is `not_after`.
pub(super) fn instant_of(not_after: UnixTime) -> Instant {
    let left = not_after.as_secs().saturating_sub(UnixTime::now().as_secs());
    clock::now() + Duration::from_secs(left)
}

#[derive(Clone)]
pub(in crate::coap) struct Keeper {
    pub store: Store,
    pub trusted: Arc<Trusted>,
    pub workers: Workers,
    pub new_channel: Arc<dyn Fn() -> Channel<GrowingBuffer> + Send + Sync>,
}

enum Judgement {
    /// With a new copy of the context and the number of the request, if that entitles us to take it over.
    Welcome(Peer, UnixTime, Option<(Box<Channel<GrowingBuffer>>, u64)>),
    Refused(Clearance),
}

impl Keeper {
    /// The claim in `question`, if it needs no more than a check.
    pub(in crate::coap) fn current(&self, question: &Question) -> Option<Tenure> {
        let (tenure, numbers_left) = question.held?;
        (tenure.generation == self.trusted.generation && numbers_left >= RESERVE / 4)
            .then_some(tenure)
    }

    pub(in crate::coap) async fn clear(self, question: Question) -> Result<Clearance, StoreError> {
        let id = question.id;
        if let Some(tenure) = self.current(&question)
            && self.store.read(move |tx| contexts::is_held(tx, &id, &tenure)).await?
        {
            return Ok(Clearance::Held);
        }
        let Some(loaded) = self.store.read(move |tx| contexts::load(tx, &id)).await? else {
            return Ok(Clearance::Lost);
        };
        if loaded.is_ahead {
            return Ok(Clearance::TooSoon);
        }
        let (created, held) = (loaded.created, question.held.map(|(tenure, _)| tenure));
        let keeper = self.clone();
        let judged = self.workers.run(move || keeper.judge(&loaded, &question)).await;
        let (peer, not_after, channel) = match judged {
            Judgement::Welcome(peer, not_after, channel) => (peer, not_after, channel),
            Judgement::Refused(refusal @ Clearance::Untrusted(..)) => {
                self.store.defer(move |tx| contexts::revoke(tx, &id));
                return Ok(refusal);
            }
            Judgement::Refused(refusal) => return Ok(refusal),
        };
        let (generation, request) = (self.trusted.generation, channel.as_ref().map(|it| it.1));
        let reserved = self.store.write(move |tx| {
            let epoch = tx.epoch()?;
            if let Some(held) = held.filter(|it| it.epoch == epoch)
                && let Some(kept) = contexts::reserve(tx, (&id, created), held.owner, None)?
            {
                return Ok(Some((Tenure { generation, ..held }, kept, false)));
            }
            let (owner, touched) = (contexts::random_number()?, Instant::ZERO);
            let taken = request.map(|_| contexts::reserve(tx, (&id, created), owner, request));
            let tenure = Tenure { owner, epoch, generation, touched };
            Ok(taken.transpose()?.flatten().map(|taken| (tenure, taken, true)))
        });
        let Some((tenure, Reservation { numbers, mut receipt }, is_taken)) = reserved.await? else {
            return Ok(Clearance::Lost);
        };
        // A copy of this very request may have reached the last owner a moment ago. The device
        // would ask again at once, and the request would run twice.
        if is_taken && self.store.takeovers().is_none() {
            tokio::time::sleep(HANDOVER).await;
            receipt = self.store.read(move |tx| contexts::receipt(tx, &id)).await?;
        }
        let grant =
            Grant { tenure, numbers, peer: peer.into(), ends: instant_of(not_after), receipt };
        Ok(match channel.filter(|_| is_taken) {
            Some((channel, _)) => Clearance::Taken(grant, channel),
            None => Clearance::Renewed(grant),
        })
    }

    /// The request comes first, so that a forged one costs no public-key operation.
    fn judge(&self, loaded: &Loaded, question: &Question) -> Judgement {
        let Loaded { provenance, keys, highest_received, .. } = loaded;
        let untrusted = |why| Clearance::Untrusted(provenance.identity.clone(), why);
        let mut judgement = Judgement::Refused(Clearance::Lost);
        let detail = self.trusted.responder.with_config(&mut |config| {
            let Some(channel) = (self.new_channel)().restore(keys, config, *highest_received)
            else {
                judgement =
                    Judgement::Refused(untrusted("its cipher is no longer accepted".into()));
                return;
            };
            let number = question.request.as_ref().and_then(|(datagram, from)| {
                channel.number_if_fresh(datagram, *from, &mut vec![0; datagram.len()])
            });
            judgement = if number.is_none() && question.held.is_none() {
                Judgement::Refused(Clearance::Unproved)
            } else {
                match provenance.judge(config, &self.trusted.domains) {
                    Ok((peer, end)) => Judgement::Welcome(
                        peer,
                        end.min(loaded.not_after),
                        number.map(|number| (channel.into(), number)),
                    ),
                    Err(why) => Judgement::Refused(untrusted(why)),
                }
            };
        });
        match (judgement, detail) {
            (Judgement::Refused(Clearance::Untrusted(..)), Some(why)) => {
                Judgement::Refused(untrusted(why))
            }
            (judgement, _) => judgement,
        }
    }
}
