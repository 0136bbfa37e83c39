//! Who gets in by default, at both listeners and in `connect` and `pki verify`.

use std::fs;
use std::net::UdpSocket;

use pqair_crypto::signature::SignatureId;
use pqair_mock::keys::self_signed;
use pqair_pki::UnixTime;
use pqair_pki::host::Template;

use super::support::{
    DEVICE, DeadPort, Gateway, SERVER, as_device, identity, issue, revoke, workdir,
};
use crate::support::{Workdir, assert_mentions};

/// Both listeners refuse the device, and the log has `parts` each time.
#[track_caller]
fn assert_refused(dir: &Workdir, gateway: &mut Gateway, device: &str, parts: &[&str]) {
    for line in gateway.connects(&as_device(device)) {
        dir.failure(&line);
        assert_mentions(gateway.process.expect("failed: "), parts);
    }
}

#[track_caller]
fn assert_served(dir: &Workdir, gateway: &Gateway, flags: &str) {
    for line in gateway.connects(flags) {
        assert_mentions(dir.run(&line).0, &["reply     hello"]);
    }
}

/// Adds the intermediate `k/sub.pem`, and below it the device `k/below.pem`.
fn add_intermediate(dir: &Workdir, algorithm: &str) {
    dir.run(&format!(
        "pki issue --ca k/ca.pem --algorithm {algorithm} --subject sub --is-ca -o k/sub.pem"
    ));
    dir.run("pki issue --ca k/sub.pem --algorithm ml-dsa-44 --subject below -o k/below.pem");
}

fn join(dir: &Workdir, out: &str, files: &[&str]) {
    let parts: Vec<_> = files.iter().map(|name| fs::read(dir.path(name)).unwrap()).collect();
    fs::write(dir.path(out), parts.concat()).unwrap();
}

#[test]
fn over_coap_only_ml_kem_and_its_hybrids_pass_unless_another_is_named() {
    let dir = workdir("");
    let mut modern = Gateway::start(&dir, SERVER);
    let named = Gateway::start(&dir, &format!("{SERVER} --kem x25519,p256,hqc-1"));
    for kem in ["x25519", "p256", "hqc-1"] {
        let line =
            |to: &Gateway| format!("connect coap://{} {DEVICE} --data x --kem {kem}", to.coap);
        assert_mentions(dir.failure(&line(&modern)), &["--kem"]);
        modern.process.expect("only if --kem names it");
        dir.run(&line(&named));
    }
}

#[test]
fn a_classical_key_below_a_post_quantum_root_needs_its_flag_at_either_end() {
    let dir = workdir("");
    add_intermediate(&dir, "ecdsa-p256");
    let (_, noted) =
        dir.run("pki issue --ca k/ca.pem --algorithm ed25519 --subject weak -o k/weak.pem");
    assert_mentions(noted, &["--allow-classical"]);
    join(&dir, "both.pem", &["k/sub.pem", "k/ca.pem"]);
    for ca in ["k/ca.pem", "both.pem"] {
        let flags = SERVER.replace("k/ca.pem", ca);
        let mut strict = Gateway::start(&dir, &flags);
        let lenient = Gateway::start(&dir, &format!("{flags} --allow-classical"));
        for (device, culprit) in [("below", "CN=sub"), ("weak", "CN=weak")] {
            let parts = [culprit, "classical key", "--allow-classical"];
            assert_refused(&dir, &mut strict, device, &parts);
            assert_served(&dir, &lenient, &as_device(device));
            let verify = format!("pki verify k/{device}.pem --ca {ca}");
            assert_mentions(dir.failure(&verify), &parts);
            dir.run(&format!("{verify} --allow-classical"));
        }
        assert_served(&dir, &strict, DEVICE);
    }

    dir.run("pki issue --ca k/sub.pem --algorithm ml-dsa-44 --usage server --name 127.0.0.1 -o k/gw.pem");
    let gateway = Gateway::start(&dir, &as_device("gw"));
    for line in gateway.connects(DEVICE) {
        assert_mentions(dir.failure(&line), &["CN=sub", "classical key", "--allow-classical"]);
    }
    assert_served(&dir, &gateway, &format!("{DEVICE} --allow-classical"));
}

#[test]
fn a_key_of_category_3_or_5_gets_a_256_bit_suite() {
    for (key, edhoc, tls) in [
        ("ml-dsa-44", "-24", "AES_128"),
        ("ml-dsa-65", "-65537", "AES_256"),
        ("ml-dsa-87", "-22", "AES_256"),
        ("falcon-1024", "-65537", "AES_256"),
    ] {
        let dir = workdir(&format!("--server {key} --client {key}"));
        let gateway = Gateway::start(&dir, SERVER);
        let [over_coap, over_tls] = gateway.connects(DEVICE).map(|line| dir.run(&line).0);
        assert_mentions(over_coap, &[&format!("suite     {edhoc}\n")]);
        assert_mentions(over_tls, &[tls]);
    }
}

#[test]
fn a_list_revokes_from_its_flag_or_from_the_ca_file_even_when_overdue() {
    let dir = workdir("");
    issue(&dir, "stolen", "stolen", "");
    revoke(&dir, "ca", &["stolen"], "ca.crl");
    join(&dir, "with-list.pem", &["k/ca.pem", "ca.crl"]);
    fs::create_dir(dir.path("pins")).unwrap();
    join(&dir, "pins/stolen.pem", &["k/stolen.pem"]);
    for trust in ["--ca k/ca.pem --crl ca.crl", "--ca with-list.pem"] {
        for pins in ["", "--peers pins"] {
            let flags = format!("--cert k/server.pem --key k/server.key {trust} {pins}");
            let mut gateway = Gateway::start(&dir, &flags);
            assert_mentions(&gateway.process.log, &["it still revokes"]);
            assert_refused(&dir, &mut gateway, "stolen", &["CN=stolen", "revoked"]);
            assert_served(&dir, &gateway, DEVICE);
        }
        let failure = dir.failure(&format!("pki verify k/stolen.pem {trust}"));
        assert_mentions(failure, &["CN=stolen", "revoked"]);
        dir.run(&format!("pki verify k/client.pem {trust}"));
    }
    assert_mentions(dir.run("pki show ca.crl").0, &["revocation list", "overdue"]);
}

#[test]
fn the_list_of_a_cas_new_key_revokes_what_its_old_key_issued() {
    let dir = workdir("");
    let name = identity(&dir, "ca").certificate().subject().to_string();
    let template = Template::ca(UnixTime::now()..=UnixTime::NEVER).with_subject(&name).unwrap();
    let new = self_signed(&template, SignatureId::MlDsa44);
    let dir = dir.with_file("k/new.pem", new.chain()[0].to_pem());
    let dir = dir.with_file("k/new.key", new.key().to_pem().as_bytes());
    join(&dir, "both.pem", &["k/ca.pem", "k/new.pem"]);
    revoke(&dir, "new", &["client"], "new.crl");
    let verify = "pki verify k/client.pem --ca both.pem";
    dir.run(verify);
    assert_mentions(dir.failure(&format!("{verify} --crl new.crl")), &["revoked"]);
}

#[test]
fn an_intermediate_can_revoke_and_be_revoked() {
    let dir = workdir("");
    add_intermediate(&dir, "ml-dsa-44");
    revoke(&dir, "sub", &["below"], "leaves.crl");
    revoke(&dir, "ca", &["sub"], "cas.crl");
    revoke(&dir, "sub", &[], "empty.crl");
    for (list, culprit) in [("leaves.crl", "CN=below"), ("cas.crl", "CN=sub")] {
        let mut gateway = Gateway::start(&dir, &format!("{SERVER} --crl {list}"));
        assert_refused(&dir, &mut gateway, "below", &[culprit, "revoked"]);
        assert_served(&dir, &gateway, DEVICE);
    }
    let gateway = Gateway::start(&dir, &format!("{SERVER} --crl empty.crl"));
    assert_served(&dir, &gateway, &as_device("below"));
}

#[test]
fn a_device_refuses_a_revoked_gateway_even_if_it_is_pinned_or_could_be_resumed() {
    let dir = workdir("");
    revoke(&dir, "ca", &["server"], "ca.crl");
    let gateway = Gateway::start(&dir, SERVER);
    let [over_coap, over_tls] = gateway.connects(DEVICE);
    let resuming = format!("{over_coap} --resume key");
    dir.run(&resuming);
    for line in
        [over_coap.replace("--ca k/ca.pem", "--pin k/server.pem"), over_coap, over_tls, resuming]
    {
        assert_mentions(dir.failure(&format!("{line} --crl ca.crl")), &["CN=localhost", "revoked"]);
    }
}

#[test]
fn a_forged_or_unreadable_list_is_refused_by_every_command() {
    let dir = workdir("");
    revoke(&dir, "ca", &["client"], "ca.crl");
    let text = fs::read_to_string(dir.path("ca.crl")).unwrap();
    let mut lines: Vec<_> = text.lines().map(String::from).collect();
    let cut = [&lines[..3], &lines[4..]].concat().join("\n");
    lines[20] = lines[20].chars().rev().collect();
    let dir = dir.with_file("forged.crl", lines.join("\n")).with_file("cut.crl", cut);
    // Were a list ever taken, the clients would reach only these sockets.
    let (udp, tcp) = (UdpSocket::bind("127.0.0.1:0").unwrap(), DeadPort::bind());
    let (coap, tls) = (udp.local_addr().unwrap(), tcp.address());
    for (list, cause) in [("forged.crl", "forged"), ("cut.crl", "damaged")] {
        join(&dir, "with-list.pem", &["k/ca.pem", list]);
        for (trust, file) in [
            (format!("--ca k/ca.pem --crl {list}"), list),
            ("--ca with-list.pem".into(), "with-list.pem"),
        ] {
            for command in [
                "gateway --coap 127.0.0.1:0 --stop-after 1 --cert k/server.pem --key k/server.key",
                &format!("connect coap://{coap} --cert k/client.pem --key k/client.key"),
                &format!("connect tls://{tls}"),
                "pki verify k/server.pem",
            ] {
                assert_mentions(dir.refusal(&format!("{command} {trust}")), &[file, cause]);
            }
        }
    }
    let no_list = dir.refusal("pki verify k/server.pem --ca k/ca.pem --crl k/client.pem");
    assert_mentions(no_list, &["k/client.pem", "no revocation list"]);
}

#[test]
fn verify_says_ok_only_if_every_certificate_in_the_file_holds() {
    let dir = workdir("");
    dir.run("pki init stranger");
    dir.run(
        "pki issue --ca stranger/ca.pem --algorithm ml-dsa-44 --subject sub --is-ca -o sub.pem",
    );
    add_intermediate(&dir, "ml-dsa-44");
    for files in [["stranger/ca.pem", "k/client.pem"], ["k/client.pem", "sub.pem"]] {
        join(&dir, "file.pem", &files);
        let output = dir.command("pki verify file.pem --ca k/ca.pem").output().unwrap();
        assert_eq!((output.status.code(), &output.stdout[..]), (Some(1), &b""[..]));
        assert_mentions(String::from_utf8_lossy(&output.stderr), &["on no leaf's path"]);
    }
    join(&dir, "file.pem", &["k/sub.pem", "k/client.pem"]);
    assert_eq!(dir.run("pki verify file.pem --ca k/ca.pem").0.matches("OK").count(), 2);
}
