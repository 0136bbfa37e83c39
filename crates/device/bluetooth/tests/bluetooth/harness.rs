//! Two ends, their users and the wire between them.

use pqair_bluetooth::{
    Backoff, Digits, Error, Event, Handshake, IoCapability, Kems, Method, OobData, Policy, Role,
    Work,
};
use pqair_crypto::hybrid::{p256_ml_kem_512, p256_ml_kem_768, x25519_ml_kem_768};
use pqair_crypto::kem::{Decapsulator, Encapsulator, KemId};
use pqair_crypto::ml_kem::{ml_kem_512, ml_kem_768, ml_kem_1024};
use pqair_crypto::{Random, RandomError, dh_kem};
use pqair_testkit::Seeded;
use pqair_time::Instant;

pub const ROLES: [Role; 2] = [Role::Initiator, Role::Responder];
pub const METHODS: [Method; 4] =
    [Method::JustWorks, Method::NumericComparison, Method::Passkey, Method::OutOfBand];
pub const AUTHENTICATED_METHODS: [Method; 3] =
    [Method::NumericComparison, Method::Passkey, Method::OutOfBand];

pub static KEMS: [(&dyn Decapsulator, &dyn Encapsulator); 7] = [
    (&ml_kem_512::SMALL_DECAPSULATOR, &ml_kem_512::SMALL_ENCAPSULATOR),
    (&ml_kem_768::SMALL_DECAPSULATOR, &ml_kem_768::SMALL_ENCAPSULATOR),
    (&ml_kem_1024::SMALL_DECAPSULATOR, &ml_kem_1024::SMALL_ENCAPSULATOR),
    (&dh_kem::x25519::DECAPSULATOR, &dh_kem::x25519::ENCAPSULATOR),
    (&p256_ml_kem_512::SMALL_DECAPSULATOR, &p256_ml_kem_512::SMALL_ENCAPSULATOR),
    (&p256_ml_kem_768::SMALL_DECAPSULATOR, &p256_ml_kem_768::SMALL_ENCAPSULATOR),
    (&x25519_ml_kem_768::SMALL_DECAPSULATOR, &x25519_ml_kem_768::SMALL_ENCAPSULATOR),
];

pub fn all_kems() -> impl Iterator<Item = KemId> {
    KEMS.iter().map(|(kem, _)| kem.info().id)
}

/// The decapsulators for an initiator, or the encapsulators for a responder.
pub fn kems(role: Role, ids: &[KemId]) -> Kems<'static> {
    let pairs = ids.iter().map(|id| KEMS.iter().find(|(kem, _)| kem.info().id == *id).unwrap());
    match role {
        Role::Initiator => Kems::Decapsulators(pairs.map(|pair| pair.0).collect::<Vec<_>>().leak()),
        Role::Responder => Kems::Encapsulators(pairs.map(|pair| pair.1).collect::<Vec<_>>().leak()),
    }
}

/// Not zeros, so that a stale byte shows.
pub fn buffer(len: usize) -> &'static mut [u8] {
    vec![0xa5; len].leak()
}

/// That of a device which has never failed.
pub fn backoff() -> &'static Backoff {
    Box::leak(Box::default())
}

/// A policy that leads to `method`. For a passkey, the initiator's user types.
pub fn policy(method: Method, role: Role) -> Policy {
    Policy::new(match (method, role) {
        (Method::NumericComparison, _) => IoCapability::DisplayYesNo,
        (Method::Passkey, Role::Initiator) => IoCapability::KeyboardOnly,
        (Method::Passkey, Role::Responder) => IoCapability::DisplayOnly,
        _ => IoCapability::NoInputNoOutput,
    })
}

/// A seeded generator that keeps what it gave, and can fail at one call.
pub struct Generator {
    stream: Seeded,
    pub drawn: Vec<Vec<u8>>,
    pub fails_at: Option<usize>,
    /// Gives consecutive bytes from this one on, as the manual's examples do.
    pub counts_from: Option<u8>,
    /// Makes its end show this passkey.
    pub passkey: Option<u32>,
}

impl Generator {
    pub fn new(seed: u64) -> Self {
        let (drawn, fails_at, counts_from, passkey) = Default::default();
        Self { stream: Seeded::new(seed), drawn, fails_at, counts_from, passkey }
    }
}

impl Random for Generator {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        if self.fails_at == Some(self.drawn.len()) {
            return Err(RandomError);
        }
        match &mut self.counts_from {
            Some(next) => out.fill_with(|| {
                *next += 1;
                *next - 1
            }),
            None => self.stream.fill(out),
        }
        if let (Some(passkey), 4) = (self.passkey, out.len()) {
            out.copy_from_slice(&(u64::from(passkey) << 32).div_ceil(1_000_000).to_le_bytes()[..4]);
        }
        self.drawn.push(out.to_vec());
        Ok(())
    }
}

/// A handshake with its protocol's way to send and receive.
pub trait Wired: Handshake {
    type Message: Clone;

    fn send(&mut self, now: Instant) -> Option<Self::Message>;
    fn deliver(&mut self, message: &Self::Message, now: Instant);
    fn bytes(message: &mut Self::Message) -> &mut Vec<u8>;
}

/// One end, and all that it has told its caller.
pub struct End<H> {
    pub handshake: H,
    pub random: Generator,
    pub events: Vec<Event>,
    pub work: Vec<Work>,
}

impl<H: Wired> End<H> {
    pub fn new(handshake: H, seed: u64) -> Self {
        Self { handshake, random: Generator::new(seed), events: Vec::new(), work: Vec::new() }
    }

    /// Runs until it needs input, and returns what it sent.
    pub fn run(&mut self, now: Instant) -> Vec<H::Message> {
        let mut sent = Vec::new();
        loop {
            sent.extend(std::iter::from_fn(|| self.handshake.send(now)));
            self.events.extend(std::iter::from_fn(|| self.handshake.poll_event()));
            let Some(work) = self.handshake.pending_work() else { return sent };
            self.work.push(work);
            self.handshake.compute(&mut self.random, &mut [0; 4096]);
        }
    }

    pub fn is_complete(&self) -> bool {
        self.events.last() == Some(&Event::Complete)
    }

    pub fn failure(&self) -> Option<Error> {
        self.events.iter().find_map(|event| match event {
            Event::Failed(error) => Some(*error),
            _ => None,
        })
    }

    pub fn shown(&self) -> Option<Digits> {
        self.events.iter().find_map(|event| match event {
            Event::Compare(digits) | Event::ShowPasskey(digits) => Some(*digits),
            _ => None,
        })
    }

    /// Answers as a careful user would, who sees `seen` on the other device.
    pub fn answer(&mut self, seen: Option<Digits>) -> bool {
        let Some(seen) = seen else { return false };
        self.handshake.confirm(self.shown() == Some(seen)).is_ok()
            || self.handshake.enter_passkey(seen).is_ok()
    }

    /// Issues out-of-band data, and carries it to `other`.
    pub fn carry_oob_to(&mut self, other: &mut Self) -> [u8; 32] {
        let mut data = OobData::zeroed();
        self.handshake.issue_oob(&mut self.random, &mut data).unwrap();
        let copy = *data.expose();
        other.handshake.accept_oob(&mut data).unwrap();
        copy
    }
}

pub struct Pair<H: Wired> {
    pub a: End<H>,
    pub b: End<H>,
    pub now: Instant,
    /// Everything that was sent, before any tampering.
    pub log: Vec<(Role, H::Message)>,
}

impl<H: Wired> Pair<H> {
    pub fn new(a: H, b: H) -> Self {
        Self { a: End::new(a, 1), b: End::new(b, 2), now: Instant::ZERO, log: Vec::new() }
    }

    pub fn end(&mut self, role: Role) -> &mut End<H> {
        if role == Role::Initiator { &mut self.a } else { &mut self.b }
    }

    /// Carries messages until both ends are quiet. `wire` is given each one's number and sender,
    /// and returns what arrives.
    pub fn exchange(&mut self, wire: &mut impl FnMut(usize, Role, H::Message) -> Vec<H::Message>) {
        let now = self.now;
        let mut in_flight = std::collections::VecDeque::new();
        for role in [Role::Initiator, Role::Responder] {
            in_flight.extend(self.end(role).run(now).into_iter().map(|message| (role, message)));
        }
        while let Some((sender, message)) = in_flight.pop_front() {
            self.log.push((sender, message.clone()));
            assert!(self.log.len() < 20_000, "the two ends never fall quiet");
            for arrived in wire(self.log.len() - 1, sender, message) {
                let receiver = self.end(sender.peer());
                receiver.handshake.deliver(&arrived, now);
                in_flight.extend(receiver.run(now).into_iter().map(|reply| (sender.peer(), reply)));
            }
        }
    }

    /// Runs with nobody to answer questions, and without letting time pass.
    pub fn run_unattended(&mut self) {
        self.exchange(&mut |_, _, message| vec![message]);
    }

    /// Runs to the end, with a user, and with time passing whenever nothing else does.
    pub fn run_over(&mut self, mut wire: impl FnMut(usize, Role, H::Message) -> Vec<H::Message>) {
        loop {
            self.exchange(&mut wire);
            if self.a.answer(self.b.shown()) | self.b.answer(self.a.shown()) {
                continue;
            }
            let deadlines = [self.a.handshake.deadline(), self.b.handshake.deadline()];
            let Some(deadline) = deadlines.into_iter().flatten().min() else { return };
            assert!(deadline > self.now, "a deadline has passed and was not acted on");
            self.now = deadline;
            self.a.handshake.handle_timeout(deadline);
            self.b.handshake.handle_timeout(deadline);
        }
    }

    pub fn run(&mut self) {
        self.run_over(|_, _, message| vec![message]);
    }

    /// Runs with message number `target` replaced by what `replace` makes of it.
    pub fn run_replacing(
        &mut self,
        target: usize,
        replace: impl Fn(H::Message) -> Vec<H::Message>,
    ) {
        self.run_over(
            |number, _, message| if number == target { replace(message) } else { vec![message] },
        );
    }

    /// Runs with the bytes of message number `target` edited.
    pub fn run_editing(&mut self, target: usize, edit: impl Fn(&mut Vec<u8>)) {
        self.run_replacing(target, |mut message| {
            edit(H::bytes(&mut message));
            vec![message]
        });
    }

    /// Runs over a wire that now and then drops, repeats, delays, cuts, extends or changes a message.
    pub fn run_damaged(&mut self, seed: u64, one_in: usize) {
        let mut dice = Seeded::new(seed);
        let mut delayed = [None, None];
        self.run_over(|_, sender, mut message| {
            let delayed: &mut Option<H::Message> = &mut delayed[sender as usize];
            let bytes = H::bytes(&mut message);
            let at = dice.below(bytes.len().max(1));
            match dice.below(7 * one_in) {
                0 => return vec![],
                1 => return vec![message.clone(), message],
                2 => return delayed.replace(message).into_iter().collect(),
                3 => bytes.truncate(at),
                4 => bytes.extend(dice.bytes(1 + at * 30)),
                5 => bytes.iter_mut().skip(at).take(1).for_each(|byte| *byte = dice.word() as u8),
                6 => *bytes = dice.bytes(at),
                _ => {}
            }
            [Some(message), delayed.take()].into_iter().flatten().collect()
        });
    }

    pub fn both_complete(&self) -> bool {
        self.a.is_complete() && self.b.is_complete()
    }

    #[track_caller]
    pub fn assert_complete(&self) {
        assert!(self.both_complete(), "{:?} and {:?}", self.a.events, self.b.events);
    }

    pub fn failures(&self) -> [Option<Error>; 2] {
        [self.a.failure(), self.b.failure()]
    }
}

/// A party in the middle runs an honest handshake with each victim: `left.a` and `right.b`.
/// The user looks only at the victims. The party agrees to everything, and guesses the passkey.
fn run_with_party_in_the_middle<H: Wired>(left: &mut Pair<H>, right: &mut Pair<H>) {
    for _ in 0..3 {
        left.run_unattended();
        right.run_unattended();
        let guess = left.b.shown();
        left.b.answer(guess);
        right.a.answer(right.a.shown().or(guess));
        left.a.answer(right.b.shown());
        right.b.answer(left.a.shown());
    }
    left.run_unattended();
    right.run_unattended();
}

/// Checks that only Just Works lets a party in the middle through, and says so.
pub fn assert_two_pairings_are_caught<H: Wired>(
    unstarted: impl Fn(Method) -> Pair<H>,
    start: impl Fn(Pair<H>) -> Pair<H>,
) {
    for method in METHODS {
        let (mut left, mut right) = (unstarted(method), unstarted(method));
        right.a.random = Generator::new(3);
        right.b.random = Generator::new(4);
        if method == Method::OutOfBand {
            // The victims' data passes the party by, so it makes up its own.
            right.b.carry_oob_to(&mut left.a);
            left.b.carry_oob_to(&mut right.a);
        }
        let (mut left, mut right) = (start(left), start(right));
        run_with_party_in_the_middle(&mut left, &mut right);
        if method == Method::JustWorks {
            assert!(left.both_complete() && right.both_complete());
            assert!(!left.a.handshake.outcome().unwrap().is_authenticated());
        } else {
            assert!(left.a.failure().is_some() && right.b.failure().is_some(), "{method:?}");
        }
    }
}

/// Lets each end's generator fail at each of its calls in turn.
pub fn fail_each_random_call<H: Wired>(make: impl Fn() -> Pair<H>) {
    for role in [Role::Initiator, Role::Responder] {
        let mut honest = make();
        let already_drawn = honest.end(role).random.drawn.len();
        honest.run();
        for call in already_drawn..honest.end(role).random.drawn.len() {
            let mut pair = make();
            pair.end(role).random.fails_at = Some(call);
            pair.run();
            let error = pair.end(role).failure().expect("it fails");
            assert_eq!(error, RandomError.into());
            assert_eq!(error.blame(), pqair_crypto::Blame::System);
            assert!(!pair.end(role.peer()).is_complete());
        }
    }
}

/// Starts a script of `tests/python`, with pipes to and from it.
pub fn python_script(name: &str, arguments: &[&str]) -> std::process::Child {
    use std::process::Stdio;
    let path = format!("{}/tests/python/{name}", env!("CARGO_MANIFEST_DIR"));
    let mut python = pqair_testkit::python();
    python.args(["-B", &path]).args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped());
    python.spawn().expect("`cargo xtask interop` installs Python")
}

/// Checks that a page of the manual shows each of `lines`, white space aside.
#[track_caller]
pub fn assert_page_shows(page: &str, lines: &[String]) {
    let squeeze = |text: &str| text.split_whitespace().collect::<String>();
    let page = squeeze(page);
    let missing: Vec<_> = lines.iter().filter(|line| !page.contains(&squeeze(line))).collect();
    assert!(missing.is_empty(), "the page lacks {missing:#?}");
}
