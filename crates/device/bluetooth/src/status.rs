use pqair_time::{Duration, Instant};

use crate::queue::Queue;
use crate::{Error, Event, Keypress};

/// How long a silent peer is waited for. LMP, ATT and SMP all allow 30 s.
const RESPONSE_TIMEOUT: Duration = Duration::from_secs(30);

/// The most events of one handshake, keypresses aside.
const MILESTONES: usize = 6;
const KEYPRESSES: usize = 3;

/// What a handshake has to tell its caller, and how long it will wait.
pub(crate) struct Status {
    events: Queue<Event, { MILESTONES + KEYPRESSES }>,
    deadline: Option<Instant>,
    /// No progress moves the deadline past this.
    limit: Option<Instant>,
    end: Option<Result<(), Error>>,
}

impl Status {
    pub(crate) const fn new() -> Self {
        Self { events: Queue::new(), deadline: None, limit: None, end: None }
    }

    pub(crate) fn report(&mut self, event: Event) {
        self.events.push(event);
    }

    /// One that waits to be collected serves for this change too.
    #[inline(never)]
    pub(crate) fn report_backoff_change(&mut self) {
        if !self.events.iter().any(|event| matches!(event, Event::StoreBackoff)) {
            self.report(Event::StoreBackoff);
        }
    }

    /// Drops keypresses that the caller does not collect, so that they crowd nothing out.
    pub(crate) fn report_keypress(&mut self, keypress: Keypress) {
        if self.events.len() < KEYPRESSES {
            self.report(Event::Keypress(keypress));
        }
    }

    pub(crate) fn poll(&mut self) -> Option<Event> {
        self.events.pop()
    }

    #[inline(never)]
    pub(crate) fn restart_timer(&mut self, now: Instant) {
        if self.is_running() {
            let deadline = now + RESPONSE_TIMEOUT;
            self.deadline = Some(self.limit.map_or(deadline, |limit| limit.min(deadline)));
        }
    }

    /// Allows `time` more in all, from when the timer was last restarted.
    pub(crate) fn limit_to(&mut self, time: Duration) {
        self.limit = self.deadline.map(|deadline| deadline + (time - RESPONSE_TIMEOUT));
    }

    pub(crate) fn deadline(&self) -> Option<Instant> {
        self.deadline
    }

    pub(crate) fn is_overdue(&self, now: Instant) -> bool {
        self.deadline.is_some_and(|deadline| now >= deadline)
    }

    pub(crate) fn is_running(&self) -> bool {
        self.end.is_none()
    }

    pub(crate) fn is_complete(&self) -> bool {
        self.end == Some(Ok(()))
    }

    pub(crate) fn failure(&self) -> Option<Error> {
        self.end?.err()
    }

    #[inline(never)]
    pub(crate) fn complete(&mut self) {
        if self.is_running() {
            self.finish(Ok(()), Event::Complete);
        }
    }

    #[inline(never)]
    pub(crate) fn fail(&mut self, error: Error) {
        if self.failure().is_none() {
            // A prompt that was not collected has no point now, and may hold the passkey.
            for _ in 0..self.events.len() {
                match self.events.pop() {
                    Some(
                        Event::ShowPasskey(_)
                        | Event::EnterPasskey
                        | Event::Compare(_)
                        | Event::StoreBond,
                    )
                    | None => {}
                    Some(event) => self.events.push(event),
                }
            }
            self.finish(Err(error), Event::Failed(error));
        }
    }

    fn finish(&mut self, end: Result<(), Error>, event: Event) {
        self.end = Some(end);
        self.deadline = None;
        self.report(event);
    }
}
