//! Authentication by a shared key (draft-ietf-lake-edhoc-psk). The key exchange is as in any other
//! method, so the key alone opens no session.

use zeroize::Zeroize;

use super::{Done, Initiating, Received, Responding, Written};
use crate::cbor::{self, ENCRYPT0, Head, Reader, Writer, split};
use crate::edhoc::credential::head;
use crate::edhoc::schedule::{Schedule, label};
use crate::edhoc::step::Step;
use crate::edhoc::{
    Config, Credential, CredentialId, Ead, EadItems, Error, Fault, SharedKey, Suite, ead,
};

pub(super) struct ByPsk;

fn preferred<'c>(config: &Config<'c>, suite: &Suite<'_>) -> Option<SharedKey<'c>> {
    config.shared_keys?.preferred().filter(|key| serves(key, config, suite))
}

fn serves(key: &SharedKey<'_>, config: &Config<'_>, suite: &Suite<'_>) -> bool {
    key.hash == suite.symmetric.hash_id && !config.may_have_passed(key.not_after)
}

impl Initiating for ByPsk {
    fn fits(&self, config: &Config<'_>, suite: &Suite<'_>) -> bool {
        preferred(config, suite).is_some()
    }

    fn read_plaintext_2<'m>(
        &self,
        step: &mut Step<'m, '_>,
        plaintext: &'m [u8],
        start: usize,
    ) -> Result<Received<'m>, Error> {
        let ead = plaintext.get(start..).unwrap_or_default();
        let ead = EadItems::parse(ead, step.config.ead_labels)?;
        step.state.schedule.extend(&[plaintext])?;
        Ok(Received::new(None, ead))
    }

    fn write_3(&self, step: &mut Step<'_, '_>, ead: &[Ead<'_>], out: &mut [u8]) -> Done {
        let key = preferred(step.config, step.suite).ok_or(Fault::NoUsableSuite)?;
        step.state.negotiated.acceptance.limit(key.not_after, step.config.clock());
        let id_len = Writer::measure(|writer| _ = writer.identifier(key.kid));
        let sealed_len = ead::len(ead) + step.tag_len;
        let inner_len = id_len + cbor::bytes_len(sealed_len);
        let plaintext_3a = cbor::start_bytes(out, inner_len)?;
        let (id, rest) = split(plaintext_3a, id_len)?;
        Writer::new(id).identifier(key.kid);
        let sealed = cbor::start_bytes(rest, sealed_len)?;
        ead::write(ead, &mut Writer::new(sealed));

        let schedule = &mut step.state.schedule;
        let outer = &mut Schedule::new(schedule.prk.symmetric);
        schedule.fork_into(outer);
        schedule.mix(label::SALT_4E3M, key.secret)?;
        let inner = &mut Schedule::new(schedule.prk.symmetric);
        schedule.fork_into(inner);
        finish(schedule, &key, id, sealed.get(..ead::len(ead)).unwrap_or_default())?;
        protect(inner, &key, id, step.storage, sealed, true)?;
        outer.xor(label::KEYSTREAM_3A, plaintext_3a)
    }
}

impl Responding for ByPsk {
    fn fits(&self, config: &Config<'_>, _: &Suite<'_>) -> bool {
        config.shared_keys.is_some()
    }

    fn own_len(&self, _: &Config<'_>, _: &Suite<'_>) -> Written {
        Ok(0)
    }

    fn write_plaintext_2(
        &self,
        step: &mut Step<'_, '_>,
        ead: &[Ead<'_>],
        plaintext: &mut [u8],
        start: usize,
    ) -> Result<(), Fault> {
        ead::write(ead, &mut Writer::new(split(plaintext, start)?.1));
        step.state.schedule.extend(&[plaintext])
    }

    fn read_3<'m>(
        &self,
        step: &mut Step<'m, '_>,
        plaintext_3a: &'m mut [u8],
    ) -> Result<Received<'m>, Error> {
        // Only a length that no keystream covers makes this fail.
        step.state.schedule.xor(label::KEYSTREAM_3A, plaintext_3a).map_err(|_| Error::Malformed)?;
        let mut reader = Reader(plaintext_3a);
        reader.item()?;
        let id_len = plaintext_3a.len() - reader.0.len();
        let sealed_len = reader.bytes()?.len();
        reader.finish()?;
        let (front, sealed) = split(plaintext_3a, plaintext_3a.len() - sealed_len)?;
        let id = &*split(front, id_len)?.0;
        let CredentialId::Kid(kid) = CredentialId::read(&mut Reader(id))? else {
            return Err(Error::UnknownCredential);
        };

        let (index, key) = open_with_any(step, id, kid, sealed)?;
        step.state.negotiated.acceptance.limit(key.not_after, step.config.clock());
        let plaintext = &*split(sealed, sealed_len.saturating_sub(step.tag_len))?.0;
        finish(&mut step.state.schedule, &key, id, plaintext)?;
        Ok(Received {
            credential: Some(Credential::unread(key.credentials[0])),
            shared_key: Some((kid, index)),
            ead: EadItems::parse(plaintext, step.config.ead_labels)?,
        })
    }
}

/// Finds the key that opens `CIPHERTEXT_3B`, and mixes it into the schedule.
fn open_with_any<'c>(
    step: &mut Step<'c, '_>,
    id: &[u8],
    kid: &[u8],
    sealed: &mut [u8],
) -> Result<(usize, SharedKey<'c>), Error> {
    let keys = step.config.shared_keys.ok_or(Error::NoUsableSuite)?;
    // A cipher wipes what it cannot open, so each key is tried on a copy.
    let (copy, storage) = step.storage.split_at_mut_checked(sealed.len()).ok_or(Error::TooLong)?;
    let candidates = (0..).map_while(|index| Some((index, keys.candidate(kid, index)?)));
    let mut refusal = Error::UnknownCredential;
    for (index, key) in candidates.filter(|(_, key)| serves(key, step.config, step.suite)) {
        let trial = &mut Schedule::new(step.state.schedule.prk.symmetric);
        step.state.schedule.fork_into(trial);
        trial.mix(label::SALT_4E3M, key.secret)?;
        copy.iter_mut().zip(&*sealed).for_each(|(out, byte)| *out = *byte);
        match protect(trial, &key, id, storage, copy, false) {
            Ok(()) => {
                sealed.iter_mut().zip(copy).for_each(|(out, byte)| *out = core::mem::take(byte));
                step.state.schedule.prk.set(&trial.prk);
                return Ok((index, key));
            }
            Err(Fault::AuthenticationFailed) => refusal = Error::AuthenticationFailed,
            // The peer's message has taken the storage that the credentials need.
            Err(Fault::BufferTooSmall) => return Err(Error::TooLong),
            Err(fault) => return Err(fault.into()),
        }
    }
    Err(refusal)
}

/// Seals or opens `CIPHERTEXT_3B`. Its associated data, which is built in `storage`, holds both
/// credentials, and those may hold the key.
fn protect(
    schedule: &Schedule,
    key: &SharedKey<'_>,
    id: &[u8],
    storage: &mut [u8],
    content: &mut [u8],
    seal: bool,
) -> Result<(), Fault> {
    let external = |writer: &mut Writer<'_>| {
        writer.raw(id).raw(schedule.encoded_transcript());
        for credential in key.credentials {
            writer.raw(&head(credential)).raw(credential);
        }
    };
    let mut writer = Writer::new(storage);
    external(writer.raw(ENCRYPT0).raw(&Head::bytes(Writer::measure(external))));
    let Ok(associated) = writer.written() else {
        storage.zeroize();
        return Err(Fault::BufferTooSmall);
    };
    let done = schedule.protect(label::K_3, content, seal, Some(associated));
    associated.zeroize();
    done
}

/// `TH_4`. The key's name enters as the message has it, which is what the draft's trace does.
fn finish(
    schedule: &mut Schedule,
    key: &SharedKey<'_>,
    id: &[u8],
    plaintext_3b: &[u8],
) -> Result<(), Fault> {
    let [initiator, responder] = key.credentials;
    schedule.extend(&[id, plaintext_3b, &head(initiator), initiator, &head(responder), responder])
}
