//! A key, its certificate and a root in flash, each with a second slot for its successor.
//!
//! No record is ever changed to say that it has worked. A successor is on trial for as long as its
//! predecessor is there too, so a loss of power at any moment leaves a state that makes sense.

use pqair_pki::{CaId, Certificate};
use pqair_storage::{Found, Kind, MappedStorage, Record, SingleRecord, Slot};

use crate::Error;

/// The slots that an [`Enrolment`](crate::Enrolment) takes.
pub const SLOTS: u16 = 6;

/// Bytes that each slot needs. `longest` is the longest of a certificate, a root, and a secret key
/// together with its public key.
pub const fn slot_len(longest: usize) -> usize {
    Record::slot_len(longest + size_of::<u16>())
}

/// What a device connects with.
#[derive(Clone, Copy, Default)]
pub struct Credentials<'a> {
    /// Its certificate, in DER.
    pub certificate: &'a [u8],
    /// That certificate's key, in the form that its signer or decapsulator takes.
    pub secret_key: &'a [u8],
    /// The root above the CA that issues to the device, in DER. It usually vouches for the gateway
    /// too. If it is empty, the gateway is believed about a new certificate.
    pub root: &'a [u8],
}

impl Credentials<'_> {
    /// What names the root to a gateway that has a certificate under each of several.
    pub fn root_id(&self) -> Option<CaId> {
        Certificate::parse(self.root).as_ref().ok().map(CaId::of)
    }
}

impl core::fmt::Debug for Credentials<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Credentials").finish_non_exhaustive()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Part {
    Key,
    Certificate,
    Root,
}

/// Which of a part's two records is meant.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Age {
    /// The one that has worked.
    Kept,
    /// The one that is to replace it.
    New,
}

#[derive(Debug)]
pub(crate) struct Keystore {
    first: Slot,
    /// For each [`Part`], by its [`Age`].
    found: [[Option<Found>; 2]; 3],
    /// Whether the kept credential, and the kept root, are in the second of their slots.
    is_second: [bool; 2],
}

impl Keystore {
    /// Finds what is stored, and stores from `initial` whatever is not.
    pub fn open(
        storage: &mut dyn MappedStorage,
        first: Slot,
        initial: &Credentials<'_>,
    ) -> Result<Self, Error> {
        let mut this = Self { first, found: [[None; 2]; 3], is_second: [false; 2] };
        this.scan(storage)?;
        if this.get(Part::Certificate, Age::Kept).is_none() {
            if initial.certificate.is_empty() {
                return Err(Error::NoCredential);
            }
            Certificate::parse(initial.certificate).map_err(|_| Error::BadCredential)?;
            // The key of a certificate that was lost must not pass for one that waits for its own.
            this.remove(storage, Part::Key, Age::New)?;
            this.save_key(storage, Age::Kept, initial.secret_key, &[])?;
            this.save(storage, Part::Certificate, Age::Kept, &[initial.certificate])?;
        }
        if this.get(Part::Root, Age::Kept).is_none() && !initial.root.is_empty() {
            Certificate::parse(initial.root).map_err(|_| Error::BadCredential)?;
            this.save(storage, Part::Root, Age::Kept, &[initial.root])?;
        }
        Ok(this)
    }

    fn record(&self, part: Part, is_second: bool) -> SingleRecord {
        let kind = if part == Part::Root { Kind::TRUST_ANCHORS } else { Kind::CREDENTIAL };
        let index = 2 * part as u16 + u16::from(is_second);
        SingleRecord::new(kind, Slot(self.first.0.wrapping_add(index)))
    }

    fn place(&self, part: Part, age: Age) -> SingleRecord {
        self.record(part, self.is_second[usize::from(part == Part::Root)] != (age == Age::New))
    }

    fn scan(&mut self, storage: &mut dyn MappedStorage) -> Result<(), Error> {
        let mut find = |part| -> Result<_, Error> {
            Ok([self.record(part, false).find(storage)?, self.record(part, true).find(storage)?])
        };
        let (keys, certificates, roots) =
            (find(Part::Key)?, find(Part::Certificate)?, find(Part::Root)?);
        let certificates = [keys[0].and(certificates[0]), keys[1].and(certificates[1])];
        let is_second = |pair: [Option<Found>; 2]| match pair {
            [Some(first), Some(second)] => first.follows(&second),
            [_, second] => second.is_some(),
        };
        let by_age = |[first, second]: [Option<Found>; 2], is_second: bool| match is_second {
            true => [second, first],
            false => [first, second],
        };
        let [credential, root] = [is_second(certificates), is_second(roots)];
        self.is_second = [credential, root];
        self.found =
            [by_age(keys, credential), by_age(certificates, credential), by_age(roots, root)];
        Ok(())
    }

    pub fn get(&self, part: Part, age: Age) -> Option<Found> {
        self.found[part as usize][age as usize]
    }

    /// A record's content, which is empty if there is none.
    pub fn read<'s>(&self, storage: &'s dyn MappedStorage, part: Part, age: Age) -> &'s [u8] {
        self.get(part, age).map_or(&[], |found| found.in_place(storage))
    }

    /// A secret key and, if it was made here, its public key.
    pub fn key_pair<'s>(&self, storage: &'s dyn MappedStorage, age: Age) -> (&'s [u8], &'s [u8]) {
        let record = self.read(storage, Part::Key, age).split_first_chunk();
        let pair =
            record.and_then(|(len, both)| both.split_at_checked(u16::from_le_bytes(*len).into()));
        pair.unwrap_or_default()
    }

    pub fn save_key(
        &mut self,
        storage: &mut dyn MappedStorage,
        age: Age,
        secret_key: &[u8],
        public_key: &[u8],
    ) -> Result<(), Error> {
        // A certificate that was left there is for another key.
        self.remove(storage, Part::Certificate, age)?;
        let len = (secret_key.len() as u16).to_le_bytes();
        self.save(storage, Part::Key, age, &[&len, secret_key, public_key])
    }

    pub fn save(
        &mut self,
        storage: &mut dyn MappedStorage,
        part: Part,
        age: Age,
        pieces: &[&[u8]],
    ) -> Result<(), Error> {
        let predecessor = self.get(part, Age::Kept).filter(|_| age == Age::New);
        let place = self.forget(part, age);
        place.save(storage, predecessor, pieces)?;
        self.scan(storage)
    }

    pub fn remove(
        &mut self,
        storage: &mut dyn MappedStorage,
        part: Part,
        age: Age,
    ) -> Result<(), Error> {
        self.forget(part, age).remove(storage)?;
        self.scan(storage)
    }

    /// Stops believing in a record that is about to be erased, since that may fail halfway.
    fn forget(&mut self, part: Part, age: Age) -> SingleRecord {
        let place = self.place(part, age);
        let with_key = if part == Part::Key { Part::Certificate } else { part };
        for part in [part, with_key] {
            self.found[part as usize][age as usize] = None;
        }
        place
    }
}
