//! The client end. Each scheme has a module, and its own flags.

mod ble;
pub mod coap;
pub mod mqtt;
pub mod tls;

use std::path::PathBuf;
use std::time::Duration;

use pqair_host::names;
use pqair_host::trust::CaFile;
use pqair_pki::host::TrustStore;

use crate::credential_flags::TrustFlags;
use crate::failure::{Failure, Outcome};

const SCHEMES: &[&str] = &["coap", "tls", "mqtt", "mqtts", "ble"];

/// Connect to a peer, print what was negotiated, and exchange protected data
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair connect coap://localhost --ca ca.pem --cert client.pem --key client.key --data hello
  pqair connect coap://localhost --ca ca.pem --cert client.pem --key client.key --state flash --subscribe 'commands/#'
  pqair connect tls://localhost --ca ca.pem --cert client.pem --key client.key --data hello
  pqair connect mqtts://localhost/door --ca ca.pem --cert client.pem --key client.key --data open
  pqair connect mqtt://localhost --subscribe 'devices/#' --count 0
  pqair connect ble:// --hci /dev/ttyACM0 --bond lock.bond")]
pub struct Args {
    /// coap://HOST[:PORT][/PATH]; tls://HOST[:PORT]; mqtt:// or mqtts://[USER[:PASSWORD]@]HOST[:PORT][/TOPIC]; ble://ADDRESS, or ble:// for the first peripheral that has the service
    url: String,
    /// The key exchanges to offer, most wanted first; for TLS, only post-quantum ones by default, or by-link
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    kem: Vec<String>,
    /// Send this over the protected channel and print the reply, or publish it
    #[arg(long, value_name = "TEXT")]
    data: Option<String>,
    /// How long to wait for each answer, and for a peripheral to appear; coap:// has --max-retransmit
    #[arg(long, value_name = "SECONDS", default_value_t = 10, value_parser = clap::value_parser!(u64).range(1..=3600))]
    wait: u64,
    /// The CAs that may vouch for the server
    #[arg(long, value_name = "FILE")]
    ca: Option<PathBuf>,
    /// Keep the ticket or context in this directory, as a device would in flash, and go on from it
    #[arg(long, value_name = "DIR")]
    state: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustFlags,
    #[command(flatten)]
    coap: coap::Flags,
    #[command(flatten)]
    tls: tls::Flags,
    #[command(flatten)]
    mqtt: mqtt::Flags,
    #[command(flatten)]
    ble: ble::Flags,
}

impl Args {
    pub fn run(self) -> Outcome {
        let Some((scheme, target)) = self.url.split_once("://") else {
            let schemes = SCHEMES.join("://, ");
            // The text may hold a password.
            return Err(Failure::refused(format!("that is no URL; begin it with {schemes}://")));
        };
        let scheme = names::resolve("scheme", scheme, SCHEMES).map_err(Failure::refused)?;
        if self.tls.asks_for_tls() && !matches!(scheme, "tls" | "mqtts") {
            return Err(Failure::refused(
                "--link, --security-level, --alpn, --device-client and its sizes are for tls:// and mqtts://",
            ));
        }
        if (self.trust.is_given() || self.coap.pin.is_some()) && matches!(scheme, "mqtt" | "ble") {
            return Err(Failure::refused(format!(
                "{scheme}:// has no certificates, so it takes no --pin, --crl or --allow-classical"
            )));
        }
        if self.state.is_some() && matches!(scheme, "mqtt" | "ble") {
            return Err(Failure::refused("--state is for coap://, tls:// and mqtts://"));
        }
        if self.mqtt.asks_for_mqtt() && !matches!(scheme, "mqtt" | "mqtts") {
            return Err(Failure::refused("topics, logins and wills are for mqtt:// and mqtts://"));
        }
        if !self.mqtt.subscribe.is_empty() && matches!(scheme, "tls" | "ble") {
            return Err(Failure::refused("--subscribe is for mqtt://, mqtts:// and coap://"));
        }
        if self.coap.asks_for_coap() && scheme != "coap" {
            return Err(Failure::refused(
                "--resume, --credential, --suite, --method, --id and --sequential are for coap://",
            ));
        }
        if self.ble.asks_for_ble() && scheme != "ble" {
            return Err(Failure::refused("controllers, bonds and pairing are for ble://"));
        }
        match scheme {
            "coap" => coap::run(&self, target),
            "tls" => tls::run(&self, target),
            "ble" => ble::run(&self, target),
            scheme => mqtt::run(&self, scheme, target),
        }
    }

    fn trust_store(&self) -> Outcome<TrustStore> {
        let ca = self.ca.as_deref().map(CaFile::read).transpose()?;
        Ok(self.trust.rules().store(ca.as_slice())?)
    }

    fn patience(&self) -> Duration {
        Duration::from_secs(self.wait)
    }
}
