//! The tables, their version, and what expires in them. Dates are seconds since 1970.

use super::{StoreError, Transaction};

const VERSION: i64 = 1;
const KEY_CHECK: &[u8] = b"key check";

/// What a row of `pqair_commands` counts against the space for all of them, until it is deleted.
macro_rules! command_weight {
    () => {
        "256 + len + octet_length(identity) + octet_length(correlation)"
    };
}
pub(crate) use command_weight;

const TABLES: &[&str] = &[
    // This one keeps its form in every version.
    "CREATE TABLE pqair_schema (version BIGINT NOT NULL, key_check BYTEA NOT NULL)",
    "CREATE TABLE pqair_gateways (
        id BIGINT PRIMARY KEY, beat BIGINT NOT NULL, seen BIGINT NOT NULL, padding BYTEA NOT NULL)",
    "CREATE TABLE pqair_tickets (
        id BYTEA PRIMARY KEY, issued_millis BIGINT NOT NULL, state BYTEA NOT NULL,
        proved_millis BIGINT NOT NULL)",
    "CREATE INDEX pqair_tickets_by_age ON pqair_tickets (issued_millis)",
    // Devices' credentials and the issuers that they sent, each under its SHA-256.
    "CREATE TABLE pqair_credentials (digest BYTEA PRIMARY KEY, bytes BYTEA NOT NULL)",
    // `created` is in microseconds. `reserved` ends the gateways' own sequence numbers so far, and
    // `highest` is the device's as of the last takeover.
    "CREATE TABLE pqair_contexts (
        id BYTEA PRIMARY KEY, identity TEXT NOT NULL, credential BYTEA NOT NULL,
        issuers BYTEA NOT NULL, signs BIGINT NOT NULL, suite TEXT NOT NULL, keys BYTEA NOT NULL,
        created BIGINT NOT NULL, not_after BIGINT NOT NULL, idle_until BIGINT NOT NULL,
        owner BIGINT NOT NULL, reserved BIGINT NOT NULL, highest BIGINT NOT NULL)",
    // What changes with each reading stands apart, so that a write to few pages serves many devices.
    // `answered` is in microseconds, and `highest` is the device's sequence number as of then.
    "CREATE TABLE pqair_receipts (
        id BYTEA PRIMARY KEY REFERENCES pqair_contexts ON DELETE CASCADE,
        answered BIGINT NOT NULL, highest BIGINT NOT NULL, receipt BYTEA NOT NULL)",
    // An entry of PostgreSQL's indexes has at most 2.7 kB.
    "CREATE INDEX pqair_contexts_by_identity ON pqair_contexts (substr(identity, 1, 512))",
    "CREATE TABLE pqair_resumptions (
        id BIGINT PRIMARY KEY, identity TEXT NOT NULL, credential BYTEA NOT NULL,
        issuers BYTEA NOT NULL, signs BIGINT NOT NULL, suite TEXT NOT NULL,
        thumbprint BYTEA NOT NULL, began BIGINT NOT NULL, not_after BIGINT NOT NULL,
        expires BIGINT NOT NULL, kid BYTEA NOT NULL, secret BYTEA NOT NULL,
        earlier_kid BYTEA NOT NULL, earlier_secret BYTEA NOT NULL)",
    "CREATE INDEX pqair_resumptions_by_kid ON pqair_resumptions (kid)",
    "CREATE INDEX pqair_resumptions_by_earlier_kid ON pqair_resumptions (earlier_kid)",
    "CREATE INDEX pqair_resumptions_by_credential ON pqair_resumptions (credential, began)",
    "CREATE TABLE pqair_commands (
        id BIGINT PRIMARY KEY, identity TEXT NOT NULL, status BIGINT NOT NULL,
        expires BIGINT NOT NULL, topic TEXT NOT NULL, correlation BYTEA NOT NULL,
        payload BYTEA NOT NULL, len BIGINT NOT NULL)",
    "CREATE INDEX pqair_commands_by_identity ON pqair_commands (identity, status, id)",
    "CREATE INDEX pqair_commands_by_status ON pqair_commands (status, expires)",
    // One row, with the sum of the commands' weights.
    "CREATE TABLE pqair_command_space (used BIGINT NOT NULL)",
    "INSERT INTO pqair_command_space VALUES (0)",
    "CREATE TABLE pqair_command_ids (one BIGINT PRIMARY KEY, last BIGINT NOT NULL)",
    // Which gateway takes commands from the broker, until when in milliseconds, and as which client.
    "CREATE TABLE pqair_intakes (
        filter TEXT PRIMARY KEY, holder BIGINT NOT NULL, held_until BIGINT NOT NULL,
        client_id TEXT NOT NULL)",
    // Commands that are queued, but whose acknowledgement the broker may have missed.
    "CREATE TABLE pqair_taken (
        filter TEXT NOT NULL, packet BIGINT NOT NULL, digest BYTEA NOT NULL,
        PRIMARY KEY (filter, packet))",
    "CREATE TABLE pqair_protocols (
        identity TEXT PRIMARY KEY, has_coap BIGINT NOT NULL, seen BIGINT NOT NULL)",
    // `issued` is 0 for a certificate that a device had before its first from a gateway.
    "CREATE TABLE pqair_certificates (
        fingerprint BYTEA PRIMARY KEY, identity TEXT NOT NULL, trust_domain TEXT NOT NULL,
        issuer BYTEA NOT NULL, serial BYTEA NOT NULL, key_hash BYTEA NOT NULL,
        not_after BIGINT NOT NULL, issued BIGINT NOT NULL, is_used BIGINT NOT NULL,
        revoked BIGINT NOT NULL, reason TEXT NOT NULL, shuts_out BIGINT NOT NULL, der BYTEA NOT NULL)",
    "CREATE INDEX pqair_certificates_by_identity ON pqair_certificates (identity)",
    "CREATE INDEX pqair_certificates_by_serial ON pqair_certificates (serial)",
    "CREATE INDEX pqair_certificates_revoked ON pqair_certificates (reason) WHERE reason <> ''",
    // The CAs whose devices a gateway renews or enrols, by their `CaId`, for `pki revoke` to look up.
    "CREATE TABLE pqair_served_cas (id BYTEA PRIMARY KEY, trust_domain TEXT NOT NULL)",
    "CREATE TABLE pqair_admissions (identity TEXT PRIMARY KEY, ends BIGINT NOT NULL)",
    // One row, which changes whenever a device is shut out or let back.
    "CREATE TABLE pqair_admissions_version (id BIGINT PRIMARY KEY, version BIGINT NOT NULL)",
];

/// Each is run with today's date, at the start and then every minute.
const SWEEPS: &[&str] = &[
    "DELETE FROM pqair_gateways WHERE seen < $1 - 3600",
    "DELETE FROM pqair_tickets WHERE issued_millis < ($1 - 86400) * 1000",
    "DELETE FROM pqair_contexts WHERE not_after < $1 OR idle_until < $1",
    "DELETE FROM pqair_resumptions WHERE expires < $1",
    // A status that no broker has taken in 30 days.
    concat!(
        "UPDATE pqair_command_space SET used = used - (SELECT COALESCE(SUM(",
        command_weight!(),
        "), 0) FROM pqair_commands WHERE status IN (0, 1, 2, 3, 4, 5) AND expires < $1 - 2592000)"
    ),
    "DELETE FROM pqair_commands WHERE status IN (0, 1, 2, 3, 4, 5) AND expires < $1 - 2592000",
    "DELETE FROM pqair_protocols WHERE seen < $1 - 31536000",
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
    let now = super::now();
    SWEEPS.iter().try_for_each(|sweep| tx.execute(sweep, &[&now]).map(drop))
}
