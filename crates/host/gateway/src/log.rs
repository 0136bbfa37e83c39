//! Writing a log so that a reader who stalls holds up no device.

use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, mpsc};
use std::thread;
use std::time::{Duration, Instant, SystemTime};

use pqair_host::text::plain;
use tokio::sync::oneshot;
use tracing::Level;

use crate::metrics::LINES_LEFT_OUT;
use crate::sync::lock;

/// Lines beyond this many bytes are left out, and counted.
const MOST_WAITING: usize = 4 << 20;
/// A write that takes this long means that nobody reads.
const STALL: Duration = Duration::from_secs(2);
/// How often those who wait for a line look for a stall.
const STALL_CHECK: Duration = Duration::from_millis(20);

/// The form of a log's lines.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum LogFormat {
    /// The message, after `note:` if it is a warning.
    Bare,
    /// The same after the time.
    Text,
    /// An object with `time`, `level`, `message` and the event's other fields.
    Json,
}

impl LogFormat {
    /// One line about what has happened now.
    pub fn line(self, level: Level, message: &str, fields: &[(&str, String)]) -> String {
        let (time, message) = (humantime::format_rfc3339_millis(SystemTime::now()), plain(message));
        let (name, label) = match level {
            Level::ERROR => ("error", "error: "),
            Level::WARN => ("warn", "note: "),
            _ => ("info", ""),
        };
        match self {
            Self::Bare => format!("{label}{message}"),
            Self::Text => format!("{time} {label}{message}"),
            Self::Json => {
                let own =
                    [("time", time.to_string()), ("level", name.into()), ("message", message)];
                let all = own.iter().chain(fields).map(|(name, value)| (*name, value.as_str()));
                serde_json::Value::from_iter(all).to_string()
            }
        }
    }
}

/// Writes lines to one stream, from a thread of its own. A clone adds to the same queue.
#[derive(Clone)]
pub struct LogWriter {
    queue: mpsc::Sender<(String, Option<Receipt>)>,
    state: Arc<Mutex<State>>,
    format: LogFormat,
}

#[derive(Default)]
struct State {
    waiting_bytes: usize,
    left_out: u64,
    writing_since: Option<Instant>,
}

struct Receipt {
    /// Set by whoever comes first: the thread to write the line, or its sender to withdraw it.
    is_claimed: Arc<AtomicBool>,
    written: oneshot::Sender<io::Result<()>>,
}

impl LogWriter {
    /// The thread ends with the last clone.
    pub fn start(stream: impl Write + Send + 'static) -> io::Result<Self> {
        Self::start_in(LogFormat::Bare, stream)
    }

    /// The same, with a format for what is [delivered](Self::deliver) and for its own notes.
    pub fn start_in(
        format: LogFormat,
        mut stream: impl Write + Send + 'static,
    ) -> io::Result<Self> {
        let (queue, lines) = mpsc::channel::<(String, Option<Receipt>)>();
        let this = Self { queue, state: Arc::default(), format };
        let state = this.state.clone();
        let mut write = move |state: &Mutex<State>, text: &str| {
            lock(state).writing_since = Some(Instant::now());
            let written = stream.write_all(text.as_bytes()).and_then(|()| stream.flush());
            lock(state).writing_since = None;
            written
        };
        thread::Builder::new().name("log".into()).spawn(move || {
            for (text, receipt) in lines {
                match receipt {
                    None => drop(write(&state, &text)),
                    Some(it) if it.is_claimed.swap(true, Ordering::SeqCst) => {
                        lock(&state).leave_out()
                    }
                    Some(it) => drop(it.written.send(write(&state, &text))),
                }
                let left_out = lock(&state).finish_line(text.len());
                if left_out > 0 {
                    let note = format!("{left_out} lines are left out, since the log was not read");
                    drop(write(&state, &(format.line(Level::WARN, &note, &[]) + "\n")));
                }
            }
        })?;
        Ok(this)
    }

    /// Adds a line as it is, unless too many wait.
    pub fn write(&self, line: String) {
        self.add(line, None);
    }

    /// Adds a message at once, and is ready when that is written or cannot be. After `TimedOut` it
    /// may yet be written. After any other error it never is.
    pub fn deliver(&self, message: String) -> impl Future<Output = io::Result<()>> + use<> {
        let line = self.format.line(Level::INFO, &message, &[]);
        let (is_claimed, (written, mut outcome)) =
            (Arc::<AtomicBool>::default(), oneshot::channel());
        self.add(line, Some(Receipt { is_claimed: is_claimed.clone(), written }));
        let state = self.state.clone();
        async move {
            let unread = |kind| io::Error::new(kind, "nobody is reading the gateway's output");
            while !lock(&state).is_stalled() {
                if let Ok(outcome) = tokio::time::timeout(STALL_CHECK, &mut outcome).await {
                    return outcome.unwrap_or_else(|_| Err(unread(ErrorKind::Other)));
                }
            }
            let has_begun = is_claimed.swap(true, Ordering::SeqCst);
            let kind = if has_begun { ErrorKind::TimedOut } else { ErrorKind::Other };
            outcome.try_recv().unwrap_or_else(|_| Err(unread(kind)))
        }
    }

    /// Waits for what is left to be written, as long as it is being read.
    pub fn finish(&self) {
        let is_busy = |it: &State| it.waiting_bytes > 0 || it.writing_since.is_some();
        while Some(lock(&self.state)).is_some_and(|it| is_busy(&it) && !it.is_stalled()) {
            thread::sleep(STALL_CHECK);
        }
    }

    fn add(&self, line: String, receipt: Option<Receipt>) {
        let (text, mut state) = (line + "\n", lock(&self.state));
        if state.waiting_bytes + text.len() > MOST_WAITING {
            state.leave_out();
        } else {
            state.waiting_bytes += text.len();
            drop(self.queue.send((text, receipt)));
        }
    }
}

impl State {
    fn leave_out(&mut self) {
        self.left_out += 1;
        LINES_LEFT_OUT.count(["unread"]);
    }

    fn is_stalled(&self) -> bool {
        self.writing_since.is_some_and(|since| since.elapsed() > STALL)
    }

    /// Once no line waits, gives the number that were left out.
    fn finish_line(&mut self, len: usize) -> u64 {
        self.waiting_bytes -= len;
        if self.waiting_bytes == 0 { std::mem::take(&mut self.left_out) } else { 0 }
    }
}
