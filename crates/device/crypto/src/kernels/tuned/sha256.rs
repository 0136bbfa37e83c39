use crate::table::root_fraction;

unsafe extern "C" {
    safe fn pqair_sha256_compress(state: &mut [u32; 8], block: &[u8; 64], constants: &[i32; 64]);
}

/// FIPS 180-4, section 4.2.2.
static CONSTANTS: [i32; 64] = table!(|index| root_fraction(index, 3) as i32);

#[inline(never)]
pub fn compress(state: &mut [u32; 8], block: &[u8; 64]) {
    pqair_sha256_compress(state, block, &CONSTANTS);
}
