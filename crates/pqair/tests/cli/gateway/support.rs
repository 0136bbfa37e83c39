//! Servers as processes.

use std::io::{BufRead, BufReader, Write};
use std::net::SocketAddr;
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use pqair_host::tls::{Remote, Stream};
pub use pqair_mock::*;
use pqair_pki::UnixTime;
use pqair_pki::host::{Identity, SystemRandom};
use pqair_testkit::Running;
use pqair_tls::mqtt::{Connect, Version};
use pqair_tls::{Credentials, Trust, host};

use crate::support::Workdir;

pub const SERVER: &str = "--cert k/server.pem --key k/server.key --ca k/ca.pem";
pub const DEVICE: &str = "--cert k/client.pem --key k/client.key --ca k/ca.pem";

/// A directory with keys in `k`, all of ML-DSA-44 unless `flags` say otherwise.
pub fn workdir(flags: &str) -> Workdir {
    let dir = Workdir::new();
    dir.run(&format!("pki init k {flags}"));
    dir
}

/// Issues `k/NAME.pem` and its key.
pub fn issue(dir: &Workdir, name: &str, subject: &str, flags: &str) {
    let line = format!("pki issue --ca k/ca.pem --algorithm ml-dsa-44 --out k/{name}.pem {flags}");
    pqair_testkit::output_of(dir.command(&line).args(["--subject", subject]));
}

/// The flags of the device `k/NAME.pem`.
pub fn as_device(name: &str) -> String {
    format!("--cert k/{name}.pem --key k/{name}.key --ca k/ca.pem")
}

/// `k/NAME.pem` with its key.
pub fn identity(dir: &Workdir, name: &str) -> Identity {
    keys::identity(&dir.path("k"), name)
}

/// Has the CA `k/CA.pem` write a list, which is long overdue, that revokes each `k/NAME.pem`.
pub fn revoke(dir: &Workdir, ca: &str, names: &[&str], file: &str) {
    let revoked: Vec<_> = names.iter().map(|name| identity(dir, name)).collect();
    let serials: Vec<_> = revoked.iter().map(|it| it.certificate().serial_number()).collect();
    let period = UnixTime::from_secs(1_700_000_000)..=UnixTime::from_secs(1_700_086_400);
    let list = identity(dir, ca).issue_crl(&serials, period, &mut SystemRandom).unwrap();
    std::fs::write(dir.path(file), list.to_pem()).unwrap();
}

pub fn echoes(stream: &mut Stream) -> bool {
    let sent = stream.send(b"hello");
    matches!(
        sent.and_then(|()| stream.receive(&mut Vec::new(), Instant::now() + PATIENCE)),
        Ok(true)
    )
}

pub fn reload(gateway: &mut Gateway) {
    gateway.process.signal("HUP");
    gateway.process.expect("the settings are reloaded");
}

/// A process whose two outputs are read as one log. It is stopped when this is dropped.
pub struct Process {
    child: Running,
    lines: Receiver<String>,
    pub log: String,
}

impl Process {
    pub fn start(mut command: Command) -> Self {
        let (reader, writer) = std::io::pipe().unwrap();
        command.stdin(Stdio::piped()).stdout(writer.try_clone().unwrap()).stderr(writer);
        let child = command.spawn().unwrap_or_else(|error| panic!("{command:?}: {error}"));
        let (sender, lines) = mpsc::channel();
        thread::spawn(move || {
            let mut lines = BufReader::new(reader).split(b'\n').map_while(Result::ok);
            lines.try_for_each(|line| sender.send(String::from_utf8_lossy(&line).into_owned()))
        });
        Self { child: Running(child), lines, log: String::new() }
    }

    /// Reads on until a line has `part`, and returns what follows it there.
    #[track_caller]
    pub fn expect(&mut self, part: &str) -> String {
        while let Ok(line) = self.lines.recv_timeout(PATIENCE) {
            self.log += &format!("{line}\n");
            if let Some((_, rest)) = line.split_once(part) {
                return rest.to_owned();
            }
        }
        panic!("`{part}` did not come after:\n{}", self.log)
    }

    pub fn id(&self) -> u32 {
        self.child.0.id()
    }

    pub fn signal(&mut self, name: &str) {
        self.child.signal(name);
    }

    /// Waits for its end, reads the rest of its log, and gives its exit status.
    pub fn finish(&mut self) -> Option<i32> {
        let status = pqair_testkit::wait_for("its end", || self.child.0.try_wait().unwrap());
        self.log.extend(self.lines.iter().map(|line| line + "\n"));
        status.code()
    }

    pub fn type_in(&mut self, text: &str) {
        self.child.0.stdin.as_mut().unwrap().write_all(text.as_bytes()).unwrap();
    }
}

pub struct Gateway {
    pub process: Process,
    pub coap: SocketAddr,
    pub tls: SocketAddr,
}

impl Gateway {
    pub fn start(dir: &Workdir, flags: &str) -> Self {
        let line = format!("gateway --coap 127.0.0.1:0 --tls 127.0.0.1:0 --stop-after 300 {flags}");
        Self::of(Process::start(dir.command(&line)))
    }

    /// One that has been started with both listeners.
    pub fn of(mut process: Process) -> Self {
        let [coap, tls] = [(); 2].map(|()| process.expect("://").parse().unwrap());
        Self { process, coap, tls }
    }

    /// The commands that send `hello` over CoAP and over bare TLS.
    pub fn connects(&self, flags: &str) -> [String; 2] {
        [("coap", self.coap), ("tls", self.tls)]
            .map(|(scheme, at)| format!("connect {scheme}://{at} {flags} --data hello --wait 60"))
    }

    /// In front of `broker`, with the keys of `k`. It takes no commands, for which it would connect.
    pub fn before(dir: &Workdir, broker: &Broker, flags: &str) -> Self {
        let address = broker.address();
        Self::start(
            dir,
            &format!(
                "{SERVER} --broker mqtt://{address} --broker-timeout 60 --max-commands 0 {flags}"
            ),
        )
    }

    /// A TLS connection with the certificate `k/NAME.pem`.
    pub fn dial(&self, dir: &Workdir, name: &str) -> Stream {
        let credentials = Credentials::from_identity(&identity(dir, name)).unwrap();
        Stream::open(&self.remote_as(dir, credentials), PATIENCE).unwrap()
    }

    /// How a device reaches it. Each connection resumes the one before.
    pub fn remote_as(&self, dir: &Workdir, credentials: Credentials) -> Remote {
        let trust =
            Trust::from_certificates(keys::read(&dir.path("k/ca.pem")).certificates().unwrap());
        let config =
            host::client(&host::client_groups(), trust.unwrap()).with_credentials(credentials);
        let remote = Remote::new("127.0.0.1", self.tls.port());
        remote.with_tls(config.with_resumption(), "localhost").unwrap()
    }

    /// A device that has sent its CONNECT.
    pub fn device(&self, dir: &Workdir, name: &str, version: Version, connect: Connect<'_>) -> End {
        End::device(self.dial(dir, name), version, connect)
    }

    /// A device and the broker's end of its connection, which the broker has accepted.
    pub fn pair(&self, dir: &Workdir, name: &str, broker: &Broker, version: Version) -> (End, End) {
        broker.pair(self.dial(dir, name), version)
    }
}
