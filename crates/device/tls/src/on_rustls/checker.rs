//! The checks on a peer's certificate and signature, as rustls calls them.

use alloc::vec;
use alloc::vec::Vec;

use pqair_pki::{Host, Purpose};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::pki_types::{CertificateDer, IpAddr, ServerName, UnixTime};
use rustls::server::danger::{ClientCertVerified, ClientCertVerifier};
use rustls::{
    DigitallySignedStruct, DistinguishedName, PeerIncompatible, PeerMisbehaved, SignatureScheme,
};

use super::trust::parse;
use crate::{Error, Platform, Trust, code};

/// A [`Trust`] as rustls calls it.
pub(crate) struct Checker {
    pub trust: Trust,
    pub platform: &'static Platform,
    /// The CAs that a client's hello names.
    pub named: Vec<DistinguishedName>,
}

super::opaque_debug!(Checker);

impl Checker {
    pub fn new(trust: Trust, platform: &'static Platform) -> Self {
        Self { trust, platform, named: Vec::new() }
    }

    /// Gives the chain's last valid second, and its anchor unless its leaf is pinned.
    pub fn recheck(
        &self,
        chain: &[CertificateDer<'_>],
        purpose: Purpose,
    ) -> Result<(pqair_pki::UnixTime, Option<&CertificateDer<'static>>), Error> {
        let chain = chain.split_first().ok_or(Error::NoCertificate)?;
        let (end, anchor) = self.trust.verify(chain, self.platform.clock(), purpose, None)?;
        Ok((end, anchor.filter(|_| self.trust.pin(chain.0).is_none())))
    }

    fn check_chain(
        &self,
        chain: (&CertificateDer<'_>, &[CertificateDer<'_>]),
        purpose: Purpose,
        host: Option<Host<'_>>,
    ) -> Result<(), rustls::Error> {
        let verified = self.trust.verify(chain, self.platform.clock(), purpose, host);
        verified.map(drop).map_err(Error::through_rustls)
    }

    fn check_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signed: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        let leaf = parse(leaf).map_err(Error::through_rustls)?;
        let refuse = |cause| Error::about(&leaf, cause).through_rustls();
        #[cfg(feature = "std")]
        if self.trust.host_crls.is_some()
            && let Some((key, scheme)) = super::public_ca::find(leaf.public_key(), signed.scheme)
        {
            let verified = key.verify(scheme, message, signed.signature());
            verified.map_err(|_| Error::BadSignature.through_rustls())?;
            return Ok(HandshakeSignatureValid::assertion());
        }
        let (id, scheme) = code::of_key(leaf.public_key()).map_err(refuse)?;
        let verifier = self.trust.verifiers.iter().find(|verifier| verifier.info().id == id);
        let Some(&verifier) = verifier.filter(|_| scheme == Some(signed.scheme.into())) else {
            return Err(PeerMisbehaved::SignedHandshakeWithUnadvertisedSigScheme.into());
        };
        let scratch = &mut vec![0; verifier.scratch_words()];
        match leaf.public_key().check_signature(verifier, message, signed.signature(), scratch) {
            Ok(()) => Ok(HandshakeSignatureValid::assertion()),
            Err(pqair_pki::Error::BadSignature) => Err(Error::BadSignature.through_rustls()),
            Err(cause) => Err(refuse(cause)),
        }
    }

    fn schemes(&self) -> Vec<SignatureScheme> {
        let mut schemes = Vec::new();
        let all = self.trust.verifiers.iter().flat_map(|it| it.info().id.tls_schemes());
        let all = all.flatten();
        #[cfg(feature = "std")]
        let all = all.chain(self.trust.host_crls.iter().flat_map(|_| super::public_ca::SCHEMES));
        for scheme in all.map(SignatureScheme::from) {
            if !schemes.contains(&scheme) {
                schemes.push(scheme);
            }
        }
        // Those of the named CAs go first, since a root and its successor share their name.
        for ca in self.trust.anchors.iter().take(self.named.len()).flat_map(parse) {
            let own = ca.public_key().algorithm().map(|id| id.tls_schemes()).unwrap_or_default();
            if let Some(at) = schemes.iter().position(|it| own.contains(&Some(u16::from(*it)))) {
                schemes[..=at].rotate_right(1);
            }
        }
        schemes
    }
}

/// What the checkers of clients and of servers have alike.
macro_rules! signature_checks {
    () => {
        fn verify_tls12_signature(
            &self,
            _: &[u8],
            _: &CertificateDer<'_>,
            _: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            Err(PeerIncompatible::Tls12NotOfferedOrEnabled.into())
        }

        fn verify_tls13_signature(
            &self,
            message: &[u8],
            leaf: &CertificateDer<'_>,
            signed: &DigitallySignedStruct,
        ) -> Result<HandshakeSignatureValid, rustls::Error> {
            self.check_signature(message, leaf, signed)
        }

        fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
            self.schemes()
        }
    };
}

impl ServerCertVerifier for Checker {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        _ocsp_response: &[u8],
        _: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let host = match name {
            ServerName::DnsName(name) => Host::Name(name.as_ref()),
            ServerName::IpAddress(IpAddr::V4(it)) => Host::Address((*it.as_ref()).into()),
            ServerName::IpAddress(IpAddr::V6(it)) => Host::Address((*it.as_ref()).into()),
            _ => return Err(rustls::Error::UnsupportedNameType),
        };
        self.check_chain((leaf, others), Purpose::Server, Some(host))?;
        Ok(ServerCertVerified::assertion())
    }

    fn root_hint_subjects(&self) -> Option<&[DistinguishedName]> {
        Some(&self.named[..]).filter(|named| !named.is_empty())
    }

    signature_checks!();
}

impl ClientCertVerifier for Checker {
    fn root_hint_subjects(&self) -> &[DistinguishedName] {
        &[]
    }

    fn verify_client_cert(
        &self,
        leaf: &CertificateDer<'_>,
        others: &[CertificateDer<'_>],
        _: UnixTime,
    ) -> Result<ClientCertVerified, rustls::Error> {
        self.check_chain((leaf, others), Purpose::Client, None)?;
        Ok(ClientCertVerified::assertion())
    }

    signature_checks!();
}
