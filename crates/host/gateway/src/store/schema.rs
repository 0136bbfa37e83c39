//! The tables, their version, and what expires in them. Dates are seconds since 1970.

use super::{StoreError, Transaction};

const VERSION: i64 = 1;
const KEY_CHECK: &[u8] = b"key check";

const TABLES: &[&str] = &[
    // This one keeps its form in every version.
    "CREATE TABLE pqair_schema (version BIGINT NOT NULL, key_check BYTEA NOT NULL)",
    "CREATE TABLE pqair_gateways (
        id BIGINT PRIMARY KEY, beat BIGINT NOT NULL, seen BIGINT NOT NULL, padding BYTEA NOT NULL)",
    "CREATE TABLE pqair_tickets (
        id BYTEA PRIMARY KEY, issued_millis BIGINT NOT NULL, state BYTEA NOT NULL)",
    "CREATE INDEX pqair_tickets_by_age ON pqair_tickets (issued_millis)",
];

/// Each is run with today's date, at the start and then every minute.
const SWEEPS: &[&str] = &[
    "DELETE FROM pqair_gateways WHERE seen < $1 - 3600",
    "DELETE FROM pqair_tickets WHERE issued_millis < ($1 - 86400) * 1000",
];

/// Makes the tables of a new store, and refuses one that this version or key cannot serve.
pub(super) fn prepare(tx: &mut Transaction<'_>) -> Result<(), StoreError> {
    tx.lock("schema")?;
    if !check(tx)? {
        TABLES.iter().try_for_each(|table| tx.execute(table, &[]).map(drop))?;
        let key_check = tx.seal(KEY_CHECK, &[])?;
        tx.execute("INSERT INTO pqair_schema VALUES ($1, $2)", &[&VERSION, &key_check])?;
    }
    Ok(())
}

/// The same without writing. Says whether the store has its tables.
pub(super) fn check(tx: &mut Transaction<'_>) -> Result<bool, StoreError> {
    if !tx.database.has_table("pqair_schema")? {
        return Ok(false);
    }
    let refuse = |why: &str| Err(StoreError::Refused(why.into()));
    let Some(row) = tx.query_opt("SELECT version, key_check FROM pqair_schema", &[])? else {
        return refuse("it is damaged: it has no version");
    };
    match (row.int(0), row.bytes(1), tx.key) {
        (newer, ..) if newer > VERSION => refuse(&format!(
            "it is from a newer pqair: its schema has version {newer}, and this one knows {VERSION}"
        )),
        (..VERSION, ..) => refuse("it is damaged: it has no valid version"),
        (_, [], None) => Ok(true),
        (_, [], Some(_)) => refuse("it was made without --state-key, and cannot be given one"),
        (_, _, None) => refuse("its secrets are sealed; give its --state-key"),
        (_, sealed, Some(key)) if key.unseal(KEY_CHECK, sealed).is_some() => Ok(true),
        _ => refuse("its secrets are sealed under another --state-key"),
    }
}

pub(super) fn sweep(tx: &mut Transaction<'_>) -> Result<(), StoreError> {
    tx.lock("sweep")?;
    SWEEPS.iter().try_for_each(|sweep| tx.execute(sweep, &[&super::now()]).map(drop))
}
