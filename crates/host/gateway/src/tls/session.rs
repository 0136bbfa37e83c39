//! One device's connection after its handshake, and its connection to the broker.

mod check_in;

use std::future::poll_fn;
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::task::Poll;
use std::time::Duration;

use pqair_host::Peer;
use pqair_tls::ServerConfig;
use pqair_tls::mqtt::Error as MqttError;
use tokio::sync::oneshot;
use tokio::time::{Instant, timeout, timeout_at};
use zeroize::Zeroizing;

use super::Limits;
use super::admission::Signals;
use super::server::{Current, Shared};
use crate::application::{Device, Reply};
use crate::fault::Fault;
use crate::metrics::{self, Protocol};
use crate::mqtt::{Dialer, Dropped, Relay, refusal};
use crate::transport::{HIGH_WATER, Transport};

/// How long the last bytes of a connection may take, and how long in a drain.
const LINGER: Duration = Duration::from_secs(5);
const DRAIN_LINGER: Duration = Duration::from_secs(1);
/// How often a quiet connection looks at the date, which may jump.
const TRUST_CHECK: Duration = Duration::from_secs(1);
/// The first byte of a CONNECT.
const CONNECT: u8 = 0x10;

pub(super) struct Session<'a> {
    shared: &'a Shared,
    signals: &'a Signals,
    limits: Limits,
    dialer: Option<Arc<Dialer>>,
    device: Device,
    transport: Transport<ServerConfig>,
    relay: Option<Relay>,
    upstream: Option<Transport>,
    deadline: Instant,
    /// In a drain, when to give up on what is in flight.
    drain_deadline: Option<Instant>,
}

impl<'a> Session<'a> {
    pub(super) fn new(
        shared: &'a Shared,
        current: &Current,
        signals: &'a Signals,
        device: Device,
        transport: Transport<ServerConfig>,
    ) -> Self {
        Self {
            shared,
            signals,
            limits: current.settings.limits,
            dialer: current.dialer.clone(),
            device,
            transport,
            relay: None,
            upstream: None,
            deadline: Instant::now(),
            drain_deadline: None,
        }
    }

    /// Serves the device until it leaves or fails.
    pub(super) async fn run(&mut self) {
        let outcome = match (self.check().await, self.dialer.clone()) {
            (Err(fault), _) => Err(fault),
            (Ok(()), _) if let Some(refusal) = self.bar() => {
                Box::pin(self.serve_alone(Fault::Barred(refusal))).await
            }
            (Ok(()), Some(dialer)) => self.relay(&dialer).await,
            (Ok(()), None) => self.serve_bare().await,
        };
        if let Err(fault) = outcome {
            self.shared.report(&self.device, &fault);
            self.tell(&fault);
        }
    }

    /// Turns away a device that was not admitted, in answer to its first bytes.
    pub(super) async fn refuse(&mut self, fault: Fault) {
        self.shared.report(&self.device, &fault);
        let _ = self.wait_for_connect().await;
        self.tell(&fault);
    }

    /// The broker gets no DISCONNECT of ours, so it publishes the will of a device that gave none.
    pub(super) async fn close(&mut self) {
        let upstream = async {
            if let Some(upstream) = &mut self.upstream {
                upstream.close().await;
            }
        };
        let linger = if self.drain_deadline.is_some() { DRAIN_LINGER } else { LINGER };
        let _ = timeout(linger, async { tokio::join!(self.transport.close(), upstream) }).await;
    }

    /// Hands the application the bytes as they come.
    async fn serve_bare(&mut self) -> Result<(), Fault> {
        self.allow(self.limits.idle);
        if self.wait_for_bytes().await? && self.refusal_of_connect(&Fault::NoBroker).is_some() {
            return match self.enrolment().is_some_and(|(it, _)| it.has_issuer()) {
                true => Box::pin(self.serve_alone(Fault::NoBroker)).await,
                false => Err(Fault::NoBroker),
            };
        }
        while self.wait_for_bytes().await? {
            self.allow(self.limits.idle);
            let (sender, mut answer) = oneshot::channel();
            let reply = Reply::new(move |code, payload| drop(sender.send((code, payload))));
            let (data, _) = self.transport.take(self.transport.unread().len());
            self.shared.application.data(&self.device, data, reply);
            let answer = loop {
                let answered = until_signal(self.signals, self.alarm(), &mut answer).await;
                self.check().await?;
                match answered {
                    Some(answer) => break answer,
                    None => self.check_deadlines()?,
                }
            };
            if let Ok((code, payload)) = answer
                && code.is_success()
            {
                self.transport.outbox.extend(payload);
            }
        }
        Ok(())
    }

    /// Waits until there are bytes to take and the device can take an answer. Returns false if it
    /// has left instead.
    async fn wait_for_bytes(&mut self) -> Result<bool, Fault> {
        loop {
            let is_congested = self.transport.is_congested();
            match self.transport.unread() {
                [] if self.transport.ended => return Ok(false),
                [_, ..] if !is_congested => return Ok(true),
                _ => self.wait(!is_congested).await?,
            }
        }
    }

    /// The length of the first packet, or nothing if the device has left instead.
    async fn wait_for_connect(&mut self) -> Result<Option<usize>, Fault> {
        self.allow(self.limits.handshake_time);
        loop {
            if self.transport.unread().first().is_some_and(|first| *first != CONNECT) {
                return Err(Fault::Mqtt(MqttError::Malformed));
            }
            match self.transport.whole_packet(self.limits.packet_len).map_err(Fault::Mqtt)? {
                None if !self.transport.ended => self.wait(true).await?,
                len => return Ok(len),
            }
        }
    }

    async fn relay(&mut self, dialer: &Dialer) -> Result<(), Fault> {
        let Some(len) = self.wait_for_connect().await? else { return Ok(()) };
        Box::pin(self.open_relay(dialer, len)).await?;
        while let Some(has_moved) = self.move_packets()? {
            let has_question = self.relay.as_ref().is_some_and(Relay::has_question);
            let has_answered = has_question && Box::pin(self.answer_question()).await?;
            if !has_moved && !has_answered {
                let is_open = |broker| takes_from(&self.transport, broker, &self.limits);
                let has_room = self.upstream.as_ref().is_some_and(is_open);
                self.wait(has_room && !has_question).await?;
            }
        }
        Ok(())
    }

    /// Takes a CONNECT of `len` bytes to a new connection to the broker.
    async fn open_relay(&mut self, dialer: &Dialer, len: usize) -> Result<(), Fault> {
        let Limits { packet_len, broker_time, idle, response_time, .. } = self.limits;
        if self.drain_deadline.is_some() {
            return Err(Fault::ShuttingDown);
        }
        let (connect, peer) = (&self.transport.unread()[..len], self.device.peer.as_ref());
        let mut opening = Zeroizing::new(Vec::new());
        let opened = Relay::open(connect, &dialer.broker, peer, packet_len, &mut opening);
        let relay = opened.map_err(Fault::of_connect)?.with_check_ins(self.enrolment().is_some());
        let responses = self.shared.responses.clone();
        self.relay = Some(relay.with_idle_limit(idle).with_responses(responses, response_time));
        self.transport.take(len);

        self.allow(broker_time);
        let dialed = timeout_at(self.deadline, dialer.dial(broker_time)).await;
        let upstream = dialed.map_err(|_| self.timeout())?.map_err(Fault::broker)?;
        self.upstream.insert(upstream).opening = opening;
        self.check().await
    }

    /// Moves at most one packet each way, and none to an end that is congested. Returns whether it
    /// has moved any, or nothing once the connection is over.
    fn move_packets(&mut self) -> Result<Option<bool>, Fault> {
        let (Some(relay), Some(broker)) = (&mut self.relay, &mut self.upstream) else {
            return Ok(None);
        };
        let (limits, device) = (&self.limits, &mut self.transport);
        let (was_accepted, mut has_moved, mut is_heard) = (relay.is_accepted(), false, false);
        if !device.is_congested() {
            match broker.whole_packet(limits.packet_len.saturating_add(relay.growth())) {
                Ok(Some(len)) => {
                    let (packet, to_broker) = broker.take(len);
                    relay.downward(packet, &mut device.outbox, to_broker).map_err(Fault::broker)?;
                    report_dropped(&self.device, relay);
                    has_moved = true;
                    if !was_accepted {
                        // If that was AUTH, the device has a part to play.
                        self.deadline = Instant::now() + limits.handshake_time;
                    }
                }
                Ok(None) if broker.ended => return Err(Fault::Dropped),
                Ok(None) => {}
                Err(MqttError::TooLarge(len)) if was_accepted => return Err(Fault::Oversized(len)),
                Err(error) => return Err(Fault::broker(error)),
            }
        }
        if takes_from(device, broker, limits) && !relay.is_over() && !relay.has_question() {
            match device.whole_packet(limits.packet_len).map_err(Fault::Mqtt)? {
                Some(len) => {
                    let (packet, to_device) = device.take(len);
                    relay.upward(packet, &mut broker.outbox, to_device).map_err(Fault::Mqtt)?;
                    report_dropped(&self.device, relay);
                    is_heard = true;
                }
                None if device.ended => return Ok(None),
                None => {}
            }
        }
        // Only a whole packet counts, so a trickle of bytes keeps nothing open.
        if relay.is_accepted() && (is_heard || !was_accepted) {
            self.deadline = Instant::now() + relay.silence().unwrap_or(limits.idle);
        }
        match relay.refusal() {
            Some(reason) => Err(Fault::Refused(reason)),
            None => Ok((!relay.is_over()).then_some(has_moved || is_heard)),
        }
    }

    /// Sends what waits for either end, until one has more for us or can take more. The broker is
    /// not read for a device that is congested.
    async fn wait(&mut self, reads_device: bool) -> Result<(), Fault> {
        if self.drain_deadline.is_some() && self.relay.as_ref().is_none_or(Relay::is_settled) {
            return Err(Fault::ShuttingDown);
        }
        let (reads_broker, alarm) = (!self.transport.is_congested(), self.alarm());
        let progress = poll_fn(|cx| {
            let device = self.transport.poll_progress(cx, reads_device)?;
            let broker = self.upstream.as_mut().map(|it| it.poll_progress(cx, reads_broker));
            let broker = broker.unwrap_or(Poll::Pending).map_err(Fault::broker)?;
            if device.is_ready() || broker.is_ready() {
                Poll::Ready(Ok::<_, Fault>(()))
            } else {
                Poll::Pending
            }
        });
        until_signal(self.signals, alarm, progress).await.transpose()?;
        self.check().await?;
        self.check_deadlines()
    }

    /// When to look at the deadlines and the date.
    fn alarm(&self) -> Instant {
        let next = self.deadline.min(Instant::now() + TRUST_CHECK);
        self.drain_deadline.map_or(next, |it| it.min(next))
    }

    fn allow(&mut self, time: Duration) {
        self.deadline = Instant::now() + time;
    }

    fn check_deadlines(&self) -> Result<(), Fault> {
        match Instant::now() {
            now if self.drain_deadline.is_some_and(|it| it <= now) => Err(Fault::ShuttingDown),
            now if self.deadline <= now => Err(self.timeout()),
            _ => Ok(()),
        }
    }

    /// What it means if the deadline passes now.
    fn timeout(&self) -> Fault {
        match &self.relay {
            None if self.dialer.is_some() => Fault::Slow,
            Some(relay) if !relay.is_accepted() => Fault::broker("it did not answer"),
            _ => Fault::Idle,
        }
    }

    /// Heeds the signals, and fails unless both ends are still trusted. It follows every wait.
    async fn check(&mut self) -> Result<(), Fault> {
        while self.signals.must_recheck.swap(false, Ordering::SeqCst) {
            let began = Instant::now();
            Box::pin(self.recheck()).await?;
            // Nobody was listened to meanwhile.
            self.deadline += began.elapsed();
        }
        if self.signals.is_cut_off.load(Ordering::SeqCst) {
            return Err(Fault::CutOff);
        }
        if self.drain_deadline.is_none() && self.signals.must_drain.load(Ordering::SeqCst) {
            self.drain_deadline = Some(Instant::now() + self.limits.broker_time);
            self.relay.iter_mut().for_each(Relay::drain);
        }
        self.transport.check_trust()?;
        if let Some(refusal) = self.bar().filter(|it| it.bars_all() || self.upstream.is_some()) {
            return Err(Fault::Barred(refusal));
        }
        self.upstream.iter().try_for_each(Transport::check_trust).map_err(Fault::broker)
    }

    /// Judges the chains of the device and the broker by today's settings.
    async fn recheck(&mut self) -> Result<(), Fault> {
        let _turn = self.shared.rechecks.acquire().await;
        let (current, device) = (self.shared.current(), self.transport.peer_chain().to_vec());
        let broker = self.upstream.as_ref().map_or(Vec::new(), |it| it.peer_chain().to_vec());
        let signature = self.device.peer.as_ref().and_then(Peer::signature_algorithm);
        let judge = move || {
            let broker = current.dialer.as_ref().and_then(|it| it.recheck(&broker));
            (current.settings.identify_again(&device, signature), broker)
        };
        let (device, broker) = self.shared.workers.run(judge).await;
        let peer;
        (peer, self.transport.valid_until) = device?;
        if peer != self.device.peer {
            return Err(Fault::IdentityChanged);
        }
        if let Some((upstream, verdict)) = self.upstream.as_mut().zip(broker) {
            upstream.valid_until = verdict.map_err(Fault::broker)?;
        }
        Ok(())
    }

    /// The CONNACK that tells of `fault`, if the unread bytes begin like a CONNECT.
    fn refusal_of_connect(&self, fault: &Fault) -> Option<Vec<u8>> {
        refusal(self.transport.unread(), fault.reason())
    }

    /// Tells the device why its connection ends, as far as the protocol can.
    fn tell(&mut self, fault: &Fault) {
        if let Some(relay) = &mut self.relay {
            relay.end(fault.reason(), &mut self.transport.outbox);
        } else if let Some(conn_ack) = self.refusal_of_connect(fault) {
            self.transport.outbox.extend(conn_ack);
        } else {
            // Bare TLS has no word for a fault, and an orderly end would pass for success.
            self.transport.ends_abruptly = !matches!(fault, Fault::Idle | Fault::Slow);
        }
        if let (Fault::Broker(_), Some(dialer)) = (fault, self.dialer.clone()) {
            self.upstream = None;
            // The broker may have moved.
            tokio::spawn(async move { dialer.resolve().await });
        }
    }
}

/// Whether to take the device's next packet. The relay answers a few packets itself, so a device
/// that reads nothing must not go on for ever. The broker's packets alone stay under that bound.
fn takes_from(device: &Transport<ServerConfig>, broker: &Transport, limits: &Limits) -> bool {
    !broker.is_congested() && device.outbox.len() < limits.packet_len.saturating_add(2 * HIGH_WATER)
}

/// What `work` gives, unless a signal or the alarm comes first.
async fn until_signal<F: Future>(signals: &Signals, alarm: Instant, work: F) -> Option<F::Output> {
    tokio::select! {
        biased;
        done = timeout_at(alarm, work) => done.ok(),
        () = signals.raised.notified() => None,
    }
}

fn report_dropped(device: &Device, relay: &mut Relay) {
    let (cause, way, why) = match relay.take_dropped() {
        None => return,
        Some(Dropped::UnknownAlias) => {
            ("unknown_response_topic", "from", "its response topic is used up, expired or unknown")
        }
        Some(Dropped::ForeignTopic) => ("foreign_topic", "for", "its topic is not the device's"),
        Some(Dropped::TooLarge) => ("too_large", "for", "it is larger than the device takes"),
    };
    let words = format_args!("a message {way} {} is dropped: {why}", device.name());
    let identity = device.peer.as_ref().map(Peer::identity);
    metrics::refusal(Protocol::Tls, cause, Some(device.address), identity, words);
}
