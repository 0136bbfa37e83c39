//! A record in two slots. A slot holds a header, the content, a CRC-32C of both, and padding.

mod single;

use crc::{CRC_32_ISCSI, Crc, NoTable};
pub use single::SingleRecord;
use zeroize::Zeroizing;

use crate::{Error, Slot, Storage, WRITE_LEN};

const MAGIC: [u8; 2] = *b"pq";
/// The magic, the kind, its version, the content's length and the generation.
const HEADER_LEN: usize = 8;
const CHECKSUM_LEN: usize = 4;
static CRC: Crc<u32, NoTable> = Crc::<u32, NoTable>::new(&CRC_32_ISCSI);

/// What a record holds, and the newest version of its format.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Kind {
    number: u8,
    version: u8,
}

impl Kind {
    /// An OSCORE context.
    pub const OSCORE_CONTEXT: Self = Self { number: 1, version: 1 };
    /// A TLS ticket.
    pub const TLS_TICKET: Self = Self { number: 2, version: 1 };
    /// A bond of `ble-pair`.
    pub const BOND: Self = Self { number: 3, version: 1 };
    /// A certificate, or its key.
    pub const CREDENTIAL: Self = Self { number: 4, version: 1 };
    /// Trust anchors.
    pub const TRUST_ANCHORS: Self = Self { number: 5, version: 1 };
    /// What a table of bonds keeps beside its bonds.
    pub const BOND_TABLE: Self = Self { number: 6, version: 1 };

    /// One of the application's own, which has the numbers up to 127.
    pub const fn application(number: u8, version: u8) -> Self {
        Self { number: number | 0x80, version }
    }
}

/// A value that is replaced whole or not at all.
///
/// A new one goes to the slot that is free, and then the old one is erased. So a record that is
/// damaged later is missing, and never turns back into an older one.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Record {
    kind: Kind,
    first: Slot,
}

/// A record whose checksum holds.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Found {
    slot: Slot,
    kind: Kind,
    len: u16,
    generation: u16,
}

impl Record {
    /// The slots that one record takes.
    pub const SLOTS: u16 = 2;

    /// The record that lives in `first` and the slot after it.
    pub const fn new(kind: Kind, first: Slot) -> Self {
        Self { kind, first }
    }

    /// Bytes that each of its slots needs for a content of `len` bytes.
    pub const fn slot_len(len: usize) -> usize {
        (HEADER_LEN + len + CHECKSUM_LEN).next_multiple_of(WRITE_LEN)
    }

    /// Finds the record, if there is one. It finishes a [`save`](Self::save) that was cut short.
    pub fn find(&self, storage: &mut dyn Storage) -> Result<Option<Found>, Error> {
        let [first, second] = self.slots();
        let pair = [check(storage, first)?, check(storage, second)?];
        if pair.iter().flatten().any(|found| found.kind.number != self.kind.number) {
            return Err(Error::WrongKind);
        }
        if pair.iter().flatten().any(|found| found.kind.version > self.kind.version) {
            return Err(Error::NewerVersion);
        }
        let [Some(a), Some(b)] = pair else { return Ok(pair[0].or(pair[1])) };
        let (old, new) = if b.generation == a.generation.wrapping_add(1) { (a, b) } else { (b, a) };
        storage.erase(old.slot)?;
        Ok(Some(new))
    }

    /// Reads all of the record into `out`, and returns its length.
    pub fn load(&self, storage: &mut dyn Storage, out: &mut [u8]) -> Result<Option<usize>, Error> {
        let Some(found) = self.find(storage)? else { return Ok(None) };
        found.read(storage, 0, out.get_mut(..found.content_len()).ok_or(Error::TooLong)?)?;
        Ok(Some(found.content_len()))
    }

    /// Makes `pieces`, one after another, the record. If this fails, or power does, the record is
    /// either the old one or the new.
    pub fn save(&self, storage: &mut dyn Storage, pieces: &[&[u8]]) -> Result<(), Error> {
        let (old, [first, second]) = (self.find(storage)?, self.slots());
        let slot = if old.is_some_and(|old| old.slot == first) { second } else { first };
        let generation = old.map_or(0, |old| old.generation.wrapping_add(1));
        write(storage, slot, self.kind, generation, pieces)?;
        old.map_or(Ok(()), |old| storage.erase(old.slot))
    }

    /// Erases the record, whatever its kind or version.
    pub fn remove(&self, storage: &mut dyn Storage) -> Result<(), Error> {
        // Of two whole copies the older goes first, so that a loss of power cannot bring it back.
        let _ = self.find(storage);
        self.slots().into_iter().try_for_each(|slot| storage.erase(slot))
    }

    fn slots(&self) -> [Slot; 2] {
        [self.first, Slot(self.first.0.wrapping_add(1))]
    }
}

impl Found {
    /// Bytes of its content.
    pub fn content_len(&self) -> usize {
        self.len.into()
    }

    /// Fills `out` from its content, from `offset` on.
    pub fn read(
        &self,
        storage: &mut dyn Storage,
        offset: usize,
        out: &mut [u8],
    ) -> Result<(), Error> {
        if offset.saturating_add(out.len()) > self.content_len() {
            return Err(Error::TooLong);
        }
        storage.read(self.slot, HEADER_LEN + offset, out)
    }
}

/// Erases a slot, and writes a record to it.
fn write(
    storage: &mut dyn Storage,
    slot: Slot,
    Kind { number, version }: Kind,
    generation: u16,
    pieces: &[&[u8]],
) -> Result<(), Error> {
    let len = pieces.iter().map(|piece| piece.len()).sum::<usize>();
    let [len_0, len_1] = u16::try_from(len).map_err(|_| Error::TooLong)?.to_le_bytes();
    let [age_0, age_1] = generation.to_le_bytes();
    let header = [MAGIC[0], MAGIC[1], number, version, len_0, len_1, age_0, age_1];

    storage.erase(slot)?;
    let mut writer = Writer { storage, slot, at: 0, chunk: Zeroizing::new([0; WRITE_LEN]) };
    let mut digest = CRC.digest();
    for piece in [&header[..]].iter().chain(pieces) {
        digest.update(piece);
        writer.push(piece)?;
    }
    writer.push(&digest.finalize().to_le_bytes())?;
    while !writer.at.is_multiple_of(WRITE_LEN) {
        writer.push(&[0xff])?;
    }
    storage.flush(slot)?;
    // Worn flash may take a write and not hold it.
    check(storage, slot)?.map(drop).ok_or(Error::Failed)
}

/// The record in one slot, if it is whole.
fn check(storage: &mut dyn Storage, slot: Slot) -> Result<Option<Found>, Error> {
    let mut header = [0; HEADER_LEN];
    storage.read(slot, 0, &mut header)?;
    let [magic_0, magic_1, number, version, len_0, len_1, age_0, age_1] = header;
    if [magic_0, magic_1] != MAGIC {
        return Ok(None);
    }
    let (len, generation) =
        (u16::from_le_bytes([len_0, len_1]), u16::from_le_bytes([age_0, age_1]));
    let found = Found { slot, kind: Kind { number, version }, len, generation };
    match has_checksum(storage, slot, HEADER_LEN + found.content_len()) {
        // A damaged length may lead past the slot's end.
        Ok(false) | Err(Error::TooLong) => Ok(None),
        checked => checked.map(|_| Some(found)),
    }
}

/// Whether the first `len` bytes of a slot are followed by their checksum.
fn has_checksum(storage: &mut dyn Storage, slot: Slot, len: usize) -> Result<bool, Error> {
    let (mut chunk, mut digest) = (Zeroizing::new([0; WRITE_LEN]), CRC.digest());
    let mut at = 0;
    while at < len {
        let part = &mut chunk[..WRITE_LEN.min(len - at)];
        storage.read(slot, at, part)?;
        digest.update(part);
        at += WRITE_LEN;
    }
    let mut stored = [0; CHECKSUM_LEN];
    storage.read(slot, len, &mut stored)?;
    Ok(u32::from_le_bytes(stored) == digest.finalize())
}

/// Gathers bytes into aligned writes.
struct Writer<'a> {
    storage: &'a mut dyn Storage,
    slot: Slot,
    at: usize,
    chunk: Zeroizing<[u8; WRITE_LEN]>,
}

impl Writer<'_> {
    fn push(&mut self, bytes: &[u8]) -> Result<(), Error> {
        for &byte in bytes {
            self.chunk[self.at % WRITE_LEN] = byte;
            self.at += 1;
            if self.at.is_multiple_of(WRITE_LEN) {
                self.storage.write(self.slot, self.at - WRITE_LEN, &*self.chunk)?;
            }
        }
        Ok(())
    }
}
