//! How time is distributed, and how it and battery life move, as curves.

use maud::Markup;
use pqair_lab::study::Sweep;
use pqair_lab::{BatteryLife, Row};

use super::cases::Shown;
use super::chart::{
    Axis, BLUE, Bar, Bars, GREEN, GREY, INDIGO, Lines, ORANGE, PALE, PINK, RED, SKY, Series, Span,
    Stroke, figure,
};
use crate::tables::attributes::Attributes;
use crate::text::{DAYS_A_YEAR, duration, energy, lifetime, short};

fn xs(series: &[Series]) -> Vec<f64> {
    series.iter().flat_map(|it| &it.points).map(|point| point.0).collect()
}

fn ys(series: &[Series]) -> Vec<f64> {
    series.iter().flat_map(|it| &it.points).map(|point| point.1).collect()
}

impl Shown<'_> {
    fn curve(&self, points: impl Iterator<Item = (f64, f64)>) -> Series {
        Series::new(&self.label, self.colour, Stroke::Solid, points.collect())
    }
}

fn limit(shown: &[Shown<'_>], key: &str) -> Option<f64> {
    shown.iter().flat_map(|it| &it.row.budget).find(|verdict| verdict.key == key)?.limit
}

pub fn distribution(shown: &[Shown<'_>]) -> Option<Markup> {
    let curve =
        |it: &Shown<'_>| it.curve(it.row.percentiles_ms.iter().copied().zip((0..).map(f64::from)));
    let series: Vec<_> = shown.iter().map(curve).filter(|it| !it.points.is_empty()).collect();
    series.first()?;
    let budget = [("time_p99", "99%"), ("time", "the median")]
        .into_iter()
        .find_map(|(key, of)| Some((limit(shown, key)?, of)));
    // A budget far beyond every run would squeeze the curves into one.
    let longest = xs(&series).into_iter().fold(0.0, f64::max);
    let budget = budget.filter(|&(ms, _)| ms <= 2.5 * longest);
    let x = Axis::fitting("time", xs(&series).into_iter().chain(budget.map(|it| it.0))).of_time();
    let mut chart = Lines { x, y: Axis::over("runs done by then (%)", 0.0..102.0), series };
    if let Some((ms, of)) = budget {
        chart.mark_x(format!("budget for {of}, {}", duration(ms)), RED, ms);
    }
    let caption = "An upright line is a time that never varies. A curve that stops short of 100% has \
                   runs that never completed.";
    Some(figure("distribution", "How long runs take", caption, Span::Half, &chart))
}

/// The median of each case, and the 99th percentile of the `featured` one.
pub fn sweep(
    sweep: &Sweep,
    shown: &[Shown<'_>],
    attributes: &Attributes<'_>,
    featured: usize,
) -> Option<Markup> {
    let mut series = Vec::new();
    for curve in &sweep.curves {
        let colour = shown.iter().find(|it| it.index == curve.case)?.colour;
        let at = |percentile: usize| -> Vec<_> {
            let point = |(x, row): &(f64, Row)| Some((*x, *row.percentiles_ms.get(percentile)?));
            curve.points.iter().filter_map(point).collect()
        };
        let label = attributes.label(curve.case, sweep.key);
        series.push(Series { label, colour, stroke: Stroke::Marked, points: at(50) });
        if curve.case == featured && at(99) != at(50) && !at(99).is_empty() {
            let label = "its 99th percentile".into();
            series.push(Series { label, colour, stroke: Stroke::Dashed, points: at(99) });
        }
    }
    xs(&series).first()?;

    let (id, what, unit) = match sweep.key {
        "link.loss" => ("loss", "loss", "%"),
        "link.mtu" => ("mtu", "MTU", "bytes"),
        "link.pdu" => ("pdu", "the link's payload", "bytes"),
        _ => ("block-size", "block size", "bytes"),
    };
    let points = || sweep.curves.iter().flat_map(|curve| &curve.points);
    let x = Axis::linear(what, points().map(|point| point.0)).labelled_in(unit, 1.0);
    let chart = Lines { x, y: Axis::fitting("time", ys(&series)).of_time(), series };
    let runs = points().map(|(_, row)| row.runs).max()?;
    let mut caption =
        format!("Medians of up to {runs} runs at each {}, with all else unchanged.", sweep.key);
    if points().any(|(_, row)| row.completed < row.runs) {
        caption += " A curve ends where too many runs fail for it to have a value.";
    }
    Some(figure(id, &format!("Time against {what}"), &caption, Span::Half, &chart))
}

fn batteries<'a>(shown: &'a [Shown<'a>]) -> impl Iterator<Item = (&'a Shown<'a>, &'a BatteryLife)> {
    shown.iter().filter_map(|it| Some((it, it.row.battery.as_ref()?)))
}

pub fn battery_life(shown: &[Shown<'_>]) -> Option<Markup> {
    const STEPS: i32 = 60;

    let (_, first) = batteries(shown).next()?;
    let own = first.handshakes_per_day;
    // A device cannot do more than run one handshake after another.
    let slowest = shown.iter().filter_map(|it| it.row.time_mean_ms).fold(1.0, f64::max);
    let least = if own > 0.0 { (own / 10.0).min(1.0) } else { 1.0 };
    let most = (86_400e3 / slowest).min(10_000.0).max(3.0 * own).max(10.0 * least);
    let rates =
        || (0..=STEPS).map(|step| least * (most / least).powf(f64::from(step) / f64::from(STEPS)));
    let curve = |(it, battery): (&Shown<'_>, &BatteryLife)| {
        it.curve(rates().map(|rate| (rate, battery.days_at(rate))))
    };
    let series: Vec<_> = batteries(shown).map(curve).collect();

    let budget = limit(shown, "battery_life");
    let y = Axis::linear("battery life", ys(&series).into_iter().chain(budget));
    let is_long = y.ends()[1] > 2.0 * DAYS_A_YEAR;
    let y = if is_long { y.labelled_in("years", DAYS_A_YEAR) } else { y.labelled_in("days", 1.0) };
    let mut chart =
        Lines { x: Axis::logarithmic("handshakes a day, log scale", rates()), y, series };
    if own > 0.0 {
        chart.mark_x(format!("{} a day", short(own)), GREY, own);
    }
    if let Some(days) = budget {
        chart.mark_y(format!("budget, {}", lifetime(days)), RED, days);
    }
    let caption = format!(
        "On {} × {}, with {} usable. Sleep, advertising and reconnections stay as in the scenario.",
        first.cells,
        first.name,
        energy(first.usable_j * 1e3)
    );
    Some(figure("battery-life", "Battery life against use", &caption, Span::Half, &chart))
}

pub fn daily_energy(shown: &[Shown<'_>]) -> Option<Markup> {
    let bar = |(it, battery): (&Shown<'_>, &BatteryLife)| Bar {
        label: it.label.clone(),
        total: lifetime(battery.days_at(battery.handshakes_per_day)),
        amounts: vec![
            battery.handshakes_per_day * battery.handshake_mj + battery.renewal_mj_per_day,
            battery.reconnects_per_day * battery.reconnect_mj.unwrap_or_default(),
            battery.resets_mj_per_day,
            battery.link_mj_per_day,
            battery.advertising_mj_per_day,
            battery.sleep_mj_per_day,
            battery.self_discharge_mj_per_day,
        ],
        limit: None,
    };
    let bars: Vec<_> = batteries(shown).map(bar).collect();
    let most = bars.iter().map(Bar::sum).reduce(f64::max)?;
    let (unit, scale) = if most < 2e3 { ("mJ", 1.0) } else { ("J", 1e3) };
    let chart = Bars {
        axis: Axis::linear("energy a day", [most]).labelled_in(unit, scale),
        parts: vec![
            ("handshakes", BLUE),
            ("reconnections", GREEN),
            ("resets", INDIGO),
            ("listening", SKY),
            ("advertising", ORANGE),
            ("sleep", PALE),
            ("self-discharge", PINK),
        ],
        bars,
    };
    let caption = "A handshake here is a whole use: connecting, failed attempts and the payload too. Renewals count among them.";
    Some(figure("daily-energy", "Where a day's energy goes", caption, Span::Half, &chart))
}
