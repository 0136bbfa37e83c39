//! What a new certificate is to say, and its `TBSCertificate` (RFC 5280, section 4.1).

use std::net::IpAddr;
use std::ops::RangeInclusive;

use pqair_crypto::Random;
use pqair_crypto::hash::{SHA256_LEN, sha256};
use pqair_crypto::signature::SignatureId;

use super::encode::{self, Der, TRUE};
use super::{Algorithm, CertificateBuf, HostError, KemAlgorithm, PrivateKey, Request};
use super::{pem, request, subject};
use crate::asn1::{Reader, tag};
use crate::extensions::{
    self, CRL_SIGN, DIGITAL_SIGNATURE, KEY_AGREEMENT, KEY_CERT_SIGN, KEY_ENCIPHERMENT,
};
use crate::{AltName, Certificate, Error, Host, PublicKey, Purpose, UnixTime, alt_name};

const MAX_ALT_NAMES: usize = 256;
/// The leftmost 160 bits of the key's SHA-256 (RFC 7093, section 2).
const KEY_ID_LEN: usize = 20;

/// What a new certificate is to say. Without a subject, its first host is its common name.
#[derive(Debug, Clone)]
#[must_use]
pub struct Template {
    pub(super) validity: RangeInclusive<UnixTime>,
    pub(super) is_ca: bool,
    path_len: Option<u8>,
    leaf_usage: u8,
    pub(super) purposes: Vec<Purpose>,
    subject: Option<Vec<u8>>,
    first_host: Option<String>,
    /// Each is a whole `GeneralName`.
    alt_names: Vec<Vec<u8>>,
    /// Whole extensions from another certificate.
    inherited: Vec<u8>,
}

impl Template {
    /// A leaf for these purposes, or for any if none is given.
    pub fn leaf(purposes: &[Purpose], validity: RangeInclusive<UnixTime>) -> Self {
        Self {
            validity,
            is_ca: false,
            path_len: None,
            leaf_usage: DIGITAL_SIGNATURE,
            purposes: purposes.to_vec(),
            subject: None,
            first_host: None,
            alt_names: Vec::new(),
            inherited: Vec::new(),
        }
    }

    /// A CA.
    pub fn ca(validity: RangeInclusive<UnixTime>) -> Self {
        Self { is_ca: true, ..Self::leaf(&[], validity) }
    }

    /// Certifies a leaf's key for static Diffie-Hellman, and not for signatures.
    pub fn for_key_agreement(self) -> Self {
        Self { leaf_usage: KEY_AGREEMENT, ..self }
    }

    /// Lets a CA have at most `path_len` CAs between it and a leaf.
    pub fn with_path_len(self, path_len: u8) -> Self {
        Self { path_len: Some(path_len), ..self }
    }

    /// Sets the subject from `O=Acme, CN=gateway`, `/O=Acme/CN=gateway` or a bare common name.
    pub fn with_subject(self, text: &str) -> Result<Self, HostError> {
        Ok(Self { subject: Some(subject::parse(text)?), ..self })
    }

    /// Sets the subject to `prefix`, which may be empty or the like of `O=Acme`, and then a common
    /// name, in which no character is special.
    pub fn with_common_name(self, prefix: &str, name: &str) -> Result<Self, HostError> {
        Ok(Self { subject: Some(subject::with_common_name(prefix, name)?), ..self })
    }

    /// Takes the subject and the alternative names of a certificate, byte for byte.
    pub fn with_names_in(self, certificate: &Certificate<'_>) -> Self {
        let names = Reader(certificate.extensions.alt_names.unwrap_or_default()).elements();
        let alt_names = names.map(|name| name.whole.to_vec()).collect();
        Self { subject: Some(certificate.subject().der().to_vec()), alt_names, ..self }
    }

    /// Takes what limits a CA: its path length, name constraints and extended key usage.
    pub(super) fn with_constraints_of(mut self, ca: &Certificate<'_>) -> Self {
        let copied = ca.each_extension(|oid, critical, value| {
            if matches!(oid, extensions::NAME_CONSTRAINTS | extensions::EXTENDED_KEY_USAGE) {
                self.inherited.extend_from_slice(&encode::extension(oid, critical, value));
            }
            Ok(())
        });
        copied.expect("they were read when it was parsed");
        Self { path_len: ca.path_len(), ..self }
    }

    /// A PKCS #10 request for its names, as a PEM block.
    pub fn request(&self, key: &PrivateKey, random: &mut dyn Random) -> Result<String, HostError> {
        let names = encode::sequence(&[&self.alt_names.concat()]);
        let wanted = encode::sequence(&[&encode::extension(extensions::ALT_NAMES, false, &names)]);
        let attribute = encode::sequence(&[
            &encode::oid(request::EXTENSION_REQUEST),
            &encode::element(tag::SET, &[&wanted]),
        ]);
        let attributes = if self.alt_names.is_empty() { &[] } else { &attribute[..] };
        let body = encode::sequence(&[
            &encode::unsigned(&[]),
            &self.subject()?,
            key.public_key().der(),
            &encode::element(tag::constructed(0), &[attributes]),
        ]);
        Ok(pem::encode("CERTIFICATE REQUEST", &key.seal(&body, random)?).to_string())
    }

    /// Adds a host name or an IP address.
    pub fn with_host(mut self, text: &str) -> Result<Self, HostError> {
        let name = match Host::parse(text.trim()) {
            Host::Address(address) => AltName::Address(address),
            Host::Name(name) => AltName::Dns(name.strip_suffix('.').unwrap_or(name)),
        };
        self.add(name)?;
        Ok(self)
    }

    /// Takes the subject and the alternative names that a request asks for, and nothing else: a
    /// request cannot make itself a CA or choose its purposes.
    pub fn with_names_of(mut self, request: &Request<'_>) -> Result<Self, HostError> {
        request.alt_names().try_for_each(|name| self.add(name))?;
        let subject = request.subject().der();
        self.subject = (subject != [tag::SEQUENCE, 0]).then(|| subject.to_vec()).or(self.subject);
        Ok(self)
    }

    /// Drops the alternative names so far, such as those that a request asked for.
    pub fn without_alt_names(self) -> Self {
        Self { alt_names: Vec::new(), first_host: None, ..self }
    }

    fn add(&mut self, name: AltName<'_>) -> Result<(), HostError> {
        if self.alt_names.len() == MAX_ALT_NAMES {
            return Err(HostError::TooMany("alternative names", MAX_ALT_NAMES));
        }
        let (tag, value) = match name {
            AltName::Dns(host) => (alt_name::DNS, check_host_name(host)?.into()),
            AltName::Address(IpAddr::V4(address)) => (alt_name::ADDRESS, address.octets().into()),
            AltName::Address(IpAddr::V6(address)) => (alt_name::ADDRESS, address.octets().into()),
            AltName::Email(mailbox) => (alt_name::EMAIL, mailbox.into()),
            AltName::Uri(uri) => (alt_name::URI, Vec::from(uri)),
        };
        if matches!(name, AltName::Dns(_) | AltName::Address(_)) {
            self.first_host.get_or_insert(name.to_string());
        }
        let encoded = encode::element(tag, &[&value]).to_vec();
        if !self.alt_names.contains(&encoded) {
            self.alt_names.push(encoded);
        }
        Ok(())
    }

    /// Signs a certificate for `public_key`, which without an `issuer` is self-signed.
    pub(super) fn sign(
        &self,
        public_key: PublicKey<'_>,
        issuer: Option<&Certificate<'_>>,
        issuer_key: &PrivateKey,
        random: &mut dyn Random,
    ) -> Result<CertificateBuf, HostError> {
        check_key(public_key, self.is_ca).map_err(HostError::about("the key to be certified"))?;
        let mut serial = [0; 16];
        random.fill(&mut serial).map_err(pqair_crypto::Error::from)?;
        // Positive, and always of one length.
        serial[0] = serial[0] & 0x7f | 0x40;
        let subject = self.subject()?;
        let body = encode::sequence(&[
            &encode::element(tag::constructed(0), &[&encode::unsigned(&[2])]),
            &encode::unsigned(&serial),
            &encode::signature_identifier(issuer_key.public_key().identifier),
            issuer.map_or(&subject, |issuer| issuer.subject().der()),
            &encode::sequence(&[&period(&self.validity)?]),
            &subject,
            public_key.der(),
            &encode::element(tag::constructed(3), &[&self.extensions(public_key, issuer)]),
        ]);
        let sealed = issuer_key.seal(&body, random)?;
        CertificateBuf::from_der(sealed.to_vec()).map_err(HostError::about("the new certificate"))
    }

    fn subject(&self) -> Result<Vec<u8>, HostError> {
        match (&self.subject, &self.first_host) {
            (Some(subject), _) => Ok(subject.clone()),
            (None, Some(host)) => {
                subject::parse(&host[..host.len().min(subject::MAX_COMMON_NAME_LEN)])
            }
            (None, None) => {
                Err(HostError::BadTemplate("a certificate needs a subject or a host name".into()))
            }
        }
    }

    fn extensions(&self, public_key: PublicKey<'_>, issuer: Option<&Certificate<'_>>) -> Der {
        let mut list = self.inherited.clone();
        let mut add = |oid, critical, value: Der| {
            list.extend_from_slice(&encode::extension(oid, critical, &value));
        };
        let (constraints, usage) = if self.is_ca {
            let limit = self.path_len.map(|len| encode::unsigned(&[len])).unwrap_or_default();
            (encode::sequence(&[TRUE, &limit]), KEY_CERT_SIGN | CRL_SIGN)
        } else if public_key.kem().is_some() {
            // The only usage that RFC 9935 allows such a key.
            (encode::sequence(&[]), KEY_ENCIPHERMENT)
        } else {
            (encode::sequence(&[]), self.leaf_usage)
        };
        add(extensions::BASIC_CONSTRAINTS, true, constraints);
        let bits = [usage.trailing_zeros() as u8, usage];
        add(extensions::KEY_USAGE, true, encode::element(tag::BIT_STRING, &[&bits]));
        if !self.purposes.is_empty() {
            let oids = self.purposes.iter().flat_map(|purpose| encode::oid(purpose.oid()).to_vec());
            add(extensions::EXTENDED_KEY_USAGE, false, encode::sequence(&[&Vec::from_iter(oids)]));
        }
        if !self.alt_names.is_empty() {
            // Critical if they are its only names (RFC 5280, section 4.2.1.6).
            let critical = self.subject.as_deref() == Some(&[tag::SEQUENCE, 0]);
            add(extensions::ALT_NAMES, critical, encode::sequence(&[&self.alt_names.concat()]));
        }
        let mut digest = [0; SHA256_LEN];
        sha256(&[public_key.bytes()], &mut digest);
        add(extensions::SUBJECT_KEY_ID, false, encode::octet_string(&digest[..KEY_ID_LEN]));
        if let Some(id) = issuer.and_then(|issuer| issuer.extensions.subject_key_id) {
            let id = encode::element(tag::primitive(0), &[id]);
            add(extensions::AUTHORITY_KEY_ID, false, encode::sequence(&[&id]));
        }
        encode::sequence(&[&list])
    }
}

/// The two times of a period, one after the other.
pub(super) fn period(validity: &RangeInclusive<UnixTime>) -> Result<Vec<u8>, HostError> {
    let (start, end) = (*validity.start(), *validity.end());
    match (start.to_calendar(), end.to_calendar()) {
        (Some(from), Some(to)) if start <= end => Ok([from, to].map(encode::time).concat()),
        _ => Err(HostError::BadTemplate(format!(
            "validity cannot run from {start} to {end}: it must go forward, and end by 9999"
        ))),
    }
}

pub(super) fn check_key(key: PublicKey<'_>, must_sign: bool) -> Result<(), Error> {
    if let Some(kem) = key.kem().and_then(KemAlgorithm::find).filter(|_| !must_sign) {
        return kem.encapsulator.check_public_key(key.bytes()).map_err(|_| Error::Malformed);
    }
    let id = key.algorithm()?;
    // RSA's length varies with its exponent, and its modulus has just been checked.
    let fits = matches!(id, SignatureId::Rsa2048 | SignatureId::Rsa2048Pss)
        || matches!(id, SignatureId::Private(_))
        || Algorithm::find(id)
            .is_some_and(|it| it.verifier.info().public_key_len == key.bytes().len());
    if fits { Ok(()) } else { Err(Error::Malformed) }
}

fn check_host_name(name: &str) -> Result<&str, HostError> {
    let is_label = |label: &str| {
        (1..=63).contains(&label.len())
            && label.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte))
    };
    let domain = name.strip_prefix("*.");
    let problem = if !name.is_ascii() {
        "write an international name in its `xn--` form"
    } else if name.contains([':', '/']) {
        "leave out the scheme, the port and the path"
    } else if domain.is_some_and(|domain| !domain.contains('.')) {
        "a wildcard needs two labels after it"
    } else if name.len() > 253 || !domain.unwrap_or(name).split('.').all(is_label) {
        "a name is labels of letters, digits and hyphens, with dots between"
    } else if name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        "an IPv4 address is four numbers up to 255"
    } else {
        return Ok(name);
    };
    Err(HostError::BadTemplate(format!("{name:?} is not a host name or an address: {problem}")))
}
