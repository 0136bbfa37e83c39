use pqair_host::Peer;
use pqair_host::mqtt::Login;
use pqair_host::tls::Remote;
use pqair_tls::mqtt::{Version, topic};

/// The broker behind a gateway, and where each device's topics lie in it.
#[derive(Debug, Clone)]
pub struct Broker {
    pub(super) remote: Remote,
    pub(super) login: Option<Login>,
    /// Empty, or ends in `/`.
    root: String,
    pub(crate) confines: bool,
    pub(super) version: Version,
    pub(super) connections: usize,
}

impl Broker {
    /// The topic under which each device has its own, unless another is given.
    pub const DEFAULT_ROOT: &str = "devices";
    /// The most connections of a [`Publisher`](super::Publisher), unless another number is given.
    pub const DEFAULT_CONNECTIONS: usize = 16;

    /// A broker at which each device is confined to `devices/IDENTITY/`.
    pub fn new(remote: Remote) -> Self {
        let root = format!("{}/", Self::DEFAULT_ROOT);
        let connections = Self::DEFAULT_CONNECTIONS;
        Self { remote, login: None, root, confines: true, version: Version::V5, connections }
    }

    /// The most connections that a [`Publisher`](super::Publisher) opens to it, at least one.
    #[must_use]
    pub fn with_connections(self, most: usize) -> Self {
        Self { connections: most.max(1), ..self }
    }

    /// The version in which a [`Publisher`](super::Publisher) speaks to it, in place of 5. In 3.1.1
    /// a broker acknowledges even what its access rules drop. A relayed device has its own version.
    #[must_use]
    pub fn with_version(self, version: Version) -> Self {
        Self { version, ..self }
    }

    /// With the gateway's own login, which also stands in for a device that gives none.
    #[must_use]
    pub fn with_login(self, login: Login) -> Self {
        Self { login: Some(login), ..self }
    }

    /// With another root, or with none if it is empty. Nothing if it is no ordinary topic.
    pub fn with_root(self, root: &str) -> Option<Self> {
        let root = match root.strip_suffix('/').unwrap_or(root) {
            "" => String::new(),
            root if topic::is_name(root) && !root.starts_with('$') => format!("{root}/"),
            _ => return None,
        };
        Some(Self { root, ..self })
    }

    /// Relays client IDs and topics as they come, so that only the broker's own rules limit them.
    #[must_use]
    pub fn unconfined(self) -> Self {
        Self { confines: false, ..self }
    }

    /// Empty, or ends in `/`.
    pub(crate) fn root(&self) -> &str {
        &self.root
    }

    pub(crate) fn version(&self) -> Version {
        self.version
    }

    /// The topic that all of this peer's lie under.
    pub fn home(&self, peer: &Peer) -> String {
        format!("{}{}", self.root, peer.identity())
    }
}
