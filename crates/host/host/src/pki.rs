//! The certificates in files: issuing them singly or in batches, and all that follows in their life.

mod batch;
pub mod dates;
pub mod export;
mod issue;
mod lines;
mod record;
mod renewal;
mod revoke;
mod sign;
mod summary;
mod verify;

pub use batch::{Batch, KeySource, Tally};
pub use issue::{Issuer, init, link_path, read_public_key};
use pqair_pki::{Certificate, Purpose, UnixTime};
pub use record::{Issued, Record, Status};
pub use renewal::{RequestFault, check_renewal};
pub use revoke::{find_targets, revoke};
pub use sign::sign_file;
pub use summary::{Summary, key_algorithm};
pub use verify::Verification;

/// Warns if devices will refuse a server's certificate. They may have other clocks and rules, so
/// it is no reason to refuse to start.
pub fn warn_if_unfit_to_serve(certificate: &Certificate<'_>) {
    if !certificate.allows(Purpose::Server) {
        tracing::warn!("the certificate is not for a server, so devices will refuse it");
    }
    if !(certificate.not_before()..=certificate.not_after()).contains(&UnixTime::now()) {
        tracing::warn!("the certificate is not valid now, so devices will refuse it");
    }
}
