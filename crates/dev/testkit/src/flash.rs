use pqair_storage::{Error, MappedStorage, Slot, Storage, WRITE_LEN};

/// NOR flash whose power can fail at any byte of an erase or a write.
///
/// It panics on a write that real flash would not take: unaligned, or over bytes not erased.
#[derive(Debug, Clone)]
pub struct Flash {
    slots: Vec<Vec<u8>>,
    /// Bytes that can still be changed, if power is to fail.
    power: Option<usize>,
    is_off: bool,
    /// How often a slot has been erased.
    pub erases: usize,
}

impl Flash {
    /// Slots that hold neither records nor erased bytes.
    pub fn new(slots: usize, slot_len: usize) -> Self {
        Self { slots: vec![vec![0x5a; slot_len]; slots], power: None, is_off: false, erases: 0 }
    }

    /// After this many more bytes are erased or written, the next is garbled and all calls fail.
    pub fn cut_power_after(&mut self, bytes: usize) {
        self.power = Some(bytes);
    }

    /// Whether power has failed.
    pub fn is_off(&self) -> bool {
        self.is_off
    }

    /// Makes it work again.
    pub fn restore_power(&mut self) {
        (self.power, self.is_off) = (None, false);
    }

    /// A slot's bytes, to read or to damage.
    pub fn slot_mut(&mut self, slot: Slot) -> &mut [u8] {
        &mut self.slots[usize::from(slot.0)]
    }

    fn part(&mut self, slot: Slot, offset: usize, len: usize) -> Result<&mut [u8], Error> {
        if self.is_off {
            return Err(Error::Failed);
        }
        let slot = self.slots.get_mut(usize::from(slot.0));
        slot.and_then(|it| it.get_mut(offset..offset + len)).ok_or(Error::TooLong)
    }

    fn change(&mut self, slot: Slot, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let count = self.power.map_or(bytes.len(), |left| left.min(bytes.len()));
        let part = self.part(slot, offset, bytes.len())?;
        part[..count].copy_from_slice(&bytes[..count]);
        if let Some(torn) = part.get_mut(count) {
            *torn = *torn & 0xf0 | bytes[count] & 0x0f;
            self.is_off = true;
            return Err(Error::Failed);
        }
        self.power = self.power.map(|left| left - count);
        Ok(())
    }
}

impl MappedStorage for Flash {
    fn slot(&self, slot: Slot) -> &[u8] {
        self.slots.get(usize::from(slot.0)).map_or(&[], Vec::as_slice)
    }
}

impl Storage for Flash {
    fn read(&mut self, slot: Slot, offset: usize, out: &mut [u8]) -> Result<(), Error> {
        self.part(slot, offset, out.len()).map(|part| out.copy_from_slice(part))
    }

    fn erase(&mut self, slot: Slot) -> Result<(), Error> {
        self.erases += 1;
        self.change(slot, 0, &vec![0xff; self.slots[0].len()])
    }

    fn write(&mut self, slot: Slot, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        assert_eq!((offset % WRITE_LEN, bytes.len() % WRITE_LEN), (0, 0), "an unaligned write");
        let is_erased = self.part(slot, offset, bytes.len())?.iter().all(|byte| *byte == 0xff);
        assert!(is_erased, "a write over bytes that are not erased");
        self.change(slot, offset, bytes)
    }
}
