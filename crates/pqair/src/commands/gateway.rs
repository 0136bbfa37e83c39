//! The server end, on real sockets.

mod broker;
mod coap;
mod commands;
mod config;
mod enrolment;
mod operation;
mod own_certificates;
mod service;
mod settings;
mod signals;
pub mod state;
mod tls;

use std::path::PathBuf;

use self::service::Service;
use self::settings::Settings;
use crate::credential_flags::TrustFlags;
use crate::failure::Outcome;
use crate::subscriber;

/// Serve devices, over CoAP with EDHOC and over TLS, and take what they send to an MQTT broker
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair gateway --coap 127.0.0.1:5683 --cert server.pem --key server.key --ca ca.pem
  pqair gateway --tls [::]:8883 --broker mqtt://localhost --cert server.pem --key server.key --ca ca.pem
  pqair gateway --config /etc/pqair/gateway.toml

SIGHUP reloads the files. SIGTERM and Ctrl-C finish what is in flight, and then stop.")]
#[command(group(clap::ArgGroup::new("listener").required(true).multiple(true)))]
pub struct Args {
    /// A TOML file with any of these flags, such as coap = "[::]:5683"; flags override it
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[arg(skip)]
    source: Option<config::Source>,
    /// Serve EDHOC on this UDP address, such as 127.0.0.1:5683 or [::]:5683; may be repeated
    #[arg(long, value_name = "ADDR", group = "listener")]
    coap: Vec<String>,
    /// Serve TLS on this TCP address, such as 127.0.0.1:8883 or [::]:8883; may be repeated
    #[arg(long, value_name = "ADDR", group = "listener")]
    tls: Vec<String>,
    /// Relay MQTT to this broker, and publish EDHOC's requests there: mqtt[s]://[USER[:PASSWORD]@]HOST[:PORT]
    #[arg(long, value_name = "URL")]
    broker: Option<String>,
    /// The key exchanges to accept [default: ML-KEM and its hybrids]
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    kem: Vec<String>,
    /// The most handshakes of each protocol that may be under way at once
    #[arg(long, value_name = "COUNT", default_value_t = pqair_gateway::coap::Limits::default().transfers as u32, value_parser = clap::value_parser!(u32).range(1..))]
    max_handshakes: u32,
    /// Log the queries and payloads of CoAP requests even with --broker
    #[arg(long)]
    log_payloads: bool,
    /// Stop after this long
    #[arg(long, value_name = "SECONDS")]
    stop_after: Option<u32>,
    /// The CAs that may vouch for devices. Repeat it as NAME=FILE for each further trust domain,
    /// whose identities begin with NAME
    #[arg(long, value_name = "[NAME=]FILE")]
    ca: Vec<PathBuf>,
    /// The roots in the unnamed --ca file, and the issuers of --peers, vouch for the same devices
    #[arg(long)]
    one_domain: bool,
    /// The credentials of devices to trust one by one, which EDHOC's may name by kid or x5t
    #[arg(long, value_name = "DIR")]
    peers: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustFlags,
    #[command(flatten)]
    for_coap: coap::Flags,
    #[command(flatten)]
    for_commands: commands::Flags,
    #[command(flatten)]
    for_tls: tls::Flags,
    #[command(flatten)]
    for_broker: broker::Flags,
    #[command(flatten)]
    enrolment: enrolment::Flags,
    #[command(flatten)]
    operation: operation::Flags,
    #[command(flatten)]
    state: state::Flags,
}

impl Args {
    pub fn run(self) -> Outcome {
        subscriber::set_format(self.operation.log_format());
        let settings = Settings::load(&self)?;
        Service::run(self, settings)
    }
}
