//! A file of lines that only grows, and that a crash may leave with half a line.

use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use crate::error::{Error, Result};

pub(super) struct Lines {
    path: PathBuf,
    file: File,
}

impl Lines {
    /// Makes the file if need be.
    pub fn open(path: &Path) -> Result<Self> {
        let file = File::options().read(true).append(true).create(true).open(path);
        Ok(Self { path: path.to_owned(), file: file.map_err(|it| cannot_write(path, it))? })
    }

    /// Waits until no other process holds it. It is ours until it is dropped.
    pub fn lock(self) -> Result<Self> {
        self.file.lock().map_err(|error| cannot_write(&self.path, error))?;
        Ok(self)
    }

    /// The same, but nothing if another process holds it.
    pub fn try_lock(self) -> Result<Option<Self>> {
        match self.file.try_lock() {
            Ok(()) => Ok(Some(self)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(cannot_write(&self.path, error)),
        }
    }

    /// The file, from its start.
    pub fn reader(&self) -> Result<&File> {
        (&self.file).rewind().map(|()| &self.file).map_err(|it| Error::in_file(&self.path, it))
    }

    /// Adds whole lines, and waits for the disk.
    pub fn append(&self, lines: &str) -> Result<()> {
        let append = |mut file: &File| {
            let mut last = *b"\n";
            if file.metadata()?.len() > 0 {
                file.seek(SeekFrom::End(-1)).and_then(|_| file.read_exact(&mut last))?;
            }
            let gap = if last == *b"\n" { "" } else { "\n" };
            file.write_all([gap, lines].concat().as_bytes()).and_then(|()| file.sync_data())
        };
        append(&self.file).map_err(|error| cannot_write(&self.path, error))
    }

    /// Finishes an [`append`](Self::append) that may have been done in part, or not at all.
    pub fn append_missing(&self, lines: &str) -> Result<()> {
        let mut missing: Vec<_> = lines.split_inclusive('\n').collect();
        let (mut reader, mut line, mut whole_len) = (BufReader::new(self.reader()?), Vec::new(), 0);
        let fault = |error| cannot_write(&self.path, error);
        while reader.read_until(b'\n', &mut line).map_err(fault)? > 0 && line.ends_with(b"\n") {
            missing.retain(|it| it.as_bytes() != line);
            whole_len += line.len() as u64;
            line.clear();
        }
        if missing.iter().any(|it| it.as_bytes().starts_with(&line)) {
            self.file.set_len(whole_len).map_err(fault)?;
        }
        self.append(&missing.concat())
    }
}

pub(super) fn cannot_write(path: &Path, error: io::Error) -> Error {
    Error::refused(format!("cannot write {}: {error}", path.display()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_append_that_was_cut_anywhere_is_finished_exactly() {
        let directory = tempfile::tempdir().unwrap();
        let (path, added) = (directory.path().join("lines"), "one\ntwo\n");
        for cut in 0..=added.len() {
            std::fs::write(&path, format!("old\n{}", &added[..cut])).unwrap();
            Lines::open(&path).unwrap().append_missing(added).unwrap();
            assert_eq!(std::fs::read_to_string(&path).unwrap(), "old\none\ntwo\n");
        }
        std::fs::write(&path, "edited").unwrap();
        Lines::open(&path).unwrap().append_missing(added).unwrap();
        assert_eq!(std::fs::read_to_string(&path).unwrap(), "edited\none\ntwo\n");
    }
}
