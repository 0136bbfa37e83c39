use std::collections::BTreeSet;

use pqair_gateway::enrolment::records;
use pqair_gateway::store::Store;
use pqair_host::identity_of;
use pqair_host::pki::{Issued, Status, dates};
use pqair_host::text::{escape, plain};
use pqair_pki::UnixTime;

use super::stores::{self, StoreFlags};
use crate::failure::{Failure, Outcome};
use crate::output::note;

/// Let a device back that is shut out, has expired, or has spent its factory credential
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki admit meter-0042
  pqair pki admit 'O=Acme,CN=lock%207' --state /var/lib/pqair/gateway.sqlite --days 90")]
pub struct Args {
    /// The device's identity as its topics have it, its subject, or its common name
    #[arg(required = true, value_name = "IDENTITY")]
    identities: Vec<String>,
    #[command(flatten)]
    stores: StoreFlags,
    /// For how long it may enrol with a credential that is spent or has expired
    #[arg(long, value_name = "N", default_value_t = 30, value_parser = clap::value_parser!(u32).range(..=36_525))]
    days: u32,
    /// Admit an identity that no gateway has issued to, such as one whose first certificate expired
    #[arg(long)]
    force: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let all = self.stores.open()?;
        if all.is_empty() {
            return Err(Failure::refused("no gateway's store was found; give --state"));
        }
        let mut admissions = Vec::new();
        for typed in &self.identities {
            let mut found = find(&all, typed.trim())?;
            if found.is_empty() && !self.force {
                let why =
                    "has no certificate in a gateway's store; if that is its identity, add --force";
                return Err(Failure::refused(format!("{} {why}", plain(typed))));
            } else if found.is_empty() {
                found.extend(all.iter().map(|store| (store, typed.trim().to_owned(), Vec::new())));
            }
            admissions.extend(found);
        }
        let end = *dates::validity(None, self.days).end();
        for (store, identity, known) in admissions {
            records::admit(store, &identity, end)?;
            note(format!(
                "{identity} is let back, and may enrol with a spent or expired credential until {end}"
            ));
            let dated = known.iter().filter(|it| !it.not_before.is_empty());
            for one in dated.filter(|it| it.status(UnixTime::now(), 0) == Status::Current) {
                let (serial, start) = (&one.serial, &one.not_before);
                note(format!(
                    "its certificate {serial} of {start} is accepted; revoke it if it is in doubt"
                ));
            }
        }
        stores::finish_change(&all)
    }
}

/// Each store that knows the device, with its identity and its certificates there.
fn find<'a>(stores: &'a [Store], typed: &str) -> Outcome<Vec<(&'a Store, String, Vec<Issued>)>> {
    let with_identity = |identity: &String| -> Outcome<Vec<_>> {
        let mut found = Vec::new();
        for store in stores {
            let known = records::of_device(store, identity)?;
            found.extend((!known.is_empty()).then(|| (store, identity.clone(), known)));
        }
        Ok(found)
    };
    for identity in [typed.to_owned(), escape(typed.as_bytes()), identity_of(typed)] {
        let found = with_identity(&identity)?;
        if !found.is_empty() {
            return Ok(found);
        }
    }
    let mut namesakes = BTreeSet::new();
    for store in stores {
        namesakes.extend(records::with_common_name(store, typed)?);
    }
    if namesakes.len() > 1 {
        let (typed, all) = (plain(typed), Vec::from_iter(namesakes).join(" or "));
        return Err(Failure::refused(format!("{typed} names several devices; give {all}")));
    }
    namesakes.first().map_or(Ok(Vec::new()), with_identity)
}
