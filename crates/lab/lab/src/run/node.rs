//! One end of a run: an endpoint on a processor that does one thing at a time.

use std::collections::VecDeque;

use bumpalo::Bump;
use pqair_endpoint::{Endpoint, Event, MAX_MESSAGE_LEN, Output, Work};
use pqair_mcu::Cycles;
use pqair_radio::{Side, TimerClock};
use pqair_time::{Duration, Instant};

use super::costs::{CostTable, Exchange, Pricer};
use super::emulated::StepCost;
use super::metered::OperationLog;
use super::signing::attempt_cycles;
use super::{input, native};
use crate::algorithms::{Rejection, outside};
use crate::common::Error;
use crate::model::{Chip, Pricing, Processor, StatedCosts, Step};
use crate::plan::{Case, Launch};

enum Meter<'a> {
    Emulator(Box<Pricer<'a>>, Option<SigningAttempts>),
    Stated(&'a StatedCosts),
}

/// The attempts that an ML-DSA signature takes in this run, in place of those in its sample: a few
/// samples would give neither the mean nor the tail.
#[derive(Clone, Copy)]
struct SigningAttempts {
    attempts: usize,
    each: Cycles,
}

impl SigningAttempts {
    fn draw(case: &Case, side: Side, run: u64, chip: &Chip) -> Result<Option<Self>, Error> {
        let Some(algorithm) = case.plan.signatures(side)[0] else { return Ok(None) };
        let Some(rejection) = Rejection::of(algorithm.info().id) else { return Ok(None) };
        if chip.accelerator.speeds_up_signing(algorithm.index) {
            return Ok(None);
        }
        let each = attempt_cycles(algorithm, &rejection, case.processors[side].build, chip.timing)?;
        Ok(Some(Self { attempts: rejection.draw(case.signing_seed(side, run)), each }))
    }

    fn applied_to(self, cycles: Cycles, sampled_attempts: usize) -> Cycles {
        let cost = |attempts: usize| self.each.0 * attempts as u64;
        Cycles((cycles.0 + cost(self.attempts)).saturating_sub(cost(sampled_attempts)))
    }
}

/// An endpoint, what is waiting for it, and when it is next free.
pub(super) struct Node<'a> {
    side: Side,
    endpoint: &'a mut dyn Endpoint,
    launch: Launch<'a>,
    arena: &'a Bump,
    processor: &'a Processor,
    meter: Meter<'a>,
    log: &'a OperationLog,
    inbox: VecDeque<(Instant, Event, Vec<u8>)>,
    /// How much of a stream the endpoint can take now.
    receive_limit: usize,
    free_at: Instant,
    /// Whether the endpoint may have an output that no poll has fetched.
    needs_poll: bool,
    /// Whether the last poll found the link full.
    blocked: bool,
    work: Option<Work>,
    /// On the endpoint's own clock, as is `origin`.
    deadline: Option<Instant>,
    /// When the present run began.
    origin: Instant,
}

impl Drop for Node<'_> {
    fn drop(&mut self) {
        self.endpoint.release();
    }
}

/// A finished step, and what it yielded.
pub(super) struct Turn {
    pub step: Step,
    pub output: Option<Output>,
    pub sent: Vec<u8>,
}

impl<'a> Node<'a> {
    pub fn new(
        case: &'a Case,
        side: Side,
        (sample, run): (u64, u64),
        table: &'a mut CostTable,
        arena: &'a Bump,
        log: &'a OperationLog,
    ) -> Result<Self, Error> {
        let launch = case
            .launch(side, sample)
            .map_err(|error| outside::take_fault().map_or(error, Error::Input))?;
        let processor = &case.processors[side];
        let endpoint = native::start(&launch, arena, Some(log))?;
        let meter = match &processor.pricing {
            Pricing::Emulated(chip) => {
                let attempts = SigningAttempts::draw(case, side, run, chip)?;
                Meter::Emulator(Box::new(Pricer::new(table, launch, chip)), attempts)
            }
            Pricing::Stated(costs) => Meter::Stated(costs),
        };
        Ok(Self {
            side,
            endpoint,
            launch,
            arena,
            processor,
            meter,
            log,
            inbox: VecDeque::new(),
            receive_limit: 0,
            free_at: Instant::ZERO,
            needs_poll: true,
            blocked: false,
            work: None,
            deadline: None,
            origin: Instant::ZERO,
        })
    }

    /// Makes an event wait for the endpoint from `at` on.
    pub fn post(&mut self, at: Instant, event: Event, message: Vec<u8>) {
        let position = self.inbox.partition_point(|(earlier, ..)| *earlier <= at);
        self.inbox.insert(position, (at, event, message));
    }

    /// Tells an endpoint that was held up that the link has room again.
    pub fn unblock(&mut self, now: Instant) {
        if std::mem::take(&mut self.blocked) {
            self.post(now, Event::Poll { may_send: true }, Vec::new());
        }
    }

    /// The place and time of the first input that the endpoint can take.
    fn next_input(&self) -> Option<(usize, Instant)> {
        let can_take =
            |event: &Event| self.receive_limit > 0 || !matches!(event, Event::Receive(..));
        let mut inputs = self.inbox.iter().enumerate();
        inputs.find_map(|(index, (at, event, _))| can_take(event).then_some((index, *at)))
    }

    /// Takes that input if it has come. What is past the endpoint's limit stays in its place.
    fn take_input(&mut self, now: Instant) -> Option<(Event, Vec<u8>)> {
        let (index, at) = self.next_input().filter(|&(_, at)| at <= now)?;
        let (_, mut event, mut message) = self.inbox.remove(index)?;
        if let Some((later, rest)) = input::split_off(&mut event, &mut message, self.receive_limit)
        {
            self.inbox.insert(index, (at, later, rest));
        }
        Some((event, message))
    }

    /// When the next step can begin, if there is anything to do.
    pub fn next_step(&self, clock: TimerClock) -> Option<Instant> {
        let at_once = (self.needs_poll || self.work.is_some()).then_some(Instant::ZERO);
        let deadline = self.deadline.map(|it| clock.when(Instant::after_origin(it - self.origin)));
        let due = [at_once, self.next_input().map(|(_, at)| at), deadline];
        due.into_iter().flatten().min().map(|at| at.max(self.free_at))
    }

    /// Takes the next step at `now`. Quick things go first, and slow work is never interrupted.
    pub fn take_turn(
        &mut self,
        now: Instant,
        clock: TimerClock,
        may_send: bool,
    ) -> Result<Turn, Error> {
        let reading = self.origin + clock.read(now).since_origin();
        let (event, received) = if self.needs_poll {
            (Event::Poll { may_send }, Vec::new())
        } else if let Some(input) = self.take_input(now) {
            input
        } else if self.deadline.is_some_and(|deadline| deadline <= reading) {
            (Event::Timeout, Vec::new())
        } else {
            (Event::Compute, Vec::new())
        };

        let mut buffer = [0; MAX_MESSAGE_LEN];
        buffer[..received.len()].copy_from_slice(&received);
        let outcome = self.endpoint.step(reading, event, &mut buffer);
        outside::take_fault().map_or(Ok(()), Err)?;
        let sent = match outcome.output {
            Some(Output::Send(_, len)) => buffer[..len].to_vec(),
            _ => Vec::new(),
        };

        let done = self.log.take();
        let StepCost { cycles, offload } = match &mut self.meter {
            Meter::Emulator(pricer, attempts) => {
                let exchange =
                    Exchange { now: reading, event, received, outcome, sent: sent.clone() };
                let mut cost = pricer.price(exchange)?;
                if let Some((attempts, were)) = attempts.zip(done.attempts) {
                    cost.cycles = attempts.applied_to(cost.cycles, were);
                }
                cost
            }
            Meter::Stated(costs) => {
                StepCost { cycles: costs.total(&done.charges)?, ..StepCost::default() }
            }
        };
        let duration = self.processor.clock.time_of(cycles) + offload.time();
        let work = self.work.filter(|_| event == Event::Compute);

        (self.free_at, self.receive_limit) = (now + duration, self.endpoint.receive_limit());
        self.needs_poll = !matches!(event, Event::Poll { .. }) || outcome.output.is_some();
        self.blocked |= event == Event::Poll { may_send: false };
        (self.work, self.deadline) = (outcome.work, outcome.deadline);
        let step = Step { side: self.side, start: Some(now), duration, cycles, offload, work };
        Ok(Turn { step, output: outcome.output, sent })
    }

    /// Takes a step before the clock starts, if one is due.
    pub fn prepare(&mut self) -> Result<Option<Turn>, Error> {
        if self.next_step(TimerClock::default()) != Some(Instant::ZERO) {
            return Ok(None);
        }
        let mut turn = self.take_turn(Instant::ZERO, TimerClock::default(), true)?;
        (self.free_at, turn.step.start) = (Instant::ZERO, None);
        Ok(Some(turn))
    }

    /// Lets `time` pass after a run that ended at `end`, with nothing counted, sent or received.
    /// The next run begins then.
    pub fn rest(&mut self, end: Instant, time: Duration) -> Result<(), Error> {
        let (clock, until) = (TimerClock::default(), end + time);
        self.inbox.clear();
        while let Some(at) = self.next_step(clock).filter(|&at| at < until) {
            self.take_turn(at.max(end), clock, true)?;
        }
        self.origin += until.max(self.free_at).since_origin();
        self.free_at = Instant::ZERO;
        Ok(())
    }

    /// Puts an endpoint that remembers nothing in the place of this one.
    pub fn restart(&mut self) -> Result<(), Error> {
        self.endpoint.release();
        self.endpoint = native::start(&self.launch, self.arena, Some(self.log))?;
        if let Meter::Emulator(pricer, _) = &mut self.meter {
            pricer.restart();
        }
        (self.needs_poll, self.work, self.deadline) = (true, None, None);
        Ok(())
    }

    pub fn is_outcome_unknown(&self) -> bool {
        self.endpoint.is_outcome_unknown()
    }

    pub fn failure(&self) -> String {
        let cause = self.endpoint.failure().map_or("no cause given".into(), |e| e.to_string());
        format!("the {} gave up: {cause}", self.side.name())
    }
}
