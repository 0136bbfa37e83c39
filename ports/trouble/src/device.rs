//! What the product supplies, and what passes between it and the service.

use pqair_bluetooth::ble_pair::{BondTable, MAX_MESSAGE_LEN, Pairing};
use pqair_bluetooth::{Digits, Error, Handshake, Outcome};
use pqair_crypto::Random;
use pqair_storage::Storage;
use pqair_time::Duration;

/// The product: its generator, its user and its messages.
#[allow(async_fn_in_trait, reason = "embassy's tasks need not be `Send`")]
pub trait Device: Random {
    /// Waits for what the user or the application does next. The future is dropped whenever
    /// something else happens first, so it must lose nothing then, as a channel's `receive` does not.
    async fn command(&mut self) -> Command;

    /// Is told what has happened.
    fn notice(&mut self, notice: Notice);

    /// Takes a message from the holder of the bond in `place`, and returns the length of any reply.
    fn answer(
        &mut self,
        place: usize,
        message: &[u8],
        reply: &mut [u8; MAX_MESSAGE_LEN],
    ) -> Option<usize>;

    /// Is asked, whenever a message can be sent, for one that answers nothing. Returns its length.
    fn speak(&mut self, place: usize, message: &mut [u8; MAX_MESSAGE_LEN]) -> Option<usize> {
        let _ = (place, message);
        None
    }

    /// Gives a connection that may pair its printed secret or its out-of-band data. An error ends it.
    fn prepare(&mut self, pairing: &mut Pairing) -> Result<(), Error> {
        let _ = pairing;
        Ok(())
    }
}

/// What the user or the application asks of the service.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// Lets one central pair, if it connects within this time.
    OpenWindow(Duration),
    /// Lets nobody pair.
    CloseWindow,
    /// Erases the bond in this place, and ends its connection.
    Remove(usize),
    /// Erases every bond, and ends any connection.
    Reset,
    /// The answer to [`Notice::Compare`].
    Confirm(bool),
    /// The answer to [`Notice::EnterPasskey`].
    Passkey(Digits),
    /// [`Device::speak`] has a message.
    Speak,
}

/// What the service tells the product.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Notice {
    /// A central can connect.
    Advertising,
    /// Show this passkey, for the user to type on the central.
    ShowPasskey(Digits),
    /// Ask the user for the passkey that the central shows.
    EnterPasskey,
    /// Ask the user whether the central shows this number too.
    Compare(Digits),
    /// A central has paired, and its bond is in this place.
    Paired(usize, Outcome),
    /// The holder of the bond in this place has reconnected.
    Reconnected(usize, Outcome),
    /// The handshake or the channel has failed, and the connection will end.
    Failed(Error),
    /// The connection has ended.
    Disconnected,
    /// A command was carried out, or refused.
    Done(Command, Result<(), Error>),
}

impl Command {
    pub(crate) fn apply(
        self,
        table: &mut BondTable,
        storage: &mut dyn Storage,
        pairing: Option<&mut Pairing>,
    ) -> Result<(), Error> {
        match self {
            Self::OpenWindow(time) => return table.open_window(storage, crate::now() + time),
            Self::CloseWindow => table.close_window(),
            Self::Remove(place) => {
                // Until it is complete, a connection may be this bond's.
                let ends = pairing.filter(|it| it.bond_place().is_none_or(|own| own == place));
                ends.into_iter().for_each(Handshake::cancel);
                return table.remove(storage, place);
            }
            Self::Reset => {
                pairing.into_iter().for_each(Handshake::cancel);
                return table.reset(storage);
            }
            Self::Confirm(matches) => {
                return pairing.ok_or(Error::CallOutOfOrder)?.confirm(matches);
            }
            Self::Passkey(typed) => {
                return pairing.ok_or(Error::CallOutOfOrder)?.enter_passkey(typed);
            }
            Self::Speak => {}
        }
        Ok(())
    }
}
