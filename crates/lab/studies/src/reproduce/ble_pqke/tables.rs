//! Tables V to IX.

use pqair_lab::Basis::{Emulated, Published};
use pqair_lab::settings::keys::{self, end};
use pqair_lab::{Cases, Error, Scenario, trace};
use serde::Deserialize;

use super::{COSTS, Ours, POSITIONS, Simulated};
use crate::reproduce::{Line, published};
use crate::statistics::{mean, variance, welch_t};

/// How many runs of each setting the paper tests.
const TESTED_RUNS: usize = 50;

fn pairing_seconds() -> Vec<f64> {
    #[derive(Deserialize)]
    struct Row {
        sc_just_works_s: f64,
    }
    let rows: Vec<Row> =
        published(include_str!("../../../data/published/ble-table5-sc-pairing.csv"));
    rows.iter().map(|row| row.sc_just_works_s).collect()
}

pub(super) fn computation_seconds() -> f64 {
    COSTS.iter().map(|(.., ms)| ms / 1000.0).sum()
}

pub(super) fn pairing(ours: &Ours) -> Vec<Line> {
    const SLOW: &str = "TinyCrypt at a stated 215 ms an operation, during which our device answers \
                        nothing; a stack that computes in the background hides more of it";
    let row = |(index, theirs): (usize, f64)| {
        let line = |quantity| Line::new("V", POSITIONS[index].0, quantity).published(theirs);
        [
            line("pairing_s").ours(ours.slow_pairing[index], Published).like_for_like().note(SLOW),
            line("pairing_s_our_code")
                .ours(ours.fast_pairing[index], Emulated)
                .note("assembly P-256"),
        ]
    };
    pairing_seconds().into_iter().enumerate().flat_map(row).collect()
}

pub(super) fn times(ours: &Ours) -> Vec<Line> {
    let row = |Simulated { cell, position, seconds }: &Simulated| {
        let (place, loss) = POSITIONS[*position];
        let case = format!("{}, {place}", cell.setting());
        let line = |quantity, theirs, ours| {
            Line::new("VI", &case, quantity).published(theirs).ours(ours, Published)
        };
        let fitted = match loss {
            "0%" => "the interval and a start-up time are fitted on these rows".into(),
            loss => format!("a loss rate of {loss} is fitted on this position's rows"),
        };
        [
            line("mean_s", cell.mean_s, mean(seconds)).like_for_like().fitted().note(fitted),
            line("sd_s", cell.sd_s, deviation(seconds))
                .note("independent loss is our only source of spread"),
        ]
    };
    ours.cells.iter().flat_map(row).collect()
}

/// To the microsecond, so that runs that are all alike have none.
pub(super) fn deviation(seconds: &[f64]) -> f64 {
    (variance(seconds).sqrt() * 1e6).round() / 1e6
}

/// One setting with and without data length extension, at one position.
pub(super) struct Test<'a> {
    pub short: &'a Simulated,
    pub long: &'a Simulated,
    pub line: Line,
}

pub(super) fn t_tests(ours: &Ours) -> Vec<Test<'_>> {
    #[derive(Deserialize)]
    struct Row {
        short_mtu: u16,
        long_mtu: u16,
        long_pdu: u16,
        p: f64,
    }
    let rows: Vec<Row> = published(include_str!("../../../data/published/ble-table6-t-tests.csv"));
    let test = |(index, row): (usize, &Row)| {
        let position = index % POSITIONS.len();
        let (short, long) =
            (ours.at(row.short_mtu, 27, position), ours.at(row.long_mtu, row.long_pdu, position));
        // Runs with one number share their draws, and the test needs independent samples.
        let samples = [&short.seconds[..TESTED_RUNS], &long.seconds[TESTED_RUNS..2 * TESTED_RUNS]];
        let (p, note) = if samples.iter().all(|sample| deviation(sample) == 0.0) {
            (f64::NAN, "without loss our runs are all alike, so there is nothing to test")
        } else {
            (welch_t(samples[0], samples[1]), "Welch's test on 50 of our runs of each")
        };
        let case = format!("{} against PDU 27, {}", long.cell.setting(), POSITIONS[position].0);
        let line =
            Line::new("VI", &case, "t_test_p").published(row.p).ours(p, Published).note(note);
        Test { short, long, line }
    };
    rows.iter().enumerate().map(test).collect()
}

pub(super) fn overhead(ours: &Ours) -> Vec<Line> {
    let row = |(position, pairing): (usize, f64)| {
        let best = ours.at(404, 27, position);
        let percent = |exchange: f64, pairing: f64| 100.0 * (exchange / pairing - 1.0);
        Line::new("VII", POSITIONS[position].0, "overhead_percent")
            .published((100.0 * percent(best.cell.mean_s, pairing)).round() / 100.0)
            .ours(percent(mean(&best.seconds), ours.slow_pairing[position]), Published)
            .note("MTU 404 over Table V's pairing, which we simulate too slow nearby")
    };
    pairing_seconds().into_iter().enumerate().map(row).collect()
}

pub(super) fn computation() -> Result<Vec<Line>, Error> {
    let scenario =
        Scenario::default().or(&keys::PROTOCOL, "ble-pqke").or(&end::PROFILE.device, "nrf52840");
    let timeline = trace(&Cases::of(&scenario)?, 0, 0)?;
    let ours = |what: &str| {
        let step = timeline.moments.iter().find(|moment| moment.what.starts_with(what));
        super::seconds(step.and_then(|moment| moment.duration_ms))
    };
    let row = |((operation, end, ms), what): (&(&str, &str, f64), &str)| {
        let (basis, note) = match *end {
            "device" => (Emulated, "pqair's own code on the same chip"),
            _ => (Published, "the stated cost of pqair's host profile"),
        };
        Line::new("VIII", operation, "time_s")
            .published(ms / 1000.0)
            .ours(ours(what), basis)
            .note(note)
    };
    Ok(COSTS.iter().zip(["generate", "encapsulate", "decapsulate"]).map(row).collect())
}

pub(super) fn computation_share(ours: &Ours) -> Vec<Line> {
    let row = |it: &Simulated| {
        let percent = |seconds: f64| 100.0 * computation_seconds() / seconds;
        Line::new("IX", &it.cell.setting(), "computation_percent")
            .published((100.0 * percent(it.cell.mean_s)).round() / 100.0)
            .ours(percent(mean(&it.seconds)), Published)
            .like_for_like()
            .fitted()
    };
    ours.cells.iter().filter(|it| it.position == 0).map(row).collect()
}
