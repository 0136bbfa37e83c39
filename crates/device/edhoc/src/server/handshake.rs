//! The responder's slow steps (RFC 9528, appendix A.2, and RFC 9668, section 3.3).

use core::net::SocketAddr;

use super::amplification::{AmplificationLimit, Shared};
use super::body::Answer;
use super::dispatch::{Dispatcher, kid};
use super::envelope::Envelope;
use super::many::{Channel, Link, Outcome, Table, Tables};
use super::{Buffer, ResponseOptions, Work};
use crate::bytes::shift;
use crate::cbor::Reader;
use crate::coap::{Code, EDHOC_FORMAT};
use crate::edhoc::{
    ConnectionId, Ead, Error, ErrorMessage, Method, Observer, Offer, Received, Resources, Responder,
};
use crate::oscore;

/// A handshake between message 2 and the client's last.
#[derive(Debug)]
pub struct HalfOpen<B> {
    pub(super) responder: Responder<B>,
    /// Where message 2 went. A valid message 3 proves that it arrived.
    address: Option<SocketAddr>,
}

impl<B: Buffer> HalfOpen<B> {
    /// `storage` is that of its [`Responder`].
    pub const fn new(storage: B) -> Self {
        Self { responder: Responder::new(storage), address: None }
    }

    /// Runs a step with all the storage that the method can use, and afterwards keeps what it must.
    fn with_storage<T>(
        &mut self,
        method: Option<Method>,
        step: impl FnOnce(&mut Responder<B>) -> T,
    ) -> T {
        if matches!(method, Some(Method::Kem | Method::Psk)) {
            let (storage, _) = self.responder.storage();
            storage.resize(storage.capacity());
        }
        let done = step(&mut self.responder);
        let (storage, retained_len) = self.responder.storage();
        storage.resize(retained_len);
        done
    }
}

/// What came of a step.
struct Done {
    /// The new channel, unless the handshake goes on.
    channel: Option<ConnectionId>,
    /// In a combined request, where the client's message ends. Otherwise the length of ours, at
    /// the start of the link's buffer.
    len: usize,
}

/// Why a step gave no EDHOC message.
enum StepError {
    Failed(Error),
    /// There is no handshake to fail.
    Status(Code),
}

impl From<Error> for StepError {
    fn from(error: Error) -> Self {
        Self::Failed(error)
    }
}

/// What a slow step works with.
struct Step<'a, 'c, 'r, B> {
    link: &'a mut Link<B>,
    request: Envelope,
    len: usize,
    handshakes: &'a mut dyn Table<ConnectionId, HalfOpen<B>>,
    channels: &'a mut dyn Table<ConnectionId, Channel<B>>,
    resources: &'a mut Resources<'c, 'r>,
    ead: &'a [Ead<'a>],
    observer: &'a mut dyn Observer,
}

impl Dispatcher {
    /// Does the work that waits for the address `from`, if any still does.
    ///
    /// `ead` goes into the message that this step writes. `observer` is shown what the client's
    /// message brings, and the keys.
    pub fn compute<B: Buffer>(
        &mut self,
        Tables { links, handshakes, channels }: Tables<'_, B>,
        from: SocketAddr,
        resources: &mut Resources<'_, '_>,
        ead: &[Ead<'_>],
        observer: &mut dyn Observer,
        out: &mut [u8],
    ) -> Outcome {
        let Some(link) = links.find(&from) else { return Outcome::default() };
        let (Some(work), Some((request, len))) = (link.pending_work(), link.waiting()) else {
            return Outcome::default();
        };
        let mut step = Step { link, request, len, handshakes, channels, resources, ead, observer };
        let done = match work {
            Work::WriteMessage2 => {
                self.write_message_2(&mut step).map(|len| Done { channel: None, len })
            }
            _ => self.continue_handshake(&mut step),
        };
        let goes_on = matches!(done, Ok(Done { channel: None, .. }));
        let Step { link, channels, resources, .. } = step;
        let (code, handshake, len) = match done {
            Ok(Done { channel, len: end }) if request.combined => {
                let sealed = link.body.buffer.as_mut().get_mut(end..len).unwrap_or_default();
                let outcome = self.open(channels, &request, sealed, out);
                links.remove(&from);
                return Outcome { handshake: channel.map(Ok), ..outcome };
            }
            Ok(Done { channel, len }) => (Code::CHANGED, channel.map(Ok), len),
            Err(StepError::Status(code)) => (code, None, 0),
            Err(StepError::Failed(error)) => {
                let written = error.write_message(resources.config(), whole(link));
                (status(&error), Some(Err(error)), written.unwrap_or(0))
            }
        };
        let options = ResponseOptions::format((len != 0).then_some(EDHOC_FORMAT));
        link.body.hold(&request.part, code, options, len);
        let reply_len = link.answer(&request, Answer::Block, &self.shared, out);
        if !goes_on {
            links.retire(&from);
        }
        Outcome { handshake, ..Outcome::reply(reply_len) }
    }

    /// Returns the length of message 2, at the start of the link's buffer.
    fn write_message_2<B: Buffer>(
        &mut self,
        step: &mut Step<'_, '_, '_, B>,
    ) -> Result<usize, StepError> {
        let (from, previous) = (step.request.origin.address, step.link.handshake);
        let buffer = whole(step.link);
        let at = buffer.len().saturating_sub(step.len - 1);
        shift(buffer, 1..step.len, at).map_err(|_| Error::BufferTooSmall)?;
        let (space, message) = buffer.split_at_mut_checked(at).ok_or(Error::BufferTooSmall)?;
        let offer = Offer::parse(step.resources.config(), message)?;
        step.observer.received(1, &Received::new(None, offer.ead()))?;
        // Refused now, since a context that fails after message 3 has displaced one that works.
        let suite = step.resources.config().suites().get(offer.suite_index());
        let max_id_len = suite.ok_or(Error::NoUsableSuite)?.max_oscore_id_len();
        if offer.connection_id().as_bytes().len() > max_id_len {
            return Err(Error::ConnectionIdTooLong.into());
        }
        let id = loop {
            let id = self.draw_id();
            let taken = step.handshakes.find(&id).is_some() || step.channels.find(&id).is_some();
            if !taken && id != offer.connection_id() {
                break id;
            }
        };
        // An address has one handshake at a time, so that one socket cannot fill the table.
        if let Some(previous) = previous
            && step.handshakes.find(&previous).is_some_and(|it| it.address == Some(from))
        {
            step.handshakes.remove(&previous);
        }
        let half_open = step.handshakes.claim(id).ok_or(StepError::Status(Code::UNAVAILABLE))?;
        half_open.responder.reset();
        half_open.address = Some(from);
        let written = half_open.with_storage(Some(offer.method()), |responder| {
            responder.write_message_2(step.resources, &offer, id, step.ead, space)
        });
        step.link.handshake = Some(id);
        Ok(written.inspect_err(|_| step.handshakes.remove(&id))?)
    }

    /// One peer gets the shortest identifiers. Among many they are unpredictable, so that nobody
    /// off the path can end another's handshake, and a restart does not hand out the old ones.
    fn draw_id(&mut self) -> ConnectionId {
        self.ids_drawn += 1;
        let id = match self.one_peer {
            true => ConnectionId::new(&[self.ids_drawn as u8 & 15]),
            false => {
                ConnectionId::new(&self.shared.tag(&[b"id", &self.ids_drawn.to_le_bytes()])[..4])
            }
        };
        id.unwrap_or_default()
    }

    /// Reads message 3 or 5.
    fn continue_handshake<B: Buffer>(
        &self,
        step: &mut Step<'_, '_, '_, B>,
    ) -> Result<Done, StepError> {
        let Step { link, request, handshakes, channels, resources, ead, observer, .. } = step;
        let body = link.body.request().unwrap_or_default();
        let (id, span) = if request.combined {
            let mut reader = Reader(body);
            let id = reader.bytes().ok().and(kid(request)).ok_or(Error::Malformed)?;
            (id, 0..body.len() - reader.0.len())
        } else {
            let (id, message) = ConnectionId::read(body)?;
            (id, body.len() - message.len()..body.len())
        };
        let half_open = handshakes.find(&id).ok_or(StepError::Status(Code::BAD_REQUEST))?;
        let proved = half_open.address.filter(|address| *address == request.origin.address);
        let method = half_open.responder.method();

        let done = half_open.with_storage(method, |responder| {
            let message = link.body.buffer.as_mut().get_mut(span.clone()).unwrap_or_default();
            if let Some(code) = ErrorMessage::code_of(message) {
                return Err(Error::Refused(code).into());
            }
            let is_fifth = responder.awaits_message_5();
            let is_last = is_fifth || method != Some(Method::Kem);
            match (is_fifth, is_last || !request.combined) {
                (true, _) => {
                    observer.received(5, &responder.read_message_5(resources, message)?)?
                }
                (_, true) => {
                    observer.received(3, &responder.read_message_3(resources, message)?)?
                }
                // There are no keys yet for the request that came with it.
                _ => return Err(Error::Malformed.into()),
            }
            let needs_message_4 = matches!(method, Some(Method::Kem | Method::Psk));
            let len = if request.combined {
                span.end
            } else if !is_fifth && (needs_message_4 || self.shared.settings.message_4) {
                responder.write_message_4(resources, ead, whole(link))?
            } else {
                0
            };
            if is_last {
                let channel = channels.claim(id).ok_or(StepError::Status(Code::UNAVAILABLE))?;
                start(channel, responder, *observer, proved, &self.shared)
                    .inspect_err(|_| channels.remove(&id))?;
            }
            if proved.is_some() {
                link.limit = AmplificationLimit::Proved;
            }
            Ok(Done { channel: is_last.then_some(id), len })
        });
        if !matches!(done, Ok(Done { channel: None, .. })) {
            handshakes.remove(&id);
        }
        done
    }
}

/// Out of line, so that its keys do not lie on the stack under the verifier's.
#[inline(never)]
fn start<B: Buffer>(
    channel: &mut Channel<B>,
    responder: &Responder<B>,
    observer: &mut dyn Observer,
    proved: Option<SocketAddr>,
    shared: &Shared,
) -> Result<(), Error> {
    let keys = responder.keys();
    let session = keys.as_ref().map_err(|fault| *fault)?;
    channel.start(session, proved, shared).map_err(|error| match error {
        oscore::Error::Crypto(error) => error.into(),
        _ => Error::ConnectionIdTooLong,
    })?;
    observer.keyed(session);
    Ok(())
}

/// All the buffer that a link can have.
fn whole<B: Buffer>(link: &mut Link<B>) -> &mut [u8] {
    let buffer = &mut link.body.buffer;
    buffer.resize(buffer.capacity());
    buffer.as_mut()
}

/// RFC 9528, appendix A.2.3. The client's own error message is merely acknowledged.
fn status(error: &Error) -> Code {
    match (error, error.blame()) {
        (Error::Refused(_), _) => Code::CHANGED,
        (_, pqair_crypto::Blame::Peer) => Code::BAD_REQUEST,
        _ => Code::INTERNAL_ERROR,
    }
}
