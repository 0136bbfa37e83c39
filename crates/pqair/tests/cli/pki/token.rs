//! Keys in kryoptic, a PKCS #11 token.

use std::env;
use std::path::PathBuf;
use std::process::Command;

use cryptoki::context::{CInitializeArgs, CInitializeFlags, Pkcs11};
use cryptoki::object::{Attribute, AttributeInfo, AttributeType, ObjectClass};
use cryptoki::session::UserType;
use cryptoki::types::AuthPin;
use pqair_testkit::{output_of, tools_folder};

use super::openssl;
use crate::gateway::support::{Gateway, Process, reload};
use crate::support::{Workdir, assert_mentions};

/// Where kryoptic looks for its database. Only a process of its own can safely be given that.
const CONFIG: &str = "KRYOPTIC_CONF";
const PIN: &str = "12345678";

fn module() -> PathBuf {
    tools_folder().join("kryoptic/module.so")
}

/// What the token's owner does with the vendor's tools: set it up, or else try to read its keys.
fn act_as_owner() {
    let (token, pin) = (Pkcs11::new(module()).unwrap(), AuthPin::from(PIN));
    token.initialize(CInitializeArgs::new(CInitializeFlags::OS_LOCKING_OK)).unwrap();
    let slot = token.get_slots_with_token().unwrap()[0];
    if !token.get_token_info(slot).unwrap().token_initialized() {
        token.init_token(slot, &pin, "the factory").unwrap();
        let session = token.open_rw_session(slot).unwrap();
        session.login(UserType::So, Some(&pin)).unwrap();
        return session.init_pin(&pin).unwrap();
    }
    let session = token.open_ro_session(slot).unwrap();
    session.login(UserType::User, Some(&pin)).unwrap();
    let keys = session.find_objects(&[Attribute::Class(ObjectClass::PRIVATE_KEY)]).unwrap();
    for &key in &keys {
        let value = session.get_attribute_info(key, &[AttributeType::Value]).unwrap();
        assert!(!matches!(value[..], [AttributeInfo::Available(_)]));
        let flags = session.get_attributes(key, &[AttributeType::NeverExtractable]).unwrap();
        assert_eq!(flags, [Attribute::NeverExtractable(true)]);
    }
    println!("{} keys never left", keys.len());
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn a_token_holds_the_keys_of_the_ca_and_the_gateway() {
    if env::var_os("PQAIR_TEST_TOKEN_OWNER").is_some() {
        return act_as_owner();
    }
    let dir = Workdir::new().with_file("pin", PIN).with_file("units.csv", "serial\na\nb\nc\n");
    let dir = dir.with_file("update", vec![7; 200_000]);
    let with_token = |mut command: Command| {
        command.env(CONFIG, dir.path("token.sql")).env("PKCS11_MODULE_PATH", module());
        command
    };
    let as_owner = || {
        let mut this_test = with_token(Command::new(env::current_exe().unwrap()));
        this_test.args([
            "--ignored",
            "--nocapture",
            "--exact",
            std::thread::current().name().unwrap(),
        ]);
        output_of(this_test.env("PQAIR_TEST_TOKEN_OWNER", "1"))
    };
    let run = |line: &str| output_of(&mut with_token(dir.command(line)));
    let uri = |name: &str| format!("pkcs11:token=the%20factory;object={name}?pin-source=file:pin");
    let (ca, own) = (format!("--ca ca.pem --ca-key {}", uri("ca")), uri("gateway"));
    as_owner();

    run(&format!("pki key --algorithm ml-dsa-65 --out {}", uri("ca")));
    run(&format!("pki key --algorithm ml-dsa-44 --out {own}"));
    run(&format!("pki init . --ca-key {}", uri("ca")));
    assert!(!dir.path("ca.key").exists());
    run(&format!("pki issue {ca} --key {own} --usage server --name 127.0.0.1 --out gateway.pem"));
    run(&format!("pki batch units.csv {ca} --out out"));
    run(&format!("pki revoke c {ca} --crl ca.crl"));
    openssl(
        &dir,
        "verify -x509_strict -crl_check -CRLfile ca.crl -CAfile ca.pem gateway.pem out/a.pem",
    );

    let line = format!(
        "gateway --coap 127.0.0.1:0 --tls 127.0.0.1:0 --stop-after 300 --cert gateway.pem \
         --issuer ca.pem --ca-key pkcs11:object=ca --key pkcs11:object=gateway?module-path={} --passphrase-file pin",
        module().display()
    );
    let mut gateway = Gateway::of(Process::start(with_token(dir.command(&line))));
    for line in gateway.connects("--cert out/a.pem --key out/a.key --ca ca.pem") {
        assert_mentions(dir.run(&line).0, &["hello"]);
    }
    for (unit, url) in
        [("a", format!("coap://{}", gateway.coap)), ("b", format!("mqtts://{}", gateway.tls))]
    {
        let held = format!("--cert out/{unit}.pem --key out/{unit}.key --ca ca.pem");
        dir.run(&format!("enrol {url} {held} --out renewed-{unit}.pem"));
        openssl(&dir, &format!("verify -x509_strict -CAfile ca.pem renewed-{unit}.pem"));
        reload(&mut gateway);
    }
    drop(gateway);

    for algorithm in ["ml-dsa-87", "ecdsa-p256", "ed25519", "slh-dsa-sha2-128f"] {
        run(&format!("pki key --algorithm {algorithm} --out {}", uri(algorithm)));
        run(&format!(
            "pki export {} --part public-key --as pem --out public --force",
            uri(algorithm)
        ));
        run(&format!("pki sign update --key {} --out signature --force", uri(algorithm)));
        openssl(&dir, "pkeyutl -verify -rawin -pubin -inkey public -in update -sigfile signature");
    }
    run(&format!("pki roll {ca} --key {} --out new.pem", uri("ml-dsa-87")));
    dir.run("pki verify new.link.pem --ca ca.pem");

    for (line, cause) in [
        (format!("export {own} --as raw"), "only --part public-key"),
        (format!("key --out {own}"), "never replaces"),
        (format!("show {}", uri("absent")), "no such private key"),
        (
            format!("issue --ca ca.pem --ca-key {own} --key client.key --subject x"),
            "does not match",
        ),
        ("show pkcs11:object=ca?pin-value=87654321".into(), "the PIN is wrong"),
        ("show pkcs11:object=ca".into(), "needs its PIN"),
        ("show pkcs11:token=other".into(), "the module has \"the factory\""),
        ("show pkcs11:?pin-source=pin".into(), "several keys"),
        ("show pkcs11:objekt=ca".into(), "unknown attribute `objekt`"),
        ("show pkcs11:?module-path=./absent.so".into(), "cannot load"),
    ] {
        let refused = with_token(dir.command(&format!("pki {line}"))).output().unwrap();
        let message = String::from_utf8(refused.stderr).unwrap();
        assert!(refused.status.code() == Some(2) && !message.contains("87654321"), "{message}");
        assert_mentions(message, &[cause]);
    }
    assert_mentions(as_owner(), &["6 keys never left"]);
}
