//! A line on the terminal that says how far a long run has come.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::time::Instant;

/// A shorter run needs no word.
const FIRST_AFTER_MS: u64 = 1000;
const EVERY_MS: u64 = 200;
const BAR_LEN: usize = 20;

/// Writes to standard error, and only to a terminal. The line goes when this is dropped.
pub struct ProgressLine {
    start: Instant,
    due_ms: AtomicU64,
    /// Whether the total is known from the start.
    has_end: bool,
    /// What is counted, if a bar shows it.
    bar_of: Option<&'static str>,
}

impl ProgressLine {
    pub fn new(has_end: bool) -> Self {
        let due_ms = if io::stderr().is_terminal() { FIRST_AFTER_MS } else { u64::MAX };
        Self { start: Instant::now(), due_ms: due_ms.into(), has_end, bar_of: None }
    }

    /// A bar, and then the count of these things.
    pub fn with_bar(things: &'static str) -> Self {
        let mut line = Self::new(true);
        line.bar_of = Some(things);
        line
    }

    pub fn show(&self, done: u64, total: u64) {
        let (now, due) = (self.start.elapsed().as_millis() as u64, self.due_ms.load(Relaxed));
        if now < due || self.due_ms.compare_exchange(due, now + EVERY_MS, Relaxed, Relaxed).is_err()
        {
            return;
        }
        overwrite(&match self.has_end {
            true => {
                let left = (now * (total - done) / done).div_ceil(1000);
                let filled = "#".repeat((BAR_LEN as u64 * done / total) as usize);
                let bar = self.bar_of.map_or(String::new(), |_| format!("[{filled:-<BAR_LEN$}] "));
                let (things, percent) = (self.bar_of.unwrap_or("runs"), 100 * done / total);
                format!("{bar}{done} of {total} {things} ({percent}%), about {left} s left")
            }
            false => format!("searching: {done} runs in {} s", now / 1000),
        });
    }
}

impl Drop for ProgressLine {
    fn drop(&mut self) {
        if !matches!(*self.due_ms.get_mut(), FIRST_AFTER_MS | u64::MAX) {
            overwrite("");
        }
    }
}

fn overwrite(line: &str) {
    let _ = io::stderr().write_all(format!("\r{line:<78}\r").as_bytes());
}
