//! Which of its certificates a server shows.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::cmp::Reverse;

use pqair_pki::Certificate;
use rustls::server::{ClientHello, ResolvesServerCert};
use rustls::sign::CertifiedKey;

use super::trust::parse_all;

pub(super) struct Chooser {
    pub keys: Vec<Arc<CertifiedKey>>,
    /// Whether each is a key alone (RFC 7250).
    pub is_raw: bool,
}

super::opaque_debug!(Chooser);

impl ResolvesServerCert for Chooser {
    /// If none fits, the first lets the client say what is wrong (RFC 8446, section 4.4.2.2).
    fn resolve(&self, hello: ClientHello<'_>) -> Option<Arc<CertifiedKey>> {
        match &self.keys[..] {
            [only] => Some(only.clone()),
            keys => keys.iter().min_by_key(|key| Reverse(fit(key, &hello))).cloned(),
        }
    }

    fn only_raw_public_keys(&self) -> bool {
        self.is_raw
    }
}

/// How well a certificate suits a client, with what matters most first.
fn fit(key: &CertifiedKey, hello: &ClientHello<'_>) -> impl Ord + use<> {
    let (offered, chain) = (hello.signature_schemes(), parse_all(&key.cert).unwrap_or_default());
    let place = |certificate: &Certificate<'_>| {
        let schemes = certificate.signature_algorithm().ok()?.tls_schemes();
        offered.iter().position(|scheme| schemes.contains(&Some(u16::from(*scheme))))
    };
    let names = hello.certificate_authorities().unwrap_or_default();
    let named = chain.iter().find(|it| names.iter().any(|name| name.as_ref() == it.issuer().der()));
    (
        key.key.choose_scheme(offered).is_some(),
        // A root's successor has its name, so their algorithms must tell the two apart.
        named.and_then(place).map(Reverse),
        chain.iter().all(|it| place(it).is_some()),
    )
}
