//! A count of the contexts that listeners have taken from each other, which needs no query.
//!
//! All who share a SQLite file are on one machine. So while nobody else has added to the count, a
//! listener knows that it still owns what it owned.

use std::fs::{self, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use pqair_host::storage::private_file;

#[derive(Clone)]
enum Count {
    InMemory(Arc<AtomicU64>),
    /// The length of this file.
    InFile(PathBuf),
}

/// Each listener has its own clone, and uses it from one thread at a time.
#[derive(Clone)]
pub(crate) struct Takeovers {
    all: Count,
    own: u64,
}

impl Takeovers {
    pub(super) fn in_memory() -> Self {
        Self { all: Count::InMemory(Arc::default()), own: 0 }
    }

    pub(super) fn beside(database: &Path) -> io::Result<Self> {
        let mut name = database.canonicalize()?.into_os_string();
        name.push("-takeovers");
        private_file(name.as_ref())?;
        Ok(Self { all: Count::InFile(name.into()), own: 0 })
    }

    /// A number that changes when another listener has taken any context over. To rely on it, read
    /// it before you ask the store who owns one.
    pub(crate) fn of_others(&self) -> Option<u64> {
        let all = match &self.all {
            Count::InMemory(count) => count.load(Ordering::SeqCst),
            Count::InFile(path) => fs::metadata(path).ok()?.len(),
        };
        all.checked_sub(self.own)
    }

    /// Call it after the store has recorded a takeover, and before the context is used.
    pub(crate) fn add(&mut self) -> io::Result<()> {
        match &self.all {
            Count::InMemory(count) => _ = count.fetch_add(1, Ordering::SeqCst),
            Count::InFile(path) => {
                let open = || OpenOptions::new().append(true).open(path);
                open().or_else(|_| private_file(path).and_then(|_| open()))?.write_all(b".")?;
            }
        }
        self.own += 1;
        Ok(())
    }
}
