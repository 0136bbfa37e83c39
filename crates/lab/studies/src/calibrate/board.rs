//! The figures being fitted, and what the lab predicts from them.

use std::sync::Arc;

use pqair_lab::common::Dimension;
use pqair_lab::settings::keys::measurement::{Operation, State};
use pqair_lab::settings::keys::{self, end, link};
use pqair_lab::settings::{
    Declaration, Lookup, Measurement, Measurements, Profile, Quantity, Setting, Subject,
};
use pqair_lab::{Cases, Error, InputError, Row, Scenario, bench, compare};

use super::{Fit, Provenance, percent};

/// A figure that can be fitted.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Parameter {
    Clock,
    WaitStates,
    Run,
    Idle,
    Transmit,
    Receive,
    Wakeup,
}

impl Parameter {
    pub const ALL: [Self; 7] = [
        Self::Clock,
        Self::WaitStates,
        Self::Run,
        Self::Idle,
        Self::Transmit,
        Self::Receive,
        Self::Wakeup,
    ];

    fn declaration(self) -> &'static Declaration {
        match self {
            Self::Clock => end::CLOCK.device.declaration,
            Self::WaitStates => end::WAIT_STATES.device.declaration,
            Self::Run => end::RUN_CURRENT.device.declaration,
            Self::Idle => end::IDLE_CURRENT.device.declaration,
            Self::Transmit => end::TRANSMIT_CURRENT.device.declaration,
            Self::Receive => end::RECEIVE_CURRENT.device.declaration,
            Self::Wakeup => end::RADIO_WAKEUP.device.declaration,
        }
    }

    /// Its key in a profile.
    pub fn key(self) -> &'static str {
        self.declaration().name.trim_start_matches("device.")
    }

    /// Its dimension, and how many of that one's smallest unit make a hertz, ampere or second.
    fn unit(self) -> (Dimension, f64) {
        match self {
            Self::Clock => (Dimension::Frequency, 1.0),
            Self::WaitStates => (Dimension::Count, 1.0),
            Self::Wakeup => (Dimension::Time, 1e9),
            _ => (Dimension::Current, 1e9),
        }
    }

    fn format(self, value: f64) -> String {
        let (dimension, scale) = self.unit();
        dimension.format((value * scale).round() as u64)
    }

    fn what_to_measure(self) -> &'static str {
        match self {
            Self::Clock => "time one operation",
            Self::WaitStates => "give the clock and time an operation, or count its cycles",
            Self::Run => "measure the current during an operation",
            Self::Idle => "measure the current in the `idle` state",
            Self::Transmit => "measure the current in the `transmit` state",
            Self::Receive => "measure the current in the `receive` state",
            Self::Wakeup => "measure the four states, and a handshake's energy at a short interval",
        }
    }
}

/// A measurement's place, and one of its quantities.
pub(super) type Reading = (usize, Quantity);

/// What a fit found out about one figure.
#[derive(Debug, Clone)]
pub(super) struct Finding {
    pub value: f64,
    /// The relative standard error, unless the figure is a count.
    pub error: Option<f64>,
    pub readings: Vec<Reading>,
    pub note: Option<String>,
}

/// The board as far as it is known. Figures are in hertz, amperes, seconds and volts.
#[derive(Debug, Clone)]
pub(super) struct Board {
    pub start: Arc<Profile>,
    pub voltage: f64,
    values: [f64; 7],
    given: [bool; 7],
    findings: [Option<Finding>; 7],
}

impl Board {
    pub fn of(file: &Measurements) -> Result<Self, InputError> {
        let read = |device: &[_]| Self::read(&mut Lookup::new(device), &file.all);
        read(&file.device).map_err(|it| it.with_all_missing(&file.device, |more| read(more).err()))
    }

    fn read(lookup: &mut Lookup<'_>, measurements: &[Measurement]) -> Result<Self, InputError> {
        let start = lookup.profile(end::PROFILE.device)?;
        if lookup.get(end::PRICING.device)? != end::Pricing::Emulated {
            let fault =
                format!("{} is not emulated; start from a microcontroller's profile", start.name);
            return Err(lookup.refuse(&end::PROFILE.device, fault));
        }
        let mut values = [0.0; 7];
        for (value, parameter) in values.iter_mut().zip(Parameter::ALL) {
            let amount = lookup.setting(parameter.declaration())?.value.amount();
            *value = amount.expect("it is a quantity") as f64 / parameter.unit().1;
        }
        refuse_accelerated(lookup, measurements)?;
        let given = Parameter::ALL.map(|parameter| lookup.is_chosen(parameter.declaration()));
        let voltage = lookup.get(end::VOLTAGE.device)?.millivolts as f64 / 1e3;
        Ok(Self { start, voltage, values, given, findings: Default::default() })
    }

    pub fn get(&self, parameter: Parameter) -> f64 {
        self.values[parameter as usize]
    }

    /// A copy to try another value on.
    pub fn with(&self, parameter: Parameter, value: f64) -> Self {
        let mut trial = self.clone();
        trial.values[parameter as usize] = value;
        trial
    }

    /// Whether it is still to be fitted.
    pub fn is_free(&self, parameter: Parameter) -> bool {
        !self.given[parameter as usize] && self.findings[parameter as usize].is_none()
    }

    pub fn is_given(&self, parameter: Parameter) -> bool {
        self.given[parameter as usize]
    }

    /// Takes a fitted value, to the five digits that any measurement could bear.
    pub fn accept(&mut self, parameter: Parameter, finding: Finding) {
        let rounded = format!("{:.4e}", finding.value).parse();
        self.values[parameter as usize] = rounded.unwrap_or(finding.value);
        self.findings[parameter as usize] = Some(finding);
    }

    pub fn was_fitted_on(&self, reading: Reading) -> bool {
        self.findings.iter().flatten().any(|finding| finding.readings.contains(&reading))
    }

    pub fn fit_of(&self, parameter: Parameter, measurements: &[Measurement]) -> Fit {
        const DISAGREES: &str = "it was measured, but the readings disagree; see the residuals";

        let key = parameter.key();
        let was_measured = measurements.iter().any(|it| {
            matches!(it.subject, Subject::State(state) if key.strip_suffix("_current") == Some(state.name()))
        });
        let before = self.start.figure(parameter.declaration());
        let finding = self.findings[parameter as usize].as_ref();
        let (status, note) = match finding {
            Some(finding) => (Provenance::Fitted, finding.note.clone()),
            None if self.is_given(parameter) => (Provenance::Given, None),
            None if was_measured => (Provenance::Undetermined, Some(DISAGREES.into())),
            None => (Provenance::Undetermined, Some(parameter.what_to_measure().into())),
        };
        let readings = finding.iter().flat_map(|finding| &finding.readings);
        let mut measurements: Vec<_> = readings.map(|(index, _)| index + 1).collect();
        measurements.sort();
        measurements.dedup();
        Fit {
            key,
            before: before.map(|setting| setting.value.to_string()),
            value: parameter.format(self.get(parameter)),
            status,
            error_percent: finding.and_then(|finding| finding.error).map(percent),
            measurements,
            note,
        }
    }

    /// A fit this far from the starting profile's is more often a slip in a unit than a chip. Currents
    /// in sleep do differ that much from board to board.
    pub fn surprise(&self, parameter: Parameter) -> Option<String> {
        const FACTOR: f64 = 10.0;

        self.findings[parameter as usize].as_ref().filter(|_| parameter != Parameter::Idle)?;
        let before = &self.start.figure(parameter.declaration())?.value;
        let (now, was) = (self.get(parameter), before.amount()? as f64 / parameter.unit().1);
        (now.min(was) > 0.0 && now.max(was) > FACTOR * now.min(was)).then(|| {
            let (key, now, start) = (parameter.key(), parameter.format(now), &self.start.name);
            format!("{key} comes out at {now}, against {before} in {start}; check the units of the measurements")
        })
    }

    /// Refuses figures that no chip has.
    pub fn check(&self) -> Result<(), InputError> {
        let said = |parameter: Parameter| {
            let readings = self.findings[parameter as usize].iter().flat_map(|it| &it.readings);
            let mut numbers: Vec<_> = readings.map(|(index, _)| (index + 1).to_string()).collect();
            numbers.dedup();
            let source = match numbers.is_empty() {
                false => format!("from measurement {}", numbers.join(", ")),
                true if self.is_given(parameter) => "as given".into(),
                true => format!("as in {}, since nothing measures it", self.start.name),
            };
            format!("{} of {} ({source})", parameter.key(), parameter.format(self.get(parameter)))
        };
        let (run, idle) = (Parameter::Run, Parameter::Idle);
        if self.get(run) < self.get(idle) {
            let fault = format!("a {} is below an {}", said(run), said(idle));
            return Err(impossible(&fault));
        }
        let is_out_of_range =
            |&it: &Parameter| Setting::of(it.declaration().name, &it.format(self.get(it))).is_err();
        let beyond = Parameter::ALL.into_iter().find(is_out_of_range);
        beyond.map_or(Ok(()), |it| Err(impossible(&format!("no chip has a {}", said(it)))))
    }

    fn scenario(&self, measurement: &Measurement) -> Result<Scenario, Error> {
        let mut scenario = measurement.scenario.clone();
        for parameter in Parameter::ALL {
            scenario.set(parameter.declaration().name, &parameter.format(self.get(parameter)))?;
        }
        Ok(scenario)
    }

    pub fn cycles(&self, measurement: &Measurement, operation: Operation) -> Result<f64, Error> {
        Ok(bench::cycles_of(self.scenario(measurement)?, operation.name())? as f64)
    }

    /// A handshake's mean time and energy.
    pub fn handshake(&self, measurement: &Measurement) -> Result<(f64, f64), Error> {
        let comparison = compare(&Cases::of(&self.scenario(measurement)?)?)?;
        match &comparison.rows[0] {
            Row { time_mean_ms: Some(time), energy_mj: Some(energy), .. } => {
                Ok((time / 1e3, energy / 1e3))
            }
            Row { warnings, .. } => {
                let fault = format!("the lab cannot price this handshake: {}", warnings.join("; "));
                Err(measurement.origin.error(fault).into())
            }
        }
    }

    /// Whether a reading holds the currents of a radio that the link brings, which are not fitted.
    pub fn draws_through_another_radio(&self, measurement: &Measurement) -> Result<bool, Error> {
        let has_charge = [Quantity::Current, Quantity::Energy, Quantity::Charge]
            .map(|it| measurement.reading(it));
        if measurement.subject != Subject::Handshake || has_charge == [None; 3] {
            return Ok(false);
        }
        let cases = Cases::of(&self.scenario(measurement)?)?;
        let key = link::TRANSMIT_CURRENT;
        Ok(key.among(&cases.get(0)?.applied).is_some() && !measurement.scenario.sets(&key))
    }

    /// The whole board's current in a steady state. The radio's adds to the resting processor's.
    pub fn current_in(&self, state: State) -> f64 {
        match state {
            State::Run => self.get(Parameter::Run),
            State::Transmit => self.get(Parameter::Idle) + self.get(Parameter::Transmit),
            State::Receive => self.get(Parameter::Idle) + self.get(Parameter::Receive),
            State::Idle => self.get(Parameter::Idle),
        }
    }

    /// What an instrument should read for each quantity; NaN for those that the subject lacks.
    pub fn predict(&self, measurement: &Measurement) -> Result<[f64; 5], Error> {
        Ok(match measurement.subject {
            Subject::State(state) => {
                [f64::NAN, f64::NAN, self.current_in(state), f64::NAN, f64::NAN]
            }
            Subject::Operation(operation) => {
                let cycles = self.cycles(measurement, operation)?;
                let (time, current) =
                    (cycles / self.get(Parameter::Clock), self.current_in(State::Run));
                [time, cycles, current, self.voltage * current * time, current * time]
            }
            Subject::Handshake => {
                let (time, energy) = self.handshake(measurement)?;
                // A board that waits longer than the model has the same charge, spread thinner.
                let window = measurement.reading(Quantity::Time).unwrap_or(time);
                [time, f64::NAN, energy / self.voltage / window, energy, energy / self.voltage]
            }
        })
    }
}

pub(super) fn impossible(fault: &str) -> InputError {
    InputError::new(format!(
        "the fit is impossible: {fault}; check the readings, their units and what they are of"
    ))
}

/// Single operations are fitted as the core's work.
fn refuse_accelerated(
    lookup: &mut Lookup<'_>,
    measurements: &[Measurement],
) -> Result<(), InputError> {
    if lookup.optional(end::ACCELERATOR.device).is_some() {
        lookup.profile(end::ACCELERATOR.device)?;
    }
    for measurement in measurements {
        let Subject::Operation(operations) = measurement.subject else { continue };
        let algorithms = keys::ALGORITHMS.map(|key| measurement.scenario.clone().take(key));
        for algorithm in algorithms.iter().flatten().map(|it| &it.value) {
            let mut keys = operations
                .name()
                .split('+')
                .map(|it| end::ACCELERATED_COST.device.naming(&algorithm.to_string(), it));
            if let Some(key) = keys.find(|key| lookup.named(key).is_some()) {
                let fault = format!("the accelerator does this; give its time as {key} instead");
                return Err(measurement.origin.error(fault));
            }
        }
    }
    Ok(())
}
