//! What the gateways of this process count, and its [`Health`]. [`serve`] gives both over HTTP.
//!
//! A label's value is a `&'static str`, so nothing that a device sends can add a time series.

mod health;
mod http;

use std::fmt::Display;
use std::net::SocketAddr;
use std::sync::{LazyLock, OnceLock};
use std::time::UNIX_EPOCH;

pub use health::Health;
pub use http::serve;
use prometheus::core::{AtomicI64, AtomicU64, Collector, GenericCounterVec, GenericGaugeVec};
use prometheus::{IntGauge, Opts, Registry, TextEncoder};
use tracing::field;

/// Handshakes that succeeded.
pub static HANDSHAKES: Counter<2> =
    Family::new("handshakes_total", "Handshakes that succeeded", ["protocol", "kind"]);
/// All that [`refusal`] has been told.
pub static REFUSALS: Counter<2> = Family::new(
    "refusals_total",
    "Handshakes, requests and connections that were refused or cut off",
    ["protocol", "cause"],
);
/// Messages that a [`Bridge`](crate::Bridge) took from devices.
pub static MESSAGES: Counter<1> =
    Family::new("messages_total", "CoAP requests for the broker or the log", ["outcome"]);
/// Commands for devices.
pub static COMMANDS: Counter<1> =
    Family::new("commands_total", "Commands for EDHOC devices", ["outcome"]);
/// Certificates that were issued.
pub static ENROLMENTS: Counter<1> =
    Family::new("enrolments_total", "Certificates that were issued to devices", ["kind"]);
/// Reloads of the settings.
pub static RELOADS: Counter<1> =
    Family::new("reloads_total", "Reloads of the settings", ["outcome"]);
/// Lines that are missing from the log.
pub static LINES_LEFT_OUT: Counter<1> =
    Family::new("log_lines_left_out_total", "Lines that are missing from the log", ["cause"]);
/// What the gateway holds now.
pub static HELD: Gauge<1> = Family::new("held", "What the gateway holds in memory", ["what"]);
/// When certificates end.
pub static EXPIRY: Gauge<1> = Family::new(
    "certificate_expiry_timestamp_seconds",
    "When the first certificate of this role expires",
    ["role"],
);
static HEALTHY: Gauge<1> =
    Family::new("healthy", "Whether the last check succeeded", ["dependency"]);
static STARTED: Gauge<1> =
    Family::new("start_time_seconds", "When the gateway was started", ["version"]);

static REGISTRY: LazyLock<Registry> = LazyLock::new(Registry::new);

/// A metric with `N` labels.
pub struct Family<V, const N: usize> {
    name: &'static str,
    help: &'static str,
    labels: [&'static str; N],
    values: OnceLock<V>,
}

/// A metric that only grows.
pub type Counter<const N: usize> = Family<GenericCounterVec<AtomicU64>, N>;
/// A metric that goes up and down.
pub type Gauge<const N: usize> = Family<GenericGaugeVec<AtomicI64>, N>;

impl<V: Collector + Clone + 'static, const N: usize> Family<V, N> {
    const fn new(name: &'static str, help: &'static str, labels: [&'static str; N]) -> Self {
        Self { name, help, labels, values: OnceLock::new() }
    }

    fn values(&self, make: fn(Opts, &[&str]) -> prometheus::Result<V>) -> &V {
        self.values.get_or_init(|| {
            let made = make(Opts::new(self.name, self.help).namespace("pqair"), &self.labels);
            let registered =
                made.and_then(|it| REGISTRY.register(Box::new(it.clone())).and(Ok(it)));
            registered.expect("each metric has a valid name of its own")
        })
    }
}

impl<const N: usize> Counter<N> {
    /// Adds one.
    pub fn count(&self, labels: [&'static str; N]) {
        self.add(labels, 1);
    }

    /// Adds any number.
    pub fn add(&self, labels: [&'static str; N], count: u64) {
        self.values(GenericCounterVec::new).with_label_values(&labels).inc_by(count);
    }
}

impl<const N: usize> Gauge<N> {
    fn one(&self, labels: [&'static str; N]) -> IntGauge {
        self.values(GenericGaugeVec::new).with_label_values(&labels)
    }

    /// Replaces its value.
    pub fn set(&self, labels: [&'static str; N], value: impl TryInto<i64>) {
        self.one(labels).set(value.try_into().unwrap_or(i64::MAX));
    }

    /// One listener's part of a value that several add up to. It begins at zero.
    pub fn share(&self, labels: [&'static str; N]) -> Share {
        Share { gauge: self.one(labels), part: 0 }
    }
}

/// A part of a [`Gauge`]'s value, which is taken away when this is dropped.
#[derive(Debug)]
#[must_use]
pub struct Share {
    gauge: IntGauge,
    part: i64,
}

impl Share {
    /// Replaces the part.
    pub fn set(&mut self, part: usize) {
        self.gauge.add(part as i64 - std::mem::replace(&mut self.part, part as i64));
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.set(0);
    }
}

/// Which listener a device came to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum Protocol {
    /// EDHOC and OSCORE.
    Coap,
    /// TLS, with or without MQTT.
    Tls,
}

impl Protocol {
    /// Its label.
    pub fn name(self) -> &'static str {
        match self {
            Self::Coap => "coap",
            Self::Tls => "tls",
        }
    }
}

/// Counts a refusal under `cause`, and logs it in `words`.
pub fn refusal(
    protocol: Protocol,
    cause: &'static str,
    address: Option<SocketAddr>,
    identity: Option<&str>,
    words: impl Display,
) {
    let (protocol, address) = (protocol.name(), address.map(field::display));
    REFUSALS.count([protocol, cause]);
    tracing::warn!(protocol, cause, address, identity, "{words}");
}

/// Every metric, in Prometheus's text format.
pub fn render() -> String {
    TextEncoder::new().encode_to_string(&REGISTRY.gather()).unwrap_or_default()
}

/// Prometheus misses the first step of a counter that it has not seen at zero.
fn start_at_zero() {
    for protocol in [Protocol::Coap, Protocol::Tls] {
        for kind in ["full", "resumed"] {
            HANDSHAKES.add([protocol.name(), kind], 0);
        }
    }
    let families: [(&Counter<1>, &[_]); 5] = [
        (&MESSAGES, &["published", "logged", "failed"]),
        (&COMMANDS, &["queued", "delivered", "expired", "refused"]),
        (&ENROLMENTS, &["enrolled", "renewed"]),
        (&RELOADS, &["succeeded", "failed"]),
        (&LINES_LEFT_OUT, &["rate", "unread"]),
    ];
    for (family, values) in families {
        values.iter().for_each(|value| family.add([value], 0));
    }
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
    STARTED.set([env!("CARGO_PKG_VERSION")], now);
}
