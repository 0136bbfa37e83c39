//! What waits for an endpoint.

use pqair_endpoint::Event;

/// Cuts a received message down to the `limit` that the endpoint can take now, and returns the rest
/// as an input of its own.
pub(super) fn split_off(
    event: &mut Event,
    message: &mut Vec<u8>,
    limit: usize,
) -> Option<(Event, Vec<u8>)> {
    let Event::Receive(port, len) = event else { return None };
    let rest = (1..*len).contains(&limit).then(|| message.split_off(limit))?;
    *len = limit;
    Some((Event::Receive(*port, rest.len()), rest))
}
