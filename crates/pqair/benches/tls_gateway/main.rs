//! The TLS side of `pqair gateway`, on loopback, with mutual ML-DSA-44 and ML-KEM-512.
//!
//! The arguments name the parts to run: `handshakes`, `memory`, `flood` and `publishing`. By default
//! all of them run. They read Linux's `/proc`.

mod fleet;
mod handshakes;
mod publishing;

use std::fs;
use std::net::TcpStream;
use std::path::Path;
use std::process::Command;
use std::time::Duration;

use pqair_crypto::kem::KemId;
use pqair_host::tls::Remote;
use pqair_mock::keys::identity;
use pqair_pki::host::Identity;
use pqair_testkit::{Daemon, free_port, memory_kib, output_of, wait_for};
use pqair_tls::{Credentials, Trust, host};

struct Server {
    daemon: Daemon,
    port: u16,
}

impl Server {
    /// `line` has `PORT` where the port goes.
    fn start(mut command: Command, line: &str, home: &Path) -> Self {
        let port = free_port();
        command.args(line.replace("PORT", &port.to_string()).split_whitespace()).current_dir(home);
        let daemon = Daemon::start(&mut command, home.join(format!("{port}.log")));
        wait_for("the server's port", || TcpStream::connect(("127.0.0.1", port)).ok());
        Self { daemon, port }
    }

    /// A gateway that keeps its tickets in a new SQLite file, as it does by default.
    fn gateway(home: &Path, flags: &str) -> Self {
        let line = "gateway --tls 127.0.0.1:PORT --cert server.pem --key server.key --ca ca.pem \
            --kem ml-kem-512 --state PORT.sqlite --stop-after 3000";
        Self::start(pqair(), &format!("{line} {flags}"), home)
    }

    /// How a device reaches it. It offers no ticket.
    fn remote(&self, home: &Path, device: &Identity) -> Remote {
        let trust = Trust::from_certificates(identity(home, "ca").chain()).unwrap();
        let config = host::client(&[host::client_group(KemId::MlKem512).unwrap()], trust);
        let config = config.with_credentials(Credentials::from_identity(device).unwrap());
        Remote::new("127.0.0.1", self.port).with_tls(config, "localhost").unwrap()
    }

    fn stored_tickets(&self, home: &Path) -> i64 {
        let store = rusqlite::Connection::open(home.join(format!("{}.sqlite", self.port))).unwrap();
        store.query_row("SELECT COUNT(*) FROM pqair_tickets", [], |row| row.get(0)).unwrap()
    }

    /// The time of all its threads on a processor.
    fn cpu_time(&self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.daemon.process.0.id())).unwrap();
        let stats = threads.map(|it| fs::read_to_string(it.unwrap().path().join("schedstat")));
        let nanos = stats.map(|text| text.unwrap().split(' ').next().unwrap().parse::<u64>());
        Duration::from_nanos(nanos.map(Result::unwrap).sum())
    }

    fn resident_kib(&self) -> f64 {
        memory_kib(self.daemon.process.0.id(), "VmRSS")
    }
}

fn pqair() -> Command {
    Command::new(env!("CARGO_BIN_EXE_pqair"))
}

fn main() {
    let directory = tempfile::tempdir().unwrap();
    output_of(pqair().args(["pki", "init"]).arg(directory.path()));
    rlimit::increase_nofile_limit(u64::MAX).unwrap();
    let asked: Vec<_> = std::env::args().skip(1).filter(|it| !it.starts_with('-')).collect();
    let parts: [(_, fn(&Path)); 4] = [
        ("handshakes", handshakes::run),
        ("memory", fleet::memory),
        ("flood", fleet::flood),
        ("publishing", publishing::run),
    ];
    for (name, part) in parts {
        if asked.is_empty() || asked.iter().any(|it| it == name) {
            part(directory.path());
        }
    }
}
