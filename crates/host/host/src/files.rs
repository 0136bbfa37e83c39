//! Reading files of keys and certificates, and writing a set of them without losing any.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use pqair_pki::host::Bundle;
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::error::{Error, Result};

/// Far more than a system's whole store of roots.
const MOST_BYTES: u64 = 16 << 20;

/// For `map_err`: says which file an error is about.
pub fn in_file<E: Display>(path: &Path) -> impl FnOnce(E) -> Error {
    move |error| Error::in_file(path, error)
}

/// Reads a file, or standard input for `-`.
pub fn read(path: &Path) -> Result<Bundle> {
    Bundle::parse(&read_bytes(path)?).map_err(in_file(path))
}

/// The same, without parsing it.
pub fn read_bytes(path: &Path) -> Result<Zeroizing<Vec<u8>>> {
    let mut bytes = Zeroizing::new(Vec::with_capacity(64 << 10));
    let read = if path.as_os_str() == "-" {
        io::stdin().take(MOST_BYTES + 1).read_to_end(&mut bytes)
    } else {
        File::open(path).and_then(|file| file.take(MOST_BYTES + 1).read_to_end(&mut bytes))
    };
    let refuse = |why| Err(Error::refused(format!("cannot read {}: {why}", path.display())));
    match read {
        Err(error) => refuse(error.to_string()),
        Ok(0) => refuse("it is empty".into()),
        Ok(len) if len as u64 > MOST_BYTES => {
            refuse(format!("it is over {} MiB", MOST_BYTES >> 20))
        }
        Ok(_) => Ok(bytes),
    }
}

/// Opens a file, or standard input for `-`, so that it can be read more than once. What comes
/// through a pipe is first copied to a temporary file.
pub(crate) fn open_seekable(path: &Path) -> Result<File> {
    let spool = |source: &mut dyn Read| {
        let mut copy = tempfile::tempfile()?;
        io::copy(source, &mut copy).and_then(|_| copy.rewind()).map(|()| copy)
    };
    let file = match path.as_os_str() == "-" {
        true => spool(&mut io::stdin()),
        false if path.is_file() => File::open(path),
        false => File::open(path).and_then(|mut pipe| spool(&mut pipe)),
    };
    file.map_err(|error| Error::refused(format!("cannot read {}: {error}", path.display())))
}

/// A file that is to be written.
pub struct NewFile {
    path: PathBuf,
    contents: Zeroizing<Vec<u8>>,
    private: bool,
}

impl NewFile {
    /// A file with the usual permissions.
    pub fn public(path: PathBuf, contents: impl Into<Vec<u8>>) -> Self {
        Self { path, contents: contents.into().into(), private: false }
    }

    /// A file that only its owner can read, from its first moment.
    pub fn private(path: PathBuf, contents: Zeroizing<String>) -> Self {
        Self::private_bytes(path, contents.as_bytes())
    }

    /// The same for what is no text.
    pub fn private_bytes(path: PathBuf, contents: &[u8]) -> Self {
        Self { path, contents: contents.to_vec().into(), private: true }
    }

    /// Writes it in place, without waiting for the disk. It must not exist.
    pub(crate) fn create(&self) -> Result<()> {
        let mut options = File::options();
        #[cfg(unix)]
        std::os::unix::fs::OpenOptionsExt::mode(&mut options, self.mode());
        let file = options.write(true).create_new(true).open(&self.path);
        file.and_then(|mut it| it.write_all(&self.contents)).map_err(|error| self.failure(error))
    }

    #[cfg(unix)]
    fn mode(&self) -> u32 {
        if self.private { 0o600 } else { 0o666 }
    }

    /// Writes the contents beside where they belong.
    fn stage(&self) -> io::Result<NamedTempFile> {
        let directory = self.path.parent().unwrap_or(Path::new(""));
        fs::create_dir_all(directory)?;
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(self.mode()));
        let mut file = builder.tempfile_in(directory)?;
        file.write_all(&self.contents)?;
        file.as_file().sync_all().map(|()| file)
    }

    fn failure(&self, error: io::Error) -> Error {
        Error::refused(format!("cannot write {}: {error}", self.path.display()))
    }
}

/// Writes every file, after making sure that each can be written. `force` replaces old ones.
pub fn write(files: &[NewFile], force: bool) -> Result<()> {
    for NewFile { path, .. } in files {
        let why = match fs::symlink_metadata(path).map(|existing| existing.file_type()) {
            Err(_) => continue,
            Ok(kind) if !kind.is_file() => "is not a plain file, so it is not replaced",
            Ok(_) if force => continue,
            Ok(_) => "exists; --force replaces it",
        };
        return Err(Error::refused(format!("{} {why}", path.display())));
    }
    let stage = |file: &NewFile| file.stage().map_err(|error| file.failure(error));
    let staged = files.iter().map(stage).collect::<Result<Vec<_>>>()?;
    for (file, staged) in files.iter().zip(staged) {
        let path = &file.path;
        let moved = if force { staged.persist(path) } else { staged.persist_noclobber(path) };
        moved.map_err(|failed| file.failure(failed.error))?;
    }
    Ok(())
}
