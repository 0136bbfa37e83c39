//! The device's heapless client on a host, to try it against real servers.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use bumpalo::Bump;
use pqair_pki::host::{TrustStore, verifiers};
use pqair_pki::{Clock, Host, Policy, PublicKey, UnixTime};
use pqair_storage::Slot;
use pqair_tls::device::{
    self, AES_128_GCM_SHA256, AES_256_GCM_SHA384, Client, Config, FULL_RECORD_LEN, Group, Suite,
    Trust, buffer_len, ticket_store_len,
};
use pqair_tls::{Credentials, Interface, Level, host};

use super::StreamError;
use super::config::groups;
use crate::algorithms::Kem;
use crate::clock;
use crate::error::Result;
use crate::files::{self, in_file};
use crate::storage::DirectoryStorage;

/// The slots before it are left to EDHOC, so that one directory serves both.
const TICKET_SLOT: Slot = Slot(16);
/// Some servers put the device's whole chain into its ticket.
const MAX_TICKET_LEN: usize = 60_000;

/// What a device would have as constants.
#[derive(Clone)]
#[non_exhaustive]
pub struct DeviceConfig {
    groups: Vec<Group<'static>>,
    /// The CAs that may vouch for the server, unless keys are pinned.
    pub cas: TrustStore,
    /// The keys that the server may have, each in DER.
    pub pinned_keys: Vec<Vec<u8>>,
    /// The device's certificate and key.
    pub credentials: Option<Credentials>,
    /// The application protocols to offer.
    pub alpn: Vec<String>,
    /// The most data that the server is asked to put in a record.
    pub record_len: usize,
    /// The size of the client's one buffer. The default serves any server.
    pub buffer_len: usize,
    /// The interface that orders the groups, and the least level of one.
    pub link: Option<(Interface, Level)>,
    /// Where the ticket is kept from one connection to the next. Without it, nothing is resumed.
    pub storage: Option<Arc<Mutex<DirectoryStorage>>>,
}

impl std::fmt::Debug for DeviceConfig {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("DeviceConfig").finish_non_exhaustive()
    }
}

impl DeviceConfig {
    /// A device that offers `kems`, or else every post-quantum group.
    pub fn new(kems: &[&Kem], cas: TrustStore) -> Result<Self> {
        Ok(Self {
            groups: groups(kems, host::client_groups_of)?.into_iter().map(Into::into).collect(),
            cas,
            pinned_keys: Vec::new(),
            credentials: None,
            alpn: Vec::new(),
            record_len: FULL_RECORD_LEN,
            buffer_len: buffer_len(FULL_RECORD_LEN, 128 << 10),
            link: None,
            storage: None,
        })
    }

    pub(super) fn save_ticket(&self, client: &Client<'_>) -> Result<(), StreamError> {
        self.with_storage(|storage| client.save_ticket(storage, TICKET_SLOT))
    }

    fn with_storage(
        &self,
        work: impl FnOnce(&mut DirectoryStorage) -> Result<(), pqair_storage::Error>,
    ) -> Result<(), StreamError> {
        let Some(storage) = &self.storage else { return Ok(()) };
        let mut storage = storage.lock().unwrap_or_else(PoisonError::into_inner);
        work(&mut storage).map_err(|error| StreamError::Storage(storage.explain(error)))
    }

    fn in_arena<'a>(&'a self, arena: &'a Bump) -> Result<Config<'a>, device::Error> {
        static SUITES: [&Suite; 2] = [&AES_128_GCM_SHA256, &AES_256_GCM_SHA384];

        let clock = Clock::Now(UnixTime::now());
        let anchors = arena.alloc_slice_fill_iter(self.cas.anchors().iter().map(|it| it.view()));
        let lists = arena.alloc_slice_fill_iter(self.cas.crls().iter().map(|it| it.view()));
        let keys = self.pinned_keys.iter().map(|der| PublicKey::parse(der));
        let policy = Policy::new(anchors, verifiers(), clock).with_crls(lists);
        let trust = match &*arena.alloc_slice_try_fill_iter(keys)? {
            [] if self.cas.allows_classical() => Trust::chain(policy.allow_classical()),
            [] => Trust::chain(policy),
            keys => Trust::pinned_keys(keys, verifiers(), clock),
        };
        // The stream keeps the time.
        let mut config = Config::new(&self.groups, &SUITES, trust)
            .with_alpn(arena.alloc_slice_fill_iter(self.alpn.iter().map(String::as_bytes)))
            .with_record_len(self.record_len)
            .with_patience(None);
        if let Some(own) = &self.credentials {
            config = config.with_credentials(own.for_device(|it| arena.alloc_slice_copy(&it))?);
        }
        Ok(self.link.map_or(config, |(interface, floor)| config.for_link(interface, floor)))
    }
}

/// The key of each server's certificate in a file, or else the file's bare public key.
pub fn read_pinned_keys(path: &Path) -> Result<Vec<Vec<u8>>> {
    let file = files::read(path)?;
    let keys = match file.public_key() {
        Ok(key) => vec![key],
        Err(_) => file.leaves().map_err(in_file(path))?.iter().map(|it| it.public_key()).collect(),
    };
    Ok(keys.iter().map(|key| key.der().to_vec()).collect())
}

/// A client, and its scratch.
pub(super) type Running<'a> = (Client<'a>, &'a mut [u32]);

self_cell::self_cell!(
    /// A client with all that it borrows.
    pub(super) struct DeviceClient {
        owner: (Arc<DeviceConfig>, Bump),
        #[not_covariant]
        dependent: Running,
    }
);

impl DeviceClient {
    /// For the server `name`, which may be an address.
    pub(super) fn start(config: Arc<DeviceConfig>, name: &str) -> Result<Self, device::Error> {
        Self::try_new((config, Bump::new()), |(owned, arena)| {
            let name = name.trim_matches(['[', ']']);
            let host = name.parse().map_or(Host::Name(arena.alloc_str(name)), Host::Address);
            let config = owned.in_arena(arena)?;
            let buffer = arena.alloc_slice_fill_default(owned.buffer_len);
            let scratch = arena.alloc_slice_fill_default(config.scratch_words());
            let mut client = Client::new(config, host, buffer, clock::now())?;
            if owned.storage.is_some() {
                client
                    .use_tickets(arena.alloc_slice_fill_default(ticket_store_len(MAX_TICKET_LEN)));
            }
            Ok((client, scratch))
        })
    }

    pub(super) fn load_ticket(&mut self) -> Result<(), StreamError> {
        self.with_dependent_mut(|(owned, _), (client, _)| {
            owned.with_storage(|storage| client.load_ticket(storage, TICKET_SLOT).map(drop))
        })
    }
}
