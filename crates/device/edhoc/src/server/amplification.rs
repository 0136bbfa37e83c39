//! The limit on amplification, and the Echo that lifts it (RFC 9175, section 2.4).

use core::net::{IpAddr, SocketAddr};

use pqair_crypto::hash::{SHA256_LEN, hmac_sha256};
use pqair_crypto::{Random, RandomError, Secret};
use pqair_time::Instant;
use subtle::ConstantTimeEq;

use crate::coap::Settings;

/// Bytes that an unproved address may get for each that it has sent.
pub(super) const AMPLIFICATION: usize = 3;

/// An epoch is 2³⁷ ns, or 137 s, and longer with a longer `ACK_TIMEOUT`. An Echo value holds in its
/// own and in the next.
const EPOCH_BITS: u32 = 37;

pub(super) type Echo = [u8; 8];

/// What every peer's state is handled with.
#[derive(Debug)]
pub(super) struct Shared {
    pub settings: Settings,
    /// New at every start, so that nothing from before a restart is valid.
    key: Secret<16>,
    epoch: u32,
    pub now: Instant,
    pub takes_request_ids: bool,
}

impl Shared {
    pub(super) fn new(settings: Settings, random: &mut dyn Random) -> Result<Self, RandomError> {
        let (key, now) = (Secret::zeroed(), Instant::ZERO);
        let mut shared = Self { settings, key, epoch: 0, now, takes_request_ids: false };
        random.fill(shared.key.expose_mut())?;
        Ok(shared)
    }

    pub(super) fn set_time(&mut self, now: Instant) {
        let bits = ((self.settings.ack_timeout.as_nanos() | 1).ilog2() + 7).clamp(EPOCH_BITS, 63);
        self.now = now;
        self.epoch = ((now - Instant::ZERO).as_nanos() >> bits) as u32;
    }

    /// Bytes that nobody else can predict.
    pub(super) fn tag(&self, pieces: &[&[u8]]) -> [u8; 8] {
        let mut mac = [0; SHA256_LEN];
        hmac_sha256(self.key.expose(), pieces, &mut mac);
        mac.first_chunk().copied().unwrap_or_default()
    }

    /// `scope` is empty outside OSCORE. Inside, it changes whenever the context is restored.
    pub(super) fn echo(&self, address: SocketAddr, scope: &[u8]) -> Echo {
        self.echo_in(self.epoch, address, scope)
    }

    pub(super) fn has_made(&self, echo: Option<Echo>, address: SocketAddr, scope: &[u8]) -> bool {
        let Some(echo) = echo else { return false };
        let made_in = |epoch| bool::from(echo.ct_eq(&self.echo_in(epoch, address, scope)));
        made_in(self.epoch) || made_in(self.epoch.wrapping_sub(1))
    }

    fn echo_in(&self, epoch: u32, address: SocketAddr, scope: &[u8]) -> Echo {
        let ip = match address.ip() {
            IpAddr::V4(ip) => ip.to_ipv6_mapped(),
            IpAddr::V6(ip) => ip,
        };
        let port = address.port().to_be_bytes();
        self.tag(&[b"echo", &ip.octets(), &port, &epoch.to_be_bytes(), scope])
    }
}

/// What may still be sent to one address.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum AmplificationLimit {
    Bytes(usize),
    Proved,
}

impl AmplificationLimit {
    pub(super) const NONE: Self = Self::Bytes(0);

    pub(super) fn earn(&mut self, received: usize) {
        if let Self::Bytes(left) = self {
            *left = left.saturating_add(AMPLIFICATION * received);
        }
    }

    /// Takes `len` bytes, if that many are left.
    pub(super) fn spend(&mut self, len: usize, shared: &Shared) -> bool {
        match self {
            Self::Bytes(left) if shared.settings.limit_amplification => {
                left.checked_sub(len).map(|rest| *left = rest).is_some()
            }
            _ => true,
        }
    }
}
