//! What the radio does between uses: listening, polling, keeping a connection, and advertising.

use pqair_radio::{Loss, RadioTime, frames};
use pqair_time::{Duration, Instant};

use super::{DAY, Use};
use crate::model::{Airtime, LinkModel, Power};
use crate::plan::Case;
use crate::settings::Lookup;
use crate::settings::keys::frames::Listening;
use crate::settings::keys::{self, link};

/// So many polls or connection events stand for a day's.
const PERIODS: u64 = 1000;

/// What the link takes in a day without uses, beyond sleep.
pub(super) fn link_per_day(lookup: &mut Lookup<'_>, case: &Case) -> Use {
    match &case.link.model {
        LinkModel::Frames(settings) if settings.poll_interval.is_some() => {
            polling(lookup, case, **settings)
        }
        LinkModel::Frames(_) => listening(lookup, case),
        LinkModel::Ble(it) if lookup.flag(link::CONNECTED) => {
            idling(case, &case.link.model, it.interval)
        }
        LinkModel::Pan(it) if lookup.flag(link::CONNECTED) => {
            idling(case, &case.link.model, it.poll_interval)
        }
        LinkModel::Ble(_) | LinkModel::Pan(_) | LinkModel::Bredr(_) | LinkModel::Ip(_) => {
            Use::default()
        }
    }
}

fn polling(lookup: &mut Lookup<'_>, case: &Case, mut settings: frames::Settings) -> Use {
    let interval =
        lookup.optional(keys::frames::IDLE_POLL_INTERVAL).filter(|&it| it > Duration::ZERO);
    let Some(interval) = interval else { return Use::default() };
    // Whether they fit the duty cycle is judged with the day's uses.
    (settings.poll_interval, settings.duty_cycle) = (Some(interval), None);
    idling(case, &LinkModel::Frames(settings.into()), interval)
}

/// A radio that connects for each use is off between them, unless its settings say otherwise.
fn listening(lookup: &mut Lookup<'_>, case: &Case) -> Use {
    let Some(mut power) = case.power else { return Use::default() };
    let connects = lookup.optional(keys::frames::CONNECT_TIME).is_some();
    if connects && lookup.optional(keys::frames::LISTENING).is_none() {
        if !lookup.flag(link::CONNECTED) {
            return Use::default();
        }
        power.standby = lookup.optional(link::CONNECTED_CURRENT).unwrap_or(power.standby);
    }
    let mut radio = RadioTime::default();
    radio.standby = DAY;
    Use { energy_mj: radio_mj(&power, radio), ..Use::default() }
}

/// That drains a small battery in days, so it should not happen unasked and unnoticed.
pub(super) fn receiver_left_on(lookup: &Lookup<'_>) -> Option<String> {
    let key = keys::frames::LISTENING;
    let is_left_on =
        key.among(lookup.applied()) == Some(Listening::Always) && !lookup.is_chosen(&key);
    is_left_on.then(|| {
        format!("the receiver is on all day; for a device that sleeps, set {} = polled", key.name)
    })
}

/// Runs a link with nothing to send, under the case's loss, and scales that to a day.
fn idling(case: &Case, model: &LinkModel, period: Duration) -> Use {
    let mut link = model.open(Loss::new(case.link.loss, case.seed));
    let (limit, mut now) = (Instant::after_origin(period * PERIODS), Instant::ZERO);
    while now < limit
        && let Some(next) = link.next_activity()
    {
        now = next;
        link.advance(&mut Vec::new());
    }
    let log = link.into_log(now);
    let energy_mj = case.power.map_or(f64::NAN, |power| radio_mj(&power, log.radio.device));
    let spent = Use { energy_mj, time_ms: 0.0, airtime: Airtime::of(&log) };
    Use::default().plus(DAY.as_millis_f64() / now.since_origin().as_millis_f64(), spent)
}

fn radio_mj(power: &Power, radio: RadioTime) -> f64 {
    power.energy(Duration::ZERO, Duration::ZERO, radio).millijoules()
}

/// Zero unless the scenario gives an interval and the link is one of Bluetooth's.
pub(super) fn advertising_mj_per_day(lookup: &mut Lookup<'_>, case: &Case, power: &Power) -> f64 {
    let mut event = RadioTime::default();
    event.wakeups = 1;
    let delay = match case.link.model {
        // A full advertisement on each of three channels, each followed by a wait for a request,
        // and 0 to 10 ms of random delay (Core Vol 6 Part B, 4.4.2).
        LinkModel::Ble(_) => {
            event.transmit = Duration::from_micros(3 * 376);
            event.receive = Duration::from_micros(3 * 200);
            Duration::from_millis(5)
        }
        // The default window of a page scan.
        LinkModel::Bredr(_) | LinkModel::Pan(_) => {
            event.receive = Duration::from_micros(11_250);
            Duration::ZERO
        }
        LinkModel::Frames(_) | LinkModel::Ip(_) => return 0.0,
    };
    let Some(interval) = lookup.optional(keys::usage::ADVERTISING_INTERVAL) else { return 0.0 };
    radio_mj(power, event) * DAY.as_millis_f64() / (interval + delay).as_millis_f64()
}
