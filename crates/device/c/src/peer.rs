//! What EDHOC and TLS alike need to judge a certificate: the CAs, a host, and a date.

use pqair_pki::{Certificate, Host};

use crate::error::{Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_CLOCK, PQAIR_ERROR_CREDENTIAL};
use crate::memory::{Text, pqair_bytes};

/// The start of 2001. A clock that was never set reads 1970, 1980 or 2000.
const EARLIEST_DATE: u64 = 978_307_200;

/// A name, or an IP address of 4 or 16 bytes, or neither.
#[inline]
pub(crate) fn host(name: Text, address: pqair_bytes) -> Outcome<Option<Host<'static>>> {
    let address = address.get()?;
    Ok(match (name.get()?, <[u8; 4]>::try_from(address), <[u8; 16]>::try_from(address)) {
        (name, ..) if address.is_empty() => name.map(Host::Name),
        (None, Ok(octets), _) => Some(Host::Address(octets.into())),
        (None, _, Ok(octets)) => Some(Host::Address(octets.into())),
        _ => return Err(PQAIR_ERROR_ARGUMENT),
    })
}

/// Going without a date must be a choice.
#[inline]
pub(crate) fn require_date(unix_time: u64, no_clock: bool) -> Outcome<()> {
    if unix_time >= EARLIEST_DATE || no_clock { Ok(()) } else { Err(PQAIR_ERROR_CLOCK) }
}

/// The certificates that lie end to end in `run`. What is none gives an error, and ends the run.
pub(crate) fn certificates(mut run: &[u8]) -> impl Iterator<Item = Outcome<Certificate<'_>>> {
    core::iter::from_fn(move || {
        // A tag and a length in its long form (X.690, section 8.1.3.5).
        let len = match *run {
            [] => return None,
            [_, 0x81, len, ..] => 3 + usize::from(len),
            [_, 0x82, high, low, ..] => 4 + usize::from(u16::from_be_bytes([high, low])),
            _ => run.len(),
        };
        let der = run.split_off(..len.min(run.len()))?;
        Some(Certificate::parse(der).or(Err(PQAIR_ERROR_CREDENTIAL)))
    })
}
