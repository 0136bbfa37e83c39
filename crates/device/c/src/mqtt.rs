//! An MQTT client for QoS 0 and 1, inside a TLS connection.

mod session;

use core::ffi::c_int;

use ::pqair_tls::mqtt::{Connect, Error, Message, PacketId, QoS, Sent, Version};
use pqair_time::StateMachine;
use session::{Mqtt, Session};

use crate::constants::PQAIR_EVENT_MESSAGE;
use crate::error::{Outcome, PQAIR_ERROR_ARGUMENT, PQAIR_ERROR_NULL, PQAIR_ERROR_ORDER};
use crate::event::pqair_event;
use crate::memory::{Text, instant, pqair_buffer, pqair_bytes, put_deadline};
use crate::overlap::{Span, apart};
use crate::state::{Returned, State, on};
use crate::tls::pqair_tls;

/// A device's end of one MQTT connection.
pub struct pqair_mqtt(State<Inner>);

struct Inner {
    session: Session,
    tls: &'static pqair_tls,
    /// The two buffers.
    kept: [Span; 2],
    has_message: bool,
}

/// A message to publish, or to leave as a will. Text is UTF-8.
#[repr(C)]
pub struct pqair_mqtt_message {
    topic: Text,
    payload: pqair_bytes,
    /// 0, or 1 to have it acknowledged.
    qos: u8,
    /// Whether the broker keeps it for later subscribers.
    retain: bool,
}

impl pqair_mqtt_message {
    pub(crate) const fn of(topic: Text, payload: &[u8]) -> Self {
        Self { topic, payload: pqair_bytes::of(payload), qos: 0, retain: false }
    }
}

/// A message from the broker. It lies in the client's buffer until the next `pqair_mqtt_poll_event`.
#[repr(C)]
pub struct pqair_mqtt_delivery {
    /// UTF-8, with no zero at its end.
    topic: pqair_bytes,
    payload: pqair_bytes,
    /// For `pqair_mqtt_acknowledge`. It is 0 at QoS 0.
    id: u16,
    /// Whether the broker had kept it from before the subscription.
    retain: bool,
}

/// An MQTT client's settings. Leave unused fields zero.
#[repr(C)]
pub struct pqair_mqtt_config {
    /// Names the session. If it is null, the broker chooses one.
    client_id: Text,
    user: Text,
    password: pqair_bytes,
    /// What the broker publishes if the connection ends without `pqair_mqtt_disconnect`.
    will: Option<&'static pqair_mqtt_message>,
    /// The longest that the client is silent. 0 stands for 60.
    keep_alive_secs: u16,
    /// Has the broker keep the subscriptions, and their messages, between connections.
    keep_session: bool,
    /// Speaks 3.1.1 and not 5. Such a broker acknowledges even a message that its rules drop.
    version_3_1_1: bool,
}

fn qos(level: u8) -> Outcome<QoS> {
    [QoS::AtMostOnce, QoS::AtLeastOnce].get(usize::from(level)).copied().ok_or(PQAIR_ERROR_ARGUMENT)
}

/// Text that must be there, and outside `written`.
fn text(text: Text, written: Span) -> Outcome<&'static str> {
    let text = text.utf8()?.ok_or(PQAIR_ERROR_NULL)?;
    apart(&[written], &[Span::new(text.as_ptr(), text.len())]).map(|()| text)
}

impl pqair_mqtt_message {
    fn read(&self, written: Span) -> Outcome<Message<'static>> {
        apart(&[written], &[self.payload.span()])?;
        let message = Message::new(text(self.topic, written)?, self.payload.get()?);
        Ok(Message { retain: self.retain, ..message.with_qos(qos(self.qos)?) })
    }
}

#[inline(always)]
fn with<R: Into<Returned>>(
    mqtt: Option<&pqair_mqtt>,
    work: impl FnOnce(&mut Inner) -> Outcome<R>,
) -> i32 {
    on(mqtt, |mqtt| mqtt.0.with(work))
}

impl Inner {
    /// Queues a packet, and returns its identifier or 0.
    fn ask(
        &mut self,
        write: impl FnOnce(&mut Mqtt, &mut [u8]) -> Result<Sent, Error>,
    ) -> Outcome<usize> {
        let mut id = None;
        self.session
            .queue(|client, out| write(client, out).inspect(|it| id = it.id).map(|it| it.len))?;
        Ok(id.map_or(0, |id| id.get().into()))
    }
}

/// Makes a client, which logs in once the handshake of `tls` is over. It keeps `tls` and both
/// buffers, and copies `config`. `incoming` bounds a packet from the broker, and `outgoing` the
/// packets that wait for TLS. Each takes its topic, its payload and up to 16 bytes, and a broker's
/// first answer up to 64.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_mqtt_init(
    mqtt: Option<&pqair_mqtt>,
    tls: Option<&'static pqair_tls>,
    config: Option<&pqair_mqtt_config>,
    incoming: pqair_buffer,
    outgoing: pqair_buffer,
) -> c_int {
    on(mqtt, |mqtt| {
        mqtt.0.init(|| {
            let (tls, config) = tls.zip(config).ok_or(PQAIR_ERROR_NULL)?;
            let kept = [incoming.span(), outgoing.span()];
            tls.with(|it| apart(&kept, &it.kept))?;
            apart(&kept, &[config.password.span()])?;
            let optional = |it: Text| it.bytes().map(|_| text(it, kept[1])).transpose();
            let mut connect = Connect::new(optional(config.client_id)?.unwrap_or_default());
            connect.user = optional(config.user)?;
            connect.password = Some(config.password.get()?).filter(|it| !it.is_empty());
            connect.will = config.will.map(|will| will.read(kept[1])).transpose()?;
            connect.clean_start = !config.keep_session;
            if config.keep_alive_secs != 0 {
                connect.keep_alive_secs = config.keep_alive_secs;
            }
            let version = if config.version_3_1_1 { Version::V311 } else { Version::V5 };
            let session =
                Session::new(version, &connect, [incoming.at_least(8)?, outgoing.at_least(0)?])?;
            Ok(Inner { session, tls, kept, has_message: false })
        })
    })
}

/// In place of `pqair_tls_poll_event`: passes packets to TLS and from it, writes the next event of
/// either, and returns whether there was one. `PQAIR_EVENT_CONNECTED` says that the broker has
/// accepted the login, and its `number` whether it had kept the session.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_mqtt_poll_event(
    mqtt: Option<&pqair_mqtt>,
    event: Option<&mut pqair_event>,
    now_ms: u64,
) -> c_int {
    with(mqtt, |Inner { session, tls, kept, has_message }| {
        tls.with(|tls| {
            apart(kept, &tls.kept)?;
            pqair_event::deliver(event, || {
                let event = session.poll(&mut tls.client, instant(now_ms));
                *has_message = event.as_ref().is_some_and(|it| it.kind == PQAIR_EVENT_MESSAGE);
                event
            })
        })
    })
}

/// In place of `pqair_tls_deadline`: writes when to poll for an event again, or `UINT64_MAX`, and
/// returns whether there is a time.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_mqtt_deadline(mqtt: Option<&pqair_mqtt>, at_ms: Option<&mut u64>) -> c_int {
    with(mqtt, |it| {
        let deadlines = [it.tls.with(|tls| Ok(tls.client.deadline()))?, it.session.deadline()];
        Ok(put_deadline(deadlines.into_iter().flatten().min(), at_ms.ok_or(PQAIR_ERROR_NULL)?))
    })
}

/// Copies a message to be published. Returns the identifier that the broker's answer will name, or
/// 0 at QoS 0. After `PQAIR_ERROR_BUSY`, poll and try again. After a lost connection, publish again
/// whatever was not answered.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_mqtt_publish(
    mqtt: Option<&pqair_mqtt>,
    message: Option<&pqair_mqtt_message>,
    now_ms: u64,
) -> c_int {
    with(mqtt, |it| {
        let message = message.ok_or(PQAIR_ERROR_NULL)?.read(it.kept[1])?;
        it.ask(|client, out| client.publish(&message, instant(now_ms), out))
    })
}

/// Subscribes to the topics that match `filter`, at no more than `max_qos`. Returns the identifier
/// that the broker's answer will name.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_mqtt_subscribe(
    mqtt: Option<&pqair_mqtt>,
    filter: Text,
    max_qos: u8,
    now_ms: u64,
) -> c_int {
    with(mqtt, |it| {
        let (filter, qos) = (text(filter, it.kept[1])?, qos(max_qos)?);
        it.ask(|client, out| client.subscribe(filter, qos, instant(now_ms), out))
    })
}

/// Ends a subscription. Returns the identifier that the broker's answer will name.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_mqtt_unsubscribe(
    mqtt: Option<&pqair_mqtt>,
    filter: Text,
    now_ms: u64,
) -> c_int {
    with(mqtt, |it| {
        let filter = text(filter, it.kept[1])?;
        it.ask(|client, out| client.unsubscribe(filter, instant(now_ms), out))
    })
}

/// Gives the broker's message, after `PQAIR_EVENT_MESSAGE`.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_mqtt_receive(
    mqtt: Option<&pqair_mqtt>,
    delivery: Option<&mut pqair_mqtt_delivery>,
) -> c_int {
    with(mqtt, |it| {
        let out = delivery.ok_or(PQAIR_ERROR_NULL)?;
        let publish =
            it.session.client.message().filter(|_| it.has_message).ok_or(PQAIR_ERROR_ORDER)?;
        *out = pqair_mqtt_delivery {
            topic: pqair_bytes::of(publish.message.topic.as_bytes()),
            payload: pqair_bytes::of(publish.message.payload),
            id: publish.id.map_or(0, PacketId::get),
            retain: publish.message.retain,
        };
        Ok(())
    })
}

/// Tells the broker that a message has been dealt with. Do so in the order of their coming. An `id`
/// of 0 needs nothing, and gets nothing.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_mqtt_acknowledge(mqtt: Option<&pqair_mqtt>, id: u16, now_ms: u64) -> c_int {
    with(mqtt, |it| {
        let Some(id) = PacketId::new(id) else { return Ok(()) };
        it.session.queue(|client, out| client.acknowledge(id, instant(now_ms), out))
    })
}

/// Ends the connection after what waits, so that the broker discards the will, and then closes TLS.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_mqtt_disconnect(mqtt: Option<&pqair_mqtt>) -> c_int {
    with(mqtt, |it| it.session.disconnect())
}

/// Wipes what was not sent, and gives the buffers back. It leaves `tls` as it is.
#[unsafe(no_mangle)]
pub extern "C" fn pqair_mqtt_wipe(mqtt: Option<&pqair_mqtt>) -> c_int {
    on(mqtt, |mqtt| mqtt.0.wipe())
}
