//! What a CA has issued and revoked: a line of JSON for each event, in a file beside the CA.

use std::collections::HashMap;
use std::fs::File;
use std::io::{BufRead, BufReader, ErrorKind};
use std::path::{Path, PathBuf};

use pqair_pki::host::{Reason, Revocation, TrustStore};
use pqair_pki::{Certificate, UnixTime};
use serde::{Deserialize, Serialize};

use super::lines::Lines;
use super::{dates, summary};
use crate::error::{Error, Result};
use crate::files::{self, in_file};

/// A certificate that was issued. Of one that is known only by its revocation, most fields are empty.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Issued {
    /// Its serial number, in lower-case hex.
    pub serial: String,
    /// Its subject, as it prints.
    pub subject: String,
    /// The common name in that.
    pub common_name: Option<String>,
    /// The name of its key's algorithm.
    pub key_algorithm: String,
    /// When it begins, as RFC 3339 writes it.
    pub not_before: String,
    /// When it ends.
    pub not_after: String,
    /// When it was revoked.
    pub revoked_at: Option<String>,
    /// The [name](Reason::name) of the reason.
    pub reason: Option<String>,
    /// Its device's [identity](crate::Peer::identity) in the unnamed trust domain. Only
    /// [`find_targets`](super::find_targets) gives it, where it can tell.
    #[serde(skip)]
    pub holder: Option<String>,
}

/// Where a certificate stands.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Status {
    /// Its period has not begun.
    NotYetValid,
    /// It is in use.
    Current,
    /// It is in use, and ends soon.
    Expiring,
    /// Its period is over.
    Expired,
    /// It is revoked, whatever its dates.
    Revoked,
}

impl Status {
    /// What `pki list` prints.
    pub fn name(self) -> &'static str {
        ["not yet valid", "current", "expiring", "expired", "revoked"][self as usize]
    }
}

impl Issued {
    /// One that is not revoked.
    pub fn of(certificate: &Certificate<'_>) -> Self {
        Self {
            serial: hex::encode(certificate.serial_number()),
            subject: certificate.subject().to_string(),
            common_name: certificate.subject().common_name().map(Into::into),
            key_algorithm: summary::key_algorithm(certificate.public_key()),
            not_before: certificate.not_before().to_string(),
            not_after: certificate.not_after().to_string(),
            ..Self::default()
        }
    }

    /// Where it stands at `now`, if an end within `soon_days` is soon.
    pub fn status(&self, now: UnixTime, soon_days: u32) -> Status {
        let soon = UnixTime::from_secs(now.as_secs() + u64::from(soon_days) * dates::DAY_SECS);
        match [&self.not_before, &self.not_after].map(|it| UnixTime::from_rfc3339(it)) {
            _ if self.revoked_at.is_some() => Status::Revoked,
            [Some(start), _] if now < start => Status::NotYetValid,
            [_, Some(end)] if now > end => Status::Expired,
            [_, Some(end)] if soon >= end => Status::Expiring,
            _ => Status::Current,
        }
    }

    /// Its entry in a revocation list, if it is revoked.
    pub fn revocation(&self) -> Option<Revocation> {
        Some(Revocation {
            serial_number: hex::decode(&self.serial).ok()?,
            time: UnixTime::from_rfc3339(self.revoked_at.as_ref()?)?,
            reason: self.reason.as_deref().and_then(Reason::named).unwrap_or_default(),
        })
    }

    /// The same after this change.
    pub fn after(self, change: &Revocation) -> Self {
        let revoked = Some(change).filter(|it| it.reason != Reason::RemoveFromCrl);
        Self {
            serial: hex::encode(&change.serial_number),
            revoked_at: revoked.map(|it| it.time.to_string()),
            reason: revoked.map(|it| it.reason.name().into()),
            ..self
        }
    }

    /// Adds those of `more` that `all` lacks, and fills in what `all` knows only by a revocation.
    pub fn merge(all: &mut Vec<Self>, more: impl IntoIterator<Item = Self>) {
        let mut places: HashMap<_, _> = all.iter().map(|it| it.serial.clone()).zip(0..).collect();
        for one in more {
            let at = *places.entry(one.serial.clone()).or_insert(all.len());
            all.resize(all.len().max(at + 1), Self::default());
            all[at] = all[at].revocation().iter().fold(one, Self::after);
        }
    }

    /// Marks those among `all` that `changes` name, and adds those that are not among them.
    pub fn apply(all: &mut Vec<Self>, changes: impl IntoIterator<Item = Revocation>) {
        let mut places: HashMap<_, _> = all.iter().map(|it| it.serial.clone()).zip(0..).collect();
        for change in changes {
            let at = *places.entry(hex::encode(&change.serial_number)).or_insert(all.len());
            all.resize(all.len().max(at + 1), Self::default());
            all[at] = std::mem::take(&mut all[at]).after(&change);
        }
    }
}

/// A line says all that is known of a certificate, and replaces any earlier line about it.
#[derive(Serialize, Deserialize)]
struct Line {
    ca: String,
    #[serde(flatten)]
    issued: Issued,
}

/// The record of one CA. Its file may also hold those of the CAs that had that place before.
pub struct Record<'a> {
    path: PathBuf,
    ca_path: &'a Path,
    ca: Certificate<'a>,
    /// The start of the `key_sha256` that `pki show` prints for the CA.
    ca_id: String,
}

impl<'a> Record<'a> {
    /// That of the CA `ca`, which was read from `ca_path`. Unless `path` is given, `ca.pem` has
    /// its record in `ca.issued.jsonl`.
    pub fn of(ca: Certificate<'a>, ca_path: &'a Path, path: Option<&Path>) -> Self {
        let path = path.map_or_else(|| ca_path.with_extension("issued.jsonl"), Into::into);
        let ca_id = summary::fingerprint(ca.public_key().der())[..16].to_owned();
        Self { path, ca_path, ca, ca_id }
    }

    /// Its file.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Adds a certificate.
    pub fn add(&self, certificate: &Certificate<'_>) -> Result<()> {
        self.lock()?.append(&self.line(Issued::of(certificate)))
    }

    /// Every certificate, in the order of issue. The server and the client that `pki init` put
    /// beside the CA are among them.
    pub fn read(&self) -> Result<Vec<Issued>> {
        match File::open(&self.path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(self.made_by_init()),
            file => {
                let file = file.and_then(|it| it.lock_shared().map(|()| it));
                self.read_from(&file.map_err(in_file(&self.path))?)
            }
        }
    }

    pub(super) fn read_from(&self, file: &File) -> Result<Vec<Issued>> {
        let mut all = self.made_by_init();
        let mut places: HashMap<_, _> = all.iter().map(|it| it.serial.clone()).zip(0..).collect();
        for (line, number) in BufReader::new(file).split(b'\n').zip(1..) {
            let line = line.map_err(in_file(&self.path))?;
            match serde_json::from_slice(&line) {
                Ok(Line { ca, issued }) if ca == self.ca_id => {
                    let at = *places.entry(issued.serial.clone()).or_insert(all.len());
                    all.resize(all.len().max(at + 1), Issued::default());
                    all[at] = issued;
                }
                Err(_) if !line.trim_ascii().is_empty() => {
                    tracing::warn!(
                        "{}: line {number} is damaged, and is left out",
                        self.path.display()
                    );
                }
                _ => {}
            }
        }
        Ok(all)
    }

    fn made_by_init(&self) -> Vec<Issued> {
        let paths = ["server.pem", "client.pem"].map(|name| self.ca_path.with_file_name(name));
        let bundles: Vec<_> =
            paths.iter().filter(|it| it.is_file()).flat_map(|it| files::read(it)).collect();
        let leaves = bundles.iter().flat_map(|it| it.leaves()).flatten();
        let mut all: Vec<_> =
            leaves.filter(|it| self.has_issued(it)).map(|it| Issued::of(&it)).collect();
        all.dedup();
        all
    }

    pub(super) fn has_issued(&self, certificate: &Certificate<'_>) -> bool {
        certificate.claims_issuer(&self.ca)
            && TrustStore::check_signature(certificate, &self.ca).is_ok()
    }

    pub(super) fn ca(&self) -> &Certificate<'a> {
        &self.ca
    }

    pub(super) fn lock(&self) -> Result<Lines> {
        if self.ca_path == "-" && self.path == self.ca_path.with_extension("issued.jsonl") {
            return Err(Error::refused(
                "a CA on standard input has no record beside it; give --record",
            ));
        }
        let advise = |error| Error::refused(format!("{error}; --record chooses another file"));
        Lines::open(&self.path).map_err(advise)?.lock()
    }

    pub(super) fn line(&self, issued: Issued) -> String {
        let line = Line { ca: self.ca_id.clone(), issued };
        serde_json::to_string(&line).expect("it is all strings") + "\n"
    }

    /// Whether these lines were made for this record.
    pub(super) fn owns(&self, lines: &str) -> bool {
        lines.lines().all(|it| serde_json::from_str(it).is_ok_and(|it: Line| it.ca == self.ca_id))
    }
}
