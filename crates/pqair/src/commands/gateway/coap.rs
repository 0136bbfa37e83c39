//! `pqair gateway --coap`: EDHOC's flags, and the server that they make.

use std::sync::Arc;
use std::time::Duration;

use pqair_gateway::coap::{Gateway, Limits};
use pqair_host::algorithms::Kem;
use pqair_host::clock;
use pqair_host::devices::Devices;
use pqair_host::edhoc::ConfigBuf;
use pqair_pki::Certificate;
use pqair_pki::host::SystemRandom;

use super::Args;
use super::own_certificates::OwnCertificates;
use crate::credential_flags::IdentityFlags;
use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
#[group(id = "for-coap")]
#[command(next_help_heading = "For --coap")]
pub struct Flags {
    #[command(flatten)]
    pub identity: IdentityFlags,
    /// The most OSCORE contexts, in memory and in the store
    #[arg(long, value_name = "COUNT", default_value_t = 250_000, value_parser = clap::value_parser!(u32).range(1..))]
    max_sessions: u32,
    /// The most handshakes that devices can still resume; 0 turns resumption off
    #[arg(long, value_name = "COUNT", default_value_t = 250_000)]
    max_resumptions: usize,
    /// How long a device may be silent and keep its context
    #[arg(long, value_name = "SECONDS", default_value_t = (Limits::default().session_idle.as_millis_f64() / 1e3) as u32, value_parser = clap::value_parser!(u32).range(1..))]
    session_idle: u32,
    /// How long a handshake or a block-wise transfer may take; a link with a duty cycle needs more
    #[arg(long, value_name = "SECONDS", default_value_t = (Limits::default().transfer_time.as_millis_f64() / 1e3) as u32, value_parser = clap::value_parser!(u32).range(1..))]
    transfer_timeout: u32,
}

/// What every CoAP socket shares.
pub fn config(
    args: &Args,
    devices: &Devices,
    kems: &[&'static Kem],
    in_use: &mut OwnCertificates,
) -> Outcome<Arc<ConfigBuf>> {
    let flags = &args.for_coap.identity;
    let pairs = flags.pairs()?;
    let first = flags.read_for_edhoc(pairs[0])?;
    let mut config = ConfigBuf::for_gateway(first, devices.for_edhoc()?, kems, &flags.suite)?;
    for pair in &pairs[1..] {
        config.add_alternative(flags.read_for_edhoc(*pair)?, kems, &flags.suite)?;
    }
    let own = config.identities().flat_map(|it| Certificate::parse(it.credential().bytes()));
    own.for_each(|it| in_use.add(&it));
    Ok(Arc::new(config))
}

/// The contexts and limits of one socket. `answer_len` bounds an answer to a check-in.
pub fn gateway(args: &Args, config: &ConfigBuf, answer_len: usize) -> Outcome<Gateway> {
    let (flags, mut limits) = (&args.for_coap, Limits::default());
    (limits.transfers, limits.sessions) =
        (args.max_handshakes as usize, flags.max_sessions as usize);
    limits.resumptions = flags.max_resumptions;
    [limits.session_idle, limits.transfer_time] = [flags.session_idle, flags.transfer_timeout]
        .map(|secs| clock::span(Duration::from_secs(secs.into())));
    let longest = config.identities().map(|it| it.proof_len() + 4096);
    limits.message_len = longest.fold(limits.message_len, usize::max);
    limits.payload_len = limits.payload_len.max(answer_len);
    let gateway = Gateway::new(flags.identity.coap_settings(), limits, &mut SystemRandom);
    Ok(gateway.map_err(Failure::failed)?.with_domains(config.peers.domains().clone()))
}
