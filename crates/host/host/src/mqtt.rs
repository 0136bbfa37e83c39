//! A device's end of MQTT: [`Connection`] runs its client on a [`Stream`](crate::tls::Stream).

mod connection;

use std::fmt;
use std::path::Path;

pub use connection::{Connection, ConnectionError};
use pqair_crypto::{Random, RandomError};
use pqair_pki::host::SystemRandom;
use pqair_tls::mqtt::{self, Connect, Version};
use zeroize::Zeroizing;

use crate::error::{Error, Result};
use crate::files;

/// A client ID that no other client has, and that every broker must take: 23 letters and digits
/// at most (MQTT 5.0, 3.1.3.1).
pub fn random_client_id() -> Result<String, RandomError> {
    let mut bytes = [0; 8];
    SystemRandom.fill(&mut bytes)?;
    Ok(format!("pqair{}", hex::encode(bytes)))
}

/// Adds a packet to `out`, which grows to fit. `write` gives the packet's length, and what else
/// the caller wants back.
pub fn append<T>(
    out: &mut Vec<u8>,
    mut write: impl FnMut(&mut [u8]) -> Result<(usize, T), mqtt::Error>,
) -> Result<T, mqtt::Error> {
    let (start, mut written) = (out.len(), write(&mut []));
    if let Err(mqtt::Error::NoRoom(len)) = written {
        out.resize(start + len, 0);
        written = write(&mut out[start..]);
    }
    out.truncate(start + written.as_ref().map_or(0, |(len, _)| *len));
    written.map(|(_, rest)| rest)
}

/// The version that a user means.
pub fn version_named(text: &str) -> Result<Version, &'static str> {
    match text {
        "3.1.1" | "311" => Ok(Version::V311),
        "5" | "5.0" => Ok(Version::V5),
        _ => Err("the versions are 3.1.1 and 5"),
    }
}

/// A user name and its password, which never prints.
#[derive(Clone)]
pub struct Login {
    user: String,
    password: Option<Zeroizing<Vec<u8>>>,
}

impl Login {
    /// This user, with a password or none.
    pub fn new(user: &str, password: Option<&[u8]>) -> Self {
        Self { user: user.to_owned(), password: password.map(|it| it.to_vec().into()) }
    }

    /// The same with checks, if there is a user. The first line of `file` replaces `password`.
    pub fn read(
        user: Option<&str>,
        password: Option<&[u8]>,
        file: Option<&Path>,
    ) -> Result<Option<Self>> {
        let read = |path| {
            let line =
                files::read_secret(path, "the password").map(|bytes| files::first_line(&bytes));
            line.inspect(|line| files::warn_if_padded(line, path))
        };
        let stored = file.map(read).transpose()?;
        let password = stored.as_ref().map(|line| &line[..]).or(password);
        let Some(user) = user else {
            return password.map_or(Ok(None), |_| Err(Error::refused("a password needs a user")));
        };
        if user.contains('\0') || user.len().max(password.map_or(0, <[u8]>::len)) > 65_535 {
            return Err(Error::refused("MQTT cannot carry that user name or password"));
        }
        Ok(Some(Self::new(user, password)))
    }

    /// Puts it into a CONNECT.
    pub fn fill<'a>(&'a self, connect: &mut Connect<'a>) {
        connect.user = Some(&self.user);
        connect.password = self.password.as_ref().map(|password| &password[..]);
    }
}

impl fmt::Debug for Login {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Login").field("user", &self.user).finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::Login;

    #[test]
    fn a_password_is_the_same_however_its_file_was_saved() {
        let file = tempfile::NamedTempFile::new().unwrap();
        for saved in [&b"ab\n"[..], b"\xef\xbb\xbfab\r\n", b"\xff\xfea\0b\0\r\0\n\0"] {
            std::fs::write(&file, saved).unwrap();
            let login = Login::read(Some("user"), None, Some(file.path())).unwrap().unwrap();
            assert_eq!(login.password.unwrap()[..], *b"ab");
        }
    }
}
