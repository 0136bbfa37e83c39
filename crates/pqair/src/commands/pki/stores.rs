//! The gateways' stores, which hold what those have issued.

use std::path::PathBuf;

use pqair_gateway::enrolment::WATCH_PERIOD;
use pqair_gateway::enrolment::records::{self, Entry};
use pqair_gateway::store::{Location, StateKey, Store};
use pqair_host::pki::Issued;
use pqair_pki::Certificate;

use crate::commands::gateway::state;
use crate::failure::{Failure, Outcome};
use crate::output::note;

#[derive(clap::Args)]
#[group(id = "stores")]
pub struct StoreFlags {
    /// The store of the gateways that issue [default: each one in $XDG_STATE_HOME/pqair]
    #[arg(long, value_name = "PATH|postgres://…")]
    state: Option<PathBuf>,
    /// The key that seals its secrets
    #[arg(long, value_name = "FILE")]
    state_key: Option<PathBuf>,
}

impl StoreFlags {
    /// It makes none, so that a slip in a path does not pass for an empty store.
    pub fn open(&self) -> Outcome<Vec<Store>> {
        let key = || self.state_key.as_deref().map(StateKey::read).transpose();
        let directory = match &self.state {
            None => state::usual_directory().ok(),
            Some(path) if path.is_dir() => Some(path.clone()),
            Some(given) => {
                return match state::location(given, || Ok(String::new()))? {
                    Location::File(path) if !path.is_file() => {
                        Err(Failure::refused(format!("there is no store {}", path.display())))
                    }
                    Location::Memory => {
                        Err(Failure::refused("a store in memory is its gateway's alone"))
                    }
                    location => Ok(vec![Store::open(&location, key()?)?]),
                };
            }
        };
        let files = directory.iter().flat_map(std::fs::read_dir).flatten().flatten();
        let mut stores = Vec::new();
        for path in files.map(|it| it.path()).filter(|it| it.extension() == Some("sqlite".as_ref()))
        {
            match Store::open(&Location::File(path), key()?) {
                Ok(store) => stores.push(store),
                Err(error) => note(format!("a gateway's store is left out: {error}")),
            }
        }
        Ok(stores)
    }
}

/// Adds to `all` what the stores have of a CA, and gives that too.
pub fn merge(stores: &[Store], ca: &Certificate<'_>, all: &mut Vec<Issued>) -> Outcome<Vec<Entry>> {
    let mut entries = Vec::new();
    for store in stores {
        entries.extend(records::list(store, ca)?);
    }
    // Of a certificate that no gateway has had in hand, the CA's record knows more.
    let whole = entries.iter().filter(|entry| !entry.issued.not_before.is_empty());
    Issued::merge(all, whole.map(|entry| entry.issued.clone()));
    Ok(entries)
}

/// Returns once a change is in each store's own file, and running gateways have had time to see it.
pub fn finish_change(stores: &[Store]) -> Outcome {
    stores.iter().try_for_each(|store| store.checkpoint().wait())?;
    std::thread::sleep(2 * WATCH_PERIOD);
    Ok(())
}
