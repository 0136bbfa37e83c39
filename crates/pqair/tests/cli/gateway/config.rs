//! `pqair gateway --config`.

use std::fs;

use super::support::{DEVICE, Gateway, Process, workdir};
use crate::support::{Workdir, assert_mentions};

/// It lies in `k`, beside the files that it names.
const CLEAN: &str = r#"coap = "127.0.0.1:0"
tls = ["127.0.0.1:0"]
cert = "server.pem"
key = "server.key"
ca = ["acme=ca.pem"]
kem = ["ml-kem-512", "x25519-ml-kem-768"]
log-payloads = true
no-client-auth = false
stop-after = 300
"#;

fn start(dir: &Workdir, file: &[u8], flags: &str) -> Gateway {
    fs::write(dir.path("k/gateway.toml"), file).unwrap();
    Gateway::of(Process::start(dir.command(&format!("gateway --config k/gateway.toml {flags}"))))
}

#[test]
fn a_file_gives_every_flag_with_paths_from_its_own_folder_however_it_was_saved() {
    let dir = workdir("");
    let typed = CLEAN.replace("log-payloads = true", "Log_Payloads = TRUE  # why not");
    let typed = typed.replace("\"server.pem\"", "“server.pem”").replace('\n', "\r\n");
    let utf_16: Vec<_> =
        format!("\u{feff}{typed}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for file in [CLEAN.as_bytes(), &utf_16] {
        let mut gateway = start(&dir, file, "");
        for line in gateway.connects(DEVICE) {
            dir.run(&line);
            gateway.process.expect("acme@CN=client: connected");
        }
    }
}

#[test]
fn a_flag_replaces_all_that_the_file_gives_for_it() {
    let dir = workdir("");
    let mut gateway = start(&dir, CLEAN.as_bytes(), "--ca k/ca.pem --stop-after=200");
    dir.run(&gateway.connects(DEVICE)[0]);
    gateway.process.expect("Z CN=client: connected");
}

#[test]
fn a_fault_is_named_with_its_line_and_no_password_is_repeated() {
    let dir = workdir("");
    for (line, parts) in [
        ("brokr = 'mqtt://u:secret@localhost'", &["g.toml:10", "did you mean `broker`"][..]),
        ("broker = mqtt://u:secret@localhost", &["g.toml:10", "double quotes"]),
        ("max-packet = 5", &["g.toml:10", "128"]),
        ("log-format = 'yaml'", &["g.toml:10", "text, json"]),
        ("max-packet = [200, 300]", &["g.toml:10", "one value"]),
        ("one-domain = 1", &["g.toml:10", "true or false"]),
        ("peers = true", &["g.toml:10", "takes text"]),
        ("stop_after = 1", &["g.toml:10", "line 9"]),
        ("ca = 'other.pem'", &["g.toml:10", "several values"]),
        ("peers = \"C:\\Users\\x\"", &["g.toml:10", "single quotes"]),
        ("[broker]\nurl = 'x'", &["g.toml:10", "section"]),
        ("config = 'g.toml'", &["g.toml:10", "unknown key"]),
        ("topic-root = 'x'", &["g.toml", "--broker"]),
        ("crl = 'gone.crl'", &["k/gone.crl"]),
    ] {
        fs::write(dir.path("k/g.toml"), format!("{CLEAN}{line}\n")).unwrap();
        let refusal = dir.refusal("gateway --config k/g.toml");
        assert!(!refusal.contains("secret"), "{refusal}");
        assert_mentions(refusal, parts);
    }
    assert_mentions(dir.refusal("gateway --config none.toml"), &["cannot read none.toml"]);
    assert_mentions(dir.refusal("gateway --config k/g.toml --tsl x"), &["--tsl"]);
    assert_mentions(dir.run("gateway --config none.toml --help").0, &["Usage"]);
}
