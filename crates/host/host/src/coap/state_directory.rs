//! The directory in which `connect --state` keeps its context between runs.

use std::path::Path;

use pqair_storage::{Kind, Record, Slot};

use super::Connection;
use super::resumption_file::trust_digest;
use crate::edhoc::{IdentityBuf, ServerTrust};
use crate::error::{Error, Result};
use crate::storage::DirectoryStorage;

const CONTEXT: Slot = Slot(0);
/// The digest of the trust under which the context was made, and then the note on it.
const TERMS: Record = Record::new(Kind::application(0, 1), Slot(2));
const MAX_NOTE_LEN: usize = 16 << 10;

/// A context on disk. It serves only under the credentials and the trust that it was made with.
#[derive(Debug)]
pub struct StateDirectory {
    storage: DirectoryStorage,
    trust: [u8; 32],
    note: String,
}

impl StateDirectory {
    /// Makes the directory if need be. It fails if another process has it open.
    pub fn open(path: &Path, own: &IdentityBuf, server: &ServerTrust<'_>) -> Result<Self> {
        let (storage, trust) = (DirectoryStorage::open(path)?, trust_digest(own, server));
        let mut this = Self { storage, trust, note: String::new() };
        let mut terms = vec![0; trust.len() + MAX_NOTE_LEN];
        let len = TERMS.load(&mut this.storage, &mut terms).map_err(|it| this.explain(it))?;
        if let Some(note) = terms[..len.unwrap_or(0)].strip_prefix(&trust) {
            this.note = String::from_utf8_lossy(note).into();
            return Ok(this);
        }
        if len.is_some() {
            let why = "was made with other credentials or for another server: starting afresh";
            tracing::warn!("{} {why}", path.display());
        }
        let context = Record::new(Kind::OSCORE_CONTEXT, CONTEXT);
        context.remove(&mut this.storage).map_err(|it| this.explain(it))?;
        this.set_note("").map(|()| this)
    }

    /// Gives a connection the context, if there is one, and says whether there was.
    pub fn restore(&mut self, connection: &mut Connection<'_>) -> Result<bool> {
        connection.restore(&mut self.storage, CONTEXT).map_err(|it| self.explain(it))
    }

    /// Takes the connection's context. Call it whenever a request has ended.
    pub fn save(&mut self, connection: &mut Connection<'_>) -> Result<()> {
        connection.save(&mut self.storage, CONTEXT).map_err(|it| self.explain(it))
    }

    /// What was [noted](Self::set_note) of the handshake that made the context.
    pub fn note(&self) -> &str {
        &self.note
    }

    /// Keeps a text beside the context, which itself does not say whom it is shared with.
    pub fn set_note(&mut self, note: &str) -> Result<()> {
        self.note = note[..note.floor_char_boundary(MAX_NOTE_LEN)].into();
        let saved = TERMS.save(&mut self.storage, &[&self.trust, self.note.as_bytes()]);
        saved.map_err(|it| self.explain(it))
    }

    fn explain(&mut self, error: pqair_storage::Error) -> Error {
        let why = self.storage.explain(error);
        if error == pqair_storage::Error::Failed { Error::failed(why) } else { Error::refused(why) }
    }
}
