//! `pqair gateway --broker`: its flags, and the broker that they describe.

use std::path::PathBuf;
use std::time::Duration;

use pqair_gateway::Runtime;
use pqair_gateway::mqtt::{Broker, Publisher};
use pqair_gateway::tls::Limits;
use pqair_host::mqtt::{Login, version_named};
use pqair_host::tls::{self, Remote};
use pqair_host::trust::CaFile;
use pqair_host::url::Url;
use pqair_host::{algorithms, names};
use pqair_pki::host::TrustStore;
use pqair_tls::mqtt::Version;

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
#[group(id = "for-broker", requires = "broker", multiple = true)]
#[command(next_help_heading = "For --broker")]
pub struct Flags {
    /// Each device's topics lie under ROOT/IDENTITY/
    #[arg(long, value_name = "ROOT", default_value = Broker::DEFAULT_ROOT)]
    topic_root: String,
    /// Relay client IDs and topics as they come: any device may then act as any other
    #[arg(long)]
    pub unconfined: bool,
    /// The password of the URL's user, from the first line of a file
    #[arg(long, value_name = "FILE")]
    broker_password_file: Option<PathBuf>,
    /// The CAs that may vouch for an mqtts:// broker
    #[arg(long, value_name = "FILE")]
    broker_ca: Option<PathBuf>,
    /// Our certificate, as its client
    #[arg(long, value_name = "FILE")]
    broker_cert: Option<PathBuf>,
    /// That certificate's key
    #[arg(long, value_name = "FILE")]
    broker_key: Option<PathBuf>,
    /// The key exchanges to offer it [default: all that are post-quantum]
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    broker_kem: Vec<String>,
    /// An application protocol to offer it, such as x-amzn-mqtt-ca; may be repeated
    #[arg(long, value_name = "NAME")]
    broker_alpn: Vec<String>,
    /// Publish EDHOC's requests in MQTT 5 or 3.1.1 [default: 5, unless the broker says that it lacks that]
    #[arg(long, value_name = "VERSION", value_parser = version_named)]
    broker_mqtt_version: Option<Version>,
    /// The most connections over which to publish EDHOC's requests; more than one are opened only under load
    #[arg(long, value_name = "COUNT", default_value_t = Broker::DEFAULT_CONNECTIONS as u8, value_parser = clap::value_parser!(u8).range(1..=32))]
    broker_connections: u8,
    /// How long it may take to answer
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().broker_time.as_secs() as u32, value_parser = clap::value_parser!(u32).range(1..))]
    broker_timeout: u32,
}

impl Flags {
    pub fn patience(&self) -> Duration {
        Duration::from_secs(self.broker_timeout.into())
    }

    pub fn read_cas(&self) -> Outcome<Option<CaFile>> {
        Ok(self.broker_ca.as_deref().map(CaFile::read).transpose()?)
    }

    /// The broker as a publisher is to have it.
    pub fn with_version(&self, broker: Broker) -> Broker {
        self.broker_mqtt_version.into_iter().fold(broker, Broker::with_version)
    }

    pub fn publisher(&self, broker: Broker, runtime: &Runtime) -> Outcome<Publisher> {
        let _inside = runtime.enter();
        let started = match self.broker_mqtt_version {
            Some(_) => Publisher::start(self.with_version(broker), self.patience()),
            None => Publisher::start_with_fallback(broker, self.patience()),
        };
        started.map_err(Failure::failed)
    }

    pub fn broker(&self, url: &str, trusted: &TrustStore) -> Outcome<Broker> {
        // The text may hold a password.
        let no_scheme = "--broker needs a scheme: mqtts:// for TLS, or mqtt:// for plain text";
        let (scheme, rest) = url.split_once("://").ok_or(Failure::refused(no_scheme))?;
        let scheme = names::resolve("scheme for --broker", scheme, &["mqtt", "mqtts"]);
        let url = Url::parse(scheme.map_err(Failure::refused)?, rest)?;
        if !url.path.is_empty() {
            return Err(Failure::refused("--broker takes no topic; give that with --topic-root"));
        }
        let (remote, password) =
            (self.remote(&url, trusted)?, url.password.as_ref().map(|it| &it[..]));
        let login =
            Login::read(url.user.as_deref(), password, self.broker_password_file.as_deref())?;
        let unfit =
            "--topic-root must not begin with `$`, nor hold `+`, `#` or a control character";
        let broker = Broker::new(remote.clone()).with_connections(self.broker_connections.into());
        let broker = broker.with_root(&self.topic_root);
        let broker =
            login.into_iter().fold(broker.ok_or(Failure::refused(unfit))?, Broker::with_login);
        // A broker may come up later, but a name that is unknown is more likely a mistake.
        remote.resolve().map_err(|error| Failure::failed(format!("{}: {error}", url.host)))?;
        Ok(if self.unconfined { broker.unconfined() } else { broker })
    }

    fn remote(&self, url: &Url, trusted: &TrustStore) -> Outcome<Remote> {
        let plain = Remote::new(&url.host, url.port);
        let own = tls::read_identity(self.broker_cert.as_deref(), self.broker_key.as_deref())?;
        match &self.broker_ca {
            None if url.is_secure => Err(Failure::refused("an mqtts:// broker needs --broker-ca")),
            Some(_) if url.is_secure => {
                let (kems, own) = (algorithms::kems(&self.broker_kem)?, own.map(|(_, own)| own));
                let config = tls::client(&kems, trusted, own, &self.broker_alpn)?;
                plain.with_tls(config, &url.host).map_err(Failure::refused)
            }
            None if own.is_none() && self.broker_kem.is_empty() && self.broker_alpn.is_empty() => {
                Ok(plain)
            }
            _ => Err(Failure::refused("an mqtt:// broker has no TLS; use mqtts://")),
        }
    }
}
