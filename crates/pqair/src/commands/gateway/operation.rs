//! The flags for running a gateway as a service.

use std::time::Duration;

use pqair_gateway::LogFormat;

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Json,
}

#[derive(clap::Args)]
#[group(id = "operation")]
#[command(next_help_heading = "Running it")]
pub struct Flags {
    /// Serve /metrics and /healthz over HTTP on this address, such as 127.0.0.1:9464
    #[arg(long, value_name = "ADDR")]
    pub metrics: Option<String>,
    /// The form of the log's lines
    #[arg(long, value_name = "FORMAT", value_enum, ignore_case = true, default_value = "text")]
    log_format: Format,
    /// The most lines of one kind that are logged in a second, after a burst; 0 is no limit
    #[arg(long, value_name = "COUNT", default_value_t = 20)]
    pub log_rate: u32,
    /// How long what is in flight may take to finish, once the gateway is told to stop
    #[arg(long, value_name = "SECONDS", default_value_t = 10)]
    drain_timeout: u32,
}

impl Flags {
    pub fn log_format(&self) -> LogFormat {
        match self.log_format {
            Format::Text => LogFormat::Text,
            Format::Json => LogFormat::Json,
        }
    }

    pub fn drain_time(&self) -> Duration {
        Duration::from_secs(self.drain_timeout.into())
    }
}
