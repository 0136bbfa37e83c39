//! Which gateway takes commands from the broker, and which of the broker's packets it has stored.

use std::sync::Arc;
use std::time::UNIX_EPOCH;

use pqair_crypto::hash::sha256;
use pqair_host::mqtt::random_client_id;
use pqair_tls::mqtt::PacketId;

use super::Limits;
use super::queue::{self, NewCommand, Status};
use crate::store::{StoreError, Transaction};

/// How long a gateway that has stopped renewing keeps the others out.
const TERM_MILLIS: i64 = 3000;

/// A PUBLISH from the broker.
pub(super) struct Delivery {
    pub packet: Option<PacketId>,
    /// Whether the broker may have sent it before.
    pub may_be_known: bool,
    pub command: Option<NewCommand>,
}

#[derive(Clone)]
pub(super) struct Lease {
    filter: Arc<str>,
}

impl Lease {
    pub(super) fn new(filter: String) -> Self {
        Self { filter: filter.into() }
    }

    pub(super) fn filter(&self) -> &str {
        &self.filter
    }

    /// Takes or renews it, and gives the client ID of the session at the broker.
    pub(super) fn claim(&self, tx: &mut Transaction<'_>) -> Result<Option<String>, StoreError> {
        let now = i64::try_from(UNIX_EPOCH.elapsed().unwrap_or_default().as_millis()).unwrap_or(0);
        let client_id = random_client_id().map_err(|it| StoreError::Unavailable(it.to_string()))?;
        // A term that ends far ahead was set by a clock that was wrong.
        let row = tx.query_opt(
            "INSERT INTO pqair_intakes VALUES ($1, $2, $3 + $4, $5) ON CONFLICT (filter) DO UPDATE
            SET holder = $2, held_until = $3 + $4 WHERE pqair_intakes.holder = $2
                OR pqair_intakes.held_until NOT BETWEEN $3 AND $3 + 20 * $4
            RETURNING client_id",
            &[&self.filter(), &tx.gateway(), &now, &TERM_MILLIS, &client_id],
        )?;
        Ok(row.map(|row| row.text(0).into()))
    }

    pub(super) fn release(&self, tx: &mut Transaction<'_>) -> Result<(), StoreError> {
        let sql = "UPDATE pqair_intakes SET held_until = 0 WHERE filter = $1 AND holder = $2";
        tx.execute(sql, &[&self.filter(), &tx.gateway()]).map(drop)
    }

    /// Queues a delivery's command, unless it is queued already or its device gets it from the broker.
    pub(super) fn take(
        &self,
        tx: &mut Transaction<'_>,
        Delivery { packet, may_be_known, command }: &Delivery,
        limits: &Limits,
    ) -> Result<Option<Status>, StoreError> {
        let Some(command @ NewCommand { identity, topic, payload, correlation, .. }) = command
        else {
            return Ok(None);
        };
        let sql = "SELECT 1 FROM pqair_protocols WHERE identity = $1 AND has_coap = 0";
        if tx.query_opt(sql, &[identity])?.is_some() {
            return Ok(None);
        }
        if let Some(packet) = packet.map(|it| i64::from(it.get())) {
            let (mut digest, names) = ([0; 32], format!("{identity}/{topic}#{}#", payload.len()));
            sha256(&[names.as_bytes(), payload, correlation], &mut digest);
            let sql = "SELECT 1 FROM pqair_taken WHERE filter = $1 AND packet = $2 AND digest = $3";
            if *may_be_known && tx.query_opt(sql, &[&self.filter(), &packet, &digest])?.is_some() {
                return Ok(None);
            }
            tx.execute(
                "INSERT INTO pqair_taken VALUES ($1, $2, $3)
                ON CONFLICT (filter, packet) DO UPDATE SET digest = $3",
                &[&self.filter(), &packet, &digest],
            )?;
        }
        queue::push(tx, command, limits).map(Some)
    }

    /// The broker has our acknowledgements of these, and may use their numbers again.
    pub(super) fn confirm(
        &self,
        tx: &mut Transaction<'_>,
        packets: &[PacketId],
    ) -> Result<(), StoreError> {
        let sql = "DELETE FROM pqair_taken WHERE filter = $1 AND packet = $2";
        let mut packets = packets.iter().map(|it| i64::from(it.get()));
        packets.try_for_each(|packet| tx.execute(sql, &[&self.filter(), &packet]).map(drop))
    }

    /// The broker has begun a new session.
    pub(super) fn confirm_all(&self, tx: &mut Transaction<'_>) -> Result<(), StoreError> {
        tx.execute("DELETE FROM pqair_taken WHERE filter = $1", &[&self.filter()]).map(drop)
    }
}
