use std::net::SocketAddr;

use pqair_crypto::signature::SignatureId;
use pqair_edhoc::client::{self, Client, Request};
use pqair_edhoc::coap::{BlockSize, Code, Content, Header, Kind, Message, Settings, Token, Writer};
use pqair_edhoc::edhoc::{
    self, Config, Ead, KnownPeers, Method, Observer, Received, Reference, Resources, Resumption,
    Session, Suite, max_message_len,
};
use pqair_edhoc::oscore;
use pqair_edhoc::server::{self, Response, Server};
use pqair_pki::host::verifiers;
use pqair_testkit::Seeded;
use pqair_time::Instant;

use crate::handshake::support::{ML_KEM_512, ROOM, both, self_signed, signing};

pub const MAX_PAYLOAD: usize = 3000;

pub fn leak<T>(value: T) -> &'static T {
    Box::leak(Box::new(value))
}

/// One end, whose key comes from the seed `own`, and which knows the key from the seed `peer`.
pub fn config(
    suites: Vec<Suite<'static>>,
    id: SignatureId,
    own: u64,
    peer: u64,
) -> Config<'static> {
    let [own, peer] = [own, peer].map(|n| signing(leak(self_signed(id, n)), Reference::Thumbprint));
    let trust = leak(KnownPeers(leak([peer.credential()])));
    Config::new(suites.leak(), both(Method::Signatures))
        .with_credentials(leak([own]), trust)
        .with_verifiers(verifiers())
}

/// ML-KEM-512 with ML-DSA-44, whose every message needs blocks. The client comes first.
pub fn post_quantum() -> [Config<'static>; 2] {
    [0, 1].map(|end| {
        let suite = Suite::paper(ML_KEM_512[end]);
        config(vec![suite], SignatureId::MlDsa44, end as u64, 1 - end as u64)
    })
}

/// X25519 with Ed25519, whose every message fits a datagram.
pub fn classical() -> [Config<'static>; 2] {
    [0, 1].map(|end| config(vec![Suite::SUITE_0], SignatureId::Ed25519, end, 1 - end))
}

pub fn settings(block_size: usize, change: impl FnOnce(&mut Settings)) -> Settings {
    let mut settings = Settings::DEFAULT;
    settings.block_size = BlockSize::new(block_size).unwrap();
    change(&mut settings);
    settings
}

pub fn address(port: u16) -> SocketAddr {
    SocketAddr::from(([127, 0, 0, 1], port))
}

pub fn content(datagram: &[u8]) -> Content<'_> {
    Message::parse(datagram).unwrap().content
}

pub fn confirmable(id: u16) -> Header {
    Header { kind: Kind::Confirmable, id, token: Token::default() }
}

pub fn datagram(
    header: Header,
    code: Code,
    options: impl Fn(&mut Writer),
    payload: &[u8],
) -> Vec<u8> {
    let mut out = vec![0; 2000];
    let mut writer = Writer::message(&mut out, &header, code);
    options(&mut writer);
    let len = writer.finish(payload).unwrap();
    out[..len].to_vec()
}

/// An unprotected answer to `request`, as anyone on the path could make it.
pub fn forged_answer(request: &[u8], code: Code, options: impl Fn(&mut Writer)) -> Vec<u8> {
    let header = Header { kind: Kind::Acknowledgement, ..Message::parse(request).unwrap().header };
    datagram(header, code, options, &[])
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Up,
    Down,
}

/// Decides what arrives in place of a datagram.
pub type Path<'a> = &'a mut dyn FnMut(Way, &[u8]) -> Vec<Vec<u8>>;

pub fn faithful(_: Way, datagram: &[u8]) -> Vec<Vec<u8>> {
    vec![datagram.to_vec()]
}

/// What the application at one end is shown of its handshakes.
#[derive(Default)]
pub struct Seen {
    /// The number of a message, and the label of an item in it.
    pub ead: Vec<(u8, u32)>,
    /// The numbers of the messages that proved a credential.
    pub proofs: Vec<u8>,
    pub next_key: Resumption,
    /// What came of deriving an OSCORE context from the session.
    pub twin: Option<Result<(), oscore::Error>>,
    /// The number of a message to decline.
    pub declines: Option<u8>,
}

impl Observer for Seen {
    fn received(&mut self, number: u8, message: &Received<'_>) -> Result<(), edhoc::Error> {
        self.ead.extend(message.ead.clone().map(|item| (number, item.label)));
        self.proofs.extend(message.credential.map(|_| number));
        if self.declines == Some(number) { Err(edhoc::Error::Declined) } else { Ok(()) }
    }

    fn keyed(&mut self, session: &Session) {
        self.next_key.derive_from(session).unwrap();
        self.twin = Some(oscore::Context::empty().derive_from(session));
    }
}

/// A client, and a server that answers each request with its payload, or `/long` with the most.
pub struct Net {
    pub client: Client<Vec<u8>, Vec<u8>>,
    pub server: Server<&'static mut [u8]>,
    pub configs: [Config<'static>; 2],
    pub settings: [Settings; 2],
    pub random: Seeded,
    pub now: Instant,
    pub from: SocketAddr,
    /// Every datagram as it was sent.
    pub sent: Vec<(Way, Vec<u8>)>,
    /// The payloads that reached the server's application.
    pub delivered: Vec<Vec<u8>>,
    /// What each end sends with every EDHOC message, and what it has seen.
    pub ead: [&'static [Ead<'static>]; 2],
    pub seen: [Seen; 2],
    pub handshakes: usize,
    pub failures: Vec<pqair_edhoc::edhoc::Error>,
}

fn message_len() -> usize {
    max_message_len(ML_KEM_512[0].info(), pqair_crypto::ml_dsa::ml_dsa_44::SIGNATURE_LEN, 0)
}

fn new_client(
    settings: Settings,
    config: &Config,
    random: &mut Seeded,
) -> Client<Vec<u8>, Vec<u8>> {
    let buffer = vec![0; client::buffer_len(message_len(), MAX_PAYLOAD + 200, MAX_PAYLOAD)];
    Client::new(settings, vec![0; config.ephemeral_len().max(ROOM)], buffer, random).unwrap()
}

fn new_server(settings: Settings, random: &mut Seeded) -> Server<&'static mut [u8]> {
    let message_len = server::message_buffer_len(&settings, message_len(), 800);
    let lens = [message_len, MAX_PAYLOAD + 16, settings.datagram_len(), ROOM];
    let [message, body, datagram, room] = lens.map(|len| vec![0; len].leak());
    Server::new(settings, message, body, datagram, room, random).unwrap()
}

impl Net {
    pub fn new(configs: [Config<'static>; 2]) -> Self {
        Self::with(configs, [Settings::DEFAULT; 2], 1)
    }

    pub fn with(configs: [Config<'static>; 2], settings: [Settings; 2], seed: u64) -> Self {
        let mut random = Seeded::new(seed);
        Self {
            client: new_client(settings[0], &configs[0], &mut random),
            server: new_server(settings[1], &mut random),
            configs,
            settings,
            random,
            now: Instant::ZERO,
            from: address(1),
            sent: vec![],
            delivered: vec![],
            ead: [&[]; 2],
            seen: Default::default(),
            handshakes: 0,
            failures: vec![],
        }
    }

    pub fn restart_client(&mut self) {
        self.client = new_client(self.settings[0], &self.configs[0], &mut self.random);
    }

    pub fn restart_server(&mut self) {
        self.server = new_server(self.settings[1], &mut self.random);
    }

    pub fn sent(&self, way: Way) -> impl DoubleEndedIterator<Item = &Vec<u8>> {
        self.sent.iter().filter(move |sent| sent.0 == way).map(|sent| &sent.1)
    }

    /// The server's reply to one datagram.
    pub fn serve(&mut self, datagram: &[u8], from: SocketAddr) -> Option<Vec<u8>> {
        let mut out = vec![0; self.settings[1].datagram_len()];
        let mut reply = self.server.receive(&mut datagram.to_vec(), from, self.now, &mut out);
        if self.server.pending_work().is_some() {
            let mut scratch = vec![0; self.configs[1].scratch_words()];
            let resources = &mut Resources::new(&self.configs[1], &mut self.random, &mut scratch);
            reply = self.server.compute_with(resources, self.ead[1], &mut self.seen[1], &mut out);
        }
        while let Some(event) = self.server.poll_event() {
            match event {
                server::Event::Connected => self.handshakes += 1,
                server::Event::HandshakeFailed(error) => self.failures.push(error),
                _ => {
                    let request = self.server.request().unwrap();
                    let payload = request.payload().to_vec();
                    let answer =
                        if request.path_is("/long") { &[7; MAX_PAYLOAD] } else { &*payload };
                    let response = Response::new(Code::CONTENT).with_payload(answer);
                    reply = self.server.respond(&response, &mut out);
                    self.delivered.push(payload);
                }
            }
        }
        reply.inspect(|reply| assert_eq!(reply.to, from)).map(|reply| out[..reply.len].to_vec())
    }

    /// The client's next datagram, after any work.
    pub fn next_datagram(&mut self) -> Option<Vec<u8>> {
        let mut scratch = vec![0; self.configs[0].scratch_words()];
        while self.client.pending_work().is_some() {
            let resources = &mut Resources::new(&self.configs[0], &mut self.random, &mut scratch);
            self.client.compute_with(resources, self.ead[0], &mut self.seen[0]);
        }
        let mut out = vec![0; self.settings[0].datagram_len()];
        self.client.poll_transmit(self.now, &mut out).map(|len| out[..len].to_vec())
    }

    /// Sends one datagram of the client's, if one is due, and brings back the replies.
    pub fn step(&mut self, path: Path) -> bool {
        let Some(request) = self.next_datagram() else { return false };
        self.sent.push((Way::Up, request.clone()));
        for arrived in path(Way::Up, &request) {
            if let Some(reply) = self.serve(&arrived, self.from) {
                path(Way::Down, &reply).iter().for_each(|it| self.client.receive(it, self.now));
                self.sent.push((Way::Down, reply));
            }
        }
        true
    }

    /// Runs until the client is idle, and returns its events.
    pub fn run(&mut self, path: Path) -> Vec<client::Event> {
        for _ in 0..10_000 {
            if !self.step(path) {
                match self.client.deadline() {
                    Some(deadline) => self.now = deadline,
                    None => return std::iter::from_fn(|| self.client.poll_event()).collect(),
                }
            }
        }
        panic!("the client never comes to rest");
    }

    pub fn start(&mut self, payload: &[u8]) {
        self.client.request(&Request::new(Code::POST, "/echo").with_payload(payload)).unwrap();
    }

    pub fn finish(&mut self, path: Path) -> Result<Vec<u8>, client::Error> {
        match self.run(path).pop().unwrap() {
            client::Event::Failed(error) => Err(error),
            _ => Ok(self.client.response().unwrap().payload().to_vec()),
        }
    }

    pub fn echo_over(&mut self, payload: &[u8], path: Path) -> Result<Vec<u8>, client::Error> {
        self.start(payload);
        self.finish(path)
    }

    /// What an application does with a request that it knows to be harmless.
    #[track_caller]
    pub fn assert_echoes_at_last(&mut self, payload: &[u8]) {
        match self.echo_over(payload, &mut faithful) {
            Err(client::Error::OutcomeUnknown(_)) => self.assert_echoes(payload),
            outcome => assert_eq!(outcome.unwrap(), payload),
        }
    }

    #[track_caller]
    pub fn assert_echoes(&mut self, payload: &[u8]) {
        assert_eq!(self.echo_over(payload, &mut faithful).unwrap(), payload);
    }
}
