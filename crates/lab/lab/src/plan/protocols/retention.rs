//! How long the other end keeps what a handshake leaves behind.

use pqair_time::Duration;

use crate::common::InputError;
use crate::plan::usage::Rates;
use crate::settings::Lookup;
use crate::settings::keys::handshake;

/// What a reconnection can build on.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Retention {
    /// Nothing, and the protocol protects no data.
    Nothing,
    /// A bond, a link key, or a context that the device itself holds as the server.
    Forever,
    /// A TLS ticket of this lifetime. Each connection earns the next.
    Ticket(Duration),
    /// An OSCORE context, until it has been silent for `lifetime`.
    Context {
        lifetime: Duration,
        /// If the device resumes: how long after a full handshake it can.
        resumption: Option<Duration>,
    },
}

/// How a device keeps that through a reset.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Storing {
    /// A bond or a link key is in flash anyway.
    Needless,
    /// It cannot.
    Impossible,
    /// With a write for each new context, and one after each reset.
    Context,
    /// With a write for each connection.
    Ticket,
}

/// How long before a reconnection the device was last heard. Unless the user says, that is the
/// time between reconnections, or the mean time since a handshake if that is less.
pub(super) fn read_silence(lookup: &mut Lookup<'_>) -> Result<Duration, InputError> {
    if let Some(silence) = lookup.optional(handshake::SILENCE) {
        return Ok(silence);
    }
    let Rates { handshakes, reconnects, .. } = Rates::read(lookup)?;
    let days = if reconnects > 0.0 { 1.0 / reconnects.max(2.0 * handshakes) } else { 0.0 };
    Ok(Duration::from_secs((days * 86_400.0).round() as u64))
}
