//! SHA-256 (FIPS 180-4) and HMAC over it (RFC 2104).
//!
//! Protocols hash through here alone, so that an image holds one copy of the code.

use core::mem::ManuallyDrop;

use bytemuck::must_cast_mut;

use crate::buffers::{per_core, wipe_words, wiping_stack, xor};
use crate::kernels::sha256::compress;
use crate::kernels::{keep_loop_rolled, rolled};
use crate::table::root_fraction;

/// The stack that an HMAC uses.
pub(crate) const HMAC_STACK_WORDS: usize = per_core([160, 168, 232, 216]);

/// The length of a SHA-256 or HMAC-SHA-256 output.
pub const SHA256_LEN: usize = 32;

const BLOCK_LEN: usize = 64;

type State = [u32; 8];

/// Section 5.3.3.
static INITIAL_STATE: State =
    bytemuck::must_cast::<[i32; 8], _>(table!(|index| root_fraction(index, 2) as i32));

/// SHA-256 of a message that arrives in pieces. Its state is wiped when dropped.
#[derive(Clone)]
pub struct Sha256 {
    state: State,
    /// Holds the bytes since the last whole block.
    block: [u32; BLOCK_LEN / 4],
    len: u64,
}

impl Sha256 {
    /// A hash that has seen nothing yet.
    pub fn new() -> Self {
        Self { state: INITIAL_STATE, block: [0; _], len: 0 }
    }

    /// Appends to the message.
    #[inline(never)]
    pub fn update(&mut self, mut piece: &[u8]) {
        let block: &mut [u8; BLOCK_LEN] = must_cast_mut(&mut self.block);
        while !piece.is_empty() {
            let at = self.len as usize % BLOCK_LEN;
            let (taken, rest) = piece.split_at(piece.len().min(BLOCK_LEN - at));
            if let Ok(whole) = taken.try_into() {
                compress(&mut self.state, whole);
            } else if let Some(space) = block.get_mut(at..at + taken.len()) {
                space.copy_from_slice(taken);
                if at + taken.len() == BLOCK_LEN {
                    compress(&mut self.state, block);
                }
            }
            (self.len, piece) = (self.len.wrapping_add(taken.len() as u64), rest);
        }
    }

    /// Writes the digest, and starts again on an empty message.
    #[inline(never)]
    pub fn finish(&mut self, out: &mut [u8; SHA256_LEN]) {
        let block: &mut [u8; BLOCK_LEN] = must_cast_mut(&mut self.block);
        let at = self.len as usize % BLOCK_LEN;
        block[at..].fill(0);
        block[at] = 0x80;
        if at >= BLOCK_LEN - 8 {
            compress(&mut self.state, block);
            block.fill(0);
        }
        block[BLOCK_LEN - 8..].copy_from_slice(&(self.len << 3).to_be_bytes());
        compress(&mut self.state, block);
        for at in rolled(self.state.len()) {
            out.as_chunks_mut().0[at] = self.state[at].to_be_bytes();
        }
        self.restart();
    }

    #[inline(never)]
    fn restart(&mut self) {
        self.resume(&INITIAL_STATE, 0);
    }

    /// One that serves once it is [restarted](Self::restart). Zeros take the least code to make.
    #[inline(always)]
    const fn blank() -> Self {
        Self { state: [0; _], block: [0; _], len: 0 }
    }

    /// The state after the last whole block.
    #[cfg(feature = "slh-dsa")]
    pub(crate) fn state(&self) -> State {
        self.state
    }

    #[inline(never)]
    fn resume(&mut self, state: &State, len: usize) {
        (self.state, self.len) = (*state, len as u64);
    }

    #[inline(never)]
    pub(crate) fn update_all(&mut self, pieces: &[&[u8]]) {
        for piece in pieces {
            keep_loop_rolled();
            self.update(piece);
        }
    }
}

impl Default for Sha256 {
    fn default() -> Self {
        Self::new()
    }
}

impl Drop for Sha256 {
    #[inline(never)]
    fn drop(&mut self) {
        wipe_words(&mut self.state);
        wipe_words(&mut self.block);
    }
}

/// SHA-256 of the concatenation of `pieces`.
#[inline(never)]
pub fn sha256(pieces: &[&[u8]], out: &mut [u8; SHA256_LEN]) {
    let mut hash = Sha256::blank();
    hash.restart();
    hash.update_all(pieces);
    hash.finish(out);
}

/// The same, and then wipes the stack, where the last block would stay.
#[inline(never)]
pub fn sha256_of_secret(pieces: &[&[u8]], out: &mut [u8; SHA256_LEN]) {
    wiping_stack::<HMAC_STACK_WORDS, _>(|| sha256(pieces, out));
}

/// HMAC under one key. It does not wipe itself: it lies on stack that is wiped afterwards.
pub(crate) struct HmacSha256 {
    hash: ManuallyDrop<Sha256>,
    /// The states after the inner and the outer padded key.
    keyed: [State; 2],
}

impl HmacSha256 {
    #[inline(always)]
    pub const fn empty() -> Self {
        Self { hash: ManuallyDrop::new(Sha256::blank()), keyed: [[0; _]; 2] }
    }

    /// Once, on an [`empty`](Self::empty) one.
    #[inline(never)]
    pub fn set_key(&mut self, key: &[u8]) {
        let (hash, digest) = (&mut *self.hash, &mut [0; SHA256_LEN]);
        hash.restart();
        let key = if key.len() > BLOCK_LEN {
            hash.update(key);
            hash.finish(digest);
            digest
        } else {
            key
        };
        for which in rolled(self.keyed.len()) {
            let pad = if which == 0 { 0x3636_3636 } else { 0x5c5c_5c5c };
            rolled(hash.block.len()).for_each(|at| hash.block[at] = pad);
            let block: &mut [u8; BLOCK_LEN] = must_cast_mut(&mut hash.block);
            xor(block, key);
            self.keyed[which] = INITIAL_STATE;
            compress(&mut self.keyed[which], block);
        }
    }

    /// Starts a message, whose pieces go to the hash that this returns.
    #[inline(always)]
    pub fn start(&mut self) -> &mut Sha256 {
        self.hash.resume(&self.keyed[0], BLOCK_LEN);
        &mut self.hash
    }

    /// Writes the HMAC of that message.
    #[inline(never)]
    pub fn finish(&mut self, out: &mut [u8; SHA256_LEN]) {
        self.hash.finish(out);
        self.hash.resume(&self.keyed[1], BLOCK_LEN);
        self.hash.update(out);
        self.hash.finish(out);
    }
}

/// HMAC-SHA-256 of the concatenation of `pieces`.
#[inline(never)]
pub fn hmac_sha256(key: &[u8], pieces: &[&[u8]], out: &mut [u8; SHA256_LEN]) {
    wiping_stack::<HMAC_STACK_WORDS, _>(|| {
        let mac = &mut HmacSha256::empty();
        mac.set_key(key);
        mac.start().update_all(pieces);
        mac.finish(out);
    });
}
