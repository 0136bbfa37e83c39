//! Publishing for devices that do not speak MQTT themselves.

mod lane;
mod pool;

use std::sync::{Arc, Mutex};
use std::time::Duration;
use std::{fmt, io, thread};

use pqair_edhoc::coap::Content;
use pqair_host::Peer;
use pqair_host::text::escape;
use pqair_tls::mqtt::{self, Reason};
use tokio::runtime::{Builder, Handle};
use tokio::sync::mpsc::{self, UnboundedSender};
use tokio::sync::oneshot;
use tokio::time::Instant;

use super::request::RequestProperties;
use super::{Broker, Dialer};
use crate::runtime::Workers;
use crate::sync::lock;

/// How many messages may wait for their turn.
const QUEUE_LEN: usize = 4096;
/// A broker may hang up on a topic of many levels, and devices share the connections.
const MAX_PATH_LEN: usize = 32;

/// Why a message is not known to have reached the broker.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PublishError {
    /// The broker cannot be reached, has refused the gateway, or has not answered.
    #[error("the broker is unavailable: {0}")]
    Unavailable(String),
    /// The broker hung up on a CONNECT of version 5, and has never accepted one.
    #[error("the broker is unavailable: it hung up at once, as one may that lacks MQTT 5")]
    MayLackVersion5,
    /// Too many messages are ahead of it.
    #[error("the broker is not keeping up")]
    Busy,
    /// The broker has given this reason.
    #[error("the broker refused the message: {0}")]
    Refused(Reason),
    /// Its topic would have too many levels.
    #[error("the path has more than {MAX_PATH_LEN} segments")]
    TooDeep,
    /// Its query is no text that MQTT can carry.
    #[error("the query is not printable UTF-8")]
    BadQuery,
    /// It has a query, and the broker's version has no place for one.
    #[error("the broker speaks MQTT 3.1.1, which cannot carry a query")]
    NoProperties,
    /// It cannot be sent to this broker.
    #[error(transparent)]
    Unfit(mqtt::Error),
}

impl PublishError {
    fn stopped() -> Self {
        Self::Unavailable("the gateway is shutting down".into())
    }
}

/// What a [`Publisher`] holds at one moment.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Gauges {
    /// Messages that wait for their turn.
    pub waiting: usize,
    /// Messages that have been sent, and not yet acknowledged.
    pub in_flight: usize,
    /// Open connections to the broker.
    pub connections: usize,
}

type Done = Box<dyn FnOnce(Result<&str, PublishError>) + Send>;
type Probe = oneshot::Sender<Result<(), PublishError>>;

struct Job {
    identity: String,
    topic: String,
    payload: Vec<u8>,
    properties: RequestProperties,
    since: Instant,
    done: Done,
}

impl Job {
    fn settle(self, outcome: Result<(), PublishError>) {
        (self.done)(outcome.map(|()| &*self.topic));
    }
}

enum Order {
    Publish(Job),
    Check(Probe),
    /// There is a new dialer.
    Reload,
    /// The sender is dropped once all is done.
    Drain(oneshot::Sender<()>),
}

/// What a publisher shares with its task.
struct State {
    dialer: Arc<Dialer>,
    gauges: Gauges,
}

/// Publishes at QoS 1, from a task that ends when this and its clones are dropped. The task is on
/// the current tokio runtime, or on a thread of its own if there is none.
///
/// It opens more connections while the broker's limit on one holds messages back. Those of one
/// identity reach the broker in order. It sends no message twice: one that was under way when its
/// connection ended fails as [`Unavailable`](PublishError::Unavailable), and may have arrived.
#[derive(Clone)]
pub struct Publisher {
    state: Arc<Mutex<State>>,
    orders: UnboundedSender<Order>,
}

impl Publisher {
    /// `patience` bounds each wait for the broker, and a message's wait for its turn.
    pub fn start(broker: Broker, patience: Duration) -> io::Result<Self> {
        Self::spawn(broker, patience, false)
    }

    /// The same, but it speaks 3.1.1 to a broker that says that it lacks version 5 and has never
    /// accepted that. It logs a warning for each such connection.
    pub fn start_with_fallback(broker: Broker, patience: Duration) -> io::Result<Self> {
        Self::spawn(broker, patience, true)
    }

    fn spawn(broker: Broker, patience: Duration, may_fall_back: bool) -> io::Result<Self> {
        let dialer = Dialer::new(broker, Workers::new(1)).with_fallback(may_fall_back).into();
        let state = Arc::new(Mutex::new(State { dialer, gauges: Gauges::default() }));
        let (orders, queue) = mpsc::unbounded_channel();
        let task = pool::run(state.clone(), queue, patience);
        if let Ok(runtime) = Handle::try_current() {
            runtime.spawn(task);
        } else {
            let runtime = Builder::new_current_thread().enable_all().build()?;
            thread::Builder::new().spawn(move || runtime.block_on(task))?;
        }
        Ok(Self { state, orders })
    }

    /// Publishes under the peer's [home](Broker::home), with each segment of `path` escaped into
    /// one more level. `done` gets the topic once the broker has acknowledged the message.
    pub fn publish<'a>(
        &self,
        peer: &Peer,
        path: impl Iterator<Item = &'a [u8]>,
        payload: &[u8],
        done: impl FnOnce(Result<&str, PublishError>) + Send + 'static,
    ) {
        self.queue(peer, path, payload, RequestProperties::default(), Box::new(done));
    }

    /// The same for a CoAP request. Each argument of its query becomes a user property `query`.
    /// Its content format becomes one called `content-format`, and the content type if that is a
    /// common one. `id` becomes one called `id`, by which a back end can tell a repeated message.
    pub fn publish_request(
        &self,
        peer: &Peer,
        request: &Content<'_>,
        id: Option<&str>,
        done: impl FnOnce(Result<&str, PublishError>) + Send + 'static,
    ) {
        match RequestProperties::of(request, id) {
            Ok(properties) => {
                self.queue(peer, request.path(), request.payload(), properties, Box::new(done))
            }
            Err(error) => done(Err(error)),
        }
    }

    /// Sends later messages over new connections, to the broker as it is now described. The old
    /// connections end once their messages are acknowledged.
    pub fn reload(&self, broker: Broker) {
        let mut state = lock(&self.state);
        let may_fall_back = state.dialer.may_fall_back();
        state.dialer = Dialer::new(broker, Workers::new(1)).with_fallback(may_fall_back).into();
        drop(self.orders.send(Order::Reload));
    }

    /// Whether the broker answers. This connects if need be, and pings it.
    pub async fn check(&self) -> Result<(), PublishError> {
        let (probe, outcome) = oneshot::channel();
        drop(self.orders.send(Order::Check(probe)));
        outcome.await.unwrap_or_else(|_| Err(PublishError::stopped()))
    }

    /// Refuses all later messages. It is ready once the earlier ones are acknowledged or have
    /// failed, and the connections are closed.
    pub async fn drain(&self) {
        let (waiter, drained) = oneshot::channel();
        drop(self.orders.send(Order::Drain(waiter)));
        let _ = drained.await;
    }

    /// How many messages and connections it holds.
    pub fn gauges(&self) -> Gauges {
        lock(&self.state).gauges
    }

    /// The way to open other connections to the same broker, as of the last reload.
    pub(crate) fn dialer(&self) -> Arc<Dialer> {
        lock(&self.state).dialer.clone()
    }

    fn queue<'a>(
        &self,
        peer: &Peer,
        path: impl Iterator<Item = &'a [u8]>,
        payload: &[u8],
        properties: RequestProperties,
        done: Done,
    ) {
        let levels: Vec<_> = path.take(MAX_PATH_LEN + 1).map(escape).collect();
        if levels.len() > MAX_PATH_LEN {
            return done(Err(PublishError::TooDeep));
        }
        let topic = levels.iter().fold(self.dialer().broker.home(peer), |all, it| all + "/" + it);
        let (identity, payload) = (peer.identity().to_owned(), payload.to_vec());
        let job = Job { identity, topic, payload, properties, since: Instant::now(), done };
        let mut state = lock(&self.state);
        if state.gauges.waiting >= QUEUE_LEN {
            drop(state);
            return job.settle(Err(PublishError::Busy));
        }
        let sent = self.orders.send(Order::Publish(job));
        state.gauges.waiting += usize::from(sent.is_ok());
        drop(state);
        if let Err(mpsc::error::SendError(Order::Publish(job))) = sent {
            job.settle(Err(PublishError::stopped()));
        }
    }
}

impl fmt::Debug for Publisher {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Publisher").field(&self.gauges()).finish()
    }
}
