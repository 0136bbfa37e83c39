//! `pqair connect ble://`: the central of `ble-pair`.

use std::path::PathBuf;
use std::time::Duration;
use std::{io, thread};

use pqair_bluetooth::ble_pair::{Bond, Delivery, MAX_MESSAGE_LEN, MIN_BUFFER_LEN, Pairing};
use pqair_bluetooth::{Digits, Handshake, IoCapability, Kems, Method, Policy};
use pqair_crypto::algorithms::Build;
use pqair_host::algorithms;
use pqair_host::ble::{
    BackoffFile, BondFile, Central, Controller, Error, Options, User, read_secret,
};

use super::Args;
use crate::failure::{Failure, Outcome};
use crate::output;

#[derive(clap::Args)]
#[command(next_help_heading = "For ble://")]
pub struct Flags {
    /// The Bluetooth controller: tcp:HOST:PORT, or a serial port as PATH or PATH@BAUD
    #[arg(long, value_name = "CONTROLLER")]
    hci: Option<Controller>,
    /// Reconnect with the bond in this file, and renew it; if there is none, pair and store one
    #[arg(long, value_name = "FILE")]
    bond: Option<PathBuf>,
    /// Pair even if there is a bond, and replace it unless the new one is weaker
    #[arg(long, requires = "bond")]
    pair: bool,
    /// Accept a pairing that authenticates nothing
    #[arg(long)]
    just_works: bool,
    /// Pair with the text of the peripheral's QR code, which this file holds
    #[arg(long, value_name = "FILE")]
    secret: Option<PathBuf>,
    /// Use GATT even if the peripheral has an L2CAP channel
    #[arg(long)]
    gatt: bool,
    /// The ATT MTU to ask for
    #[arg(long, default_value_t = 517, value_parser = clap::value_parser!(u16).range(23..=517))]
    mtu: u16,
}

pub fn run(args: &Args, target: &str) -> Outcome {
    let flags = &args.ble;
    let options = flags.options(target, args.patience())?;
    let no_controller = "ble:// needs a controller: --hci tcp:HOST:PORT, or --hci /dev/ttyACM0";
    let controller = flags.hci.as_ref().ok_or_else(|| Failure::refused(no_controller))?;
    if args.data.as_ref().is_some_and(|data| data.len() > MAX_MESSAGE_LEN) {
        return Err(Failure::refused(format!("--data is over {MAX_MESSAGE_LEN} bytes")));
    }
    let named = algorithms::kems(&args.kem)?;
    let offered = if named.is_empty() { algorithms::strongest_kems_first() } else { named };
    let offered: Vec<_> = offered.iter().map(|kem| kem.decapsulator(Build::Fast)).collect();
    let kems = Kems::Decapsulators(&offered);
    let old_bond = flags.bond.as_deref().map(BondFile::read).transpose()?.flatten();

    let attempts = BackoffFile::read();
    let mut buffer = vec![0; kems.buffer_len().max(MIN_BUFFER_LEN)];
    let mut pairing = match &old_bond {
        Some(bond) if !flags.pair => {
            let mut pairing = Pairing::reconnect(bond, &mut buffer).map_err(Failure::refused)?;
            pairing.renew_bond().map_err(Failure::refused)?;
            pairing
        }
        _ => {
            let policy =
                Policy::new(IoCapability::KeyboardDisplay).allow_just_works(flags.just_works);
            let mut pairing = Pairing::new(kems, policy, &attempts.backoff, &mut buffer)
                .map_err(Failure::refused)?;
            if let Some(bond) = &old_bond {
                pairing.replacing(bond).map_err(Failure::refused)?;
            }
            if let Some(path) = &flags.secret {
                pairing.use_printed_secret(&read_secret(path)?).map_err(Failure::refused)?;
            } else if !flags.just_works || attempts.wait() <= options.timeout {
                back_off(&attempts, options.timeout)?;
            }
            pairing
        }
    };
    let bond_file = flags.bond.as_deref().map(BondFile::stage).transpose()?;
    let mut terminal = Terminal { attempts: &attempts, bond_file, replaces: old_bond.is_some() };

    let mut central = Central::connect(controller, &options).map_err(explain)?;
    central
        .pair(&mut pairing, &mut vec![0; kems.scratch_words()], &mut terminal)
        .map_err(explain)?;
    if let Some((file, bond)) = terminal.bond_file.zip(pairing.new_bond()) {
        file.commit(&bond)?;
    }
    if pairing.bond_used().is_some() && !pairing.has_renewed() {
        output::note(
            "the peripheral does not renew its bond, so whoever steals that can read a recording of this connection",
        );
    }
    output::print(&describe(&central, &pairing))?;
    if let Some(data) = &args.data {
        central.send(&mut pairing, data.as_bytes()).map_err(explain)?;
        let reply = central.receive(&mut pairing).map_err(explain)?;
        // The peer's bytes must not drive the terminal.
        output::print(&format!("reply     {}\n", String::from_utf8_lossy(&reply).escape_debug()))?;
    } else if pairing.delivery() != Delivery::Confirmed {
        output::note(
            "the peripheral gives no receipts, so only a reply to --data would prove that it has completed too",
        );
    }
    Ok(())
}

/// Waits before connecting, since an attempt that we broke off would count at the peripheral too.
fn back_off(attempts: &BackoffFile, patience: Duration) -> Outcome {
    let wait = attempts.wait();
    let seconds = wait.as_secs() + 1;
    if wait > patience {
        return Err(Failure::failed(format!(
            "too many pairings have failed; try again in {seconds} s, or give --wait {seconds}"
        )));
    }
    if !wait.is_zero() {
        output::note(format!("waiting {seconds} s, since the last pairing failed"));
        thread::sleep(wait);
    }
    Ok(())
}

impl Flags {
    pub fn asks_for_ble(&self) -> bool {
        let names_a_file = self.bond.is_some() || self.secret.is_some();
        names_a_file || self.hci.is_some() || self.just_works || self.gatt
    }

    fn options(&self, target: &str, patience: Duration) -> Outcome<Options> {
        let address = Some(target.trim_end_matches('/')).filter(|address| !address.is_empty());
        let mut options = Options::default();
        options.address = address.map(str::parse).transpose().map_err(Failure::refused)?;
        options.l2cap = !self.gatt;
        options.mtu = self.mtu;
        options.timeout = patience;
        Ok(options)
    }
}

/// Adds the flag that helps, where one does.
fn explain(error: Error) -> Failure {
    use pqair_bluetooth::Error::{JustWorksRefused, PeerRefused, WeakerThanBond};
    Failure::failed(match error {
        Error::Pairing(JustWorksRefused) => {
            "the peripheral can only pair without authentication; --just-works accepts that".into()
        }
        Error::Pairing(WeakerThanBond) => format!("{error}; delete the bond's file to give it up"),
        Error::Pairing(PeerRefused(5)) => format!("{error}; --secret gives its printed secret"),
        Error::Pairing(PeerRefused(9)) => format!("{error}; --pair makes a new one"),
        _ => error.to_string(),
    })
}

fn describe(central: &Central, pairing: &Pairing) -> String {
    let bearer = central.att_mtu().map_or("L2CAP".into(), |mtu| format!("GATT, MTU {mtu}"));
    let mut lines = format!("peer      {} over {bearer}\n", central.peer());
    let Some(outcome) = pairing.outcome() else { return lines };
    let strength = if outcome.post_quantum { "post-quantum" } else { "not post-quantum" };
    lines += &format!("kem       {} ({strength})\n", outcome.kem.name());
    let method = match outcome.method {
        Method::JustWorks => "just-works (unauthenticated)",
        Method::NumericComparison => "numeric (authenticated)",
        Method::Passkey => "passkey (authenticated)",
        Method::PrintedSecret => "printed secret (authenticated)",
        _ => "oob (authenticated)",
    };
    let how = if pairing.bond_used().is_some() { "reconnected with the bond" } else { "paired" };
    lines + &format!("method    {method}\nsession   {how}\n")
}

struct Terminal<'a> {
    attempts: &'a BackoffFile,
    /// Until the bond has been written.
    bond_file: Option<BondFile<'a>>,
    /// Whether the file has a bond already.
    replaces: bool,
}

impl Terminal<'_> {
    fn ask(question: &str) -> Option<String> {
        eprintln!("{question}");
        io::stdin().lines().next()?.ok().map(|line| line.split_whitespace().collect())
    }
}

impl User for Terminal<'_> {
    fn show_passkey(&mut self, passkey: Digits) {
        eprintln!("Type this passkey on the peripheral: {passkey}");
    }

    fn enter_passkey(&mut self, mut again: bool) -> Option<Digits> {
        loop {
            let slip = if again { "That is not a passkey. " } else { "" };
            match Self::ask(&format!("{slip}Type the 7 digits that the peripheral shows:"))?.parse()
            {
                Ok(passkey) => return Some(passkey),
                Err(_) => again = true,
            }
        }
    }

    fn compare(&mut self, number: Digits) -> bool {
        let answer =
            Self::ask(&format!("Type y if the peripheral shows the same number: {number}"));
        answer.is_some_and(|answer| matches!(&answer.to_lowercase()[..], "y" | "yes"))
    }

    fn store_backoff(&mut self) -> io::Result<()> {
        self.attempts.store()
    }

    fn store_bond(&mut self, bond: &Bond) -> io::Result<()> {
        self.bond_file.take().ok_or(io::ErrorKind::NotFound)?.write(bond)
    }

    fn paired(&mut self, bond: &Bond) -> io::Result<()> {
        self.bond_file.take_if(|_| !self.replaces).map_or(Ok(()), |file| file.write(bond))
    }
}
