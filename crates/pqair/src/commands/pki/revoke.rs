use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use pqair_gateway::enrolment::records;
use pqair_host::pki::{self, Issued};
use pqair_pki::UnixTime;
use pqair_pki::host::{Reason, Revocation};

use super::CaFlags;
use super::stores::{self, StoreFlags};
use crate::failure::Outcome;
use crate::output::note;

/// Add certificates to a CA's revocation list. With none, sign the list afresh
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki revoke lock-7.pem --ca ca.pem --crl ca.crl --reason key-compromise
  pqair pki revoke 5b0e3c9f6a2d4e71880c1f2a9b7d3e64 --ca ca.pem --crl ca.crl")]
pub struct Args {
    /// A certificate's file, its serial number in hex, or a common name, for all that have it
    #[arg(value_name = "CERT")]
    certificates: Vec<PathBuf>,
    /// The same as CERT, for a serial number; may be repeated
    #[arg(long, value_name = "NUMBER")]
    serial: Vec<PathBuf>,
    #[command(flatten)]
    ca: CaFlags,
    #[command(flatten)]
    stores: StoreFlags,
    /// The revocation list, which is made if need be
    #[arg(long, value_name = "FILE")]
    crl: PathBuf,
    /// Why. All but superseded shut the device out. remove-from-crl lifts a certificate-hold, and nothing undoes the others
    #[arg(long, default_value = "unspecified", ignore_case = true, value_parser = reason())]
    reason: Reason,
    /// When the next list is due
    #[arg(long, value_name = "N", default_value_t = 365, value_parser = clap::value_parser!(u32).range(1..))]
    days: u32,
    /// Revoke a serial number that the CA's record lacks
    #[arg(long)]
    force: bool,
}

/// Also takes the spelling of RFC 5280 and OpenSSL, such as `keyCompromise`.
fn reason() -> impl TypedValueParser<Value = Reason> {
    let values = Reason::ALL.map(|(_, name)| {
        let joined: &'static str = name.replace('-', "").leak();
        clap::builder::PossibleValue::new(name).alias(joined)
    });
    PossibleValuesParser::new(values).try_map(|typed| {
        let found = Reason::ALL.into_iter().find(|(_, name)| pqair_host::names::same(name, &typed));
        found.map(|(reason, _)| reason).ok_or("it is no reason")
    })
}

impl Args {
    pub fn run(self) -> Outcome {
        let issuer = self.ca.read()?;
        crate::files::keep_apart(self.ca.files(&issuer), &[("--crl", Some(&self.crl))])?;
        let record = self.ca.record(&issuer);
        let (mut known, mut targets) = (record.read()?, Vec::new());
        let (stores, ca) = (self.stores.open()?, issuer.identity().certificate());
        let stored = stores::merge(&stores, &ca, &mut known)?;
        for typed in self.certificates.iter().chain(&self.serial) {
            targets.extend(pki::find_targets(typed, &record, &known, self.force)?);
        }
        let revoked = pki::revoke(&issuer, &record, &self.crl, targets, self.reason, self.days)?;
        revoked.iter().for_each(|it| note(describe(it)));
        note(format!("wrote {}, which is due again in {} days", self.crl.display(), self.days));
        let (changes, mut shut_out) =
            (Vec::from_iter(revoked.iter().filter_map(change)), BTreeSet::new());
        for store in &stores {
            shut_out.extend(records::revoke(store, &ca, changes.clone())?);
        }
        for identity in &shut_out {
            note(format!("{identity} is shut out, until `pqair pki admit` lets it back"));
        }
        let is_stored = |it: &Issued| stored.iter().any(|entry| entry.issued.serial == it.serial);
        let unknown = revoked.iter().filter(|it| !stores.is_empty() && !is_stored(it));
        for Issued { serial, .. } in unknown.filter(|it| it.reason.is_some()) {
            note(format!(
                "no gateway has issued or renewed {serial}, so the list alone refuses it, and its device's other credentials still work"
            ));
        }
        if revoked.iter().any(is_stored) {
            stores::let_gateways_notice();
        }
        Ok(())
    }
}

/// What has become of a certificate, as a list's entry.
fn change(issued: &Issued) -> Option<Revocation> {
    let (serial_number, reason) = (hex::decode(&issued.serial).ok()?, Reason::RemoveFromCrl);
    issued.revocation().or(Some(Revocation { serial_number, time: UnixTime::now(), reason }))
}

fn describe(Issued { serial, subject, reason, .. }: &Issued) -> String {
    let whose = if subject.is_empty() { String::new() } else { format!(" of \"{subject}\"") };
    match reason {
        Some(reason) => format!("the certificate {serial}{whose} is revoked ({reason})"),
        None => format!("the certificate {serial}{whose} is no longer on hold"),
    }
}
