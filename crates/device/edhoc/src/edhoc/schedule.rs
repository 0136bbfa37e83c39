//! The key schedule and the transcript (section 4).

use pqair_crypto::Secret;
use pqair_crypto::kdf::MAX_HASH_LEN;

use super::suite::Symmetric;
use super::{Fault, Method};
use crate::cbor::{self, ENCRYPT0, Head};

/// The `info_label`s of figure 6, and of the two drafts. Each key's IV has the next label.
pub(super) mod label {
    pub const SALT_3E2M: i32 = 1;
    pub const MAC_2: i32 = 2;
    pub const K_3: i32 = 3;
    pub const SALT_4E3M: i32 = 5;
    pub const MAC_3: i32 = 6;
    pub const PRK_OUT: i32 = 7;
    pub const K_4: i32 = 8;
    pub const PRK_EXPORTER: i32 = 10;
    pub const KEY_UPDATE: i32 = 11;
    pub const K_5: i32 = 11;
    pub const KEYSTREAM_3A: i32 = 12;
}

/// Secret bytes of a length that the suite decides.
pub(super) struct Key {
    bytes: Secret<MAX_HASH_LEN>,
    len: usize,
}

impl Key {
    pub const fn zeroed(len: usize) -> Self {
        Self { bytes: Secret::zeroed(), len }
    }

    pub fn get(&self) -> &[u8] {
        &self.bytes.expose()[..self.len.min(MAX_HASH_LEN)]
    }

    pub fn get_mut(&mut self) -> &mut [u8] {
        &mut self.bytes.expose_mut()[..self.len.min(MAX_HASH_LEN)]
    }

    /// Becomes `len` zeros.
    pub fn resize(&mut self, len: usize) {
        self.bytes.wipe();
        self.len = len;
    }
}

type Pieces<'a> = &'a [&'a [u8]];

/// Puts `pieces` in the first of `places`.
#[inline(never)]
fn place<'p>(pieces: Pieces<'p>, places: &mut [&'p [u8]]) {
    for (place, piece) in places.iter_mut().zip(pieces) {
        *place = piece;
    }
}

/// A pseudorandom key, and the suite's algorithms for it.
pub(super) struct Prk {
    pub symmetric: &'static Symmetric,
    bytes: Secret<MAX_HASH_LEN>,
}

impl Prk {
    pub const fn zeroed(symmetric: &'static Symmetric) -> Self {
        Self { symmetric, bytes: Secret::zeroed() }
    }

    #[inline(always)]
    fn get(&self) -> &[u8] {
        self.bytes.expose().get(..self.symmetric.hash_len as usize).unwrap_or_default()
    }

    #[inline(always)]
    pub fn get_mut(&mut self) -> &mut [u8] {
        self.bytes.expose_mut().get_mut(..self.symmetric.hash_len as usize).unwrap_or_default()
    }

    /// Becomes a copy of `other`. Returning one would leave it on the stack.
    pub fn set(&mut self, other: &Self) {
        *self.bytes.expose_mut() = *other.bytes.expose();
    }

    /// XORs onto `data` what `EDHOC_KDF` (section 4.1.2) gives. The context is in pieces.
    #[inline(never)]
    pub fn xor(&self, label: &Head, context: Pieces<'_>, data: &mut [u8]) -> Result<(), Fault> {
        let (head, len) = (Head::around(context), Head::unsigned(data.len() as u32));
        // The context of a MAC has the most pieces. Whichever follows them is the length.
        let mut info = [&*len; 10];
        (info[0], info[1]) = (label, &head);
        place(context, &mut info[2..]);
        let info = info.get(..context.len() + 3).ok_or(Fault::BufferTooSmall)?;
        Ok(self.symmetric.kdf.expand_xor(self.get(), info, data)?)
    }
}

/// Where the transcript hash begins in COSE's `Enc_structure`, after the head of its byte string.
const HASH_START: usize = ENCRYPT0.len() + 2;

/// The latest transcript hash and pseudorandom key of a handshake.
#[repr(C)]
pub(super) struct Schedule {
    pub prk: Prk,
    /// The `Enc_structure` of the next message, which ends with the transcript hash.
    transcript: Secret<{ (HASH_START + MAX_HASH_LEN).next_multiple_of(4) }>,
}

impl Schedule {
    pub const fn new(symmetric: &'static Symmetric) -> Self {
        Self { prk: Prk::zeroed(symmetric), transcript: Secret::zeroed() }
    }

    /// Starts the transcript with message 1.
    pub fn start(&mut self, message_1: &[u8]) -> Result<(), Fault> {
        let (prefix, rest) = cbor::split(self.transcript.expose_mut(), ENCRYPT0.len())?;
        pqair_crypto::copy(prefix, ENCRYPT0);
        cbor::start_bytes(rest, self.prk.get().len())?;
        self.hash(&[message_1])
    }

    #[inline(never)]
    fn hash(&mut self, pieces: Pieces<'_>) -> Result<(), Fault> {
        let digest =
            self.transcript.expose_mut().get_mut(HASH_START..HASH_START + self.prk.get().len());
        Ok(self.prk.symmetric.kdf.hash(pieces, digest.unwrap_or_default())?)
    }

    #[inline(always)]
    fn transcript_from(&self, start: usize) -> &[u8] {
        self.transcript.expose().get(start..HASH_START + self.prk.get().len()).unwrap_or_default()
    }

    /// The transcript hash as a byte string.
    #[inline(always)]
    pub fn encoded_transcript(&self) -> &[u8] {
        self.transcript_from(ENCRYPT0.len())
    }

    /// Makes a copy, to encrypt a message with once its plaintext has moved the schedule on.
    /// Returning it would leave its key on the stack.
    #[inline(never)]
    pub fn fork_into(&self, fork: &mut Self) {
        *fork.transcript.expose_mut() = *self.transcript.expose();
        fork.prk.set(&self.prk);
    }

    /// Hashes the transcript hash, and `pieces` after it.
    pub fn extend(&mut self, pieces: Pieces<'_>) -> Result<(), Fault> {
        self.rehash(pieces, true)
    }

    #[inline(never)]
    fn rehash(&mut self, pieces: Pieces<'_>, hash_is_first: bool) -> Result<(), Fault> {
        let mut copy = Secret::<{ 2 + MAX_HASH_LEN }>::zeroed();
        let before =
            copy.expose_mut().get_mut(..self.encoded_transcript().len()).unwrap_or_default();
        pqair_crypto::copy(before, self.encoded_transcript());
        // A shared key's `TH_4` has the most pieces. The hash keeps the place that they leave.
        let mut all = [&*before; 7];
        place(pieces, all.get_mut(hash_is_first.into()..).unwrap_or_default());
        self.hash(all.get(..pieces.len() + 1).ok_or(Fault::BufferTooSmall)?)
    }

    /// `TH_2` and `PRK_2e`.
    pub fn mix_ephemeral(&mut self, method: Method, g_y: &[u8], g_xy: &[u8]) -> Result<(), Fault> {
        self.rehash(&[&Head::bytes(g_y.len()), g_y], method == Method::Kem)?;
        self.mix_in(None, g_xy)
    }

    /// `PRK_3e2m` or `PRK_4e3m`, where a secret authenticates.
    #[inline(always)]
    pub fn mix(&mut self, salt_label: i32, secret: &[u8]) -> Result<(), Fault> {
        self.mix_in(Some(salt_label), secret)
    }

    /// The salt is derived if it has a label, and is otherwise the transcript hash.
    #[inline(never)]
    fn mix_in(&mut self, salt_label: Option<i32>, secret: &[u8]) -> Result<(), Fault> {
        let salt = &mut Prk::zeroed(self.prk.symmetric);
        match salt_label {
            Some(label) => self.xor(label, salt.get_mut())?,
            None => pqair_crypto::copy(salt.get_mut(), self.transcript_from(HASH_START)),
        }
        Ok(self.prk.symmetric.kdf.extract(salt.get(), secret, self.prk.get_mut())?)
    }

    /// XORs onto `data` what the current key gives, with the transcript hash as the context.
    #[inline(never)]
    pub fn xor(&self, label: i32, data: &mut [u8]) -> Result<(), Fault> {
        self.prk.xor(&Head::int(label), &[self.transcript_from(HASH_START)], data)
    }

    /// Encrypts or decrypts `PLAINTEXT_2`. What HKDF cannot cover at once is split as in
    /// appendix G.
    pub fn apply_keystream(&self, mut text: &mut [u8]) -> Result<(), Fault> {
        let mut label = 0;
        while let Some(part @ [_, ..]) =
            text.split_off_mut(..text.len().min(self.prk.symmetric.keystream_part_len))
        {
            self.xor(label, part)?;
            label -= 1;
        }
        Ok(())
    }

    /// Encrypts a message after the second. `content` ends with the room for the tag.
    pub fn seal(&self, key_label: i32, content: &mut [u8]) -> Result<(), Fault> {
        self.protect(key_label, content, true, None)
    }

    /// Decrypts such a message, and returns the plaintext.
    #[inline(always)]
    pub fn open<'m>(&self, key_label: i32, content: &'m mut [u8]) -> Result<&'m mut [u8], Fault> {
        self.protect(key_label, content, false, None)?;
        let len = content.len().wrapping_sub(self.prk.symmetric.aead.tag_len());
        content.get_mut(..len).ok_or(Fault::Malformed)
    }

    /// Seals or opens `content` with this `Enc_structure`, or else that of the transcript hash.
    #[inline(never)]
    pub fn protect(
        &self,
        key_label: i32,
        content: &mut [u8],
        seal: bool,
        associated: Option<&[u8]>,
    ) -> Result<(), Fault> {
        let associated = associated.unwrap_or(self.transcript_from(0));
        let aead = self.prk.symmetric.aead;
        let parts = content.split_at_mut_checked(content.len().wrapping_sub(aead.tag_len()));
        let (text, tag) = parts.ok_or(Fault::Malformed)?;
        let mut both = Secret::<MAX_HASH_LEN>::zeroed();
        let (key, rest) = cbor::split(both.expose_mut(), aead.key_len())?;
        let (nonce, _) = cbor::split(rest, aead.nonce_len())?;
        self.xor(key_label, key)?;
        self.xor(key_label + 1, nonce)?;
        let done = match seal {
            true => aead.seal(key, nonce, associated, text, tag),
            false => aead.open(key, nonce, associated, text, tag),
        };
        done.map_err(|error| if seal { error.into() } else { Fault::AuthenticationFailed })
    }
}
