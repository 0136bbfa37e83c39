//! Shared keys, as C stores them.

use core::cell::Cell;

use pqair_edhoc::edhoc::{Config, Resumption, Session, SharedKey};
use pqair_pki::{Certificate, UnixTime};

use super::{End, Role, pqair_resumption, pqair_shared_key};
use crate::error::{Coded, Outcome, PQAIR_ERROR_NULL};
use crate::overlap::{Span, apart};

/// The code that only the method by PSK needs.
pub(super) struct Renewal {
    /// Gives the settings their shared key, which it keeps in the `Keys`.
    pub read: for<'a> fn(End, i32, &'a mut Keys, &mut Config<'a>) -> Outcome<()>,
    pub write: fn(&pqair_resumption, &Session),
}

type Keys = Option<[SharedKey<'static>; 1]>;

pub(super) static RENEWAL: Renewal = Renewal { read, write };

fn read<'a>(
    end @ End(given, _): End,
    hash: i32,
    keys: &'a mut Keys,
    config: &mut Config<'a>,
) -> Outcome<()> {
    let Some(stored) = given.shared_key else {
        return given.method.map(drop).ok_or(PQAIR_ERROR_NULL);
    };
    if let Some(key) = shared_key(end, stored)? {
        *config = config.with_shared_keys(keys.insert([key.with_hash_algorithm(hash)]));
    }
    Ok(())
}

/// Gives no key if the peer that it stands for is revoked.
fn shared_key(end: End, stored: &pqair_shared_key) -> Outcome<Option<SharedKey<'static>>> {
    let End(given, role) = end;
    if let Some(next_key) = given.next_key {
        apart(&[Span::new(next_key, 1)], &[stored.kid.span(), stored.secret.span()])?;
    }
    let (client, server) = (stored.client_credential.get()?, stored.server_credential.get()?);
    if client.is_empty() || server.is_empty() {
        return Err(PQAIR_ERROR_NULL);
    }
    let key = SharedKey::new(stored.kid.get()?, stored.secret.get()?, client, server);
    let (key, peer) =
        (key.map_err(Coded::code)?, if role == Role::Client { server } else { client });
    let peers_end = match (given.trust, &Certificate::parse(peer)) {
        (Some(trust), Ok(leaf)) => (!trust.0.revokes(end, leaf)).then(|| leaf.not_after()),
        _ => Some(UnixTime::NEVER),
    };
    let keys_end = match stored.not_after {
        0 => UnixTime::NEVER,
        secs => UnixTime::from_secs(secs),
    };
    if given.method.is_none() {
        end.check_crls()?;
        if keys_end != UnixTime::NEVER {
            end.require_date()?;
        }
    }
    Ok(peers_end.map(|peers_end| key.with_not_after(peers_end.min(keys_end))))
}

fn write(out: &pqair_resumption, session: &Session) {
    let mut next = Resumption::new();
    let secret = if next.derive_from(session).is_ok() { next.expose_secret() } else { &[] };
    out.secret_len.set(secret.len() as u8);
    out.not_after.set(next.not_after().as_secs());
    for (place, bytes) in [(&out.secret as &Cell<[u8]>, secret), (&out.kid, next.kid())] {
        place.as_slice_of_cells().iter().zip(bytes).for_each(|(out, byte)| out.set(*byte));
    }
}
