//! Encrypted PKCS #8 (RFC 5958, section 3) with PBES2 (RFC 8018).

use cbc::cipher::block_padding::Pkcs7;
use cbc::cipher::{BlockModeEncrypt, KeyIvInit};
use der::Encode;
use pkcs5::EncryptionScheme;
use pkcs5::pbes2::{Kdf, Parameters};
use pqair_crypto::Random;
use zeroize::Zeroizing;

use super::encode::{self, Der};
use super::{AnyKey, HostError, key_formats, pem};
use crate::asn1::{Reader, tag};

/// Of PBKDF2 with HMAC-SHA-256. OpenSSL's default of 2,048 hardly slows a search.
const ITERATIONS: u32 = 600_000;
const BLOCK_LEN: usize = 16;
/// What a file may ask for, so that a damaged one is refused and not worked on for minutes.
const MOST_ITERATIONS: u32 = 10_000_000;
/// The same for the product of scrypt's N, r and p. It allows 1 GiB.
const MOST_SCRYPT_BLOCKS: u128 = 1 << 23;

const OTHER_SCHEME: HostError = HostError::Packed {
    form: "a key that is encrypted in an old or unusual way",
    command: "openssl pkcs8 -topk8 -in FILE",
};

/// Encrypts any number of keys under one passphrase, which it stretches only once.
pub struct KeyEncryptor {
    salt: [u8; 16],
    key: Zeroizing<[u8; 32]>,
}

impl KeyEncryptor {
    /// Takes a fraction of a second, by design.
    pub fn new(passphrase: &[u8], random: &mut dyn Random) -> Result<Self, HostError> {
        let (mut salt, mut key) = ([0; 16], Zeroizing::new([0; 32]));
        random.fill(&mut salt).map_err(pqair_crypto::Error::from)?;
        pbkdf2::pbkdf2_hmac::<sha2::Sha256>(passphrase, &salt, ITERATIONS, &mut *key);
        Ok(Self { salt, key })
    }

    /// The key as an `ENCRYPTED PRIVATE KEY` block, in AES-256-CBC.
    pub fn to_pem(
        &self,
        key: &AnyKey,
        random: &mut dyn Random,
    ) -> Result<Zeroizing<String>, HostError> {
        let mut iv = [0; BLOCK_LEN];
        random.fill(&mut iv).map_err(pqair_crypto::Error::from)?;
        let plain = key.to_der();
        let mut buffer = Der::new([&plain[..], &[0; BLOCK_LEN]].concat());
        let cipher = cbc::Encryptor::<aes::Aes256Enc>::new((&*self.key).into(), (&iv).into());
        let sealed = cipher.encrypt_padded::<Pkcs7>(&mut buffer, plain.len());
        let parameters = Parameters::generate_pbkdf2_sha256_aes256cbc(ITERATIONS, &self.salt, iv);
        let scheme =
            EncryptionScheme::from(parameters.expect("the salt and the count are in range"));
        let der = encode::sequence(&[
            scheme.encode_to_slice(&mut [0; 128]).expect("its length is fixed"),
            &encode::octet_string(sealed.expect("the buffer has room for the padding")),
        ]);
        Ok(pem::encode("ENCRYPTED PRIVATE KEY", &der))
    }
}

/// The plain PKCS #8 inside an `EncryptedPrivateKeyInfo`.
pub(super) fn decrypt(der: &[u8], passphrase: &[u8]) -> Result<Der, HostError> {
    let parts = Reader::inside(der, tag::SEQUENCE).and_then(|mut fields| {
        Ok((fields.element(tag::SEQUENCE)?.whole, fields.value(tag::OCTET_STRING)?))
    });
    let (scheme, sealed) = parts.map_err(HostError::about("the encrypted key"))?;
    let scheme = EncryptionScheme::try_from(scheme).map_err(|_| OTHER_SCHEME)?;
    let is_bounded = match &scheme.pbes2().ok_or(OTHER_SCHEME)?.kdf {
        Kdf::Pbkdf2(it) => it.iteration_count <= MOST_ITERATIONS,
        Kdf::Scrypt(it) => {
            let factors = [it.cost_parameter, it.block_size.into(), it.parallelization.into()];
            // A zero would hide the other two, and `pkcs5` overflows on a cost of zero.
            (1..=MOST_SCRYPT_BLOCKS).contains(&factors.map(u128::from).iter().product())
        }
        _ => false,
    };
    if !is_bounded {
        return Err(OTHER_SCHEME);
    }
    let mut buffer = Der::new(sealed.to_vec());
    match scheme.decrypt_in_place(passphrase, &mut buffer) {
        // One wrong passphrase in 256 gives valid padding.
        Ok(plain) if key_formats::unwrap(plain).is_ok() => Ok(plain.to_vec().into()),
        Ok(_) | Err(pkcs5::Error::DecryptFailed | pkcs5::Error::EncryptFailed) => {
            Err(HostError::WrongPassphrase)
        }
        Err(_) => Err(OTHER_SCHEME),
    }
}
