//! What a gateway asks of the program around it, and what it tells of its devices.

use std::net::SocketAddr;

use pqair_edhoc::coap::{Code, Content};
use pqair_edhoc::edhoc;
use pqair_host::Peer;
use pqair_tls::Negotiated;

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

type Answer = Box<dyn FnOnce(Code, Vec<u8>) + Send + Sync>;

/// The way to answer one message, now or later, from any thread. Dropping it answers 5.00.
pub struct Reply(Option<Answer>);

impl Reply {
    pub(crate) fn new(answer: impl FnOnce(Code, Vec<u8>) + Send + Sync + 'static) -> Self {
        Self(Some(Box::new(answer)))
    }

    /// Answers with a status and a payload.
    pub fn send(mut self, code: Code, payload: Vec<u8>) {
        if let Some(answer) = self.0.take() {
            answer(code, payload);
        }
    }
}

impl Drop for Reply {
    fn drop(&mut self) {
        if let Some(answer) = self.0.take() {
            answer(Code::INTERNAL_ERROR, Vec::new());
        }
    }
}
