//! What each end keeps for resumption. A ticket serves once (RFC 8446, appendix C.4).

use alloc::collections::BTreeMap;
use alloc::vec::Vec;

use rustls::NamedGroup;
use rustls::client::{ClientSessionStore, Tls12ClientSessionValue, Tls13ClientSessionValue};
use rustls::pki_types::ServerName;
use rustls::server::StoresServerSessions;
use zeroize::Zeroizing;

use super::lock::Lock;
use crate::Platform;

/// The lifetime that rustls announces for the tickets of a server that keeps their sessions.
pub const TICKET_LIFETIME_SECONDS: u64 = 24 * 60 * 60;

/// A client's latest ticket. One is all that it keeps, since each holds the server's chain.
pub(crate) struct LastTicket(Lock<Option<(ServerName<'static>, Tls13ClientSessionValue)>>);

impl LastTicket {
    pub const fn new() -> Self {
        Self(Lock::new(None))
    }
}

impl ClientSessionStore for LastTicket {
    fn insert_tls13_ticket(&self, name: ServerName<'static>, ticket: Tls13ClientSessionValue) {
        self.0.with(|last| *last = Some((name, ticket)));
    }

    fn take_tls13_ticket(&self, name: &ServerName<'static>) -> Option<Tls13ClientSessionValue> {
        Some(self.0.with(|last| last.take_if(|(issuer, _)| issuer == name))??.1)
    }

    // The configuration picks the key share, and what a server chose last time does not.
    fn set_kx_hint(&self, _: ServerName<'static>, _: NamedGroup) {}

    fn kx_hint(&self, _: &ServerName<'_>) -> Option<NamedGroup> {
        None
    }

    fn set_tls12_session(&self, _: ServerName<'static>, _: Tls12ClientSessionValue) {}

    fn tls12_session(&self, _: &ServerName<'_>) -> Option<Tls12ClientSessionValue> {
        None
    }

    fn remove_tls12_session(&self, _: &ServerName<'static>) {}
}

/// A server's sessions. Kept here, they make a ticket 32 bytes on the air, and not the size of the
/// client's certificate.
pub(crate) struct Sessions {
    capacity: usize,
    platform: &'static Platform,
    table: Lock<Table>,
}

#[derive(Default)]
struct Table {
    by_ticket: BTreeMap<Vec<u8>, Session>,
    /// Tickets by their numbers, so the oldest is first.
    by_age: BTreeMap<u64, Vec<u8>>,
    issued: u64,
}

struct Session {
    number: u64,
    since: u64,
    state: Zeroizing<Vec<u8>>,
}

super::opaque_debug!(LastTicket, Sessions);

impl Sessions {
    pub fn new(capacity: usize, platform: &'static Platform) -> Self {
        Self { capacity, platform, table: Lock::new(Table::default()) }
    }
}

impl StoresServerSessions for Sessions {
    fn put(&self, ticket: Vec<u8>, state: Vec<u8>) -> bool {
        // rustls's vector may have twice the capacity that it needs.
        let (since, state) = (self.platform.seconds(), Zeroizing::new(state).to_vec().into());
        let stored = self.table.with(|table| {
            table.issued += 1;
            table.by_age.insert(table.issued, ticket.clone());
            table.by_ticket.insert(ticket, Session { number: table.issued, since, state });
            if table.by_age.len() > self.capacity
                && let Some((_, oldest)) = table.by_age.pop_first()
            {
                table.by_ticket.remove(&oldest);
            }
        });
        stored.is_some()
    }

    /// Only TLS 1.2 uses a session twice.
    fn get(&self, _: &[u8]) -> Option<Vec<u8>> {
        None
    }

    fn take(&self, ticket: &[u8]) -> Option<Vec<u8>> {
        let mut session = self.table.with(|table| {
            let session = table.by_ticket.remove(ticket)?;
            table.by_age.remove(&session.number);
            Some(session)
        })??;
        let age = self.platform.seconds().saturating_sub(session.since);
        (age <= TICKET_LIFETIME_SECONDS).then(|| core::mem::take(&mut *session.state))
    }

    fn can_cache(&self) -> bool {
        true
    }
}
