//! The flags for commands to EDHOC devices, and the tasks that they start.

use std::time::Duration;

use pqair_gateway::Runtime;
use pqair_gateway::commands::{Commands, Intake, Limits};
use pqair_gateway::mqtt::Publisher;
use pqair_gateway::store::Store;
use tokio::time::timeout;

/// How long the start waits for the subscription, before which the broker keeps no commands.
const START_PATIENCE: Duration = Duration::from_secs(2);

#[derive(clap::Args)]
#[group(id = "for-commands")]
#[command(next_help_heading = "For --coap with --broker")]
pub struct Flags {
    /// The most commands that wait for one device; 0 turns commands off
    #[arg(long, value_name = "COUNT", default_value_t = Limits::default().per_device)]
    max_commands: usize,
    /// The most that all devices' commands together take of the store
    #[arg(long, value_name = "MIB", default_value_t = (Limits::default().space >> 20) as u32, value_parser = clap::value_parser!(u32).range(1..))]
    command_space: u32,
    /// How long a command waits, unless its message expires sooner
    #[arg(long, value_name = "SECONDS", default_value_t = Limits::default().lifetime.as_secs() as u32, value_parser = clap::value_parser!(u32).range(1..))]
    command_expiry: u32,
}

impl Flags {
    /// The queues, unless they are turned off.
    pub fn commands(&self, store: &Store) -> Option<Commands> {
        let mut limits = Limits::default();
        limits.per_device = self.max_commands;
        limits.space = u64::from(self.command_space) << 20;
        limits.lifetime = Duration::from_secs(self.command_expiry.into());
        (limits.per_device > 0).then(|| Commands::new(store.clone(), limits))
    }
}

/// Starts to fill the queues from the broker.
pub fn take(
    commands: &Commands,
    publisher: Publisher,
    patience: Duration,
    runtime: &mut Runtime,
) -> Intake {
    runtime.listen(commands.clone().watch());
    runtime.block_on(async {
        let intake = Intake::start(commands.clone(), publisher, patience);
        let _ = timeout(START_PATIENCE, intake.started()).await;
        intake
    })
}
