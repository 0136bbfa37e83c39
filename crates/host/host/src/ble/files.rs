//! What the central keeps in files: a bond, a printed secret, and its failed pairings.

use std::borrow::Cow;
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use encoding_rs_io::DecodeReaderBytes;
use pqair_bluetooth::ble_pair::{Backoff, Bond, PrintedSecret};
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::clock::{self, ago};
use crate::error::{Error, Result};
use crate::files::in_file;

/// Reads no more than any bond or secret holds.
fn read_small(path: &Path) -> io::Result<Zeroizing<Vec<u8>>> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(512));
    File::open(path)?.take(256).read_to_end(&mut bytes).map(|_| bytes)
}

/// The text of a peripheral's QR code.
pub fn read_secret(path: &Path) -> Result<PrintedSecret> {
    let bytes = read_small(path).map_err(in_file(path))?;
    let mut text = Zeroizing::new(String::with_capacity(512));
    DecodeReaderBytes::new(&bytes[..]).read_to_string(&mut text).map_err(in_file(path))?;
    text.trim().parse().map_err(in_file(path))
}

/// A file that only its owner can read. It is made before connecting, so that the peripheral never
/// gets a bond that we cannot keep, and takes the old one's place only when it is whole.
pub struct BondFile<'a> {
    path: Cow<'a, Path>,
    staged: NamedTempFile,
}

impl<'a> BondFile<'a> {
    /// The bond in the file, if there is such a file.
    pub fn read(path: &Path) -> Result<Option<Bond>> {
        match read_small(path) {
            // It may be another file altogether, so only its owner may give it up.
            Ok(bytes) => Bond::from_bytes(&bytes).map(Some).map_err(|error| {
                Error::in_file(path, format!("{error}; delete the file to pair again"))
            }),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(Error::in_file(path, error)),
        }
    }

    /// Makes sure that a bond can be written there.
    pub fn stage(path: &'a Path) -> Result<Self> {
        // Replacing a link would leave the old bond where it points.
        let target = fs::canonicalize(path).map_or(Cow::Borrowed(path), Cow::Owned);
        let staged = NamedTempFile::new_in(directory_of(&target));
        let staged = staged.map_err(|error| format!("cannot write here: {}", error.kind()));
        Ok(Self { path: target, staged: staged.map_err(in_file(path))? })
    }

    /// Writes the bond.
    pub fn commit(self, bond: &Bond) -> Result<()> {
        self.write(bond).map_err(|error| Error::failed(format!("cannot store the bond: {error}")))
    }

    /// The same, with the error that a [`User`](super::User) returns.
    pub fn write(self, bond: &Bond) -> io::Result<()> {
        replace(self.staged, &self.path, bond.as_bytes())
    }
}

/// Each run is a reset, so the user's runs share one file. Its date is when the wait began.
pub struct BackoffFile {
    path: Option<PathBuf>,
    /// What a pairing counts its attempts in.
    pub backoff: Backoff,
}

impl BackoffFile {
    /// Reads it from the user's state directory. A damaged one brings the longest wait.
    pub fn read() -> Self {
        let file = Self {
            path: state_directory().map(|it| it.join("ble-backoff")),
            backoff: Backoff::new(),
        };
        if let Some(path) = &file.path
            && let Ok(stored) = read_small(path)
            && let Err(error) = file.backoff.restore_bytes(&stored, ago(age_of(path)))
        {
            tracing::warn!("{}: {error}", path.display());
        }
        file
    }

    /// How long until the next attempt with a passkey or a comparison may begin.
    pub fn wait(&self) -> Duration {
        clock::until(self.backoff.not_before())
    }

    /// Writes it back.
    pub fn store(&self) -> io::Result<()> {
        let stored = self.path.as_ref().ok_or(io::Error::other("there is no home directory"));
        let stored = stored.and_then(|path| {
            fs::create_dir_all(directory_of(path))?;
            replace(NamedTempFile::new_in(directory_of(path))?, path, &self.backoff.to_bytes())
        });
        stored.map_err(|error| {
            io::Error::other(format!(
                "{error}; set XDG_STATE_HOME to a directory that you can write"
            ))
        })
    }
}

fn state_directory() -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let in_home =
        if cfg!(target_os = "macos") { "Library/Application Support" } else { ".local/state" };
    let states = variable("XDG_STATE_HOME").or_else(|| variable("LOCALAPPDATA"));
    Some(states.or_else(|| Some(std::env::home_dir()?.join(in_home)))?.join("pqair"))
}

fn age_of(path: &Path) -> Duration {
    let age = fs::metadata(path).and_then(|it| it.modified()).ok().and_then(|it| it.elapsed().ok());
    if age.is_none() {
        // The clock has been set back. Without a new date, each run would begin the wait anew.
        let _ = File::options()
            .write(true)
            .open(path)
            .and_then(|it| it.set_modified(SystemTime::now()));
    }
    age.unwrap_or_default()
}

fn directory_of(path: &Path) -> &Path {
    path.parent().unwrap_or(Path::new(""))
}

fn replace(mut staged: NamedTempFile, path: &Path, bytes: &[u8]) -> io::Result<()> {
    staged.write_all(bytes)?;
    staged.as_file().sync_all()?;
    staged.persist(path).map_err(|failed| failed.error)?;
    // A renaming that a loss of power undid would bring back a bond that the peer has left behind.
    #[cfg(unix)]
    File::open(Path::new(".").join(directory_of(path)))?.sync_all()?;
    Ok(())
}
