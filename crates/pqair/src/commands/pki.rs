//! Certificates and keys.

mod admit;
mod batch;
mod export;
mod init;
mod issue;
mod key;
mod list;
mod request;
mod revoke;
mod roll;
mod show;
mod sign;
mod stores;
mod verify;

use std::path::{Path, PathBuf};

use pqair_host::files::{self, NewFile};
use pqair_host::pki::{Issuer, Record};
use pqair_pki::Purpose;

use crate::credential_flags::PassphraseFlag;
use crate::failure::{Failure, Outcome};
use crate::output;

/// Make, show, verify and revoke certificates, and sign files
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki init keys --ca ml-dsa-65 --server ml-dsa-44 --client ml-dsa-44
  pqair pki show keys/server.pem
  pqair pki verify keys/server.pem --ca keys/ca.pem
  pqair pki batch units.csv --ca keys/ca.pem --out units")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    passphrase: PassphraseFlag,
}

#[derive(clap::Subcommand)]
enum Command {
    Init(init::Args),
    Issue(issue::Args),
    Batch(batch::Args),
    Key(key::Args),
    Request(request::Args),
    Export(export::Args),
    Show(show::Args),
    Verify(verify::Args),
    List(list::Args),
    Revoke(revoke::Args),
    Admit(admit::Args),
    Roll(roll::Args),
    Sign(sign::Args),
}

impl Args {
    pub fn run(self) -> Outcome {
        let passphrase = &self.passphrase;
        passphrase.apply();
        match self.command {
            Command::Init(args) => args.run(passphrase),
            Command::Issue(args) => args.run(passphrase),
            Command::Batch(args) => args.run(passphrase),
            Command::Key(args) => args.run(passphrase),
            Command::Request(args) => args.run(passphrase),
            Command::Export(args) => args.run(passphrase),
            Command::Show(args) => args.run(),
            Command::Verify(args) => args.run(),
            Command::List(args) => args.run(),
            Command::Revoke(args) => args.run(),
            Command::Admit(args) => args.run(),
            Command::Roll(args) => args.run(passphrase),
            Command::Sign(args) => args.run(passphrase),
        }
    }
}

/// The CA that a command acts as.
#[derive(clap::Args)]
struct CaFlags {
    /// The issuer's certificate, with or without those above it
    #[arg(long, value_name = "FILE")]
    ca: PathBuf,
    /// The issuer's private key: a file, or a pkcs11: URI [default: in the --ca file, or beside it as .key]
    #[arg(long, value_name = "FILE")]
    ca_key: Option<PathBuf>,
    /// The record of what it has issued [default: beside --ca, as .issued.jsonl]
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
}

impl CaFlags {
    fn read(&self) -> Outcome<Issuer> {
        Ok(Issuer::read(&self.ca, self.ca_key.as_deref())?)
    }

    fn record<'a>(&'a self, issuer: &'a Issuer) -> Record<'a> {
        Record::of(issuer.identity().certificate(), &self.ca, self.record.as_deref())
    }

    /// Its files, which not even `--force` lets an output replace.
    fn files(&self, issuer: &Issuer) -> [PathBuf; 3] {
        [self.ca.clone(), issuer.key_path.clone(), self.record(issuer).path().to_owned()]
    }

    /// Notes a certificate that has been written. A CA that is only readable can still issue.
    fn note_issued(&self, issuer: &Issuer, certificate: &pqair_pki::Certificate<'_>) {
        if let Err(error) = self.record(issuer).add(certificate) {
            output::note(format!("`pki list` will not show it: {error}"));
        }
    }
}

/// A root may lack basic constraints, so only what another has issued is taken for a slip.
fn require_ca(certificate: &pqair_pki::Certificate<'_>, path: &Path) -> Outcome {
    if certificate.is_ca() || certificate.claims_issuer(certificate) {
        return Ok(());
    }
    let (path, subject, issuer) = (path.display(), certificate.subject(), certificate.issuer());
    Err(Failure::refused(format!(
        "--ca {path}: {subject:?} is a leaf, not a CA; its issuer is {issuer:?}"
    )))
}

/// Where one result goes.
#[derive(clap::Args)]
struct OutFlags {
    /// Where to write it [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    /// Replace a file that exists
    #[arg(long)]
    force: bool,
}

impl OutFlags {
    fn path(&self) -> Option<&Path> {
        self.out.as_deref().filter(|path| *path != "-")
    }

    /// Writes `bytes`, but never over one of `inputs`.
    fn write<'a>(
        &self,
        inputs: impl IntoIterator<Item = &'a PathBuf>,
        bytes: &[u8],
        is_secret: bool,
    ) -> Outcome {
        crate::files::keep_apart(inputs, &[("--out", self.path())])?;
        let Some(path) = self.path().map(Path::to_owned) else {
            if str::from_utf8(bytes).is_err()
                && std::io::IsTerminal::is_terminal(&std::io::stdout())
            {
                return Err(Failure::refused("the result is no text; give --out"));
            }
            return output::print_bytes(bytes);
        };
        let file = if is_secret {
            NewFile::private_bytes(path, bytes)
        } else {
            NewFile::public(path, bytes)
        };
        Ok(files::write(&[file], self.force)?)
    }
}

/// What a leaf is for.
#[derive(Clone, Copy, clap::ValueEnum)]
enum Usage {
    Server,
    #[value(alias = "device")]
    Client,
    CodeSigning,
}

impl From<Usage> for Purpose {
    fn from(usage: Usage) -> Self {
        match usage {
            Usage::Server => Self::Server,
            Usage::Client => Self::Client,
            Usage::CodeSigning => Self::CodeSigning,
        }
    }
}

#[derive(clap::Args)]
struct Lifetime {
    /// How long certificates are valid
    #[arg(long, value_name = "N", default_value_t = 3650, value_parser = clap::value_parser!(u32).range(1..))]
    days: u32,
}
