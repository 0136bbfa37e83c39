//! Putting a connection's steps in order.

use alloc::collections::VecDeque;
use alloc::string::String;
use alloc::vec::Vec;
use core::fmt::Write;
use core::mem;

use pqair_bluetooth::ble::Characteristic::PairToCentral;
use pqair_bluetooth::ble::{Endpoint, Link, MAX_VALUE_LEN, Route};
use pqair_bluetooth::ble_pair::{Delivery, MAX_MESSAGE_LEN, Pairing};
use pqair_bluetooth::{Digits, Error, Event, Handshake, IoCapability, Method, OobData};
use pqair_time::{Duration, Instant};
use zeroize::Zeroizing;

use crate::backoff::{self, instant};
use crate::failure::{CANCELLED, Failure, Reason};
use crate::machine::{Machine, SystemRandom};
use crate::{Abilities, Kind, Options, Step};

/// A back-off up to this long is sat out before connecting, and a longer one is an error.
const SHORT_WAIT: Duration = Duration::from_secs(8);
/// How long the reply is awaited that stands in for a receipt.
const REPLY_WAIT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    /// To connect at this time.
    Unopened(Instant),
    Handshake,
    /// We have completed, and the peripheral has yet to prove that it has too.
    Confirming,
    Idle,
    Sending,
    /// The peripheral gives no receipts, so only a message by this time shows that ours arrived.
    AwaitingReply(Instant),
}

/// One pairing or reconnection, and then its channel. Dropping it wipes its keys.
///
/// Call [`poll`](Self::poll) until it says [`Kind::Failed`]. Finish each step before the next poll,
/// except for the three prompts, whose answers may come at any time. If a step cannot be done, call
/// [`cancel`](Self::cancel). Each `elapsed` is the time since the session was made.
pub struct Session {
    /// There is none once all has ended, or if the arguments were refused.
    machine: Option<Machine>,
    phase: Phase,
    due: VecDeque<Step>,
    outbox: VecDeque<Zeroizing<Vec<u8>>>,
    failure: Option<Failure>,
    /// By which frames arrive, while there is a link.
    route: Option<Route>,
    is_lost: bool,
    is_reconnection: bool,
    /// The last step was to store a bond, which a reconnection waits for.
    was_storing: bool,
    unix_time: Duration,
    now: Instant,
}

impl Session {
    /// Pairs. Arguments that are refused come out as the first step.
    pub fn pair(options: &Options) -> Self {
        let mut session = Self::new(Machine::pair(options), options.unix_time);
        if options.abilities.has(Abilities::SHARE_SECRET) && options.code.is_none() {
            let mut secret = OobData::zeroed();
            match session.with(|pairing| pairing.issue_oob(&mut SystemRandom, &mut secret)) {
                Some(Ok(())) => session.push(Kind::ShareSecret, 0, secret.expose()),
                Some(Err(error)) => session.fail(error.into()),
                None => {}
            }
        } else if options.code.is_none() && options.abilities.io() != IoCapability::NoInputNoOutput
        {
            session.back_off(options);
        }
        session
    }

    /// Reconnects with the stored bond, and renews it.
    pub fn reconnect(bond: Option<&[u8]>) -> Self {
        let no_bond = || Failure::new(Reason::NoBond, "there is no bond with this peripheral");
        let machine = bond.ok_or_else(no_bond).and_then(Machine::reconnect);
        Self { is_reconnection: true, ..Self::new(machine, Duration::ZERO) }
    }

    fn new(machine: Result<Machine, Failure>, unix_time: Duration) -> Self {
        let (machine, failure) = machine.map_or_else(|it| (None, Some(it)), |it| (Some(it), None));
        Self {
            machine,
            phase: Phase::Unopened(Instant::ZERO),
            due: VecDeque::new(),
            outbox: VecDeque::new(),
            failure,
            route: None,
            is_lost: false,
            is_reconnection: false,
            was_storing: false,
            unix_time,
            now: instant(Duration::ZERO),
        }
    }

    /// Waits before connecting, since an attempt that we broke off would count at the peripheral too.
    fn back_off(&mut self, options: &Options) {
        let Some(machine) = &self.machine else { return };
        let attempts = &machine.borrow_owner().backoff;
        if !backoff::restore(attempts, options.backoff, self.unix_time) {
            // With a date, its wait will end.
            self.due.push_back(backoff::store(attempts, self.unix_time));
        }
        let next = backoff::next_attempt(attempts);
        if next - self.now <= SHORT_WAIT {
            self.phase = Phase::Unopened(next);
        } else if !options.abilities.has(Abilities::JUST_WORKS) {
            let seconds = (next - self.now).as_nanos().div_ceil(1_000_000_000);
            let text = format_args!("too many pairings have failed; try again in {seconds} s");
            self.fail(Failure::new(Reason::BackingOff, text));
        }
    }

    /// Begins on the link that [`Kind::Open`] asked for.
    pub fn start(&mut self, is_l2cap: bool, mtu: u16) {
        let (link, route) = match is_l2cap {
            true => (Link::l2cap(mtu), Route::L2cap),
            false => (Link::gatt(mtu), Route::Notify(PairToCentral)),
        };
        match self.with(|pairing| pairing.start(link)) {
            Some(Ok(())) => self.route = Some(route),
            Some(Err(error)) => self.fail(error.into()),
            None => {}
        }
    }

    /// Takes one notification, or whatever a read of the L2CAP channel gave.
    pub fn receive(&mut self, bytes: &[u8], elapsed: Duration) {
        self.now = instant(elapsed);
        let (now, Some(route)) = (self.now, self.route) else { return };
        self.with(|pairing| pairing.receive(route, bytes, now));
        // A receipt must count even if an Abort comes before the next poll.
        self.collect();
    }

    /// Says that the link is gone. What had arrived before is still given out.
    pub fn link_lost(&mut self) {
        (self.route, self.is_lost) = (None, true);
    }

    /// Gives up. The polls that follow tell a peripheral that is still pairing.
    pub fn cancel(&mut self) {
        if self.is_ready() {
            // The peripheral would log an Abort as a failure.
            self.route = None;
        }
        self.fail(Failure::new(Reason::Closed, "the connection was closed"));
        self.due.clear();
    }

    /// The answer to [`Kind::Compare`].
    pub fn confirm(&mut self, numbers_match: bool) {
        // It is refused only if the pairing has moved on meanwhile.
        self.with(|pairing| pairing.confirm(numbers_match));
    }

    /// The answer to [`Kind::EnterPasskey`], as it was typed. `None` declines.
    pub fn enter_passkey(&mut self, typed: Option<&[u8]>) {
        let Some(typed) = typed else {
            return self.fail(Failure::new(Reason::Declined, "the user gave no passkey"));
        };
        let mut digits = Zeroizing::new(String::with_capacity(typed.len()));
        let typed = str::from_utf8(typed).unwrap_or_default();
        digits.extend(typed.chars().filter(|it| !it.is_whitespace() && *it != '-'));
        let verdict = self.with(|pairing| pairing.enter_passkey(digits.parse()?));
        if verdict == Some(Err(Error::InvalidPasskey)) && self.failure.is_none() {
            self.push(Kind::EnterPasskey, 1, &[]);
        }
    }

    /// Queues a message of at most 512 bytes, and says whether it was taken. Each that is gets its
    /// [`Kind::Sent`] in turn, unless the session fails first.
    pub fn send(&mut self, message: &[u8]) -> bool {
        let is_taken =
            self.is_ready() && self.failure.is_none() && message.len() <= MAX_MESSAGE_LEN;
        self.outbox.extend(is_taken.then(|| message.to_vec().into()));
        is_taken
    }

    /// Fills `out`, of at most 8,160 bytes, with a key that the peripheral gets for the same label.
    /// Says whether it could.
    pub fn export_key(&mut self, label: &[u8], out: &mut [u8]) -> bool {
        self.is_ready() && self.with(|pairing| pairing.export_key(label, out)) == Some(Ok(()))
    }

    /// The next step. Without `has_room` for a message, the peripheral is made to hold it back.
    pub fn poll(&mut self, elapsed: Duration, has_room: bool) -> Step {
        self.now = instant(elapsed);
        let (now, was_storing) = (self.now, mem::take(&mut self.was_storing));
        self.with(|pairing| {
            if was_storing {
                // A new pairing does not wait for this, and refuses it.
                let _ = pairing.bond_stored();
            }
            pairing.handle_timeout(now);
        });
        loop {
            self.collect();
            // What is to be stored goes before the frames that count on it.
            if let Some(step) = self.due.pop_front().or_else(|| self.next_frame()) {
                self.was_storing = step.kind == Kind::StoreBond;
                return step;
            }
            if let Some(failure) = &self.failure {
                self.machine = None;
                return failure.step();
            }
            if !self.advance(has_room) {
                return Step::wait(self.deadline().map(|deadline| deadline - now));
            }
        }
    }

    fn next_frame(&mut self) -> Option<Step> {
        let (mut frame, now) = ([0; MAX_VALUE_LEN], self.now);
        self.route?;
        let (_, len) = self.with(|pairing| pairing.poll_transmit(&mut frame, now))??;
        Some(Step::new(Kind::Transmit, 0, frame.get(..len)?))
    }

    /// Does one thing that needs nothing from outside, and says whether there was any.
    fn advance(&mut self, has_room: bool) -> bool {
        let is_ready = self.is_ready();
        let Some(machine) = &mut self.machine else { return false };
        let pairing = machine.borrow_dependent();
        let (has_work, can_read) = (pairing.pending_work().is_some(), pairing.can_read());
        match self.phase {
            // Going on without a link would only store a bond that the peripheral never gets.
            _ if has_work && (is_ready || !self.is_lost) => machine.compute(),
            _ if is_ready && can_read && (has_room || self.is_lost) => self.read(),
            _ if self.is_lost => self.fail(Failure::new(Reason::LinkLost, "the link was lost")),
            Phase::Unopened(time) if time <= self.now => {
                self.phase = Phase::Handshake;
                self.push(Kind::Open, 0, &[]);
            }
            Phase::AwaitingReply(time) if time <= self.now => self.sent(false),
            Phase::Idle if let Some(message) = self.outbox.pop_front() => {
                self.phase = Phase::Sending;
                if let Some(Err(error)) = self.with(|pairing| pairing.send(&message)) {
                    self.fail(error.into());
                }
            }
            _ => return false,
        }
        true
    }

    fn read(&mut self) {
        let message = self.with(|pairing| Some(Step::new(Kind::Message, 0, pairing.read()?)));
        let Some(message) = message.flatten() else { return };
        if matches!(self.phase, Phase::AwaitingReply(_)) {
            self.sent(true);
        }
        self.due.push_back(message);
    }

    fn sent(&mut self, is_proved: bool) {
        self.phase = Phase::Idle;
        self.push(Kind::Sent, is_proved.into(), &[]);
    }

    fn deadline(&self) -> Option<Instant> {
        let own = match self.phase {
            Phase::Unopened(time) | Phase::AwaitingReply(time) => Some(time),
            _ => None,
        };
        self.machine.as_ref()?.borrow_dependent().deadline().into_iter().chain(own).min()
    }

    /// Turns what the pairing has to say into steps.
    fn collect(&mut self) {
        while let Some(event) = self.with(|pairing| pairing.poll_event()).flatten() {
            self.act_on(event);
        }
        let Some(machine) = self.machine.as_ref().filter(|_| self.failure.is_none()) else {
            return;
        };
        match (self.phase, machine.borrow_dependent().delivery()) {
            (_, Delivery::Pending) => {}
            (Phase::Confirming, _) => {
                // Until now the old bond was the one that the peripheral surely had.
                if machine.has_bond() {
                    self.store_new_bond();
                }
                self.become_ready();
            }
            (Phase::Sending, Delivery::Confirmed) => self.sent(true),
            (Phase::Sending, Delivery::Unknown) => {
                self.phase = Phase::AwaitingReply(self.now + REPLY_WAIT);
            }
            _ => {}
        }
    }

    fn act_on(&mut self, event: Event) {
        let Some(machine) = &self.machine else { return };
        match event {
            Event::ShowPasskey(passkey) => self.prompt(Kind::ShowPasskey, passkey),
            Event::Compare(number) => self.prompt(Kind::Compare, number),
            Event::EnterPasskey => self.push(Kind::EnterPasskey, 0, &[]),
            Event::StoreBackoff => {
                let date = self.unix_time + (self.now - instant(Duration::ZERO));
                self.due.push_back(backoff::store(&machine.borrow_owner().backoff, date));
            }
            Event::StoreBond if let Some(bond) = machine.borrow_dependent().bond_to_store() => {
                self.push(Kind::StoreBond, 0, bond.as_bytes());
            }
            Event::Complete => {
                self.phase = Phase::Confirming;
                // A first bond is stored before our check goes, so the peripheral never has it alone.
                if !machine.has_bond() {
                    self.store_new_bond();
                }
            }
            // Outside a pairing there is nothing to decline.
            Event::Failed(Error::PeerRefused(CANCELLED))
                if self.is_reconnection || self.is_ready() =>
            {
                self.fail(Failure::new(Reason::LinkLost, "the peripheral closed the connection"));
            }
            Event::Failed(error) => self.fail(error.into()),
            _ => {}
        }
    }

    fn store_new_bond(&mut self) {
        if let Some(bond) = self.with(|pairing| pairing.new_bond()).flatten() {
            self.push(Kind::StoreBond, 0, bond.as_bytes());
        }
    }

    fn become_ready(&mut self) {
        let Some(outcome) = self.with(|pairing| pairing.outcome()).flatten() else { return };
        let method = match outcome.method {
            Method::JustWorks => 0,
            Method::NumericComparison => 1,
            Method::Passkey => 2,
            Method::PrintedSecret => 4,
            _ => 3,
        };
        self.phase = Phase::Idle;
        self.push(Kind::Ready, method, outcome.kem.name().as_bytes());
    }

    fn prompt(&mut self, kind: Kind, digits: Digits) {
        let mut text = Zeroizing::new(String::with_capacity(digits.count().into()));
        let _ = write!(text, "{digits}");
        self.push(kind, 0, text.as_bytes());
    }

    /// The first failure is the one that is reported.
    fn fail(&mut self, failure: Failure) {
        self.failure.get_or_insert(failure);
        self.with(|pairing| pairing.cancel());
        self.due.retain(|step| !step.is_prompt());
        self.outbox.clear();
    }

    fn is_ready(&self) -> bool {
        matches!(self.phase, Phase::Idle | Phase::Sending | Phase::AwaitingReply(_))
    }

    fn push(&mut self, kind: Kind, number: u32, bytes: &[u8]) {
        self.due.push_back(Step::new(kind, number, bytes));
    }

    fn with<R>(&mut self, call: impl FnOnce(&mut Pairing) -> R) -> Option<R> {
        Some(self.machine.as_mut()?.with_dependent_mut(|_, pairing| call(pairing)))
    }
}
