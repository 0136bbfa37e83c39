//! From `--ca`, `--crl` and `--allow-classical` to whom an end trusts.

use std::path::{Path, PathBuf};

use pqair_pki::UnixTime;
use pqair_pki::host::{Bundle, CertificateBuf, CrlBuf, HostError, TrustStore};

use crate::error::{Error, Result};
use crate::files::{self, in_file};

/// The certificates of a file, and any revocation lists among them.
pub struct CaFile {
    pub(crate) path: PathBuf,
    pub(crate) certificates: Vec<CertificateBuf>,
    crls: Vec<CrlBuf>,
}

impl CaFile {
    /// Reads one in PEM or DER.
    pub fn read(path: &Path) -> Result<Self> {
        Self::of(path, &files::read(path)?)
    }

    pub(crate) fn of(path: &Path, bundle: &Bundle) -> Result<Self> {
        let certificates = bundle.certificates().map_err(in_file(path))?.to_vec();
        Ok(Self { path: path.to_owned(), certificates, crls: bundle.crls().unwrap_or_default() })
    }

    /// These certificates alone, which came from `path`.
    pub(crate) fn holding(path: &Path, certificates: Vec<CertificateBuf>) -> Self {
        Self { path: path.to_owned(), certificates, crls: Vec::new() }
    }

    /// Adds what another file holds.
    pub(crate) fn absorb(&mut self, mut other: Self) {
        other.certificates.retain(|it| !self.certificates.contains(it));
        self.certificates.extend(other.certificates);
        self.crls.extend(other.crls);
    }

    /// Makes `store` heed the file's lists.
    pub(crate) fn add_crls_to(&self, store: &mut TrustStore) -> Result<()> {
        let stores = std::slice::from_mut(store);
        self.crls.iter().try_for_each(|list| heed(list, &self.path, stores, false))?;
        store.share_crls_among(&self.certificates);
        Ok(())
    }
}

/// What decides whom to trust, beside the CAs.
#[derive(Debug, Clone, Copy, Default)]
pub struct Rules<'a> {
    /// Files of revocation lists.
    pub crls: &'a [PathBuf],
    /// Whether a classical key may stand below a post-quantum CA.
    pub allow_classical: bool,
}

impl Rules<'_> {
    /// These CAs, with their lists.
    pub fn store(&self, cas: &[CaFile]) -> Result<TrustStore> {
        self.stores([cas]).map(|[store]| store)
    }

    /// A store for each kind of peer. A list in `--crl` may come from a CA of any of them.
    pub fn stores<const N: usize>(&self, cas: [&[CaFile]; N]) -> Result<[TrustStore; N]> {
        let mut stores = cas.map(|files| {
            let anchors: Vec<_> = files.iter().flat_map(|it| it.certificates.clone()).collect();
            let store = TrustStore::from(anchors);
            if self.allow_classical { store.allow_classical() } else { store }
        });
        let has_domains = cas.iter().any(|files| files.len() > 1);
        for (store, files) in stores.iter_mut().zip(cas) {
            for file in files {
                let store = std::slice::from_mut(store);
                file.crls.iter().try_for_each(|it| heed(it, &file.path, store, has_domains))?;
            }
        }
        for path in self.crls {
            for list in files::read(path)?.crls().map_err(in_file(path))? {
                heed(&list, path, &mut stores, has_domains)?;
            }
        }
        for (store, files) in stores.iter_mut().zip(cas) {
            files.iter().for_each(|file| store.share_crls_among(&file.certificates));
        }
        Ok(stores)
    }
}

/// A list that is tied to no key would refuse the chains of every domain that has a CA of its name.
fn heed(list: &CrlBuf, path: &Path, stores: &mut [TrustStore], has_domains: bool) -> Result<()> {
    let added: Vec<_> = stores.iter_mut().map(|store| store.add_crl(list.clone())).collect();
    let what = format!("{}: the revocation list of {:?}", path.display(), list.view().issuer());
    if !added.contains(&Ok(true)) {
        if let Some(error) = added.into_iter().find_map(Result::err) {
            // A root's successor has the root's name.
            let advice = match error {
                HostError::ForgedCrl(_) => {
                    "; if it is an earlier root's, take it away with that root"
                }
                _ => "",
            };
            return Err(Error::in_file(path, format!("{error}{advice}")));
        }
        if has_domains {
            let why = "is from no CA in --ca; add that CA to the file of its trust domain";
            return Err(Error::refused(format!("{what} {why}")));
        }
        tracing::warn!("{what} is from no CA in --ca; it is checked in chains that have that CA");
    }
    if let Some(due) = list.view().next_update().filter(|due| *due < UnixTime::now()) {
        tracing::warn!("{what} was due to be replaced at {due}; it still revokes");
    }
    Ok(())
}

/// The flag that bears on a refused certificate, to follow its message.
pub fn advice(cause: pqair_pki::Error) -> &'static str {
    use pqair_pki::Error::{BadCrl, ClassicalKey, WrongHost};
    match cause {
        ClassicalKey => "; --allow-classical accepts it",
        BadCrl => "; check --crl, or add the CA that signed the list to --ca",
        WrongHost => "; see --name",
        _ => "",
    }
}
