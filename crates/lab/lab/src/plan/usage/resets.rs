//! What resets cost: writes to flash, or else the handshakes that those would have saved.

use pqair_time::Duration;

use super::Rates;
use crate::common::InputError;
use crate::model::Power;
use crate::plan::protocols::Storing;
use crate::settings::{Lookup, keys};

#[derive(Debug, Clone, Copy, Default)]
pub(super) struct Resets {
    pub per_day: f64,
    /// The share of the uses that find the keys gone.
    pub lost_share: f64,
    /// What each handshake, each reconnection and each reset adds.
    pub added_mj: [f64; 3],
}

impl Resets {
    /// A device that never resets stores nothing. Resets are evenly spaced, and do not keep step with
    /// the uses.
    pub fn read(
        lookup: &mut Lookup<'_>,
        storing: impl FnOnce(&mut Lookup<'_>) -> Result<Storing, InputError>,
        rates: Rates,
        power: Option<Power>,
    ) -> Result<Self, InputError> {
        let per_day = lookup.get(keys::usage::RESETS_PER_DAY)?.millionths as f64 / 1e6;
        if per_day == 0.0 {
            return Ok(Self::default());
        }
        let own_mj = lookup.get(keys::usage::EXTRA_ENERGY_PER_RESET)?.millijoules();
        let mut resets = Self { per_day, lost_share: 0.0, added_mj: [0.0, 0.0, own_mj] };
        let writes = match storing(lookup)? {
            Storing::Needless => return Ok(resets),
            Storing::Context if lookup.get(keys::usage::STORES_STATE)? => [1.0, 0.0, 1.0],
            Storing::Ticket if lookup.get(keys::usage::STORES_STATE)? => [1.0, 1.0, 0.0],
            _ => {
                resets.lost_share = (per_day / (rates.handshakes + rates.reconnects)).min(1.0);
                return Ok(resets);
            }
        };
        let time = lookup.get(keys::usage::FLASH_WRITE_TIME)?;
        let energy = |it: Power| it.energy(time, Duration::ZERO, Default::default()).millijoules();
        let write_mj = power.map_or(0.0, energy);
        resets.added_mj.iter_mut().zip(writes).for_each(|(sum, count)| *sum += count * write_mj);
        Ok(resets)
    }
}
