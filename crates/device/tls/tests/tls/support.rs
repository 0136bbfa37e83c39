//! Certificates, and two ends joined in memory.

use std::cell::Cell;

use pqair_crypto::kem::KemId;
use pqair_crypto::ml_kem::ml_kem_512;
use pqair_crypto::signature::SignatureId;
use pqair_crypto::{Random, RandomError};
use pqair_pki::host::{Identity, PrivateKey, SystemRandom, Template};
use pqair_pki::{Clock, Purpose, UnixTime};
use pqair_tls::{
    Client, ClientConfig, ClientGroup, Connection, Credentials, Error, Platform, Role, Server,
    ServerConfig, ServerGroup, Trust, code, host,
};

pub const HOST: &str = "gateway.example";
/// The start of 2020, from when every certificate here is valid.
pub const START: UnixTime = UnixTime::from_secs(1_577_836_800);
const BUFFER_LEN: usize = 80_000;

/// A CA, and the two identities that it issued.
pub struct Pki {
    pub ca: Identity,
    pub server: Identity,
    pub client: Identity,
}

impl Pki {
    pub fn of(algorithm: SignatureId) -> Self {
        Self::mixed([algorithm; 3], UnixTime::NEVER)
    }

    /// The algorithms are the CA's, the server's and the client's. The leaves expire at `end`.
    pub fn mixed([ca, server, client]: [SignatureId; 3], end: UnixTime) -> Self {
        let ca =
            root(Template::ca(START..=UnixTime::NEVER).with_subject("CN=Test root").unwrap(), ca);
        let [server, client] = leaves(&ca, [server, client], end);
        Self { ca, server, client }
    }

    /// Tests mix algorithms freely.
    pub fn trust(&self) -> Trust {
        Trust::from_certificates(self.ca.chain()).unwrap().allow_classical()
    }

    /// A client with its certificate.
    pub fn client(&self, groups: &[KemId]) -> ClientConfig {
        let groups: Vec<_> = groups.iter().map(|&id| host::client_group(id).unwrap()).collect();
        host::client(&groups, self.trust()).with_credentials(credentials(&self.client))
    }

    /// A server that requires certificates.
    pub fn server(&self, groups: &[KemId]) -> ServerConfig {
        let groups: Vec<_> = groups.iter().map(|&id| host::server_group(id).unwrap()).collect();
        host::server(&groups, credentials(&self.server)).with_client_trust(self.trust())
    }
}

pub fn root(template: Template, algorithm: SignatureId) -> Identity {
    let key = PrivateKey::generate(algorithm, &mut SystemRandom).unwrap();
    Identity::self_signed(&template, key, &mut SystemRandom).unwrap()
}

/// A new key, whose chain goes on with its issuer's.
pub fn issue(issuer: &Identity, algorithm: SignatureId, template: Template) -> Identity {
    let key = PrivateKey::generate(algorithm, &mut SystemRandom).unwrap();
    let own = issuer.issue(&template, key.public_key(), &mut SystemRandom).unwrap();
    Identity::new(&[&[own], issuer.chain()].concat(), key).unwrap()
}

/// A server and a client, which expire at `end`.
pub fn leaves(ca: &Identity, [server, client]: [SignatureId; 2], end: UnixTime) -> [Identity; 2] {
    let leaf = |purpose| Template::leaf(&[purpose], START..=end);
    [
        issue(ca, server, leaf(Purpose::Server).with_host(HOST).unwrap()),
        issue(ca, client, leaf(Purpose::Client).with_subject("CN=device-1").unwrap()),
    ]
}

pub fn credentials(identity: &Identity) -> Credentials {
    Credentials::from_identity(identity).unwrap()
}

pub struct Pair {
    pub client: Client<Vec<u8>>,
    pub server: Server<Vec<u8>>,
    /// What the client has sent, and what the server has.
    pub wire: [Vec<u8>; 2],
}

impl Pair {
    pub fn new(client: &ClientConfig, server: &ServerConfig) -> Self {
        Self::of(Client::new(client, HOST, buffer()).unwrap(), server)
    }

    pub fn of(client: Client<Vec<u8>>, server: &ServerConfig) -> Self {
        Self { client, server: Server::new(server, buffer()).unwrap(), wire: Default::default() }
    }

    /// A pair whose handshake has succeeded.
    pub fn connected(client: &ClientConfig, server: &ServerConfig) -> Self {
        let mut pair = Self::new(client, server);
        assert_eq!(pair.run(), [Ok(()), Ok(())]);
        assert!(pair.client.negotiated().is_some() && pair.server.negotiated().is_some());
        pair
    }

    /// Runs until both ends are silent, and gives the client's outcome and the server's.
    pub fn run(&mut self) -> [Result<(), Error>; 2] {
        self.run_in_pieces(usize::MAX)
    }

    pub fn run_in_pieces(&mut self, len: usize) -> [Result<(), Error>; 2] {
        let [up, down] = &mut self.wire;
        while carry(&mut self.client, &mut self.server, len, up)
            | carry(&mut self.server, &mut self.client, len, down)
        {}
        [self.client.compute(), self.server.compute()]
    }
}

pub fn buffer() -> Vec<u8> {
    vec![0; BUFFER_LEN]
}

/// Delivers one piece, and returns whether there was one.
fn carry(
    from: &mut Connection<impl Role, Vec<u8>>,
    to: &mut Connection<impl Role, Vec<u8>>,
    len: usize,
    wire: &mut Vec<u8>,
) -> bool {
    let taken = to.receive(&from.outgoing()[..len.min(from.outgoing().len())]);
    wire.extend(&from.outgoing()[..taken]);
    from.sent(taken);
    let had_work = to.has_work();
    while to.has_work() && to.compute().is_ok() {}
    taken > 0 || had_work
}

/// All that the peer has written so far.
pub fn read_all(end: &mut Connection<impl Role, Vec<u8>>) -> Vec<u8> {
    let (mut data, mut piece) = (Vec::new(), [0; 1000]);
    loop {
        match end.read(&mut piece) {
            0 if end.has_work() => end.compute().unwrap(),
            0 => return data,
            len => data.extend(&piece[..len]),
        }
    }
}

thread_local! {
    /// What [`BENCH`]'s clock reads.
    pub static CLOCK: Cell<Clock> = const { Cell::new(Clock::Now(START)) };
    /// How many more times [`BENCH`]'s generator works.
    pub static DRAWS_LEFT: Cell<usize> = const { Cell::new(usize::MAX) };
}

/// A platform that a test can tamper with, and ML-KEM-512 on it.
pub static BENCH: Platform = Platform::new(
    |out| {
        DRAWS_LEFT.set(DRAWS_LEFT.get().checked_sub(1).ok_or(RandomError)?);
        SystemRandom.fill(out)
    },
    || CLOCK.get(),
);
static BENCH_GROUPS: (ClientGroup, ServerGroup) = (
    ClientGroup::new(code::ML_KEM_512, &ml_kem_512::SMALL_DECAPSULATOR, &BENCH),
    ServerGroup::new(code::ML_KEM_512, &ml_kem_512::SMALL_ENCAPSULATOR, &BENCH),
);

impl Pki {
    pub fn bench_client(&self) -> ClientConfig {
        ClientConfig::new(&BENCH, &[&BENCH_GROUPS.0], self.trust())
            .with_credentials(credentials(&self.client))
    }

    pub fn bench_server(&self) -> ServerConfig {
        ServerConfig::new(&BENCH, &[&BENCH_GROUPS.1], credentials(&self.server))
            .with_client_trust(self.trust())
    }
}

/// The moment `secs` after [`START`].
pub const fn after(secs: u64) -> UnixTime {
    UnixTime::from_secs(START.as_secs() + secs)
}

/// Why a certificate was refused.
pub fn cause(outcome: &Result<(), Error>) -> pqair_pki::Error {
    match outcome {
        Err(Error::Certificate { cause, .. }) => *cause,
        other => panic!("no certificate was refused: {other:?}"),
    }
}
