//! A CoAP server for one peer at a time, which answers EDHOC and takes requests under OSCORE alone.

use core::ffi::c_int;
use core::net::{IpAddr, Ipv6Addr, SocketAddr};

use pqair_edhoc::coap::Code;
use pqair_edhoc::edhoc::{Observer, Resources};
use pqair_edhoc::server::{Event, Response, Server, Transmit};

use crate::authorisation::pqair_authorisation;
use crate::constants::{PQAIR_EVENT_CONNECTED, PQAIR_EVENT_REQUEST};
use crate::edhoc::{End, Role, pqair_edhoc_config};
use crate::error::{
    Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_BUFFER, PQAIR_ERROR_NULL, PQAIR_ERROR_ORDER,
    PQAIR_ERROR_RANDOM,
};
use crate::event::pqair_event;
use crate::memory::{
    Text, generator, instant, pqair_buffer, pqair_bytes, pqair_random, pqair_scratch, put_deadline,
};
use crate::overlap::{Span, apart};
use crate::state::{Returned, State, on};

/// A server. A context works until another handshake has succeeded, or the peer's chain expires.
/// A call that writes a datagram returns its length, or 0. `PQAIR_DATAGRAM_LEN` sizes its `out`.
pub struct pqair_server(State<Inner>);

struct Inner {
    server: Server<&'static mut [u8]>,
    end: End,
    datagram_len: usize,
    body_len: usize,
    /// The body, and the other buffers.
    kept: [Span; 4],
}

/// A peer's address, which is only compared and given back.
#[repr(C)]
pub struct pqair_address {
    ip: [u8; 16],
    port: u16,
}

/// What a server keeps until it is wiped.
#[repr(C)]
pub struct pqair_server_buffers {
    /// Of `PQAIR_SERVER_MESSAGE_LEN` bytes.
    pub(crate) message: pqair_buffer,
    /// For the longest request with its options, or the longest response.
    pub(crate) body: pqair_buffer,
    /// Of `PQAIR_DATAGRAM_LEN` bytes.
    pub(crate) last_reply: pqair_buffer,
    /// Of `PQAIR_ROOM_LEN` bytes by KEM or PSK, and otherwise empty.
    pub(crate) room: pqair_buffer,
}

/// A request, whose payload lies in the server's buffer until the next datagram or the response.
#[repr(C)]
pub struct pqair_request {
    method: u8,
    payload: pqair_bytes,
}

#[inline(always)]
fn with<R: Into<Returned>>(
    server: Option<&pqair_server>,
    work: impl FnOnce(&mut Inner) -> Outcome<R>,
) -> i32 {
    on(server, |server| server.0.with(work))
}

fn addressed(transmit: Option<Transmit>, out: &mut pqair_address) -> usize {
    let Some(Transmit { to, len }) = transmit else { return 0 };
    if let IpAddr::V6(ip) = to.ip() {
        *out = pqair_address { ip: ip.octets(), port: to.port() };
    }
    len
}

/// Makes a server, which keeps `config` and the memory that `buffers` points to. It does not try the
/// key. `pqair_server_check` does, and names what is at fault.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_init(
    server: Option<&pqair_server>,
    config: Option<&'static pqair_edhoc_config>,
    buffers: Option<&pqair_server_buffers>,
    random: Option<&pqair_random>,
) -> c_int {
    on(server, |server| {
        server.0.init(|| {
            let (end, needs) = End::new(config, Role::Server)?;
            let (buffers, datagram_len) =
                (buffers.ok_or(PQAIR_ERROR_NULL)?, needs.settings.datagram_len());
            let kept = [buffers.body, buffers.message, buffers.last_reply, buffers.room];
            let kept = kept.map(pqair_buffer::span);
            apart(&kept, &[])?;
            let body = buffers.body.at_least(1)?;
            let body_len = body.len();
            let server = Server::new(
                needs.settings,
                buffers.message.at_least(needs.public_key_len)?,
                body,
                buffers.last_reply.at_least(datagram_len)?,
                buffers.room.at_least(0)?,
                &mut generator(random)?,
            );
            Ok(Inner {
                server: server.map_err(|_| PQAIR_ERROR_RANDOM)?,
                end,
                datagram_len,
                body_len,
                kept,
            })
        })
    })
}

/// Takes a datagram from `peer`, and may decrypt it in place. What it writes goes to `peer`, which
/// it may change. This does no slow work.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_receive(
    server: Option<&pqair_server>,
    datagram: pqair_buffer,
    out: pqair_buffer,
    peer: Option<&mut pqair_address>,
    now_ms: u64,
) -> c_int {
    with(server, |it| {
        apart(&[datagram.span(), out.span()], &it.kept)?;
        let (peer, out) = (peer.ok_or(PQAIR_ERROR_NULL)?, out.at_least(it.datagram_len)?);
        let from = SocketAddr::new(Ipv6Addr::from(peer.ip).into(), peer.port);
        Ok(addressed(it.server.receive(datagram.at_least(0)?, from, instant(now_ms), out), peer))
    })
}

/// Does the slow step that is due, if one is. Call it after each datagram.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_compute(
    server: Option<&pqair_server>,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
    out: pqair_buffer,
    to: Option<&mut pqair_address>,
) -> c_int {
    compute(server, (random, scratch), (out, to), |server, (resources, observer), out| {
        Ok(server.compute_with(resources, &[], observer, out))
    })
}

/// The same, with authorisation data.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_compute_with(
    server: Option<&pqair_server>,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
    authorisation: Option<&pqair_authorisation>,
    out: pqair_buffer,
    to: Option<&mut pqair_address>,
) -> c_int {
    let Some(authorisation) = authorisation else { return PQAIR_ERROR_NULL };
    compute(server, (random, scratch), (out, to), |server, lent, out| {
        let mut transmit = None;
        authorisation.around(server.pending_work(), None, lent, |resources, items, observer| {
            transmit = server.compute_with(resources, items, observer, out);
        })?;
        Ok(transmit)
    })
}

#[inline(always)]
fn compute(
    server: Option<&pqair_server>,
    (random, scratch): (Option<&pqair_random>, pqair_scratch),
    (out, to): (pqair_buffer, Option<&mut pqair_address>),
    step: impl Fn(
        &mut Server<&'static mut [u8]>,
        (&mut Resources<'_, '_>, &mut dyn Observer),
        &mut [u8],
    ) -> Outcome<Option<Transmit>>,
) -> c_int {
    with(server, |Inner { server, end, datagram_len, kept, .. }| {
        apart(&[scratch.span(), out.span()], kept)?;
        let (to, out) = (to.ok_or(PQAIR_ERROR_NULL)?, out.at_least(*datagram_len)?);
        let mut transmit = None;
        if server.pending_work().is_some() {
            end.lend(random, scratch, &mut |resources, observer| {
                transmit = step(server, (resources, observer), out)?;
                Ok(())
            })?;
        }
        Ok(addressed(transmit, to))
    })
}

/// Writes the next event, and returns whether there was one.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_poll_event(
    server: Option<&pqair_server>,
    event: Option<&mut pqair_event>,
) -> c_int {
    with(server, |it| {
        pqair_event::deliver(event, || match it.server.poll_event()? {
            Event::Connected => Some(pqair_event::of(PQAIR_EVENT_CONNECTED)),
            Event::Request => Some(pqair_event::of(PQAIR_EVENT_REQUEST)),
            Event::HandshakeFailed(error) => Some(pqair_event {
                reason: pqair_event::reason_of(&error),
                ..pqair_event::failure(error)
            }),
            _ => None,
        })
    })
}

/// Gives the request that waits, after `PQAIR_EVENT_REQUEST`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_request(
    server: Option<&pqair_server>,
    request: Option<&mut pqair_request>,
) -> c_int {
    with(server, |it| {
        let out = request.ok_or(PQAIR_ERROR_NULL)?;
        let content = it.server.request().ok_or(PQAIR_ERROR_ORDER)?;
        *out =
            pqair_request { method: content.code().0, payload: pqair_bytes::of(content.payload()) };
        Ok(())
    })
}

/// Returns whether the request that waits is for `path`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_path_is(server: Option<&pqair_server>, path: Text) -> c_int {
    with(server, |it| {
        let path = path.get()?.ok_or(PQAIR_ERROR_NULL)?;
        Ok(it.server.request().ok_or(PQAIR_ERROR_ORDER)?.path_is(path))
    })
}

/// Answers the request that waits. `payload` may be the request's, or a part of it.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_respond(
    server: Option<&pqair_server>,
    status: u8,
    payload: pqair_bytes,
    out: pqair_buffer,
    to: Option<&mut pqair_address>,
) -> c_int {
    with(server, |it| {
        let held = it.kept[0].locate(payload.span());
        let payload = if held.is_some() { pqair_bytes::of(&[]) } else { payload };
        apart(&[payload.span(), out.span()], &it.kept)?;
        let (to, out) = (to.ok_or(PQAIR_ERROR_NULL)?, out.at_least(it.datagram_len)?);
        let status =
            Some(Code(status)).filter(|it| it.is_response()).ok_or(PQAIR_ERROR_ARGUMENT)?;
        let payload = Some(payload.get()?).filter(|payload| payload.len() <= it.body_len);
        let response = Response::new(status).with_payload(payload.ok_or(PQAIR_ERROR_BUFFER)?);
        let response = held.map_or(response, |held| response.with_held_payload(held));
        it.server.request().ok_or(PQAIR_ERROR_ORDER)?;
        Ok(addressed(it.server.respond(&response, out), to))
    })
}

/// Wipes a handshake that has gone silent. Writes when to call this again, or `UINT64_MAX`, and
/// returns whether there is a time. Any other call may move it.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_tick(
    server: Option<&pqair_server>,
    now_ms: u64,
    next_ms: Option<&mut u64>,
) -> c_int {
    with(server, |it| {
        let next_ms = next_ms.ok_or(PQAIR_ERROR_NULL)?;
        it.server.expire(instant(now_ms));
        Ok(put_deadline(it.server.deadline(), next_ms))
    })
}

/// Wipes the keys, and gives the buffers back.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_wipe(server: Option<&pqair_server>) -> c_int {
    on(server, |server| server.0.wipe())
}
