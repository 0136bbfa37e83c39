//! The contents of a file of certificates, keys, requests and revocation lists.

use zeroize::Zeroizing;

use super::encode::Der;
use super::{AnyKey, CertificateBuf, CrlBuf, HostError, PrivateKey, Request, encrypted, pem};
use crate::asn1::{Reader, tag};
use crate::{Certificate, Crl, Error, PublicKey};

/// Several times a system's store of roots. Items are compared in pairs.
const MAX_ITEMS: usize = 2048;

/// What a piece of DER is. Its shape tells more reliably than a PEM label.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Kind {
    Certificate,
    Request,
    PrivateKey,
    EncryptedKey,
    PublicKey,
    Crl,
}

impl Kind {
    const fn name(self) -> &'static str {
        match self {
            Self::Certificate => "certificate",
            Self::Request => "certificate request",
            Self::PrivateKey | Self::EncryptedKey => "private key",
            Self::PublicKey => "public key",
            Self::Crl => "revocation list",
        }
    }

    fn of(der: &[u8]) -> Result<Option<Self>, HostError> {
        use tag::{BIT_STRING, GENERALIZED_TIME, INTEGER, OCTET_STRING, OID, SEQUENCE, UTC_TIME};
        const VERSION: u8 = tag::constructed(0);

        let Ok(mut fields) = Reader::inside(der, SEQUENCE) else { return Ok(None) };
        let tags = |fields: Reader<'_>| fields.elements().map(|e| e.tag).collect::<Vec<_>>();
        let packed = |form, command| Err(HostError::Packed { form, command });
        Ok(match tags(fields)[..] {
            [SEQUENCE, SEQUENCE, BIT_STRING] => {
                match fields.enter(SEQUENCE).map(tags).unwrap_or_default()[..] {
                    [SEQUENCE, SEQUENCE, UTC_TIME | GENERALIZED_TIME, ..]
                    | [INTEGER, SEQUENCE, SEQUENCE, UTC_TIME | GENERALIZED_TIME, ..] => {
                        Some(Self::Crl)
                    }
                    [VERSION, ..] | [INTEGER, SEQUENCE, SEQUENCE, SEQUENCE, SEQUENCE, SEQUENCE] => {
                        Some(Self::Certificate)
                    }
                    [INTEGER, SEQUENCE, SEQUENCE] | [INTEGER, SEQUENCE, SEQUENCE, VERSION] => {
                        Some(Self::Request)
                    }
                    _ => None,
                }
            }
            [SEQUENCE, BIT_STRING] => Some(Self::PublicKey),
            [INTEGER, SEQUENCE, OCTET_STRING, ..]
            | [INTEGER, OCTET_STRING, ..]
            | [INTEGER, INTEGER, INTEGER, INTEGER, INTEGER, INTEGER, INTEGER, ..] => {
                Some(Self::PrivateKey)
            }
            [SEQUENCE, OCTET_STRING] => Some(Self::EncryptedKey),
            [INTEGER, SEQUENCE] | [INTEGER, SEQUENCE, SEQUENCE] => {
                return packed("a PKCS #12 archive", "openssl pkcs12 -in FILE -noenc");
            }
            [OID, VERSION] => return packed("PKCS #7", "openssl pkcs7 -in FILE -print_certs"),
            _ => None,
        })
    }
}

/// Everything that one file holds.
///
/// The file may be DER, bare base64, or PEM blocks in any order with any text around them, in
/// UTF-8 or with a byte-order mark in UTF-16, and with any line ends. Keys and requests are checked
/// when they are asked for.
#[derive(Default)]
pub struct Bundle {
    certificates: Vec<CertificateBuf>,
    others: Vec<(Kind, Der)>,
}

impl Bundle {
    /// Reads a file's bytes.
    pub fn parse(file: &[u8]) -> Result<Self, HostError> {
        let mut bundle = Self::default();
        // DER first: a certificate may quote a PEM block in one of its fields.
        if !bundle.add_der(file)? {
            // UTF-8, unless a byte-order mark says otherwise. A stray byte matters only in a block.
            let text = Zeroizing::new(encoding_rs::UTF_8.decode(file).0.into_owned());
            let blocks = pem::blocks(&text)?;
            if let Some(der) = blocks.is_empty().then(|| pem::base64(&text)).flatten() {
                bundle.add_der(&der)?;
            }
            blocks.into_iter().try_for_each(|block| bundle.add_block(block))?;
        }
        match (bundle.certificates.is_empty() && bundle.others.is_empty(), file) {
            (false, _) => Ok(bundle),
            (true, [tag::SEQUENCE, 0x81..=0x83, ..]) => {
                Err(HostError::about("the file seems cut short or damaged")(Error::Malformed))
            }
            (true, _) => Err(HostError::Unrecognised),
        }
    }

    /// Adds elements that follow one another, and says whether there were any.
    fn add_der(&mut self, der: &[u8]) -> Result<bool, HostError> {
        let mut rest = Reader(der);
        let mut added = false;
        while !(added && rest.0.iter().all(|&byte| byte == 0 || byte.is_ascii_whitespace())) {
            let element = rest.any().map_or(&[][..], |element| element.whole);
            match Kind::of(element)? {
                Some(kind) => self.add(kind, element, format!("the {}", kind.name()))?,
                None if added => return Err(HostError::about("the file's end")(Error::Malformed)),
                None => return Ok(false),
            }
            added = true;
        }
        Ok(true)
    }

    fn add_block(&mut self, block: pem::Block) -> Result<(), HostError> {
        let pem::Block { label, line, der } = block;
        let problem = match (Kind::of(&der)?, label.as_str()) {
            (Some(kind), _) => return self.add(kind, &der, format!("the block on line {line}")),
            (None, "TRUSTED CERTIFICATE") => "has trust settings; drop them with `openssl x509`",
            (None, "RSA PUBLIC KEY") => "needs `openssl rsa -RSAPublicKey_in -pubout` first",
            (None, "OPENSSH PRIVATE KEY") => "is a key for SSH, not for certificates",
            (None, label) if ["CERTIFICATE", "KEY", "CRL"].iter().any(|it| label.contains(it)) => {
                "is cut short or damaged"
            }
            // Such as the `EC PARAMETERS` that OpenSSL puts before a key.
            (None, _) => return Ok(()),
        };
        Err(HostError::BadPem { label, line, problem })
    }

    fn add(&mut self, kind: Kind, der: &[u8], place: String) -> Result<(), HostError> {
        if self.certificates.len() + self.others.len() == MAX_ITEMS {
            return Err(HostError::TooMany("items", MAX_ITEMS));
        }
        if kind == Kind::Certificate {
            let certificate =
                CertificateBuf::from_der(der.to_vec()).map_err(HostError::about(place))?;
            if !self.certificates.contains(&certificate) {
                self.certificates.push(certificate);
            }
        } else if !self.all(kind).any(|known| known == der) {
            if kind == Kind::Crl {
                Crl::parse(der).map_err(HostError::about(place))?;
            }
            self.others.push((kind, der.to_vec().into()));
        }
        Ok(())
    }

    fn all(&self, kind: Kind) -> impl Iterator<Item = &[u8]> {
        self.others.iter().filter(move |(other, _)| *other == kind).map(|(_, der)| &der[..])
    }

    fn missing(&self, wanted: Kind) -> HostError {
        let certificates = self.certificates.first().map(|_| Kind::Certificate);
        let kinds = certificates.into_iter().chain(self.others.iter().map(|(kind, _)| *kind));
        let mut found: Vec<_> = kinds.map(|kind| format!("a {}", kind.name())).collect();
        found.dedup();
        HostError::Missing { wanted: wanted.name(), found: found.join(" and ") }
    }

    fn only(&self, kind: Kind) -> Result<&[u8], HostError> {
        if kind == Kind::PrivateKey && self.is_locked() {
            return Err(HostError::Locked);
        }
        let mut all = self.all(kind);
        match (all.next(), all.next()) {
            (Some(der), None) => Ok(der),
            (Some(_), Some(_)) => Err(HostError::Ambiguous(kind.name())),
            (None, _) => Err(self.missing(kind)),
        }
    }

    /// The certificates in the file's order, without repeats. There is at least one.
    pub fn certificates(&self) -> Result<&[CertificateBuf], HostError> {
        match &self.certificates[..] {
            [] => Err(self.missing(Kind::Certificate)),
            certificates => Ok(certificates),
        }
    }

    /// The certificates that the file is about, of which there is at least one: all that are
    /// no CA, or else the CAs that issued no other one in it.
    pub fn leaves(&self) -> Result<Vec<Certificate<'_>>, HostError> {
        let all: Vec<_> = self.certificates()?.iter().map(CertificateBuf::view).collect();
        let issued_another = |issuer: &Certificate<'_>| {
            all.iter().any(|other| other.der() != issuer.der() && other.claims_issuer(issuer))
        };
        let (spare_cas, leaves): (Vec<_>, Vec<_>) = all
            .iter()
            .filter(|&one| !one.is_ca() || !issued_another(one))
            .partition(|one| one.is_ca());
        // CAs that certify each other leave neither.
        Ok([leaves, spare_cas].into_iter().find(|found| !found.is_empty()).unwrap_or(all))
    }

    /// The revocation lists, of which there is at least one. Their signatures are not checked.
    pub fn crls(&self) -> Result<Vec<CrlBuf>, HostError> {
        let lists: Vec<_> = self.all(Kind::Crl).map(CrlBuf::parsed).collect();
        if lists.is_empty() { Err(self.missing(Kind::Crl)) } else { Ok(lists) }
    }

    /// Whether it holds a private key that is still encrypted.
    pub fn is_locked(&self) -> bool {
        self.all(Kind::EncryptedKey).next().is_some()
    }

    /// Decrypts its private key. After a failure, another passphrase can be tried.
    pub fn unlock(&mut self, passphrase: &[u8]) -> Result<(), HostError> {
        let plain = encrypted::decrypt(self.only(Kind::EncryptedKey)?, passphrase)?;
        self.others.retain(|(kind, _)| *kind != Kind::EncryptedKey);
        self.add(Kind::PrivateKey, &plain, String::new())
    }

    /// The one private key, whether it signs or is a KEM's.
    pub fn any_key(&self) -> Result<AnyKey, HostError> {
        AnyKey::from_der(self.only(Kind::PrivateKey)?)
    }

    /// The one private key, which must be one that signs.
    pub fn private_key(&self) -> Result<PrivateKey, HostError> {
        PrivateKey::from_der(self.only(Kind::PrivateKey)?)
    }

    /// The one public key that stands by itself.
    pub fn public_key(&self) -> Result<PublicKey<'_>, HostError> {
        PublicKey::parse(self.only(Kind::PublicKey)?).map_err(HostError::about("the public key"))
    }

    /// The same as [`request`](Self::request), but it may be [one that cannot be signed](Request::read).
    pub fn unproven_request(&self) -> Result<Request<'_>, HostError> {
        Request::read(self.only(Kind::Request)?).map_err(HostError::about("the request"))
    }

    /// The one certificate request.
    pub fn request(&self) -> Result<Request<'_>, HostError> {
        Request::verify(self.only(Kind::Request)?).map_err(HostError::about("the request"))
    }
}
