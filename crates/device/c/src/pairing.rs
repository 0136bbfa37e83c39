//! What `ble-pair` and Classic pairing share.

use core::cell::Cell;
use core::ffi::c_int;
use core::mem::MaybeUninit;
use core::slice;

use pqair_bluetooth::bredr::error_code;
use pqair_bluetooth::{
    Backoff, Digits, Error, Event, Handshake, IoCapability, Kems, OobData, Policy,
};
use pqair_crypto::kem::{Decapsulator, Encapsulator};
use zeroize::Zeroize;

use crate::algorithms::{pqair_decapsulator, pqair_encapsulator};
use crate::constants::*;
use crate::error::{Coded, Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_CONFIG, PQAIR_ERROR_NULL};
use crate::event::pqair_event;
use crate::memory::{
    generator, instant, pqair_buffer, pqair_bytes, pqair_random, pqair_scratch, put_deadline,
};
use crate::overlap::{Span, apart};
use crate::state::{Returned, State, leaving_no_copy, on};

/// One end of one pairing, of either kind. After any input, send all that is due, act on all
/// events, and compute; repeat that for as long as there was something to compute.
#[cfg_attr(true, repr(C))] // Hidden from cbindgen, which would show the fields.
pub struct pqair_pairing(pub(crate) State<Inner>, pub(crate) Lists);

/// Slows down guessing, and refuses a passkey that has been typed before. Keep one for the whole
/// device, for as long as any pairing has it.
pub struct pqair_backoff(State<Backoff>);

/// What an end offers, and agrees to. It is read only when a pairing is made.
#[repr(C)]
pub struct pqair_pairing_config {
    /// For the end that begins, which in BLE is the central. The most wanted comes first.
    decapsulators: [Option<&'static pqair_decapsulator>; PQAIR_MAX_KEMS],
    /// For the other end. Give only one of the two lists.
    encapsulators: [Option<&'static pqair_encapsulator>; PQAIR_MAX_KEMS],
    /// One of `PQAIR_IO_`.
    io: u8,
    /// Whether a device with input or output goes on when only Just Works is possible.
    allow_just_works: bool,
}

pub(crate) struct Inner {
    pub machine: Machine,
    /// Set where the pairing is made, so that a program links only the kind that it makes.
    pub handshake: fn(&mut Machine) -> Option<&mut dyn Handshake>,
    pub scratch_words: usize,
    /// The buffer that the machine keeps.
    pub buffer: Span,
}

pub(crate) enum Machine {
    Ble(crate::ble_pair::Connection),
    Classic { pairing: pqair_bluetooth::bredr::Pairing<'static>, is_started: bool },
}

/// What a machine borrows for its whole life. It lies beside the machine, which cannot move.
pub(crate) struct Lists {
    decapsulators: List<&'static dyn Decapsulator, PQAIR_MAX_KEMS>,
    encapsulators: List<&'static dyn Encapsulator, PQAIR_MAX_KEMS>,
    pub bonds: List<pqair_bluetooth::ble_pair::Bond, PQAIR_MAX_BONDS>,
}

pub(crate) struct List<T, const N: usize>([Cell<MaybeUninit<T>>; N]);

impl<T, const N: usize> List<T, N> {
    /// # Safety
    /// The result must be used only by the machine that is being made beside this list.
    pub(crate) unsafe fn fill(
        &self,
        items: impl Iterator<Item = Outcome<T>>,
    ) -> Outcome<&'static [T]> {
        let mut len = 0;
        for item in items {
            self.0.get(len).ok_or(PQAIR_ERROR_ARGUMENT)?.set(MaybeUninit::new(item?));
            len += 1;
        }
        // SAFETY: that many are written, and stay so until the machine is wiped or made anew.
        Ok(unsafe { slice::from_raw_parts(self.0.as_ptr().cast(), len) })
    }

    /// Fills every place with `item`, for the caller to change.
    ///
    /// # Safety
    /// As for [`fill`](Self::fill).
    pub(crate) unsafe fn all(&self, item: impl Fn() -> T) -> &'static mut [T] {
        self.0.iter().for_each(|place| place.set(MaybeUninit::new(item())));
        // SAFETY: all are written, they lie in cells, and only the machine refers to them.
        unsafe { slice::from_raw_parts_mut(self.0.as_ptr().cast::<T>().cast_mut(), N) }
    }

    fn wipe(&self) {
        // SAFETY: the place is ours, and any bytes will do for a `MaybeUninit`.
        self.0.iter().for_each(|it| unsafe { it.as_ptr().write_volatile(MaybeUninit::zeroed()) });
    }
}

impl pqair_pairing {
    #[inline(always)]
    pub(crate) fn init(&self, make: impl FnOnce() -> Outcome<Inner>) -> Outcome<()> {
        self.0.check_idle()?;
        let _ = self.0.wipe();
        self.1.bonds.wipe();
        leaving_no_copy(|| self.0.init(make)).inspect_err(|_| self.1.bonds.wipe())
    }

    /// The KEMs of `config`, if it has any.
    ///
    /// # Safety
    /// The result must be used only by the machine that is being made here.
    pub(crate) unsafe fn offer(
        &self,
        config: &pqair_pairing_config,
    ) -> Outcome<Option<Kems<'static>>> {
        let decapsulators = config.decapsulators.iter().flatten().map(|it| Ok(it.0));
        let encapsulators = config.encapsulators.iter().flatten().map(|it| Ok(it.0));
        // SAFETY: the caller promises the same.
        let lists = unsafe {
            (self.1.decapsulators.fill(decapsulators)?, self.1.encapsulators.fill(encapsulators)?)
        };
        match lists {
            ([], []) => Ok(None),
            (list, []) => Ok(Some(Kems::Decapsulators(list))),
            ([], list) => Ok(Some(Kems::Encapsulators(list))),
            _ => Err(PQAIR_ERROR_CONFIG),
        }
    }
}

/// Calls `then`, unless the caller's buffers overlap each other, the state or the buffer it keeps.
pub(crate) fn if_apart(
    pairing: Option<&pqair_pairing>,
    given: &[Span],
    then: impl FnOnce() -> i32,
) -> i32 {
    let checked = on(pairing, |state| {
        state.0.with(|it| apart(given, &[it.buffer, Span::new(core::ptr::from_ref(state), 1)]))
    });
    if checked < 0 { checked } else { then() }
}

impl pqair_backoff {
    pub(crate) fn get(&self) -> Outcome<&Backoff> {
        // SAFETY: a backoff is never lent mutably.
        unsafe { self.0.shared() }
    }
}

impl pqair_pairing_config {
    pub(crate) fn policy(&self) -> Outcome<Policy> {
        let io = match self.io {
            PQAIR_IO_DISPLAY_ONLY => IoCapability::DisplayOnly,
            PQAIR_IO_DISPLAY_YES_NO => IoCapability::DisplayYesNo,
            PQAIR_IO_KEYBOARD_ONLY => IoCapability::KeyboardOnly,
            PQAIR_IO_NONE => IoCapability::NoInputNoOutput,
            PQAIR_IO_KEYBOARD_DISPLAY => IoCapability::KeyboardDisplay,
            _ => return Err(PQAIR_ERROR_ARGUMENT),
        };
        Ok(Policy::new(io).allow_just_works(self.allow_just_works || self.io == PQAIR_IO_NONE))
    }
}

fn with<R: Into<Returned>>(
    pairing: Option<&pqair_pairing>,
    work: impl FnOnce(&mut dyn Handshake, usize) -> Outcome<R>,
) -> i32 {
    on(pairing, |pairing| {
        pairing.0.with(|it| {
            work((it.handshake)(&mut it.machine).ok_or(PQAIR_ERROR_CONFIG)?, it.scratch_words)
        })
    })
}

/// Makes a backoff with this count of failures, which is 0 before `pqair_backoff_restore_bytes`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_backoff_init(
    backoff: Option<&pqair_backoff>,
    failures: u8,
    now_ms: u64,
) -> c_int {
    on(backoff, |backoff| {
        backoff.0.init(|| Ok(Backoff::new()))?;
        backoff.get().map(|it| it.restore(failures, instant(now_ms)))
    })
}

/// Returns how many attempts have failed since the last success.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_backoff_failures(backoff: Option<&pqair_backoff>) -> c_int {
    on(backoff, |backoff| Ok(usize::from(backoff.get()?.failures())))
}

/// Writes the bytes to store at `PQAIR_EVENT_STORE_BACKOFF`, and returns `PQAIR_BACKOFF_LEN`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_backoff_to_bytes(
    backoff: Option<&pqair_backoff>,
    out: pqair_buffer,
) -> c_int {
    on(backoff, |backoff| out.put(&backoff.get()?.to_bytes()))
}

/// At start-up, takes up the stored bytes, and begins their wait anew. No bytes, or blank flash, are
/// a new device's. Damaged ones give `PQAIR_ERROR_KEY` and the longest wait.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_backoff_restore_bytes(
    backoff: Option<&pqair_backoff>,
    stored: pqair_bytes,
    now_ms: u64,
) -> c_int {
    on(backoff, |backoff| {
        backoff.get()?.restore_bytes(stored.get()?, instant(now_ms)).map_err(Coded::code)
    })
}

/// Does one slow step, and returns whether one was due.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pairing_compute(
    pairing: Option<&pqair_pairing>,
    random: Option<&pqair_random>,
    scratch: pqair_scratch,
) -> c_int {
    if_apart(pairing, &[scratch.span()], || {
        with(pairing, |machine, scratch_words| {
            let is_due = machine.pending_work().is_some();
            if is_due {
                machine.compute(&mut generator(random)?, scratch.at_least(scratch_words)?);
            }
            Ok(is_due)
        })
    })
}

fn next_event(machine: &mut dyn Handshake) -> Option<pqair_event> {
    let shown = |kind, it: Digits| pqair_event {
        number: it.value(),
        digits: it.count(),
        ..pqair_event::of(kind)
    };
    loop {
        return Some(match machine.poll_event()? {
            Event::ShowPasskey(digits) => shown(PQAIR_EVENT_SHOW_PASSKEY, digits),
            Event::EnterPasskey => pqair_event {
                digits: machine.passkey_len(),
                ..pqair_event::of(PQAIR_EVENT_ENTER_PASSKEY)
            },
            Event::StoreBackoff => pqair_event::of(PQAIR_EVENT_STORE_BACKOFF),
            Event::StoreBond => pqair_event::of(PQAIR_EVENT_STORE_BOND),
            Event::Compare(digits) => shown(PQAIR_EVENT_COMPARE, digits),
            Event::Complete => pqair_event {
                authenticated: machine.outcome().is_some_and(|it| it.is_authenticated()),
                post_quantum: machine.outcome().is_some_and(|it| it.post_quantum),
                ..pqair_event::of(PQAIR_EVENT_CONNECTED)
            },
            Event::Failed(error) => pqair_event {
                detach_reason: error_code(error),
                reason: if let Error::PeerRefused(code) = error { code } else { 0 },
                ..pqair_event::failure(error)
            },
            _ => continue,
        });
    }
}

/// Writes the next event, and returns whether there was one.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pairing_poll_event(
    pairing: Option<&pqair_pairing>,
    event: Option<&mut pqair_event>,
) -> c_int {
    with(pairing, |machine, _| pqair_event::deliver(event, || next_event(machine)))
}

/// Acts on a timeout, if one has passed. Writes when to call this again, or `UINT64_MAX`, and
/// returns whether there is a time. Any other call may move it.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pairing_tick(
    pairing: Option<&pqair_pairing>,
    now_ms: u64,
    next_ms: Option<&mut u64>,
) -> c_int {
    with(pairing, |machine, _| {
        let next_ms = next_ms.ok_or(PQAIR_ERROR_NULL)?;
        machine.handle_timeout(instant(now_ms));
        Ok(put_deadline(machine.deadline(), next_ms))
    })
}

/// The user's answer to `PQAIR_EVENT_COMPARE`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pairing_confirm(
    pairing: Option<&pqair_pairing>,
    numbers_match: bool,
) -> c_int {
    with(pairing, |machine, _| machine.confirm(numbers_match).map_err(Coded::code))
}

/// The user's answer to `PQAIR_EVENT_ENTER_PASSKEY`, and how many digits were typed.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pairing_enter_passkey(
    pairing: Option<&pqair_pairing>,
    number: u32,
    digits: u8,
) -> c_int {
    with(pairing, |machine, _| {
        Digits::new(number, digits).and_then(|it| machine.enter_passkey(it)).map_err(Coded::code)
    })
}

/// Before the start, makes `PQAIR_OOB_LEN` fresh bytes to carry to the peer over a confidential
/// channel, and returns that length. The pairing then goes only out of band. A failure cancels it.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pairing_issue_oob(
    pairing: Option<&pqair_pairing>,
    random: Option<&pqair_random>,
    out: pqair_buffer,
) -> c_int {
    with_oob(pairing, out, |machine, data, out| {
        machine.issue_oob(&mut generator(random)?, data).map_err(Coded::code)?;
        *out = *data.expose();
        Ok(PQAIR_OOB_LEN)
    })
}

/// Before the start, takes the `PQAIR_OOB_LEN` bytes that the peer has issued, and wipes them so that
/// they serve once. A failure cancels the pairing, which would otherwise go on without them.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pairing_accept_oob(
    pairing: Option<&pqair_pairing>,
    data: pqair_buffer,
) -> c_int {
    with_oob(pairing, data, |machine, data, given| {
        *data.expose_mut() = *given;
        machine.accept_oob(data).map_err(Coded::code)?;
        given.zeroize();
        Ok(0)
    })
}

fn with_oob(
    pairing: Option<&pqair_pairing>,
    given: pqair_buffer,
    work: impl FnOnce(&mut dyn Handshake, &mut OobData, &mut [u8; PQAIR_OOB_LEN]) -> Outcome<usize>,
) -> i32 {
    let status = if_apart(pairing, &[given.span()], || {
        with(pairing, |machine, _| {
            let given = given.at_least(PQAIR_OOB_LEN)?.first_chunk_mut().ok_or(PQAIR_ERROR_NULL)?;
            leaving_no_copy(|| work(machine, &mut OobData::zeroed(), given))
        })
    });
    if status < 0 {
        pqair_pairing_cancel(pairing);
    }
    status
}

/// Gives up, which may leave a last message to send.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pairing_cancel(pairing: Option<&pqair_pairing>) -> c_int {
    with(pairing, |machine, _| {
        machine.cancel();
        Ok(())
    })
}

/// Wipes the keys and the copies of bonds, and gives the buffer back.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_pairing_wipe(pairing: Option<&pqair_pairing>) -> c_int {
    on(pairing, |pairing| pairing.0.wipe().map(|()| pairing.1.bonds.wipe()))
}
