//! `pqair pki list`, `revoke` and `roll`.

use std::fs;

use pqair_host::pki::{RequestFault, check_renewal};
use pqair_pki::host::Bundle;

use super::{initialised, openssl, text};
use crate::gateway::support::Gateway;
use crate::support::{Workdir, assert_mentions};

const REVOKE: &str = "pki revoke --ca ca.pem --crl ca.crl";

fn issue(dir: &Workdir, name: &str, flags: &str) -> String {
    dir.run(&format!("pki issue --ca ca.pem --key client.key --out {name}.pem {flags}"));
    dir.rows(&format!("pki show {name}.pem"))[0]["serial"].as_str().unwrap().to_owned()
}

fn listed(dir: &Workdir, flags: &str) -> Vec<String> {
    let rows = dir.rows(&format!("pki list {flags}"));
    let cells =
        rows.iter().map(|row| ["common_name", "status", "reason"].map(|it| row[it].as_str()));
    cells.map(|row| Vec::from_iter(row.into_iter().flatten()).join(" ")).collect()
}

#[test]
fn what_is_issued_is_listed_and_can_be_revoked_by_file_serial_number_or_name() {
    let dir = initialised();
    issue(&dir, "soon", "--subject soon --days 20");
    issue(&dir, "past", "--subject past --not-before 2020-01-01 --not-after 2021-01-01");
    let serial = issue(&dir, "lost", "--subject lost").to_uppercase();
    issue(&dir, "first", "--subject twice");
    issue(&dir, "second", "--subject twice");
    assert_eq!(
        listed(&dir, "")[..4],
        ["localhost current", "client current", "soon expiring", "past expired"]
    );
    assert_eq!(listed(&dir, "--expiring"), ["soon expiring"]);
    assert_eq!(listed(&dir, "--expiring 10"), [""; 0]);

    dir.run(&format!("{REVOKE} client.pem --reason superseded"));
    dir.run(&format!("{REVOKE} --serial {serial} --reason keyCompromise"));
    dir.run(&format!("{REVOKE} twice lost.pem"));
    let revoked = [
        "client revoked superseded",
        "lost revoked key-compromise",
        "twice revoked unspecified",
        "twice revoked unspecified",
    ];
    assert_eq!(listed(&dir, "--revoked"), revoked);

    // A list that is lost comes back whole.
    fs::remove_file(dir.path("ca.crl")).unwrap();
    dir.run(REVOKE);
    assert_eq!(dir.rows("pki show ca.crl")[0]["revoked"].as_array().unwrap().len(), 4);
    let verify = |name| format!("pki verify {name}.pem --ca ca.pem --crl ca.crl");
    for name in ["client", "lost", "first", "second"] {
        assert_mentions(dir.failure(&verify(name)), &["revoked"]);
    }
    dir.run(&format!("{REVOKE} soon --reason certificate-hold"));
    dir.failure(&verify("soon"));
    dir.run(&format!("{REVOKE} soon --reason remove-from-crl"));
    dir.run(REVOKE);
    dir.run(&verify("soon"));
}

#[test]
fn a_slip_revokes_nothing_and_loses_nothing() {
    let dir = initialised();
    dir.run("pki init other");
    dir.run("pki revoke --ca other/ca.pem --crl other.crl other/client.pem");
    dir.run(&format!("{REVOKE} client.pem"));
    dir.run(&format!("{REVOKE} client.pem --reason certificate-hold"));
    let (list, both) = (text(&dir, "ca.crl"), text(&dir, "ca.pem") + &text(&dir, "ca.crl"));
    let dir = dir.with_file("both.pem", both);
    for (line, cause) in [
        (format!("{REVOKE} server.pem other/client.pem"), "not with the key of this CA"),
        (format!("{REVOKE} ca.pem"), "the CA itself"),
        (format!("{REVOKE} sever.pem"), "is no file"),
        (format!("{REVOKE} 4a0b"), "--force"),
        (format!("{REVOKE} client.pem --reason remove-from-crl"), "not on hold"),
        ("pki revoke server.pem --ca ca.pem --crl other.crl".into(), "did not sign"),
        ("pki revoke server.pem --ca ca.pem --crl both.pem".into(), "would be lost"),
        ("pki revoke server.pem --ca ca.pem --crl ca.key".into(), "would overwrite"),
    ] {
        assert_mentions(dir.refusal(&line), &[cause]);
    }
    assert_eq!(text(&dir, "ca.crl"), list);

    let spawn = |serial| dir.command(&format!("{REVOKE} --force 4a0{serial}")).output().unwrap();
    std::thread::scope(|scope| (0..4).for_each(|serial| _ = scope.spawn(move || spawn(serial))));
    assert_eq!(dir.rows("pki show ca.crl")[0]["revoked"].as_array().unwrap().len(), 5);

    dir.run("pki init . --force");
    assert_eq!(listed(&dir, ""), ["localhost current", "client current"]);
}

#[test]
fn a_gateway_takes_a_root_and_its_successor_for_one_domain() {
    let dir = Workdir::new();
    dir.run("pki init . --ca ecdsa-p256");
    assert_mentions(dir.refusal("pki roll --ca ca.pem --out ca.crt --force"), &["would overwrite"]);
    dir.run("pki roll --ca ca.pem --algorithm ml-dsa-44 --out new.pem");
    dir.run("pki issue --ca new.pem --key client.key --subject client --out moved.pem");
    dir.run("pki verify moved.pem --ca ca.pem --chain new.link.pem");
    assert_mentions(
        dir.refusal("pki roll --ca new.pem --algorithm ed25519 --out back.pem"),
        &["classical"],
    );

    let roots = ["ca.pem", "new.pem", "new.link.pem"].map(|it| text(&dir, it)).concat();
    let dir = dir.with_file("roots.pem", roots);
    let mut gateway = Gateway::start(&dir, "--cert server.pem --key server.key --ca roots.pem");
    for certificate in ["client.pem", "moved.pem"] {
        for line in gateway.connects(&format!("--cert {certificate} --key client.key --ca ca.pem"))
        {
            dir.run(&line);
            gateway.process.expect("CN=client");
        }
    }
}

#[test]
fn a_renewal_is_for_the_same_name_and_no_weaker_key() {
    let dir = Workdir::new();
    dir.run("pki init . --client ml-dsa-65");
    let read = |name| Bundle::parse(text(&dir, name).as_bytes()).unwrap();
    let held = read("client.pem");
    for (flags, expected) in [
        ("--key client.key --subject client", Ok(())),
        ("--key client.key --subject other", Err(RequestFault::OtherName("CN=other".into()))),
        (
            "--key client.key --subject client --name a.example",
            Err(RequestFault::OtherName("a.example".into())),
        ),
        (
            "--key ca.key --subject client",
            Err(RequestFault::WeakerKey("ml-dsa-44".into(), "ml-dsa-65".into())),
        ),
    ] {
        dir.run(&format!("pki request {flags} --out request --force"));
        assert_eq!(
            check_renewal(&read("request").request().unwrap(), &held.leaves().unwrap()[0]),
            expected
        );
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn openssl_follows_a_link_and_each_extends_or_reads_the_others_list() {
    let config =
        "[ca]\ndefault_ca=own\n[own]\ndatabase=index\ncrlnumber=number\ndefault_md=default\n";
    let dir = initialised()
        .with_file("config", config)
        .with_file("index", "")
        .with_file("number", "FFFFFFFFFF\n");
    let ca = "ca -config config -cert ca.pem -keyfile ca.key";
    openssl(&dir, &format!("{ca} -revoke client.pem -crl_compromise 20260101000000Z"));
    openssl(&dir, &format!("{ca} -gencrl -crldays 1 -out ca.crl"));
    assert_eq!(listed(&dir, "--crl ca.crl --revoked"), ["client revoked key-compromise"]);

    issue(&dir, "good", "--subject good");
    dir.run(&format!("{REVOKE} server.pem --reason cessation-of-operation"));
    let printed = openssl(&dir, "crl -in ca.crl -CAfile ca.pem -noout -text -crlnumber");
    assert_mentions(
        printed,
        &["Key Compromise", "Invalidity Date", "Cessation Of Operation", "0x010000000000"],
    );
    openssl(&dir, "verify -x509_strict -crl_check -CRLfile ca.crl -CAfile ca.pem good.pem");

    dir.run("pki roll --ca ca.pem --algorithm ml-dsa-65 --out new.pem");
    dir.run("pki issue --ca new.pem --key client.key --subject moved --out moved.pem");
    openssl(&dir, "verify -x509_strict -check_ss_sig -CAfile new.pem moved.pem");
    openssl(&dir, "verify -x509_strict -CAfile ca.pem -untrusted new.link.pem moved.pem");
}
