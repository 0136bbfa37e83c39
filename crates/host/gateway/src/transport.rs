//! A TCP connection, with or without TLS, and its two buffers.

use std::future::poll_fn;
use std::io::{self, ErrorKind};
use std::mem::MaybeUninit;
use std::net::Shutdown;
use std::pin::Pin;
use std::task::{Context, Poll, ready};

use pqair_host::tls::StreamError;
use pqair_pki::UnixTime;
use pqair_tls::mqtt::{self, packet_len};
use pqair_tls::rustls::CommonState;
use pqair_tls::rustls::pki_types::CertificateDer;
use pqair_tls::{ClientConfig, Connection, Negotiated, Role};
use socket2::SockRef;
use tokio::io::{AsyncRead, ReadBuf};
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use zeroize::Zeroizing;

use crate::runtime::Workers;

/// Nothing more is taken for a peer that has this much waiting for it.
pub(crate) const HIGH_WATER: usize = 32 << 10;
const CHUNK_LEN: usize = 16 << 10;

/// An idle one holds no buffer. `R` says which end of TLS is ours.
pub(crate) struct Transport<R: Role = ClientConfig> {
    socket: TcpStream,
    tls: Option<Box<Connection<R, Vec<u8>>>>,
    /// The last second in which the peer's chain is valid.
    pub valid_until: UnixTime,
    /// Whether the peer has sent its last byte.
    pub ended: bool,
    inbox: Vec<u8>,
    /// How much of `inbox` has been dealt with.
    taken: usize,
    /// Goes before `outbox`, and is then wiped: a CONNECT may hold a password.
    pub opening: Zeroizing<Vec<u8>>,
    pub outbox: Vec<u8>,
    /// Whether to leave out `close_notify`, so that the end cannot pass for success.
    pub ends_abruptly: bool,
    /// Whether we have sent our last byte, or can send no more.
    mute: bool,
}

impl<R: Role> Transport<R> {
    pub(crate) fn new(socket: TcpStream, tls: Option<Connection<R, Vec<u8>>>) -> Self {
        // Without this, the last segment of a flight waits for an acknowledgement.
        let _ = socket.set_nodelay(true);
        Self {
            socket,
            tls: tls.map(Box::new),
            valid_until: UnixTime::NEVER,
            ended: false,
            inbox: Vec::new(),
            taken: 0,
            opening: Zeroizing::default(),
            outbox: Vec::new(),
            ends_abruptly: false,
            mute: false,
        }
    }

    /// Runs the handshake on `workers`, and then has `accept` judge the peer there. Each step first
    /// takes one of `turns`. What TLS still has to send, such as the next ticket, goes only to a
    /// peer that is accepted. After any other failure there may be an alert to send.
    pub(crate) async fn handshake<T: Send + 'static, E: From<StreamError> + Send + 'static>(
        mut self,
        workers: &Workers,
        turns: &Semaphore,
        accept: impl Fn(&CommonState, Negotiated) -> Result<T, E> + Clone + Send + 'static,
    ) -> (Self, Result<T, E>)
    where
        Self: Send + 'static,
    {
        loop {
            if let Err(error) = poll_fn(|cx| self.poll_record(cx)).await {
                return (self, Err(error.into()));
            }
            let (_turn, accept) = (turns.acquire().await, accept.clone());
            let outcome;
            (outcome, self) = workers.run(move || (self.advance_handshake(accept), self)).await;
            if let Some(outcome) = outcome.transpose() {
                return (self, outcome);
            }
        }
    }

    /// Sends what waits, and reads until TLS has a whole record.
    fn poll_record(&mut self, cx: &mut Context<'_>) -> Poll<Result<(), StreamError>> {
        let _ = self.poll_flush(cx);
        while !self.tls.as_ref().is_some_and(|tls| tls.has_record()) {
            if self.ended {
                return Poll::Ready(Err(StreamError::Closed));
            }
            ready!(self.poll_receive(cx))?;
        }
        Poll::Ready(Ok(()))
    }

    fn advance_handshake<T, E: From<StreamError>>(
        &mut self,
        accept: impl Fn(&CommonState, Negotiated) -> Result<T, E>,
    ) -> Result<Option<T>, E> {
        let decrypted = self.decrypt();
        let Some(tls) = &mut self.tls else { return Ok(None) };
        let verdict = match (decrypted, tls.negotiated()) {
            (Ok(()), None) => None,
            (Err(error), _) if tls.state().is_handshaking() => return Err(error.into()),
            (Err(error), _) => Some(Err(error.into())),
            (Ok(()), Some(negotiated)) => {
                self.valid_until = negotiated.valid_until;
                tls.release_config();
                Some(accept(tls.state(), negotiated))
            }
        };
        let accepted = verdict.transpose().inspect_err(|_| self.cut())?;
        self.try_flush();
        Ok(accepted)
    }

    /// The certificates that the peer has proved, now or in the session that it resumed.
    pub(crate) fn peer_chain(&self) -> &[CertificateDer<'static>] {
        self.tls.as_ref().and_then(|tls| tls.state().peer_certificates()).unwrap_or_default()
    }

    /// Fails once the peer's chain has expired.
    pub(crate) fn check_trust(&self) -> Result<(), pqair_tls::Error> {
        let has_expired = UnixTime::now() > self.valid_until;
        if has_expired { Err(pqair_tls::Error::Expired(self.valid_until)) } else { Ok(()) }
    }

    /// Whether so much waits to be sent that nothing should be added.
    pub(crate) fn is_congested(&self) -> bool {
        self.outbox.len() >= HIGH_WATER
    }

    /// All that has been received and not yet taken.
    pub(crate) fn unread(&self) -> &[u8] {
        &self.inbox[self.taken..]
    }

    /// The next `len` bytes, and the buffer for an answer to them.
    pub(crate) fn take(&mut self, len: usize) -> (&[u8], &mut Vec<u8>) {
        self.taken += len;
        (&self.inbox[self.taken - len..self.taken], &mut self.outbox)
    }

    /// The length of the next MQTT packet, if all of it has come.
    pub(crate) fn whole_packet(&self, most: usize) -> Result<Option<usize>, mqtt::Error> {
        match packet_len(self.unread())? {
            Some(len) if len > most => Err(mqtt::Error::TooLarge(len)),
            len => Ok(len.filter(|len| *len <= self.unread().len())),
        }
    }

    /// Sends what waits. It is ready when that ends a congestion, or if it `reads`, after a read.
    pub(crate) fn poll_progress(
        &mut self,
        cx: &mut Context<'_>,
        reads: bool,
    ) -> Poll<Result<(), StreamError>> {
        let was_congested = self.is_congested();
        let _ = self.poll_flush(cx);
        if was_congested && !self.is_congested() {
            return Poll::Ready(Ok(()));
        }
        self.inbox.drain(..std::mem::take(&mut self.taken));
        free_if_empty(&mut self.inbox);
        if !reads || self.ended {
            return Poll::Pending;
        }
        ready!(self.poll_receive(cx))?;
        Poll::Ready(self.decrypt())
    }

    /// Reads once.
    fn poll_receive(&mut self, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let len = ready!(poll_chunk(&mut self.socket, cx, |bytes| match &mut self.tls {
            Some(tls) => tls.receive_all(bytes),
            None => self.inbox.extend_from_slice(bytes),
        }))?;
        self.ended = len == 0;
        Poll::Ready(Ok(()))
    }

    /// Deals with the records that have been read.
    fn decrypt(&mut self) -> Result<(), StreamError> {
        if let Some(tls) = &mut self.tls {
            tls.compute_all(&mut self.inbox)?;
            self.ended |= tls.peer_closed();
        }
        Ok(())
    }

    fn poll_flush(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        while !self.try_flush() {
            self.mute |= ready!(self.socket.poll_write_ready(cx)).is_err();
        }
        Poll::Ready(())
    }

    /// Sends what the socket takes. Returns false if it must take more.
    fn try_flush(&mut self) -> bool {
        while !self.mute {
            match self.write_some() {
                Ok(0) => break,
                Ok(_) => {}
                Err(error) if error.kind() == ErrorKind::WouldBlock => return false,
                // The peer's last words may still be there to read, and then its end.
                Err(_) => self.mute = true,
            }
        }
        if self.mute {
            self.outbox.clear();
        }
        free_if_empty(&mut self.outbox);
        true
    }

    fn write_some(&mut self) -> io::Result<usize> {
        let next = if self.opening.is_empty() { &mut self.outbox } else { &mut *self.opening };
        let len = match &mut self.tls {
            Some(tls) if !tls.outgoing().is_empty() => {
                return self.socket.try_write(tls.outgoing()).inspect(|len| tls.sent(*len));
            }
            _ if next.is_empty() => 0,
            Some(tls) => {
                let chunk = &next[..next.len().min(CHUNK_LEN)];
                // Once TLS has failed, its alert was the last thing to send.
                tls.write(chunk).map_or(0, |()| chunk.len())
            }
            None => self.socket.try_write(next)?,
        };
        next.drain(..len);
        if self.opening.is_empty() {
            self.opening = Zeroizing::default();
        }
        Ok(len)
    }

    /// Sends nothing more.
    fn cut(&mut self) {
        self.mute = true;
        let _ = SockRef::from(&self.socket).shutdown(Shutdown::Write);
    }

    /// Sends what is left, and reads on to the peer's end: a socket that is closed with bytes
    /// unread resets the connection, and the peer may lose an alert.
    pub(crate) async fn close(&mut self) {
        poll_fn(|cx| {
            if !self.mute && self.poll_flush(cx).is_ready() {
                // This fails if TLS is not open, or has been closed already.
                self.tls.iter_mut().filter(|_| !self.ends_abruptly).for_each(|it| drop(it.close()));
                if self.poll_flush(cx).is_ready() {
                    self.cut();
                }
            }
            while !self.ended {
                self.ended = !matches!(ready!(poll_chunk(&mut self.socket, cx, |_| ())), Ok(1..));
            }
            if self.mute { Poll::Ready(()) } else { Poll::Pending }
        })
        .await;
    }
}

/// Reads once, hands the bytes to `take`, and gives their number: zero once the peer has gone.
pub(crate) fn poll_chunk(
    socket: &mut TcpStream,
    cx: &mut Context<'_>,
    take: impl FnOnce(&[u8]),
) -> Poll<io::Result<usize>> {
    let mut space = [const { MaybeUninit::uninit() }; CHUNK_LEN];
    let mut chunk = ReadBuf::uninit(&mut space);
    match ready!(Pin::new(socket).poll_read(cx, &mut chunk)) {
        Err(error) if error.kind() != ErrorKind::ConnectionReset => return Poll::Ready(Err(error)),
        _ => take(chunk.filled()),
    }
    Poll::Ready(Ok(chunk.filled().len()))
}

fn free_if_empty(buffer: &mut Vec<u8>) {
    if buffer.is_empty() {
        *buffer = Vec::new();
    }
}
