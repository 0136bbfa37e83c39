//! A publisher's task: it shares the messages out among its connections.

use std::collections::{HashMap, HashSet, VecDeque};
use std::future::poll_fn;
use std::io;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::time::Duration;

use pqair_host::tls::StreamError;
use pqair_tls::mqtt::{self, Connect, Reason};
use tokio::sync::mpsc::UnboundedReceiver;
use tokio::sync::oneshot;
use tokio::task::JoinSet;
use tokio::time::{Instant, Interval, MissedTickBehavior, interval};

use super::lane::Lane;
use super::{Job, Order, Probe, PublishError, State, lock};
use crate::mqtt::{ConnectionError, Dialer, Upstream, random_client_id};

/// How long messages may wait before more connections are opened for them.
const BACKLOG_TIME: Duration = Duration::from_millis(50);
/// How long to make do, once the broker has refused a further connection.
const BACKOFF: Duration = Duration::from_secs(10);
/// For this long after a hang-up, each message of those who had one under way travels alone. If
/// one device's messages are the cause, no other's are then caught behind them.
const CAUTION: Duration = Duration::from_secs(60);
/// A connection that is idle for this long is ended.
const IDLE: Duration = Duration::from_secs(30);
/// Bounds a packet from the broker, which sends only answers.
const MAX_PACKET_LEN: usize = 64 << 10;

struct Pool {
    state: Arc<Mutex<State>>,
    orders: UnboundedReceiver<Order>,
    dialer: Arc<Dialer>,
    patience: Duration,
    queue: VecDeque<Job>,
    /// How many messages have left the queue since the gauges were set.
    dequeued: usize,
    probes: Vec<Probe>,
    lanes: Vec<Lane>,
    lanes_opened: u64,
    opening: JoinSet<Result<Upstream, ConnectionError>>,
    closing: JoinSet<()>,
    /// For each identity with messages under way, their one lane and their number.
    under_way: HashMap<String, (u64, usize)>,
    /// Whose messages travel alone, and until when.
    suspects: HashMap<String, Instant>,
    grows_after: Instant,
    backlog_check: Interval,
    idle_check: Interval,
    /// Whether no more orders can come, and who waits for the end.
    is_last_order_taken: bool,
    drains: Vec<oneshot::Sender<()>>,
}

pub(super) async fn run(
    state: Arc<Mutex<State>>,
    orders: UnboundedReceiver<Order>,
    patience: Duration,
) {
    let [backlog_check, idle_check] = [BACKLOG_TIME, IDLE / 4].map(|period| {
        let mut ticks = interval(period);
        ticks.set_missed_tick_behavior(MissedTickBehavior::Delay);
        ticks
    });
    let dialer = lock(&state).dialer.clone();
    let mut pool = Pool {
        state,
        orders,
        dialer,
        patience,
        queue: VecDeque::new(),
        dequeued: 0,
        probes: Vec::new(),
        lanes: Vec::new(),
        lanes_opened: 0,
        opening: JoinSet::new(),
        closing: JoinSet::new(),
        under_way: HashMap::new(),
        suspects: HashMap::new(),
        grows_after: Instant::now(),
        backlog_check,
        idle_check,
        is_last_order_taken: false,
        drains: Vec::new(),
    };
    while !(pool.is_last_order_taken && pool.queue.is_empty() && pool.lanes.is_empty()) {
        poll_fn(|cx| pool.poll_events(cx)).await;
        pool.dispatch();
        pool.close_unneeded();
        pool.set_gauges();
    }
    while pool.closing.join_next().await.is_some() {}
}

impl Pool {
    /// Takes all that has happened, so that nothing is sent on a connection known to have ended.
    fn poll_events(&mut self, cx: &mut Context<'_>) -> Poll<()> {
        let mut has_news = false;
        while !self.is_last_order_taken
            && let Poll::Ready(order) = self.orders.poll_recv(cx)
        {
            self.obey(order);
            has_news = true;
        }
        while let Poll::Ready(Some(opened)) = self.opening.poll_join_next(cx) {
            self.add_lane(opened.unwrap_or_else(|it| Err(StreamError::Socket(it.into()).into())));
            has_news = true;
        }
        for at in (0..self.lanes.len()).rev() {
            has_news |= self.poll_lane(at, cx);
        }
        if !self.queue.is_empty() && self.backlog_check.poll_tick(cx).is_ready() {
            self.relieve_backlog();
            has_news = true;
        }
        if !self.lanes.is_empty() && self.idle_check.poll_tick(cx).is_ready() {
            self.suspects.retain(|_, until| Instant::now() < *until);
            has_news = true;
        }
        if has_news { Poll::Ready(()) } else { Poll::Pending }
    }

    fn obey(&mut self, order: Option<Order>) {
        match order {
            Some(Order::Publish(job)) => self.queue.push_back(job),
            Some(Order::Check(probe)) => self.probes.push(probe),
            Some(Order::Reload) => {
                (self.dialer, self.opening) = (lock(&self.state).dialer.clone(), JoinSet::new());
                self.lanes.iter_mut().for_each(|lane| lane.is_retired = true);
            }
            Some(Order::Drain(waiter)) => {
                self.orders.close();
                self.drains.push(waiter);
            }
            None => self.is_last_order_taken = true,
        }
    }

    /// Returns whether the broker had anything to say.
    fn poll_lane(&mut self, at: usize, cx: &mut Context<'_>) -> bool {
        let mut has_news = false;
        while let Poll::Ready(answer) = self.lanes[at].poll_answer(cx) {
            has_news = true;
            match answer {
                Ok(None) => {}
                Ok(Some(identity)) => match self.under_way.get_mut(&identity) {
                    Some((_, count @ 2..)) => *count -= 1,
                    _ => drop(self.under_way.remove(&identity)),
                },
                Err(cause) => {
                    let lane = self.lanes.remove(at);
                    self.fail_lane(lane, &cause);
                    break;
                }
            }
        }
        has_news
    }

    fn fail_lane(&mut self, lane: Lane, cause: &ConnectionError) {
        let error = PublishError::Unavailable(cause.to_string());
        let is_innocent = matches!(
            cause,
            ConnectionError::Mqtt(mqtt::Error::Disconnected(Reason::SHUTTING_DOWN))
        );
        for (_, job) in lane.in_flight {
            self.under_way.remove(&job.identity);
            if !is_innocent {
                self.suspects.insert(job.identity.clone(), Instant::now() + CAUTION);
            }
            job.settle(Err(error.clone()));
        }
        lane.probes.into_iter().for_each(|probe| drop(probe.send(Err(error.clone()))));
    }

    fn usable_lanes(&self) -> usize {
        self.lanes.iter().filter(|lane| !lane.is_retired).count()
    }

    fn open_lane(&mut self) {
        let (dialer, patience) = (self.dialer.clone(), self.patience);
        self.opening.spawn(async move {
            let id = random_client_id().map_err(|it| StreamError::Socket(io::Error::other(it)))?;
            dialer.connect(Connect::new(&id), patience, MAX_PACKET_LEN).await
        });
    }

    fn add_lane(&mut self, opened: Result<Upstream, ConnectionError>) {
        let error = match opened {
            Ok(upstream) => {
                self.lanes_opened += 1;
                return self.lanes.push(Lane::new(self.lanes_opened, upstream));
            }
            Err(_) if self.usable_lanes() > 0 => {
                return self.grows_after = Instant::now() + BACKOFF;
            }
            Err(ConnectionError::Stream(StreamError::Closed)) if self.dialer.may_fall_back() => {
                PublishError::MayLackVersion5
            }
            Err(cause) => PublishError::Unavailable(cause.to_string()),
        };
        // The broker has gone, so no message made it hang up.
        self.suspects.clear();
        self.dequeued += self.queue.len();
        self.queue.drain(..).for_each(|job| job.settle(Err(error.clone())));
        self.probes.drain(..).for_each(|probe| drop(probe.send(Err(error.clone()))));
    }

    /// Fails the messages that have waited for too long, and opens connections for the others.
    fn relieve_backlog(&mut self) {
        // Until one is open, they wait to hear why none is.
        let Some(window) = self.lanes.iter().rfind(|it| !it.is_retired).map(Lane::window) else {
            return;
        };
        while let Some(late) = self.queue.pop_front_if(|job| job.since.elapsed() > self.patience) {
            self.dequeued += 1;
            late.settle(Err(PublishError::Busy));
        }
        if self.queue.front().is_some_and(|job| job.since.elapsed() >= BACKLOG_TIME)
            && self.grows_after <= Instant::now()
        {
            let waiting = self.queue.iter().map(|job| &job.identity);
            let identities = waiting.chain(self.under_way.keys()).collect::<HashSet<_>>().len();
            let wanted = self.usable_lanes() + self.queue.len().div_ceil(window);
            let wanted = wanted.min(identities).min(self.dialer.broker.connections);
            (self.usable_lanes() + self.opening.len()..wanted).for_each(|_| self.open_lane());
        }
    }

    /// Sends what the connections have room for. Lanes only fill up meanwhile, so once a message
    /// must wait, so must all later ones of its identity.
    fn dispatch(&mut self) {
        if let Some(lane) = self.lanes.iter_mut().find(|lane| !lane.is_retired) {
            if lane.probes.is_empty() && !self.probes.is_empty() {
                lane.upstream.ping();
                lane.last_used = Instant::now();
            }
            lane.probes.append(&mut self.probes);
        } else if self.opening.is_empty() && !(self.queue.is_empty() && self.probes.is_empty()) {
            self.open_lane();
        }
        let mut next = 0;
        while next < self.queue.len() && self.lanes.iter().any(Lane::has_room) {
            next += usize::from(!self.send(next));
        }
    }

    /// Returns false if that message of the queue must wait.
    fn send(&mut self, at: usize) -> bool {
        let identity = &self.queue[at].identity;
        let (own, is_suspect) =
            (self.under_way.get(identity), self.suspects.contains_key(identity));
        let fits = |lane: &&mut Lane| lane.has_room() && own.is_none_or(|it| it.0 == lane.number);
        let Some(lane) = self.lanes.iter_mut().filter(fits).min_by_key(|it| it.in_flight.len())
        else {
            return false;
        };
        if is_suspect && !lane.in_flight.is_empty() {
            // Otherwise no lane might ever be empty for it.
            lane.is_reserved = true;
            return false;
        }
        let identity = identity.clone();
        self.dequeued += 1;
        if self.queue.remove(at).is_some_and(|job| lane.send(job)) {
            lane.is_reserved = is_suspect;
            self.under_way.entry(identity).or_insert((lane.number, 0)).1 += 1;
        }
        true
    }

    fn close_unneeded(&mut self) {
        let is_done = self.is_last_order_taken && self.queue.is_empty();
        let is_unneeded = |lane: &mut Lane| {
            lane.is_empty() && (is_done || lane.is_retired || lane.last_used.elapsed() > IDLE)
        };
        for lane in self.lanes.extract_if(.., is_unneeded) {
            self.closing.spawn(lane.upstream.disconnect());
        }
        while self.closing.try_join_next().is_some() {}
    }

    fn set_gauges(&mut self) {
        let gauges = &mut lock(&self.state).gauges;
        gauges.waiting -= std::mem::take(&mut self.dequeued);
        gauges.in_flight = self.lanes.iter().map(|lane| lane.in_flight.len()).sum();
        gauges.connections = self.lanes.len();
    }
}
