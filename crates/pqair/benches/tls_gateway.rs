//! Mutual ML-DSA-44 handshakes a second: `pqair gateway --tls` beside `openssl s_server`, with the
//! same clients, keys and group, on loopback and without tickets.

use std::fs::File;
use std::net::{TcpListener, TcpStream};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};
use std::{fs, thread};

use pqair_crypto::kem::KemId;
use pqair_host::tls::{Remote, Stream};
use pqair_pki::host::{Bundle, Identity};
use pqair_testkit::{Running, output_of, tool};
use pqair_tls::{ClientConfig, Credentials, Trust, host};

/// The servers take turns, so that a machine that changes speed does not tilt the ratio.
const ROUNDS: usize = 3;
const ROUND: Duration = Duration::from_secs(2);
const PATIENCE: Duration = Duration::from_secs(30);
/// `s_time` takes its groups and suites from nowhere else.
const OPENSSL_CONF: &str = "openssl_conf = init\n[init]\nssl_conf = ssl\n[ssl]\n\
    system_default = tls\n[tls]\nGroups = MLKEM512\nCiphersuites = TLS_AES_128_GCM_SHA256\n";

struct Server {
    process: Running,
    port: u16,
}

impl Server {
    /// `line` has `PORT` where the port goes.
    fn start(mut command: Command, line: &str, home: &Path) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let log = File::create(home.join(format!("{port}.log"))).unwrap();
        command.args(line.replace("PORT", &port.to_string()).split_whitespace()).current_dir(home);
        command.env("XDG_STATE_HOME", home);
        command.stdin(Stdio::null()).stderr(log.try_clone().unwrap()).stdout(log);
        let (process, began) = (Running(command.spawn().unwrap()), Instant::now());
        while TcpStream::connect(("127.0.0.1", port)).is_err() {
            assert!(began.elapsed() < PATIENCE, "{command:?} does not listen");
            thread::sleep(Duration::from_millis(20));
        }
        Self { process, port }
    }

    /// The time of all its threads on a processor, from Linux's `/proc`.
    fn cpu_time(&self) -> Duration {
        let threads = fs::read_dir(format!("/proc/{}/task", self.process.0.id())).unwrap();
        let stats = threads.map(|it| fs::read_to_string(it.unwrap().path().join("schedstat")));
        let nanos = stats.map(|text| text.unwrap().split(' ').next().unwrap().parse::<u64>());
        Duration::from_nanos(nanos.map(Result::unwrap).sum())
    }
}

fn client_config(home: &Path) -> ClientConfig {
    let read = |name| Bundle::parse(&fs::read(home.join(name)).unwrap()).unwrap();
    let key = read("client.key").private_key().unwrap();
    let identity = Identity::new(read("client.pem").certificates().unwrap(), key).unwrap();
    let trust = Trust::from_certificates(read("ca.pem").certificates().unwrap()).unwrap();
    host::client(&[host::client_group(KemId::MlKem512).unwrap()], trust)
        .with_credentials(Credentials::from_identity(&identity).unwrap())
}

/// Each handshake waits for the server to close, so it counts only if the server accepted us.
fn our_clients(config: &ClientConfig, port: u16, at_once: usize) -> usize {
    let remote = Remote::new("127.0.0.1", port).with_tls(config.clone(), "localhost").unwrap();
    let end = Instant::now() + ROUND;
    let shake = || {
        let mut stream = Stream::open(&remote, PATIENCE).unwrap();
        assert!(stream.has_signed());
        stream.finish(&mut Vec::new()).unwrap();
    };
    let client = || std::iter::from_fn(|| (Instant::now() < end).then(shake)).count();
    thread::scope(|scope| {
        let clients: Vec<_> = (0..at_once).map(|_| scope.spawn(client)).collect();
        clients.into_iter().map(|client| client.join().unwrap()).sum()
    })
}

fn s_time(home: &Path, port: u16) -> usize {
    let line = format!(
        "s_time -connect 127.0.0.1:{port} -new -time {} -verify 1 -CAfile ca.pem \
         -cert client.pem -key client.key",
        ROUND.as_secs()
    );
    let mut command = tool("openssl");
    command.args(line.split_whitespace()).current_dir(home).env("OPENSSL_CONF", "openssl.cnf");
    let printed = output_of(&mut command);
    let total = printed.lines().find_map(|line| line.split_once(" connections in "));
    total.expect("s_time gives a total").0.parse().unwrap()
}

fn main() {
    let directory = tempfile::tempdir().unwrap();
    let (home, pqair) = (directory.path(), || Command::new(env!("CARGO_BIN_EXE_pqair")));
    output_of(pqair().args(["pki", "init"]).arg(home));
    fs::write(home.join("openssl.cnf"), OPENSSL_CONF).unwrap();
    let ours = "gateway --tls 127.0.0.1:PORT --cert server.pem --key server.key --ca ca.pem \
        --kem ml-kem-512 --tickets 0 --stop-after 600";
    let theirs = "s_server -accept 127.0.0.1:PORT -tls1_3 -groups MLKEM512 -cert server.pem \
        -key server.key -Verify 1 -verify_return_error -verifyCAfile ca.pem -num_tickets 0 \
        -www -quiet";
    let servers =
        [Server::start(pqair(), ours, home), Server::start(tool("openssl"), theirs, home)];
    let config = client_config(home);
    let clients: [(_, &dyn Fn(u16) -> usize); 3] = [
        ("openssl s_time", &|port| s_time(home, port)),
        ("pqair, one at a time", &|port| our_clients(&config, port, 1)),
        ("pqair, 8 at once", &|port| our_clients(&config, port, 8)),
    ];

    print!("{}", output_of(tool("openssl").arg("version")));
    println!("Mutual ML-DSA-44 with ML-KEM-512: handshakes a second (the server's CPU for each)");
    println!("{:22}{:>20}{:>20}{:>8}", "client", "pqair gateway", "openssl s_server", "ratio");
    for (name, client) in clients {
        let mut totals = [(0.0, Duration::ZERO, Duration::ZERO); 2];
        for _ in 0..ROUNDS {
            for (server, (count, wall, cpu)) in servers.iter().zip(&mut totals) {
                let (began, spent) = (Instant::now(), server.cpu_time());
                *count += client(server.port) as f64;
                (*wall, *cpu) = (*wall + began.elapsed(), *cpu + server.cpu_time() - spent);
            }
        }
        let [(our_rate, ours), (their_rate, theirs)] = totals.map(|(count, wall, cpu)| {
            let rate = count / wall.as_secs_f64();
            (rate, format!("{rate:.0} ({:.0} us)", cpu.as_secs_f64() * 1e6 / count))
        });
        println!("{name:22}{ours:>20}{theirs:>20}{:>8.2}", our_rate / their_rate);
    }
}
