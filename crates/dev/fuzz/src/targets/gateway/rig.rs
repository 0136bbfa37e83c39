//! One gateway for the whole run, with its store in memory and a broker that accepts everything.

use std::net::{Ipv4Addr, SocketAddr, TcpListener, UdpSocket};
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, LazyLock};
use std::thread;
use std::time::Duration;

use pqair_edhoc::coap::{Code, Content, Header, Kind, Message, Settings, Token, option};
use pqair_gateway::coap::{Gateway, Limits, Resumable, Server, bind};
use pqair_gateway::commands::Commands;
use pqair_gateway::enrolment::{self, Enrolment, Issuing};
use pqair_gateway::metrics::{self, Health};
use pqair_gateway::mqtt::{Broker, Publisher};
use pqair_gateway::store::{Location, Store};
use pqair_gateway::tls::Remote;
use pqair_gateway::{Bridge, Runtime};
use pqair_host::authorities::Sources;
use pqair_host::coap::Connection;
use pqair_host::devices::Devices;
use pqair_host::pki::Issuer;
use pqair_host::trust::Rules;
use pqair_mock::{End, PATIENCE, Socket};
use pqair_pki::host::SystemRandom;
use pqair_tls::mqtt::{Packet, Version};

use crate::targets::fleet::{
    self, DEVICE, DEVICE_CONFIG, FLEET, contexts, envelope, plaintext, protected, unsealed,
};
use crate::targets::{accepted, file};

const ANY_PORT: (Ipv4Addr, u16) = (Ipv4Addr::LOCALHOST, 0);
const GATEWAY_ID: &[u8] = &[1];

macro_rules! for_tables {
    ($($part:literal),*) => { for_tables!([$($part),*] contexts credentials resumptions commands certificates) };
    ($parts:tt $($table:ident)*) => { [$(for_tables!(@ $table $parts)),*] };
    (@ $table:ident [$($part:literal),*]) => { concat!($($part, stringify!($table)),*) };
}

pub struct Rig {
    pub coap: SocketAddr,
    pub metrics: SocketAddr,
    pub store: Store,
    /// From the device's one real handshake.
    pub resumable: Resumable,
}

pub static RIG: LazyLock<Rig> = LazyLock::new(|| {
    let store = Store::open(&Location::Memory, None).unwrap();
    let (socket, listener) = (bind(ANY_PORT.into()).unwrap(), TcpListener::bind(ANY_PORT).unwrap());
    let (coap, metrics) = (socket.local_addr().unwrap(), listener.local_addr().unwrap());
    let runtime = start(&store, socket, listener);
    thread::spawn(|| runtime.run_until(std::future::pending::<()>()).unwrap());

    let resumable = DEVICE_CONFIG.with_config(|config, _| {
        let mut connection = Connection::open(coap, Settings::DEFAULT, config).unwrap();
        connection.connect().unwrap();
        connection.resumable().unwrap().clone()
    });
    let rig = Rig { coap, metrics, store, resumable };
    let id = rig.rekey();
    assert_eq!(rig.ask(id, [&super::renewal()[..]].into_iter(), PATIENCE), [Code::CHANGED]);
    rig.execute(for_tables!("CREATE TABLE first_", " AS SELECT * FROM pqair_").into());
    rig
});

fn start(store: &Store, socket: UdpSocket, listener: TcpListener) -> Runtime {
    let cas = [file("ca.pem", FLEET[0].chain()[0].to_pem() + &FLEET[0].key().to_pem())];
    let issuer = Issuer::read(&cas[0], None).unwrap();
    let sources =
        Sources { cas: &cas, issuer: Some((&cas[0], FLEET[0].chain())), ..Sources::default() };
    let read = sources.read().unwrap();
    let devices = Devices::new(Rules::default().store(&read.files).unwrap(), read.domains);
    let mut settings = enrolment::Settings::new(&devices);
    settings.issuing = Some(Issuing::new(issuer));

    let (mut runtime, commands) =
        (Runtime::new().unwrap(), Commands::new(store.clone(), Default::default()));
    let enrolment = runtime.block_on(Enrolment::new(store.clone(), settings)).unwrap();
    assert_eq!(runtime.block_on(commands.push(DEVICE, "commands/door", &[1; 40])), Ok(true));
    let publisher = runtime.block_on(async { Publisher::start(broker(), PATIENCE) }).unwrap();
    let bridge = Arc::new(Bridge::ToBroker { publisher, logs_payloads: true });
    let application = enrolment.in_front_of(commands.in_front_of(bridge));

    let mut limits = Limits::default();
    // Each input leaves a context behind.
    limits.sessions = 64;
    let gateway = Gateway::new(Settings::DEFAULT, limits, &mut SystemRandom).unwrap();
    let gateway = Arc::new(gateway.with_domains(devices.domains().clone()).into());
    let responder = Arc::new(fleet::gateway_config(devices.for_edhoc().unwrap()));
    let server = Server::new(socket, gateway, responder, application);
    runtime.listen(server.with_store(store.clone()).with_commands(&commands).run());
    runtime.listen(metrics::serve(listener, Health::default()));
    runtime
}

/// Whatever the device asks, the broker hears only of its own topics, and of none with a wildcard.
fn broker() -> Broker {
    let listener = TcpListener::bind(ANY_PORT).unwrap();
    let broker = Broker::new(Remote::new("127.0.0.1", listener.local_addr().unwrap().port()));
    let broker = broker.with_version(Version::V5).with_connections(1);
    thread::spawn(move || {
        for socket in listener.incoming() {
            let mut end = End::new(Socket::Broker(socket.unwrap()), Version::V5);
            while let Some(packet) = end.receive() {
                if let Packet::Publish(it) = &packet {
                    let topic = it.message.topic;
                    assert!(
                        topic.split('/').nth(1) == Some(DEVICE) && !topic.contains(['+', '#']),
                        "{topic}"
                    );
                }
                packet.acceptance().inspect(|answer| end.send(answer));
            }
        }
    });
    broker
}

impl Rig {
    fn execute(&self, all: Vec<&'static str>) {
        let work = self
            .store
            .write(move |tx| all.iter().try_for_each(|sql| tx.execute(sql, &[]).map(drop)));
        work.wait().unwrap();
    }

    /// Puts the tables back as they were at the start, with one context. Gives the device's ID in it.
    pub fn reset(&self) -> [u8; 4] {
        // A store that an earlier input has made fail is back within a second.
        while self.store.health().is_err() {
            thread::sleep(Duration::from_millis(10));
        }
        // In one transaction, since an earlier input's request may still be under way.
        let refill = for_tables!("INSERT INTO pqair_", " SELECT * FROM first_");
        self.execute([for_tables!("DELETE FROM pqair_"), refill].concat());
        self.rekey()
    }

    /// Gives one of the store's contexts a new ID, which the listener has never seen, and keys that
    /// we know.
    fn rekey(&self) -> [u8; 4] {
        static COUNT: AtomicU32 = AtomicU32::new(1 << 31);
        let id = COUNT.fetch_add(1, Relaxed).to_be_bytes();
        let keys = contexts(&id, GATEWAY_ID).1;
        let rekeyed = self.store.write(move |tx| {
            tx.execute("DELETE FROM pqair_receipts", &[])?;
            let sql =
                "UPDATE pqair_contexts SET id = $1, keys = $2, highest = 0, idle_until = not_after";
            tx.execute(sql, &[&id, &keys])?;
            tx.execute("INSERT INTO pqair_receipts VALUES ($1, 0, 0, $2)", &[&id, &[0_u8; 0]])
        });
        assert_eq!(rekeyed.wait(), Ok(1));
        id
    }

    /// Sends each plaintext under that context, and gives the codes of the protected answers, until
    /// one fails to come.
    pub fn ask<'a>(
        &self,
        id: [u8; 4],
        requests: impl Iterator<Item = &'a [u8]>,
        patience: Duration,
    ) -> Vec<Code> {
        let (socket, mut context) =
            (UdpSocket::bind(ANY_PORT).unwrap(), contexts(&id, GATEWAY_ID).0);
        socket.connect(self.coap).and(socket.set_read_timeout(Some(patience))).unwrap();
        // A later socket may get the same port, and must not seem to repeat a message.
        let mut number = u32::from_be_bytes(id) << 3;
        let mut exchange = |request: &[u8]| {
            number += 1;
            let (mut sealed, token) = (unsealed(request), Token::new(&number.to_be_bytes())?);
            let (exchange, value, _) = context.seal_request(&mut sealed, request.len()).unwrap();
            let header = Header { kind: Kind::Confirmable, id: number as u16, token };
            socket.send(&protected(&header, Code::POST, &value, &sealed)).unwrap();
            let mut answer = [0; 2048];
            let len = loop {
                let len = socket.recv(&mut answer).ok()?;
                if Message::parse(&answer[..len]).unwrap().header.token == token {
                    break len;
                }
            };
            let (_, value, at) = envelope(&answer[..len])?;
            let len = accepted(context.open_response(&exchange, &value, &mut answer[at.clone()]))?;
            Some(answer[at][..len].to_vec())
        };
        // A gateway that takes a context over first asks for a proof of freshness.
        let greeting = |options: &[(u16, &[u8])]| plaintext(Code::GET, options, &[]);
        let Some(demand) = exchange(&greeting(&[])) else { return Vec::new() };
        let echo = Content::parse(&demand).unwrap().option(option::ECHO);
        echo.and_then(|echo| exchange(&greeting(&[(option::ECHO, echo)])));
        requests.map_while(exchange).map(|answer| Content::parse(&answer).unwrap().code()).collect()
    }
}
