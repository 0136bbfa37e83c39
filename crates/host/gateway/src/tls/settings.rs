//! How the TLS listener serves, and whom it trusts.

use std::thread;

use pqair_crypto::signature::SignatureId;
use pqair_host::{Domains, Peer};
use pqair_pki::{Certificate, UnixTime};
use pqair_tls::ServerConfig;
use pqair_tls::rustls::CommonState;
use pqair_tls::rustls::pki_types::CertificateDer;

use super::Limits;
use crate::fault::Fault;
use crate::mqtt::Broker;
use crate::store::Store;

/// How a gateway serves.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Settings {
    /// Its certificates and groups, and whom it trusts.
    pub tls: ServerConfig,
    /// Where MQTT goes. Unless that is unconfined, a device with no certificate is refused.
    pub broker: Option<Broker>,
    /// Which of its CAs vouch for the same devices. By default they all do.
    pub domains: Domains,
    /// Its limits.
    pub limits: Limits,
    /// How many threads run handshakes. A reload does not change this.
    pub workers: usize,
    /// Where the sessions of [`ServerConfig::with_resumption`] are kept, in place of memory. A
    /// reload does not change this.
    pub store: Option<Store>,
}

impl Settings {
    /// With no broker or store, the default limits, and a worker for each processor.
    pub fn new(tls: ServerConfig) -> Self {
        let workers = thread::available_parallelism().map_or(1, usize::from);
        let (domains, limits) = Default::default();
        Self { tls, broker: None, domains, limits, workers, store: None }
    }

    /// Who has just proved itself to these settings in a full handshake.
    pub(super) fn identify(
        &self,
        tls: &CommonState,
        signature: Option<SignatureId>,
    ) -> Result<Option<Peer>, Fault> {
        let ca = if self.domains.has_names() { self.tls.anchor_of(tls)? } else { None };
        self.name(tls.peer_certificates().unwrap_or_default(), ca, signature)
    }

    /// Who the owner of a chain from an earlier handshake is today, and until when.
    pub(super) fn identify_again(
        &self,
        chain: &[CertificateDer<'_>],
        signature: Option<SignatureId>,
    ) -> Result<(Option<Peer>, UnixTime), Fault> {
        let (valid_until, ca) = self.tls.recheck(chain)?;
        Ok((self.name(chain, ca, signature)?, valid_until))
    }

    fn name(
        &self,
        chain: &[CertificateDer<'_>],
        ca: Option<Certificate<'_>>,
        signature: Option<SignatureId>,
    ) -> Result<Option<Peer>, Fault> {
        // A session may hold a chain that these settings would not have asked for, nor checked.
        let leaf = chain.first().filter(|_| self.tls.has_client_trust());
        let Some(leaf) = leaf.and_then(|der| Certificate::parse(der).ok()) else { return Ok(None) };
        let peer = Peer::new(leaf.der(), None, signature);
        Ok(Some(self.domains.name(peer, self.domains.of(&leaf, ca.as_ref())?)))
    }
}
