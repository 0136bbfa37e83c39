//! Contexts and resumption keys in the [`Store`](crate::store::Store).
//!
//! One gateway at a time owns a context. Before it opens a request it checks that it still does, and
//! otherwise takes the context over. `pqair_edhoc::server::many::Arrival` has the rules that this keeps.

mod clearance;
mod contexts;
mod handshake;
mod provenance;
mod resumptions;

use std::sync::Arc;

pub(super) use clearance::{Clearance, Grant, Keeper, Question};
pub(super) use contexts::{Tenure, forget, note_answer, prolong};
pub(super) use handshake::{Handshakes, Stored, Unstored};
use pqair_host::Domains;

use super::{Limits, Responder};
use crate::store::{StoreError, Transaction};

/// The settings from the start or from one reload.
pub(super) struct Trusted {
    pub responder: Arc<dyn Responder>,
    pub domains: Domains,
    /// Counts reloads.
    pub generation: u32,
}

/// Deletes the oldest of what is over the limits, and the credentials that nothing names any more.
pub(super) fn prune(tx: &mut Transaction<'_>, limits: &Limits) -> Result<(), StoreError> {
    tx.lock("sweep")?;
    let [sessions, resumptions] =
        [limits.sessions, limits.resumptions].map(|it| i64::try_from(it).unwrap_or(i64::MAX));
    tx.execute(
        "DELETE FROM pqair_contexts WHERE id IN (SELECT id FROM pqair_contexts
            ORDER BY idle_until DESC LIMIT 9000000000000 OFFSET $1)",
        &[&sessions],
    )?;
    tx.execute(
        "DELETE FROM pqair_resumptions WHERE id IN (SELECT id FROM pqair_resumptions
            ORDER BY began DESC LIMIT 9000000000000 OFFSET $1)",
        &[&resumptions],
    )?;
    let unused = "DELETE FROM pqair_credentials WHERE digest IN (SELECT digest FROM pqair_credentials
        EXCEPT SELECT credential FROM pqair_contexts EXCEPT SELECT issuers FROM pqair_contexts
        EXCEPT SELECT credential FROM pqair_resumptions EXCEPT SELECT issuers FROM pqair_resumptions)";
    tx.execute(unused, &[]).map(drop)
}
