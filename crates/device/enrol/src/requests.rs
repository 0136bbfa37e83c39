//! What a device sends.

use core::ops::Range;

use pqair_crypto::Random;
use pqair_edhoc::client::{Client, Request};
use pqair_pki::request::{self, Proof, Subject};
use pqair_storage::MappedStorage;
use zeroize::Zeroize;

use crate::enrolment::parse;
use crate::keystore::Age;
use crate::{Enrolment, Error, NewKey, Operation};

/// CoAP's number for `application/pkcs10` (RFC 9148, section 8.1).
const PKCS10: u16 = 286;

impl Enrolment<'_> {
    /// The next request, or the one that waits for its answer.
    pub const fn operation(&self) -> Operation {
        self.operation
    }

    /// Writes the body of the next request, which begins a check-in if none is under way. Returns
    /// its operation, and where in `out` it lies.
    ///
    /// `out` must hold a key pair, and a request of [`request::OVERHEAD`] bytes more than the
    /// subject, the public key and the signature.
    pub fn write_request(
        &mut self,
        storage: &mut dyn MappedStorage,
        random: &mut dyn Random,
        out: &mut [u8],
        scratch: &mut [u32],
    ) -> Result<(Operation, Range<usize>), Error> {
        let body = match self.operation {
            Operation::Challenge | Operation::Enrol | Operation::Renew => {
                self.make_key(storage, random, out, scratch)?;
                self.write_for_key(storage, random, out, scratch)?
            }
            Operation::Link | Operation::Successor => {
                let root = self.credentials(storage).root_id().ok_or(Error::BadCredential)?;
                *out.first_chunk_mut().ok_or(Error::BufferTooSmall)? = root.0;
                0..root.0.len()
            }
            Operation::Path => {
                let ends = self.ends_of_path(storage)?;
                let ends = ends.as_flattened();
                out.get_mut(..ends.len()).ok_or(Error::BufferTooSmall)?.copy_from_slice(ends);
                0..ends.len()
            }
            _ => 0..0,
        };
        Ok((self.operation, body))
    }

    /// Starts the next request on a CoAP client, and writes it in that client's own buffer. Give
    /// its [response](Client::response) to [`read_answer`](Self::read_answer).
    pub fn request_on<K: AsMut<[u8]>, B: AsRef<[u8]> + AsMut<[u8]>>(
        &mut self,
        client: &mut Client<K, B>,
        storage: &mut dyn MappedStorage,
        random: &mut dyn Random,
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        let buffer = client.idle_buffer().map_err(|_| Error::OutOfOrder)?;
        let (operation, body) = self.write_request(storage, random, buffer, scratch)?;
        client.request_in_place(&operation.coap_request(), body).map_err(|_| Error::BufferTooSmall)
    }

    /// A key that has no certificate yet is used again, which spares the flash, and lets the
    /// gateway repeat an answer that was lost.
    fn make_key(
        &mut self,
        storage: &mut dyn MappedStorage,
        random: &mut dyn Random,
        out: &mut [u8],
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        let (new_key, waiting) = (self.new_key, self.keystore.key_pair(storage, Age::New));
        let (secret_len, public_len) = new_key.lens();
        if (waiting.0.len(), waiting.1.len()) == (secret_len, public_len) {
            return Ok(());
        }
        let pair = out.get_mut(..secret_len + public_len);
        let (secret_key, public_key) =
            pair.and_then(|it| it.split_at_mut_checked(secret_len)).ok_or(Error::BufferTooSmall)?;
        match new_key {
            NewKey::Signing(it, _) => it.generate(random, secret_key, public_key, scratch),
            NewKey::Kem(it) => it.generate(random, secret_key, public_key, scratch),
        }?;
        let saved = self.keystore.save_key(storage, Age::New, secret_key, public_key);
        secret_key.zeroize();
        saved
    }

    fn write_for_key(
        &self,
        storage: &dyn MappedStorage,
        random: &mut dyn Random,
        out: &mut [u8],
        scratch: &mut [u32],
    ) -> Result<Range<usize>, Error> {
        let (secret_key, public_key) = self.keystore.key_pair(storage, Age::New);
        let subject = Subject::Name(parse(self.credentials(storage).certificate)?.subject());
        let mut write =
            |proof, out| request::write(subject, public_key, proof, random, out, scratch);
        let written = match self.new_key {
            NewKey::Kem(kem) if self.operation == Operation::Challenge => {
                request::write_kem_key(kem.info().id, public_key, out).map(|len| 0..len)
            }
            NewKey::Kem(kem) => write(Proof::SharedSecret(kem.info().id, self.memo.expose()), out),
            NewKey::Signing(_, signer) => write(Proof::Signature(signer, secret_key), out),
        };
        written.map_err(|error| match error {
            pqair_pki::Error::Crypto(pqair_crypto::Error::BufferLength) => Error::BufferTooSmall,
            pqair_pki::Error::Crypto(error) => error.into(),
            _ => Error::Algorithm,
        })
    }
}

impl Operation {
    /// Its request in CoAP, without the payload.
    pub const fn coap_request(self) -> Request<'static> {
        let request = Request::new(self.method(), self.path());
        match self {
            Self::Enrol | Self::Renew => request.with_content_format(PKCS10),
            _ => request,
        }
    }
}
