//! A case's runs, summed up as a row of results. `docs/reference/fields.md` defines each field.

use std::collections::BTreeMap;

use pqair_radio::Side;
use serde::Serialize;
use serde_json::{Map, Value};

use super::tally::Tally;
use crate::algorithms::Standing;
use crate::common::figure;
use crate::common::number::count;
use crate::model::{Basis, MissingFigures};
use crate::plan::{BatteryLife, Case, Day};
use crate::results::Difference;
use crate::results::budget::{self, Verdict};

/// Fewer runs than this hold no 99th percentile apart from their maximum.
const RUNS_FOR_P99: u64 = 100;

/// What became of a case.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It fits the device, and at least one run completed.
    Ok,
    /// It needs more RAM or flash than the device has free, or its link cannot carry a day's uses.
    DoesNotFit,
    /// No run completed.
    Failed,
}

/// The mean time, in parts that add up to it. Where two overlap, the one listed first has it.
#[derive(Debug, Clone, Copy, Serialize)]
#[non_exhaustive]
pub struct TimeSplit {
    /// The device computes.
    pub device_computing_ms: f64,
    /// The peer computes.
    pub peer_computing_ms: f64,
    /// A packet with data is on the air.
    pub sending_ms: f64,
    /// The ends wait for a slot, a timer or the network.
    pub waiting_ms: f64,
}

/// The results of one case. Means are over the runs that completed.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// The case's own name, or one made from what sets it apart.
    pub name: String,
    /// Whether the scenario marks it as the one to compare with.
    pub baseline: bool,
    /// The protocol.
    pub protocol: &'static str,
    /// The key exchange.
    pub kem: &'static str,
    /// The signature, in protocols that have one.
    pub signature: Option<&'static str>,
    /// Where the key exchange stands.
    pub kem_status: Standing,
    /// The weakest standing among the signatures of the two ends and the CA.
    pub signature_status: Option<Standing>,
    /// The device's profile.
    pub device: String,
    /// The link's profile.
    pub link: String,
    /// The other keys of the case, under their dotted names. A chip's figures appear only where
    /// they were overridden.
    pub settings: Map<String, Value>,
    /// `ok`; `does-not-fit`, which still has its figures; or `failed`, when no run completed.
    pub status: Status,
    /// `emulated` if the device's code ran, or `published` if stated costs, an algorithm's figures
    /// or an accelerator stood in.
    pub basis: Basis,
    /// The same for the peer.
    pub peer_basis: Basis,
    /// By how much it does not fit, why runs failed, what is assumed, whether it is
    /// unauthenticated, fewer than 100 runs, and settings outside what was validated.
    pub warnings: Vec<String>,
    /// NIST's category of the weakest of the KEM, the signatures and the session key; 0 if classical.
    pub security_level: u8,
    /// Whether the ends are authenticated in a way that a quantum computer does not break.
    pub pq_authentication: bool,
    /// Whether every algorithm is a published standard.
    pub standard_only: bool,
    /// What in it is only a draft, a proposal or a candidate.
    pub caveats: Vec<String>,
    /// How many runs there were.
    pub runs: u64,
    /// How many of them completed. The figures are over those, unless they say otherwise.
    pub completed: u64,
    /// The median time.
    pub time_ms: Option<f64>,
    /// The mean time.
    pub time_mean_ms: Option<f64>,
    /// The standard deviation of the time.
    pub time_sd_ms: Option<f64>,
    /// The 99th percentile of the time, in which a run that failed takes for ever. `None` if over
    /// 1% failed.
    pub time_p99_ms: Option<f64>,
    /// The shortest time.
    pub time_min_ms: Option<f64>,
    /// The longest time of a run that completed.
    pub time_max_ms: Option<f64>,
    /// The percentiles of the time from the 0th on, as far as failed runs leave them bounded.
    #[serde(skip)]
    pub percentiles_ms: Vec<f64>,
    /// Where the mean time goes.
    pub time_split: Option<TimeSplit>,
    /// The device's mean cycles, with work done ahead of time.
    pub device_cycles: Option<u64>,
    /// The time that those cycles take.
    pub device_compute_ms: Option<f64>,
    /// The time that the peer computes.
    pub peer_compute_ms: Option<f64>,
    /// The mean time in which a message is waiting for the air or on it. Computation can overlap
    /// it.
    pub transfer_ms: Option<f64>,
    /// The device's mean energy.
    pub energy_mj: Option<f64>,
    /// The protocol's own messages, both ways. One whose sending has begun when the measure ends
    /// counts whole.
    pub payload_bytes: Option<u64>,
    /// The size of the packets that carry data, both ways, with headers and error correction.
    pub air_bytes: Option<u64>,
    /// The packets that carry data, both ways, with retransmissions.
    pub packets: Option<u64>,
    /// The device's statics, state, buffers, scratch and peak stack.
    pub ram_bytes: Option<u64>,
    /// The device's peak stack.
    pub stack_bytes: Option<u64>,
    /// The code and constants that the device's role and suite link.
    pub flash_bytes: Option<u64>,
    /// The RAM that the device has, less what is reserved.
    pub ram_free_bytes: Option<u64>,
    /// Its flash, likewise.
    pub flash_free_bytes: Option<u64>,
    /// The battery's life, in scenarios that give its use.
    pub battery_days: Option<f64>,
    /// What that life follows from.
    pub battery: Option<BatteryLife>,
    /// Whether it keeps every limit. `None` without a budget, and for a baseline.
    pub within_budget: Option<bool>,
    /// How it stands against each limit.
    #[serde(serialize_with = "budget::by_key")]
    pub budget: Vec<Verdict>,
    /// The fields that differ from [`Earlier`](crate::Earlier) results, as `--baseline`
    /// gives them. `None` for a case that is new.
    pub changes: Option<BTreeMap<&'static str, Difference>>,
    /// The protocol's own figures.
    pub detail: Map<String, Value>,
}

impl Row {
    /// `variants` are the tallies of [`Usage::variants`](crate::plan::usage::Usage::variants).
    pub(super) fn of(case: &Case, tally: &Tally, variants: &[Tally]) -> Self {
        let Tally { memory, times, .. } = tally;
        let needs = memory.map(|memory| [memory.ram, memory.flash]);
        let fits = case.capacities.into_iter().flatten().zip(needs.into_iter().flatten());
        let mut warnings: Vec<_> =
            fits.filter_map(|(capacity, need)| capacity.shortfall(need)).collect();
        let day = case.usage.as_ref().map(|usage| {
            let variants: Vec<_> = variants.iter().map(Tally::cost_of_a_success).collect();
            usage.day(tally.cost_of_a_success().ok(), &variants)
        });
        let Day { life: battery, excess, warnings: doubts } = day.unwrap_or_default();
        warnings.extend(excess);
        let status = match (warnings.is_empty(), times.count) {
            (false, _) => Status::DoesNotFit,
            (true, 0) => Status::Failed,
            (true, _) => Status::Ok,
        };
        warnings.extend(tally.failures());
        warnings.extend(doubtful_tail(tally));
        warnings.extend(Side::BOTH.iter().filter_map(|&side| long_computation(case, tally, side)));
        warnings.extend(too_slow_for_the_gateway(case, tally));
        warnings.extend(case.warnings.iter().cloned().chain(doubts));

        let mut row = Self {
            name: case.name.clone(),
            baseline: case.baseline,
            protocol: case.protocol.name(),
            kem: &case.kem.name,
            signature: case.plan.signature(),
            kem_status: case.kem.status,
            signature_status: Standing::weakest(case.plan.all_signatures().map(|it| it.status)),
            device: case.processors.device.name.clone(),
            link: case.link.name.clone(),
            settings: case.settings.clone(),
            status,
            basis: case.processors.device.basis(),
            peer_basis: case.processors.peer.basis(),
            warnings,
            security_level: case.security.level,
            pq_authentication: case.security.forgeable.is_none(),
            standard_only: case.security.unstandardised.is_empty(),
            caveats: case.security.caveats.clone(),
            runs: case.runs,
            completed: times.count,
            time_ms: figure(times.median_ms()),
            time_mean_ms: figure(times.mean_ms()),
            time_sd_ms: figure(times.deviation_ms()),
            time_p99_ms: figure(tally.percentile_ms(99)),
            time_min_ms: figure(times.ranked_ms(1)),
            time_max_ms: figure(times.ranked_ms(times.count)),
            percentiles_ms: (0..=100).map_while(|it| figure(tally.percentile_ms(it))).collect(),
            time_split: time_split(tally),
            device_cycles: count(tally.mean("device_cycles")),
            device_compute_ms: figure(tally.mean("device_compute_ms")),
            peer_compute_ms: figure(tally.mean("peer_compute_ms")),
            transfer_ms: figure(tally.mean("transfer_ms")),
            energy_mj: figure(tally.mean("energy_mj")),
            payload_bytes: count(tally.mean("payload_bytes")),
            air_bytes: count(tally.mean("air_bytes")),
            packets: count(tally.mean("packets")),
            ram_bytes: memory.map(|memory| memory.ram.0),
            stack_bytes: memory.map(|memory| memory.stack.0),
            flash_bytes: memory.map(|memory| memory.flash.0),
            ram_free_bytes: case.capacities.map(|[ram, _]| ram.free()),
            flash_free_bytes: case.capacities.map(|[_, flash]| flash.free()),
            battery_days: battery.as_ref().and_then(|it| figure(it.days_at(it.handshakes_per_day))),
            battery,
            within_budget: None,
            budget: Vec::new(),
            changes: None,
            detail: tally.detail(),
        };
        for side in Side::BOTH {
            blank_unknown(&case.processors[side].gaps, side, &mut row);
        }
        if case.has_budget && !case.baseline {
            row.budget = case.verdicts(&row);
            row.within_budget = Some(row.budget.iter().all(|verdict| verdict.met));
        }
        row
    }

    /// The limits that it does not keep.
    pub fn misses(&self) -> impl Iterator<Item = &Verdict> {
        self.budget.iter().filter(|verdict| !verdict.met)
    }
}

fn time_split(tally: &Tally) -> Option<TimeSplit> {
    Some(TimeSplit {
        device_computing_ms: figure(tally.mean("device_computing_ms"))?,
        peer_computing_ms: figure(tally.mean("peer_computing_ms"))?,
        sending_ms: figure(tally.mean("sending_ms"))?,
        waiting_ms: figure(tally.mean("waiting_ms"))?,
    })
}

fn doubtful_tail(tally: &Tally) -> Option<String> {
    if tally.times.count == 0 {
        None
    } else if tally.percentile_ms(99).is_infinite() {
        Some("over 1% of the runs failed, so the 99th percentile is unbounded".into())
    } else {
        let warning =
            format!("too few runs for a 99th percentile: it needs {RUNS_FOR_P99} or more");
        (tally.runs < RUNS_FOR_P99).then_some(warning)
    }
}

/// The lab's own peer waits for as long as the link needs.
fn too_slow_for_the_gateway(case: &Case, tally: &Tally) -> Option<String> {
    let (limit, flag) = case.protocol.gateway_time_limit()?;
    let limit_ms = limit.as_millis_f64();
    (case.plan.initiator == Side::Device && tally.times.median_ms() > limit_ms).then(|| {
        format!(
            "by default, pqair's gateway drops a handshake after {} s; raise its {flag}",
            limit_ms / 1e3
        )
    })
}

/// The model's controller keeps the link up meanwhile, and a real one may not.
fn long_computation(case: &Case, tally: &Tally, side: Side) -> Option<String> {
    let longest = tally.longest_step[side];
    let timeout = case.link.supervision_timeout()?;
    (longest > timeout).then(|| {
        format!(
            "a computation of {:.0} ms at the {} outlasts the supervision timeout of {:.0} ms; \
             the link drops unless the radio stack can interrupt it",
            longest.as_millis_f64(),
            side.name(),
            timeout.as_millis_f64()
        )
    })
}

/// Takes out of a row all that rests on what an end lacks, and says why.
fn blank_unknown(gaps: &MissingFigures, side: Side, row: &mut Row) {
    if let Some(lack) = gaps.lack_of_cycles(side) {
        row.warnings.push(format!("{lack}, so time and energy are null"));
        (row.time_ms, row.time_mean_ms, row.time_sd_ms, row.time_p99_ms) = Default::default();
        (row.time_min_ms, row.time_max_ms, row.time_split, row.percentiles_ms) = Default::default();
        (row.energy_mj, row.battery_days, row.battery) = (None, None, None);
        match side {
            Side::Device => (row.device_cycles, row.device_compute_ms) = (None, None),
            Side::Peer => row.peer_compute_ms = None,
        }
    }
    if side == Side::Peer {
        return;
    }
    for (missing, memory) in [(&gaps.ram, "RAM"), (&gaps.flash, "flash")] {
        if !missing.is_empty() {
            row.warnings.push(format!(
                "there is no published {}, so {memory} is null and the case may not fit",
                missing.join(", nor ")
            ));
        }
    }
    if !gaps.ram.is_empty() {
        (row.ram_bytes, row.stack_bytes) = (None, None);
    }
    if !gaps.flash.is_empty() {
        row.flash_bytes = None;
    }
}
