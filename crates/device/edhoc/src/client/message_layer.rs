//! The client's message layer (RFC 7252, section 4): one confirmable request at a time.

use pqair_crypto::{Random, RandomError};
use pqair_time::{Duration, Instant};

use super::Fault;
use crate::coap::{Code, Content, Header, Kind, Message, Settings, Token};

#[derive(Debug, Clone, Copy)]
enum State {
    Idle,
    Due,
    Sent {
        deadline: Instant,
        timeout: Duration,
        retransmissions: u8,
    },
    /// The response will come in a message of its own.
    Acknowledged {
        deadline: Instant,
    },
}

pub(super) enum Poll {
    Nothing,
    Request(Header),
    Empty(Header),
    TimedOut,
}

#[derive(Debug)]
pub(super) struct MessageLayer {
    state: State,
    id: u16,
    /// Starts at random, so that nobody off the path can answer (section 5.3.1).
    token: u32,
    jitter: u32,
    /// An acknowledgement or a reset that we owe, and its message ID.
    owed: Option<(Kind, u16)>,
    /// The last confirmable response, which is acknowledged again if it comes again.
    acknowledged: Option<u16>,
}

impl MessageLayer {
    #[inline(always)]
    pub(super) fn new(random: &mut dyn Random) -> Result<Self, RandomError> {
        #[inline(never)]
        fn draw(random: &mut dyn Random, seeds: &mut [u8; 12]) -> Result<(), RandomError> {
            random.fill(seeds)
        }
        let seeds = &mut [0; 12];
        draw(random, seeds)?;
        let word = |at: usize| {
            u32::from_le_bytes([seeds[at], seeds[at + 1], seeds[at + 2], seeds[at + 3]])
        };
        let (state, id, token, jitter) = (State::Idle, word(0) as u16, word(4), word(8));
        Ok(Self { state, id, token, jitter, owed: None, acknowledged: None })
    }

    #[inline(never)]
    pub(super) fn send_next(&mut self) {
        (self.id, self.token) = (self.id.wrapping_add(1), self.token.wrapping_add(1));
        self.state = State::Due;
    }

    pub(super) fn stop(&mut self) {
        self.state = State::Idle;
    }

    /// That of the request in flight.
    pub(super) fn token(&self) -> Token {
        self.header().token
    }

    /// Owes an acknowledgement for a message that was not given to [`receive`](Self::receive).
    pub(super) fn acknowledge(&mut self, header: &Header) {
        if header.kind == Kind::Confirmable {
            self.owed = Some((Kind::Acknowledgement, header.id));
        }
    }

    pub(super) fn deadline(&self) -> Option<Instant> {
        match self.state {
            _ if self.owed.is_some() => Some(Instant::ZERO),
            State::Idle => None,
            State::Due => Some(Instant::ZERO),
            State::Sent { deadline, .. } | State::Acknowledged { deadline } => Some(deadline),
        }
    }

    fn header(&self) -> Header {
        Header { kind: Kind::Confirmable, id: self.id, token: Token::of_word(self.token) }
    }

    pub(super) fn poll(&mut self, settings: &Settings, now: Instant) -> Poll {
        if let Some((kind, id)) = self.owed.take() {
            return Poll::Empty(Header { kind, id, token: Token::default() });
        }
        let (timeout, retransmissions) = match self.state {
            State::Due => (self.first_timeout(settings.ack_timeout), 0),
            _ if self.deadline().is_none_or(|deadline| now < deadline) => return Poll::Nothing,
            State::Sent { timeout, retransmissions: count, .. }
                if count < settings.max_retransmit =>
            {
                (timeout * 2, count + 1)
            }
            _ => return Poll::TimedOut,
        };
        self.state = State::Sent { deadline: now + timeout, timeout, retransmissions };
        Poll::Request(self.header())
    }

    /// Uniform between `least` and half as much again, so that devices fall out of step.
    fn first_timeout(&mut self, least: Duration) -> Duration {
        self.jitter = self.jitter.wrapping_mul(1_664_525).wrapping_add(1_013_904_223);
        least + Duration::from_nanos(least.as_nanos() >> 11) * u64::from(self.jitter >> 22)
    }

    /// The response to our request, if this is one. The request stays open until the caller moves
    /// on, since it may yet find the response forged.
    pub(super) fn receive<'m, 'a>(
        &mut self,
        peeked: &Header,
        parsed: Option<&'m Message<'a>>,
        settings: &Settings,
        now: Instant,
    ) -> Result<Option<&'m Content<'a>>, Fault> {
        let waiting = matches!(self.state, State::Sent { .. } | State::Acknowledged { .. });
        let message = parsed.filter(|_| waiting);
        let is_empty = message.is_some_and(|message| message.content.code() == Code::EMPTY);
        let response = message
            .filter(|message| message.header.token.as_bytes() == self.token.to_be_bytes())
            .map(|message| &message.content)
            .filter(|content| content.code().is_response());
        match peeked.kind {
            Kind::Acknowledgement | Kind::Reset if peeked.id != self.id => return Ok(None),
            Kind::Reset => return if is_empty { Err(Fault::Reset) } else { Ok(None) },
            Kind::Acknowledgement if is_empty && matches!(self.state, State::Sent { .. }) => {
                self.state = State::Acknowledged { deadline: now + settings.max_transmit_wait() };
            }
            Kind::Confirmable if response.is_some() || self.acknowledged == Some(peeked.id) => {
                self.acknowledged = Some(peeked.id);
                self.owed = Some((Kind::Acknowledgement, peeked.id));
            }
            Kind::Confirmable => self.owed = Some((Kind::Reset, peeked.id)),
            Kind::Acknowledgement | Kind::NonConfirmable => {}
        }
        Ok(response)
    }
}
