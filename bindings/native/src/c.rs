//! The functions of `include/pqair_central.h`, which says what each does.

use alloc::boxed::Box;
use core::cell::UnsafeCell;
use core::{mem, ptr, slice};

use pqair_central::{Abilities, Duration, Options, Session};

struct Central {
    lock: UnsafeCell<libc::pthread_mutex_t>,
    session: UnsafeCell<Session>,
}

/// Null, or from `new` and not freed.
#[repr(transparent)]
struct Handle(*mut Central);

impl Handle {
    fn new(session: Session) -> Self {
        let lock = libc::PTHREAD_MUTEX_INITIALIZER.into();
        Self(Box::into_raw(Box::new(Central { lock, session: session.into() })))
    }

    fn with<R: Default>(self, call: impl FnOnce(&mut Session) -> R) -> R {
        // SAFETY: C promises a live handle, and the lock keeps every other call out of the session.
        unsafe {
            let Some(central) = self.0.as_ref() else { return R::default() };
            libc::pthread_mutex_lock(central.lock.get());
            let result = call(&mut *central.session.get());
            libc::pthread_mutex_unlock(central.lock.get());
            result
        }
    }
}

#[repr(C)]
#[derive(Clone, Copy)]
struct Bytes {
    data: *const u8,
    len: usize,
}

impl Bytes {
    fn get<'a>(self) -> Option<&'a [u8]> {
        // SAFETY: C promises that many bytes for the length of the call.
        (!self.data.is_null()).then(|| unsafe { slice::from_raw_parts(self.data, self.len) })
    }

    fn or_empty<'a>(self) -> &'a [u8] {
        self.get().unwrap_or_default()
    }
}

#[repr(C)]
struct PairOptions {
    abilities: u32,
    code: Bytes,
    kems: Bytes,
    bond: Bytes,
    backoff: Bytes,
    unix_ms: u64,
}

#[repr(C)]
struct Step {
    kind: u32,
    number: u32,
    len: usize,
    bytes: [u8; 512],
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_pair(options: PairOptions) -> Handle {
    Handle::new(Session::pair(&Options {
        abilities: Abilities(options.abilities),
        code: options.code.get(),
        kems: options.kems.or_empty(),
        bond: options.bond.get(),
        backoff: options.backoff.or_empty(),
        unix_time: Duration::from_millis(options.unix_ms),
    }))
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_reconnect(bond: Bytes) -> Handle {
    Handle::new(Session::reconnect(bond.get()))
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_poll(
    central: Handle,
    elapsed_ms: u64,
    has_room: bool,
    out: Option<&mut Step>,
) -> bool {
    let Some(out) = out else { return false };
    central.with(|session| {
        let step = session.poll(Duration::from_millis(elapsed_ms), has_room);
        // Only an explanation that quotes the caller can be longer.
        let len = step.bytes.len().min(out.bytes.len());
        *out = Step { kind: step.kind as u32, number: step.number, len, bytes: [0; _] };
        out.bytes[..len].copy_from_slice(&step.bytes[..len]);
        true
    })
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_start(central: Handle, is_l2cap: bool, mtu: u16) {
    central.with(|session| session.start(is_l2cap, mtu));
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_receive(central: Handle, bytes: Bytes, elapsed_ms: u64) {
    central.with(|session| session.receive(bytes.or_empty(), Duration::from_millis(elapsed_ms)));
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_link_lost(central: Handle) {
    central.with(Session::link_lost);
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_cancel(central: Handle) {
    central.with(Session::cancel);
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_confirm(central: Handle, numbers_match: bool) {
    central.with(|session| session.confirm(numbers_match));
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_enter_passkey(central: Handle, typed: Bytes) {
    central.with(|session| session.enter_passkey(typed.get()));
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_send(central: Handle, message: Bytes) -> bool {
    central.with(|session| session.send(message.or_empty()))
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_export_key(
    central: Handle,
    label: Bytes,
    key: *mut u8,
    len: usize,
) -> bool {
    // SAFETY: C promises that many bytes, apart from the label's.
    let key = (!key.is_null()).then(|| unsafe { slice::from_raw_parts_mut(key, len) });
    key.is_some_and(|key| central.with(|session| session.export_key(label.or_empty(), key)))
}

#[unsafe(no_mangle)]
extern "C" fn pqair_central_free(central: Option<&mut Handle>) {
    let central = central.map_or(ptr::null_mut(), |it| mem::replace(&mut it.0, ptr::null_mut()));
    if !central.is_null() {
        // SAFETY: it came from `Handle::new`, and C promises that no call is using it.
        drop(unsafe { Box::from_raw(central) });
    }
}
