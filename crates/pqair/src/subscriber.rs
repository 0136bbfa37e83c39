//! Prints the libraries' `tracing` events: warnings as notes, and the rest to standard output.

mod rate;

use std::fmt::{Debug, Write as _};
use std::io::{self, Write};
use std::sync::OnceLock;
use std::time::Instant;

use pqair_gateway::{LogFormat, LogWriter};
use same_file::Handle;
use tracing::field::{Field, Visit};
use tracing::span::{Attributes, Id, Record};
use tracing::{Event, Level, Metadata, Subscriber};

use self::rate::Limiter;

/// A gateway's. Other commands print bare notes.
static FORMAT: OnceLock<LogFormat> = OnceLock::new();
/// Standard output and standard error, once a gateway must not wait for them.
static WRITERS: OnceLock<[LogWriter; 2]> = OnceLock::new();
static LIMITER: OnceLock<Limiter> = OnceLock::new();

pub fn install() {
    // It fails only if there is one already.
    let _ = tracing::subscriber::set_global_default(Printer);
}

pub fn set_format(format: LogFormat) {
    FORMAT.get_or_init(|| format);
}

pub fn format() -> LogFormat {
    FORMAT.get().copied().unwrap_or(LogFormat::Bare)
}

/// From now on, events go through the writers that this gives, and so never wait for a reader. Each
/// kind has `rate` lines a second, unless that is 0.
pub fn detach(rate: u32) -> io::Result<&'static [LogWriter; 2]> {
    let output = LogWriter::start_in(format(), io::stdout())?;
    // In one file, the two keep their order.
    let errors = match (Handle::stdout(), Handle::stderr()) {
        (Ok(first), Ok(second)) if first == second => output.clone(),
        _ => LogWriter::start_in(format(), io::stderr())?,
    };
    if rate > 0 {
        LIMITER.get_or_init(|| Limiter::new(rate));
    }
    Ok(WRITERS.get_or_init(|| [output, errors]))
}

/// Says how many lines of each kind the limit has left out since the last call.
pub fn report_left_out() {
    for (count, example) in LIMITER.get().map(Limiter::take_left_out).unwrap_or_default() {
        let text = format!("{count} lines over --log-rate are left out, such as: {example}");
        print(Level::WARN, &text, &[("left_out", count.to_string())]);
    }
}

fn print(level: Level, message: &str, fields: &[(&str, String)]) {
    let line = format().line(level, message, fields);
    match (WRITERS.get(), level) {
        (Some([output, _]), Level::INFO) => output.write(line),
        (Some([_, errors]), _) => errors.write(line),
        // A server must outlive the reader of its log, and `eprintln!` would panic.
        (None, _) => drop(writeln!(io::stderr(), "{line}")),
    }
}

#[derive(Default)]
struct Fields {
    message: String,
    others: Vec<(&'static str, String)>,
}

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.record_debug(field, &format_args!("{value}"));
    }

    fn record_debug(&mut self, field: &Field, value: &dyn Debug) {
        match field.name() {
            "message" => drop(write!(self.message, "{value:?}")),
            name => self.others.push((name, format!("{value:?}"))),
        }
    }
}

struct Printer;

impl Subscriber for Printer {
    fn enabled(&self, metadata: &Metadata<'_>) -> bool {
        metadata.is_event() && *metadata.level() <= Level::INFO
    }

    fn event(&self, event: &Event<'_>) {
        let (mut fields, metadata) = (Fields::default(), event.metadata());
        event.record(&mut fields);
        let Fields { message, others } = fields;
        // A flood of one refusal must not hide another.
        let labels = others.iter().filter(|(name, _)| matches!(*name, "protocol" | "cause"));
        let kind = (metadata.callsite(), labels.map(|(_, value)| value.as_str()).collect());
        if LIMITER.get().is_none_or(|it| it.admit(kind, &message, Instant::now())) {
            let is_note = FORMAT.get().is_none();
            print(if is_note { Level::WARN } else { *metadata.level() }, &message, &others);
        }
    }

    fn new_span(&self, _: &Attributes<'_>) -> Id {
        Id::from_u64(1)
    }

    fn record(&self, _: &Id, _: &Record<'_>) {}
    fn record_follows_from(&self, _: &Id, _: &Id) {}
    fn enter(&self, _: &Id) {}
    fn exit(&self, _: &Id) {}
}
