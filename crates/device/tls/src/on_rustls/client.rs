//! What a client offers and trusts.

use alloc::sync::Arc;
use alloc::vec::Vec;

use pqair_pki::{Purpose, UnixTime};
use rustls::CommonState;
use rustls::client::{
    ClientSessionStore, KeyShareSelection, KeyShareSelector, ResolvesClientCert, Resumption,
};
use rustls::crypto::SupportedKxGroup;
use rustls::pki_types::CertificateDer;

use super::checker::Checker;
use super::sessions::LastTicket;
use super::trust::parse;
use crate::suite::{self, Suite};
use crate::{ClientGroup, Credentials, Error, Interface, Level, Negotiated, Platform, Trust};

/// A hello names no CA if there are more than this.
const MOST_NAMED_CAS: usize = 4;

/// What a client offers and trusts. Its copies share their ticket.
#[derive(Debug, Clone)]
#[must_use]
pub struct ClientConfig {
    pub(crate) platform: &'static Platform,
    groups: Vec<&'static ClientGroup>,
    suites: Option<Vec<Suite>>,
    has_strong_key: bool,
    alpn: Vec<Vec<u8>>,
    // rustls resumes a session only with the very objects that checked and signed it.
    checker: Arc<Checker>,
    credentials: Arc<dyn ResolvesClientCert>,
    tickets: Option<Arc<dyn ClientSessionStore>>,
}

impl ClientConfig {
    /// Sends one key share, of the first group. A server can ask for another of `groups`, at the
    /// cost of a round trip, and never for one that is not there.
    pub fn new(platform: &'static Platform, groups: &[&'static ClientGroup], trust: Trust) -> Self {
        Self {
            platform,
            groups: groups.to_vec(),
            suites: None,
            has_strong_key: false,
            alpn: Vec::new(),
            checker: Arc::new(Checker::new(trust, platform)),
            credentials: Arc::new(Anonymous),
            tickets: None,
        }
    }

    /// Proves who it is, if the server asks.
    pub fn with_credentials(self, credentials: Credentials) -> Self {
        let has_strong_key = credentials.is_strong;
        Self { credentials: credentials.resolver(self.platform), has_strong_key, ..self }
    }

    /// Offers these cipher suites, in this order.
    pub fn with_suites(self, suites: &[Suite]) -> Self {
        Self { suites: Some(suites.to_vec()), ..self }
    }

    /// Offers these application protocols (RFC 7301), in this order.
    pub fn with_alpn(self, names: &[&[u8]]) -> Result<Self, Error> {
        if names.iter().any(|name| !(1..=255).contains(&name.len())) {
            return Err(Error::InvalidAlpn);
        }
        Ok(Self { alpn: names.iter().map(|name| name.to_vec()).collect(), ..self })
    }

    /// Names its CAs in the hello, if it has at most four, so that a server with several certificates
    /// can choose (RFC 8446, section 4.2.4). The hello is not encrypted.
    pub fn naming_cas(self) -> Self {
        let mut checker = Checker::new(self.checker.trust.clone(), self.platform);
        if checker.trust.anchors.len() <= MOST_NAMED_CAS {
            let cas = checker.trust.anchors.iter().flat_map(parse);
            checker.named = cas.map(|ca| ca.subject().der().to_vec().into()).collect();
        }
        Self { checker: Arc::new(checker), ..self }
    }

    /// Keeps the server's latest ticket in RAM, and offers it in the next handshake.
    pub fn with_resumption(self) -> Self {
        Self { tickets: Some(Arc::new(LastTicket::new())), ..self }
    }

    /// A copy with the groups that [suit](Interface::choose) the interface in use.
    pub fn for_link(&self, interface: Interface, floor: Level) -> Result<Self, Error> {
        let groups = interface.choose(&self.groups, floor);
        if groups.is_empty() {
            return Err(Error::BelowFloor(floor));
        }
        Ok(Self { groups, ..self.clone() })
    }

    /// The same for rustls's own connections. Give each to [`negotiated`](Self::negotiated) before
    /// it carries data.
    pub fn to_rustls(&self) -> Result<Arc<rustls::ClientConfig>, Error> {
        let groups = self.groups.iter().map(|&group| group as _).collect();
        let wants_strength = self.groups.iter().all(|group| group.level() >= Some(Level::Three));
        let suites = suite::ordered(self.suites.as_deref(), self.has_strong_key || wants_strength);
        let provider = self.platform.provider(&suites, groups)?;
        let mut config =
            rustls::ClientConfig::builder_with_details(provider, Arc::new(*self.platform))
                .with_protocol_versions(&[&rustls::version::TLS13])?
                .dangerous()
                .with_custom_certificate_verifier(self.checker.clone())
                .with_client_cert_resolver(self.credentials.clone());
        config.alpn_protocols = self.alpn.clone();
        config.kx_selector = &FirstGroup;
        config.resumption =
            self.tickets.clone().map_or_else(Resumption::disabled, Resumption::store);
        Ok(Arc::new(config))
    }

    /// What a finished handshake agreed on. Fails if it resumed the session of a certificate that
    /// has expired since.
    pub fn negotiated(&self, connection: &CommonState) -> Result<Negotiated, Error> {
        let find = |code| Some(*self.groups.iter().find(|it| it.code() == code)?.info());
        Negotiated::of(connection, Some(&self.checker), Purpose::Server, &find)
    }

    /// Judges the chain of a server that has proved itself before, by this trust and today's date.
    /// Gives the last second in which it is valid.
    pub fn recheck(&self, chain: &[CertificateDer<'_>]) -> Result<UnixTime, Error> {
        Ok(self.checker.recheck(chain, Purpose::Server)?.0)
    }
}

#[derive(Debug)]
struct FirstGroup;

impl KeyShareSelector for FirstGroup {
    fn select_key_shares(
        &self,
        _hint: Option<usize>,
        _: &[&'static dyn SupportedKxGroup],
    ) -> KeyShareSelection {
        KeyShareSelection::new().with(0)
    }
}

#[derive(Debug)]
struct Anonymous;

impl ResolvesClientCert for Anonymous {
    fn resolve(
        &self,
        _: &[&[u8]],
        _: &[rustls::SignatureScheme],
    ) -> Option<Arc<rustls::sign::CertifiedKey>> {
        None
    }

    fn has_certs(&self) -> bool {
        false
    }
}
