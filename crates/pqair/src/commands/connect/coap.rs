//! `pqair connect coap://`: a device that sends one protected request, takes commands, or both.

mod commands;

use std::io::ErrorKind;
use std::net::{SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use pqair_crypto::signature::SignatureId;
use pqair_edhoc::client::{self, Request};
use pqair_edhoc::coap::{Code, RequestId, Settings};
use pqair_edhoc::edhoc::{self, Method};
use pqair_host::algorithms;
use pqair_host::coap::{Connection, ConnectionError, ResumptionFile, StateDirectory, Traffic};
use pqair_host::edhoc::{ConfigBuf, CredentialBuf, Explained, ServerTrust};
use pqair_host::text::printable;
use pqair_host::trust;
use pqair_host::url::Url;

use super::Args;
use crate::credential_flags::IdentityFlags;
use crate::failure::{Failure, Outcome};
use crate::output;

#[derive(clap::Args)]
#[group(id = "coap")]
#[command(next_help_heading = "For coap://")]
pub struct Flags {
    #[command(flatten)]
    pub identity: IdentityFlags,
    /// Trust the server with this very certificate or claims set, whatever its name; over TLS, the server with this key, which it sends in place of its chain
    #[arg(long, value_name = "FILE", help_heading = None)]
    pub pin: Option<PathBuf>,
    /// The name that the server's certificate must have [default: the URL's host]
    #[arg(long, value_name = "HOST", help_heading = None)]
    pub name: Option<String>,
    /// The request's method [default: post with --data, and otherwise get]
    #[arg(long, ignore_case = true)]
    method: Option<Verb>,
    /// Resume with the key in this file if it has one, and leave the next key there
    #[arg(long, value_name = "FILE")]
    pub resume: Option<PathBuf>,
    /// Name the request, in hex. A pqair gateway that has just run it under that ID only answers again
    #[arg(long, value_name = "HEX", value_parser = request_id)]
    id: Option<RequestId>,
    /// Send the last EDHOC message by itself, and not with the request
    #[arg(long)]
    sequential: bool,
    /// How often to send a datagram again; the first wait is 2 to 3 s, and each is twice the last
    #[arg(long, value_name = "COUNT", default_value_t = Settings::DEFAULT.max_retransmit, value_parser = clap::value_parser!(u8).range(..=20))]
    max_retransmit: u8,
}

impl Flags {
    pub fn asks_for_coap(&self) -> bool {
        self.resume.is_some()
            || self.method.is_some()
            || self.id.is_some()
            || self.sequential
            || self.identity.asks_for_edhoc()
    }
}

fn request_id(text: &str) -> Result<RequestId, String> {
    let id = hex::decode(text).ok().and_then(|bytes| RequestId::new(&bytes));
    id.ok_or(format!("an ID is 1 to {} bytes in hex", RequestId::MAX_LEN))
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Verb {
    Get = 1,
    Post,
    Put,
    Delete,
}

pub fn run(args: &Args, target: &str) -> Outcome {
    let (flags, target) = (&args.coap, Url::parse("coap", target)?);
    let own = flags.identity.for_edhoc()?;
    let server = ServerTrust {
        cas: args.trust_store()?,
        pins: flags.pin.as_deref().map(CredentialBuf::read_all).transpose()?.unwrap_or_default(),
        name: flags.name.as_deref().unwrap_or(&target.host),
    };
    let kems = algorithms::kems(&args.kem)?;
    let device = ConfigBuf::for_device(own, &server, &kems, &flags.identity.suite)?;
    let open = |path| ResumptionFile::open(path, &device.identity, &server);
    let file = flags.resume.as_deref().map(open).transpose()?;
    let filters = commands::Filters::new(&args.mqtt.subscribe)?;
    let open = |path| StateDirectory::open(path, &device.identity, &server);
    let mut state = args.state.as_deref().map(open).transpose()?;

    let mut settings = flags.identity.coap_settings();
    (settings.combined, settings.max_retransmit) = (!flags.sequential, flags.max_retransmit);
    let verb = flags.method.or(args.data.as_ref().map(|_| Verb::Post));
    let request = verb.or((!target.path.is_empty()).then_some(Verb::Get)).map(|verb| {
        let path = if target.path.is_empty() { "echo" } else { &target.path };
        let payload = args.data.as_deref().unwrap_or_default().as_bytes();
        let request = Request::new(Code(verb as u8), path).with_query(&target.query);
        flags.id.iter().fold(request.with_payload(payload), Request::with_id)
    });
    // With no protected response to come, only message 4 shows that the server has accepted us.
    settings.require_message_4 = request.is_none() && filters.is_none();
    let addresses = (&*target.host, target.port).to_socket_addrs();
    let addresses =
        addresses.map_err(|error| Failure::failed(format!("{}: {error}", target.host)))?;

    device.with_config(|config, peers| {
        let mut outcome = Err(Failure::failed(format!("{} has no address", target.host)));
        for address in addresses {
            let opened = Connection::open(address, settings, config);
            let Ok(mut connection) = opened.map_err(|error| outcome = Err(explain(address, error)))
            else {
                continue;
            };
            connection.hint_roots(device.peers.root_hints());
            file.iter()
                .flat_map(ResumptionFile::key)
                .for_each(|it| connection.resume_with(it.clone()));
            state.iter_mut().try_for_each(|it| it.restore(&mut connection).map(drop))?;
            let mut request_id = None;
            let reply = match (&request, &filters) {
                (Some(request), _) => {
                    send(&mut connection, request, state.is_some(), &mut request_id).map(Some)
                }
                (None, Some(_)) => connection.next_command(Duration::ZERO).map(|_| None),
                (None, None) => connection.connect().map(|()| None),
            };
            let handshake = describe(&connection, device.identity.signature());
            let stored = file.iter().try_for_each(|file| file.store(&connection));
            let stored = stored.and(state.iter_mut().try_for_each(|state| {
                handshake.iter().filter(|_| reply.is_ok()).try_for_each(|it| state.set_note(it))?;
                state.save(&mut connection)
            }));
            match reply {
                Ok(reply) => {
                    let kept = || {
                        state.as_ref().map(|it| format!("{}context   from --state\n", it.note()))
                    };
                    let handshake = handshake.or_else(kept).unwrap_or_default();
                    let Traffic { bytes, datagrams, .. } = connection.traffic();
                    let handshake = handshake.replacen('\n', &format!(" at {address}\n"), 1);
                    output::print(&format!(
                        "{handshake}traffic   {bytes} bytes in {datagrams} datagrams\n"
                    ))?;
                    reply.iter().try_for_each(|it| it.print(filters.is_some()))?;
                    stored?;
                    let Some(filters) = &filters else { return Ok(()) };
                    return commands::take(&mut connection, state.as_mut(), filters, args, address);
                }
                Err(error) if let Some(id) = request_id => {
                    return Err(explain_unknown(address, error, id));
                }
                // A name may have an address on which nothing listens.
                Err(error @ ConnectionError::Socket(_)) if connection.method().is_none() => {
                    outcome = Err(explain(address, error))
                }
                Err(error) => return Err(explain_refusal(address, error, peers)),
            }
        }
        outcome
    })
}

struct Reply {
    code: Code,
    payload: String,
    commands_wait: bool,
}

impl Reply {
    /// It fails unless the status is a success.
    fn print(&self, takes_commands: bool) -> Outcome {
        let Self { code, payload, commands_wait } = self;
        output::print(&format!("status    {code}, protected by OSCORE\nreply     {payload}\n"))?;
        if *commands_wait && !takes_commands {
            output::print("commands  waiting; take them with --subscribe 'commands/#'\n")?;
        }
        let failure = || Failure::failed(format!("the server answered {code}"));
        code.is_success().then_some(()).ok_or_else(failure)
    }
}

/// Sends the request. If it fails after it may have run, `id` gets its ID.
///
/// A stored context may be one that the gateway has dropped. With `asks_again`, the request then goes
/// once more under a new context, with its ID, which a server takes only if it will not run it twice.
fn send(
    connection: &mut Connection<'_>,
    request: &Request<'_>,
    asks_again: bool,
    id: &mut Option<RequestId>,
) -> Result<Reply, ConnectionError> {
    let attempt = |connection: &mut Connection<'_>, request: &Request<'_>| {
        let response = connection.request(request)?;
        let (code, commands_wait) = (response.code(), response.commands_wait());
        Ok(Reply { code, payload: printable(response.payload()), commands_wait })
    };
    let first = attempt(connection, request);
    let is_lost = matches!(
        first,
        Err(ConnectionError::Client(client::Error::OutcomeUnknown(
            Code::UNAUTHORIZED | Code::BAD_REQUEST
        ))) | Ok(Reply { code: Code::INCOMPLETE, .. })
    );
    *id = connection.request_id().filter(|_| is_lost || connection.is_outcome_unknown());
    let Some(id) = id.filter(|_| is_lost && asks_again) else { return first };
    match attempt(connection, &request.with_id(&id)) {
        Ok(Reply { code: Code::BAD_OPTION, .. }) => first,
        second => second,
    }
}

/// The lines about the last handshake, if this run has had one.
fn describe(connection: &Connection<'_>, own: Option<SignatureId>) -> Option<String> {
    let (server, suite) = connection.server().zip(connection.suite())?;
    let proof = |id: Option<SignatureId>| id.map_or("static-dh", SignatureId::name);
    let kem = suite.exchange().info().id.name();
    let [server_proof, own_proof] = match connection.method() {
        Some(Method::Psk) => ["psk"; 2],
        Some(Method::Kem) => [kem; 2],
        Some(Method::Signatures | Method::ResponderSigns) => {
            [server.signature_algorithm(), own].map(proof)
        }
        _ => [None, own].map(proof),
    };
    let remark = match connection.method() {
        Some(Method::Psk) => ": resumed, by a draft",
        Some(Method::Kem) => ": by KEM, a draft",
        _ => "",
    };
    Some(format!(
        "server    {server}\nsuite     {}\nkem       {kem}\nauth      {server_proof} (server), {own_proof} (device){remark}\n",
        suite.number(),
    ))
}

fn explain(address: SocketAddr, error: ConnectionError) -> Failure {
    Failure::failed(format!("{address}: {error}{}", advice(&error)))
}

/// The same with the certificate that `peers` have refused, if that is the cause.
pub fn explain_refusal(
    address: SocketAddr,
    error: ConnectionError,
    peers: &Explained<'_>,
) -> Failure {
    match error {
        ConnectionError::Client(client::Error::Edhoc(edhoc::Error::Certificate(cause)))
            if let Some(why) = peers.take_refusal() =>
        {
            Failure::failed(format!("{address}: {why}{}", trust::advice(cause)))
        }
        error => explain(address, error),
    }
}

/// The same for a request that has left, and is not safe to repeat.
fn explain_unknown(address: SocketAddr, error: ConnectionError, id: RequestId) -> Failure {
    if matches!(error, ConnectionError::Refused(_)) {
        // Anyone can send such a refusal, but it is far more likely to be the server's.
        output::note(format!(
            "anyone can send a refusal, so the outcome is unknown; it was not sent again, and would run only once with --id {id}"
        ));
        return explain(address, error);
    }
    let doubt = match error {
        ConnectionError::Client(client::Error::OutcomeUnknown(_)) => "",
        _ => "; the outcome is unknown: the request may have run",
    };
    let again = format!("it was not sent again; a pqair gateway runs it only once with --id {id}");
    Failure::failed(format!("{address}: {error}{}{doubt}; {again}", advice(&error)))
}

/// What to do about an error, where that is known.
fn advice(error: &ConnectionError) -> &'static str {
    match error {
        ConnectionError::Socket(error) if error.kind() == ErrorKind::ConnectionRefused => {
            "; is a gateway listening there?"
        }
        ConnectionError::Client(client::Error::Edhoc(edhoc::Error::UnknownCredential)) => {
            "; the server only named it, so give it with --pin"
        }
        ConnectionError::Client(client::Error::Edhoc(edhoc::Error::NoCommonSuite)) => {
            "; check --kem and --suite at both ends"
        }
        ConnectionError::Status(Code::NOT_FOUND) => "; a gateway has commands only with --broker",
        ConnectionError::Refused(why) if why == "malformed" => "; it may not accept this --kem",
        ConnectionError::Refused(why) if why == "unsupported method" => {
            "; either both ends have ML-KEM keys, or neither"
        }
        _ => "",
    }
}
