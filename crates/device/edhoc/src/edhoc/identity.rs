//! Our own credential, its secret key, and how we name it to the peer (section 3.5.3).

use pqair_crypto::kem::{Decapsulator, Encapsulator};
use pqair_crypto::signature::Signer;
use pqair_pki::{CaId, Certificate};

use super::trust::{ONE_PARAMETER, SHA256_64, header};
use super::{Credential, Fault};
use crate::cbor::Writer;

/// How `ID_CRED_x` tells the peer which credential is ours.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Reference<'a> {
    /// `kid`: by its [key identifier](Credential::with_kid). The peer must hold it.
    Kid,
    /// `x5t`: a certificate by its [thumbprint](Credential::thumbprint). The peer must hold it.
    Thumbprint,
    /// The credential itself: `x5chain` for a certificate, and `kccs` for a claims set.
    Value,
    /// `x5chain`: the certificate, and then these issuers of it in DER.
    Chain(&'a [&'a [u8]]),
}

#[derive(Clone, Copy)]
pub(super) enum Prover<'a> {
    Signature(&'a dyn Signer),
    StaticDh,
    Kem(&'a dyn Decapsulator, &'a dyn Encapsulator),
    Withheld,
}

/// A credential of ours, with the means to prove it.
#[derive(Clone, Copy)]
pub struct Identity<'a> {
    pub(super) credential: Credential<'a>,
    reference: Reference<'a>,
    pub(super) prover: Prover<'a>,
    pub(super) secret_key: &'a [u8],
}

impl<'a> Identity<'a> {
    /// Proved by a signature. `secret_key` has the form that `signer` takes.
    pub const fn signing(
        credential: Credential<'a>,
        reference: Reference<'a>,
        signer: &'a dyn Signer,
        secret_key: &'a [u8],
    ) -> Self {
        Self { credential, reference, prover: Prover::Signature(signer), secret_key }
    }

    /// Proved by Diffie-Hellman with a static key, on the curve of the suite.
    pub const fn static_dh(
        credential: Credential<'a>,
        reference: Reference<'a>,
        secret_key: &'a [u8],
    ) -> Self {
        Self { credential, reference, prover: Prover::StaticDh, secret_key }
    }

    /// Proved by opening a ciphertext, for [`Method::Kem`](super::Method::Kem). The KEM is that of
    /// the suite. `secret_key` has the form that `decapsulator` takes, and `encapsulator`
    /// challenges the peer.
    pub const fn kem(
        credential: Credential<'a>,
        reference: Reference<'a>,
        (decapsulator, encapsulator): (&'a dyn Decapsulator, &'a dyn Encapsulator),
        secret_key: &'a [u8],
    ) -> Self {
        Self { credential, reference, prover: Prover::Kem(decapsulator, encapsulator), secret_key }
    }

    /// The public half.
    pub const fn credential(&self) -> Credential<'a> {
        self.credential
    }

    /// Whether its certificate, or an issuer that is sent with it, names this CA as its issuer.
    pub fn is_under(&self, ca: CaId) -> bool {
        let issuers = if let Reference::Chain(issuers) = self.reference { issuers } else { &[] };
        let own = self.credential.bytes();
        let mut chain = issuers.iter().chain([&own]).flat_map(|der| Certificate::parse(der));
        chain.any(|certificate| CaId::of_issuer(&certificate) == ca)
    }

    /// The same credential, which no handshake will choose. It keeps its place in a configuration,
    /// and sessions that were begun with it can be resumed.
    #[must_use]
    pub const fn withheld(self) -> Self {
        Self { prover: Prover::Withheld, ..self }
    }

    pub(super) fn scratch_words(&self) -> usize {
        match self.prover {
            Prover::Signature(signer) => signer.scratch_words(),
            Prover::StaticDh | Prover::Withheld => 0,
            Prover::Kem(own, peer) => own.scratch_words().max(peer.scratch_words()),
        }
    }

    /// Bytes of `ID_CRED_x` as a message carries it.
    pub(super) fn reference_len(&self) -> Result<usize, Fault> {
        let mut outcome = Ok(());
        // The length is the same for any thumbprint, and ours may be slow to find.
        let unhashed = Self { credential: self.credential.with_thumbprint([0; 8]), ..*self };
        let len = Writer::measure(|writer| outcome = unhashed.write_reference(writer));
        outcome.map(|()| len)
    }

    pub(super) fn write_reference(&self, writer: &mut Writer<'_>) -> Result<(), Fault> {
        let own = &self.credential;
        let (label, issuers) = match (self.reference, own.is_certificate()) {
            (Reference::Kid, _) => {
                return own
                    .kid()
                    .map(|kid| _ = writer.identifier(kid))
                    .ok_or(Fault::InvalidReference);
            }
            (Reference::Thumbprint, true) => (header::X5T, &[][..]),
            (Reference::Value, true) => (header::X5CHAIN, &[][..]),
            (Reference::Chain(issuers), true) => (header::X5CHAIN, issuers),
            (Reference::Value, false) => (header::KCCS, &[][..]),
            (_, false) => return Err(Fault::InvalidReference),
        };
        let writer = writer.raw(&[ONE_PARAMETER]).int(label);
        if !issuers.is_empty() {
            writer.array(1 + issuers.len());
        }
        let writer = match label {
            header::X5T => writer.array(2).int(SHA256_64).bytes(&own.thumbprint()),
            header::KCCS => writer.raw(own.bytes()),
            _ => writer.bytes(own.bytes()),
        };
        issuers.iter().for_each(|der| _ = writer.bytes(der));
        Ok(())
    }
}

impl core::fmt::Debug for Identity<'_> {
    fn fmt(&self, f: &mut core::fmt::Formatter<'_>) -> core::fmt::Result {
        f.debug_struct("Identity").field("credential", &self.credential).finish_non_exhaustive()
    }
}
