//! Three gateways on PostgreSQL behind nginx, under devices that report, reset and take commands,
//! while the servers fail in a seeded order. A checker then reads all that happened.
//!
//! `cargo xtask soak` steers it by the variables that begin with `PQAIR_SOAK_`. The seed fixes the
//! faults and each device's choices. The system's timing is not repeatable.

#![cfg(unix)]

mod backend;
mod check;
mod cluster;
mod device;
mod history;
mod wire;

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use pqair_testkit::Seeded;

use self::backend::Backend;
use self::cluster::{Cluster, GATEWAYS};
use self::history::{Event, History};

const DEVICES: usize = 6;
/// The seconds that the fleet may take to get over a fault, on a machine that is busy.
const PATIENCE: u64 = 150;
/// The readings of each device that show that it has got over a fault.
const CALM_READINGS: usize = 5;

#[derive(Debug, Clone, Copy)]
enum Fault {
    Kill(usize),
    KillAll,
    Terminate(usize),
    Pause(usize),
    CrashDatabase,
    RestartBroker,
    RestoreBackup,
}

/// What the threads of a run share.
#[derive(Default)]
pub struct Run {
    history: History,
    is_over: AtomicBool,
}

impl Run {
    fn goes_on(&self) -> bool {
        !self.is_over.load(SeqCst)
    }

    /// Waits for something that a sound fleet does, and records it if that does not come.
    fn await_that(&self, what: &str, seconds: u64, has_come: impl Fn() -> bool) -> Option<()> {
        let began = Instant::now();
        while !has_come() {
            if began.elapsed().as_secs() > seconds {
                self.history.add(Event::Stalled(what.into()));
                return None;
            }
            thread::sleep(Duration::from_millis(50));
        }
        Some(())
    }

    fn await_readings(&self) -> Option<()> {
        let before = self.history.acknowledged();
        self.await_that("each device's next readings", PATIENCE, || {
            let now = self.history.acknowledged();
            (0..DEVICES).all(|device| now[device] >= before[device] + CALM_READINGS)
        })
    }

    /// The run can go on without them.
    fn await_commands(&self) {
        let seconds = setting("PQAIR_SOAK_PATIENCE", PATIENCE);
        self.await_that("the delivery of every command", seconds, || {
            self.history.commands_waiting() == 0
        });
    }
}

/// Ends the threads of a run, also when it panics.
struct Ending<'a>(&'a Run);

impl Drop for Ending<'_> {
    fn drop(&mut self) {
        self.0.is_over.store(true, SeqCst);
    }
}

fn setting(name: &str, usual: u64) -> u64 {
    env::var(name).map_or(usual, |text| text.parse().expect(name))
}

/// Each kind of fault once, in any order.
fn round(random: &mut Seeded) -> Vec<Fault> {
    use Fault::*;
    let [a, b, c] = [(); 3].map(|()| random.below(GATEWAYS));
    let mut faults =
        vec![Kill(a), KillAll, Terminate(b), Pause(c), CrashDatabase, RestartBroker, RestoreBackup];
    (1..faults.len()).for_each(|at| faults.swap(at, random.below(at + 1)));
    faults
}

fn inflict(
    fault: Fault,
    length: Duration,
    cluster: &mut Cluster,
    backend: &Backend,
    run: &Run,
) -> Option<()> {
    let mut no_commands = None;
    if let Fault::RestoreBackup = fault {
        cluster.database.back_up();
        run.await_readings()?;
        // A command that only the lost data holds is lost by the backup, and not by a gateway.
        no_commands = Some(backend.hold_commands());
        run.await_commands();
    }
    run.history.add(Event::Fault(format!("{fault:?} for {length:?}")));
    let outage = || thread::sleep(length);
    match fault {
        Fault::Kill(one) => cluster.restart(one..one + 1, "KILL", outage),
        Fault::KillAll => cluster.restart(0..GATEWAYS, "KILL", outage),
        Fault::Terminate(one) => cluster.restart(one..one + 1, "TERM", outage),
        // Long enough, at times, for its transaction and its contexts to be taken from it.
        Fault::Pause(one) => cluster.pause(one, || thread::sleep(4 * length)),
        Fault::CrashDatabase => {
            cluster.database.crash();
            outage();
            cluster.database.resume();
        }
        Fault::RestartBroker => cluster.restart_broker(outage),
        Fault::RestoreBackup => cluster.database.restore(),
    }
    drop(no_commands);
    run.await_that("the health of every gateway", PATIENCE, || cluster.is_healthy())?;
    run.history.add(Event::Recovered);
    run.await_readings()
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn nothing_is_lost_repeated_or_replayed_while_servers_fail() {
    let (seed, rounds) = (setting("PQAIR_SOAK_SEED", 1), setting("PQAIR_SOAK_ROUNDS", 1));
    let (mut random, run, mut cluster) = (Seeded::new(seed), &Run::default(), Cluster::start());
    let (home, addresses) = (&cluster.home().to_owned(), cluster.addresses);
    let backend = &Backend::start(&cluster);
    thread::scope(|scope| {
        let _ending = Ending(run);
        let mut stream = || Seeded::new(random.word().into());
        for device in 0..DEVICES {
            let tap = wire::tap(scope, run, device, addresses, stream());
            let random = stream();
            scope.spawn(move || device::live(run, device, home, tap, random));
        }
        let commands = stream();
        scope.spawn(move || backend.send_commands(run, commands));
        scope.spawn(move || backend.record_messages(run));
        let mut play = || {
            run.await_readings()?;
            for fault in (0..rounds).flat_map(|_| round(&mut random)).collect::<Vec<_>>() {
                let length = Duration::from_millis(300 + random.below(1500) as u64);
                inflict(fault, length, &mut cluster, backend, run)?;
            }
            let _no_commands = backend.hold_commands();
            run.await_commands();
            Some(())
        };
        play();
    });
    backend.catch_up(run);

    let events = run.history.take();
    let report = check::check(&events);
    println!("seed {seed}: {report}");
    if !report.is_sound() {
        let lines: String = events.iter().map(|(time, it)| format!("{time:.3?} {it}\n")).collect();
        fs::write(home.join("history.txt"), lines).unwrap();
        panic!("the history and the servers' logs are in {}", cluster.keep().display());
    }
}
