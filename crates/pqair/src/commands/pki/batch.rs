use std::path::PathBuf;

use pqair_host::algorithms::KeyAlgorithm;
use pqair_host::pki::{Batch, KeySource, Tally, dates};
use pqair_pki::Purpose;

use super::{CaFlags, Lifetime, Usage};
use crate::credential_flags::{PassphraseFlag, ProtectionFlags};
use crate::failure::Outcome;
use crate::output::note;
use crate::progress::ProgressLine;

/// Issue a credential for each row of a spreadsheet. Run again, it goes on where it stopped
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki batch units.csv --ca ca.pem --out units
  pqair pki batch units.csv --ca ca.pem --out units --algorithm ml-kem-512 --ble-pair
  pqair pki batch units.csv --ca ca.pem --out units --requests from-the-line")]
pub struct Args {
    /// A CSV file, or - for standard input. Its column `serial` gives each common name
    #[arg(value_name = "CSV")]
    csv: PathBuf,
    #[command(flatten)]
    ca: CaFlags,
    /// Where to write SERIAL.pem, SERIAL.key and manifest.csv
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
    /// The units' algorithm [default: ml-dsa-44, or with --requests what each device chose]
    #[arg(long, value_name = "ALG")]
    algorithm: Option<String>,
    /// Certify the keys that the devices made: SERIAL.csr, or else the public key SERIAL.pub
    #[arg(long, value_name = "DIR")]
    requests: Option<PathBuf>,
    /// What comes before the common name in each subject, such as "O=Acme"
    #[arg(long, value_name = "NAME")]
    subject: Option<String>,
    /// What the keys may be used for
    #[arg(long, value_enum, ignore_case = true, value_delimiter = ',', default_value = "client")]
    usage: Vec<Usage>,
    #[command(flatten)]
    lifetime: Lifetime,
    /// Also give each unit a printed secret for ble-pair, as SERIAL.secret and the QR code SERIAL.svg
    #[arg(long)]
    ble_pair: bool,
    #[command(flatten)]
    protection: ProtectionFlags,
}

impl Args {
    pub fn run(self, passphrase: &PassphraseFlag) -> Outcome {
        let algorithm = self.algorithm.as_deref().map(KeyAlgorithm::named).transpose()?;
        let (issuer, protection) = (self.ca.read()?, self.protection.protection(passphrase, false));
        super::require_ca(&issuer.identity().certificate(), &self.ca.ca)?;
        let manifest = self.out.join("manifest.csv");
        crate::files::keep_apart([&self.csv], &[("the manifest", Some(&manifest))])?;
        let batch = Batch {
            issuer: &issuer,
            record: &self.ca.record(&issuer),
            keys: match (&self.requests, algorithm) {
                (Some(directory), _) => KeySource::Requests(directory, algorithm),
                (None, Some(algorithm)) => KeySource::Made(algorithm, &protection),
                (None, None) => KeySource::Made(KeyAlgorithm::named("ml-dsa-44")?, &protection),
            },
            subject: self.subject.as_deref().unwrap_or_default(),
            purposes: &Vec::from_iter(self.usage.iter().copied().map(Purpose::from)),
            validity: dates::validity(None, self.lifetime.days),
            printed_secrets: self.ble_pair,
            directory: &self.out,
        };
        let line = ProgressLine::with_bar("units");
        let tally = batch.run(&self.csv, &|done, total| line.show(done, total));
        drop(line);

        let Tally { issued, earlier, incomplete } = tally?;
        let before =
            if earlier > 0 { format!(", after {earlier} in earlier runs") } else { String::new() };
        let units = if issued == 1 { "unit" } else { "units" };
        note(format!("issued {issued} {units}{before}; the list is {}", manifest.display()));
        if incomplete > 0 {
            note(format!(
                "{incomplete} of the earlier units lack files; none is issued twice, so use `pki issue` for one that is lost"
            ));
        }
        let ca = issuer.identity().certificate();
        if issued > 0 && ca.not_after() < *batch.validity.end() {
            note(format!("they are valid until {}, when their CA expires", ca.not_after()));
        }
        if let Some(KeyAlgorithm::Signing(algorithm)) = algorithm
            && algorithm.id().category() == Some(0)
            && ca.public_key().category().is_some()
        {
            note("they have classical keys, so their peers need --allow-classical");
        }
        Ok(())
    }
}
