use super::{Config, ConnectionId, EadItems, Error, Method, SuiteNumbers};
use crate::cbor::Reader;

/// A message 1 that is well formed and asks for something that we support. Reading it is cheap
/// and keeps no state.
#[derive(Debug, Clone)]
pub struct Offer<'m> {
    pub(super) message: &'m [u8],
    method: Method,
    suite_index: usize,
    pub(super) public_key: &'m [u8],
    connection_id: ConnectionId,
    ead: EadItems<'m>,
}

impl<'m> Offer<'m> {
    /// Reads message 1 (section 5.2.3).
    pub fn parse(config: &Config<'_>, message: &'m [u8]) -> Result<Self, Error> {
        let mut reader = Reader(message);
        let method = reader.int()?;
        let mut offered = SuiteNumbers::read(&mut reader)?;
        let public_key = reader.bytes()?;
        let (connection_id, ead) = ConnectionId::read(reader.0)?;
        let ead = EadItems::parse(ead, config.ead_labels)?;

        let (method, steps) = config.responding(method)?;
        let served = config.suites.iter().enumerate().filter(|(_, own)| config.answers_in(own));
        // The selected suite is the last, and must be the first that we support.
        let number = offered.find(|n| served.clone().any(|(_, own)| own.number == *n));
        let number = number.filter(|_| offered.next().is_none()).ok_or(Error::WrongSuite)?;
        let mut candidates =
            served.filter(|(_, own)| own.number == number && steps.fits(config, own));
        candidates.clone().next().ok_or(Error::UnsupportedMethod(method.number()))?;
        let (suite_index, _) = candidates
            .find(|(_, suite)| suite.exchange.info().public_key_len == public_key.len())
            .ok_or(pqair_crypto::Error::InvalidPublicKey)?;
        Ok(Self { message, method, suite_index, public_key, connection_id, ead })
    }

    /// `EAD_1` of a message 1, whatever else it asks for, so that it can bear on the configuration.
    pub fn ead_of(config: &Config<'_>, message: &'m [u8]) -> Result<EadItems<'m>, Error> {
        let mut reader = Reader(message);
        // The method, the suites, the key and `C_I`.
        (0..4).try_for_each(|_| reader.item().map(drop))?;
        EadItems::parse(reader.0, config.ead_labels)
    }

    /// `C_I`.
    pub const fn connection_id(&self) -> ConnectionId {
        self.connection_id
    }

    /// How the initiator wants the ends to authenticate.
    pub const fn method(&self) -> Method {
        self.method
    }

    /// The selected suite's place in [`Config::suites`].
    pub const fn suite_index(&self) -> usize {
        self.suite_index
    }

    /// `EAD_1`, which nothing has authenticated yet.
    pub fn ead(&self) -> EadItems<'m> {
        self.ead.clone()
    }
}
