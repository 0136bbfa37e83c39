//! What a server accepts, and who it is.

use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use pqair_pki::{Certificate, Purpose, UnixTime};
use rustls::CommonState;
use rustls::pki_types::CertificateDer;
use rustls::server::danger::ClientCertVerifier;
use rustls::server::{NoClientAuth, NoServerSessionStorage, StoresServerSessions};

use super::checker::Checker;
use super::chooser::Chooser;
use super::sessions::Sessions;
use super::trust::parse;
use crate::suite::{self, Suite};
use crate::{Credentials, Error, Negotiated, Platform, Requests, ServerGroup, Trust};

/// What a server accepts, and who it is. Its copies share their sessions.
#[derive(Debug, Clone)]
#[must_use]
pub struct ServerConfig {
    pub(crate) platform: &'static Platform,
    groups: Vec<&'static ServerGroup>,
    suites: Option<Vec<Suite>>,
    credentials: Arc<[Credentials]>,
    chooser: Arc<Chooser>,
    checker: Option<Arc<Checker>>,
    sessions: Option<Arc<dyn StoresServerSessions>>,
    session_capacity: usize,
}

impl ServerConfig {
    /// Accepts `groups` and no others, from clients that need no certificate.
    pub fn new(
        platform: &'static Platform,
        groups: &[&'static ServerGroup],
        credentials: Credentials,
    ) -> Self {
        let keys = vec![credentials.clone().certified_key(platform)];
        Self {
            platform,
            groups: groups.to_vec(),
            suites: None,
            chooser: Arc::new(Chooser { keys, is_raw: false }),
            credentials: Arc::new([credentials]),
            checker: None,
            sessions: None,
            session_capacity: 0,
        }
    }

    /// Adds a certificate, such as one under another root. Each client is shown the one that best
    /// fits the signature schemes and the CAs in its hello, and of equals the earliest.
    pub fn with_alternative(self, credentials: Credentials) -> Self {
        let keys = [&self.chooser.keys[..], &[credentials.clone().certified_key(self.platform)]];
        let chooser = Arc::new(Chooser { keys: keys.concat(), is_raw: false });
        let credentials = self.credentials.iter().cloned().chain([credentials]).collect();
        Self { chooser, credentials, ..self }
    }

    /// Requires of every client a certificate that `trust` accepts. No session from before
    /// this resumes.
    pub fn with_client_trust(self, trust: Trust) -> Self {
        let checker = Some(Arc::new(Checker::new(trust, self.platform)));
        let emptied = |_| Arc::new(Sessions::new(self.session_capacity, self.platform)) as _;
        let sessions = self.sessions.map(emptied);
        Self { checker, sessions, ..self }
    }

    /// Accepts these cipher suites. The client's order decides.
    pub fn with_suites(self, suites: &[Suite]) -> Self {
        Self { suites: Some(suites.to_vec()), ..self }
    }

    /// Gives each client one ticket, and keeps the latest `sessions` for a day. Each takes about
    /// the size of the client's chain.
    pub fn with_resumption(self, sessions: usize) -> Self {
        let kept = Arc::new(Sessions::new(sessions, self.platform));
        Self { session_capacity: sessions, ..self.with_sessions(kept) }
    }

    /// Gives each client one ticket, and leaves the sessions to `sessions`. If any can date from
    /// other trust, give each resumed client to [`recheck`](Self::recheck).
    pub fn with_sessions(self, sessions: Arc<dyn StoresServerSessions>) -> Self {
        Self { sessions: Some(sessions), ..self }
    }

    /// Its sessions, if it gives tickets.
    pub fn sessions(&self) -> Option<&Arc<dyn StoresServerSessions>> {
        self.sessions.as_ref()
    }

    /// The number that [`with_resumption`](Self::with_resumption) was given, or else zero.
    pub fn session_capacity(&self) -> usize {
        self.session_capacity
    }

    /// The same for rustls's own connections. Give each to [`negotiated`](Self::negotiated) before
    /// it carries data.
    pub fn to_rustls(&self) -> Result<Arc<rustls::ServerConfig>, Error> {
        self.to_rustls_for(Requests::default())
    }

    /// The same for one client, with what its hello asks and rustls would not heed.
    pub fn to_rustls_for(&self, requests: Requests) -> Result<Arc<rustls::ServerConfig>, Error> {
        let resolver = match requests.raw_public_key {
            true => {
                let keys = self.credentials.iter().map(|own| own.raw_key(self.platform));
                Arc::new(Chooser { keys: keys.collect::<Result<_, _>>()?, is_raw: true })
            }
            false => self.chooser.clone(),
        };
        let is_strong = self.credentials.iter().any(|own| own.is_strong);
        let groups = self.groups.iter().map(|&group| group as _).collect();
        let suites = suite::accepted(self.suites.as_deref(), is_strong);
        let provider = self.platform.provider(&suites, groups)?;
        let checker: Arc<dyn ClientCertVerifier> = match &self.checker {
            Some(checker) => checker.clone(),
            None => Arc::new(NoClientAuth),
        };
        let mut config =
            rustls::ServerConfig::builder_with_details(provider, Arc::new(*self.platform))
                .with_protocol_versions(&[&rustls::version::TLS13])?
                .with_client_cert_verifier(checker)
                .with_cert_resolver(resolver);
        // rustls counts the header.
        config.max_fragment_size = requests.record_len.map(|len| len + 5);
        config.session_storage = match &self.sessions {
            Some(sessions) => sessions.clone(),
            None => Arc::new(NoServerSessionStorage {}),
        };
        config.ignore_client_order = is_strong && self.suites.is_none();
        config.send_tls13_tickets = self.sessions.is_some().into();
        Ok(Arc::new(config))
    }

    /// What a finished handshake agreed on. Fails if it resumed the session of a certificate that
    /// has expired since.
    pub fn negotiated(&self, connection: &CommonState) -> Result<Negotiated, Error> {
        let find = |code| Some(*self.groups.iter().find(|it| it.code() == code)?.info());
        Negotiated::of(connection, self.checker.as_deref(), Purpose::Client, &find)
    }

    /// Whether it asks clients for a certificate.
    pub fn has_client_trust(&self) -> bool {
        self.checker.is_some()
    }

    /// Judges a chain whose owner has proved itself before, by this trust and today's date. Gives
    /// the last second in which it is valid, and its CA unless it is pinned or none is needed.
    pub fn recheck(
        &self,
        chain: &[CertificateDer<'_>],
    ) -> Result<(UnixTime, Option<Certificate<'_>>), Error> {
        let Some(checker) = &self.checker else { return Ok((UnixTime::NEVER, None)) };
        let (end, anchor) = checker.recheck(chain, Purpose::Client)?;
        Ok((end, anchor.map(parse).transpose()?))
    }

    /// The CA that vouched for the client of a finished handshake, unless it is pinned or anonymous.
    pub fn anchor_of(&self, connection: &CommonState) -> Result<Option<Certificate<'_>>, Error> {
        let Some((checker, chain)) = self.checker.as_ref().zip(connection.peer_certificates())
        else {
            return Ok(None);
        };
        checker.trust.anchor_of(chain, self.platform.clock(), Purpose::Client)
    }
}
