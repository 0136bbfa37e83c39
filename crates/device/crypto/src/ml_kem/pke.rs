//! K-PKE (FIPS 203, section 5) in the room of one polynomial and one encoded vector.
//!
//! Unless a key keeps the matrix, each block of SHAKE128 is multiplied in as it is sampled. That
//! follows Botros, Kannwischer and Schwabe (ePrint 2019/489).

use core::hint::black_box;

use bytemuck::{must_cast_slice, must_cast_slice_mut};

use super::encoding::{ONE, add_decompressed, decode, encode, write_compressed};
use super::matrix::{Matrix, add_product};
use super::params::{Encoded, Params, PublicKey, Seed};
use super::ring::{PRODUCT_FACTOR, Poly, Q, Quad, fraction};
use crate::Error;
use crate::keccak::{SHAKE256_RATE, seed_shake};
use crate::kernels::keccak::{permute, read_lanes, with_block};
use crate::kernels::{ml_kem as kernels, rolled, unknown};
use crate::table::inverse;

pub(super) const UNDO_PRODUCT_FACTOR: i32 = inverse(PRODUCT_FACTOR as i64, Q);

/// The caller's scratch.
pub(super) struct Workspace<'a> {
    sum: &'a mut Poly,
    /// An encoded vector, or a second polynomial.
    rest: &'a mut [Quad],
}

impl<'a> Workspace<'a> {
    pub fn new(scratch: &'a mut [u32]) -> Result<Self, Error> {
        match scratch.as_chunks_mut().0.split_first_chunk_mut() {
            Some((sum, rest)) if rest.len() >= sum.len() => Ok(Self { sum, rest }),
            _ => Err(Error::ScratchTooSmall),
        }
    }
}

/// The polynomials that PRF draws from one seed, in turn.
struct Noise<'a> {
    seed: &'a Seed,
    eta1: u8,
    nonce: u8,
}

impl Noise<'_> {
    /// Adds one with η = 2. Or, given `spare` to overwrite, writes the NTT of one with η1.
    #[inline(never)]
    fn draw(&mut self, poly: &mut Poly, spare: Option<&mut Encoded>) {
        #[inline(never)]
        fn add_block(state: &[u64; 25], poly: &mut Poly) {
            with_block::<[u32; 32], 128>(state, |words| {
                kernels::add_noise_2(poly, bytemuck::must_cast_ref(words));
            });
        }
        let mut state = [0; 25];
        seed_shake(&mut state, self.seed, (self.nonce.into(), 1), SHAKE256_RATE);
        self.nonce += 1;
        permute(&mut state);
        let Some(spare) = spare else { return add_block(&state, poly) };
        clear(poly);
        match spare.first_chunk_mut() {
            Some(bytes) if self.eta1 == 3 => {
                let (first, second) = bytes.as_chunks_mut().0.split_at_mut(SHAKE256_RATE / 8);
                read_lanes(&state, first);
                permute(&mut state);
                read_lanes(&state, second);
                kernels::add_noise_3(poly, bytes);
            }
            _ => add_block(&state, poly),
        }
        kernels::ntt(poly);
    }

    #[inline(always)]
    fn fill_vector(&mut self, vector: &mut [Encoded], spare: &mut Poly) {
        for encoded in vector {
            self.draw(spare, Some(encoded));
            encode(spare, ONE, encoded);
        }
    }
}

fn clear(poly: &mut Poly) {
    crate::buffers::wipe_words(poly.as_flattened_mut());
}

/// Adds the product of two encoded polynomials.
#[inline(never)]
fn add_encoded_product(sum: &mut Poly, a: &Encoded, b: &Encoded) {
    let mut decoded: Poly = [Quad::default(); _];
    decode(a, &mut decoded);
    add_product(sum, b, 0, must_cast_slice(&decoded));
}

/// Algorithm 13, from the seeds on. Writes the encodings of s and t.
#[inline(never)]
pub(super) fn generate(
    params: &Params,
    (matrix, sigma): (Matrix<'_>, &Seed),
    (s, t): (&mut [Encoded], &mut [Encoded]),
    Workspace { sum, .. }: Workspace<'_>,
) {
    let mut noise = Noise { seed: sigma, eta1: params.eta1, nonce: 0 };
    noise.fill_vector(s, sum);
    for (row, out) in (0..).zip(t) {
        noise.draw(sum, Some(out));
        // No inverse NTT follows to take the factor out of the products, so the error gets it too.
        kernels::scale(sum, const { fraction(PRODUCT_FACTOR) });
        // The compiler would make a second loop for an empty vector.
        for (column, factor) in (0..).zip(black_box(&*s)) {
            matrix.add_product(sum, (row, column), factor);
        }
        encode(sum, const { fraction(UNDO_PRODUCT_FACTOR) }, out);
    }
}

/// Algorithm 14. Hands `emit` each polynomial of the ciphertext, and its length.
#[inline(never)]
pub(super) fn encrypt(
    params: &Params,
    key: &PublicKey<'_>,
    [message, coins]: [&Seed; 2],
    Workspace { sum, rest }: &mut Workspace<'_>,
    emit: &mut dyn FnMut(&Poly, usize),
) {
    let mut noise = Noise { seed: coins, eta1: params.eta1, nonce: 0 };
    let vector = must_cast_slice_mut(rest).as_chunks_mut().0;
    noise.fill_vector(vector, sum);
    // After each polynomial of u comes v, for which t stands in place of a column.
    for column in rolled(usize::MAX) {
        let is_v = || unknown(column) >= params.k.into();
        clear(sum);
        for row in rolled(unknown(vector.len())) {
            match (vector.get(row), key.t.get(row)) {
                (Some(y), Some(t)) if is_v() => add_encoded_product(sum, t, y),
                (Some(y), _) => key.matrix.add_product(sum, (row as u8, column as u8), y),
                _ => {}
            }
        }
        kernels::inverse_ntt(sum);
        noise.draw(sum, None);
        if is_v() {
            break;
        }
        emit(sum, params.u_len);
    }
    add_decompressed(sum, message, 1);
    emit(sum, params.v_len);
}

/// Algorithm 15.
#[inline(never)]
pub(super) fn decrypt(
    params: &Params,
    s: &[Encoded],
    mut ciphertext: &[u8],
    Workspace { sum, rest }: &mut Workspace<'_>,
    message: &mut Seed,
) {
    let Some(u): Option<&mut Poly> = rest.first_chunk_mut() else { return };
    clear(sum);
    for s in s {
        clear(u);
        add_decompressed(u, ciphertext.split_off(..params.u_len).unwrap_or_default(), 1);
        kernels::ntt(u);
        let halves: &mut [u16; 256] = bytemuck::must_cast_mut(u);
        halves.iter_mut().for_each(|x| *x = x.to_le());
        add_product(sum, s, 0, must_cast_slice(u));
    }
    kernels::inverse_ntt(sum);
    // This is the negative of w, which compresses to the same bits.
    add_decompressed(sum, ciphertext, -1);
    write_compressed(sum, message);
}
