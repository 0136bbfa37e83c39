//! `ble-pair`: pairing, bonds and a protected channel over any BLE stack.

use core::ffi::c_int;

use pqair_bluetooth::ble::Characteristic::{PairToCentral, PairToPeripheral};
use pqair_bluetooth::ble::{Endpoint, Link, Route};
use pqair_bluetooth::ble_pair::{BOND_LEN, Bond, Delivery, Pairing, PrintedSecret};
use pqair_bluetooth::{Error, Handshake, Kems};

use crate::constants::PQAIR_BLE_MAX_MESSAGE_LEN;
use crate::error::{
    Coded, Outcome, PQAIR_ERROR_CONFIG, PQAIR_ERROR_INCOMPATIBLE, PQAIR_ERROR_KEY,
    PQAIR_ERROR_NULL, PQAIR_ERROR_ORDER,
};
use crate::memory::{instant, pqair_buffer, pqair_bytes};
use crate::overlap::{Span, apart};
use crate::pairing::{
    Inner, Machine, if_apart, pqair_backoff, pqair_pairing, pqair_pairing_config,
};
use crate::state::{Returned, leaving_no_copy, on};

/// What the least ATT MTU carries.
const MIN_FRAME_LEN: usize = 20;

/// The connection that `ble-pair` runs on.
#[repr(C)]
pub struct pqair_ble_link {
    /// The ATT MTU, or that of the peer's end of the channel.
    mtu: u16,
    /// Whether it is a credit-based L2CAP channel, and not GATT.
    l2cap: bool,
    /// How many writes or notifications our stack can queue, Acks included. 0 stands for 8, or for
    /// a central 64.
    window: u8,
}

pub(crate) struct Connection {
    pub pairing: Pairing<'static>,
    is_central: bool,
    /// How the peer's frames come, once the connection has started.
    incoming: Option<Route>,
}

#[inline(always)]
pub(crate) fn inner(
    pairing: Result<Pairing<'static>, Error>,
    is_central: bool,
    (scratch_words, buffer): (usize, Span),
) -> Outcome<Inner> {
    let pairing = pairing.map_err(Coded::code)?;
    Ok(Inner {
        machine: Machine::Ble(Connection { pairing, is_central, incoming: None }),
        handshake: |machine| match machine {
            Machine::Ble(it) => Some(&mut it.pairing),
            Machine::Classic { .. } => None,
        },
        scratch_words,
        buffer,
    })
}

pub(crate) fn with<R: Into<Returned>>(
    pairing: Option<&pqair_pairing>,
    work: impl FnOnce(&mut Connection) -> Outcome<R>,
) -> i32 {
    on(pairing, |pairing| {
        pairing.0.with(|it| match &mut it.machine {
            Machine::Ble(connection) => work(connection),
            Machine::Classic { .. } => Err(PQAIR_ERROR_CONFIG),
        })
    })
}

/// Adds a safeguard, without which the pairing must not go on.
pub(crate) fn guard(
    pairing: Option<&pqair_pairing>,
    add: impl FnOnce(&mut Pairing<'static>) -> Outcome<()>,
) -> i32 {
    with(pairing, |it| {
        leaving_no_copy(|| add(&mut it.pairing)).inspect_err(|_| it.pairing.cancel())
    })
}

/// Makes a central or a peripheral that pairs, which keeps `backoff` and `buffer`.
/// `PQAIR_PAIRING_BUFFER_LEN` sizes that. A peripheral also lets the holders of `bonds` reconnect,
/// which are stored bonds end to end; with no KEMs in `config`, it lets nobody else in. A damaged
/// bond serves nobody and keeps its place; `pqair_ble_check_bond` finds it.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_init(
    pairing: Option<&pqair_pairing>,
    config: Option<&pqair_pairing_config>,
    bonds: pqair_bytes,
    backoff: Option<&'static pqair_backoff>,
    buffer: pqair_buffer,
) -> c_int {
    on(pairing, |state| {
        state.init(|| {
            let span = buffer.span();
            apart(&[span], &[bonds.span(), Span::new(state, 1)])?;
            let (config, buffer) = (config.ok_or(PQAIR_ERROR_NULL)?, buffer.at_least(0)?);
            let stored = Some(bonds.get()?).filter(|it| it.is_empty() || it.len() >= BOND_LEN);
            let stored = Bond::read_all(stored.ok_or(PQAIR_ERROR_KEY)?).map(Ok);
            // SAFETY: both go to the machine that is made here.
            let (kems, bonds) = unsafe { (state.offer(config)?, state.1.bonds.fill(stored)?) };
            let Some(kems) = kems else {
                return inner(Pairing::bonded_only(bonds, buffer), false, (0, span));
            };
            let backoff = backoff.ok_or(PQAIR_ERROR_NULL)?.get()?;
            let mut pairing = Pairing::new(kems, config.policy()?, backoff, buffer);
            if let (Ok(pairing), [_, ..]) = (&mut pairing, bonds) {
                pairing.accept_bonds(bonds).map_err(Coded::code)?;
            }
            inner(pairing, matches!(kems, Kems::Decapsulators(_)), (kems.scratch_words(), span))
        })
    })
}

/// Returns `PQAIR_ERROR_KEY` if a stored bond is damaged.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_check_bond(bond: pqair_bytes) -> c_int {
    on(Some(bond), |bond| {
        leaving_no_copy(|| Bond::from_bytes(bond.get()?).map(drop).map_err(Coded::code))
    })
}

/// Makes a central that reconnects with a stored bond. It keeps `buffer`, of at least
/// `PQAIR_BLE_MIN_BUFFER_LEN` bytes. Call `pqair_ble_renew_bond` next, for forward secrecy.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_init_reconnect(
    pairing: Option<&pqair_pairing>,
    bond: pqair_bytes,
    buffer: pqair_buffer,
) -> c_int {
    on(pairing, |state| {
        state.init(|| {
            apart(&[buffer.span()], &[bond.span(), Span::new(state, 1)])?;
            let stored = Bond::read_all(bond.exactly::<BOND_LEN>()?).map(Ok);
            // SAFETY: it goes to the machine that is made here.
            let bonds = unsafe { state.1.bonds.fill(stored) }?;
            let bond = bonds.first().ok_or(PQAIR_ERROR_NULL)?;
            inner(Pairing::reconnect(bond, buffer.at_least(0)?), true, (0, buffer.span()))
        })
    })
}

/// Before the start, makes the pairing depend on the 32 bytes that are printed on the peripheral.
/// A failure cancels the pairing, which would otherwise go on without them.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_use_printed_secret(
    pairing: Option<&pqair_pairing>,
    secret: pqair_bytes,
) -> c_int {
    guard(pairing, |pairing| {
        let secret = PrintedSecret::from_bytes(secret.exactly()?).map_err(Coded::code)?;
        pairing.use_printed_secret(&secret).map_err(Coded::code)
    })
}

/// Before the start, refuses a pairing that would be weaker than the stored bond that it replaces.
/// Any pairing may replace a damaged one. A failure cancels the pairing.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_replacing(pairing: Option<&pqair_pairing>, bond: pqair_bytes) -> c_int {
    guard(pairing, |pairing| {
        let stored = Some(bond.get()?).filter(|it| it.len() == BOND_LEN).ok_or(PQAIR_ERROR_KEY)?;
        Bond::read_all(stored).try_for_each(|bond| pairing.replacing(&bond)).map_err(Coded::code)
    })
}

/// Begins, once the central has subscribed or the channel is open.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_start(
    pairing: Option<&pqair_pairing>,
    link: Option<&pqair_ble_link>,
) -> c_int {
    with(pairing, |it| {
        let &pqair_ble_link { mtu, l2cap, window } = link.ok_or(PQAIR_ERROR_NULL)?;
        let (link, incoming) = match (l2cap, it.is_central) {
            (true, _) => (Link::l2cap(mtu), Route::L2cap),
            (_, true) => (Link::gatt(mtu), Route::Notify(PairToCentral)),
            _ => (Link::gatt(mtu), Route::WriteCommand(PairToPeripheral)),
        };
        let link = if window == 0 { link } else { link.with_window(window) };
        it.pairing.start(link).map_err(Coded::code)?;
        it.incoming = Some(incoming);
        Ok(())
    })
}

/// Follows an exchange of the ATT MTU that comes after the start.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_set_mtu(pairing: Option<&pqair_pairing>, att_mtu: u16) -> c_int {
    with(pairing, |it| it.incoming.map(|_| it.pairing.set_mtu(att_mtu)).ok_or(PQAIR_ERROR_ORDER))
}

/// Takes one whole value of the peer's, or the next bytes of the L2CAP channel, however they are
/// cut. This does no slow work.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_receive(
    pairing: Option<&pqair_pairing>,
    frame: pqair_bytes,
    now_ms: u64,
) -> c_int {
    if_apart(pairing, &[frame.span()], || {
        with(pairing, |it| {
            it.pairing.receive(
                it.incoming.ok_or(PQAIR_ERROR_ORDER)?,
                frame.get()?,
                instant(now_ms),
            );
            Ok(())
        })
    })
}

/// Writes the next frame, of at most the length of `out`, and returns its length or 0. A central
/// writes it without a response, and a peripheral notifies it. Call this only when the stack can
/// take one. `out` needs 20 bytes, and `PQAIR_BLE_MAX_FRAME_LEN` are always enough.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_poll_transmit(
    pairing: Option<&pqair_pairing>,
    out: pqair_buffer,
    now_ms: u64,
) -> c_int {
    if_apart(pairing, &[out.span()], || {
        with(pairing, |it| {
            let frame = it.pairing.poll_transmit(out.at_least(MIN_FRAME_LEN)?, instant(now_ms));
            Ok(frame.map_or(0, |(_, len)| len))
        })
    })
}

/// After a new pairing has connected, writes the bond to store and returns `PQAIR_BOND_LEN`. It is
/// a secret.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_new_bond(pairing: Option<&pqair_pairing>, out: pqair_buffer) -> c_int {
    if_apart(pairing, &[out.span()], || {
        with(pairing, |it| {
            leaving_no_copy(|| out.put(it.pairing.new_bond().ok_or(PQAIR_ERROR_ORDER)?.as_bytes()))
        })
    })
}

/// After a reconnection, returns the place among `bonds` of the one that the peer holds.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_bond_used(pairing: Option<&pqair_pairing>) -> c_int {
    with(pairing, |it| {
        it.pairing.bond_used().ok_or(PQAIR_ERROR_ORDER)?;
        // A central has only the one.
        Ok(it.pairing.bond_place().unwrap_or(0))
    })
}

/// Encrypts a message of at most `PQAIR_BLE_MAX_MESSAGE_LEN` bytes, to be sent in frames.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_send(pairing: Option<&pqair_pairing>, message: pqair_bytes) -> c_int {
    if_apart(pairing, &[message.span()], || {
        with(pairing, |it| it.pairing.send(message.get()?).map_err(Coded::code))
    })
}

/// Returns whether the peer has proved that it has all that was sent, and has connected too.
/// `PQAIR_ERROR_INCOMPATIBLE` says that it gives no receipts, so that only its reply can tell.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_is_delivered(pairing: Option<&pqair_pairing>) -> c_int {
    with(pairing, |it| match it.pairing.delivery() {
        _ if it.pairing.outcome().is_none() => Err(PQAIR_ERROR_ORDER),
        Delivery::Pending => Ok(false),
        Delivery::Confirmed => Ok(true),
        Delivery::Unknown => Err(PQAIR_ERROR_INCOMPATIBLE),
    })
}

/// Decrypts the peer's next message into `out`, of `PQAIR_BLE_MAX_MESSAGE_LEN` bytes, and returns
/// whether there was one. Ask after each frame and each slow step, since the next is held back.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_read(
    pairing: Option<&pqair_pairing>,
    out: pqair_buffer,
    len: Option<&mut usize>,
) -> c_int {
    if_apart(pairing, &[out.span()], || {
        with(pairing, |it| {
            let len = len.ok_or(PQAIR_ERROR_NULL)?;
            out.at_least(PQAIR_BLE_MAX_MESSAGE_LEN)?;
            let message = it.pairing.read();
            *len = out.put(message.unwrap_or_default())?;
            Ok(message.is_some())
        })
    })
}

/// Fills `out` with a key for the application. Both ends get the same for one `label`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_export_key(
    pairing: Option<&pqair_pairing>,
    label: pqair_bytes,
    out: pqair_buffer,
) -> c_int {
    if_apart(pairing, &[label.span(), out.span()], || {
        with(pairing, |it| {
            it.pairing.export_key(label.get()?, out.at_least(1)?).map_err(Coded::code)
        })
    })
}
