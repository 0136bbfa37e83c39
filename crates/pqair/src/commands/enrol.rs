//! `pqair enrol`: a device that asks its gateway for its next certificate.

use std::cell::RefCell;
use std::io::ErrorKind;
use std::net::ToSocketAddrs;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use pqair_edhoc::coap::{Code, Settings};
use pqair_enrol::{Operation, renewal_due};
use pqair_host::algorithms::{self, KeyAlgorithm};
use pqair_host::edhoc::{ConfigBuf, CredentialBuf, ServerTrust};
use pqair_host::enrol::{EnrolError, Enrolled, enrol};
use pqair_host::files::{self, NewFile};
use pqair_host::mqtt::{self, Login, random_client_id};
use pqair_host::pki::key_algorithm;
use pqair_host::tls::{self, Remote, Stream};
use pqair_host::trust::CaFile;
use pqair_host::url::Url;
use pqair_host::{coap, names};
use pqair_pki::Certificate;
use pqair_pki::host::{CertificateBuf, TrustStore};
use pqair_tls::mqtt::{Connect, Message, Version};

use super::connect;
use crate::credential_flags::{IdentityFlags, ProtectionFlags, TrustFlags};
use crate::failure::{Failure, Outcome};
use crate::output;

/// Play a device that enrols or renews: make a key, and have the gateway certify it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair enrol coap://localhost --ca ca.pem --cert factory.pem --key factory.key --out meter.pem
  pqair enrol mqtts://localhost --ca ca.pem --cert meter.pem --key meter.key --out meter-2.pem")]
pub struct Args {
    /// coap://HOST[:PORT], or mqtts://[USER[:PASSWORD]@]HOST[:PORT]
    url: String,
    #[command(flatten)]
    identity: IdentityFlags,
    /// The CAs that may vouch for the gateway
    #[arg(long, value_name = "FILE", required_unless_present = "pin")]
    ca: Option<PathBuf>,
    /// Over coap://, trust the gateway with this very certificate or claims set
    #[arg(long, value_name = "FILE", conflicts_with = "ca")]
    pin: Option<PathBuf>,
    #[command(flatten)]
    trust: TrustFlags,
    /// The name that the gateway's certificate must have [default: the URL's host]
    #[arg(long, value_name = "HOST")]
    name: Option<String>,
    /// The key exchanges to offer, most wanted first
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    kem: Vec<String>,
    /// The new key's algorithm [default: the old key's, or ml-dsa-44 if that is classical and the issuer's is not]
    #[arg(long, value_name = "ALG")]
    algorithm: Option<String>,
    /// Where to write the new certificate. Its key goes beside it as .key, and a new root as .ca.pem
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    protection: ProtectionFlags,
    /// Replace files that exist, but never those that this command reads
    #[arg(long)]
    force: bool,
    /// Over mqtts://, how long to wait for each answer
    #[arg(long, value_name = "SECONDS", default_value_t = 30, value_parser = clap::value_parser!(u64).range(1..=3600))]
    wait: u64,
    /// Over coap://, how often to send a datagram again
    #[arg(long, value_name = "COUNT", default_value_t = Settings::DEFAULT.max_retransmit, value_parser = clap::value_parser!(u8).range(..=20))]
    max_retransmit: u8,
}

/// What both transports need.
struct Device<'a> {
    args: &'a Args,
    url: Url,
    cas: TrustStore,
    algorithm: Option<KeyAlgorithm>,
}

impl Args {
    pub fn run(self) -> Outcome {
        // The text may hold a password.
        let (scheme, target) = (self.url.split_once("://"))
            .ok_or(Failure::refused("that is no URL; begin it with coap:// or mqtts://"))?;
        let scheme =
            names::resolve("scheme", scheme, &["coap", "mqtts"]).map_err(Failure::refused)?;
        let url = Url::parse(scheme, target)?;
        let ca = self.ca.as_deref().map(CaFile::read).transpose()?;
        let cas = self.trust.rules().store(ca.as_slice())?;
        let algorithm = self.algorithm.as_deref().map(KeyAlgorithm::named).transpose()?;
        if algorithm.is_some_and(|it| it.name().starts_with("rsa")) {
            return Err(Failure::refused("--algorithm: a device makes no RSA keys"));
        }

        // Whatever can go wrong with the files does so before the gateway issues.
        let [key_path, root_path] = ["key", "ca.pem"].map(|it| self.out.with_extension(it));
        let IdentityFlags { cert, key, passphrase, .. } = &self.identity;
        let read = cert.iter().chain(key).chain(&self.ca).chain(&self.pin);
        crate::files::keep_apart(
            read.chain(self.protection.files(passphrase)),
            &[("--out", Some(&self.out)), ("the new key", Some(&key_path))],
        )?;
        files::check_writable(&[&self.out, &key_path], self.force)?;
        let protection = self.protection.protection(passphrase, false);
        protection.prepare()?;

        let device = Device { args: &self, url, cas, algorithm };
        let enrolled = if scheme == "coap" { device.over_coap() } else { device.over_mqtt() }?;
        let chain: String = enrolled.chain.iter().map(CertificateBuf::to_pem).collect();
        let new =
            [protection.file(key_path, &enrolled.key)?, NewFile::public(self.out.clone(), chain)];
        files::write(&new, self.force)?;
        output::print(&describe(&enrolled, &self.out))?;
        match enrolled.successor {
            Some(Ok(root)) => self.write_roots(&root, device.cas.anchors(), root_path),
            Some(Err(why)) => {
                Err(Failure::failed(format!("the root's successor is not taken: {why}")))
            }
            None => Ok(()),
        }
    }

    /// The old roots stay, since the gateway may go on showing its certificate under one of them.
    fn write_roots(&self, new: &CertificateBuf, old: &[CertificateBuf], path: PathBuf) -> Outcome {
        let (algorithm, shown) = (key_algorithm(new.view().public_key()), path.display());
        let line = format!(
            "root      its successor ({algorithm}) is checked, and is in {shown} with the old one\n"
        );
        let all: String = [new].into_iter().chain(old).map(CertificateBuf::to_pem).collect();
        files::write(&[NewFile::public(path, all)], self.force)?;
        output::print(&line)
    }
}

fn describe(Enrolled { chain, date, .. }: &Enrolled, path: &Path) -> String {
    let new = chain[0].view();
    format!(
        "date      {date}, by the gateway\nissued    {}, with {}, as {}\nvalid     until {}; renewal is due at {}\nwrote     {}, and its key beside it\n",
        new.subject(),
        key_algorithm(new.public_key()),
        hex::encode(new.serial_number()),
        new.not_after(),
        renewal_due(&new),
        path.display(),
    )
}

impl Device<'_> {
    fn name(&self) -> &str {
        self.args.name.as_deref().unwrap_or(&self.url.host)
    }

    fn check_in(
        &self,
        held: &Certificate<'_>,
        ask: impl FnMut(Operation, &[u8]) -> Outcome<(Code, Vec<u8>)>,
    ) -> Outcome<Enrolled> {
        enrol(held, self.cas.anchors(), self.algorithm, ask).map_err(|error| match error {
            EnrolError::Connection(failure) => failure,
            error => Failure::failed(format!("{}: {error}", self.url.server())),
        })
    }

    fn over_coap(&self) -> Outcome<Enrolled> {
        let Args { identity, pin, kem, max_retransmit, .. } = self.args;
        let pins = pin.as_deref().map(CredentialBuf::read_all).transpose()?.unwrap_or_default();
        let server = ServerTrust { cas: self.cas.clone(), pins, name: self.name() };
        let (own, kems) = (identity.for_edhoc()?, algorithms::kems(kem)?);
        let device = ConfigBuf::for_device(own, &server, &kems, &identity.suite)?;
        let held = Certificate::parse(device.identity.credential().bytes()).or(Err(
            Failure::refused("--cert is a claims set, and only a certificate is renewed"),
        ))?;
        let mut settings = identity.coap_settings();
        settings.max_retransmit = *max_retransmit;
        let Url { host, port, .. } = &self.url;
        let addresses = (&**host, *port).to_socket_addrs();
        let addresses = addresses.map_err(|error| Failure::failed(format!("{host}: {error}")))?;

        device.with_config(|config, peers| {
            let mut outcome = Err(Failure::failed(format!("{host} has no address")));
            for address in addresses {
                let explain = |error| connect::coap::explain_refusal(address, error, peers);
                let mut is_unreachable = true;
                let opened = coap::Connection::open(address, settings, config).map_err(explain);
                outcome = opened.and_then(|mut connection| {
                    connection.hint_roots(device.peers.root_hints());
                    self.check_in(&held, |operation, body| {
                        let answer = connection.request(&operation.coap_request().with_payload(body));
                        // A name may have an address on which nothing listens.
                        is_unreachable &= matches!(&answer, Err(coap::ConnectionError::Socket(error))
                            if error.kind() != ErrorKind::TimedOut);
                        answer.map(|it| (it.code(), it.payload().to_vec())).map_err(explain)
                    })
                });
                if !is_unreachable {
                    break;
                }
            }
            outcome
        })
    }

    fn over_mqtt(&self) -> Outcome<Enrolled> {
        let (Args { identity, kem, wait, .. }, url) = (self.args, &self.url);
        if self.args.pin.is_some() || identity.asks_for_edhoc() {
            return Err(Failure::refused("--pin, --credential and --suite are for coap://"));
        }
        let missing = "give --cert and --key: the credential that the device has now";
        let (own, credentials) = identity.for_tls()?.ok_or(Failure::refused(missing))?;
        let config = tls::client(&algorithms::kems(kem)?, &self.cas, Some(credentials), &[])?;
        let remote = Remote::new(&url.host, url.port).with_tls(config, self.name());
        let patience = Duration::from_secs(*wait);
        let stream = Stream::open(&remote.map_err(Failure::refused)?, patience);
        let stream = stream.map_err(|error| connect::tls::explain(url, &error))?;

        let login =
            Login::read(url.user.as_deref(), url.password.as_ref().map(|it| &it[..]), None)?;
        let client_id = random_client_id().map_err(Failure::failed)?;
        let mut hello = Connect::new(&client_id);
        login.iter().for_each(|login| login.fill(&mut hello));
        let last = RefCell::new(None);
        let deliver = |message: &Message<'_>| {
            last.replace(Some((message.topic.to_owned(), message.payload.to_vec())));
            true
        };
        let explain =
            |error| connect::mqtt::explain(url, "before the gateway had answered", &error, "");
        let mut connection =
            mqtt::Connection::open(stream, Version::V5, &hello, deliver).map_err(explain)?;
        let enrolled = self.check_in(&own.certificate(), |operation, body| {
            let deadline = Instant::now() + patience;
            connection.publish(&Message::new(operation.topic(), body)).map_err(explain)?;
            loop {
                if let Some((topic, body)) = last.take()
                    && let Some(code) = operation.status_in(topic.as_bytes())
                {
                    return Ok((code, body));
                }
                if !connection.wait(Some(deadline)).map_err(explain)? {
                    let why = "no answer came; is that a pqair gateway? --wait gives it longer";
                    return Err(Failure::failed(format!("{}: {why}", url.server())));
                }
            }
        });
        // The certificate is ours, however the connection ends.
        let _ = connection.disconnect();
        enrolled
    }
}
