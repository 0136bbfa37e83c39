//! How a choice stands against each limit under all its conditions, and which limits bind.

use pqair_lab::{Row, Verdict};

use super::candidate::Candidate;
use super::explain::name_of;
use super::search::{Fidelity, Search};

/// The worst verdict on one limit.
pub(super) struct WorstVerdict<'a> {
    pub verdict: &'a Verdict,
    row: &'a Row,
    /// The condition that it comes from, unless all give the same.
    condition: Option<&'a str>,
}

impl WorstVerdict<'_> {
    pub fn text(&self) -> String {
        let place = self.condition.map(|it| format!(", with {it}")).unwrap_or_default();
        format!("{}{place}", self.verdict.text)
    }
}

/// One for each limit, the worst first, from the best runs that the candidate has had.
pub(super) fn worst_verdicts(candidate: &Candidate) -> Vec<WorstVerdict<'_>> {
    let rows = candidate.rows.iter().rfind(|it| !it.is_empty()).map_or(&[][..], Vec::as_slice);
    let mut all = Vec::new();
    for (row, (label, _)) in rows.iter().zip(&candidate.cases) {
        all.extend(row.budget.iter().map(|verdict| (verdict, row, label.as_str())));
    }
    all.sort_by(|a, b| b.0.excess.total_cmp(&a.0.excess));
    let mut worst: Vec<WorstVerdict<'_>> = Vec::new();
    for (verdict, row, label) in all {
        if worst.iter().all(|it| it.verdict.key != verdict.key) {
            let is_shared =
                rows.iter().all(|it| it.budget.iter().any(|it| it.text == verdict.text));
            worst.push(WorstVerdict { verdict, row, condition: (!is_shared).then_some(label) });
        }
    }
    worst
}

/// For each limit that the closest choice misses: whether any keeps it, and at what price.
pub(super) fn sentences(search: &Search<'_>, closest: usize) -> Vec<String> {
    let misses_of = |candidate: usize| {
        let mut worst_verdicts = worst_verdicts(&search.candidates[candidate]);
        worst_verdicts.retain(|it| !it.verdict.met);
        worst_verdicts
    };
    let run = [Fidelity::Full, Fidelity::Screening].into_iter().flat_map(|it| search.ranked(it));
    let others: Vec<_> = run.map(misses_of).collect();

    let sentence = |miss: &WorstVerdict<'_>| {
        let key = miss.verdict.key;
        let limit = match key {
            "status" => "The need to fit the chip and to complete".to_owned(),
            key => format!("budget.{key}"),
        };
        let keeps_it =
            |misses: &&Vec<WorstVerdict<'_>>| misses.iter().all(|it| it.verdict.key != key);
        if let Some(price) = others.iter().filter(keeps_it).find_map(|misses| misses.first()) {
            let (keeper, price) = (name_of(price.row), price.text());
            return format!("{limit} binds with the others: {keeper} keeps it, but {price}.");
        }
        let same = others.iter().flatten().filter(|it| it.verdict.key == key);
        let nearest = same.min_by(|a, b| a.verdict.excess.total_cmp(&b.verdict.excess));
        let nearest = nearest.unwrap_or(miss);
        let (name, text) = (name_of(nearest.row), nearest.text());
        format!("{limit} binds: no case tried keeps it. At best, in {name}, {text}.")
    };
    misses_of(closest).iter().map(sentence).collect()
}
