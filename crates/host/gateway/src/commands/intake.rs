//! Taking commands from the broker, and telling the back end what became of each.
//!
//! One gateway of a store does this at a time, in a session that the broker keeps while none does.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Duration;

use pqair_tls::mqtt::{
    Ack, AckKind, Connect, Filters, Message, Packet, PacketId, Properties, Property, PropertyId,
    Publish, QoS, Reason, Request, Value, Version,
};
use tokio::sync::watch;
use tokio::time::{MissedTickBehavior, interval, timeout};

use super::Commands;
use super::lease::{Delivery, Lease};
use super::queue::{self, NewCommand, Settled};
use crate::metrics::COMMANDS;
use crate::mqtt::{ConnectionError, Dialer, Publisher, Upstream};
use crate::store::StoreError;

/// How often the lease is renewed or asked for, and commands are looked at for their expiry.
const TICK: Duration = Duration::from_secs(1);
/// The most commands in one transaction, and statuses under way.
const BATCH: usize = 256;
/// MQTT's own limit. A broker would drop a longer message without a word, or send it for ever.
const MAX_PACKET_LEN: usize = (1 << 28) - 1;
const MESSAGE_EXPIRY: PropertyId = PropertyId(0x02);
const CORRELATION_DATA: PropertyId = PropertyId(0x09);
/// QoS 1, and no retained messages (MQTT 5.0, 3.8.3.1).
const V5_OPTIONS: u8 = 0x21;

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("the broker is unavailable: {0}")]
    Broker(#[from] ConnectionError),
    #[error("the broker refused the subscription: {0}; --max-commands 0 does without it")]
    Refused(Reason),
    #[error(transparent)]
    Store(#[from] StoreError),
}

impl From<pqair_tls::mqtt::Error> for Failure {
    fn from(error: pqair_tls::mqtt::Error) -> Self {
        Self::Broker(error.into())
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Progress {
    Starting,
    Started,
    Stopped,
}

/// The task that fills [`Commands`] from a broker. It ends when this is dropped.
#[derive(Debug)]
pub struct Intake {
    stop: watch::Sender<bool>,
    progress: watch::Receiver<Progress>,
}

impl Intake {
    /// Subscribes to every device's `commands/#` at the publisher's broker, from a task on the
    /// current tokio runtime. `patience` bounds each wait for the broker.
    pub fn start(commands: Commands, publisher: Publisher, patience: Duration) -> Self {
        let ((stop, stopping), (tell, progress)) =
            (watch::channel(false), watch::channel(Progress::Starting));
        let lease = Lease::new(format!("{}+/commands/#", publisher.dialer().broker.root()));
        let (warning, has_subscribed) = (None, false);
        let task =
            Task { commands, publisher, patience, lease, stopping, tell, warning, has_subscribed };
        tokio::spawn(task.run());
        Self { stop, progress }
    }

    /// Is ready once it has subscribed, has failed to, or has found that another gateway does.
    pub async fn started(&self) {
        let _ = self.progress.clone().wait_for(|it| *it >= Progress::Started).await;
    }

    /// Leaves the broker, and lets another gateway go on at once.
    pub async fn drain(&self) {
        self.stop.send_replace(true);
        let _ = self.progress.clone().wait_for(|it| *it == Progress::Stopped).await;
    }
}

struct Task {
    commands: Commands,
    publisher: Publisher,
    patience: Duration,
    lease: Lease,
    stopping: watch::Receiver<bool>,
    tell: watch::Sender<Progress>,
    /// The last failure in the log, which is not repeated.
    warning: Option<String>,
    has_subscribed: bool,
}

/// One connection, and what is under way on it.
struct Session {
    upstream: Upstream,
    dialer: Arc<Dialer>,
    deliveries: Vec<Delivery>,
    /// The packets that were acknowledged before each ping that has yet to be answered.
    unconfirmed: VecDeque<Vec<PacketId>>,
    /// The commands whose status the broker has yet to acknowledge, and those for which it has.
    reporting: HashMap<PacketId, i64>,
    reported: Vec<i64>,
}

async fn told_to_stop(stopping: &mut watch::Receiver<bool>) {
    let _ = stopping.wait_for(|stops| *stops).await;
}

impl Task {
    async fn run(mut self) {
        let mut stopping = self.stopping.clone();
        loop {
            let opened = tokio::select! {
                biased;
                () = told_to_stop(&mut stopping) => break,
                opened = self.open() => opened,
            };
            let served = match opened {
                Ok(Some(session)) => match self.serve(session).await {
                    Ok(()) => continue,
                    failed => failed,
                },
                other => other.map(drop),
            };
            let warning = served.err().filter(|it| !matches!(it, Failure::Store(_)));
            if let Some(words) = warning.map(|it| it.to_string())
                && self.warning.replace(words.clone()).is_none_or(|last| last != words)
            {
                tracing::warn!("no commands are taken from the broker for now: {words}");
            }
            self.tell.send_replace(Progress::Started);
            let _ = timeout(TICK, told_to_stop(&mut stopping)).await;
        }
        let lease = self.lease.clone();
        let _ = self.commands.0.store.write(move |tx| lease.release(tx)).await;
        self.tell.send_replace(Progress::Stopped);
    }

    /// Connects, if it is this gateway's turn.
    async fn open(&self) -> Result<Option<Session>, Failure> {
        let (store, lease) = (&self.commands.0.store, self.lease.clone());
        let Some(client_id) = store.write(move |tx| lease.claim(tx)).await? else {
            return Ok(None);
        };
        let dialer = self.publisher.dialer();
        // Nobody comes back to the session of a store in memory, and 3.1.1 would keep it for ever.
        let lifetime = if store.is_durable() { self.commands.0.limits.lifetime } else { TICK * 60 };
        let seconds = lifetime.as_secs().try_into().unwrap_or(u32::MAX);
        let properties = [Property(PropertyId::SESSION_EXPIRY, Value::Long(seconds))];
        let clean_start = !store.is_durable() && dialer.broker.version() != Version::V5;
        let connect = Connect {
            clean_start,
            properties: Properties::new(&properties),
            ..Connect::new(&client_id)
        };
        let mut upstream = dialer.connect(connect, self.patience, MAX_PACKET_LEN).await?;
        if !upstream.session_present {
            let lease = self.lease.clone();
            store.defer(move |tx| lease.confirm_all(tx));
            if self.has_subscribed && !clean_start {
                tracing::warn!(
                    "the broker has lost the gateway's session, and with it any command that was \
                     published in the meantime; have it keep sessions on disk"
                );
            }
        }
        let options = if upstream.version == Version::V5 { V5_OPTIONS } else { 1 };
        let filters = [(self.lease.filter(), options)];
        let (id, filters) = (PacketId::MAX, Filters::new(&filters));
        upstream.send(&Packet::Subscribe(Request { id, filters, properties: Properties::NONE }))?;
        upstream.expect_answer();
        let (deliveries, unconfirmed, reporting, reported) = Default::default();
        Ok(Some(Session { upstream, dialer, deliveries, unconfirmed, reporting, reported }))
    }

    /// Ends when the lease is lost, the settings are reloaded, or it is told to stop.
    async fn serve(&mut self, mut session: Session) -> Result<(), Failure> {
        let (mut tick, mut stopping) = (interval(TICK), self.stopping.clone());
        tick.set_missed_tick_behavior(MissedTickBehavior::Delay);
        let commands = self.commands.clone();
        loop {
            let mut reports = true;
            let holds = tokio::select! {
                biased;
                () = told_to_stop(&mut stopping) => false,
                _ = tick.tick() => self.renew().await? && Arc::ptr_eq(&session.dialer, &self.publisher.dialer()),
                received = self.receive(&mut session) => {
                    received?;
                    // Whatever else has come goes into the same transaction.
                    while session.deliveries.len() < BATCH && self.receive_at_once(&mut session).await? {}
                    reports = !session.reported.is_empty();
                    self.commit(&mut session).await?
                }
                () = commands.0.has_settled.notified() => true,
            };
            if !holds {
                session.upstream.disconnect().await;
                return Ok(());
            }
            if reports && session.reporting.is_empty() {
                self.report(&mut session).await?;
            }
        }
    }

    async fn renew(&self) -> Result<bool, Failure> {
        let lease = self.lease.clone();
        let renewed = self
            .commands
            .0
            .store
            .write(move |tx| lease.claim(tx)?.map(|_| queue::expire(tx)).transpose());
        let Some(expired) = renewed.await? else { return Ok(false) };
        for identity in expired {
            COMMANDS.count(["expired"]);
            tracing::warn!(identity, "a command for {identity} has expired");
            self.commands.tell_watchers(&identity);
        }
        Ok(true)
    }

    async fn receive_at_once(&mut self, session: &mut Session) -> Result<bool, Failure> {
        tokio::select! {
            biased;
            received = self.receive(session) => received.map(|()| true),
            () = std::future::ready(()) => Ok(false),
        }
    }

    /// Takes one packet. Dropping the future loses nothing.
    async fn receive(&mut self, session: &mut Session) -> Result<(), Failure> {
        let Session { upstream, dialer, deliveries, unconfirmed, reporting, reported } = session;
        match upstream.receive().await? {
            Packet::Publish(publish) => deliveries.push(self.read(dialer.broker.root(), &publish)),
            Packet::SubAck(results) => {
                let reason = Reason(results.reasons.first().copied().unwrap_or(0x80));
                if !reason.is_success() {
                    return Err(Failure::Refused(reason));
                }
                self.has_subscribed = true;
                self.tell.send_replace(Progress::Started);
                if self.warning.take().is_some() {
                    tracing::info!("commands are taken from the broker again");
                }
            }
            Packet::Ack(Ack { kind: AckKind::Accepted, id, reason, .. }) => {
                reported.extend(reporting.remove(&id));
                if !reason.is_success() {
                    tracing::warn!("the broker refused the status of a command: {reason}");
                }
            }
            Packet::Pong => {
                let (lease, packets) =
                    (self.lease.clone(), unconfirmed.pop_front().unwrap_or_default());
                self.commands.0.store.defer(move |tx| lease.confirm(tx, &packets));
            }
            _ => return Err(pqair_tls::mqtt::Error::Unexpected.into()),
        }
        Ok(())
    }

    fn read(&self, root: &str, Publish { message, id, duplicate }: &Publish<'_>) -> Delivery {
        let Message { topic, payload, retain, properties, .. } = message;
        // A retained message would come anew with each subscription.
        let place = topic.strip_prefix(root).and_then(|it| it.split_once('/')).filter(|_| !retain);
        let command = place.map(|(identity, topic)| {
            // One byte more than the limit is enough to be refused.
            let payload = &payload[..payload.len().min(self.commands.0.limits.len + 1)];
            let mut command = NewCommand::new(identity, topic, payload);
            command.lifetime =
                properties.number(MESSAGE_EXPIRY).map(|it| Duration::from_secs(it.into()));
            for property in properties.clone() {
                if let Property(CORRELATION_DATA, Value::Binary(bytes)) = property {
                    command.correlation = bytes.to_vec();
                }
            }
            command
        });
        Delivery { packet: *id, may_be_known: *duplicate, command }
    }

    /// Stores what has come, and only then acknowledges it. Says whether the lease still holds.
    async fn commit(&self, session: &mut Session) -> Result<bool, Failure> {
        let (deliveries, reported) = (
            Arc::new(std::mem::take(&mut session.deliveries)),
            std::mem::take(&mut session.reported),
        );
        if deliveries.is_empty() && reported.is_empty() {
            return Ok(true);
        }
        let (lease, limits, taken) =
            (self.lease.clone(), self.commands.0.limits, deliveries.clone());
        let committed = self.commands.0.store.write(move |tx| {
            reported.iter().try_for_each(|id| queue::remove(tx, *id))?;
            if lease.claim(tx)?.is_none() {
                return Ok(None);
            }
            taken
                .iter()
                .map(|it| lease.take(tx, it, &limits))
                .collect::<Result<Vec<_>, _>>()
                .map(Some)
        });
        let Some(statuses) = committed.await? else { return Ok(false) };
        for (delivery, status) in deliveries.iter().zip(statuses) {
            if let Some((command, status)) = delivery.command.as_ref().zip(status) {
                self.commands.pushed(&command.identity, status);
            }
        }
        let packets: Vec<_> = deliveries.iter().filter_map(|it| it.packet).collect();
        for &id in &packets {
            let (kind, reason, properties) = (AckKind::Accepted, Reason::SUCCESS, Properties::NONE);
            session.upstream.send(&Packet::Ack(Ack { kind, id, reason, properties }))?;
        }
        if !packets.is_empty() {
            // Its answer shows that the broker has those.
            session.upstream.send(&Packet::Ping)?;
            session.unconfirmed.push_back(packets);
        }
        Ok(true)
    }

    /// Publishes the status of commands that have left their queues.
    async fn report(&self, session: &mut Session) -> Result<(), Failure> {
        let most = session.upstream.receive_maximum.min(BATCH);
        let all = self.commands.0.store.read(move |tx| queue::settled(tx, most)).await?;
        let ids = (1..).filter_map(PacketId::new);
        for (Settled { id, identity, topic, status, correlation }, packet) in
            all.into_iter().zip(ids)
        {
            let mut fields = serde_json::json!({ "id": queue::text_of(id), "topic": topic, "status": status.name() });
            if let Some(cause) = status.cause() {
                fields["cause"] = cause.into();
            }
            let (topic, payload) = (
                format!("{}{identity}/command-status", session.dialer.broker.root()),
                fields.to_string(),
            );
            let properties = [Property(CORRELATION_DATA, Value::Binary(&correlation))];
            let message = Message {
                properties: Properties::new(&properties[..usize::from(!correlation.is_empty())]),
                ..Message::new(&topic, payload.as_bytes()).with_qos(QoS::AtLeastOnce)
            };
            let publish = Publish { message, id: Some(packet), duplicate: false };
            match session.upstream.send(&Packet::Publish(publish)) {
                Ok(()) => {
                    session.reporting.insert(packet, id);
                    session.upstream.expect_answer();
                }
                Err(error) => {
                    tracing::warn!("the status of a command cannot be published: {error}");
                    self.commands.0.store.write(move |tx| queue::remove(tx, id)).await?;
                }
            }
        }
        Ok(())
    }
}
