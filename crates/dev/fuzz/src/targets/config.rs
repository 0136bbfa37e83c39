//! The gateway's file of settings, and the URL of its store.
//!
//! Both parsers are private, and their public callers go on to open sockets. So their modules are
//! compiled here once more.

#[path = "../../../../pqair/src/commands/gateway/config.rs"]
mod file;
#[path = "../../../../host/gateway/src/store/postgres/tls.rs"]
mod postgres;

use std::path::PathBuf;

use super::accepted;
use crate::Part;

pub const FILE: Part = Part { run: |input| drop(read_file(input)), seeds: files };
pub const STORE_URL: Part = Part { run: read_url, seeds: urls };

/// Stands in for the command's.
pub mod failure {
    pub type Outcome<T> = Result<T, Failure>;

    #[derive(Debug)]
    pub struct Failure(pub String);

    impl Failure {
        pub fn refused(message: impl ToString) -> Self {
            Self(message.to_string())
        }
    }

    impl<E: std::error::Error> From<E> for Failure {
        fn from(error: E) -> Self {
            Self::refused(error)
        }
    }
}

/// Stands in for the command's, with a flag of each kind that that has.
#[derive(clap::Args)]
pub struct Args {
    #[arg(long, value_name = "FILE")]
    config: Option<PathBuf>,
    #[arg(skip)]
    source: Option<file::Source>,
    #[arg(long, value_name = "ADDR", required = true)]
    coap: Vec<String>,
    #[arg(long, value_delimiter = ',', value_name = "NAME")]
    kem: Vec<String>,
    #[arg(long, value_name = "[NAME=]FILE")]
    ca: Vec<PathBuf>,
    #[arg(long, value_name = "PATH|memory")]
    state: Option<String>,
    #[arg(long, value_parser = clap::value_parser!(u32).range(1..))]
    max_handshakes: Option<u32>,
    #[arg(long)]
    one_domain: bool,
}

/// A file that has not changed gives the same flags at a reload.
fn read_file(input: &[u8]) -> Option<Args> {
    let path = super::file("gateway.toml", input);
    let words = vec!["pqair".into(), "gateway".into(), "--config".into(), path.into()];
    let args = accepted(Args::with_file(words).unwrap().map_err(|it| it.0))?;
    let again = args.source.as_ref().unwrap().reload().unwrap();
    assert_eq!((&again.coap, &again.ca, again.one_domain), (&args.coap, &args.ca, args.one_domain));
    Some(args)
}

fn files() -> Vec<Vec<u8>> {
    let seeds = [
        "coap = \"[::]:5683\"\nca = ['a=~/ca.pem', \"b.pem\"] # CAs\nmax_handshakes = 0x10\n",
        "\u{feff}CoAP = [\u{201c}a\u{201d}]\r\none-domain = 'TRUE'\r\nstate = 'memory'\r\nkem = 1.5",
    ];
    assert!(seeds.iter().all(|seed| read_file(seed.as_bytes()).is_some()));
    seeds.map(Vec::from).into()
}

fn read_url(input: &[u8]) {
    // That parameter has files opened.
    if let Some(url) = str::from_utf8(input).ok().filter(|it| !it.contains("sslrootcert")) {
        accepted(postgres::read_url(url));
    }
}

fn urls() -> Vec<Vec<u8>> {
    [
        "postgres://u:p%3F@[::1]:5432/db?sslmode=disable&connect_timeout=1",
        "postgresql://a,b/?sslkey=%41",
    ]
    .map(Vec::from)
    .into()
}
