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

/// Why devices will refuse a server's certificate, as far as that alone shows.
pub fn unfit_to_serve(certificate: &Certificate<'_>) -> Option<String> {
    let (start, end, now) = (certificate.not_before(), certificate.not_after(), UnixTime::now());
    let why = match certificate.allows(Purpose::Server) {
        false => "is not for a server".into(),
        true if end < now => format!("expired at {end}"),
        true if now < start => format!("is not valid until {start}"),
        true => return None,
    };
    Some(format!("the certificate {:?} {why}, so devices will refuse it", certificate.subject()))
}
