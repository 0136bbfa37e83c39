//! The programs for EDHOC: a CoAP client as the initiator, and a server as the responder.

pub mod renewal;

use core::mem::ManuallyDrop;
use core::net::{IpAddr, Ipv6Addr, SocketAddr};

use pqair_edhoc::client::{self, Client, Request};
use pqair_edhoc::coap::{BlockSize, Code, Settings};
use pqair_edhoc::edhoc::{
    Config, Credential, Identity, KeyExchange, Observer, Reference, Resources, Resumption, Session,
};
use pqair_edhoc::server::{self, BufferedServer, Response, Server};
use pqair_time::{Duration, Instant, StateMachine, Step, next_output};

use crate::{
    Arena, Auth, Choices, Endpoint, Event, KemObject, Naming, Outcome, Output, Port, Provision,
    Report, SeededRandom, Setup, Work,
};

/// What the client sends from.
pub const CLIENT_PORT: Port = Port(49152);
/// What the server sends from.
pub const SERVER_PORT: Port = Port(5683);

const CLIENT: SocketAddr = SocketAddr::new(IpAddr::V6(Ipv6Addr::LOCALHOST), CLIENT_PORT.0);
/// Bytes for a request's options at the server.
const OPTIONS_LEN: usize = 56;
/// The keys stay inside OSCORE, and the last message has shown that they agree.
const CONFIRMED: Report = Report::Confirmed { key_prefix: 0, authenticated: true };

/// What both roles have.
struct Application<'a> {
    provision: &'a Provision<'a>,
    /// Ours, read once at the start.
    credential: Option<Credential<'a>>,
    exchange: KeyExchange<'a>,
    random: SeededRandom,
    scratch: &'a mut [u32],
    /// What this end sends in its request or its response.
    payload: &'a [u8],
    next_key: NextKey<'a>,
    owes_key: bool,
    holds_secret: bool,
    #[cfg(not(target_os = "none"))]
    failure: Option<client::Error>,
}

/// Where the key for the next resumption goes, in a program that resumes.
struct NextKey<'a>(&'a Provision<'a>, Option<&'a mut Resumption>);

impl Observer for NextKey<'_> {
    fn keyed(&mut self, session: &Session) {
        if let Some((renew, key)) = self.0.renew.zip(self.1.as_mut()) {
            // Without one, the next handshake is a full one.
            let _ = renew(key, session);
        }
    }
}

impl<'a> Application<'a> {
    /// Also gives CoAP's settings.
    #[inline(always)]
    fn new(setup: &Setup, kem: KemObject<'a>, arena: &impl Arena<'a>) -> Option<(Self, Settings)> {
        let provision = arena.provision()?;
        let mut settings = Settings::DEFAULT;
        settings.block_size = BlockSize::new(provision.choices.block_size.into())?;
        settings.ack_timeout = Duration::from_millis(provision.choices.ack_timeout_ms.into());
        settings.max_retransmit = provision.choices.max_retransmit;
        settings.limit_amplification = provision.choices.echo;
        settings.message_4 = provision.choices.message_4;
        // A handshake by itself is timed to the answer to its last message.
        settings.confirm = false;

        let application = Self {
            provision,
            credential: provision.own().ok(),
            exchange: exchange(kem),
            random: SeededRandom::new(setup.seed),
            scratch: arena.buffer(provision.choices.scratch_words as usize),
            payload: arena.buffer(setup.sent_len.into()),
            next_key: NextKey(provision, provision.renew.map(|_| arena.place(Resumption::new()))),
            owes_key: setup.precompute && (setup.initiator || matches!(kem, KemObject::Ecdh(_))),
            holds_secret: false,
            #[cfg(not(target_os = "none"))]
            failure: None,
        };
        Some((application, settings))
    }

    fn lend<T>(
        &mut self,
        work: impl for<'r> FnOnce(Resources<'r, 'r>, &'r mut dyn Observer) -> T,
    ) -> T {
        let Self { random, scratch, next_key, .. } = self;
        configured(self.provision, self.credential.as_ref(), self.exchange, |config| {
            work(Resources::new(config, random, scratch), next_key)
        })
    }

    fn work(&self, pending: Option<Work>) -> Option<Work> {
        if self.owes_key { Some(Work::GenerateKey) } else { pending }
    }

    fn fail(&mut self, _error: client::Error) -> Report {
        #[cfg(not(target_os = "none"))]
        self.failure.replace(_error);
        Report::Failed
    }
}

fn exchange(kem: KemObject<'_>) -> KeyExchange<'_> {
    match kem {
        KemObject::Ecdh(curve) => KeyExchange::Curve(curve),
        KemObject::Decapsulator(kem) => KeyExchange::Decapsulator(kem),
        KemObject::Encapsulator(kem) => KeyExchange::Encapsulator(kem),
    }
}

/// The provision's choices, with the scratch and the storage that its algorithms and `kem` need. A
/// product has these sizes as constants, so the image does not work them out.
pub fn sized(provision: &Provision<'_>, kem: KemObject<'_>) -> Choices {
    configured(provision, provision.own().ok().as_ref(), exchange(kem), |config| {
        let key_pair_len = if provision.initiator { config.ephemeral_len() } else { 0 };
        let room_len = provision.choices.room_len.max(key_pair_len as u32);
        Choices { scratch_words: config.scratch_words() as u32, room_len, ..provision.choices }
    })
}

fn configured<T>(
    provision: &Provision<'_>,
    credential: Option<&Credential<'_>>,
    exchange: KeyExchange<'_>,
    work: impl FnOnce(&Config<'_>) -> T,
) -> T {
    let identity = identity(provision, credential);
    let suite = [(provision.suite)(exchange).numbered(provision.choices.suite_number.into())];
    let config = Config::new(&suite, &provision.methods)
        .with_credentials(identity.as_slice(), provision)
        .with_verifiers(provision.verifiers[0].as_slice());
    work(&provision.shared_keys.map_or(config, |keys| config.with_shared_keys(keys)))
}

#[inline(never)]
fn identity<'a>(
    provision: &'a Provision<'a>,
    credential: Option<&Credential<'a>>,
) -> Option<Identity<'a>> {
    let reference = match provision.choices.naming {
        Naming::ClaimsByKid | Naming::Kid => Reference::Kid,
        Naming::Thumbprint => Reference::Thumbprint,
        Naming::Chain if provision.parts.issuer.is_empty() => Reference::Value,
        Naming::Chain => Reference::Chain(core::slice::from_ref(&provision.parts.issuer)),
    };
    let (credential, secret_key) = (*credential?, provision.parts.secret_key);
    Some(match provision.choices.auth {
        Auth::Signature => Identity::signing(credential, reference, provision.signer?, secret_key),
        Auth::Kem(_) => Identity::kem(credential, reference, provision.kem?, secret_key),
        _ => Identity::static_dh(credential, reference, secret_key),
    })
}

struct Initiator<'a> {
    application: Application<'a>,
    /// It lives as long as the program, as a static would.
    client: ManuallyDrop<Client<&'a mut [u8], &'a mut [u8]>>,
    /// Where a datagram is built. The lab's own buffer stands for the network stack's.
    datagram: &'a mut [u8],
    sends_request: bool,
}

pub(crate) fn initiator<'a>(
    setup: &Setup,
    kem: KemObject<'a>,
    arena: &impl Arena<'a>,
) -> Option<&'a mut dyn Endpoint> {
    Some(place_initiator(setup, kem, arena)?)
}

#[inline(always)]
fn place_initiator<'a>(
    setup: &Setup,
    kem: KemObject<'a>,
    arena: &impl Arena<'a>,
) -> Option<&'a mut Initiator<'a>> {
    let (mut application, settings) = Application::new(setup, kem, arena)?;
    let message_len = application.provision.choices.message_len as usize;
    let (request_len, response_len) = (setup.sent_len.into(), setup.awaited_len.into());
    let buffer = arena.buffer(client::buffer_len(message_len, request_len, response_len));
    let storage = arena.buffer(application.provision.choices.room_len as usize);
    let client =
        ManuallyDrop::new(Client::new(settings, storage, buffer, &mut application.random).ok()?);
    let datagram = arena.buffer(settings.datagram_len());
    Some(arena.place(Initiator { application, client, datagram, sends_request: setup.exchange }))
}

impl Initiator<'_> {
    fn start(&mut self) -> Result<(), client::Error> {
        if self.sends_request {
            self.client
                .request(&Request::new(Code::POST, "/echo").with_payload(self.application.payload))
        } else {
            self.client.connect()
        }
    }

    fn compute(&mut self) -> Result<(), client::Error> {
        let Self { application, client, .. } = self;
        let owes_key = core::mem::take(&mut application.owes_key);
        let done = application.lend(|mut resources, observer| {
            if owes_key {
                return client.prepare(&mut resources);
            }
            client.compute_with(&mut resources, &[], observer);
            Ok(())
        });
        application.holds_secret = client.pending_work() == Some(Work::WriteMessage3);
        done
    }

    fn poll(&mut self, now: Instant, message: &mut [u8]) -> Option<Output> {
        if core::mem::take(&mut self.application.holds_secret) {
            return Some(Output::Report(Report::SecretHeld));
        }
        let event = match next_output(&mut *self.client, Some(self.datagram), now)? {
            Step::Transmit((), len) => {
                let pairs = message.get_mut(..len)?.iter_mut().zip(&*self.datagram);
                pairs.for_each(|(out, it)| *out = *it);
                return Some(Output::Send(CLIENT_PORT, len));
            }
            Step::Event(event) => event,
            _ => return None,
        };
        Some(Output::Report(match event {
            client::Event::Connected | client::Event::Unconfirmed => CONFIRMED,
            client::Event::Failed(error) => self.application.fail(error),
            _ => Report::Exchanged,
        }))
    }
}

impl Endpoint for Initiator<'_> {
    fn step(&mut self, now: Instant, event: Event, message: &mut [u8]) -> Outcome {
        let handled = match event {
            Event::Start => self.start().map(|()| None),
            Event::Compute => self.compute().map(|()| None),
            Event::Receive(_, len) => {
                self.client.receive(message.get(..len).unwrap_or_default(), now);
                Ok(None)
            }
            // UDP has no flow control, and the client acts on its deadline when it is polled.
            Event::Poll { .. } => Ok(self.poll(now, message)),
            _ => Ok(None),
        };
        let output =
            handled.unwrap_or_else(|error| Some(Output::Report(self.application.fail(error))));
        let work = self.application.work(self.client.pending_work());
        Outcome { output, work, deadline: self.client.deadline() }
    }

    #[cfg(not(target_os = "none"))]
    fn is_outcome_unknown(&self) -> bool {
        matches!(self.application.failure, Some(client::Error::OutcomeUnknown(_)))
    }

    #[cfg(not(target_os = "none"))]
    fn failure(&self) -> Option<&dyn core::fmt::Display> {
        self.application.failure.as_ref().map(|error| error as _)
    }
}

struct Responder<'a> {
    application: Application<'a>,
    machine: BufferedServer<&'a mut [u8]>,
}

pub(crate) fn responder<'a>(
    setup: &Setup,
    kem: KemObject<'a>,
    arena: &impl Arena<'a>,
) -> Option<&'a mut dyn Endpoint> {
    Some(place_responder(setup, kem, arena)?)
}

#[inline(always)]
fn place_responder<'a>(
    setup: &Setup,
    kem: KemObject<'a>,
    arena: &impl Arena<'a>,
) -> Option<&'a mut Responder<'a>> {
    let (mut application, settings) = Application::new(setup, kem, arena)?;
    let message_len = application.provision.choices.message_len as usize;
    let key_len = application.exchange.info().public_key_len;
    let message = arena.buffer(server::message_buffer_len(&settings, message_len, key_len));
    let body_len = OPTIONS_LEN + usize::from(setup.sent_len.max(setup.awaited_len));
    let (body, last_reply) = (arena.buffer(body_len), arena.buffer(settings.datagram_len()));
    let storage = arena.buffer(application.provision.choices.room_len as usize);
    let server =
        Server::new(settings, message, body, last_reply, storage, &mut application.random).ok()?;
    let machine = BufferedServer::new(server, arena.buffer(settings.datagram_len()));
    Some(arena.place(Responder { application, machine }))
}

impl Responder<'_> {
    fn poll(&mut self, now: Instant, message: &mut [u8]) -> Option<Output> {
        Some(Output::Report(match next_output(&mut self.machine, Some(message), now) {
            Some(Step::Transmit(_, len)) => return Some(Output::Send(SERVER_PORT, len)),
            Some(Step::Event(server::Event::Connected)) => CONFIRMED,
            Some(Step::Event(server::Event::HandshakeFailed(error))) => {
                self.application.fail(error.into())
            }
            Some(_) => {
                let response = Response::new(Code::CHANGED).with_payload(self.application.payload);
                self.machine.respond(&response);
                Report::Exchanged
            }
            _ if core::mem::take(&mut self.application.holds_secret) => Report::SecretHeld,
            _ => return None,
        }))
    }
}

impl Endpoint for Responder<'_> {
    fn step(&mut self, now: Instant, event: Event, message: &mut [u8]) -> Outcome {
        let Self { application, machine } = self;
        let mut output = None;
        match event {
            Event::Receive(_, len) => {
                machine.receive(CLIENT, message.get_mut(..len).unwrap_or_default(), now);
            }
            Event::Compute if core::mem::take(&mut application.owes_key) => {
                if let Err(error) = application.lend(|mut it, _| machine.server.prepare(&mut it)) {
                    output = Some(Output::Report(application.fail(error.into())));
                }
            }
            Event::Compute => {
                application.holds_secret = machine.pending_work() == Some(Work::WriteMessage2);
                application.lend(|it, observer| machine.compute(&mut it.with_observer(observer)));
            }
            Event::Timeout => machine.handle_timeout(now),
            Event::Poll { .. } => output = self.poll(now, message),
            _ => {}
        }
        let work = self.application.work(self.machine.pending_work());
        Outcome { output, work, deadline: self.machine.deadline() }
    }

    #[cfg(not(target_os = "none"))]
    fn failure(&self) -> Option<&dyn core::fmt::Display> {
        self.application.failure.as_ref().map(|error| error as _)
    }
}
