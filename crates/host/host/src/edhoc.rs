//! EDHOC's configuration, from files and names.

mod credentials;
mod peers;
mod suites;

pub use credentials::{CredentialBuf, IdentityBuf};
pub use peers::{Explained, Peers};
use pqair_edhoc::edhoc::{Authentication, Config, Method, Suite, initiate, respond};
use pqair_pki::host::{TrustStore, verifiers};
pub use suites::SuiteChoice;

use self::credentials::Proof;
use self::suites::Role;
use crate::algorithms::{self, Kem};
use crate::error::{Error, Result};

/// A [`Config`] that owns all its parts, and so can go to any thread.
#[non_exhaustive]
pub struct ConfigBuf {
    /// Who we are.
    pub identity: IdentityBuf,
    /// Who else a gateway can be, such as under another root.
    pub alternatives: Vec<IdentityBuf>,
    /// Whom we trust.
    pub peers: Peers,
    /// The cipher suites, most wanted first.
    pub suites: Vec<Suite<'static>>,
    /// How the ends may authenticate.
    pub methods: Vec<&'static Authentication>,
}

impl ConfigBuf {
    /// For a gateway, with every method. No `kems` stands for ML-KEM and its hybrids, and no
    /// `choices` for every suite.
    pub fn for_gateway(
        identity: IdentityBuf,
        peers: Peers,
        kems: &[&'static Kem],
        choices: &[SuiteChoice],
    ) -> Result<Self> {
        use respond::{INITIATOR_SIGNS, KEM, PSK, RESPONDER_SIGNS, SIGNATURES, STATIC_DH};
        let kems = if kems.is_empty() { &algorithms::default_kems() } else { kems };
        let suites = suites::select(choices, kems, Role::Gateway, &identity)?;
        let methods = vec![&SIGNATURES, &INITIATOR_SIGNS, &RESPONDER_SIGNS, &STATIC_DH, &KEM, &PSK];
        Ok(Self { identity, alternatives: Vec::new(), peers, suites, methods })
    }

    /// Gives a gateway a further credential, and the suites that it needs. A device is shown the
    /// first that suits its method, its suite and its [hints](Peers::root_hints).
    pub fn add_alternative(
        &mut self,
        identity: IdentityBuf,
        kems: &[&'static Kem],
        choices: &[SuiteChoice],
    ) -> Result<()> {
        let kems = if kems.is_empty() { &algorithms::default_kems() } else { kems };
        let name = |suite: &Suite<'_>| (suite.number(), suite.exchange().info().id);
        for suite in suites::select(choices, kems, Role::Gateway, &identity)? {
            if self.suites.iter().all(|known| name(known) != name(&suite)) {
                self.suites.push(suite);
            }
        }
        self.alternatives.push(identity);
        Ok(())
    }

    /// Its identity, and then the alternatives.
    pub fn identities(&self) -> impl Iterator<Item = &IdentityBuf> {
        [&self.identity].into_iter().chain(&self.alternatives)
    }

    /// For a device, with the method that its key and the `server`'s allow, and with resumption.
    /// No `kems` stands for the one that matches its key.
    pub fn for_device(
        identity: IdentityBuf,
        server: &ServerTrust<'_>,
        kems: &[&'static Kem],
        choices: &[SuiteChoice],
    ) -> Result<Self> {
        let ServerTrust { cas, pins, name } = server;
        if cas.anchors().is_empty() == pins.is_empty() {
            return Err(Error::refused("give either --ca or --pin, to say which server to trust"));
        }
        let mut peers = Peers::gateway_in(cas.clone(), name);
        if !pins.iter().all(|pin| peers.pin(&pin.view())) {
            return Err(Error::refused("--pin gives one kid to two credentials"));
        }
        let method = match (identity.proof, pins.iter().any(CredentialBuf::is_static)) {
            (Proof::Signature(_), false) => &initiate::SIGNATURES,
            (Proof::Signature(_), true) => &initiate::INITIATOR_SIGNS,
            (Proof::StaticDh, false) => &initiate::RESPONDER_SIGNS,
            (Proof::StaticDh, true) => &initiate::STATIC_DH,
            (Proof::Kem(_), _) => &initiate::KEM,
        };
        let matching: &[&str] = match (identity.proof, identity.category()) {
            (Proof::Kem(kem), _) => &[kem.name()],
            _ if method.method() != Method::Signatures => &["p256", "x25519"],
            (_, Some(5..)) => &["ml-kem-1024"],
            (_, Some(3..)) => &["ml-kem-768"],
            _ => &["ml-kem-512"],
        };
        let matching = algorithms::kems_where(|kem| matching.contains(&kem.name));
        let kems = if kems.is_empty() { &matching } else { kems };
        let suites = suites::select(choices, kems, Role::Device, &identity)?;
        let methods = vec![method, &initiate::PSK];
        Ok(Self { identity, alternatives: Vec::new(), peers, suites, methods })
    }

    /// Lends the configuration, and the trust in it, which can tell why it refused a certificate.
    pub fn with_config<T>(&self, then: impl FnOnce(&Config<'_>, &Explained<'_>) -> T) -> T {
        let peers = self.peers.explained();
        let issuers: Vec<_> = self.identities().map(IdentityBuf::issuers).collect();
        let own: Vec<_> = self.identities().zip(&issuers).map(|(it, sent)| it.view(sent)).collect();
        let config = Config::new(&self.suites, &self.methods);
        then(&config.with_credentials(&own, &peers).with_verifiers(verifiers()), &peers)
    }
}

/// Which server a device trusts: by `cas` and `name`, or else by `pins`.
pub struct ServerTrust<'a> {
    /// The CAs that may vouch for it, and the revocation lists.
    pub cas: TrustStore,
    /// The credentials that it may have, whatever they name.
    pub pins: Vec<CredentialBuf>,
    /// The name that its certificate must have.
    pub name: &'a str,
}
