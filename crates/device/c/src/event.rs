//! Events.

use core::ffi::c_int;

use pqair_edhoc::edhoc;

use crate::constants::PQAIR_EVENT_FAILED;
use crate::error::{Coded, Outcome, PQAIR_ERROR_NULL};

/// What the application should know.
#[repr(C)]
#[derive(Default)]
pub struct pqair_event {
    /// One of `PQAIR_EVENT_`.
    pub(crate) kind: u8,
    /// How many digits `number` is shown with. Leading zeros count.
    pub(crate) digits: u8,
    /// When a pairing has connected: whether a party in the middle would have been caught.
    pub(crate) authenticated: bool,
    /// When a pairing has connected: whether its key exchange was post-quantum.
    pub(crate) post_quantum: bool,
    /// When a Classic pairing has failed: the error code to detach with.
    pub(crate) detach_reason: u8,
    /// With `PQAIR_ERROR_REFUSED`, the peer's code: one of `PQAIR_BLE_REFUSED_` or
    /// `PQAIR_EDHOC_REFUSED_`, Bluetooth's error code in Classic pairing, or TLS's alert. In MQTT,
    /// the broker's reason code.
    pub(crate) reason: u8,
    /// Why it failed.
    pub(crate) error: c_int,
    /// The passkey, the number to compare, or an MQTT packet's identifier. After
    /// `PQAIR_ERROR_BUFFER` in TLS or MQTT, the size that is needed.
    pub(crate) number: u32,
}

impl pqair_event {
    pub(crate) fn of(kind: u8) -> Self {
        Self { kind, ..Self::default() }
    }

    pub(crate) fn failure(error: impl Coded) -> Self {
        Self { error: error.code(), ..Self::of(PQAIR_EVENT_FAILED) }
    }

    /// EDHOC's error code, as the `reason` of a failure.
    pub(crate) fn reason_of(error: &edhoc::Error) -> u8 {
        if let edhoc::Error::Refused(code) = *error { code.try_into().unwrap_or(0) } else { 0 }
    }

    /// Takes an event only if there is a place for it, and returns whether there was one.
    pub(crate) fn deliver(
        out: Option<&mut Self>,
        next: impl FnOnce() -> Option<Self>,
    ) -> Outcome<bool> {
        let out = out.ok_or(PQAIR_ERROR_NULL)?;
        *out = next().unwrap_or_default();
        Ok(out.kind != 0)
    }
}
