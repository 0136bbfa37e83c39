//! The odds of a party in the middle, found by playing every strategy against the real script.
//!
//! The hash functions are ideal ones over a few values. The party has exchanged keys with each
//! victim, so it wins once they reach their checks. It may send any commitment or nonce to either at
//! any time, and it learns from all that they send and from their failures.

use std::collections::HashMap;
use std::vec::Vec;

use pqair_crypto::RandomError;

use super::*;
use crate::IoCapability::{DisplayOnly, DisplayYesNo, KeyboardOnly};
use crate::Policy;
use crate::Role::{Initiator, Responder};

const ROLES: [[Role; 2]; 4] =
    [[Initiator, Responder], [Responder, Initiator], [Initiator; 2], [Responder; 2]];

/// The inputs of a commitment, of which a flawed twin leaves one out.
#[derive(Clone, Copy)]
enum Input {
    Transcript,
    Sender,
    Nonce,
    Bit,
}

struct Ideal {
    /// It differs for the two victims, since their keys do.
    transcript: u8,
    game: Game,
}

impl Functions for Ideal {
    fn commitment(&self, sender: Role, nonce: &Value, z: u8) -> Value {
        let mut inputs = array_at(&[self.transcript, sender as u8, nonce[0], z], 0);
        self.game.flaw.inspect(|input| inputs[*input as usize] = 0);
        inputs
    }

    fn comparison(&self, nonces: ByRole<&Value>) -> u32 {
        ((self.transcript + nonces.initiator[0] + nonces.responder[0]) % self.game.numbers).into()
    }

    fn check(&self, _: Role, _: ByRole<&Value>, _: &Value) -> Value {
        unreachable!("the game ends before the checks")
    }
}

/// What chance has dealt one victim. Only the first draws the passkey, and the second types it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Luck {
    nonce: u8,
    passkey: u8,
}

impl Random for Luck {
    fn fill(&mut self, out: &mut [u8]) -> Result<(), RandomError> {
        let drawn = (u64::from(self.passkey) << 32).div_ceil(MILLION.into());
        let value = if out.len() == 4 { drawn } else { self.nonce.into() };
        out.fill(0);
        copy(out, &value.to_le_bytes());
        Ok(())
    }
}

/// Each victim's luck and what it has been sent, with `true` for a commitment.
type World = [(Luck, Vec<(bool, Value)>); 2];

/// What the party can tell of one victim.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
struct View {
    /// Each nonce, and the commitment that it opens.
    opened: Vec<(Value, Value)>,
    number: Option<u32>,
    is_through: bool,
    has_failed: bool,
}

#[derive(Clone, Copy)]
enum Move {
    Commit {
        nonce: u8,
        z: u8,
    },
    /// Sends the latest commitment of this victim, unopened.
    Copy(usize),
    Reveal(u8),
}

#[derive(Clone, Copy)]
struct Game {
    method: Method,
    /// How many numbers there are to compare or to type.
    numbers: u8,
    roles: [Role; 2],
    /// How many of the victims the party must get through.
    needed: usize,
    flaw: Option<Input>,
}

impl Game {
    fn comparison(numbers: u8, roles: [Role; 2]) -> Self {
        Self { method: Method::NumericComparison, numbers, roles, needed: 2, flaw: None }
    }

    fn passkey(bits: u8, roles: [Role; 2], needed: usize) -> Self {
        Self { method: Method::Passkey, numbers: 1 << bits, roles, needed, flaw: None }
    }

    /// In how many of the equally likely worlds the best strategy wins, and how many there are.
    fn odds(self) -> (usize, usize) {
        let lucks = |number| match self.method {
            Method::Passkey => Vec::from([[Luck { nonce: 0, passkey: number }; 2]]),
            _ => (0..self.numbers)
                .map(|other| [number, other].map(|nonce| Luck { nonce, passkey: 0 }))
                .collect(),
        };
        let worlds = (0..self.numbers).flat_map(lucks).map(|both| both.map(|it| (it, Vec::new())));
        let worlds: Vec<World> = worlds.collect();
        (self.wins(worlds.clone(), &mut HashMap::new()), worlds.len())
    }

    /// The party learns which of `worlds` are still possible, and plays on in those.
    fn wins(self, worlds: Vec<World>, known: &mut HashMap<Vec<World>, usize>) -> usize {
        if let Some(wins) = known.get(&worlds) {
            return *wins;
        }
        let mut alike = HashMap::<_, Vec<_>>::new();
        for world in &worlds {
            let views = [0, 1].map(|victim| self.run(world, victim).0);
            alike.entry(views).or_default().push(world.clone());
        }
        let wins = alike.iter().map(|(views, worlds)| self.best(views, worlds, known)).sum();
        *known.entry(worlds).or_insert(wins)
    }

    fn best(
        self,
        views: &[View; 2],
        worlds: &[World],
        known: &mut HashMap<Vec<World>, usize>,
    ) -> usize {
        // The user says yes to equal numbers only.
        if views.iter().filter(|view| view.is_through).count() >= self.needed {
            return if views[0].number == views[1].number { worlds.len() } else { 0 };
        }
        let mut best = 0;
        for victim in (0..2).filter(|it| !views[*it].is_through && !views[*it].has_failed) {
            for sent in self.moves() {
                let after: Vec<_> = worlds.iter().map(|it| self.play(it, victim, sent)).collect();
                // A message that always fails teaches nothing.
                if after.iter().any(|world| !self.run(world, victim).0.has_failed) {
                    best = best.max(self.wins(after, known));
                }
            }
        }
        best
    }

    fn moves(self) -> impl Iterator<Item = Move> {
        let (nonces, zs) = match self.method {
            Method::Passkey => (0..1, 0x80..=0x81),
            _ => (0..self.numbers, 0..=0),
        };
        let commitments = nonces
            .clone()
            .flat_map(move |nonce| zs.clone().map(move |z| Move::Commit { nonce, z }));
        commitments.chain([0, 1].map(Move::Copy)).chain(nonces.map(Move::Reveal))
    }

    fn play(self, world: &World, victim: usize, sent: Move) -> World {
        let (functions, sender) = (self.functions(victim), self.roles[victim].peer());
        let mut after = world.clone();
        after[victim].1.push(match sent {
            Move::Commit { nonce, z } => (true, functions.commitment(sender, &[nonce; 16], z)),
            Move::Copy(source) => (true, self.run(world, source).1),
            Move::Reveal(nonce) => (false, [nonce; 16]),
        });
        after
    }

    fn functions(self, victim: usize) -> Ideal {
        Ideal { transcript: 1 + victim as u8, game: self }
    }

    /// Runs one victim from its start, and also returns its latest commitment.
    fn run(self, world: &World, victim: usize) -> (View, Value) {
        let (mut luck, mut heard) = (world[victim].0, world[victim].1.iter());
        let [own, peer] = match (self.method, victim) {
            (Method::Passkey, 0) => [DisplayOnly, KeyboardOnly],
            (Method::Passkey, _) => [KeyboardOnly, DisplayOnly],
            _ => [DisplayYesNo; 2],
        }
        .map(|io| Policy::new(io).capabilities(false));
        let (role, backoff, mut status) = (self.roles[victim], Backoff::new(), Status::new());
        let mut script = Association::new(role);
        script.begin(self.method, ByRole::seen_from(role, own, peer), Rules::STANDARD);
        script.count_attempt(&backoff, Instant::ZERO, &mut status).unwrap();

        let (mut view, mut commitment) = (View::default(), [0; 16]);
        while !view.is_through && !view.has_failed {
            if script.has_work() {
                match script.advance(&self.functions(victim), &mut luck, &mut status) {
                    Ok(Progress::Send(Message::Commitment, value)) => commitment = value,
                    Ok(Progress::Send(_, nonce)) => view.opened.push((nonce, commitment)),
                    progress => view.has_failed = progress.is_err(),
                }
            } else if let Some(&(commits, value)) = heard.next() {
                let message = if commits { Message::Commitment } else { Message::Nonce };
                view.has_failed = script.deliver(message, value).is_err();
            } else {
                break;
            }
            while let Some(event) = status.poll() {
                if let Event::Compare(number) = event {
                    view.number = Some(number.value());
                } else if event == Event::EnterPasskey {
                    let typed = Notation::Plain.passkey(luck.passkey.into());
                    assert_eq!(script.enter_passkey(typed, &mut status), Ok(true));
                }
            }
            // The passkey's other bits are zeros, so their rounds stop nobody.
            view.is_through = match self.method {
                Method::Passkey => script.step == 4 * self.numbers.ilog2() as usize,
                _ => view.number.is_some(),
            };
        }
        (view, commitment)
    }
}

#[test]
fn two_comparisons_agree_only_by_chance() {
    for roles in ROLES {
        for numbers in 2..=4 {
            let count = usize::from(numbers);
            assert_eq!(Game::comparison(numbers, roles).odds(), (count, count * count));
        }
    }
}

#[test]
fn standing_between_both_victims_takes_the_whole_passkey() {
    for roles in ROLES {
        for bits in 1..=3 {
            assert_eq!(Game::passkey(bits, roles, 2).odds(), (1, 1 << bits), "{roles:?}");
        }
    }
}

/// A wrong guess ends one victim's pairing and shows the bit, which then serves with the other.
#[test]
fn pairing_with_one_victim_allows_one_wrong_bit() {
    for roles in ROLES {
        for bits in 1..=3 {
            let odds = (usize::from(bits) + 1, 1 << bits);
            assert_eq!(Game::passkey(bits, roles, 1).odds(), odds, "{roles:?}");
        }
    }
}

#[test]
fn twins_whose_commitments_lack_an_input_always_lose() {
    for (game, input) in [
        (Game::comparison(4, ROLES[0]), Input::Nonce),
        (Game::passkey(3, ROLES[0], 2), Input::Bit),
        (Game::passkey(3, ROLES[0], 2), Input::Transcript),
        (Game::passkey(3, ROLES[0], 1), Input::Sender),
    ] {
        let (wins, worlds) = Game { flaw: Some(input), ..game }.odds();
        assert_eq!(wins, worlds);
    }
}
