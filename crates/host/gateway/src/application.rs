//! What a gateway asks of the program around it, and what it tells of its devices.

mod check_in;

use std::net::SocketAddr;

use pqair_edhoc::coap::{Code, Content, RequestId};
use pqair_edhoc::edhoc;
use pqair_edhoc::server::Response;
use pqair_host::Peer;
use pqair_tls::Negotiated;

use crate::enrolment::Enrolment;
use crate::fault::Fault;

/// What a gateway is for. Both listeners call it, from the runtime's threads, so no method may
/// block: slow work takes its [`Reply`] along to another task or thread.
#[expect(unused_variables, reason = "the defaults ignore what they are given")]
pub trait Application: Send + Sync {
    /// Takes a protected CoAP request. The device hears nothing until `reply` is sent.
    fn request(&self, peer: &Peer, request: &Content<'_>, reply: Reply) {
        reply.send(Code::NOT_FOUND, Vec::new());
    }

    /// Takes bytes as they come over TLS, when there is no broker. No more are read from that
    /// device until `reply` is sent. TLS has no status, so only the payload of a success goes out.
    fn data(&self, device: &Device, data: &[u8], reply: Reply) {}

    /// A handshake has succeeded. Over TLS, `negotiated` says what it agreed on.
    fn connected(&self, device: &Device, negotiated: Option<&Negotiated>) {}

    /// A handshake has failed, or a connection ends for a fault.
    fn failed(&self, device: &Device, fault: &Fault) {}

    /// What answers the check-ins of MQTT devices, and says who may do no more than that.
    fn enrolment(&self) -> Option<&Enrolment> {
        None
    }
}

/// Whom a handshake or a connection is with.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Device {
    /// Where it comes from.
    pub address: SocketAddr,
    /// Who it has proved to be, if it has.
    pub peer: Option<Peer>,
}

impl Device {
    /// What the log calls it.
    pub fn name(&self) -> &str {
        self.peer.as_ref().map_or("anonymous", Peer::name)
    }

    /// Logs its handshake, with `details` at the end of the line, and tells the application.
    pub(crate) fn report_connected(
        &self,
        application: &dyn Application,
        negotiated: Option<&Negotiated>,
        details: &str,
    ) {
        let (address, identity) = (self.address, self.peer.as_ref().map(Peer::identity));
        tracing::info!(%address, identity, "{}: connected from {address}{details}", self.name());
        application.connected(self, negotiated);
    }

    /// Logs a fault, and tells the application. Every refusal of either listener comes here.
    pub(crate) fn report_fault(&self, application: &dyn Application, fault: &Fault) {
        let (address, identity) = (self.address, self.peer.as_ref().map(Peer::identity));
        let what = match (fault, &self.peer) {
            (Fault::Edhoc(edhoc::Error::WrongSuite, _), _) => {
                format!("{address} is told to try another suite")
            }
            (Fault::Edhoc(..), _) => format!("a handshake with {address} failed: {fault}"),
            (_, Some(peer)) => format!("the connection with {peer} at {address} failed: {fault}"),
            (_, None) => format!("a connection with {address} failed: {fault}"),
        };
        let words = format_args!("{what}{}", fault.advice());
        crate::metrics::refusal(fault.protocol(), fault.cause(), Some(address), identity, words);
        application.failed(self, fault);
    }
}

/// What an application has answered.
#[derive(Debug)]
pub(crate) struct Answer {
    pub code: Code,
    pub payload: Vec<u8>,
    pub content_format: Option<u16>,
    pub is_observable: bool,
    pub commands_wait: bool,
}

impl Answer {
    pub(crate) fn new(code: Code, payload: Vec<u8>) -> Self {
        Self { code, payload, content_format: None, is_observable: false, commands_wait: false }
    }

    pub(crate) fn response(&self) -> Response<'_> {
        let mut response = Response::new(self.code).with_payload(&self.payload);
        response = self.content_format.map_or(response, |it| response.with_content_format(it));
        response = if self.is_observable { response.observable() } else { response };
        if self.commands_wait { response.with_commands_waiting() } else { response }
    }
}

/// The way to answer one message, now or later, from any thread. Dropping it answers 5.00.
pub struct Reply {
    deliver: Option<Box<dyn FnOnce(Answer) + Send + Sync>>,
    request_id: Option<RequestId>,
}

impl Reply {
    pub(crate) fn new(answer: impl FnOnce(Code, Vec<u8>) + Send + Sync + 'static) -> Self {
        Self::over_coap(|it| answer(it.code, it.payload))
    }

    pub(crate) fn over_coap(deliver: impl FnOnce(Answer) + Send + Sync + 'static) -> Self {
        Self { deliver: Some(Box::new(deliver)), request_id: None }
    }

    pub(crate) fn named(mut self, request_id: Option<RequestId>) -> Self {
        self.request_id = request_id;
        self
    }

    /// What a CoAP request is called through all its attempts. The gateway hands a request on again
    /// only after a failure, or if a gateway has died just as it handed it on.
    pub fn request_id(&self) -> Option<RequestId> {
        self.request_id
    }

    /// Answers with a status and a payload.
    pub fn send(self, code: Code, payload: Vec<u8>) {
        self.answer(Answer::new(code, payload));
    }

    /// The same, with the number of the payload's media type in CoAP.
    pub fn send_as(self, code: Code, content_format: u16, payload: Vec<u8>) {
        self.answer(Answer { content_format: Some(content_format), ..Answer::new(code, payload) });
    }

    pub(crate) fn answer(mut self, answer: Answer) {
        if let Some(deliver) = self.deliver.take() {
            deliver(answer);
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if let Some(deliver) = self.deliver.take() {
            deliver(Answer::new(Code::INTERNAL_ERROR, Vec::new()));
        }
    }
}
