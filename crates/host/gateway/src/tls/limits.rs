use std::time::Duration;

/// What bounds the TLS gateway's sockets and memory.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub struct Limits {
    /// The most connections that have not been admitted. Beyond that, one from an address with
    /// few of them takes the place of one from the address with the most, and others wait.
    pub handshakes: usize,
    /// The most connections that wait for such a place. One more is closed.
    pub waiting: usize,
    /// How long a handshake may take, and then the wait for MQTT's CONNECT.
    pub handshake_time: Duration,
    /// When that many are under way, a handshake that is this old gives way to one that waits.
    pub grace: Duration,
    /// The most connections that have been admitted. One more is told that the server is busy.
    pub connections: usize,
    /// The same for one [identity](crate::Peer::identity).
    pub connections_per_identity: usize,
    /// How long a device may be silent, unless it has an MQTT keep-alive.
    pub idle: Duration,
    /// How long the broker may take to answer a CONNECT.
    pub broker_time: Duration,
    /// Bytes of an MQTT packet, either way.
    pub packet_len: usize,
    /// How long a confined device has to answer under a response topic that is not its own.
    pub response_time: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        Self {
            handshakes: 2048,
            waiting: 4096,
            handshake_time: Duration::from_secs(30),
            grace: Duration::from_secs(5),
            connections: 8192,
            connections_per_identity: 1024,
            idle: Duration::from_secs(300),
            broker_time: Duration::from_secs(5),
            packet_len: 256 << 10,
            response_time: Duration::from_secs(300),
        }
    }
}
