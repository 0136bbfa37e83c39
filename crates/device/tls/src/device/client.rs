//! The client as its caller sees it, and the state that its steps share.

use core::ops::Range;

use pqair_crypto::Random;
use pqair_pki::{ChainCheck, Clock, Host, UnixTime};
use pqair_time::{Duration, Instant, StateMachine, Work};

use super::buffer::Buffer;
use super::event::News;
use super::extensions::{Extension, Extensions};
use super::hello::Hello;
use super::records::content;
use super::schedule::{Key, Traffic};
use super::suite::{Digest, Transcript};
use super::ticket::TicketStore;
use super::{Config, Error, Event, FULL_RECORD_LEN, Group, Negotiated, Suite};
use crate::Alert;
use crate::wire::copy;

/// What the client does or awaits next (RFC 8446, appendix A.1).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum State {
    WriteHello,
    ServerHello,
    EncryptedExtensions,
    CertificateOrRequest,
    Certificate,
    /// Inside the Certificate message.
    Entry,
    EntryExtensions,
    CertificateVerify,
    Finished,
    WriteFlight,
    Open,
    Failed,
}

/// Where the server's chain stands while it arrives.
pub(super) struct Peer {
    /// The bytes of its list that are yet to come.
    pub remaining: usize,
    /// Its key, among the kept bytes. Empty before the first certificate.
    pub key: Range<usize>,
    /// The last certificate of the path, while that has not reached an anchor.
    pub top: Range<usize>,
    pub check: Option<ChainCheck>,
    pub is_raw_key: bool,
    pub scheme: u16,
    pub valid_until: UnixTime,
}

/// A device's end of one connection, and a [`StateMachine`].
///
/// It takes one record at a time, and leaves the rest with the caller's network stack. It takes more
/// once it has done its work, its data has been [read](Self::read), and its own bytes have been sent.
pub struct Client<'a> {
    pub(super) config: Config<'a>,
    pub(super) host: Host<'a>,
    pub(super) buffer: Buffer<'a>,
    pub(super) tickets: TicketStore<'a>,
    pub(super) state: State,
    pub(super) hello: Hello,
    pub(super) offered: Extensions,
    pub(super) group: &'a Group<'a>,
    /// Until the server has chosen, that of the ticket or else the first.
    pub(super) suite: &'static Suite,
    pub(super) transcript: Transcript,
    /// The schedule's latest secret, and in the end the one for resumption.
    pub(super) secret: Key,
    pub(super) reading: Traffic,
    pub(super) writing: Traffic,
    /// The transcript up to the server's Finished.
    pub(super) handshake_digest: Digest,
    pub(super) peer: Peer,
    /// `Some` if the server has asked for a certificate: whether it accepts ours.
    pub(super) sends_certificate: Option<bool>,
    /// How much of our Certificate message has been written.
    pub(super) certificate_written: usize,
    pub(super) is_resumed: bool,
    pub(super) alpn: Option<&'a [u8]>,
    /// The most data in a record of ours, and in one of the server's if it has confirmed that.
    pub(super) send_limit: usize,
    pub(super) receive_limit: Option<usize>,
    /// How many unread bytes the next step of the handshake needs.
    pub(super) awaited: usize,
    /// How many more bytes of a message are to be dropped unread.
    pub(super) skipping: usize,
    /// Whether the unread bytes are the application's.
    pub(super) holds_data: bool,
    pub(super) owes_key_update: bool,
    pub(super) is_closed: bool,
    pub(super) is_closed_by_peer: bool,
    /// The events that are yet to be polled, but for a failure.
    pub(super) news: [Option<News>; 3],
    failure: Option<Error>,
    has_reported_failure: bool,
    /// When the policy's clock was read, and when the client last sent or received.
    made: Instant,
    active: Instant,
}

impl<'a> Client<'a> {
    /// A client for `host`, whose first work is the key share and the hello.
    /// That can be done before the link is up. [`buffer_len`](super::buffer_len) sizes the buffer.
    pub fn new(
        config: Config<'a>,
        host: Host<'a>,
        buffer: &'a mut [u8],
        now: Instant,
    ) -> Result<Self, Error> {
        config.check(host)?;
        let first = config.groups().next().zip(config.suites().next());
        let (group, suite) = first.ok_or(Error::NothingToOffer)?;
        Ok(Self {
            config,
            host,
            buffer: Buffer::new(buffer),
            tickets: TicketStore::none(),
            state: State::WriteHello,
            hello: Hello::NONE,
            offered: Extensions::NONE,
            group,
            suite,
            transcript: Transcript::EMPTY,
            secret: Key::zeroed(),
            reading: Traffic::unprotected(),
            writing: Traffic::unprotected(),
            handshake_digest: Digest::EMPTY,
            peer: Peer {
                remaining: 0,
                key: 0..0,
                top: 0..0,
                check: None,
                is_raw_key: false,
                scheme: 0,
                valid_until: UnixTime::NEVER,
            },
            sends_certificate: None,
            certificate_written: 0,
            is_resumed: false,
            alpn: None,
            send_limit: FULL_RECORD_LEN,
            receive_limit: None,
            awaited: 1,
            skipping: 0,
            holds_data: false,
            owes_key_update: false,
            is_closed: false,
            is_closed_by_peer: false,
            news: [None; 3],
            failure: None,
            has_reported_failure: false,
            made: now,
            active: now,
        })
    }

    /// Forgets this connection without a word, and begins the next, on a new stream. The ticket stays.
    #[inline(never)]
    pub fn restart(&mut self, now: Instant) {
        self.wipe_keys();
        let tickets = core::mem::replace(&mut self.tickets, TicketStore::none());
        let has_unreported_ticket = matches!(self.news, [_, Some(News::StoreTicket), _]);
        if let Ok(next) = Self::new(self.config, self.host, self.buffer.release(), self.made) {
            *self = next;
        }
        (self.tickets, self.active) = (tickets, now);
        if has_unreported_ticket {
            self.report(News::StoreTicket);
        }
    }

    /// Before the hello, lets the client resume. It offers the ticket at the front of `store`, and
    /// puts the server's next one there. [`ticket_store_len`](super::ticket_store_len) sizes it.
    ///
    /// Blank or damaged bytes bring a full handshake. So does a ticket that has expired, or that
    /// was earned with another host, trust or certificate.
    pub fn use_tickets(&mut self, store: &'a mut [u8]) {
        if self.state == State::WriteHello && !self.hello.is_retry {
            self.tickets = TicketStore::new(store);
        }
    }

    /// The bytes that [`save_ticket`](Self::save_ticket) stores, which are a secret. None are left
    /// once the ticket is spent.
    pub fn ticket(&self) -> &[u8] {
        self.tickets.stored()
    }

    fn wanted(&self) -> usize {
        let is_busy = self.holds_data || self.hello.is_unsent() || self.pending_work().is_some();
        if is_busy || self.is_over() || self.state == State::WriteFlight {
            0
        } else {
            self.buffer.wanted()
        }
    }

    /// In place of `receive` and its limit: takes what it can from the front of `bytes`, and
    /// returns how much that was. Once the connection is over, it drops them all.
    pub fn receive_some(&mut self, bytes: &[u8], now: Instant) -> usize {
        self.check_expiry(now);
        let mut rest = bytes;
        while !rest.is_empty() && self.wanted() > 0 {
            let had_header = self.buffer.header().is_some();
            rest = rest.get(self.buffer.receive(rest)..).unwrap_or_default();
            self.active = now;
            if !had_header && let Err(error) = self.check_header() {
                self.fail(error);
            }
        }
        if self.is_over() { bytes.len() } else { bytes.len() - rest.len() }
    }

    /// What was agreed on, while the connection is open.
    pub fn negotiated(&self) -> Option<Negotiated<'a>> {
        let (info, scheme) = (self.group.kem.info(), self.peer.scheme);
        (self.state == State::Open).then(|| Negotiated {
            group: info.id,
            group_code: self.group.code,
            post_quantum: info.post_quantum,
            peer_signature: self.verifier_of(scheme).map(|verifier| verifier.info().id),
            cipher_suite: self.suite.code,
            sent_certificate: self.sends_certificate == Some(true),
            resumed: self.is_resumed,
            retried: self.hello.is_retry,
            raw_public_key: self.peer.is_raw_key,
            alpn: self.alpn,
            record_len: self.receive_limit,
            valid_until: self.peer.valid_until,
        })
    }

    /// Whether the server has said that it wrote all.
    pub const fn peer_closed(&self) -> bool {
        self.is_closed_by_peer
    }

    /// Whether the key exchange is done. The server may not have proved who it is.
    pub const fn holds_secret(&self) -> bool {
        self.reading.sequence().is_some()
    }

    /// Encrypts as much of `data` as the buffer has space for, and returns how much that was. The
    /// rest can follow once that has been sent.
    pub fn write(&mut self, data: &[u8]) -> Result<usize, Error> {
        self.require_open()?;
        self.write_data(data).inspect_err(|error| self.fail(*error))
    }

    /// The data of the last record that is not yet [consumed](Self::consume). It is authentic.
    pub fn data(&self) -> &[u8] {
        if self.holds_data { self.buffer.unread() } else { &[] }
    }

    /// Drops the first `len` bytes of [`data`](Self::data).
    pub fn consume(&mut self, len: usize) {
        if self.holds_data {
            self.buffer.consume(len.min(self.data().len()));
            if self.buffer.unread().is_empty() {
                self.holds_data = false;
                self.buffer.keep(0);
            }
        }
    }

    /// Moves [`data`](Self::data) to `out`, and returns its length: zero if there is none.
    pub fn read(&mut self, out: &mut [u8]) -> usize {
        let len = copy(out, self.data());
        self.consume(len);
        len
    }

    /// Changes the key that protects what is written. The client also does so by itself, when the
    /// server asks and before a key wears out.
    pub fn update_keys(&mut self) -> Result<(), Error> {
        self.require_open()?;
        self.owes_key_update = true;
        self.send_key_update_if_owed().inspect_err(|error| self.fail(*error))
    }

    /// Tells the server that nothing more will be written. What it sends can still be read.
    pub fn close(&mut self) -> Result<(), Error> {
        self.require_open()?;
        (self.is_closed, self.owes_key_update) = (true, false);
        self.send_alert(Alert::CLOSE_NOTIFY).inspect_err(|error| self.fail(*error))
    }

    fn require_open(&self) -> Result<(), Error> {
        match self.failure {
            Some(failure) => Err(failure),
            None if self.state == State::Open && !self.is_closed => Ok(()),
            None => Err(Error::NotOpen),
        }
    }

    fn is_over(&self) -> bool {
        self.state == State::Failed || self.is_closed_by_peer
    }

    pub(super) fn has_message(&self) -> bool {
        !self.holds_data && self.buffer.unread().len() >= self.awaited
    }

    pub(super) fn report(&mut self, news: News) {
        self.news.get_mut(news as usize).into_iter().for_each(|place| *place = Some(news));
    }

    /// The policy's clock, moved on by the time that has passed since.
    pub(super) fn clock(&self) -> Clock {
        let passed = (self.active - self.made).as_nanos() / Duration::from_secs(1).as_nanos();
        let later = |date: UnixTime| UnixTime::from_secs(date.as_secs().saturating_add(passed));
        match self.config.trust.policy.clock() {
            Clock::Now(date) => Clock::Now(later(date)),
            Clock::NoEarlierThan(date) => Clock::NoEarlierThan(later(date)),
            other => other,
        }
    }

    /// When the second after the chain's last begins.
    fn expiry(&self) -> Option<Instant> {
        let (Clock::Now(date) | Clock::NoEarlierThan(date)) = self.config.trust.policy.clock()
        else {
            return None;
        };
        let left = (self.peer.valid_until.as_secs() + 1).saturating_sub(date.as_secs());
        (self.peer.valid_until != UnixTime::NEVER).then(|| self.made + Duration::from_secs(left))
    }

    fn check_expiry(&mut self, now: Instant) {
        if self.state == State::Open && self.expiry().is_some_and(|expiry| expiry <= now) {
            self.fail(Error::Expired(self.peer.valid_until));
        }
    }

    fn wipe_keys(&mut self) {
        self.secret.wipe();
        self.reading.wipe();
        self.writing.wipe();
        self.tickets.clear_if_spent();
    }

    #[inline(never)]
    fn fail(&mut self, error: Error) {
        if self.state == State::Failed {
            return;
        }
        // An alert must not cut into the hello, and nobody waits for one before it.
        let mut has_listener = self.hello.has_been_sent() && !self.is_closed;
        // No data may follow the server's alert (section 6), or the end of trust.
        if matches!(error, Error::Refused(_) | Error::Expired(_)) && self.buffer.has_outgoing() {
            self.buffer.send_from_front();
            has_listener = false;
        }
        self.buffer.wipe();
        if let Some(alert) = error.alert().filter(|_| has_listener) {
            let _ = self.send_record(content::ALERT, &[2, alert.0]);
        }
        self.wipe_keys();
        (self.hello, self.holds_data, self.owes_key_update) = (Hello::NONE, false, false);
        (self.state, self.failure) = (State::Failed, Some(error));
    }
}

/// A slow step opens at most one record, and then goes as far as one key exchange, certificate or
/// signature. It borrows a generator, and scratch of [`Config::scratch_words`].
impl StateMachine for Client<'_> {
    type Route = ();
    type Event = Event;
    type Resources<'r> = (&'r mut dyn Random, &'r mut [u32]);

    fn receive(&mut self, (): (), bytes: &mut [u8], now: Instant) {
        if self.receive_some(bytes, now) < bytes.len() {
            self.fail(Error::Overrun);
        }
    }

    fn receive_limit(&mut self) -> usize {
        if self.is_over() { usize::MAX } else { self.wanted() }
    }

    fn poll_transmit(&mut self, out: &mut [u8], now: Instant) -> Option<((), usize)> {
        self.check_expiry(now);
        let len = self.hello.transmit(&self.buffer, out);
        // A ticket serves once, so that two connections cannot be linked (appendix C.4), and one
        // that a server fails on locks no device out.
        if len > 0 && self.offered.has(Extension::PreSharedKey) && self.tickets.spend() {
            self.report(News::StoreTicket);
        }
        let len = len + self.buffer.transmit(out.get_mut(len..).unwrap_or_default());
        if let Err(error) = self.send_key_update_if_owed() {
            self.fail(error);
        }
        (len > 0).then(|| {
            self.active = now;
            ((), len)
        })
    }

    fn poll_event(&mut self) -> Option<Event> {
        Some(match self.news.iter_mut().find_map(Option::take) {
            Some(News::Connected) => Event::Connected,
            Some(News::StoreTicket) => Event::StoreTicket,
            Some(News::PeerClosed) => Event::PeerClosed,
            None if self.holds_data => Event::Readable,
            None => {
                let failure = self.failure.filter(|_| !self.has_reported_failure)?;
                self.has_reported_failure = true;
                Event::Failed(failure)
            }
        })
    }

    fn pending_work(&self) -> Option<Work> {
        match self.state {
            State::WriteHello => Some(Work::WriteHello),
            State::WriteFlight => (!self.buffer.has_outgoing()).then_some(Work::WriteFlight),
            _ if self.is_over() || !(self.buffer.has_record() || self.has_message()) => None,
            State::ServerHello => Some(Work::Decapsulate),
            State::Open => Some(Work::ReadRecord),
            _ => Some(Work::ReadHandshake),
        }
    }

    fn compute(&mut self, (random, scratch): &mut Self::Resources<'_>) {
        let done = match self.pending_work() {
            None => Ok(()),
            Some(Work::WriteHello) => self.write_hello(*random, scratch),
            Some(Work::WriteFlight) => self.write_flight(*random, scratch),
            Some(_) => self.read_messages(scratch),
        };
        if let Err(error) = done {
            self.fail(error);
        }
    }

    fn deadline(&self) -> Option<Instant> {
        match self.state {
            State::Open => self.expiry(),
            _ if self.wanted() == 0 => None,
            _ => self.config.patience.map(|patience| self.active + patience),
        }
    }

    /// Fails a handshake whose server has been silent, or a connection whose chain has expired.
    fn handle_timeout(&mut self, now: Instant) {
        self.check_expiry(now);
        if self.state != State::Open && self.deadline().is_some_and(|deadline| deadline <= now) {
            self.fail(Error::Timeout);
        }
    }
}
