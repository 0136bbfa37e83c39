//! Reading files of keys and certificates, and writing a set of them without losing any.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};

use encoding_rs_io::DecodeReaderBytesBuilder;
use pqair_pki::host::Bundle;
use tempfile::NamedTempFile;
use zeroize::Zeroizing;

use crate::error::{Error, Result, without_secret};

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
    let refuse = |why| Err(Error::refused(format!("cannot read {}: {why}", without_secret(path))));
    match read {
        Err(error) => refuse(error.to_string()),
        Ok(0) => refuse("it is empty".into()),
        Ok(len) if len as u64 > MOST_BYTES => {
            refuse(format!("it is over {} MiB", MOST_BYTES >> 20))
        }
        Ok(_) => Ok(bytes),
    }
}

/// The same for the file of a passphrase, a password or a state key, which `what` names. A file that
/// is not there goes unnamed, since the name may be the secret itself.
pub fn read_secret(path: &Path, what: &str) -> Result<Zeroizing<Vec<u8>>> {
    let Some(error) = path.metadata().err().filter(|_| path.as_os_str() != "-") else {
        return read_bytes(path);
    };
    let advice = "give the name of a file that holds it";
    Err(Error::refused(format!("cannot read the file of {what}: {error}; {advice}")))
}

/// A secret's file without its byte-order mark, and in UTF-8 if that mark says UTF-16.
pub fn decode(bytes: &[u8]) -> Zeroizing<Vec<u8>> {
    let mut text = Zeroizing::new(Vec::with_capacity(2 * bytes.len()));
    let mut reader =
        DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes);
    reader.read_to_end(&mut text).expect("a slice can be read");
    text
}

/// The first line of a secret's file, without its end.
pub(crate) fn first_line(bytes: &[u8]) -> Zeroizing<Vec<u8>> {
    decode(bytes).split(|byte| b"\r\n".contains(byte)).next().unwrap_or_default().to_vec().into()
}

/// For a secret that is set, or that gets only one try. Windows's `echo` leaves such a space.
pub(crate) fn warn_if_padded(line: &[u8], path: &Path) {
    if line.trim_ascii() != line {
        tracing::warn!("{}: the spaces around its first line count as part of it", path.display());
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

/// Fails where [`write`] would, but writes nothing.
pub fn check_writable(paths: &[&Path], force: bool) -> Result<()> {
    let empty: Vec<_> = paths.iter().map(|it| NewFile::public(it.to_path_buf(), [])).collect();
    stage_all(&empty, force).map(drop)
}

/// Writes every file, after making sure that each can be written. `force` replaces old ones.
pub fn write(files: &[NewFile], force: bool) -> Result<()> {
    for (file, staged) in files.iter().zip(stage_all(files, force)?) {
        let path = &file.path;
        let moved = if force { staged.persist(path) } else { staged.persist_noclobber(path) };
        moved.map_err(|failed| file.failure(failed.error))?;
    }
    Ok(())
}

fn stage_all(files: &[NewFile], force: bool) -> Result<Vec<NamedTempFile>> {
    for NewFile { path, .. } in files {
        let why = match fs::symlink_metadata(path).map(|existing| existing.file_type()) {
            _ if path.to_string_lossy().ends_with(std::path::is_separator) => {
                "names a folder; give a file's name"
            }
            Err(_) => continue,
            Ok(kind) if !kind.is_file() => "is not a plain file, so it is not replaced",
            Ok(_) if force => continue,
            Ok(_) => "exists; --force replaces it",
        };
        return Err(Error::refused(format!("{} {why}", path.display())));
    }
    let stage = |file: &NewFile| file.stage().map_err(|error| file.failure(error));
    files.iter().map(stage).collect()
}
