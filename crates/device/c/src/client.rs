//! A CoAP client, which runs EDHOC whenever it must and protects its requests with OSCORE.

mod authorised;
mod commands;
mod stored;

use core::ffi::c_int;

pub use commands::pqair_observation;
use pqair_edhoc::client::{Client, Error, Event, Request, Work};
use pqair_edhoc::coap::{Code, RequestId};
use pqair_edhoc::edhoc::{Ead, ErrorMessage};

use crate::constants::{PQAIR_EVENT_CONNECTED, PQAIR_EVENT_NOTIFICATION, PQAIR_EVENT_RESPONSE};
use crate::edhoc::{End, Role, pqair_edhoc_config};
use crate::error::{Coded, Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_NULL, PQAIR_ERROR_ORDER};
use crate::event::pqair_event;
use crate::memory::{
    Text, generator, instant, pqair_buffer, pqair_bytes, pqair_random, pqair_scratch, put_deadline,
};
use crate::overlap::{Span, apart};
use crate::state::{Returned, State, on};

/// One device's side of its exchanges with one server, a request at a time.
pub struct pqair_client(State<Inner>);

struct Inner {
    client: Client<&'static mut [u8], &'static mut [u8]>,
    end: End,
    datagram_len: usize,
    /// The room and the buffer.
    kept: [Span; 2],
}

/// A response, whose payload lies in the client's buffer until the next request.
#[repr(C)]
pub struct pqair_response {
    status: u8,
    payload: pqair_bytes,
}

#[inline(always)]
fn with<R: Into<Returned>>(
    client: Option<&pqair_client>,
    work: impl FnOnce(&mut Inner) -> Outcome<R>,
) -> i32 {
    on(client, |client| client.0.with(work))
}

/// Lends the client to a call that also has this scratch.
pub(crate) fn lend(
    client: Option<&pqair_client>,
    scratch: pqair_scratch,
    work: impl FnOnce(&mut Client<&'static mut [u8], &'static mut [u8]>) -> Outcome<()>,
) -> Outcome<()> {
    client.ok_or(PQAIR_ERROR_NULL)?.0.with(|it| {
        apart(&it.kept, &[scratch.span()])?;
        work(&mut it.client)
    })
}

/// Makes a client, which keeps `config` and both buffers. `PQAIR_CLIENT_ROOM_LEN` sizes `room`, and
/// `PQAIR_CLIENT_BUFFER_LEN` sizes `buffer`. It refuses only sizes with which no handshake could begin,
/// and does not try the key. `pqair_client_check` does more, and names what is at fault.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_init(
    client: Option<&pqair_client>,
    config: Option<&'static pqair_edhoc_config>,
    room: pqair_buffer,
    buffer: pqair_buffer,
    random: Option<&pqair_random>,
) -> c_int {
    on(client, |client| {
        client.0.init(|| {
            let (end, needs) = End::new(config, Role::Client)?;
            let kept = [room.span(), buffer.span()];
            apart(&kept, &[])?;
            let room = room.at_least(needs.ephemeral_len)?;
            let buffer = buffer.at_least(needs.public_key_len)?;
            let client = Client::new(needs.settings, room, buffer, &mut generator(random)?);
            let datagram_len = needs.settings.datagram_len();
            Ok(Inner { client: client.map_err(Coded::code)?, end, datagram_len, kept })
        })
    })
}

/// Starts a handshake without a request.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_connect(client: Option<&pqair_client>) -> c_int {
    with(client, |it| it.client.connect().map_err(Coded::code))
}

/// Starts a request, and before it a handshake if there is no context. `path` is ASCII, like
/// `/sensors/1`. The path and the payload are copied, and the payload may be the last response's.
/// If the server says that it has lost the context, the client renews it. It repeats only a GET, a
/// FETCH, or a request of which nothing had left. Any other fails with `PQAIR_ERROR_OUTCOME_UNKNOWN`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_request(
    client: Option<&pqair_client>,
    method: u8,
    path: Text,
    payload: pqair_bytes,
) -> c_int {
    with(client, |it| it.request(method, path, payload, None))
}

/// Names a request through all its attempts.
#[repr(C)]
pub struct pqair_request_id {
    /// From 1 to 16.
    len: u8,
    bytes: [u8; 16],
}

/// The same with the ID of an earlier attempt, or with one that you give to each new request. If the
/// last request that a pqair gateway has run for this device had the same ID and content, it only
/// repeats its answer. Other servers refuse the request with 4.02, if they keep to RFC 7252.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_request_with_id(
    client: Option<&pqair_client>,
    method: u8,
    path: Text,
    payload: pqair_bytes,
    id: Option<&pqair_request_id>,
) -> c_int {
    with(client, |it| {
        let id = id.ok_or(PQAIR_ERROR_NULL)?;
        let id = id.bytes.get(..id.len.into()).and_then(RequestId::new);
        it.request(method, path, payload, Some(&id.ok_or(PQAIR_ERROR_ARGUMENT)?))
    })
}

/// Writes the ID of the last request, and returns whether it has one: it is no GET or FETCH, and
/// some of it has left.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_request_id(
    client: Option<&pqair_client>,
    id: Option<&mut pqair_request_id>,
) -> c_int {
    with(client, |it| {
        let out = id.ok_or(PQAIR_ERROR_NULL)?;
        let Some(id) = it.client.request_id() else { return Ok(false) };
        *out = pqair_request_id { len: id.as_bytes().len() as u8, bytes: [0; 16] };
        out.bytes.iter_mut().zip(id.as_bytes()).for_each(|(out, byte)| *out = *byte);
        Ok(true)
    })
}

impl Inner {
    #[inline(always)]
    fn request(
        &mut self,
        method: u8,
        path: Text,
        payload: pqair_bytes,
        id: Option<&RequestId>,
    ) -> Outcome<()> {
        let path = path.get()?.ok_or(PQAIR_ERROR_NULL)?;
        let held = self.kept[1].locate(payload.span());
        let payload = if held.is_some() { pqair_bytes::of(&[]) } else { payload };
        apart(&self.kept, &[Span::new(path.as_ptr(), path.len()), payload.span()])?;
        let request = Request::new(Code(method), path).with_payload(payload.get()?);
        let request = id.map_or(request, |id| request.with_id(id));
        self.client.request_in_place(&request, held.unwrap_or(0..0)).map_err(Coded::code)
    }
}

/// Does one slow step, and returns whether one was due.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_compute(
    client: Option<&pqair_client>,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
) -> c_int {
    with(client, |Inner { client, end, kept, .. }| {
        apart(kept, &[scratch.span()])?;
        let is_due = client.pending_work().is_some();
        if is_due {
            end.lend(random, scratch, &mut |resources, observer| {
                let begins = client.pending_work() == Some(Work::WriteMessage1);
                let root = end.root_hint().filter(|_| begins);
                client.compute_with(
                    resources,
                    root.as_ref().map(Ead::root_hint).as_slice(),
                    observer,
                );
                Ok(())
            })?;
        }
        Ok(is_due)
    })
}

/// Writes a datagram that is due and returns its length, or 0. `PQAIR_DATAGRAM_LEN` sizes `out`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_poll_transmit(
    client: Option<&pqair_client>,
    out: pqair_buffer,
    now_ms: u64,
) -> c_int {
    with(client, |it| {
        apart(&it.kept, &[out.span()])?;
        Ok(it.client.poll_transmit(instant(now_ms), out.at_least(it.datagram_len)?).unwrap_or(0))
    })
}

/// Takes a datagram from the server's address. This does no slow work.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_receive(
    client: Option<&pqair_client>,
    datagram: pqair_bytes,
    now_ms: u64,
) -> c_int {
    with(client, |it| {
        apart(&it.kept, &[datagram.span()])?;
        datagram.get().map(|datagram| it.client.receive(datagram, instant(now_ms)))
    })
}

/// Writes when to poll for a datagram again, or `UINT64_MAX`, and returns whether there is a time.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_deadline(
    client: Option<&pqair_client>,
    at_ms: Option<&mut u64>,
) -> c_int {
    with(client, |it| Ok(put_deadline(it.client.deadline(), at_ms.ok_or(PQAIR_ERROR_NULL)?)))
}

/// Writes the next event, and returns whether there was one.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_poll_event(
    client: Option<&pqair_client>,
    event: Option<&mut pqair_event>,
) -> c_int {
    with(client, |it| {
        pqair_event::deliver(event, || match it.client.poll_event()? {
            Event::Connected => Some(pqair_event::of(PQAIR_EVENT_CONNECTED)),
            Event::Response => Some(pqair_event::of(PQAIR_EVENT_RESPONSE)),
            Event::Notification => Some(pqair_event::of(PQAIR_EVENT_NOTIFICATION)),
            Event::Failed(error) => Some(pqair_event {
                reason: if let Error::Edhoc(it) = &error { pqair_event::reason_of(it) } else { 0 },
                ..pqair_event::failure(error)
            }),
            _ => None,
        })
    })
}

/// Gives the response to the last request, after `PQAIR_EVENT_RESPONSE`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_response(
    client: Option<&pqair_client>,
    response: Option<&mut pqair_response>,
) -> c_int {
    with(client, |it| {
        let out = response.ok_or(PQAIR_ERROR_NULL)?;
        let content = it.client.response().ok_or(PQAIR_ERROR_ORDER)?;
        *out = pqair_response {
            status: content.code().0,
            payload: pqair_bytes::of(content.payload()),
        };
        Ok(())
    })
}

/// After `PQAIR_EDHOC_REFUSED_UNSPECIFIED`, gives the server's words, such as `unsupported method`,
/// and returns whether there are any. They are UTF-8 with no final zero, and lie in the client's
/// buffer until the next request. Anyone could have sent them, so escape them for a log.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_refusal(
    client: Option<&pqair_client>,
    text: Option<&mut pqair_bytes>,
) -> c_int {
    with(client, |it| {
        let out = text.ok_or(PQAIR_ERROR_NULL)?;
        let words = match it.client.refusal() {
            Some(ErrorMessage::Unspecified(words)) => words.as_bytes(),
            _ => &[],
        };
        *out = pqair_bytes::of(words);
        Ok(!words.is_empty())
    })
}

/// Returns whether the last request may have run, though it has no response: it is no GET or FETCH,
/// and some of it has left. Ask this after any `PQAIR_EVENT_FAILED`, before you send it again.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_is_outcome_unknown(client: Option<&pqair_client>) -> c_int {
    with(client, |it| Ok(it.client.is_outcome_unknown()))
}

/// Gives up the present request or handshake, without an event.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_cancel(client: Option<&pqair_client>) -> c_int {
    with(client, |it| {
        it.client.cancel();
        Ok(())
    })
}

/// Wipes the keys, and gives the buffers back.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_wipe(client: Option<&pqair_client>) -> c_int {
    on(client, |client| client.0.wipe())
}
