//! Saying why.

use pqair_lab::Row;
use pqair_lab::common::{figure, rounded};
use pqair_lab::settings::keys::{handshake, is_condition};
use pqair_lab::settings::{Setting, Value};
use serde::Serialize;

use super::binding::{WorstVerdict, worst_verdicts};
use super::candidate::Candidate;
use super::score::Goal;
use super::search::{Fidelity, Search};
use super::{Choice, UnderCondition};

/// The costs of one handshake over those of another.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct Ratios {
    /// The median time.
    pub time: Option<f64>,
    /// The device's energy.
    pub energy: Option<f64>,
    /// The protocol's own bytes.
    pub payload: Option<f64>,
    /// RAM.
    pub ram: Option<f64>,
    /// Flash.
    pub flash: Option<f64>,
    /// Battery life, of which more is better.
    pub battery_life: Option<f64>,
}

impl Ratios {
    fn of(row: &Row, today: &Row) -> Self {
        let [time, energy, battery_life, ram, flash] = Goal::ALL.map(|it| ratio(it, row, today));
        let payloads = row.payload_bytes.zip(today.payload_bytes);
        let payload = payloads.and_then(|(new, old)| figure(new as f64 / old as f64));
        Self { time, energy, payload, ram, flash, battery_life }
    }

    fn sentence(&self, place: &str) -> Option<String> {
        let parts = [
            ("time", self.time),
            ("energy", self.energy),
            ("bytes", self.payload),
            ("RAM", self.ram),
            ("battery life", self.battery_life),
        ];
        let part = |(name, ratio): (&str, Option<f64>)| Some(format!("{name} {:.2}x", ratio?));
        let parts: Vec<_> = parts.into_iter().filter_map(part).collect();
        (!parts.is_empty()).then(|| format!("against today{place}: {}", parts.join(", ")))
    }
}

fn ratio(goal: Goal, row: &Row, other: &Row) -> Option<f64> {
    figure(goal.figure(row)? / goal.figure(other)?)
}

pub(super) fn name_of(row: &Row) -> String {
    let auth = row.settings.get(handshake::AUTH.name).and_then(|it| it.as_str());
    let proof = match (row.signature, auth) {
        (Some(signature), _) => format!(" and {signature}"),
        (None, Some(auth)) => format!(" and {auth} authentication"),
        (None, None) => String::new(),
    };
    format!("{} with {}{proof}", row.protocol, row.kem)
}

pub(super) fn summary(best: &Choice, goal: Goal) -> String {
    let (row, name) = (&best.row, name_of(&best.row));
    if best.rank.is_none() {
        let miss = row.misses().map(|it| &it.text).chain(&row.warnings).next();
        return format!(
            "Nothing fits. The closest is {name}: {}.",
            miss.map_or("", String::as_str)
        );
    }
    if goal.cost(row).is_infinite() {
        return format!("Nothing could be ranked, since the {goal} of {name} is unknown.");
    }
    let (everywhere, at_worst) = match best.conditions.len() {
        0 => (String::new(), ""),
        2 => (" under both conditions".into(), " in the harder"),
        count => (format!(" under all {count} conditions"), " in the hardest"),
    };
    let (link, figure) = (&row.link, goal.show(row));
    match row.within_budget {
        Some(_) => format!(
            "Use {name} on {link}: it meets the budget{everywhere}, and is best for {goal}, at {figure}{at_worst}."
        ),
        None => format!(
            "Use {name} on {link}: it is best for {goal}{everywhere}, at {figure}{at_worst}."
        ),
    }
}

/// Whether one classical handshake can stand against both.
pub(super) fn share_conditions(row: &Row, other: &Row) -> bool {
    let differs = |(key, value): (&String, _)| {
        is_condition(key) && other.settings.get(key).is_some_and(|it| it != value)
    };
    (&row.link, &row.device) == (&other.link, &other.device) && !row.settings.iter().any(differs)
}

/// `todays` has today's handshake for each pick.
pub(super) fn choices(search: &Search<'_>, picks: &[usize], todays: &[Option<Row>]) -> Vec<Choice> {
    let first = search.row(picks[0], Fidelity::Full);
    let choice = |(place, &pick): (usize, &usize)| {
        let candidate = &search.candidates[pick];
        let row = search.row(pick, Fidelity::Full);
        let fits = search.score(pick, Fidelity::Full).fits();
        let against_today = todays[place].as_ref().map(|today| Ratios::of(row, today));
        let conditions = match (&todays[place], &todays[0]) {
            (Some(own), Some(shown)) if share_conditions(own, shown) => "",
            _ => ", in the same conditions",
        };

        let worst_verdicts = worst_verdicts(candidate);
        let misses = worst_verdicts.iter().filter(|it| !it.verdict.met);
        let mut reasons: Vec<_> = misses.map(WorstVerdict::text).collect();
        if fits {
            reasons.push(match place {
                0 => {
                    format!("the best {} of those that fit: {}", search.goal, search.goal.show(row))
                }
                _ => against_the_first(search.goal, row, first),
            });
            let tightest = worst_verdicts.iter().find(|it| !matches!(it.verdict.unit, "" | "%"));
            reasons.extend(tightest.map(|it| format!("nearest to its limit, {}", it.text())));
        }
        if candidate.cases.len() > 1 {
            let (label, _) = &candidate.cases[search.hardest(pick, Fidelity::Full)];
            reasons.push(format!("its figures are those of its hardest condition: {label}"));
        }
        reasons.extend(against_today.and_then(|it| it.sentence(conditions)));
        let is_one_of_several = search.spaces.iter().any(|it| it.name != candidate.choice.name);
        let case = candidate.choice.name.as_ref().filter(|_| is_one_of_several);
        reasons.extend(case.map(|name| format!("it is from the case “{name}”")));
        reasons.extend(share_of_the_battery(row));
        reasons.extend(worth(candidate));
        reasons.extend(super::falcon::remark(search, pick, place == 0));
        let (rank, flags) = (fits.then_some(place + 1), flags(search, candidate));
        let conditions = under_each_condition(candidate);
        Choice { row: row.clone(), rank, reasons, against_today, flags, conditions }
    };
    picks.iter().enumerate().map(choice).collect()
}

fn under_each_condition(candidate: &Candidate) -> Vec<UnderCondition> {
    let rows = candidate.cases.iter().zip(&candidate.rows[Fidelity::Full as usize]);
    let under = |((label, _), row): (&(String, _), &Row)| UnderCondition {
        condition: label.clone(),
        within_budget: row.within_budget,
        time_ms: row.time_ms,
        time_p99_ms: row.time_p99_ms,
        energy_mj: row.energy_mj,
        battery_days: row.battery_days,
    };
    rows.filter(|_| candidate.cases.len() > 1).map(under).collect()
}

/// What it gives up, and what it has for that.
fn against_the_first(goal: Goal, row: &Row, first: &Row) -> String {
    let is_close = goal == Goal::BatteryLife && goal.show(row) == goal.show(first);
    let goal = if is_close { Goal::Energy } else { goal };
    let cost = format!("{goal} is {}, against the first's {}", goal.show(row), goal.show(first));
    match gains(row, first).as_slice() {
        [] => format!("{cost}; it has no clear gain for that"),
        gains => format!("{cost}; for that it has {}", gains.join(", ")),
    }
}

/// The ways in which `row` is better than `first`.
pub(super) fn gains(row: &Row, first: &Row) -> Vec<String> {
    let mut gains = Vec::new();
    if row.security_level > first.security_level {
        gains.push(format!("security level {}", row.security_level));
    }
    let virtues = [
        ("post-quantum authentication", row.pq_authentication, first.pq_authentication),
        ("standard algorithms only", row.standard_only, first.standard_only),
        ("nothing that is only a draft", row.caveats.is_empty(), first.caveats.is_empty()),
    ];
    gains.extend(virtues.iter().filter(|(_, ours, theirs)| ours > theirs).map(|it| it.0.into()));
    for other in [Goal::Time, Goal::Energy, Goal::Ram, Goal::Flash] {
        let saving = ratio(other, row, first).map(|it| 100.0 * (1.0 - it)).filter(|&it| it >= 5.0);
        gains.extend(saving.map(|percent| format!("{percent:.0}% less {other}")));
    }
    gains
}

fn share_of_the_battery(row: &Row) -> Option<String> {
    let battery = row.battery.as_ref()?;
    let spent_mj = row.energy_mj? * battery.handshakes_per_day * row.battery_days?;
    let percent = figure(100.0 * spent_mj / (1e3 * battery.usable_j))?;
    Some(format!("its handshakes take {}% of the battery", rounded(percent)))
}

/// Its security, what it demands of the product, and what in it is unfinished.
fn worth(candidate: &Candidate) -> Vec<String> {
    let security = &candidate.security;
    let mut lines = vec![match &security.forgeable {
        Some(cause) => format!("its authentication is not post-quantum: {cause}"),
        None => format!("security level {}, with post-quantum authentication", security.level),
    }];
    if !candidate.kem.info().post_quantum {
        lines.push(format!(
            "{} leaves recorded traffic open to a quantum computer",
            candidate.kem.name
        ));
    }
    let own_code = candidate.own_code.iter();
    lines.extend(own_code.map(|it| format!("the library lacks {it}, so you must bring its code")));
    lines.extend(security.facts.iter().filter_map(|it| it.needs.clone()));
    lines.extend(security.caveats.iter().cloned());
    lines
}

fn flags(search: &Search<'_>, candidate: &Candidate) -> String {
    let space = &search.spaces[candidate.space];
    let flag = |(key, setting): &(String, Setting)| {
        let value = match &setting.value {
            // A flag's file is looked for in the working directory, and not beside the scenario.
            Value::Profile(it) if let Some(file) = &it.file => quoted(&file.to_string_lossy()),
            other => other.to_string().replace(' ', ""),
        };
        match key.trim_end_matches(".profile") {
            own @ ("protocol" | "kem" | "signature" | "device" | "link") => {
                format!("--{own} {value}")
            }
            _ => format!("--set {key}={value}"),
        }
    };
    let open = candidate.choice.chosen.iter().filter(|(key, _)| !space.pins(key));
    open.map(flag).collect::<Vec<_>>().join(" ")
}

/// One word of a shell.
fn quoted(text: &str) -> String {
    match text.chars().all(|it| it.is_alphanumeric() || "/._-".contains(it)) {
        true => text.to_owned(),
        false => format!("'{}'", text.replace('\'', "'\\''")),
    }
}
