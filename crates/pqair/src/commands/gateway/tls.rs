//! `pqair gateway --tls`: its flags, and the settings that they make.

use std::time::Duration;

use pqair_gateway::mqtt::Broker;
use pqair_gateway::tls::{Limits, Settings};
use pqair_host::algorithms::Kem;
use pqair_host::devices::Devices;
use pqair_tls::{Credentials, ServerConfig};

use super::Args;
use super::own_certificates::OwnCertificates;
use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
#[group(id = "for-tls")]
#[command(next_help_heading = "For --tls")]
pub struct Flags {
    /// Ask devices for no certificate; with --broker this needs --unconfined
    #[arg(long, requires = "tls")]
    no_client_auth: bool,
    /// The most devices that may be connected at once
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().connections as u32, value_parser = clap::value_parser!(u32).range(1..))]
    max_connections: u32,
    /// The same for devices of one identity
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().connections_per_identity as u32, value_parser = clap::value_parser!(u32).range(1..))]
    max_per_identity: u32,
    /// The longest MQTT packet
    #[arg(long, value_name = "BYTES", default_value_t = Limits::default().packet_len as u32, value_parser = clap::value_parser!(u32).range(128..=1 << 28))]
    max_packet: u32,
    /// How long a handshake may take, and then the wait for MQTT's CONNECT
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().handshake_time.as_secs() as u32, value_parser = clap::value_parser!(u32).range(1..))]
    handshake_timeout: u32,
    /// How long a device may be silent, unless it has an MQTT keep-alive
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().idle.as_secs() as u32, value_parser = clap::value_parser!(u32).range(1..))]
    idle_timeout: u32,
    /// How many sessions to keep for resumption; 0 gives no tickets [default: 100000, or 4096 with --state memory]
    #[arg(long, value_name = "COUNT")]
    tickets: Option<u32>,
}

pub fn settings(
    args: &Args,
    devices: &Devices,
    mut kems: Vec<&Kem>,
    broker: Option<Broker>,
    in_use: &mut OwnCertificates,
) -> Outcome<Settings> {
    let (flags, mut own) = (&args.for_tls, credentials(args, in_use)?.into_iter());
    let missing = "TLS needs --cert and --key (`pqair pki init` makes them)";
    let credentials = own.next().ok_or(Failure::refused(missing))?;
    let is_group = |kem: &&Kem| pqair_tls::host::server_group(kem.id()).is_some();
    if !args.coap.is_empty() && kems.iter().any(is_group) {
        // Beside `--coap`, `--kem` may also name what only EDHOC can run.
        kems.retain(is_group);
    }
    let mut config = pqair_host::tls::server(&kems, credentials)?;
    config = own.fold(config, ServerConfig::with_alternative);
    if !flags.no_client_auth {
        config = config.with_client_trust(devices.for_tls()?);
    } else if broker.is_some() && !args.for_broker.unconfined {
        let why =
            "a device with no certificate has no identity to be confined to: add --unconfined";
        return Err(Failure::refused(why));
    }
    // A session holds the device's chain, so memory has room for fewer than a disk.
    if let tickets @ 1.. =
        flags.tickets.unwrap_or(if args.state.is_memory() { 4096 } else { 100_000 })
    {
        config = config.with_resumption(tickets as usize);
    }
    let mut settings = Settings::new(config);
    let limits = &mut settings.limits;
    (limits.handshakes, limits.connections) =
        (args.max_handshakes as usize, flags.max_connections as usize);
    limits.connections_per_identity = flags.max_per_identity as usize;
    [limits.handshake_time, limits.idle] =
        [flags.handshake_timeout, flags.idle_timeout].map(|secs| Duration::from_secs(secs.into()));
    (limits.packet_len, limits.broker_time) =
        (flags.max_packet as usize, args.for_broker.patience());
    (settings.broker, settings.domains) = (broker, devices.domains().clone());
    let capacity = settings.capacity();
    if capacity < settings.limits.connections {
        tracing::warn!(
            "the limit on open files allows only {capacity} TLS devices at once; raise it with ulimit -n"
        );
    }
    Ok(settings)
}

/// Beside `--coap`, a credential that only EDHOC can use is left out, if there is another.
fn credentials(args: &Args, in_use: &mut OwnCertificates) -> Outcome<Vec<Credentials>> {
    let (flags, mut usable, mut failure) = (&args.for_coap.identity, Vec::new(), None);
    for pair in flags.pairs()? {
        match flags.read_for_tls(pair) {
            Ok(Some((identity, credentials))) => {
                in_use.add(&identity.certificate());
                usable.push(credentials);
            }
            Ok(None) => {}
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    failure.filter(|_| args.coap.is_empty() || usable.is_empty()).map_or(Ok(usable), Err)
}
