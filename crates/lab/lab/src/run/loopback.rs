//! A handshake on the host alone, with no radio and no costs, whose messages a test can damage.
//! This serves pqair's own tests and fuzzers, and is not a stable interface.

use std::collections::VecDeque;

use bumpalo::Bump;
use pqair_endpoint::{Endpoint, Event, MAX_MESSAGE_LEN, Outcome, Output, Port, Report};
use pqair_radio::{PerSide, Side};
use pqair_time::Instant;

use super::costs::Exchange;
use super::metered::OperationLog;
use super::user::User;
use super::{input, native};
use crate::common::Error;
use crate::plan::{Case, Cases};
use crate::settings::Scenario;

/// Far more than any handshake takes, with every retransmission.
const MOST_STEPS: usize = 100_000;

/// A message on its way.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct InFlight {
    /// The end that it goes to.
    pub to: Side,
    /// How it travels.
    pub port: Port,
    /// What it says.
    pub bytes: Vec<u8>,
}

/// How far one end came.
#[derive(Debug, Clone, Default)]
pub struct EndState {
    /// The first bytes of the key that it confirmed.
    pub key: Option<u32>,
    /// Whether it went as far as the case measures.
    pub is_done: bool,
    /// Why it gave up, or would not start.
    pub failure: Option<String>,
}

/// One case, whose keys are the same each time that it is played.
pub struct Loopback(pub(super) Case);

impl Loopback {
    /// One for each case of a scenario.
    pub fn all_of(scenario: &Scenario) -> Result<Vec<Self>, Error> {
        let all: Vec<_> = Cases::of(scenario)?.all.into_iter().map(Self).collect();
        // Long-term keys are made now, so that playing draws only what the two ends draw.
        all.iter().try_for_each(|it| it.0.launch(Side::Device, 0).map(drop))?;
        all.iter().try_for_each(|it| it.0.launch(Side::Peer, 0).map(drop))?;
        Ok(all)
    }

    /// The case's name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// Runs both ends until neither has anything left to do. Before each delivery, `tamper` may
    /// change the messages that are on their way.
    pub fn play(
        &self,
        tamper: &mut dyn FnMut(&mut VecDeque<InFlight>),
    ) -> Result<PerSide<EndState>, Error> {
        self.play_watched(tamper, None, &mut |_, _| {})
    }

    /// The same, with the algorithms' operations noted and each step shown to `watch`.
    pub(super) fn play_watched(
        &self,
        tamper: &mut dyn FnMut(&mut VecDeque<InFlight>),
        logs: Option<&PerSide<OperationLog>>,
        watch: &mut dyn FnMut(Side, Exchange),
    ) -> Result<PerSide<EndState>, Error> {
        let arena = Bump::new();
        let start =
            |side| native::start(&self.0.launch(side, 0)?, &arena, logs.map(|it| &it[side]));
        let ends = match (start(Side::Device), start(Side::Peer)) {
            (Ok(device), Ok(peer)) => PerSide { device, peer },
            (Err(error), _) | (_, Err(error)) => return Err(error),
        };
        let mut driver = Driver {
            case: &self.0,
            ends,
            now: Instant::ZERO,
            deadlines: PerSide::default(),
            events: Side::BOTH
                .map(|side| (side, Event::Poll { may_send: true }, Vec::new()))
                .into(),
            messages: VecDeque::new(),
            user: User::default(),
            states: PerSide::default(),
            steps: 0,
            watch,
        };
        let played = driver.play(tamper);
        Side::BOTH.into_iter().for_each(|side| driver.ends[side].release());
        played.map(|()| driver.states)
    }
}

struct Driver<'a> {
    case: &'a Case,
    ends: PerSide<&'a mut dyn Endpoint>,
    now: Instant,
    deadlines: PerSide<Option<Instant>>,
    /// What does not come by radio, and so is out of the reach of `tamper`.
    events: VecDeque<(Side, Event, Vec<u8>)>,
    messages: VecDeque<InFlight>,
    user: User,
    states: PerSide<EndState>,
    steps: usize,
    watch: &'a mut dyn FnMut(Side, Exchange),
}

impl Driver<'_> {
    fn play(&mut self, tamper: &mut dyn FnMut(&mut VecDeque<InFlight>)) -> Result<(), Error> {
        self.drain_events()?;
        if Side::BOTH.iter().any(|&side| self.states[side].failure.is_some()) {
            return Ok(());
        }
        self.events.extend(Side::BOTH.map(|side| (side, Event::Start, Vec::new())));
        loop {
            self.drain_events()?;
            if !self.messages.is_empty() {
                tamper(&mut self.messages);
            }
            if let Some(InFlight { to, port, mut bytes }) = self.messages.pop_front() {
                bytes.truncate(MAX_MESSAGE_LEN);
                self.events.push_back((to, Event::Receive(port, bytes.len()), bytes));
                continue;
            }
            let due = Side::BOTH.into_iter().filter_map(|side| Some((self.deadlines[side]?, side)));
            let Some((at, side)) = due.min_by_key(|(at, _)| *at) else { return Ok(()) };
            self.now = self.now.max(at);
            self.events.push_back((side, Event::Timeout, Vec::new()));
        }
    }

    fn drain_events(&mut self) -> Result<(), Error> {
        while let Some((side, mut event, mut received)) = self.events.pop_front() {
            let limit = self.ends[side].receive_limit();
            if let Some((later, rest)) = input::split_off(&mut event, &mut received, limit) {
                self.events.push_front((side, later, rest));
            }
            let mut next = Some(event);
            while let Some(event) = next {
                let Outcome { output, work, .. } =
                    self.step(side, event, &std::mem::take(&mut received))?;
                next = match event {
                    Event::Poll { .. } if output.is_none() => work.map(|_| Event::Compute),
                    _ => Some(Event::Poll { may_send: true }),
                };
                // An endpoint may report one failure at every poll.
                if output == Some(Output::Report(Report::Failed)) {
                    break;
                }
            }
        }
        Ok(())
    }

    fn step(&mut self, side: Side, event: Event, received: &[u8]) -> Result<Outcome, Error> {
        self.steps += 1;
        if self.steps > MOST_STEPS {
            return Err(Error::Defect(format!("{} never comes to rest", self.case.name)));
        }
        let mut buffer = [0; MAX_MESSAGE_LEN];
        buffer[..received.len()].copy_from_slice(received);
        let outcome = self.ends[side].step(self.now, event, &mut buffer);
        self.deadlines[side] = outcome.deadline;
        let mut sent = Vec::new();
        match outcome.output {
            Some(Output::Send(port, len)) => {
                sent.extend(&buffer[..len]);
                let (to, bytes) = (side.other(), sent.clone());
                if port == Port::OUT_OF_BAND {
                    self.events.push_back((to, Event::Receive(port, len), bytes));
                } else {
                    self.messages.push_back(InFlight { to, port, bytes });
                    self.events.push_back((side, Event::Acknowledged(port), Vec::new()));
                }
            }
            Some(Output::Report(report)) => self.report(side, report),
            None => {}
        }
        let (now, received) = (self.now, received.to_vec());
        (self.watch)(side, Exchange { now, event, received, outcome, sent });
        Ok(outcome)
    }

    fn report(&mut self, side: Side, report: Report) {
        let state = &mut self.states[side];
        state.is_done |= self.case.plan.is_goal(self.case.measure, report);
        match report {
            Report::Confirmed { key_prefix, .. } => state.key = Some(key_prefix),
            Report::Failed => {
                let cause = self.ends[side].failure().map(ToString::to_string);
                state.failure.get_or_insert(cause.unwrap_or_default());
            }
            Report::Compare(_) | Report::ShowPasskey(..) | Report::EnterPasskey => {
                let answers = self.user.see(side, report).into_iter();
                self.events.extend(answers.map(|(side, answer)| (side, answer, Vec::new())));
            }
            Report::Primed | Report::SecretHeld | Report::Exchanged => {}
        }
    }
}
