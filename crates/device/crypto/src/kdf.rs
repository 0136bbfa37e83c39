//! A hash and the key derivation that goes with it, as one object that a cipher suite can name.

use hmac::{Hmac, KeyInit, Mac};
use sha2::{Digest, Sha384};

use crate::buffers::{exact_mut, per_core, wiping_stack, xor};
use crate::hash::{HMAC_STACK_WORDS, HmacSha256, SHA256_LEN, hmac_sha256, sha256};
use crate::keccak::{self, CSHAKE256, SHAKE256, SHAKE256_RATE, Sponge};
use crate::kernels::unknown;
use crate::{Error, Secret};

/// The longest output of any [`Kdf::hash`].
pub const MAX_HASH_LEN: usize = 64;

/// The stack that each derivation uses.
const SHA256_STACK_WORDS: usize = HMAC_STACK_WORDS + 16;
const SHA384_STACK_WORDS: usize = per_core([672, 672, 688, 736]);
const KMAC_STACK_WORDS: usize = per_core([208, 216, 256, 192]);

/// A hash with extract-then-expand key derivation. Inputs in pieces are concatenated.
pub trait Kdf: Sync {
    /// Bytes of a digest and of a pseudorandom key, at most [`MAX_HASH_LEN`].
    fn hash_len(&self) -> usize;

    /// Writes the digest of a message.
    fn hash(&self, pieces: &[&[u8]], digest: &mut [u8]) -> Result<(), Error>;

    /// Makes a pseudorandom key from a secret that need not be uniform.
    fn extract(&self, salt: &[u8], secret: &[u8], key: &mut [u8]) -> Result<(), Error>;

    /// XORs onto `data` what [`expand`](Self::expand) would write there, so that a keystream
    /// needs no buffer of its own.
    fn expand_xor(&self, key: &[u8], info: &[&[u8]], data: &mut [u8]) -> Result<(), Error>;

    /// Fills `out` from a pseudorandom key. HKDF yields at most 255 times the hash's length.
    fn expand(&self, key: &[u8], info: &[&[u8]], out: &mut [u8]) -> Result<(), Error> {
        out.fill(0);
        self.expand_xor(key, info, out)
    }
}

/// SHA-256 and HKDF (RFC 5869).
#[derive(Debug, Clone, Copy)]
pub struct HkdfSha256;

/// SHA-384 and HKDF (RFC 5869).
#[derive(Debug, Clone, Copy)]
pub struct HkdfSha384;

/// SHAKE256 with 64 bytes of output, and KMAC256 (NIST SP 800-185) with no customisation string,
/// as RFC 9528, section 4.1, pairs them.
#[derive(Debug, Clone, Copy)]
pub struct Kmac256;

impl Kdf for HkdfSha256 {
    fn hash_len(&self) -> usize {
        SHA256_LEN
    }

    fn hash(&self, pieces: &[&[u8]], digest: &mut [u8]) -> Result<(), Error> {
        sha256(pieces, exact_mut(digest)?);
        Ok(())
    }

    fn extract(&self, salt: &[u8], secret: &[u8], key: &mut [u8]) -> Result<(), Error> {
        hmac_sha256(salt, &[secret], exact_mut(key)?);
        Ok(())
    }

    fn expand_xor(&self, key: &[u8], info: &[&[u8]], data: &mut [u8]) -> Result<(), Error> {
        wiping_stack::<SHA256_STACK_WORDS, _>(|| {
            let mut mac = HmacSha256::empty();
            mac.set_key(key);
            hkdf_expand_xor(data, |block, previous_len, counter| {
                let hash = mac.start();
                hash.update(block.get(..previous_len).unwrap_or_default());
                hash.update_all(info);
                hash.update(&[counter]);
                mac.finish(block);
            })
        })
    }
}

impl Kdf for HkdfSha384 {
    fn hash_len(&self) -> usize {
        48
    }

    fn hash(&self, pieces: &[&[u8]], digest: &mut [u8]) -> Result<(), Error> {
        let mut hash = Sha384::new();
        pieces.iter().for_each(|piece| hash.update(piece));
        hash.finalize_into(exact_mut::<48>(digest)?.into());
        Ok(())
    }

    fn extract(&self, salt: &[u8], secret: &[u8], key: &mut [u8]) -> Result<(), Error> {
        wiping_stack::<SHA384_STACK_WORDS, _>(|| {
            tag_384(&keyed_384(salt)?, &[&[secret]], exact_mut(key)?);
            Ok(())
        })
    }

    fn expand_xor(&self, key: &[u8], info: &[&[u8]], data: &mut [u8]) -> Result<(), Error> {
        wiping_stack::<SHA384_STACK_WORDS, _>(|| {
            let mac = keyed_384(key)?;
            hkdf_expand_xor(data, |block: &mut [u8; 48], previous_len, counter| {
                let previous = *block;
                let previous = previous.get(..previous_len).unwrap_or_default();
                tag_384(&mac, &[&[previous], info, &[&[counter]]], block);
            })
        })
    }
}

#[inline(never)]
fn keyed_384(key: &[u8]) -> Result<Hmac<Sha384>, Error> {
    Hmac::new_from_slice(key).map_err(|_| Error::BufferLength)
}

#[inline(never)]
fn tag_384(keyed: &Hmac<Sha384>, parts: &[&[&[u8]]], out: &mut [u8; 48]) {
    let mut mac = keyed.clone();
    parts.iter().copied().flatten().for_each(|piece| mac.update(piece));
    hmac::digest::FixedOutput::finalize_into(mac, out.into());
}

/// `next` turns a block into the one that follows: the HMAC of so many of its bytes, the info and
/// the counter. That HMAC is keyed already, which halves the compressions of a long keystream.
#[inline(always)]
fn hkdf_expand_xor<const N: usize>(
    data: &mut [u8],
    mut next: impl FnMut(&mut [u8; N], usize, u8),
) -> Result<(), Error> {
    if data.len() > usize::from(u8::MAX) * N {
        return Err(Error::BufferLength);
    }
    let block = &mut [0; N];
    for (done, chunk) in data.chunks_mut(N).enumerate() {
        next(block, if unknown(done) == 0 { 0 } else { N }, done as u8 + 1);
        xor(chunk, block);
    }
    Ok(())
}

impl Kdf for Kmac256 {
    fn hash_len(&self) -> usize {
        64
    }

    fn hash(&self, pieces: &[&[u8]], digest: &mut [u8]) -> Result<(), Error> {
        keccak::hash(SHAKE256, pieces, exact_mut::<64>(digest)?);
        Ok(())
    }

    fn extract(&self, salt: &[u8], secret: &[u8], key: &mut [u8]) -> Result<(), Error> {
        self.expand(salt, &[secret], exact_mut::<64>(key)?)
    }

    fn expand_xor(&self, key: &[u8], info: &[&[u8]], data: &mut [u8]) -> Result<(), Error> {
        wiping_stack::<KMAC_STACK_WORDS, _>(|| kmac_xor(key, info, data));
        Ok(())
    }
}

fn kmac_xor(key: &[u8], info: &[&[u8]], data: &mut [u8]) {
    let mut sponge = Sponge::new(CSHAKE256);
    absorb_padded(&mut sponge, &[b"\x01\x20KMAC\x01\x00"]);
    let mut encoded = [0; 8];
    let bits = bit_count(key.len(), &mut encoded);
    absorb_padded(&mut sponge, &[&[bits.len() as u8], bits, key]);
    info.iter().for_each(|piece| sponge.absorb(piece));
    let bits = bit_count(data.len(), &mut encoded);
    sponge.finish(&[bits, &[bits.len() as u8]]);

    let mut block = Secret::<64>::zeroed();
    for chunk in data.chunks_mut(64) {
        sponge.squeeze(block.expose_mut());
        xor(chunk, block.expose());
    }
}

/// `bytepad` of SP 800-185, section 2.3.3.
fn absorb_padded(sponge: &mut Sponge, pieces: &[&[u8]]) {
    static ZEROS: [u8; SHAKE256_RATE] = [0; SHAKE256_RATE];
    sponge.absorb(&[1, SHAKE256_RATE as u8]);
    pieces.iter().for_each(|piece| sponge.absorb(piece));
    let len = 2 + pieces.iter().map(|piece| piece.len()).sum::<usize>();
    sponge.absorb(ZEROS.get(..len.next_multiple_of(SHAKE256_RATE) - len).unwrap_or_default());
}

/// The bits in `len` bytes, big-endian, in as few bytes as hold them and at least one.
fn bit_count(len: usize, encoded: &mut [u8; 8]) -> &[u8] {
    let bits = len as u64 * 8;
    *encoded = bits.to_be_bytes();
    encoded.get((bits | 1).leading_zeros() as usize / 8..).unwrap_or_default()
}
