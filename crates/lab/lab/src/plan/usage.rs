//! How a product is used in a day, whether its link allows that, and how long its battery lasts.

mod battery;
mod between;
mod life;
mod resets;

use battery::Battery;
pub use life::BatteryLife;
use life::Supply;
use pqair_time::Duration;
use resets::Resets;

use crate::common::{DailyRate, Dimension, InputError, rounded};
use crate::model::{Airtime, Allowance, Refusal};
use crate::plan::Case;
use crate::plan::protocols::Retention;
use crate::settings::keys::{Measure, handshake};
use crate::settings::{Key, Lookup, keys};

const DAY: Duration = Duration::from_secs(86_400);
const YEAR_DAYS: f64 = 365.25;
/// Enough for a mean, which is all that a battery needs. A scenario with fewer runs gets fewer.
const RUNS_OF_A_VARIANT: u64 = 2000;
/// Renewals are a small part of a year's uses.
const RUNS_OF_A_RENEWAL: u64 = 200;
/// Without loss, sets of keys differ too little to be worth emulating more.
const SAMPLES_WITHOUT_LOSS: u64 = 2;
const RUNS_WITHOUT_LOSS: u64 = 200;

/// How many uses of each kind a day has.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Rates {
    pub handshakes: f64,
    pub reconnects: f64,
    pub renewals: f64,
}

impl Rates {
    const KEYS: [Key<DailyRate>; 2] =
        [keys::usage::HANDSHAKES_PER_DAY, keys::usage::RECONNECTS_PER_DAY];

    pub fn read(lookup: &mut Lookup<'_>) -> Result<Self, InputError> {
        let [handshakes, reconnects] =
            Self::KEYS.map(|key| lookup.get(key).map(|it| it.millionths as f64 / 1e6));
        let renewals =
            lookup.get(keys::usage::RENEWALS_PER_YEAR)?.millionths as f64 / 1e6 / YEAR_DAYS;
        Ok(Self { handshakes: handshakes?, reconnects: reconnects?, renewals })
    }
}

/// The mean cost of getting one use through.
#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Use {
    /// NaN for a device whose currents are unknown.
    pub energy_mj: f64,
    pub time_ms: f64,
    pub airtime: Airtime,
}

impl Use {
    fn plus(self, times: f64, other: Self) -> Self {
        Self {
            energy_mj: self.energy_mj + times * other.energy_mj,
            time_ms: self.time_ms + times * other.time_ms,
            airtime: self.airtime.plus(times, other.airtime),
        }
    }
}

/// A day's demands on a link and a battery.
pub(crate) struct Usage {
    rates: Rates,
    resets: Resets,
    allowance: Allowance,
    supply: Option<Supply>,
    /// What the link takes in a day without uses.
    between: Use,
    /// For the handshakes, the reconnections and the renewals: the share of them that each variant
    /// stands for, or with `None` the case itself.
    mixes: [Vec<(f64, Option<usize>)>; 3],
    /// The other cases that must run before [`day`](Self::day) can be given.
    pub variants: Vec<Case>,
}

/// What follows from a day's uses.
#[derive(Default)]
pub(crate) struct Day {
    pub life: Option<BatteryLife>,
    /// Why they cannot all happen.
    pub excess: Option<String>,
    pub warnings: Vec<String>,
}

impl Usage {
    /// `None` unless there is a battery to drain, or there are uses to hold to the link's limits.
    pub fn read(lookup: &mut Lookup<'_>, case: &mut Case) -> Result<Option<Self>, Refusal> {
        let supply = match (Battery::is_named(lookup), case.power) {
            (true, Some(power)) => Some(Supply::read(lookup, case, &power)?),
            (true, None) => {
                let warning = "battery life needs device.voltage and the device's currents";
                case.warnings.push(warning.into());
                None
            }
            (false, _) => None,
        };
        let allowance = case.link.allowance;
        let has_uses = Rates::KEYS.iter().any(|key| lookup.is_chosen(key));
        if supply.is_none() && !(has_uses && allowance.is_limited()) {
            return Ok(None);
        }

        let rates = Rates::read(lookup)?;
        let (mut paths, mut mixes) = (Vec::new(), [Vec::new(), Vec::new(), Vec::new()]);
        let resets = Resets::read(lookup, |it| case.protocol.storing(it), rates, case.power)?;
        let retention = case.protocol.retention(lookup)?;
        case.warnings.extend(lapses(retention, rates));
        let all = mixes_of(retention, rates, resets.lost_share);
        for (mix, shares) in all.iter().zip(&mut mixes) {
            for &(share, path) in mix {
                shares.push((share, (!is_own(lookup, path)).then(|| place(&mut paths, path))));
            }
        }
        let variants = paths.iter().map(|path| case.variant(&path.settings(), RUNS_OF_A_VARIANT));
        let mut variants = variants.collect::<Result<Vec<_>, _>>()?;
        if rates.renewals > 0.0 {
            mixes[2].push((1.0, Some(variants.len())));
            variants.push(case.renewal(RUNS_OF_A_RENEWAL)?);
        }
        for variant in &mut variants {
            if variant.link.loss == Default::default() {
                (variant.samples, variant.runs) =
                    (SAMPLES_WITHOUT_LOSS, variant.runs.min(RUNS_WITHOUT_LOSS));
            }
            // What decides a use applies to the case too.
            variant.keys().for_each(|key| drop(lookup.named(key)));
        }
        let between = between::link_per_day(lookup, case);
        case.warnings.extend(between::receiver_left_on(lookup).filter(|_| supply.is_some()));
        Ok(Some(Self { rates, resets, allowance, supply, between, mixes, variants }))
    }

    /// Sums a day up from the cost of the case and of each of its variants, or why none of its
    /// runs got through.
    pub fn day(&self, own: Option<Use>, variants: &[Result<Use, String>]) -> Day {
        let mut costs = [Use::default(); 3];
        for (cost, mix) in costs.iter_mut().zip(&self.mixes) {
            for &(share, variant) in mix {
                let part = match (variant.map(|index| &variants[index]), own) {
                    (Some(Ok(part)), _) => *part,
                    (None, Some(own)) => own,
                    (Some(Err(cause)), Some(_)) => {
                        let excess = Some(format!("a whole use never gets through: {cause}"));
                        return Day { excess, ..Day::default() };
                    }
                    // The case's own failures are reported already.
                    (_, None) => return Day::default(),
                };
                *cost = cost.plus(share, part);
            }
        }

        let [first, again, renewal] = costs;
        let uses = |new, later| Use::default().plus(new, first).plus(later, again);
        let Rates { handshakes, reconnects, renewals } = self.rates;
        let (mean, busiest) = (
            uses(handshakes, reconnects).plus(renewals, renewal),
            uses(handshakes.ceil(), reconnects.ceil()),
        );
        let resting = 1.0 - mean.time_ms / DAY.as_millis_f64();
        let between = Use::default().plus(resting.max(0.0), self.between);
        let excess = if resting < 0.0 {
            let hours = rounded(mean.time_ms / 3.6e6);
            Some(format!("a day's uses take {hours} hours, so they cannot all happen"))
        } else {
            let [mean, busiest] = [mean, busiest].map(|it| it.plus(1.0, between).airtime);
            self.allowance.forbids_days(mean, busiest)
        };

        let life =
            self.supply.as_ref().and_then(|it| it.life(self.rates, self.resets, costs, between));
        Day { warnings: Vec::from_iter(life.as_ref().and_then(BatteryLife::doubt)), life, excess }
    }
}

/// Whether the case itself takes this path.
fn is_own(lookup: &Lookup<'_>, path: UsePath) -> bool {
    path.settings().iter().all(|(key, value)| {
        lookup.applied().get(*key).is_some_and(|it| it.value.to_string() == *value)
    })
}

/// The index of a path, which is added if it is new.
fn place(paths: &mut Vec<UsePath>, path: UsePath) -> usize {
    paths.iter().position(|&known| known == path).unwrap_or_else(|| {
        paths.push(path);
        paths.len() - 1
    })
}

// Which runs a day's uses are made of, given what the other end keeps and for how long.

/// One way in which a use can go.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
struct UsePath {
    /// `None` leaves a setting as the case has it.
    measure: Option<Measure>,
    resume: Option<bool>,
    silence: Option<Duration>,
}

impl UsePath {
    const OWN: Self = Self { measure: None, resume: None, silence: None };
    const TRANSACTION: Self = Self { measure: Some(Measure::Transaction), ..Self::OWN };
    const RECONNECTION: Self = Self { measure: Some(Measure::Reconnection), ..Self::OWN };
    const KEYS_KEPT: Self = Self { silence: Some(Duration::ZERO), ..Self::RECONNECTION };

    /// The settings that make a case run it.
    pub fn settings(self) -> Vec<(&'static str, String)> {
        let settings = [
            (keys::MEASURE.name, self.measure.map(|it| it.name().into())),
            (handshake::RESUME.name, self.resume.map(|it| it.to_string())),
            (handshake::SILENCE.name, self.silence.map(|it| Dimension::Time.format(it.as_nanos()))),
        ];
        settings.into_iter().filter_map(|(key, value)| Some((key, value?))).collect()
    }
}

/// Paths, each with the share of the uses that take it.
type Mix = Vec<(f64, UsePath)>;

/// The mix of the uses that make new keys, and that of the reconnections. A `lost` share of both
/// comes after a reset that has left the device with no keys.
fn mixes_of(retention: Retention, rates: Rates, lost: f64) -> [Mix; 2] {
    let [mut first, mut again] = match retention {
        Retention::Nothing => [vec![(1.0, UsePath::OWN)], vec![(1.0, UsePath::OWN)]],
        Retention::Forever => {
            [vec![(1.0, UsePath::TRANSACTION)], vec![(1.0, UsePath::RECONNECTION)]]
        }
        Retention::Ticket(lifetime) => {
            let kept = kept_share(lifetime, rates);
            let full = UsePath { resume: Some(false), ..UsePath::TRANSACTION };
            [vec![(1.0, full)], vec![(kept, UsePath::KEYS_KEPT), (1.0 - kept, full)]]
        }
        Retention::Context { lifetime, resumption } => {
            let kept = kept_share(lifetime, rates);
            let renewals = rates.handshakes + (1.0 - kept) * rates.reconnects;
            // A full handshake, and then as many resumptions as fall within its lifetime.
            let full = resumption.map(|it| 1.0 / (renewals * days(it)).ceil().max(1.0));
            let renewing = |share: f64, path: UsePath| match full {
                None => vec![(share, path)],
                Some(full) => vec![
                    (share * full, UsePath { resume: Some(false), ..path }),
                    (share * (1.0 - full), UsePath { resume: Some(true), ..path }),
                ],
            };
            let lapsed = UsePath { silence: Some(lifetime), ..UsePath::RECONNECTION };
            let again = [vec![(kept, UsePath::KEYS_KEPT)], renewing(1.0 - kept, lapsed)].concat();
            [renewing(1.0, UsePath::TRANSACTION), again]
        }
    };
    for mix in [&mut first, &mut again] {
        mix.iter_mut().for_each(|(share, _)| *share *= 1.0 - lost);
        mix.push((lost, UsePath { resume: Some(false), ..UsePath::TRANSACTION }));
    }
    again.retain(|_| rates.reconnects > 0.0);
    [first, again].map(|mix| mix.into_iter().filter(|(share, _)| *share > 0.0).collect())
}

/// Explains why fewer reconnections can take more energy.
fn lapses(retention: Retention, rates: Rates) -> Option<String> {
    let (lifetime, key) = match retention {
        Retention::Nothing | Retention::Forever => return None,
        Retention::Ticket(lifetime) => (lifetime, handshake::TICKET_LIFETIME.name),
        Retention::Context { lifetime, .. } => (lifetime, handshake::CONTEXT_LIFETIME.name),
    };
    let percent = 100.0 * (1.0 - kept_share(lifetime, rates));
    (rates.reconnects > 0.0 && percent > 0.0).then(|| {
        format!(
            "{}% of the reconnections come after {key}, and so need a handshake",
            rounded(percent)
        )
    })
}

/// The share of the reconnections that come within `lifetime` of the use before. Each kind of use
/// is evenly spaced, and the two do not keep step with each other.
fn kept_share(lifetime: Duration, rates: Rates) -> f64 {
    match rates.reconnects * days(lifetime) > 1.0 {
        true => 1.0,
        false => (rates.handshakes * days(lifetime)).min(1.0),
    }
}

fn days(time: Duration) -> f64 {
    time.as_millis_f64() / DAY.as_millis_f64()
}
