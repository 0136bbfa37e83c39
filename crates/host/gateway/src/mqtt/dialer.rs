//! Opening connections to the broker.

use std::io;
use std::net::SocketAddr;
use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use pqair_host::tls::StreamError;
use pqair_pki::UnixTime;
use pqair_tls::mqtt::{self, Connect, Reason, Version};
use pqair_tls::rustls::pki_types::CertificateDer;
use tokio::net::TcpStream;
use tokio::sync::Semaphore;
use tokio::task::spawn_blocking;
use tokio::time::timeout;

use super::{Broker, ConnectionError, Upstream};
use crate::runtime::Workers;
use crate::sync::lock;
use crate::transport::Transport;

pub(crate) struct Dialer {
    pub broker: Broker,
    workers: Workers,
    /// Kept, so that only the first device waits for a name server.
    addresses: Mutex<Vec<SocketAddr>>,
    lookup: Semaphore,
    /// Whether [`connect`](Self::connect) may turn to 3.1.1. Not once the broker has accepted 5.
    may_fall_back: AtomicBool,
}

impl Dialer {
    pub(crate) fn new(broker: Broker, workers: Workers) -> Self {
        let (addresses, may_fall_back) = Default::default();
        Self { broker, workers, addresses, lookup: Semaphore::new(1), may_fall_back }
    }

    pub(super) fn with_fallback(self, may_fall_back: bool) -> Self {
        Self { may_fall_back: may_fall_back.into(), ..self }
    }

    pub(super) fn may_fall_back(&self) -> bool {
        self.may_fall_back.load(Ordering::Relaxed)
    }

    /// Looks the name up, or waits for a look-up that is under way. If it fails, the old addresses
    /// stay.
    pub(crate) async fn resolve(&self) -> io::Result<()> {
        let Ok(_turn) = self.lookup.try_acquire() else {
            return self.lookup.acquire().await.map(drop).map_err(io::Error::other);
        };
        let remote = self.broker.remote.clone();
        let found = spawn_blocking(move || remote.resolve()).await??;
        *lock(&self.addresses) = found;
        Ok(())
    }

    fn addresses(&self) -> Vec<SocketAddr> {
        lock(&self.addresses).clone()
    }

    /// Connects to the first address that answers, and runs any handshake. `patience` bounds each
    /// attempt, and the handshake.
    pub(crate) async fn dial(&self, patience: Duration) -> Result<Transport, StreamError> {
        if self.addresses().is_empty() {
            self.resolve().await?;
        }
        let mut connected = Err(io::Error::other("its name has no address"));
        for address in self.addresses() {
            let attempt = timeout(patience, TcpStream::connect(address)).await;
            connected = attempt.unwrap_or_else(|elapsed| Err(elapsed.into()));
            if connected.is_ok() {
                break;
            }
        }
        let (socket, remote) = (connected?, &self.broker.remote);
        if remote.config().is_none() {
            return Ok(Transport::new(socket, None));
        }
        let (remote, turns) = (remote.clone(), Semaphore::new(1));
        let tls = self.workers.run(move || remote.start_tls(Vec::new())).await?;
        let handshake = Transport::new(socket, tls).handshake(&self.workers, &turns, |_, _| Ok(()));
        let (transport, shaken) =
            timeout(patience, handshake).await.or(Err(StreamError::Timeout))?;
        shaken.map(|()| transport)
    }

    /// Judges the chain of a connection from before a reload, if both then and now there is TLS.
    pub(crate) fn recheck(
        &self,
        chain: &[CertificateDer<'_>],
    ) -> Option<Result<UnixTime, pqair_tls::Error>> {
        Some(self.broker.remote.config().filter(|_| !chain.is_empty())?.recheck(chain))
    }

    /// Opens a connection of the gateway's own, with its login. `patience` bounds each wait for the
    /// broker, now and later, and `max_packet_len` each packet from it.
    ///
    /// In 3.1.1 a broker acknowledges what it drops, so no mishap brings us down to that.
    pub(crate) async fn connect(
        &self,
        connect: Connect<'_>,
        patience: Duration,
        max_packet_len: usize,
    ) -> Result<Upstream, ConnectionError> {
        let mut connect = connect;
        self.broker.login.iter().for_each(|login| login.fill(&mut connect));
        let open = |version| {
            let connect = connect.clone();
            async move {
                let transport = self.dial(patience).await?;
                Upstream::open(transport, version, connect, patience, max_packet_len).await
            }
        };
        let resolved = timeout(patience, self.resolve()).await.or(Err(StreamError::Timeout))?;
        resolved.map_err(StreamError::from)?;
        match open(self.broker.version).await {
            Err(ConnectionError::Mqtt(mqtt::Error::Refused(Reason::UNSUPPORTED_VERSION)))
                if self.may_fall_back() =>
            {
                let upstream = open(Version::V311).await?;
                tracing::warn!(
                    "the broker lacks MQTT 5, so requests are published in 3.1.1, in which it \
                     acknowledges even what its access rules drop; see --broker-mqtt-version"
                );
                Ok(upstream)
            }
            opened => opened.inspect(|_| self.may_fall_back.store(false, Ordering::Relaxed)),
        }
    }
}
