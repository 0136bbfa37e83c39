//! A TLS server that says what it is told to, against the device's client.
//!
//! It stands for a party in the middle. It has the handshake's keys, and so can protect any message
//! and finish any transcript. It lacks the certificate's key: its one signature is the honest
//! server's, of the messages as that server would have sent them.

use std::sync::LazyLock;

use pqair_crypto::aead::{Aead, Aes128Gcm};
use pqair_crypto::dh_kem::x25519;
use pqair_crypto::kdf::{HkdfSha256, Kdf};
use pqair_crypto::kem::{CheckedKey, Encapsulator};
use pqair_crypto::ml_kem::ml_kem_512;
use pqair_crypto::signature::SignatureId;
use pqair_endpoint::SeededRandom;
use pqair_pki::host::{Identity, PrivateKey, Template, verifiers};
use pqair_pki::{Clock, Host, Policy, Purpose, UnixTime};
use pqair_time::{Instant, StateMachine};
use pqair_tls::device::{
    AES_128_GCM_SHA256, AES_256_GCM_SHA384, Client, Config, Credentials, Error, Event, Group, Trust,
};
use pqair_tls::{Alert, code};

const HOST: &str = "gateway.example";
const TODAY: UnixTime = UnixTime::from_secs(1_800_000_000);
/// The type of a record of alerts.
pub const ALERT: u8 = 21;
/// That of a record of the handshake.
pub const HANDSHAKE: u8 = 22;
/// That of a record of the application's.
pub const DATA: u8 = 23;

/// A root, an intermediate and the server below it. The last is the device too.
static CHAIN: LazyLock<[Identity; 3]> = LazyLock::new(|| {
    let (random, always) = (&mut SeededRandom::new(1), TODAY..=UnixTime::NEVER);
    let [root, middle, leaf] = [(); 3].map(|()| PrivateKey::generate(SignatureId::Ed25519, random));
    let ca = |name| Template::ca(always.clone()).with_subject(name).unwrap();
    let root = Identity::self_signed(&ca("CN=root"), root.unwrap(), random).unwrap();
    let mut issue = |issuer: &Identity, template: Template, key: PrivateKey| {
        Identity::new(&[issuer.issue(&template, key.public_key(), random).unwrap()], key).unwrap()
    };
    let middle = issue(&root, ca("CN=middle"), middle.unwrap());
    let template = Template::leaf(&[Purpose::Server], always.clone()).with_host(HOST).unwrap();
    let leaf = issue(&middle, template, leaf.unwrap());
    [root, middle, leaf]
});

/// A vector whose length has `width` bytes.
pub fn vector(width: usize, contents: &[u8]) -> Vec<u8> {
    [&(contents.len() as u32).to_be_bytes()[4 - width..], contents].concat()
}

/// A handshake message.
pub fn message(kind: u8, parts: &[&[u8]]) -> Vec<u8> {
    [vec![kind], vector(3, &parts.concat())].concat()
}

/// A block of extensions.
pub fn extensions(all: &[(u16, &[u8])]) -> Vec<u8> {
    let encode =
        |(number, body): &(u16, &[u8])| [&number.to_be_bytes()[..], &vector(2, body)].concat();
    vector(2, &all.iter().flat_map(encode).collect::<Vec<_>>())
}

/// A ServerHello for `TLS_AES_128_GCM_SHA256`.
pub fn server_hello(random: &[u8], all: &[(u16, &[u8])]) -> Vec<u8> {
    message(2, &[&[3, 3], random, &[0, 0x13, 0x01, 0], &extensions(all)])
}

/// A Certificate message.
pub fn certificate(chain: &[&[u8]]) -> Vec<u8> {
    let entries: Vec<_> =
        chain.iter().flat_map(|der| [vector(3, der), vec![0, 0]].concat()).collect();
    message(11, &[&[0], &vector(3, &entries)])
}

/// A record with no protection.
pub fn record(kind: u8, body: &[u8]) -> Vec<u8> {
    [vec![kind, 3, 3], vector(2, body)].concat()
}

/// The SHA-256 of `bytes`.
pub fn hash(bytes: &[u8]) -> Vec<u8> {
    let mut digest = vec![0; 32];
    HkdfSha256.hash(&[bytes], &mut digest).unwrap();
    digest
}

fn extract(salt: &[u8], secret: &[u8]) -> Vec<u8> {
    let mut key = vec![0; 32];
    HkdfSha256.extract(salt, secret, &mut key).unwrap();
    key
}

fn expand(secret: &[u8], label: &str, context: &[u8], len: u8) -> Vec<u8> {
    let (label, mut out) = (vector(1, format!("tls13 {label}").as_bytes()), vec![0; len.into()]);
    HkdfSha256.expand(secret, &[&[0, len], &label, &vector(1, context)], &mut out).unwrap();
    out
}

/// A traffic secret, and the count of its records.
#[derive(Default)]
struct Direction(Vec<u8>, u64);

impl Direction {
    fn key_and_nonce(&mut self) -> [Vec<u8>; 2] {
        let mut nonce = expand(&self.0, "iv", &[], 12);
        nonce[4..].iter_mut().zip(self.1.to_be_bytes()).for_each(|(byte, count)| *byte ^= count);
        self.1 += 1;
        [expand(&self.0, "key", &[], 16), nonce]
    }

    fn update(&mut self) {
        *self = Self(expand(&self.0, "traffic upd", &[], 32), 0);
    }
}

/// A client, and the server's side of what has passed between them.
pub struct Session<'a> {
    /// It offers X25519 and then ML-KEM-512, both suites, short records and the protocol `mqtt`.
    pub client: Client<'a>,
    /// All that the client has reported.
    pub events: Vec<Event>,
    /// All the data that it has released.
    pub data: Vec<u8>,
    /// The contents of the client's records, each with its type.
    pub heard: Vec<(u8, Vec<u8>)>,
    /// The most that the server puts in a record.
    pub record_len: usize,
    random: SeededRandom,
    transcript: Vec<u8>,
    /// The schedule's latest secret.
    secret: Vec<u8>,
    shared_secret: Vec<u8>,
    reading: Direction,
    writing: Direction,
    next_reading: Direction,
}

/// Runs `script` on a client that has sent its hello.
pub fn session<T>(buffer_len: usize, script: impl FnOnce(&mut Session<'_>) -> T) -> T {
    session_with(&mut [0; 200], buffer_len, script)
}

/// The same, with what the client has stored of an earlier session.
pub fn session_with<T>(
    tickets: &mut [u8],
    buffer_len: usize,
    script: impl FnOnce(&mut Session<'_>) -> T,
) -> T {
    let [root, _, leaf] = &*CHAIN;
    let groups = [
        Group::new(code::X25519, &x25519::DECAPSULATOR),
        Group::new(code::ML_KEM_512, &ml_kem_512::SMALL_DECAPSULATOR),
    ];
    let (anchors, chain) = ([root.certificate()], [leaf.chain()[0].der()]);
    let (suites, key) = ([&AES_128_GCM_SHA256, &AES_256_GCM_SHA384], leaf.key());
    let trust = Trust::chain(Policy::new(&anchors, verifiers(), Clock::Now(TODAY)));
    let own = Credentials::new(&chain, key.algorithm().signer, key.expose_secret()).unwrap();
    let config = Config::new(&groups, &suites, trust).with_credentials(own);
    let config = config.with_alpn(&[b"mqtt"]).with_record_len(1024);
    let mut buffer = vec![0; buffer_len];
    let mut client = Client::new(config, Host::Name(HOST), &mut buffer, Instant::ZERO).unwrap();
    client.use_tickets(tickets);
    let mut session = Session {
        client,
        events: Vec::new(),
        data: Vec::new(),
        heard: Vec::new(),
        record_len: 1024,
        random: SeededRandom::new(2),
        transcript: Vec::new(),
        secret: Vec::new(),
        shared_secret: Vec::new(),
        reading: Direction::default(),
        writing: Direction::default(),
        next_reading: Direction::default(),
    };
    session.deliver(&[]);
    script(&mut session)
}

impl Session<'_> {
    /// Gives the client these bytes, and lets it do all that it can.
    pub fn deliver(&mut self, mut bytes: &[u8]) {
        let (mut sent, mut piece, mut scratch) = (Vec::new(), [0; 300], [0; 2048]);
        loop {
            if let Some(((), len)) = self.client.poll_transmit(&mut piece, Instant::ZERO) {
                sent.extend(&piece[..len]);
            } else if let Some(event) = self.client.poll_event() {
                self.events.push(event);
                self.data.extend(self.client.data());
                self.client.consume(usize::MAX);
            } else if self.client.pending_work().is_some() {
                self.client.compute(&mut (&mut self.random, &mut scratch));
            } else if bytes.is_empty() {
                return self.hear(&sent);
            } else {
                let len = self.client.receive_some(bytes, Instant::ZERO);
                assert_ne!(len, 0, "the client neither works nor listens");
                bytes = &bytes[len..];
            }
        }
    }

    fn hear(&mut self, mut sent: &[u8]) {
        while let Some(header @ &[kind, _, _, high, low]) = sent.split_off(..5) {
            let mut body =
                sent.split_off(..u16::from_be_bytes([high, low]).into()).unwrap().to_vec();
            let mut inner = kind;
            if kind == DATA {
                // The fuzzer's own ServerHello leaves us without the keys.
                if self.reading.0.is_empty() {
                    continue;
                }
                let ([key, nonce], tag) =
                    (self.reading.key_and_nonce(), body.split_off(body.len() - 16));
                if Aes128Gcm.open(&key, &nonce, header, &mut body, &tag).is_err() {
                    continue;
                }
                inner = body.pop().unwrap();
            } else if kind == HANDSHAKE {
                self.transcript.extend(&body);
            }
            match (inner, &body[..]) {
                (HANDSHAKE, [24, 0, 0, 1, 0]) => self.reading.update(),
                (HANDSHAKE, _)
                    if kind == DATA
                        && body.len() >= 36
                        && body[body.len() - 36..].starts_with(&[20, 0, 0, 32]) =>
                {
                    self.reading = std::mem::take(&mut self.next_reading);
                }
                _ => {}
            }
            self.heard.push((inner, body));
        }
    }

    /// Sends a HelloRetryRequest with these extensions, after `supported_versions`.
    pub fn retry(&mut self, all: &[(u16, &[u8])]) {
        let all = [&[(43, &[3_u8, 4][..])], all].concat();
        let request = server_hello(&hash(b"HelloRetryRequest"), &all);
        self.transcript = [message(254, &[&hash(&self.transcript)]), request.clone()].concat();
        self.deliver(&record(HANDSHAKE, &request));
    }

    /// The honest server's answer to the client's last hello: ServerHello, EncryptedExtensions,
    /// CertificateRequest, Certificate and CertificateVerify.
    pub fn honest_flight(&mut self) -> Vec<Vec<u8>> {
        let hello = &self.heard.last().unwrap().1;
        let kems: [(&[u8], &dyn Encapsulator); 2] = [
            (&[0, 51, 0, 38, 0, 36, 0, 29, 0, 32], &x25519::ENCAPSULATOR),
            (&[0, 51, 3, 38, 3, 36, 2, 0, 3, 32], &ml_kem_512::SMALL_ENCAPSULATOR),
        ];
        let find = |(head, kem)| Some((hello.windows(10).position(|it| it == head)?, kem));
        let (at, kem) = kems.into_iter().find_map(find).unwrap();
        let key = CheckedKey::import(kem, &hello[at + 10..][..kem.info().public_key_len]).unwrap();
        let (mut ciphertext, random) =
            (vec![0; kem.info().ciphertext_len], &mut SeededRandom::new(3));
        self.shared_secret = vec![0; 32];
        kem.encapsulate(random, key, &mut ciphertext, &mut self.shared_secret, &mut [0; 2048])
            .unwrap();

        let [_, middle, leaf] = &*CHAIN;
        let share = [&hello[at + 6..at + 8], &vector(2, &ciphertext)].concat();
        let mut flight = vec![
            server_hello(&[7; 32], &[(43, &[3, 4]), (51, &share)]),
            message(8, &[&extensions(&[(0, &[]), (16, b"\0\x05\x04mqtt"), (28, &[4, 1])])]),
            message(13, &[&[0], &extensions(&[(13, &[0, 2, 8, 7])])]),
            certificate(&[leaf.chain()[0].der(), middle.chain()[0].der()]),
        ];
        let digest = hash(&[self.transcript.clone(), flight.concat()].concat());
        let content = [&[b' '; 64][..], b"TLS 1.3, server CertificateVerify\0", &digest].concat();
        flight
            .push(message(15, &[&[8, 7], &vector(2, &leaf.key().sign(&content, random).unwrap())]));
        flight
    }

    /// Sends a ServerHello, and takes up the keys that follow from it.
    pub fn greet(&mut self, hello: &[u8]) {
        self.transcript.extend(hello);
        self.secret = extract(&[], &[0; 32]);
        let shared_secret = self.shared_secret.clone();
        [self.reading, self.writing] = self.advance(&shared_secret, "hs");
        self.deliver(&record(HANDSHAKE, hello));
    }

    fn advance(&mut self, input: &[u8], stage: &str) -> [Direction; 2] {
        self.secret = extract(&expand(&self.secret, "derived", &hash(&[]), 32), input);
        let derive = |end| {
            expand(&self.secret, &format!("{end} {stage} traffic"), &hash(&self.transcript), 32)
        };
        ["c", "s"].map(|end| Direction(derive(end), 0))
    }

    /// The Finished that is right after `before`, whatever that is.
    pub fn finished(&self, before: &[u8]) -> Vec<u8> {
        let key = expand(&self.writing.0, "finished", &[], 32);
        message(20, &[&extract(&key, &hash(&[&self.transcript, before].concat()))])
    }

    /// Sends these messages, and goes on under the application's keys.
    pub fn finish_with(&mut self, messages: &[u8]) {
        self.transcript.extend(messages);
        let [reading, writing] = self.advance(&[0; 32], "ap");
        self.next_reading = reading;
        messages.chunks(self.record_len).for_each(|piece| self.send(HANDSHAKE, piece));
        self.writing = writing;
    }

    /// Sends a flight that begins with the ServerHello, and the Finished that suits it.
    pub fn play(&mut self, flight: &[Vec<u8>]) {
        self.greet(&flight[0]);
        let rest = flight[1..].concat();
        self.finish_with(&[rest.clone(), self.finished(&rest)].concat());
    }

    /// Plays the honest server.
    pub fn connect(&mut self) {
        let flight = self.honest_flight();
        self.play(&flight);
    }

    /// A protected record whose plaintext, with its type and any padding, is `inner`.
    pub fn seal(&mut self, inner: &[u8]) -> Vec<u8> {
        let ([key, nonce], mut sealed) =
            (self.writing.key_and_nonce(), record(DATA, &[inner, &[0; 16]].concat()));
        let (header, body) = sealed.split_at_mut(5);
        let (text, tag) = body.split_at_mut(inner.len());
        Aes128Gcm.seal(&key, &nonce, header, text, tag).unwrap();
        sealed
    }

    /// Sends one protected record.
    pub fn send(&mut self, kind: u8, contents: &[u8]) {
        let sealed = self.seal(&[contents, &[kind]].concat());
        self.deliver(&sealed);
        if kind == HANDSHAKE && matches!(contents, [24, 0, 0, 1, _]) {
            self.writing.update();
        }
    }

    /// Whether the client has said that the server is genuine.
    pub fn is_connected(&self) -> bool {
        self.events.contains(&Event::Connected)
    }

    /// Why the client has failed.
    pub fn failure(&self) -> Option<Error> {
        self.events
            .iter()
            .find_map(|it| if let Event::Failed(error) = it { Some(*error) } else { None })
    }

    /// The fatal alert that was the client's last word.
    pub fn alert(&self) -> Option<Alert> {
        let (ALERT, body) = self.heard.last()? else { return None };
        body.strip_prefix(&[2]).map(|description| Alert(description[0]))
    }
}
