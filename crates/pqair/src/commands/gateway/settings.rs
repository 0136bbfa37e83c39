//! All that a gateway reads from its flags and files, at the start and at each reload.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::sync::Arc;

use pqair_gateway::mqtt::Broker;
use pqair_host::algorithms;
use pqair_host::devices::{self, Devices};
use pqair_host::edhoc::ConfigBuf;
use pqair_host::url::{COAP_PORT, TLS_PORT};

use super::{Args, coap, tls};
use crate::failure::{Failure, Outcome};

/// The one that OpenTelemetry's exporters for Prometheus use.
const METRICS_PORT: u16 = 9464;

pub struct Settings {
    pub udp: Vec<SocketAddr>,
    pub tcp: Vec<SocketAddr>,
    pub metrics: Vec<SocketAddr>,
    pub broker: Option<Broker>,
    /// Present with `--coap`.
    pub edhoc: Option<Arc<ConfigBuf>>,
    /// Present with `--tls`.
    pub tls: Option<pqair_gateway::tls::Settings>,
}

impl Settings {
    /// It changes nothing, so a reload that fails here leaves the gateway as it was.
    pub fn load(args: &Args) -> Outcome<Self> {
        args.for_coap.identity.passphrase.apply();
        let udp = resolve("coap", &args.coap, COAP_PORT)?;
        let tcp = resolve("tls", &args.tls, TLS_PORT)?;
        let metrics = resolve("metrics", args.operation.metrics.as_slice(), METRICS_PORT)?;
        let (cas, domains) = devices::read_cas(&args.ca, args.one_domain)?;
        let broker_cas = args.for_broker.read_cas()?;
        let [store, broker_store] = args.trust.rules().stores([&cas, broker_cas.as_slice()])?;
        let mut devices = Devices::new(store, domains);
        args.peers.iter().try_for_each(|directory| devices.pin_all(directory, args.one_domain))?;
        let broker = args.broker.as_deref().map(|url| args.for_broker.broker(url, &broker_store));
        let (broker, kems) = (broker.transpose()?, algorithms::kems(&args.kem)?);
        let edhoc = (!udp.is_empty()).then(|| coap::config(args, &devices, &kems)).transpose()?;
        let tls = (!tcp.is_empty()).then(|| tls::settings(args, &devices, kems, broker.clone()));
        Ok(Self { udp, tcp, metrics, broker, edhoc, tls: tls.transpose()? })
    }
}

/// The addresses that the flag of this name gives.
fn resolve(flag: &str, texts: &[String], port: u16) -> Outcome<Vec<SocketAddr>> {
    let mut all = Vec::new();
    for text in texts {
        let refuse = |why| {
            Failure::refused(format!("--{flag} {text}: {why}; write it like 127.0.0.1:{port}"))
        };
        let mut addresses: Vec<_> = match text.trim_matches(['[', ']']).parse::<IpAddr>() {
            Ok(ip) => vec![(ip, port).into()],
            Err(_) => text.to_socket_addrs().map_err(refuse)?.collect(),
        };
        addresses.sort();
        addresses.dedup();
        all.extend(addresses);
    }
    Ok(all)
}
