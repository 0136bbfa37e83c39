//! What the tests of pqair's crates share: known answers, outside tools, seeded input and checks.
//!
//! Whatever is missing panics, so that no test passes without its peer or its data.

mod checks;
mod daemon;
mod flash;
mod ml_dsa;
mod peripherals;
#[cfg(unix)]
mod postgres;
mod seeded;
mod tools;
mod vectors;

use std::path::{Path, PathBuf};

pub use checks::{assert_generated, assert_mentions, number};
pub use daemon::{Daemon, mosquitto};
pub use flash::Flash;
pub use ml_dsa::with_extreme_t0;
pub use peripherals::{nimble_peripheral, trouble_peripheral};
#[cfg(unix)]
pub use postgres::Postgres;
pub use seeded::Seeded;
pub use tools::{
    Running, free_port, memory_kib, output_of, python, tool, tool_in, tools_folder, wait_for,
};
pub use vectors::{cases_of, hex_field, unhex, vectors};

/// A path from the root of the checkout.
pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(3).unwrap().join(path)
}
