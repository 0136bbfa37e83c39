//! Tickets that outlive both ends: `connect --state`, and the gateway's store.

use std::fs;

use pqair_testkit::{Postgres, wait_for};
use pqair_tls::mqtt::Version;

use super::support::{Broker, DEVICE, Gateway, SERVER, beside, revoke, workdir};
use crate::support::{Workdir, assert_mentions};

fn line(gateway: &Gateway) -> String {
    format!("connect tls://{} {DEVICE} --state flash --data hello --wait 60", gateway.tls)
}

fn resumes(dir: &Workdir, gateway: &Gateway) -> bool {
    let (printed, _) = dir.run(&line(gateway));
    assert_mentions(&printed, &["reply     hello"]);
    printed.contains("resumed")
}

/// Waits until the store has one ticket, and no longer `before`.
fn next_ticket(before: &str, stored: impl Fn() -> String) -> String {
    let is_next = |it: &String| it != before && it.split_whitespace().count() == 1;
    wait_for("the ticket to be stored", || Some(stored()).filter(is_next))
}

#[test]
fn a_device_resumes_after_its_gateway_is_killed_unless_it_has_been_revoked() {
    let (dir, mut ticket) = (workdir(""), String::new());
    let stored = || {
        let sql = "SELECT coalesce(group_concat(hex(id), ' '), '') FROM pqair_tickets";
        let store = rusqlite::Connection::open(dir.path("store")).unwrap();
        store.query_row(sql, [], |row| row.get(0)).unwrap()
    };
    for is_resumed in [false, true, true] {
        let gateway = Gateway::start(&dir, &format!("{SERVER} --state store"));
        assert_eq!(resumes(&dir, &gateway), is_resumed);
        ticket = next_ticket(&ticket, stored);
    }
    revoke(&dir, "ca", &["client"], "revoked.crl");
    let mut gateway = Gateway::start(&dir, &format!("{SERVER} --state store --crl revoked.crl"));
    dir.failure(&line(&gateway));
    assert_mentions(gateway.process.expect("failed: "), &["revoked"]);
    assert_mentions(dir.failure(&line(&gateway)), &["revoked"]);
}

#[test]
fn state_serves_mqtts_and_a_damaged_one_costs_only_a_full_handshake() {
    let (dir, broker) = (workdir("").with_file("file", ""), Broker::bind());
    let gateway = Gateway::before(&dir, &broker, "--state memory");
    let line = format!("connect mqtts://{}/t {DEVICE} --data x --wait 60 --state", gateway.tls);
    let resumes = || {
        let serve = || {
            let mut upstream = broker.welcome(Version::V5);
            upstream.accept_next();
            upstream.verdict();
        };
        beside(|| dir.run(&format!("{line} flash")), serve).0.contains("resumed")
    };
    assert_eq!([resumes(), resumes()], [false, true]);
    for slot in fs::read_dir(dir.path("flash")).unwrap().map(|it| it.unwrap().path()) {
        fs::write(&slot, fs::read(&slot).unwrap().into_iter().take(100).collect::<Vec<_>>())
            .unwrap();
    }
    assert_eq!([resumes(), resumes()], [false, true]);

    assert_mentions(dir.refusal(&format!("{line} file")), &["cannot keep state"]);
    let plain = format!("connect mqtt://{} --state flash", broker.address());
    assert_mentions(dir.refusal(&plain), &["--state is for"]);
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_ticket_serves_at_each_gateway_on_postgresql_and_is_sealed_there() {
    let (dir, mut postgres) = (workdir("").with_file("key", "5e".repeat(32)), Postgres::start());
    let flags = format!("{SERVER} --tickets 8 --state-key key --state {}", postgres.url());
    let (gateways, mut ticket) = ([(); 2].map(|()| Gateway::start(&dir, &flags)), String::new());
    for (at, is_resumed) in [(0, false), (1, true), (0, true)] {
        assert_eq!(resumes(&dir, &gateways[at]), is_resumed);
        ticket = next_ticket(&ticket, || postgres.sql("SELECT id FROM pqair_tickets"));
    }
    // In the clear, a session would show the name in the device's certificate.
    let shown = postgres.sql("SELECT position('client'::bytea in state) FROM pqair_tickets");
    assert_eq!(shown.trim(), "0");
    postgres.stop();
    assert!(!resumes(&dir, &gateways[1]));
}
