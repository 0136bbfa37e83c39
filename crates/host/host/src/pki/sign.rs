//! Signing a file of any size.

use std::fs::File;
use std::io::{self, Read, Seek};
use std::path::Path;

use pqair_crypto::signature::Message;
use pqair_pki::host::{PrivateKey, SystemRandom};

use crate::error::{Error, Result};
use crate::files::{self, in_file};

/// The bare signature of a file, or of standard input for `-`, with an empty context.
pub fn sign_file(path: &Path, key: &PrivateKey) -> Result<Vec<u8>> {
    let file = files::open_seekable(path)?;
    let version =
        || file.metadata().map(|it| (it.len(), it.modified().ok())).map_err(in_file(path));
    let before = version()?;
    let signature = if key.streams() {
        let mut stream = Stream { file: &file, failure: None };
        let signature = key.sign_stream(&mut stream, &mut SystemRandom);
        stream.failure.map_or(Ok(signature), |error| Err(Error::in_file(path, error)))?
    } else {
        #[expect(
            unsafe_code,
            reason = "these signers take one slice, and the file may not fit in memory"
        )]
        // SAFETY: the bytes are only hashed. If another program changes them meanwhile, the check
        // below discards the signature; if it shortens the file, the system ends this process.
        let mapped = unsafe { memmap2::Mmap::map(&file) }.map_err(in_file(path))?;
        key.sign_stream(&mut [&mapped[..]], &mut SystemRandom)
    };
    if version()? != before {
        return Err(Error::in_file(path, "it changed while it was being signed"));
    }
    Ok(signature?)
}

struct Stream<'a> {
    file: &'a File,
    failure: Option<io::Error>,
}

impl Message for Stream<'_> {
    fn read(&mut self, sink: &mut dyn FnMut(&[u8])) -> Result<(), pqair_crypto::Error> {
        let mut piece = vec![0; 64 << 10];
        let mut read = || {
            self.file.rewind()?;
            while let len @ 1.. = self.file.read(&mut piece)? {
                sink(&piece[..len]);
            }
            Ok(())
        };
        self.failure = read().err();
        self.failure.as_ref().map_or(Ok(()), |_| Err(pqair_crypto::Error::UnreadableMessage))
    }
}
