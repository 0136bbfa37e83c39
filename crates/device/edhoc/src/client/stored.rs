//! Keeping the context through a reset (RFC 8613, appendix B.1.1).
//!
//! The record holds a sequence number that has not been reached, and the context refuses to reach
//! it. So no nonce comes twice, whenever power fails and whatever the caller forgets to call.

use pqair_crypto::Secret;
use pqair_storage::{Error, Kind, Record, Slot, Storage};
use pqair_time::Instant;

use super::Client;
use crate::edhoc::Config;
use crate::oscore::{Context, SEQUENCE_END, STORED_LEN};

/// Sequence numbers that one write reserves. More are reserved when half are left.
const RESERVE: u64 = 4096;
/// The first number that is not reserved, the thumbprint of our credential, and the context.
const RECORD_LEN: usize = 8 + 8 + STORED_LEN;

/// Bytes of each of the two slots in which a context is [saved](Client::save).
pub const SLOT_LEN: usize = Record::slot_len(RECORD_LEN);

impl<K: AsMut<[u8]>, B: AsRef<[u8]> + AsMut<[u8]>> Client<K, B> {
    /// Takes up the context that was saved in `slot` and the one after it, and says whether it has.
    /// Call it once after a reset, before any request. It writes the record once.
    ///
    /// A context is dropped if the server's chain may have expired, or if `config` has another
    /// credential of ours. If the trust has changed, call [`forget`](Self::forget) instead. After an
    /// error the client works as a new one does.
    pub fn restore(
        &mut self,
        storage: &mut dyn Storage,
        slot: Slot,
        config: &Config<'_>,
        now: Instant,
    ) -> Result<bool, Error> {
        if self.is_busy() || self.contexts.newest().is_keyed() {
            return Ok(false);
        }
        let (record, mut bytes) = (record(slot), Secret::<RECORD_LEN>::zeroed());
        let Some(len) = record.load(storage, bytes.expose_mut())? else { return Ok(false) };
        let context = self.contexts.confirmed();
        let mut import = || {
            let (next, rest) = bytes.expose().get(..len)?.split_first_chunk()?;
            let (owner, stored) = rest.split_first_chunk()?;
            let next = u64::from_le_bytes(*next);
            (next < SEQUENCE_END && *owner == thumbprint(config)).then_some(())?;
            context.import(stored, config, 0)?;
            context.expires = now + config.time_left(context.not_after())?;
            context.reserve(next..next);
            Some(())
        };
        let restored = match import() {
            Some(()) => write(context, storage, record, config).map(|()| true),
            None => record.remove(storage).map(|()| false),
        };
        if restored != Ok(true) {
            context.clear();
        }
        restored
    }

    /// Brings the record in `slot` and the one after it up to date. Call it whenever a request or a
    /// handshake has ended. It writes only for a new context, and once in 2,048 datagrams.
    ///
    /// A context that has been saved stops when it has used the numbers that were reserved, and the
    /// client then runs EDHOC again. Never copy the slots, or put old contents back.
    pub fn save(
        &mut self,
        storage: &mut dyn Storage,
        slot: Slot,
        config: &Config<'_>,
    ) -> Result<(), Error> {
        let context = self.contexts.confirmed();
        let numbers = context.numbers();
        let is_ample = numbers.start + RESERVE / 2 <= numbers.end || numbers.end == SEQUENCE_END;
        if !context.is_keyed() || context.is_stored && is_ample {
            return Ok(());
        }
        write(context, storage, record(slot), config)
    }

    /// Wipes the context, here and in the storage. The next request runs EDHOC.
    pub fn forget(&mut self, storage: &mut dyn Storage, slot: Slot) -> Result<(), Error> {
        self.cancel();
        self.contexts.both.iter_mut().for_each(Context::clear);
        record(slot).remove(storage)
    }
}

const fn record(slot: Slot) -> Record {
    Record::new(Kind::OSCORE_CONTEXT, slot)
}

fn thumbprint(config: &Config<'_>) -> [u8; 8] {
    config.identities().first().map_or([0; 8], |own| own.credential().thumbprint())
}

fn write(
    context: &mut Context,
    storage: &mut dyn Storage,
    record: Record,
    config: &Config<'_>,
) -> Result<(), Error> {
    let (numbers, mut stored) = (context.numbers(), Secret::zeroed());
    let end = (numbers.start + RESERVE).min(SEQUENCE_END);
    // A write that fails may leave the old record or the new, so the lower end holds until then.
    context.reserve(numbers.start..end.min(numbers.end));
    context.export(&mut stored);
    record.save(storage, &[&end.to_le_bytes(), &thumbprint(config), stored.expose()])?;
    context.reserve(numbers.start..end);
    context.is_stored = true;
    Ok(())
}
