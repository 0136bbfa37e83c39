//! The numbers of the table, which are on the wire and in stored files, and so must never change.

use pqair_crypto::algorithms::{KEMS, KemId, ObjectIdentifier, SIGNATURES, SignatureId};

fn oids<T: PartialEq>(all: &[(&[u8], T)], id: T) -> String {
    let own = all.iter().filter(|it| it.1 == id);
    own.map(|it| format!(" {}", ObjectIdentifier::from_bytes(it.0).unwrap())).collect()
}

#[test]
fn each_kem_keeps_its_numbers() {
    let rows = KemId::ALL.iter().copied().chain([KemId::Private(5)]).map(|id| {
        let (code, cose) = (id.bluetooth_code().unwrap(), id.cose_algorithm());
        assert_eq!(KemId::from_bluetooth_code(code), Some(id));
        assert_eq!(cose.and_then(KemId::from_cose_algorithm), cose.and(Some(id)));
        let (cose, group) = (cose.unwrap_or(0), id.tls_group().unwrap_or(0));
        format!("{} {code:02x} {cose} {group:04x}{}", id.name(), oids(KemId::OIDS, id))
    });
    let expected = [
        "p192 01 0 0000",
        "p256 02 0 0017",
        "x25519 03 0 001d",
        "ml-kem-512 10 -65537 0200 2.16.840.1.101.3.4.4.1",
        "ml-kem-768 11 -65538 0201 2.16.840.1.101.3.4.4.2",
        "ml-kem-1024 12 -65539 0202 2.16.840.1.101.3.4.4.3",
        "p256-ml-kem-512 20 -65540 11e9",
        "p256-ml-kem-768 21 -65541 11eb",
        "x25519-ml-kem-768 22 -65542 11ec",
        "hqc-1 30 -65543 fe41",
        "hqc-3 31 -65544 fe43",
        "hqc-5 32 -65545 fe45",
        "private e5 -65605 fe05",
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
}

#[test]
fn each_signature_keeps_its_numbers() {
    let rows = SignatureId::ALL.iter().copied().chain([SignatureId::Private(5)]).map(|id| {
        let cose = (-99..0).find(|&it| SignatureId::from_cose_algorithm(it) == Some(id));
        let ([plain, marked], cose) =
            (id.tls_schemes().map(|it| it.unwrap_or(0)), cose.unwrap_or(0));
        format!("{} {cose} {plain:04x} {marked:04x}{}", id.name(), oids(SignatureId::OIDS, id))
    });
    let expected = [
        "ecdsa-p256 0 0403 0000",
        "ed25519 0 0807 0000 1.3.101.112",
        "rsa-2048 0 0401 0000",
        "rsa-2048-pss 0 0804 0809",
        "ml-dsa-44 -48 0904 0000 2.16.840.1.101.3.4.3.17",
        "ml-dsa-65 -49 0905 0000 2.16.840.1.101.3.4.3.18",
        "ml-dsa-87 -50 0906 0000 2.16.840.1.101.3.4.3.19",
        "falcon-512 0 fed7 fedc 1.3.9999.3.11 1.3.9999.3.16 1.3.9999.3.6",
        "falcon-1024 0 feda fedf 1.3.9999.3.14 1.3.9999.3.19 1.3.9999.3.9",
        "slh-dsa-sha2-128f 0 0912 0000 2.16.840.1.101.3.4.3.21",
        "slh-dsa-sha2-128s 0 0911 0000 2.16.840.1.101.3.4.3.20",
        "slh-dsa-shake-128f 0 0918 0000 2.16.840.1.101.3.4.3.27",
        "slh-dsa-shake-128s 0 0917 0000 2.16.840.1.101.3.4.3.26",
        "slh-dsa-sha2-192s 0 0913 0000 2.16.840.1.101.3.4.3.22",
        "slh-dsa-sha2-192f 0 0914 0000 2.16.840.1.101.3.4.3.23",
        "slh-dsa-sha2-256s 0 0915 0000 2.16.840.1.101.3.4.3.24",
        "slh-dsa-sha2-256f 0 0916 0000 2.16.840.1.101.3.4.3.25",
        "slh-dsa-shake-192s 0 0919 0000 2.16.840.1.101.3.4.3.28",
        "slh-dsa-shake-192f 0 091a 0000 2.16.840.1.101.3.4.3.29",
        "slh-dsa-shake-256s 0 091b 0000 2.16.840.1.101.3.4.3.30",
        "slh-dsa-shake-256f 0 091c 0000 2.16.840.1.101.3.4.3.31",
        "private 0 fe25 0000",
    ];
    assert_eq!(rows.collect::<Vec<_>>(), expected);
}

#[test]
fn each_row_has_the_objects_of_its_own_algorithm() {
    KEMS.iter().for_each(|kem| assert_eq!(kem.id().name(), kem.name));
    for builds in SIGNATURES {
        assert_eq!(builds.objects(pqair_crypto::algorithms::Build::Fast).id(), builds.id);
    }
}
