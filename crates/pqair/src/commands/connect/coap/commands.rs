//! `pqair connect coap:// --subscribe`: taking commands.

use std::net::SocketAddr;
use std::thread::sleep;
use std::time::{Duration, Instant};

use pqair_edhoc::client;
use pqair_edhoc::coap::Code;
use pqair_host::coap::{CommandBuf, Connection, ConnectionError, StateDirectory};
use pqair_host::text::printable;
use pqair_tls::mqtt::topic;

use super::{Args, explain};
use crate::failure::{Failure, Outcome};
use crate::output;

/// Between two looks at a gateway that is down, or at a queue whose oldest command is not wanted.
const PAUSE: Duration = Duration::from_millis(500);

pub struct Filters<'a>(&'a [String]);

impl<'a> Filters<'a> {
    pub fn new(filters: &'a [String]) -> Outcome<Option<Self>> {
        let fits = |it: &&String| {
            topic::is_filter(it) && matches!(it.split('/').next(), Some("commands" | "+" | "#"))
        };
        match filters.iter().find(|it| !fits(it)) {
            Some(filter) => Err(Failure::refused(format!(
                "--subscribe {}: over coap:// a device gets only its commands, as with commands/#",
                printable(filter.as_bytes())
            ))),
            None => Ok((!filters.is_empty()).then_some(Self(filters))),
        }
    }

    fn want(&self, command: &CommandBuf) -> bool {
        self.0.iter().any(|filter| {
            let mut levels = command.topic.split('/');
            let mismatch = filter.split('/').find(|wanted| {
                *wanted == "#" || !levels.next().is_some_and(|it| *wanted == "+" || *wanted == it)
            });
            mismatch.map_or_else(|| levels.next().is_none(), |wanted| wanted == "#")
        })
    }

    /// The oldest command that is wanted. The others stay in the queue.
    fn next(
        &self,
        connection: &mut Connection<'_>,
        patience: Duration,
    ) -> Result<Option<CommandBuf>, ConnectionError> {
        let mut next = connection.next_command(patience)?;
        while let Some(command) = next.as_ref().filter(|it| !self.want(it)) {
            next = connection.command_after(command)?;
            if next.is_none() {
                sleep(PAUSE);
            }
        }
        Ok(next)
    }
}

/// What a gateway that restarts may cause.
fn may_pass(error: &ConnectionError) -> bool {
    use client::Error::{Expired, OutcomeUnknown, Reset, TimedOut, Unprotected};
    matches!(
        error,
        ConnectionError::Socket(_)
            | ConnectionError::Status(Code::UNAVAILABLE | Code::INCOMPLETE)
            | ConnectionError::Client(
                Expired | OutcomeUnknown(_) | Reset | TimedOut | Unprotected(_)
            )
    )
}

/// Prints commands, and acknowledges each once it has been printed.
pub fn take(
    connection: &mut Connection<'_>,
    mut state: Option<&mut StateDirectory>,
    filters: &Filters<'_>,
    args: &Args,
    address: SocketAddr,
) -> Outcome {
    let (count, mut printed) = (args.mqtt.count, None::<CommandBuf>);
    let (mut taken, mut since) = (0, Instant::now());
    while count == 0 || taken < count {
        let left = args.patience().saturating_sub(since.elapsed());
        let step = match &printed {
            Some(command) => connection.acknowledge(command).map(|()| None),
            None => filters.next(connection, if count == 0 { args.patience() } else { left }),
        };
        state.iter_mut().try_for_each(|state| state.save(connection))?;
        let is_late = count != 0 && since.elapsed() >= args.patience();
        match step {
            Ok(Some(command)) => {
                let [topic, payload] = [command.topic.as_bytes(), &command.payload].map(printable);
                output::print(&format!("message   {topic} {payload}\n"))?;
                (printed, since) = (Some(command), Instant::now());
            }
            Ok(None) if printed.take().is_some() => taken += 1,
            Ok(None) if is_late => {
                let why = format!("no message came in {} s; see --wait and --count", args.wait);
                return Err(Failure::failed(why));
            }
            Ok(None) => {}
            Err(error) if is_late || !may_pass(&error) => return Err(explain(address, error)),
            Err(_) => sleep(PAUSE),
        }
    }
    Ok(())
}
