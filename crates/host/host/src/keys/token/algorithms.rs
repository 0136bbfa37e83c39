//! What PKCS #11 3.2 calls our signature algorithms.

use cryptoki::mechanism::Mechanism;
use cryptoki::mechanism::dsa::{HedgeType, SignAdditionalContext};
use cryptoki::mechanism::eddsa::{EddsaParams, EddsaSignatureScheme};
use cryptoki::object::{
    Attribute, KeyType, MlDsaParameterSetType as Ml, SlhDsaParameterSetType as Slh,
};
use pqair_crypto::signature::SignatureId::{self, *};
use pqair_pki::host::Algorithm;

use super::Outcome;

/// Each curve's identifier in DER. Ed25519 may also go by its name, as a printable string.
const P256: &[u8] = b"\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07";
const ED25519: [&[u8]; 2] = [b"\x06\x03\x2b\x65\x70", b"\x13\x0cedwards25519"];
const SUPPORTED: &str = "a key in a token must be ML-DSA, SLH-DSA, ECDSA on P-256 or Ed25519";

/// Each algorithm with its type of key, and the attribute that tells it from others of that type.
fn table() -> impl Iterator<Item = (SignatureId, KeyType, Attribute)> {
    let ml_dsa = [(MlDsa44, Ml::ML_DSA_44), (MlDsa65, Ml::ML_DSA_65), (MlDsa87, Ml::ML_DSA_87)];
    let slh_dsa = [
        (SlhDsaSha2_128s, Slh::SHA2_128S),
        (SlhDsaSha2_128f, Slh::SHA2_128F),
        (SlhDsaSha2_192s, Slh::SHA2_192S),
        (SlhDsaSha2_192f, Slh::SHA2_192F),
        (SlhDsaSha2_256s, Slh::SHA2_256S),
        (SlhDsaSha2_256f, Slh::SHA2_256F),
        (SlhDsaShake128s, Slh::SHAKE_128S),
        (SlhDsaShake128f, Slh::SHAKE_128F),
        (SlhDsaShake192s, Slh::SHAKE_192S),
        (SlhDsaShake192f, Slh::SHAKE_192F),
        (SlhDsaShake256s, Slh::SHAKE_256S),
        (SlhDsaShake256f, Slh::SHAKE_256F),
    ];
    let curves = [
        (EcdsaP256, KeyType::EC, P256),
        (Ed25519, KeyType::EC_EDWARDS, ED25519[0]),
        (Ed25519, KeyType::EC_EDWARDS, ED25519[1]),
    ];
    (ml_dsa.map(|(id, set)| (id, KeyType::ML_DSA, Attribute::ParameterSet(set.into()))).into_iter())
        .chain(slh_dsa.map(|(id, set)| (id, KeyType::SLH_DSA, Attribute::ParameterSet(set.into()))))
        .chain(curves.map(|(id, kind, curve)| (id, kind, Attribute::EcParams(curve.to_vec()))))
}

/// The algorithm and the bytes of the public key that has these attributes.
pub(super) fn identify(attributes: &[Attribute]) -> Outcome<(SignatureId, Vec<u8>)> {
    let has = |attribute: &Attribute| attributes.contains(attribute);
    let (id, ..) = table()
        .find(|(_, kind, set)| has(&Attribute::KeyType(*kind)) && has(set))
        .ok_or(SUPPORTED)?;
    let len = Algorithm::find(id).ok_or(SUPPORTED)?.verifier.info().public_key_len;
    // Some tokens wrap a point in an OCTET STRING, whose header is two bytes.
    let key = attributes.iter().find_map(|attribute| match attribute {
        Attribute::EcPoint(point) if point.len() == len + 2 => Some(&point[2..]),
        Attribute::EcPoint(key) | Attribute::Value(key) if key.len() == len => Some(&key[..]),
        _ => None,
    });
    Ok((id, key.ok_or("the token's public key has the wrong length")?.to_vec()))
}

/// How a key pair is made, and what its public key's template must say.
pub(super) fn generation(id: SignatureId) -> Outcome<(Mechanism<'static>, Attribute)> {
    let (_, kind, set) = table().find(|(it, ..)| *it == id).ok_or(SUPPORTED)?;
    let mechanism = match kind {
        KeyType::ML_DSA => Mechanism::MlDsaKeyPairGen,
        KeyType::SLH_DSA => Mechanism::SlhDsaKeyPairGen,
        KeyType::EC => Mechanism::EccKeyPairGen,
        _ => Mechanism::EccEdwardsKeyPairGen,
    };
    Ok((mechanism, set))
}

/// How one of the table's algorithms signs, with no context. ECDSA takes a digest.
pub(super) fn signing(id: SignatureId) -> Mechanism<'static> {
    let plain = SignAdditionalContext::new(HedgeType::Preferred, None);
    match id {
        MlDsa44 | MlDsa65 | MlDsa87 => Mechanism::MlDsa(plain),
        EcdsaP256 => Mechanism::Ecdsa,
        Ed25519 => Mechanism::Eddsa(EddsaParams::new(EddsaSignatureScheme::Pure)),
        _ => Mechanism::SlhDsa(plain),
    }
}
