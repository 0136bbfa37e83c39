//! Full handshakes: the gateway beside `openssl s_server`, with the same clients. The gateway gives
//! each a ticket and stores it, and `s_server` gives none.

use std::path::Path;
use std::time::{Duration, Instant};
use std::{fs, thread};

use pqair_host::tls::{Remote, Stream};
use pqair_mock::PATIENCE;
use pqair_mock::keys::identity;
use pqair_testkit::{output_of, tool, tool_in};

use crate::Server;

/// The servers take turns, so that a machine that changes speed does not tilt the ratio.
const ROUNDS: usize = 3;
const ROUND: Duration = Duration::from_secs(2);
/// Lets a round be charged for the writes that it has left to the store.
const SETTLING: Duration = Duration::from_millis(200);
/// `s_time` takes its groups and suites from nowhere else.
const OPENSSL_CONF: &str = "openssl_conf = init\n[init]\nssl_conf = ssl\n[ssl]\n\
    system_default = tls\n[tls]\nGroups = MLKEM512\nCiphersuites = TLS_AES_128_GCM_SHA256\n";

/// Shakes hands with a server for one round, and gives how often.
type Client<'a> = &'a dyn Fn(&Server) -> usize;

/// Each handshake waits for the server to close, so it counts only if the server accepted us.
fn our_clients(remote: &Remote, at_once: usize) -> usize {
    let end = Instant::now() + ROUND;
    let shake = || {
        let mut stream = Stream::open(remote, PATIENCE).unwrap();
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
    let printed = output_of(tool_in(home, "openssl", &line).env("OPENSSL_CONF", "openssl.cnf"));
    let total = printed.lines().find_map(|line| line.split_once(" connections in "));
    total.expect("s_time gives a total").0.parse().unwrap()
}

pub fn run(home: &Path) {
    fs::write(home.join("openssl.cnf"), OPENSSL_CONF).unwrap();
    let theirs = "s_server -accept 127.0.0.1:PORT -tls1_3 -groups MLKEM512 -cert server.pem \
        -key server.key -Verify 1 -verify_return_error -verifyCAfile ca.pem -num_tickets 0 \
        -www -quiet";
    let servers = [Server::gateway(home, ""), Server::start(tool("openssl"), theirs, home)];
    let device = identity(home, "client");
    let clients: [(_, Client<'_>); 3] = [
        ("openssl s_time", &|server| s_time(home, server.port)),
        ("pqair, one at a time", &|server| our_clients(&server.remote(home, &device), 1)),
        ("pqair, 8 at once", &|server| our_clients(&server.remote(home, &device), 8)),
    ];

    print!("{}", output_of(tool("openssl").arg("version")));
    println!("Handshakes a second (the server's CPU for each)");
    println!("{:22}{:>20}{:>20}{:>12}", "client", "pqair gateway", "openssl s_server", "CPU ratio");
    let mut handshakes = 0.0;
    for (name, client) in clients {
        let mut totals = [(0.0, Duration::ZERO, Duration::ZERO); 2];
        for _ in 0..ROUNDS {
            for (server, (count, wall, cpu)) in servers.iter().zip(&mut totals) {
                let (began, spent) = (Instant::now(), server.cpu_time());
                *count += client(server) as f64;
                *wall += began.elapsed();
                thread::sleep(SETTLING);
                *cpu += server.cpu_time() - spent;
            }
        }
        handshakes += totals[0].0;
        let [(our_cpu, ours), (their_cpu, theirs)] = totals.map(|(count, wall, cpu)| {
            let (rate, micros) = (count / wall.as_secs_f64(), cpu.as_secs_f64() * 1e6 / count);
            (micros, format!("{rate:.0} ({micros:.0} us)"))
        });
        println!("{name:22}{ours:>20}{theirs:>20}{:>12.2}", our_cpu / their_cpu);
    }
    println!("The gateway stored {} tickets for {handshakes}.", servers[0].stored_tickets(home));
}
