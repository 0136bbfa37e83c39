//! A `ble-pair` peripheral's bonds in its flash, and renewing a bond.

use core::ffi::c_int;

use ::pqair_storage::{Slot, Storage};
use pqair_bluetooth::Handshake;
use pqair_bluetooth::ble_pair::{Bond, BondTable};

use crate::ble_pair::{guard, inner, with as with_connection};
use crate::constants::PQAIR_MAX_BONDS;
use crate::error::{
    Coded, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_CONFIG, PQAIR_ERROR_NULL, PQAIR_ERROR_ORDER,
};
use crate::memory::{instant, pqair_buffer, pqair_bytes};
use crate::overlap::{Span, apart};
use crate::pairing::{if_apart, pqair_backoff, pqair_pairing, pqair_pairing_config};
use crate::state::{Returned, State, leaving_no_copy, on};
use crate::storage::{pqair_storage, storage};

/// A peripheral's bonds, each in a place of its own, and the window in which one more may pair. It
/// renews a bond at each reconnection. Power may fail during any call.
pub struct pqair_bond_table(State<Inner>);

struct Inner {
    table: BondTable<'static>,
    storage: &'static pqair_storage,
}

fn with<R: Into<Returned>>(
    table: Option<&pqair_bond_table>,
    work: impl FnOnce(&mut BondTable<'static>, &mut dyn Storage) -> Result<R, pqair_bluetooth::Error>,
) -> i32 {
    on(table, |table| {
        table.0.with(|it| {
            leaving_no_copy(|| work(&mut it.table, &mut it.storage).map_err(Coded::code))
        })
    })
}

/// At start-up, takes up a table of at most `PQAIR_MAX_BONDS` places, with its window closed. It has
/// `PQAIR_BOND_TABLE_SLOTS(capacity)` slots of `PQAIR_BOND_TABLE_SLOT_LEN` bytes. It keeps `storage`
/// and `backoff`, which must have had its `init`, and restores that from the table.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bond_table_init(
    table: Option<&pqair_bond_table>,
    storage: Option<&'static pqair_storage>,
    first_slot: u16,
    capacity: u8,
    backoff: Option<&'static pqair_backoff>,
    now_ms: u64,
) -> c_int {
    on(table, |table| {
        table.0.init(|| {
            let (mut storage, backoff) =
                (self::storage(storage)?, backoff.ok_or(PQAIR_ERROR_NULL)?.get()?);
            if !(1..=PQAIR_MAX_BONDS).contains(&capacity.into()) {
                return Err(PQAIR_ERROR_ARGUMENT);
            }
            let (first, now) = (Slot(first_slot), instant(now_ms));
            let table =
                leaving_no_copy(|| BondTable::open(&mut storage, first, capacity, backoff, now));
            Ok(Inner { table: table.map_err(Coded::code)?, storage })
        })
    })
}

/// Returns whether it has had no bond since the factory, or since a reset. A product that opens its
/// window at start-up should do so only then.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bond_table_is_new(table: Option<&pqair_bond_table>) -> c_int {
    with(table, |table, _| Ok(table.is_new()))
}

/// Lets one central pair, if it begins before `until_ms`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bond_table_open_window(
    table: Option<&pqair_bond_table>,
    until_ms: u64,
) -> c_int {
    with(table, |table, storage| table.open_window(storage, instant(until_ms)))
}

/// Lets nobody pair, not even a central that has begun.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bond_table_close_window(table: Option<&pqair_bond_table>) -> c_int {
    with(table, |table, _| {
        table.close_window();
        Ok(())
    })
}

/// Returns whether a place has a bond. A damaged bond is none.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bond_table_holds(table: Option<&pqair_bond_table>, place: usize) -> c_int {
    with(table, |table, storage| Ok(table.get(storage, place)?.is_some()))
}

/// Adds a bond that `pqair_ble_new_bond` once gave a peripheral, unless the table has it, and returns
/// its place. Then erase the old copy, before any central connects.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bond_table_insert(
    table: Option<&pqair_bond_table>,
    bond: pqair_bytes,
) -> c_int {
    on(Some(bond), |bond| {
        let bytes = bond.get()?;
        let place = with(table, |table, storage| table.insert(storage, &Bond::from_bytes(bytes)?));
        usize::try_from(place).or(Err(place))
    })
}

/// Erases the bond in a place. End its connection too.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bond_table_remove(table: Option<&pqair_bond_table>, place: usize) -> c_int {
    with(table, |table, storage| table.remove(storage, place))
}

/// The factory reset, which erases every bond and closes the window. If power fails, either no bond
/// is touched or the next `init` finishes it. End any connection too.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bond_table_reset(table: Option<&pqair_bond_table>) -> c_int {
    with(table, |table, storage| table.reset(storage))
}

/// Acts on `PQAIR_EVENT_STORE_BOND` and on `PQAIR_EVENT_STORE_BACKOFF`, for a pairing that
/// `pqair_ble_init_with_table` made. A new bond closes the window. If this fails, so does a pairing
/// that has not connected.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bond_table_store(
    table: Option<&pqair_bond_table>,
    pairing: Option<&pqair_pairing>,
    event_kind: u8,
) -> c_int {
    use crate::constants::{PQAIR_EVENT_STORE_BACKOFF, PQAIR_EVENT_STORE_BOND};
    with_connection(pairing, |it| {
        let pairing = &mut it.pairing;
        let status = match event_kind {
            PQAIR_EVENT_STORE_BOND => {
                with(table, |table, storage| table.store_bond(storage, pairing))
            }
            PQAIR_EVENT_STORE_BACKOFF => with(table, |table, storage| {
                // After a success the stored count only stays too high.
                table.store_backoff(storage).inspect_err(|_| {
                    if pairing.outcome().is_none() {
                        pairing.cancel();
                    }
                })
            }),
            _ => PQAIR_ERROR_ARGUMENT,
        };
        usize::try_from(status).or(Err(status))
    })
}

/// Gives the storage and the backoff back.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_bond_table_wipe(table: Option<&pqair_bond_table>) -> c_int {
    on(table, |table| table.0.wipe())
}

/// Makes the peripheral's end of one connection, which keeps `buffer` and the table's backoff. The
/// holders of the table's bonds may reconnect. Returns whether the window is open, so that a central
/// may also pair, as `config` says.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_init_with_table(
    pairing: Option<&pqair_pairing>,
    config: Option<&pqair_pairing_config>,
    table: Option<&pqair_bond_table>,
    buffer: pqair_buffer,
    now_ms: u64,
) -> c_int {
    on(pairing, |state| {
        let (mut is_open, now) = (false, instant(now_ms));
        state.init(|| {
            let (config, table) = config.zip(table).ok_or(PQAIR_ERROR_NULL)?;
            apart(&[buffer.span()], &[Span::new(state, 1), Span::new(table, 1)])?;
            // SAFETY: both go to the machine that is made here.
            let (kems, bonds) = unsafe { (state.offer(config)?, state.1.bonds.all(|| Bond::NONE)) };
            let (kems, policy) = (kems.ok_or(PQAIR_ERROR_CONFIG)?, config.policy()?);
            table.0.with(|it| {
                is_open = it.table.is_window_open(now);
                let pairing = it.table.accept(
                    &mut it.storage,
                    (kems, policy),
                    bonds,
                    buffer.at_least(0)?,
                    now,
                );
                inner(pairing, false, (kems.scratch_words(), buffer.span()))
            })
        })?;
        Ok(is_open)
    })
}

/// Before the start of a pairing that has no table, promises to act on `PQAIR_EVENT_STORE_BOND`. A
/// reconnection with a peer that does so too then renews the bond. Without that, a stolen bond opens
/// every recorded reconnection. A failure cancels the pairing.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_renew_bond(pairing: Option<&pqair_pairing>) -> c_int {
    guard(pairing, |pairing| pairing.renew_bond().map_err(Coded::code))
}

/// After `PQAIR_EVENT_STORE_BOND`, writes the bond to store and returns `PQAIR_BOND_LEN`. In a
/// reconnection it takes the place of the old one, of which no copy may remain.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_bond_to_store(
    pairing: Option<&pqair_pairing>,
    out: pqair_buffer,
) -> c_int {
    if_apart(pairing, &[out.span()], || {
        with_connection(pairing, |it| {
            leaving_no_copy(|| {
                out.put(it.pairing.bond_to_store().ok_or(PQAIR_ERROR_ORDER)?.as_bytes())
            })
        })
    })
}

/// Says that a loss of power can no longer undo the storing, and lets the handshake go on. If the
/// storing has failed, cancel instead: the old bond and the new one both still serve.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_bond_stored(pairing: Option<&pqair_pairing>) -> c_int {
    with_connection(pairing, |it| it.pairing.bond_stored().map_err(Coded::code))
}

/// Returns whether a reconnection has connected, and both ends have stored the next bond.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_has_renewed(pairing: Option<&pqair_pairing>) -> c_int {
    with_connection(pairing, |it| Ok(it.pairing.has_renewed()))
}

/// Once a peripheral has connected, returns the place of the peer's bond in its table, new or not.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_ble_bond_place(pairing: Option<&pqair_pairing>) -> c_int {
    with_connection(pairing, |it| it.pairing.bond_place().ok_or(PQAIR_ERROR_ORDER))
}
