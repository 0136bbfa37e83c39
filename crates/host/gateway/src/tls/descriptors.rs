//! How many connections the system's limit on open files allows.

use super::{Limits, Settings};

/// Descriptors that are left to the rest of the program: its files, its UDP sockets, its store,
/// and a publisher's connections to the broker.
const LEFT_ALONE: usize = 64;
/// Connections that are kept for handshakes, so that one device too many can be told so.
pub(super) const FOR_REFUSALS: usize = 16;

/// The most connections, admitted or not. It first raises the process's soft limit, as far as the
/// settings need and the hard limit allows.
pub(super) fn connections(settings: &Settings) -> usize {
    let each = if settings.broker.is_some() { 2 } else { 1 };
    let Limits { connections, handshakes, waiting, .. } = settings.limits;
    let wanted = connections.saturating_add(handshakes).saturating_add(waiting);
    let needed =
        wanted.saturating_add(FOR_REFUSALS).saturating_mul(each).saturating_add(LEFT_ALONE);
    let granted = rlimit::increase_nofile_limit(needed as u64).unwrap_or(u64::MAX);
    usize::try_from(granted).unwrap_or(usize::MAX).saturating_sub(LEFT_ALONE) / each
}

impl Settings {
    /// How many devices can be connected at once: [`Limits::connections`], or fewer
    /// if the system's limit on open files cannot be raised far enough. This raises it.
    pub fn capacity(&self) -> usize {
        connections(self).saturating_sub(FOR_REFUSALS).min(self.limits.connections)
    }
}
