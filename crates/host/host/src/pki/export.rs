//! Credentials in the forms that firmware and flash programmers take.

use std::fmt::Write;
use std::path::Path;

use ihex::Record;
use pqair_pki::host::{AnyKey, Bundle, CertificateBuf, HostError};
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::files::{self, in_file};
use crate::keys::{self, Protection};

/// Which of the things in a file is meant.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Part {
    /// Every certificate, end to end, with the leaf first.
    Certificates,
    /// The one certificate that the file is about.
    Leaf,
    /// The private key.
    Key,
    /// The public key of that certificate or private key, or one that stands alone.
    PublicKey,
    /// Every revocation list, end to end.
    Crl,
}

/// What is to be exported.
pub enum Item {
    /// Certificates or lists, whose DER is also what a device takes.
    Der {
        /// Each one's DER.
        der: Vec<Vec<u8>>,
        /// All of them in PEM.
        pem: String,
    },
    /// A private key.
    Key(AnyKey),
    /// A `SubjectPublicKeyInfo`.
    PublicKey(Vec<u8>),
    /// The printed secret of `ble-pair`.
    PrintedSecret(Zeroizing<Vec<u8>>),
}

impl Item {
    /// Without `part`, the file must hold only one kind of thing.
    pub fn read(path: &Path, part: Option<Part>) -> Result<Self> {
        if keys::is_uri(path) {
            let key = keys::read(path)?;
            return match part {
                Some(Part::PublicKey) => Ok(Self::PublicKey(key.public_key().der().to_vec())),
                _ => Err(Error::in_file(path, "a token gives out only --part public-key")),
            };
        }
        let bundle = match files::read(path) {
            Ok(bundle) => bundle,
            Err(error) => {
                let secret = path.is_file().then(|| crate::ble::read_secret(path).ok()).flatten();
                let secret = secret.filter(|_| part.is_none()).ok_or(error)?;
                return Ok(Self::PrintedSecret(secret.as_bytes().to_vec().into()));
            }
        };
        let part = part.map_or_else(|| only_part(&bundle), Ok).map_err(in_file(path))?;
        let needs_key =
            part == Part::Key || (part == Part::PublicKey && bundle.certificates().is_err());
        let bundle = if needs_key { keys::unlock(bundle, path)? } else { bundle };
        Self::of(&bundle, part).map_err(in_file(path))
    }

    fn of(bundle: &Bundle, part: Part) -> Result<Self, HostError> {
        let leaf = || match bundle.leaves()?[..] {
            [leaf] => Ok(leaf),
            _ => Err(HostError::Ambiguous("leaf")),
        };
        Ok(match part {
            Part::Certificates | Part::Leaf => {
                let first = if part == Part::Leaf { Some(leaf()?) } else { leaf().ok() };
                let is_first =
                    |it: &CertificateBuf| first.is_some_and(|leaf| leaf.der() == it.der());
                let mut all: Vec<_> = bundle.certificates()?.iter().collect();
                all.sort_by_key(|it| !is_first(it));
                all.retain(|it| part == Part::Certificates || is_first(it));
                let der = all.iter().map(|it| it.der().to_vec()).collect();
                Self::Der { der, pem: all.iter().map(|it| it.to_pem()).collect() }
            }
            Part::Crl => {
                let all = bundle.crls()?;
                let der = all.iter().map(|it| it.view().der().to_vec()).collect();
                Self::Der { der, pem: all.iter().map(|it| it.to_pem()).collect() }
            }
            Part::Key => Self::Key(bundle.any_key()?),
            Part::PublicKey => Self::PublicKey(match bundle.public_key() {
                Ok(key) => key.der().to_vec(),
                Err(_) if bundle.certificates().is_ok() => leaf()?.public_key().der().to_vec(),
                Err(_) => bundle.any_key()?.public_key().der().to_vec(),
            }),
        })
    }

    /// Whether only its owner may read it.
    pub fn is_secret(&self) -> bool {
        matches!(self, Self::Key(_) | Self::PrintedSecret(_))
    }

    /// What the device library takes: DER for certificates and lists, and a key's bare bytes.
    pub fn for_device(&self) -> Result<Zeroizing<Vec<u8>>> {
        Ok(match self {
            Self::Der { der, .. } => der.concat(),
            Self::Key(key) => key.expose_secret().to_vec(),
            Self::PublicKey(der) => public_key(der)?.bytes().to_vec(),
            Self::PrintedSecret(secret) => secret.to_vec(),
        }
        .into())
    }

    /// Its DER, which for a private key is PKCS #8 in the clear.
    pub fn to_der(&self) -> Result<Zeroizing<Vec<u8>>> {
        match self {
            Self::Der { .. } => self.for_device(),
            Self::Key(key) => Ok(key.to_der()),
            Self::PublicKey(der) => Ok(der.clone().into()),
            Self::PrintedSecret(_) => Err(Error::refused(ONLY_BYTES)),
        }
    }

    /// Its PEM.
    pub fn to_pem(&self, protection: &Protection) -> Result<Zeroizing<String>> {
        match self {
            Self::Der { pem, .. } => Ok(pem.clone().into()),
            Self::Key(key) => protection.to_pem(key),
            Self::PublicKey(der) => Ok(public_key(der)?.to_pem().into()),
            Self::PrintedSecret(_) => Err(Error::refused(ONLY_BYTES)),
        }
    }
}

const ONLY_BYTES: &str = "a printed secret is only bytes; export it as raw, c or hex";

fn public_key(der: &[u8]) -> Result<pqair_pki::PublicKey<'_>> {
    pqair_pki::PublicKey::parse(der).map_err(Error::refused)
}

fn only_part(bundle: &Bundle) -> Result<Part, &'static str> {
    let parts = [
        (Part::Certificates, bundle.certificates().is_ok()),
        (Part::Key, !matches!(bundle.any_key(), Err(HostError::Missing { .. }))),
        (Part::PublicKey, bundle.public_key().is_ok()),
        (Part::Crl, bundle.crls().is_ok()),
    ];
    match Vec::from_iter(parts.into_iter().filter(|(_, is_there)| *is_there))[..] {
        [(part, _)] => Ok(part),
        [] => Err("it holds only a request, which firmware has no use for"),
        _ => Err("it holds things of several kinds; choose one with --part"),
    }
}

/// A name that C accepts, from any text.
pub fn c_identifier(text: &str) -> String {
    let name = text.replace(|it: char| !it.is_ascii_alphanumeric(), "_");
    if name.starts_with(|it: char| it.is_ascii_alphabetic()) {
        name
    } else {
        format!("unit_{name}")
    }
}

/// The definition of an array, to be included.
pub fn to_c(bytes: &[u8], symbol: &str) -> Zeroizing<String> {
    // Room for all of it, so that growing leaves no copy of a key behind.
    let mut text = Zeroizing::new(String::with_capacity(7 * bytes.len() + symbol.len() + 128));
    let _ =
        write!(text, "#include <stdint.h>\n\nstatic const uint8_t {symbol}[{}] = {{", bytes.len());
    for row in bytes.chunks(12) {
        text.push_str("\n ");
        row.iter().for_each(|byte| _ = write!(text, " 0x{byte:02x},"));
    }
    text.push_str("\n};\n");
    text
}

/// Intel HEX that puts the bytes at `address`.
pub fn to_intel_hex(mut bytes: &[u8], address: u32) -> Result<Zeroizing<String>> {
    const ROW_LEN: u64 = 16;
    let (mut at, mut records) = (u64::from(address), Vec::new());
    if at + bytes.len() as u64 > 1 << 32 {
        return Err(Error::refused(format!(
            "{} bytes at {address:#x} pass the last address",
            bytes.len()
        )));
    }
    // Rows are aligned, so that none crosses into the next 64 KiB.
    while let Some(row @ [_, ..]) =
        bytes.split_off(..bytes.len().min((ROW_LEN - at % ROW_LEN) as usize))
    {
        if records.is_empty() || at as u16 == 0 {
            records.push(Record::ExtendedLinearAddress((at >> 16) as u16));
        }
        records.push(Record::Data { offset: at as u16, value: row.to_vec() });
        at += row.len() as u64;
    }
    records.push(Record::EndOfFile);
    Ok(ihex::create_object_file_representation(&records).map_err(Error::failed)?.into())
}
