//! One of a publisher's connections, and the messages that are under way on it.

use std::collections::VecDeque;
use std::task::{Context, Poll, ready};

use pqair_tls::mqtt::{
    Ack, AckKind, Error, Message, Packet, PacketId, Properties, Publish, QoS, Version, topic,
};
use tokio::time::Instant;

use super::{Job, Probe, PublishError};
use crate::mqtt::{ConnectionError, Upstream};

/// The most messages under way, however many the broker allows. A hang-up fails them all.
const MAX_WINDOW: usize = 256;

pub(super) struct Lane {
    pub number: u64,
    pub upstream: Upstream,
    pub in_flight: VecDeque<(PacketId, Job)>,
    /// Those who wait for any sign of the broker.
    pub probes: Vec<Probe>,
    last_id: PacketId,
    pub last_used: Instant,
    /// Whether it takes nothing more until its messages are acknowledged.
    pub is_reserved: bool,
    /// Whether it never does, since it dates from before a reload.
    pub is_retired: bool,
}

impl Lane {
    pub(super) fn new(number: u64, upstream: Upstream) -> Self {
        Self {
            number,
            upstream,
            in_flight: VecDeque::new(),
            probes: Vec::new(),
            last_id: PacketId::MAX,
            last_used: Instant::now(),
            is_reserved: false,
            is_retired: false,
        }
    }

    pub(super) fn window(&self) -> usize {
        self.upstream.receive_maximum.min(MAX_WINDOW)
    }

    pub(super) fn has_room(&self) -> bool {
        !self.is_reserved && !self.is_retired && self.in_flight.len() < self.window()
    }

    pub(super) fn is_empty(&self) -> bool {
        self.in_flight.is_empty() && self.probes.is_empty()
    }

    /// Sends the message, or settles it if it cannot be sent. Returns whether it is under way.
    pub(super) fn send(&mut self, job: Job) -> bool {
        match self.write(&job) {
            Ok(id) => self.in_flight.push_back((id, job)),
            Err(error) => {
                job.settle(Err(error));
                return false;
            }
        }
        self.upstream.expect_answer();
        self.last_used = Instant::now();
        true
    }

    fn write(&mut self, job: &Job) -> Result<PacketId, PublishError> {
        if self.upstream.version != Version::V5 && !job.properties.query.is_empty() {
            return Err(PublishError::NoProperties);
        } else if !topic::is_name(&job.topic) {
            return Err(PublishError::Unfit(Error::BadTopic));
        }
        loop {
            self.last_id = self.last_id.checked_add(1).unwrap_or(PacketId::MIN);
            if self.in_flight.iter().all(|(id, _)| *id != self.last_id) {
                break;
            }
        }
        let properties = job.properties.to_vec();
        let message = Message::new(&job.topic, &job.payload).with_qos(QoS::AtLeastOnce);
        let message = Message { properties: Properties::new(&properties), ..message };
        let publish = Publish { message, id: Some(self.last_id), duplicate: false };
        self.upstream.send(&Packet::Publish(publish)).map_err(PublishError::Unfit)?;
        Ok(self.last_id)
    }

    /// Is ready after each packet of the broker's, with the identity whose message it has settled.
    pub(super) fn poll_answer(
        &mut self,
        cx: &mut Context<'_>,
    ) -> Poll<Result<Option<String>, ConnectionError>> {
        let len = ready!(self.upstream.poll_packet(cx))?;
        let identity = match self.upstream.take(len)? {
            Packet::Ack(Ack { kind: AckKind::Accepted, id, reason, .. }) => {
                let at = self.in_flight.iter().position(|(awaited, _)| *awaited == id);
                let found = at.and_then(|at| self.in_flight.remove(at));
                let (_, mut job) = found.ok_or(Error::Unexpected)?;
                let identity = std::mem::take(&mut job.identity);
                job.settle(reason.is_success().then_some(()).ok_or(PublishError::Refused(reason)));
                Some(identity)
            }
            Packet::Pong => None,
            _ => return Poll::Ready(Err(Error::Unexpected.into())),
        };
        self.probes.drain(..).for_each(|probe| drop(probe.send(Ok(()))));
        match self.in_flight.is_empty() {
            true => self.is_reserved = false,
            false => self.upstream.expect_answer(),
        }
        Poll::Ready(Ok(identity))
    }
}
