//! Printing. Results go to standard output, and notes to standard error.

use std::fmt::Display;
use std::io::{self, Write};

pub use pqair_lab::names::plain;
pub use pqair_report::{Page, Results, Table};

use crate::failure::{Failure, Outcome};

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
    Csv,
    #[value(alias = "md")]
    Markdown,
}

/// The flag that chooses the format.
#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct Output {
    /// json and csv hold every field; table and markdown the main ones
    #[arg(long, value_enum, ignore_case = true, default_value = "table")]
    format: Format,
}

impl Output {
    /// Prints results in the format that was chosen.
    pub fn show(&self, results: Results<'_>) -> Outcome {
        print(&match self.format {
            Format::Table => results.into_table(),
            Format::Markdown => results.into_markdown(),
            Format::Json => results.into_json(),
            Format::Csv => results.into_csv(),
        })
    }
}

/// Writes to standard output. A reader that has seen enough, such as `head`, is no failure.
pub fn print(text: &str) -> Outcome {
    print_bytes(text.as_bytes())
}

pub fn print_bytes(bytes: &[u8]) -> Outcome {
    match io::stdout().lock().write_all(bytes).and_then(|()| io::stdout().flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::failed(format!("cannot print the results: {error}")))
        }
        _ => Ok(()),
    }
}

pub fn note(text: impl Display) {
    // A server must outlive the reader of its log, and `eprintln!` would panic.
    let _ = writeln!(io::stderr(), "note: {}", plain(&text.to_string()));
}
