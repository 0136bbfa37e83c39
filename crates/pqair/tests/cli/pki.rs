mod batch;
mod export;
mod keys;
mod life;
mod token;

use std::fs;

use pqair_testkit::output_of;
use serde_json::json;

use crate::support::{Workdir, assert_mentions};

/// A directory with the six files of `pki init` on it.
fn initialised() -> Workdir {
    let dir = Workdir::new();
    dir.run("pki init .");
    dir
}

fn text(dir: &Workdir, name: &str) -> String {
    fs::read_to_string(dir.path(name)).unwrap()
}

fn openssl(dir: &Workdir, line: &str) -> String {
    output_of(&mut dir.tool("openssl", line))
}

#[test]
fn init_makes_a_chain_of_any_mix_by_any_name() {
    let dir = Workdir::new();
    let (_, notes) = dir.run("pki init a/b --ca FALCON1 --server Dilithium3 --client secp256r1");
    assert_mentions(notes, &["Dilithium3", "standardised"]);
    let server = &dir.rows("pki show a/b/server.pem")[0];
    assert_eq!(server["key_algorithm"], "ml-dsa-65");
    assert_eq!(server["signature_algorithm"], "falcon-512");
    assert_eq!(server["names"], json!(["localhost", "127.0.0.1", "::1"]));
    assert_eq!(server["key_sha256"], dir.rows("pki show a/b/server.key")[0]["key_sha256"]);

    for check in [
        "server.pem --usage server --name ::1 --key a/b/server.key",
        "client.pem --usage client --allow-classical",
        "ca.pem",
    ] {
        assert_mentions(dir.run(&format!("pki verify --ca a/b/ca.pem a/b/{check}")).0, &["OK"]);
    }
}

#[test]
fn refused_input_writes_nothing() {
    let dir = Workdir::new();
    assert_mentions(dir.refusal("pki init new --client ml-dsa-45"), &["did you mean `ml-dsa-44`"]);
    assert_mentions(dir.refusal("pki init new --name mqtts://gw:8883"), &["leave out the scheme"]);
    assert_mentions(dir.refusal("pki init new --seed 1"), &["--seed"]);
    assert!(!dir.path("new").exists());
}

#[test]
fn nothing_is_overwritten_without_force() {
    let dir = Workdir::new().with_file("client.key", "precious");
    assert_mentions(dir.refusal("pki init ."), &["client.key", "--force"]);
    assert!(!dir.path("ca.pem").exists() && text(&dir, "client.key") == "precious");

    dir.run("pki init . --force");
    #[cfg(unix)]
    for key in ["ca.key", "server.key", "client.key"] {
        let permissions = fs::metadata(dir.path(key)).unwrap().permissions();
        assert_eq!(std::os::unix::fs::PermissionsExt::mode(&permissions) & 0o777, 0o600);
    }
    assert_eq!(fs::read_dir(dir.path(".")).unwrap().count(), 6);

    let issue = "pki issue --ca ca.pem --subject x";
    assert_mentions(dir.refusal(&format!("{issue} --key client.key -o client.pem")), &["--force"]);
    for slip in ["--algorithm ed25519 -o ca.crt", "--key client.key -o client.key"] {
        assert_mentions(dir.refusal(&format!("{issue} {slip} --force")), &["would overwrite"]);
    }
}

#[test]
fn a_chain_through_an_intermediate_verifies_in_any_order_and_dress() {
    let dir = initialised();
    dir.run("pki issue --ca ca.pem --algorithm ml-dsa-44 --subject sub --is-ca --path-length 0 -o sub.pem");
    dir.run("pki issue --ca sub.pem --key server.key --usage server --name gw.example -o gw.pem");
    let (path, _) = dir.run("pki verify gw.pem --ca ca.pem --name gw.example");
    assert_mentions(&path, &["CN=gw.example", "CN=sub", "pqair CA"]);

    let jumbled = ["ca.pem", "sub.pem", "server.key", "gw.pem"].map(|name| text(&dir, name));
    let jumbled = format!("\u{feff}Hello,\n{}", jumbled.join("and\n")).replace('\n', "\r\n");
    let dir = dir.with_file("gw.pem", jumbled);
    assert_eq!(dir.run("pki verify gw.pem --ca ca.pem --name gw.example").0, path);

    let deeper = "pki issue --ca sub.pem --key client.key --subject deeper --is-ca";
    assert_mentions(dir.refusal(deeper), &["CN=sub", "path length"]);
}

#[test]
fn each_failed_verification_names_its_cause() {
    let dir = initialised();
    dir.run("pki init other");
    for (line, cause) in [
        ("--ca ca.pem --at 2099-01-01", "expired"),
        ("--ca ca.pem --at 2099-01-01 --no-clock", "expired"),
        ("--ca ca.pem --at 2020-01-01T12:00:00Z", "not valid until"),
        ("--ca ca.pem --at @0", "clock is not set"),
        ("--ca other/ca.pem", "its issuer is"),
        ("--ca ca.pem --name gw.example", "it is for localhost, 127.0.0.1, ::1"),
        ("--ca ca.pem --usage client", "use as a client"),
        ("--ca ca.pem --key client.key", "does not match"),
    ] {
        assert_mentions(dir.failure(&format!("pki verify server.pem {line}")), &[cause]);
    }
    dir.run("pki verify server.pem --ca ca.pem --at @0 --no-clock");
}

#[test]
fn an_unfit_issuer_or_file_is_refused_with_its_cause() {
    let dir = initialised().with_file("empty", "").with_file("prose", "no certificate here");
    let issue = "pki issue --key client.key --subject x";
    for (line, cause) in [
        (format!("{issue} --ca server.pem"), "is a leaf, not a CA"),
        (format!("{issue} --ca ca.pem --ca-key server.key"), "does not match"),
        (format!("{issue} --ca ca.pem --not-before 2099-01-01"), "expired"),
        (format!("{issue} --ca ca.pem --not-after 01/02/2031"), "2031-05-01"),
        ("pki issue --ca ca.pem --key client.key".into(), "--subject or --name"),
        ("pki issue --ca ca.pem --request client.pem".into(), "no certificate request"),
        ("pki verify server.key --ca ca.pem".into(), "no certificate, only a private key"),
        ("pki verify server.pem --ca absent.pem".into(), "cannot read absent.pem"),
        ("pki show empty".into(), "is empty"),
        ("pki show prose".into(), "PEM or DER"),
    ] {
        assert_mentions(dir.refusal(&line), &[cause]);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn openssl_and_the_command_line_work_together() {
    let dir = initialised();
    let openssl = |line| openssl(&dir, line);
    openssl(
        "req -new -newkey ML-DSA-65 -noenc -keyout lock.key -subj /CN=lock \
         -addext subjectAltName=DNS:*.a.example -out lock.csr",
    );
    dir.run("pki issue --ca ca.pem --request lock.csr --name lock.a.example --out lock.pem");
    assert_eq!(dir.rows("pki show lock.pem")[0]["names"], json!(["lock.a.example"]));
    dir.run("pki verify lock.pem --ca ca.pem --key lock.key");
    openssl("verify -x509_strict -CAfile ca.pem server.pem client.pem lock.pem");

    openssl("x509 -req -in lock.csr -CA lock.pem -CAkey lock.key -subj /CN=rogue -out rogue.pem");
    let rogue = dir.failure("pki verify rogue.pem --chain lock.pem --ca ca.pem");
    assert_mentions(rogue, &["CN=lock", "is a leaf, not a CA"]);

    openssl("req -x509 -newkey ED448 -noenc -keyout odd.key -subj /CN=odd -out odd.pem");
    assert_mentions(dir.failure("pki verify odd.pem --ca odd.pem"), &["Ed448, OID 1.3.101.113"]);
    assert_mentions(dir.run("pki show odd.pem").0, &["Ed448, OID 1.3.101.113"]);
}

#[test]
fn ml_kem_keys_are_certified_and_never_sign() {
    let dir = Workdir::new();
    dir.run("pki init . --server ml-kem-512 --client Kyber768");
    dir.run("pki issue --ca ca.pem --key client.key --subject again --out again.pem");
    dir.run("pki issue --ca ca.pem --algorithm ml-kem-1024 --subject new --out new.pem");
    let [certificate, key] =
        ["pem", "key"].map(|it| dir.rows(&format!("pki show server.{it}")).remove(0));
    assert_eq!(certificate["key_algorithm"], "ml-kem-512");
    assert_eq!(certificate["key_sha256"], key["key_sha256"]);
    for check in
        ["server.pem --usage server --key server.key", "again.pem --key client.key", "new.pem"]
    {
        assert_mentions(dir.run(&format!("pki verify --ca ca.pem {check}")).0, &["OK", "ml-kem-"]);
    }
    let failure = dir.failure("pki verify --ca ca.pem new.pem --key client.key");
    assert_mentions(failure, &["does not match"]);
    for line in [
        "init other --ca ml-kem-512",
        "issue --ca ca.pem --key client.key --subject sub --is-ca",
        "issue --ca server.pem --key client.key --subject x",
    ] {
        assert_mentions(dir.refusal(&format!("pki {line}")), &["cannot"]);
    }
}
