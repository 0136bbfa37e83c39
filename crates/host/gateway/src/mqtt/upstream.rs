//! A connection of the gateway's own to the broker.
//!
//! A device's [`Client`](pqair_tls::mqtt::Client) lets only 16 packets await their answers, so this
//! leaves packet identifiers to its user. Clauses are those of MQTT 5.0.

use std::future::poll_fn;
use std::pin::Pin;
use std::task::{Context, Poll, ready};
use std::time::Duration;

use pqair_host::tls::StreamError;
use pqair_tls::mqtt::{
    ConnAck, Connect, Error, Packet, Properties, Property, PropertyId, QoS, Reason, Value, Version,
};
use tokio::time::{Instant, Sleep, sleep, timeout};

use super::ConnectionError;
use super::relay::append;
use crate::transport::Transport;

/// A broker of 3.1.1 cannot say how many publications it takes at once. This is Mosquitto's number.
const UNSTATED_RECEIVE_MAXIMUM: usize = 20;

/// It sends, pings and keeps the time only while it is waited on.
pub(crate) struct Upstream {
    transport: Transport,
    pub version: Version,
    pub session_present: bool,
    /// How many publications may await their acknowledgement (4.9).
    pub receive_maximum: usize,
    max_qos: QoS,
    /// The longest packets that the broker takes, and that we do.
    max_sent_len: usize,
    max_received_len: usize,
    keep_alive: Option<Duration>,
    patience: Duration,
    last_sent: Instant,
    answer_due: Option<Instant>,
    timer: Pin<Box<Sleep>>,
}

impl Upstream {
    pub(super) async fn open(
        mut transport: Transport,
        version: Version,
        connect: Connect<'_>,
        patience: Duration,
        max_packet_len: usize,
    ) -> Result<Self, ConnectionError> {
        let (id, most) = (PropertyId::MAXIMUM_PACKET_SIZE, max_packet_len.try_into());
        let mut properties: Vec<_> = connect.properties.clone().filter(|it| it.0 != id).collect();
        properties.extend(most.map(|most| Property(id, Value::Long(most))));
        let keep_alive_secs = connect.keep_alive_secs;
        let connect = Connect { properties: Properties::new(&properties), ..connect };
        append(&Packet::Connect(version, connect), version, &mut transport.opening)?;
        let mut this = Self {
            transport,
            version,
            session_present: false,
            receive_maximum: 0,
            max_qos: QoS::AtMostOnce,
            max_sent_len: 0,
            max_received_len: max_packet_len,
            keep_alive: None,
            patience,
            last_sent: Instant::now(),
            answer_due: None,
            timer: Box::pin(sleep(patience)),
        };
        this.expect_answer();
        let Packet::ConnAck(ConnAck { session_present, reason, properties }) =
            this.receive().await?
        else {
            return Err(Error::Unexpected.into());
        };
        if !reason.is_success() {
            return Err(Error::Refused(reason).into());
        }
        // The broker's limits (3.2.2.3).
        let [window, len, qos, keep_alive] = [
            PropertyId::RECEIVE_MAXIMUM,
            PropertyId::MAXIMUM_PACKET_SIZE,
            PropertyId::MAXIMUM_QOS,
            PropertyId::SERVER_KEEP_ALIVE,
        ]
        .map(|id| properties.number(id).map(|number| number as usize));
        let unstated = if version == Version::V5 { 65_535 } else { UNSTATED_RECEIVE_MAXIMUM };
        let keep_alive_secs = keep_alive.unwrap_or(keep_alive_secs.into()) as u64;
        Ok(Self {
            session_present,
            receive_maximum: window.unwrap_or(unstated).max(1),
            max_qos: if qos == Some(0) { QoS::AtMostOnce } else { QoS::AtLeastOnce },
            max_sent_len: len.unwrap_or(usize::MAX),
            keep_alive: (keep_alive_secs > 0).then(|| Duration::from_secs(keep_alive_secs)),
            ..this
        })
    }

    /// Queues a packet, unless the broker would not take it. The connection then stays sound.
    pub(crate) fn send(&mut self, packet: &Packet<'_>) -> Result<(), Error> {
        if matches!(packet, Packet::Publish(publish) if publish.message.qos > self.max_qos) {
            return Err(Error::UnsupportedQos);
        }
        let (start, outbox) = (self.transport.outbox.len(), &mut self.transport.outbox);
        append(packet, self.version, outbox)?;
        if outbox.len() - start > self.max_sent_len {
            outbox.truncate(start);
            return Err(Error::TooLong);
        }
        self.last_sent = Instant::now();
        Ok(())
    }

    /// Makes the connection fail unless some packet comes in time.
    pub(crate) fn expect_answer(&mut self) {
        self.answer_due.get_or_insert_with(|| Instant::now() + self.patience);
    }

    pub(super) fn ping(&mut self) {
        // No broker's limit is under a ping's two bytes.
        let _ = self.send(&Packet::Ping);
        self.last_sent = Instant::now();
        self.expect_answer();
    }

    /// The broker's next packet. Dropping the future loses nothing.
    pub(crate) async fn receive(&mut self) -> Result<Packet<'_>, ConnectionError> {
        let len = poll_fn(|cx| self.poll_packet(cx)).await?;
        self.take(len)
    }

    /// Is ready with the length of a packet to [`take`](Self::take).
    pub(super) fn poll_packet(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<usize, ConnectionError>> {
        self.transport.check_trust().map_err(StreamError::from)?;
        loop {
            if let Some(len) = self.transport.whole_packet(self.max_received_len)? {
                return Poll::Ready(Ok(len));
            } else if self.transport.ended {
                return Poll::Ready(Err(StreamError::Closed.into()));
            } else if self.transport.poll_progress(cx, true)?.is_ready() {
                continue;
            }
            let ping_due = self.keep_alive.map(|interval| self.last_sent + interval);
            let Some(due) = self.answer_due.into_iter().chain(ping_due).min() else {
                return Poll::Pending;
            };
            if self.timer.deadline() != due {
                self.timer.as_mut().reset(due);
            }
            ready!(self.timer.as_mut().poll(cx));
            if self.answer_due == Some(due) {
                return Poll::Ready(Err(Error::Timeout.into()));
            }
            self.ping();
        }
    }

    /// A DISCONNECT is an error.
    pub(super) fn take(&mut self, len: usize) -> Result<Packet<'_>, ConnectionError> {
        self.answer_due = None;
        match Packet::parse(self.transport.take(len).0, self.version)? {
            Packet::Disconnect(reason, _) => Err(Error::Disconnected(reason).into()),
            packet => Ok(packet),
        }
    }

    /// Sends what is queued, and leaves.
    pub(crate) async fn disconnect(mut self) {
        let _ = self.send(&Packet::Disconnect(Reason::SUCCESS, Properties::NONE));
        let _ = timeout(self.patience, self.transport.close()).await;
    }
}
