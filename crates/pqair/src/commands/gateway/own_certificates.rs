//! The gateway's own certificates, and whether devices will take them.

use std::collections::BTreeMap;

use pqair_host::pki::unfit_to_serve;
use pqair_pki::Certificate;

use crate::failure::{Failure, Outcome};

/// Each certificate in use, and why it is unfit, if it is.
#[derive(Default)]
pub struct OwnCertificates(BTreeMap<Vec<u8>, Option<String>>);

impl OwnCertificates {
    pub fn add(&mut self, own: &Certificate<'_>) {
        self.0.insert(own.der().to_vec(), unfit_to_serve(own));
    }

    /// Devices may have other clocks and rules, so it is no reason to refuse to start.
    pub fn warn_if_unfit(&self) {
        self.0.values().flatten().for_each(|why| tracing::warn!("{why}"));
    }

    /// A reload must not put an unfit certificate in the place of one that works. One that has expired in
    /// service may stay, or no revocation list could be reloaded.
    pub fn refuse_newly_unfit(&self, running: &Self) -> Outcome {
        let mut new = self.0.iter().filter(|(der, _)| !running.0.contains_key(*der));
        new.find_map(|(_, why)| why.as_ref()).map_or(Ok(()), |why| Err(Failure::refused(why)))
    }
}
