//! A choice that the search has met, and whether it may be advised at all.

use std::collections::HashSet;

use pqair_lab::algorithms::{Facts, Kem};
use pqair_lab::common::without_repeats;
use pqair_lab::plan::{Case, Security};
use pqair_lab::settings::keys::{self, handshake};
use pqair_lab::settings::{Combination, Fact};
use pqair_lab::{InputError, Refusal, Row, Standing};

use super::space::{Point, Space};

pub(super) struct Candidate {
    pub space: usize,
    /// `None` for a change that the scenario does not allow.
    pub point: Option<Point>,
    /// What the maker chooses.
    pub choice: Combination,
    /// That choice under each condition that makes a difference to it, with the condition's label.
    pub cases: Vec<(String, Combination)>,
    /// Candidates with the same one give the same rows.
    pub fingerprint: String,
    pub protocol: &'static str,
    pub kem: &'static Kem,
    /// Its protocol, its link and its way of authenticating.
    pub design: String,
    pub device_signature: Option<&'static str>,
    pub security: Security,
    /// Its algorithms that the library lacks.
    pub own_code: Vec<String>,
    /// How many limits on security it misses.
    pub insecure: usize,
    /// By fidelity, a row for each of its cases. Empty until they are run.
    pub rows: [Vec<Row>; 2],
}

pub(super) enum Rejection {
    Impossible(String),
    /// It could run, and is no answer. The scenario may have listed it, or the search run into it.
    Unfit {
        reason: String,
        is_asked_for: bool,
    },
}

impl Rejection {
    pub fn reason(&self) -> &str {
        let (Self::Impossible(reason) | Self::Unfit { reason, .. }) = self;
        reason
    }
}

impl Candidate {
    /// What cannot run under one of the space's conditions is rejected under all.
    pub fn read(
        choice: &Combination,
        index: usize,
        space: &Space,
    ) -> Result<Result<Self, Rejection>, InputError> {
        let (mut cases, mut seen) = (Vec::new(), HashSet::new());
        for condition in &space.conditions {
            let combination = condition.around(choice);
            let case = match Case::read(&combination) {
                Ok(case) => case,
                Err(Refusal::Impossible(reason)) => return Ok(Err(Rejection::Impossible(reason))),
                Err(Refusal::Input(error)) => {
                    return Err(Case::with_all_missing(error, &combination));
                }
            };
            if let Err(rejection) = check(&case, space) {
                return Ok(Err(rejection));
            }
            if seen.insert(case.fingerprint()) {
                cases.push((condition, case));
            }
        }

        let all = || cases.iter().map(|(_, case)| case);
        let mut choice = choice.clone();
        choice
            .chosen
            .retain(|(key, _)| space.pins(key) || all().any(|it| it.applied.contains_key(key)));
        let insecure = |case: &Case| case.security_verdicts().iter().filter(|it| !it.met).count();
        let case = &cases[0].1;
        let auth = case.applied.get(handshake::AUTH.name).map(|it| it.value.to_string());
        let own_code = case.algorithms().filter(|it| !it.is_built_in()).map(|it| it.name.clone());
        Ok(Ok(Self {
            space: index,
            point: None,
            cases: cases.iter().map(|(it, _)| (it.label.clone(), it.around(&choice))).collect(),
            choice,
            fingerprint: all().map(Case::fingerprint).collect(),
            protocol: case.protocol(),
            kem: case.kem,
            design: format!("{index} {auth:?} {:?}", case.authenticating_signature()),
            device_signature: case.device_signature(),
            security: case.security.clone(),
            own_code: without_repeats(own_code.collect()),
            insecure: all().map(insecure).max().unwrap_or(0),
            rows: Default::default(),
        }))
    }
}

/// What is broken or has no code is never advised. What is classical, unauthenticated, outside the
/// library or no first handshake is advised only where the scenario pins it.
fn check(case: &Case, space: &Space) -> Result<(), Rejection> {
    let unfit = |reason, is_asked_for| Err(Rejection::Unfit { reason, is_asked_for });
    let (protocol, kem) = (case.protocol(), &case.kem.name);
    for algorithm @ Facts { name, .. } in case.algorithms() {
        let fault = match algorithm.status {
            Standing::Broken => "is broken",
            _ if algorithm.has_only_figures() => "has figures, and no code that could be shipped",
            _ if !algorithm.is_built_in() && !space.pins_value(name) => {
                "is not in the library; pin it to allow that"
            }
            _ => continue,
        };
        return unfit(format!("{name} {fault}"), true);
    }
    if !case.kem.info().post_quantum && !space.pins(keys::KEM.name) {
        let is_asked_for = space.sets(keys::KEM.name) || space.sets(keys::PROTOCOL.name);
        return unfit(format!("{protocol} on {kem} is not post-quantum"), is_asked_for);
    }

    let is_wanted = space.sets(keys::PROTOCOL.name) || space.sets(keys::link::PROFILE.name);
    if !is_wanted && case.security.facts.iter().any(|it| it.lacks_radio) {
        return unfit(format!("the chip has no radio for {protocol}"), false);
    }

    let is_doubtful = |it: &&&Fact| it.unauthenticated || it.resumes;
    for fact in case.security.facts.iter().filter(is_doubtful) {
        let key = fact.when.keys().next().map_or(keys::PROTOCOL.name, String::as_str);
        if !space.pins(key) {
            let fault =
                if fact.resumes { "needs an earlier handshake" } else { "is unauthenticated" };
            let value = case.applied.get(key).map(|it| it.value.to_string()).unwrap_or_default();
            let reason = format!("{key} = {value} {fault}; pin it to allow that");
            return unfit(reason, space.sets(key));
        }
    }
    Ok(())
}
