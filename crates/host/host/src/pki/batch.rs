//! A credential for each row of a spreadsheet.

mod label;
mod output;
mod sheet;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::ops::RangeInclusive;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::{Duration, Instant};

use pqair_bluetooth::ble_pair::PrintedSecret;
use pqair_pki::host::{Request, SystemRandom, Template};
use pqair_pki::{PublicKey, Purpose, UnixTime};
use rayon::prelude::*;
use zeroize::Zeroizing;

use self::output::{Entry, Output};
use self::sheet::{Row, Sheet};
use super::renewal::NO_NAME;
use super::summary::key_algorithm;
use super::{Issuer, Record, RequestFault};
use crate::algorithms::KeyAlgorithm;
use crate::error::{Error, Result};
use crate::files::{self, NewFile, in_file};
use crate::keys::Protection;

/// Units are committed in groups, which grow while one takes less than this. An interruption
/// loses no more work than that, and the disk is waited for seldom.
const GROUP_TIME: Duration = Duration::from_secs(1);
const GROUP_LENS: RangeInclusive<usize> = 8..=1024;

/// Where the units' keys come from.
pub enum KeySource<'a> {
    /// They are made here, and written beside the certificates.
    Made(KeyAlgorithm, &'a Protection),
    /// Each device has made its own. The directory has its request as `SERIAL.csr`, or else its
    /// public key as `SERIAL.pub`. If an algorithm is given, each key must be of it.
    Requests(&'a Path, Option<KeyAlgorithm>),
}

/// What to issue, and where.
pub struct Batch<'a> {
    /// The CA.
    pub issuer: &'a Issuer,
    /// Its record.
    pub record: &'a Record<'a>,
    /// The units' keys.
    pub keys: KeySource<'a>,
    /// What comes before the common name in each subject, such as `O=Acme`, or nothing.
    pub subject: &'a str,
    /// What the keys may be used for.
    pub purposes: &'a [Purpose],
    /// When the certificates are valid.
    pub validity: RangeInclusive<UnixTime>,
    /// Whether each unit also gets a printed secret for `ble-pair`, and its QR code.
    pub printed_secrets: bool,
    /// The directory for the units' files and the manifest.
    pub directory: &'a Path,
}

/// What became of the rows.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Tally {
    /// Units that this run issued.
    pub issued: u64,
    /// Units that an earlier run had issued.
    pub earlier: u64,
    /// Those of the earlier ones that lack a file that this run would have written.
    pub incomplete: u64,
}

/// What stands for a serial number or a key in memory, so that a row costs 8 bytes.
fn digest(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// Some file systems take `a1` and `A1` for one name.
fn digest_of_serial(serial: &str) -> u64 {
    digest(serial.to_lowercase())
}

impl Batch<'_> {
    /// Checks every row of the CSV file, and then issues those that the directory lacks.
    /// `progress` hears how many of how many are done.
    pub fn run(&self, csv: &Path, progress: &(dyn Fn(u64, u64) + Sync)) -> Result<Tally> {
        let sheet = Sheet::open(csv)?;
        self.check_rows(&sheet)?;
        if let KeySource::Made(_, protection) = self.keys {
            protection.prepare()?;
        }
        drop(self.record.lock()?);
        let mut output = Output::open(self.directory, self.record)?;
        let (mut tally, mut total) = (Tally::default(), 0);
        for row in sheet.rows()? {
            match output.holds(&row?.serial, &self.extensions())? {
                Some(is_whole) => {
                    tally.earlier += 1;
                    tally.incomplete += u64::from(!is_whole);
                }
                None => total += 1,
            }
        }

        let done = AtomicU64::new(0);
        let mut rows =
            sheet.rows()?.filter(|row| !row.as_ref().is_ok_and(|it| output.lists(&it.serial)));
        let mut group_len = *GROUP_LENS.start();
        loop {
            let group = rows.by_ref().take(group_len).collect::<Result<Vec<_>>>()?;
            if group.is_empty() {
                return Ok(Tally { issued: done.into_inner(), ..tally });
            }
            let start = Instant::now();
            output.add(|staging| {
                let issue = |row: &Row| {
                    let entry =
                        self.issue(&row.serial, staging).map_err(|it| sheet.about(row, it))?;
                    progress(done.fetch_add(1, Relaxed) + 1, total);
                    Ok(entry)
                };
                group.par_iter().map(issue).collect()
            })?;
            if start.elapsed() < GROUP_TIME {
                group_len = (2 * group_len).min(*GROUP_LENS.end());
            }
        }
    }

    fn extensions(&self) -> Vec<&'static str> {
        let key = matches!(self.keys, KeySource::Made(..)).then_some("key");
        let labels = ["secret", "svg"].into_iter().filter(|_| self.printed_secrets);
        ["pem"].into_iter().chain(key).chain(labels).collect()
    }

    fn template(&self, serial: &str) -> Result<Template> {
        Ok(Template::leaf(self.purposes, self.validity.clone())
            .with_common_name(self.subject, serial)?)
    }

    /// Finds all that is wrong with the input before anything is written.
    fn check_rows(&self, sheet: &Sheet) -> Result<()> {
        let serials = sheet.repeated(|row| {
            drop(self.template(&row.serial)?);
            Ok(Some(digest_of_serial(&row.serial)))
        })?;
        if let Some([first, second]) = serials {
            let why =
                format!("the serial number {} is repeated from line {}", second.serial, first.line);
            return Err(sheet.about(&second, Error::refused(why)));
        }
        let KeySource::Requests(directory, algorithm) = self.keys else { return Ok(()) };
        let keys = sheet.repeated(|row| {
            let is_done = self.directory.join(format!("{}.pem", row.serial)).exists();
            match self.requested_key(directory, algorithm, &row.serial) {
                Err(_) if is_done => Ok(None),
                key => key.map(|key| Some(digest(key))),
            }
        })?;
        keys.map_or(Ok(()), |[first, second]| {
            let (a, b) = (&first.serial, &second.serial);
            let why = format!("{a} and {b} have the same key; is their random generator working?");
            Err(sheet.about(&second, Error::refused(why)))
        })
    }

    /// The `SubjectPublicKeyInfo` that a device has handed in.
    fn requested_key(
        &self,
        directory: &Path,
        wanted: Option<KeyAlgorithm>,
        serial: &str,
    ) -> Result<Vec<u8>> {
        let [request, bare] = ["csr", "pub"].map(|it| directory.join(format!("{serial}.{it}")));
        let path: &PathBuf = if bare.exists() && !request.exists() { &bare } else { &request };
        let bundle = files::read(path)?;
        let key = if *path == bare {
            bundle.public_key().map_err(in_file(path))?
        } else {
            let request = bundle.unproven_request().map_err(in_file(path))?;
            check_request(&request, serial).map_err(in_file(path))?;
            request.public_key()
        };
        let (found, ca) = (key_algorithm(key), self.issuer.identity().certificate());
        let why = match wanted {
            Some(wanted) if wanted.name() != found => {
                format!("it is for {found}, not {}", wanted.name())
            }
            None if key.category().is_none() && ca.public_key().category().is_some() => {
                format!(
                    "it is for {found}, which is weaker than the CA; --algorithm {found} accepts it"
                )
            }
            _ => return Ok(key.der().to_vec()),
        };
        Err(Error::in_file(path, why))
    }

    /// Writes one unit's files into `staging`.
    fn issue(&self, serial: &str, staging: &Path) -> Result<Entry> {
        let path = |extension| staging.join(format!("{serial}.{extension}"));
        let key = match self.keys {
            KeySource::Made(algorithm, protection) => {
                let key = algorithm.generate()?;
                protection.file(path("key"), &key)?.create()?;
                key.public_key().der().to_vec()
            }
            KeySource::Requests(directory, wanted) => {
                self.requested_key(directory, wanted, serial)?
            }
        };
        let key = PublicKey::parse(&key).map_err(Error::refused)?;
        let certificate = self.issuer.certify(&self.template(serial)?, key)?;
        NewFile::public(path("pem"), self.issuer.chain_to_pem(&certificate)).create()?;
        if self.printed_secrets {
            let secret = PrintedSecret::generate(&mut SystemRandom).map_err(Error::failed)?;
            let text = Zeroizing::new(format!("{}\n", secret.text()));
            NewFile::private(path("svg"), label::qr_code(text.trim_end())?).create()?;
            NewFile::private(path("secret"), text).create()?;
        }
        Ok(Entry::of(serial, &certificate.view(), self.record))
    }
}

/// Only its key goes into the certificate, but one that asks for more shows a mix-up on the line.
fn check_request(request: &Request<'_>, serial: &str) -> Result<(), RequestFault> {
    let subject = request.subject();
    if subject.der() != NO_NAME && subject.common_name() != Some(serial) {
        return Err(RequestFault::OtherName(subject.to_string()));
    }
    if request.asks_for_ca() { Err(RequestFault::CaRights) } else { Ok(()) }
}
