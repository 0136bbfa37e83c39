//! How a command ends badly.

use std::fmt::{self, Display};
use std::io::{self, Write};
use std::process::ExitCode;

use pqair_gateway::LogFormat;
use pqair_host::text::plain;
use tracing::Level;

use crate::subscriber;

/// What a command gives.
pub type Outcome<T = ()> = Result<T, Failure>;

/// A message for the user, and the exit status that goes with it.
#[derive(Debug)]
pub struct Failure {
    status: u8,
    message: String,
}

impl Failure {
    /// The input was refused.
    pub fn refused(message: impl Display) -> Self {
        Self { status: 2, message: message.to_string() }
    }

    /// The input was fine, and what it asked for failed.
    pub fn failed(message: impl Display) -> Self {
        Self { status: 1, message: message.to_string() }
    }

    pub fn report(self) -> ExitCode {
        let lines: Vec<_> = self.message.split('\n').map(plain).collect();
        let text = match subscriber::format() {
            LogFormat::Json => LogFormat::Json.line(Level::ERROR, &self.message, &[]),
            _ => format!("error: {}", lines.join("\n")),
        };
        let _ = writeln!(io::stderr(), "{text}");
        ExitCode::from(self.status)
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl From<pqair_lab::InputError> for Failure {
    fn from(error: pqair_lab::InputError) -> Self {
        Self::refused(error)
    }
}

impl From<pqair_lab::Error> for Failure {
    fn from(error: pqair_lab::Error) -> Self {
        match error {
            pqair_lab::Error::Defect(_) => Self::failed(error),
            _ => Self::refused(error),
        }
    }
}

impl From<pqair_host::Error> for Failure {
    fn from(error: pqair_host::Error) -> Self {
        match &error {
            pqair_host::Error::Failed(_) => Self::failed(error),
            // The lab knows algorithms that the library does not, and why.
            pqair_host::Error::UnknownAlgorithm(name, _)
                if let Some(why) = pqair_lab::settings::only_priced(name) =>
            {
                Self::refused(why)
            }
            _ => Self::refused(error),
        }
    }
}
