use std::path::{Path, PathBuf};

use pqair_host::algorithms::KeyAlgorithm;
use pqair_host::files::{self, NewFile, in_file};
use pqair_host::pki::{self, dates};
use pqair_pki::host::{HostError, Request, Template};
use pqair_pki::{PublicKey, Purpose, UnixTime};

use super::{CaFlags, Lifetime, Usage};
use crate::credential_flags::{PassphraseFlag, ProtectionFlags};
use crate::failure::{Failure, Outcome};
use crate::output;

/// Issue a certificate for a key, a request or a new key
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki issue --ca ca.pem --request lock-7.csr --out lock-7.pem
  pqair pki issue --ca ca.pem --key gw.key --usage server --name gw.example.com --out gw.pem
  pqair pki issue --ca ca.pem --algorithm falcon-512 --subject 'Factory CA' --is-ca --out sub.pem")]
#[command(group(clap::ArgGroup::new("source").required(true)))]
pub struct Args {
    #[command(flatten)]
    ca: CaFlags,
    /// Certify this private or public key, or the key that a pkcs11: URI names
    #[arg(long, value_name = "FILE", group = "source")]
    key: Option<PathBuf>,
    /// Certify the key of this PKCS #10 request, with the names that it asks for
    #[arg(long, visible_alias = "csr", value_name = "FILE", group = "source")]
    request: Option<PathBuf>,
    /// Make a new key of this algorithm, and write it beside --out as .key
    #[arg(long, value_name = "ALG", group = "source", requires = "out")]
    algorithm: Option<String>,
    /// The subject, as a common name or as "O=Acme, CN=lock 7" [default: the first --name]
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    /// Host names and addresses, in place of any that a request asks for
    #[arg(long, value_name = "HOST", value_delimiter = ',')]
    name: Vec<String>,
    /// What the key may be used for
    #[arg(long, value_enum, ignore_case = true, value_delimiter = ',', default_value = "client")]
    usage: Vec<Usage>,
    /// Make an intermediate CA
    #[arg(long, conflicts_with = "usage")]
    is_ca: bool,
    /// How many more CAs may stand below that one
    #[arg(long, value_name = "N", requires = "is_ca")]
    path_length: Option<u8>,
    #[command(flatten)]
    lifetime: Lifetime,
    /// When validity begins [default: an hour ago]
    #[arg(long, value_name = "TIME", value_parser = dates::parse)]
    not_before: Option<UnixTime>,
    /// When validity ends
    #[arg(long, value_name = "TIME", value_parser = dates::parse, conflicts_with = "days")]
    not_after: Option<UnixTime>,
    /// Where to write the certificate and the intermediates above it [default: standard output]
    #[arg(long, short, value_name = "FILE")]
    out: Option<PathBuf>,
    #[command(flatten)]
    protection: ProtectionFlags,
    /// Replace files that exist
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self, passphrase: &PassphraseFlag) -> Outcome {
        let ca = self.ca.read()?;
        // Even with `--force`, a slip in `--out` must not destroy the CA or the certified key.
        let protect_inputs = |output: &Path| {
            let own = self.ca.files(&ca);
            let inputs = own.iter().chain(&self.key).chain(&self.request);
            crate::files::keep_apart(
                inputs.chain(self.protection.files(passphrase)),
                &[("--out", Some(output))],
            )
        };
        let out = self.out.clone().filter(|path| path.as_os_str() != "-");
        let mut new_files = Vec::new();
        let (template, key) = match (&self.request, &self.key, &self.algorithm) {
            (Some(path), ..) => {
                let bundle = files::read(path)?;
                let request = bundle.request().map_err(in_file(path))?;
                (self.template(Some(&request)), request.public_key().der().to_vec())
            }
            (_, Some(path), _) => (self.template(None), pki::read_public_key(path)?),
            (.., name) => {
                let key = KeyAlgorithm::named(name.as_deref().unwrap_or_default())?.generate()?;
                let path = out.as_ref().map(|out| out.with_extension("key"));
                let path = path.filter(|path| Some(path) != out.as_ref()).ok_or_else(|| {
                    Failure::refused("--algorithm needs an --out file that does not end in .key")
                })?;
                protect_inputs(&path)?;
                // A CA's key is kept no less safely than its issuer's.
                let protection =
                    self.protection.protection(passphrase, self.is_ca && ca.is_protected);
                new_files.push(protection.file(path, &key)?);
                (self.template(None), key.public_key().der().to_vec())
            }
        };
        if self.request.is_none() && self.subject.is_none() && self.name.is_empty() {
            return Err(Failure::refused("say whom it is for, with --subject or --name"));
        }
        let key = PublicKey::parse(&key).map_err(Failure::refused)?;
        let issued = ca.issue(&template.map_err(Failure::refused)?, key, |pem| {
            let Some(path) = out else { return output::print(&pem) };
            protect_inputs(&path)?;
            new_files.push(NewFile::public(path, pem));
            Ok(files::write(&new_files, self.force)?)
        })?;
        self.ca.note_issued(&ca, &issued.view());
        Ok(())
    }

    fn template(&self, request: Option<&Request<'_>>) -> Result<Template, HostError> {
        let period = dates::validity(self.not_before, self.lifetime.days);
        let validity = *period.start()..=self.not_after.unwrap_or(*period.end());
        let purposes: Vec<_> = self.usage.iter().copied().map(Purpose::from).collect();
        let base = match self.path_length {
            Some(len) => Template::ca(validity).with_path_len(len),
            None if self.is_ca => Template::ca(validity),
            None => Template::leaf(&purposes, validity),
        };
        let base = request.into_iter().try_fold(base, Template::with_names_of)?;
        let base = if self.name.is_empty() { base } else { base.without_alt_names() };
        let template = self.name.iter().try_fold(base, |base, name| base.with_host(name))?;
        self.subject.iter().try_fold(template, |it, text| it.with_subject(text))
    }
}
