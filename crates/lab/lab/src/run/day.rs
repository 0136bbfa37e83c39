//! A check of battery life against days that are simulated use by use.
//!
//! It takes nothing from `usage`. Uses follow a timetable and are tried until they get through,
//! EDHOC's ends live on from one use to the next, polls and advertisements fill the time between,
//! and charge is summed from the currents in the case's settings.

use bumpalo::Bump;
use pqair_radio::{AirLog, Link, Loss, PerSide, Side, frames};
use pqair_time::{Duration, Instant};

use super::Sample;
use super::metered::OperationLog;
use super::node::Node;
use super::simulation::Run;
use crate::compare;
use crate::model::{LinkModel, Trace};
use crate::plan::{Case, Cases, SAMPLES};
use crate::settings::{Scenario, Value};

const DAY_S: f64 = 86_400.0;
/// The gateway drops a context, and a ticket expires, after a day.
const KEPT_S: f64 = DAY_S;

/// A product's cases for its two kinds of use, and what it has drawn so far.
struct Product<'a> {
    own: &'a Case,
    transaction: &'a Case,
    reconnection: &'a Case,
    /// When the last use ended.
    now_s: f64,
    /// What the processor and the radio have drawn.
    active_j: f64,
    /// The seed of the next losses, and the number of the next run.
    draws: u64,
}

impl Product<'_> {
    /// A setting in the smallest unit of its dimension, which is a billionth but for millivolts.
    fn setting(&self, key: &str) -> Option<f64> {
        let Value::Amount(_, amount) = self.own.applied.get(key)?.value else { return None };
        Some(amount as f64 / 1e9)
    }

    fn volts(&self) -> f64 {
        self.setting("device.voltage").unwrap() * 1e6
    }

    fn amperes(&self, state: &str) -> f64 {
        let [link, device] = ["link", "device"].map(|it| format!("{it}.{state}_current"));
        self.setting(&link).or(self.setting(&device)).unwrap_or_else(|| self.amperes("receive"))
    }

    fn draw(&mut self, state: &str, seconds: f64) {
        self.active_j += self.volts() * self.amperes(state) * seconds;
    }

    fn pay_for_radio(&mut self, log: &AirLog) {
        let radio = log.radio.device;
        self.draw("transmit", seconds(radio.transmit));
        self.draw("receive", seconds(radio.receive));
        self.draw("receive", self.setting("device.radio_wakeup").unwrap() * radio.wakeups as f64);
        self.draw("standby", seconds(radio.standby));
        if radio.connecting > Duration::ZERO {
            self.active_j += self.setting("link.connect_energy").unwrap();
        }
    }

    /// Returns whether the use got through.
    fn pay_for(&mut self, trace: &Trace) -> bool {
        let computing_s = seconds(trace.steps_of(Side::Device).map(|it| it.duration).sum());
        self.draw("run", computing_s);
        // The day's sleep covers a use only where the product sleeps as its chip idles.
        if self.setting("device.sleep_current").is_some() {
            self.draw("idle", seconds(trace.end.since_origin()) - computing_s);
        }
        self.pay_for_radio(&trace.air);
        self.now_s += seconds(trace.end.since_origin());
        trace.failure.is_none()
    }

    fn next_draw(&mut self) -> u64 {
        self.draws += 1;
        self.draws
    }

    /// Polls and advertises until `at_s`, and returns how long that was.
    fn wait_until(&mut self, at_s: f64) -> f64 {
        let wait_s = (at_s - self.now_s).max(0.0);
        let until = Instant::after_origin(duration(wait_s));
        if let LinkModel::Frames(mut settings) = self.own.link.model.clone()
            && let Some(interval) = self.setting("link.idle_poll_interval")
        {
            settings.poll_interval = Some(duration(interval));
            let loss = Loss::new(self.own.link.loss, self.next_draw());
            let mut link = frames::Network::new(*settings, loss);
            while link.next_activity().is_some_and(|at| at < until) {
                link.advance(&mut Vec::new());
            }
            self.pay_for_radio(link.log());
        }
        if let Some(interval) = self.setting("usage.advertising_interval") {
            let events = (wait_s / (interval + 0.005)).floor();
            self.draw("transmit", events * 3.0 * 376e-6);
            let wakeup = self.setting("device.radio_wakeup").unwrap();
            self.draw("receive", events * (3.0 * 200e-6 + wakeup));
        }
        self.now_s += wait_s;
        wait_s
    }

    /// A handshake and the reconnections that follow it, between ends that keep their state.
    fn live_with_contexts(&mut self, sample: &mut Sample, times_s: &[f64]) {
        let case = self.transaction;
        let logs = PerSide::from_fn(|side| OperationLog::new(sample.replays[side].clone()));
        let (arena, numbers) = (Bump::new(), (sample.number, self.next_draw()));
        let PerSide { device, peer } = &mut sample.tables;
        let node = |side, table| Node::new(case, side, numbers, table, &arena, &logs[side]);
        let mut nodes = PerSide {
            device: node(Side::Device, device).unwrap(),
            peer: node(Side::Peer, peer).unwrap(),
        };
        let mut last_end = None;
        for &at_s in times_s {
            let mut wait_s = self.wait_until(at_s);
            loop {
                if let Some(end) = last_end {
                    for side in Side::BOTH {
                        nodes[side].rest(end, duration(wait_s)).unwrap();
                    }
                    if std::mem::take(&mut wait_s) >= KEPT_S {
                        nodes.peer.restart().unwrap();
                    }
                }
                let loss = Loss::new(case.link.loss, self.next_draw());
                let mut run = Run::new(case, case.link.open(loss));
                run.handshake(&mut nodes).unwrap();
                let trace = run.into_trace();
                last_end = Some(trace.end);
                if self.pay_for(&trace) {
                    break;
                }
            }
        }
    }

    /// The same where each use is a connection of its own.
    fn live_with_connections(&mut self, samples: &mut [Sample; 2], times_s: &[f64]) {
        for (index, &at_s) in times_s.iter().enumerate() {
            assert!(
                self.wait_until(at_s) < KEPT_S || index == 0,
                "no example lets a ticket expire"
            );
            let kind = index.min(1);
            let case = [self.transaction, self.reconnection][kind];
            loop {
                // Far beyond the runs that the row is made of.
                let trace = samples[kind].run(case, 1 << 20 | self.next_draw()).unwrap();
                if self.pay_for(&trace) {
                    break;
                }
            }
        }
    }

    /// Lives through so many handshakes. Returns the energy of a day's activity, and the days that
    /// the battery lasts.
    fn live(&mut self, handshakes: u64) -> (f64, f64) {
        let every = |key| DAY_S / (self.setting(key).unwrap() * 1e3);
        let (period_s, step_s) =
            (every("usage.handshakes_per_day"), every("usage.reconnects_per_day"));
        let mut reconnections = (0..).map(|it| (f64::from(it) + 0.5) * step_s).peekable();
        let mut uses = 0.0;
        for number in 0..handshakes {
            let mut times_s = vec![number as f64 * period_s];
            let end_s = times_s[0] + period_s;
            times_s.extend(std::iter::from_fn(|| reconnections.next_if(|&at| at < end_s)));
            uses += times_s.len() as f64;
            let sample = |case| Sample::emulate(case, number % SAMPLES).unwrap();
            if self.own.protocol.name() == "edhoc" {
                self.live_with_contexts(&mut sample(self.transaction), &times_s);
            } else {
                let mut samples = [self.transaction, self.reconnection].map(sample);
                self.live_with_connections(&mut samples, &times_s);
            }
        }
        self.wait_until(handshakes as f64 * period_s);

        let (days, get) = (self.now_s / DAY_S, |key| self.setting(key).unwrap());
        let asleep = self.setting("device.sleep_current").unwrap_or_else(|| {
            get("device.idle_current") + self.setting("link.sleep_current").unwrap_or(0.0)
        });
        let cells = self.setting("usage.cells").map_or(1.0, |it| it * 1e9);
        let cell_volts = self.volts().min(get("battery.voltage") * 1e6);
        let stored_j = cells * cell_volts * get("battery.capacity") * 3600.0;
        let daily_j = (self.active_j + uses * get("usage.extra_energy_per_use")) / days
            + self.volts() * asleep * DAY_S
            + stored_j * get("battery.self_discharge") / 365.25;
        (self.active_j / days, stored_j * get("battery.usable") / daily_j)
    }
}

fn seconds(time: Duration) -> f64 {
    time.as_millis_f64() / 1e3
}

fn duration(seconds: f64) -> Duration {
    Duration::from_nanos((seconds * 1e9) as u64)
}

fn check(example: &str, settings: &[(&str, &str)], handshakes: u64) {
    let path = pqair_testkit::in_checkout(&format!("examples/scenarios/{example}.toml"));
    let cases = |measure: Option<&str>| {
        let mut scenario = Scenario::load(&path).unwrap();
        let all = settings.iter().copied().chain(measure.map(|it| ("measure", it)));
        all.for_each(|(key, value)| scenario.set(key, value).unwrap());
        Cases::of(&scenario).unwrap()
    };
    let [own, first, again] = [None, Some("transaction"), Some("reconnection")].map(cases);
    for (index, row) in compare(&own).unwrap().rows.iter().enumerate() {
        let [own, transaction, reconnection] = [&own, &first, &again].map(|it| &it.all[index]);
        let mut product =
            Product { own, transaction, reconnection, now_s: 0.0, active_j: 0.0, draws: 0 };
        let (active_j, days) = product.live(handshakes);

        let (life, claimed) = (row.battery.as_ref().unwrap(), row.battery_days.unwrap());
        let claimed_mj = life.handshakes_per_day * (life.handshake_mj - life.extra_mj)
            + life.reconnects_per_day * life.reconnect_mj.map_or(0.0, |it| it - life.extra_mj)
            + life.link_mj_per_day
            + life.advertising_mj_per_day;
        let figures = format!(
            "{example}, {}: {claimed:.1} days and {claimed_mj:.1} mJ of activity a day; \
             simulated, {days:.1} and {:.1}",
            row.name,
            1e3 * active_j
        );
        println!("{figures}");
        assert!((claimed / days - 1.0).abs() < 0.02, "{figures}");
        // Sleep and the product's own energy must not hide a fault in the rest.
        assert!((claimed_mj / 1e3 / active_j - 1.0).abs() < 0.05, "{figures}");
    }
}

#[test]
fn the_coin_cell_sensor_lasts_as_long_as_its_simulated_days() {
    // A missed frame costs as much as ten readings, so both means need many runs.
    check("coin-cell-sensor", &[("runs", "1000")], 240);
}

#[test]
fn the_door_lock_lasts_as_long_as_its_simulated_days() {
    check("door-lock", &[], 24);
}

#[test]
fn the_headset_lasts_as_long_as_its_simulated_days() {
    // The example has no battery. With little sleep current, its uses decide.
    let usage = [
        ("usage.battery", "cr2032"),
        ("usage.reconnects_per_day", "20"),
        ("device.sleep_current", "1 uA"),
    ];
    check("headset", &usage, 32);
}

#[test]
fn the_meter_lasts_as_long_as_its_simulated_days() {
    check("lorawan-meter", &[], 8);
}

#[test]
fn a_meter_whose_context_the_gateway_drops_lasts_as_long_as_its_simulated_days() {
    let settings =
        [("usage.reconnects_per_day", "0.5"), ("handshake.auth", "kem"), ("link.loss", "0%")];
    check("lorawan-meter", &settings, 7);
}

#[test]
fn the_tracker_lasts_as_long_as_its_simulated_days() {
    check("mqtt-tracker", &[], 4);
}
