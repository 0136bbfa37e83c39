//! The targets that give their bytes straight to a parser.

pub mod certificates;
pub mod coap;
pub mod elf;
pub mod enrolment;
pub mod hci;
pub mod mqtt;
pub mod scenario;
pub mod text;

use std::fmt::Display;
use std::hint::black_box;

/// Prints a result's error, which is code too, and keeps its value.
fn accepted<T>(result: Result<T, impl Display>) -> Option<T> {
    result.map_err(|error| black_box(error.to_string())).ok()
}
