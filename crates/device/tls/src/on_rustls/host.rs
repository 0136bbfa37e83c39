//! Every algorithm, with the system's generator and clock, for programs that learn at run time
//! what they need.

use alloc::vec::Vec;
use std::sync::LazyLock;

use pqair_crypto::Random;
use pqair_crypto::algorithms::{Build, KEMS};
use pqair_crypto::kem::KemId::{self, *};
use pqair_pki::host::{Algorithm, Identity, SystemRandom};
use pqair_pki::{Clock, UnixTime};
use zeroize::Zeroizing;

use crate::{
    ClientConfig, ClientGroup, Credentials, Error, Platform, ServerConfig, ServerGroup, Trust,
    code, kem,
};

/// The operating system's generator and clock.
pub static SYSTEM: Platform =
    Platform::new(|out| SystemRandom.fill(out), || Clock::Now(UnixTime::now()));

/// What a host offers unless it is told otherwise, in this order.
pub const USUAL: [KemId; 8] =
    [X25519MlKem768, P256MlKem768, MlKem768, MlKem1024, MlKem512, P256MlKem512, X25519, P256];

/// Each key exchange of the table, under each number that it has.
static GROUPS: LazyLock<Vec<(ClientGroup, ServerGroup)>> = LazyLock::new(|| {
    let groups = KEMS.iter().map(kem::objects_for).flat_map(|kem| {
        let older = (kem.id() == P256MlKem512).then_some(code::OQS_P256_ML_KEM_512);
        kem.id().tls_group().into_iter().chain(older).map(|code| {
            let client = ClientGroup::new(code, kem.decapsulator(Build::Fast), &SYSTEM);
            (client, ServerGroup::new(code, kem.encapsulator(Build::Fast), &SYSTEM))
        })
    });
    groups.collect()
});

/// The usual groups: ML-KEM and its hybrids, and then two curves. The first is `X25519MLKEM768`,
/// which most servers take.
pub fn client_groups() -> Vec<&'static ClientGroup> {
    USUAL.into_iter().flat_map(client_groups_of).collect()
}

/// The other side of [`client_groups`].
pub fn server_groups() -> Vec<&'static ServerGroup> {
    USUAL.into_iter().flat_map(server_groups_of).collect()
}

/// The groups of any algorithm, one for each number that it has. IANA's comes first.
pub fn client_groups_of(id: KemId) -> impl Iterator<Item = &'static ClientGroup> {
    GROUPS.iter().map(|(client, _)| client).filter(move |group| group.info().id == id)
}

/// The other side of [`client_groups_of`].
pub fn server_groups_of(id: KemId) -> impl Iterator<Item = &'static ServerGroup> {
    GROUPS.iter().map(|(_, server)| server).filter(move |group| group.info().id == id)
}

/// The first group of an algorithm, if TLS has one.
pub fn client_group(id: KemId) -> Option<&'static ClientGroup> {
    client_groups_of(id).next()
}

/// The other side of [`client_group`].
pub fn server_group(id: KemId) -> Option<&'static ServerGroup> {
    server_groups_of(id).next()
}

/// A client on the system's generator and clock.
pub fn client(groups: &[&'static ClientGroup], trust: Trust) -> ClientConfig {
    ClientConfig::new(&SYSTEM, groups, trust)
}

/// A server on the system's generator and clock.
pub fn server(groups: &[&'static ServerGroup], credentials: Credentials) -> ServerConfig {
    ServerConfig::new(&SYSTEM, groups, credentials)
}

impl Credentials {
    /// Sends the identity's chain, less a root: a peer that does not have it would not trust it.
    pub fn from_identity(identity: &Identity) -> Result<Self, Error> {
        let chain = match identity.chain() {
            [rest @ .., top] if !rest.is_empty() && top.view().claims_issuer(&top.view()) => rest,
            whole => whole,
        };
        let leaf = identity.certificate();
        let (id, _) = code::of_key(leaf.public_key()).map_err(|it| Error::about(&leaf, it))?;
        // Only an RSA key signs a handshake with other objects than its own.
        let own = identity.key().algorithm();
        let signer = Algorithm::find(id).filter(|_| own.id() != id).unwrap_or(own).signer;
        let secret_key = Zeroizing::new(identity.key().expose_secret().to_vec());
        Self::new(chain.iter().map(|it| it.der().to_vec()), signer, secret_key)
    }
}
