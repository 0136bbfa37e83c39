//! The TLS listener as its owner sees it, and what its connections share.

use std::io;
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use tokio::sync::Semaphore;
use tokio::time::timeout;

use super::admission::Admission;
use super::listener::Listener;
use super::tickets::Tickets;
use super::{Gauges, Settings, descriptors};
use crate::application::{Application, Device};
use crate::fault::Fault;
use crate::mqtt::{Dialer, Responses};
use crate::runtime::Workers;
use crate::sync::lock;

/// What a drain allows, beyond the broker's time, for the last bytes and the store.
const DRAIN_MARGIN: Duration = Duration::from_secs(2);

/// Serves until it is dropped, which ends its connections too.
///
/// This raises the process's limit on open files, and keeps to it: see [`Settings::capacity`].
pub async fn serve(
    listeners: Vec<TcpListener>,
    settings: Settings,
    application: Arc<dyn Application>,
) -> io::Result<()> {
    Server::new(settings, application)?.serve(listeners).await
}

/// A TLS listener that can be told what to do while it serves. A clone is the same one.
#[derive(Clone)]
pub struct Server(Arc<Shared>);

pub(super) struct Shared {
    current: Mutex<Arc<Current>>,
    pub admission: Arc<Admission>,
    pub workers: Workers,
    /// Keeps a reload's checks from queueing at the workers, ahead of handshakes.
    pub rechecks: Semaphore,
    pub tickets: Option<Arc<Tickets>>,
    pub responses: Arc<Responses>,
    pub application: Arc<dyn Application>,
}

/// What a reload replaces.
pub(super) struct Current {
    pub settings: Settings,
    pub dialer: Option<Arc<Dialer>>,
}

impl Server {
    /// One that does not serve yet. This raises the process's limit on open files.
    pub fn new(settings: Settings, application: Arc<dyn Application>) -> io::Result<Self> {
        let (workers, admission) =
            (Workers::new(settings.workers), Admission::new(settings.workers));
        admission.set_limits(settings.limits, descriptors::connections(&settings));
        Ok(Self(Arc::new(Shared {
            rechecks: Semaphore::new(settings.workers.max(1)),
            tickets: settings.store.clone().filter(|it| it.is_durable()).map(Tickets::new),
            current: Mutex::new(Current::new(settings, &workers)?),
            admission,
            workers,
            responses: Arc::default(),
            application,
        })))
    }

    /// Serves until it is dropped, which ends its connections too. A drain does not end it.
    pub async fn serve(self, listeners: Vec<TcpListener>) -> io::Result<()> {
        Listener::run(self.0, listeners).await
    }

    /// Replaces the settings, unless they cannot serve.
    ///
    /// Each connection is judged by the new trust before it moves more data, and ends if that
    /// refuses it or gives it another identity. Otherwise it keeps its broker and its time limits.
    /// Tickets stay, and are judged when they are used.
    pub fn reload(&self, mut settings: Settings) -> io::Result<()> {
        let before = &self.0.current().settings.tls;
        if let (Some(sessions), Some(_)) = (before.sessions(), settings.tls.sessions())
            && before.session_capacity() == settings.tls.session_capacity()
        {
            settings.tls = settings.tls.with_sessions(sessions.clone());
        }
        let (limits, most_connections) = (settings.limits, descriptors::connections(&settings));
        let next = Current::new(settings, &self.0.workers)?;
        *lock(&self.0.current) = next;
        self.0.admission.set_limits(limits, most_connections);
        self.0.admission.recheck_all();
        Ok(())
    }

    /// Ends the connections of one [identity](crate::Peer::identity), and gives their number. It
    /// can connect again for as long as the settings trust it.
    pub fn disconnect(&self, identity: &str) -> usize {
        self.0.admission.cut_off(identity)
    }

    /// Stops accepting, and ends each connection once what it has in flight is answered. It is
    /// ready when all have ended, and at most 2 s after [`Limits::broker_time`](super::Limits).
    pub async fn drain(&self) {
        let finish = async {
            self.0.admission.drain().await;
            if let Some(tickets) = &self.0.tickets {
                tickets.flush().await;
            }
        };
        let patience = self.0.current().settings.limits.broker_time;
        let _ = timeout(patience.saturating_add(DRAIN_MARGIN), finish).await;
    }

    /// How many connections it holds.
    pub fn gauges(&self) -> Gauges {
        self.0.admission.gauges()
    }
}

impl std::fmt::Debug for Server {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("Server").field(&self.gauges()).finish()
    }
}

impl Current {
    fn new(settings: Settings, workers: &Workers) -> io::Result<Arc<Self>> {
        settings.tls.to_rustls().map_err(io::Error::other)?;
        let dialer = settings.broker.clone().map(|it| Arc::new(Dialer::new(it, workers.clone())));
        Ok(Arc::new(Self { settings, dialer }))
    }
}

impl Shared {
    pub(super) fn current(&self) -> Arc<Current> {
        lock(&self.current).clone()
    }

    /// A drain is no fault of any device's.
    pub(super) fn report(&self, device: &Device, fault: &Fault) {
        if !matches!(fault, Fault::ShuttingDown) {
            device.report_fault(&*self.application, fault);
        }
    }
}
