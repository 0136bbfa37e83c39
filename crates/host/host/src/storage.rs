//! A device's [`Storage`] on a computer: a directory with a file for each slot.

use std::fs::{self, File, OpenOptions};
use std::io::{self, ErrorKind, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use pqair_storage::{Slot, Storage};

use crate::error::{Error, Result};

/// A directory that only its owner can read, and that one process uses at a time.
#[derive(Debug)]
pub struct DirectoryStorage {
    directory: PathBuf,
    /// Two processes with one context would use the same nonces.
    _lock: File,
    failure: Option<io::Error>,
}

impl DirectoryStorage {
    /// Makes the directory if need be. It fails if another process has it open.
    pub fn open(directory: &Path) -> Result<Self> {
        let refuse = |why: String| Error::refused(format!("{}: {why}", directory.display()));
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        let made = builder.recursive(true).create(directory);
        let lock = made.and_then(|()| private_file(&directory.join("lock")));
        let lock = lock.map_err(|error| refuse(format!("cannot keep state there: {error}")))?;
        lock.try_lock().map_err(|error| match error {
            fs::TryLockError::WouldBlock => refuse("another process is using this state".into()),
            error => refuse(format!("cannot lock it: {error}")),
        })?;
        Ok(Self { directory: directory.to_owned(), _lock: lock, failure: None })
    }

    /// Words for an error that came of using it, with the system's own cause if there is one.
    pub fn explain(&mut self, error: pqair_storage::Error) -> String {
        let cause = self.failure.take().map_or(error.to_string(), |it| it.to_string());
        format!("{}: {cause}", self.directory.display())
    }

    fn with_slot(
        &mut self,
        slot: Slot,
        work: impl FnOnce(&Path) -> io::Result<()>,
    ) -> Result<(), pqair_storage::Error> {
        self.failure = work(&self.directory.join(format!("slot-{}", slot.0))).err();
        self.failure.as_ref().map_or(Ok(()), |_| Err(pqair_storage::Error::Failed))
    }
}

/// Opens a file for writing. One that is new is its owner's alone.
pub fn private_file(path: &Path) -> io::Result<File> {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path)
}

impl Storage for DirectoryStorage {
    fn read(
        &mut self,
        slot: Slot,
        offset: usize,
        out: &mut [u8],
    ) -> Result<(), pqair_storage::Error> {
        self.with_slot(slot, |path| {
            let read = File::open(path).and_then(|mut file| {
                file.seek(SeekFrom::Start(offset as u64))?;
                file.read_exact(out)
            });
            match read.as_ref().map_err(io::Error::kind) {
                Err(ErrorKind::NotFound | ErrorKind::UnexpectedEof) => out.fill(0xff),
                _ => read?,
            }
            Ok(())
        })
    }

    fn erase(&mut self, slot: Slot) -> Result<(), pqair_storage::Error> {
        self.with_slot(slot, |path| {
            let file = private_file(path)?;
            file.set_len(0).and_then(|()| file.sync_all())
        })
    }

    fn write(
        &mut self,
        slot: Slot,
        offset: usize,
        bytes: &[u8],
    ) -> Result<(), pqair_storage::Error> {
        self.with_slot(slot, |path| {
            let mut file = private_file(path)?;
            file.seek(SeekFrom::Start(offset as u64))?;
            file.write_all(bytes)
        })
    }

    fn flush(&mut self, slot: Slot) -> Result<(), pqair_storage::Error> {
        self.with_slot(slot, |path| {
            private_file(path)?.sync_all()?;
            // A new file's name is part of its directory.
            let directory = path.parent().filter(|_| cfg!(unix));
            directory.map_or(Ok(()), |it| File::open(it)?.sync_all())
        })
    }
}
