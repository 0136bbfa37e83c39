//! Either TLS client behind the calls that a stream makes.

use std::time::Instant;

use pqair_pki::host::SystemRandom;
use pqair_time::{Io, StateMachine, drive_until};
use pqair_tls::{Client, Event, device};

use super::device::DeviceClient;
use super::stream::{CHUNK_LEN, StreamError, Tcp};
use crate::clock;

pub(super) enum Engine {
    Rustls(Box<Client<Vec<u8>>>),
    Device(DeviceClient),
}

impl Engine {
    /// Runs until the handshake is over or there is data, and returns false at the deadline.
    pub fn advance(&mut self, tcp: &mut Tcp) -> Result<bool, StreamError> {
        let (deadline, chunk) = (tcp.deadline, &mut [0; CHUNK_LEN]);
        match self {
            Self::Rustls(tls) => {
                match drive_until(&mut **tls, &mut (), tcp, chunk, |_| Instant::now() >= deadline)?
                {
                    Some(Event::Failed(error)) => Err(error.into()),
                    Some(Event::PeerClosed) => Err(StreamError::Closed),
                    event => Ok(event.is_some()),
                }
            }
            Self::Device(cell) => cell.with_dependent_mut(|(owned, _), (tls, scratch)| {
                while !tls.peer_closed() {
                    match drive_until(tls, &mut (&mut SystemRandom, *scratch), tcp, chunk, |_| {
                        Instant::now() >= deadline
                    })? {
                        Some(device::Event::StoreTicket) => owned.save_ticket(tls)?,
                        Some(device::Event::Failed(error)) => return Err(error.into()),
                        Some(device::Event::PeerClosed) => {}
                        event => return Ok(event.is_some()),
                    }
                }
                Err(StreamError::Closed)
            }),
        }
    }

    pub fn read(&mut self, out: &mut [u8]) -> usize {
        match self {
            Self::Rustls(tls) => tls.read(out),
            Self::Device(cell) => cell.with_dependent_mut(|_, (tls, _)| tls.read(out)),
        }
    }

    /// Encrypts and sends all of `data`.
    pub fn send(&mut self, mut data: &[u8], tcp: &mut Tcp) -> Result<(), StreamError> {
        match self {
            Self::Rustls(tls) => {
                tls.write(data)?;
                tcp.send((), tls.outgoing())?;
                tls.sent(usize::MAX);
                Ok(())
            }
            Self::Device(cell) => cell.with_dependent_mut(|(owned, _), (tls, _)| {
                let mut chunk = [0; CHUNK_LEN];
                while !data.is_empty() {
                    data = &data[tls.write(data)?..];
                    let mut has_sent = false;
                    while let Some(((), len)) = tls.poll_transmit(&mut chunk, clock::now()) {
                        tcp.send((), &chunk[..len])?;
                        has_sent = true;
                    }
                    // A record that is arriving fills the buffer.
                    if !has_sent {
                        let needed = owned.buffer_len + CHUNK_LEN;
                        return Err(device::Error::BufferTooSmall { needed }.into());
                    }
                }
                Ok(())
            }),
        }
    }

    /// If this fails, the server has gone, and what it left says why. Reading sends the alert.
    pub fn close(&mut self) {
        match self {
            Self::Rustls(tls) => drop(tls.close()),
            Self::Device(cell) => cell.with_dependent_mut(|_, (tls, _)| _ = tls.close()),
        }
    }

    pub fn peer_closed(&self) -> bool {
        match self {
            Self::Rustls(tls) => tls.peer_closed(),
            Self::Device(cell) => cell.with_dependent(|_, (tls, _)| tls.peer_closed()),
        }
    }

    pub fn rustls(&self) -> Option<&Client<Vec<u8>>> {
        if let Self::Rustls(tls) = self { Some(tls) } else { None }
    }

    /// What the device's client has agreed on.
    pub fn of_device(&self) -> Option<device::Negotiated<'_>> {
        let Self::Device(cell) = self else { return None };
        cell.with_dependent(|_, (tls, _)| tls.negotiated())
    }
}
