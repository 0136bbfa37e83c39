//! The key pairs of a case, and the certificates or claims sets around them.

use pqair_crypto::kem::KemId;
use pqair_edhoc::edhoc::Credential;
use pqair_endpoint::{
    Build, KemChoice, KemInterface, KemObject, SERVER_NAME, SeededRandom, TODAY, kid,
};
use pqair_pki::host::{Identity, KemKey, Template};
use pqair_pki::{Purpose, UnixTime};
use pqair_radio::{PerSide, Side};

use super::{Credentials, Issuer, Outcome, Provisioning, StaticKey};
use crate::common::seed;

/// What one end was given.
pub(super) struct Keys {
    /// Empty for a [`StaticKey`], whose form depends on the build.
    pub secret_key: Vec<u8>,
    pub credential: Vec<u8>,
    /// The CA's certificate, if there is one.
    pub root: Option<Vec<u8>>,
}

/// `{8: {1: `, after which a claims set has its COSE key (RFC 9528, section 3.5.2).
const CONFIRMATION: [u8; 4] = [0xa1, 8, 0xa1, 1];

impl Provisioning {
    pub(super) fn random(&self, owner: &str) -> SeededRandom {
        SeededRandom::new(seed::derive(self.seed, &format!("long-term key of the {owner}"), 0))
    }

    pub(super) fn ca(&self) -> Outcome<Option<Identity>> {
        Ok(match self.credentials.issuer() {
            Issuer::Itself => None,
            Issuer::Ca { signature, .. } => {
                let random = &mut self.random("CA");
                let key = signature.generate_key(random)?;
                let template = Template::ca(TODAY..=UnixTime::NEVER).with_subject("CN=CA")?;
                Some(Identity::self_signed(&template, key, random)?)
            }
        })
    }

    pub(super) fn make_keys(&self) -> Outcome<PerSide<Keys>> {
        let ca = self.ca()?;
        let root = ca.as_ref().map(|ca| ca.certificate().der().to_vec());
        PerSide::try_from_fn(|side| {
            let (secret_key, credential) =
                self.credential(side, ca.as_ref(), &mut self.random(side.name()))?;
            Ok(Keys { secret_key, credential, root: root.clone() })
        })
    }

    /// A signing key if there is one, and the credential.
    pub(super) fn credential(
        &self,
        side: Side,
        ca: Option<&Identity>,
        random: &mut SeededRandom,
    ) -> Outcome<(Vec<u8>, Vec<u8>)> {
        let validity = TODAY..=UnixTime::NEVER;
        let template = if side == self.initiator {
            Template::leaf(&[Purpose::Client], validity).with_subject("CN=client")?
        } else {
            Template::leaf(&[Purpose::Server], validity).with_host(SERVER_NAME)?
        };
        match self.credentials {
            Credentials::Shared => {
                // `{2: subject}`: a shared key's credentials must name their holders.
                let subject = if side == self.initiator { "client" } else { SERVER_NAME };
                Ok((vec![], [&[0xa1, 2, 0x60 | subject.len() as u8], subject.as_bytes()].concat()))
            }
            Credentials::Claims(key) => Ok((vec![], self.claims(key, side)?)),
            Credentials::KemCertificates { algorithm, .. } => {
                // It draws the seed that `static_pair` does, and so is the same key.
                let key = KemKey::generate(algorithm, random)?;
                let ca = ca.ok_or("a KEM's key cannot sign its own certificate")?;
                Ok((vec![], ca.issue(&template, key.public_key(), random)?.der().to_vec()))
            }
            Credentials::Certificates { keys, signs, .. } => {
                let key = keys[side].generate_key(random)?;
                let template = if signs { template } else { template.for_key_agreement() };
                let secret_key = key.expose_secret().to_vec();
                let certificate = match ca {
                    Some(ca) => ca.issue(&template, key.public_key(), random)?,
                    None => Identity::self_signed(&template, key, random)?.chain()[0].clone(),
                };
                Ok((secret_key, certificate.der().to_vec()))
            }
        }
    }

    /// A secret key in the form that `build` takes, and its public key, which is the same for all.
    pub(super) fn static_pair(
        &self,
        key: StaticKey,
        side: Side,
        build: Build,
    ) -> Outcome<(Vec<u8>, Vec<u8>)> {
        let object = match key {
            StaticKey::Curve(curve) => Some(KemObject::Ecdh(curve)),
            StaticKey::Kem(index) => {
                KemChoice { index, build, interface: KemInterface::Decapsulator }.object()
            }
        };
        let random = &mut self.random(side.name());
        let zeros = |secret_len, public_len| (vec![0; secret_len], vec![0; public_len]);
        match object {
            Some(KemObject::Ecdh(curve)) => {
                let (mut secret, mut public) =
                    zeros(curve.secret_key_len(), curve.info().public_key_len);
                curve.generate(random, &mut secret, &mut public)?;
                Ok((secret, public))
            }
            Some(KemObject::Decapsulator(kem)) => {
                let (mut secret, mut public) =
                    zeros(kem.secret_key_len(), kem.info().public_key_len);
                kem.generate(random, &mut secret, &mut public, &mut vec![0; kem.scratch_words()])?;
                Ok((secret, public))
            }
            _ => Err("the catalog has no such KEM".into()),
        }
    }

    fn claims(&self, key: StaticKey, side: Side) -> Outcome<Vec<u8>> {
        let (_, public) = self.static_pair(key, side, Build::Small)?;
        let kid = kid(side == self.initiator)[0];
        let cose_key = match (key, self.exchange.id) {
            // `{1: key type, 2: kid, -1: curve, -2: X}`
            (StaticKey::Curve(_), id) => {
                let (key_type, curve) = if id == KemId::P256 { (2, 1) } else { (1, 4) };
                [&[0xa4, 1, key_type, 2, 0x41, kid, 0x20, curve, 0x21, 0x58, 32], &public[..32]]
                    .concat()
            }
            // `{1: AKP, 2: kid, 3: algorithm, -1: key}`, where the algorithm is below -65536.
            (StaticKey::Kem(_), id) => {
                let algorithm =
                    Credential::cose_algorithm_of(id).ok_or("the KEM has no COSE number")?;
                let head = match u16::try_from(public.len())?.to_be_bytes() {
                    [0, short @ ..24] => vec![0x40 | short],
                    [0, low] => vec![0x58, low],
                    [high, low] => vec![0x59, high, low],
                };
                [
                    &[0xa4, 1, 7, 2, 0x41, kid, 3, 0x3a][..],
                    &(!algorithm).to_be_bytes(),
                    &[0x20],
                    &head,
                    &public,
                ]
                .concat()
            }
        };
        Ok([&CONFIRMATION[..], &cose_key].concat())
    }
}
