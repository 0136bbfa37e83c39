//! `/commands`, as a device sees it.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};

use pqair_edhoc::coap::{Code, Content, option};
use pqair_edhoc::command::{self, CommandId};
use pqair_host::Peer;
use pqair_tls::Negotiated;

use super::{Commands, lock, queue};
use crate::application::{Answer, Application, Device, Reply};
use crate::fault::Fault;
use crate::metrics::COMMANDS;
use crate::store::{self, StoreError};

/// The most devices that are remembered as noted to speak TLS.
const MOST_NOTED: usize = 1 << 14;
const DAY: i64 = 24 * 3600;

pub(super) struct Resource {
    commands: Commands,
    inner: Arc<dyn Application>,
    /// Spares the store a write for each handshake: fingerprints and days.
    noted: Mutex<HashSet<([u8; 32], i64)>>,
}

impl Resource {
    pub(super) fn new(commands: Commands, inner: Arc<dyn Application>) -> Self {
        Self { commands, inner, noted: Mutex::default() }
    }
}

impl Commands {
    async fn fetch(&self, identity: String, after: i64) -> Result<Answer, StoreError> {
        let payload = self.0.store.read(move |tx| queue::oldest(tx, &identity, after)).await?;
        let content_format = (!payload.is_empty()).then_some(command::CONTENT_FORMAT);
        Ok(Answer { content_format, is_observable: true, ..Answer::new(Code::CONTENT, payload) })
    }

    async fn acknowledge(&self, identity: &str, id: i64) -> Result<Answer, StoreError> {
        let own = identity.to_owned();
        let (was_queued, left) = (self.0.store)
            .write(move |tx| Ok((queue::acknowledge(tx, &own, id)?, queue::count(tx, &own)?)))
            .await?;
        if was_queued {
            COMMANDS.count(["delivered"]);
            tracing::info!(identity, "{identity}: acknowledged the command {}", queue::text_of(id));
            self.0.has_settled.notify_one();
        }
        Ok(Answer { commands_wait: left > 0, ..Answer::new(Code::DELETED, Vec::new()) })
    }

    async fn refuse_over(&self, identity: &str, len: u32) -> Result<Answer, StoreError> {
        let own = identity.to_owned();
        let (refused, left) = (self.0.store)
            .write(move |tx| {
                Ok((queue::refuse_over(tx, &own, len.into())?, queue::count(tx, &own)?))
            })
            .await?;
        (0..refused).for_each(|_| self.pushed(identity, queue::Status::TooLarge));
        Ok(Answer { commands_wait: left > 0, ..Answer::new(Code::DELETED, Vec::new()) })
    }
}

/// The length in `DELETE /commands/over/LEN`.
fn limit_in(request: &Content<'_>) -> Option<u32> {
    let mut path = request.path();
    let is_meant =
        request.code() == Code::DELETE && path.by_ref().take(2).eq([&b"commands"[..], b"over"]);
    str::from_utf8(path.next().filter(|_| is_meant)?).ok()?.parse().ok()
}

fn or_unavailable(answer: Result<Answer, StoreError>) -> Answer {
    answer.unwrap_or_else(|_| Answer::new(Code::UNAVAILABLE, b"the store is unavailable".into()))
}

impl Application for Resource {
    fn request(&self, peer: &Peer, request: &Content<'_>, reply: Reply) {
        let method = request.path_is(command::PATH).then(|| request.code());
        let own = || (self.commands.clone(), peer.identity().to_owned());
        let query = request.option(option::URI_QUERY).filter(|_| method.is_some());
        let id =
            query.and_then(CommandId::new).and_then(|it| i64::from_str_radix(it.as_str(), 16).ok());
        match (method, id) {
            (Some(Code::GET), _) if id.is_some() == query.is_some() => {
                let (commands, identity) = own();
                tokio::spawn(async move {
                    reply.answer(or_unavailable(commands.fetch(identity, id.unwrap_or(0)).await))
                });
            }
            (Some(Code::DELETE), Some(id)) => {
                let (commands, identity) = own();
                tokio::spawn(async move {
                    reply.answer(or_unavailable(commands.acknowledge(&identity, id).await));
                    commands.tell_watchers(&identity);
                });
            }
            _ if let Some(len) = limit_in(request) => {
                let (commands, identity) = own();
                tokio::spawn(async move {
                    reply.answer(or_unavailable(commands.refuse_over(&identity, len).await));
                    commands.tell_watchers(&identity);
                });
            }
            (Some(Code::GET | Code::DELETE), _) => {
                reply.send(Code::BAD_REQUEST, b"the query must be a command's ID".into());
            }
            _ if self.commands.may_wait(peer.identity()) => {
                let ((commands, identity), id) = (own(), reply.request_id());
                // The other application may answer from a thread of its own.
                let runtime = tokio::runtime::Handle::current();
                let marked = Reply::over_coap(move |answer| {
                    runtime.spawn(async move {
                        reply.answer(Answer {
                            commands_wait: commands.waits(&identity).await,
                            ..answer
                        });
                    });
                });
                self.inner.request(peer, request, marked.named(id));
            }
            _ => self.inner.request(peer, request, reply),
        }
    }

    fn data(&self, device: &Device, data: &[u8], reply: Reply) {
        self.inner.data(device, data, reply);
    }

    fn connected(&self, device: &Device, negotiated: Option<&Negotiated>) {
        if let Some(peer) = device.peer.as_ref().filter(|_| negotiated.is_some()) {
            let mut noted = lock(&self.noted);
            if noted.len() >= MOST_NOTED {
                noted.clear();
            }
            if noted.insert((*peer.fingerprint(), store::now() / DAY)) {
                let identity = peer.identity().to_owned();
                self.commands.0.store.defer(move |tx| queue::note_protocol(tx, &identity, false));
            }
        }
        self.inner.connected(device, negotiated);
    }

    fn failed(&self, device: &Device, fault: &Fault) {
        self.inner.failed(device, fault);
    }
}
