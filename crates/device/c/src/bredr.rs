//! Bluetooth Classic pairing with a KEM, at the level of the Link Manager Protocol.

use core::ffi::c_int;

use pqair_bluetooth::Role;
use pqair_bluetooth::bredr::{Curve, Link, MAX_PDU_LEN, Pairing, PiconetRole};
use pqair_crypto::Secret;
use pqair_crypto::ecdh::P256;

use crate::error::{Coded, Outcome, PQAIR_ERROR_CONFIG, PQAIR_ERROR_NULL, PQAIR_ERROR_ORDER};
use crate::memory::{instant, pqair_buffer, pqair_bytes};
use crate::overlap::{Span, apart};
use crate::pairing::{
    Inner, Machine, if_apart, pqair_backoff, pqair_pairing, pqair_pairing_config,
};
use crate::state::{Returned, on};

/// A header, and one byte of a key.
const MIN_FRAME_LEN: usize = 5;

/// The connection that a Classic pairing runs on. Addresses are in HCI's order.
#[repr(C)]
pub struct pqair_bredr_link {
    local: [u8; 6],
    peer: [u8; 6],
    /// Our place in the piconet, which has nothing to do with who begins.
    is_central: bool,
}

#[inline(always)]
fn inner(pairing: Pairing<'static>, scratch_words: usize, buffer: Span) -> Inner {
    Inner {
        machine: Machine::Classic { pairing, is_started: false },
        handshake: |machine| match machine {
            Machine::Classic { pairing, .. } => Some(pairing),
            Machine::Ble(_) => None,
        },
        scratch_words,
        buffer,
    }
}

fn with<R: Into<Returned>>(
    pairing: Option<&pqair_pairing>,
    work: impl FnOnce(&mut Pairing<'static>) -> Outcome<R>,
) -> i32 {
    with_start(pairing, |pairing, _| work(pairing))
}

/// The same, with whether it has been started.
fn with_start<R: Into<Returned>>(
    pairing: Option<&pqair_pairing>,
    work: impl FnOnce(&mut Pairing<'static>, &mut bool) -> Outcome<R>,
) -> i32 {
    on(pairing, |pairing| {
        pairing.0.with(|it| match &mut it.machine {
            Machine::Classic { pairing, is_started } => work(pairing, is_started),
            Machine::Ble(_) => Err(PQAIR_ERROR_CONFIG),
        })
    })
}

/// Makes an end that pairs, which keeps `buffer`. `PQAIR_PAIRING_BUFFER_LEN` sizes that.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_init(
    pairing: Option<&pqair_pairing>,
    config: Option<&pqair_pairing_config>,
    buffer: pqair_buffer,
) -> c_int {
    on(pairing, |state| {
        state.init(|| {
            let config = config.ok_or(PQAIR_ERROR_NULL)?;
            apart(&[buffer.span()], &[Span::new(state, 1)])?;
            // SAFETY: they go to the machine that is made here.
            let kems = unsafe { state.offer(config) }?.ok_or(PQAIR_ERROR_CONFIG)?;
            let pairing = Pairing::new(kems, config.policy()?, buffer.at_least(0)?);
            Ok(inner(pairing.map_err(Coded::code)?, kems.scratch_words(), buffer.span()))
        })
    })
}

/// Makes an end that only authenticates, with the link key of an earlier pairing.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_init_with_link_key(
    pairing: Option<&pqair_pairing>,
    begins: bool,
    link_key: pqair_bytes,
) -> c_int {
    let role = if begins { Role::Initiator } else { Role::Responder };
    on(pairing, |state| {
        state.init(|| {
            Ok(inner(
                Pairing::with_link_key(role, &Secret::copy_of(link_key.exactly()?)),
                0,
                Span::NONE,
            ))
        })
    })
}

/// Before the start, lets a peer that has no KEMs pair on P-256, as the standard does.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_allow_p256(pairing: Option<&pqair_pairing>) -> c_int {
    with(pairing, |it| it.allow_classical(Curve::p256(&P256)).map_err(Coded::code))
}

/// Before the start, counts the pairing in `backoff`, which it keeps. Otherwise it counts in one of
/// the library's own, which a reset clears.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_use_backoff(
    pairing: Option<&pqair_pairing>,
    backoff: Option<&'static pqair_backoff>,
) -> c_int {
    with(pairing, |it| it.use_backoff(backoff.ok_or(PQAIR_ERROR_NULL)?.get()?).map_err(Coded::code))
}

/// Before the start, offers to send the key and the ciphertext on the fixed L2CAP channel
/// `PQAIR_BREDR_ACL_CHANNEL`. With a peer that does not offer it too, they go by LMP.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_allow_acl(pairing: Option<&pqair_pairing>) -> c_int {
    with(pairing, |it| it.allow_acl().map_err(Coded::code))
}

/// Takes one frame of that channel, without L2CAP's header. This does no slow work.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_receive_acl(
    pairing: Option<&pqair_pairing>,
    frame: pqair_bytes,
    now_ms: u64,
) -> c_int {
    if_apart(pairing, &[frame.span()], || {
        with_start(pairing, |it, is_started| {
            let frame = frame.get()?;
            is_started.then(|| it.receive_acl(frame, instant(now_ms))).ok_or(PQAIR_ERROR_ORDER)
        })
    })
}

/// Writes the next frame of that channel, and returns its length or 0. Call it whenever
/// `pqair_bredr_poll_transmit` has nothing. A frame is as long as `out`, of 5 bytes or more, and
/// `PQAIR_BREDR_MAX_FRAME_LEN` allow.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_poll_transmit_acl(
    pairing: Option<&pqair_pairing>,
    out: pqair_buffer,
    now_ms: u64,
) -> c_int {
    if_apart(pairing, &[out.span()], || {
        with(pairing, |it| {
            Ok(it.poll_transmit_acl(instant(now_ms), out.at_least(MIN_FRAME_LEN)?).unwrap_or(0))
        })
    })
}

/// Begins. The end with decapsulators then has a PDU to send.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_start(
    pairing: Option<&pqair_pairing>,
    link: Option<&pqair_bredr_link>,
) -> c_int {
    with_start(pairing, |it, is_started| {
        let link = link.ok_or(PQAIR_ERROR_NULL)?;
        let role = if link.is_central { PiconetRole::Central } else { PiconetRole::Peripheral };
        it.start(Link::new(role, link.local, link.peer)).map_err(Coded::code)?;
        *is_started = true;
        Ok(())
    })
}

/// Takes one PDU of pairing or authentication. This does no slow work.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_receive(
    pairing: Option<&pqair_pairing>,
    pdu: pqair_bytes,
    now_ms: u64,
) -> c_int {
    if_apart(pairing, &[pdu.span()], || {
        with_start(pairing, |it, is_started| {
            let pdu = pdu.get()?;
            is_started.then(|| it.receive(pdu, instant(now_ms))).ok_or(PQAIR_ERROR_ORDER)
        })
    })
}

/// Writes the next PDU into `out`, of `PQAIR_BREDR_MAX_PDU_LEN` bytes, and returns its length or 0.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_poll_transmit(
    pairing: Option<&pqair_pairing>,
    out: pqair_buffer,
    now_ms: u64,
) -> c_int {
    if_apart(pairing, &[out.span()], || {
        with(pairing, |it| {
            out.at_least(MAX_PDU_LEN)?;
            it.poll_transmit(instant(now_ms)).map_or(Ok(0), |pdu| out.put(&pdu))
        })
    })
}

/// Once connected, writes the link key in HCI's order, and returns `PQAIR_BREDR_KEY_LEN`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_link_key(
    pairing: Option<&pqair_pairing>,
    out: pqair_buffer,
) -> c_int {
    if_apart(pairing, &[out.span()], || {
        with(pairing, |it| out.put(it.link_key().ok_or(PQAIR_ERROR_ORDER)?.expose()))
    })
}

/// Once connected, writes this connection's AES-CCM key, and returns `PQAIR_BREDR_KEY_LEN`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bredr_encryption_key(
    pairing: Option<&pqair_pairing>,
    out: pqair_buffer,
) -> c_int {
    if_apart(pairing, &[out.span()], || {
        with(pairing, |it| {
            let mut key = Secret::zeroed();
            it.encryption_key(&mut key).map_err(Coded::code)?;
            out.put(key.expose())
        })
    })
}
