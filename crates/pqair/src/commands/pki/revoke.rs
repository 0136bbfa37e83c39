use std::collections::BTreeSet;
use std::path::PathBuf;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use pqair_gateway::enrolment::records;
use pqair_gateway::store::Store;
use pqair_host::pki::{self, Issued};
use pqair_pki::host::{CertificateBuf, Reason};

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
        stores::merge(&stores, &ca, &mut known)?;
        for typed in self.certificates.iter().chain(&self.serial) {
            targets.extend(pki::find_targets(typed, &record, &known, self.force)?);
        }
        let revoked = pki::revoke(&issuer, &record, &self.crl, targets, self.reason, self.days)?;
        revoked.iter().for_each(|it| note(describe(it)));
        note(format!("wrote {}, which is due again in {} days", self.crl.display(), self.days));
        tell_gateways(&stores, issuer.identity().chain(), &revoked)
    }
}

/// Has the stores shut the devices out, and says of which that could not be done.
fn tell_gateways(stores: &[Store], chain: &[CertificateBuf], changed: &[Issued]) -> Outcome {
    let (mut is_served, mut recorded, mut shut_out) = (false, BTreeSet::new(), BTreeSet::new());
    for store in stores {
        let revoked = records::revoke(store, chain, changed)?;
        is_served |= revoked.serves_ca;
        recorded.extend(revoked.recorded);
        shut_out.extend(revoked.shut_out);
    }
    for identity in &shut_out {
        note(format!("{identity} is shut out, until `pqair pki admit` lets it back"));
    }
    let is_grave = |it: &&Issued| it.revocation().is_some_and(|it| it.reason != Reason::Superseded);
    let mut missed = changed.iter().filter(is_grave).filter(|it| !recorded.contains(&it.serial));
    if is_served {
        for Issued { serial, .. } in missed {
            note(format!(
                "{serial} names no known device, so the list alone refuses it; to shut a device out, give its certificate's file"
            ));
        }
    } else if missed.next().is_some() {
        note(
            "give each gateway the list as --crl, and reload it. If one has --issuer, run this again with its --state, to shut the device out at once",
        );
    }
    if recorded.is_empty() { Ok(()) } else { stores::finish_change(stores) }
}

fn describe(Issued { serial, subject, reason, .. }: &Issued) -> String {
    let whose = if subject.is_empty() { String::new() } else { format!(" of \"{subject}\"") };
    match reason {
        Some(reason) => format!("the certificate {serial}{whose} is revoked ({reason})"),
        None => format!("the certificate {serial}{whose} is no longer on hold"),
    }
}
