//! The one change that helps the best case most.

use pqair_lab::settings::Setting;
use pqair_lab::settings::keys::{self, is_condition};
use pqair_lab::{Error, Row};
use serde::Serialize;

use super::explain::name_of;
use super::score::{Goal, Score};
use super::search::{Fidelity, Search, is_of_design};
use super::space::Axis;

/// How many of the changes that look best in screening are run in full.
const CONFIRMED: usize = 2;

/// One key at another value.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// The key.
    pub key: String,
    /// The worse value.
    pub from: String,
    /// The better one.
    pub to: String,
    /// Whether the best choice has it already. That is so when no further change helps.
    pub is_made: bool,
    /// What it does, in a sentence.
    pub text: String,
}

/// A key, and the best candidate with that key changed.
type Trial = (String, usize);

pub(super) fn most_helpful(search: &mut Search<'_>, best: usize) -> Result<Option<Change>, Error> {
    // Where handshakes are a trifle for the battery, no change moves its life, and time is next.
    let (goal, mut found) = (search.goal, None);
    let goals = if goal == Goal::BatteryLife { &[goal, Goal::Time][..] } else { &[goal] };
    for finder in [further, made] {
        for &goal in goals {
            if found.is_none() {
                search.goal = goal;
                found = finder(search, best)?;
            }
        }
    }
    search.goal = goal;
    Ok(found)
}

fn score(search: &Search<'_>, candidate: usize) -> Score {
    search.score(candidate, Fidelity::Full)
}

fn further(search: &mut Search<'_>, best: usize) -> Result<Option<Change>, Error> {
    let space = &search.spaces[search.candidates[best].space];
    // The search could move neither what is pinned nor what takes work in the product.
    let held = space.guidance.iter().flat_map(|it| it.search.iter().chain(&it.change));
    let mut trials = Vec::new();
    let is_movable = |key: &str| !is_condition(key) && !key.ends_with("_signature");
    for open in held.filter(|open| !space.searches(&open.key) && is_movable(&open.key)) {
        for value in Axis::open(open)?.values.into_iter().flatten() {
            trials.extend(trial(search, best, &open.key, Some(value))?);
        }
    }
    let trials = confirmed(search, trials, |it| it.truncate(CONFIRMED))?;
    let helps =
        trials.first().filter(|(_, it)| score(search, *it).clearly_beats(score(search, best)));
    Ok(helps.map(|(key, better)| describe(search, key, (best, *better), false)))
}

/// The searched setting whose default would cost most.
fn made(search: &mut Search<'_>, best: usize) -> Result<Option<Change>, Error> {
    let space = &search.spaces[search.candidates[best].space];
    let mut trials = Vec::new();
    let is_tuning =
        |key: &str| key.contains('.') && !is_of_design(key) && !key.ends_with("_signature");
    for axis in space.axes.iter().filter(|it| it.values.len() > 1 && is_tuning(&it.key)) {
        trials.extend(trial(search, best, &axis.key, None)?);
    }
    let trials = confirmed(search, trials, |it| drop(it.drain(..it.len().saturating_sub(1))))?;
    let made =
        trials.last().filter(|(_, it)| score(search, best).clearly_beats(score(search, *it)));
    Ok(made.map(|(key, worse)| describe(search, key, (*worse, best), true)))
}

/// `None` if that is impossible, no change, or a loss of security.
fn trial(
    search: &mut Search<'_>,
    best: usize,
    key: &str,
    value: Option<Setting>,
) -> Result<Option<Trial>, Error> {
    let mut settings = search.candidates[best].choice.clone();
    settings.chosen.retain(|(known, _)| known != key);
    settings.chosen.extend(value.map(|value| (key.to_owned(), value)));
    // The search made this value up, so its refusal is no fault of the user's.
    let found = search.admit(search.candidates[best].space, settings).ok().flatten();
    let is_as_secure = |&it: &usize| {
        let [old, new] = [best, it].map(|it| &search.candidates[it].security);
        new.level >= old.level && (new.forgeable.is_none() || old.forgeable.is_some())
    };
    Ok(found.filter(|&it| it != best).filter(is_as_secure).map(|it| (key.to_owned(), it)))
}

/// Screens the trials, lets `narrow` choose among them, and runs those in full. The best is first.
fn confirmed(
    search: &mut Search<'_>,
    mut trials: Vec<Trial>,
    narrow: impl Fn(&mut Vec<Trial>),
) -> Result<Vec<Trial>, Error> {
    for fidelity in [Fidelity::Screening, Fidelity::Full] {
        search.evaluate(&trials.iter().map(|(_, it)| *it).collect::<Vec<_>>(), fidelity)?;
        trials.sort_by(|a, b| search.score(a.1, fidelity).order(search.score(b.1, fidelity)));
        narrow(&mut trials);
    }
    Ok(trials)
}

fn describe(search: &Search<'_>, key: &str, pair: (usize, usize), is_made: bool) -> Change {
    let [worse, better] = [pair.0, pair.1].map(|it| search.row(it, Fidelity::Full));
    let value = |row: &Row| match row.settings.get(key) {
        _ if key == keys::KEM.name => row.kem.to_owned(),
        _ if key == keys::SIGNATURE.name => row.signature.unwrap_or("none").to_owned(),
        Some(serde_json::Value::String(text)) => text.clone(),
        value => value.filter(|it| !it.is_null()).map_or("its default".into(), |it| it.to_string()),
    };
    let (from, to, goal) = (value(worse), value(better), search.goal);

    let mut effects = Vec::new();
    if goal.show(worse) != goal.show(better) {
        effects.push(format!("takes {goal} from {} to {}", goal.show(worse), goal.show(better)));
    }
    match [pair.0, pair.1].map(|it| score(search, it).fits()) {
        [true, _] => {}
        [false, true] => effects.push("meets the budget".into()),
        [false, false] => {
            let misses: Vec<_> = better.misses().map(|it| it.text.as_str()).collect();
            effects.push(format!("comes closer, though {}", misses.join(", and ")));
        }
    }
    let subject = match is_made {
        true => "No further change gains 1%. Of those made, the one that counts most is".to_owned(),
        false => format!("The one change that would help {} most is", name_of(worse)),
    };
    let mut text =
        format!("{subject} {key} = {to} in place of {from}: it {}.", effects.join(" and "));
    // Time stands in for a battery life that no change moves, and may be bought with energy.
    if Goal::Energy.cost(better) > 1.005 * Goal::Energy.cost(worse) && !is_made {
        let [before, after] = [worse, better].map(|it| Goal::Energy.show(it));
        text += &format!(" But it takes energy from {before} to {after}.");
    }
    for caveat in better.caveats.iter().filter(|it| !is_made && !worse.caveats.contains(it)) {
        text += &format!(" But {caveat}.");
    }
    Change { key: key.into(), from, to, is_made, text }
}
