//! A gateway's life: it starts, reloads when it is told to, and stops.

use std::future::ready;
use std::io;
use std::net::{SocketAddr, TcpListener, UdpSocket};
use std::sync::Arc;
use std::time::Duration;

use pqair_gateway::coap::{Control, Server};
use pqair_gateway::commands::Intake;
use pqair_gateway::enrolment::Enrolment;
use pqair_gateway::metrics::{self, HELD, Health, RELOADS};
use pqair_gateway::mqtt::Publisher;
use pqair_gateway::store::Store;
use pqair_gateway::{Application, Bridge, LogFormat, LogWriter, Runtime, tls};
use pqair_host::text::plain;
use tokio::sync::Mutex;
use tokio::task::spawn_blocking;
use tokio::time::{sleep, timeout};
use tracing::Level;

use super::own_certificates::OwnCertificates;
use super::signals::{self, Signal, Signals, State};
use super::{Args, Settings, coap, commands};
use crate::failure::{Failure, Outcome};
use crate::{output, subscriber};

/// How often the log says what its limit has left out.
const SUMMARY_PERIOD: Duration = Duration::from_secs(5);
const GAUGE_PERIOD: Duration = Duration::from_secs(1);
/// What a gateway that has run out of time still gives its store.
const CHECKPOINT_PATIENCE: Duration = Duration::from_secs(1);

/// The parts of a running gateway that a signal must reach.
pub struct Service {
    /// As they were at the start.
    args: Arc<Args>,
    health: Health,
    store: Store,
    coap_servers: Vec<Control>,
    intake: Option<Intake>,
    tls_server: Option<tls::Server>,
    publisher: Option<Publisher>,
    enrolment: Enrolment,
    in_use: Mutex<OwnCertificates>,
}

impl Service {
    pub fn run(args: Args, settings: Settings) -> Outcome {
        let mut runtime = Runtime::new().map_err(Failure::failed)?;
        let signals = runtime.block_on(async { Signals::catch() }).map_err(Failure::failed)?;
        let writers @ [log, _] =
            subscriber::detach(args.operation.log_rate).map_err(Failure::failed)?;
        let served = Self::start(args, settings, &mut runtime, log).and_then(|service| {
            let served = runtime.run_until(service.supervise(signals));
            served.map_err(|error| Failure::failed(format!("a listener failed: {error}")))
        });
        subscriber::report_left_out();
        writers.iter().for_each(LogWriter::finish);
        served
    }

    fn start(
        args: Args,
        settings: Settings,
        runtime: &mut Runtime,
        log: &LogWriter,
    ) -> Outcome<Self> {
        settings.expiry.report();
        settings.in_use.warn_if_unfit();
        let Settings { udp, tcp, metrics, in_use, broker, enrolment, edhoc, tls, .. } = settings;
        let store = args.state.open(args.for_coap.identity.cert.first().map(|it| &**it))?;
        let answer_len = enrolment.longest_answer();
        let enrolment = runtime.block_on(Enrolment::new(store.clone(), enrolment))?;
        let mut banner = String::new();
        let (bind_udp, bind_tcp) = (pqair_gateway::coap::bind, tls::bind);
        let sockets = listen("coap", &udp, bind_udp, UdpSocket::local_addr, &mut banner)?;
        let scheme = if broker.is_some() { "mqtts" } else { "tls" };
        let listeners = listen(scheme, &tcp, bind_tcp, TcpListener::local_addr, &mut banner)?;
        let observers = listen("http", &metrics, bind_tcp, TcpListener::local_addr, &mut banner)?;

        let publisher = broker.map(|it| args.for_broker.publisher(it, runtime)).transpose()?;
        let bridge = Arc::new(match publisher.clone() {
            Some(publisher) => Bridge::ToBroker { publisher, logs_payloads: args.log_payloads },
            None => Bridge::ToLog(log.clone()),
        });
        let commands = args.for_commands.commands(&store).filter(|_| publisher.is_some());
        let bridge = commands
            .iter()
            .fold(bridge as Arc<dyn Application>, |it, commands| commands.in_front_of(it));
        let intake = commands.as_ref().zip(publisher.clone()).filter(|_| edhoc.is_some());
        let patience = args.for_broker.patience();
        let intake = intake.map(|(it, publisher)| commands::take(it, publisher, patience, runtime));
        let bridge = enrolment.in_front_of(bridge);
        let mut coap_servers = Vec::new();
        for (socket, config) in sockets.into_iter().zip(edhoc.iter().cycle()) {
            let gateway = Arc::new(coap::gateway(&args, config, answer_len)?.into());
            let server = Server::new(socket, gateway, config.clone(), bridge.clone());
            let server =
                commands.iter().fold(server.with_store(store.clone()), Server::with_commands);
            coap_servers.push(server.control());
            runtime.listen(server.run());
        }
        let tls_server = tls.map(|it| tls::Server::new(with_store(it, &store), bridge));
        let tls_server = tls_server.transpose().map_err(Failure::failed)?;
        if let Some(server) = tls_server.clone() {
            runtime.listen(server.serve(listeners));
        }
        let health = Health::default();
        if !observers.is_empty() {
            let _inside = runtime.enter();
            monitor(&health, store.clone(), tls_server.clone(), publisher.clone());
        }
        for listener in observers {
            runtime.listen(metrics::serve(listener, health.clone()));
        }
        // A reload must not wait for a person.
        pqair_host::keys::stop_prompting();
        output::print(&banner)?;
        Ok(Self {
            args: Arc::new(args),
            health,
            store,
            coap_servers,
            tls_server,
            publisher,
            intake,
            enrolment,
            in_use: Mutex::new(in_use),
        })
    }

    /// Obeys signals, and ends when the gateway has drained.
    async fn supervise(self, mut signals: Signals) {
        signals::notify(State::Ready("serving"));
        tokio::spawn(every(SUMMARY_PERIOD, subscriber::report_left_out));
        tokio::spawn(self.enrolment.clone().watch());
        if let Some(limit) = signals::watchdog() {
            tokio::spawn(every(limit / 3, || signals::notify(State::Alive)));
        }
        let (reloads, mut asked) = tokio::sync::mpsc::channel(1);
        let reloading = async {
            while asked.recv().await.is_some() {
                self.reload().await;
            }
        };
        // A file that never answers must not keep the gateway from stopping.
        let told_to_stop = async {
            while let Signal::Reload = signals.next().await {
                // One that waits already will read the newest files.
                let _ = reloads.try_send(());
            }
        };
        let time = self.args.stop_after.map_or(Duration::MAX, |it| Duration::from_secs(it.into()));
        tokio::select! {
            () = reloading => {}
            () = told_to_stop => {}
            () = sleep(time) => {}
        }
        self.stop(&mut signals).await;
    }

    async fn reload(&self) {
        signals::notify(State::Reloading);
        let args = self.args.clone();
        let loaded = spawn_blocking(move || match &args.source {
            Some(source) => source.reload().and_then(|new| Settings::load(&new)),
            None => Settings::load(&args),
        });
        let loaded = loaded.await.unwrap_or_else(|panic| Err(Failure::failed(panic)));
        match async { self.apply(loaded?).await }.await {
            Ok(()) => {
                RELOADS.count(["succeeded"]);
                tracing::info!("the settings are reloaded");
                signals::notify(State::Ready("serving"));
            }
            Err(failure) => {
                RELOADS.count(["failed"]);
                let why = plain(&format!("the reload failed, so the old settings stay: {failure}"));
                tracing::warn!("{why}");
                signals::notify(State::Ready(&why));
            }
        }
    }

    /// It does not need the store, so that a new list cuts a device off during an outage too.
    async fn apply(&self, settings: Settings) -> Outcome {
        let mut in_use = self.in_use.lock().await;
        settings.in_use.refuse_newly_unfit(&in_use)?;
        // First, since it tells the new trust who is shut out.
        if let Err(error) = self.enrolment.reload(settings.enrolment).await {
            tracing::warn!(
                "{error}; until it is back, a new list refuses only the certificates on it"
            );
        }
        if let Some((server, new)) = self.tls_server.as_ref().zip(settings.tls) {
            server.reload(with_store(new, &self.store)).map_err(Failure::failed)?;
        }
        for (server, config) in self.coap_servers.iter().zip(settings.edhoc.iter().cycle()) {
            server.reload(config.clone(), config.peers.domains().clone());
        }
        if let Some((publisher, broker)) = self.publisher.as_ref().zip(settings.broker) {
            publisher.reload(self.args.for_broker.with_version(broker));
        }
        settings.expiry.report();
        *in_use = settings.in_use;
        in_use.warn_if_unfit();
        Ok(())
    }

    async fn stop(&self, signals: &mut Signals) {
        signals::notify(State::Stopping);
        self.health.set_stopping();
        tracing::info!("stopping, once what is in flight is finished");
        let time = self.args.operation.drain_time();
        let told_again = async { while let Signal::Reload = signals.next().await {} };
        tokio::select! {
            biased;
            () = self.drain() => return,
            () = told_again => tracing::warn!("stopping at once, with work still in flight"),
            () = sleep(time) => {
                tracing::warn!("stopping with work still in flight; see --drain-timeout");
            }
        }
        let _ = timeout(CHECKPOINT_PATIENCE, self.store.checkpoint()).await;
    }

    async fn drain(&self) {
        // Each stops taking requests as it is called.
        let coap: Vec<_> = self.coap_servers.iter().map(Control::drain).collect();
        let (tls, intake) = (self.tls_server.iter(), self.intake.iter());
        tokio::join!(all(coap), all(tls.map(tls::Server::drain)), all(intake.map(Intake::drain)));
        all(self.publisher.iter().map(Publisher::drain)).await;
        // A store that fails has said so already.
        let _ = self.store.checkpoint().await;
    }
}

fn with_store(mut settings: tls::Settings, store: &Store) -> tls::Settings {
    settings.store = Some(store.clone());
    settings
}

/// Starts the checks of health, and keeps those gauges current that no listener sets by itself.
fn monitor(health: &Health, store: Store, tls: Option<tls::Server>, publisher: Option<Publisher>) {
    tokio::spawn(health.watch("store", move || ready(store.health())));
    if let Some(publisher) = publisher.clone() {
        tokio::spawn(health.watch("broker", move || {
            let publisher = publisher.clone();
            async move { publisher.check().await }
        }));
    }
    tokio::spawn(every(GAUGE_PERIOD, move || {
        if let Some(held) = tls.as_ref().map(tls::Server::gauges) {
            HELD.set(["tls_waiting"], held.waiting);
            HELD.set(["tls_handshakes"], held.handshakes);
            HELD.set(["tls_connections"], held.connections);
        }
        if let Some(held) = publisher.as_ref().map(Publisher::gauges) {
            HELD.set(["messages_waiting"], held.waiting);
            HELD.set(["messages_in_flight"], held.in_flight);
        }
    }));
}

async fn all(steps: impl IntoIterator<Item = impl Future>) {
    for step in steps {
        step.await;
    }
}

async fn every(period: Duration, step: impl Fn()) {
    loop {
        step();
        sleep(period).await;
    }
}

/// Binds each address, and adds a line for it to `banner`.
fn listen<S>(
    scheme: &str,
    addresses: &[SocketAddr],
    bind: fn(SocketAddr) -> io::Result<S>,
    local: fn(&S) -> io::Result<SocketAddr>,
    banner: &mut String,
) -> Outcome<Vec<S>> {
    let open = |address: &SocketAddr| {
        let failed = |error| Failure::failed(format!("cannot listen on {address}: {error}"));
        let socket = bind(*address).map_err(failed)?;
        let url = format!("{scheme}://{}", local(&socket).map_err(failed)?);
        // Scripts read the address from a line of text that has no time.
        let format = Some(subscriber::format()).filter(|it| *it == LogFormat::Json);
        let (format, text) = (format.unwrap_or(LogFormat::Bare), format!("listening on {url}"));
        *banner += &(format.line(Level::INFO, &text, &[("url", url)]) + "\n");
        Ok(socket)
    };
    addresses.iter().map(open).collect()
}
