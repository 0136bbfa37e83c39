//! How a device proved itself, so that a later trust can judge it again.

use pqair_edhoc::edhoc::{Config, CredentialId, Recalled, Suite};
use pqair_host::{Domains, Peer, digest};
use pqair_pki::{Certificate, UnixTime};

use crate::store::{Row, StoreError, Transaction};

#[derive(Clone)]
pub(super) struct Provenance {
    pub identity: String,
    pub credential: Vec<u8>,
    /// The other certificates that it sent, each after its length in four bytes.
    pub issuers: Vec<u8>,
    pub signs: bool,
    pub suite: String,
}

pub(super) fn name_of(suite: &Suite<'_>) -> String {
    format!("{} {}", suite.number(), suite.exchange().info().id.name())
}

pub(super) fn join<'a>(certificates: impl Iterator<Item = &'a [u8]>) -> Vec<u8> {
    certificates.flat_map(|der| [&(der.len() as u32).to_be_bytes(), der].concat()).collect()
}

impl Provenance {
    /// From a row's first columns: identity, credential, issuers, signs and suite.
    pub(super) fn from_row(row: &Row) -> Self {
        Self {
            identity: row.text(0).into(),
            credential: row.bytes(1).to_vec(),
            issuers: row.bytes(2).to_vec(),
            signs: row.int(3) != 0,
            suite: row.text(4).into(),
        }
    }

    /// Stores the credential and its issuers, each once for all who share it, and gives their digests.
    pub(super) fn store(&self, tx: &mut Transaction<'_>) -> Result<[[u8; 32]; 2], StoreError> {
        let digests = [digest(&self.credential), digest(&self.issuers)];
        for (digest, bytes) in digests.iter().zip([&self.credential, &self.issuers]) {
            let sql = "INSERT INTO pqair_credentials VALUES ($1, $2) ON CONFLICT DO NOTHING";
            tx.execute(sql, &[digest, bytes])?;
        }
        Ok(digests)
    }

    /// For sealing the keys of this row, so that they cannot be given to another device.
    pub(super) fn label(&self, row: &[u8]) -> Vec<u8> {
        let Self { identity, credential, signs, suite, .. } = self;
        let (credential, signs) = (digest(credential), [u8::from(*signs)]);
        join([row, identity.as_bytes(), &credential, &signs, suite.as_bytes()].into_iter())
    }

    /// The device and the end of its welcome, if it would be let in today under the same identity.
    pub(super) fn judge(
        &self,
        config: &Config<'_>,
        domains: &Domains,
    ) -> Result<(Peer, UnixTime), String> {
        if !config.suites().iter().any(|suite| name_of(suite) == self.suite) {
            return Err(format!("its suite, {}, is no longer accepted", self.suite.escape_debug()));
        }
        let (mut chain, mut rest) = (vec![&self.credential[..]], &self.issuers[..]);
        while let Some((len, after)) = rest.split_first_chunk()
            && let Some((der, after)) = after.split_at_checked(u32::from_be_bytes(*len) as usize)
        {
            chain.push(der);
            rest = after;
        }
        let mut space = vec![0; chain.iter().map(|der| der.len() + 8).sum::<usize>() + 8];
        let leaf = Certificate::parse(&self.credential);
        let id = match leaf {
            Ok(_) => CredentialId::of_chain(&chain, &mut space),
            Err(_) => Ok(CredentialId::Ccs(&self.credential)),
        };
        let scratch = &mut vec![0; config.scratch_words()];
        let recalled = id.and_then(|id| config.recall(id, self.signs, scratch));
        let Recalled { credential, not_after, domain, .. } =
            recalled.map_err(|it| it.to_string())?;
        let peer = domains.name(Peer::of(&credential), domain);
        if credential.bytes() != self.credential || peer.identity() != self.identity {
            return Err("its credential now has another identity".into());
        }
        // Not every `Trust` reads the dates of its certificates.
        Ok((peer, leaf.map_or(not_after, |it| not_after.min(it.not_after()))))
    }
}
