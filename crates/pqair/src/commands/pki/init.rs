use std::path::PathBuf;

use pqair_host::algorithms::KeyAlgorithm;
use pqair_host::{files, pki};

use super::Lifetime;
use crate::credential_flags::{PassphraseFlag, ProtectionFlags};
use crate::failure::Outcome;
use crate::output::note;

const LOCALHOST: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// Make a CA, a server and a client: ca, server and client, each as .pem and .key
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki init certs
  pqair pki init certs --server ml-kem-512 --client ml-kem-512
  pqair pki init certs --ca falcon-512 --server falcon-512 --client ml-dsa-44 --name gw.example.com")]
pub struct Args {
    /// Where to write the six files
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// The CA's algorithm
    #[arg(long, value_name = "ALG", default_value = "ml-dsa-44")]
    ca: String,
    /// Give the CA this key, which stays where it is: a file, or a pkcs11: URI
    #[arg(long, value_name = "FILE", conflicts_with = "ca")]
    ca_key: Option<PathBuf>,
    /// The server's algorithm: a signature, or ML-KEM for EDHOC without signatures
    #[arg(long, value_name = "ALG", default_value = "ml-dsa-44")]
    server: String,
    /// The client's algorithm
    #[arg(long, value_name = "ALG", default_value = "ml-dsa-44")]
    client: String,
    /// The server's host names and addresses
    #[arg(long, value_name = "HOST", value_delimiter = ',', default_values = LOCALHOST)]
    name: Vec<String>,
    #[command(flatten)]
    lifetime: Lifetime,
    #[command(flatten)]
    protection: ProtectionFlags,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, passphrase: &PassphraseFlag) -> Outcome {
        let named = KeyAlgorithm::named;
        let algorithms = [named(&self.ca)?, named(&self.server)?, named(&self.client)?];
        let validity = pki::dates::validity(None, self.lifetime.days);
        let (ca_key, protection) =
            (self.ca_key.as_deref(), self.protection.protection(passphrase, false));
        let leaf_keys = ["server.key", "client.key"].map(|name| self.directory.join(name));
        crate::files::keep_apart(
            ca_key,
            &leaf_keys.each_ref().map(|it| ("the new key", Some(&**it))),
        )?;
        let made =
            pki::init(&self.directory, algorithms, ca_key, &self.name, validity, &protection)?;
        files::write(&made, self.force)?;
        let [ca, server, client] = algorithms.map(KeyAlgorithm::name);
        let ca = ca_key.map_or(ca, |_| "with the key of --ca-key");
        note(format!(
            "wrote ca ({ca}), server ({server}, for {}) and client ({client}) into {}",
            self.name.join(", "),
            self.directory.display()
        ));
        Ok(())
    }
}
