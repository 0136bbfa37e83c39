//! `pqair connect tls://`, and the connection beneath `mqtt://` and `mqtts://`.

use std::io::ErrorKind;
use std::sync::Arc;
use std::time::{Duration, Instant};

use pqair_crypto::signature::SignatureId;
use pqair_host::algorithms::{self, Kem};
use pqair_host::pki::key_algorithm;
use pqair_host::storage::DirectoryStorage;
use pqair_host::text::printable;
use pqair_host::tls::{self, DeviceConfig, Remote, Stream, StreamError};
use pqair_host::url::Url;
use pqair_host::{names, trust};
use pqair_tls::{Alert, Interface, Level, device};

use super::Args;
use crate::failure::{Failure, Outcome};
use crate::output;

/// How long a reply has before we say that we have no more to send. Some servers answer only
/// before that, and some only after.
const FIRST_WAIT: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[group(id = "tls")]
#[command(next_help_heading = "For tls:// and mqtts://")]
pub struct Flags {
    /// Choose the key exchange to suit this link, such as ble, bt-pan, thread or wifi; any other is low-rate or broadband
    #[arg(long, value_name = "LINK", value_parser = tls::interface_named)]
    link: Option<Interface>,
    /// Offer no key exchange under this security level: 1, 3 or 5
    #[arg(long, value_name = "LEVEL", value_parser = level, visible_alias = "floor")]
    security_level: Option<Level>,
    /// Offer this application protocol, such as mqtt or x-amzn-mqtt-ca; may be repeated
    #[arg(long, value_name = "NAME")]
    alpn: Vec<String>,
    /// Run the heapless client that a device runs, and not rustls; --pin, --state and the two sizes imply it
    #[arg(long)]
    device_client: bool,
    /// Ask the server for records with at most this much data: 512 to 16384
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u16).range(512..=16384))]
    record_size: Option<u16>,
    /// Give that client a buffer of this size, to see whether a device's would do
    #[arg(long, value_name = "BYTES", value_parser = clap::value_parser!(u32).range(..=1 << 24))]
    buffer_size: Option<u32>,
}

fn level(text: &str) -> Result<Level, &'static str> {
    match text {
        "1" => Ok(Level::One),
        "2" | "3" => Ok(Level::Three),
        "4" | "5" => Ok(Level::Five),
        _ => Err("the levels are 1 to 5"),
    }
}

/// An open connection, and the algorithm that we would sign with.
pub struct Opened {
    pub stream: Stream,
    own: Option<SignatureId>,
    /// What the server has proved to be, for a client that keeps no certificate.
    name: String,
}

impl Opened {
    pub fn new(args: &Args, url: &Url) -> Outcome<Self> {
        let (files, mut remote, mut own) =
            (&args.coap.identity, Remote::new(&url.host, url.port), None);
        if url.is_secure {
            let pin = args.coap.pin.as_deref();
            if args.ca.is_none() && pin.is_none() {
                return Err(Failure::refused("give --ca or --pin, to say which servers to trust"));
            } else if pin.is_some() && (args.ca.is_some() || args.trust.is_given()) {
                let why = "over TLS, --pin trusts one key and no CA, so it takes no --ca, --crl or --allow-classical";
                return Err(Failure::refused(why));
            }
            let trust = args.trust_store()?;
            let (identity, credentials) = files.for_tls()?.unzip();
            own = identity.map(|identity| match identity.key().algorithm().signer.info().id {
                // An RSA key signs a handshake with PSS (RFC 8446, section 4.4.3).
                SignatureId::Rsa2048 => SignatureId::Rsa2048Pss,
                id => id,
            });
            let (flags, kems) = (&args.tls, args.tls.kems(&args.kem)?);
            let name = args.coap.name.as_deref().unwrap_or(&url.host);
            remote = if pin.is_some() || args.state.is_some() || flags.asks_for_device() {
                let mut config = DeviceConfig::new(&kems, trust)?;
                config.pinned_keys =
                    pin.map(tls::read_pinned_keys).transpose()?.unwrap_or_default();
                (config.credentials, config.alpn, config.link) =
                    (credentials, flags.alpn.clone(), flags.policy());
                config.record_len = flags.record_size.map_or(config.record_len, usize::from);
                config.buffer_len = flags.buffer_size.map_or(config.buffer_len, |it| it as usize);
                let storage = args.state.as_deref().map(DirectoryStorage::open).transpose()?;
                config.storage = storage.map(|it| Arc::new(it.into()));
                remote.with_device_client(config, name).map_err(Failure::refused)?
            } else {
                let mut config = tls::client(&kems, &trust, credentials, &flags.alpn)?;
                if let Some((link, floor)) = flags.policy() {
                    config = config.for_link(link, floor).map_err(Failure::refused)?;
                }
                remote.with_tls(config, name).map_err(Failure::refused)?
            };
        } else if args.ca.as_ref().or(files.cert.first()).or(files.key.first()).is_some()
            || !args.kem.is_empty()
        {
            let why =
                "mqtt:// has no TLS, so it takes no certificate or key exchange; use mqtts://";
            return Err(Failure::refused(why));
        }
        let stream = Stream::open(&remote, args.patience()).map_err(|it| explain(url, &it))?;
        let name = args.coap.name.as_deref().unwrap_or(&url.host);
        let name = if args.coap.pin.is_some() { "the pinned key" } else { name };
        Ok(Self { stream, own, name: printable(name.as_bytes()).to_string() })
    }

    /// The lines that say what was negotiated.
    pub fn describe(&self) -> String {
        let (stream, address) = (&self.stream, self.stream.address());
        let (server, suite, group, signature) = match (stream.server(), stream.device_negotiated())
        {
            (Some((server, it)), _) => {
                (server.to_string(), it.cipher_suite, it.group, it.peer_signature)
            }
            (_, Some(it)) => {
                (self.name.clone(), it.cipher_suite.into(), it.group, it.peer_signature)
            }
            _ => return format!("server    {address}, with no TLS\n"),
        };
        let proof = |id: Option<SignatureId>| id.map_or("none", SignatureId::name);
        let suite = format!("{suite:?}").replace("TLS13_", "TLS_");
        let alpn = stream.alpn().map(|name| format!("alpn      {}\n", printable(name)));
        let server_proof = match (signature, stream.server_certificate()) {
            (None, Some(certificate)) => key_algorithm(certificate.public_key()),
            (id, _) => proof(id).into(),
        };
        let client = stream.device_negotiated().map(|it| {
            let sent = match it {
                _ if it.resumed => "took its ticket",
                _ if it.raw_public_key => "sent its key alone",
                _ => "sent its chain",
            };
            let limit = it.record_len.map(|len| format!(", and confirmed records of {len} bytes"));
            format!("client    the device's; the server {sent}{}\n", limit.unwrap_or_default())
        });
        let is_resumed = stream.device_negotiated().is_some_and(|it| it.resumed);
        let own_proof = match is_resumed {
            true => "ticket (device): resumed".into(),
            false => format!("{} (device)", proof(self.own.filter(|_| stream.has_signed()))),
        };
        format!(
            "server    {server} at {address}\nsuite     {suite}, TLS 1.3\nkem       {}\nauth      {server_proof} (server), {own_proof}\n{}{}",
            group.name(),
            alpn.unwrap_or_default(),
            client.unwrap_or_default(),
        )
    }
}

impl Flags {
    pub fn asks_for_tls(&self) -> bool {
        self.policy().is_some() || !self.alpn.is_empty() || self.asks_for_device()
    }

    fn asks_for_device(&self) -> bool {
        self.device_client || self.record_size.is_some() || self.buffer_size.is_some()
    }

    fn policy(&self) -> Option<(Interface, Level)> {
        let (link, floor) = (self.link, self.security_level);
        (link.is_some() || floor.is_some())
            .then(|| (link.unwrap_or(Interface::Broadband), floor.unwrap_or(Level::One)))
    }

    fn kems(&self, named: &[String]) -> Outcome<Vec<&'static Kem>> {
        let (policy, named): (Vec<_>, Vec<_>) =
            named.iter().cloned().partition(|name| names::same(name, "by-link"));
        if !policy.is_empty() && self.link.is_none() {
            return Err(Failure::refused("--kem by-link needs --link, such as --link ble"));
        }
        Ok(algorithms::kems(&named)?)
    }
}

pub fn run(args: &Args, target: &str) -> Outcome {
    let url = Url::parse("tls", target)?;
    if url.user.is_some() || !url.path.is_empty() {
        return Err(Failure::refused("tls:// takes HOST[:PORT] alone; for MQTT, use mqtts://"));
    }
    let (mut opened, mut reply) = (Opened::new(args, &url)?, Vec::new());
    let exchanged = exchange(&mut opened.stream, args.data.as_deref(), &mut reply);
    // A server that has replied has accepted us, however it then leaves.
    if let Err(error) = exchanged
        && (reply.is_empty() || matches!(error, StreamError::Tls(_) | StreamError::Device(_)))
    {
        return Err(explain(&url, &error));
    }
    if args.data.is_some() && reply.is_empty() && opened.stream.is_cut_short() {
        let why = "the server broke off the connection, so it may not have taken the data";
        return Err(Failure::failed(format!("{}: {why}", url.server())));
    }
    let mut text = opened.describe() + &traffic(&opened.stream);
    if !reply.is_empty() {
        text += &format!("reply     {}\n", printable(&reply));
    } else if args.data.is_some() {
        output::note("the server closed the connection without a reply");
    }
    output::print(&text)
}

fn exchange(
    stream: &mut Stream,
    data: Option<&str>,
    reply: &mut Vec<u8>,
) -> Result<(), StreamError> {
    if let Some(data) = data.filter(|data| !data.is_empty()) {
        stream.send(data.as_bytes())?;
        match stream.receive(reply, Instant::now() + FIRST_WAIT) {
            Ok(_) | Err(StreamError::Closed) => {}
            Err(error) => return Err(error),
        }
    }
    stream.finish(reply)
}

pub fn traffic(stream: &Stream) -> String {
    let traffic = stream.traffic();
    format!("traffic   {} bytes sent, {} received\n", traffic.sent, traffic.received)
}

/// Adds what to do about it, where that is known.
pub fn explain(url: &Url, error: &StreamError) -> Failure {
    use StreamError::{Device, Tls};
    use pqair_tls::Error::{Certificate, NotTls13, Refused};
    let advice = match error {
        StreamError::Socket(error) if error.kind() == ErrorKind::ConnectionRefused => {
            "; is a server listening there?"
        }
        Tls(Refused(alert)) => advice_on(Alert((*alert).into())),
        Device(device::Error::Refused(alert)) => advice_on(*alert),
        Tls(Certificate { cause, .. }) | Device(device::Error::Certificate(cause)) => {
            trust::advice(*cause)
        }
        Tls(NotTls13) | Device(device::Error::NotTls) => "; is that a port for TLS?",
        StreamError::Timeout => "; --wait gives it longer",
        _ => "",
    };
    Failure::failed(format!("{}: {error}{advice}", url.server()))
}

fn advice_on(alert: Alert) -> &'static str {
    match alert {
        Alert::HANDSHAKE_FAILURE => "; a classical group is offered only if --kem names it",
        Alert::CERTIFICATE_REQUIRED => "; see --cert and --key",
        Alert::UNSUPPORTED_CERTIFICATE => "; a gateway accepts such a key with --allow-classical",
        Alert::NO_APPLICATION_PROTOCOL => "; see --alpn",
        _ => "",
    }
}
