//! A connection without I/O: bytes in, bytes out, and the slow work as a step of its own.

mod growing;
mod queue;
mod sealed;

use pqair_pki::Certificate;
use pqair_time::{Instant, StateMachine, Work};
use rustls::CommonState;
use rustls::client::UnbufferedClientConnection;
use rustls::pki_types::ServerName;
use rustls::server::UnbufferedServerConnection;
use rustls::unbuffered::{
    ConnectionState, EncodeError, EncryptError, UnbufferedStatus, WriteTraffic,
};

use self::queue::{Queue, copy_front};
use crate::{ClientConfig, Error, Negotiated, Requests, ServerConfig};

const HEADER_LEN: usize = 5;
const CHANGE_CIPHER_SPEC: &[u8] = &[20, 3, 3, 0, 1, 1];
/// The longest record that a peer may send, with its header (RFC 8446, section 5.2).
///
/// A receive buffer of this size serves any peer whose chain and signature are short enough to
/// share a record. For longer ones, such as SLH-DSA's, it must hold them both, and 1 KiB more.
pub const MAX_RECORD_LEN: usize = HEADER_LEN + (1 << 14) + 256;

/// A client's connection, with a receive buffer `B`.
pub type Client<B> = Connection<ClientConfig, B>;
/// A server's connection, with a receive buffer `B`.
pub type Server<B> = Connection<ServerConfig, B>;

/// [`ClientConfig`] or [`ServerConfig`], for code that serves both ends.
pub trait Role: sealed::Role {}

impl Role for ClientConfig {}
impl Role for ServerConfig {}

/// What a [`Connection`] tells its caller. All but the first come again for as long as they hold.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Event {
    /// The handshake is over. A client finishes before the server has seen its certificate, so
    /// [`Error::Refused`] may still follow.
    Connected,
    /// There is data to [`read`](Connection::read).
    Readable,
    /// The peer has said that it wrote all.
    PeerClosed,
    /// The connection is over.
    Failed(Error),
}

/// One end of a connection, and a [`StateMachine`].
///
/// It keeps no time, so the caller gives up on a silent peer. Once the peer's chain has expired, it
/// neither reads nor writes.
pub struct Connection<R: Role, B> {
    /// Gone once the caller has taken over the judgement of the peer.
    config: Option<R>,
    machine: R::Machine,
    buffer: B,
    /// Bytes in the buffer, and how many of those rustls has seen and still needs.
    filled: usize,
    shown: usize,
    outgoing: Queue,
    plaintext: Queue,
    negotiated: Option<Negotiated>,
    is_prepared: bool,
    has_reported_handshake: bool,
    closed: bool,
    peer_closed: bool,
    failure: Option<Error>,
}

impl<B: AsRef<[u8]> + AsMut<[u8]>> Client<B> {
    /// Makes the key share and the first message. That is slow, and can be done before the link is
    /// up. The server's certificate must be for `host`, a name or an address.
    pub fn new(config: &ClientConfig, host: &str, buffer: B) -> Result<Self, Error> {
        let name = ServerName::try_from(host).map_err(|_| Error::InvalidHost)?.to_owned();
        Self::with_rustls(config, config.to_rustls()?, name, buffer)
    }

    /// The same with what [`ClientConfig::to_rustls`] gave, which the caller may have changed.
    #[inline]
    pub fn with_rustls(
        config: &ClientConfig,
        rustls: alloc::sync::Arc<rustls::ClientConfig>,
        name: ServerName<'static>,
        buffer: B,
    ) -> Result<Self, Error> {
        let machine = UnbufferedClientConnection::new(rustls, name)?;
        let mut client = Self::around(config.clone(), machine, buffer);
        client.run(Action::Nothing)?;
        Ok(client)
    }
}

impl<B: AsRef<[u8]> + AsMut<[u8]>> Server<B> {
    /// Waits for a client's first message.
    pub fn new(config: &ServerConfig, buffer: B) -> Result<Self, Error> {
        let machine = UnbufferedServerConnection::new(config.to_rustls()?)?;
        Ok(Self::around(config.clone(), machine, buffer))
    }

    /// The same for a caller that has read the hello ahead. It must still pass those bytes on.
    pub fn for_requests(
        config: ServerConfig,
        requests: Requests,
        buffer: B,
    ) -> Result<Self, Error> {
        let machine = UnbufferedServerConnection::new(config.to_rustls_for(requests)?)?;
        Ok(Self { is_prepared: true, ..Self::around(config, machine, buffer) })
    }
}

/// What to send, once rustls has nothing else to do.
#[derive(Clone, Copy)]
enum Action<'a> {
    Nothing,
    Write(&'a [u8]),
    Close,
}

impl<R: Role, B: AsRef<[u8]> + AsMut<[u8]>> Connection<R, B> {
    fn around(config: R, machine: R::Machine, buffer: B) -> Self {
        Self {
            config: Some(config),
            machine,
            buffer,
            filled: 0,
            shown: 0,
            outgoing: Queue::default(),
            plaintext: Queue::default(),
            negotiated: None,
            is_prepared: false,
            has_reported_handshake: false,
            closed: false,
            peer_closed: false,
            failure: None,
        }
    }

    /// The free part of the receive buffer, to read into. Then call [`received`](Self::received).
    pub fn space(&mut self) -> &mut [u8] {
        &mut self.buffer.as_mut()[self.filled..]
    }

    /// Notes that `len` bytes were written to the start of [`space`](Self::space).
    pub fn received(&mut self, len: usize) {
        self.filled += len.min(self.space().len());
    }

    /// Copies as much of `bytes` as there is space for, and returns how much that was.
    pub fn receive(&mut self, bytes: &[u8]) -> usize {
        let len = copy_front(bytes, self.space());
        self.received(len);
        len
    }

    /// Where the next record ends, or its header if that is incomplete.
    fn next_end(&self) -> usize {
        match self.buffer.as_ref()[self.shown..self.filled] {
            // rustls refuses these on sight, so there is no more to wait for.
            [0..20 | 24..=u8::MAX, _, _, _, _, ..] => self.shown + HEADER_LEN,
            [_, _, _, high, low, ..] => {
                self.shown + HEADER_LEN + usize::from(u16::from_be_bytes([high, low]))
            }
            _ => self.shown + HEADER_LEN,
        }
    }

    /// Whether [`compute`](Self::compute) has a record to work on, or an overlong one to refuse.
    /// It waits while there is data to [`read`](Self::read), which bounds the heap.
    pub fn has_work(&self) -> bool {
        let end = self.next_end();
        (end <= self.filled || end > self.buffer.as_ref().len())
            && self.failure.is_none()
            && !self.peer_closed
            && self.plaintext.pending().is_empty()
    }

    /// Works on one record. In a handshake this is slow: it exchanges keys, verifies and signs.
    pub fn compute(&mut self) -> Result<(), Error> {
        if self.has_work() {
            match self.next_end() {
                needed if needed > self.filled => {
                    self.failure = Some(Error::BufferTooSmall { needed });
                }
                end => {
                    self.shown = end;
                    if let Some(config) = self.config.as_ref().filter(|_| !self.is_prepared) {
                        let prepared =
                            config.prepare(&mut self.machine, &self.buffer.as_ref()[..end]);
                        self.is_prepared =
                            prepared.inspect_err(|it| self.failure = Some(it.clone()))?;
                    }
                    return if self.is_prepared { self.run(Action::Nothing) } else { Ok(()) };
                }
            }
        }
        self.failure.clone().map_or(Ok(()), Err)
    }

    /// What waits to be sent. Then call [`sent`](Self::sent).
    pub fn outgoing(&self) -> &[u8] {
        match self.outgoing.pending() {
            // It means nothing (RFC 8446, appendix D.4), so it waits for the next flight, and does
            // not wake the radio by itself.
            CHANGE_CIPHER_SPEC if self.negotiated.is_none() => &[],
            pending => pending,
        }
    }

    /// Notes that the first `len` bytes of [`outgoing`](Self::outgoing) are on their way.
    pub fn sent(&mut self, len: usize) {
        self.outgoing.consume(len.min(self.outgoing().len()));
    }

    /// Moves as much of [`outgoing`](Self::outgoing) as fits to `out`, and returns its length.
    pub fn poll_transmit(&mut self, out: &mut [u8]) -> usize {
        let len = copy_front(self.outgoing(), out);
        self.sent(len);
        len
    }

    /// Whether the key exchange is done. The peer may not have proved who it is.
    pub fn holds_secret(&self) -> bool {
        R::state(&self.machine).negotiated_key_exchange_group().is_some()
    }

    /// What was agreed on, once the handshake is over.
    pub fn negotiated(&self) -> Option<Negotiated> {
        self.negotiated
    }

    /// The certificate that the peer proved to be its own, once the handshake is over.
    pub fn peer_certificate(&self) -> Option<Certificate<'_>> {
        self.negotiated.and(crate::peer_certificate(R::state(&self.machine)))
    }

    /// What rustls knows of the connection, such as the peer's chain.
    pub fn state(&self) -> &CommonState {
        R::state(&self.machine)
    }

    /// After the handshake, lets go of the configuration, for a caller whose trust changes. From
    /// then on, a connection that outlives the peer's chain is the caller's to end.
    pub fn release_config(&mut self) {
        self.config.take_if(|_| self.negotiated.is_some());
    }

    /// The application protocol that ALPN chose, if any.
    pub fn alpn(&self) -> Option<&[u8]> {
        R::state(&self.machine).alpn_protocol()
    }

    /// Encrypts all of `data` into [`outgoing`](Self::outgoing), which is on the heap.
    pub fn write(&mut self, data: &[u8]) -> Result<(), Error> {
        self.act(Action::Write(data))
    }

    /// Moves data that the peer wrote to `out`, and returns its length: zero if there is none.
    pub fn read(&mut self, out: &mut [u8]) -> usize {
        self.plaintext.take(out)
    }

    /// Tells the peer that nothing more will be written.
    pub fn close(&mut self) -> Result<(), Error> {
        self.act(Action::Close)?;
        self.closed = true;
        Ok(())
    }

    /// Whether the peer has said that it wrote all. A stream that ends without this was cut short.
    pub fn peer_closed(&self) -> bool {
        self.peer_closed
    }

    /// Ends the connection without a word, and gives the receive buffer back for the next.
    pub fn into_buffer(self) -> B {
        self.buffer
    }

    fn act(&mut self, action: Action<'_>) -> Result<(), Error> {
        match &self.failure {
            Some(failure) => Err(failure.clone()),
            None if self.negotiated.is_none() || self.closed => Err(Error::NotOpen),
            None => self.run(action),
        }
    }

    /// Lets rustls go as far as it can with what it has been shown.
    fn run(&mut self, action: Action<'_>) -> Result<(), Error> {
        if let (Some(config), Some(Negotiated { valid_until, .. })) =
            (&self.config, self.negotiated)
            && config.clock().has_passed(valid_until)
        {
            return Err(self.failure.insert(Error::Expired(valid_until)).clone());
        }
        let Err(failure) = self.advance(action) else { return Ok(()) };
        // Fetches the alert.
        while R::state(&self.machine).wants_write() && self.turn(Action::Nothing).is_ok() {}
        Err(self.failure.insert(failure).clone())
    }

    fn advance(&mut self, action: Action<'_>) -> Result<(), Error> {
        while self.turn(action)? {}
        let state = R::state(&self.machine);
        if let (Some(config), None) = (&self.config, self.negotiated)
            && !state.is_handshaking()
        {
            // What waits to be sent would finish the handshake, or be the next ticket.
            let accepted = config.accept(state);
            self.negotiated = Some(accepted.inspect_err(|_| self.outgoing = Queue::default())?);
        }
        Ok(())
    }

    /// Returns whether there is more to do.
    fn turn(&mut self, action: Action<'_>) -> Result<bool, Error> {
        let buffer = self.buffer.as_mut();
        let UnbufferedStatus { mut discard, state } =
            R::process(&mut self.machine, &mut buffer[..self.shown]);
        let more = state.map_err(Error::from).and_then(|state| match state {
            ConnectionState::EncodeTlsData(mut data) => {
                self.outgoing.append(|out| match data.encode(out) {
                    Err(EncodeError::InsufficientSize(size)) => Err(Some(size.required_size)),
                    other => other.map_err(|_| None),
                })?;
                Ok(true)
            }
            ConnectionState::TransmitTlsData(data) => {
                data.done();
                Ok(true)
            }
            ConnectionState::ReadTraffic(mut traffic) => {
                while let Some(record) = traffic.next_record().transpose()? {
                    self.plaintext.push(record.payload);
                    discard += record.discard;
                }
                Ok(true)
            }
            ConnectionState::PeerClosed => {
                self.peer_closed = true;
                Ok(true)
            }
            ConnectionState::WriteTraffic(traffic) => send(traffic, action, &mut self.outgoing),
            _ => Ok(false),
        });
        if discard > 0 {
            buffer.copy_within(discard..self.filled, 0);
            (self.filled, self.shown) = (self.filled - discard, self.shown - discard);
        }
        more
    }
}

impl<R: Role, B: AsRef<[u8]> + AsMut<[u8]>> StateMachine for Connection<R, B> {
    type Route = ();
    type Event = Event;
    type Resources<'r> = ();

    fn receive(&mut self, (): (), bytes: &mut [u8], _: Instant) {
        if self.receive(bytes) < bytes.len() {
            self.failure.get_or_insert(Error::BufferTooSmall { needed: bytes.len() });
        }
    }

    fn receive_limit(&mut self) -> usize {
        self.space().len()
    }

    fn poll_transmit(&mut self, out: &mut [u8], _: Instant) -> Option<((), usize)> {
        Some(((), self.poll_transmit(out))).filter(|&(_, len)| len > 0)
    }

    fn poll_event(&mut self) -> Option<Event> {
        if self.negotiated.is_some() && !core::mem::replace(&mut self.has_reported_handshake, true)
        {
            Some(Event::Connected)
        } else if !self.plaintext.pending().is_empty() {
            Some(Event::Readable)
        } else {
            let closed = self.peer_closed.then_some(Event::PeerClosed);
            self.failure.clone().map(Event::Failed).or(closed)
        }
    }

    fn pending_work(&self) -> Option<Work> {
        self.has_work().then(|| match self.negotiated {
            Some(_) => Work::ReadRecord,
            None if self.holds_secret() => Work::ReadHandshake,
            None => R::HELLO_WORK,
        })
    }

    fn compute(&mut self, (): &mut ()) {
        // The failure is kept, and becomes an event.
        let _ = self.compute();
    }

    fn deadline(&self) -> Option<Instant> {
        None
    }

    fn handle_timeout(&mut self, _: Instant) {}
}

fn send<Data>(
    mut traffic: WriteTraffic<'_, Data>,
    action: Action<'_>,
    outgoing: &mut Queue,
) -> Result<bool, Error> {
    outgoing.append(|out| {
        let written = match action {
            Action::Nothing => Ok(0),
            Action::Write(data) => traffic.encrypt(data, out),
            Action::Close => traffic.queue_close_notify(out),
        };
        written.map_err(|error| match error {
            EncryptError::InsufficientSize(size) => Some(size.required_size),
            EncryptError::EncryptExhausted => None,
        })
    })?;
    Ok(false)
}
