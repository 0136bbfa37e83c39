//! A client's context in the firmware's flash.

use core::ffi::c_int;

use ::pqair_storage::Slot;

use super::{Inner, pqair_client, with};
use crate::error::Coded;
use crate::memory::instant;
use crate::storage::{pqair_storage, storage as checked};

/// Takes up the context that was saved in `first_slot` and the one after it, and returns whether it
/// has. Call it once after `pqair_client_init`. It writes the record once.
///
/// A context is dropped if the server's chain had expired by `unix_time`, or if `credential` has
/// changed. If the trust has changed, call `pqair_client_forget` instead. After an error the client
/// works as a new one does.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_restore(
    client: Option<&pqair_client>,
    storage: Option<&pqair_storage>,
    first_slot: u16,
    now_ms: u64,
) -> c_int {
    with(client, |Inner { client, end, .. }| {
        let (mut storage, mut is_restored) = (checked(storage)?, false);
        end.configured(&mut |config| {
            let restored = client.restore(&mut storage, Slot(first_slot), config, instant(now_ms));
            restored.map(|it| is_restored = it).map_err(Coded::code)
        })?;
        Ok(is_restored)
    })
}

/// Brings the saved context up to date. Call it whenever a request or a handshake has ended. It
/// writes only for a new context, and once in 2,048 datagrams. Never copy the slots, or put old
/// contents back.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_save(
    client: Option<&pqair_client>,
    storage: Option<&pqair_storage>,
    first_slot: u16,
) -> c_int {
    with(client, |Inner { client, end, .. }| {
        let (mut storage, slot) = (checked(storage)?, Slot(first_slot));
        end.configured(&mut |config| client.save(&mut storage, slot, config).map_err(Coded::code))
    })
}

/// Wipes the context, in the client and in the storage. The next request runs EDHOC.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_forget(
    client: Option<&pqair_client>,
    storage: Option<&pqair_storage>,
    first_slot: u16,
) -> c_int {
    with(client, |it| {
        it.client.forget(&mut checked(storage)?, Slot(first_slot)).map_err(Coded::code)
    })
}
