//! The firmware's flash, and records of the application's own in it.

use core::ffi::{c_int, c_void};

use ::pqair_storage::{Error, Kind, Record, Slot, Storage};

use crate::error::{Coded, Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_BUFFER, PQAIR_ERROR_NULL};
use crate::memory::{pqair_buffer, pqair_bytes};
use crate::state::on;

/// Numbered slots that keep their bytes without power, such as pages of flash or files. Each
/// callback returns 0, or anything else for a failure, and is never asked for what is out of bounds.
///
/// After an erase, the library writes a slot once, from its start to its end. If power fails during
/// an erase or a write, that slot may hold anything, but no other may change.
#[repr(C)]
pub struct pqair_storage {
    /// Fills all of `out`. What was never written may read as anything.
    read: Option<
        extern "C" fn(context: *mut c_void, slot: u16, offset: usize, out: pqair_buffer) -> c_int,
    >,
    /// Destroys what the slot holds, for good.
    erase: Option<extern "C" fn(context: *mut c_void, slot: u16) -> c_int>,
    /// The offset and the length are multiples of `PQAIR_STORAGE_WRITE_LEN`.
    write: Option<
        extern "C" fn(context: *mut c_void, slot: u16, offset: usize, bytes: pqair_bytes) -> c_int,
    >,
    /// Null, or called after the last write to a slot. A loss of power must then not undo those.
    flush: Option<extern "C" fn(context: *mut c_void, slot: u16) -> c_int>,
    context: *mut c_void,
    /// Bytes of each slot. `PQAIR_SLOT_LEN` gives what a record needs.
    pub(crate) slot_len: usize,
    slot_count: u16,
}

/// The caller's storage, unless it or a callback that it needs is null.
pub(crate) fn storage(given: Option<&pqair_storage>) -> Outcome<&pqair_storage> {
    let is_whole =
        |it: &&pqair_storage| it.read.is_some() && it.erase.is_some() && it.write.is_some();
    given.filter(is_whole).ok_or(PQAIR_ERROR_NULL)
}

impl pqair_storage {
    /// Runs a callback on `len` bytes from `offset`, if the slot has them.
    fn call(
        &self,
        slot: Slot,
        (offset, len): (usize, usize),
        callback: impl FnOnce() -> Option<c_int>,
    ) -> Result<(), Error> {
        if slot.0 >= self.slot_count || offset.saturating_add(len) > self.slot_len {
            return Err(Error::TooLong);
        }
        if callback() == Some(0) { Ok(()) } else { Err(Error::Failed) }
    }
}

impl Storage for &pqair_storage {
    fn read(&mut self, slot: Slot, offset: usize, out: &mut [u8]) -> Result<(), Error> {
        self.call(slot, (offset, out.len()), || {
            Some(self.read?(self.context, slot.0, offset, pqair_buffer::of(out)))
        })
    }

    fn erase(&mut self, slot: Slot) -> Result<(), Error> {
        self.call(slot, (0, 0), || Some(self.erase?(self.context, slot.0)))
    }

    fn write(&mut self, slot: Slot, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        self.call(slot, (offset, bytes.len()), || {
            Some(self.write?(self.context, slot.0, offset, pqair_bytes::of(bytes)))
        })
    }

    fn flush(&mut self, slot: Slot) -> Result<(), Error> {
        self.call(slot, (0, 0), || Some(self.flush.map_or(0, |flush| flush(self.context, slot.0))))
    }
}

/// A value of the application's own, which is replaced whole or not at all.
#[repr(C)]
pub struct pqair_record {
    storage: Option<&'static pqair_storage>,
    /// The first of its `PQAIR_RECORD_SLOTS` slots.
    first_slot: u16,
    /// What it holds, from 0 to 127.
    kind: u8,
    /// The newest version of its format. A record of a later one is refused.
    version: u8,
}

impl pqair_record {
    fn open(&self) -> Outcome<(Record, &pqair_storage)> {
        let kind = (self.kind < 128).then(|| Kind::application(self.kind, self.version));
        let record = Record::new(kind.ok_or(PQAIR_ERROR_ARGUMENT)?, Slot(self.first_slot));
        Ok((record, storage(self.storage)?))
    }
}

/// Makes `content` the record. If this fails, or power does, the record is the old one or the new.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_record_save(record: Option<&pqair_record>, content: pqair_bytes) -> c_int {
    on(record, |record| {
        let (record, mut storage) = record.open()?;
        record.save(&mut storage, &[content.get()?]).map_err(Coded::code)
    })
}

/// Reads the record into `out`, and returns whether there is one. A damaged record is none.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_record_load(
    record: Option<&pqair_record>,
    out: pqair_buffer,
    len: Option<&mut usize>,
) -> c_int {
    on(record, |record| {
        let ((record, mut storage), len) = (record.open()?, len.ok_or(PQAIR_ERROR_NULL)?);
        let Some(found) = record.find(&mut storage).map_err(Coded::code)? else { return Ok(false) };
        let out = out.at_least(0)?.get_mut(..found.content_len()).ok_or(PQAIR_ERROR_BUFFER)?;
        found.read(&mut storage, 0, out).map_err(Coded::code)?;
        *len = out.len();
        Ok(true)
    })
}

/// Erases the record's slots, whatever they hold.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_record_remove(record: Option<&pqair_record>) -> c_int {
    on(record, |record| {
        let (record, mut storage) = record.open()?;
        record.remove(&mut storage).map_err(Coded::code)
    })
}
