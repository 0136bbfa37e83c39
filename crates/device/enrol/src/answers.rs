//! What a device makes of its gateway's answers.

use pqair_crypto::hash::{SHA256_LEN, sha256};
use pqair_crypto::signature::Verifier;
use pqair_edhoc::coap::Code;
use pqair_pki::{Certificate, Policy, certs_only};
use pqair_storage::MappedStorage;

use crate::enrolment::{CREDENTIAL, ROOT, parse};
use crate::keystore::{Age, Part};
use crate::{Enrolment, Error, NewKey, Next, Operation, Status, renewal_due};

impl Enrolment<'_> {
    /// Takes the answer to the last request. It must have come on a connection on which the gateway
    /// has proved who it is. After an error, [fall back](Self::fall_back).
    ///
    /// `verifiers` are those of the root, of any CA between it and the device's certificate, and of
    /// any successor that the device is to follow.
    pub fn read_answer(
        &mut self,
        storage: &mut dyn MappedStorage,
        (code, body): (Code, &[u8]),
        verifiers: &[&dyn Verifier],
        scratch: &mut [u32],
    ) -> Result<Next, Error> {
        match self.operation {
            Operation::Enrol | Operation::Renew if self.dooms_key(code) => {
                self.keystore.remove(storage, Part::Key, Age::New)?;
                Err(Error::Refused(code))
            }
            _ if !code.is_success() => Err(Error::Refused(code)),
            Operation::Challenge => self.read_challenge(storage, body, scratch),
            Operation::Enrol | Operation::Renew => self.read_certificate(storage, body),
            Operation::Link => self.read_link(storage, body, verifiers, scratch),
            Operation::Successor => self.read_successor(storage, body, verifiers, scratch),
            Operation::Path => self.read_path(storage, body, verifiers, scratch),
            _ => self.read_status(storage, body, verifiers, scratch),
        }
    }

    /// Whether the next request needs another key. A 4.03 may be about the connection's credential,
    /// which the use of the new one has spent. So a key that has a certificate goes only if it is revoked.
    fn dooms_key(&self, code: Code) -> bool {
        code == Code::CONFLICT || code == Code::FORBIDDEN && self.on_trial() & CREDENTIAL == 0
    }

    #[inline(never)]
    fn read_status(
        &mut self,
        storage: &mut dyn MappedStorage,
        body: &[u8],
        verifiers: &[&dyn Verifier],
        scratch: &mut [u32],
    ) -> Result<Next, Error> {
        let status = Status::parse(body).ok_or(Error::BadAnswer)?;
        self.date = status.date;
        if core::mem::take(&mut self.retries_trial) {
            self.set_aside = 0;
            return Ok(Next::Reconnect);
        }
        let own = self.credentials(storage);
        if !digest(own.certificate).starts_with(&status.thumbprint) {
            return match core::mem::replace(&mut self.check_in.has_seen_stale_connection, true) {
                true => Err(Error::StaleConnection),
                false => Ok(Next::Reconnect),
            };
        }
        let is_due = status.must_renew || renewal_due(&parse(own.certificate)?) <= status.date;
        self.check_in.is_root_replaced = own.root_id().is_some_and(|root| status.replaces(root));
        self.check_in.only_enrols = status.only_enrols;
        self.end_trials(storage, verifiers, scratch)?;

        // The gateway says whether a certificate that has failed still stands, or gives another.
        let has_failed = self.on_trial() & CREDENTIAL != 0 && self.age(CREDENTIAL) == Age::Kept;
        let wants = is_due || self.is_renewal_asked || has_failed;
        if !status.issues && core::mem::take(&mut self.is_renewal_asked) {
            return Err(Error::NoIssuer);
        }
        if !(wants && status.issues) || self.check_in.has_renewed {
            return Ok(self.turn_to_root());
        }
        Ok(match self.new_key {
            NewKey::Kem(_) => self.ask(Operation::Challenge),
            NewKey::Signing(..) => self.ask_for_certificate(),
        })
    }

    fn ask(&mut self, operation: Operation) -> Next {
        self.operation = operation;
        Next::Request
    }

    fn ask_for_certificate(&mut self) -> Next {
        self.ask(if self.check_in.only_enrols { Operation::Enrol } else { Operation::Renew })
    }

    fn turn_to_root(&mut self) -> Next {
        if self.check_in.is_root_replaced { self.ask(Operation::Link) } else { self.done() }
    }

    /// The path comes last, when it is shortest, and when its failure holds nothing else up.
    fn done(&mut self) -> Next {
        if self.age(CREDENTIAL) == Age::New {
            return self.ask(Operation::Path);
        }
        self.finish();
        Next::Done
    }

    #[inline(never)]
    fn read_path(
        &mut self,
        storage: &mut dyn MappedStorage,
        body: &[u8],
        verifiers: &[&dyn Verifier],
        scratch: &mut [u32],
    ) -> Result<Next, Error> {
        let cas = certs_only::read(body).map_err(|_| Error::BadAnswer)?;
        self.check_new_certificate(storage, cas, verifiers, scratch)
            .map_err(Error::NotUnderRoot)?;
        self.drop_old_credential(storage)?;
        self.finish();
        Ok(Next::Done)
    }

    /// Tries what has just been stored, and says so. Once a trial has failed, no other begins
    /// before the next check-in, so that each check-in ends.
    fn begins_trial(&mut self, what: u8) -> bool {
        if self.set_aside != 0 {
            self.set_aside |= what;
            return false;
        }
        (self.operation, self.check_in.has_seen_stale_connection) = (Operation::Status, false);
        true
    }

    fn read_challenge(
        &mut self,
        storage: &dyn MappedStorage,
        ciphertext: &[u8],
        scratch: &mut [u32],
    ) -> Result<Next, Error> {
        let NewKey::Kem(kem) = self.new_key else { return Err(Error::OutOfOrder) };
        if ciphertext.len() != kem.info().ciphertext_len {
            return Err(Error::BadAnswer);
        }
        let (secret_key, public_key) = self.keystore.key_pair(storage, Age::New);
        kem.decapsulate(secret_key, public_key, ciphertext, self.memo.expose_mut(), scratch)?;
        Ok(self.ask_for_certificate())
    }

    #[inline(never)]
    fn read_certificate(
        &mut self,
        storage: &mut dyn MappedStorage,
        body: &[u8],
    ) -> Result<Next, Error> {
        let public_key = self.keystore.key_pair(storage, Age::New).1;
        let mut sent = certs_only::read(body).map_err(|_| Error::BadAnswer)?;
        let new = sent.find_map(|der| {
            Certificate::parse(der).ok().filter(|it| it.public_key().bytes() == public_key)
        });
        let subject = parse(self.credentials(storage).certificate)?.subject();
        let new = new.filter(|it| it.subject() == subject && it.not_after() >= self.date);
        let new = new.ok_or(Error::WrongCertificate)?.der();
        if new != self.keystore.read(storage, Part::Certificate, Age::New) {
            self.keystore.save(storage, Part::Certificate, Age::New, &[new])?;
        }
        self.memo.wipe();
        (self.check_in.has_renewed, self.is_renewal_asked) = (true, false);
        Ok(if self.begins_trial(CREDENTIAL) { Next::Reconnect } else { self.turn_to_root() })
    }

    /// The link is RFC 4210's NewWithOld (section 4.4.1).
    #[inline(never)]
    fn read_link(
        &mut self,
        storage: &dyn MappedStorage,
        body: &[u8],
        verifiers: &[&dyn Verifier],
        scratch: &mut [u32],
    ) -> Result<Next, Error> {
        let link = &Certificate::parse(body).map_err(|_| Error::BadAnswer)?;
        let roots = [parse(self.credentials(storage).root)?];
        let [root] = &roots;
        // Under another name it is an intermediate CA, and from an earlier date a predecessor.
        if !link.is_ca()
            || link.subject() != root.subject()
            || link.public_key() == root.public_key()
            || link.not_before() < root.not_before()
        {
            return Err(Error::NotASuccessor);
        }
        // This also refuses a classical successor to a post-quantum root.
        let policy = Policy::new(&roots, verifiers, self.clock());
        policy.verify(link, &[], scratch).map_err(|it| Error::BadSuccessor(it.cause()))?;
        let on_trial = Certificate::parse(self.keystore.read(storage, Part::Root, Age::New));
        if on_trial.is_ok_and(|it| it.public_key() == link.public_key()) {
            return Ok(self.done());
        }
        *self.memo.expose_mut() = digest(link.public_key().der());
        Ok(self.ask(Operation::Successor))
    }

    #[inline(never)]
    fn read_successor(
        &mut self,
        storage: &mut dyn MappedStorage,
        body: &[u8],
        verifiers: &[&dyn Verifier],
        scratch: &mut [u32],
    ) -> Result<Next, Error> {
        let new = &Certificate::parse(body).map_err(|_| Error::BadAnswer)?;
        if digest(new.public_key().der()) != *self.memo.expose()
            || new.subject() != parse(self.credentials(storage).root)?.subject()
            || new.issuer() != new.subject()
            || !new.is_ca()
        {
            return Err(Error::NotASuccessor);
        }
        new.check_signature(new.public_key(), verifiers, scratch).map_err(Error::BadSuccessor)?;
        self.keystore.save(storage, Part::Root, Age::New, &[body])?;
        Ok(if self.begins_trial(ROOT) { Next::Reconnect } else { self.done() })
    }
}

fn digest(bytes: &[u8]) -> [u8; SHA256_LEN] {
    let mut digest = [0; SHA256_LEN];
    sha256(&[bytes], &mut digest);
    digest
}
