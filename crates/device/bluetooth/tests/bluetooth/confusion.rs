//! A party in the middle that has one victim compare a number, and the other do anything else.

use pqair_bluetooth::IoCapability::{self, *};
use pqair_bluetooth::{Event, Policy, Role};

use crate::harness::{Generator, Pair, ROLES, Wired};

/// A victim's role and capability, and the capability that the party claims to it.
type Setting = (Role, IoCapability, IoCapability);

/// A device with no input or output is left out, since its policy allows Just Works.
fn settings() -> impl Iterator<Item = Setting> {
    const ALL: [IoCapability; 5] =
        [NoInputNoOutput, DisplayOnly, DisplayYesNo, KeyboardOnly, KeyboardDisplay];
    let victims = ROLES.into_iter().flat_map(|role| ALL[1..].iter().map(move |io| (role, *io)));
    victims.flat_map(|(role, io)| ALL.map(|claimed| (role, io, claimed)))
}

/// The settings in which a second victim pairs with the party, if its user goes by the number on
/// the first one's screen. The party knows that number, and takes it as its own passkey.
pub fn misled_victims<H: Wired>(start: impl Fn([Policy; 2]) -> Pair<H>) -> Vec<Setting> {
    let start = |(victim, io, claimed): Setting| {
        let party = Policy::new(claimed).allow_just_works(true);
        start(ROLES.map(|role| if role == victim { Policy::new(io) } else { party }))
    };
    let comparisons = settings().filter_map(|setting| {
        let mut first = start(setting);
        first.a.random = Generator::new(3);
        first.run_unattended();
        let victim = first.end(setting.0);
        victim.shown().filter(|number| victim.events.contains(&Event::Compare(*number)))
    });
    let comparisons: Vec<_> = comparisons.collect();
    assert!(comparisons.len() >= 2, "no victim was asked to compare");
    let is_misled = |setting: &Setting| {
        comparisons.iter().any(|number| {
            let (mut second, victim) = (start(*setting), setting.0);
            let passkey = number.to_string()[..6].parse().unwrap();
            second.end(victim.peer()).random.passkey = Some(passkey);
            second.run_unattended();
            second.end(victim).answer(Some(*number));
            let party = second.end(victim.peer());
            party.answer(party.shown().or(Some(*number)));
            second.run_unattended();
            second.end(victim).is_complete()
        })
    };
    settings().filter(is_misled).collect()
}
