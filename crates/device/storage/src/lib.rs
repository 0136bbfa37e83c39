//! What must outlive a reset.
//!
//! Firmware implements [`Storage`] over its flash. The library keeps each [`Record`] in two of its
//! slots, with a version and a checksum, so power may fail during any call.

#![no_std]

mod memory;
mod record;

pub use memory::MemoryStorage;
pub use record::{Found, Kind, Record, SingleRecord};

/// Each write begins at a multiple of this many bytes, and is a multiple of it long.
pub const WRITE_LEN: usize = 32;

/// The number of a region that can be erased by itself, such as a page of flash or a file.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Slot(pub u16);

/// Numbered slots that keep their bytes without power.
///
/// After an erase, the library writes a slot once, from its start to its end. If power fails
/// during an erase or a write, that slot may hold anything, but no other may change.
pub trait Storage {
    /// Fills `out` from `offset` on. What was never written may read as anything.
    fn read(&mut self, slot: Slot, offset: usize, out: &mut [u8]) -> Result<(), Error>;

    /// Destroys what the slot holds, for good.
    fn erase(&mut self, slot: Slot) -> Result<(), Error>;

    /// Writes `bytes` at `offset`. Past the slot's end it fails with [`Error::TooLong`].
    fn write(&mut self, slot: Slot, offset: usize, bytes: &[u8]) -> Result<(), Error>;

    /// Follows the last write to a slot. Once it returns, a loss of power must not undo those.
    fn flush(&mut self, slot: Slot) -> Result<(), Error> {
        let _ = slot;
        Ok(())
    }
}

/// [`Storage`] that the processor can address, as it can a microcontroller's own flash. What is
/// kept there takes no RAM to use.
pub trait MappedStorage: Storage {
    /// All the bytes of a slot, or none if there is no such slot.
    fn slot(&self, slot: Slot) -> &[u8];
}

/// Why a record could not be read or written.
#[derive(Debug, Clone, Copy, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The flash or the file system has failed.
    #[error("the storage failed")]
    Failed,
    /// There is no such slot, or it or a buffer is too short.
    #[error("a record does not fit its slot of the storage")]
    TooLong,
    /// The slot holds a whole record of another kind.
    #[error("a slot of the storage holds a record of another kind")]
    WrongKind,
    /// A later release wrote the record.
    #[error("a stored record is from a newer version of pqair")]
    NewerVersion,
}
