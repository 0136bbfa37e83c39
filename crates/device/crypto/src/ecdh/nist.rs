//! ECDH on the NIST curves (SP 800-56A, section 5.7.1.2).

#[cfg(tuned)]
use crate::buffers::per_core;
use crate::buffers::{check_len, wiped_on_error, wiping_stack};
use crate::kem::{DiffieHellman, KemInfo};
use crate::{Error, Random, RandomError};

/// A draw is out of range once in 2^32 at most, so this many in a row mean a broken generator.
const MAX_DRAWS: usize = 8;

/// The arithmetic of one curve, on the encodings of [`DiffieHellman`], whose lengths are checked.
pub(crate) trait Curve {
    /// Fails only if the scalar is out of range.
    fn public_key(scalar: &[u8], point: &mut [u8]) -> Result<(), Error>;
    fn check_point(point: &[u8]) -> Result<(), Error>;
    fn shared_x(scalar: &[u8], point: &[u8], x: &mut [u8]) -> Result<(), Error>;
}

macro_rules! nist_exchange {
    ($name:ident, $object:literal, $sizes:ident, $curve:ty, stack_words: [$generate:expr, $agree:expr]) => {
        #[doc = concat!("The type of [`", $object, "`](super::", $object, ").")]
        #[derive(Debug)]
        pub struct $name {
            pub(super) info: KemInfo,
        }

        impl DiffieHellman for $name {
            fn info(&self) -> &KemInfo {
                &self.info
            }

            fn secret_key_len(&self) -> usize {
                super::$sizes::SECRET_KEY_LEN
            }

            fn generate(
                &self,
                random: &mut dyn Random,
                secret_key: &mut [u8],
                public_key: &mut [u8],
            ) -> Result<(), Error> {
                wiped_on_error(secret_key, |secret_key| {
                    check_len(secret_key, super::$sizes::SECRET_KEY_LEN)?;
                    check_len(public_key, super::$sizes::PUBLIC_KEY_LEN)?;
                    wiping_stack::<{ $generate }, _>(|| {
                        draw_key_pair::<$curve>(random, secret_key, public_key)
                    })
                })
            }

            fn check_public_key(&self, public_key: &[u8]) -> Result<(), Error> {
                check_len(public_key, super::$sizes::PUBLIC_KEY_LEN)?;
                <$curve>::check_point(public_key)
            }

            fn agree(
                &self,
                secret_key: &[u8],
                peer_public_key: &[u8],
                shared_secret: &mut [u8],
            ) -> Result<(), Error> {
                wiped_on_error(shared_secret, |shared_secret| {
                    check_len(secret_key, super::$sizes::SECRET_KEY_LEN)?;
                    check_len(peer_public_key, super::$sizes::PUBLIC_KEY_LEN)?;
                    check_len(shared_secret, super::$sizes::SHARED_SECRET_LEN)?;
                    wiping_stack::<{ $agree }, _>(|| {
                        <$curve>::shared_x(secret_key, peer_public_key, shared_secret)
                    })
                })
            }
        }
    };
}

#[cfg(nist)]
nist_exchange!(P192Exchange, "P192", p192, crate::kernels::nist::p192::P192Kernels,
    stack_words: [200, 232]);
#[cfg(not(nist))]
nist_exchange!(P192Exchange, "P192", p192, super::portable::Portable<::p192::NistP192>, stack_words: [696, 744]);
#[cfg(not(tuned))]
nist_exchange!(P256Exchange, "P256", p256, super::portable::Portable<::p256::NistP256>, stack_words: [768, 768]);
#[cfg(tuned)]
nist_exchange!(P256Exchange, "P256", p256, super::tuned::P256Kernels,
    stack_words: [per_core([256, 280, 304, 272]), per_core([456, 472, 496, 456])]);

fn draw_key_pair<C: Curve>(
    random: &mut dyn Random,
    secret_key: &mut [u8],
    public_key: &mut [u8],
) -> Result<(), Error> {
    for _ in 0..MAX_DRAWS {
        random.fill(secret_key)?;
        if C::public_key(secret_key, public_key).is_ok() {
            return Ok(());
        }
    }
    Err(RandomError.into())
}
