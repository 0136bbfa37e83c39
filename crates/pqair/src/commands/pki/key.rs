use std::path::PathBuf;

use pqair_host::algorithms::KeyAlgorithm;
use pqair_host::{files, keys};

use crate::credential_flags::{PassphraseFlag, ProtectionFlags};
use crate::failure::{Failure, Outcome};
use crate::output::note;

/// Make a private key, in a file or inside a token
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki key --algorithm ml-dsa-65 --out updates.key --encrypt
  pqair pki key --algorithm ml-dsa-65 --out 'pkcs11:token=factory;object=ca?module-path=/usr/lib/token.so'")]
pub struct Args {
    /// Its algorithm
    #[arg(long, value_name = "ALG", default_value = "ml-dsa-44")]
    algorithm: String,
    /// A file, or a pkcs11: URI with the key's name as `object`
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    protection: ProtectionFlags,
    /// Replace a file that exists
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, passphrase: &PassphraseFlag) -> Outcome {
        let algorithm = KeyAlgorithm::named(&self.algorithm)?;
        match (keys::is_uri(&self.out), algorithm) {
            (true, KeyAlgorithm::Signing(it)) => drop(keys::generate_in_token(&self.out, it.id())?),
            (true, KeyAlgorithm::Kem(_)) => {
                return Err(Failure::refused("a key in a token must sign"));
            }
            (false, _) => {
                crate::files::keep_apart(
                    self.protection.files(passphrase),
                    &[("--out", Some(&self.out))],
                )?;
                let protection = self.protection.protection(passphrase, false);
                files::write(&[protection.file(self.out, &algorithm.generate()?)?], self.force)?;
            }
        }
        note(format!("made a key for {}", algorithm.name()));
        Ok(())
    }
}
