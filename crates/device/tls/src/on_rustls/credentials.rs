//! An end's own certificate, and its signature of the handshake.

use alloc::boxed::Box;
use alloc::sync::Arc;
use alloc::vec;
use alloc::vec::Vec;

use pqair_crypto::signature::Signer;
use rustls::pki_types::CertificateDer;
use rustls::sign::{self, CertifiedKey, SigningKey, SingleCertAndKey};
use rustls::{SignatureAlgorithm, SignatureScheme};

use super::trust::{parse, parse_all};
use crate::{Error, Platform, code, device, signature};

/// A certificate, the issuers that are sent with it, and its key.
#[derive(Clone)]
pub struct Credentials {
    chain: Vec<CertificateDer<'static>>,
    key: Key,
    /// Whether the key is of category 3 or 5, which AES-128 would undercut.
    pub(crate) is_strong: bool,
}

#[derive(Clone)]
struct Key {
    signer: &'static dyn Signer,
    secret: Arc<dyn AsRef<[u8]> + Send + Sync>,
    scheme: SignatureScheme,
    pads: bool,
}

impl Credentials {
    /// `chain` is the DER of the certificate, then of any issuers that the peer lacks.
    /// `secret_key` has the form that `signer` takes. Static slices stay where they are, in flash.
    pub fn new(
        chain: impl IntoIterator<Item = impl Into<CertificateDer<'static>>>,
        signer: &'static dyn Signer,
        secret_key: impl AsRef<[u8]> + Send + Sync + 'static,
    ) -> Result<Self, Error> {
        let chain: Vec<_> = chain.into_iter().map(Into::into).collect();
        let leaf = *parse_all(&chain)?.first().ok_or(Error::NothingToOffer)?;
        let public_key = leaf.public_key();
        let (id, scheme) = code::of_key(public_key).map_err(|cause| Error::about(&leaf, cause))?;
        let fits = id == signer.info().id && secret_key.as_ref().len() == signer.secret_key_len();
        let scheme = scheme.filter(|_| fits).ok_or(Error::WrongSigner)?.into();
        let pads = public_key.is_padded_falcon();
        let is_strong = public_key.category() >= Some(3);
        let key = Key { signer, secret: Arc::new(secret_key), scheme, pads };
        Ok(Self { chain, key, is_strong })
    }

    /// The same for a device's client. `keep` gives the list of the chain a home.
    pub fn for_device<'a>(
        &'a self,
        keep: impl FnOnce(Vec<&'a [u8]>) -> &'a [&'a [u8]],
    ) -> Result<device::Credentials<'a>, device::Error> {
        let chain = keep(self.chain.iter().map(|der| &der[..]).collect());
        device::Credentials::new(chain, self.key.signer, (*self.key.secret).as_ref())
    }

    /// Gives the key alone in the place of the chain (RFC 7250).
    pub(crate) fn raw_key(&self, platform: &'static Platform) -> Result<Arc<CertifiedKey>, Error> {
        let leaf = parse(self.chain.first().ok_or(Error::NothingToOffer)?)?;
        let chain = vec![leaf.public_key().der().to_vec().into()];
        Ok(Self { chain, key: self.key.clone(), ..*self }.certified_key(platform))
    }

    pub(crate) fn certified_key(self, platform: &'static Platform) -> Arc<CertifiedKey> {
        Arc::new(CertifiedKey::new(self.chain, Arc::new(Signing { key: self.key, platform })))
    }

    pub(crate) fn resolver(self, platform: &'static Platform) -> Arc<SingleCertAndKey> {
        Arc::new(self.certified_key(platform).into())
    }
}

#[derive(Clone)]
struct Signing {
    key: Key,
    platform: &'static Platform,
}

super::opaque_debug!(Credentials, Signing);

impl SigningKey for Signing {
    fn choose_scheme(&self, offered: &[SignatureScheme]) -> Option<Box<dyn sign::Signer>> {
        offered.contains(&self.key.scheme).then(|| Box::new(self.clone()) as _)
    }

    /// Only TLS 1.2 looks at this.
    fn algorithm(&self) -> SignatureAlgorithm {
        SignatureAlgorithm::Anonymous
    }
}

impl sign::Signer for Signing {
    fn sign(&self, message: &[u8]) -> Result<Vec<u8>, rustls::Error> {
        let Key { signer, secret, pads, .. } = &self.key;
        let (key, random) = ((*signer, (**secret).as_ref(), *pads), &mut { *self.platform });
        let mut out = vec![0; signature::max_len(*signer)];
        let len =
            signature::sign(key, random, message, &mut out, &mut vec![0; signer.scratch_words()]);
        out.truncate(len.map_err(|error| Error::Crypto(error).through_rustls())?);
        Ok(out)
    }

    fn scheme(&self) -> SignatureScheme {
        self.key.scheme
    }
}
