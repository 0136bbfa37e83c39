//! The long-term keys and credentials of a case, made on the host from its seed.

mod keys;
mod renewal;

use std::sync::OnceLock;

use keys::Keys;
use pqair_crypto::Random;
use pqair_crypto::expanded::KeyExpander;
use pqair_crypto::hash::{SHA256_LEN, sha256};
use pqair_crypto::kem::{DiffieHellman, KemInfo};
use pqair_edhoc::edhoc::{Credential, max_message_len, room_len};
use pqair_endpoint::{
    Auth, Build, Choices, KEMS, KemChoice, Naming, PARTS, Parts, Provision, Wrappers, edhoc, tls,
};
use pqair_pki::Certificate;
use pqair_pki::host::KemAlgorithm;
use pqair_radio::{PerSide, Side};

use crate::algorithms::Signature;
use crate::common::Error;

/// What one end has in its flash.
#[derive(Debug)]
pub(crate) struct Issued {
    pub choices: Choices,
    /// As [`Provision::new`] takes them.
    pub parts: [Vec<u8>; PARTS],
}

/// Who vouches for a certificate.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Issuer {
    Itself,
    Ca { signature: &'static Signature, is_sent: bool },
}

/// A long-term key that does not sign.
#[derive(Clone, Copy)]
pub(crate) enum StaticKey {
    Curve(&'static dyn DiffieHellman),
    /// Of the KEM with this index in the catalog.
    Kem(usize),
}

/// The kind of credential that both ends have.
#[derive(Clone, Copy)]
pub(crate) enum Credentials {
    /// Claims sets that only name the holders of a shared key.
    Shared,
    /// Claims sets with such keys.
    Claims(StaticKey),
    /// Certificates for keys of these algorithms, which either sign or serve Diffie-Hellman.
    Certificates { keys: PerSide<&'static Signature>, signs: bool, issuer: Issuer },
    /// Certificates for keys of a KEM.
    KemCertificates { algorithm: &'static KemAlgorithm, key: StaticKey, issuer: Issuer },
}

impl Credentials {
    fn issuer(self) -> Issuer {
        match self {
            Self::Certificates { issuer, .. } | Self::KemCertificates { issuer, .. } => issuer,
            _ => Issuer::Itself,
        }
    }
}

/// How the two ends are provisioned. All samples of a case share their long-term keys.
pub(crate) struct Provisioning {
    /// Complete, but for the algorithms, the build and the lengths.
    choices: Choices,
    credentials: Credentials,
    exchange: &'static KemInfo,
    initiator: Side,
    /// Whether the initiator has a credential too.
    mutual: bool,
    pins_server: bool,
    /// Whether the responder has the answers for the initiator's renewal.
    renews: bool,
    seed: u64,
    keys: OnceLock<Result<PerSide<Keys>, String>>,
    /// For each build.
    issued: PerSide<[OnceLock<Result<Issued, String>>; Build::ALL.len()]>,
}

type Outcome<T> = Result<T, Box<dyn std::error::Error>>;

impl Provisioning {
    pub fn new(
        choices: Choices,
        credentials: Credentials,
        exchange: &'static KemInfo,
        initiator: Side,
        seed: u64,
    ) -> Self {
        let (keys, issued) = (OnceLock::new(), PerSide::from_fn(|_| Default::default()));
        let (mutual, pins_server, renews) = (true, false, false);
        Self {
            choices,
            credentials,
            exchange,
            initiator,
            mutual,
            pins_server,
            renews,
            seed,
            keys,
            issued,
        }
    }

    /// For TLS, where the client is the `initiator`: whether it has a certificate, and whether it has
    /// the server's key beforehand.
    pub fn for_tls(self, mutual: bool, pins_server: bool) -> Self {
        Self { mutual, pins_server, ..self }
    }

    /// How `side` learns the other end's key.
    fn naming(&self, side: Side) -> Naming {
        if self.pins_server && side == self.initiator { Naming::Kid } else { self.choices.naming }
    }

    fn has_credential(&self, side: Side) -> bool {
        self.mutual || side != self.initiator
    }

    /// What `side` signs with, what it checks the other end with, and what it checks a chain with.
    pub fn signatures(&self, side: Side) -> [Option<&'static Signature>; 3] {
        let ca = match self.credentials.issuer() {
            Issuer::Ca { signature, .. } if self.naming(side) == Naming::Chain => Some(signature),
            _ => None,
        };
        let ca = ca.filter(|_| self.has_credential(side.other()));
        let key = |keys: PerSide<_>, side| self.has_credential(side).then_some(keys[side]);
        match self.credentials {
            Credentials::Certificates { keys, signs: true, .. } => {
                [key(keys, side), key(keys, side.other()), ca]
            }
            _ => [None, None, ca],
        }
    }

    /// What the certificates are signed with, even where no end checks that.
    pub fn issuer_signature(&self) -> Option<&'static Signature> {
        match self.credentials.issuer() {
            Issuer::Ca { signature, .. } => Some(signature),
            Issuer::Itself => None,
        }
    }

    /// Makes the keys the first time that they are needed. `kem` is what `side` runs.
    pub fn issued(&self, side: Side, kem: KemChoice) -> Result<&Issued, Error> {
        let issue = || self.issue(side, kem).map_err(|error| error.to_string());
        let issued = self.issued[side][kem.build as usize].get_or_init(issue).as_ref();
        issued.map_err(|cause| Error::Defect(format!("no credential could be made: {cause}")))
    }

    fn issue(&self, side: Side, kem: KemChoice) -> Outcome<Issued> {
        let build = kem.build;
        let keys = self.keys.get_or_init(|| self.make_keys().map_err(|error| error.to_string()));
        let keys = keys.as_ref().map_err(String::as_str)?;
        let (own, other) = (&keys[side], &keys[side.other()]);
        let by_value = self.naming(side) == Naming::Chain;
        let sends_root = matches!(self.credentials.issuer(), Issuer::Ca { is_sent: true, .. });
        let issuer = own.root.clone().filter(|_| sends_root).unwrap_or_default();
        let trusted = own.root.as_ref().filter(|_| by_value).unwrap_or(&other.credential);

        let carried =
            |side: Side| if by_value { keys[side].credential.len() + issuer.len() } else { 0 };
        let longest = |side: Side| {
            let signature_len = self.signatures(side)[0].map_or(0, |it| it.info().signature_len);
            max_message_len(self.exchange, signature_len, carried(side))
        };
        let message_len = match self.choices.auth {
            Auth::Tls => {
                let signature = self.signatures(side)[1].map(|it| it.info().signature_len);
                let share = self.exchange.public_key_len.max(self.exchange.ciphertext_len);
                share + signature.map_or(0, |len| len + carried(side.other()))
            }
            _ => longest(side).max(longest(side.other())),
        };
        let by_kem = matches!(self.choices.auth, Auth::Kem(_))
            .then(|| carried(side) + carried(side.other()).max(other.credential.len()));
        let by_shared_key =
            self.choices.shares_key().then(|| own.credential.len() + other.credential.len());
        let choices = Choices {
            signatures: self.signatures(side).map(|it| Some(it?.index as u8)),
            build,
            naming: self.naming(side),
            message_len: message_len as u32,
            room_len: by_kem.max(by_shared_key).map_or(0, room_len) as u32,
            ..self.choices
        };
        let mut parts = Parts {
            secret_key: self.secret_key(side, own, build)?,
            credential: own.credential.clone(),
            thumbprints: [thumbprint(&own.credential), thumbprint(trusted)].concat(),
            expanded: self.expanded(side, trusted, build)?,
            trusted: trusted.clone(),
            issuer,
            renewal: if self.renews {
                self.renewal_answers(&keys[self.initiator])?
            } else {
                Vec::new()
            },
            ..Parts::default()
        };
        if !self.has_credential(side) {
            (parts.secret_key, parts.credential, parts.issuer) = Default::default();
        }
        if !self.has_credential(side.other()) {
            parts.trusted.clear();
        }
        if choices.auth == Auth::Tls || choices.naming == Naming::ClaimsByKid {
            parts.thumbprints.clear();
        }
        if choices.shares_key() {
            // It stands for what an earlier handshake exported, which has the same lengths.
            parts.shared_key = vec![0; 2 + choices.suite.hash().1];
            self.random("earlier session").fill(&mut parts.shared_key)?;
            if *trusted != other.credential {
                parts.resumed_peer = other.credential.clone();
            }
        }
        let is_initiator = side == self.initiator;
        let mut server_lens = None;
        if choices.auth == Auth::Tls && is_initiator {
            // As in the papers, only a server sends the root.
            parts.issuer.clear();
            let key = Certificate::parse(&other.credential)?.public_key().der();
            server_lens = Some([if by_value { other.credential.len() } else { 0 }, key.len()]);
            if !by_value {
                parts.trusted = key.to_vec();
            }
        }
        let (parts, wrappers) = (parts.into_array(), &mut Wrappers::default());
        let provision =
            Provision::new(choices, is_initiator, parts.each_ref().map(Vec::as_slice), wrappers);
        let kem = kem.object().ok_or("the catalog has no such KEM")?;
        let choices = match server_lens {
            Some(lens) => tls::sized(&provision, kem, lens),
            None if choices.auth == Auth::Tls => choices,
            None => edhoc::sized(&provision, kem),
        };
        Ok(Issued { choices, parts })
    }

    /// Our secret key, in the form that `build` takes.
    fn secret_key(&self, side: Side, own: &Keys, build: Build) -> Outcome<Vec<u8>> {
        let expanders = self.signatures(side)[0].and_then(|it| it.builds().expanders(build));
        match (self.credentials, expanders) {
            (Credentials::Claims(key) | Credentials::KemCertificates { key, .. }, _) => {
                Ok(self.static_pair(key, side, build)?.0)
            }
            (_, Some([expander, _])) => expand(expander, &own.secret_key),
            _ => Ok(own.secret_key.clone()),
        }
    }

    /// The expansion of the key in `trusted`, or nothing if `build` has no such form of it.
    fn expanded(&self, side: Side, trusted: &[u8], build: Build) -> Outcome<Vec<u8>> {
        let [_, other, ca] = self.signatures(side);
        let expander = match (ca.or(other), self.choices.auth) {
            (Some(signature), _) => signature.builds().expanders(build).map(|[_, public]| public),
            (_, Auth::Kem(index)) => KEMS.get(usize::from(index)).and_then(|it| it.expander(build)),
            _ => None,
        };
        match (expander, self.choices.naming) {
            (None, _) => Ok(Vec::new()),
            (Some(expander), Naming::ClaimsByKid) => {
                expand(expander, Credential::ccs(trusted)?.kem().ok_or("it has no KEM's key")?.1)
            }
            (Some(expander), _) => {
                expand(expander, Certificate::parse(trusted)?.public_key().bytes())
            }
        }
    }
}

fn expand(expander: &KeyExpander, key: &[u8]) -> Outcome<Vec<u8>> {
    let mut expanded = vec![0; expander.expanded_len()];
    expander.expand_into(key, &mut expanded)?;
    Ok(expanded)
}

fn thumbprint(credential: &[u8]) -> Vec<u8> {
    let mut digest = [0; SHA256_LEN];
    sha256(&[credential], &mut digest);
    digest[..8].to_vec()
}
