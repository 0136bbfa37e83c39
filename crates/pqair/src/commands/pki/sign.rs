use std::path::PathBuf;

use pqair_host::{keys, pki};

use super::OutFlags;
use crate::credential_flags::PassphraseFlag;
use crate::failure::Outcome;

/// Sign a file of any size, such as a firmware update. The signature is bare, with an empty context
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki sign firmware.bin --key updates.key --out firmware.sig")]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    /// The private key: a file, or a pkcs11: URI
    #[arg(long, value_name = "FILE")]
    key: PathBuf,
    #[command(flatten)]
    out: OutFlags,
}

impl Args {
    pub fn run(self, passphrase: &PassphraseFlag) -> Outcome {
        let signature = pki::sign_file(&self.file, &keys::read_signing(&self.key)?)?;
        let inputs = passphrase.passphrase_file.iter().chain([&self.file, &self.key]);
        self.out.write(inputs, &signature, false)
    }
}
