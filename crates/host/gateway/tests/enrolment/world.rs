//! A factory, a root, a gateway and devices.

use std::fs;
use std::path::PathBuf;
use std::time::Duration;

use pqair_crypto::ml_dsa::ml_dsa_44;
use pqair_crypto::ml_kem::ml_kem_512;
use pqair_crypto::signature::SignatureId;
use pqair_crypto::{ecdsa_p256, ed25519};
use pqair_edhoc::coap::Code;
use pqair_enrol::{Credentials, Enrolment, Error, NewKey, Next, Operation, SLOTS};
use pqair_gateway::Peer;
use pqair_gateway::enrolment::{self, Format, Issuing, Refusal, Settings};
use pqair_gateway::store::{Location, Store};
use pqair_host::authorities::Sources;
use pqair_host::devices::Devices;
use pqair_host::pki::{Issuer, dates};
use pqair_host::trust::Rules;
use pqair_mock::keys::{issued, key, self_signed};
use pqair_pki::host::{
    CertificateBuf, Identity, PrivateKey, Reason, Revocation, SystemRandom, Template, verifiers,
};
use pqair_pki::request::{self, Proof, Subject};
use pqair_pki::{CaId, Certificate, Clock, Purpose, UnixTime, certs_only};
use pqair_storage::Slot;
use pqair_testkit::Flash;
use tempfile::TempDir;

pub const ECDSA: NewKey<'_> = NewKey::Signing(&ecdsa_p256::KEY_GENERATOR, &ecdsa_p256::SIGNER);
pub const ED25519: NewKey<'_> = NewKey::Signing(&ed25519::KEY_GENERATOR, &ed25519::SIGNER);
pub const ML_DSA: NewKey<'_> =
    NewKey::Signing(&ml_dsa_44::SMALL_KEY_GENERATOR, &ml_dsa_44::SMALL_SIGNER);
pub const ML_KEM: NewKey<'_> = NewKey::Kem(&ml_kem_512::SMALL_DECAPSULATOR);

pub fn days_ago(days: u64) -> UnixTime {
    UnixTime::from_secs(UnixTime::now().as_secs() - days * 86_400)
}

pub fn root(name: &str) -> Identity {
    let template = Template::ca(days_ago(1000)..=UnixTime::NEVER).with_subject(name).unwrap();
    self_signed(&template, SignatureId::Ed25519)
}

/// A client's certificate for a new key, from two years ago until `end`.
pub fn leaf(ca: &Identity, subject: &str, id: SignatureId, end: UnixTime) -> CertificateBuf {
    let template = Template::leaf(&[Purpose::Client], days_ago(730)..=end);
    ca.issue(&template.with_subject(subject).unwrap(), key(id).public_key(), &mut SystemRandom)
        .unwrap()
}

/// A request that `key` has signed.
pub fn request(name: &str, key: &PrivateKey) -> Vec<u8> {
    let (signer, mut out) = (key.algorithm().signer, vec![0; 20_000]);
    let (subject, proof) =
        (Subject::CommonName(name), Proof::Signature(signer, key.expose_secret()));
    let (public_key, scratch) = (key.public_key().bytes(), &mut vec![0; signer.scratch_words()]);
    let range = request::write(subject, public_key, proof, &mut SystemRandom, &mut out, scratch);
    out[range.unwrap()].to_vec()
}

pub struct World {
    pub folder: TempDir,
    pub factory: Identity,
    /// The first root, and each successor. The last one issues.
    pub roots: Vec<Identity>,
    /// The CAs between the last root and the devices, from the issuer up.
    pub intermediates: Vec<Identity>,
    /// How many roots the gateway has a certificate under.
    pub serves_under: usize,
    pub lifetime: Duration,
    pub grace: Duration,
    pub store: Store,
    pub runtime: tokio::runtime::Runtime,
    running: Option<(enrolment::Enrolment, Devices)>,
    revoked: Vec<Revocation>,
}

impl World {
    pub fn new() -> Self {
        Self::on(Store::open(&Location::Memory, None).unwrap())
    }

    pub fn on(store: Store) -> Self {
        let mut world = Self {
            folder: TempDir::new().unwrap(),
            factory: root("factory"),
            roots: vec![root("root")],
            intermediates: Vec::new(),
            serves_under: usize::MAX,
            lifetime: Duration::from_hours(24 * 365),
            grace: Duration::ZERO,
            store,
            runtime: tokio::runtime::Builder::new_current_thread().build().unwrap(),
            running: None,
            revoked: Vec::new(),
        };
        world.restart();
        world
    }

    fn write(&self, name: &str, ca: &Identity) -> PathBuf {
        let path = self.folder.path().join(name);
        fs::write(&path, ca.chain()[0].to_pem() + &ca.key().to_pem()).unwrap();
        path
    }

    /// Starts another gateway on the same store, with the fields as they are now.
    pub fn restart(&mut self) {
        let named = self.roots.iter().enumerate();
        let cas: Vec<_> =
            named.map(|(at, root)| self.write(&format!("root-{at}.pem"), root)).collect();
        let (path, list) = (cas.last().unwrap(), [self.folder.path().join("list.crl")]);
        let issuing = self.intermediates.first().map(|lowest| {
            let path = self.folder.path().join("issuer.pem");
            let chain: String =
                self.intermediates.iter().map(|it| it.chain()[0].to_pem()).collect();
            fs::write(&path, chain + &lowest.key().to_pem()).map(|()| path).unwrap()
        });
        let path = issuing.as_ref().unwrap_or(path);
        let issuer = Issuer::read(path, None).unwrap();
        let period = dates::validity(Some(UnixTime::now()), 1);
        let crl = self.roots[0].extend_crl(None, &self.revoked, period, &mut SystemRandom);
        fs::write(&list[0], crl.unwrap().to_pem()).unwrap();
        let sources = Sources {
            cas: &cas,
            issuer: Some((path, issuer.identity().chain())),
            factory_cas: &[self.write("factory.pem", &self.factory)],
            grace: self.grace,
            ..Sources::default()
        };
        let read = sources.read().unwrap();
        let trust = Rules { crls: &list, allow_classical: false }.store(&read.files).unwrap();
        let devices = Devices::new(trust, read.domains);
        let (mut settings, mut issuing) = (Settings::new(&devices), Issuing::new(issuer));
        issuing.lifetime = self.lifetime;
        (settings.issuing, settings.successors) = (Some(issuing), read.successors);
        let started =
            self.runtime.block_on(enrolment::Enrolment::new(self.store.clone(), settings));
        self.running = Some((started.unwrap(), devices));
    }

    pub fn gateway(&self) -> &enrolment::Enrolment {
        &self.running.as_ref().unwrap().0
    }

    pub fn roll(&mut self, id: SignatureId) {
        let (old, validity) = (self.roots.last().unwrap(), dates::validity(None, 3650));
        let (new, link) = old.successor(key(id), validity, &mut SystemRandom).unwrap();
        let path = self.folder.path().join(format!("root-{}.link.pem", self.roots.len()));
        fs::write(path, link.to_pem()).unwrap();
        self.roots.push(new);
        self.restart();
    }

    /// Puts another CA below the issuer, which then issues.
    pub fn delegate(&mut self) {
        let name = format!("CA {}", self.intermediates.len());
        let template = Template::ca(days_ago(1)..=UnixTime::NEVER).with_subject(&name).unwrap();
        let above = self.intermediates.first().or(self.roots.last()).unwrap();
        self.intermediates.insert(0, issued(above, &template, SignatureId::Ed25519));
        self.restart();
    }

    /// Puts a certificate on the first root's list, or takes it off.
    pub fn revoke(&mut self, certificate: &[u8], reason: Reason) {
        let serial_number = Certificate::parse(certificate).unwrap().serial_number().to_vec();
        self.revoked.retain(|it| it.serial_number != serial_number);
        self.revoked.push(Revocation { serial_number, time: UnixTime::now(), reason });
        self.restart();
    }

    pub fn admit(&self, identity: &str) {
        enrolment::records::admit(&self.store, identity, UnixTime::NEVER).unwrap();
        self.runtime.block_on(self.gateway().refresh()).unwrap();
    }

    /// What a handshake decides, but for the proof of the key.
    pub fn connect(&self, certificate: &[u8]) -> Result<Peer, String> {
        let (devices, leaf) =
            (&self.running.as_ref().unwrap().1, Certificate::parse(certificate).unwrap());
        let domains = devices.domains();
        let date = domains.reprieve(&leaf).map_or_else(UnixTime::now, |_| leaf.not_after());
        let domain = devices.store().with_policy(None, Clock::Now(date), |policy, scratch| {
            let verified = policy.verify(&leaf, &[], scratch).map_err(|it| it.to_string())?;
            domains.of(&leaf, verified.path().last().copied()).map_err(|it| it.to_string())
        })?;
        let peer = domains.name(Peer::new(certificate, None, None), domain);
        self.gateway().note_use(&peer);
        Ok(peer)
    }

    pub fn ask(&self, peer: &Peer, operation: Operation, body: &[u8]) -> Result<Vec<u8>, Refusal> {
        let answer = self.gateway().answer(peer, operation, body, Format::CertsOnly);
        self.runtime.block_on(answer).map(|answer| answer.body)
    }

    /// Has the holder of a certificate ask for its next, with this request.
    pub fn renew_by(&self, certificate: &[u8], request: &[u8]) -> Result<Vec<u8>, Refusal> {
        let answer = self.ask(&self.connect(certificate).unwrap(), Operation::Renew, request)?;
        Ok(certs_only::read(&answer).unwrap().next().unwrap().to_vec())
    }

    pub fn renew(&self, certificate: &[u8]) -> Result<Vec<u8>, Refusal> {
        let name = Certificate::parse(certificate).unwrap().subject().common_name().unwrap();
        self.renew_by(certificate, &request(name, &key(SignatureId::Ed25519)))
    }

    pub fn factory_certificate(&self, name: &str) -> CertificateBuf {
        leaf(&self.factory, name, SignatureId::Ed25519, UnixTime::NEVER)
    }

    /// A device as it leaves the factory.
    pub fn device(&self, name: &str, new_key: NewKey<'static>) -> Device {
        let slot_len = if matches!(new_key, NewKey::Signing(it, _) if !it.info().post_quantum) {
            512
        } else {
            4096
        };
        Device {
            flash: Flash::new(SLOTS.into(), slot_len),
            certificate: self.factory_certificate(name),
            root: self.roots[0].chain()[0].clone(),
            new_key,
            enrolment: None,
            asked: Vec::new(),
        }
    }
}

pub struct Device {
    pub flash: Flash,
    pub certificate: CertificateBuf,
    root: CertificateBuf,
    new_key: NewKey<'static>,
    pub enrolment: Option<Enrolment<'static>>,
    /// The requests of its last check-in.
    pub asked: Vec<Operation>,
}

/// Why a check-in has failed.
#[derive(Debug, PartialEq)]
pub enum Failure {
    Handshake(String),
    Device(Error),
}

impl Device {
    /// Loses all but its flash.
    pub fn reset(&mut self) -> Result<(), Error> {
        let (certificate, root) = (self.certificate.der(), self.root.der());
        let initial = Credentials { certificate, secret_key: b"the factory's", root };
        self.enrolment = None;
        let opened =
            Enrolment::open(&mut self.flash, Slot(0), &initial, self.new_key, days_ago(900));
        opened.map(|it| self.enrolment = Some(it))
    }

    pub fn credentials(&self) -> Credentials<'_> {
        self.enrolment.as_ref().unwrap().credentials(&self.flash)
    }

    pub fn check_in(&mut self, world: &World) -> Result<(), Failure> {
        self.check_in_with(world, |_, _| ())
    }

    /// `meddle` may change each answer.
    pub fn check_in_with(
        &mut self,
        world: &World,
        mut meddle: impl FnMut(Operation, &mut (Code, Vec<u8>)),
    ) -> Result<(), Failure> {
        if self.enrolment.is_none() {
            self.reset().map_err(Failure::Device)?;
        }
        self.asked.clear();
        loop {
            match self.on_one_connection(world, &mut meddle) {
                Ok(Next::Done) => return Ok(()),
                Err(failure) if !self.enrolment.as_mut().unwrap().fall_back() => {
                    return Err(failure);
                }
                _ => assert!(self.asked.len() < 30, "{:?}", self.asked),
            }
        }
    }

    fn on_one_connection(
        &mut self,
        world: &World,
        meddle: &mut impl FnMut(Operation, &mut (Code, Vec<u8>)),
    ) -> Result<Next, Failure> {
        let mut served = world.roots.iter().take(world.serves_under);
        if !served.any(|root| Some(CaId::of(&root.certificate())) == self.credentials().root_id()) {
            return Err(Failure::Handshake("the gateway is not under our root".into()));
        }
        let peer = world.connect(self.credentials().certificate).map_err(Failure::Handshake)?;
        let (enrolment, flash) = (self.enrolment.as_mut().unwrap(), &mut self.flash);
        let (out, scratch) = (&mut [0; 4000], &mut vec![0; 20_000]);
        loop {
            let written = enrolment.write_request(flash, &mut SystemRandom, out, scratch);
            let (operation, body) = written.map_err(Failure::Device)?;
            self.asked.push(operation);
            let answer = world.ask(&peer, operation, &out[body]);
            let mut answer =
                answer.map_or_else(|it| (it.code(), Vec::new()), |it| (Code::CONTENT, it));
            meddle(operation, &mut answer);
            match enrolment.read_answer(flash, (answer.0, &answer.1), verifiers(), scratch) {
                Ok(Next::Request) => {}
                next => return next.map_err(Failure::Device),
            }
        }
    }
}
