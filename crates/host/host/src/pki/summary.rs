use std::path::Path;

use pqair_crypto::signature::SignatureId;
use pqair_pki::host::{HostError, KemAlgorithm, PublicCaKey};
use pqair_pki::{AltName, Certificate, Crl, Error, PublicKey, Purpose, UnixTime};
use serde::Serialize;

use crate::error::Result;
use crate::files::{self, in_file};
use crate::keys;

/// A certificate, a revocation list, a request or a key, without any secret.
#[derive(Default, Serialize)]
pub struct Summary {
    /// Which of those it is.
    pub kind: &'static str,
    subject: Option<String>,
    names: Option<Vec<String>>,
    usage: Option<Vec<&'static str>>,
    path_length: Option<u8>,
    key_algorithm: String,
    /// Of the `SubjectPublicKeyInfo`, so that a key and its certificate show the same.
    key_sha256: String,
    issuer: Option<String>,
    signature_algorithm: Option<String>,
    not_before: Option<String>,
    not_after: Option<String>,
    status: Option<&'static str>,
    serial: Option<String>,
    bytes: Option<usize>,
    sha256: Option<String>,
    /// The serial numbers that a revocation list names.
    revoked: Option<Vec<String>>,
}

impl Summary {
    /// One for each thing in a file.
    pub fn read_all(path: &Path) -> Result<Vec<Self>> {
        if keys::is_uri(path) {
            return Ok(vec![Summary::of_key("private key", keys::read(path)?.public_key())]);
        }
        let bundle = keys::unlock(files::read(path)?, path)?;
        let certificates = bundle.certificates().unwrap_or_default();
        let mut rows: Vec<_> = certificates.iter().map(|it| Summary::of(&it.view())).collect();
        rows.extend(bundle.crls().iter().flatten().map(|list| Summary::of_crl(&list.view())));
        let request = bundle.unproven_request().map(|request| Summary {
            subject: Some(request.subject().to_string()),
            names: Some(names(request.alt_names())),
            ..Summary::of_key("request", request.public_key())
        });
        let private = bundle.any_key().map(|key| Summary::of_key("private key", key.public_key()));
        let public = bundle.public_key().map(|key| Summary::of_key("public key", key));
        for row in [request, private, public] {
            if !matches!(row, Err(HostError::Missing { .. })) {
                rows.push(row.map_err(in_file(path))?);
            }
        }
        Ok(rows)
    }

    /// What it has to show, each with its label.
    pub fn fields(&self) -> Vec<(&'static str, String)> {
        let period = self.not_before.as_ref().zip(self.not_after.as_ref()).zip(self.status);
        let fields = [
            ("subject", self.subject.clone()),
            ("names", self.names.as_ref().map(|names| names.join(", "))),
            ("usage", self.usage.as_ref().map(|roles| roles.join(", "))),
            ("path length", self.path_length.map(|len| len.to_string())),
            ("key", Some(self.key_algorithm.clone())),
            ("key SHA-256", Some(self.key_sha256.clone())),
            ("issuer", self.issuer.clone()),
            ("signature", self.signature_algorithm.clone()),
            ("validity", period.map(|((from, to), status)| format!("{from} to {to} ({status})"))),
            ("serial", self.serial.clone()),
            ("revoked", self.revoked.as_ref().map(|serials| serials.join(", "))),
            ("size", self.bytes.map(|len| format!("{len} bytes"))),
            ("SHA-256", self.sha256.clone()),
        ];
        let present = fields.into_iter().filter_map(|(label, value)| Some((label, value?)));
        present.filter(|(_, value)| !value.is_empty()).collect()
    }

    fn of_key(kind: &'static str, key: PublicKey<'_>) -> Self {
        let (key_algorithm, key_sha256) = (key_algorithm(key), fingerprint(key.der()));
        Self { kind, key_algorithm, key_sha256, ..Self::default() }
    }

    fn of_crl(list: &Crl<'_>) -> Self {
        let due = list.next_update().unwrap_or(UnixTime::NEVER);
        Self {
            kind: "revocation list",
            issuer: Some(list.issuer().to_string()),
            not_before: Some(list.this_update().to_string()),
            not_after: Some(due.to_string()),
            status: Some(if UnixTime::now() > due { "overdue" } else { "current" }),
            bytes: Some(list.der().len()),
            sha256: Some(fingerprint(list.der())),
            revoked: Some(list.serial_numbers().map(hex::encode).collect()),
            ..Self::default()
        }
    }

    fn of(certificate: &Certificate<'_>) -> Self {
        let status = match UnixTime::now() {
            now if now < certificate.not_before() => "not yet valid",
            now if now > certificate.not_after() => "expired",
            _ => "current",
        };
        Self {
            subject: Some(certificate.subject().to_string()),
            names: Some(names(certificate.alt_names())),
            usage: Some(roles(certificate)),
            path_length: certificate.path_len(),
            issuer: Some(certificate.issuer().to_string()),
            signature_algorithm: Some(
                match (certificate.signature_algorithm(), certificate.classical_scheme()) {
                    (Err(_), Some(scheme)) => scheme.to_string(),
                    (algorithm, _) => spelled(algorithm),
                },
            ),
            not_before: Some(certificate.not_before().to_string()),
            not_after: Some(certificate.not_after().to_string()),
            status: Some(status),
            serial: Some(hex::encode(certificate.serial_number())),
            bytes: Some(certificate.der().len()),
            sha256: Some(fingerprint(certificate.der())),
            ..Self::of_key("certificate", certificate.public_key())
        }
    }
}

/// What a certificate may serve as.
pub(super) fn roles(certificate: &Certificate<'_>) -> Vec<&'static str> {
    if certificate.is_ca() {
        return vec!["ca"];
    }
    [
        ("server", Purpose::Server),
        ("client", Purpose::Client),
        ("code-signing", Purpose::CodeSigning),
    ]
    .into_iter()
    .filter_map(|(role, purpose)| certificate.allows(purpose).then_some(role))
    .collect()
}

/// The name of a key's algorithm, or what is known of it.
pub fn key_algorithm(key: PublicKey<'_>) -> String {
    let kem = key.kem().and_then(KemAlgorithm::find);
    match (kem, key.algorithm(), PublicCaKey::of(key)) {
        (Some(kem), ..) => kem.name().into(),
        (_, Err(_), Some(classical)) => classical.to_string(),
        (_, algorithm, _) => spelled(algorithm),
    }
}

/// An algorithm's name, or what is known of one that has none here.
fn spelled(algorithm: Result<SignatureId, Error>) -> String {
    match algorithm {
        Ok(id) => id.name().into(),
        Err(Error::UnknownAlgorithm(oid)) => {
            format!("{}, OID {oid}", oid.name().unwrap_or("unknown algorithm"))
        }
        Err(error) => format!("unusable: {error}"),
    }
}

pub(super) fn names<'a>(names: impl Iterator<Item = AltName<'a>>) -> Vec<String> {
    names.map(|name| name.to_string()).collect()
}

pub(super) fn fingerprint(der: &[u8]) -> String {
    hex::encode(crate::digest(der))
}
