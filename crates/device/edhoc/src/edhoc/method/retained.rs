//! What authentication by KEM keeps in the storage between messages.

use pqair_crypto::kem::KemId;

use crate::bytes::put;
use crate::edhoc::{Credential, Received};

/// What is kept.
#[derive(Debug, Clone, Copy)]
pub(super) enum Part {
    OwnPlaintext,
    PeerPlaintext,
    /// The peer's, as are the rest.
    Credential,
    Key,
    Kid,
}

/// What lies where in the storage. The credential is copied, so that the one that is proved is the
/// one that was accepted, whatever becomes of the [`Trust`](crate::edhoc::Trust) meanwhile.
#[derive(Debug)]
pub(in crate::edhoc) struct Retained {
    /// Bytes of the storage that are in use.
    pub len: usize,
    /// The start and the end of each [`Part`]. No part that is there ends at zero.
    places: [[usize; 2]; 5],
}

impl Retained {
    pub const NOTHING: Self = Self { len: 0, places: [[0; 2]; 5] };

    #[inline(never)]
    pub(super) fn get<'s>(&self, part: Part, storage: &'s [u8]) -> &'s [u8] {
        let [start, end] = self.places[part as usize];
        storage.get(start..end).unwrap_or_default()
    }

    #[inline(always)]
    fn has(&self, part: Part) -> bool {
        self.places[part as usize][1] != 0
    }

    /// Gives the message that proves it the credential that the peer has claimed, with a key of `kem`.
    #[inline(always)]
    pub fn show_peer<'s>(&self, kem: KemId, storage: &'s [u8], received: &mut Received<'s>) {
        if !self.has(Part::Key) {
            return;
        }
        let credential = Credential::unread(self.get(Part::Credential, storage));
        let credential = credential.with_kem_key(kem, self.get(Part::Key, storage));
        received.credential = Some(match self.has(Part::Kid) {
            true => credential.with_kid(self.get(Part::Kid, storage)),
            false => credential,
        });
    }

    /// Takes the next `len` bytes, which are written already.
    pub(super) fn claim(&mut self, part: Part, len: usize) {
        self.places[part as usize] = [self.len, self.len + len];
        self.len += len;
    }

    pub(super) fn add(&mut self, part: Part, storage: &mut [u8], bytes: &[u8]) -> Option<()> {
        put(storage, self.len, bytes).ok().map(|()| self.claim(part, bytes.len()))
    }

    /// Keeps the peer's plaintext, credential, key and `kid`. Each lies in the copy of the one before
    /// it, if it is a piece of that.
    pub(super) fn add_peer(
        &mut self,
        storage: &mut [u8],
        parts: &[Option<&[u8]>; 4],
    ) -> Option<()> {
        let (mut whole, mut copy): (&[u8], usize) = (&[], 0);
        let names = [Part::PeerPlaintext, Part::Credential, Part::Key, Part::Kid];
        for (&part, bytes) in names.iter().zip(parts) {
            let Some(bytes) = *bytes else { break };
            let offset = bytes.as_ptr().addr().wrapping_sub(whole.as_ptr().addr());
            if offset < whole.len() && bytes.len() <= whole.len() - offset {
                self.places[part as usize] = [copy + offset, copy + offset + bytes.len()];
            } else {
                self.add(part, storage, bytes)?;
            }
            (whole, copy) = (bytes, self.places[part as usize][0]);
        }
        Some(())
    }
}
