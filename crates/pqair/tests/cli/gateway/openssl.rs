//! The command line against OpenSSL's client and server.

use pqair_testkit::tool_in;

use super::support::{DEVICE, Gateway, Process, SERVER, workdir};
use crate::support::{Workdir, assert_mentions};

/// Our name for each group, OpenSSL's, and the keys that it is tried with.
const GROUPS: [(&str, &str, &str); 5] = [
    ("ml-kem-512", "MLKEM512", "44"),
    ("ml-kem-768", "MLKEM768", "65"),
    ("ml-kem-1024", "MLKEM1024", "87"),
    ("x25519-ml-kem-768", "X25519MLKEM768", "44"),
    ("p256-ml-kem-768", "SecP256r1MLKEM768", "44"),
];

fn keys(level: &str) -> Workdir {
    workdir(&format!("--ca ml-dsa-{level} --server ml-dsa-{level} --client ml-dsa-{level}"))
}

fn openssl(dir: &Workdir, line: &str) -> Process {
    let mut command = tool_in(dir.path("k"), "openssl", line);
    command.args(["-tls1_3", "-verify_return_error", "-verifyCAfile", "ca.pem"]);
    Process::start(command)
}

fn s_client(dir: &Workdir, gateway: &Gateway, flags: &str) -> Process {
    let own = "-cert client.pem -key client.key -verify_hostname localhost";
    openssl(dir, &format!("s_client -connect {} {own} {flags}", gateway.tls))
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn s_client_gets_its_echo_over_each_group_with_mutual_ml_dsa() {
    for (ours, theirs, level) in GROUPS {
        let dir = keys(level);
        let mut gateway = Gateway::start(&dir, SERVER);
        let mut client = s_client(&dir, &gateway, &format!("-groups {theirs}"));
        assert_eq!(client.expect("Peer signature type: "), format!("mldsa{level}"));
        assert_eq!(client.expect("Negotiated TLS1.3 group: "), theirs);
        assert_eq!(client.expect("Verify return code: "), "0 (ok)");
        client.type_in("over TLS\n");
        client.expect("over TLS");
        assert!(gateway.process.expect("CN=client: connected").ends_with(&format!("with {ours}")));
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn s_client_resumes_as_the_same_device_and_gets_no_classical_group() {
    let dir = workdir("");
    let mut gateway = Gateway::start(&dir, SERVER);
    // The second offers a classical key share first, and must be asked for another.
    for flags in ["-sess_out session", "-sess_in session -groups X25519:MLKEM768"] {
        let mut client = s_client(&dir, &gateway, flags);
        client.type_in("over TLS\n");
        client.expect("over TLS");
    }
    gateway.process.expect("CN=client: connected");
    assert_mentions(gateway.process.expect("CN=client: connected"), &["ml-kem-768, resumed"]);
    s_client(&dir, &gateway, "-groups X25519:P-256").expect("alert handshake failure");
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn s_server_replies_over_each_group_with_mutual_ml_dsa() {
    for (ours, theirs, level) in GROUPS {
        let dir = keys(level);
        let own = "-cert server.pem -key server.key -Verify 1";
        let line = format!("s_server -accept 127.0.0.1:0 -rev -groups {theirs} {own}");
        let mut server = openssl(&dir, &line);
        let url = format!("tls://{}", server.expect("ACCEPT "));
        let mut connect = dir.command(&format!("connect {url} {DEVICE} --data"));
        let printed = pqair_testkit::output_of(connect.arg("hello\n"));
        let auth = format!("ml-dsa-{level} (server), ml-dsa-{level} (device)");
        assert_mentions(printed, &[&format!("kem       {ours}\n"), &auth, "reply     olleh"]);
        assert_mentions(server.expect("Peer certificate: "), &["client"]);
        assert_eq!(server.expect("Signature type: "), format!("mldsa{level}"));

        dir.run(&format!("connect {url} {DEVICE} --kem {ours}"));
        let failure = dir.failure(&format!("connect {url} --ca k/ca.pem"));
        assert_mentions(failure, &["requires a certificate"]);
        let failure = dir.failure(&format!("connect {url} {DEVICE} --kem p256-ml-kem-512"));
        assert_mentions(failure, &["no key exchange group"]);
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn s_client_gets_its_echo_with_each_cipher_suite_alone() {
    let dir = workdir("");
    let gateway = Gateway::start(&dir, SERVER);
    for cipher in ["AES_128_GCM", "CHACHA20_POLY1305", "AES_128_CCM", "AES_128_CCM_8"] {
        // OpenSSL rates CCM_8 at 64 bits.
        let flags = format!("-ciphersuites TLS_{cipher}_SHA256 -cipher DEFAULT:@SECLEVEL=0");
        let mut client = s_client(&dir, &gateway, &flags);
        assert_eq!(client.expect("Cipher is "), format!("TLS_{cipher}_SHA256"));
        let long = "over TLS ".repeat(3000);
        client.type_in(&format!("<{long}>\n"));
        assert_eq!(client.expect("<over"), format!("{}>", &long[4..]));
    }
}

#[test]
#[ignore = "run by cargo xtask interop"]
fn connect_resumes_at_s_server_from_its_state() {
    let dir = workdir("");
    let own = "-cert server.pem -key server.key -Verify 1";
    let mut server = openssl(&dir, &format!("s_server -accept 127.0.0.1:0 -rev {own}"));
    let line = format!("connect tls://{} {DEVICE} --state flash --data", server.expect("ACCEPT "));
    let resumes =
        || pqair_testkit::output_of(dir.command(&line).arg("hello\n")).contains("resumed");
    assert_eq!([resumes(), resumes(), resumes()], [false, true, true]);
}
