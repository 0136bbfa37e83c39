//! Commit and reveal, and then the key checks: authentication stages 1 and 2 (Vol 2 Part H 7.2,
//! 7.3; Vol 3 Part H 2.3.5.6).
//!
//! Every pairing here runs this one script, with its own functions and its own framing. Values are
//! in the order in which they are hashed.

#[cfg(test)]
mod odds;

use pqair_crypto::{Random, Secret};
use pqair_time::{Duration, Instant};

use crate::backoff::Attempt;
use crate::bytes::{array_at, copy, copy_reversed, reversed, same};
use crate::capabilities::Capabilities;
use crate::digits::{MILLION, Notation};
use crate::error::ensure;
use crate::oob::Oob;
use crate::queue::Queue;
use crate::role::ByRole;
use crate::status::Status;
use crate::{Backoff, Digits, Error, Event, Method, Role};

/// A commitment, a nonce or a key check.
pub(crate) type Value = [u8; 16];

/// One round for each bit of a number below a million.
const PASSKEY_ROUNDS: usize = 20;

/// A protocol's hash functions, bound to the keys that were exchanged.
pub(crate) trait Functions {
    fn commitment(&self, sender: Role, nonce: &Value, z: u8) -> Value;
    fn comparison(&self, nonces: ByRole<&Value>) -> u32;
    fn check(&self, sender: Role, nonces: ByRole<&Value>, r: &Value) -> Value;
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Message {
    Commitment,
    Nonce,
    Check,
}

/// What one step did.
pub(crate) enum Progress {
    Send(Message, Value),
    Verified(Message),
    AskedUser,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum User {
    NotAsked,
    Asked,
    Done,
}

/// Where protocols differ in the script.
#[derive(Clone, Copy)]
pub(crate) struct Rules {
    pub(crate) first_check: Role,
    pub(crate) notation: Notation,
    /// Begins each of our nonces, to say something that the checks then cover.
    pub(crate) nonce_mark: Option<[u8; 4]>,
    /// Whether the same mark on the peer's nonce shows a downgrade.
    pub(crate) mark_is_downgrade: bool,
    /// How long a passkey may be shown, however lively the peer. A party in the middle that kept
    /// it there could learn it from the user's repeated tries on the other device.
    pub(crate) passkey_lifetime: Duration,
}

impl Rules {
    pub(crate) const STANDARD: Self = Self {
        first_check: Role::Initiator,
        notation: Notation::Plain,
        nonce_mark: None,
        mark_is_downgrade: false,
        passkey_lifetime: Duration::from_secs(60),
    };
}

pub(crate) struct Association<'a> {
    role: Role,
    rules: Rules,
    method: Method,
    types_passkey: bool,
    user: User,
    attempt: Attempt<'a>,
    step: usize,
    inbox: Queue<Value, 2>,
    peer_commitment: Value,
    nonces: ByRole<Secret<16>>,
    /// The R in each end's key check: the passkey, or the other end's randomiser, or zero.
    r: ByRole<Secret<16>>,
}

impl<'a> Association<'a> {
    pub(crate) const fn new(role: Role) -> Self {
        Self {
            role,
            rules: Rules::STANDARD,
            method: Method::JustWorks,
            types_passkey: false,
            user: User::Done,
            attempt: Attempt::NONE,
            step: 0,
            inbox: Queue::new(),
            peer_commitment: [0; 16],
            nonces: ByRole { initiator: Secret::zeroed(), responder: Secret::zeroed() },
            r: ByRole { initiator: Secret::zeroed(), responder: Secret::zeroed() },
        }
    }

    pub(crate) fn begin(&mut self, method: Method, ends: ByRole<Capabilities>, rules: Rules) {
        self.rules = rules;
        self.method = method;
        self.types_passkey = ends[self.role].types_passkey(ends[self.role.peer()]);
        if method.uses_digits() {
            self.user = User::NotAsked;
        }
    }

    /// Once nothing else stands against the pairing, counts it if it is a chance to guess.
    pub(crate) fn count_attempt(
        &mut self,
        backoff: &'a Backoff,
        now: Instant,
        status: &mut Status,
    ) -> Result<(), Error> {
        if self.method.uses_digits() {
            self.attempt = Attempt::begin(backoff, now)?;
            status.report_backoff_change();
        }
        Ok(())
    }

    pub(crate) fn passkey_len(&self) -> u8 {
        self.rules.notation.len()
    }

    /// Whether the peer's last nonce begins as ours do.
    pub(crate) fn peer_bears_mark(&self) -> bool {
        self.rules.nonce_mark.is_some_and(|mark| self.nonces()[self.role.peer()].starts_with(&mark))
    }

    pub(crate) fn method(&self) -> Method {
        self.method
    }

    /// The last round's nonces.
    pub(crate) fn nonces(&self) -> ByRole<&Value> {
        ByRole {
            initiator: self.nonces.initiator.expose(),
            responder: self.nonces.responder.expose(),
        }
    }

    pub(crate) fn is_finished(&self) -> bool {
        self.turn(self.step).is_none()
    }

    /// Who sends what at `step`.
    #[inline(never)]
    fn turn(&self, step: usize) -> Option<(Role, Message)> {
        const ROUND: [(Role, Message); 4] = [
            (Role::Initiator, Message::Commitment),
            (Role::Responder, Message::Commitment),
            (Role::Initiator, Message::Nonce),
            (Role::Responder, Message::Nonce),
        ];
        let (skipped, rounds) = match self.method {
            Method::Passkey => (0, PASSKEY_ROUNDS),
            Method::JustWorks | Method::NumericComparison => (1, 1),
            Method::OutOfBand | Method::PrintedSecret => (2, 1),
        };
        match (step + skipped).checked_sub(rounds * ROUND.len()) {
            None => ROUND.get((step + skipped) % ROUND.len()).copied(),
            Some(0) => Some((self.rules.first_check, Message::Check)),
            Some(1) => Some((self.rules.first_check.peer(), Message::Check)),
            Some(_) => None,
        }
    }

    /// Keeps a message of the peer's for [`advance`](Self::advance).
    pub(crate) fn deliver(&mut self, message: Message, value: Value) -> Result<(), Error> {
        let next = self.turn(self.step + self.inbox.len());
        ensure(next == Some((self.role.peer(), message)), Error::OutOfTurn)?;
        self.inbox.push(value);
        Ok(())
    }

    /// Whether the script stands at the point where it needs the user.
    fn needs_user(&self) -> bool {
        self.user != User::Done && (self.method == Method::Passkey || self.is_at_checks())
    }

    /// Only the checks need the shared secret.
    pub(crate) fn is_at_checks(&self) -> bool {
        matches!(self.turn(self.step), Some((_, Message::Check)))
    }

    /// Whether all of the peer's messages have arrived, verified or not.
    pub(crate) fn has_heard_all(&self) -> bool {
        self.turn(self.step + self.inbox.len()).is_none()
    }

    /// Runs the script for a secret that both ends hold already.
    pub(crate) fn begin_with_secret(&mut self, rules: Rules) {
        self.rules = rules;
        self.method = Method::OutOfBand;
    }

    #[inline(never)]
    pub(crate) fn has_work(&self) -> bool {
        match self.turn(self.step) {
            Some(_) if self.needs_user() => self.user == User::NotAsked,
            Some((sender, _)) => sender == self.role || !self.inbox.is_empty(),
            None => false,
        }
    }

    /// Takes one step, if [`has_work`](Self::has_work).
    pub(crate) fn advance(
        &mut self,
        functions: &dyn Functions,
        random: &mut dyn Random,
        status: &mut Status,
    ) -> Result<Progress, Error> {
        if self.needs_user() {
            let prompt = self.ask_user(functions, random)?;
            if let Event::ShowPasskey(_) = prompt {
                status.limit_to(self.rules.passkey_lifetime);
            }
            status.report(prompt);
            return Ok(Progress::AskedUser);
        }
        let (sender, message) = self.turn(self.step).ok_or(Error::CallOutOfOrder)?;
        let progress = if sender == self.role {
            Progress::Send(message, self.make(message, functions, random)?)
        } else {
            let value = self.inbox.pop().ok_or(Error::CallOutOfOrder)?;
            self.verify(message, value, functions)?;
            Progress::Verified(message)
        };
        self.step += 1;
        if self.is_finished() && self.attempt.succeed() {
            status.report_backoff_change();
        }
        Ok(progress)
    }

    fn ask_user(
        &mut self,
        functions: &dyn Functions,
        random: &mut dyn Random,
    ) -> Result<Event, Error> {
        self.user = User::Asked;
        if self.method == Method::NumericComparison {
            let number = functions.comparison(self.nonces()) % MILLION;
            return Ok(Event::Compare(self.rules.notation.comparison(number)));
        }
        if self.types_passkey {
            return Ok(Event::EnterPasskey);
        }
        let mut drawn = Secret::zeroed();
        random.fill(drawn.expose_mut())?;
        // Scaling, unlike a remainder, takes the same time for every value.
        let passkey = (u64::from(u32::from_le_bytes(*drawn.expose())) * u64::from(MILLION)) >> 32;
        self.set_passkey(passkey as u32);
        Ok(Event::ShowPasskey(self.rules.notation.passkey(passkey as u32)))
    }

    fn commits(&self, role: Role) -> bool {
        match self.method {
            Method::Passkey => true,
            Method::JustWorks | Method::NumericComparison => role == Role::Responder,
            Method::OutOfBand | Method::PrintedSecret => false,
        }
    }

    /// The last input of a commitment: this round's bit of the passkey, lowest first.
    fn z(&self) -> u8 {
        if self.method != Method::Passkey {
            return 0;
        }
        let passkey = u32::from_be_bytes(array_at(self.r.initiator.expose(), 12));
        0x80 | (passkey.wrapping_shr(self.step as u32 / 4) & 1) as u8
    }

    fn make(
        &mut self,
        message: Message,
        functions: &dyn Functions,
        random: &mut dyn Random,
    ) -> Result<Value, Error> {
        let own = self.role;
        let first_use = if self.commits(own) { Message::Commitment } else { Message::Nonce };
        if message == first_use {
            let nonce = self.nonces[own].expose_mut();
            random.fill(nonce)?;
            if let Some(mark) = &self.rules.nonce_mark {
                copy(nonce, mark);
            }
        }
        Ok(match message {
            Message::Commitment => functions.commitment(own, self.nonces[own].expose(), self.z()),
            Message::Nonce => *self.nonces[own].expose(),
            Message::Check => functions.check(own, self.nonces(), self.r[own].expose()),
        })
    }

    fn verify(
        &mut self,
        message: Message,
        value: Value,
        functions: &dyn Functions,
    ) -> Result<(), Error> {
        let peer = self.role.peer();
        match message {
            Message::Commitment => self.peer_commitment = value,
            Message::Nonce => {
                if self.commits(peer) {
                    let expected = functions.commitment(peer, &value, self.z());
                    ensure(same(&expected, &self.peer_commitment), Error::CommitmentMismatch)?;
                }
                *self.nonces[peer].expose_mut() = value;
                let is_downgrade = self.rules.mark_is_downgrade && self.peer_bears_mark();
                ensure(!is_downgrade, Error::Downgrade)?;
            }
            Message::Check => {
                let expected = functions.check(peer, self.nonces(), self.r[peer].expose());
                ensure(same(&expected, &value), Error::KeyMismatch)?;
            }
        }
        Ok(())
    }

    /// `Ok` if the user has been asked the question of `method`, and has not answered.
    fn expect_answer(&self, method: Method) -> Result<(), Error> {
        ensure(self.user == User::Asked && self.method == method, Error::CallOutOfOrder)
    }

    /// Takes the user's answer to the comparison, and says whether the pairing may go on.
    pub(crate) fn confirm(&mut self, numbers_match: bool) -> Result<bool, Error> {
        self.expect_answer(Method::NumericComparison)?;
        if numbers_match {
            self.user = User::Done;
        }
        Ok(numbers_match)
    }

    /// Takes what the user typed, and says whether the pairing may go on: not if it is reused.
    pub(crate) fn enter_passkey(
        &mut self,
        typed: Digits,
        status: &mut Status,
    ) -> Result<bool, Error> {
        self.expect_answer(Method::Passkey)?;
        let passkey = self.rules.notation.read_passkey(typed)?;
        let is_new = self.attempt.spend_passkey(passkey);
        if is_new {
            self.set_passkey(passkey);
            status.report_backoff_change();
        }
        Ok(is_new)
    }

    fn set_passkey(&mut self, passkey: u32) {
        *self.r.initiator.expose_mut() = u128::from(passkey).to_be_bytes();
        *self.r.responder.expose_mut() = u128::from(passkey).to_be_bytes();
        self.user = User::Done;
    }

    /// Holds the peer's key to the standard's out-of-band commitment, and takes up the randomisers.
    /// `commit` is f1 or f4 over one end's key and a randomiser.
    pub(crate) fn use_standard_oob(
        &mut self,
        oob: &Oob,
        commit: impl Fn(Role, &Value) -> Value,
    ) -> Result<(), Error> {
        for issuer in [Role::Initiator, Role::Responder] {
            let Some(data) = oob.issued_by(issuer) else { continue };
            let r = self.r[issuer.peer()].expose_mut();
            copy_reversed(r, data);
            if issuer != self.role {
                let committed: Value = reversed(array_at(data, 0));
                ensure(same(&commit(issuer, r), &committed), Error::CommitmentMismatch)?;
            }
        }
        Ok(())
    }

    #[inline(never)]
    pub(crate) fn wipe(&mut self) {
        for role in [Role::Initiator, Role::Responder] {
            self.nonces[role].wipe();
            self.r[role].wipe();
        }
        self.user = User::Done;
        self.attempt = Attempt::NONE;
    }
}
