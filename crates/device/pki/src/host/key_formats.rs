//! Private keys in PKCS #8 (RFC 5958), with what each algorithm puts inside it.

use ml_dsa::{ExpandedSigningKey, MlDsaParams};
use pqair_crypto::falcon::{falcon_512, falcon_1024};
use pqair_crypto::signature::SignatureId::{self, *};
use pqair_crypto::{ed25519, rsa_2048};

use super::encode::{self, Der};
use super::private_key::Pair;
use super::{Algorithm, HostError, PrivateKey, SystemRandom};
use crate::Error;
use crate::algorithm::{EC_PUBLIC_KEY, Identifier, RSA_ENCRYPTION};
use crate::asn1::{Malformed, Reader, require, right_align, tag};
use crate::public_key::check_rsa_modulus;

pub(super) fn is_ml_dsa(id: SignatureId) -> bool {
    matches!(id, MlDsa44 | MlDsa65 | MlDsa87)
}

pub(super) fn encode(key: &PrivateKey) -> Der {
    let Pair { secret, public, seed } = &key.pair;
    let inner = match (key.algorithm().id(), seed) {
        // RFC 9881, section 6.
        (_, Some(seed)) => encode::element(tag::primitive(0), &[seed]),
        (MlDsa44 | MlDsa65 | MlDsa87, None) => encode::octet_string(secret),
        // RFC 5915, section 3.
        (EcdsaP256, _) => encode::sequence(&[
            &encode::unsigned(&[1]),
            &encode::octet_string(secret),
            &encode::element(tag::constructed(1), &[&encode::bit_string(public)]),
        ]),
        // RFC 8410, section 7.
        (Ed25519, _) => encode::octet_string(&secret[..ed25519::SEED_LEN]),
        // RFC 8017, appendix A.1.2.
        (Rsa2048 | Rsa2048Pss, _) => {
            let mut rest = &secret[..];
            let fields = rsa_2048::SECRET_KEY_FIELDS.map(|len| rest.split_off(..len));
            let numbers = fields.map(|digits| encode::unsigned(digits.unwrap_or_default()));
            let version = encode::unsigned(&[]);
            let parts = [&version].into_iter().chain(&numbers).map(|part| &part[..]);
            encode::sequence(&parts.collect::<Vec<_>>())
        }
        // As Open Quantum Safe writes it.
        (Falcon512 | Falcon1024, _) => encode::element(tag::OCTET_STRING, &[secret, public]),
        // SLH-DSA's key has no wrapping.
        _ => secret.clone(),
    };
    let identifier = encode::identifier(key.public_key().identifier);
    encode::sequence(&[&encode::unsigned(&[]), &identifier, &encode::octet_string(&inner)])
}

pub(super) fn decode(der: &[u8]) -> Result<PrivateKey, HostError> {
    let what = "the private key";
    let (identifier, inner) = unwrap(der).map_err(HostError::about(what))?;
    let id = identifier.of_key().map_err(HostError::about(what))?;
    // A private algorithm has an identifier, and no objects here.
    let unknown =
        || HostError::about(what)(crate::Error::UnknownAlgorithm(crate::Oid::new(identifier.oid)));
    let algorithm = Algorithm::find(id).ok_or_else(unknown)?;
    let pair = match id {
        MlDsa44 | MlDsa65 | MlDsa87 => ml_dsa_pair(algorithm, inner),
        EcdsaP256 => ecdsa_pair(algorithm, inner),
        Ed25519 => Reader::inside(inner, tag::OCTET_STRING).and_then(|s| expand(algorithm, s.0)),
        Rsa2048 | Rsa2048Pss => {
            rsa_numbers(inner).map_err(HostError::about(what)).map(|n| rsa_pair(algorithm, &n))?
        }
        Falcon512 | Falcon1024 => falcon_pair(algorithm, inner),
        _ => slh_dsa_pair(algorithm, inner),
    };
    let pair = pair.map_err(|Malformed| HostError::DamagedKey)?;
    // These two forms cannot be derived afresh and compared.
    let needs_trial = matches!(id, Rsa2048 | Rsa2048Pss) || (is_ml_dsa(id) && pair.seed.is_none());
    let key = PrivateKey::new(algorithm, &encode::identifier(identifier), pair);
    if needs_trial {
        try_signing(&key)?;
    }
    Ok(key)
}

/// The algorithm and the key proper. SEC 1 and PKCS #1 files are the key proper already.
pub(super) fn unwrap(der: &[u8]) -> Result<(Identifier<'_>, &[u8]), Malformed> {
    let mut fields = Reader::inside(der, tag::SEQUENCE)?;
    fields.unsigned()?;
    if fields.next_is(tag::INTEGER) {
        Ok((Identifier { oid: RSA_ENCRYPTION, parameters: &[tag::NULL, 0] }, der))
    } else if fields.optional(tag::OCTET_STRING)?.is_some() {
        Ok((Identifier { oid: EC_PUBLIC_KEY, parameters: fields.value(tag::constructed(0))? }, der))
    } else {
        Ok((Identifier::read(&mut fields)?, fields.value(tag::OCTET_STRING)?))
    }
}

pub(super) fn try_signing(key: &PrivateKey) -> Result<(), HostError> {
    const TRIAL: &[u8] = b"pqair checks a key";
    let signature = match key.sign(TRIAL, &mut SystemRandom) {
        Err(HostError::Crypto(pqair_crypto::Error::InvalidSecretKey)) => Err(HostError::DamagedKey),
        // Such a key can still be shown, matched, and given to a device.
        Err(HostError::Crypto(pqair_crypto::Error::SmallExponent)) => return Ok(()),
        other => other,
    }?;
    let verifier = key.algorithm().verifier;
    let scratch = &mut vec![0; verifier.scratch_words()];
    let verified = verifier.verify(&key.pair.public, &[], &mut [TRIAL], &signature, scratch);
    verified.map_err(|_| HostError::DamagedKey)
}

fn expand(algorithm: &Algorithm, seed: &[u8]) -> Result<Pair, Malformed> {
    Pair::from_seed(algorithm, seed).map_err(|_| Malformed)
}

/// The contents of an `OCTET STRING`, or else the bytes themselves: writers differ.
fn unwrapped(inner: &[u8], bare_lens: &[usize]) -> Result<Der, Malformed> {
    let is_bare = bare_lens.contains(&inner.len());
    Ok(if is_bare { inner } else { Reader::inside(inner, tag::OCTET_STRING)?.0 }.to_vec().into())
}

/// The seed, the expanded key or both (RFC 9881, section 6), or the forms that came before.
fn ml_dsa_pair(algorithm: &Algorithm, inner: &[u8]) -> Result<Pair, Malformed> {
    const SEED_LEN: usize = pqair_crypto::ml_dsa::ml_dsa_44::SEED_LEN;
    let mut pair = Pair::zeroed(algorithm);
    let (secret_len, public_len) = (pair.secret.len(), pair.public.len());
    let bare_lens = [SEED_LEN, secret_len, secret_len + public_len];
    if !bare_lens.contains(&inner.len()) {
        if let Ok(Reader(seed)) = Reader::inside(inner, tag::primitive(0)) {
            return expand(algorithm, seed);
        }
        if let Ok(mut both) = Reader::inside(inner, tag::SEQUENCE) {
            let pair = expand(algorithm, both.value(tag::OCTET_STRING)?)?;
            return require(both.value(tag::OCTET_STRING)? == *pair.secret).map(|()| pair);
        }
    }
    let key = unwrapped(inner, &bare_lens)?;
    if key.len() == SEED_LEN {
        return expand(algorithm, &key);
    }
    let (secret, public) = key.split_at_checked(secret_len).ok_or(Malformed)?;
    pair.secret.copy_from_slice(secret);
    pair.public = match algorithm.id() {
        MlDsa44 => ml_dsa_public_key::<ml_dsa::MlDsa44>(secret, 2, 4 + 4),
        MlDsa65 => ml_dsa_public_key::<ml_dsa::MlDsa65>(secret, 4, 5 + 6),
        _ => ml_dsa_public_key::<ml_dsa::MlDsa87>(secret, 2, 7 + 8),
    }?;
    require(public.is_empty() || public == pair.public).map(|()| pair)
}

/// `short` is how many polynomials s1 and s2 have, with coefficients of at most `eta`.
fn ml_dsa_public_key<P: MlDsaParams>(
    secret: &[u8],
    eta: u32,
    short: usize,
) -> Result<Vec<u8>, Malformed> {
    // The crate panics on a coefficient out of range. They follow rho, K and tr, eight to a group
    // of `bits` bytes (FIPS 204, Algorithm 24).
    let bits = (2 * eta).ilog2() as usize + 1;
    let in_range = secret[128..].chunks(bits).take(short * 32).all(|group| {
        let packed = group.iter().rev().fold(0, |packed, &byte| packed << 8 | u32::from(byte));
        (0..8).all(|index| (packed >> (index * bits)) % (1 << bits) <= 2 * eta)
    });
    require(in_range)?;
    #[allow(deprecated, reason = "such files exist, and the range is checked above")]
    let key = ExpandedSigningKey::<P>::from_expanded(secret.try_into().map_err(|_| Malformed)?);
    Ok(key.verifying_key().encode().to_vec())
}

fn ecdsa_pair(algorithm: &Algorithm, inner: &[u8]) -> Result<Pair, Malformed> {
    let mut fields = Reader::inside(inner, tag::SEQUENCE)?;
    require(fields.unsigned()? == [1])?;
    let mut scalar = Pair::zeroed(algorithm).secret;
    right_align(fields.value(tag::OCTET_STRING)?, &mut scalar)?;
    let pair = expand(algorithm, &scalar)?;
    fields.optional(tag::constructed(0))?;
    if let Some(stated) = fields.optional(tag::constructed(1))? {
        // X, which compressed and uncompressed points share.
        require(Reader(stated).bit_string()?.get(1..33) == pair.public.get(1..33))?;
    }
    Ok(pair)
}

/// The numbers of an `RSAPrivateKey` with a modulus of the supported size.
fn rsa_numbers(inner: &[u8]) -> Result<Vec<&[u8]>, Error> {
    let mut fields = Reader::inside(inner, tag::SEQUENCE)?;
    fields.unsigned()?;
    let numbers = rsa_2048::SECRET_KEY_FIELDS.iter().map(|_| fields.unsigned());
    let numbers = numbers.collect::<Result<Vec<_>, _>>()?;
    check_rsa_modulus(numbers[0])?;
    if !fields.is_empty() {
        return Err(Error::UnsupportedParameters(crate::Oid::new(RSA_ENCRYPTION)));
    }
    Ok(numbers)
}

fn rsa_pair(algorithm: &Algorithm, numbers: &[&[u8]]) -> Result<Pair, Malformed> {
    let mut pair = Pair::zeroed(algorithm);
    let mut rest = &mut pair.secret[..];
    for (digits, len) in numbers.iter().zip(rsa_2048::SECRET_KEY_FIELDS) {
        right_align(digits, rest.split_off_mut(..len).ok_or(Malformed)?)?;
    }
    let [modulus, exponent] = [numbers[0], numbers[1]].map(encode::unsigned);
    pair.public = encode::sequence(&[&modulus, &exponent]).to_vec();
    Ok(pair)
}

/// The secret key with or without the public key after it, or Bouncy Castle's f, g and F.
fn falcon_pair(algorithm: &Algorithm, inner: &[u8]) -> Result<Pair, Malformed> {
    let mut pair = Pair::zeroed(algorithm);
    let (secret_len, public_len) = (pair.secret.len(), pair.public.len());
    let is_512 = algorithm.id() == Falcon512;
    let header = if is_512 { 0x59 } else { 0x5a };
    let public_key_of = if is_512 { falcon_512::public_key_of } else { falcon_1024::public_key_of };
    let key = match Reader::inside(inner, tag::SEQUENCE) {
        Ok(mut fields) => {
            fields.unsigned()?;
            let [f, g, big_f] = [(); 3].map(|()| fields.value(tag::OCTET_STRING));
            [&[header], f?, g?, big_f?].concat().into()
        }
        Err(_) => unwrapped(inner, &[secret_len, secret_len + public_len])?,
    };
    let (secret, public) = key.split_at_checked(secret_len).ok_or(Malformed)?;
    pair.secret.copy_from_slice(secret);
    public_key_of(secret, &mut pair.public).map_err(|_| Malformed)?;
    require(public.is_empty() || public == pair.public).map(|()| pair)
}

fn slh_dsa_pair(algorithm: &Algorithm, inner: &[u8]) -> Result<Pair, Malformed> {
    // The last of its four parts follows from the others (FIPS 205, section 9.1).
    let len = algorithm.generator.secret_key_len();
    let key = unwrapped(inner, &[len])?;
    let pair = expand(algorithm, key.get(..len / 4 * 3).ok_or(Malformed)?)?;
    require(key == pair.secret).map(|()| pair)
}
