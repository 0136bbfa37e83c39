use std::collections::HashMap;
use std::path::PathBuf;

use pqair_gateway::enrolment::records::Entry;
use pqair_host::files::{self, in_file};
use pqair_host::pki::{Issued, Record, Status};
use pqair_pki::UnixTime;

use super::stores::{self, StoreFlags};
use crate::failure::{Failure, Outcome};
use crate::output::{Output, Page, Results, Table, note};

const SOON_DAYS: u32 = 30;

/// List what a CA has issued, what it has revoked, and what expires soon
#[derive(clap::Args)]
#[command(after_help = "Examples:
  pqair pki list --ca ca.pem
  pqair pki list --ca ca.pem --expiring 90 --format csv")]
pub struct Args {
    /// The CA's certificate. Its key is not needed
    #[arg(long, value_name = "FILE", default_value = "ca.pem")]
    ca: PathBuf,
    /// The record of what it has issued [default: beside --ca, as .issued.jsonl]
    #[arg(long, value_name = "FILE")]
    record: Option<PathBuf>,
    /// Also heed this revocation list, such as one that another tool made; may be repeated
    #[arg(long, value_name = "FILE")]
    crl: Vec<PathBuf>,
    #[command(flatten)]
    stores: StoreFlags,
    /// Only those that are revoked
    #[arg(long)]
    revoked: bool,
    /// Only those that expire within so many days [default: 30]
    #[arg(long, value_name = "DAYS", num_args = 0..=1)]
    expiring: Option<Option<u32>>,
    #[command(flatten)]
    output: Output,
}

#[derive(serde::Serialize)]
struct Row {
    status: &'static str,
    #[serde(flatten)]
    issued: Issued,
    /// Known only of a certificate that a gateway's store has.
    identity: Option<String>,
    shut_out: bool,
}

impl Args {
    pub fn run(self) -> Outcome {
        let (now, soon) = (UnixTime::now(), self.expiring.flatten().unwrap_or(SOON_DAYS));
        let filters =
            [(Status::Revoked, self.revoked), (Status::Expiring, self.expiring.is_some())];
        let is_wanted =
            |status| filters.contains(&(status, true)) || filters.iter().all(|(_, on)| !on);
        let (all, entries) = self.recorded(now, soon)?;
        let entries: HashMap<_, _> = entries.iter().map(|it| (&it.issued.serial, it)).collect();
        let rows = all.into_iter().filter_map(|issued| {
            let status = issued.status(now, soon);
            let entry = entries.get(&issued.serial);
            let (identity, shut_out) =
                (entry.map(|it| it.identity.clone()), entry.is_some_and(|it| it.is_shut_out));
            is_wanted(status).then_some(Row { status: status.name(), issued, identity, shut_out })
        });
        let rows: Vec<_> = rows.collect();
        if rows.is_empty() {
            note("there is no such certificate");
        }
        self.output.show(Results::new(&rows, || page(&rows)))
    }

    /// What the CA's record, the gateways' stores and the lists say, and what the stores alone do.
    fn recorded(&self, now: UnixTime, soon: u32) -> Outcome<(Vec<Issued>, Vec<Entry>)> {
        let bundle = files::read(&self.ca)?;
        let ca = bundle.leaves().map_err(in_file(&self.ca))?[0];
        super::require_ca(&ca, &self.ca)?;
        if let Some(path) = self.record.as_ref().filter(|it| !it.exists()) {
            return Err(Failure::refused(format!("there is no record {}", path.display())));
        }
        let mut all = Record::of(ca, &self.ca, self.record.as_deref()).read()?;
        let entries = stores::merge(&self.stores.open()?, &ca, &mut all)?;
        for path in &self.crl {
            let mut lists = files::read(path)?.crls().map_err(in_file(path))?;
            lists.retain(|list| list.is_from(&ca));
            if lists.is_empty() {
                return Err(in_file(path)("it has no list that this CA signed").into());
            }
            Issued::apply(&mut all, lists.iter().flat_map(|list| list.revocations()));
        }
        if matches!(Issued::of(&ca).status(now, soon), Status::Expiring | Status::Expired) {
            note(format!("the CA itself ends at {}, and all of these with it", ca.not_after()));
        }
        Ok((all, entries))
    }
}

fn status(row: &Row) -> String {
    let reason = row.issued.reason.as_ref().map(|reason| format!(" ({reason})"));
    let device =
        row.identity.as_ref().filter(|_| row.shut_out).map(|it| format!("; {it} is shut out"));
    [Some(row.status.into()), reason, device].into_iter().flatten().collect()
}

fn page(rows: &[Row]) -> Page {
    let mut page = Page::default();
    page.table(
        Table::of(rows)
            .text("serial", |row| row.issued.serial.clone())
            .text("subject", |row| row.issued.subject.clone())
            .text("key", |row| row.issued.key_algorithm.clone())
            .text("until", |row| row.issued.not_after.clone())
            .text("status", status),
    );
    page
}
