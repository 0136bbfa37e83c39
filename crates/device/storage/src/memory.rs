use core::fmt;

use crate::{Error, MappedStorage, Slot, Storage};

/// Slots in RAM, for memory that a reset spares, and for trials.
pub struct MemoryStorage<B> {
    bytes: B,
    slot_len: usize,
}

impl<B: AsMut<[u8]>> MemoryStorage<B> {
    /// Divides `bytes` into slots of `slot_len` bytes, and keeps what they hold.
    pub const fn new(bytes: B, slot_len: usize) -> Self {
        Self { bytes, slot_len }
    }

    fn part(&mut self, slot: Slot, offset: usize, len: usize) -> Result<&mut [u8], Error> {
        let start = usize::from(slot.0).saturating_mul(self.slot_len);
        let slot = self.bytes.as_mut().get_mut(start..).and_then(|it| it.get_mut(..self.slot_len));
        slot.and_then(|it| it.get_mut(offset..)?.get_mut(..len)).ok_or(Error::TooLong)
    }
}

impl<B: AsMut<[u8]>> Storage for MemoryStorage<B> {
    fn read(&mut self, slot: Slot, offset: usize, out: &mut [u8]) -> Result<(), Error> {
        let stored = self.part(slot, offset, out.len())?;
        out.iter_mut().zip(stored).for_each(|(to, from)| *to = *from);
        Ok(())
    }

    fn erase(&mut self, slot: Slot) -> Result<(), Error> {
        self.part(slot, 0, self.slot_len).map(|stored| stored.fill(0xff))
    }

    fn write(&mut self, slot: Slot, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let stored = self.part(slot, offset, bytes.len())?;
        stored.iter_mut().zip(bytes).for_each(|(to, from)| *to = *from);
        Ok(())
    }
}

impl<B: AsRef<[u8]> + AsMut<[u8]>> MappedStorage for MemoryStorage<B> {
    fn slot(&self, slot: Slot) -> &[u8] {
        let start = usize::from(slot.0).saturating_mul(self.slot_len);
        self.bytes.as_ref().get(start..).and_then(|it| it.get(..self.slot_len)).unwrap_or_default()
    }
}

impl<B> fmt::Debug for MemoryStorage<B> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("MemoryStorage").field("slot_len", &self.slot_len).finish_non_exhaustive()
    }
}
