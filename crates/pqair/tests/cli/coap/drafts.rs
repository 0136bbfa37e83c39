//! Authentication by KEM, and resumption.

use std::fs;

use super::{DEVICE, GATEWAY, Server, workdir};
use crate::support::assert_mentions;

fn connect(gateway: &Server, flags: &str) -> String {
    format!("connect {} {DEVICE} --ca k/ca.pem {flags}", gateway.url)
}

#[test]
fn ends_with_ml_kem_certificates_authenticate_by_kem() {
    for (kem, suite) in [("ml-kem-512", "-24"), ("ml-kem-768", "-65537"), ("ml-kem-1024", "-22")] {
        let dir = workdir(kem, kem);
        let gateway = Server::gateway(&dir, GATEWAY);
        let auth = format!("{kem} (server), {kem} (device): by KEM, a draft");
        for flags in ["", "--data hello", "--data hello --sequential --block-size 64"] {
            assert_mentions(dir.run(&connect(&gateway, flags)).0, &["CN=localhost", suite, &auth]);
        }
        assert_mentions(dir.failure(&connect(&gateway, "--name other")), &["not for that host"]);
        assert_mentions(dir.refusal(&connect(&gateway, "--kem p256")), &["key of --cert"]);
        assert_mentions(gateway.stop(), &["CN=client: POST /echo (5 bytes) hello"]);
    }
    let dir = workdir("ml-kem-512", "ml-dsa-44");
    let gateway = Server::gateway(&dir, GATEWAY);
    assert_mentions(dir.failure(&connect(&gateway, "")), &["both ends have ML-KEM keys"]);
}

#[test]
fn connect_resumes_from_its_file_until_the_gateway_forgets() {
    for algorithm in ["ml-dsa-44", "ml-kem-512"] {
        let dir = workdir(algorithm, algorithm);
        let resumes = |gateway: &Server, flags: &str| {
            let before = fs::read(dir.path("session")).ok();
            let (printed, _) = dir.run(&connect(gateway, &format!("--resume session {flags}")));
            assert_mentions(&printed, &["CN=localhost"]);
            assert_ne!(fs::read(dir.path("session")).ok(), before);
            printed.contains("psk (server), psk (device): resumed")
        };
        let gateway = Server::gateway(&dir, GATEWAY);
        let runs =
            ["", "--data one", "", "--data two --sequential"].map(|it| resumes(&gateway, it));
        assert_eq!(runs, [false, true, true, true]);
        assert_mentions(gateway.stop(), &["CN=client: POST /echo (3 bytes) two"]);

        assert!(resumes(&Server::gateway(&dir, GATEWAY), "--data kept"));
        let never = Server::gateway(&dir, &format!("{GATEWAY} --max-resumptions 0"));
        assert_eq!([""; 2].map(|it| resumes(&never, it)), [false, false]);
        let restarted = Server::gateway(&dir, &format!("{GATEWAY} --state memory"));
        assert_eq!(["--data three"; 2].map(|it| resumes(&restarted, it)), [false, true]);
        // A key must not stand in for the check of another name.
        let elsewhere = dir.failure(&connect(&restarted, "--resume session --name other"));
        assert_mentions(elsewhere, &["not resuming", "not for that host"]);
        assert_eq!(restarted.stop().matches("three").count(), 2);
    }
}

#[test]
fn the_file_is_private_and_versioned_and_no_other_is_overwritten() {
    let dir = workdir("ml-dsa-44", "ml-dsa-44");
    let gateway = Server::gateway(&dir, GATEWAY);
    let line = connect(&gateway, "--resume session");
    dir.run(&line);
    #[cfg(unix)]
    assert_eq!(
        std::os::unix::fs::MetadataExt::mode(&dir.path("session").metadata().unwrap()) & 0o77,
        0
    );
    let good = fs::read_to_string(dir.path("session")).unwrap();
    for (contents, message) in [
        (good.replace("\"version\": 1", "\"version\": 2"), "version 2"),
        (good.replace("\"secret\": \"", "\"secret\": \"x"), "damaged"),
        ("my notes".into(), "left alone"),
    ] {
        fs::write(dir.path("session"), &contents).unwrap();
        assert_mentions(dir.refusal(&line), &[message]);
        assert_eq!(fs::read_to_string(dir.path("session")).unwrap(), contents);
    }
    fs::write(dir.path("session"), good.replace("\"expires\": ", "\"expires\": 1, \"was\": "))
        .unwrap();
    let (printed, notes) = dir.run(&line);
    assert!(notes.contains("expired") && !printed.contains("psk"), "{printed}{notes}");
}
