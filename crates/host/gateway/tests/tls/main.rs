//! The TLS listener and the broker's publisher, on loopback.

mod bare;
mod confinement;
mod dialects;
mod drain;
mod fairness;
mod publisher;
mod relay;
mod reload;
mod responses;
mod tickets;

use std::sync::Arc;
use std::{io, thread};

use pqair_crypto::signature::SignatureId;
use pqair_gateway::tls::{self, Remote, Server, Settings, Stream};
use pqair_gateway::{Bridge, LogWriter, Runtime, mqtt};
use pqair_mock::keys::{issued, self_signed};
use pqair_mock::{Broker, PATIENCE};
use pqair_pki::host::{Identity, Template};
use pqair_pki::{Purpose, UnixTime};
use pqair_tls::{ClientConfig, Credentials, Trust, host};
use tokio::sync::oneshot;

const LONG_AGO: UnixTime = UnixTime::from_secs(1_700_000_000);

/// A gateway, which stops when this is dropped.
struct Gateway {
    ca: Arc<Identity>,
    settings: Settings,
    server: Server,
    port: u16,
    _stop: oneshot::Sender<()>,
}

fn root(subject: &str, algorithm: SignatureId) -> Arc<Identity> {
    let template = Template::ca(LONG_AGO..=UnixTime::NEVER).with_subject(subject).unwrap();
    self_signed(&template, algorithm).into()
}

fn server_credentials(ca: &Identity) -> Credentials {
    let template = Template::leaf(&[Purpose::Server], LONG_AGO..=UnixTime::NEVER);
    let own = issued(ca, &template.with_host("localhost").unwrap(), SignatureId::MlDsa44);
    Credentials::from_identity(&own).unwrap()
}

fn device(ca: &Identity, subject: &str, not_after: UnixTime) -> Identity {
    let template = Template::leaf(&[Purpose::Client], LONG_AGO..=not_after);
    issued(ca, &template.with_subject(subject).unwrap(), SignatureId::MlDsa44)
}

fn trust(ca: &Identity) -> Trust {
    Trust::from_certificates(ca.chain()).unwrap()
}

/// Each connection of a client resumes the one before.
fn client(ca: &Identity, own: &Identity) -> ClientConfig {
    let config = host::client(&host::client_groups(), trust(ca)).with_resumption();
    config.with_credentials(Credentials::from_identity(own).unwrap())
}

fn block_on<T>(work: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap().block_on(work)
}

impl Gateway {
    /// One with a CA of its own.
    fn start(change: impl FnOnce(&mut Settings)) -> Self {
        Self::under(root("ca", SignatureId::MlDsa44), change)
    }

    fn under(ca: Arc<Identity>, change: impl FnOnce(&mut Settings)) -> Self {
        let config = host::server(&host::server_groups(), server_credentials(&ca));
        let mut settings = Settings::new(config.with_client_trust(trust(&ca)).with_resumption(16));
        settings.limits.broker_time = PATIENCE;
        change(&mut settings);

        let listener = tls::bind(([127, 0, 0, 1], 0).into()).unwrap();
        let (port, mut runtime) = (listener.local_addr().unwrap().port(), Runtime::new().unwrap());
        let echo = Bridge::ToLog(LogWriter::start(io::sink()).unwrap());
        let server = Server::new(settings.clone(), Arc::new(echo)).unwrap();
        runtime.listen(server.clone().serve(vec![listener]));
        let (_stop, stopped) = oneshot::channel();
        thread::spawn(|| runtime.run_until(stopped).unwrap());
        Self { ca, settings, server, port, _stop }
    }

    fn before(broker: &Broker, change: impl FnOnce(&mut Settings)) -> Self {
        Self::start(|settings| {
            settings.broker =
                Some(mqtt::Broker::new(Remote::new("127.0.0.1", broker.address().port())));
            change(settings);
        })
    }

    /// Reloads its first settings, with a change.
    fn reload(&self, change: impl FnOnce(&mut Settings)) {
        let mut settings = self.settings.clone();
        change(&mut settings);
        self.server.reload(settings).unwrap();
    }

    fn remote_with(&self, config: ClientConfig) -> Remote {
        Remote::new("127.0.0.1", self.port).with_tls(config, "localhost").unwrap()
    }

    /// How a new device reaches it.
    fn remote(&self, subject: &str, not_after: UnixTime) -> Remote {
        self.remote_with(client(&self.ca, &device(&self.ca, subject, not_after)))
    }

    fn dial(&self, subject: &str) -> Stream {
        Stream::open(&self.remote(subject, UnixTime::NEVER), PATIENCE).unwrap()
    }
}

/// Connects to a gateway that echoes, and says whether the handshake was resumed. It gives nothing
/// if there is no echo.
fn visit(remote: &Remote) -> Option<bool> {
    let (mut stream, mut echo) = (Stream::open(remote, PATIENCE).ok()?, Vec::new());
    stream.send(b"hello").and_then(|()| stream.finish(&mut echo)).ok()?;
    (echo == b"hello").then(|| stream.server().unwrap().1.resumed)
}
