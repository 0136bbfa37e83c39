//! Check-ins over MQTT.

use pqair_host::Peer;
use tokio::time::Instant;

use super::{CONNECT, MqttError, Session};
use crate::enrolment::{Enrolment, Format, Refusal};
use crate::fault::Fault;
use crate::metrics::Protocol;
use crate::mqtt::Relay;

impl Session<'_> {
    pub(super) fn enrolment(&self) -> Option<(&Enrolment, &Peer)> {
        self.shared.application.enrolment().zip(self.device.peer.as_ref())
    }

    /// Why the device may do no more than enrol, or not even that.
    pub(super) fn bar(&self) -> Option<Refusal> {
        self.enrolment().and_then(|(enrolment, peer)| enrolment.check(peer).err())
    }

    /// Serves a device with no broker behind it. Whatever needs one ends in the fault `beyond`.
    pub(super) async fn serve_alone(&mut self, beyond: Fault) -> Result<(), Fault> {
        self.allow(self.limits.handshake_time);
        if self.wait_for_bytes().await? && self.transport.unread()[0] != CONNECT {
            return Err(beyond);
        }
        let Some(len) = self.wait_for_connect().await? else { return Ok(()) };
        let (connect, most) = (&self.transport.unread()[..len], self.limits.packet_len);
        let opened = Relay::open_to(connect, None, None, most, &mut zeroize::Zeroizing::default());
        let relay = opened.map_err(Fault::of_connect)?.with_check_ins(true);
        let relay = self.relay.insert(relay.with_idle_limit(self.limits.idle));
        relay.accept_alone(self.transport.take(len).1).map_err(Fault::Mqtt)?;
        self.allow_silence();

        while let Some(relay) = self.relay.as_mut().filter(|it| !it.is_over()) {
            let (device, has_question) = (&mut self.transport, relay.has_question());
            match device.whole_packet(most).map_err(Fault::Mqtt)? {
                _ if device.is_congested() => self.wait(false).await?,
                _ if has_question => _ = self.answer_question().await?,
                Some(len) => {
                    let (packet, to_device) = device.take(len);
                    if !relay.alone(packet, to_device).map_err(Fault::Mqtt)? {
                        return Err(beyond);
                    }
                    self.allow_silence();
                }
                None if device.ended => break,
                None => self.wait(true).await?,
            }
        }
        Ok(())
    }

    fn allow_silence(&mut self) {
        self.allow(self.relay.as_ref().and_then(Relay::silence).unwrap_or(self.limits.idle));
    }

    /// Returns false if the question has to wait.
    pub(super) async fn answer_question(&mut self) -> Result<bool, Fault> {
        let relay = self.relay.as_mut().filter(|_| !self.transport.is_congested());
        let Some(question) = relay.and_then(Relay::take_question) else { return Ok(false) };
        let (enrolment, peer) = self.enrolment().ok_or(Fault::Mqtt(MqttError::Unexpected))?;
        let began = Instant::now();
        let answer = match question.operation() {
            Some(it) => enrolment.answer(peer, it, &question.body, Format::CertsOnly).await,
            None => Err(Refusal::NoOperation),
        };
        let answer = answer.unwrap_or_else(|refusal| refusal.report(Protocol::Tls, peer));
        // The device was not listened to meanwhile.
        self.deadline += began.elapsed();
        if let Some(relay) = &self.relay {
            let (answer, to_device) = ((answer.code, &answer.body[..]), &mut self.transport.outbox);
            relay.answer(&question, answer, to_device).map_err(Fault::Mqtt)?;
        }
        Ok(true)
    }
}
