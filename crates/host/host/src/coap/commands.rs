//! Taking a gateway's commands over a [`Connection`].

use std::time::{Duration, Instant};

use pqair_edhoc::client::{self, Event};
use pqair_edhoc::coap::{Code, Content};
use pqair_edhoc::command::{Command, CommandId};

use super::{Connection, ConnectionError};

/// How often a registration is renewed, since a gateway that restarts has forgotten it.
const RENEWAL: Duration = Duration::from_secs(5);

/// A [`Command`] that owns its bytes.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub struct CommandBuf {
    /// Its name.
    pub id: CommandId,
    /// Its topic below the device's own, such as `commands/door`.
    pub topic: String,
    /// What was published.
    pub payload: Vec<u8>,
}

/// What a connection knows of its commands.
#[derive(Default)]
pub(super) struct Subscription {
    /// When it registered, if the next command will come as a notification.
    registered: Option<Instant>,
    /// The same, while a command that it has been given stands in the way of the next.
    pending_since: Option<Instant>,
    acknowledged: Option<CommandId>,
}

fn succeeded(response: Option<Content<'_>>) -> Result<Content<'_>, ConnectionError> {
    let response = response.ok_or(client::Error::BadResponse)?;
    response.code().is_success().then_some(response).ok_or(ConnectionError::Status(response.code()))
}

fn read(response: Option<Content<'_>>) -> Result<Option<CommandBuf>, ConnectionError> {
    let command = Command::parse(succeeded(response)?.payload());
    let own = |Command { id, topic, payload }| CommandBuf {
        id,
        topic: topic.into(),
        payload: payload.into(),
    };
    Ok(command.or(Err(client::Error::BadResponse))?.map(own))
}

impl Connection<'_> {
    /// The oldest command that waits at the gateway. If there is none, it observes the queue for up to
    /// `patience`. The same command comes again until it has been [acknowledged](Self::acknowledge).
    pub fn next_command(
        &mut self,
        patience: Duration,
    ) -> Result<Option<CommandBuf>, ConnectionError> {
        let began = Instant::now();
        loop {
            // Whatever fails, the next call registers anew.
            let registered =
                self.subscription.registered.take().filter(|it| it.elapsed() < RENEWAL);
            let found = if let Some(since) = registered {
                let wait = (RENEWAL.saturating_sub(since.elapsed()))
                    .min(patience.saturating_sub(began.elapsed()));
                match self.wait_for_notification(wait)? {
                    Some(Event::Notification) => read(self.client.response())?,
                    _ => None,
                }
            } else {
                self.client.observe(&mut self.observation)?;
                self.run()?;
                read(self.client.response())?
            };
            let since = Some(registered.unwrap_or_else(Instant::now));
            match found {
                // A late notification, or a gateway whose store is from a backup.
                Some(old) if Some(old.id) == self.subscription.acknowledged => {
                    self.acknowledge(&old)?
                }
                Some(new) => {
                    self.subscription.pending_since = since;
                    return Ok(Some(new));
                }
                None => {}
            }
            self.subscription.registered = since;
            if began.elapsed() >= patience {
                return Ok(None);
            }
        }
    }

    /// The command after this one, if one waits. Both stay in the queue.
    pub fn command_after(
        &mut self,
        command: &CommandBuf,
    ) -> Result<Option<CommandBuf>, ConnectionError> {
        read(Some(self.request(&command.id.successor())?))
    }

    /// Takes a command off the queue. After an error it is safe to call this again.
    pub fn acknowledge(&mut self, command: &CommandBuf) -> Result<(), ConnectionError> {
        let request = command.id.acknowledgement();
        match self.request(&request).map(Some).and_then(succeeded).map(drop) {
            // It has a new context by now.
            Err(ConnectionError::Client(client::Error::OutcomeUnknown(Code::UNAUTHORIZED))) => {
                self.subscription.pending_since = None;
                succeeded(Some(self.request(&request)?)).map(drop)
            }
            outcome => outcome,
        }?;
        self.subscription.acknowledged = Some(command.id);
        self.subscription.registered = self.subscription.pending_since.take();
        Ok(())
    }
}
