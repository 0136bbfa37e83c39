//! Commands, which a gateway holds in order until the device has acknowledged each.

use core::ffi::c_int;

use pqair_edhoc::client::{Error, Observation};
use pqair_edhoc::command::{Command, CommandId, FETCH};

use super::{pqair_client, with};
use crate::error::{Coded, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_NULL, PQAIR_ERROR_ORDER};
use crate::memory::{instant, pqair_buffer, pqair_bytes};
use crate::overlap::apart;
use crate::state::State;

/// What a client needs to be sent its commands unasked. It holds no secret.
pub struct pqair_observation(State<Observation<'static>>);

/// A command. Its topic and payload lie in the client's buffer until the next request or notification.
#[repr(C)]
pub struct pqair_command {
    /// Digits of hex. By `memcmp`, a later command has a greater one.
    id: [u8; 16],
    /// Below the device's own, such as `commands/door`, without a final zero.
    topic: pqair_bytes,
    payload: pqair_bytes,
}

/// Returns whether the last response says that commands wait.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_commands_wait(client: Option<&pqair_client>) -> c_int {
    with(client, |it| Ok(it.client.response().ok_or(PQAIR_ERROR_ORDER)?.commands_wait()))
}

/// Starts the request for the oldest command. With an `observation`, each later one then brings
/// `PQAIR_EVENT_NOTIFICATION`, if all datagrams go to `pqair_client_receive_observing`. A gateway that
/// restarts forgets that, so call this again after a minute or so without one.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_fetch_command(
    client: Option<&pqair_client>,
    observation: Option<&pqair_observation>,
) -> c_int {
    with(client, |it| {
        let Some(pqair_observation(state)) = observation else {
            return it.client.request(&FETCH).map_err(Coded::code);
        };
        let mut new = Observation::new(FETCH);
        it.client.observe(&mut new).map_err(Coded::code)?;
        state.init(|| Ok(new))
    })
}

/// The same as `pqair_client_receive`, for a datagram that may be a notification. That is decrypted
/// in place.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_receive_observing(
    client: Option<&pqair_client>,
    observation: Option<&pqair_observation>,
    datagram: pqair_buffer,
    now_ms: u64,
) -> c_int {
    with(client, |it| {
        apart(&it.kept, &[datagram.span()])?;
        observation.ok_or(PQAIR_ERROR_NULL)?.0.with(|observation| {
            let datagram = datagram.at_least(0)?;
            it.client.receive_observing(observation, datagram, instant(now_ms));
            Ok(())
        })
    })
}

/// Gives the command in the response to `pqair_client_fetch_command`, or in a notification, and
/// returns whether there is one. It comes again until it has been acknowledged.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_command(
    client: Option<&pqair_client>,
    command: Option<&mut pqair_command>,
) -> c_int {
    with(client, |it| {
        let (out, response) = (command.ok_or(PQAIR_ERROR_NULL)?, it.client.response());
        let response = Some(response.ok_or(PQAIR_ERROR_ORDER)?).filter(|it| it.code().is_success());
        let read = Command::parse(response.map_or(&[], |it| it.payload()));
        let Some(Command { id, topic, payload }) = read.or(Err(Error::BadResponse.code()))? else {
            return Ok(false);
        };
        out.id.iter_mut().zip(id.as_str().bytes()).for_each(|(out, digit)| *out = digit);
        (out.topic, out.payload) = (pqair_bytes::of(topic.as_bytes()), pqair_bytes::of(payload));
        Ok(true)
    })
}

/// Starts the request that takes a command off the queue. It reads only the ID, and is safe to repeat.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_acknowledge(
    client: Option<&pqair_client>,
    command: Option<&pqair_command>,
) -> c_int {
    with(client, |it| {
        let id =
            CommandId::new(&command.ok_or(PQAIR_ERROR_NULL)?.id).ok_or(PQAIR_ERROR_ARGUMENT)?;
        it.client.request(&id.acknowledgement()).map_err(Coded::code)
    })
}
