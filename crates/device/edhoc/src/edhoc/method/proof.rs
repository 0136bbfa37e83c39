//! Methods 0 to 3, in which `PLAINTEXT_2` and `PLAINTEXT_3` each hold a credential's name,
//! `Signature_or_MAC_x` and authorisation data (sections 5.3 and 5.4).

use pqair_crypto::signature::{Message, Signer};
use pqair_crypto::{Error as CryptoError, same_secrets};
use zeroize::Zeroize;

use super::{Done, Initiating, Received, Responding, Written};
use crate::cbor::{self, Head, Reader, Writer, split};
use crate::edhoc::credential;
use crate::edhoc::identity::Prover;
use crate::edhoc::schedule::{Key, Prk, Schedule, label};
use crate::edhoc::step::{Step, key_pair_in};
use crate::edhoc::trust::{ONE_PARAMETER, header};
use crate::edhoc::{
    Config, Credential, CredentialId, Ead, EadItems, Error, Fault, Identity, Suite, ead,
};

/// The start of COSE's `Sig_structure`: `["Signature1", `.
const SIGNATURE1: &[u8] = b"\x84\x6aSignature1";

/// Whether we sign, and whether the peer does. An end that does not has a static Diffie-Hellman
/// key. They are constants so that the code for the other kind of proof is not linked.
pub(super) struct ByProof<const SIGNS: bool, const PEER_SIGNS: bool>;

/// The labels of one end's proof.
#[derive(Clone, Copy)]
struct Labels {
    salt: i32,
    mac: i32,
}

const RESPONDER: Labels = Labels { salt: label::SALT_3E2M, mac: label::MAC_2 };
const INITIATOR: Labels = Labels { salt: label::SALT_4E3M, mac: label::MAC_3 };

impl<const SIGNS: bool, const PEER_SIGNS: bool> Initiating for ByProof<SIGNS, PEER_SIGNS> {
    fn fits(&self, config: &Config<'_>, suite: &Suite<'_>) -> bool {
        Self::serves(config, suite)
    }

    fn read_plaintext_2<'m>(
        &self,
        step: &mut Step<'m, '_>,
        plaintext: &'m [u8],
        start: usize,
    ) -> Result<Received<'m>, Error> {
        check::<PEER_SIGNS>(step, RESPONDER, plaintext, start)
    }

    fn write_3(&self, step: &mut Step<'_, '_>, ead: &[Ead<'_>], out: &mut [u8]) -> Done {
        let text_len = Own::find(step.config, step.suite, SIGNS)?.len()? + ead::len(ead);
        let content = step.start_sealed(out, text_len)?;
        let cipher = &mut Schedule::new(step.state.schedule.prk.symmetric);
        step.state.schedule.fork_into(cipher);
        prove::<SIGNS>(step, INITIATOR, ead, split(content, text_len)?.0, 0)?;
        cipher.seal(label::K_3, content)
    }
}

impl<const SIGNS: bool, const PEER_SIGNS: bool> Responding for ByProof<SIGNS, PEER_SIGNS> {
    fn fits(&self, config: &Config<'_>, suite: &Suite<'_>) -> bool {
        Self::serves(config, suite)
    }

    fn own_len(&self, config: &Config<'_>, suite: &Suite<'_>) -> Written {
        Own::find(config, suite, SIGNS)?.len()
    }

    fn write_plaintext_2(
        &self,
        step: &mut Step<'_, '_>,
        ead: &[Ead<'_>],
        plaintext: &mut [u8],
        start: usize,
    ) -> Result<(), Fault> {
        prove::<SIGNS>(step, RESPONDER, ead, plaintext, start)
    }

    fn read_3<'m>(
        &self,
        step: &mut Step<'m, '_>,
        content: &'m mut [u8],
    ) -> Result<Received<'m>, Error> {
        let plaintext = step.state.schedule.open(label::K_3, content)?;
        check::<PEER_SIGNS>(step, INITIATOR, plaintext, 0)
    }
}

impl<const SIGNS: bool, const PEER_SIGNS: bool> ByProof<SIGNS, PEER_SIGNS> {
    fn serves(config: &Config<'_>, suite: &Suite<'_>) -> bool {
        (SIGNS && PEER_SIGNS || suite.exchange.curve().is_some())
            && Own::find(config, suite, SIGNS).is_ok()
    }
}

/// The identity that we prove.
struct Own<'c> {
    index: usize,
    identity: &'c Identity<'c>,
    signer: Option<&'c dyn Signer>,
    proof_len: usize,
}

impl<'c> Own<'c> {
    #[inline(never)]
    fn find(config: &Config<'c>, suite: &Suite<'_>, signs: bool) -> Result<Self, Fault> {
        let found =
            config.identities.iter().enumerate().find_map(|(index, identity)| {
                match identity.prover {
                    Prover::Signature(signer) if signs => {
                        let (id, proof_len) = (signer.info().id, signer.info().signature_len);
                        (suite.allows(id) && identity.credential.signature_algorithm() == Some(id))
                            .then_some(Self { index, identity, signer: Some(signer), proof_len })
                    }
                    Prover::StaticDh if !signs => {
                        identity.credential.static_key(suite.exchange.info().id)?;
                        Some(Self {
                            index,
                            identity,
                            signer: None,
                            proof_len: suite.symmetric.mac_len,
                        })
                    }
                    _ => None,
                }
            });
        found.ok_or(Fault::NoUsableSuite)
    }

    /// Bytes of its name and its proof.
    fn len(&self) -> Written {
        Ok(self.identity.reference_len()? + cbor::bytes_len(self.proof_len))
    }
}

/// Fills `plaintext`, whose first `start` bytes hold the connection identifier already, and moves
/// the schedule past it.
#[inline(never)]
fn prove<const SIGNS: bool>(
    step: &mut Step<'_, '_>,
    labels: Labels,
    ead: &[Ead<'_>],
    plaintext: &mut [u8],
    start: usize,
) -> Result<(), Fault> {
    let Own { index, identity, signer, proof_len } = Own::find(step.config, step.suite, SIGNS)?;
    step.state.negotiated.identity_index = Some(index);
    let (connection_id, rest) = split(plaintext, start)?;
    let (reference, rest) = split(rest, identity.reference_len()?)?;
    let (head, rest) = split(rest, Head::bytes(proof_len).len())?;
    let (proof, encoded_ead) = split(rest, proof_len)?;
    identity.write_reference(&mut Writer::new(reference))?;
    Writer::new(head).raw(&Head::bytes(proof_len));
    ead::write(ead, &mut Writer::new(encoded_ead));

    let (bytes, schedule) = (identity.credential.bytes(), &mut step.state.schedule);
    let covered = Covered { connection_id, reference, credential: bytes, ead: encoded_ead };
    if SIGNS {
        let signer = signer.ok_or(Fault::NoUsableSuite)?;
        covered.with_signed_message(schedule, labels.mac, &mut |message| {
            signer.sign(step.random, identity.secret_key, &[], message, proof, step.scratch)
        })?;
    } else {
        let (_, ephemeral) = key_pair_in(step.storage, step.suite)?;
        mix_static(schedule, step.suite, labels, identity.secret_key, ephemeral)?;
        covered.mac(schedule, labels.mac, proof)?;
    }
    schedule.extend(&[plaintext, &credential::head(bytes), bytes])
}

/// Checks `plaintext`, whose first `start` bytes are the connection identifier, and moves the
/// schedule past it.
#[inline(never)]
fn check<'m, const SIGNS: bool>(
    step: &mut Step<'m, '_>,
    labels: Labels,
    plaintext: &'m [u8],
    start: usize,
) -> Result<Received<'m>, Error> {
    let (connection_id, rest) = plaintext.split_at_checked(start).ok_or(Error::Malformed)?;
    let mut reader = Reader(rest);
    let id = CredentialId::read(&mut reader)?;
    let reference = reader.since(Reader(rest));
    let proof = reader.bytes()?;
    cbor::require(SIGNS || proof.len() == step.suite.symmetric.mac_len)?;
    let ead = EadItems::parse(reader.0, step.config.ead_labels)?;
    let credential = step.accept(&step.claim(id, ead.clone(), SIGNS))?;

    let bytes = credential.bytes();
    let covered = Covered { connection_id, reference, credential: bytes, ead: reader.0 };
    if SIGNS {
        check_signature(step, labels, &credential, &covered, proof)?;
    } else {
        check_mac(step, labels, &credential, &covered, proof)?;
    }
    step.state.schedule.extend(&[plaintext, &credential::head(bytes), bytes])?;
    Ok(Received::new(Some(credential), ead))
}

fn check_signature(
    step: &mut Step<'_, '_>,
    labels: Labels,
    credential: &Credential<'_>,
    covered: &Covered<'_>,
    signature: &[u8],
) -> Result<(), Error> {
    let algorithm = credential.signature_algorithm();
    let algorithm = algorithm.filter(|algorithm| step.suite.allows(*algorithm));
    let mut verifiers = step.config.verifiers.iter();
    let verifier = verifiers.find(|verifier| Some(verifier.info().id) == algorithm);
    let verifier = verifier.ok_or(Error::UnsuitableKey)?;
    let mut point = [0; _];
    let key = credential.verifying_key(&mut point);
    let verified = covered.with_signed_message(&step.state.schedule, labels.mac, &mut |message| {
        verifier.verify(key, &[], message, signature, step.scratch)
    });
    match verified {
        Err(Fault::Crypto(CryptoError::InvalidSignature)) => Err(Error::AuthenticationFailed),
        other => Ok(other?),
    }
}

fn check_mac(
    step: &mut Step<'_, '_>,
    labels: Labels,
    credential: &Credential<'_>,
    covered: &Covered<'_>,
    mac: &[u8],
) -> Result<(), Error> {
    let (schedule, (ephemeral, _)) =
        (&mut step.state.schedule, key_pair_in(step.storage, step.suite)?);
    let key = credential.static_key(step.suite.exchange.info().id);
    mix_static(schedule, step.suite, labels, ephemeral, key.ok_or(Error::UnsuitableKey)?)?;
    ephemeral.zeroize();
    let mut expected = Key::zeroed(step.suite.symmetric.mac_len);
    covered.mac(schedule, labels.mac, expected.get_mut())?;
    if same_secrets(expected.get(), mac) { Ok(()) } else { Err(Error::AuthenticationFailed) }
}

#[inline(never)]
fn mix_static(
    schedule: &mut Schedule,
    suite: &Suite<'_>,
    labels: Labels,
    secret_key: &[u8],
    public_key: &[u8],
) -> Result<(), Fault> {
    let curve = suite.exchange.curve().ok_or(Fault::NoUsableSuite)?;
    let mut shared = Key::zeroed(curve.info().shared_secret_len);
    curve.agree(secret_key, public_key, shared.get_mut())?;
    schedule.mix(labels.salt, shared.get())
}

/// The encoded parts that `MAC_2` or `MAC_3` covers.
pub(super) struct Covered<'a> {
    /// Nothing in message 3 of methods 0 to 3.
    pub connection_id: &'a [u8],
    pub reference: &'a [u8],
    pub credential: &'a [u8],
    pub ead: &'a [u8],
}

impl Covered<'_> {
    #[inline(never)]
    fn mac(&self, schedule: &Schedule, label: i32, out: &mut [u8]) -> Result<(), Fault> {
        out.fill(0);
        self.xor_mac(&schedule.prk, schedule.encoded_transcript(), label, out)
    }

    #[inline(always)]
    pub fn xor_mac(&self, prk: &Prk, transcript: &[u8], label: i32, out: &mut [u8]) -> Done {
        let Self { connection_id, reference, credential, ead } = *self;
        let (map, head) = (self.reference_prefix(), credential::head(credential));
        let context = [connection_id, map, reference, transcript, &head, credential, ead];
        prk.xor(&Head::int(label), &context, out)
    }

    /// Hands `operation` the `Sig_structure`, in pieces that stay where they are.
    #[inline(never)]
    fn with_signed_message(
        &self,
        schedule: &Schedule,
        label: i32,
        operation: &mut dyn FnMut(&mut dyn Message) -> Result<(), CryptoError>,
    ) -> Result<(), Fault> {
        let mut mac = Key::zeroed(schedule.prk.symmetric.hash_len as usize);
        self.mac(schedule, label, mac.get_mut())?;
        let (map, hash) = (self.reference_prefix(), schedule.encoded_transcript());
        let (credential_head, credential) = (credential::head(self.credential), self.credential);
        Ok(operation(&mut [
            SIGNATURE1,
            &Head::around(&[map, self.reference]),
            map,
            self.reference,
            &Head::around(&[hash, &credential_head, credential, self.ead]),
            hash,
            &credential_head,
            credential,
            self.ead,
            &Head::bytes(mac.get().len()),
            mac.get(),
        ])?)
    }

    /// What makes the reference a whole `ID_CRED_x`. In a plaintext, a lone `kid` goes without its
    /// map, and one that reads as an integer without its byte string too (section 3.5.3.2).
    #[inline(always)]
    fn reference_prefix(&self) -> &'static [u8] {
        static PREFIX: [u8; 3] = [ONE_PARAMETER, header::KID as u8, 0x41];
        let reader = Reader(self.reference);
        &PREFIX[..if reader.at_map() { 0 } else { 3 - usize::from(reader.at_bytes()) }]
    }
}
