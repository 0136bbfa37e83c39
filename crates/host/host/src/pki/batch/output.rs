//! A batch's directory, which a kill or a loss of power leaves with whole units only.
//!
//! A group of units is written into `.staging`, with its lines for the manifest and the record.
//! Renaming that to `.issued` is the moment of issue. The next run discards the first directory
//! and finishes the second, so no unit ever has two certificates that have left the staging.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use pqair_pki::Certificate;

use super::digest_of_serial;
use crate::error::{Error, Result};
use crate::files::{self, NewFile, in_file};
use crate::pki::lines::{Lines, cannot_write};
use crate::pki::summary::fingerprint;
use crate::pki::{Issued, Record};

const MANIFEST: &str = "manifest.csv";
const HEADER: &str =
    "serial,certificate_serial,key_algorithm,not_before,not_after,key_sha256,certificate_sha256\n";
const STAGING: &str = ".staging";
const ISSUED: &str = ".issued";
/// In either of those. No serial number begins with a dot.
const JOURNALS: [&str; 2] = [".manifest", ".record"];

/// A unit's lines for the manifest and for the record.
pub(super) struct Entry([String; 2]);

impl Entry {
    pub fn of(serial: &str, certificate: &Certificate<'_>, record: &Record<'_>) -> Self {
        let it = Issued::of(certificate);
        let [key, whole] = [certificate.public_key().der(), certificate.der()].map(fingerprint);
        // A serial number has no comma or quote, and cannot begin as a formula does.
        let row =
            [serial, &it.serial, &it.key_algorithm, &it.not_before, &it.not_after, &key, &whole];
        Self([row.join(",") + "\n", record.line(it)])
    }
}

pub(super) struct Output<'a> {
    directory: &'a Path,
    record: &'a Record<'a>,
    /// Its lock keeps a second batch out.
    manifest: Lines,
    /// The digests of the serial numbers that earlier runs issued, in order.
    listed: Vec<u64>,
}

impl<'a> Output<'a> {
    /// Makes the directory, or puts right what an interrupted run left in it.
    pub fn open(directory: &'a Path, record: &'a Record<'a>) -> Result<Self> {
        fs::create_dir_all(directory).map_err(|error| cannot_write(directory, error))?;
        let path = directory.join(MANIFEST);
        let busy = || Error::in_file(directory, "another batch is writing there");
        let manifest = Lines::open(&path)?.try_lock()?.ok_or_else(busy)?;
        let mut output = Self { directory, record, manifest, listed: Vec::new() };

        let start =
            io::read_to_string(io::Read::take(output.manifest.reader()?, HEADER.len() as u64));
        match start.unwrap_or("?".into()) {
            start if start == HEADER => {}
            start if HEADER.starts_with(&start) => output.manifest.append_missing(HEADER)?,
            start if start.trim_end() == HEADER.trim_end() => {}
            _ => {
                return Err(Error::in_file(
                    &path,
                    "it is not a manifest as a batch wrote it; move it away",
                ));
            }
        }
        output.discard_staging()?;
        if directory.join(ISSUED).exists() {
            output.finish(Lines::append_missing)?;
        }
        let mut rows =
            csv::ReaderBuilder::new().flexible(true).from_reader(output.manifest.reader()?);
        let serials = rows.records().map(|row| row.map(|it| digest_of_serial(&it[0])));
        output.listed = serials.collect::<Result<_, _>>().map_err(in_file(&path))?;
        output.listed.sort_unstable();
        Ok(output)
    }

    /// Whether an earlier run has issued this unit.
    pub fn lists(&self, serial: &str) -> bool {
        self.listed.binary_search(&digest_of_serial(serial)).is_ok()
    }

    /// Nothing if the unit is still to be issued, and else whether it has a file of each extension.
    /// It fails if a file of the unit's name is not what this batch would have left.
    pub fn holds(&mut self, serial: &str, extensions: &[&str]) -> Result<Option<bool>> {
        let path = |extension: &str| self.directory.join(format!("{serial}.{extension}"));
        let exists = |path: &PathBuf| path.symlink_metadata().is_ok();
        let (pem, mut paths) = (path("pem"), extensions.iter().map(|it| path(it)));
        if !exists(&pem) && self.lists(serial) {
            return Ok(Some(false));
        }
        let stranger = |path: &Path| {
            let why = "exists, and this CA's batch did not write it; choose another --out";
            Error::refused(format!("{} {why}", path.display()))
        };
        if !exists(&pem) {
            return paths.find(exists).map_or(Ok(None), |path| Err(stranger(&path)));
        }
        let (bundle, is_whole) = (files::read(&pem)?, paths.all(|it| exists(&it)));
        let leaf = bundle.certificates().map_err(in_file(&pem))?[0].view();
        if !leaf.claims_issuer(self.record.ca()) || leaf.subject().common_name() != Some(serial) {
            return Err(stranger(&pem));
        }
        // The manifest was lost, or cut down.
        if let Err(at) = self.listed.binary_search(&digest_of_serial(serial)) {
            self.manifest.append(&Entry::of(serial, &leaf, self.record).0[0])?;
            self.listed.insert(at, digest_of_serial(serial));
        }
        Ok(Some(is_whole))
    }

    /// Issues all of the units that `write` puts into the directory that it is given, or none.
    pub fn add(&self, write: impl FnOnce(&Path) -> Result<Vec<Entry>>) -> Result<()> {
        let staging = self.directory.join(STAGING);
        let fault = |error| cannot_write(&staging, error);
        fs::create_dir(&staging).map_err(fault)?;
        let staged = write(&staging).and_then(|entries| {
            for (index, name) in JOURNALS.iter().enumerate() {
                let lines: String = entries.iter().map(|it| it.0[index].as_str()).collect();
                NewFile::public(staging.join(name), lines).create()?;
            }
            sync_contents(&staging).map_err(fault)
        });
        staged.inspect_err(|_| drop(self.discard_staging()))?;
        fs::rename(&staging, self.directory.join(ISSUED))
            .and_then(|()| sync_names(self.directory))
            .map_err(fault)?;
        self.finish(Lines::append)
    }

    fn discard_staging(&self) -> Result<()> {
        let staging = self.directory.join(STAGING);
        match fs::remove_dir_all(&staging) {
            Err(error) if error.kind() != ErrorKind::NotFound => Err(cannot_write(&staging, error)),
            _ => Ok(()),
        }
    }

    /// Records the issued units, and only then lets their files out. Any part can be done twice.
    fn finish(&self, append: fn(&Lines, &str) -> Result<()>) -> Result<()> {
        let issued = self.directory.join(ISSUED);
        let fault = |error| cannot_write(&issued, error);
        let [manifest, record] = JOURNALS.map(|name| match fs::read_to_string(issued.join(name)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            lines => lines.map_err(fault),
        });
        let record = record?;
        if !self.record.owns(&record) {
            return Err(Error::in_file(self.directory, "it has an unfinished batch of another CA"));
        }
        append(&self.record.lock()?, &record)?;
        append(&self.manifest, &manifest?)?;

        let names =
            fs::read_dir(&issued).and_then(|all| all.map(|it| Ok(it?.file_name())).collect());
        let mut names: Vec<_> = names.map_err(fault)?;
        names.retain(|name| JOURNALS.iter().all(|it| name != it));
        // Whoever sees a certificate appear finds the unit's other files there.
        names.sort_by_key(|name| name.as_encoded_bytes().ends_with(b".pem"));
        let moved =
            names.iter().try_for_each(|it| fs::rename(issued.join(it), self.directory.join(it)));
        moved
            .and_then(|()| sync_names(self.directory))
            .and_then(|()| fs::remove_dir_all(&issued))
            .map_err(fault)
    }
}

/// Waits until the disk has every file in a directory. One wait for all of them is far quicker.
#[cfg(target_os = "linux")]
fn sync_contents(directory: &Path) -> io::Result<()> {
    Ok(rustix::fs::syncfs(File::open(directory)?)?)
}

#[cfg(not(target_os = "linux"))]
fn sync_contents(directory: &Path) -> io::Result<()> {
    for entry in fs::read_dir(directory)? {
        File::options().write(true).open(entry?.path())?.sync_all()?;
    }
    sync_names(directory)
}

fn sync_names(directory: &Path) -> io::Result<()> {
    if cfg!(unix) { File::open(directory)?.sync_all() } else { Ok(()) }
}
