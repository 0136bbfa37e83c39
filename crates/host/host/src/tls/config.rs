use std::path::Path;

use pqair_crypto::kem::KemId;
use pqair_pki::host::{Identity, TrustStore};
use pqair_tls::{ClientConfig, Credentials, Interface, ServerConfig, Trust, host};

use crate::algorithms::Kem;
use crate::error::{Error, Result};
use crate::files::{self, in_file};
use crate::keys;
use crate::names::{self, Unknown};

/// The names of each kind of interface. A link that is not here goes by `low-rate` or `broadband`.
const INTERFACES: [(Interface, &[&str]); 5] = [
    (Interface::Ble, &["ble"]),
    (Interface::BluetoothPan, &["bt-pan"]),
    (
        Interface::LowRate,
        &["low-rate", "thread", "zigbee", "wi-sun", "z-wave", "lorawan", "nb-iot"],
    ),
    (Interface::Wifi, &["wifi"]),
    (Interface::Broadband, &["broadband", "lte", "ip"]),
];

/// The kind of interface that a name means, which decides the order of the groups.
pub fn interface_named(typed: &str) -> Result<Interface, Unknown> {
    let found = INTERFACES.iter().find(|(_, all)| all.iter().any(|it| names::same(it, typed)));
    let unknown = || Unknown::new("link", typed, &INTERFACES.map(|(_, all)| all).concat());
    found.map(|(interface, _)| *interface).ok_or_else(unknown)
}

/// Our certificate and key, if they are given. The key may be in the certificate's file.
pub fn read_identity(
    cert: Option<&Path>,
    key: Option<&Path>,
) -> Result<Option<(Identity, Credentials)>> {
    let Some(cert) = cert else {
        return key.map_or(Ok(None), |_| Err(Error::refused("a key needs its certificate too")));
    };
    let public = files::read(cert)?;
    let certificates = public.certificates().map_err(in_file(cert))?.to_vec();
    let secret = match key {
        Some(key) => keys::read_signing(key)?,
        None => keys::inside(public, cert)?
            .ok_or_else(|| Error::in_file(cert, "the certificate needs its key too"))?,
    };
    let identity = Identity::new(&certificates, secret).map_err(in_file(cert))?;
    let credentials = Credentials::from_identity(&identity).map_err(in_file(cert))?;
    Ok(Some((identity, credentials)))
}

/// Of `all` groups, those of `kems` under every number that they have, or else the post-quantum ones.
pub(super) fn groups<G, I: Iterator<Item = G>>(
    kems: &[&Kem],
    of: fn(KemId) -> I,
) -> Result<Vec<G>> {
    let mut ids: Vec<_> = kems.iter().map(|kem| kem.id()).collect();
    if ids.is_empty() {
        ids.extend(host::USUAL.into_iter().filter(|id| id.category() > Some(0)));
    }
    if let Some(id) = ids.iter().find(|id| id.tls_group().is_none()) {
        return Err(Error::refused(format!("TLS cannot run {}", id.name())));
    }
    let firsts = ids.iter().enumerate().filter(|&(at, id)| !ids[..at].contains(id));
    Ok(firsts.flat_map(|(_, &id)| of(id)).collect())
}

/// A client that offers `kems`, or else every post-quantum group.
pub fn client(
    kems: &[&Kem],
    cas: &TrustStore,
    own: Option<Credentials>,
    alpn: &[String],
) -> Result<ClientConfig> {
    let trust = Trust::from_store(cas, Vec::new()).map_err(Error::refused)?;
    let config = host::client(&groups(kems, host::client_groups_of)?, trust).naming_cas();
    let alpn: Vec<_> = alpn.iter().map(String::as_bytes).collect();
    let config = own.into_iter().fold(config, ClientConfig::with_credentials);
    config.with_alpn(&alpn).map_err(Error::refused)
}

/// A server that accepts `kems`, or else every post-quantum group.
pub fn server(kems: &[&Kem], own: Credentials) -> Result<ServerConfig> {
    Ok(host::server(&groups(kems, host::server_groups_of)?, own))
}
