//! The file in which `connect --resume` keeps its key between runs.

use std::path::Path;

use pqair_crypto::hash::{SHA256_LEN, Sha256};
use pqair_edhoc::edhoc::{Method, SharedKeys};
use pqair_pki::UnixTime;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use super::{Connection, Resumable};
use crate::edhoc::{IdentityBuf, ServerTrust};
use crate::error::{Error, Result};
use crate::files::{self, NewFile};

const FORMAT: &str = "pqair EDHOC resumption key";
const VERSION: u32 = 1;
/// How long a full handshake vouches for the server, however often it is resumed.
const LIFETIME_SECS: u64 = 7 * 24 * 3600;

/// What every version begins with.
#[derive(Serialize, Deserialize)]
struct Header<'a> {
    format: &'a str,
    version: u32,
}

/// Bytes are in hex.
#[derive(Serialize, Deserialize)]
struct Contents<'a> {
    format: &'a str,
    version: u32,
    trust: &'a str,
    expires: u64,
    hash_algorithm: i32,
    kid: &'a str,
    secret: &'a str,
    server_kid: Option<&'a str>,
    server_credential: &'a str,
}

/// A file that keeps the key for the next connection.
pub struct ResumptionFile<'a> {
    path: &'a Path,
    /// A resumption checks no credential, so a key serves only under the trust that it was won with.
    trust: String,
    /// When our own chain expires.
    own_end: UnixTime,
    key: Option<Resumable>,
}

impl<'a> ResumptionFile<'a> {
    /// Reads the file, if it exists. One of any other kind is refused, so that it is never
    /// overwritten.
    pub fn open(path: &'a Path, own: &IdentityBuf, server: &ServerTrust<'_>) -> Result<Self> {
        let (digest, own_credential) = (trust_digest(own, server), own.credential().bytes());
        let file = Self { path, trust: hex::encode(digest), own_end: own.not_after(), key: None };
        Ok(Self { key: file.read(own_credential)?, ..file })
    }

    /// Its key, if it had one that still serves.
    pub fn key(&self) -> Option<&Resumable> {
        self.key.as_ref()
    }

    fn read(&self, own_credential: &[u8]) -> Result<Option<Resumable>> {
        let path = self.path.display();
        if self.path.as_os_str() == "-" {
            return Err(Error::refused("--resume needs a file, since it is written too"));
        }
        if self.path.metadata().map_or(true, |file| file.is_file() && file.len() == 0) {
            return Ok(None);
        }
        let bytes = files::read_bytes(self.path)?;
        let refuse = |why: &str| Error::refused(format!("{path}: {why}"));
        match serde_json::from_slice(&bytes) {
            Ok(Header { format: FORMAT, version: VERSION }) => {}
            Ok(Header { format: FORMAT, version }) => {
                return Err(refuse(&format!(
                    "it has version {version}, and this pqair reads version {VERSION}"
                )));
            }
            _ => return Err(refuse("it is not a file that --resume wrote, so it is left alone")),
        }
        let damaged = || refuse("it is damaged; delete it to start afresh");
        let contents: Contents<'_> = serde_json::from_slice(&bytes).map_err(|_| damaged())?;
        let key = contents.key(own_credential).ok().filter(|key| key.preferred().is_some());
        let key = key.ok_or_else(damaged)?;
        if contents.trust != self.trust {
            tracing::warn!(
                "{path} was made with other credentials or for another server: not resuming"
            );
        } else if UnixTime::now().as_secs() > contents.expires {
            tracing::warn!("{path} has expired: not resuming");
        } else {
            return Ok(Some(key));
        }
        Ok(None)
    }

    /// Replaces the file in one step, if a handshake of `connection` has left a new key. Only its
    /// owner can read it.
    pub fn store(&self, connection: &Connection<'_>) -> Result<()> {
        let is_new = |new: &&Resumable| self.key().is_none_or(|old| old.secret != new.secret);
        let Some(key) = connection.resumable().filter(is_new) else { return Ok(()) };
        let resumed = self.key().filter(|_| connection.method() == Some(Method::Psk));
        let fresh = UnixTime::now().as_secs() + LIFETIME_SECS;
        let fresh = fresh.min(key.not_after.min(self.own_end).as_secs());
        let server_kid = key.server_kid.as_ref().map(hex::encode);
        let contents = Contents {
            format: FORMAT,
            version: VERSION,
            trust: &self.trust,
            expires: resumed.map_or(fresh, |old| old.not_after.as_secs()),
            hash_algorithm: key.hash_algorithm,
            kid: &hex::encode(&key.kid),
            secret: &Zeroizing::new(hex::encode(&key.secret)),
            server_kid: server_kid.as_deref(),
            server_credential: &hex::encode(&key.server_credential),
        };
        // A buffer that grew would leave copies of the secret behind.
        let mut text = Vec::with_capacity(contents.server_credential.len() + 4096);
        serde_json::to_writer_pretty(&mut text, &contents).map_err(Error::failed)?;
        let text = String::from_utf8(text).map_err(Error::failed)? + "\n";
        files::write(&[NewFile::private(self.path.into(), text.into())], true)
    }
}

/// Changes with our credential, and with anything that decides which server is welcome.
pub(super) fn trust_digest(own: &IdentityBuf, server: &ServerTrust<'_>) -> [u8; SHA256_LEN] {
    let (ServerTrust { cas, pins, name }, own_credential) = (server, own.credential().bytes());
    let trust = [own_credential, name.as_bytes()].into_iter();
    // The empty piece tells a CA from a pin.
    let trust = trust.chain(cas.anchors().iter().map(|it| it.der())).chain([&[][..]]);
    let trust = trust.chain(pins.iter().map(|it| it.view().bytes()));
    let trust = trust.chain(cas.crls().iter().map(|it| it.view().der()));
    let trust = trust.chain(cas.allows_classical().then_some(&b"allow-classical"[..]));
    let (mut hash, mut digest) = (Sha256::new(), [0; SHA256_LEN]);
    for piece in trust {
        hash.update(&(piece.len() as u64).to_be_bytes());
        hash.update(piece);
    }
    hash.finish(&mut digest);
    digest
}

impl Contents<'_> {
    fn key(&self, own_credential: &[u8]) -> Result<Resumable, hex::FromHexError> {
        let mut key = Resumable::default();
        (key.kid, key.secret) = (hex::decode(self.kid)?, hex::decode(self.secret)?.into());
        key.hash_algorithm = self.hash_algorithm;
        key.not_after = UnixTime::from_secs(self.expires);
        key.own_credential = own_credential.to_vec();
        key.server_credential = hex::decode(self.server_credential)?;
        key.server_kid = self.server_kid.map(hex::decode).transpose()?;
        Ok(key)
    }
}
