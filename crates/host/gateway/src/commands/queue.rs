//! The table of commands. A row stays after its command has left the queue, until the back end has
//! been told.

use std::time::{Duration, UNIX_EPOCH};

use pqair_edhoc::command::{Command, CommandId};
use zeroize::Zeroizing;

use super::Limits;
use crate::store::{self, Row, StoreError, Transaction, command_weight};

/// An entry of PostgreSQL's indexes has at most 2.7 kB.
const MAX_IDENTITY_LEN: usize = 2048;
/// Refusals that wait for the back end may take this share of the space on top of it.
const REFUSALS_SHARE: u64 = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Status {
    Queued = 0,
    Delivered = 1,
    Expired = 2,
    QueueFull = 3,
    TooLarge = 4,
    NoSpace = 5,
}

impl Status {
    pub(super) fn name(self) -> &'static str {
        match self {
            Self::Queued => "queued",
            Self::Delivered => "delivered",
            Self::Expired => "expired",
            Self::QueueFull | Self::TooLarge | Self::NoSpace => "refused",
        }
    }

    pub(super) fn cause(self) -> Option<&'static str> {
        match self {
            Self::QueueFull => Some("the device's queue is full"),
            Self::TooLarge => Some("it is too large"),
            Self::NoSpace => Some("the queues of all devices together are full"),
            _ => None,
        }
    }
}

pub(super) struct NewCommand {
    pub identity: String,
    pub topic: String,
    pub payload: Zeroizing<Vec<u8>>,
    pub correlation: Vec<u8>,
    pub lifetime: Option<Duration>,
}

impl NewCommand {
    pub(super) fn new(identity: &str, topic: &str, payload: &[u8]) -> Self {
        let (identity, topic, payload) = (identity.into(), topic.into(), payload.to_vec().into());
        Self { identity, topic, payload, correlation: Vec::new(), lifetime: None }
    }
}

pub(super) fn text_of(id: i64) -> String {
    format!("{id:016x}")
}

fn label(id: i64, identity: &str, topic: &str) -> Vec<u8> {
    format!("command {id} {identity}/{topic}").into()
}

pub(super) fn count(tx: &mut Transaction<'_>, identity: &str) -> Result<usize, StoreError> {
    let sql =
        "SELECT COUNT(*) FROM pqair_commands WHERE identity = $1 AND status = 0 AND expires >= $2";
    Ok(tx.query_opt(sql, &[&identity, &store::now()])?.map_or(0, |row| row.int(0) as usize))
}

pub(super) fn push(
    tx: &mut Transaction<'_>,
    command: &NewCommand,
    limits: &Limits,
) -> Result<Status, StoreError> {
    let NewCommand { identity, topic, payload, correlation, lifetime } = command;
    if identity.len() > MAX_IDENTITY_LEN {
        return Ok(Status::TooLarge);
    }
    // The row stays locked, so IDs are committed in order. They follow the clock, so that they still
    // grow after the store has been restored from a backup.
    let micros = i64::try_from(UNIX_EPOCH.elapsed().unwrap_or_default().as_micros()).unwrap_or(0);
    let id = tx.query_opt(
        "INSERT INTO pqair_command_ids VALUES (0, $1) ON CONFLICT (one) DO UPDATE SET last =
        CASE WHEN pqair_command_ids.last < $1 THEN $1 ELSE pqair_command_ids.last + 1 END RETURNING last",
        &[&micros],
    )?;
    let id = id.map_or(micros, |row| row.int(0));
    let used = tx.query_opt("SELECT used FROM pqair_command_space", &[])?;
    let used = used.map_or(0, |row| row.int(0).max(0).cast_unsigned());
    let status = if topic.len() + payload.len() > limits.len {
        Status::TooLarge
    } else if used >= limits.space {
        Status::NoSpace
    } else if count(tx, identity)? >= limits.per_device {
        Status::QueueFull
    } else {
        Status::Queued
    };
    if used >= limits.space.saturating_add(limits.space / REFUSALS_SHARE) {
        return Ok(status);
    }
    let kept = if status == Status::Queued { &payload[..] } else { &[] };
    let sealed = tx.seal(&label(id, identity, topic), kept)?;
    let lifetime = lifetime.unwrap_or(limits.lifetime).min(limits.lifetime).as_secs();
    let expires = store::now().saturating_add_unsigned(lifetime);
    let weight = tx.query_opt(
        concat!(
            "INSERT INTO pqair_commands VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING ",
            command_weight!()
        ),
        &[
            &id,
            identity,
            &(status as i64),
            &expires,
            topic,
            correlation,
            &sealed,
            &((topic.len() + kept.len()) as i64),
        ],
    )?;
    take_space(tx, weight.map_or(0, |row| row.int(0))).map(|()| status)
}

fn take_space(tx: &mut Transaction<'_>, bytes: i64) -> Result<(), StoreError> {
    tx.execute("UPDATE pqair_command_space SET used = used + $1", &[&bytes]).map(drop)
}

/// The device's oldest command past `after` as it goes on the wire, or nothing. One that has been tampered with
/// is passed over, and expires.
pub(super) fn oldest(
    tx: &mut Transaction<'_>,
    identity: &str,
    mut after: i64,
) -> Result<Vec<u8>, StoreError> {
    while let Some(row) = tx.query_opt(
        "SELECT id, topic, payload FROM pqair_commands
        WHERE identity = $1 AND status = 0 AND expires >= $2 AND id > $3 ORDER BY id LIMIT 1",
        &[&identity, &store::now(), &after],
    )? {
        let topic = row.text(1);
        after = row.int(0);
        if let Some(payload) = &tx.unseal(&label(after, identity, topic), row.bytes(2))
            && let Some(id) = CommandId::new(text_of(after).as_bytes())
        {
            let mut out = vec![0; Command::OVERHEAD + topic.len() + payload.len()];
            let len = Command { id, topic, payload }.write(&mut out).unwrap_or(0);
            out.truncate(len);
            return Ok(out);
        }
    }
    Ok(Vec::new())
}

/// Says whether the command was still queued.
pub(super) fn acknowledge(
    tx: &mut Transaction<'_>,
    identity: &str,
    id: i64,
) -> Result<bool, StoreError> {
    let sql = "UPDATE pqair_commands SET status = $4, payload = $3
        WHERE id = $1 AND identity = $2 AND status = 0";
    Ok(tx.execute(sql, &[&id, &identity, &[0_u8; 0], &(Status::Delivered as i64)])? == 1)
}

/// Refuses the device's commands whose topic and payload are longer than `len`, and counts them.
pub(super) fn refuse_over(
    tx: &mut Transaction<'_>,
    identity: &str,
    len: i64,
) -> Result<u64, StoreError> {
    let sql = "UPDATE pqair_commands SET status = $3, payload = $4
        WHERE identity = $1 AND status = 0 AND len > $2";
    tx.execute(sql, &[&identity, &len, &(Status::TooLarge as i64), &[0_u8; 0]])
}

/// Some of the commands that came after this one, in order: identity, ID, and the expiry of one that
/// is still queued.
pub(super) fn newer_than(
    tx: &mut Transaction<'_>,
    id: i64,
) -> Result<Vec<(String, i64, Option<i64>)>, StoreError> {
    let sql = "SELECT identity, id, expires, status FROM pqair_commands WHERE id > $1
        ORDER BY id LIMIT 1000";
    let expiry = |row: &Row| (row.int(3) == Status::Queued as i64).then(|| row.int(2));
    let rows = tx.query(sql, &[&id])?;
    Ok(rows.iter().map(|row| (row.text(0).into(), row.int(1), expiry(row))).collect())
}

/// Notes by which protocol a device has connected.
pub(crate) fn note_protocol(
    tx: &mut Transaction<'_>,
    identity: &str,
    is_coap: bool,
) -> Result<(), StoreError> {
    if identity.len() > MAX_IDENTITY_LEN {
        return Ok(());
    }
    tx.execute(
        "INSERT INTO pqair_protocols VALUES ($1, $2, $3) ON CONFLICT (identity) DO UPDATE
        SET seen = $3, has_coap = CASE WHEN $2 = 1 THEN 1 ELSE pqair_protocols.has_coap END",
        &[&identity, &i64::from(is_coap), &store::now()],
    )
    .map(drop)
}

/// Takes the commands that have expired off their queues, and gives their devices.
pub(super) fn expire(tx: &mut Transaction<'_>) -> Result<Vec<String>, StoreError> {
    let rows = tx.query(
        "UPDATE pqair_commands SET status = $2, payload = $3 WHERE status = 0 AND expires < $1
        RETURNING identity",
        &[&store::now(), &(Status::Expired as i64), &[0_u8; 0]],
    )?;
    Ok(rows.iter().map(|row| row.text(0).into()).collect())
}

/// A command that has left its queue.
pub(super) struct Settled {
    pub id: i64,
    pub identity: String,
    pub topic: String,
    pub status: Status,
    pub correlation: Vec<u8>,
}

pub(super) fn settled(tx: &mut Transaction<'_>, most: usize) -> Result<Vec<Settled>, StoreError> {
    use Status::{Delivered, Expired, NoSpace, QueueFull, TooLarge};
    let rows = tx.query(
        "SELECT id, identity, topic, status, correlation FROM pqair_commands WHERE status > 0
        ORDER BY status, expires, id LIMIT $1",
        &[&(most as i64)],
    )?;
    let read = |row: &Row| Settled {
        id: row.int(0),
        identity: row.text(1).into(),
        topic: row.text(2).into(),
        status: ([Delivered, QueueFull, TooLarge, NoSpace].into_iter())
            .find(|it| *it as i64 == row.int(3))
            .unwrap_or(Expired),
        correlation: row.bytes(4).to_vec(),
    };
    Ok(rows.iter().map(read).collect())
}

/// The back end has been told of it.
pub(super) fn remove(tx: &mut Transaction<'_>, id: i64) -> Result<(), StoreError> {
    let sql = concat!("DELETE FROM pqair_commands WHERE id = $1 RETURNING ", command_weight!());
    tx.query_opt(sql, &[&id])?.map_or(Ok(()), |row| take_space(tx, -row.int(0)))
}
