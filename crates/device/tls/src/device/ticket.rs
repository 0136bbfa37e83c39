//! Tickets (RFC 8446, section 4.6.1), in the form that a device stores across a reset.
//! `docs/reference/tls.md` gives that form.

use pqair_crypto::hash::{Sha256, sha256_of_secret};
use pqair_pki::{Clock, Host, UnixTime};
use pqair_storage::{Kind, Record, Slot, Storage};
use zeroize::Zeroize;

use super::client::State;
use super::config::server_name;
use super::event::News;
use super::extensions::{Block, Extensions};
use super::suite::MAX_HASH_LEN;
use super::{Client, Config, Error, Suite};
use crate::Alert;
use crate::wire::require;
use crate::wire::{Reader, Writer, copy};

const VERSION: u32 = 1;
/// In the version's place, once the ticket has been offered.
const SPENT: u8 = 0;
const BINDING_LEN: usize = 16;
const SIGNATURE_START_LEN: usize = 48;
const CHECKSUM_LEN: usize = 8;
/// Bytes before the key: the version, two codes, three dates, the age's mask and the binding.
const HEAD_LEN: usize = 1 + 2 * 2 + 3 * 8 + 4 + BINDING_LEN;
/// No ticket is kept for longer, whatever the server says.
const MAX_LIFETIME_SECS: u32 = 7 * 86_400;

/// Bytes of a store for a server's tickets of `ticket_len` bytes. pqair's gateway gives 32.
pub const fn ticket_store_len(ticket_len: usize) -> usize {
    HEAD_LEN + MAX_HASH_LEN + 2 + ticket_len + CHECKSUM_LEN
}

/// A stored ticket.
#[derive(Clone, Copy)]
pub struct Ticket<'t> {
    pub suite: &'static Suite,
    /// What the server signed with.
    pub scheme: u16,
    received: UnixTime,
    /// The end of its own lifetime, or of the server's chain if that comes first.
    pub expires: UnixTime,
    /// The end of the server's chain.
    pub valid_until: UnixTime,
    age_mask: u32,
    pub binding: &'t [u8],
    pub psk: &'t [u8],
    pub identity: &'t [u8],
}

impl Ticket<'_> {
    /// A clock that reads earlier than when it came has been reset, and cannot tell its age.
    pub fn is_current(&self, clock: Clock) -> bool {
        !clock.has_passed(self.expires) && !matches!(clock, Clock::Now(now) if now < self.received)
    }

    pub fn obfuscated_age(&self, clock: Clock) -> u32 {
        let age_secs = date(clock).map_or(0, |now| now.saturating_sub(self.received.as_secs()));
        (age_secs as u32).wrapping_mul(1000).wrapping_add(self.age_mask)
    }
}

fn date(clock: Clock) -> Option<u64> {
    let (Clock::Now(date) | Clock::NoEarlierThan(date)) = clock else { return None };
    Some(date.as_secs())
}

fn checksum(bytes: &[u8]) -> [u8; CHECKSUM_LEN] {
    let (mut digest, mut checksum) = ([0; 32], [0; CHECKSUM_LEN]);
    sha256_of_secret(&[b"pqair ticket", bytes], &mut digest);
    copy(&mut checksum, &digest);
    checksum
}

/// The caller's bytes, with a ticket at their front or none.
pub struct TicketStore<'a> {
    bytes: &'a mut [u8],
    /// Of a ticket whose checksum is right.
    len: usize,
}

impl<'a> TicketStore<'a> {
    pub fn none() -> Self {
        Self { bytes: &mut [], len: 0 }
    }

    pub fn new(bytes: &'a mut [u8]) -> Self {
        let measure = || {
            let mut fields = Reader(bytes);
            require(fields.number(1)? == VERSION, Alert::DECODE_ERROR)?;
            fields.take(HEAD_LEN - 1 + MAX_HASH_LEN)?;
            fields.vector(2)?;
            let len = bytes.len() - fields.0.len();
            let expected = checksum(bytes.get(..len).unwrap_or_default());
            require(*fields.take(CHECKSUM_LEN)? == expected, Alert::DECODE_ERROR)?;
            Ok::<_, Alert>(len + CHECKSUM_LEN)
        };
        Self { len: measure().unwrap_or(0), bytes }
    }

    pub const fn is_in_use(&self) -> bool {
        !self.bytes.is_empty()
    }

    fn is_spent(&self) -> bool {
        self.len > 0 && self.bytes.first() == Some(&SPENT)
    }

    pub fn stored(&self) -> &[u8] {
        self.bytes.get(..self.len).filter(|_| !self.is_spent()).unwrap_or_default()
    }

    /// Leaves the ticket to this handshake alone. Returns false if that was so already.
    pub fn spend(&mut self) -> bool {
        self.bytes.first_mut().is_some_and(|version| core::mem::replace(version, SPENT) != SPENT)
    }

    pub fn clear_if_spent(&mut self) {
        if self.is_spent() {
            self.clear();
        }
    }

    pub fn clear(&mut self) {
        self.bytes.zeroize();
        self.len = 0;
    }

    /// The ticket, if `config` has its suite.
    #[inline(never)]
    pub fn ticket(&self, config: &Config<'_>) -> Option<Ticket<'_>> {
        let mut fields = Reader(self.bytes.get(1..self.len)?);
        let (suite, scheme) = (config.suite(fields.code().ok()?)?, fields.code().ok()?);
        let mut next_date = || {
            let secs = u64::from_be_bytes(*fields.take(8).ok()?.first_chunk()?);
            Some(UnixTime::from_secs(secs).min(UnixTime::NEVER))
        };
        Some(Ticket {
            suite,
            scheme,
            received: next_date()?,
            expires: next_date()?,
            valid_until: next_date()?,
            age_mask: fields.number(4).ok()?,
            binding: fields.take(BINDING_LEN).ok()?,
            psk: fields.take(MAX_HASH_LEN).ok()?.get(..suite.hash_len())?,
            identity: fields.vector(2).ok()?.0,
        })
    }
}

impl Drop for TicketStore<'_> {
    fn drop(&mut self) {
        self.clear_if_spent();
    }
}

impl Client<'_> {
    /// After [`use_tickets`](Self::use_tickets) and before the hello, reads the ticket that was
    /// saved in `first` and the slot after it. Returns whether there was one. If this fails, the
    /// client can go on to a full handshake.
    pub fn load_ticket(
        &mut self,
        storage: &mut dyn Storage,
        first: Slot,
    ) -> Result<bool, pqair_storage::Error> {
        if self.state != State::WriteHello || self.hello.is_retry {
            return Ok(false);
        }
        let bytes = core::mem::take(&mut self.tickets.bytes);
        let loaded = Record::new(Kind::TLS_TICKET, first).load(storage, bytes);
        self.tickets = TicketStore::new(bytes);
        Ok(loaded?.is_some() && self.tickets.len > 0)
    }

    /// Makes those two slots hold the client's ticket, or none if that is spent. It erases and
    /// writes nothing if they do already.
    ///
    /// Once for a connection is enough, whether or not that succeeded. A reset before then makes
    /// the client offer its last ticket again, which links the two connections and costs a full
    /// handshake. To rule that out, call this at each [`StoreTicket`](super::Event::StoreTicket).
    pub fn save_ticket(
        &self,
        storage: &mut dyn Storage,
        first: Slot,
    ) -> Result<(), pqair_storage::Error> {
        let (record, ticket) = (Record::new(Kind::TLS_TICKET, first), self.ticket());
        match (record.find(storage)?, ticket.split_last_chunk::<CHECKSUM_LEN>()) {
            (None, None) => return Ok(()),
            (Some(_), None) => return record.remove(storage),
            (Some(found), Some((rest, checksum))) if found.content_len() == ticket.len() => {
                let mut stored = [0; CHECKSUM_LEN];
                found.read(storage, rest.len(), &mut stored)?;
                if stored == *checksum {
                    return Ok(());
                }
            }
            _ => {}
        }
        record.save(storage, &[ticket])
    }

    /// Whether a NewSessionTicket of `len` bytes is worth reading. One that is not, or that could
    /// keep a record out of the buffer, is dropped as it arrives.
    pub(super) fn can_keep_ticket(&self, len: usize) -> bool {
        let has_come = self.buffer.unread().len() >= len;
        self.tickets.is_in_use()
            && (has_come || self.buffer.require(len + self.longest_body()).is_ok())
    }

    #[inline(never)]
    pub(super) fn read_ticket(&mut self, len: usize) -> Result<(), Error> {
        let (binding, now) = (self.binding(), date(self.clock()));
        let mut fields = Reader(self.buffer.unread().get(4..len).unwrap_or_default());
        let (lifetime, age_mask) = (fields.number(4)?.min(MAX_LIFETIME_SECS), fields.number(4)?);
        let (nonce, identity) = (fields.vector(1)?.0, fields.vector(2)?.0);
        require(!identity.is_empty(), Alert::DECODE_ERROR)?;
        Block::parse(fields)?.check(Extensions::NONE)?;
        if lifetime == 0 || ticket_store_len(identity.len()) > self.tickets.bytes.len() {
            return Ok(());
        }

        // Without a date it does not age here, only at the server.
        let valid_until = self.peer.valid_until.as_secs();
        let expires =
            now.map_or(valid_until, |now| valid_until.min(now.saturating_add(lifetime.into())));
        self.tickets.clear();
        let mut writer = Writer { out: self.tickets.bytes, len: 0 };
        writer.number(1, VERSION);
        writer.code(self.suite.code);
        writer.code(self.peer.scheme);
        for secs in [now.unwrap_or(0), expires, valid_until] {
            writer.bytes(&secs.to_be_bytes());
        }
        writer.number(4, age_mask);
        writer.bytes(&binding);
        let start = writer.skip(MAX_HASH_LEN).start;
        let psk = writer.out.get_mut(start..start + self.suite.hash_len()).unwrap_or_default();
        self.secret.expand(self.suite, b"resumption", nonce, psk)?;
        writer.vector(2, identity);
        let checksum = checksum(writer.out.get(..writer.len).unwrap_or_default());
        writer.bytes(&checksum);
        self.tickets.len = writer.len;
        self.report(News::StoreTicket);
        Ok(())
    }

    /// Names all that a resumption does not check again: the host, whom the client trusts, and who
    /// it is. So a new revocation list or a renewed certificate brings a full handshake.
    #[inline(never)]
    pub(super) fn binding(&self) -> [u8; BINDING_LEN] {
        let (trust, mut hash) = (&self.config.trust, Sha256::new());
        let mut add = |kind: u8, bytes: &[u8]| {
            hash.update(&((bytes.len() as u32) << 8 | u32::from(kind)).to_be_bytes());
            hash.update(bytes);
        };
        match self.host {
            Host::Address(core::net::IpAddr::V4(address)) => add(0, &address.octets()),
            Host::Address(core::net::IpAddr::V6(address)) => add(0, &address.octets()),
            name => add(1, server_name(name).unwrap_or_default()),
        }
        // The start of a signature depends on the whole certificate, and is far quicker to hash.
        for anchor in trust.policy.anchors() {
            add(2, anchor.public_key().der());
            add(2, anchor.signature().get(..SIGNATURE_START_LEN).unwrap_or_default());
        }
        trust.keys.iter().for_each(|key| add(3, key.der()));
        trust.policy.crls().iter().for_each(|list| add(4, list.der()));
        add(5, &[trust.policy.allows_classical().into()]);
        if let Some(own) = &self.config.credentials {
            add(6, own.ca_signature.get(..SIGNATURE_START_LEN).unwrap_or(own.ca_signature));
        }
        for verifier in trust.policy.verifiers() {
            add(7, &verifier.info().id.tls_schemes()[0].unwrap_or(0).to_be_bytes());
        }
        // A server keeps the limit of the first handshake (RFC 6066, section 4).
        add(8, &(self.config.record_len as u16).to_be_bytes());
        let (mut digest, mut binding) = ([0; 32], [0; BINDING_LEN]);
        hash.finish(&mut digest);
        copy(&mut binding, &digest);
        binding
    }
}
