//! Checks of settings, sizes and keys, which cost flash only in a program that calls them.

use core::ffi::c_int;
use core::ptr;

use pqair_edhoc::{client, server};

use crate::edhoc::{BufferNeeds, End, Role, pqair_edhoc_config};
use crate::error::{Coded, Outcome, PQAIR_ERROR_NULL, PQAIR_ERROR_RANDOM};
use crate::memory::{Text, generator, pqair_buffer, pqair_random, pqair_scratch};
use crate::overlap::apart;
use crate::server::pqair_server_buffers;
use crate::state::on;

/// A name as a string of C's. As a literal, it would share a section with the library's other
/// strings, and every program would link it.
macro_rules! name {
    ($name:ident) => {{
        const TEXT: &[u8] = concat!(stringify!($name), "\0").as_bytes();
        static BYTES: [u8; TEXT.len()] = *TEXT.first_chunk().unwrap();
        Text(BYTES.as_ptr().cast())
    }};
}
pub(crate) use name;

/// What a check has found at fault.
#[repr(C)]
pub struct pqair_fault {
    /// The field or the argument, such as `peer_name` or `room`. After an error it is never null.
    name: Text,
    /// After `PQAIR_ERROR_BUFFER`, the bytes that it needs, or for scratch the words. For a key it is 0.
    needed: usize,
}

impl pqair_fault {
    const NONE: Self = Self { name: Text(ptr::null()), needed: 0 };

    fn note<T>(&mut self, name: Text, needed: usize, outcome: Outcome<T>) -> Outcome<T> {
        outcome.inspect_err(|_| *self = Self { name, needed })
    }

    fn sized(&mut self, name: Text, given: pqair_buffer, len: usize) -> Outcome<&'static mut [u8]> {
        self.note(name, len, given.at_least(len))
    }

    fn read(
        &mut self,
        config: Option<&'static pqair_edhoc_config>,
        role: Role,
    ) -> Outcome<(End, BufferNeeds, (usize, usize))> {
        *self = Self::NONE;
        let given = self.note(name!(config), 0, config.ok_or(PQAIR_ERROR_NULL))?;
        let read = End::new(config, role);
        let read = read.and_then(|(end, needs)| Ok((end, needs, end.message_and_room_len()?)));
        read.inspect_err(|&code| self.name = given.field_at_fault(role, code))
    }

    fn try_key(
        &mut self,
        end: End,
        random: Option<&pqair_random>,
        scratch: pqair_scratch,
        buffer: &mut [u8],
    ) -> Outcome<bool> {
        self.note(name!(random), 0, generator(random))?;
        end.configured(&mut |config| {
            let words = config.scratch_words();
            self.note(name!(scratch), words, scratch.at_least(words).map(drop))
        })?;
        let mut is_tried = false;
        let outcome = end.lend(random, scratch, &mut |resources, _| {
            for own in resources.config().identities() {
                is_tried = own.check_key(resources, buffer).map_err(Coded::code)?;
            }
            Ok(())
        });
        let name = match outcome {
            Err(PQAIR_ERROR_RANDOM) => name!(random),
            _ if end.has_secure_element() => name!(secure_element),
            _ => name!(secret_key),
        };
        self.note(name, 0, outcome.map(|()| is_tried))
    }
}

/// Checks what you would give `pqair_client_init` and `_compute`, and says in `fault` what is wrong.
/// The sizes must be those of the macros, for what the settings hold; add your payloads and what
/// the peer sends. A key that is not the credential's gives `PQAIR_ERROR_KEY`.
///
/// Returns whether it could try the key, for which `verifier` or `encapsulator` must take our own
/// public key. That is slow and wipes `buffer`, so call it before `init`, when the keys are new.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_client_check(
    config: Option<&'static pqair_edhoc_config>,
    room: pqair_buffer,
    buffer: pqair_buffer,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
    fault: Option<&mut pqair_fault>,
) -> c_int {
    on(fault, |fault| {
        let (end, needs, (message_len, room_len)) = fault.read(config, Role::Client)?;
        fault.note(name!(buffer), 0, apart(&[buffer.span()], &[room.span()]))?;
        fault.note(name!(scratch), 0, apart(&[scratch.span()], &[room.span(), buffer.span()]))?;
        fault.sized(name!(room), room, needs.ephemeral_len.max(room_len))?;
        let buffer = fault.sized(name!(buffer), buffer, client::buffer_len(message_len, 0, 0))?;
        fault.try_key(end, random, scratch, buffer)
    })
}

/// The same for a server. It wipes the buffer `message`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_server_check(
    config: Option<&'static pqair_edhoc_config>,
    buffers: Option<&pqair_server_buffers>,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
    fault: Option<&mut pqair_fault>,
) -> c_int {
    on(fault, |fault| {
        let (end, needs, (message_len, room_len)) = fault.read(config, Role::Server)?;
        let &pqair_server_buffers { message, body, last_reply, room } =
            fault.note(name!(buffers), 0, buffers.ok_or(PQAIR_ERROR_NULL))?;
        let spans = [message, body, last_reply, room].map(pqair_buffer::span);
        fault.note(name!(buffers), 0, apart(&spans, &[]))?;
        fault.note(name!(scratch), 0, apart(&[scratch.span()], &spans))?;
        fault.sized(name!(body), body, 1)?;
        fault.sized(name!(last_reply), last_reply, needs.settings.datagram_len())?;
        fault.sized(name!(room), room, room_len)?;
        let len = server::message_buffer_len(&needs.settings, message_len, needs.public_key_len);
        let message = fault.sized(name!(message), message, len)?;
        fault.try_key(end, random, scratch, message)
    })
}
