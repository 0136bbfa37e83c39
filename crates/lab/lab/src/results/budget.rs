//! How a row stands against the limits that a scenario sets.

use serde::{Serialize, Serializer};

use crate::common::{days, figure, milliseconds, rounded};
use crate::plan::{Case, Security};
use crate::results::{Row, Status};
use crate::settings::Declaration;
use crate::settings::keys::budget;

/// How far beyond its limit a figure counts when there is no figure to give.
const UNBOUNDED: f64 = 1e6;

/// A limit on a figure that runs give.
#[derive(Debug)]
struct Gauge {
    key: &'static Declaration,
    what: &'static str,
    unit: &'static str,
    /// How many of the scenario's smallest unit make one `unit`.
    scale: f64,
    is_floor: bool,
    read: fn(&Row) -> Option<f64>,
}

const fn ceiling(
    key: &'static Declaration,
    what: &'static str,
    (unit, scale): (&'static str, f64),
    read: fn(&Row) -> Option<f64>,
) -> Gauge {
    Gauge { key, what, unit, scale, is_floor: false, read }
}

const fn floor(gauge: Gauge) -> Gauge {
    Gauge { is_floor: true, ..gauge }
}

const GAUGES: &[Gauge] = &[
    ceiling(budget::RAM.declaration, "RAM", ("B", 1.0), |row| Some(row.ram_bytes? as f64)),
    ceiling(budget::FLASH.declaration, "flash", ("B", 1.0), |row| Some(row.flash_bytes? as f64)),
    // The median of the few runs that got through says nothing of the rest.
    ceiling(budget::TIME.declaration, "the median time", ("ms", 1e6), |row| {
        row.time_ms.filter(|_| 2 * row.completed > row.runs)
    }),
    ceiling(budget::TIME_P99.declaration, "the 99th-percentile time", ("ms", 1e6), |row| {
        row.time_p99_ms
    }),
    ceiling(budget::ENERGY.declaration, "energy", ("mJ", 1e6), |row| row.energy_mj),
    floor(ceiling(budget::BATTERY_LIFE.declaration, "battery life", ("days", 86_400e9), |row| {
        row.battery_days
    })),
    floor(ceiling(budget::COMPLETION.declaration, "completion", ("%", 1e7), |row| {
        figure(100.0 * row.completed as f64 / row.runs as f64)
    })),
];

/// How a case stands against one limit.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Verdict {
    /// Its key under `budget`, or `status` for a case that does not fit or never completes.
    #[serde(skip)]
    pub key: &'static str,
    /// The limit, if it is a number.
    pub limit: Option<f64>,
    /// The case's figure. `None` if it is no number, unbounded or unknown.
    pub value: Option<f64>,
    /// The unit of both.
    pub unit: &'static str,
    /// Whether the limit is kept.
    pub met: bool,
    /// The same in words, with the margin or the excess.
    pub text: String,
    /// The excess as a share of the limit; negative when it is kept.
    #[serde(skip)]
    pub excess: f64,
}

impl Verdict {
    fn plain(key: &'static str, met: bool, text: String) -> Self {
        let excess = if met { -1.0 } else { UNBOUNDED };
        Self { key, limit: None, value: None, unit: "", met, text, excess }
    }
}

/// Writes verdicts under their keys, which gives each its own columns in CSV.
pub(crate) fn by_key<S: Serializer>(verdicts: &[Verdict], out: S) -> Result<S::Ok, S::Error> {
    match verdicts {
        [] => out.serialize_none(),
        _ => out.collect_map(verdicts.iter().map(|verdict| (verdict.key, verdict))),
    }
}

impl Case {
    /// A verdict on each limit. A case that does not fit, or never completes, meets no budget.
    pub(super) fn verdicts(&self, row: &Row) -> Vec<Verdict> {
        let unusable = (row.status != Status::Ok).then(|| {
            let cause = row.warnings.first().cloned().unwrap_or_default();
            Verdict::plain("status", false, cause)
        });
        let limit =
            |it: &Gauge| Some(self.applied.get(it.key.name)?.value.amount()? as f64 / it.scale);
        let measured = GAUGES.iter().filter_map(|it| Some(it.judge(row, limit(it)?)));
        unusable.into_iter().chain(measured).chain(self.security_verdicts()).collect()
    }

    /// The verdicts that need no run.
    pub fn security_verdicts(&self) -> Vec<Verdict> {
        let Security { level, weakest, forgeable, unstandardised, .. } = &self.security;
        let mut verdicts = Vec::new();
        if let Some(least) = budget::SECURITY_LEVEL.among(&self.applied) {
            let met = *level >= least;
            let text = match met {
                true => format!("the security level is {level}, and the budget asks for {least}"),
                false => format!(
                    "the security level is {level}, that of {weakest}: {} under the budget of {least}",
                    least - *level
                ),
            };
            let (limit, value) = (Some(f64::from(least)), Some(f64::from(*level)));
            verdicts.push(Verdict { limit, value, ..Verdict::plain("security_level", met, text) });
        }
        if budget::PQ_AUTHENTICATION.among(&self.applied) == Some(true) {
            let text = match forgeable {
                Some(cause) => format!("the authentication is not post-quantum: {cause}"),
                None => "the authentication is post-quantum".into(),
            };
            verdicts.push(Verdict::plain("pq_authentication", forgeable.is_none(), text));
        }
        if budget::STANDARD_ONLY.among(&self.applied) == Some(true) {
            let text = match unstandardised.as_slice() {
                [] => "every algorithm is a published standard".into(),
                names => format!("not every algorithm is a standard: {}", names.join(", ")),
            };
            verdicts.push(Verdict::plain("standard_only", unstandardised.is_empty(), text));
        }
        verdicts
    }
}

impl Gauge {
    fn judge(&self, row: &Row, limit: f64) -> Verdict {
        let Self { what, unit, .. } = *self;
        let key = self.key.name.trim_start_matches("budget.");
        let (value, budget) = ((self.read)(row), self.show(limit));
        let Some(figure) = value else {
            let failed = row.runs - row.completed;
            let cause = match failed > 0 && (unit == "ms" || row.completed == 0) {
                true if self.is_floor => format!("unknown, since all {failed} runs failed"),
                true => format!("unbounded, since {failed} of {} runs failed", row.runs),
                false => "unknown".into(),
            };
            let text = format!("{what} is {cause}, so it misses the budget of {budget}");
            let excess = UNBOUNDED * (1.0 + failed as f64 / row.runs as f64);
            return Verdict { key, limit: Some(limit), value, unit, met: false, text, excess };
        };

        let beyond = if self.is_floor { limit - figure } else { figure - limit };
        let (met, excess) = (beyond <= 0.0, beyond / limit.max(f64::MIN_POSITIVE));
        let (amount, share) = match unit {
            "%" => (format!("{} points", rounded(beyond.abs())), String::new()),
            _ if limit == 0.0 => (self.show(beyond.abs()), String::new()),
            _ => (self.show(beyond.abs()), format!(" ({}%)", rounded(100.0 * excess.abs()))),
        };
        let standing = match (met, self.is_floor) {
            (true, _) => format!("{amount} to spare{share} on"),
            (false, true) if unit == "%" => format!("{amount} under"),
            (false, true) => format!("{amount}{share} short of"),
            (false, false) => format!("{amount}{share} over"),
        };
        let text = format!("{what} is {}: {standing} the budget of {budget}", self.show(figure));
        Verdict { key, limit: Some(limit), value, unit, met, text, excess: excess.min(UNBOUNDED) }
    }

    fn show(&self, figure: f64) -> String {
        match self.unit {
            "ms" => milliseconds(figure),
            "days" => days(figure),
            "%" => format!("{}%", (figure * 1e4).round() / 1e4),
            unit => format!("{} {unit}", rounded(figure)),
        }
    }
}
