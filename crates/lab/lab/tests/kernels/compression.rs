//! The kernels that compress and decompress for ML-KEM, on the cores that have them.

use pqair_crypto::ml_kem::ring::{Q, RECIPROCAL};
use pqair_lab::image::Board;

use super::TIMING;
use super::arithmetic::packed;

#[test]
fn compression_is_exact_for_every_coefficient() {
    let mut board = Board::new(TIMING);
    let [input, out] = [512; 2].map(|len| board.reserve(len));
    for (block, bits) in (-128..128).flat_map(|block| [1, 4, 5, 10, 11].map(|bits| (block, bits))) {
        let poly: [i32; 256] = std::array::from_fn(|at| 256 * block + at as i32);
        board.write(input, poly.map(|x| (x as i16).to_le_bytes()).as_flattened());
        let arguments = [input.address, out.address, bits as u32, RECIPROCAL as u32];
        board.call("pqair_ml_kem_compress", &arguments).unwrap();
        let rounded = poly.map(|x| ((x.rem_euclid(Q) << (bits + 1)) + Q) / (2 * Q));
        assert_eq!(board.read(out)[..32 * bits], packed(rounded, bits));
    }
}

#[test]
fn decompression_is_exact_for_every_value_and_either_sign() {
    let mut board = Board::new(TIMING);
    let [input, poly] = [512; 2].map(|len| board.reserve(len));
    for (block, bits) in (0..8).flat_map(|block| [1, 4, 5, 10, 11].map(|bits| (block, bits))) {
        let values: [i32; 256] = std::array::from_fn(|at| (256 * block + at as i32) % (1 << bits));
        board.write(input, &packed(values, bits));
        for sign in [1, -1] {
            board.write_words(poly, &[7 * 0x1_0001; 128]);
            let arguments = [poly.address, input.address, bits as u32, sign as u32];
            board.call("pqair_ml_kem_add_decompressed", &arguments).unwrap();
            let sums = values.map(|x| 7 + sign * ((x * Q + (1 << (bits - 1))) >> bits));
            assert_eq!(board.read(poly), sums.map(|x| (x as i16).to_le_bytes()).as_flattened());
        }
    }
}
