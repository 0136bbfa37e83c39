//! Authentication by static KEM keys (draft-ietf-lake-authkem-edhoc).
//!
//! Each end names its credential, is sent a ciphertext for that key, and answers with a MAC. So
//! both plaintexts and the peer's credential are needed again a message or two later, and wait in
//! the caller's storage.
//!
//! The draft contradicts itself in four places. Here `TH_2` has the hash of message 1 first, `TH_3`
//! has `ct_R` last, `SALT_3e2m` comes from `TH_3`, and `PRK_out` from `TH_5`.

use pqair_crypto::kem::CheckedKey;
use pqair_crypto::same_secrets;

use super::proof::Covered;
use super::retained::{Part, Retained};
use super::{Done, Initiating, Items, Received, Responding, Written};
use crate::bytes::put;
use crate::cbor::{self, Head, Reader, Writer, split};
use crate::edhoc::credential;
use crate::edhoc::identity::Prover;
use crate::edhoc::schedule::{Key, Prk, Schedule, label};
use crate::edhoc::step::Step;
use crate::edhoc::{Config, CredentialId, Ead, EadItems, Error, Fault, Identity, Suite, ead};

pub(super) struct ByKem;

/// Whose key, claim or proof it is.
#[derive(Clone, Copy, PartialEq)]
enum End {
    Own,
    Peer,
}

impl Initiating for ByKem {
    fn fits(&self, config: &Config<'_>, suite: &Suite<'_>) -> bool {
        find(config, suite).is_some()
    }

    fn read_plaintext_2<'m>(
        &self,
        step: &mut Step<'m, '_>,
        plaintext: &'m [u8],
        _: usize,
    ) -> Result<Received<'m>, Error> {
        read_claim(step, plaintext)
    }

    fn write_3(&self, step: &mut Step<'_, '_>, ead: &[Ead<'_>], out: &mut [u8]) -> Done {
        let (_, identity) = own(step)?;
        let mut writer =
            Writer::new(step.storage.get_mut(step.state.retained.len..).unwrap_or_default());
        identity.write_reference(writer.identifier(step.state.negotiated.own_id.as_bytes()))?;
        ead::write(ead, &mut writer);
        let text_len = writer.finish()?;
        step.state.retained.claim(Part::OwnPlaintext, text_len);

        let content = step.start_sealed(out, step.info.ciphertext_len + text_len)?;
        challenge(step, End::Peer, label::SALT_3E2M, content)?;
        let (_, sealed) = split(content, step.info.ciphertext_len)?;
        put(sealed, 0, step.state.retained.get(Part::OwnPlaintext, step.storage))?;
        step.state.schedule.seal(label::K_3, sealed)
    }

    fn read_4<'m>(&self, step: &mut Step<'_, '_>, content: &'m mut [u8]) -> Items<'m> {
        let prk_3e2m = &mut Prk::zeroed(step.suite.symmetric);
        prk_3e2m.set(&step.state.schedule.prk);
        challenge(step, End::Own, label::SALT_4E3M, content)?;
        let (_, sealed) = split(content, step.info.ciphertext_len)?;
        let plaintext = step.state.schedule.open(label::K_4, sealed)?;
        prove(step, End::Peer, (prk_3e2m, label::MAC_2), plaintext)?;
        step.state.schedule.extend(&[plaintext])?;
        after_mac(plaintext)
    }

    fn write_5(&self, step: &mut Step<'_, '_>, ead: &[Ead<'_>], out: &mut [u8]) -> Done {
        let len = Writer::measure(|writer| write_blank_mac(step, ead, writer));
        let (sealed, schedule) = (step.start_sealed(out, len)?, &step.state.schedule);
        let mut writer = Writer::new(sealed);
        write_blank_mac(step, ead, &mut writer);
        prove(step, End::Own, (&schedule.prk, label::MAC_3), writer.written()?)?;
        schedule.seal(label::K_5, sealed)
    }
}

impl Responding for ByKem {
    fn fits(&self, config: &Config<'_>, suite: &Suite<'_>) -> bool {
        find(config, suite).is_some()
    }

    fn own_len(&self, config: &Config<'_>, suite: &Suite<'_>) -> Written {
        find(config, suite).ok_or(Fault::NoUsableSuite)?.1.reference_len()
    }

    fn write_plaintext_2(
        &self,
        step: &mut Step<'_, '_>,
        ead: &[Ead<'_>],
        plaintext: &mut [u8],
        start: usize,
    ) -> Done {
        let mut writer = Writer::new(split(plaintext, start)?.1);
        own(step)?.1.write_reference(&mut writer)?;
        ead::write(ead, &mut writer);
        let retained = step.state.retained.add(Part::OwnPlaintext, step.storage, plaintext);
        retained.ok_or(Fault::BufferTooSmall)
    }

    fn read_3<'m>(
        &self,
        step: &mut Step<'m, '_>,
        content: &'m mut [u8],
    ) -> Result<Received<'m>, Error> {
        challenge(step, End::Own, label::SALT_3E2M, content)?;
        let (_, sealed) = split(content, step.info.ciphertext_len)?;
        let plaintext = step.state.schedule.open(label::K_3, sealed)?;
        read_claim(step, plaintext)
    }

    fn write_4(&self, step: &mut Step<'_, '_>, ead: &[Ead<'_>], out: &mut [u8]) -> Done {
        let text_len = Writer::measure(|writer| write_blank_mac(step, ead, writer));
        let content = step.start_sealed(out, step.info.ciphertext_len + text_len)?;
        let cipher = &mut Schedule::new(step.suite.symmetric);
        cipher.prk.set(&step.state.schedule.prk);
        challenge(step, End::Peer, label::SALT_4E3M, content)?;
        let (_, sealed) = split(content, step.info.ciphertext_len)?;
        let (plaintext, _) = split(sealed, text_len)?;
        write_blank_mac(step, ead, &mut Writer::new(plaintext));
        prove(step, End::Own, (&cipher.prk, label::MAC_2), plaintext)?;
        step.state.schedule.fork_into(cipher);
        step.state.schedule.extend(&[plaintext])?;
        cipher.seal(label::K_4, sealed)
    }

    fn read_5<'m>(&self, step: &mut Step<'_, '_>, content: &'m mut [u8]) -> Items<'m> {
        let plaintext = step.state.schedule.open(label::K_5, content)?;
        prove(step, End::Peer, (&step.state.schedule.prk, label::MAC_3), plaintext)?;
        after_mac(plaintext)
    }
}

/// Our first identity whose KEM is the suite's, and its place in the configuration.
#[inline(never)]
fn find<'c>(config: &Config<'c>, suite: &Suite<'_>) -> Option<(usize, &'c Identity<'c>)> {
    config.identities.iter().enumerate().find(|(_, identity)| {
        let Prover::Kem(decapsulator, encapsulator) = identity.prover else { return false };
        identity.credential.kem_key(suite).is_some()
            && suite.exchanges_by(decapsulator.info().id)
            && suite.exchanges_by(encapsulator.info().id)
    })
}

#[inline(always)]
fn own<'c>(step: &Step<'c, '_>) -> Result<(usize, &'c Identity<'c>), Fault> {
    find(step.config, step.suite).ok_or(Fault::NoUsableSuite)
}

/// One end's plaintext, which names its credential, and that credential.
#[inline(always)]
fn claim_of<'s>(
    end: End,
    own: &Identity<'s>,
    retained: &Retained,
    storage: &'s [u8],
) -> [&'s [u8]; 2] {
    let plaintext = if end == End::Own { Part::OwnPlaintext } else { Part::PeerPlaintext };
    let peer = retained.get(Part::Credential, storage);
    [retained.get(plaintext, storage), if end == End::Own { own.credential.bytes() } else { peer }]
}

/// Makes or opens the ciphertext for one end's key, with which `content` begins. The transcript
/// moves past that end's claim, to `TH_3` or `TH_4`, and the secret goes into the next key.
#[inline(never)]
fn challenge(step: &mut Step<'_, '_>, end: End, salt_label: i32, content: &mut [u8]) -> Done {
    let (index, identity) = own(step)?;
    let Prover::Kem(decapsulator, kem) = identity.prover else { return Err(Fault::NoUsableSuite) };
    let ciphertext = content.get_mut(..step.info.ciphertext_len).ok_or(Fault::Malformed)?;
    let (state, mut secret) = (&mut *step.state, Key::zeroed(step.info.shared_secret_len));
    let secret = secret.get_mut();
    state.negotiated.identity_index = Some(index);
    if end == End::Own {
        let (_, key) = identity.credential.kem().ok_or(Fault::NoUsableSuite)?;
        decapsulator.decapsulate(identity.secret_key, key, ciphertext, secret, step.scratch)?;
    } else {
        let key = CheckedKey::import(kem, state.retained.get(Part::Key, step.storage))?;
        kem.encapsulate(step.random, key, ciphertext, secret, step.scratch)?;
    }
    let claim = claim_of(end, identity, &state.retained, step.storage);
    extend(&mut state.schedule, &claim, ciphertext)?;
    state.schedule.mix(salt_label, secret)
}

/// Out of line, so that its pieces do not lie on the stack under the KEM's.
#[inline(never)]
fn extend(schedule: &mut Schedule, [plaintext, bytes]: &[&[u8]; 2], ciphertext: &[u8]) -> Done {
    let heads = (credential::head(bytes), Head::bytes(ciphertext.len()));
    schedule.extend(&[plaintext, &heads.0, bytes, &heads.1, ciphertext])
}

/// Reads `PLAINTEXT_2` or `PLAINTEXT_3`, and keeps it with the credential that it names. A peer
/// that is not welcome is refused here, before it is sent our own credential or a challenge.
#[inline(always)]
fn read_claim<'m>(step: &mut Step<'m, '_>, plaintext: &'m [u8]) -> Result<Received<'m>, Error> {
    let mut reader = Reader(plaintext);
    cbor::require(reader.identifier()? == step.state.negotiated.peer_id.as_bytes())?;
    let id = CredentialId::read(&mut reader)?;
    let ead = EadItems::parse(reader.0, step.config.ead_labels)?;
    let accepted = step.accept(&step.claim(id, ead.clone(), false));
    let credential = match &accepted {
        Ok(credential) => credential,
        Err(error) => return Err(*error),
    };
    let key = credential.kem_key(step.suite).ok_or(Error::UnsuitableKey)?;
    let parts = [Some(plaintext), Some(credential.bytes()), Some(key), credential.kid()];
    step.state.retained.add_peer(step.storage, &parts).ok_or(Error::TooLong)?;
    Ok(Received::new(None, ead))
}

/// Writes `PLAINTEXT_4` or `PLAINTEXT_5`, with zeros for its MAC.
#[inline(never)]
fn write_blank_mac(step: &Step<'_, '_>, ead: &[Ead<'_>], writer: &mut Writer<'_>) {
    static ZEROS: [u8; 16] = [0; _];
    ead::write(ead, writer.bytes(ZEROS.get(..step.suite.symmetric.mac_len).unwrap_or_default()));
}

/// The authorisation data of such a plaintext.
fn after_mac(plaintext: &[u8]) -> Items<'_> {
    let mut reader = Reader(plaintext);
    reader.bytes()?;
    Ok(reader.0)
}

/// Fills in our own MAC in such a plaintext, or checks the peer's.
#[inline(never)]
fn prove(step: &Step<'_, '_>, end: End, (prk, label): (&Prk, i32), text: &mut [u8]) -> Done {
    let [plaintext, credential] = claim_of(end, own(step)?.1, &step.state.retained, step.storage);
    let (mut claim, mut rest) = (Reader(plaintext), Reader(text));
    let (connection_id, reference, given) = (claim.item()?, claim.item()?, rest.bytes()?);
    let mut mac = Key::zeroed(step.suite.symmetric.mac_len);
    let (mac, covered) =
        (mac.get_mut(), Covered { connection_id, reference, credential, ead: rest.0 });
    covered.xor_mac(prk, step.state.schedule.encoded_transcript(), label, mac)?;
    match end {
        End::Own => Ok(put(text, text.len() - rest.0.len() - given.len(), mac)?),
        End::Peer => same_secrets(mac, given).then_some(()).ok_or(Fault::AuthenticationFailed),
    }
}
