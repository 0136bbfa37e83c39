//! From a device's request to its certificate.

use std::sync::Arc;

use pqair_crypto::hash::{SHA256_LEN, hmac_sha256};
use pqair_crypto::kem::{CheckedKey, MAX_SHARED_SECRET_LEN};
use pqair_crypto::{FixedBytes, Secret};
use pqair_host::Peer;
use pqair_host::pki::{check_renewal, dates, key_algorithm};
use pqair_pki::host::{CertificateBuf, KemAlgorithm, Request, Template};
use pqair_pki::{Certificate, Error, PublicKey, Purpose, UnixTime, request};
use tokio::task::spawn_blocking;

use super::records::{self, Claim};
use super::{Enrolment, Issuing, Refusal, Settings};
use crate::metrics::ENROLMENTS;

type SharedSecret = Secret<MAX_SHARED_SECRET_LEN>;

impl Enrolment {
    /// The ciphertext for a KEM's public key.
    pub(super) fn challenge(&self, peer: &Peer, key: &[u8]) -> Result<Vec<u8>, Refusal> {
        let encapsulated = PublicKey::parse(key).and_then(|key| self.encapsulate(peer, key));
        Ok(encapsulated.map_err(Refusal::BadRequest)?.0)
    }

    /// Gives the same each time that one credential asks for one key, and else nothing related.
    fn encapsulate(
        &self,
        peer: &Peer,
        key: PublicKey<'_>,
    ) -> Result<(Vec<u8>, SharedSecret), Error> {
        let kem = key.kem().and_then(KemAlgorithm::find).ok_or(Error::Malformed)?.encapsulator;
        let (mut coins, mut secret) = (Secret::<SHA256_LEN>::zeroed(), SharedSecret::zeroed());
        let about = [peer.fingerprint(), key.der()];
        hmac_sha256(self.0.challenge_key.expose(), &about, coins.expose_mut());
        let (mut ciphertext, coins) =
            (vec![0; kem.info().ciphertext_len], &mut FixedBytes(coins.expose()));
        let checked = CheckedKey::import(kem, key.bytes()).or(Err(Error::Malformed))?;
        let scratch = &mut vec![0; kem.scratch_words()];
        kem.encapsulate(coins, checked, &mut ciphertext, secret.expose_mut(), scratch)
            .map_err(Error::Crypto)?;
        Ok((ciphertext, secret))
    }

    /// The device gets its certificate only once that is in the store.
    pub(super) async fn issue(
        &self,
        settings: &Arc<Settings>,
        peer: &Peer,
        request: &[u8],
    ) -> Result<CertificateBuf, Refusal> {
        let (this, request) = (self.clone(), request.to_vec());
        let key = self
            .work(settings, peer, move |settings, peer| {
                this.check_request(settings, peer, &request)
            })
            .await?;
        let claim = Arc::new(Claim::new(settings, peer, &key)?);
        // A flood of requests gets no signatures. The store is asked again before one counts.
        let (store, early) = (&self.0.store, claim.clone());
        if let Some(earlier) = store.write(move |tx| records::judge(tx, &early)).await?? {
            return Ok(earlier);
        }
        let new =
            self.work(settings, peer, move |settings, peer| certify(settings, peer, &key)).await?;
        let recorded = new.clone();
        if let Some(earlier) = store.write(move |tx| records::add(tx, &claim, &recorded)).await?? {
            return Ok(earlier);
        }
        let (kind, issued) =
            (if peer.is_from_factory() { "enrolled" } else { "renewed" }, new.view());
        ENROLMENTS.count([kind]);
        let (identity, serial) = (peer.identity(), hex::encode(issued.serial_number()));
        let (algorithm, end) = (key_algorithm(issued.public_key()), issued.not_after());
        tracing::info!(
            identity,
            serial,
            "{peer}: {kind} with {algorithm} until {end}, as {serial}"
        );
        Ok(new)
    }

    /// Runs a slow step off the runtime. A key in a token may block.
    async fn work<T: Send + 'static>(
        &self,
        settings: &Arc<Settings>,
        peer: &Peer,
        step: impl FnOnce(&Settings, &Peer) -> Result<T, Refusal> + Send + 'static,
    ) -> Result<T, Refusal> {
        let (_turn, settings, peer) =
            (self.0.signers.acquire().await, settings.clone(), peer.clone());
        let done = spawn_blocking(move || step(&settings, &peer)).await;
        done.map_err(|panic| Refusal::Unavailable(panic.to_string()))?
    }

    /// Gives the DER of the key that may be certified.
    fn check_request(
        &self,
        settings: &Settings,
        peer: &Peer,
        der: &[u8],
    ) -> Result<Vec<u8>, Refusal> {
        let (issuing, held) = parties(settings, peer)?;
        let request = Request::read(der).map_err(Refusal::BadRequest)?;
        check_renewal(&request, &held)?;
        let key = request.public_key();
        if !request.is_signed() {
            let (_, secret) = self.encapsulate(peer, key).map_err(Refusal::BadRequest)?;
            if !request::is_proved_by(der, secret.expose()) {
                return Err(Refusal::NoProof);
            }
        }
        let mut cas = issuing.issuer.identity().chain().iter().map(CertificateBuf::view);
        if key.category().is_none()
            && !settings.allows_classical
            && cas.any(|ca| ca.public_key().category().is_some())
        {
            return Err(Refusal::ClassicalKey);
        }
        Ok(key.der().to_vec())
    }
}

pub(super) fn parties<'a>(
    settings: &'a Settings,
    peer: &'a Peer,
) -> Result<(&'a Issuing, Certificate<'a>), Refusal> {
    Ok((
        settings.issuing.as_ref().ok_or(Refusal::NoIssuer)?,
        peer.certificate().ok_or(Refusal::OtherDomain)?,
    ))
}

/// The names come from the certificate that the device has proved, and none from its request.
fn certify(settings: &Settings, peer: &Peer, key: &[u8]) -> Result<CertificateBuf, Refusal> {
    let (Issuing { issuer, lifetime, .. }, held) = parties(settings, peer)?;
    let (start, now) = dates::validity(None, 0).into_inner();
    let ends = issuer.identity().chain().iter().map(|ca| ca.view().not_after());
    let end = ends.fold(UnixTime::from_secs(now.as_secs() + lifetime.as_secs()), UnixTime::min);
    if end < now {
        return Err(Refusal::Unavailable(format!("the issuer expired at {end}")));
    }
    let template = Template::leaf(&[Purpose::Client], start..=end).with_names_in(&held);
    let new = issuer.certify(&template, PublicKey::parse(key).map_err(Refusal::BadRequest)?);
    let new = new.map_err(|error| Refusal::Unavailable(error.to_string()))?;
    let [before, after] = [held.der(), new.der()].map(|der| Peer::new(der, None, None));
    if before.identity() == after.identity() { Ok(new) } else { Err(Refusal::NoName) }
}
