use std::path::PathBuf;

use pqair_host::algorithms::KeyAlgorithm;
use pqair_host::{files, names, pki};

use super::Lifetime;
use crate::credential_flags::{PassphraseFlag, ProtectionFlags};
use crate::failure::Outcome;
use crate::output::note;

const LOCALHOST: [&str; 3] = ["localhost", "127.0.0.1", "::1"];

/// Make a CA, a server and a client: ca, server and client, each as .pem and .key
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki init certs
  pqair pki init factory --server none --client none
  pqair pki init certs --server ml-kem-512 --client ml-kem-512
  pqair pki init certs --ca falcon-512 --server falcon-512 --client ml-dsa-44 --name gw.example.com")]
pub struct Args {
    /// Where to write the files
    #[arg(value_name = "DIR")]
    directory: PathBuf,
    /// The CA's algorithm
    #[arg(long, value_name = "ALG", default_value = "ml-dsa-44")]
    ca: String,
    /// Give the CA this key, which stays where it is: a file, or a pkcs11: URI
    #[arg(long, value_name = "FILE", conflicts_with = "ca")]
    ca_key: Option<PathBuf>,
    /// The server's algorithm: a signature, ML-KEM for EDHOC without signatures, or none for no server
    #[arg(long, value_name = "ALG", default_value = "ml-dsa-44")]
    server: String,
    /// The client's algorithm, or none for no client, as in a fleet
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
        let leaf = |name: &str| (!names::same(name, "none")).then(|| named(name)).transpose();
        let (ca, leaves @ [server, client]) =
            (named(&self.ca)?, [leaf(&self.server)?, leaf(&self.client)?]);
        let validity = pki::dates::validity(None, self.lifetime.days);
        let (ca_key, protection) =
            (self.ca_key.as_deref(), self.protection.protection(passphrase, false));
        let leaf_keys = ["server.key", "client.key"].map(|name| self.directory.join(name));
        crate::files::keep_apart(
            ca_key,
            &leaf_keys.each_ref().map(|it| ("the new key", Some(&**it))),
        )?;
        let made =
            pki::init(&self.directory, ca, leaves, ca_key, &self.name, validity, &protection)?;
        files::write(&made, self.force)?;
        let ca = ca_key.map_or(ca.name(), |_| "with the key of --ca-key");
        let server =
            server.map(|it| format!("server ({}, for {})", it.name(), self.name.join(", ")));
        let client = client.map(|it| format!("client ({})", it.name()));
        let made = [Some(format!("ca ({ca})")), server, client];
        let made = Vec::from_iter(made.into_iter().flatten()).join(", ");
        note(format!("wrote {made} into {}", self.directory.display()));
        Ok(())
    }
}
