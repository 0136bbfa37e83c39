//! The parts of the targets, but for those that damage the lab's handshakes, and what they share.

pub mod algorithms;
pub mod central;
pub mod certificates;
pub mod chains;
pub mod coap;
pub mod config;
pub mod elf;
pub mod enrolment;
pub mod files;
pub mod flash;
mod fleet;
pub mod gateway;
pub mod hci;
pub mod mqtt;
pub mod protected;
pub mod scenario;
pub mod text;
pub mod tls_ends;

use std::fmt::Display;
use std::fs;
use std::hint::black_box;
use std::path::PathBuf;
use std::sync::LazyLock;

use pqair_pki::UnixTime;
use tempfile::TempDir;

use crate::tls::{hash, vector};

const NOW: UnixTime = UnixTime::from_secs(1_800_000_000);
const HOST: &str = "gateway.example";

/// Prints a result's error, which is code too, and keeps its value.
fn accepted<T>(result: Result<T, impl Display>) -> Option<T> {
    result.map_err(|error| black_box(error.to_string())).ok()
}

/// Cuts an input into pieces, each after its length in two bytes. The last may be short.
fn pieces(mut input: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::from_fn(move || {
        let len = u16::from_be_bytes(*input.split_off(..2)?.first_chunk()?);
        input.split_off(..input.len().min(len.into()))
    })
}

/// The first of those pieces. Any that are missing are empty.
fn fields<const N: usize>(input: &[u8]) -> [&[u8]; N] {
    let mut all = pieces(input);
    [(); N].map(|()| all.next().unwrap_or_default())
}

/// The input that has these [`pieces`].
fn joined(all: &[&[u8]]) -> Vec<u8> {
    all.iter().flat_map(|piece| vector(2, piece)).collect()
}

/// Stored bytes with the checksum that a fuzzer could not find.
fn with_checksum(label: &str, bytes: &[u8]) -> Vec<u8> {
    [bytes, &hash(&[label.as_bytes(), bytes].concat())[..8]].concat()
}

/// A path in this process's temporary directory.
fn path(name: &str) -> PathBuf {
    static DIRECTORY: LazyLock<TempDir> = LazyLock::new(|| tempfile::tempdir().unwrap());
    DIRECTORY.path().join(name)
}

/// A file there.
fn file(name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
    let path = path(name);
    fs::write(&path, contents).unwrap();
    path
}
