use std::path::PathBuf;

use pqair_host::keys;
use pqair_pki::UnixTime;
use pqair_pki::host::{SystemRandom, Template};

use super::OutFlags;
use crate::credential_flags::PassphraseFlag;
use crate::failure::{Failure, Outcome};

/// Make a PKCS #10 request, for a CA that is elsewhere
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki request --key gw.key --name gw.example.com --out gw.csr")]
#[command(group(clap::ArgGroup::new("names").required(true).multiple(true)))]
pub struct Args {
    /// The private key: a file, or a pkcs11: URI
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    /// The subject, as a common name or as "O=Acme, CN=lock 7" [default: the first --name]
    #[arg(long, value_name = "NAME", group = "names")]
    subject: Option<String>,
    /// Host names and addresses
    #[arg(long, value_name = "HOST", value_delimiter = ',', group = "names")]
    name: Vec<String>,
    #[command(flatten)]
    out: OutFlags,
}

impl Args {
    pub fn run(self, passphrase: &PassphraseFlag) -> Outcome {
        let key = keys::read_signing(&self.key)?;
        // A request has no dates.
        let template = Template::leaf(&[], UnixTime::NEVER..=UnixTime::NEVER);
        let request = (self.name.iter().try_fold(template, |it, name| it.with_host(name)))
            .and_then(|it| self.subject.iter().try_fold(it, |it, text| it.with_subject(text)))
            .and_then(|it| it.request(&key, &mut SystemRandom));
        let inputs = passphrase.passphrase_file.iter().chain([&self.key]);
        self.out.write(inputs, request.map_err(Failure::refused)?.as_bytes(), false)
    }
}
