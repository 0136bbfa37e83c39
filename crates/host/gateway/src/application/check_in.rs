//! Check-ins over CoAP: EST over OSCORE (draft-ietf-ace-coap-est-oscore, and RFC 9148).

use std::sync::Arc;

use pqair_edhoc::coap::{Code, Content, option};
use pqair_host::Peer;
use pqair_tls::Negotiated;

use super::{Application, Device, Reply};
use crate::enrolment::{Answer, Enrolment, Format, Operation, Refusal};
use crate::fault::Fault;
use crate::metrics::Protocol;

const PKCS10: u16 = 286;

impl Enrolment {
    /// An application that answers `/.well-known/est`. It passes `inner` all other requests of the
    /// devices that may do more than enrol.
    pub fn in_front_of(&self, inner: Arc<dyn Application>) -> Arc<dyn Application> {
        Arc::new(Front { enrolment: self.clone(), inner })
    }
}

struct Front {
    enrolment: Enrolment,
    inner: Arc<dyn Application>,
}

/// What a request asks for, if its path is reserved.
fn read(request: &Content<'_>) -> Option<Result<(Operation, Format), Refusal>> {
    let path: Vec<_> = request.path().take(4).collect();
    let [b".well-known", b"est", rest @ ..] = &path[..] else { return None };
    let operation = if let [name] = rest { Operation::named(name) } else { None };
    let format = match request.uint(option::ACCEPT) {
        Ok(None | Some(281)) => Some(Format::CertsOnly),
        Ok(Some(287)) => Some(Format::Certificate),
        _ => None,
    };
    Some(match operation {
        None => Err(Refusal::NoOperation),
        Some(it) if it.method() != request.code() => Err(Refusal::Method(it.method())),
        Some(Operation::Enrol | Operation::Renew)
            if request.content_format().is_some_and(|number| number != PKCS10) =>
        {
            Err(Refusal::Format(Code::UNSUPPORTED_FORMAT))
        }
        Some(it) => format.map(|format| (it, format)).ok_or(Refusal::Format(Code::NOT_ACCEPTABLE)),
    })
}

fn send(reply: Reply, Answer { code, format, body }: Answer) {
    match format {
        Some(format) => reply.send_as(code, format as u16, body),
        None => reply.send(code, body),
    }
}

impl Application for Front {
    fn request(&self, peer: &Peer, request: &Content<'_>, reply: Reply) {
        match read(request)
            .map_or_else(|| self.enrolment.check(peer).map(|()| None), |it| it.map(Some))
        {
            Ok(None) => self.inner.request(peer, request, reply),
            Ok(Some((operation, format))) => {
                let (enrolment, peer, body) =
                    (self.enrolment.clone(), peer.clone(), request.payload().to_vec());
                tokio::spawn(async move {
                    let answer = enrolment.answer(&peer, operation, &body, format).await;
                    send(reply, answer.unwrap_or_else(|it| it.report(Protocol::Coap, &peer)));
                });
            }
            Err(refusal) => send(reply, refusal.report(Protocol::Coap, peer)),
        }
    }

    fn data(&self, device: &Device, data: &[u8], reply: Reply) {
        match device.peer.as_ref().map(|peer| (peer, self.enrolment.check(peer))) {
            Some((peer, Err(refusal))) => send(reply, refusal.report(Protocol::Tls, peer)),
            _ => self.inner.data(device, data, reply),
        }
    }

    fn connected(&self, device: &Device, negotiated: Option<&Negotiated>) {
        device.peer.iter().for_each(|peer| self.enrolment.note_use(peer));
        self.inner.connected(device, negotiated);
    }

    fn failed(&self, device: &Device, fault: &Fault) {
        self.inner.failed(device, fault);
    }

    fn enrolment(&self) -> Option<&Enrolment> {
        Some(&self.enrolment)
    }
}
