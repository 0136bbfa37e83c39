//! A TLS 1.3 client, over any stream of bytes.

pub mod config;

use core::cell::UnsafeCell;
use core::ffi::c_int;
use core::mem::MaybeUninit;

use ::pqair_storage::Slot;
use ::pqair_tls::device::{Client, Error, Event};
use config::{Lists, pqair_tls_config};
use pqair_time::StateMachine;

use crate::constants::{
    PQAIR_EVENT_CLOSED, PQAIR_EVENT_CONNECTED, PQAIR_EVENT_READABLE, PQAIR_EVENT_STORE_TICKET,
};
use crate::error::{Coded, Outcome, PQAIR_ERROR_NULL, PQAIR_ERROR_ORDER};
use crate::event::pqair_event;
use crate::memory::{
    generator, instant, pqair_buffer, pqair_bytes, pqair_random, pqair_scratch, put_deadline,
};
use crate::overlap::{Span, apart};
use crate::state::{Returned, State, on};
use crate::storage::{self, pqair_storage};

/// A device's end of one TLS connection.
pub struct pqair_tls(State<Inner>, UnsafeCell<MaybeUninit<Lists>>);

pub(crate) struct Inner {
    pub client: Client<'static>,
    scratch_words: usize,
    /// The buffer and the store of tickets.
    pub kept: [Span; 2],
}

/// What a finished handshake agreed on.
#[repr(C)]
pub struct pqair_tls_agreement {
    /// The last second in which the server's chain is valid, since 1970.
    valid_until: u64,
    /// The application protocol that the server chose, or nothing.
    alpn: pqair_bytes,
    /// TLS's number for the key exchange.
    group: u16,
    /// TLS's number for the cipher suite.
    suite: u16,
    /// Whether a ticket stood in for the certificates.
    resumed: bool,
    /// Whether the server sent its key alone.
    raw_public_key: bool,
}

#[inline(always)]
fn with<R: Into<Returned>>(
    tls: Option<&pqair_tls>,
    work: impl FnOnce(&mut Inner) -> Outcome<R>,
) -> i32 {
    on(tls, |tls| tls.with(work))
}

impl pqair_tls {
    #[inline(always)]
    pub(crate) fn with<R>(&self, work: impl FnOnce(&mut Inner) -> Outcome<R>) -> Outcome<R> {
        self.0.with(work)
    }
}

pub(crate) fn event_of(event: Event) -> pqair_event {
    match event {
        Event::Connected => pqair_event::of(PQAIR_EVENT_CONNECTED),
        Event::StoreTicket => pqair_event::of(PQAIR_EVENT_STORE_TICKET),
        Event::Readable => pqair_event::of(PQAIR_EVENT_READABLE),
        Event::Failed(error) => {
            let mut event = pqair_event::failure(error);
            match error {
                Error::Refused(alert) => event.reason = alert.0,
                Error::BufferTooSmall { needed } => event.number = needed as u32,
                _ => {}
            }
            event
        }
        _ => pqair_event::of(PQAIR_EVENT_CLOSED),
    }
}

/// Makes a client for one connection, which keeps what `config` points to, and both buffers.
/// `PQAIR_TLS_BUFFER_LEN` sizes `buffer`. To resume, `tickets` begins with the last ticket, or
/// with anything else; `PQAIR_TLS_TICKET_LEN` sizes it. With no bytes there, nothing is resumed.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_init(
    tls: Option<&pqair_tls>,
    config: Option<&pqair_tls_config>,
    buffer: pqair_buffer,
    tickets: pqair_buffer,
    now_ms: u64,
) -> c_int {
    on(tls, |tls| {
        tls.0.init(|| {
            // SAFETY: no client is alive now, and only a client refers to the lists. They stay in
            // place for as long as it does, since a state that has moved is not alive.
            let lists = unsafe { &mut *tls.1.get() }.write(Lists::EMPTY);
            let (config, host) = config.ok_or(PQAIR_ERROR_NULL)?.read(lists)?;
            let kept = [buffer.span(), tickets.span()];
            apart(&kept, &[])?;
            let client = Client::new(config, host, buffer.at_least(1)?, instant(now_ms));
            let mut client = client.map_err(Coded::code)?;
            client.use_tickets(tickets.at_least(0)?);
            Ok(Inner { client, scratch_words: config.scratch_words(), kept })
        })
    })
}

/// Does one slow step, and returns whether one was due. The first makes the key share, and can be
/// done before the link is up. `scratch` must suit each algorithm of the settings.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_compute(
    tls: Option<&pqair_tls>,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
) -> c_int {
    with(tls, |it| {
        apart(&it.kept, &[scratch.span()])?;
        let (mut random, scratch) = (generator(random)?, scratch.at_least(it.scratch_words)?);
        let is_due = it.client.pending_work().is_some();
        it.client.compute(&mut (&mut random, scratch));
        Ok(is_due)
    })
}

/// Moves as much of what is to be sent as fits to `out`, and returns its length. After a failure,
/// that is the alert.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_poll_transmit(
    tls: Option<&pqair_tls>,
    out: pqair_buffer,
    now_ms: u64,
) -> c_int {
    with(tls, |it| {
        apart(&it.kept, &[out.span()])?;
        Ok(it.client.poll_transmit(out.at_least(1)?, instant(now_ms)).map_or(0, |((), len)| len))
    })
}

/// Returns how many bytes `pqair_tls_receive` is sure to take now. That is none while there is
/// anything to compute or to read, and may be none while there is anything to send.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_receive_limit(tls: Option<&pqair_tls>) -> c_int {
    with(tls, |it| Ok(it.client.receive_limit()))
}

/// Takes what it can from the front of the server's bytes, and returns how much that was. Offer the
/// rest again later. This does no slow work.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_receive(
    tls: Option<&pqair_tls>,
    bytes: pqair_bytes,
    now_ms: u64,
) -> c_int {
    with(tls, |it| {
        apart(&it.kept, &[bytes.span()])?;
        Ok(it.client.receive_some(bytes.get()?, instant(now_ms)))
    })
}

/// Writes when to poll for an event again, or `UINT64_MAX`, and returns whether there is a time.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_deadline(tls: Option<&pqair_tls>, at_ms: Option<&mut u64>) -> c_int {
    with(tls, |it| Ok(put_deadline(it.client.deadline(), at_ms.ok_or(PQAIR_ERROR_NULL)?)))
}

/// Writes the next event, and returns whether there was one. At `PQAIR_EVENT_CONNECTED` the server
/// has yet to judge our certificate, so a refusal may follow.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_poll_event(
    tls: Option<&pqair_tls>,
    event: Option<&mut pqair_event>,
    now_ms: u64,
) -> c_int {
    with(tls, |it| {
        pqair_event::deliver(event, || {
            it.client.handle_timeout(instant(now_ms));
            it.client.poll_event().map(event_of)
        })
    })
}

/// Encrypts as much of `data` as the buffer has space for, and returns how much that was. The rest
/// can follow once that has been sent.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_write(tls: Option<&pqair_tls>, data: pqair_bytes) -> c_int {
    with(tls, |it| {
        apart(&it.kept, &[data.span()])?;
        it.client.write(data.get()?).map_err(Coded::code)
    })
}

/// Moves the server's data to `out`, and returns its length: 0 if there is none.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_read(tls: Option<&pqair_tls>, out: pqair_buffer) -> c_int {
    with(tls, |it| {
        apart(&it.kept, &[out.span()])?;
        Ok(it.client.read(out.at_least(1)?))
    })
}

/// Writes what the handshake agreed on, while the connection is open.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_negotiated(
    tls: Option<&pqair_tls>,
    out: Option<&mut pqair_tls_agreement>,
) -> c_int {
    with(tls, |it| {
        let out = out.ok_or(PQAIR_ERROR_NULL)?;
        let agreed = it.client.negotiated().ok_or(PQAIR_ERROR_ORDER)?;
        *out = pqair_tls_agreement {
            valid_until: agreed.valid_until.as_secs(),
            alpn: pqair_bytes::of(agreed.alpn.unwrap_or_default()),
            group: agreed.group_code,
            suite: agreed.cipher_suite,
            resumed: agreed.resumed,
            raw_public_key: agreed.raw_public_key,
        };
        Ok(())
    })
}

/// Before the first `pqair_tls_compute`, reads the ticket that was saved in `first_slot` and the slot
/// after it, and returns whether there was one. After an error, a full handshake can go ahead.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_load_ticket(
    tls: Option<&pqair_tls>,
    storage: Option<&pqair_storage>,
    first_slot: u16,
) -> c_int {
    with(tls, |it| {
        it.client
            .load_ticket(&mut storage::storage(storage)?, Slot(first_slot))
            .map_err(Coded::code)
    })
}

/// Makes those two slots hold the client's ticket, or none if that is spent. It writes nothing if
/// they do already. Call it once when a connection is over, however it went. Each slot needs
/// `PQAIR_SLOT_LEN` of the size of `tickets`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_save_ticket(
    tls: Option<&pqair_tls>,
    storage: Option<&pqair_storage>,
    first_slot: u16,
) -> c_int {
    with(tls, |it| {
        it.client
            .save_ticket(&mut storage::storage(storage)?, Slot(first_slot))
            .map_err(Coded::code)
    })
}

/// Gives the ticket's bytes, for a program that stores them itself. They lie in `tickets`, change
/// at each `PQAIR_EVENT_STORE_TICKET`, and are a secret.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_ticket(
    tls: Option<&pqair_tls>,
    out: Option<&mut pqair_bytes>,
) -> c_int {
    with(tls, |it| {
        *out.ok_or(PQAIR_ERROR_NULL)? = pqair_bytes::of(it.client.ticket());
        Ok(())
    })
}

/// Changes the key that protects what is written. The client also does so by itself when it must.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_update_keys(tls: Option<&pqair_tls>) -> c_int {
    with(tls, |it| it.client.update_keys().map_err(Coded::code))
}

/// Tells the server that nothing more will be written. What it sends can still be read.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_close(tls: Option<&pqair_tls>) -> c_int {
    with(tls, |it| it.client.close().map_err(Coded::code))
}

/// Wipes the keys, and gives the buffers back. A ticket that is not spent stays in `tickets`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_tls_wipe(tls: Option<&pqair_tls>) -> c_int {
    on(tls, |tls| tls.0.wipe())
}
