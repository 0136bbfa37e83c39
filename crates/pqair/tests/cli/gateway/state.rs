//! `pqair gateway --state`: where the store is, and what becomes of one that fails.

use std::fs;
use std::process::Command;

use pqair_testkit::Postgres;

use super::monitoring::{Monitor, monitored};
use super::support::{DEVICE, DeadPort, Gateway, Process, SERVER, issue, workdir};
use crate::support::{Workdir, assert_mentions};

const BRIEFLY: &str = "gateway --coap 127.0.0.1:0 --stop-after 0";

pub fn with_state_key(dir: Workdir) -> Workdir {
    dir.with_file("state.key", "5e".repeat(32))
}

fn stores_in(dir: &Workdir, folder: &str) -> Vec<String> {
    let names = fs::read_dir(dir.path(folder)).into_iter().flatten();
    let names = names.map(|it| it.unwrap().file_name().into_string().unwrap());
    let mut stores: Vec<_> = names.filter(|it| it.ends_with(".sqlite")).collect();
    stores.sort();
    stores
}

#[test]
fn the_usual_store_belongs_to_the_gateways_name_and_outlives_its_certificate() {
    let dir = workdir("");
    dir.run(&format!("{BRIEFLY} {SERVER} --state memory"));
    assert!(!dir.path("state").exists());
    for (name, subject) in [("a", "../north"), ("renewed", "../north"), ("b", "south")] {
        issue(&dir, name, subject, "");
        dir.run(&format!("{BRIEFLY} --cert k/{name}.pem --key k/{name}.key --ca k/ca.pem"));
    }
    assert_eq!(stores_in(&dir, "state/pqair"), ["..%2Fnorth.sqlite", "south.sqlite"]);

    let mut homely = dir.command(&format!("{BRIEFLY} {SERVER}"));
    homely.env("XDG_STATE_HOME", "").env("HOME", dir.path("home"));
    pqair_testkit::output_of(&mut homely);
    if cfg!(target_os = "linux") {
        assert_eq!(stores_in(&dir, "home/.local/state/pqair"), ["localhost.sqlite"]);
    }
    let dir = dir.with_file("k/g.toml", "state = 'data/'");
    dir.run(&format!("{BRIEFLY} {SERVER} --config k/g.toml"));
    assert_eq!(stores_in(&dir, "k/data"), ["localhost.sqlite"]);
}

#[test]
fn a_store_that_is_damaged_or_sealed_otherwise_is_refused_and_left_as_it_is() {
    let dir = with_state_key(workdir("")).with_file("other.key", "7f".repeat(32));
    let start = format!("{BRIEFLY} {SERVER} --state-key state.key --state");
    dir.run(&format!("{start} good"));
    // All of it is then in the one file.
    let good = dir.path("good");
    rusqlite::Connection::open(&good)
        .unwrap()
        .execute_batch("PRAGMA journal_mode = DELETE")
        .unwrap();
    let whole = fs::read(&good).unwrap();
    let newer = rusqlite::Connection::open(&good).unwrap();
    newer.execute("UPDATE pqair_schema SET version = 99", []).unwrap();
    let mut overwritten = whole.clone();
    overwritten[4096..8192].fill(0x5a);
    for (contents, flags, cause) in [
        (&whole[..whole.len() / 2], &*start, "damaged"),
        (&overwritten, &start, "damaged"),
        (&fs::read(dir.path("k/ca.pem")).unwrap(), &start, "no store"),
        (&fs::read(&good).unwrap(), &start, "newer pqair"),
        (&whole, &start.replace("state.key", "other.key"), "another --state-key"),
        (&whole, &start.replace("--state-key state.key", ""), "give its --state-key"),
    ] {
        fs::write(dir.path("bad"), contents).unwrap();
        assert_mentions(dir.refusal(&format!("{flags} bad")), &["bad: ", cause]);
        assert!(fs::read(dir.path("bad")).unwrap() == contents, "{cause}");
    }
}

#[test]
fn a_database_that_cannot_be_used_stops_the_start_and_its_password_is_not_repeated() {
    let (dir, dead) = (with_state_key(workdir("")), DeadPort::bind());
    let start =
        |scheme| format!("{BRIEFLY} {SERVER} --state {scheme}u:secret@{}/d", dead.address());
    for (message, cause) in [
        (dir.failure(&(start("postgresql://") + " --state-key state.key")), "refused"),
        (dir.refusal(&start("postgres://")), "--state-key"),
        (dir.refusal(&start("mysql://")), "postgres://"),
        (dir.refusal(&start("postgres:/")), "postgres://"),
    ] {
        assert!(message.contains(cause) && !message.contains("secret@"), "{message}");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn tls_to_postgresql_verifies_the_server() {
    let classical = "--ca ecdsa-p256 --server ecdsa-p256 --client ecdsa-p256";
    let dir = with_state_key(workdir(""));
    dir.run(&format!("pki init db {classical}"));
    dir.run(&format!("pki init other {classical}"));
    let [cert, key, ca] =
        ["server.pem", "server.key", "ca.pem"].map(|it| fs::read(dir.path("db").join(it)).unwrap());
    let rules = b"hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n";
    let postgres = Postgres::start_with(
        &[
            "ssl=on",
            "ssl_cert_file=../cert",
            "ssl_key_file=../key",
            "ssl_ca_file=../ca",
            "hba_file=rules",
        ],
        &[("cert", &cert), ("key", &key), ("ca", &ca), ("rules", rules)],
    );
    let start = format!("{BRIEFLY} {SERVER} --state-key state.key --state {}", postgres.url());
    let own = "sslcert=db/client.pem&sslkey=db/client.key";
    dir.run(&format!("{start}?sslmode=verify-full&sslrootcert=db/ca.pem&{own}"));
    assert_mentions(dir.failure(&start), &["no encryption"]);
    let failure = dir.failure(&format!("{start}?sslmode=require&sslrootcert=other/ca.pem&{own}"));
    assert_mentions(failure, &["TLS", "not a trusted CA"]);
}

/// While the store fails for `cause`, a known device and a new one are told 5.03 and nothing of
/// theirs is delivered. The gateway then recovers by itself.
fn assert_outage(
    dir: &Workdir,
    mut gateway: Gateway,
    monitor: Monitor,
    cause: &str,
    mut set_failing: impl FnMut(bool),
) {
    let send = |rest| format!("connect coap://{}/heat {DEVICE} --data {rest}", gateway.coap);
    monitor.expect_health(200, "ok");
    dir.run(&send("before --state known"));
    set_failing(true);
    assert_mentions(monitor.expect_health(503, "store: "), &[cause]);
    assert_eq!(monitor.value("healthy{dependency=\"store\"}"), 0);
    for device in ["during --state known", "during"] {
        assert_mentions(dir.failure(&send(device)), &["5.03"]);
    }
    assert!(monitor.value("refusals_total{cause=\"store_unavailable\",protocol=\"coap\"}") >= 2);
    set_failing(false);
    monitor.expect_health(200, "ok");
    dir.run(&send("after --state known"));
    gateway.process.expect("bytes) after");
    assert!(!gateway.process.log.contains("during"), "{}", gateway.process.log);
}

#[test]
#[cfg(target_os = "linux")]
#[ignore = "run by cargo xtask interop"]
fn on_a_full_disk_a_gateway_is_unhealthy_and_acknowledges_nothing() {
    let dir = workdir("");
    // A small disk that only this gateway sees, and that goes with it.
    let script = "mkdir disk && mount -t tmpfs -o size=16m tmpfs disk && exec \"$@\"";
    let listeners = format!("--coap 127.0.0.1:0 --tls 127.0.0.1:0 {}", Monitor::FLAG);
    let line = format!("gateway {listeners} --stop-after 300 --state disk/store {SERVER}");
    let mut command = Command::new("unshare");
    command.args([
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        script,
        "sh",
        env!("CARGO_BIN_EXE_pqair"),
    ]);
    command.args(line.split(' ')).current_dir(dir.path(""));
    let mut gateway = Gateway::of(Process::start(command));
    let monitor = Monitor::of(&mut gateway.process);
    let filler = format!("/proc/{}/cwd/disk/filler", gateway.process.id());
    assert_outage(&dir, gateway, monitor, "full", |fails| match fails {
        true => drop(fs::write(&filler, vec![1; 17 << 20]).unwrap_err()),
        false => fs::remove_file(&filler).unwrap(),
    });
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn without_its_database_a_gateway_is_unhealthy_and_acknowledges_nothing() {
    let (dir, mut postgres) = (with_state_key(workdir("")), Postgres::start());
    let flags = format!("{SERVER} --state-key state.key --state {}", postgres.url());
    let (gateway, monitor) = monitored(&dir, &flags);
    assert_outage(&dir, gateway, monitor, "", |fails| {
        if fails { postgres.stop() } else { postgres.resume() }
    });

    postgres.sql("UPDATE pqair_schema SET version = 99");
    assert_mentions(dir.refusal(&format!("{BRIEFLY} {flags}")), &["newer pqair"]);
    assert_eq!(postgres.sql("SELECT version FROM pqair_schema"), "99\n");
}

#[test]
fn a_store_that_nobody_has_open_is_whole_in_its_one_file() {
    let dir = workdir("");
    dir.run("pki init f --server none");
    let flags = format!("{SERVER} --issuer k/ca.pem --factory-ca f/ca.pem --state store");
    let mut gateway = Gateway::start(&dir, &flags);
    let factory = "--cert f/client.pem --key f/client.key --ca k/ca.pem";
    dir.run(&format!("enrol coap://{} {factory} --out a.pem", gateway.coap));
    gateway.process.signal("TERM");
    assert_eq!(gateway.process.finish(), Some(0));
    let in_a_copy = |copy| {
        fs::copy(dir.path("store"), dir.path(copy)).unwrap();
        let rows = dir.rows(&format!("pki list --ca k/ca.pem --state {copy}"));
        rows.iter().find(|row| row["identity"] == "client").unwrap()["shut_out"].clone()
    };
    assert_eq!(in_a_copy("first"), false);
    dir.run("pki revoke a.pem --ca k/ca.pem --crl ca.crl --state store");
    assert_eq!(in_a_copy("second"), true);
    dir.run("pki admit client --state store");
    assert_eq!(in_a_copy("third"), false);
}

#[test]
fn a_secret_in_place_of_its_file_is_not_repeated() {
    let dir = workdir("");
    dir.run("pki key --out locked.key --new-passphrase-file k/client.pem");
    let key = fs::read_to_string(dir.path("k/server.key")).unwrap();
    let secret = key.lines().nth(1).unwrap();
    for (settings, cause) in [
        (format!("key = '''{key}'''"), "PEM text"),
        (format!("key = 'k/server.key'\nstate-key = '{secret}'"), "the file of --state-key"),
        (format!("key = 'locked.key'\npassphrase-file = '{secret}'"), "the file of the passphrase"),
        (
            format!("broker = 'mqtt://u@127.0.0.1:1'\nbroker-password-file = '{secret}'"),
            "the file of the password",
        ),
    ] {
        fs::write(dir.path("g.toml"), settings).unwrap();
        let message =
            dir.refusal(&format!("{BRIEFLY} --config g.toml --cert k/server.pem --ca k/ca.pem"));
        assert!(message.contains(cause) && !message.contains(secret), "{message}");
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn the_password_of_postgresql_may_come_from_the_environment() {
    let (dir, database) = (with_state_key(workdir("")), Postgres::start());
    let url = database.url();
    let (login, place) = url.strip_prefix("postgres://").unwrap().split_once('@').unwrap();
    let (user, password) = login.split_once(':').unwrap();
    let line =
        format!("pki list --ca k/ca.pem --state postgres://{user}@{place} --state-key state.key");
    assert_mentions(dir.failure(&line), &["password"]);
    pqair_testkit::output_of(dir.command(&line).env("PGPASSWORD", password));
}
