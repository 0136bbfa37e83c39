//! Private keys, wherever they are kept: in a file, under a passphrase, or in a PKCS #11 token.

mod passphrase;
mod token;
mod uri;

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

pub use passphrase::{stop_prompting, use_passphrase_file};
use pqair_pki::host::{AnyKey, Bundle, HostError, KeyEncryptor, PrivateKey, SystemRandom};
pub use token::generate_in_token;
pub use uri::is_uri;
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::files::{self, NewFile, in_file};

/// The key in a file, or that a `pkcs11:` URI names. A passphrase or a PIN comes from
/// [`use_passphrase_file`] or the terminal, and is kept, so that reading a key again asks nobody.
pub fn read(path: &Path) -> Result<AnyKey> {
    if is_uri(path) {
        return token::open(path).map(AnyKey::Signing);
    }
    unlock(files::read(path)?, path)?.any_key().map_err(in_file(path))
}

/// The same for a key that must sign.
pub fn read_signing(path: &Path) -> Result<PrivateKey> {
    signing(read(path)?, path)
}

pub(crate) fn signing(key: AnyKey, path: &Path) -> Result<PrivateKey> {
    match key {
        AnyKey::Signing(key) => Ok(key),
        AnyKey::Kem(_) => Err(Error::in_file(path, pqair_pki::Error::CannotSign)),
    }
}

/// Decrypts the key among what was read from `path`, if there is an encrypted one.
pub fn unlock(mut bundle: Bundle, path: &Path) -> Result<Bundle> {
    if bundle.is_locked() {
        passphrase::try_each(path, |passphrase| match bundle.unlock(passphrase) {
            Err(HostError::WrongPassphrase) => Ok(false),
            other => other.map(|()| true).map_err(in_file(path)),
        })?;
    }
    Ok(bundle)
}

/// The key that is in the file of its certificate, if there is one.
pub(crate) fn inside(bundle: Bundle, path: &Path) -> Result<Option<PrivateKey>> {
    match unlock(bundle, path)?.private_key() {
        Err(HostError::Missing { .. }) => Ok(None),
        other => other.map(Some).map_err(in_file(path)),
    }
}

/// How new keys are written. The passphrase is fetched when the first key needs it.
#[derive(Default)]
pub struct Protection {
    source: Option<Source>,
    encryptor: OnceLock<KeyEncryptor>,
}

enum Source {
    File(PathBuf),
    Terminal,
}

impl Protection {
    /// In the clear, for their owner alone.
    pub fn none() -> Self {
        Self::default()
    }

    /// Under the passphrase in a file, or else under one that is typed twice.
    pub fn passphrase(file: Option<&Path>) -> Self {
        let source = file.map_or(Source::Terminal, |path| Source::File(path.to_owned()));
        Self { source: Some(source), ..Self::default() }
    }

    /// Fetches the passphrase now, so that no later step has to ask or can fail for want of it.
    pub fn prepare(&self) -> Result<Option<&KeyEncryptor>> {
        if let (Some(source), None) = (&self.source, self.encryptor.get()) {
            let passphrase = match source {
                Source::File(path) => passphrase::in_file(path)?,
                Source::Terminal => passphrase::ask_for_new()?,
            };
            let encryptor = KeyEncryptor::new(&passphrase, &mut SystemRandom)?;
            self.encryptor.get_or_init(|| encryptor);
        }
        Ok(self.encryptor.get())
    }

    /// The key as a PEM block.
    pub fn to_pem(&self, key: &AnyKey) -> Result<Zeroizing<String>> {
        if matches!(key, AnyKey::Signing(key) if key.is_in_token()) {
            return Err(Error::refused("a key cannot leave its token"));
        }
        Ok(match self.prepare()? {
            Some(encryptor) => encryptor.to_pem(key, &mut SystemRandom)?,
            None => key.to_pem(),
        })
    }

    /// The key as a file to be written.
    pub fn file(&self, path: PathBuf, key: &AnyKey) -> Result<NewFile> {
        Ok(NewFile::private(path, self.to_pem(key)?))
    }
}
