use std::io::{self, ErrorKind};

use pqair_edhoc::coap::{Code, Content, option};
use pqair_host::Peer;
use pqair_host::text::printable;
use pqair_tls::mqtt::{self, Reason};

use crate::application::{Application, Device, Reply};
use crate::log::LogWriter;
use crate::metrics::{self, MESSAGES, Protocol};
use crate::mqtt::{PublishError, Publisher};

/// The application that takes what devices send to a broker, or else to a log. A device hears of
/// success only once its message is there. `/echo` and bare TLS also get their bytes back.
pub enum Bridge {
    /// Publishes each POST and PUT.
    ToBroker {
        /// The connection to the broker.
        publisher: Publisher,
        /// Whether the log shows queries and payloads.
        logs_payloads: bool,
    },
    /// Writes each message here, whole. It bypasses `tracing`, which cannot confirm a line.
    ToLog(LogWriter),
}

impl Bridge {
    fn logs_payloads(&self) -> bool {
        !matches!(self, Self::ToBroker { logs_payloads: false, .. })
    }

    fn shown(&self, payload: &[u8]) -> String {
        let unit = if payload.len() == 1 { "byte" } else { "bytes" };
        match self.logs_payloads() {
            true => format!("({} {unit}) {}", payload.len(), printable(payload)),
            false => format!("({} {unit})", payload.len()),
        }
    }

    /// All of a request, on one line.
    fn describe(&self, peer: &Peer, request: &Content<'_>) -> String {
        let path: Vec<_> = request.path().map(|it| part_of_uri(it, "/?")).collect();
        let mut line = format!("{peer}: {} /{}", request.code(), path.join("/"));
        let query =
            request.options().filter(|it| it.0 == option::URI_QUERY && self.logs_payloads());
        for (index, (_, argument)) in query.enumerate() {
            line +=
                &format!("{}{}", if index == 0 { '?' } else { '&' }, part_of_uri(argument, "&"));
        }
        line.extend(request.content_format().map(|it| format!(" content-format={it}")));
        format!("{line} {}", self.shown(request.payload()))
    }
}

/// Escapes the `separators` too, so that two requests never read alike.
fn part_of_uri(bytes: &[u8], separators: &str) -> String {
    let escape = |text: String, it: char| text.replace(it, &format!("\\x{:02x}", u32::from(it)));
    separators.chars().fold(printable(bytes), escape)
}

/// What a device is told when its message has not been published.
fn status_of(error: &PublishError) -> Code {
    match error {
        PublishError::Refused(Reason::NOT_AUTHORIZED) => Code::FORBIDDEN,
        PublishError::Refused(Reason::BAD_TOPIC)
        | PublishError::TooDeep
        | PublishError::BadQuery => Code::BAD_REQUEST,
        PublishError::NoProperties => Code::BAD_OPTION,
        PublishError::Unfit(mqtt::Error::TooLong) => Code::TOO_LARGE,
        _ => Code::UNAVAILABLE,
    }
}

/// Counts and logs a message that has not arrived.
fn report_failure(peer: &Peer, error: &PublishError) {
    let (cause, advice) = match error {
        PublishError::Unavailable(_) => ("broker_unavailable", ""),
        PublishError::MayLackVersion5 => {
            ("broker_unavailable", "; see --broker-mqtt-version 3.1.1")
        }
        PublishError::Busy => ("broker_busy", ""),
        PublishError::Refused(_) => ("broker_refused", ""),
        PublishError::Unfit(mqtt::Error::TooLong) => ("too_large", ""),
        _ => ("bad_request", ""),
    };
    let words = format_args!("a message of {peer} is not published: {error}{advice}");
    metrics::refusal(Protocol::Coap, cause, None, Some(peer.identity()), words);
}

fn report_unlogged(protocol: Protocol, peer: Option<&Peer>, error: &io::Error) {
    let name = peer.map_or("anonymous", Peer::name);
    let words = format_args!("a message of {name} is not logged: {error}");
    metrics::refusal(protocol, "log_unread", None, peer.map(Peer::identity), words);
}

impl Application for Bridge {
    fn request(&self, peer: &Peer, request: &Content<'_>, reply: Reply) {
        let (line, is_echo) = (self.describe(peer, request), request.path_is("/echo"));
        let echo = if is_echo { request.payload().to_vec() } else { Vec::new() };
        let sender = peer.clone();
        match (request.code(), self) {
            (Code::POST | Code::PUT, Self::ToBroker { publisher, .. }) => {
                tracing::info!("{line}");
                let id = reply.request_id().map(|it| it.to_string());
                publisher.publish_request(
                    peer,
                    request,
                    id.as_deref(),
                    move |outcome| match outcome {
                        Ok(topic) => {
                            MESSAGES.count(["published"]);
                            tracing::info!(topic, "{sender}: published under {topic}");
                            reply.send(Code::CHANGED, echo);
                        }
                        Err(error) => {
                            MESSAGES.count(["failed"]);
                            report_failure(&sender, &error);
                            reply.send(status_of(&error), error.to_string().into());
                        }
                    },
                );
            }
            (Code::POST | Code::PUT, Self::ToLog(log)) => {
                let written = log.deliver(line);
                tokio::spawn(async move {
                    let written = written.await;
                    MESSAGES.count([if written.is_ok() { "logged" } else { "failed" }]);
                    match written {
                        // An echo is not lost: it goes back to its sender.
                        Err(error) if !is_echo && error.kind() == ErrorKind::TimedOut => {
                            report_unlogged(Protocol::Coap, Some(&sender), &error);
                            let doubt = format!("may yet be logged: {error}");
                            reply.send(Code::GATEWAY_TIMEOUT, doubt.into());
                        }
                        Err(error) if !is_echo => {
                            report_unlogged(Protocol::Coap, Some(&sender), &error);
                            reply.send(Code::UNAVAILABLE, format!("not logged: {error}").into());
                        }
                        _ => reply.send(Code::CHANGED, echo),
                    }
                });
            }
            _ => {
                tracing::info!("{line}");
                reply.send(if is_echo { Code::CONTENT } else { Code::NOT_FOUND }, echo);
            }
        }
    }

    fn data(&self, device: &Device, data: &[u8], reply: Reply) {
        let Self::ToLog(log) = self else { return };
        let written = log.deliver(format!("{}: {}", device.name(), self.shown(data)));
        let (echo, sender) = (data.to_vec(), device.peer.clone());
        // The echo is the only receipt that there is.
        tokio::spawn(async move {
            match written.await {
                Ok(()) => reply.send(Code::CHANGED, echo),
                Err(error) => report_unlogged(Protocol::Tls, sender.as_ref(), &error),
            }
        });
    }
}
