use alloc::vec::Vec;

use pqair_time::Duration;
use zeroize::Zeroizing;

/// What a [`Step`] asks for.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// Poll again after any other call, or after `number` milliseconds unless that is 0.
    Wait = 0,
    /// Connect, and call [`start`](crate::Session::start).
    Open = 1,
    /// Write the bytes to the link.
    Transmit = 2,
    /// Store the bytes durably, in place of this peripheral's bond.
    StoreBond = 3,
    /// Store the bytes durably, in place of the record of failed pairings.
    StoreBackoff = 4,
    /// Carry the bytes to the peripheral over a confidential channel.
    ShareSecret = 5,
    /// Show these digits, for the user to type on the peripheral.
    ShowPasskey = 6,
    /// Ask for the peripheral's passkey. `number` is 1 if the last answer was not one.
    EnterPasskey = 7,
    /// Ask whether the peripheral shows these digits too.
    Compare = 8,
    /// The channel is open. `number` is the method, as a bond has it, and the bytes name the KEM.
    Ready = 9,
    /// The bytes are a message from the peripheral.
    Message = 10,
    /// The oldest message has gone. `number` is 1 if it is proved to have arrived.
    Sent = 11,
    /// All has ended. `number` is the reason, and the bytes explain it.
    Failed = 12,
}

/// The next thing to do, in a form that crosses any foreign interface.
pub struct Step {
    /// What to do.
    pub kind: Kind,
    /// As [`Kind`] says, or else 0.
    pub number: u32,
    /// As [`Kind`] says, or else none. Text is UTF-8.
    pub bytes: Zeroizing<Vec<u8>>,
}

impl Step {
    pub(crate) fn new(kind: Kind, number: u32, bytes: &[u8]) -> Self {
        Self { kind, number, bytes: bytes.to_vec().into() }
    }

    pub(crate) fn wait(time: Option<Duration>) -> Self {
        let millis = time.map_or(0, |time| time.as_nanos().div_ceil(1_000_000).max(1));
        Self::new(Kind::Wait, millis.try_into().unwrap_or(u32::MAX), &[])
    }

    pub(crate) fn is_prompt(&self) -> bool {
        matches!(self.kind, Kind::ShowPasskey | Kind::EnterPasskey | Kind::Compare)
    }
}
