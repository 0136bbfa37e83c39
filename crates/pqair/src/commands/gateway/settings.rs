//! All that a gateway reads from its flags and files, at the start and at each reload.

use std::net::{IpAddr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::sync::Arc;

use pqair_gateway::metrics::EXPIRY;
use pqair_gateway::mqtt::Broker;
use pqair_host::authorities::Authorities;
use pqair_host::devices::Devices;
use pqair_host::edhoc::ConfigBuf;
use pqair_host::url::{COAP_PORT, TLS_PORT};
use pqair_host::{algorithms, files};
use pqair_pki::UnixTime;
use pqair_pki::host::{CertificateBuf, TrustStore};

use super::own_certificates::OwnCertificates;
use super::{Args, coap, tls};
use crate::failure::{Failure, Outcome};

/// The one that OpenTelemetry's exporters for Prometheus use.
const METRICS_PORT: u16 = 9464;

pub struct Settings {
    pub udp: Vec<SocketAddr>,
    pub tcp: Vec<SocketAddr>,
    pub metrics: Vec<SocketAddr>,
    pub expiry: Expiry,
    pub in_use: OwnCertificates,
    pub broker: Option<Broker>,
    pub enrolment: pqair_gateway::enrolment::Settings,
    /// Present with `--coap`.
    pub edhoc: Option<Arc<ConfigBuf>>,
    /// Present with `--tls`.
    pub tls: Option<pqair_gateway::tls::Settings>,
}

/// When the first certificate of each role ends.
pub struct Expiry([(&'static str, Option<UnixTime>); 2]);

impl Expiry {
    fn of<'a>(own: impl Iterator<Item = &'a PathBuf>, cas: &TrustStore) -> Self {
        let first = |all: &[CertificateBuf]| all.iter().map(|it| it.view().not_after()).min();
        // A claims set has no end.
        let own = own.filter_map(|path| first(files::read(path).ok()?.certificates().ok()?));
        Self([("gateway", own.min()), ("ca", first(cas.anchors()))])
    }

    pub fn report(&self) {
        for (role, end) in self.0 {
            EXPIRY.set([role], end.unwrap_or(UnixTime::NEVER).as_secs());
        }
    }
}

impl Settings {
    /// It changes nothing, so a reload that fails here leaves the gateway as it was.
    pub fn load(args: &Args) -> Outcome<Self> {
        args.for_coap.identity.passphrase.apply();
        let udp = resolve("coap", &args.coap, COAP_PORT)?;
        let tcp = resolve("tls", &args.tls, TLS_PORT)?;
        let metrics = resolve("metrics", args.operation.metrics.as_slice(), METRICS_PORT)?;
        let (Authorities { files: cas, domains, successors, .. }, issuer) =
            args.enrolment.read_cas(args)?;
        let broker_cas = args.for_broker.read_cas()?;
        let [store, broker_store] = args.trust.rules().stores([&cas, broker_cas.as_slice()])?;
        let expiry = Expiry::of(args.for_coap.identity.cert.iter(), &store);
        let mut devices = Devices::new(store, domains);
        args.peers.iter().try_for_each(|directory| devices.pin_all(directory, args.one_domain))?;
        let broker = args.broker.as_deref().map(|url| args.for_broker.broker(url, &broker_store));
        let (broker, kems) = (broker.transpose()?, algorithms::kems(&args.kem)?);
        let mut in_use = OwnCertificates::default();
        let edhoc = (!udp.is_empty())
            .then(|| coap::config(args, &devices, &kems, &mut in_use))
            .transpose()?;
        let tls = (!tcp.is_empty())
            .then(|| tls::settings(args, &devices, kems, broker.clone(), &mut in_use));
        let (tls, own) = (tls.transpose()?, &args.for_coap.identity.cert);
        let enrolment = args.enrolment.settings(&devices, issuer, successors, own);
        Ok(Self { udp, tcp, metrics, expiry, in_use, broker, enrolment, edhoc, tls })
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
