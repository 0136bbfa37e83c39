//! Multiplying a scenario out into its cases.

use std::collections::HashSet;

use super::{Case, Skipped};
use crate::common::{InputError, without_repeats};
use crate::model::Refusal;
use crate::settings::{Combination, Lookup, Scenario, keys};

/// The most runs that the cases of one scenario may have together.
const MOST_RUNS: u64 = 10_000_000;

/// The cases of a scenario, ready to run.
pub struct Cases {
    pub(crate) all: Vec<Case>,
    skipped: Vec<Skipped>,
    notes: Vec<String>,
    chosen_keys: Vec<String>,
}

impl Cases {
    /// Multiplies a scenario out. Impossible combinations are skipped, and noted.
    pub fn of(scenario: &Scenario) -> Result<Self, InputError> {
        Self::of_combinations(scenario.combinations()?)
    }

    /// The same for combinations that the caller has picked.
    pub fn of_combinations(combinations: Vec<Combination>) -> Result<Self, InputError> {
        check_runs(&combinations)?;
        let (mut all, mut skipped, mut seen) = (Vec::new(), Vec::new(), HashSet::new());
        for combination in &combinations {
            match Case::read(combination) {
                // A list under a key that does not apply gives the same case again.
                Ok(case) if !seen.insert((combination.block, case.fingerprint())) => {}
                Ok(case) => all.push(case),
                Err(Refusal::Impossible(reason)) => skipped.push(Skipped::of(combination, &reason)),
                Err(Refusal::Input(error)) => {
                    return Err(Case::with_all_missing(error, combination));
                }
            }
        }

        let reasons = without_repeats(skipped.iter().map(|it| it.reason.clone()).collect());
        if all.is_empty() {
            let reason = format!("no case can run: {}", reasons.join("; "));
            return Err(combinations[0].refusal(&reason, |it| Case::read(it).is_ok()));
        }

        let chosen = || combinations.iter().flat_map(|it| &it.chosen);
        let chosen_keys = without_repeats(chosen().map(|(key, _)| key.clone()).collect());
        let mut notes: Vec<_> = chosen().filter_map(|(_, setting)| setting.note.clone()).collect();
        notes.extend(reasons.iter().map(|reason| format!("skipped: {reason}")));
        let idle = chosen_keys.iter().filter(|&it| !all.iter().any(|c| c.applied.contains_key(it)));
        let has_battery = chosen_keys
            .iter()
            .any(|it| it == keys::usage::BATTERY.name || it.starts_with("battery."));
        notes.extend(idle.map(|key| match key.starts_with("usage.") && !has_battery {
            true => format!("{key} applies to no case; battery life needs usage.battery"),
            false => format!("{key} applies to no case"),
        }));
        Ok(Self { all, skipped, notes: without_repeats(notes), chosen_keys })
    }

    /// The seed of the first case.
    pub fn seed(&self) -> u64 {
        self.all[0].seed
    }

    /// The combinations that are impossible, and so have no row.
    pub fn skipped(&self) -> &[Skipped] {
        &self.skipped
    }

    /// What the user should know about how the scenario was read.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// The keys that the scenario sets, as opposed to those that take their defaults.
    pub fn chosen_keys(&self) -> &[String] {
        &self.chosen_keys
    }

    /// The case at a position, counted from 0.
    pub fn get(&self, case: usize) -> Result<&Case, InputError> {
        let missing = || InputError::new(format!("the scenario has only {} cases", self.all.len()));
        self.all.get(case).ok_or_else(missing)
    }

    /// That case by itself.
    pub fn only(&self, case: usize) -> Result<Self, InputError> {
        Self::of_combinations(vec![self.get(case)?.combination.clone()])
    }

    /// The name of each case, in order.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.all.iter().map(|case| case.name.as_str())
    }
}

impl Case {
    /// Makes an error of reading `combination` name every key that is missing, if one is.
    pub fn with_all_missing(error: InputError, combination: &Combination) -> InputError {
        error.with_all_missing(&combination.chosen, |it| match Self::read(&combination.with(it)) {
            Err(Refusal::Input(error)) => Some(error),
            _ => None,
        })
    }
}

/// Refuses a sweep that has too many runs, without reading its cases.
pub fn check_runs<'a>(cases: impl IntoIterator<Item = &'a Combination>) -> Result<(), InputError> {
    let runs = cases.into_iter().map(|it| Lookup::new(&it.chosen).get(keys::RUNS));
    let runs: Vec<_> = runs.collect::<Result<_, _>>()?;
    match runs.iter().sum::<u64>() {
        ..=MOST_RUNS => Ok(()),
        total => Err(InputError::new(format!(
            "{} cases make {total} runs, and the limit is {MOST_RUNS}; lower `runs`, or shorten \
             the lists",
            runs.len()
        ))),
    }
}
