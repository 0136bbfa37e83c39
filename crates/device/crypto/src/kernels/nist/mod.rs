//! P-256 and P-192 on a core's whole products. The crates for them branch on secrets here.

mod field;
#[cfg(all(tuned, feature = "ecdsa"))]
pub mod order;
pub mod p192;
#[cfg(tuned)]
pub mod p256;
mod point;
mod words;

/// Little-endian words. A field element is in Montgomery form, unless it is called plain.
pub type Element = [u32; 8];
/// X and Y.
pub type Affine = [Element; 2];
/// X, Y and Z. A Z of zero is the point at infinity.
pub type Jacobian = [Element; 3];
