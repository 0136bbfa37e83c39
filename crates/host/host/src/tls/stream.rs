//! A client's TCP connection, with or without TLS, that blocks.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use pqair_pki::{Certificate, UnixTime};
use pqair_time::Io;
use pqair_tls::{Negotiated, device};

use super::engine::Engine;
use super::remote::{Remote, SIGNED};
use crate::clock;
use crate::peer::Peer;

/// Bounds what a server may send after we have closed.
const MAX_LAST_WORDS_LEN: usize = 16 << 20;
/// The most that one record holds.
pub(super) const CHUNK_LEN: usize = 16 << 10;

/// Why a [`Stream`] failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StreamError {
    /// The socket failed, or nothing listens at the address.
    #[error(transparent)]
    Socket(#[from] io::Error),
    /// TLS failed.
    #[error(transparent)]
    Tls(#[from] pqair_tls::Error),
    /// The device's client failed.
    #[error(transparent)]
    Device(#[from] device::Error),
    /// The device's ticket could not be read or stored.
    #[error("the ticket cannot be kept in {0}")]
    Storage(String),
    /// The server has ended the connection.
    #[error("the server closed the connection")]
    Closed,
    /// The server has kept us waiting for too long.
    #[error("the server did not answer in time")]
    Timeout,
}

/// TCP payloads.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Traffic {
    /// Bytes to the server.
    pub sent: usize,
    /// Bytes from it.
    pub received: usize,
}

/// A connection to a [`Remote`]. It fails once the server's chain has expired.
pub struct Stream {
    tcp: Tcp,
    address: SocketAddr,
    tls: Option<Engine>,
    server: Option<(Peer, Negotiated)>,
    signed: bool,
    patience: Duration,
}

pub(super) struct Tcp {
    socket: TcpStream,
    traffic: Traffic,
    /// No read waits beyond this.
    pub deadline: Instant,
    ended: bool,
    /// Why a write failed. The server's alert may still be there to read, and says more.
    write_error: Option<io::Error>,
}

impl Io for Tcp {
    type Error = StreamError;

    fn now(&self) -> pqair_time::Instant {
        clock::now()
    }

    fn send(&mut self, (): (), bytes: &[u8]) -> Result<(), StreamError> {
        match self.socket.write_all(bytes) {
            Ok(()) => self.traffic.sent += bytes.len(),
            Err(error) if clock::is_timeout(&error) => return Err(StreamError::Timeout),
            Err(error) => self.write_error = Some(error),
        }
        Ok(())
    }

    fn receive(
        &mut self,
        out: &mut [u8],
        _: Option<pqair_time::Instant>,
    ) -> Result<Option<((), usize)>, StreamError> {
        let left = self.deadline.saturating_duration_since(Instant::now());
        self.socket.set_read_timeout(Some(left.max(Duration::from_nanos(1))))?;
        match self.socket.read(out).inspect(|len| self.traffic.received += len) {
            Ok(len @ 1..) => Ok(Some(((), len))),
            Err(error) if clock::is_timeout(&error) => Ok(None),
            Err(error) if error.kind() != ErrorKind::ConnectionReset => Err(error.into()),
            _ => {
                self.ended = true;
                Err(StreamError::Closed)
            }
        }
    }
}

impl std::fmt::Debug for Stream {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Stream").field("address", &self.address).finish_non_exhaustive()
    }
}

impl Stream {
    /// Connects to the first address that answers, and runs any handshake. `patience` bounds each
    /// attempt, the handshake, and each later write.
    ///
    /// In TLS 1.3 a server that refuses our certificate says so only after this has returned.
    pub fn open(remote: &Remote, patience: Duration) -> Result<Self, StreamError> {
        let mut opened = Err(io::Error::other("the name has no address"));
        for address in remote.resolve()? {
            opened = TcpStream::connect_timeout(&address, patience).map(|it| (it, address));
            if opened.is_ok() {
                break;
            }
        }
        let (socket, address) = opened?;
        socket.set_nodelay(true)?;
        socket.set_write_timeout(Some(patience))?;
        let (traffic, deadline) = (Traffic::default(), Instant::now() + patience);
        let mut tcp = Tcp { socket, traffic, deadline, ended: false, write_error: None };
        let (mut tls, mut server) = (remote.client()?, None);
        SIGNED.set(false);
        if let Some(tls) = &mut tls {
            tls.advance(&mut tcp)?.then_some(()).ok_or(StreamError::Timeout)?;
        }
        if let Some(tls) = tls.as_ref().and_then(Engine::rustls) {
            let proved = tls.peer_certificate().zip(tls.negotiated());
            let (leaf, negotiated) = proved.ok_or(StreamError::Closed)?;
            server = Some((Peer::new(leaf.der(), None, negotiated.peer_signature), negotiated));
        }
        Ok(Self { tcp, address, tls, server, signed: SIGNED.get(), patience })
    }

    /// With the device's client, what was agreed. It keeps no certificate of the server's.
    pub fn device_negotiated(&self) -> Option<device::Negotiated<'_>> {
        self.tls.as_ref()?.of_device()
    }

    /// The address that answered.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// With TLS on rustls, who the server has proved to be, and what was agreed.
    pub fn server(&self) -> Option<&(Peer, Negotiated)> {
        self.server.as_ref()
    }

    /// With TLS on rustls, the server's certificate.
    pub fn server_certificate(&self) -> Option<Certificate<'_>> {
        self.tls.as_ref()?.rustls()?.peer_certificate()
    }

    /// The application protocol that the server chose by ALPN, if any.
    pub fn alpn(&self) -> Option<&[u8]> {
        self.device_negotiated().map_or_else(|| self.tls.as_ref()?.rustls()?.alpn(), |it| it.alpn)
    }

    /// Whether the server asked for our certificate, and we signed with its key.
    pub fn has_signed(&self) -> bool {
        self.device_negotiated().map_or(self.signed, |it| it.sent_certificate)
    }

    /// Whether TLS has ended with no `close_notify`, so the server may not have read what we sent.
    pub fn is_cut_short(&self) -> bool {
        self.tcp.ended && self.tls.as_ref().is_some_and(|tls| !tls.peer_closed())
    }

    /// What has been sent and received so far.
    pub fn traffic(&self) -> Traffic {
        self.tcp.traffic
    }

    pub(crate) fn patience(&self) -> Duration {
        self.patience
    }

    /// How much longer the server's chain is valid.
    fn trust_left(&self) -> Result<Duration, StreamError> {
        let end = self.server.as_ref().map(|(_, it)| it.valid_until);
        let end =
            end.or(self.device_negotiated().map(|it| it.valid_until)).unwrap_or(UnixTime::NEVER);
        let left = end.as_secs().checked_sub(UnixTime::now().as_secs());
        Ok(Duration::from_secs(left.ok_or(pqair_tls::Error::Expired(end))? + 1))
    }

    /// Sends all of `data`.
    pub fn send(&mut self, data: &[u8]) -> Result<(), StreamError> {
        for chunk in data.chunks(CHUNK_LEN) {
            match &mut self.tls {
                Some(tls) => tls.send(chunk, &mut self.tcp)?,
                None => self.tcp.send((), chunk)?,
            }
            if let Some(error) = self.tcp.write_error.take() {
                let deadline = Instant::now() + self.patience;
                while self.read(&mut [0; CHUNK_LEN], deadline)?.is_some() {}
                return Err(error.into());
            }
        }
        Ok(())
    }

    /// Adds to `data` what comes next. Returns false if nothing has by the deadline.
    pub fn receive(&mut self, data: &mut Vec<u8>, deadline: Instant) -> Result<bool, StreamError> {
        let mut chunk = [0; CHUNK_LEN];
        Ok(self.read(&mut chunk, deadline)?.map(|len| data.extend(&chunk[..len])).is_some())
    }

    /// Fills the front of `out` with what comes next, and gives its length.
    pub(crate) fn read(
        &mut self,
        out: &mut [u8],
        deadline: Instant,
    ) -> Result<Option<usize>, StreamError> {
        loop {
            self.tcp.deadline = deadline.min(Instant::now() + self.trust_left()?);
            let len = match &mut self.tls {
                Some(tls) => tls.advance(&mut self.tcp)?.then(|| tls.read(out)),
                None => self.tcp.receive(out, None)?.map(|((), len)| len),
            };
            if len.is_some() || Instant::now() >= deadline {
                return Ok(len);
            }
        }
    }

    /// Says that we have no more to send, and adds to `data` all that comes until the server closes
    /// in its turn. So any alert about our certificate is seen.
    pub fn finish(&mut self, data: &mut Vec<u8>) -> Result<(), StreamError> {
        match &mut self.tls {
            Some(tls) => tls.close(),
            None => drop(self.tcp.socket.shutdown(std::net::Shutdown::Write)),
        }
        let deadline = Instant::now() + self.patience;
        while data.len() < MAX_LAST_WORDS_LEN {
            match self.receive(data, deadline) {
                Ok(true) => {}
                Ok(false) => return Err(StreamError::Timeout),
                Err(StreamError::Closed) => break,
                Err(error) => return Err(error),
            }
        }
        Ok(())
    }
}
