//! The flags for our credential and for trust, which `gateway`, `connect` and `pki verify` share.

use std::path::{Path, PathBuf};

use pqair_edhoc::coap::{BlockSize, Settings};
use pqair_edhoc::edhoc::Reference;
use pqair_host::edhoc::{IdentityBuf, SuiteChoice};
use pqair_host::keys::{self, Protection};
use pqair_host::tls::read_identity;
use pqair_host::trust::Rules;
use pqair_pki::host::Identity;
use pqair_tls::Credentials;

use crate::failure::{Failure, Outcome};

#[derive(clap::Args)]
#[group(id = "trust")]
pub struct TrustFlags {
    /// Revocation lists, beside any in --ca; may be repeated
    #[arg(long, value_name = "FILE", help_heading = None)]
    crl: Vec<PathBuf>,
    /// Accept an ECDSA, Ed25519 or RSA key below a post-quantum CA
    #[arg(long, help_heading = None)]
    allow_classical: bool,
}

impl TrustFlags {
    pub fn is_given(&self) -> bool {
        !self.crl.is_empty() || self.allow_classical
    }

    pub fn rules(&self) -> Rules<'_> {
        Rules { crls: &self.crl, allow_classical: self.allow_classical }
    }
}

#[derive(clap::Args)]
#[group(skip)]
pub struct PassphraseFlag {
    /// A file whose first line is the passphrase of keys, or a token's PIN [default: ask the terminal]
    #[arg(long, value_name = "FILE", global = true, help_heading = None)]
    pub passphrase_file: Option<PathBuf>,
}

impl PassphraseFlag {
    /// Makes it count for every key that is read from now on.
    pub fn apply(&self) {
        self.passphrase_file.as_deref().map(keys::use_passphrase_file);
    }
}

/// How the keys that a command makes are written.
#[derive(clap::Args)]
#[group(id = "protection", multiple = false)]
pub struct ProtectionFlags {
    /// Encrypt new keys. That is the default with --passphrase-file, and otherwise asks the terminal
    #[arg(long)]
    encrypt: bool,
    /// Encrypt new keys with the first line of this file, and not of --passphrase-file
    #[arg(long, value_name = "FILE")]
    new_passphrase_file: Option<PathBuf>,
    /// Write new keys in the clear
    #[arg(long)]
    no_encrypt: bool,
}

impl ProtectionFlags {
    /// `by_default` asks for a passphrase even if no flag does.
    pub fn protection(&self, passphrase: &PassphraseFlag, by_default: bool) -> Protection {
        let file = self.new_passphrase_file.as_deref().or(passphrase.passphrase_file.as_deref());
        match !self.no_encrypt && (self.encrypt || by_default || file.is_some()) {
            true => Protection::passphrase(file),
            false => Protection::none(),
        }
    }

    pub fn asks_to_encrypt(&self) -> bool {
        self.encrypt || self.new_passphrase_file.is_some()
    }

    /// The files of passphrases, which no output may replace.
    pub fn files<'a>(
        &'a self,
        passphrase: &'a PassphraseFlag,
    ) -> impl Iterator<Item = &'a PathBuf> {
        self.new_passphrase_file.iter().chain(&passphrase.passphrase_file)
    }
}

/// How an end names its own credential.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum CredentialForm {
    /// Send it, with any intermediate certificates
    #[value(alias = "value")]
    X5chain,
    /// Send the certificate's hash; the other end must hold it
    X5t,
    /// Send its key identifier; the other end must hold it
    Kid,
}

#[derive(clap::Args)]
#[group(id = "edhoc")]
pub struct IdentityFlags {
    /// Our certificate with any intermediates, or a claims set in CBOR; a gateway may have several
    #[arg(long, value_name = "FILE", help_heading = None)]
    pub cert: Vec<PathBuf>,
    /// Its private key: a file, or a pkcs11: URI. Give one for each --cert, or one for all
    #[arg(long, value_name = "FILE", help_heading = None)]
    pub key: Vec<PathBuf>,
    #[command(flatten)]
    pub passphrase: PassphraseFlag,
    /// How to name our credential [default: x5chain, or kid for a claims set that has one]
    #[arg(long, value_name = "FORM")]
    credential: Option<CredentialForm>,
    /// The cipher suites, most wanted first, each with another number if wanted: draft-1=-22
    /// [default: draft-1,draft-2,draft-3,0,2,3,paper,paper-256, and the 256-bit ones first for a
    /// key of category 3 or 5]
    #[arg(long, value_delimiter = ',', value_name = "NAME[=NUMBER]")]
    pub suite: Vec<SuiteChoice>,
    /// The largest CoAP block: a power of two from 16 to 1024
    #[arg(long, value_name = "BYTES", default_value = "1024", value_parser = block_size)]
    block_size: BlockSize,
}

fn block_size(text: &str) -> Result<BlockSize, &'static str> {
    text.parse().ok().and_then(BlockSize::new).ok_or("it is no power of two from 16 to 1024")
}

impl IdentityFlags {
    pub fn asks_for_edhoc(&self) -> bool {
        self.credential.is_some() || !self.suite.is_empty()
    }

    pub fn coap_settings(&self) -> Settings {
        let mut settings = Settings::DEFAULT;
        settings.block_size = self.block_size;
        settings
    }

    /// Each `--cert` with its key. There is always one pair, though it may be empty.
    pub fn pairs(&self) -> Outcome<Vec<Pair<'_>>> {
        let (certs, keys) = (self.cert.len().max(1), self.key.len());
        if keys > 1 && keys != certs {
            return Err(Failure::refused("give one --key for each --cert, or one for all"));
        }
        let key = |at| self.key.get(at).or(self.key.first()).map(PathBuf::as_path);
        Ok((0..certs).map(|at| (self.cert.get(at).map(PathBuf::as_path), key(at))).collect())
    }

    fn only_pair(&self) -> Outcome<Pair<'_>> {
        match self.pairs()?[..] {
            [only] => Ok(only),
            _ => Err(Failure::refused("a device has one --cert")),
        }
    }

    pub fn for_edhoc(&self) -> Outcome<IdentityBuf> {
        self.read_for_edhoc(self.only_pair()?)
    }

    pub fn for_tls(&self) -> Outcome<Option<(Identity, Credentials)>> {
        self.read_for_tls(self.only_pair()?)
    }

    pub fn read_for_edhoc(&self, (cert, key): Pair<'_>) -> Outcome<IdentityBuf> {
        let missing =
            "EDHOC authenticates both ends: give --cert and --key (`pqair pki init` makes them)";
        let (cert, key) = cert.zip(key).ok_or(Failure::refused(missing))?;
        let reference = self.credential.map(|form| match form {
            CredentialForm::X5chain => Reference::Value,
            CredentialForm::X5t => Reference::Thumbprint,
            CredentialForm::Kid => Reference::Kid,
        });
        self.passphrase.apply();
        Ok(IdentityBuf::read(cert, key, reference)?)
    }

    pub fn read_for_tls(&self, (cert, key): Pair<'_>) -> Outcome<Option<(Identity, Credentials)>> {
        self.passphrase.apply();
        Ok(read_identity(cert, key)?)
    }
}

/// The files of a credential and of its key.
type Pair<'a> = (Option<&'a Path>, Option<&'a Path>);
