//! An MQTT client's packets on their way into and out of TLS.

use core::ops::Range;

use pqair_time::{Instant, StateMachine};
use pqair_tls::device;
use pqair_tls::mqtt::{Client, Connect, Error, Event, Reason, Version};
use zeroize::Zeroize;

use crate::constants::{
    PQAIR_EVENT_ACCEPTED, PQAIR_EVENT_CONNECTED, PQAIR_EVENT_MESSAGE, PQAIR_EVENT_REFUSED,
};
use crate::error::{Coded, Outcome};
use crate::event::pqair_event;
use crate::tls::event_of;

pub(super) type Mqtt = Client<&'static mut [u8]>;

pub(super) struct Session {
    pub client: Mqtt,
    outgoing: &'static mut [u8],
    /// The packets that TLS has not yet taken.
    queued: Range<usize>,
    phase: Phase,
}

#[derive(Clone, Copy, PartialEq)]
enum Phase {
    /// CONNECT waits for the handshake.
    Waiting,
    Open,
    /// TLS is to close after the last packet.
    Leaving,
    Over,
}

impl Session {
    pub fn new(
        version: Version,
        connect: &Connect<'_>,
        [incoming, outgoing]: [&'static mut [u8]; 2],
    ) -> Outcome<Self> {
        let client = Client::new(version, incoming);
        let mut session = Self { client, outgoing, queued: 0..0, phase: Phase::Waiting };
        session.queue(|client, out| client.connect(connect, Instant::ZERO, out))?;
        Ok(session)
    }

    /// Adds the packet that `write` makes. Changes nothing if that fails.
    pub fn queue(
        &mut self,
        write: impl FnOnce(&mut Mqtt, &mut [u8]) -> Result<usize, Error>,
    ) -> Outcome<()> {
        let capacity = self.outgoing.len();
        match write(&mut self.client, self.outgoing.get_mut(self.queued.end..).unwrap_or_default())
        {
            Ok(len) => self.queued.end += len,
            Err(Error::NoRoom(needed)) if needed <= capacity => return Err(Error::Busy.code()),
            Err(error) => return Err(error.code()),
        }
        Ok(())
    }

    pub fn disconnect(&mut self) -> Outcome<()> {
        self.queue(Mqtt::disconnect)?;
        self.phase = Phase::Leaving;
        Ok(())
    }

    pub fn deadline(&self) -> Option<Instant> {
        self.client.deadline().filter(|_| self.phase == Phase::Open)
    }

    /// Moves bytes both ways until there is something to tell.
    pub fn poll(&mut self, tls: &mut device::Client<'_>, now: Instant) -> Option<pqair_event> {
        tls.handle_timeout(now);
        let event = self.next_event(tls, now).unwrap_or_else(|error| {
            self.phase = Phase::Leaving;
            Some(failure(error))
        });
        self.flush(tls);
        event
    }

    fn next_event(
        &mut self,
        tls: &mut device::Client<'_>,
        now: Instant,
    ) -> Result<Option<pqair_event>, Error> {
        if self.phase == Phase::Waiting && tls.negotiated().is_some() {
            self.client.restart_wait(now);
            self.phase = Phase::Open;
        }
        while let Some(event) = tls.poll_event() {
            match event {
                device::Event::Connected => {}
                device::Event::StoreTicket => return Ok(Some(event_of(event))),
                device::Event::Readable if self.phase != Phase::Open => tls.consume(usize::MAX),
                device::Event::Readable => {
                    let mut input = tls.data();
                    let event = self.client.receive(&mut input, now).map(|it| it.and_then(news));
                    tls.consume(tls.data().len() - input.len());
                    if let Some(event) = event? {
                        return Ok(Some(event));
                    }
                }
                _ => {
                    self.phase = Phase::Over;
                    self.client.abandon();
                    return Ok(Some(event_of(event)));
                }
            }
        }
        if self.phase == Phase::Open {
            match self
                .client
                .poll(now, self.outgoing.get_mut(self.queued.end..).unwrap_or_default())
            {
                Ok(len) => self.queued.end += len.unwrap_or(0),
                // What fills the queue keeps the connection alive as well as a ping.
                Err(Error::NoRoom(_)) => {}
                Err(error) => return Err(error),
            }
        }
        Ok(None)
    }

    /// A failure of TLS comes as its event.
    fn flush(&mut self, tls: &mut device::Client<'_>) {
        if matches!(self.phase, Phase::Waiting | Phase::Over) {
            return;
        }
        if let Some(packets @ [_, ..]) = self.outgoing.get_mut(self.queued.clone()) {
            let len = tls.write(packets).unwrap_or(0);
            // A CONNECT may hold a password.
            packets.get_mut(..len).unwrap_or_default().zeroize();
            self.queued.start += len;
        }
        if self.queued.is_empty() {
            self.queued = 0..0;
            if self.phase == Phase::Leaving {
                self.phase = Phase::Over;
                let _ = tls.close();
            }
        }
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        self.outgoing.zeroize();
    }
}

fn news(event: Event<'_>) -> Option<pqair_event> {
    Some(match event {
        Event::Connected { session_present } => {
            pqair_event { number: session_present.into(), ..pqair_event::of(PQAIR_EVENT_CONNECTED) }
        }
        Event::Published(id, reason)
        | Event::Subscribed(id, reason)
        | Event::Unsubscribed(id, reason) => {
            let kind = if reason.is_success() { PQAIR_EVENT_ACCEPTED } else { PQAIR_EVENT_REFUSED };
            pqair_event { number: id.get().into(), reason: reason.0, ..pqair_event::of(kind) }
        }
        Event::Message(_) => pqair_event::of(PQAIR_EVENT_MESSAGE),
        _ => return None,
    })
}

fn failure(error: Error) -> pqair_event {
    let mut event = pqair_event::failure(error);
    match error {
        Error::Refused(Reason(reason)) | Error::Disconnected(Reason(reason)) => {
            event.reason = reason
        }
        Error::TooLarge(len) => event.number = len as u32,
        _ => {}
    }
    event
}
