//! `pqair enrol`, `--issuer`, and what `pki` sees of them.

use pqair_testkit::{assert_mentions, wait_for};
use pqair_tls::mqtt::{Message, Version};

use super::support::*;
use crate::support::Workdir;

const ISSUING: &str = "--issuer k/ca.pem --factory-ca f/ca.pem";

/// A root in `k`, and a factory in `f` whose device is `f/client.pem`.
fn fleet(flags: &str) -> Workdir {
    let dir = workdir(flags);
    dir.run(&format!("pki init f {flags}"));
    dir
}

fn holding(name: &str) -> String {
    format!("--cert {name}.pem --key {name}.key --ca k/ca.pem")
}

fn urls(gateway: &Gateway) -> [String; 2] {
    [format!("coap://{}", gateway.coap), format!("mqtts://{}", gateway.tls)]
}

#[test]
fn a_factory_credential_only_enrols_and_is_spent_once_its_successor_has_been_used() {
    for transport in 0..2 {
        let dir = fleet("");
        let mut gateway = Gateway::start(&dir, &format!("{SERVER} {ISSUING}"));
        let enrol = format!("enrol {} {}", urls(&gateway)[transport], holding("f/client"));
        dir.failure(&gateway.connects(&holding("f/client"))[transport]);
        gateway.process.expect("a factory credential can do nothing but enrol");

        dir.run(&format!("{enrol} --out lost.pem"));
        assert_mentions(dir.run(&format!("{enrol} --out a.pem")).0, &["CN=client, with ml-dsa-44"]);
        dir.run("pki verify a.pem --ca k/ca.pem --usage client --key a.key");
        assert_mentions(dir.refusal(&format!("{enrol} --out a.pem")), &["exists"]);
        assert_mentions(
            dir.refusal(&format!("{enrol} --out f/client.pem --force")),
            &["overwrite"],
        );
        dir.run(&gateway.connects(&holding("a"))[transport]);
        assert_mentions(dir.failure(&format!("{enrol} --out b.pem")), &["4.03", "spent"]);

        let renew = format!("enrol {} {} --algorithm", urls(&gateway)[transport], holding("a"));
        assert_mentions(
            dir.failure(&format!("{renew} ed25519 --out b.pem")),
            &["weaker than ml-dsa-44"],
        );
        gateway.process.expect("a request of CN=client is refused: the request is for ed25519");
        dir.run(&format!("{renew} ml-kem-768 --out b.pem"));
        gateway.process.expect("CN=client: renewed with ml-kem-768");
        let rows = dir.rows("pki list --ca k/ca.pem");
        assert_eq!(rows.iter().filter(|row| row["identity"] == "client").count(), 3);
    }
}

#[test]
fn a_check_in_beside_a_broker_goes_no_further_than_the_gateway() {
    let (dir, broker) = (fleet(""), Broker::bind());
    let gateway = Gateway::before(&dir, &broker, ISSUING);
    // This broker answers nobody, so a device that waited for it would get nothing.
    dir.run(&format!("enrol {} {} --out k/a.pem", urls(&gateway)[1], holding("f/client")));

    for version in [Version::V311, Version::V5] {
        let (mut device, mut upstream) = gateway.pair(&dir, "a", &broker, version);
        for topic in ["$est/status", "$est/nothing", "door"] {
            device.send(&publish(Message::new(topic, b"")));
        }
        for answer in ["$est/status/2.05", "$est/nothing/4.04"] {
            assert_eq!(device.publication().message.topic, answer);
        }
        assert_eq!(upstream.publication().message.topic, "devices/client/door");
    }
}

#[test]
fn a_revoked_device_is_shut_out_at_once_until_it_is_let_back() {
    let dir = fleet("");
    let mut gateway = Gateway::start(&dir, &format!("{SERVER} {ISSUING} --max-enrolments 3"));
    let url = urls(&gateway)[0].clone();
    let enrol = |from: &str, to: &str| format!("enrol {url} {} --out k/{to}.pem", holding(from));
    for (from, to) in [("f/client", "a"), ("k/a", "b"), ("k/b", "c")] {
        dir.run(&enrol(from, to));
    }
    assert_mentions(dir.failure(&enrol("k/c", "d")), &["4.29", "3 certificates"]);
    let (_open, connects) = (gateway.dial(&dir, "c"), gateway.connects(&holding("k/c")));

    let revoke = "pki revoke --ca k/ca.pem --crl k/ca.crl";
    dir.run(&format!("{revoke} k/a.pem --reason superseded"));
    dir.run(&connects[0]);
    let serial = dir.rows("pki show k/b.pem")[0]["serial"].as_str().unwrap().to_owned();
    assert_mentions(dir.run(&format!("{revoke} {serial}")).1, &["client is shut out"]);
    gateway.process.expect("failed: the device is shut out");
    for line in connects.iter().chain([&enrol("f/client", "d")]) {
        dir.failure(line);
        gateway.process.expect(
            "client is shut out, since one of its certificates has been revoked; `pqair pki admit`",
        );
    }
    assert_mentions(
        dir.run("pki list --ca k/ca.pem").0,
        &["revoked (unspecified); client is shut out"],
    );

    assert_mentions(dir.refusal("pki admit clinet"), &["--force"]);
    assert_mentions(dir.refusal("pki admit client --state nowhere.sqlite"), &["there is no store"]);
    dir.run("pki admit client");
    connects.iter().for_each(|line| drop(dir.run(line)));
    // This gateway has no list.
    for line in gateway.connects(&holding("k/b")) {
        dir.failure(&line);
        gateway.process.expect("it has been revoked");
    }
    assert_mentions(dir.run(&format!("{revoke} 0badc0de --force")).1, &["the list alone refuses"]);
}

#[test]
fn revoking_a_certificate_that_no_gateway_has_seen_shuts_its_device_out() {
    let dir = fleet("");
    dir.run("pki init other");
    issue(&dir, "lock", "O=Acme, CN=lock 7", "");
    issue(&dir, "lamp", "O=Acme", "--name lamp.example");
    let own = "--cert k/server.pem --key k/server.key";
    let mut gateway = Gateway::start(&dir, &format!("{own} --ca acme=k/ca.pem {ISSUING}"));
    let enrol = format!("enrol {} {} --out a.pem", urls(&gateway)[0], holding("f/client"));
    let revoke = |ca: &str, what: &str| {
        dir.run(&format!("pki revoke --ca {ca}/ca.pem --crl {ca}/ca.crl {what}")).1
    };

    // Another CA's namesake is another device.
    assert!(!revoke("other", "client").contains("is shut out"));
    dir.run(&gateway.connects(DEVICE)[0]);
    let notes = revoke("k", "client k/lamp.pem");
    assert_mentions(notes, &["acme@client is shut", "acme@O=Acme,dns=lamp.example is shut"]);
    dir.failure(&enrol);
    gateway.process.expect("acme@client is shut out");
    let serial = dir.rows("pki show k/lock.pem")[0]["serial"].as_str().unwrap().to_owned();
    assert_mentions(revoke("k", &serial), &["acme@O=Acme,CN=lock%207 is shut out"]);
    let rows = dir.rows("pki list --ca k/ca.pem --revoked");
    assert!(rows.len() == 3 && rows.iter().all(|it| it["shut_out"] == true && it["subject"] != ""));

    dir.run("pki admit acme@client");
    dir.run(&enrol);
    for line in gateway.connects(DEVICE) {
        dir.failure(&line);
        gateway.process.expect("it has been revoked");
    }
    assert_mentions(revoke("f", "client"), &["acme@client is shut out"]);
}

#[test]
fn a_reload_needs_no_store_and_tells_it_of_the_list_once_it_is_back() {
    let dir = fleet("");
    ["lock", "lamp"].iter().for_each(|name| issue(&dir, name, name, ""));
    revoke(&dir, "ca", &[], "ca.crl");
    let flags = format!("{SERVER} {ISSUING} --crl ca.crl --state store");
    let mut gateway = Gateway::start(&dir, &flags);
    dir.run(&format!("enrol {} {DEVICE} --out k/a.pem", urls(&gateway)[0]));
    dir.run("pki revoke lamp --ca k/ca.pem --crl other.crl --state store");
    let [renewed, shut_out, honest] =
        ["a", "lamp", "lock"].map(|name| gateway.connects(&as_device(name))[1].clone());
    let mut open = gateway.dial(&dir, "client");
    assert!(echoes(&mut open));

    let store = rusqlite::Connection::open(dir.path("store")).unwrap();
    store.busy_timeout(PATIENCE).unwrap();
    store.execute_batch("ALTER TABLE pqair_gateways RENAME TO away").unwrap();
    gateway.process.expect("the store is unavailable");
    revoke(&dir, "ca", &["client"], "ca.crl");
    reload(&mut gateway);
    assert!(!echoes(&mut open));
    dir.failure(&shut_out);
    dir.run(&honest);

    store.execute_batch("ALTER TABLE away RENAME TO pqair_gateways").unwrap();
    gateway.process.expect("client is shut out, since a certificate of it is revoked");
    let is_refused = || !dir.command(&renewed).output().unwrap().status.success();
    wait_for("the refusal", || is_refused().then_some(()));
}

#[test]
fn a_pin_that_no_ca_vouches_for_is_not_renewed() {
    let dir = fleet("");
    std::fs::create_dir(dir.path("pins")).unwrap();
    std::fs::copy(dir.path("f/client.pem"), dir.path("pins/client.pem")).unwrap();
    let gateway = Gateway::start(&dir, &format!("{SERVER} --issuer k/ca.pem --peers pins"));
    for url in urls(&gateway) {
        let enrol = format!("enrol {url} {} --out a.pem", holding("f/client"));
        assert_mentions(dir.failure(&enrol), &["trust domain"]);
    }
}

#[test]
fn a_list_that_a_reload_brings_shuts_out_what_was_renewed_with_a_revoked_certificate() {
    let dir = fleet("");
    revoke(&dir, "ca", &[], "ca.crl");
    let mut gateway = Gateway::start(&dir, &format!("{SERVER} {ISSUING} --crl ca.crl"));
    dir.run(&format!("enrol {} {DEVICE} --out a.pem", urls(&gateway)[0]));
    let connects = gateway.connects(&holding("a"));
    let stored = format!("{} --state a.state", connects[0]);
    dir.run(&stored);

    revoke(&dir, "ca", &["client"], "ca.crl");
    reload(&mut gateway);
    for line in connects.iter().chain([&stored]) {
        dir.failure(line);
        gateway.process.expect("client is shut out");
    }
}

#[test]
fn a_device_that_has_expired_may_only_renew_and_only_if_the_operator_says_so() {
    let dir = Workdir::new();
    dir.run("pki init k");
    // The root's validity began an hour ago.
    let ago = |secs| pqair_pki::UnixTime::now().as_secs() - secs;
    for name in ["a", "b"] {
        issue(&dir, name, name, &format!("--not-before @{} --not-after @{}", ago(1200), ago(600)));
    }
    let mut gateway = Gateway::start(&dir, &format!("{SERVER} --issuer k/ca.pem"));
    for (transport, name) in ["a", "b"].into_iter().enumerate() {
        let enrol =
            format!("enrol {} {} --out {name}.pem", urls(&gateway)[transport], as_device(name));
        dir.failure(&enrol);
        gateway.process.expect("it expired at");
        dir.run(&format!("pki admit {name} --force"));
        dir.failure(&gateway.connects(&as_device(name))[transport]);
        gateway.process.expect("an expired certificate can do nothing but renew");
        dir.run(&enrol);
        dir.run(&gateway.connects(&holding(name))[transport]);
    }
    let lenient = Gateway::start(
        &dir,
        &format!("{SERVER} --issuer k/ca.pem --renew-expired 1 --state memory"),
    );
    dir.run(&format!("enrol {} {} --out c.pem", urls(&lenient)[0], as_device("a")));
}

#[test]
fn a_fleet_moves_from_ecdsa_to_ml_dsa_with_a_certificate_under_each_root() {
    let dir = workdir("--ca ecdsa-p256 --server ecdsa-p256 --client ecdsa-p256");
    dir.run("pki roll --ca k/ca.pem --algorithm ml-dsa-44 --out new.pem");
    dir.run(
        "pki issue --ca new.pem --algorithm ml-dsa-44 --usage server --name 127.0.0.1 --out gw.pem",
    );
    let (old, new) = ("--cert k/server.pem --key k/server.key", "--cert gw.pem --key gw.key");
    let early = format!("gateway --coap 127.0.0.1:0 --stop-after 0 {old} {new} --ca new.pem");
    let (_, notes) = dir.run(&format!("{early} --ca k/ca.pem --issuer k/ca.pem"));
    assert_mentions(notes, &["once --issuer is under it"]);
    for (transport, flags) in
        [format!("{new} {old} --ca new.pem"), format!("{old} {new}")].iter().enumerate()
    {
        let mut gateway = Gateway::start(&dir, &format!("{flags} --ca k/ca.pem --issuer new.pem"));
        gateway.connects(DEVICE).iter().for_each(|line| drop(dir.run(line)));
        let (printed, _) =
            dir.run(&format!("enrol {} {DEVICE} --out a.pem --force", urls(&gateway)[transport]));
        assert_mentions(printed, &["with ml-dsa-44", "its successor (ml-dsa-44) is checked"]);
        for ca in ["new.pem", "a.ca.pem", "k/ca.pem"] {
            for line in gateway.connects(&format!("--cert a.pem --key a.key --ca {ca}")) {
                assert_mentions(dir.run(&line).0, &["ml-dsa-44 (device)"]);
                gateway.process.expect(" CN=client: connected");
            }
        }
    }
}

#[test]
fn an_intermediate_issues_within_its_own_trust_domain() {
    let dir = fleet("");
    dir.run("pki init other");
    dir.run("pki issue --ca other/ca.pem --algorithm ml-dsa-44 --is-ca --subject issuing --out issuing.pem");
    let flags = "--ca acme=other/ca.pem --issuer issuing.pem --factory-ca f/ca.pem";
    let mut gateway = Gateway::start(&dir, &format!("{SERVER} {flags}"));
    let url = &urls(&gateway)[0];
    assert_mentions(dir.failure(&format!("enrol {url} {DEVICE} --out a.pem")), &["trust domain"]);
    dir.run(&format!("enrol {url} {} --out a.pem", holding("f/client")));
    gateway.process.expect("acme@CN=client: enrolled");
    dir.run("pki verify a.pem --ca other/ca.pem");
}

#[test]
fn settings_that_cannot_work_are_refused_at_the_start() {
    let dir = fleet("");
    for (flags, words) in [
        ("--factory-ca f/ca.pem", "--issuer"),
        ("--issuer k/ca.pem --factory-ca k/ca.pem", "give the factory a CA of its own"),
        ("--issuer f/ca.pem", "under no CA of --ca"),
        ("--issuer k/client.pem", "is no CA"),
        ("--issuer k/ca.pem --issue-days 0", "no number of days"),
        ("--cert f/server.pem --cert k/client.pem --key f/server.key", "one --key"),
    ] {
        let line = format!("gateway --coap 127.0.0.1:0 --stop-after 0 {SERVER} {flags}");
        assert_mentions(dir.refusal(&line), &[words]);
    }
    for command in ["list", "batch units.csv --out units"] {
        assert_mentions(dir.refusal(&format!("pki {command} --ca k/client.pem")), &["not a CA"]);
    }
    let gateway = Gateway::start(&dir, SERVER);
    let enrol = format!("enrol {} {DEVICE} --out a.pem", urls(&gateway)[0]);
    assert_mentions(dir.refusal(&format!("{enrol}/")), &["names a folder"]);
    assert_mentions(dir.refusal(&enrol.replace("--out ", "--out k/ca.key/")), &["cannot write"]);
    assert_mentions(dir.failure(&enrol), &["this gateway issues no certificates"]);
    assert!(!dir.path("a.key").exists());
}

#[test]
fn a_device_is_let_back_by_any_name_that_is_its_alone() {
    let dir = fleet("");
    let gateway = Gateway::start(&dir, &format!("{SERVER} {ISSUING}"));
    for (file, subject) in
        [("a", "O=Acme, CN=lock 7"), ("b", "O=Acme, CN=lock 77"), ("c", "O=Best, CN=lock 77")]
    {
        issue(&dir, file, subject, "");
        dir.run(&format!("pki revoke k/{file}.pem --ca k/ca.pem --crl k/ca.crl"));
    }
    drop(gateway);
    let admit = |name| {
        let output = dir.command("pki admit").arg(name).output().unwrap();
        String::from_utf8(output.stderr).unwrap()
    };
    for name in ["lock 7", "O=Acme, CN=lock 7", "O=Acme,CN=lock%207"] {
        assert_mentions(admit(name), &["O=Acme,CN=lock%207 is let back"]);
    }
    assert_mentions(admit("lock 77"), &["several", "O=Acme,CN=lock%2077 or O=Best,CN=lock%2077"]);
    assert_mentions(admit("lock"), &["--force"]);
}

#[test]
fn a_factory_can_have_a_ca_and_no_trial_key_that_could_enrol() {
    let dir = Workdir::new();
    dir.run("pki init f --server none --client None");
    let files = std::fs::read_dir(dir.path("f")).unwrap().map(|it| it.unwrap().file_name());
    assert_eq!(
        std::collections::BTreeSet::from_iter(files),
        ["ca.key".into(), "ca.pem".into()].into()
    );
}

#[test]
fn the_list_of_a_root_that_has_been_taken_away_is_named_as_such() {
    let dir = workdir("");
    dir.run("pki revoke --ca k/ca.pem --crl ca.crl");
    dir.run("pki roll --ca k/ca.pem --out ca-2.pem");
    let line = "gateway --coap 127.0.0.1:0 --stop-after 0 --cert k/server.pem --key k/server.key";
    assert_mentions(
        dir.refusal(&format!("{line} --ca ca-2.pem --crl ca.crl")),
        &["an earlier root's"],
    );
}
