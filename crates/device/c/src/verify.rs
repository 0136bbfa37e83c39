//! Verifying a message that is read in pieces, such as an update in external flash.

use core::ffi::{c_int, c_void};

use pqair_crypto::signature::{Message, SignatureInfo, Verifier};
use pqair_crypto::{Error, ecdsa_p256};

use crate::algorithms::pqair_verifier;
use crate::error::{Coded, PQAIR_ERROR_NULL, PQAIR_ERROR_OVERLAP};
use crate::memory::{pqair_bytes, pqair_scratch};
use crate::overlap::{Span, apart};
use crate::state::on;

/// A message, which is read once from its start.
#[repr(C)]
pub struct pqair_reader {
    /// Points `piece` at the next bytes, which stay until the next call, and returns 0. An empty
    /// piece ends the message. Any other result is a failure.
    next: Option<extern "C" fn(context: *mut c_void, piece: &mut pqair_bytes) -> c_int>,
    context: *mut c_void,
}

/// A message on its way to a verifier.
struct StreamedMessage<'a> {
    reader: &'a pqair_reader,
    scratch: Span,
    /// Whether a piece has lain in the scratch.
    has_overlapped: bool,
}

impl Message for StreamedMessage<'_> {
    fn read(&mut self, sink: &mut dyn FnMut(&[u8])) -> Result<(), Error> {
        loop {
            let mut piece = pqair_bytes::of(&[]);
            let &pqair_reader { next, context } = self.reader;
            let is_read = next.is_some_and(|next| next(context, &mut piece) == 0);
            self.has_overlapped = apart(&[self.scratch], &[piece.span()]).is_err();
            if self.has_overlapped {
                return Err(Error::UnreadableMessage);
            }
            match piece.get() {
                Ok([]) if is_read => return Ok(()),
                Ok(piece) if is_read => sink(piece),
                _ => return Err(Error::UnreadableMessage),
            }
        }
    }
}

/// Also takes a signature in DER, as `pki sign` and OpenSSL write it. As a verifier of its own, it
/// costs nothing to a program that names no ECDSA.
pub(crate) struct EcdsaInEitherForm;

impl Verifier for EcdsaInEitherForm {
    fn info(&self) -> &SignatureInfo {
        ecdsa_p256::VERIFIER.info()
    }

    fn scratch_words(&self) -> usize {
        ecdsa_p256::VERIFIER.scratch_words()
    }

    fn verify(
        &self,
        public_key: &[u8],
        context: &[u8],
        message: &mut dyn Message,
        signature: &[u8],
        scratch: &mut [u32],
    ) -> Result<(), Error> {
        let unwrapped = pqair_pki::signature::bare(signature);
        let signature = unwrapped.as_ref().map_or(signature, |it| it);
        ecdsa_p256::VERIFIER.verify(public_key, context, message, signature, scratch)
    }
}

/// Returns `PQAIR_OK` only if `signature` is the key's signature of the message. `context` is that
/// of FIPS 204, and may be empty. ECDSA's signature may be r and s, or their DER.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_verify(
    verifier: Option<&pqair_verifier>,
    public_key: pqair_bytes,
    context: pqair_bytes,
    message: Option<&pqair_reader>,
    signature: pqair_bytes,
    scratch: pqair_scratch,
) -> c_int {
    on(verifier, |&pqair_verifier(verifier)| {
        let reader = message.filter(|it| it.next.is_some()).ok_or(PQAIR_ERROR_NULL)?;
        let mut message =
            StreamedMessage { reader, scratch: scratch.span(), has_overlapped: false };
        apart(&[message.scratch], &[public_key.span(), context.span(), signature.span()])?;
        let scratch = scratch.at_least(verifier.scratch_words())?;
        let (key, context, signature) = (public_key.get()?, context.get()?, signature.get()?);
        let verified = verifier.verify(key, context, &mut message, signature, scratch);
        if message.has_overlapped {
            Err(PQAIR_ERROR_OVERLAP)
        } else {
            verified.map_err(Coded::code)
        }
    })
}
