use pqair_crypto::Secret;
use pqair_crypto::kem::{Decapsulator, MAX_SHARED_SECRET_LEN};
use pqair_crypto::signature::{KeyGenerator, Signer};
use pqair_pki::{Certificate, Clock, UnixTime};
use pqair_storage::{MappedStorage, Slot};

use crate::keystore::{Age, Keystore, Part};
use crate::{Credentials, Error, Operation};

/// The algorithm of the keys that a device makes for itself. Its present key may have another.
#[derive(Clone, Copy)]
pub enum NewKey<'a> {
    /// They sign. The signer takes secret keys in the form that the generator writes.
    Signing(&'a dyn KeyGenerator, &'a dyn Signer),
    /// They are a KEM's.
    Kem(&'a dyn Decapsulator),
}

impl NewKey<'_> {
    /// Words of scratch for a request. An answer also needs that of each verifier.
    pub fn scratch_words(self) -> usize {
        match self {
            Self::Signing(generator, it) => generator.scratch_words().max(it.scratch_words()),
            Self::Kem(it) => it.scratch_words(),
        }
    }

    /// Bytes of a secret key, and of a public key.
    pub(crate) fn lens(self) -> (usize, usize) {
        match self {
            Self::Signing(it, _) => (it.secret_key_len(), it.info().public_key_len),
            Self::Kem(it) => (it.secret_key_len(), it.info().public_key_len),
        }
    }
}

/// What follows an answer.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Next {
    /// Send the next request, on the same connection.
    Request,
    /// The [credentials](Enrolment::credentials) have changed. Drop the connection, with any stored
    /// context, ticket or resumption key, and send the next request on a new one.
    Reconnect,
    /// The check-in is over, and the connection is the application's.
    Done,
}

/// What may be on trial, as bits.
pub(crate) const CREDENTIAL: u8 = 1;
pub(crate) const ROOT: u8 = 2;

/// What one check-in has done so far, and what it has yet to do.
#[derive(Default)]
pub(crate) struct CheckIn {
    pub has_renewed: bool,
    pub has_seen_stale_connection: bool,
    pub is_root_replaced: bool,
    pub only_enrols: bool,
}

/// A device's credentials in flash, and the check-ins that replace them.
///
/// A check-in asks for the date, renews if that is due, and then fetches the root's successor if
/// there is one. Whatever is new is on trial: the old stays until the gateway has answered on a
/// connection that rests on the new. An old credential also stays until the root is seen to vouch for
/// the new one, since the gateway's word is only as good as its key.
///
/// Writing a request and reading an answer are both slow: they may run a public-key operation, and
/// write to flash.
pub struct Enrolment<'a> {
    pub(crate) new_key: NewKey<'a>,
    pub(crate) keystore: Keystore,
    pub(crate) date: UnixTime,
    /// The next request, or the one that waits for its answer.
    pub(crate) operation: Operation,
    pub(crate) check_in: CheckIn,
    /// What is on trial and has failed, so that its predecessor serves.
    pub(crate) set_aside: u8,
    /// Whether a check-in has ended since then, so that the next one tries again.
    pub(crate) retries_trial: bool,
    pub(crate) is_renewal_asked: bool,
    /// From one answer to the next: a KEM's shared secret, or the hash of the successor's key.
    pub(crate) memo: Secret<MAX_SHARED_SECRET_LEN>,
}

/// When to renew a certificate: after 66% to 79% of its life. The share follows from its serial
/// number, so that the devices of one batch do not all come on one day.
pub fn renewal_due(certificate: &Certificate<'_>) -> UnixTime {
    let (start, end) = (certificate.not_before().as_secs(), certificate.not_after().as_secs());
    let in_256 = 170 + u64::from(certificate.serial_number().last().map_or(0, |last| last >> 3));
    UnixTime::from_secs(start + ((end.saturating_sub(start) * in_256) >> 8))
}

impl<'a> Enrolment<'a> {
    /// Finds the credentials in the [`SLOTS`](crate::SLOTS) slots from `first` on. Where there are
    /// none, as at the first start, it stores `initial`.
    ///
    /// `date` is one that has surely passed, such as the firmware's build time. No date of the
    /// gateway's is kept, so a wrong one does not outlive a reset.
    pub fn open(
        storage: &mut dyn MappedStorage,
        first: Slot,
        initial: &Credentials<'_>,
        new_key: NewKey<'a>,
        date: UnixTime,
    ) -> Result<Self, Error> {
        if let NewKey::Signing(generator, signer) = new_key
            && (generator.info().id, generator.secret_key_len())
                != (signer.info().id, signer.secret_key_len())
        {
            return Err(Error::Algorithm);
        }
        let keystore = Keystore::open(storage, first, initial)?;
        parse(keystore.read(storage, Part::Certificate, Age::Kept))?;
        // The first connection may rest on a context that was stored under the old root.
        let retries_trial = keystore.get(Part::Root, Age::New).is_some();
        Ok(Self {
            new_key,
            keystore,
            date,
            operation: Operation::Status,
            check_in: CheckIn::default(),
            set_aside: 0,
            retries_trial,
            is_renewal_asked: false,
            memo: Secret::zeroed(),
        })
    }

    /// What to connect with. They lie in the storage, so ask again after each call that takes it.
    pub fn credentials<'s>(&self, storage: &'s dyn MappedStorage) -> Credentials<'s> {
        let (own, keystore) = (self.age(CREDENTIAL), &self.keystore);
        Credentials {
            certificate: keystore.read(storage, Part::Certificate, own),
            secret_key: keystore.key_pair(storage, own).0,
            root: keystore.read(storage, Part::Root, self.age(ROOT)),
        }
    }

    /// The date that the gateway last gave. Until then, one that is known to have passed.
    pub const fn date(&self) -> UnixTime {
        self.date
    }

    /// The same, for a [`Policy`](pqair_pki::Policy).
    pub const fn clock(&self) -> Clock {
        Clock::NoEarlierThan(self.date)
    }

    /// When the present certificate is [due](renewal_due). The first check-in after that renews it.
    pub fn renewal_due(&self, storage: &dyn MappedStorage) -> Result<UnixTime, Error> {
        Ok(renewal_due(&parse(self.credentials(storage).certificate)?))
    }

    /// Whether a new credential or root has yet to take the old one's place.
    pub fn is_on_trial(&self) -> bool {
        self.on_trial() != 0
    }

    /// Makes the next check-in renew, whether or not that is due.
    pub fn renew_early(&mut self) {
        self.is_renewal_asked = true;
    }

    /// The same, for a key pair that was made elsewhere. It must be of the [`NewKey`]'s algorithm.
    pub fn renew_with(
        &mut self,
        storage: &mut dyn MappedStorage,
        secret_key: &[u8],
        public_key: &[u8],
    ) -> Result<(), Error> {
        if (secret_key.len(), public_key.len()) != self.new_key.lens() {
            return Err(Error::Algorithm);
        }
        // The gateway may know the device by that credential already.
        if self.on_trial() & CREDENTIAL != 0 {
            return Err(Error::OutOfOrder);
        }
        self.renew_early();
        self.keystore.save_key(storage, Age::New, secret_key, public_key)
    }

    /// Call this in place of a [reconnection](Next::Reconnect), to finish the check-in on the old
    /// connection. The next check-in tries what is new.
    pub fn postpone_trial(&mut self) {
        self.set_aside = self.on_trial();
    }

    /// Call this after any failure, of the connection or of the check-in, and then reconnect with
    /// the [credentials](Self::credentials). It returns whether those are yet to be tried. If not,
    /// the check-in is over.
    ///
    /// Nothing is erased, since anyone can make a connection fail.
    pub fn fall_back(&mut self) -> bool {
        let (has_connected, has_renewed) =
            (self.operation != Operation::Status, self.check_in.has_renewed);
        self.finish();
        if has_connected {
            return false;
        }
        // The next subset of what is on trial, and after the last the empty one.
        let on_trial = self.on_trial();
        self.set_aside = (self.set_aside | !on_trial).wrapping_add(1) & on_trial;
        self.retries_trial = false;
        self.check_in.has_renewed = has_renewed && self.set_aside == ROOT;
        self.set_aside != 0
    }

    pub(crate) fn finish(&mut self) {
        (self.operation, self.check_in) = (Operation::Status, CheckIn::default());
        self.retries_trial = self.set_aside != 0;
        self.memo.wipe();
    }

    pub(crate) fn on_trial(&self) -> u8 {
        let has_new = |part| u8::from(self.keystore.get(part, Age::New).is_some());
        (has_new(Part::Certificate) * CREDENTIAL) | (has_new(Part::Root) * ROOT)
    }

    /// Which credential, or which root, serves now.
    pub(crate) fn age(&self, what: u8) -> Age {
        let part = if what == ROOT { Part::Root } else { Part::Certificate };
        // There is no way back once the old one's erasure has begun, even if that has failed.
        let is_set_aside =
            self.set_aside & what != 0 && self.keystore.get(part, Age::Kept).is_some();
        if self.on_trial() & what != 0 && !is_set_aside { Age::New } else { Age::Kept }
    }
}

impl core::fmt::Debug for Enrolment<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Enrolment").field("operation", &self.operation).finish_non_exhaustive()
    }
}

/// One of the device's own certificates.
pub(crate) fn parse(der: &[u8]) -> Result<Certificate<'_>, Error> {
    Certificate::parse(der).map_err(|_| Error::BadCredential)
}
