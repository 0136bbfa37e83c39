//! The table of algorithms: a row for each, with its names, its level, its number in each protocol,
//! and its objects, which state its sizes.
//!
//! The protocols, the certificates, the gateway and the lab all read this table. A protocol does
//! not carry an algorithm that has no number for it. A number, once released, never changes.
//!
//! Each column becomes a function or a list of its own, so a device links only the columns that it
//! uses. It should name its objects directly, since [`KEMS`] and [`SIGNATURES`] link them all.

#[macro_use]
mod macros;
mod about;
mod objects;

pub use about::{About, Status};
#[doc(hidden)]
pub use const_oid::ObjectIdentifier;
pub use objects::{Build, KemObjects, SignatureBuilds, SignatureObjects, StandardKey};

use self::Status::{Classical, Selected, Standard};

const FIPS_203: About = About::new(Standard, "2024-08-13", "FIPS 203");
const WITH_P256: About = About {
    source: "P-256 and FIPS 203, combined as docs/reference/algorithms.md defines",
    ..FIPS_203
};
const WITH_X25519: About = About {
    source: "RFC 7748 and FIPS 203, combined as docs/reference/algorithms.md defines",
    ..FIPS_203
};
const HQC: About = About {
    successor: Some("its form of February 2026, whose key is 8 bytes shorter"),
    source: "NIST's selection after its fourth round; this is HQC as of February 2026",
    ..About::new(Selected, "2025-03-11", "").slow(&["keygen"])
};

// `bluetooth` is pqair's own. So is `cose`, from COSE's private range, until IANA assigns one. `tls`
// is from RFC 8446, RFC 10024, draft-ietf-tls-mlkem and draft-rosomakho-tls-ecdhe-mlkem512, or else
// private. `oid` is from RFC 9935. TLS has objects of its own for a hybrid, in `pqair_tls::kem`.
kems! {
    /// NIST P-192, for old Bluetooth peers only.
    P192 "p192", category 0, bluetooth 0x01: curve(P192),
        About::new(Classical, "2007", "Bluetooth Core Specification 2.1, Secure Simple Pairing; \
            too weak for new designs").also(&["secp192r1", "prime192v1"]);
    /// NIST P-256.
    P256 "p256", category 0, bluetooth 0x02, tls 0x0017: curve(P256),
        About::new(Classical, "2013", "Bluetooth Core Specification 4.1, Secure Connections")
            .also(&["secp256r1", "prime256v1", "ecdh-p256"]);
    /// X25519 (RFC 7748).
    X25519 "x25519", category 0, bluetooth 0x03, tls 0x001d: curve(X25519),
        About::new(Classical, "2016-01", "RFC 7748").also(&["curve25519"]);
    /// ML-KEM-512 (FIPS 203).
    MlKem512 "ml-kem-512", category 1, bluetooth 0x10, cose -65537, tls 0x0200,
        oid "2.16.840.1.101.3.4.4.1": ml_kem(ml_kem_512), FIPS_203.once(&["kyber512"]);
    /// ML-KEM-768 (FIPS 203).
    MlKem768 "ml-kem-768", category 3, bluetooth 0x11, cose -65538, tls 0x0201,
        oid "2.16.840.1.101.3.4.4.2": ml_kem(ml_kem_768), FIPS_203.once(&["kyber768"]);
    /// ML-KEM-1024 (FIPS 203).
    MlKem1024 "ml-kem-1024", category 5, bluetooth 0x12, cose -65539, tls 0x0202,
        oid "2.16.840.1.101.3.4.4.3": ml_kem(ml_kem_1024), FIPS_203.once(&["kyber1024"]);
    /// The hybrid of P-256 and ML-KEM-512.
    P256MlKem512 "p256-ml-kem-512", category 1, parts P256 + MlKem512, bluetooth 0x20, cose -65540,
        tls 0x11e9: two_builds(hybrid::p256_ml_kem_512), WITH_P256.once(&["p256-kyber512"]);
    /// The hybrid of P-256 and ML-KEM-768.
    P256MlKem768 "p256-ml-kem-768", category 3, parts P256 + MlKem768, bluetooth 0x21, cose -65541,
        tls 0x11eb: two_builds(hybrid::p256_ml_kem_768),
        WITH_P256.also(&["secp256r1-ml-kem-768"]).once(&["p256-kyber768"]);
    /// The hybrid of X25519 and ML-KEM-768.
    X25519MlKem768 "x25519-ml-kem-768", category 3, parts X25519 + MlKem768, bluetooth 0x22,
        cose -65542, tls 0x11ec: two_builds(hybrid::x25519_ml_kem_768),
        WITH_X25519.once(&["x25519-kyber768"]);
    /// HQC-1, as its reference code stood in February 2026.
    Hqc1 "hqc-1", category 1, bluetooth 0x30, cose -65543, tls 0xfe41, feature "hqc":
        one_build(hqc::hqc_1), HQC.also(&["hqc"]).once(&["hqc-128"]);
    /// HQC-3, of the same version.
    Hqc3 "hqc-3", category 3, bluetooth 0x31, cose -65544, tls 0xfe43, feature "hqc":
        one_build(hqc::hqc_3), HQC.once(&["hqc-192"]);
    /// HQC-5, of the same version.
    Hqc5 "hqc-5", category 5, bluetooth 0x32, cose -65545, tls 0xfe45, feature "hqc":
        one_build(hqc::hqc_5), HQC.once(&["hqc-256"]);
}

const FIPS_204: About = About::new(Standard, "2024-08-13", "FIPS 204");
const FIPS_205: About = About::new(Standard, "2024-08-13", "FIPS 205").slow(&["sign"]);
const RSA: About = About::new(Classical, "2016-11", "").slow(&["keygen"]);
const FALCON: About =
    About::new(Selected, "2022-07-05", "Falcon, third round of NIST's process; FN-DSA will differ");

// `cose` is from RFC 9964. `tls` is from RFC 8446, the drafts for ML-DSA and SLH-DSA, and Open Quantum
// Safe; a second scheme is for a key that is marked for PSS, or for padded signatures. Of several
// `oids`, the first is written. Those of ECDSA and RSA have parameters, so `pqair-pki` has them.
signatures! {
    /// ECDSA on NIST P-256 with SHA-256 (FIPS 186-5).
    EcdsaP256 "ecdsa-p256", category 0, tls 0x0403, feature "ecdsa": one_build(ecdsa_p256),
        About::new(Classical, "2023-02", "FIPS 186-5, with SHA-256")
            .also(&["ecdsa", "p256", "secp256r1", "prime256v1", "ecdsa-secp256r1", "es256"]);
    /// Ed25519 (RFC 8032).
    Ed25519 "ed25519", category 0, tls 0x0807, oids ["1.3.101.112"], feature "ed25519":
        one_build(ed25519), About::new(Classical, "2017-01", "RFC 8032").also(&["eddsa"]);
    /// RSASSA-PKCS1-v1_5 with a 2048-bit modulus and SHA-256 (RFC 8017).
    Rsa2048 "rsa-2048", category 0, tls 0x0401, feature "rsa":
        one_build(rsa_2048, PKCS1_SIGNER, PKCS1_VERIFIER),
        About { source: "RFC 8017, PKCS #1 v1.5 with SHA-256", ..RSA.also(&["rsa"]) };
    /// RSASSA-PSS with a 2048-bit modulus, SHA-256 and 32 bytes of salt (RFC 8017).
    Rsa2048Pss "rsa-2048-pss", category 0, tls 0x0804 or 0x0809, feature "rsa":
        one_build(rsa_2048, PSS_SIGNER, PSS_VERIFIER),
        About { source: "RFC 8017, PSS with SHA-256", ..RSA.also(&["rsa-pss"]) };
    /// ML-DSA-44 (FIPS 204).
    MlDsa44 "ml-dsa-44", category 2, cose -48, tls 0x0904, oids ["2.16.840.1.101.3.4.3.17"],
        feature "ml-dsa": ml_dsa(ml_dsa_44), FIPS_204.once(&["dilithium2"]);
    /// ML-DSA-65 (FIPS 204).
    MlDsa65 "ml-dsa-65", category 3, cose -49, tls 0x0905, oids ["2.16.840.1.101.3.4.3.18"],
        feature "ml-dsa": ml_dsa(ml_dsa_65), FIPS_204.once(&["dilithium3"]);
    /// ML-DSA-87 (FIPS 204).
    MlDsa87 "ml-dsa-87", category 5, cose -50, tls 0x0906, oids ["2.16.840.1.101.3.4.3.19"],
        feature "ml-dsa": ml_dsa(ml_dsa_87), FIPS_204.once(&["dilithium5"]);
    /// Falcon-512, as submitted to NIST's third round.
    Falcon512 "falcon-512", category 1, tls 0xfed7 or 0xfedc,
        oids ["1.3.9999.3.11", "1.3.9999.3.16", "1.3.9999.3.6"], feature "falcon-sign":
        one_build(falcon::falcon_512), FALCON.also(&["falcon1", "falcon-padded-512"]);
    /// Falcon-1024, as submitted to NIST's third round.
    Falcon1024 "falcon-1024", category 5, tls 0xfeda or 0xfedf,
        oids ["1.3.9999.3.14", "1.3.9999.3.19", "1.3.9999.3.9"], feature "falcon-sign":
        one_build(falcon::falcon_1024),
        FALCON.also(&["falcon5", "falcon-padded-1024"]).slow(&["keygen"]);
    /// SLH-DSA-SHA2-128f (FIPS 205).
    SlhDsaSha2_128f "slh-dsa-sha2-128f", category 1, tls 0x0912, oids ["2.16.840.1.101.3.4.3.21"],
        feature "slh-dsa": one_build(slh_dsa::sha2_128f), FIPS_205
            .once(&["sphincs-sha2-128f", "sphincs-sha2-128f-simple", "sphincs-sha256-128f-simple"]);
    /// SLH-DSA-SHA2-128s (FIPS 205).
    SlhDsaSha2_128s "slh-dsa-sha2-128s", category 1, tls 0x0911, oids ["2.16.840.1.101.3.4.3.20"],
        feature "slh-dsa": one_build(slh_dsa::sha2_128s), About { is_priced: false, ..FIPS_205 };
    /// SLH-DSA-SHAKE-128f (FIPS 205).
    SlhDsaShake128f "slh-dsa-shake-128f", category 1, tls 0x0918, oids ["2.16.840.1.101.3.4.3.27"],
        feature "slh-dsa": one_build(slh_dsa::shake_128f), FIPS_205
            .once(&["sphincs-shake-128f", "sphincs-shake-128f-simple", "sphincs-shake256-128f-simple"]);
    /// SLH-DSA-SHAKE-128s (FIPS 205).
    SlhDsaShake128s "slh-dsa-shake-128s", category 1, tls 0x0917, oids ["2.16.840.1.101.3.4.3.26"],
        feature "slh-dsa": one_build(slh_dsa::shake_128s), About { is_priced: false, ..FIPS_205 };
    /// SLH-DSA-SHA2-192s (FIPS 205).
    SlhDsaSha2_192s "slh-dsa-sha2-192s", category 3, tls 0x0913, oids ["2.16.840.1.101.3.4.3.22"],
        feature "slh-dsa": one_build(slh_dsa::sha2_192s), About { is_priced: false, ..FIPS_205 };
    /// SLH-DSA-SHA2-192f (FIPS 205).
    SlhDsaSha2_192f "slh-dsa-sha2-192f", category 3, tls 0x0914, oids ["2.16.840.1.101.3.4.3.23"],
        feature "slh-dsa": one_build(slh_dsa::sha2_192f), About { is_priced: false, ..FIPS_205 };
    /// SLH-DSA-SHA2-256s (FIPS 205).
    SlhDsaSha2_256s "slh-dsa-sha2-256s", category 5, tls 0x0915, oids ["2.16.840.1.101.3.4.3.24"],
        feature "slh-dsa": one_build(slh_dsa::sha2_256s), About { is_priced: false, ..FIPS_205 };
    /// SLH-DSA-SHA2-256f (FIPS 205).
    SlhDsaSha2_256f "slh-dsa-sha2-256f", category 5, tls 0x0916, oids ["2.16.840.1.101.3.4.3.25"],
        feature "slh-dsa": one_build(slh_dsa::sha2_256f), About { is_priced: false, ..FIPS_205 };
    /// SLH-DSA-SHAKE-192s (FIPS 205).
    SlhDsaShake192s "slh-dsa-shake-192s", category 3, tls 0x0919, oids ["2.16.840.1.101.3.4.3.28"],
        feature "slh-dsa": one_build(slh_dsa::shake_192s), About { is_priced: false, ..FIPS_205 };
    /// SLH-DSA-SHAKE-192f (FIPS 205).
    SlhDsaShake192f "slh-dsa-shake-192f", category 3, tls 0x091a, oids ["2.16.840.1.101.3.4.3.29"],
        feature "slh-dsa": one_build(slh_dsa::shake_192f), About { is_priced: false, ..FIPS_205 };
    /// SLH-DSA-SHAKE-256s (FIPS 205).
    SlhDsaShake256s "slh-dsa-shake-256s", category 5, tls 0x091b, oids ["2.16.840.1.101.3.4.3.30"],
        feature "slh-dsa": one_build(slh_dsa::shake_256s), About { is_priced: false, ..FIPS_205 };
    /// SLH-DSA-SHAKE-256f (FIPS 205).
    SlhDsaShake256f "slh-dsa-shake-256f", category 5, tls 0x091c, oids ["2.16.840.1.101.3.4.3.31"],
        feature "slh-dsa": one_build(slh_dsa::shake_256f), About { is_priced: false, ..FIPS_205 };
}
