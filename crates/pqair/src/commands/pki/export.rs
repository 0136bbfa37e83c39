use std::path::PathBuf;

use pqair_host::pki::export::{self, Item};

use super::OutFlags;
use crate::credential_flags::{PassphraseFlag, ProtectionFlags};
use crate::failure::{Failure, Outcome};
use crate::output::note;

/// Write a certificate, a key, a revocation list or a printed secret as firmware takes it
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki export client.pem --as der --out certificate.der
  pqair pki export client.key --as hex --address 0xfe000 --out key.hex
  pqair pki export updates.key --part public-key --as c --symbol update_key --out update_key.h")]
pub struct Args {
    /// The file, or - for standard input
    file: PathBuf,
    /// The form
    #[arg(long = "as", value_enum, ignore_case = true, value_name = "FORM")]
    form: Form,
    /// Which part of the file [default: the one kind of thing that it holds]
    #[arg(long, value_enum, ignore_case = true)]
    part: Option<Part>,
    /// The name of the C array [default: after the file]
    #[arg(long, value_name = "NAME")]
    symbol: Option<String>,
    /// Where Intel HEX puts the first byte, such as 0xfe000 [default: 0]
    #[arg(long, value_parser = address)]
    address: Option<u32>,
    #[command(flatten)]
    out: OutFlags,
    #[command(flatten)]
    protection: ProtectionFlags,
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Form {
    /// DER, which for a private key is PKCS #8 in the clear
    Der,
    /// The bytes that the device library takes: DER for certificates and lists, and bare keys
    #[value(alias = "bin")]
    Raw,
    /// Those bytes as a C array
    C,
    /// Those bytes in Intel HEX
    Hex,
    /// PEM, to give a key a passphrase, change it or take it off
    Pem,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Part {
    /// Every certificate, end to end, with the leaf first
    Certificates,
    /// The certificate without its issuers
    Leaf,
    /// The private key
    Key,
    /// The public key of the certificate, or of the private key
    PublicKey,
    /// The revocation lists
    Crl,
}

fn address(text: &str) -> Result<u32, &'static str> {
    let text = text.trim().to_ascii_lowercase().replace('_', "");
    let parsed = match text.strip_prefix("0x") {
        Some(digits) => u32::from_str_radix(digits, 16).ok(),
        // `08000000` is more likely hex than decimal.
        None => text.parse().ok().filter(|_| text == "0" || !text.starts_with('0')),
    };
    parsed.ok_or("write an address of 32 bits, as 0xfe000 or in decimal")
}

impl Args {
    pub fn run(self, passphrase: &PassphraseFlag) -> Outcome {
        self.check_flags()?;
        let part = self.part.map(|part| match part {
            Part::Certificates => export::Part::Certificates,
            Part::Leaf => export::Part::Leaf,
            Part::Key => export::Part::Key,
            Part::PublicKey => export::Part::PublicKey,
            Part::Crl => export::Part::Crl,
        });
        let item = Item::read(&self.file, part)?;
        let inputs = self.protection.files(passphrase).chain([&self.file]);
        let write = |bytes: &[u8]| self.out.write(inputs, bytes, item.is_secret());
        match self.form {
            Form::Der => write(&item.to_der()?),
            Form::Raw => write(&item.for_device()?),
            Form::C => write(export::to_c(&item.for_device()?, &self.symbol()).as_bytes()),
            Form::Hex => write(
                export::to_intel_hex(&item.for_device()?, self.address.unwrap_or(0))?.as_bytes(),
            ),
            Form::Pem => {
                write(item.to_pem(&self.protection.protection(passphrase, true))?.as_bytes())
            }
        }?;
        match (&item, self.form) {
            (_, Form::Pem) => {}
            (Item::Der { der, .. }, _) if der.len() > 1 => {
                note(format!(
                    "wrote {} items end to end; --part leaf gives one certificate",
                    der.len()
                ));
            }
            (Item::Key(_), Form::Der) => note("this is PKCS #8; the device library takes --as raw"),
            _ => {}
        }
        Ok(())
    }

    fn check_flags(&self) -> Outcome {
        let why = match &self.symbol {
            Some(_) if self.form != Form::C => "--symbol goes with --as c",
            Some(name)
                if name.trim_start_matches('_')
                    != export::c_identifier(name.trim_start_matches('_')) =>
            {
                "--symbol is a name in C: letters, digits and `_`, and no digit first"
            }
            _ if self.address.is_some() && self.form != Form::Hex => "--address goes with --as hex",
            _ if self.protection.asks_to_encrypt() && self.form != Form::Pem => {
                "only --as pem is encrypted"
            }
            _ => return Ok(()),
        };
        Err(Failure::refused(why))
    }

    fn symbol(&self) -> String {
        let name = self.file.file_name().filter(|_| self.file.is_file());
        let name = name.map_or("credential".into(), |it| it.to_string_lossy());
        self.symbol.clone().unwrap_or_else(|| export::c_identifier(&name))
    }
}
