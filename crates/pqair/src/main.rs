//! The `pqair` command: parse, call, print.

mod commands;
mod credential_flags;
mod failure;
mod files;
mod html_flag;
mod output;
mod progress;
#[cfg(test)]
mod reference;
mod scenario_flags;
mod subscriber;

use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

/// Post-quantum key establishment for small wireless devices, and a lab that prices it.
#[derive(Parser)]
#[command(name = "pqair", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

const AFTER_HELP: &str = "Examples:
  pqair compare                               what post-quantum handshakes cost beside today's
  pqair init && pqair advise scenario.toml    what fits your chip, radio and battery
  pqair compare scenario.toml --html r.html   the same for a design review

Exit status: 0 done; 1 a budget was missed, or a real connection or verification failed; 2 the input
was refused.";

#[derive(Subcommand)]
enum Command {
    Compare(commands::compare::Args),
    Advise(commands::advise::Args),
    Trace(commands::trace::Args),
    Bench(commands::bench::Args),
    Reproduce(commands::reproduce::Args),
    Calibrate(commands::calibrate::Args),
    List(commands::list::Args),
    Init(commands::init::Args),
    Pki(commands::pki::Args),
    Gateway(commands::gateway::Args),
    Connect(commands::connect::Args),
    Enrol(commands::enrol::Args),
    Completions(commands::completions::Args),
}

fn main() -> ExitCode {
    pqair_lab::cache::keep_in(pqair_lab::cache::usual_directory());
    subscriber::install();
    // A gateway's file may give what the command line alone would be refused for lacking.
    let outcome = match commands::gateway::Args::with_file(std::env::args_os().collect()) {
        Some(args) => args.and_then(|args| args.run()),
        None => run(Cli::parse().command),
    };
    outcome.map_or_else(failure::Failure::report, |()| ExitCode::SUCCESS)
}

fn run(command: Command) -> failure::Outcome {
    match command {
        Command::Compare(args) => args.run(),
        Command::Advise(args) => args.run(),
        Command::Trace(args) => args.run(),
        Command::Bench(args) => args.run(),
        Command::Reproduce(args) => args.run(),
        Command::Calibrate(args) => args.run(),
        Command::List(args) => args.run(),
        Command::Init(args) => args.run(),
        Command::Pki(args) => args.run(),
        Command::Gateway(args) => args.run(),
        Command::Connect(args) => args.run(),
        Command::Enrol(args) => args.run(),
        Command::Completions(args) => args.run(Cli::command()),
    }
}
