//! A case: one combination of a scenario's values, with its defaults filled in and checked.

use std::collections::BTreeMap;

use pqair_endpoint::{Build, KemChoice, Program, Setup};
use pqair_radio::{PerSide, Side};
use serde_json::{Map, Value};

use super::{Issued, Security, budget, protocols};
use crate::algorithms::{Facts, Kem};
use crate::common::{Error, seed, without_repeats};
use crate::model::{Capacity, LinkSetup, Power, Processor, Refusal};
use crate::plan::protocols::{Plan, Protocol};
use crate::plan::usage::Usage;
use crate::settings::keys::{Measure, end, handshake, link};
use crate::settings::{Combination, Effect, Kind, Lookup, Setting, keys};

/// The keys that results give as fields of their own, and not among the settings.
const OWN_FIELDS: &[&str] = &[
    keys::PROTOCOL.name,
    keys::KEM.name,
    keys::SIGNATURE.name,
    end::PROFILE.device.name,
    link::PROFILE.name,
    keys::RUNS.name,
];

/// How many handshakes of a case are emulated. Its runs take turns at their keys and costs.
pub(crate) const SAMPLES: u64 = 8;

/// What one end runs.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Launch<'a> {
    pub program: Program,
    pub setup: Setup,
    pub kem: KemChoice,
    pub issued: Option<&'a Issued>,
}

impl Launch<'_> {
    pub fn refused(&self) -> Error {
        Error::Defect(format!("{:?} does not start with {:?}", self.program, self.kem))
    }
}

/// One row to be.
pub struct Case {
    pub(crate) name: String,
    pub(crate) baseline: bool,
    pub(crate) protocol: &'static dyn Protocol,
    /// Its key exchange.
    pub kem: &'static Kem,
    pub(crate) measure: Measure,
    /// How many follow each other in a run.
    pub(crate) handshakes: u64,
    pub(crate) runs: u64,
    /// How many sets of keys its runs take turns at.
    pub(crate) samples: u64,
    pub(crate) seed: u64,
    pub(crate) processors: PerSide<Processor>,
    /// The device's RAM and flash, if it is emulated.
    pub(crate) capacities: Option<[Capacity; 2]>,
    pub(crate) power: Option<Power>,
    pub(crate) link: LinkSetup,
    pub(crate) plan: Plan,
    pub(crate) settings: Map<String, Value>,
    pub(crate) warnings: Vec<String>,
    /// What its handshake is worth.
    pub security: Security,
    pub(crate) usage: Option<Usage>,
    pub(crate) has_budget: bool,
    /// What the user set.
    pub combination: Combination,
    /// Every setting that applies.
    pub applied: BTreeMap<String, Setting>,
    /// Those that its runs depend on, as `key=value`.
    identity: Vec<String>,
    /// The case whose samples it borrows, if it has none of its own.
    reference: Option<Box<Case>>,
}

impl Case {
    /// Fills in the defaults, and checks that the values go together.
    pub fn read(combination: &Combination) -> Result<Self, Refusal> {
        let lookup = &mut Lookup::new(&combination.chosen);
        let mut case = Self::read_handshake(combination, lookup)?;
        case.reference = reference_for(&case);
        case.usage = Usage::read(lookup, &mut case)?;
        let has_battery =
            lookup.is_chosen(&keys::usage::BATTERY) || lookup.is_chosen(&keys::battery::CAPACITY);
        case.has_budget = budget::read(lookup, has_battery)?;

        case.applied = lookup.applied().clone();
        let words: Vec<_> =
            [case.protocol(), &case.kem.name].into_iter().chain(case.plan.signature()).collect();
        case.name = combination.described(&words, |key| case.applied.get(key).cloned());
        case.settings = settings(lookup, combination);
        case.warnings.extend(assumptions(lookup, &case.processors.device.name));
        case.warnings.extend(beyond_validation(lookup));
        case.warnings.extend(case.power.and_then(|_| current_of_another_clock(lookup)));
        let foreign = case.security.facts.iter().filter(|it| it.lacks_radio);
        case.warnings.extend(foreign.filter_map(|it| it.needs.clone()));
        Ok(case)
    }

    /// The same handshake with some settings changed, and at most so many runs.
    pub(crate) fn variant(&self, changes: &[(&str, String)], runs: u64) -> Result<Self, Refusal> {
        let mut combination = self.combination.clone();
        changes.iter().try_for_each(|(key, text)| combination.set(key, text))?;
        let case = Self::read_handshake(&combination, &mut Lookup::new(&combination.chosen))?;
        Ok(Self { reference: reference_for(&case), runs: case.runs.min(runs), ..case })
    }

    /// The check-in in which its device renews, on the context of an earlier use.
    pub(crate) fn renewal(&self, runs: u64) -> Result<Self, Refusal> {
        let refuse =
            |why| Refusal::Impossible(format!("usage.renewals_per_year cannot be priced: {why}"));
        let device = &self.processors.device;
        if self.plan.programs.device.0 != Program::EdhocInitiator {
            return Err(refuse(
                "the lab runs a renewal only in edhoc, with the device as the initiator",
            ));
        } else if !device.is_emulated() || device.build == Build::Expanded {
            return Err(refuse("it needs an emulated device, in the small or the fast build"));
        }
        let changes = [
            (keys::MEASURE.name, Measure::Reconnection.name()),
            (handshake::SILENCE.name, "0"),
            (handshake::RESUME.name, "false"),
            // The gateway cannot have pinned the next certificate.
            (handshake::CREDENTIAL.name, "x5chain"),
        ];
        let mut case = self.variant(&changes.map(|(key, text)| (key, text.to_owned())), runs)?;
        case.renew().map_err(refuse)?;
        case.reference.iter_mut().try_for_each(|it| it.renew()).map_err(refuse)?;
        Ok(case)
    }

    fn renew(&mut self) -> Result<(), &'static str> {
        self.plan.provisioning.iter_mut().try_for_each(|it| it.add_renewal())?;
        let programs = &mut self.plan.programs;
        (programs.device.0, programs.peer.0) = (Program::EdhocRenewal, Program::EdhocIssuer);
        self.identity.push("renewal=true".into());
        Ok(())
    }

    /// Makes it quick and rough: one set of keys, and at most so many runs.
    pub fn coarsen(&mut self, runs: u64) {
        (self.samples, self.runs) = (1, self.runs.min(runs));
        self.usage.iter_mut().flat_map(|it| &mut it.variants).for_each(|it| it.coarsen(runs / 4));
    }

    /// Reads all that runs need, and nothing that only results do.
    fn read_handshake(combination: &Combination, lookup: &mut Lookup<'_>) -> Result<Self, Refusal> {
        let protocol = protocols::named(&lookup.profile(keys::PROTOCOL)?.name);
        let kem = lookup.get(keys::KEM)?.map_or_else(|| protocol.kem_by_link(lookup), Ok)?;
        kem.check()?;
        let measure = lookup.get(keys::MEASURE)?;

        let device = Processor::read(lookup, Side::Device, kem)?;
        if lookup.optional(end::PROFILE.peer).is_none() {
            lookup.mirror_device();
        }
        let mut processors = PerSide { device, peer: Processor::read(lookup, Side::Peer, kem)? };
        let emulated = processors.device.is_emulated();
        let capacities = emulated.then(|| Capacity::read(lookup)).transpose()?;
        let (link, plan) = protocol.plan(lookup, kem, measure)?;
        let power = Power::read(lookup)?;
        let handshakes = match measure {
            Measure::Reconnection => 1,
            _ => lookup.get(handshake::COUNT)?,
        };
        for side in Side::BOTH {
            processors[side].read_signature_costs(lookup, plan.signatures(side));
            let inability =
                processors[side].inability(plan.programs[side].0, plan.signatures(side));
            inability.map_or(Ok(()), |reason| Err(Refusal::Impossible(reason)))?;
        }
        let (runs, seed) = (lookup.get(keys::RUNS)?, lookup.get(keys::SEED)?);

        let mut of_ends = [&processors.device.warnings[..], &processors.peer.warnings].concat();
        of_ends.extend(plan.all_signatures().filter_map(|it| it.broken()));
        let applied = lookup.applied();
        Ok(Self {
            name: String::new(),
            baseline: combination.baseline,
            protocol,
            kem,
            measure,
            handshakes,
            runs,
            samples: SAMPLES,
            seed,
            processors,
            capacities,
            power,
            warnings: [&without_repeats(of_ends)[..], &plan.warnings, &link.warnings].concat(),
            link,
            settings: Map::new(),
            security: Security::of(protocol.name(), kem, &plan, applied),
            plan,
            usage: None,
            has_budget: false,
            combination: combination.clone(),
            applied: BTreeMap::new(),
            identity: applied.iter().map(|(key, it)| format!("{key}={}", it.value)).collect(),
            reference: None,
        })
    }

    /// The name of its protocol.
    pub fn protocol(&self) -> &'static str {
        self.protocol.name()
    }

    /// Every signature that its ends make or check, and then its key exchange.
    pub fn algorithms(&self) -> impl Iterator<Item = &'static Facts> {
        self.plan.all_signatures().map(|it| &**it).chain([&**self.kem])
    }

    /// The signature by which the ends know each other: their own, or else their CA's.
    pub fn authenticating_signature(&self) -> Option<&'static str> {
        self.plan.signature().or(self.plan.signatures(Side::Device)[2].map(|it| it.name.as_str()))
    }

    /// The signature that the device makes, if it makes one.
    pub fn device_signature(&self) -> Option<&'static str> {
        self.plan.signatures(Side::Device)[0].map(|it| it.name.as_str())
    }

    /// Cases with the same fingerprint give the same row, but for its name.
    pub fn fingerprint(&self) -> String {
        self.applied.iter().map(|(key, it)| format!("{key}={}\n", it.value)).collect()
    }

    /// The seed of a run's losses. No other setting goes into it, so a difference between two cases
    /// comes from their settings and not from other draws. More runs only add to those there were.
    pub(crate) fn link_seed(&self, run: u64) -> u64 {
        seed::derive(self.seed, "link", run)
    }

    /// What one end runs in a sample. Its keys do not depend on the chip or the link, so cases
    /// that differ in those are compared on the same keys.
    pub(crate) fn launch(&self, side: Side, sample: u64) -> Result<Launch<'_>, Error> {
        let (program, face) = self.plan.programs[side];
        let purpose = format!("{} {} {}", self.protocol.name(), self.kem.name, side.name());
        let seed = seed::derive(self.seed, &purpose, sample);
        let provisioning = self.plan.provisioning.as_ref();
        let kem = self.kem.choice(self.processors[side].build, face);
        let data_lens = protocols::data_lens(&self.plan.setup);
        Ok(Launch {
            program,
            issued: provisioning.map(|it| it.issued(side, kem)).transpose()?,
            setup: Setup {
                seed,
                initiator: side == self.plan.initiator,
                sent_len: data_lens[side] as u16,
                awaited_len: data_lens[side.other()] as u16,
                ..self.plan.setup
            },
            kem,
        })
    }

    /// The seed of the attempts that one end's signature takes in a run. Like the keys, it does not
    /// depend on the chip or the link.
    pub(crate) fn signing_seed(&self, side: Side, run: u64) -> u64 {
        seed::derive(self.seed, &format!("signing attempts of the {}", side.name()), run)
    }

    /// The keys that its runs depend on.
    pub(crate) fn keys(&self) -> impl Iterator<Item = &str> {
        self.identity.iter().filter_map(|line| Some(line.split_once('=')?.0))
    }
}

/// The settings that a row shows: all that apply, less the figures of a chip that the user left
/// alone, and null for those that the user set in vain.
fn settings(lookup: &Lookup<'_>, combination: &Combination) -> Map<String, Value> {
    let is_figure = |key: &str| match key.split_once('.') {
        Some(("device" | "peer", figure)) => !matches!(figure, "profile" | "build"),
        Some(("battery", _)) => true,
        _ => key == link::MODEL.name,
    };
    let applied =
        lookup.applied().iter().filter(|(key, _)| combination.sets(key) || !is_figure(key));
    let mut settings: Map<_, _> =
        applied.map(|(key, it)| (key.clone(), it.value.to_json())).collect();
    for (key, _) in &combination.chosen {
        settings.entry(key).or_insert(Value::Null);
    }
    settings.retain(|key, _| !OWN_FIELDS.contains(&key.as_str()));
    settings
}

/// Names the device's currents that no source backs.
fn assumptions(lookup: &Lookup<'_>, device: &str) -> Option<String> {
    let assumed = lookup.applied().iter().filter(|(key, setting)| {
        key.ends_with("_current")
            && !key.starts_with("battery.")
            && setting.source.as_ref().is_some_and(|it| it.starts_with("assumed"))
    });
    let keys: Vec<_> = assumed.map(|(key, _)| key.as_str()).collect();
    (!keys.is_empty()).then(|| {
        format!("energy on {device} rests on assumed figures; set your own {}", keys.join(", "))
    })
}

/// The lab does not scale a current with the clock, since chips differ in how it grows.
fn current_of_another_clock(lookup: &Lookup<'_>) -> Option<String> {
    let (applied, clock) = (lookup.applied(), end::CLOCK.device);
    let own = end::PROFILE.device.among(applied)?.figure(&clock)?.value.to_string();
    let is_stale = applied.get(clock.name)?.value.to_string() != own
        && !lookup.is_chosen(&end::RUN_CURRENT.device);
    is_stale
        .then(|| format!("device.run_current is the profile's for {own}; set it for this clock"))
}

/// A line for each setting of the user's beyond those at which its model was checked.
fn beyond_validation(lookup: &Lookup<'_>) -> Vec<String> {
    let warning = |(name, Setting { value, .. }): (&String, &Setting)| {
        let key =
            keys::named(name).filter(|it| lookup.is_chosen(it) && !name.starts_with("peer."))?;
        let (Kind::Quantity(dimension, _), [least, most, against]) = (key.kind, key.validated?)
        else {
            return None;
        };
        (!dimension.range([least, most]).contains(&value.amount()?))
            .then(|| format!("{name} {value} is outside what was validated: {against}"))
    };
    lookup.applied().iter().filter_map(warning).collect()
}

// Which cases share their emulated samples.
//
// Some settings move a handshake's steps in time and change none of them. A case is emulated with
// those left to their defaults, so its figures are the same whichever cases stand beside it.

fn effect_of(key: &str) -> Effect {
    keys::named(key).map_or(Effect::Anything, |it| it.effect)
}

/// The case with its timing left to the defaults, if that is another and runs the same code.
fn reference_for(case: &Case) -> Option<Box<Case>> {
    let mut plain = case.combination.clone();
    plain.chosen.retain(|(key, _)| effect_of(key) != Effect::Timing);
    if plain.chosen.len() == case.combination.chosen.len() {
        return None;
    }
    let reference = Case::read_handshake(&plain, &mut Lookup::new(&plain.chosen)).ok()?;
    // A cost that is stated as a time has other cycles at another clock.
    let pricing = |it: &Case| Side::BOTH.map(|side| format!("{:?}", it.processors[side].pricing));
    let is_alike = reference.plan.setup == case.plan.setup && pricing(&reference) == pricing(case);
    is_alike.then(|| Box::new(reference))
}

impl Case {
    /// The case that is emulated for this one.
    pub(crate) fn reference(&self) -> &Self {
        self.reference.as_deref().unwrap_or(self)
    }

    /// Cases with the same key have the same samples.
    pub(crate) fn sample_key(&self) -> String {
        let case = self.reference();
        let lines = case.identity.iter().zip(case.keys());
        let lines = lines.filter(|(_, key)| effect_of(key) != Effect::Nothing);
        lines.map(|(line, _)| line.as_str()).collect::<Vec<_>>().join("\n")
    }
}
