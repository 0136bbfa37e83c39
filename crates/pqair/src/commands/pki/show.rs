use std::path::PathBuf;

use pqair_host::pki::Summary;

use crate::failure::Outcome;
use crate::output::{Output, Page, Results, Table};

/// Show the certificates, the revocation lists, the request or the key in a file. No secret is printed
#[derive(clap::Args)]
pub struct Args {
    /// PEM or DER, a pkcs11: URI, or - for standard input
    file: PathBuf,
    #[command(flatten)]
    output: Output,
}

impl Args {
    pub fn run(self) -> Outcome {
        let rows = Summary::read_all(&self.file)?;
        self.output.show(Results::new(&rows, || page(&rows)))
    }
}

fn page(rows: &[Summary]) -> Page {
    let mut page = Page::default();
    for row in rows {
        page.heading(row.kind);
        page.table(
            Table::of(&row.fields())
                .text("field", |(label, _)| label.to_string())
                .text("value", |(_, value)| value.clone()),
        );
    }
    page
}
