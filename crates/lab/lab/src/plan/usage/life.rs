//! A battery's life, from what a day takes of it.

use pqair_time::Duration;
use serde::Serialize;

use super::battery::Battery;
use super::{DAY, Rates, Resets, Use, between};
use crate::common::{InputError, figure};
use crate::model::Power;
use crate::plan::Case;
use crate::settings::{Lookup, keys};

/// What a battery holds, and where it goes.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct BatteryLife {
    /// The battery's profile.
    pub name: String,
    /// How many cells there are.
    pub cells: u64,
    /// The energy that reaches the device.
    pub usable_j: f64,
    /// The highest current from each cell.
    pub peak_ma: f64,
    /// A use with a new handshake: connecting, failed attempts, the payload and the product's own.
    pub handshake_mj: f64,
    /// A use that builds on an earlier handshake. `None` if there are none.
    pub reconnect_mj: Option<f64>,
    /// The product's own part of either kind of use.
    pub extra_mj: f64,
    /// How many uses of the first kind there are.
    pub handshakes_per_day: f64,
    /// How many of the second.
    pub reconnects_per_day: f64,
    /// How often it resets.
    pub resets_per_day: f64,
    /// Those resets: their writes to flash, and the product's own part.
    pub resets_mj_per_day: f64,
    /// A check-in that renews the certificate, with its handshake. `None` if there are none.
    pub renewal_mj: Option<f64>,
    /// Those check-ins, as a mean over the year.
    pub renewal_mj_per_day: f64,
    /// Sleep.
    pub sleep_mj_per_day: f64,
    /// Listening, polling or keeping a connection between uses.
    pub link_mj_per_day: f64,
    /// Advertising, or on Classic listening for a page.
    pub advertising_mj_per_day: f64,
    /// What the cells lose by themselves.
    pub self_discharge_mj_per_day: f64,
}

impl BatteryLife {
    /// The days that it lasts with so many handshakes a day, and all else as in the scenario.
    pub fn days_at(&self, handshakes_per_day: f64) -> f64 {
        let resting = self.sleep_mj_per_day
            + self.resets_mj_per_day
            + self.renewal_mj_per_day
            + self.link_mj_per_day
            + self.advertising_mj_per_day
            + self.self_discharge_mj_per_day;
        let reconnecting = self.reconnects_per_day * self.reconnect_mj.unwrap_or(0.0);
        1e3 * self.usable_j / (resting + reconnecting + handshakes_per_day * self.handshake_mj)
    }

    pub(super) fn doubt(&self) -> Option<String> {
        let outlasts_its_cell = self.days_at(self.handshakes_per_day) > 20.0 * 365.25;
        outlasts_its_cell
            .then(|| "past 20 years, the cell's shelf life ends before its charge".into())
    }
}

/// A battery, and the demands on it that need no run.
pub(super) struct Supply {
    battery: Battery,
    sleep_mj_per_day: f64,
    advertising_mj_per_day: f64,
    extra_mj: f64,
}

impl Supply {
    pub fn read(
        lookup: &mut Lookup<'_>,
        case: &mut Case,
        power: &Power,
    ) -> Result<Self, InputError> {
        let battery = Battery::read(lookup, power)?;
        case.warnings.extend(battery.overload());
        if lookup.is_chosen(&keys::usage::SLEEP_CURRENT)
            && lookup.is_chosen(&keys::link::SLEEP_CURRENT)
        {
            let warning = "device.sleep_current is the whole product's, so link.sleep_current is not added to it";
            case.warnings.push(warning.into());
        }
        let mut asleep = *power;
        asleep.idle = lookup.optional(keys::usage::SLEEP_CURRENT).unwrap_or(power.idle);
        Ok(Self {
            battery,
            sleep_mj_per_day: asleep.energy(Duration::ZERO, DAY, Default::default()).millijoules(),
            advertising_mj_per_day: between::advertising_mj_per_day(lookup, case, power),
            extra_mj: lookup.get(keys::usage::EXTRA_ENERGY_PER_USE)?.millijoules(),
        })
    }

    /// Its life, from the cost of each kind of use and of a day's time between them.
    pub fn life(
        &self,
        rates: Rates,
        Resets { per_day, added_mj, .. }: Resets,
        [first, again, renewal]: [Use; 3],
        between: Use,
    ) -> Option<BatteryLife> {
        Some(BatteryLife {
            name: self.battery.name.clone(),
            cells: self.battery.cells,
            usable_j: figure(self.battery.usable_j)?,
            peak_ma: figure(self.battery.peak_ma)?,
            handshake_mj: figure(first.energy_mj + added_mj[0] + self.extra_mj)?,
            reconnect_mj: figure(again.energy_mj + added_mj[1] + self.extra_mj)
                .filter(|_| rates.reconnects > 0.0),
            extra_mj: figure(self.extra_mj)?,
            handshakes_per_day: rates.handshakes,
            reconnects_per_day: rates.reconnects,
            resets_per_day: per_day,
            resets_mj_per_day: figure(per_day * added_mj[2])?,
            renewal_mj: figure(renewal.energy_mj).filter(|_| rates.renewals > 0.0),
            renewal_mj_per_day: figure(rates.renewals * renewal.energy_mj)?,
            sleep_mj_per_day: figure(self.sleep_mj_per_day)?,
            link_mj_per_day: figure(between.energy_mj)?,
            advertising_mj_per_day: figure(self.advertising_mj_per_day)?,
            self_discharge_mj_per_day: figure(self.battery.self_discharge_mj_per_day)?,
        })
    }
}
