//! Fitting a device's profile to times and currents measured on a real board.
//!
//! The clock and the wait states are fitted first, since they set how long each current flows.

mod board;
mod currents;
mod least_squares;
mod profile;
mod timing;
mod trace;

use std::path::{Path, PathBuf};

use board::{Board, Parameter};
use pqair_lab::Error;
use pqair_lab::common::{figure, names};
use pqair_lab::settings::{Measurement, Measurements, Profile, Quantity, Subject};
use serde::Serialize;
pub use trace::{Burst, PowerTrace, TraceOptions};

/// A commented file of measurements to start from.
pub const TEMPLATE: &str = include_str!("../data/measurements.toml");

/// A figure whose relative standard error is larger than this is not determined.
const LOOSEST_FIT: f64 = 0.25;
/// A residual of so many times a measurement's accuracy is no accident.
const OUTLYING: f64 = 3.0;

/// A profile, and how well it fits.
#[derive(Debug)]
#[non_exhaustive]
pub struct Calibration {
    /// Each figure that a calibration can fit.
    pub figures: Vec<Fit>,
    /// Each reading beside what the profile gives.
    pub residuals: Vec<Residual>,
    /// What to know before relying on the profile.
    pub warnings: Vec<String>,
    /// The profile, as the text of its file.
    pub profile: String,
    /// Every file that was read for it.
    pub files: Vec<PathBuf>,
}

/// Where a figure of the new profile comes from.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Provenance {
    /// The measurements determine it.
    Fitted,
    /// The user set it under `[device]`.
    Given,
    /// The measurements do not determine it, so it is the starting profile's.
    Undetermined,
}

/// One figure of the new profile.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Fit {
    /// Its key.
    pub key: &'static str,
    /// Its value in the starting profile, if it has one there.
    pub before: Option<String>,
    /// Its value now.
    pub value: String,
    /// Whether it is fitted.
    pub status: Provenance,
    /// Its standard error, given the accuracy of the measurements.
    pub error_percent: Option<f64>,
    /// The measurements that it was fitted on, counted from 1.
    pub measurements: Vec<usize>,
    /// What it rests on, or what to measure to determine it.
    pub note: Option<String>,
}

/// A reading, and what the new profile makes of it.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Residual {
    /// The measurement's place in the file, from 1.
    pub measurement: usize,
    /// Its name.
    pub name: String,
    /// `time`, `cycles`, `current`, `energy` or `charge`.
    pub quantity: &'static str,
    /// `ms`, `cycles`, `mA`, `uA`, `mJ` or `uC`.
    pub unit: &'static str,
    /// What was measured.
    pub measured: Option<f64>,
    /// What the new profile gives.
    pub modelled: Option<f64>,
    /// How far that is above the measurement.
    pub error_percent: f64,
    /// Whether a figure was fitted on it. Otherwise it is an independent check.
    pub fitted: bool,
}

/// Fits a profile to the measurements in a file. The profile is to be stored at `destination`,
/// which decides how it names an accelerator's file.
pub fn calibrate(path: &Path, destination: &Path) -> Result<Calibration, Error> {
    let file = Measurements::load(path)?;
    let mut board = Board::of(&file)?;
    timing::fit(&mut board, &file.all)?;
    currents::fit(&mut board, &file.all)?;
    board.check()?;

    let (mut residuals, mut warnings) = (Vec::new(), Vec::new());
    for (index, measurement) in file.all.iter().enumerate() {
        let modelled = board.predict(measurement)?;
        if board.draws_through_another_radio(measurement)? {
            warnings.push(format!(
                "measurement {} ({}) has a radio that is not the chip's; its currents are held, so \
                 give yours as link.transmit_current and link.receive_current",
                index + 1,
                measurement.name
            ));
        }
        for quantity in Quantity::ALL {
            let Some(measured) = measurement.reading(quantity) else { continue };
            let (unit, scale) = match quantity {
                Quantity::Time => ("ms", 1e3),
                Quantity::Cycles => ("cycles", 1.0),
                Quantity::Current if measured < 1e-3 => ("uA", 1e6),
                Quantity::Current => ("mA", 1e3),
                Quantity::Energy => ("mJ", 1e3),
                Quantity::Charge => ("uC", 1e6),
            };
            let modelled = modelled[quantity as usize];
            let error = modelled / measured - 1.0;
            let residual = Residual {
                measurement: index + 1,
                name: measurement.name.clone(),
                quantity: quantity.name(),
                unit,
                measured: figure(measured * scale),
                modelled: figure(modelled * scale),
                error_percent: percent(error),
                fitted: board.was_fitted_on((index, quantity)),
            };
            if error.abs() > OUTLYING * measurement.accuracy {
                warnings.push(misfit(&board, measurement, quantity, &residual));
            }
            residuals.push(residual);
        }
    }

    warnings.extend(Parameter::ALL.into_iter().filter_map(|it| board.surprise(it)));
    let figures: Vec<_> =
        Parameter::ALL.into_iter().map(|it| board.fit_of(it, &file.all)).collect();
    match figures.iter().filter(|fit| fit.status == Provenance::Fitted).count() {
        0 => warnings.push("the measurements determine no figure".into()),
        fitted if fitted >= residuals.len() => warnings.push(
            "every reading went into a figure, so small residuals prove nothing; measure one more \
             thing as a check"
                .into(),
        ),
        _ => {}
    }
    let name = names::plain(&path.file_name().unwrap_or_default().to_string_lossy());
    let profile = profile::text(&file, (&name, destination), &board.start, &figures, &residuals);
    Profile::check(&profile, destination)?;
    Ok(Calibration { figures, residuals, warnings, profile, files: file.files })
}

fn percent(share: f64) -> f64 {
    (share * 1e4).round() / 100.0 + 0.0
}

fn misfit(board: &Board, of: &Measurement, quantity: Quantity, residual: &Residual) -> String {
    let advice = match (quantity, of.subject) {
        (Quantity::Time, Subject::Handshake) => {
            "check the link's settings, and give the radio stack's delay as link.startup"
        }
        (Quantity::Time, _) if board.is_given(Parameter::Clock) => {
            "leave `clock` out, to have an effective one fitted"
        }
        (Quantity::Time | Quantity::Cycles, _) => "check device.build, and the cache and prefetch",
        _ => "check it against the other readings, and the voltage",
    };
    let Residual { measurement, name, quantity, error_percent, .. } = residual;
    format!(
        "the {quantity} of measurement {measurement} ({name}) is off by {error_percent:+.1}%; {advice}"
    )
}
