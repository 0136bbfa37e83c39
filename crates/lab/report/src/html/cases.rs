//! The reports on cases: those of `compare` and `trace`, and what `advise` shares with them.

use maud::{Markup, html};
use pqair_lab::{Cases, Row, Timeline};
use pqair_studies::Details;

use super::chart::{BLUE, Colour, GREEN, GREY, INDIGO, ORANGE, PINK, SKY};
use super::{Report, answer, assumptions, costs, curves, figures, section, timeline};
use crate::page::{Page, Tone};
use crate::tables;
use crate::tables::attributes::Attributes;
use crate::tables::compare::{add_table, skipped_lines, tone};
use crate::text::{duration, plain};

const MOST_BARS: usize = 12;
/// There is one for each curve that a chart can hold. Red is for limits, and grey for a baseline.
const COLOURS: [Colour; 6] = [BLUE, ORANGE, GREEN, PINK, SKY, INDIGO];

/// A row in a chart.
#[derive(Clone)]
pub struct Shown<'a> {
    pub index: usize,
    pub row: &'a Row,
    pub label: String,
    pub colour: Colour,
}

/// Rows, the cases that they come from, and the one that the answer is about.
pub struct Subject<'a> {
    cases: &'a Cases,
    rows: &'a [Row],
    attributes: Attributes<'a>,
    featured: usize,
}

/// The cases of which the report on a comparison needs [`Details`].
pub fn cases_to_chart(cases: &Cases, rows: &[Row]) -> Vec<usize> {
    Subject::new(cases, rows, answer::featured(rows)).charted()
}

/// The report on a comparison.
pub fn comparison(title: Option<&str>, cases: &Cases, rows: &[Row], details: &Details) -> String {
    let subject = Subject::new(cases, rows, answer::featured(rows));
    let sections = [vec![subject.results()], subject.charts(details, true)].concat();
    subject.report(title, sections).render()
}

/// The report on one `run` of a lone `case`, with the row and the details of that case.
pub fn trace(
    case: &Cases,
    rows: &[Row],
    run: u64,
    timeline: &Timeline,
    details: &Details,
) -> String {
    let subject = Subject::new(case, rows, 0);
    let moments = tables::trace::page(timeline);
    let body = html! {
        (timeline::waterfall(timeline, &format!("Run {run}")))
        details { summary { "Every packet and computation" } (moments.into_html()) }
    };
    let own = vec![section("timeline", "Timeline", body), subject.results()];
    let report =
        subject.report(Some(&timeline.name), [own, subject.charts(details, false)].concat());

    let packets = || timeline.moments.iter().filter(|moment| moment.kind == "packet");
    let (sent, wasted) = (packets().count(), packets().filter(|it| it.fate.is_some()).count());
    let end = timeline.moments.last().expect("a timeline ends with its outcome");
    let (time, outcome) = (duration(end.duration_ms.unwrap_or_default()), &end.what);
    let is_done = outcome == "completed";
    let wasted = (wasted > 0).then(|| format!(", of which {wasted} were lost or repeated"));
    let wasted = wasted.unwrap_or_default();
    let answer = match is_done {
        true => format!("Run {run} completes in {time}, with {sent} packets{wasted}."),
        false => format!("After {time} and {sent} packets{wasted}, run {run} {outcome}."),
    };
    let mut reasons =
        vec![format!("The figures below are over all {} runs of the case.", rows[0].runs)];
    reasons.extend(report.reasons.iter().cloned());
    let tone = if is_done { Tone::Plain } else { Tone::Bad };
    Report { answer, reasons, tone, ..report }.render()
}

impl<'a> Subject<'a> {
    pub fn new(cases: &'a Cases, rows: &'a [Row], featured: usize) -> Self {
        Self { cases, rows, attributes: Attributes::of(rows, cases.chosen_keys()), featured }
    }

    pub(super) fn report(&self, title: Option<&str>, sections: Vec<Markup>) -> Report {
        let row = &self.rows[self.featured];
        let today = self.attributes.baseline_of(self.featured).map(|index| &self.rows[index]);
        let skipped = skipped_lines(self.cases.skipped());
        let range = answer::range(self.rows, &self.attributes).filter(|_| skipped.is_empty());
        let sentence = answer::sentence(self.rows, &self.attributes, self.featured, skipped.len());
        let has_skipped = !skipped.is_empty();
        let lines = range.into_iter().chain([sentence]).chain(skipped.into_iter().take(MOST_BARS));
        let mut lines = lines.chain(answer::reservations(row));
        let if_shared = |word, name: fn(&Row) -> &str| {
            let is_shared = self.rows.iter().all(|other| name(other) == name(row));
            if is_shared { format!(" {word} {}", name(row)) } else { String::new() }
        };
        let (on, over) = (if_shared("on", |row| &row.device), if_shared("over", |row| &row.link));
        Report {
            title: title.map_or_else(|| format!("Handshakes{on}{over}"), Into::into),
            setting: self.attributes.shared(),
            tone: if has_skipped { Tone::Bad } else { tone(row) },
            answer: lines.next().unwrap_or_default(),
            reasons: lines.collect(),
            tiles: answer::tiles(row, today),
            sections,
            seed: self.cases.seed(),
        }
    }

    pub fn results(&self) -> Markup {
        let mut table = Page::default();
        add_table(&mut table, self.rows, &self.attributes);

        let body = html! {
            (table.into_html())
            @if self.rows.iter().any(|row| row.misses().next().is_some()) {
                h3 { "Where the budget is missed" }
                ul {
                    @for (index, row) in self.rows.iter().enumerate() {
                        @for miss in row.misses() { li { b { (self.label(index)) } ": " (plain(&miss.text)) } }
                    }
                }
            }
            @if !self.cases.skipped().is_empty() {
                h3 { "Cases that did not run" }
                ul { @for it in self.cases.skipped() { li { b { (it.name) } ": " (it.reason) } } }
            }
        };
        section("results", "Results", body)
    }

    fn label(&self, row: usize) -> String {
        plain(&self.attributes.label(row, ""))
    }

    /// At most so many rows, in their order: the featured one, its baseline, and the first others.
    fn shown(&self, most: usize) -> Vec<Shown<'a>> {
        let baseline = self.attributes.baseline_of(self.featured);
        let first: Vec<_> = [self.featured].into_iter().chain(baseline).collect();
        let others = (0..self.rows.len()).filter(|index| !first.contains(index));
        let mut colours = COLOURS.into_iter().cycle();
        let show = |index: usize| Shown {
            index,
            row: &self.rows[index],
            label: self.label(index),
            colour: if Some(index) == baseline { GREY } else { colours.next().unwrap_or(GREY) },
        };
        let mut shown: Vec<_> = first.iter().copied().chain(others).take(most).map(show).collect();
        shown.sort_by_key(|it| it.index);
        shown
    }

    /// The cases that get curves. The featured one is first, so that it stands for all that differ
    /// from it only in a swept key.
    pub fn charted(&self) -> Vec<usize> {
        let mut charted: Vec<_> = self.shown(COLOURS.len()).iter().map(|it| it.index).collect();
        charted.sort_by_key(|&index| index != self.featured);
        charted
    }

    pub fn charts(&self, details: &Details, with_timeline: bool) -> Vec<Markup> {
        let (bars, lines) = (self.shown(MOST_BARS), self.shown(COLOURS.len()));
        let sweeps = details
            .sweeps
            .iter()
            .map(|it| curves::sweep(it, &lines, &self.attributes, self.featured));

        let mut sections = vec![
            figures("time", "Time", [costs::time_split(&bars), curves::distribution(&lines)]),
            figures("link", "On a worse or a better link", sweeps),
            figures("memory", "Memory", [costs::ram(&bars), costs::flash(&bars)]),
            figures(
                "battery",
                "Battery",
                [curves::battery_life(&lines), curves::daily_energy(&bars)],
            ),
        ];
        if self.rows.len() > lines.len() {
            let (bars, lines, all) = (bars.len(), lines.len(), self.rows.len());
            sections.insert(0, html! { p.soft { "Of the " (all) " cases, bars show " (bars) " and curves " (lines) "." } });
        }
        if self.rows.iter().all(|row| row.battery.is_none()) {
            let hint = html! { p.soft { "Battery life needs " code { "usage.battery" } " and a handshake that completes." } };
            sections.push(section("battery", "Battery", hint));
        }
        // Without all its costs, a run that completes has no true timeline.
        let row = &self.rows[self.featured];
        if with_timeline && (row.time_ms.is_some() || row.completed == 0) {
            let title = format!("The first run of “{}”", self.label(self.featured));
            let content = match &details.timeline {
                Ok(timeline) => timeline::waterfall(timeline, &title),
                Err(why) => html! { p.soft { "There is none: " (why) } },
            };
            sections.push(section("timeline", "Timeline", content));
        }
        sections.push(assumptions::section_of(&details.assumptions));
        sections
    }
}
