use std::path::PathBuf;

use pqair_host::algorithms::KeyAlgorithm;
use pqair_host::files::{self, NewFile};
use pqair_host::keys;
use pqair_host::pki::{self, dates};
use pqair_pki::host::{AnyKey, SystemRandom};

use super::{CaFlags, Lifetime};
use crate::credential_flags::{PassphraseFlag, ProtectionFlags};
use crate::failure::{Failure, Outcome};
use crate::output::note;

/// Make a root's successor, and the link by which devices that trust the old root can check it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki roll --ca ca.pem --algorithm ml-dsa-65 --out ca-2.pem")]
pub struct Args {
    #[command(flatten)]
    ca: CaFlags,
    /// The successor's algorithm [default: the old root's]
    #[arg(long, value_name = "ALG")]
    algorithm: Option<String>,
    /// Give the successor this key, which stays where it is: a file, or a pkcs11: URI
    #[arg(long, value_name = "FILE", conflicts_with = "algorithm")]
    key: Option<PathBuf>,
    #[command(flatten)]
    lifetime: Lifetime,
    /// Where to write the successor. Its key goes beside it as .key, and the link as .link.pem
    #[arg(long, short, value_name = "FILE")]
    out: PathBuf,
    #[command(flatten)]
    protection: ProtectionFlags,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, passphrase: &PassphraseFlag) -> Outcome {
        let old = self.ca.read()?;
        let link_path = pki::link_path(&self.out);
        let key_path = self.key.is_none().then(|| self.out.with_extension("key"));
        crate::files::keep_apart(
            self.ca.files(&old).iter().chain(&self.key).chain(self.protection.files(passphrase)),
            &[
                ("--out", Some(&self.out)),
                ("the link", Some(&link_path)),
                ("the new key", key_path.as_deref()),
            ],
        )?;
        let key = match (&self.key, &self.algorithm) {
            (Some(path), _) => keys::read(path)?,
            (_, Some(name)) => KeyAlgorithm::named(name)?.generate()?,
            _ => KeyAlgorithm::named(old.identity().key().algorithm().name())?.generate()?,
        };
        let AnyKey::Signing(signing) = key.clone() else {
            return Err(Failure::refused("a CA must sign, and a KEM cannot"));
        };
        let validity = dates::validity(None, self.lifetime.days);
        let made = old.identity().successor(signing, validity, &mut SystemRandom);
        let (new, link) = made.map_err(pqair_host::Error::from)?;

        let mut new_files = vec![
            NewFile::public(self.out.clone(), new.chain()[0].to_pem()),
            NewFile::public(link_path.clone(), link.to_pem()),
        ];
        // A root's key is kept no less safely than the one before.
        let protection = self.protection.protection(passphrase, old.is_protected);
        new_files.extend(key_path.map(|path| protection.file(path, &key)).transpose()?);
        files::write(&new_files, self.force)?;
        self.ca.note_issued(&old, &link.view());
        note(format!(
            "wrote the successor of {:?} ({}) to {}; devices can follow {} until {}",
            new.certificate().subject(),
            new.key().algorithm().name(),
            self.out.display(),
            link_path.display(),
            link.view().not_after()
        ));
        Ok(())
    }
}
