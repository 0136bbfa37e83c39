//! EDHOC's external authorisation data (RFC 9528, section 3.8). Only a program that calls the
//! functions which take it links this.

use core::ffi::{c_int, c_void};

use pqair_edhoc::edhoc::{Ead, Error, Observer, Received, Resources, Session};
use pqair_pki::CaId;
use pqair_time::Work;

use crate::constants::PQAIR_MAX_EAD;
use crate::error::{Outcome, PQAIR_ERROR_ARGUMENT};
use crate::memory::pqair_bytes;

/// One item of external authorisation data. That of messages 1 and 2 is not confidential.
#[repr(C)]
pub struct pqair_ead {
    /// The number of the message that carries it: 1, 3 or 5 from a client, and 2 or 4 from a server.
    /// 0 is no item.
    message: u8,
    /// Whether a receiver that does not know the label must end the handshake.
    critical: bool,
    /// The registered number of its kind.
    label: u32,
    /// Its content. With no bytes, it has none.
    value: pqair_bytes,
}

/// What an end sends and takes as authorisation data. Leave unused fields zero. Give each step of a
/// handshake the same, and count the items in `extra` and `held` when you size the buffers.
#[repr(C)]
pub struct pqair_authorisation {
    send: [pqair_ead; PQAIR_MAX_EAD],
    /// A critical item with any other label fails the handshake with `PQAIR_ERROR_CRITICAL_EAD`.
    known_labels: [u32; PQAIR_MAX_EAD],
    /// Null, or told each of the peer's items. Copy what you need, and act on it only at
    /// `PQAIR_EVENT_CONNECTED`. Any result but 0 fails the handshake with `PQAIR_ERROR_DECLINED`.
    received: Option<extern "C" fn(context: *mut c_void, item: &pqair_ead) -> c_int>,
    context: *mut c_void,
}

/// Shows the application the items, before the end's own observer sees the message.
struct Listener<'a>(&'a pqair_authorisation, &'a mut dyn Observer);

impl Observer for Listener<'_> {
    fn received(&mut self, number: u8, message: &Received<'_>) -> Result<(), Error> {
        for Ead { label, critical, value, .. } in message.ead.clone() {
            let value = pqair_bytes::of(value.unwrap_or_default());
            let item = pqair_ead { message: number, critical, label, value };
            if self.0.received.is_some_and(|tell| tell(self.0.context, &item) != 0) {
                return Err(Error::Declined);
            }
        }
        self.1.received(number, message)
    }

    fn keyed(&mut self, session: &Session) {
        self.1.keyed(session);
    }
}

impl pqair_authorisation {
    /// Runs one slow step, with the items for the message that `work` writes.
    pub(crate) fn around(
        &self,
        work: Option<Work>,
        root_hint: Option<CaId>,
        (resources, observer): (&mut Resources<'_, '_>, &mut dyn Observer),
        step: impl FnOnce(&mut Resources<'_, '_>, &[Ead<'_>], &mut dyn Observer),
    ) -> Outcome<()> {
        let written = match work {
            Some(Work::WriteMessage1) => 1,
            Some(Work::WriteMessage2) => 2,
            Some(Work::WriteMessage3) => 3,
            Some(Work::ReadMessage3) => 4,
            Some(Work::WriteMessage5) => 5,
            _ => u8::MAX,
        };
        // An item that nobody would hear of must not count as understood.
        let is_deaf = self.received.is_none() && self.known_labels.iter().any(|label| *label != 0);
        if is_deaf || self.send.iter().any(|item| item.message > 5) {
            return Err(PQAIR_ERROR_ARGUMENT);
        }
        let hint = root_hint.as_ref().filter(|_| written == 1).map(Ead::root_hint);
        let mut items = [hint.unwrap_or(Ead::optional(0, None)); 1 + PQAIR_MAX_EAD];
        let mut count = usize::from(hint.is_some());
        for (place, item) in
            items.iter_mut().skip(count).zip(self.send.iter().filter(|it| it.message == written))
        {
            let make = if item.critical { Ead::critical } else { Ead::optional };
            *place = make(item.label, Some(item.value.get()?).filter(|it| !it.is_empty()));
            count += 1;
        }
        let config = resources.config().with_ead_labels(&self.known_labels);
        let items = items.get(..count).unwrap_or_default();
        step(&mut resources.with_config(&config), items, &mut Listener(self, observer));
        Ok(())
    }
}
