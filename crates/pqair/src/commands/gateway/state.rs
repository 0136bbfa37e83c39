//! `--state`: where a gateway keeps what a restart must not lose.

use std::env;
use std::path::{Path, PathBuf};

use pqair_gateway::store::{Location, StateKey, Store, StoreError};
use pqair_host::Peer;
use pqair_host::edhoc::CredentialBuf;

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
#[group(id = "for-state")]
#[command(next_help_heading = "The store")]
pub struct Flags {
    /// Where contexts, tickets and commands are kept: a SQLite file, a database that several
    /// gateways share, or nowhere [default: a file in $XDG_STATE_HOME/pqair, named after --cert]
    #[arg(long, value_name = "PATH|postgres://…|memory")]
    state: Option<PathBuf>,
    /// The key that seals the secrets in the store, which PostgreSQL needs: 32 or more random bytes
    #[arg(long, value_name = "FILE")]
    state_key: Option<PathBuf>,
}

impl From<StoreError> for Failure {
    fn from(error: StoreError) -> Self {
        if error.is_refusal() { Self::refused(error) } else { Self::failed(error) }
    }
}

impl Flags {
    pub fn is_memory(&self) -> bool {
        let given = self.state.as_deref().map(|it| location(it, || Ok(String::new())));
        matches!(given, Some(Ok(Location::Memory)))
    }

    /// Opens the store of the gateway whose credential is in `cert`.
    pub fn open(&self, cert: Option<&Path>) -> Outcome<Store> {
        let name = || {
            let own = cert.map(CredentialBuf::read_all).transpose()?.unwrap_or_default();
            let own =
                own.first().ok_or(Failure::refused("give --state, or the gateway's --cert"))?;
            Ok(file_name(Peer::of(&own.view()).identity()))
        };
        let location = match &self.state {
            Some(given) => location(given, name)?,
            None => Location::File(usual_directory()?.join(name()?)),
        };
        let key = self.state_key.as_deref().map(StateKey::read).transpose()?;
        Ok(Store::open(&location, key)?)
    }
}

/// In a directory, the file has its usual `name`.
pub fn location(given: &Path, name: impl Fn() -> Outcome<String>) -> Outcome<Location> {
    let text = given.to_string_lossy();
    Ok(match text.split_once("://") {
        Some((scheme, rest)) if matches!(&*scheme.to_lowercase(), "postgres" | "postgresql") => {
            Location::Postgres(format!("postgres://{rest}"))
        }
        None if text.eq_ignore_ascii_case("memory") || text == ":memory:" => Location::Memory,
        None if given.is_dir() || text.ends_with('/') => Location::File(given.join(name()?)),
        // A mistyped URL must not become a file, or a message, with a password in its name.
        None if !text.starts_with("postgres:") && !text.contains("password=") => {
            Location::File(given.to_owned())
        }
        _ => {
            let forms = "a path, postgres://USER:PASSWORD@HOST/DATABASE, or memory";
            return Err(Failure::refused(format!("--state takes {forms}")));
        }
    })
}

pub fn usual_directory() -> Outcome<PathBuf> {
    let variable = |name| env::var_os(name).map(PathBuf::from).filter(|it| it.is_absolute());
    let in_home = match env::consts::OS {
        "macos" => "Library/Application Support",
        "windows" => "AppData/Local",
        _ => ".local/state",
    };
    let base = variable("XDG_STATE_HOME").or_else(|| Some(env::home_dir()?.join(in_home)));
    let missing = "there is no home folder for the store: give --state PATH, or --state memory";
    Ok(base.ok_or(Failure::refused(missing))?.join("pqair"))
}

/// An identity is ASCII with no `/`, but may be longer than a file's name can be.
fn file_name(identity: &str) -> String {
    const MAX_LEN: usize = 128;

    if identity.len() <= MAX_LEN {
        return format!("{identity}.sqlite");
    }
    let digest = pqair_host::digest(identity.as_bytes());
    format!("{}-{}.sqlite", &identity[..MAX_LEN], hex::encode(&digest[..16]))
}
