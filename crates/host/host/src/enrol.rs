//! One check-in of a device whose credentials are files.

use pqair_crypto::signature::SignatureId;
use pqair_edhoc::coap::Code;
use pqair_enrol::{Credentials, Enrolment, NewKey, Next, Operation, SLOTS, Status};
use pqair_pki::host::{AnyKey, CertificateBuf, SystemRandom, verifiers};
use pqair_pki::{CaId, Certificate, UnixTime, certs_only};
use pqair_storage::{MemoryStorage, Slot};
use zeroize::Zeroizing;

use crate::algorithms::KeyAlgorithm;
use crate::text::printable;

/// A record holds no more.
const MAX_LEN: usize = 64 << 10;

/// Why a device has no new certificate. `E` is a failure of its connection.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum EnrolError<E> {
    /// The connection failed.
    #[error(transparent)]
    Connection(E),
    /// The gateway answered with this status, and these words.
    #[error("the gateway answered {0}{colon}{1}", colon = if .1.is_empty() { "" } else { ": " })]
    Refused(Code, String),
    /// The device's own logic refused to go on.
    #[error(transparent)]
    Device(#[from] pqair_enrol::Error),
    /// No key could be made.
    #[error(transparent)]
    Key(#[from] crate::Error),
}

/// What a check-in has brought. Nothing of it has been used yet, so the old credential still works.
#[non_exhaustive]
pub struct Enrolled {
    /// The new certificate, and then the intermediate CAs above it.
    pub chain: Vec<CertificateBuf>,
    /// Its key.
    pub key: AnyKey,
    /// The successor of one of the roots, once checked, or why it was not taken.
    pub successor: Option<Result<CertificateBuf, String>>,
    /// What the gateway's clock read.
    pub date: UnixTime,
}

/// Has the holder of `held` certified for a new key. `ask` carries a request to the gateway.
///
/// Without an `algorithm` the key has that of `held`, unless that is classical and the issuer's is
/// not. It is then ML-DSA-44's.
pub fn enrol<E: std::fmt::Display>(
    held: &Certificate<'_>,
    roots: &[CertificateBuf],
    algorithm: Option<KeyAlgorithm>,
    mut ask: impl FnMut(Operation, &[u8]) -> Result<(Code, Vec<u8>), E>,
) -> Result<Enrolled, EnrolError<E>> {
    let mut ask = |operation, body: &[u8]| match ask(operation, body) {
        Ok((code, body)) if code.is_success() => Ok((code, body)),
        Ok((code, words)) => Err(EnrolError::Refused(code, printable(&words))),
        Err(error) => Err(EnrolError::Connection(error)),
    };
    let status = ask(Operation::Status, &[])?.1;
    let status = Status::parse(&status).ok_or(pqair_enrol::Error::BadAnswer)?;
    let issuers = read_issuers(&ask(Operation::CaCertificates, &[])?.1)?;
    let key = algorithm.map_or_else(|| usual_algorithm(held, &issuers), Ok)?.generate()?;
    let new_key = match &key {
        AnyKey::Signing(key) => NewKey::Signing(key.algorithm().generator, key.algorithm().signer),
        AnyKey::Kem(key) => NewKey::Kem(key.algorithm().decapsulator),
    };
    let replaced = roots.iter().filter(|root| status.replaces(CaId::of(&root.view())));
    let root = replaced.max_by_key(|root| root.view().not_before());

    // The connection has the old key, so the device's logic does not need it.
    let root_der = root.map_or(&[][..], CertificateBuf::der);
    let initial = Credentials { certificate: held.der(), secret_key: &[], root: root_der };
    let memory = Zeroizing::new(vec![0; usize::from(SLOTS) * MAX_LEN]);
    let flash = &mut MemoryStorage::new(memory, MAX_LEN);
    let open = |flash: &mut MemoryStorage<_>| {
        Enrolment::open(flash, Slot(0), &initial, new_key, status.date)
    };
    let mut device = open(flash)?;
    device.renew_with(flash, key.expose_secret(), key.public_key().bytes())?;
    let words =
        verifiers().iter().map(|it| it.scratch_words()).fold(new_key.scratch_words(), usize::max);
    let (out, scratch) = (&mut vec![0; MAX_LEN], &mut vec![0; words]);
    let mut run = |device: &mut Enrolment<'_>| loop {
        let (operation, body) = device.write_request(flash, &mut SystemRandom, out, scratch)?;
        let (code, answer) = ask(operation, &out[body])?;
        if device.read_answer(flash, (code, &answer), verifiers(), scratch)? != Next::Request {
            return Ok::<_, EnrolError<E>>(());
        }
    };
    run(&mut device)?;
    if !device.is_on_trial() {
        return Err(pqair_enrol::Error::StaleConnection.into());
    }
    // The first use of the new certificate spends the factory's, so it must be on disk by then.
    device.postpone_trial();
    let followed = root.map(|_| run(&mut device));

    let new = open(flash)?.credentials(flash);
    let owned = |der: &[u8]| CertificateBuf::from_der(der.to_vec());
    let leaf = owned(new.certificate).or(Err(pqair_enrol::Error::BadAnswer))?;
    let intermediates = issuers.into_iter().filter(|ca| !ca.view().claims_issuer(&ca.view()));
    let successor = followed.map(|followed| {
        followed.map_err(|it| it.to_string()).and(owned(new.root).map_err(|it| it.to_string()))
    });
    let successor = successor.filter(|it| !it.as_ref().is_ok_and(|root| roots.contains(root)));
    let chain = [leaf].into_iter().chain(intermediates).collect();
    Ok(Enrolled { chain, key, successor, date: status.date })
}

fn read_issuers(answer: &[u8]) -> Result<Vec<CertificateBuf>, pqair_enrol::Error> {
    let all = certs_only::read(answer)
        .and_then(|all| all.map(|der| CertificateBuf::from_der(der.to_vec())).collect());
    all.or(Err(pqair_enrol::Error::BadAnswer))
}

fn usual_algorithm(
    held: &Certificate<'_>,
    issuers: &[CertificateBuf],
) -> crate::Result<KeyAlgorithm> {
    use SignatureId::{EcdsaP256, Ed25519, MlDsa44};
    let key = held.public_key();
    let is_post_quantum = issuers.iter().any(|ca| ca.view().public_key().category().is_some());
    KeyAlgorithm::named(match (key.kem(), key.algorithm()) {
        (Some(kem), _) => kem.name(),
        (_, Ok(id)) if key.category().is_some() => id.name(),
        _ if is_post_quantum => MlDsa44.name(),
        (_, Ok(Ed25519)) => Ed25519.name(),
        _ => EcdsaP256.name(),
    })
}
